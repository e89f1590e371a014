"""Time and peak memory of ingest on large files, and how soon a stray timestamp is refused."""

import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import h5py
import numpy as np

from benchmarks.measure import print_table, process_usage, run_parts
from smoothbayes.recordings.recording import Recording
from smoothbayes.simulate import write_nwb

UNITS, SPIKES_EACH, SECONDS = 2_000, 50_000, 10_000
ROIS, FRAMES = 5_000, 100_000
DFF = "processing/ophys/DfOverF"
INGEST = """
import sys
from smoothbayes.errors import Refused
from smoothbayes.recordings.store import ingest
try:
    ingest(sys.argv[1], sys.argv[2])
except Refused:
    sys.exit(sys.argv[3] != "refused")
sys.exit(sys.argv[3] != "stored")
"""


@contextmanager
def _small_file(recording: Recording) -> Iterator[Path]:
    with tempfile.TemporaryDirectory() as folder:
        yield write_nwb(recording, Path(folder, "large.nwb"))


def _enlarge(group: h5py.Group, name: str, shape: tuple[int, ...], dtype: type) -> h5py.Dataset:
    """An empty dataset in place of a small one, to be filled in blocks."""
    group.move(name, f"/analysis/{len(group.file['analysis'])}")
    large = group.create_dataset(name, shape, dtype)
    large.attrs.update(group.file[f"analysis/{len(group.file['analysis']) - 1}"].attrs)
    return large


def _measure(what: str, path: Path, outcome: str = "stored") -> dict[str, object]:
    store = path.with_name("recording.zarr")
    usage = process_usage([sys.executable, "-c", INGEST, str(path), str(store), outcome])
    return {"input": what, "outcome": outcome, "seconds": usage.seconds, "peak GB": usage.peak_gb}


def _spike_rows() -> Iterator[dict[str, object]]:
    rng = np.random.default_rng(0)
    trains = np.sort(rng.uniform(0, SECONDS, (UNITS, 30)))
    small = Recording.from_spikes(trains, observed=[(0, SECONDS)])
    with _small_file(small) as path:
        with h5py.File(path, "a") as file:
            times = _enlarge(file["units"], "spike_times", (UNITS * SPIKES_EACH,), np.float64)
            ends = _enlarge(file["units"], "spike_times_index", (UNITS,), np.int64)
            ends[:] = SPIKES_EACH * np.arange(1, UNITS + 1)
            for end in ends[:]:
                times[end - SPIKES_EACH : end] = np.sort(rng.uniform(0, SECONDS, SPIKES_EACH))
        yield _measure(f"{UNITS * SPIKES_EACH:,} spikes of {UNITS:,} units", path)
        with h5py.File(path, "a") as file:
            file["units/spike_times"][-1] = 1e12
        yield _measure("the same, with a last time of 1e12", path, "refused")


def _fill(series: h5py.Group, baseline: float) -> None:
    rng = np.random.default_rng(int(baseline))
    data = _enlarge(series, "data", (FRAMES, ROIS), np.float32)
    data.attrs["unit"] = "a.u."
    for start in range(0, FRAMES, 1000):
        data[start : start + 1000] = baseline + rng.random((1000, ROIS), np.float32)


def _trace_rows() -> Iterator[dict[str, object]]:
    rng = np.random.default_rng(0)
    places = dict(zip("xy", rng.uniform(10, 1000, (2, ROIS)), strict=True))
    neurons = places | {"radius": 5.0, "area": "V1"}
    small = Recording.from_traces(rng.random((20, ROIS)), rate=30, neurons=neurons)
    with _small_file(small) as path:
        with h5py.File(path, "a") as file:
            (series,) = file[DFF].values()
            _enlarge(series, "timestamps", (FRAMES,), np.float64)[:] = np.arange(FRAMES) / 30
            _fill(series, 100)
        yield _measure(f"dF/F of {ROIS:,} ROIs by {FRAMES:,} frames", path)
        with h5py.File(path, "a") as file:
            module = file[DFF].parent
            module.move("DfOverF", "Fluorescence")
            module["Fluorescence"].attrs["neurodata_type"] = "Fluorescence"
            (name,) = module["Fluorescence"]
            module.move(f"Fluorescence/{name}", "Fluorescence/plane0")
            neuropil = module.create_group("Neuropil/plane0")
            for part in ("rois", "timestamps"):
                neuropil[part] = module[f"Fluorescence/plane0/{part}"]
            neuropil["data"] = np.zeros(1)
            _fill(neuropil, 50)
        yield _measure("the same as raw fluorescence and neuropil", path)


def spikes() -> None:
    print_table("Ingest of spikes", _spike_rows(), "Each row is a process, with its imports.")


def traces() -> None:
    print_table("Ingest of traces", _trace_rows(), "Each row is a process, with its imports.")


if __name__ == "__main__":
    run_parts(spikes, traces)
