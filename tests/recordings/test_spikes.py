import h5py
import numpy as np
import pytest

from smoothbayes import Recording, read_nwb
from smoothbayes.errors import Refused, SettingsError, Skipped
from tests.recordings.files import (
    add_probes,
    assert_same_trains,
    counted,
    dropped,
    intervals,
    overwrite,
    poisson,
    spike_file,
    units,
    writing,
)

TRAINS = poisson()


def test_a_clean_file_is_read_whole_and_unchanged(path):
    recording = read_nwb(spike_file(path, TRAINS))
    assert_same_trains(recording, TRAINS)
    assert recording.repairs == ()
    assert recording.observed_seconds == pytest.approx(200, abs=0.2)
    assert recording.info["identifier"] == "shared identifier"


def test_times_out_of_order_by_seconds_are_sorted_and_counted(path):
    swapped = TRAINS[0].copy()
    swapped[100:120] = swapped[100:120][::-1]
    recording = read_nwb(spike_file(path, [swapped, *TRAINS[1:]]))
    assert_same_trains(recording, TRAINS)
    assert counted(recording, "out of order") == 19


def test_padding_placeholders_and_repeats_are_dropped_and_counted(path):
    padded = [
        np.r_[TRAINS[0], np.nan, np.nan],
        np.r_[-1, TRAINS[1], -1, -1],
        np.repeat(TRAINS[2], 2),
        np.r_[TRAINS[3], 0, 0],
        np.r_[-1, TRAINS[4]],
    ]
    recording = read_nwb(spike_file(path, padded))
    assert_same_trains(recording, TRAINS)
    assert counted(recording, "NaN") == 2
    assert counted(recording, "placeholder") == 6
    assert counted(recording, "exact repeat") == len(TRAINS[2])


def test_minus_one_is_a_time_on_a_clock_that_starts_before_it():
    trains = [np.union1d(train - 50, [-1.0]) for train in TRAINS]
    assert_same_trains(Recording.from_spikes(trains), trains)


@pytest.mark.parametrize(
    "spoil", [lambda t: np.where(t > 120, t - 80, t), lambda t: t % 4], ids=["reset", "by trial"]
)
def test_a_clock_that_jumps_back_is_refused(path, spoil):
    with pytest.raises(Refused, match="clock reset.*read.sort_clock_jumps"):
        read_nwb(spike_file(path, [spoil(train) for train in TRAINS]))


def test_merged_clusters_are_sorted_on_request():
    merged = [np.r_[TRAINS[0], TRAINS[1]], TRAINS[2]]
    recording = Recording.from_spikes(merged, sort_clock_jumps=True)
    assert_same_trains(recording, [np.sort(train) for train in merged])


def test_trial_relative_times_are_refused_even_when_sorted(path):
    trials = intervals("trials", np.arange(0, 200, 4)[:, None] + [0, 4])
    with pytest.raises(Refused, match="relative to trials"):
        read_nwb(spike_file(path, [np.sort(train % 4) for train in TRAINS], [trials]))


@pytest.mark.parametrize(
    ("ticks", "mend"),
    [
        (1e3, {"time_unit": "ms"}),
        (1e6, {"time_unit": "us"}),
        (3e4, {"time_unit": "samples", "sampling_rate": 3e4}),
    ],
)
def test_other_time_units_are_refused_until_named(path, ticks, mend):
    samples = [np.unique(np.round(train * 3e4)) for train in TRAINS]
    spike_file(path, [train * (ticks / 3e4) for train in samples])
    with pytest.raises(Refused, match="read.time_unit"):
        read_nwb(path)
    assert_same_trains(read_nwb(path, **mend), [train / 3e4 for train in samples])


@pytest.mark.parametrize("ticks", [1, 1000])
def test_trials_of_a_millisecond_file_end_up_in_seconds_either_way(path, ticks):
    rows = np.arange(10, 190, 6)[:, None] + [0.0, 3.0]
    trials = intervals("trials", rows * ticks, cue_time=(rows[:, 0] + 1) * ticks)
    recording = read_nwb(spike_file(path, [t * 1000 for t in TRAINS], [trials]), time_unit="ms")
    np.testing.assert_allclose(recording.table("trials")["cue_time"], rows[:, 0] + 1)


