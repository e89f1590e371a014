"""The uncoupled model: what the covariates and a neuron's own history predict."""

from collections.abc import Callable
from copy import copy
from functools import partial

import numpy as np

from smoothbayes.analyses.regression.lags import own_history, segment_starts
from smoothbayes.analyses.samples import Samples
from smoothbayes.inference import uncoupled
from smoothbayes.inference.problem import Problem, log_ceiling

_RESOLUTION = 1e-5
_LEAST_PRESENCE = (
    0.25  # of its fair share: a covariate rarer than this in training would extrapolate
)
f32 = np.float32

Fit = Callable[[np.ndarray, np.ndarray, np.ndarray], np.ndarray]


class Baseline:
    """Learns from the samples `rows`, and predicts any."""

    def __init__(self, samples: Samples, history: int, rows: np.ndarray) -> None:
        self.samples, self.history, self.rows = samples, history, rows
        self.starts = segment_starts(samples)
        self.centre = samples.activity.mean(0, dtype=float).astype(f32)
        self.shared = _orthonormal(samples.covariates, rows)
        self.trained = self.shared[rows]
        self.coefficients: dict[int, np.ndarray] = {}
        self.fit: Fit = uncoupled.poisson if samples.counts else uncoupled.least_squares

    def beside(self, coupling: Problem) -> "Baseline":
        """The baseline of traces that is fitted together with the other neurons' influence."""
        joint = copy(self)
        joint.coefficients, joint.fit = {}, partial(uncoupled.least_squares, coupling=coupling)
        return joint

    def predict(self, targets: np.ndarray, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """(targets, rows): the activity, and its prediction, which for counts is a log rate.

        Both are less the neuron's mean unless they are counts.
        """
        values = np.ascontiguousarray(self.samples.activity[:, targets].T)
        if not self.samples.counts:
            values -= self.centre[targets, None]
        training = rows is self.rows
        own = self._own(values, rows)
        if not all(target in self.coefficients for target in targets):
            trained_own = own if training else self._own(values, self.rows)
            found = self.fit(self.trained, trained_own, values.take(self.rows, 1))
            self.coefficients.update(zip(targets, found, strict=True))
        coefficients = np.stack([self.coefficients[target] for target in targets])
        shared = self.trained if training else self.shared[rows]
        return values.take(rows, 1), uncoupled.predict(shared, own, coefficients)

    def residuals(self, targets: np.ndarray, rows: np.ndarray) -> np.ndarray:
        values, predicted = self.predict(targets, rows)
        if self.samples.counts:
            predicted = np.exp(np.minimum(predicted, log_ceiling(values)))
        return values - predicted

    def _own(self, values: np.ndarray, rows: np.ndarray) -> np.ndarray:
        # Under a log link, a burst's raw counts would predict rates beyond any neuron.
        tamed = np.log1p(values) if self.samples.counts else values
        return own_history(tamed, rows, self.starts[rows], self.history)


def _orthonormal(covariates: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """(samples, M): a constant, then the covariates' span, orthonormal over `rows`."""
    columns = covariates - covariates[rows].mean(0, dtype=float).astype(f32)
    columns /= np.linalg.norm(columns, axis=0) + f32(1e-20)
    if columns.size:
        columns = _whitened(columns, columns, _RESOLUTION)
        # Whitening twice also removes what float32 left of the first pass's error.
        columns = _whitened(columns, columns[rows], _LEAST_PRESENCE * len(rows) / len(columns))
    return np.hstack([np.full((len(columns), 1), len(rows) ** -0.5, f32), columns])


def _whitened(columns: np.ndarray, part: np.ndarray, least: float) -> np.ndarray:
    values, vectors = np.linalg.eigh((part.T @ part).astype(float))
    kept = values > least
    return columns @ (vectors[:, kept] / np.sqrt(values[kept])).astype(f32)
