"""A whole fit of some samples in one process, kept so that it can be scored on others."""

from collections.abc import Callable
from dataclasses import replace
from functools import cached_property
from typing import NamedTuple

import numpy as np
import xarray as xr

from smoothbayes.analyses.regression.connectivity import describe, weights_alone
from smoothbayes.analyses.regression.distributions import to_dataset
from smoothbayes.analyses.regression.setup import Regression
from smoothbayes.analyses.samples import Samples
from smoothbayes.inference.conclusion import Conclusion
from smoothbayes.inference.design import Design
from smoothbayes.inference.fitting import fit_ridge, fit_targets
from smoothbayes.inference.pilot import Pilot, run_pilot
from smoothbayes.inference.threads import thread_map
from smoothbayes.settings.regression import RegressionSettings


class Predictions(NamedTuple):
    """(targets, samples). The predictions of a Poisson fit are log rates."""

    observed: np.ndarray
    uncoupled: np.ndarray
    ridge: np.ndarray
    coupled: np.ndarray


class Network:
    """Learns from the samples that `keep` marks. With `like`, it takes that fit's model."""

    def __init__(
        self,
        samples: Samples,
        settings: RegressionSettings,
        keep: np.ndarray | None = None,
        like: "Network | None" = None,
    ) -> None:
        self.regression: Regression = Regression(
            samples, settings, keep, like.regression.scale if like else None
        )
        self.problem = self.regression.problem()
        self.pilot: Pilot = (
            self._borrowed(like) if like else run_pilot(self.problem, self.regression.choices())
        )

    def _borrowed(self, other: "Network") -> Pilot:
        model, rank = other.pilot.model, self.problem.spectrum.values.size
        assert model.prior
        prior, variance = replace(model.prior, learned=False), model.mode_variance[:rank]
        return replace(other.pilot, model=replace(model, prior=prior, mode_variance=variance))

    @cached_property
    def conclusion(self) -> Conclusion:
        problem = self.problem
        model = self.pilot.frozen(self.regression.settings.smoothing, problem.design)
        modes = problem.spectrum.vectors[:, : self.pilot.dominant]
        return Conclusion(problem.layout, model, fit_targets(problem, model), modes)

    @property
    def weight(self) -> np.ndarray:
        return weights_alone(self.regression.settings, self.conclusion)

    @cached_property
    def connectivity(self) -> xr.Dataset:
        """As the workflow writes it, without the artefact flags."""
        attrs = to_dataset(self.regression, self.problem, self.pilot).attrs
        return describe(
            self.regression.settings, self.regression.samples.neurons, self.conclusion, attrs
        )

    def score(self, mask: np.ndarray, measure: Callable[[Predictions], np.ndarray]) -> np.ndarray:
        """`measure` each block of targets on the usable samples of `mask`, and join the results."""
        rows = self.regression.rows_of(mask)
        design, conclusion = self.regression.design_at(rows), self.conclusion
        blocks = self.problem.blocks(np.arange(self.problem.targets))
        return np.concatenate(
            thread_map(lambda t: measure(self._predict(conclusion, design, rows, t)), blocks)
        )

    def _predict(
        self, conclusion: Conclusion, design: Design, rows: np.ndarray, targets: np.ndarray
    ) -> Predictions:
        regression, estimates = self.regression, conclusion.estimates
        responses = regression.responses(targets)
        ridge, ridge_location = fit_ridge(self.problem, responses)
        weights = ridge, conclusion.mean[targets]
        if not regression.poisson:
            observed = regression.baseline.residuals(targets, rows)
            shift = observed - regression.joint.residuals(targets, rows)
            scale = responses.scale[:, None].astype(np.float32)
            ridged, coupled = (shift + scale * design.times(w) for w in weights)
            return Predictions(observed, np.zeros_like(observed), ridged, coupled)
        observed, offset = regression.baseline.predict(targets, rows)
        assert responses.offset is not None
        # A log link extrapolates wildly, so no model may predict more than it did in training.
        logs = [np.minimum(offset, responses.offset.max(1, keepdims=True))]
        for w, level in zip(
            weights, (ridge_location, estimates.location[targets, None]), strict=True
        ):
            most = (responses.offset + self.problem.design.times(w)).max(1, keepdims=True)
            logs.append(np.minimum(offset + design.times(w), most) + level)
        return Predictions(observed, *logs)
