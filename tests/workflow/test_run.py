import hashlib
import json
import os
import pty
import shutil
import subprocess

import numpy as np
import pytest
import xarray as xr
from typer.testing import CliRunner

import smoothbayes as sb
from smoothbayes.cli import COMMANDS, build_app
from smoothbayes.stages import driver
from tests.workflow.support import (
    QUICK,
    SMOOTHBAYES,
    assert_same_numbers,
    connectivity,
    smoothbayes,
    summary,
    write_spikes,
    written,
)


def test_a_broken_file_gets_a_row_and_one_line_while_the_others_run(finished):
    statuses = {key: row["status"] for key, row in summary(finished.out).items()}
    assert statuses == {
        ("broken", ""): "refused",
        ("calcium", "lagged"): "ok",
        ("calcium", "simultaneous"): "ok",
        ("spikes", "lagged"): "ok",
        ("spikes", "synaptic"): "ok",
    }
    assert finished.code == 1
    assert "Traceback" not in finished.output
    assert f"broken refused: {summary(finished.out)['broken', '']['reason']}" in finished.output
    assert finished.output.endswith(f"Report: {finished.out / 'index.html'}\n")


def test_every_output_is_there(finished):
    session = finished.out / "sessions" / "spikes"
    stores = {"distributions.zarr", "scalars.zarr", "connectivity.zarr", "evidence.zarr"}
    exports = {"edges.csv", "areas.csv", "connectivity.nwb"}
    assert stores | exports <= {path.name for path in (session / "lagged").iterdir()}
    assert {"recording.zarr", "report.html", "synaptic"} <= {
        path.name for path in session.iterdir()
    }
    assert not (finished.out / "sessions" / "calcium" / "synaptic").exists()


def test_the_summary_has_each_analysis_key_figures(finished):
    row = summary(finished.out)["spikes", "lagged"]
    evidence = xr.open_zarr(finished.out / "sessions/spikes/lagged/evidence.zarr")
    assert int(row["edges"]) == connectivity(finished.out, "spikes").significant.sum()
    assert (row["neurons"], row["pairs"], row["date"]) == ("8", "56", "2020-01-01")
    assert float(row["observed_s"]) == pytest.approx(120, abs=1)
    assert float(row["held_out_gain"]) == pytest.approx(float(evidence.gain.mean()), rel=1e-3)
    assert int(row["surrogate_calls"]) == evidence.attrs["surrogate_calls"]


def test_every_store_says_where_it_came_from(finished):
    digest = hashlib.sha256((finished.inbox / "spikes.nwb").read_bytes()).hexdigest()
    stores = list((finished.out / "sessions" / "spikes").rglob("*.zarr"))
    assert len(stores) == 8
    for store in stores:
        attrs = json.loads((store / ".zattrs").read_text())
        assert attrs["format_version"] == 1
        assert attrs["input_digest"] == f"sha256:{digest}"
        assert json.loads(attrs["versions"])["numpy"] == np.__version__
        assert json.loads(attrs["settings"])


@pytest.mark.parametrize("analysis", ["lagged", "synaptic"])
def test_the_workflow_gives_the_numbers_of_the_python_api(finished, analysis):
    direct = sb.analyse(sb.read_nwb(finished.inbox / "spikes.nwb"), analysis)
    stored = connectivity(finished.out, "spikes", analysis)
    np.testing.assert_allclose(stored.weight, direct.weight, rtol=1e-4, atol=1e-7)


def test_a_second_run_writes_no_result(project):
    before = written(project.out / "sessions") | written(project.out / "runs")
    again = smoothbayes("run", project.inbox / "spikes.nwb", "--out", project.out)
    assert again.returncode == 0, again.stdout
    assert "Everything was up to date" in again.stdout
    assert before.items() <= written(project.out).items()
    assert len(summary(project.out)) == 5


def test_a_bad_setting_stops_the_run_before_anything_is_written(tmp_path):
    done = smoothbayes("run", "a.nwb", "--set", "read.time_units=ms", cwd=tmp_path)
    assert done.returncode == 1
    assert "read.time_units" in done.stdout and "Did you mean read.time_unit?" in done.stdout
    assert not list(tmp_path.iterdir())


def test_an_unknown_profile_is_named(finished, tmp_path):
    done = smoothbayes("run", finished.inbox, "--out", tmp_path, "--profile", "my-sight")
    assert done.returncode == 1
    assert "my-sight" in done.stdout and "Traceback" not in done.stdout


def test_the_error_is_planned_from_spike_times_and_from_traces(finished, tmp_path):
    for session in ("spikes", "calcium"):
        analysis = finished.out / "sessions" / session / "lagged"
        done = smoothbayes("plan", analysis, "--error", 0.5, "--plot", tmp_path / "plan.png")
        assert done.returncode == 0, done.stdout
        assert "as a share of their variance" in done.stdout


@pytest.mark.parametrize("command", COMMANDS)
def test_every_command_has_help(command):
    shown = CliRunner().invoke(build_app((command,)), [command, "--help"])
    assert shown.exit_code == 0
    assert "Usage" in shown.output


def test_a_file_name_that_is_not_utf8_gets_its_row(project):
    (project.inbox / os.fsdecode(b"M\xfcller.nwb")).touch()
    project.run_here()
    assert summary(project.out)["M_ller", ""]["status"] == "refused"


