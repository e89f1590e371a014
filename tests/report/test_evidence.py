"""From a cell of the matrix, or a search, to a pair's row and curves."""

import shutil

import numpy as np
import pandas as pd
import pytest

from smoothbayes.analyses.artefacts.meanings import MEANINGS
from smoothbayes.recordings.store import ingest
from smoothbayes.report.meanings import FLAGS
from smoothbayes.report.session import write_session_report
from smoothbayes.simulate import Wiring, spiking_network, write_nwb
from smoothbayes.stores import open_dataset, write_dataset
from tests.report.support import (
    column,
    connectivity_of,
    place_on_screen,
    plotted,
    wait_for_cells,
    wait_until_drawn,
    zoom,
)


def click_cell(page, source, target):
    """In the first matrix, by rows."""
    matrix = page.locator(".matrix").first
    matrix.locator("select").select_option("file")
    page.mouse.click(*place_on_screen(matrix.locator(".plot"), target + 1, source + 1))
    panel = page.locator(".pair[data-floating]")
    panel.wait_for()
    return panel


def test_a_click_on_the_weakest_edge_shows_its_row_and_curves(page, lagged):
    edges = pd.read_csv(lagged / "edges.csv")
    edge = edges.iloc[-1]
    panel = click_cell(page, edge["source"], edge["target"])
    page.wait_for_selector(f".pair[data-drawn='{edge['source']} {edge['target']}']")
    assert panel.locator(".title").inner_text().startswith(f"{edge['source_id']} (")
    rank, weight = panel.locator(".row dd").all_text_contents()[:2]
    assert int(rank) == len(edges)
    assert float(weight.replace("−", "-")) == pytest.approx(edge["weight"], rel=0.006)
    assert page.locator("[aria-current] td").first.inner_text() == rank

    filters = open_dataset(lagged / "connectivity.zarr")["filter"]
    stored = filters.sel(source=edge["source"], target=edge["target"]).values
    shown = plotted(panel.locator(".plot").last, "plot.data[0].y")
    np.testing.assert_allclose(shown, stored, atol=np.abs(stored).max() / 200)
    assert min(plotted(panel.locator(".plot").first, "plot.data[0].y")) >= 0
    page.keyboard.press("Escape")
    assert panel.count() == 0


def test_a_pair_that_the_page_does_not_hold_gets_a_line_of_python_that_runs(
    page, lagged, tmp_path, monkeypatch
):
    score = open_dataset(lagged / "connectivity.zarr")["score"].values.copy()
    np.fill_diagonal(score, np.inf)
    source, target = np.unravel_index(score.argmin(), score.shape)
    panel = click_cell(page, source, target)
    assert "not significant" in panel.inner_text() and "±" not in panel.inner_text()
    assert panel.locator(".missing").is_visible() and panel.locator(".curves").is_hidden()
    line = panel.locator(".python").inner_text()
    assert (
        f"sb.plot_pair('sessions/spikes/lagged', {100 + source}, {100 + target}, by='id')" in line
    )
    (tmp_path / "sessions").symlink_to(lagged.parents[1])
    monkeypatch.chdir(tmp_path)
    exec(line)
    saved = tmp_path / f"spikes-lagged-{100 + source}-{100 + target}.pdf"
    assert saved.read_bytes().startswith(b"%PDF")


def test_an_open_pair_is_kept_in_the_address_until_it_is_closed(page):
    title = click_cell(page, 3, 7).locator(".title").inner_text()
    page.reload()
    wait_until_drawn(page)
    assert page.inner_text(".pair[data-floating] .title") == title
    page.keyboard.press("Escape")
    assert "pair=" not in page.url


def test_an_edge_among_many_neurons_has_a_ring_that_leads_to_it(visit, out, tmp_path):
    recording = spiking_network(450, 5, wiring=Wiring(density=0), rate=20).recording
    ingest(write_nwb(recording, tmp_path / "many.nwb"), tmp_path / "recording.zarr")
    weights = np.zeros((450, 450))
    weights[100, 300], weights[101, 301] = 1, 5  # one cell holds both, and the weaker is the edge
    result = connectivity_of(weights, weights == 1)
    result["artefact"][101, 301] = MEANINGS.index("duplicate")
    shutil.copytree(out / "sessions/spikes/synaptic", tmp_path / "synaptic")
    write_dataset(result, tmp_path / "synaptic/connectivity.zarr")
    write_session_report(tmp_path, [{"analysis": "synaptic", "status": "ok"}])
    page = visit(tmp_path / "report.html")
    assert "Rings mark" in page.inner_text(".matrix")
    panel = click_cell(page, 102, 302)  # beside the cell, and within its ring
    assert panel.locator(".title").inner_text() == "100 → 300"

    page.keyboard.press("Escape")
    page.locator("#edges").get_by_role("searchbox").fill("101 -> 301")
    assert f"no edge (duplicate). {FLAGS['duplicate']}" in page.inner_text(".pair .summary")


