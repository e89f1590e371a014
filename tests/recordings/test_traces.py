import h5py
import numpy as np
import pytest
from pynwb import TimeSeries

from smoothbayes import Recording, read_nwb
from smoothbayes.errors import Refused, Skipped
from tests.recordings.files import (
    TRACES,
    add_series,
    counted,
    dropped,
    intervals,
    noise,
    overwrite,
    poisson,
    segmentation,
    trace_file,
    units,
    writing,
)

VALUES = noise()
TIMES = np.arange(300) / 10

# pynwb warns of several of the faults that these files are meant to have.
pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")


def test_clean_traces_are_read_unchanged(path):
    recording = read_nwb(trace_file(path, VALUES, starting_time=5.0))
    np.testing.assert_array_equal(recording.traces.values, VALUES)
    np.testing.assert_allclose(recording.traces.times, TIMES + 5)
    np.testing.assert_allclose(recording.observed, [[5, 35]])
    assert list(recording.neurons) == ["id", "area"]  # the masks are placeholders


@pytest.mark.parametrize("clock", [{}, {"timestamps": TIMES}])
def test_rois_by_time_is_turned_round(path, clock):
    recording = read_nwb(overwrite(trace_file(path, VALUES, **clock), f"{TRACES}/data", VALUES.T))
    np.testing.assert_array_equal(recording.traces.values, VALUES)
    assert counted(recording, "transposed") == 1


def test_more_rois_than_frames_is_not_taken_for_a_transpose():
    np.testing.assert_array_equal(
        Recording.from_traces(VALUES.T[:, :40].repeat(2, 0), rate=5).traces.values.shape, (12, 40)
    )


def test_a_shape_that_fits_no_count_of_rois_is_refused(path):
    with pytest.raises(Refused, match="names 5 ROIs"):
        read_nwb(trace_file(path, VALUES, rois=5))


def test_a_series_of_one_dimension_is_one_roi(path):
    with pytest.raises(Skipped, match="fewer than two"):
        read_nwb(trace_file(path, VALUES[:, 0], rois=1))
    with writing(path) as nwb:
        table = segmentation(nwb, 3)
        for roi in range(3):
            add_series(nwb, f"DfOverF/cell{roi}", table, VALUES[:, roi], rows=[roi])
    np.testing.assert_array_equal(read_nwb(path).traces.values, VALUES[:, :3])


def test_dff_is_preferred_and_any_other_series_can_be_named(path):
    with writing(path) as nwb:
        table = segmentation(nwb, 6)
        for scale, container in enumerate(
            ["DfOverF", "Deconvolved", "Neuropil", "Fluorescence"], 1
        ):
            add_series(nwb, f"{container}/plane0", table, VALUES * scale)
    recording = read_nwb(path)
    np.testing.assert_array_equal(recording.traces.values, VALUES)
    assert recording.info["read"] == "processing/ophys/DfOverF/plane0"
    assert counted(recording, "chose traces processing/ophys/DfOverF/plane0, and not") == 1
    np.testing.assert_array_equal(
        read_nwb(path, traces="Deconvolved/plane0").traces.values, VALUES * 2
    )
    with pytest.raises(Refused, match="give a full path"):
        read_nwb(path, traces="plane0")


@pytest.mark.parametrize("tables", [1, 2])
def test_two_series_of_the_same_cells_are_listed(path, tables):
    with writing(path) as nwb:
        first = segmentation(nwb, 6, "suite2p")
        add_series(nwb, "DfOverF/first", first, VALUES)
        second = first if tables == 1 else segmentation(nwb, 6, "caiman")
        add_series(nwb, "DfOverF/second", second, VALUES)
    with pytest.raises(Refused, match="read.traces to one of: .*first, .*second"):
        read_nwb(path)


def planes(path, values=VALUES, **clock):
    with writing(path) as nwb:
        add_series(nwb, "DfOverF/top", segmentation(nwb, 4, "a", "upper"), values[:, :4])
        add_series(nwb, "DfOverF/under", segmentation(nwb, 2, "b", "lower"), values[:, 4:], **clock)
    return path


def test_planes_on_one_clock_are_joined(path):
    recording = read_nwb(planes(path, starting_time=0.05))
    np.testing.assert_array_equal(recording.traces.values, VALUES)
    assert recording.neurons["id"].to_dict() == dict(enumerate([0, 1, 2, 3, 0, 1]))
    assert recording.neurons["plane"].value_counts().tolist() == [4, 2]


@pytest.mark.parametrize("clock", [{"starting_time": 100.0}, {"rate": 10.5}])
def test_planes_on_different_clocks_are_refused(path, clock):
    with pytest.raises(Refused, match="do not share a clock; set read.traces"):
        read_nwb(planes(path, **clock))


@pytest.mark.parametrize("real", [298, 100])
def test_a_plane_padded_with_zeros_is_masked(path, real):
    values = VALUES.copy()
    values[real:, 4:] = 0
    recording = read_nwb(planes(path, values))
    np.testing.assert_array_equal(recording.traces.values, VALUES[:real])
    assert counted(recording, "as padding") == 300 - real