def test_a_dry_run_lists_the_jobs_and_changes_no_result(project):
    before = written(project.out / "sessions"), summary(project.out)
    options = ("--", "--dry-run", "--forcerun", "gather")
    done = smoothbayes("run", project.inbox, "--out", project.out, *options)
    assert done.returncode == 0, done.stdout
    assert "rule gather" in done.stdout and "rule fit" not in done.stdout
    assert (written(project.out / "sessions"), summary(project.out)) == before
    assert not project.unfinished()


def test_a_long_list_runs_in_parts(project, monkeypatch):
    monkeypatch.setattr(driver, "_LEAST_WAVE", 1)
    monkeypatch.setattr(driver, "_WAVE_A_CORE", 0)
    for session in ("spikes", "calcium"):
        (project.out / "sessions" / session / "report.html").unlink()
    assert not driver.run(project.settings()).unfinished
    assert not project.unfinished()
    assert (project.out / "logs/snakemake.log").read_text().count("(100%) done") == 2


def test_a_terminal_shows_a_progress_bar(project):
    (project.out / "sessions/spikes/report.html").unlink()
    ours, theirs = pty.openpty()
    command = [*SMOOTHBAYES, "run", project.inbox / "spikes.nwb", "--out", project.out]
    with subprocess.Popen(command, stdout=theirs, env=os.environ | {"TERM": "xterm"}):
        shown = b""
        while b"Report: " not in shown:
            shown += os.read(ours, 4096)
    os.close(ours), os.close(theirs)
    assert b"Running jobs" in shown


def test_a_sample_sheet_gives_names_metadata_and_settings(finished, tmp_path):
    (tmp_path / "sheet.csv").write_text(
        "file,session,subject,status,analyses.lagged.lags\n"
        f"{finished.inbox / 'spikes.nwb'},one lag,007,=naive,\n"
        f"{finished.inbox / 'calcium.nwb'},two lags,008,trained,2\n"
    )
    out = tmp_path / "out"
    done = smoothbayes("run", tmp_path / "sheet.csv", "--out", out, *QUICK)
    assert done.returncode == 0, done.stdout
    row = summary(out)["one_lag", "lagged"]
    assert (row["subject"], row["status"], row["sheet_status"]) == ("007", "ok", "'=naive")
    assert connectivity(out, "two_lags").sizes["lag"] == 2
    assert_same_numbers(connectivity(out, "one_lag"), connectivity(finished.out, "spikes"))


def test_named_analyses_stand_side_by_side_and_fail_apart(project):
    halves = [{"table": "trials", "where": {"start_time": {side: 60}}} for side in ("max", "min")]
    thirds = {
        name: {"table": "trials", "window": [n / 2, n / 2 + 0.5]} for n, name in enumerate("abc")
    }
    analyses = {
        "halves": {
            "kind": "lagged",
            "compare": dict(zip(("first", "second"), halves, strict=True)),
        },
        "synaptic": {"compare": {"epochs": thirds}},
        "running": {"kind": "lagged", "covariates": {"series": ["no_such_series"]}},
    }
    write_spikes(project.inbox / "task.nwb", trials=True)
    result = project.run_here({"inputs": str(project.inbox / "task.nwb"), "analyses": analyses})
    rows = {row["analysis"]: row for row in result.rows}
    assert {name: row["status"] for name, row in rows.items()} == {
        "halves": "ok",
        "lagged": "ok",
        "running": "refused",
        "synaptic": "ok",
    }
    assert "no_such_series" in rows["running"]["reason"]
    assert rows["halves"]["compare_status"] == "ok"
    assert (project.out / "sessions/task/halves/comparison.csv").exists()
    assert "c - b,inhibitory" in (project.out / "sessions/task/synaptic/contrasts.csv").read_text()
    page = (project.out / "sessions/task/report.html").read_text(encoding="utf-8")
    assert "in 1 to 1.5 s from start_time in the trials," in page


def test_dividing_a_fit_changes_no_result(project, finished):
    shutil.rmtree(project.out)
    project.run_here({"workflow.fit_jobs": 3, "run": "lagged", "analyses.lagged.evidence": False})
    assert len(list(project.out.glob(".work/sessions/spikes/lagged/fit-*.zarr"))) == 3
    assert_same_numbers(connectivity(project.out, "spikes"), connectivity(finished.out, "spikes"))


def test_an_analysis_that_was_asked_for_says_why_it_does_not_apply(project):
    rows = project.run_here({"run": "synaptic"}).rows
    assert [row["status"] for row in rows if row["session"] == "calcium"] == ["skipped"]


def test_repeat_gives_the_same_numbers_and_refuses_a_changed_input(project, tmp_path):
    spikes = project.inbox / "spikes.nwb"
    overrides = {"inputs": str(spikes), "run": "lagged", "analyses.lagged.lags": 2}
    project.run_here(overrides | {"analyses.lagged.evidence": False})
    done = smoothbayes("repeat", project.out, "--out", tmp_path / "again")
    assert done.returncode == 0, done.stdout
    repeated = connectivity(tmp_path / "again", "spikes")
    assert repeated.sizes["lag"] == 2
    assert_same_numbers(repeated, connectivity(project.out, "spikes"))

    write_spikes(spikes, seed=5)
    refused = smoothbayes("repeat", project.out, "--out", tmp_path / "third")
    assert refused.returncode == 1
    assert f"{spikes} has other content" in refused.stdout
