"""The raw data behind an edge: what the target does around the source's activity."""

from dataclasses import dataclass

import numpy as np

from smoothbayes.analyses.samples.table import ranges
from smoothbayes.recordings.intervals import contains
from smoothbayes.recordings.recording import Recording, Series, Spikes

_SPIKE_BINS = 30  # on each side of zero
_FRAMES = 15  # on each side: half a second at 30 Hz, about an indicator's decay
_MOST_SOURCE_SPIKES = 20_000  # more would not change the picture


@dataclass(frozen=True)
class Curves:
    """`values` (edges, lags), at `lags` in seconds by which the target follows the source."""

    title: str
    label: str
    lags: np.ndarray
    values: np.ndarray


def correlograms(recording: Recording, pairs: np.ndarray, reach: float) -> Curves:
    """`pairs` (edges, 2) are places among the neurons. Spikes are followed for `reach` seconds."""
    if recording.spikes:
        return _of_spikes(recording.spikes, recording.observed, pairs, reach)
    assert recording.traces
    return _of_traces(recording.traces, recording.observed, pairs)


def _of_spikes(spikes: Spikes, observed: np.ndarray, pairs: np.ndarray, reach: float) -> Curves:
    width = min(reach, np.diff(observed).max() / 4) / _SPIKE_BINS
    if tick := spikes.resolution:  # or bins would hold unequal numbers of the clock's ticks
        width = max(round(width / tick), 1) * tick
    margin, bins = (_SPIKE_BINS + 0.5) * width - tick / 4, 2 * _SPIKE_BINS + 1
    whole = observed[np.diff(observed)[:, 0] > 2 * margin] + [margin, -margin]
    rates = np.full((len(pairs), bins), np.nan)
    for rate, (source, target) in zip(rates, pairs, strict=True):
        triggers = spikes.train(source)[contains(whole, spikes.train(source))]
        if len(triggers):
            starts = triggers[:: 1 + len(triggers) // _MOST_SOURCE_SPIKES] - margin
            rate[:] = _counts_after(starts, spikes.train(target), width, bins) / len(starts) / width
    lags = np.arange(-_SPIKE_BINS, _SPIKE_BINS + 1) * width
    return Curves("Correlogram", "Target's rate (spikes/s)", lags, rates)


def _counts_after(starts: np.ndarray, times: np.ndarray, width: float, bins: int) -> np.ndarray:
    first = np.searchsorted(times, starts)
    lengths = np.searchsorted(times, starts + bins * width) - first
    delays = times[ranges(first, lengths)] - np.repeat(starts, lengths)
    return np.bincount((delays / width).astype(int), minlength=bins)[:bins]


def _of_traces(traces: Series, observed: np.ndarray, pairs: np.ndarray) -> Curves:
    seen = np.flatnonzero(contains(observed, traces.times))
    # Zeros between the stretches keep any lag from crossing unobserved time.
    stretch = np.searchsorted(observed[:, 0], traces.times[seen], side="right")
    places = np.arange(len(seen)) + _FRAMES * stretch
    padded = np.zeros((2, places[-1] + 1 + _FRAMES, len(pairs) + 1), np.float32)
    for side, neurons in zip(padded, pairs.T, strict=True):
        values = traces.values[np.ix_(seen, neurons)].astype(float)
        side[places, :-1] = (values - values.mean(0)) / values.std(0)
        side[places, -1] = 1  # to count the frames that meet at each lag
    steps = np.arange(-_FRAMES, _FRAMES + 1)
    source, end = padded[0, _FRAMES:-_FRAMES], padded.shape[1] - _FRAMES
    sums = np.array(
        [np.einsum("te,te->e", source, padded[1, _FRAMES + k : end + k]) for k in steps]
    )
    means = sums[:, :-1] / np.where(sums[:, -1:] > 0, sums[:, -1:], np.nan)
    period = np.median(np.diff(traces.times))
    return Curves("Correlogram", "Correlation", steps * period, means.T)
