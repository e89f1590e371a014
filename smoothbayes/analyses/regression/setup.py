"""Samples as a regression problem: each neuron, less its baseline, on all the others."""

from functools import cached_property

import numpy as np
import pandas as pd

from smoothbayes.analyses.regression.baseline import Baseline
from smoothbayes.analyses.regression.groups import pair_groups
from smoothbayes.analyses.regression.lags import lag_basis, lagged_features, segment_starts
from smoothbayes.analyses.samples import Samples
from smoothbayes.errors import Refused, Skipped
from smoothbayes.inference.design import Design, Rows, narrow_blocks, reciprocal
from smoothbayes.inference.pilot import Choices
from smoothbayes.inference.problem import Layout, Problem, Responses
from smoothbayes.inference.spectrum import Spectrum, decompose
from smoothbayes.inference.threads import thread_map
from smoothbayes.settings.regression import History, LaggedSettings, RegressionSettings

MOST_FEATURES = 30_000  # the eigendecomposition then takes about 15 GB
# Unchecked, a neuron that never fired in two successive bins would get an infinite own weight.
_OWN_LOG_RATE = 0.3
_LEAST_FREEDOM = 8
_ROUNDING = 1e-5  # of a neuron's own spread: what float32 leaves of a fully explained one
f32 = np.float32


def filter_basis(settings: RegressionSettings) -> np.ndarray:
    """(lags, functions). An undirected analysis has the single lag 0."""
    if isinstance(settings, LaggedSettings):
        return lag_basis(settings.lags, settings.basis)
    return np.ones((1, 1), f32)


def make_layout(
    settings: RegressionSettings,
    neurons: pd.DataFrame,
    scale: np.ndarray,
    poisson: bool,
    skew: np.ndarray | None,
) -> Layout:
    directed = isinstance(settings, LaggedSettings)
    return Layout(
        scale,
        bases=filter_basis(settings).shape[1],
        own="free" if directed else "excluded",
        own_size=_OWN_LOG_RATE if poisson else np.inf,
        groups=pair_groups(neurons, settings.groups, directed),
        skew=None if settings.smoothing == "theory" else skew,
    )


