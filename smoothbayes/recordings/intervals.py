"""Sets of time as (k, 2) arrays of half-open (start, stop) rows."""

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike


def union(intervals: ArrayLike) -> np.ndarray:
    """Sorted, disjoint rows that cover the same time. Empty and NaN rows cover none."""
    rows = np.asarray(intervals, dtype=float).reshape(-1, 2)
    rows = rows[rows[:, 1] > rows[:, 0]]
    if not len(rows):
        return rows
    rows = rows[np.argsort(rows[:, 0])]
    reach = np.maximum.accumulate(rows[:, 1])
    apart = rows[1:, 0] > reach[:-1]
    return np.column_stack([rows[np.r_[True, apart], 0], reach[np.r_[apart, True]]])


def intersect(a: ArrayLike, b: ArrayLike) -> np.ndarray:
    return subtract(a, _complement(b))


def subtract(a: ArrayLike, b: ArrayLike) -> np.ndarray:
    return _complement(np.concatenate([_complement(a), union(b)]))


def duration(intervals: np.ndarray) -> float:
    return float(np.diff(intervals).sum())


def contains(intervals: np.ndarray, times: np.ndarray) -> np.ndarray:
    """Which times lie in the sorted, disjoint intervals."""
    return np.searchsorted(intervals.ravel(), times, side="right") % 2 == 1


def elapsed(intervals: np.ndarray, times: np.ndarray) -> np.ndarray:
    """How much of the sorted, disjoint intervals has passed at each time."""
    ends = np.cumsum(np.diff(intervals))
    return np.interp(times, intervals.ravel(), np.r_[0, np.repeat(ends, 2)[:-1]])


def bounds(table: pd.DataFrame) -> np.ndarray:
    """The rows of an interval table, as they stand."""
    return table[["start_time", "stop_time"]].to_numpy(float)


def _complement(intervals: ArrayLike) -> np.ndarray:
    gaps = np.r_[-np.inf, union(intervals).ravel(), np.inf].reshape(-1, 2)
    return gaps[gaps[:, 1] > gaps[:, 0]]
