"""The index's tests over animals."""

import numpy as np
import pytest

import smoothbayes as sb
from smoothbayes.analyses.animals.sessions import finished
from smoothbayes.report.index import write_index
from smoothbayes.report.statistics import write_statistics
from smoothbayes.stores import open_dataset, write_dataset
from tests.report.support import MARKUP, assert_labels_fit, column, overflow

# Subject, genotype, drug, and the share of the sources that keep their edges. d had no saline.
SESSIONS = (
    *(("a", "wt", "saline", 1), ("a", "wt", "cno", 0.8)),
    *(("b", "wt", "saline", 0.9), ("b", "wt", "cno", 0.6)),
    *(("c", MARKUP, "saline", 0.5), ("c", MARKUP, "cno", 0.4), ("d", MARKUP, "cno", 0.1)),
)
EDGES = ("raw", "weight", "significant", "probability")


@pytest.fixture(scope="module")
def study(out, tmp_path_factory):
    folder, rows = tmp_path_factory.mktemp("animals"), []
    result = open_dataset(out / "sessions/spikes/synaptic/connectivity.zarr").load()
    for subject, genotype, drug, share in SESSIONS:
        session, kept = f"{subject}-{drug}", result["source"] < 24 * share
        own = result.assign({x: result[x].where(kept, 0).astype(result[x].dtype) for x in EDGES})
        write_dataset(own, folder / "sessions" / session / "synaptic/connectivity.zarr")
        about = {"session": session, "subject": subject, "genotype": genotype, "drug": drug}
        rows.append(about | {"analysis": "synaptic", "status": "ok", "file": "x.nwb"})
    return folder, rows


def index_of(study, into, **settings):
    folder, rows = study
    write_index(folder, rows, into, write_statistics(folder, rows, settings, into))
    return into / "index.html"


def test_the_panel_gives_each_test_as_it_is_written_and_fits_a_phone(visit, study, tmp_path):
    compare = ["genotype", "drug"]
    page = visit(index_of(study, tmp_path, compare=compare), width=420)
    panel, tests = page.locator("#statistics"), sb.compare_animals(finished(*study), compare).tests
    assert column(panel, "Comparison")[::3] == [f"genotype: wt − {MARKUP}", "drug: saline − cno"]
    assert column(panel, "Animals")[::3] == ["2 against 2", "3, each with both"]
    effects = [float(text.replace("−", "-")) for text in column(panel, "Effect")]
    assert effects == pytest.approx(tests["effect"].tolist(), rel=0.05) and effects[0] > 0
    assert "having only one: d" in panel.inner_text() and "weaker sessions" in panel.inner_text()
    assert "set statistics.compare" not in page.inner_text("body")
    assert panel.locator(".picture").count() == 2  # so that paper can break between them
    assert page.locator("#injected").count() == 0 and overflow(page) <= 0


def test_a_set_size_and_a_question_without_an_answer_are_told_as_such(visit, study, tmp_path):
    text = visit(index_of(study, tmp_path, compare=["drug"], size=3)).inner_text("#statistics")
    assert "the size that you set" in text and "weaker sessions" not in text
    page = visit(index_of(study, tmp_path, compare=["drug"], where={"genotype": "het"}))
    for phrase in ("No test could be made", "matches where"):
        assert phrase in page.inner_text("#statistics")
    page.get_by_role("searchbox").fill("saline")
    assert len(column(page.locator("#sessions"), "Session")) == 3


def test_the_figure_s_bars_differ_by_the_effect_that_it_prints(study):
    found = sb.compare_animals(finished(*study), "drug")
    figure = sb.plot_animals(found)
    axes = figure.axes[0]
    bars = [segment[0, 1] for segment in axes.collections[0].get_segments()]
    assert np.diff(bars) == pytest.approx([found.tests["effect"][0]])
    [hollow] = (line for line in axes.lines if line.get_fillstyle() == "none")
    assert len(hollow.get_ydata()) == 1
    assert axes.get_title("left").startswith("saline − cno")
    assert_labels_fit(figure)
