import tracemalloc

import numpy as np
import pandas as pd
import pytest
import xarray as xr
from hdmf.backends.hdf5 import H5DataIO
from pynwb import TimeSeries

from smoothbayes import read_nwb
from smoothbayes.errors import Refused, UserError
from smoothbayes.recordings import store
from smoothbayes.recordings.cleaning import planes, reading, scratch, trains
from smoothbayes.recordings.store import describe_recording, ingest, load_recording
from tests.recordings.files import (
    add_series,
    assert_same_trains,
    intervals,
    noise,
    poisson,
    segmentation,
    spike_file,
    units,
    within,
    writing,
)


@pytest.fixture
def out(tmp_path):
    return tmp_path / "out" / "recording.zarr"


def test_a_store_gives_back_what_was_read(path, out):
    spikes = [*poisson(), np.array([1.0])]
    with writing(path) as nwb:
        nwb.units = units(spikes, **{"snr": np.r_[np.nan, 1:6], "Größe {µm}": list("abcdef")})
        nwb.add_time_intervals(intervals("trials", [[5, np.nan], [1, 2]], tags=[["a", "b"], []]))
        nwb.add_acquisition(TimeSeries(name="speed", data=noise(), unit="cm/s", rate=2.0))
    ingest(path, out, series=["absent"], attrs={"digest": "abc"})
    read, loaded = read_nwb(path), load_recording(out)
    assert_same_trains(loaded, spikes[:5])
    pd.testing.assert_frame_equal(loaded.neurons, read.neurons)
    pd.testing.assert_frame_equal(loaded.table("trials"), read.table("trials"))
    np.testing.assert_array_equal(loaded.find_series("speed").values, noise())
    for recording in (loaded, describe_recording(out)):
        assert (recording.repairs, recording.info) == (read.repairs, read.info)
        assert recording.modality == "spikes"
        np.testing.assert_array_equal(recording.observed, read.observed)
    assert xr.open_zarr(out).attrs["digest"] == "abc"


def test_a_refusal_leaves_the_earlier_store_and_nothing_else(path, out):
    ingest(spike_file(path, poisson()), out)
    with pytest.raises(Refused):
        ingest(spike_file(path, [train * 1000 for train in poisson()]), out)
    assert_same_trains(load_recording(out), poisson())
    assert list(out.parent.iterdir()) == [out]


def test_a_store_that_lost_a_chunk_does_not_open_as_zeros(path, out):
    ingest(spike_file(path, poisson()), out)
    (out / "spike_times" / "0").unlink()
    with pytest.raises(UserError, match="lost part of its data"):
        load_recording(out)


def peak_of_small_blocks(monkeypatch, path, out):
    """Bytes held at once by an ingest whose blocks are scaled down with its input."""
    for module in (reading, planes):
        monkeypatch.setattr(module, "BLOCK_VALUES", 40_000)
    monkeypatch.setattr(scratch, "MOST_BYTES_IN_MEMORY", 0)
    monkeypatch.setattr(trains, "MOST_POOLED", 30_000)
    monkeypatch.setattr(store, "CHUNK_VALUES", 40_000)
    tracemalloc.start()
    try:
        ingest(path, out)
        return tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


def test_spikes_are_ingested_without_holding_them_all(path, out, monkeypatch):
    spikes = within(poisson(40, 2500, 20), [[0, 1000], [1100, 2500]])
    peak = peak_of_small_blocks(monkeypatch, spike_file(path, spikes), out)
    recording = load_recording(out)
    assert peak < recording.spikes.times.nbytes / 3
    assert_same_trains(recording, within(spikes, recording.observed))
    assert recording.observed_seconds == pytest.approx(2400, abs=1)


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize(
    "layout", [np.asarray, np.transpose, lambda v: H5DataIO(v, chunks=(8000, 3))]
)
def test_traces_in_blocks_equal_traces_read_at_once(path, out, monkeypatch, layout):
    values = 100 + noise(8000, 200)
    values[500:510], values[:, 70] = np.nan, np.nan
    with writing(path) as nwb:
        table = segmentation(nwb, 200, iscell=np.arange(200) % 9 > 0)
        add_series(nwb, "Fluorescence/plane0", table, layout(values), rate=100.0)
        add_series(nwb, "Neuropil/plane0", table, layout(50 + noise(8000, 200, 1)), rate=100.0)
    whole = read_nwb(path)
    assert peak_of_small_blocks(monkeypatch, path, out) < values.nbytes / 2
    np.testing.assert_allclose(load_recording(out).traces.values, whole.traces.values, atol=1e-6)
