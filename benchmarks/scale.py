"""The workflow at scale: beside release 0.1.0, in a large folder, and on large sessions."""

import os
import shutil
import subprocess
import sys
import tarfile
from collections.abc import Iterator
from contextlib import contextmanager
from io import BytesIO
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np

from benchmarks.measure import print_table, process_usage, real_data, run_parts
from smoothbayes import Recording, read_nwb
from smoothbayes.results import plan
from smoothbayes.results.layout import Layout
from smoothbayes.results.receipts import Receipt, last_receipt
from smoothbayes.results.session import INGEST, REPORT, Session
from smoothbayes.settings import load_settings
from smoothbayes.simulate import Drive, Imaging, Wiring, calcium_network, spiking_network, write_nwb
from smoothbayes.stages.resources import request

RELEASE = "2fc5990"  # 0.1.0
_DRIVE = Drive(shared=0.1, drift=0.2)


@contextmanager
def _project() -> Iterator[tuple[Path, Layout]]:
    """An empty inbox and results folder, with every kernel compiled."""
    with TemporaryDirectory() as name:
        folder = Path(name)
        _write_tiny(folder / "warm" / "spikes.nwb", seed=0)
        write_nwb(calcium_network(20, 120).recording, folder / "warm" / "calcium.nwb")
        _run(folder / "warm", Layout(folder / "warmed"))
        yield folder / "inbox", Layout(folder / "out")


def _write_tiny(path: Path, seed: int) -> None:
    write_nwb(spiking_network(20, 120, seed).recording, path)


def _run(inbox: Path, layout: Layout, **options: Any) -> float:
    command = [sys.executable, "-m", "smoothbayes", "run", str(inbox), "--out", str(layout.out)]
    return process_usage(command, **options).seconds


def beside_release() -> None:
    with _project() as (inbox, layout):
        release = inbox.with_name("release")
        archive = subprocess.check_output(
            ["git", "archive", RELEASE], cwd=Path(__file__).parents[1]
        )
        with tarfile.open(fileobj=BytesIO(archive)) as files:
            files.extractall(release, filter="data")
        old = {"cwd": release, "env": os.environ | {"PYTHONPATH": str(release)}}
        _run(inbox.with_name("warm"), Layout(layout.out / "warm"), **old)

        def row(name: str, recordings: list[Recording]) -> dict[str, Any]:
            for number, recording in enumerate(recordings):
                write_nwb(recording, inbox / name / f"{number}.nwb")
            before = _run(inbox / name, Layout(layout.out / name / "old"), **old)
            now = _run(inbox / name, Layout(layout.out / name / "new"))
            return {"Input": name, "Seconds": now, "0.1.0": before, "Share": now / before}

        note = "Whole default runs. Today's also include the controls that 0.1.0 lacked."
        print_table("Beside release 0.1.0", (row(*case) for case in _inputs()), note)


def _inputs() -> Iterator[tuple[str, list[Recording]]]:
    for file in real_data("recordings/mouse-retina.nwb"):
        retina = read_nwb(file)
        half = retina.take(np.arange(len(retina.neurons)) % 2 == 0)
        yield "576 retinal channels for 30 minutes (Maccione et al. 2014)", [half]
    network = spiking_network(200, 1800, wiring=Wiring(density=0.05), drive=_DRIVE, rate=5)
    yield "200 units at 5 Hz for 30 minutes", [network.recording]
    tiny = [spiking_network(20, 120, seed).recording for seed in range(12)]
    yield "12 sessions of 20 units for 2 minutes", tiny


def finished(counts: tuple[int, ...] = (10, 1000)) -> None:
    note = "The finished sessions are copies of one. Times are those of the whole command."
    print_table("A folder of finished sessions", map(_with_finished, counts), note)


def _with_finished(count: int) -> dict[str, float]:
    with _project() as (inbox, layout):
        _write_tiny(inbox / "0.nwb", seed=0)
        _run(inbox, layout)
        _copy_session(inbox, layout, count)
        _run(inbox, layout)
        idle = _run(inbox, layout)
        _write_tiny(inbox / "new.nwb", seed=1)
        return {"finished": count, "nothing to do, s": idle, "one more, s": _run(inbox, layout)}


def _sessions(inbox: Path, layout: Layout) -> list[Session]:
    settings = load_settings(None, {"inputs": str(inbox)})
    sessions = plan.plan_sessions(settings, plan.find_inputs(settings, layout), layout)
    plan.register(sessions, layout)
    return sessions


def _copy_session(inbox: Path, layout: Layout, count: int) -> None:
    """Session 0 under other names, with its results marked as theirs."""
    for number in range(1, count):
        shutil.copyfile(inbox / "0.nwb", inbox / f"{number}.nwb")
    for session in (one for one in _sessions(inbox, layout) if one.name != "0"):
        name, receipt = session.name, Receipt.load(layout.receipt("0")) or Receipt()
        shutil.copytree(layout.sessions / "0", layout.sessions / name, copy_function=_link)
        receipt.key, receipt.identity = session.key(REPORT), name
        receipt.rows = [row | {"session": name} for row in receipt.rows]
        for path in (layout.receipt(name), last_receipt(layout, name)):
            receipt.save(path)


def _link(original: str, copy: str) -> None:
    Path(copy).hardlink_to(original)


def neuropixels(units: int = 700, hours: float = 2.5) -> None:
    wiring = Wiring(density=min(0.1, 10 / units))
    simulation = spiking_network(units, 3600 * hours, wiring=wiring, drive=_DRIVE, rate=5)
    _one_session(f"{units} units for {hours} hours", simulation.recording)


def imaging(rois: int = 5000, frames: int = 20_000) -> None:
    wiring, camera = Wiring(density=min(0.1, 10 / rois)), Imaging(frame_rate=30)
    simulation = calcium_network(rois, frames / 30, wiring=wiring, drive=_DRIVE, imaging=camera)
    _one_session(f"{rois:,} ROIs × {frames:,} frames", simulation.recording)


def _one_session(title: str, recording: Recording) -> None:
    with _project() as (inbox, layout):
        write_nwb(recording, inbox / "large.nwb")
        seconds = _run(inbox, layout)
        share = seconds / recording.observed_seconds
        note = f"The whole run took {seconds:,.0f} s, which is {share:.1%} of the recording."
        print_table(title, _job_rows(inbox, layout), note)


def _job_rows(inbox: Path, layout: Layout) -> Iterator[dict[str, Any]]:
    (session,), work = _sessions(inbox, layout), layout.work_on("large")
    for job in (INGEST, *session.analysis_jobs, REPORT):
        if outcome := session.outcome(job, work):
            asked = request(session, job, session.outcome(INGEST, work))
            yield {
                "job": job.log.removesuffix(".log"),
                "seconds": outcome.seconds,
                "peak MB": outcome.peak_mb,
                "MB asked": asked.mem_mb,
                "minutes asked": asked.runtime,
                "threads asked": asked.threads,
            }


if __name__ == "__main__":
    run_parts(beside_release, finished, neuropixels, imaging)
