import numpy as np
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from smoothbayes.inference.pointprocess.cavities import cavity
from smoothbayes.inference.pointprocess.events import MOST_DRIVE, Events, Sweeps
from smoothbayes.inference.pointprocess.prior import invert


@settings(max_examples=15, deadline=None, derandomize=True)
@given(st.integers(0, 1000), st.sampled_from([0.001, 0.004, 0.03]), st.integers(1, 600))
@example(seed=0, tick=0.001, spikes=2000)  # enough for every tick to get a row
def test_sweeps_equal_the_sums_over_every_tick(seed, tick, spikes):
    rng, length, neurons, targets = np.random.default_rng(seed), 4000, 5, np.array([1, 2, 4])
    ticks, owners = np.sort(rng.integers(length, size=spikes)), rng.integers(neurons, size=spikes)
    cuts = np.unique(np.r_[0, rng.integers(length, size=200), length])
    kept = rng.random(len(cuts) - 1) < 0.9
    events = Events(ticks, owners.astype(np.int32), neurons, tick, cuts[:-1][kept], cuts[1:][kept])
    sweeps = Sweeps(events, targets)
    filters, level = rng.normal(0, 0.2, sweeps.shape), rng.normal(size=3)
    rates = rng.random((kept.sum(), 3))

    counts = np.zeros((length, neurons))
    np.add.at(counts, (ticks, owners), 1)
    totals = np.vstack([np.zeros(neurons), counts.cumsum(0)])
    past = totals[(np.arange(length)[:, None] + 1 - events.edges).clip(0)]
    design = past[:, :-1] - past[:, 1:]
    logs = (level + np.einsum("tks,skn->tn", design, filters)).clip(-MOST_DRIVE, MOST_DRIVE)
    ticks = np.arange(length)
    cells = (ticks >= events.starts[:, None]) & (ticks < events.stops[:, None])
    scored = counts[:, targets] * cells.any(0)[:, None]

    exposure, at_spikes = sweeps.exposure(filters, level)
    np.testing.assert_allclose(exposure, cells @ np.exp(logs), rtol=1e-3)
    np.testing.assert_allclose(at_spikes, (scored * logs).sum(0), atol=1e-2)
    np.testing.assert_array_equal(sweeps.counts(), cells @ counts[:, targets])
    np.testing.assert_array_equal(sweeps.observed(), np.einsum("tks,tn->skn", design, scored))
    expected = np.einsum("tks,tn->skn", design, cells.T @ rates * np.exp(logs))
    found = sweeps.expected(filters, level, rates)
    np.testing.assert_allclose(found, expected, rtol=2e-3, atol=1e-4 * expected.max())


def test_pairs_are_inverted_side_by_side():
    rng = np.random.default_rng(0)
    roots, shared = rng.normal(size=(300, 7, 12)), rng.normal(size=(7, 2))
    noise, background = (roots @ roots.mT).astype(np.float32), shared @ shared.T
    inverse, logs = invert(np.ascontiguousarray(noise.T), background)
    np.testing.assert_allclose(inverse.T, np.linalg.inv(noise + background), atol=1e-5)
    np.testing.assert_allclose(logs, np.linalg.slogdet(noise + background)[1], rtol=1e-5)


@pytest.mark.parametrize("level", [0.01, 0.3, 3.0, 500.0])
def test_a_cavity_is_unbiased_and_has_no_long_tail_however_rare_the_spikes(level):
    counts = np.random.default_rng(0).poisson(level, (1, 1, 200_000)).astype(np.float32)
    r, sd = cavity(0 * counts, counts, 0 * counts + level, np.ones((1, 1, 1)))
    z = r / sd
    assert abs(z.mean()) < 0.01 and z.std() < 1.02
    assert (z > 4.5).mean() < 1e-4
