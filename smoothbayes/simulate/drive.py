"""What moves the neurons' rates apart from their connections."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from smoothbayes.recordings.recording import Series

STEP = 0.01  # seconds for which the drive is constant
_DRIFT_SECONDS = 60.0  # between its knots: far slower than any coupling or trial


def fluctuation(rng: np.random.Generator, steps: int, memory: float) -> np.ndarray:
    """Smooth noise of about unit variance, correlated over `memory` steps."""
    knots = np.arange(0, steps + memory, memory / 2)
    heights = np.convolve(rng.normal(size=len(knots) + 2), [0.45, 0.85, 0.45], "valid")
    return np.interp(np.arange(steps), knots, heights)


@dataclass(frozen=True)
class Drive:
    """The typical effect on a neuron's log rate of each cause. About 0.3 is realistic.

    `stimulus` is a tuned response to each trial, `shared` a fast and a slow fluctuation of the
    whole population, `drift` each neuron's own change over minutes, and `running` a recorded speed.
    A stimulus brings a trials table, and running brings a series.
    """

    stimulus: float = 0.0
    shared: float = 0.0
    drift: float = 0.0
    running: float = 0.0
    trial_seconds: float = 2.0
    conditions: int = 4


class DriveCourse:
    """One draw of a Drive. It is kept as signals and loadings, so that long recordings fit."""

    def __init__(self, drive: Drive, rng: np.random.Generator, neurons: int, steps: int) -> None:
        self.intervals: dict[str, pd.DataFrame] = {}
        self.series: dict[str, Series] = {}
        signals = [drive.shared * fluctuation(rng, steps, span / STEP) for span in (0.1, 1.5)]
        if drive.running:
            speed = np.maximum(fluctuation(rng, steps, 4 / STEP), 0)
            times = np.arange(steps) * STEP
            self.series["running_speed"] = Series(20 * speed[::5, None], times[::5], "cm/s")
            signals.append(drive.running * (speed - speed.mean()))
        if drive.stimulus:
            self.intervals["trials"], responses = _trials(drive, rng, steps)
            signals.extend(3 * drive.stimulus * responses)
        self._signals = np.column_stack(signals)
        self._loadings = rng.normal(0.8, 0.6, (len(signals), neurons))
        knots = int(steps * STEP / _DRIFT_SECONDS) + 2
        self._drift = drive.drift * rng.normal(size=(knots, neurons))

    def log_gain(self, steps: np.ndarray) -> np.ndarray:
        """(steps, neurons)"""
        knot, past = np.divmod(steps * STEP / _DRIFT_SECONDS, 1)
        before, after = self._drift[knot.astype(int)], self._drift[knot.astype(int) + 1]
        blend = np.sin(np.pi / 2 * past[:, None]) ** 2
        return self._signals[steps] @ self._loadings + before + blend * (after - before)


def _trials(drive: Drive, rng: np.random.Generator, steps: int) -> tuple[pd.DataFrame, np.ndarray]:
    """Back-to-back trials, and each condition's response (conditions, steps)."""
    length = round(drive.trial_seconds / STEP)
    count = steps // length
    condition = rng.permutation(np.arange(count) % drive.conditions)
    edges = np.arange(count + 1) * length * STEP
    rise = np.arange(length) * STEP / 0.1
    shown = condition == np.arange(drive.conditions)[:, None]
    responses = np.zeros((drive.conditions, steps))
    responses[:, : count * length] = np.kron(shown, rise * np.exp(1 - rise))
    table = {"start_time": edges[:-1], "stop_time": edges[1:], "condition": condition}
    return pd.DataFrame(table), responses