def test_a_table_in_milliseconds_beside_spikes_in_seconds_is_left_out():
    recording = Recording.from_spikes(TRAINS, intervals={"trials": [[5e3, 6e3], [19e4, 2e5]]})
    assert recording.intervals == {}
    assert counted(recording, "seems to be in ms") == 1


def test_milliseconds_set_on_a_file_in_seconds_are_refused():
    with pytest.raises(Refused, match="read.time_unit is wrong"):
        Recording.from_spikes(poisson(3, 1800, 0.2), time_unit="ms")


def test_a_unit_that_stops_early_is_kept_and_pointed_out():
    recording = Recording.from_spikes([*TRAINS[:4], TRAINS[4][:300]])
    assert counted(recording, "under half of the observed time: rows 4") == 1


@pytest.mark.parametrize(("seconds", "rate"), [(3600, 0.03), (170_000, 0.5)])
def test_slow_units_in_seconds_are_not_taken_for_milliseconds(seconds, rate):
    trains = poisson(3, seconds, rate)
    assert_same_trains(Recording.from_spikes(trains), trains)


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (lambda ends: ends % 4096, "falls"),
        (lambda ends: ends + 1, "ends at"),
        (lambda ends: ends - 1, "ends at"),
        (lambda ends: ends[:-1], "has shape"),
    ],
)
def test_a_bad_index_is_refused(path, spoil, cause):
    ends = np.cumsum([len(train) for train in TRAINS])
    with pytest.raises(Refused, match=f"index .* {cause}"):
        read_nwb(overwrite(spike_file(path, TRAINS), "units/spike_times_index", spoil(ends)))


@pytest.mark.parametrize(("dtype", "each"), [(np.uint8, 51), (np.uint16, 13107)])
def test_a_narrow_index_that_is_full_is_widened(path, dtype, each):
    trains = [train[:each] for train in poisson(seconds=each / 2)]
    ends = (each * np.arange(1, 6)).astype(dtype)
    overwrite(spike_file(path, trains), "units/spike_times_index", ends)
    assert_same_trains(read_nwb(path), trains)


def test_ids_are_labels_and_rows_are_addresses(path):
    spike_file(path, [TRAINS[0][:3], *TRAINS[1:]])
    recording = read_nwb(overwrite(path, "units/id", [7, 7, 7, 90, 2]))
    assert recording.neurons["id"].to_dict() == {1: 7, 2: 7, 3: 90, 4: 2}
    assert dropped(recording, "fewer than 20 spikes") == [0]
    assert_same_trains(recording, TRAINS[1:])


def sortings(path, names, main=False):
    with writing(path) as nwb:
        nwb.units = units(TRAINS[:2]) if main else None
        for name in names:
            nwb.add_analysis(units(TRAINS[2:], name))
    return path


def test_the_main_units_table_is_preferred_and_a_sole_other_one_is_taken(path):
    assert_same_trains(read_nwb(sortings(path, ["kilosort"], main=True)), TRAINS[:2])
    assert_same_trains(read_nwb(path, units="kilosort"), TRAINS[2:])
    assert_same_trains(read_nwb(sortings(path, ["kilosort"])), TRAINS[2:])


def test_two_sortings_are_listed_and_never_joined(path):
    with pytest.raises(Refused, match="read.units to one of: analysis/a, analysis/b"):
        read_nwb(sortings(path, ["a", "b"]))
    with pytest.raises(Refused, match="no Units table 'c'.*analysis/a"):
        read_nwb(path, units="c")


def test_a_table_without_spike_times_gives_way_or_is_skipped(path):
    with h5py.File(sortings(path, ["kilosort"], main=True), "a") as file:
        del file["units/spike_times_index"], file["units/spike_times"]
    assert_same_trains(read_nwb(path), TRAINS[2:])
    with h5py.File(path, "a") as file:
        del file["analysis/kilosort"]
    with pytest.raises(Skipped, match="no spike_times column in units"):
        read_nwb(path)


def test_too_few_neurons_is_judged_before_the_clock():
    with pytest.raises(Skipped, match="fewer than 20 spikes"):
        Recording.from_spikes([TRAINS[0][::-1] * 1000, [1.0, 2.0]])
    with pytest.raises(Skipped):
        Recording.from_spikes([])


