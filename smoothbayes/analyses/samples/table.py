"""Samples: a table of activity, with what is known about each of its rows."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

LEAST_SAMPLES = 10


@dataclass(frozen=True)
class Repeats:
    """For each sample: its trial (-1 for none), that trial's condition, and its place in it."""

    trial: np.ndarray
    condition: np.ndarray
    phase: np.ndarray


@dataclass(frozen=True)
class Samples:
    """`activity` (samples, neurons) and `covariates` (samples, M), both float32.

    `times` are the samples' centres and `step` their usual spacing, in seconds. `segments` holds
    half-open index ranges of unbroken time. The covariates have no intercept and may be rank
    deficient.
    """

    activity: np.ndarray
    times: np.ndarray
    segments: np.ndarray
    step: float
    counts: bool
    unit: str
    covariates: np.ndarray
    covariate_names: list[str]
    neurons: pd.DataFrame
    repeats: Repeats


def ranges(starts: np.ndarray, lengths: np.ndarray) -> np.ndarray:
    """The ranges that have these starts and lengths, end to end."""
    return np.arange(lengths.sum()) + np.repeat(starts - (lengths.cumsum() - lengths), lengths)


def segments_of(lengths: np.ndarray) -> np.ndarray:
    """Half-open index ranges of consecutive pieces, without the empty ones."""
    ends = lengths.cumsum()
    return np.column_stack([ends - lengths, ends])[lengths > 0]
