"""Raw fluorescence to dF/F."""

import numpy as np

BASELINE_QUANTILE = 0.1
MOST_IN_WINDOW = 400
LEAST_BASELINE = 0.1  # of the raw baseline


def looks_raw(values: np.ndarray) -> bool:
    """Raw traces sit on a baseline well above zero, unlike dF/F, z-scores and inferred spikes."""
    values = values[np.isfinite(values).any(axis=1)]
    values = values[:, np.isfinite(values).all(axis=0) & (values != 0).any(axis=0)]
    if not values.size:
        return False
    low, middle = np.quantile(values, [BASELINE_QUANTILE, 0.5], axis=0)
    return bool(np.mean((low > 0) & (low > 0.25 * middle)) >= 0.8)


def running_baseline(values: np.ndarray, times: np.ndarray, window: float) -> np.ndarray:
    """A low quantile of each column over `window` seconds, which starts anew after a long gap."""
    runs = np.flatnonzero(np.diff(times) > window / 2) + 1
    pieces = zip(np.split(values, runs), np.split(times, runs), strict=True)
    return np.concatenate([_baseline_of_run(*piece, window) for piece in pieces])


def _baseline_of_run(values: np.ndarray, times: np.ndarray, window: float) -> np.ndarray:
    nodes = np.linspace(times[0], times[-1], int(4 * np.ptp(times) / window) + 2)
    edges = np.searchsorted(times, nodes[:, None] + [-window / 2, window / 2])
    levels = []
    for start, stop in edges:
        sample = values[start : stop : -(-(stop - start) // MOST_IN_WINDOW)]
        levels.append(np.sort(sample, axis=0)[int(BASELINE_QUANTILE * len(sample))])
    place = np.interp(times, nodes, np.arange(len(nodes)))
    below = np.minimum(place.astype(int), len(nodes) - 2)
    share = (place - below).astype(np.float32)[:, None]
    return np.take(levels, below, axis=0) * (1 - share) + np.take(levels, below + 1, axis=0) * share


def relative_change(
    corrected: np.ndarray, raw: np.ndarray, times: np.ndarray, window: float
) -> np.ndarray:
    """dF/F. Subtracting neuropil can take a baseline to zero, so the divisor has a floor."""
    baseline = running_baseline(corrected, times, window)
    floor = np.maximum(LEAST_BASELINE * np.abs(raw.mean(axis=0)), 1e-3 * np.ptp(raw, axis=0))
    return (corrected - baseline) / np.maximum(baseline, floor)
