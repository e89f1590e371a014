"""Pairs whose relation probably comes from spike sorting or segmentation."""

import numpy as np
import pandas as pd
import xarray as xr
from numba import njit

from smoothbayes.analyses.labels import label
from smoothbayes.analyses.samples.table import ranges
from smoothbayes.recordings.intervals import contains
from smoothbayes.recordings.recording import Recording, Series, Spikes

MEANINGS = ("none", "duplicate", "shadowed", "overlapping", "neighbouring")
DUPLICATE, SHADOWED, OVERLAPPING, NEIGHBOURING = range(1, len(MEANINGS))

_SAME_SPIKE_SECONDS = 0.0005
_FLANK_WIDTHS = 2  # each flank is this many times as wide as the centre
_LEAST_SHARED_SPIKES = 0.05
_LEAST_RATIO = 4.0
_LEAST_Z = 5.0
_MOST_SPIKES = 10_000_000  # beyond this, evenly spread stretches of time are enough
_STRETCHES = 64

_NEIGHBOUR_RADII = 1.5
_DUPLICATE_CORRELATION = 0.9
_MOST_FRAMES = 1000


def flag_artefacts(recording: Recording) -> xr.DataArray:
    """A symmetric (source, target) matrix of indices into `MEANINGS`."""
    if recording.spikes:
        flags = _spike_flags(recording.spikes, recording.observed)
    else:
        assert recording.traces
        flags = _mask_flags(recording.neurons)
        flags[_same_traces(recording.traces)] = DUPLICATE
    np.fill_diagonal(flags, 0)
    array = label({"artefact": flags}, recording.neurons)["artefact"]
    return array.assign_attrs(
        flag_values=list(range(len(MEANINGS))), flag_meanings=" ".join(MEANINGS)
    )


def _spike_flags(spikes: Spikes, observed: np.ndarray) -> np.ndarray:
    """A peak at zero lag means double-counted spikes; a trough, that one unit hides the other."""
    centre, after, totals = _zero_lag_counts(spikes, observed)
    # A synapse raises or lowers one flank, so each test uses the flank that is harder to beat.
    high = np.maximum(after, after.T) / np.float32(_FLANK_WIDTHS)
    low = np.minimum(after, after.T) / np.float32(_FLANK_WIDTHS)
    shared = _LEAST_SHARED_SPIKES * np.minimum.outer(totals, totals)
    excess = centre - high
    peak = (centre > _LEAST_RATIO * high) & (excess > shared) & (excess > _LEAST_Z * centre**0.5)
    trough = (_LEAST_RATIO * centre < low) & (low - centre > _LEAST_Z * low**0.5)
    return np.select([peak, trough], [np.int8(DUPLICATE), np.int8(SHADOWED)], np.int8(0))


def _zero_lag_counts(spikes: Spikes, observed: np.ndarray) -> tuple[np.ndarray, ...]:
    """For each pair the coincidences and the spikes just after them; each unit's spikes."""
    tick, neurons = spikes.resolution, len(spikes.offsets) - 1
    half = (int(_SAME_SPIKE_SECONDS / tick) + 0.5) * tick if tick else _SAME_SPIKE_SECONDS
    edges = np.linspace(observed[0, 0], observed[-1, 1], _STRETCHES + 1)
    share = min(1.0, _MOST_SPIKES / max(len(spikes.times), 1))
    stretches = np.column_stack([edges[:-1], edges[:-1] + share * np.diff(edges)])
    places = np.array([np.searchsorted(spikes.train(n), stretches) for n in range(neurons)])
    lengths = np.diff(places)[..., 0]
    counts, totals = np.zeros((neurons, neurons, 2), dtype=np.int32), np.zeros(neurons, np.float32)
    for first, length in zip(places[..., 0].T, lengths.T, strict=True):
        times = spikes.times[ranges(spikes.offsets[:-1].astype(np.int64) + first, length)]
        order = np.argsort(times)
        order = order[contains(observed, times[order])]
        units = np.repeat(np.arange(neurons), length)[order]
        _count_close_pairs(times[order], units, half, half * (1 + 2 * _FLANK_WIDTHS), counts)
        totals += np.bincount(units, minlength=neurons)
    centre, after = counts.astype(np.float32).transpose(2, 0, 1)
    return centre + centre.T, after, totals


@njit(cache=True, nogil=True)
def _count_close_pairs(
    times: np.ndarray, units: np.ndarray, half: float, reach: float, counts: np.ndarray
) -> None:
    for first in range(len(times)):
        for second in range(first + 1, len(times)):
            lag = times[second] - times[first]
            if lag > reach:
                break
            counts[units[first], units[second], int(lag > half)] += 1


def _mask_flags(neurons: pd.DataFrame) -> np.ndarray:
    """Each ROI is taken as a disc of its mask's area, and compared with those in its plane."""
    flags = np.zeros((len(neurons), len(neurons)), dtype=np.int8)
    if not {"x", "y", "radius"} <= set(neurons.columns):
        return flags
    x, y, radius = neurons[["x", "y", "radius"]].to_numpy(np.float32).T
    squares = np.subtract.outer(x, x) ** 2 + np.subtract.outer(y, y) ** 2
    if "z" in neurons:
        z = neurons["z"].fillna(0).to_numpy(np.float32)
        squares += np.subtract.outer(z, z) ** 2
    touching = np.add.outer(radius, radius) ** 2
    flags[squares < _NEIGHBOUR_RADII**2 * touching] = NEIGHBOURING
    flags[squares < touching] = OVERLAPPING
    if "plane" in neurons:
        planes = pd.factorize(neurons["plane"])[0]
        flags[planes[:, None] != planes] = 0
    return flags


def _same_traces(traces: Series) -> np.ndarray:
    """Two ROIs of one cell agree even in how they change from frame to frame."""
    frames = np.arange(1, len(traces.times), len(traces.times) // _MOST_FRAMES + 1)
    changes = traces.values[frames] - traces.values[frames - 1]
    changes /= np.linalg.norm(changes, axis=0) + np.float32(1e-30)
    return changes.T @ changes > _DUPLICATE_CORRELATION
