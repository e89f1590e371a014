import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from smoothbayes import Recording
from smoothbayes.errors import Refused
from smoothbayes.recordings.filters import matches
from smoothbayes.recordings.intervals import contains, duration, elapsed, intersect, subtract, union
from smoothbayes.settings.base import Bounds
from tests.recordings.files import assert_same_trains, counted, noise, poisson, trains_of, within

seeds = st.integers(0, 2**32 - 1)
rows = st.lists(st.tuples(st.integers(0, 30), st.integers(0, 30)), max_size=8)
MOMENTS = np.arange(-1, 31, 0.5)


def covers(pairs):
    return np.array([any(a <= moment < b for a, b in pairs) for moment in MOMENTS])


@given(rows, rows)
def test_interval_algebra_agrees_with_membership(a, b):
    expected = [covers(a), covers(a) & covers(b), covers(a) & ~covers(b)]
    for result, members in zip([union(a), intersect(a, b), subtract(a, b)], expected, strict=True):
        assert (np.diff(result.ravel()) > 0).all()
        np.testing.assert_array_equal(contains(result, MOMENTS), members)
        assert duration(result) == members.sum() / 2
        if len(result):
            np.testing.assert_allclose(elapsed(result, MOMENTS + 0.5), np.cumsum(members) / 2)


def messy_session(seed):
    """Spikes kept around trials or not, with a pause, repeats, padding and one bare unit."""
    rng = np.random.default_rng(seed)
    starts = np.cumsum(rng.uniform(3, 5, 40))
    trains = poisson(rng.integers(3, 9), starts[-1] + 3, rng.uniform(3, 20), rng)
    if rng.random() < 0.6:
        trains = within(trains, starts[:, None] + [-rng.choice([0, 0.4]), 2])
    trains = within(trains, [[0, 60], [60 + rng.choice([1e-9, 30]), 1e3]])
    trains = [
        np.r_[np.repeat(t, rng.choice([1, 2], len(t), p=[0.95, 0.05])), np.nan] for t in trains
    ]
    return [*trains, trains[0][:5]], starts[:, None] + [0, 2]


@given(seeds)
def test_every_spike_is_kept_in_observed_time_or_accounted_for(seed):
    trains, trials = messy_session(seed)
    recording = Recording.from_spikes(trains, intervals={"trials": trials})
    assert contains(recording.observed, recording.spikes.times).all()
    assert (np.diff(recording.observed.ravel()) > 0).all()
    assert_same_trains(
        recording, within([np.unique(t)[:-1] for t in trains[:-1]], recording.observed)
    )
    of_dropped_units = len(np.unique(trains[-1]))
    lost = counted(recording, "dropped spike times") + of_dropped_units
    assert len(recording.spikes.times) + lost == sum(map(len, trains))


@given(seeds)
def test_the_order_of_units_does_not_matter(seed):
    trains, trials = messy_session(seed)
    order = np.random.default_rng(seed).permutation(len(trains))
    first = Recording.from_spikes(trains, intervals={"trials": trials})
    second = Recording.from_spikes({n: trains[n] for n in order}, intervals={"trials": trials})
    np.testing.assert_array_equal(second.observed, first.observed)
    assert_same_trains(second, [first.spikes.train(n) for n in second.neurons["id"]])


@given(seeds, st.sampled_from([-77.7, 4321.5, 86_400.0, 1.7e9]))
def test_the_origin_of_the_clock_does_not_matter(seed, origin):
    trains, trials = messy_session(seed)
    trains = [np.round(train * 2**15) / 2**15 for train in trains]
    first = Recording.from_spikes(trains, intervals={"trials": trials})
    second = Recording.from_spikes(
        [t + origin for t in trains], intervals={"trials": trials + origin}
    )
    np.testing.assert_allclose(second.observed - origin, first.observed, atol=1e-4)
    np.testing.assert_allclose(second.spikes.times - origin, first.spikes.times, atol=1e-6)


@given(seeds, st.sampled_from([0.0, -31.0, 1.7e9]))
def test_kept_frames_are_finite_unchanged_and_unbroken(seed, origin):
    rng = np.random.default_rng(seed)
    values, steps = noise(200, 8, rng), rng.choice([1, 30], 200, p=[0.98, 0.02])
    values[rng.random(values.shape) < rng.choice([0, 0.005, 0.2], 8) * (np.arange(8) > 1)] = np.nan
    times, order = origin + np.cumsum(steps) / 8, rng.permutation(8)
    recording = Recording.from_traces(values, times)
    frames = np.searchsorted(times, recording.traces.times)
    np.testing.assert_array_equal(
        recording.traces.values, values[frames][:, recording.neurons.index]
    )
    assert np.isfinite(recording.traces.values).all()
    np.testing.assert_array_equal(np.flatnonzero(contains(recording.observed, times)), frames)
    assert recording.observed_seconds == pytest.approx(len(frames) / 8)
    shuffled = Recording.from_traces(values[:, order], times)
    assert sorted(order[shuffled.neurons.index]) == recording.neurons.index.tolist()
    np.testing.assert_array_equal(shuffled.observed, recording.observed)


@given(st.lists(st.booleans(), min_size=5, max_size=5))
def test_taking_neurons_keeps_their_own_activity(mask):
    spikes, traces = (
        Recording.from_spikes(poisson(5, 20)),
        Recording.from_traces(noise(50, 5), rate=5),
    )
    assert_same_trains(
        spikes.take(mask), [t for t, m in zip(trains_of(spikes), mask, strict=True) if m]
    )
    np.testing.assert_array_equal(traces.take(mask).traces.values, traces.traces.values[:, mask])
    assert traces.take(mask).neurons.index.tolist() == np.flatnonzero(mask).tolist()


TABLE = pd.DataFrame(
    {
        "area": ["CA1", "visp ", None],
        "snr": [2.0, np.nan, 5.0],
        "frequency": ["0.04", "null", "0.08"],
        "good": [True, False, True],
        "tags": [("rest", "dark"), (), ("run",)],
    },
    index=[9, 4, 4],
)


@pytest.mark.parametrize(
    ("filters", "expected"),
    [
        ({"area": ["VISp", "CA3"]}, [1]),
        ({"snr": Bounds(min=2)}, [0, 2]),
        ({"snr": 5}, [2]),
        ({"frequency": 0.04}, [0]),
        ({"frequency": Bounds(max=1)}, [0, 2]),
        ({"good": False}, [1]),
        ({"good": 1, "tags": "dark"}, [0]),
    ],
)
def test_filters_match_values_as_labs_store_them(filters, expected):
    assert np.flatnonzero(matches(TABLE, filters, "the table")).tolist() == expected


def test_a_range_on_words_is_an_error():
    with pytest.raises(Refused, match="name its values: CA1"):
        matches(TABLE, {"area": Bounds(min=1)}, "the table")


@pytest.mark.parametrize(
    ("wrap", "cause"),
    [
        (lambda: Recording.from_spikes(np.arange(50.0)), "one 1-D array"),
        (lambda: Recording.from_spikes(poisson(), neurons={"area": ["CA1"]}), "1 rows for 5"),
        (lambda: Recording.from_spikes(poisson(), observed=[9, 1]), "no stop before"),
        (lambda: Recording.from_spikes(poisson(), intervals={"a": {"t": [1]}}), "start_time"),
        (lambda: Recording.from_spikes(poisson(), series={"a": ([1, 2], [1])}), "1 times for 2"),
        (lambda: Recording.from_traces(noise()), "times or their rate"),
    ],
)
def test_malformed_arrays_are_refused(wrap, cause):
    with pytest.raises(Refused, match=cause):
        wrap()
