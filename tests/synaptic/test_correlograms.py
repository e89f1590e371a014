import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from smoothbayes.inference.synapses import correlograms
from smoothbayes.inference.synapses.correlograms import Trains, count_pairs
from smoothbayes.inference.synapses.pairs import to_frequencies, to_lags
from smoothbayes.inference.synapses.residuals import residual_correlograms
from smoothbayes.inference.synapses.validation import jittered

FIRST, SECOND = np.array([0]), np.array([1])


def poisson(seed, neurons, rate, seconds):
    rng = np.random.default_rng(seed)
    return [np.sort(rng.uniform(0, seconds, int(rate * seconds))) for _ in range(neurons)]


@given(st.integers(0, 1000), st.floats(0.001, 0.3))
def test_counts_are_a_histogram_of_the_lags_within_each_span(seed, gap):
    observed = np.array([[0.1, 0.7], [0.7 + gap, 1.5]])
    trains = Trains(
        [np.round(t, 3) + 1e-4 * i for i, t in enumerate(poisson(seed, 2, 100, 2))], observed
    )
    expected, spikes = np.zeros(129), np.zeros(2)
    for start, stop in observed:
        source, target = (t[(t >= start) & (t <= stop)] for t in trains.times)
        expected += np.histogram(target[:, None] - source, np.arange(-64.5, 65) / 1e3)[0]
        spikes += len(source), len(target)
    counted = count_pairs(trains)
    np.testing.assert_array_equal(counted.rows(FIRST, SECOND)[0], expected)
    np.testing.assert_array_equal(counted.spikes, spikes)


def test_no_pair_is_lost_or_doubled_where_stretches_meet(monkeypatch):
    trains = Trains([np.round(t, 3) for t in poisson(0, 3, 100, 30)], np.array([[0.0, 30]]), 1e-3)
    whole = count_pairs(trains)
    monkeypatch.setattr(correlograms, "_SPIKES_AT_ONCE", 300)
    pieces = count_pairs(trains)
    np.testing.assert_array_equal(pieces.rows(FIRST, SECOND), whole.rows(FIRST, SECOND))
    np.testing.assert_array_equal(pieces.spikes, whole.spikes)


@pytest.mark.parametrize("tick", [1 / 30_000, 1e-4, 4e-4, 5e-4, 1e-3, 2e-3])
def test_independent_trains_in_short_trials_match_chance_on_any_clock(tick):
    starts = np.arange(500.0) * 0.4
    times = [np.round(t / tick) * tick for t in poisson(1, 2, 300, 200)]
    counted = count_pairs(Trains(times, np.column_stack([starts, starts + 0.2]) + tick / 2, tick))
    ratio = counted.rows(FIRST, SECOND)[0] / (counted.spikes.prod() * counted.chance)
    np.testing.assert_allclose(ratio, 1, atol=0.06)


def test_frequencies_agree_with_the_fft_and_come_back():
    rows = np.random.default_rng(0).standard_normal((5, 61), dtype=np.float32)
    spectra = to_frequencies(rows)
    np.testing.assert_allclose(spectra, np.fft.rfft(np.fft.ifftshift(rows, 1)), atol=1e-4)
    np.testing.assert_allclose(to_lags(spectra), rows, atol=1e-4)


@pytest.mark.parametrize("rate", [0.5, 2, 20])
def test_residuals_of_independent_neurons_are_standard(rate):
    residuals = residual_correlograms(Trains(poisson(2, 12, rate, 600), np.array([[0.0, 600]])), [])
    assert abs(residuals.values.mean()) < 0.06
    assert residuals.values.var() + residuals.lacking.mean() == pytest.approx(1, abs=0.12)


@pytest.mark.parametrize("tick", [0, 1e-3])
def test_jitter_keeps_each_spike_in_its_window_and_on_the_clock(tick):
    train = np.round(poisson(3, 1, 200, 10)[0], 3) + (0 if tick else 2e-4)
    trains = Trains([train], np.array([[0.0, 10.025]]), tick)
    moved = jittered(trains, np.random.default_rng(0)).times[0]
    edges = np.arange(402) * 0.025 - 1e-7
    np.testing.assert_array_equal(np.histogram(moved, edges)[0], np.histogram(train, edges)[0])
    assert np.abs(moved - train).mean() > 0.003
    assert np.allclose(moved, np.round(moved, 3), rtol=0, atol=1e-9) == bool(tick)
