"""The time and the neurons on which epochs are compared."""

from collections.abc import Callable
from dataclasses import replace
from functools import cache

import numpy as np
import xarray as xr

from smoothbayes.analyses.samples.selection import active_neurons, epoch_times
from smoothbayes.errors import Refused, Skipped
from smoothbayes.recordings.intervals import contains, duration, intersect, subtract, union
from smoothbayes.recordings.recording import Recording
from smoothbayes.settings.comparison import Comparison

# The two epochs of a contrast by name, each as (start, stop) rows.
Contrast = dict[str, np.ndarray]

_LEAST_SPIKES, _LEAST_SAMPLES = 20, 20  # with fewer, an error bar is far from Gaussian
_MOST_OVERLAP = 0.5  # of the shorter epoch: more is surely a slip in `where`
_MATCHED_BLOCKS = 50  # many enough to span the epoch, and few enough to keep the lags


def contrast_times(recording: Recording, comparison: Comparison) -> list[Contrast]:
    """For each contrast, the observed time that lies in one of its epochs and not in the other."""

    @cache
    def times_of(name: str) -> np.ndarray:
        times = intersect(recording.observed, epoch_times(recording, comparison.named[name]))
        if not len(times):
            raise Skipped(f"The epoch {name!r} of `compare` lies outside the analysed time.")
        return times

    contrasts = []
    for names in comparison.contrasts:
        times = [times_of(name) for name in names]
        overlap = intersect(*times)
        if duration(overlap) > _MOST_OVERLAP * min(map(duration, times)):
            raise Refused(
                f"The epochs {names[0]!r} and {names[1]!r} of `compare` mostly overlap. "
                "Give each its own time, or choose other contrasts with `between`."
            )
        contrasts.append({name: subtract(times_of(name), overlap) for name in names})
    return contrasts


def during(recording: Recording, contrasts: list[Contrast]) -> Recording:
    """The recording, observed only in the epochs that are compared."""
    epochs = [times for contrast in contrasts for times in contrast.values()]
    return replace(recording, observed=union(np.concatenate(epochs)))


def active_throughout(recording: Recording, contrasts: list[Contrast]) -> Recording:
    """Only the neurons that fire enough, or vary, in every epoch."""
    active = np.ones(len(recording.neurons), dtype=bool)
    for contrast in contrasts:
        seconds = min(map(duration, contrast.values()))
        for times in contrast.values():
            epoch = replace(recording, observed=times)
            spiking = recording.spikes is not None
            active &= rates(epoch) * seconds >= _LEAST_SPIKES if spiking else active_neurons(epoch)
    if active.sum() < 2:
        raise Skipped("Fewer than two neurons are active in every epoch of `compare`. Widen them.")
    return recording.take(active)


def rates(recording: Recording) -> np.ndarray:
    """Each neuron's spikes a second in the observed time."""
    assert recording.spikes
    trains = map(recording.spikes.train, range(len(recording.neurons)))
    counts = [np.diff(np.searchsorted(train, recording.observed)).sum() for train in trains]
    return np.array(counts) / recording.observed_seconds


def matched_masks(times: np.ndarray, contrast: Contrast, lags: int) -> list[np.ndarray]:
    """For each epoch, equally many of the samples at `times` that lie in it with their lags.

    The longer epoch is thinned in blocks that are spread evenly over it.
    """
    rows = []
    for name, spans in contrast.items():
        inside = np.convolve(contains(spans, times), np.ones(lags + 1))[: times.size] > lags
        if inside.sum() < _LEAST_SAMPLES:
            raise Skipped(
                f"The epoch {name!r} of `compare` has only {inside.sum()} samples in the analysed "
                "time. Widen it."
            )
        rows.append(np.flatnonzero(inside))
    wanted = min(map(len, rows))
    place = np.arange(wanted)
    block = place * _MATCHED_BLOCKS // wanted
    kept = (own[place + block * (own.size - wanted) // _MATCHED_BLOCKS] for own in rows)
    return [np.isin(np.arange(times.size), own) for own in kept]


def fit_masks(
    masks: list[list[np.ndarray]], fit: Callable[[np.ndarray], xr.Dataset]
) -> list[list[xr.Dataset]]:
    """An epoch that has the same samples in several contrasts is fitted once."""
    distinct = {mask.tobytes(): mask for pair in masks for mask in pair}
    fits = {key: fit(mask)[["weight", "raw", "raw_sd"]] for key, mask in distinct.items()}
    return [[fits[mask.tobytes()] for mask in pair] for pair in masks]
