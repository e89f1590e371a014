"""Surrogates, which keep slow and trial-locked structure and lose the fine timing between neurons.

Each neuron's samples are rotated, by an amount of its own, within small groups that ought to be
alike: the same moment of neighbouring trials of one condition (a trial shuffle), or else
neighbouring bins (jitter). One shift of the whole recording would pull the neurons' drifts apart,
and so would flatter any method that mistakes drift for coupling.
"""

from dataclasses import replace

import numpy as np
from numba import njit

from smoothbayes.analyses.samples.table import Repeats, Samples
from smoothbayes.inference.threads import thread_map
from smoothbayes.recordings.intervals import contains
from smoothbayes.recordings.recording import Recording, Spikes

# Two neurons stay aligned in one group out of as many as it has members.
_TRIALS_A_GROUP = 16
_BINS_A_GROUP = 32
_LEAST_GROUP = 4  # in a smaller one, too many neurons would stay aligned
_OWN_LAGS = 8  # enough for an indicator's rise and decay
_LEAST_RATE = 0.2  # of a neuron's mean, where a linear fit of its counts would go lower
_NEURONS_AT_ONCE = 64  # bounds the memory


def surrogate(samples: Samples, rng: np.random.Generator) -> Samples:
    """Whatever the covariates explain stays where it is, so distant trials can trade places."""
    groups = _Groups(samples.repeats)
    centred = samples.covariates - samples.covariates.mean(0)
    inverse = np.linalg.pinv((centred.T @ centred).astype(float), rcond=1e-5, hermitian=True)
    activity = np.empty(samples.activity.shape, dtype=np.float32)

    def shuffle(work: tuple[int, np.random.Generator]) -> None:
        block, own_rng = slice(work[0], work[0] + _NEURONS_AT_ONCE), work[1]
        values = np.ascontiguousarray(samples.activity[:, block].T)
        mean = values.mean(1, keepdims=True)
        expected = mean + ((values - mean) @ centred @ inverse).astype(np.float32) @ centred.T
        for row, fit in zip(values, expected, strict=True):
            origins = groups.origins(own_rng)
            if samples.counts:
                row[:] = _move_counts(row, fit, origins, own_rng)
            else:
                row[:] = fit + _move_residuals(row - fit, origins, samples.segments)
        activity[:, block] = values.T

    firsts = range(0, len(samples.neurons), _NEURONS_AT_ONCE)
    thread_map(shuffle, zip(firsts, rng.spawn(len(firsts)), strict=True))
    return replace(samples, activity=activity)


def surrogate_spikes(
    recording: Recording, times: np.ndarray, step: float, repeats: Repeats, rng: np.random.Generator
) -> Spikes:
    """Each spike moves with its bin, which is centred on one of `times`.

    Runs of bins are also shifted by a part of a bin, or the two neurons that stay aligned in a
    group would keep their synapse to the millisecond.
    """
    assert recording.spikes
    groups, trains = _Groups(repeats), []
    runs = np.arange(len(times)) // _BINS_A_GROUP
    for train in map(recording.spikes.train, range(len(recording.neurons))):
        train = train[contains(recording.observed, train)]
        bins = np.searchsorted(times[1:] - step / 2, train, side="right")
        places, shifts = groups.origins(rng)[bins], step * rng.uniform(-0.5, 0.5, runs[-1] + 1)
        moved = np.sort(train - times[bins] + times[places] + shifts[runs[places]])
        trains.append(moved[contains(recording.observed, moved)])
    offsets = np.cumsum([0, *map(len, trains)])
    return replace(recording.spikes, times=np.concatenate(trains), offsets=offsets)


