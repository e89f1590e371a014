import subprocess
import sys

import h5py
import numpy as np
import pytest
from pynwb import TimeSeries

from smoothbayes import read_nwb
from smoothbayes.errors import Refused
from tests.recordings.files import (
    add_probes,
    add_series,
    assert_same_trains,
    counted,
    intervals,
    noise,
    overwrite,
    poisson,
    segmentation,
    spike_file,
    units,
    writing,
)

TRAINS = poisson()
UNKNOWN_FILTER = 32015


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (lambda b: b"", "empty"),
        (lambda b: b[:30_000], "truncated"),
        (lambda b: b"<html>", "not an HDF5"),
    ],
)
def test_a_file_that_is_not_whole_is_refused_by_its_cause(path, spoil, cause):
    path.write_bytes(spoil(spike_file(path, TRAINS).read_bytes()))
    with pytest.raises(Refused, match=cause):
        read_nwb(path)


def test_a_missing_file_and_other_formats_are_refused_by_name(path):
    with pytest.raises(Refused, match="no such file"):
        read_nwb(path)
    h5py.File(path, "w").close()
    with pytest.raises(Refused, match="not NWB"):
        read_nwb(path)
    with h5py.File(path, "a") as file:
        file["nwb_version"] = "NWB-1.0.5"
    with pytest.raises(Refused, match="NWB 1"):
        read_nwb(path)


def test_a_locked_file_is_read_and_left_untouched(path):
    fcntl = pytest.importorskip("fcntl")
    before = spike_file(path, TRAINS).read_bytes()
    with path.open("rb") as holder:
        fcntl.flock(holder, fcntl.LOCK_EX)
        assert_same_trains(read_nwb(path), TRAINS)
    assert path.read_bytes() == before


def with_behaviour(path):
    with writing(path) as nwb:
        nwb.units = units(TRAINS, snr=np.arange(5.0))
        nwb.add_time_intervals(intervals("trials", [[1, 2], [3, 4]], side=[0, 1]))
        speed = TimeSeries(name="speed", data=np.arange(400), unit="cm/s", rate=2.0, conversion=0.5)
        nwb.create_processing_module("behavior", "").add(speed)
        nwb.add_acquisition(TimeSeries(name="wide", data=noise(400, 20), unit="V", rate=2.0))
    return path


def test_small_series_come_along_and_others_when_named(path):
    recording = read_nwb(with_behaviour(path))
    speed = recording.find_series("speed")
    np.testing.assert_array_equal(speed.values[:, 0], speed.times)
    with pytest.raises(Refused, match="not loaded"):
        recording.find_series("wide")
    assert read_nwb(path, series="wide").find_series("acquisition/wide").values.shape == (400, 20)
    with pytest.raises(Refused, match="no series 'pupil'.*processing/behavior/speed"):
        read_nwb(path, series=["pupil"])


def move_out(path, name):
    other = path.with_name("other.h5")
    with h5py.File(path, "a") as file, h5py.File(other, "w") as outside:
        outside["moved"] = file[name][:]
        file.move(name, "analysis/original")
        file[name] = h5py.ExternalLink(other.name, "/moved")
    return other


def test_a_missing_linked_file_matters_only_if_it_is_needed(path):
    move_out(with_behaviour(path), "processing/behavior/speed/data").unlink()
    assert_same_trains(read_nwb(path), TRAINS)
    with pytest.raises(Refused, match="other.h5"):
        read_nwb(path, series=["speed"])
    other = move_out(with_behaviour(path), "units/spike_times")
    assert_same_trains(read_nwb(path), TRAINS)
    other.unlink()
    with pytest.raises(Refused, match="units/spike_times is in the linked file other.h5"):
        read_nwb(path)


def compress_with_a_plug_in(path, name):
    with h5py.File(path) as file:
        shape = file[name].shape
    options = {"compression": UNKNOWN_FILTER, "allow_unknown_filter": True, "chunks": shape}
    with h5py.File(overwrite(path, name, None, shape=shape, dtype=float, **options), "a") as file:
        file[name].id.write_direct_chunk((0,), b"compressed")


@pytest.mark.skipif(h5py.h5z.filter_avail(UNKNOWN_FILTER), reason="the plug-in is installed")
def test_a_missing_plug_in_matters_only_if_it_is_needed(path):
    compress_with_a_plug_in(with_behaviour(path), "units/snr")
    assert counted(read_nwb(path), "left out a column units/snr") == 1
    compress_with_a_plug_in(path, "units/spike_times")
    with pytest.raises(Refused, match=f"plug-in {UNKNOWN_FILTER}"):
        read_nwb(path)


def test_a_defect_in_another_table_costs_only_that_column(path):
    recording = read_nwb(overwrite(with_behaviour(path), "intervals/trials/side", [0, 1, 1]))
    assert list(recording.table("trials")) == ["id", "start_time", "stop_time"]
    assert counted(recording, "side has 3 values for 2 rows") == 1
    assert_same_trains(recording, TRAINS)


@pytest.mark.parametrize("name", ["units/spike_times", "units/spike_times_index"])
def test_text_in_place_of_numbers_is_refused(path, name):
    with h5py.File(spike_file(path, TRAINS)) as file:
        words = np.full(file[name].shape, b"1")
    with pytest.raises(Refused, match=f"{name} does not hold numbers"):
        read_nwb(overwrite(path, name, words))


def test_a_deleted_table_that_units_refer_to_costs_only_their_areas(path):
    with writing(path) as nwb:
        add_probes(nwb, {"A": ["CA1"]})
        for train in TRAINS:
            nwb.add_unit(spike_times=train, electrodes=[0])
    with h5py.File(path, "a") as file:
        del file["general/extracellular_ephys/electrodes"]
    recording = read_nwb(path)
    assert_same_trains(recording, TRAINS)
    assert "area" not in recording.neurons


def test_nwb_stored_as_zarr_reads_as_hdf5_does(tmp_path):
    hdmf_zarr = pytest.importorskip("hdmf_zarr")
    path = tmp_path / "session.nwb.zarr"
    with writing(path, hdmf_zarr.NWBZarrIO) as nwb:
        add_probes(nwb, {"A": ["CA1"]})
        nwb.units = units(TRAINS, peak_channel_id=[100] * 5, quality=["good"] * 4 + ["noise"])
        nwb.add_time_intervals(intervals("epochs", [[0, 50]], tags=[["rest"]]))
        add_series(nwb, "DfOverF/traces", segmentation(nwb, 6), noise())
    recording = read_nwb(path)
    assert_same_trains(recording, TRAINS[:4])
    assert set(recording.neurons["area"]) == {"CA1"}
    assert recording.table("epochs")["tags"].tolist() == [("rest",)]
    np.testing.assert_array_equal(read_nwb(path, traces="traces").traces.values, noise())
    (path / "units/spike_times/c/0").unlink()
    with pytest.raises(Refused, match="lacks some of its chunks"):
        read_nwb(path)


def test_zarr_without_the_extra_says_what_to_install(tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "smoothbayes.recordings.nwb.zarr_io", None)
    (tmp_path / "zarr.json").touch()
    with pytest.raises(Refused, match=r"pip install .*\[zarr\]"):
        read_nwb(tmp_path)


def test_loading_a_store_and_finding_sessions_import_no_nwb_library():
    code = (
        "import sys, smoothbayes.recordings.store, smoothbayes.recordings.inputs;"
        "sys.exit(bool({'pynwb', 'h5py', 'dandi', 'requests'} & set(sys.modules)))"
    )
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0
