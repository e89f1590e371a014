import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import smoothbayes as sb
from smoothbayes.analyses.samples import take_samples
from smoothbayes.analyses.samples.bins import bin_frames, bin_spikes
from smoothbayes.errors import Refused
from smoothbayes.recordings.intervals import contains
from smoothbayes.recordings.recording import Series, Spikes
from smoothbayes.settings import analysis_settings

seeds, widths = st.integers(0, 10_000), st.sampled_from([0.01, 0.05, 0.3])


def pack(trains, resolution=0.0):
    return Spikes(np.concatenate(trains), np.cumsum([0, *map(len, trains)]), resolution)


def gappy(seed):
    rng = np.random.default_rng(seed)
    observed = np.cumsum(rng.uniform(0.4, 3, 12)).reshape(-1, 2)
    return [np.sort(rng.uniform(0, observed.max(), 300)) for _ in range(4)], observed


@given(seeds, widths)
def test_bins_hold_exactly_their_spikes_and_touch_no_unobserved_time(seed, width):
    trains, observed = gappy(seed)
    bins = bin_spikes(pack(trains), observed, width)
    edges = bins.times[:, None] + [-width / 2, width / 2]
    assert contains(observed, edges + [1e-9, -1e-9]).all()
    expected = [np.diff(np.searchsorted(train, edges))[:, 0] for train in trains]
    np.testing.assert_array_equal(bins.activity.T, expected)
    assert np.diff(observed).sum() - len(edges) * width < len(observed) * width
    for first, last in bins.segments:
        np.testing.assert_allclose(np.diff(bins.times[first:last]), width)


@given(seeds, widths, st.floats(-1e4, 1e6))
def test_the_order_of_units_and_the_clocks_origin_do_not_matter(seed, width, origin):
    trains, observed = gappy(seed)
    moved = bin_spikes(pack([train + origin for train in trains[::-1]]), observed + origin, width)
    plain = bin_spikes(pack(trains), observed, width)
    np.testing.assert_array_equal(moved.activity[:, ::-1], plain.activity)


@given(st.floats(0, 1e5), st.sampled_from([(0.05, 50), (0.007, 7), (0.0002, 1)]))
def test_a_coarse_clock_is_binned_without_rounding_errors(origin, case):
    (width, ticks), start = case, round(origin, 3)
    every_tick = start + np.arange(3500) / 1000
    bins = bin_spikes(pack([every_tick], 0.001), np.array([[start, start + 3.5]]), width)
    assert (bins.activity == ticks).all() and bins.activity.sum() == 3500


def test_frames_are_averaged_within_unbroken_time():
    times = np.r_[np.arange(7), 100 + np.arange(4)] / 10
    traces = Series(np.float32(np.arange(11))[:, None], times)
    bins = bin_frames(traces, np.array([[0, 0.7], [10, 10.4]]), 0.2)
    assert bins.activity[:, 0].tolist() == [0.5, 2.5, 4.5, 7.5, 9.5]
    assert bins.segments.tolist() == [[0, 3], [3, 5]]


def test_too_many_bins_are_refused_before_they_are_made():
    trains = np.sort(np.random.default_rng(0).uniform(0, 3000, (3, 20_000)))
    with pytest.raises(Refused, match="bin_width"):
        take_samples(sb.Recording.from_spikes(trains), analysis_settings("lagged", bin_width=1e-5))
