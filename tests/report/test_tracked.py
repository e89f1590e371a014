"""The page of a network that is pooled over days."""

import shutil

import numpy as np
import pandas as pd
import pytest

import smoothbayes as sb
from smoothbayes.errors import UserError
from smoothbayes.report.index import write_index
from smoothbayes.report.tracked import write_network
from smoothbayes.stores import open_dataset, write_dataset
from tests.report.support import MARKUP, assert_labels_fit, column, overflow, wait_until_drawn

DAYS = ("the first of three days", "discredited", "last")
NETWORK = "tracked/m1/synaptic"


def pool(folder, results):
    stores = {day: folder / "sessions" / day / "synaptic/connectivity.zarr" for day in results}
    for day, result in results.items():
        cells = {f"{side}_cell": result[side] + 8 for side in ("source", "target")}
        write_dataset(result.assign_coords(cells), stores[day])
    (folder / NETWORK).mkdir(parents=True)
    return write_network(folder / NETWORK, MARKUP, stores, "cell")


@pytest.fixture(scope="module")
def first(out):
    return open_dataset(out / "sessions/spikes/synaptic/connectivity.zarr").load()


@pytest.fixture(scope="module")
def study(out, first, tmp_path_factory):
    """On the last day, the first neuron is missing and the strongest edge has changed its sign."""
    folder, last = tmp_path_factory.mktemp("tracked"), first.copy(deep=True)
    last = last.isel(source=slice(1, None), target=slice(1, None))
    best = np.unravel_index(last["score"].values.argmax(), last["score"].shape)
    for name in ("weight", "raw"):
        last[name][best] *= -1
    withdrawn = first.assign(withdrawn=first["significant"]).assign_attrs(verdict="withdrawn")
    figures = pool(folder, dict(zip(DAYS, (first, withdrawn, last), strict=True)))
    shutil.copy(out / "sessions/spikes/report.html", folder / "sessions" / DAYS[0])
    about = {"analysis": "synaptic", "folder": NETWORK, "days": DAYS}
    networks = [about | figures | {"group": "m1"}, about | {"group": "m2", "reason": "Too few."}]
    write_index(folder, [], tracked=networks)
    return folder


def test_the_index_links_to_a_network_or_says_why_there_is_none(visit, study):
    table = visit(study / "index.html").locator("#tracked")
    assert column(table, "Network") == ["m1", "m2Not pooled. Too few."]
    assert column(table, "Pairs that changed") == ["1", ""]
    assert (study / table.locator("a").get_attribute("href")).is_file()


def test_the_page_says_which_days_count_and_fits_a_phone(visit, study):
    page = visit(study / NETWORK / "report.html", width=420)
    assert page.inner_text("h1") == MARKUP and "evidence of 2 days" in page.inner_text("header")
    days = page.locator("#days")
    assert column(days, "Cells") == ["24", "", "23"] and column(days, "Changes") == ["", "", "1"]
    assert "Left out" in column(days, "Verdict")[1]
    assert column(page.locator("#changes"), "Session") == ["last"]
    assert overflow(page) <= 0


def test_an_edge_is_found_by_its_cells_and_leads_to_a_day_s_correlogram(visit, study):
    visit(study / "sessions" / DAYS[0] / "report.html")
    page, edges = visit(study / NETWORK / "report.html"), pd.read_csv(study / NETWORK / "edges.csv")
    table = page.locator("#edges")
    table.get_by_role("searchbox").fill("1")  # which is no cell, but a part of many
    assert column(table, "Source") == []
    source, target = edges.query("days == 2").iloc[0][["source_id", "target_id"]]
    table.get_by_role("searchbox").fill(f"{source} -> {target}")
    assert [text.split() for text in column(table, "Evidence")] == [["1", "3"]]
    table.get_by_role("link", name="1").click()
    page.wait_for_selector(f".pair[data-floating][data-drawn='{source - 8} {target - 8}']")
    wait_until_drawn(page)
    assert "synaptic" in page.inner_text(".pair[data-floating] h4")


def test_the_figure_of_days_keeps_its_labels_and_needs_days(study, first):
    assert_labels_fit(sb.plot_days(study / NETWORK))
    with pytest.raises(UserError, match="several days"):
        sb.plot_days(first)


def test_a_network_without_edges_says_so(visit, first, tmp_path):
    empty = first.assign(
        score=first["score"] * 0 - 20,
        probability=first["probability"] * 0 + 1e-3,
        significant=first["significant"] & False,
    )
    days = {day: empty.assign(raw=empty["raw"] * 0 + 1e-6 * n) for n, day in enumerate("ab")}
    pool(tmp_path, days)
    assert "No pair is an edge" in visit(tmp_path / NETWORK / "report.html").inner_text("main")
    assert "none changed" in sb.plot_days(tmp_path / NETWORK).axes[0].texts[0].get_text().replace(
        "\n", " "
    )