def test_a_padded_plane_inside_one_series_is_masked():
    values = VALUES.copy()
    values[298:, 4:] = 0
    np.testing.assert_array_equal(
        Recording.from_traces(values, rate=10).traces.values, VALUES[:298]
    )


@pytest.mark.parametrize("threshold", [0.3, 1.5])
def test_frames_of_zeros_in_deconvolved_traces_are_data(threshold):
    assert (
        len(Recording.from_traces(np.maximum(VALUES - threshold, 0), rate=10).traces.times) == 300
    )


def test_columns_follow_the_rows_that_the_series_names(path):
    with writing(path) as nwb:
        table = segmentation(nwb, 9, valid_roi=[roi != 2 for roi in range(9)])
        add_series(nwb, "DfOverF/traces", table, VALUES, rows=[8, 2, 5, 0, 1, 3])
    recording = read_nwb(path)
    assert recording.neurons.index.tolist() == [8, 5, 0, 1, 3]
    np.testing.assert_array_equal(recording.traces.values, np.delete(VALUES, 1, axis=1))


def test_iscell_with_two_columns_goes_by_its_verdict(path):
    iscell = np.array([[1, 0.2], [0, 0.9], [1, 0.9], [1, 0.6], [0, 0.1], [1, 1]])
    trace_file(path, VALUES, table={"iscell": iscell})
    assert dropped(read_nwb(path), "iscell") == [1, 4]
    likely = read_nwb(path, only_cells=False, neurons={"iscell_probability": {"min": 0.8}})
    assert likely.neurons.index.tolist() == [1, 2, 5]


def test_missing_values_cost_an_roi_or_a_frame_whichever_is_cheaper(path):
    values = noise(rois=9)
    values[:, 0], values[:, 1], values[:150, 2] = np.nan, 3.0, np.nan
    values[200:205], values[250, 3] = np.nan, np.inf
    recording = read_nwb(trace_file(path, values))
    assert [dropped(recording, why) for why in ("all NaN", "constant", "many")] == [[0], [1], [2]]
    assert counted(recording, "masked frames") == 6
    np.testing.assert_array_equal(
        recording.traces.values, np.delete(values[:, 3:], np.r_[200:205, 250], 0)
    )
    np.testing.assert_allclose(recording.observed, [[0, 20], [20.5, 25], [25.1, 30]])


@pytest.mark.parametrize("rate", [0.0, 1 / 30, 0.25, np.nan])
def test_a_rate_of_zero_or_a_period_is_refused_until_it_is_set(path, rate):
    with h5py.File(trace_file(path, VALUES), "a") as file:
        file[f"{TRACES}/starting_time"].attrs["rate"] = rate
    with pytest.raises(Refused, match="read.frame_rate"):
        read_nwb(path)
    assert read_nwb(path, frame_rate=30).observed_seconds == pytest.approx(10)


def test_a_slow_rate_is_believed_when_the_imaging_plane_agrees(path):
    recording = read_nwb(trace_file(path, VALUES, rate=0.5, table={"rate": 0.5}))
    assert recording.observed_seconds == pytest.approx(600)


def test_gaps_in_timestamps_split_time_and_jitter_does_not():
    times = TIMES + np.random.default_rng(0).uniform(0, 0.02, 300) + 100 * (TIMES >= 10)
    observed = Recording.from_traces(VALUES, times).observed
    np.testing.assert_allclose(observed, [[0, 10], [110, 130]], atol=0.03)


def test_a_few_surplus_timestamps_are_trimmed(path):
    trace_file(path, VALUES, timestamps=TIMES)
    recording = read_nwb(overwrite(path, f"{TRACES}/timestamps", np.arange(303) / 10))
    np.testing.assert_array_equal(recording.traces.times, TIMES)
    assert counted(recording, "trimmed timestamps") == 3


@pytest.mark.parametrize(
    ("times", "cause"),
    [
        (np.arange(600) / 20, "600 timestamps for 300 frames"),
        (TIMES[:-1], "299 timestamps"),
        (TIMES % 10, "runs back"),
        (TIMES * 0, "missing or repeated"),
        (TIMES * 1000, "read.time_unit"),
        (np.r_[TIMES[:-1], 1e12], "stray timestamp"),
    ],
)
def test_timestamps_in_doubt_are_refused_and_a_rate_replaces_them(times, cause):
    with pytest.raises(Refused, match=cause):
        Recording.from_traces(VALUES, times)
    np.testing.assert_allclose(
        Recording.from_traces(VALUES, times, frame_rate=10).traces.times, TIMES
    )


def test_milliseconds_are_converted_and_seconds_are_not_shrunk():
    recording = Recording.from_traces(VALUES, TIMES * 1000, time_unit="ms")
    np.testing.assert_allclose(recording.traces.times, TIMES)
    with pytest.raises(Refused, match="need no read.time_unit"):
        Recording.from_traces(VALUES, TIMES, time_unit="ms")


def test_a_rate_set_for_a_batch_leaves_good_timestamps_alone():
    np.testing.assert_array_equal(
        Recording.from_traces(VALUES, TIMES, frame_rate=99).traces.times, TIMES
    )


