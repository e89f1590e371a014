"""The index, and the tables for group statistics."""

import csv

import numpy as np
import pandas as pd
import pytest

from smoothbayes.report.groups import write_parts
from smoothbayes.report.index import write_index
from tests.report.support import FORMULA, MARKUP, column, plotted

# The subject, drug and effect of each session. One animal has most of the sessions.
SESSIONS = {
    "s1": ("a", "saline", 1.0),
    "s2": ("a", "saline", 2.0),
    "s10": ("a", "saline", 3.0),
    "s3": ("b", "saline", 6.0),
    "s4": ("c", "=drug", 10.0),
}
VERDICTS = {"s1": "withdrawn", "s3": "caution"}


@pytest.fixture
def rows(tmp_path):
    rows = []
    for session, (subject, drug, value) in SESSIONS.items():
        about = {"session": session, "subject": subject, "analysis": "lagged"}
        effect = {"effect": "weight", "units": "u", "directed": True, "value": value}
        areas = {"source_area": "V1", "target_area": "LM"}
        tables = ([pd.DataFrame([about | areas | more])] for more in ({"weight": value}, effect))
        write_parts(tmp_path / "sessions" / session, *tables)
        figures = {"edges": int(10 * value), "pairs": 200}
        verdict = {"verdict": VERDICTS.get(session, "well supported"), "verdict_reason": "Why."}
        rows.append(about | figures | verdict | {"file": "x.nwb", "status": "ok", "drug": drug})
    return rows


def test_the_index_lists_every_session_and_links_to_its_report(visit, out):
    page = visit(out / "index.html")
    table, summary = page.locator("#sessions"), pd.read_csv(out / "summary.csv")
    assert column(table, "Session") == summary["session"].tolist()
    assert set(column(table, "genotype")) == {"+/+", "-/-", MARKUP}
    assert page.locator("#injected").count() == 0
    links = {link.get_attribute("href") for link in table.locator("a").all()}
    assert links == {"sessions/spikes/report.html", "sessions/two/report.html"}
    table.get_by_label("Status").select_option("refused")
    assert summary["reason"][0].replace("`", "") in column(table, "Status")[0]
    assert column(table, "Verdict")[0] == "none: refused"
    assert len(column(table, "Session")) == (summary["status"] == "refused").sum()


def test_the_group_tables_hold_every_analysis_and_no_formula(out):
    edges, effects = (pd.read_csv(out / name) for name in ("edges.csv", "effects.csv"))
    assert len(edges) == pd.read_csv(out / "summary.csv")["edges"].sum() > 0
    for name in ("lagged", "synaptic"):
        folder, chosen = (
            out / "sessions/spikes" / name,
            f"session == 'spikes' & analysis == '{name}'",
        )
        own, areas = (pd.read_csv(folder / file) for file in ("edges.csv", "areas.csv"))
        np.testing.assert_allclose(edges.query(chosen)["weight"], own["weight"], rtol=1e-6)
        means = effects.query(f"{chosen} & effect == 'weight'")["value"]
        np.testing.assert_allclose(means, areas["coupling"], rtol=1e-6)
    assert set(effects["effect"]) == {"weight", "difference"}
    assert set(effects["subject"]) == {f"'{FORMULA}", "007"}
    for path in out.rglob("*.csv"):
        with path.open(newline="", encoding="utf-8") as file:
            assert not any(cell.startswith("=") for row in csv.reader(file) for cell in row), path


def test_a_session_that_is_no_longer_ok_leaves_the_group_tables(tmp_path, rows):
    rows[0]["status"] = "failed"
    write_index(tmp_path, rows)
    for name in ("edges.csv", "effects.csv"):
        assert pd.read_csv(tmp_path / name)["session"].tolist() == list(SESSIONS)[1:]


def test_an_index_without_results_still_opens(visit, tmp_path):
    write_index(tmp_path, [])
    assert visit(tmp_path / "index.html").inner_text("h1") == "0 sessions"
    assert pd.read_csv(tmp_path / "edges.csv").empty


