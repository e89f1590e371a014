"""The page says what happened, and nothing else."""

import json
import shutil

import numpy as np
import pytest

from smoothbayes.analyses.controls.verdict import judged
from smoothbayes.report.session import write_session_report
from smoothbayes.stores import open_dataset, write_dataset


@pytest.fixture
def session(out, tmp_path):
    return shutil.copytree(out / "sessions/spikes", tmp_path / "spikes")


def test_a_full_synaptic_run_names_its_steps_and_its_verdict(page, out):
    verdict = open_dataset(out / "sessions/spikes/synaptic/connectivity.zarr").verdict
    methods = page.locator(".methods").nth(1).inner_text()
    for phrase in ("1 table of trials", "low-rank", "was learned from", "replication", verdict):
        assert phrase in methods


def test_steps_not_taken_go_unclaimed_and_a_failed_control_is_named(visit, session):
    folder = session / "synaptic"
    result, evidence, learned = (
        open_dataset(folder / f"{name}.zarr").load()
        for name in ("connectivity", "evidence", "distributions")
    )
    calls = int(result["significant"].sum())
    evidence.attrs["surrogate_calls"] = calls
    result = judged(result, evidence).assign_attrs(locked_tables=0, shared_modes="none")
    learned["density"][:] = 0.002
    stores = {"connectivity": result, "evidence": evidence, "distributions": learned}
    for name, store in stores.items():
        write_dataset(store, folder / f"{name}.zarr")
    row = {"analysis": "synaptic", "status": "ok", "evidence_status": "ok"}
    write_session_report(session, [row])
    page = visit(session / "report.html")

    methods = page.inner_text(".methods")
    for phrase in ("of trials", "low-rank", "synapses was learned"):
        assert phrase not in methods
    for phrase in (f"gave {calls} calls", "shared drive failed", "“withdrawn”", "starting prior"):
        assert phrase in methods
    assert f"{calls} calls withdrawn" in page.inner_text(".headline")
    assert f"withdrew the {calls} calls" in page.inner_text("#edges")
    assert "the control for shared drive failed" in page.inner_text(".trust")
    assert "That puts 100% of the calls false" in page.inner_text("#evidence")
    source, target = np.argwhere(result["withdrawn"].values)[0]
    page.goto(f"{page.url}?synaptic.pairs.pair={source}+{target}")
    assert "no edge (withdrawn)" in page.inner_text(".pair[data-floating] .summary")
    assert "mostly the starting prior" in (session / "figures/synaptic-synapses.svg").read_text()


def test_without_controls_none_is_claimed_and_a_borrowed_prior_is_not_built_in(visit, session):
    folder = session / "synaptic"
    result, learned = (
        open_dataset(folder / f"{name}.zarr").load() for name in ("connectivity", "distributions")
    )
    settings = json.loads(result.attrs["settings"]) | {"prior": {"from": "pilot"}}
    result = judged(result, None).assign_attrs(settings=json.dumps(settings))
    learned["density"][:] = 0.002
    write_dataset(result, folder / "connectivity.zarr")
    write_dataset(learned, folder / "distributions.zarr")
    write_session_report(session, [{"analysis": "synaptic", "status": "ok"}])
    page = visit(session / "report.html")
    evidence = page.inner_text("#evidence")
    assert "No controls were run" in evidence
    assert "planted" not in evidence and "retest" not in evidence
    for text in (page.inner_text(".prior"), page.inner_text(".methods")):
        assert "other recordings (pilot)" in text and "built-in" not in text


def test_two_neurons_teach_no_prior_and_no_classes(visit, out):
    page = visit(out / "sessions/two/report.html")
    methods = page.inner_text(".methods")
    assert "“no edges”" in methods and "no call to retest" in page.inner_text("#evidence")
    assert "fitted to only 2 pairs" in methods
    assert "separate classes" not in methods