@pytest.mark.parametrize("column", ["quality", "kilosort2_label", "unit_quality", "KSLabel"])
def test_noise_is_dropped_by_default_and_multi_units_are_not(path, column):
    spike_file(path, TRAINS, **{column: ["good"] * 5})
    overwrite(path, f"units/{column}", np.array([b"good", b"Noise ", b"mua", b"noise", b""]))
    assert dropped(read_nwb(path), "labelled as noise") == [1, 3]
    assert len(read_nwb(path, drop_labels=[]).neurons) == 5


def test_filters_take_any_column_and_record_their_counts(path):
    violations = np.array([0.1, np.nan, 0.9, 0.0, 0.05], np.float32)
    spike_file(path, TRAINS, isi_violations=violations, kind=["a", "a", "a", "a", "b"])
    recording = read_nwb(path, neurons={"isi_violations": {"max": 0.1}, "kind": "a"})
    assert recording.neurons.index.tolist() == [0, 3]
    assert dropped(recording, "5 before, 3 after") == [1, 2]
    assert dropped(recording, "3 before, 2 after") == [4]
    with pytest.raises(Refused, match="no column 'snr'.*isi_violations, kind"):
        read_nwb(path, neurons={"snr": {"min": 1}})
    with pytest.raises(SettingsError, match="time_units"):
        read_nwb(path, time_units="ms")


@pytest.mark.parametrize("typed", ["21,5", "21.5 um"])
def test_a_range_passes_over_a_word_and_refuses_a_misspelt_number(path, typed):
    spike_file(path, TRAINS, width=["20", "22", "unknown", "19", "21.5"])
    assert read_nwb(path, neurons={"width": {"min": 20}}).neurons.index.tolist() == [0, 1, 4]
    spike_file(path, TRAINS, width=["20", "22", "unknown", "19", typed])
    with pytest.raises(Refused, match=f"'width'.*'{typed}', which is no number"):
        read_nwb(path, neurons={"width": {"min": 20}})


@pytest.mark.parametrize("hertz", [1000, 7702, 30000])
@pytest.mark.parametrize("origin", [0, 12345.6789])
def test_the_step_of_the_clock_is_found(hertz, origin):
    trains = [origin + np.round(train * hertz) / hertz for train in TRAINS]
    assert Recording.from_spikes(trains).spikes.resolution == 1 / hertz


def test_times_off_any_grid_have_no_step():
    assert Recording.from_spikes(TRAINS).spikes.resolution == 0


@pytest.mark.parametrize("link", ["electrodes", "peak_channel_id", "max_electrode"])
def test_area_and_position_come_through_the_electrode(path, link):
    rows = [2, 0, 1]
    cells = {"electrodes": [[r] for r in rows], "peak_channel_id": [100 + r for r in rows]}
    with writing(path) as nwb:
        add_probes(nwb, {"A": ["CA1", "brain_region: ALM; hemisphere: left"], "B": ["none"]})
        for train, cell in zip(TRAINS, cells.get(link, rows), strict=False):
            if link != "electrodes" and nwb.units is None:
                nwb.add_unit_column(link, link)
            nwb.add_unit(spike_times=train[:100], **{link: cell})
    neurons = read_nwb(path).neurons
    assert neurons["area"].tolist() == ["unknown", "CA1", "ALM"]
    assert neurons["probe"].tolist() == ["B", "A", "A"]
    assert neurons[["x", "probe_y"]].to_numpy().tolist() == [[3, 40], [1, 0], [2, 20]]


def test_a_stray_timestamp_is_refused_by_the_limit_on_duration():
    with pytest.raises(Refused, match=r"stray timestamp.*1e\+12.*read.limits.hours"):
        Recording.from_spikes([np.r_[TRAINS[0], 1e12], *TRAINS[1:]])


@pytest.mark.parametrize("limit", ["neurons", "values"])
def test_a_limit_is_applied_before_any_spike_is_read(path, limit):
    shape = (sum(map(len, TRAINS)),)
    unreadable = {"shape": shape, "dtype": float, "external": [("absent.bin", 0, 8 * shape[0])]}
    overwrite(spike_file(path, TRAINS), "units/spike_times", None, **unreadable)
    with pytest.raises(Refused, match=f"read.limits.{limit}"):
        read_nwb(path, limits={limit: 4})