def test_linked_timestamps_are_followed(path):
    with writing(path) as nwb:
        clock = TimeSeries(name="clock", data=TIMES, unit="s", timestamps=TIMES + 7)
        nwb.add_acquisition(clock)
        add_series(nwb, "DfOverF/traces", segmentation(nwb, 6), VALUES, timestamps=clock)
    np.testing.assert_array_equal(read_nwb(path).traces.times, TIMES + 7)


def test_integers_are_cast_before_conversion_and_offset(path):
    stored = np.random.default_rng(0).integers(60_000, 65_535, (300, 6), dtype=np.uint16)
    recording = read_nwb(trace_file(path, stored, conversion=3.0, offset=-190_000.0))
    np.testing.assert_array_equal(recording.traces.values, stored * 3.0 - 190_000)


def suite2p(path, name="Fluorescence/plane0", neuropil_rows=None):
    """Sparse transients on a baseline that bleaches, plus 0.7 of a fluctuating neuropil."""
    rng = np.random.default_rng(0)
    change = (rng.random((3000, 4)) < 0.05) * 1.0
    neuropil = 100 + 30 * rng.random((3000, 4))
    cells = np.linspace(200, 160, 3000)[:, None] * (1 + change)
    with writing(path) as nwb:
        table = segmentation(nwb, 4)
        add_series(nwb, name, table, cells + 0.7 * neuropil * ("corrected" not in name))
        add_series(nwb, "Neuropil/plane0", table, neuropil, rows=neuropil_rows)
        add_series(nwb, "Deconvolved/plane0", table, change)
    return change


@pytest.mark.parametrize(
    ("name", "times"), [("Fluorescence/plane0", 1), ("Fluorescence/neuropil_corrected", 0)]
)
def test_neuropil_is_subtracted_once_and_dff_is_made(path, name, times):
    change = suite2p(path, name)
    recording = read_nwb(path)
    np.testing.assert_allclose(recording.traces.values, change, atol=0.06)
    assert recording.traces.unit == "dF/F"
    assert counted(recording, "subtracted neuropil 0.7") == times
    assert counted(recording, "made dF/F") == 1


def test_neuropil_of_other_rois_is_not_subtracted(path):
    suite2p(path, neuropil_rows=[3, 2, 1, 0])
    recording = read_nwb(path, dff=False)
    assert counted(recording, "subtracted no neuropil") == 1
    np.testing.assert_array_equal(
        recording.traces.values, read_nwb(path, dff=False, neuropil=0).traces.values
    )


def test_fluorescence_without_a_baseline_is_left_as_it_is(path):
    with writing(path) as nwb:
        add_series(nwb, "Fluorescence/traces", segmentation(nwb, 6), VALUES)
    np.testing.assert_array_equal(read_nwb(path).traces.values, VALUES)


def test_a_plain_timeseries_is_read_when_named(path):
    with writing(path) as nwb:
        nwb.add_acquisition(TimeSeries(name="calcium", data=VALUES, unit="dF/F", rate=10.0))
    with pytest.raises(Skipped, match="read.traces"):
        read_nwb(path)
    np.testing.assert_array_equal(read_nwb(path, traces="calcium").traces.values, VALUES)


@pytest.mark.parametrize(("count", "modality"), [(3, "spikes"), (1, "traces")])
def test_spikes_come_before_traces_if_there_are_enough(path, count, modality):
    with writing(path) as nwb:
        nwb.units = units(poisson(count))
        add_series(nwb, "DfOverF/traces", segmentation(nwb, 6), VALUES)
    assert read_nwb(path).modality == modality


def test_invalid_times_mask_frames(path):
    with writing(path) as nwb:
        add_series(nwb, "DfOverF/traces", segmentation(nwb, 6), VALUES)
        nwb.add_time_intervals(intervals("invalid_times", [[10, 12]]))
    np.testing.assert_allclose(read_nwb(path).observed, [[0, 10], [12, 30]])


@pytest.mark.parametrize("kind", ["pixel_mask", "image_mask"])
def test_rois_get_a_centre_and_a_radius(path, kind):
    images = np.zeros((2, 20, 30))
    images[0, 2:5, 10:13], images[1, 10:15, 20:25] = 1, 0.5
    pixels = [[(x, y, 1.0) for x, y in np.argwhere(image)] for image in images]
    masks = [{kind: mask} for mask in (images if kind == "image_mask" else pixels)]
    neurons = read_nwb(trace_file(path, VALUES[:, :2], table={"masks": masks})).neurons
    expected = [[3, 11, 3 / np.sqrt(np.pi)], [12, 22, 5 / np.sqrt(np.pi)]]
    np.testing.assert_allclose(neurons[["x", "y", "radius"]], expected)


def test_a_series_too_long_to_hold_is_refused_before_it_is_read(path):
    huge = {"shape": (10**12, 6), "dtype": "f4", "chunks": (1000, 6)}
    with pytest.raises(Refused, match="read.limits.frames"):
        read_nwb(overwrite(trace_file(path, VALUES), f"{TRACES}/data", None, **huge))