def test_sessions_sort_filter_and_compare(visit, tmp_path, rows):
    write_index(tmp_path, rows)
    page = visit(tmp_path / "index.html")
    table, plot = page.locator("#sessions"), page.locator("#compare .plot")
    table.get_by_role("button", name="Session").click()
    assert column(table, "Session") == ["s1", "s2", "s3", "s4", "s10"]
    for _ in range(2):
        table.get_by_role("button", name="Edges").click()
    assert column(table, "Edges") == ["100", "60", "30", "20", "10"]

    page.select_option("#compare [name=by]", "drug")
    assert plotted(plot, "plot.layout.xaxis.ticktext") == ["=drug", "saline"]
    table.get_by_role("searchbox").fill("SALINE")
    assert sorted(plotted(plot, "plot.data[0].y")) == [5, 10, 15, 30]


def test_verdicts_sort_filter_and_plot(visit, tmp_path, rows):
    rows[0]["pooled"] = "no"
    write_index(tmp_path, rows)
    page = visit(tmp_path / "index.html")
    table, plot = page.locator("#sessions"), page.locator("#compare .plot")
    table.get_by_role("button", name="Verdict").click()
    assert column(table, "Session")[-2:] == ["s3", "s1"]
    assert column(table, "Verdict")[-1] == "withdrawnWhy."
    page.select_option("#compare [name=by]", "verdict")
    ticks = plotted(plot, "plot.layout.xaxis.ticktext")
    assert ticks == ["caution", "well supported", "withdrawn"]
    assert plotted(plot, "plot.data[0].marker.symbol").count("circle-open") == 2

    table.get_by_label("Verdict").select_option("withdrawn")
    assert (column(table, "Session"), plotted(plot, "plot.data[0].y")) == (["s1"], [5])
    assert "No pooled row" in page.text_content("#effects .plot")
    page.select_option("#compare [name=figure]", "split_half")
    assert "control was not run" in plot.text_content()
    assert "two halves" in page.inner_text("#compare .note")


def test_back_and_reload_keep_the_table_and_the_plots_as_they_were(visit, tmp_path, rows):
    write_index(tmp_path, rows)
    page = visit(tmp_path / "index.html")
    table, plot = page.locator("#sessions"), page.locator("#compare .plot")
    table.get_by_role("searchbox").fill("saline")
    table.get_by_label("Verdict").select_option("well supported")
    for _ in range(2):
        table.get_by_role("button", name="Edges").click()
    page.select_option("#compare [name=by]", "drug")
    page.select_option("#effects [name=area]", "LM")
    page.goto("about:blank")
    for come_back in (page.go_back, page.reload):
        come_back()
        assert column(table, "Session") == ["s10", "s2"]
        assert table.get_by_role("searchbox").input_value() == "saline"
        assert plotted(plot, "plot.layout.xaxis.ticktext") == ["saline"]
        assert page.input_value("#effects [name=area]") == "LM"


def test_unnamed_animals_and_other_species_stay_out_of_a_mean(visit, tmp_path, rows):
    for row, subject, species in zip(rows, ("", "", "a", "b", "c"), "mmmmr", strict=True):
        row |= {"subject": subject, "species": species}
    write_index(tmp_path, rows)
    traces = plotted(visit(tmp_path / "index.html").locator("#effects .plot"), "plot.data")
    assert [trace["y"] for trace in traces] == [[3, 6, 1, 2], [4.5], [10], []]


def test_effects_count_each_animal_once(visit, tmp_path, rows):
    write_index(tmp_path, rows)
    page = visit(tmp_path / "index.html")
    plot = page.locator("#effects .plot")
    animals, means = plotted(plot, "plot.data")
    assert (animals["y"], means["y"]) == ([2, 6, 10], [6])
    assert means["error_y"]["array"] == pytest.approx([4 / 3**0.5])

    page.select_option("#effects [name=by]", "drug")
    assert [trace["y"] for trace in plotted(plot, "plot.data")] == [[10], [], [2, 6], [4]]