class _Groups:
    """Groups of exchangeable samples. All the moments of a trial turn together."""

    def __init__(self, repeats: Repeats) -> None:
        turn = _trial_groups(repeats)
        group = turn * (repeats.phase.max() + 2) + repeats.phase
        _, inverse, sizes = np.unique(group, return_inverse=True, return_counts=True)
        loose = (repeats.trial < 0) | (sizes[inverse] < _LEAST_GROUP)
        jitter = np.arange(loose.sum()) // _BINS_A_GROUP
        group[loose], turn[loose] = group.max() + 1 + jitter, turn.max() + 1 + jitter
        self.members = np.argsort(group, kind="stable")
        _, self.firsts, self.sizes = np.unique(
            group[self.members], return_index=True, return_counts=True
        )
        self.turns = turn[self.members[self.firsts]]

    def origins(self, rng: np.random.Generator) -> np.ndarray:
        """For each sample, the one that takes its place."""
        shifts = (rng.random(self.turns.max() + 1)[self.turns] * self.sizes).astype(np.int64)
        return _rotate(self.members, self.firsts, self.sizes, shifts)


def _trial_groups(repeats: Repeats) -> np.ndarray:
    """For each sample, a number that its trial shares with its neighbours of one condition."""
    _, first, trial = np.unique(repeats.trial, return_index=True, return_inverse=True)
    conditions = repeats.condition[first]
    groups, numbered = np.empty(len(first), dtype=np.int64), 0
    for condition in np.unique(conditions):
        trials = np.flatnonzero(conditions == condition)
        count = max(1, round(len(trials) / _TRIALS_A_GROUP))
        groups[trials] = numbered + np.arange(len(trials)) * count // len(trials)
        numbered += count
    return groups[trial]


@njit(cache=True, nogil=True)
def _rotate(
    members: np.ndarray, firsts: np.ndarray, sizes: np.ndarray, shifts: np.ndarray
) -> np.ndarray:
    origins = np.empty_like(members)
    for group, first in enumerate(firsts):
        for place in range(sizes[group]):
            other = place + shifts[group]
            other -= sizes[group] * (other >= sizes[group])
            origins[members[first + place]] = members[first + other]
    return origins


def _move_counts(
    counts: np.ndarray, expected: np.ndarray, origins: np.ndarray, rng: np.random.Generator
) -> np.ndarray:
    """Scale each moved count to the rate of its new place, and round it at random."""
    rates = np.maximum(expected, _LEAST_RATE * counts.mean())
    moved = counts[origins]
    fired = np.flatnonzero(moved)
    scaled = moved[fired] * rates[fired] / rates[origins[fired]]
    moved[fired] = np.floor(scaled + rng.random(len(fired)))
    return moved


def _move_residuals(residuals: np.ndarray, origins: np.ndarray, segments: np.ndarray) -> np.ndarray:
    """Move the innovations, not the values, so that a trace keeps its decay and has no jumps."""
    wide = residuals.astype(float)
    lags = np.arange(min(_OWN_LAGS, len(wide) // 50) + 1)
    products = np.array([wide[lag:] @ wide[: len(wide) - lag] for lag in lags])
    toeplitz = products[np.abs(lags[1:, None] - lags[1:])]
    decay = np.linalg.lstsq(toeplitz, products[1:], rcond=None)[0]
    return _refilter(wide, decay, origins, segments)


@njit(cache=True, nogil=True)
def _refilter(
    values: np.ndarray, decay: np.ndarray, origins: np.ndarray, segments: np.ndarray
) -> np.ndarray:
    """Whiten with the autoregression `decay`, reorder, and colour again."""
    innovations = values.copy()
    for first, last in segments:
        innovations[first] *= np.sqrt(max(1 - decay.sum() ** 2, 0.0))
        for now in range(first + 1, last):
            for lag in range(len(decay)):
                innovations[now] -= decay[lag] * values[max(now - 1 - lag, first)]
    moved = innovations[origins]
    for first, last in segments:
        moved[first] /= np.sqrt(max(1 - decay.sum() ** 2, 1e-3))
        for now in range(first + 1, last):
            for lag in range(len(decay)):
                moved[now] += decay[lag] * moved[max(now - 1 - lag, first)]
    return moved
