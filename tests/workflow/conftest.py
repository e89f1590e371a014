"""One finished run, which most tests of the workflow read or copy."""

import shutil
from dataclasses import dataclass, replace
from pathlib import Path

import pytest

from smoothbayes.settings import load_settings
from smoothbayes.stages.execution import run_job
from smoothbayes.stages.finishing import finish
from smoothbayes.stages.inputs import find_inputs
from smoothbayes.stages.layout import Layout
from smoothbayes.stages.planning import plan_batch
from tests.workflow.support import smoothbayes, write_calcium, write_spikes


@dataclass(frozen=True)
class Project:
    inbox: Path
    out: Path
    output: str = ""
    code: int = 0

    def plan(self, overrides=None, redo=()):
        settings = load_settings(None, {"inputs": str(self.inbox)} | (overrides or {}))
        layout = Layout(self.out)
        return plan_batch(settings, find_inputs(settings, layout), layout, redo)

    def run_here(self, overrides=None, without=()):
        """The same jobs without Snakemake, and so without its start-up."""
        batch = self.plan(overrides)
        for session, jobs in batch.pending.items():
            for job in jobs:
                if job not in without:
                    run_job(batch.plan(session), job)
        return finish(batch)


@pytest.fixture(scope="session")
def finished(tmp_path_factory):
    """Spikes, calcium and a broken file, through the default analyses. Do not change it."""
    folder = tmp_path_factory.mktemp("finished")
    inbox, out = folder / "inbox", folder / "it's {the} $(results)"
    write_spikes(inbox / "spikes.nwb")
    write_calcium(inbox / "calcium.nwb")
    (inbox / "broken.nwb").write_text("not a recording")
    done = smoothbayes("run", inbox, "--out", out)
    return Project(inbox, out, done.stdout, done.returncode)


@pytest.fixture
def project(finished, tmp_path):
    """A copy of the finished results. The inputs may be changed too, as they are put back."""
    shutil.copytree(finished.out, tmp_path / "out")
    shutil.copytree(finished.inbox, tmp_path / "original")
    yield replace(finished, out=tmp_path / "out")
    shutil.rmtree(finished.inbox, ignore_errors=True)
    shutil.copytree(tmp_path / "original", finished.inbox)
