import errno
import os
import re
import signal

import psutil
import pytest

from smoothbayes.stages import steps
from smoothbayes.stages.execution import run_job
from smoothbayes.stages.layout import Layout
from smoothbayes.stages.planning import lock_folder
from tests.workflow.support import (
    QUICK,
    assert_same_numbers,
    connectivity,
    smoothbayes,
    start,
    summary,
    wait_until,
    write_spikes,
    written,
)

REFIT = {"analyses.lagged.false_calls": 0.2}


def alive(process):
    try:
        return process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


def test_after_kills_and_ctrl_c_the_same_command_gives_the_same_numbers(finished, tmp_path):
    command = ("run", finished.inbox / "spikes.nwb", "--out", tmp_path, *QUICK)
    stops = [
        ("ingest", lambda pid: os.killpg(pid, signal.SIGKILL)),
        ("lagged.deconvolve", lambda pid: os.kill(pid, signal.SIGKILL)),
        ("lagged.gather", lambda pid: os.killpg(pid, signal.SIGINT)),
    ]
    for job, stop in stops:
        with start(*command) as run:
            wait_until((tmp_path / ".work" / "drafts" / f"spikes.{job}").exists)
            children = psutil.Process(run.pid).children(recursive=True)
            stop(run.pid)
            assert "Traceback" not in run.stdout.read()
        assert run.returncode != 0
        wait_until(lambda children=children: not any(map(alive, children)))
    resumed = smoothbayes(*command)
    assert resumed.returncode == 0, resumed.stdout
    assert_same_numbers(connectivity(tmp_path, "spikes"), connectivity(finished.out, "spikes"))
    assert not list((tmp_path / ".work" / "drafts").iterdir())


def test_a_killed_job_is_retried_with_more_memory(project):
    (project.out / "sessions/spikes/lagged/edges.csv").unlink()
    with start("run", project.inbox / "spikes.nwb", "--out", project.out) as run:
        wait_until((project.out / ".work/drafts/spikes.lagged.gather").exists)
        *_, worker = (
            child
            for child in psutil.Process(run.pid).children(recursive=True)
            if "smoothbayes.stages.workers" in child.cmdline()
        )
        worker.kill()
        output = run.stdout.read()
    assert run.returncode == 0, output
    log = (project.out / "logs/snakemake.log").read_text()
    first, second = map(int, re.findall(r"(?s)localrule gather:.*?mem_mb=(\d+)", log))
    assert second == pytest.approx(2 * first, abs=1)
    assert (project.out / "sessions/spikes/lagged/edges.csv").exists()


def test_a_second_run_on_the_folder_is_told_so_and_harms_nothing(project):
    lock = lock_folder(Layout(project.out))
    before = written(project.out / ".work" / "batches") | written(project.out / "sessions")
    second = smoothbayes("run", project.inbox, "--out", project.out, "--set", "read.min_spikes=5")
    lock.release()
    assert second.returncode == 1
    assert "Another run is using" in second.stdout
    assert before.items() <= written(project.out).items()


def test_a_full_disk_leaves_the_last_good_result(project, monkeypatch):
    def fill_disk(*_):
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    before = written(project.out / "sessions/spikes/lagged")
    with monkeypatch.context() as patch:
        patch.setattr("smoothbayes.analyses.exports.write_exports", fill_disk)
        assert not project.run_here(REFIT).ok
    rows = summary(project.out)
    assert rows["spikes", "lagged"]["status"] == "failed"
    assert "No space left" in rows["spikes", "lagged"]["reason"]
    assert rows["spikes", "synaptic"]["status"] == "ok"
    assert written(project.out / "sessions/spikes/lagged") == before
    assert "lagged.gather" in project.plan(REFIT).pending["spikes"]
    assert project.plan().pending["spikes"] == ["report"]


@pytest.mark.parametrize("killed", [False, True])
def test_failed_evidence_loses_neither_the_connectivity_nor_the_report(
    project, monkeypatch, killed
):
    monkeypatch.setitem(steps.STEPS, "evidence", lambda *_: 1 / 0)
    (project.out / "sessions/spikes/report.html").unlink()
    result = project.run_here(REFIT, without=["lagged.evidence", "report"] if killed else [])
    row = summary(project.out)["spikes", "lagged"]
    assert (row["status"], row["evidence_status"]) == ("ok", "failed")
    assert "logs/spikes/lagged.evidence.log" in row["reason"]
    assert int(row["edges"]) == connectivity(project.out, "spikes").significant.sum()
    assert (project.out / "sessions/spikes/report.html").exists()
    assert not result.ok
    assert project.plan(REFIT).pending["spikes"] == ["lagged.evidence", "report"]


def test_a_file_that_changes_after_planning_is_not_stored_under_its_old_digest(project):
    before = written(project.out / "sessions/spikes")
    plan = project.plan(redo=["ingest"]).plan("spikes")
    write_spikes(project.inbox / "spikes.nwb", seed=3)
    run_job(plan, "ingest")
    assert plan.outcome("ingest").status == "failed"
    assert written(project.out / "sessions/spikes") == before


def test_a_job_left_over_from_a_killed_run_publishes_nothing(project):
    before = written(project.out / "sessions")
    plan = project.plan({"read.min_spikes": 5}).plan("spikes")
    project.plan()
    with pytest.raises(SystemExit, match="later run"):
        run_job(plan, "ingest")
    assert written(project.out / "sessions") == before