class Regression:
    """Everything is learned from the samples that `keep` marks, and that have the past they need.

    `source_scale` makes this regression's standardised weights comparable with another's.
    """

    def __init__(
        self,
        samples: Samples,
        settings: RegressionSettings,
        keep: np.ndarray | None = None,
        source_scale: np.ndarray | None = None,
    ) -> None:
        self.samples, self.settings, self.basis = samples, settings, filter_basis(settings)
        self.directed = isinstance(settings, LaggedSettings)
        self.poisson = samples.counts and self.directed
        self.neurons = samples.activity.shape[1]
        self.features = self.neurons * self.basis.shape[1]
        history = settings.history if isinstance(settings, History) else 0
        needed = len(self.basis) if self.directed else min(history, 1)
        self.usable = np.arange(len(samples.times)) - segment_starts(samples) >= needed
        self.rows = self.rows_of(keep)
        self._check_size(len(self.rows))
        self.baseline = self.joint = Baseline(samples, history, self.rows)
        self.freedom = len(self.rows) - self.baseline.shared.shape[1]
        self._check_size(self.freedom)
        self.loadings = self._loadings()
        self.design, self.scale = self._standardised(source_scale)

    def rows_of(self, mask: np.ndarray | None) -> np.ndarray:
        return np.flatnonzero(self.usable if mask is None else self.usable & mask)

    def _check_size(self, freedom: int) -> None:
        if self.features > MOST_FEATURES:
            raise Refused(
                f"{self.neurons:,} neurons with {self.basis.shape[1]} functions each pass the "
                f"limit of {MOST_FEATURES:,} regressors. Lower `basis` or `lags`, or choose "
                "`neurons`."
            )
        if freedom < _LEAST_FREEDOM:
            raise Skipped(
                f"Only {max(freedom, 0)} samples are left after the lags and the covariates. "
                "Use fewer of those, a lower `bin_width`, or more time."
            )

    def _lagged(self, rows: np.ndarray) -> np.ndarray:
        offset = np.outer(self.basis.sum(0), self.baseline.centre).ravel()
        return lagged_features(self.samples.activity, rows, self.basis) - offset

    def _loadings(self) -> np.ndarray:
        """(covariates, features): how much of each lagged feature the covariates explain."""
        if not self.directed:
            return np.empty(0)
        lagged = Design(lambda span: self._lagged(self.rows[span]), len(self.rows), self.features)
        return lagged.correlate(self.baseline.trained.T)

    def _unscaled(self, rows: np.ndarray) -> Design:
        """The sources at `rows`, less what is not coupling."""
        if self.directed:
            shared = self.baseline.shared

            def build(span: Rows) -> np.ndarray:
                return self._lagged(rows[span]) - shared[rows[span]] @ self.loadings

            return Design(build, len(rows), self.features)
        matrix = np.empty((len(rows), self.neurons), f32)

        def fill(targets: np.ndarray) -> None:
            matrix[:, targets] = self.baseline.residuals(targets, rows).T

        thread_map(fill, narrow_blocks(np.arange(self.neurons), len(rows)))
        return Design.dense(matrix)

    def _standardised(self, given: np.ndarray | None) -> tuple[Design, np.ndarray]:
        unscaled = self._kept(self._unscaled(self.rows))
        power = unscaled.correlate(np.ones((1, len(self.rows)), f32), squared=True)
        spread = np.sqrt(power.reshape(-1, self.neurons).mean(0, dtype=float) / len(self.rows))
        varies = spread > _ROUNDING * self.spread
        if varies.sum() < 2:
            raise Skipped("Fewer than two neurons vary in the chosen time, beyond the covariates.")
        scale = varies * (spread * np.sqrt(self.features) if given is None else given)
        return self._scaled(unscaled, scale), scale

    @cached_property
    def spread(self) -> np.ndarray:
        """A rough size of each neuron's activity, which is infinite for one that never changes."""
        activity = self.samples.activity
        extent = np.ptp(activity, axis=0)
        return np.where(extent > 0, extent, np.inf)

    def _kept(self, design: Design) -> Design:
        """One function's features are no larger than the activity. More are kept only if few."""
        if not self.directed:
            return design
        return design.stored(always=self.basis.shape[1] == 1)

    def _scaled(self, design: Design, scale: np.ndarray) -> Design:
        return design.scaled(np.tile(reciprocal(scale), self.basis.shape[1]).astype(f32))

    def design_at(self, rows: np.ndarray) -> Design:
        return self._scaled(self._kept(self._unscaled(rows)), self.scale)

    def responses(self, targets: np.ndarray) -> Responses:
        if self.poisson:
            values, offset = self.baseline.predict(targets, self.rows)
            return Responses(targets, values, np.ones(len(targets)), offset)
        if not self.directed:
            values = self.design.rows(slice(None))[:, targets].T * f32(self.features**0.5)
            return Responses(
                targets, np.ascontiguousarray(values), self.scale[targets] / self.features**0.5
            )
        values = self.joint.residuals(targets, self.rows)
        scale = np.sqrt(np.vecdot(values, values) / len(self.rows)).astype(float)
        scale *= scale > _ROUNDING * self.spread[targets]
        return Responses(
            targets, values / np.where(scale > 0, scale, np.inf)[:, None].astype(f32), scale
        )

    @cached_property
    def skew(self) -> np.ndarray | None:
        return self.design.skew() if self.poisson and len(self.basis) == 1 else None

    def problem(self, spectrum: Spectrum | None = None) -> Problem:
        layout = make_layout(
            self.settings, self.samples.neurons, self.scale, self.poisson, self.skew
        )
        spectrum = spectrum or decompose(self.design)
        problem = Problem(
            self.design, spectrum, layout, self.neurons, self.responses, self.freedom, self.poisson
        )
        if self.directed and not self.poisson:
            self.joint = self.baseline.beside(problem)
        return problem

    def choices(self) -> Choices:
        settings = self.settings
        # What is left of counts still lies near a lattice, which has no density to learn.
        noise = "gaussian" if self.samples.counts else settings.noise
        return Choices(
            noise, settings.shared_modes, dale=settings.dale and self.directed, seed=settings.seed
        )
