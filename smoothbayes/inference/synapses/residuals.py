"""Correlograms without what the other neurons predict, and with noise of about unit variance.

Inverting the cross-spectral matrix gives each pair's partial coherence. Back in time, that is a
correlogram free of chains and common input through recorded neurons, and of the echoes of each
neuron's own bursts.
"""

from dataclasses import dataclass, replace
from functools import cache

import numpy as np
from scipy.linalg import lapack

from smoothbayes.inference.synapses.correlograms import Correlograms, Trains, count_pairs
from smoothbayes.inference.synapses.locking import locked_counts, mean_responses
from smoothbayes.inference.synapses.pairs import Pairs, to_frequencies, to_lags
from smoothbayes.inference.threads import thread_map

_WINDOW_SECONDS = 0.03
_SMOOTHING_BINS = 3.0
_LEAST_COUNT = 0.05
_RIDGE = 0.02


@dataclass(frozen=True)
class Residuals:
    """Arrays are float32 (pairs, lags)."""

    pairs: Pairs
    lags: np.ndarray  # seconds
    resolution: float
    spikes: np.ndarray  # (neurons,)
    counts: np.ndarray
    level: np.ndarray  # the smoothed counts, which set the noise
    values: np.ndarray

    def counts_per_unit(self, block: slice) -> np.ndarray:
        """How many coincidences one unit of `values` stands for."""
        root, level = np.cbrt(self.counts[block]), self.level[block]
        base = np.cbrt(level)
        return (root**2 + root * base + base**2) / (root + base) * np.sqrt(base) / 1.5


def residual_correlograms(trains: Trains, events: list[np.ndarray]) -> Residuals:
    """`events` holds the onsets of each kind of trial or stimulus."""
    counted, pairs = count_pairs(trains), Pairs(len(trains.times))
    responses = mean_responses(trains, events, counted.spikes / trains.seconds)
    locked = (
        replace(counted, counts=locked_counts(responses, trains.reach)) if responses.size else None
    )
    side = round(_WINDOW_SECONDS / trains.step)
    window = slice(trains.reach - side, trains.reach + side + 1)
    lags = np.arange(-trains.reach, trains.reach + 1)
    taper = _bohman(np.abs(lags) / (trains.reach + 1))
    smoother = np.exp(-0.5 * ((lags[:, None] - lags[window]) / _SMOOTHING_BINS) ** 2)
    smoother = (smoother / smoother.sum(0)).astype(np.float32)
    counts, level, values = (np.empty((len(pairs), 2 * side + 1), np.float32) for _ in range(3))
    spectra = np.empty((trains.reach + 1, len(pairs)), dtype=np.complex64)
    roots = np.sqrt(np.maximum(counted.spikes, 1), dtype=np.float32)

    def transform(block: slice) -> None:
        first, second = pairs.first[block], pairs.second[block]
        rows, driven, excess = _split(counted, locked, first, second)
        counts[block] = rows[:, window]
        level[block] = np.maximum((rows - driven) @ smoother + driven[:, window], _LEAST_COUNT)
        spectra[:, block] = to_frequencies(excess * taper).T / (roots[first] * roots[second])

    def standardise(block: slice) -> None:
        excess = to_lags(spectra[:, block].T)[:, window] / taper[window]
        excess *= (roots[pairs.first[block]] * roots[pairs.second[block]])[:, None]
        predicted = counts[block] - excess
        values[block] = _anscombe(counts[block], level[block]) - np.interp(level[block], *_bias())
        values[block] += (level[block] - predicted) / np.sqrt(level[block] + 0.25)

    thread_map(transform, pairs.blocks())
    every = np.arange(pairs.neurons)
    powers = 1 + to_frequencies(_split(counted, locked, every, every)[2] * taper).real.T / roots**2
    thread_map(lambda both: _make_partial(pairs, *both), zip(spectra, powers, strict=True))
    thread_map(standardise, pairs.blocks())
    seconds = lags[window] * trains.step
    return Residuals(pairs, seconds, trains.resolution, counted.spikes, counts, level, values)


def _split(
    counted: Correlograms, locked: Correlograms | None, first: np.ndarray, second: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The counts, their part that is locked to events, and their excess over that and chance."""
    rows = counted.rows(first, second)
    driven = locked.rows(first, second) if locked else np.zeros_like(rows)
    chance = np.outer(counted.spikes[first] * counted.spikes[second], counted.chance)
    return rows, driven, rows - driven - chance.astype(np.float32)


def _bohman(distance: np.ndarray) -> np.ndarray:
    """A lag window whose spectrum is nowhere negative."""
    angle = np.pi * distance
    return ((1 - distance) * np.cos(angle) + np.sin(angle) / np.pi).astype(np.float32)


def _make_partial(pairs: Pairs, spectrum: np.ndarray, power: np.ndarray) -> None:
    """Turn one frequency's cross-spectrum into partial coherence, in place."""
    matrix, ridge = pairs.matrix(spectrum, spectrum.conj()), _RIDGE
    while True:
        np.fill_diagonal(matrix, power + ridge)
        factor, indefinite = lapack.cpotrf(matrix)
        if not indefinite:
            break
        ridge *= 4  # rounded lags can leave near-copies of a unit slightly indefinite
    precision = lapack.cpotri(factor, overwrite_c=True)[0]
    roots = np.sqrt(precision.diagonal().real)
    spectrum[:] = -pairs.upper(precision) / (roots[pairs.first] * roots[pairs.second])


def _anscombe(counts: np.ndarray, level: np.ndarray) -> np.ndarray:
    """The power 2/3 leaves Poisson counts unskewed, so that chance favours neither sign."""
    base = np.cbrt(level)
    return 1.5 * (np.cbrt(counts) ** 2 - base**2) / np.sqrt(base)


@cache
def _bias() -> tuple[np.ndarray, np.ndarray]:
    """Levels, and the mean Anscombe residual of Poisson counts at each."""
    levels, counts = np.geomspace(_LEAST_COUNT, 200, 24), np.arange(400)[:, None]
    chances = np.exp(counts * np.log(levels) - levels - np.log(np.maximum(counts, 1)).cumsum(0))
    return levels, (chances * _anscombe(counts, levels)).sum(0)