def test_edges_sort_and_are_found_by_exact_id_pair_and_area(page, lagged):
    edges = pd.read_csv(lagged / "edges.csv")
    section = page.locator(".edges").first
    source, target = edges.loc[3, ["source_id", "target_id"]]
    sends, takes = edges["source_id"] == source, edges["target_id"] == target
    from_v1, to_v1 = edges["source_area"] == "V1", edges["target_area"] == "V1"
    searches = {
        f"{source}": sends | (edges["target_id"] == source),
        f"{source}"[:2]: sends & False,
        f"{source} ->": sends,
        f"→ {target}": takes,
        "v1": from_v1 | to_v1,
        "V1->V1": from_v1 & to_v1,
        f"{source}, {target}": sends & takes,
        "": sends | True,
    }
    for query, found in searches.items():
        section.get_by_role("searchbox").fill(query)
        assert column(section, "Rank") == [str(n + 1) for n in np.flatnonzero(found)], query
    for order in (1, -1):
        section.get_by_role("button", name="Weight").click()
        ranks = np.argsort(order * edges["weight"].to_numpy()) + 1
        assert column(section, "Rank") == list(map(str, ranks))

    section.get_by_role("searchbox").fill(f"{target} {source}")
    page.reload()
    wait_until_drawn(page)
    assert section.locator(".title").inner_text().startswith(f"{target} (")


def test_ticks_are_ids_in_every_order_and_at_every_zoom(page):
    matrix = page.locator(".matrix").first
    plot = matrix.locator(".plot")
    for order in ("area", "cluster", "depth"):
        matrix.locator("select").select_option(order)
        assert {int(tick) for tick in plot.locator(".ytick text").all_text_contents()} <= {
            *range(100, 124)
        }
    zoom(plot, 1, 4)
    wait_for_cells(plot, "rows == 4")
    assert plot.locator(".xtick text").all_text_contents() == ["123", "122", "121", "120"]


def test_every_flag_is_explained_and_repeated_ids_give_way_to_rows(visit, out, tmp_path):
    assert set(MEANINGS[1:]) < set(FLAGS)
    session = shutil.copytree(out / "sessions/spikes", tmp_path / "spikes")
    result = open_dataset(session / "synaptic/connectivity.zarr").load()
    best = np.unravel_index(result["score"].values.argmax(), result["score"].shape)
    result["artefact"][best], result["against_class"][best] = MEANINGS.index("shadowed"), True
    result["source_id"][:] = result["target_id"][:] = 1
    write_dataset(result, session / "synaptic/connectivity.zarr")
    write_session_report(session, [{"analysis": "synaptic", "status": "ok"}])
    section = visit(session / "report.html").locator(".edges")
    assert column(section, "Source row")[0].split()[0] == str(best[0])
    assert column(section, "Flags")[0] == "shadowed, against class"
    assert section.locator(".scroll").evaluate("box => box.scrollWidth <= box.clientWidth")
    assert f"{best[0]}, {best[1]}, by='row'" in section.locator(".python").inner_text()
    for part in (".pair", ".key"):
        assert FLAGS["shadowed"] in section.locator(part).inner_text()
    assert "unrecorded" in section.locator(".key").inner_text()
    section.get_by_role("searchbox").fill("shadowed")
    assert column(section, "Rank")[0] == "1"


def test_a_saved_plot_is_named_after_what_it_shows(page, lagged):
    source, target = pd.read_csv(lagged / "edges.csv").loc[0, ["source_id", "target_id"]]
    plots = page.locator(".js-plotly-plot")
    names = []
    for plot in (plots.first, page.locator(".pair .plot").first):
        plot.hover()
        with page.expect_download() as saved:
            plot.locator(".modebar-btn").last.click()
        names.append(saved.value.suggested_filename)
    assert names == ["spikes-lagged-matrix.svg", f"spikes-lagged-{source}-{target}-correlogram.svg"]


def test_the_fitted_model_follows_the_strongest_synapse(page):
    plot = page.locator("[id='synaptic.pairs'] .plot")
    seen, fitted, without = (np.array(line["y"]) for line in plotted(plot, "plot.data"))
    assert np.sum((seen - fitted) ** 2) < np.sum((seen - without) ** 2) / 3


def test_a_contrast_s_cell_shows_its_difference(page):
    plot = page.locator("#comparison .matrix .plot").first
    page.mouse.click(*place_on_screen(plot, 2, 1))
    panel = page.locator("#comparison .pair[data-floating]")
    assert "Difference" in panel.inner_text()
