"""The step that needs every target: the sources' final classes, and each weight's posterior."""

from collections.abc import Callable
from dataclasses import replace
from functools import cached_property
from typing import TypeVar

import numpy as np

from smoothbayes.inference import prior_learning, signs
from smoothbayes.inference.components import component_posterior
from smoothbayes.inference.iteration import Estimates
from smoothbayes.inference.model import Model
from smoothbayes.inference.prior import Cavities, Prior
from smoothbayes.inference.problem import Layout
from smoothbayes.inference.threads import thread_map

_TAPER, _MOST_TAPER = 0.1, 3.0  # a share of the next smaller size's count, and a count
Result = TypeVar("Result")


class Conclusion:
    """`mean` and `variance` are (targets, features), for standardised features."""

    def __init__(
        self, layout: Layout, model: Model, estimates: Estimates, modes: np.ndarray
    ) -> None:
        """`modes` (features, few) are the design's dominant eigenvectors."""
        assert model.prior
        self.modes, self.chunks = modes, prior_learning.target_chunks(estimates.r)
        self.layout, self.model, self.estimates = layout, model, estimates
        self.prior: Prior = model.prior
        if layout.skew is not None and model.prior.learned:
            self.prior = self._prior_with_tails()
        if self.prior.has_classes:
            self.prior = prior_learning.with_membership(self.prior, self._cavities, self.chunks)
        self._class_models = [(s, replace(model, prior=p)) for s, p in self.prior.by_class()]
        self.mean, self.variance = map(np.concatenate, zip(*self._each(self._moments), strict=True))

    def _each(self, function: Callable[[np.ndarray], Result]) -> list[Result]:
        return thread_map(function, self.chunks)

    def _units(self, targets: np.ndarray) -> np.ndarray:
        log_unit = self.estimates.log_unit[targets]
        return self.model.pooling.units(self.layout.source_scale, log_unit)[:, 0]

    def _cavity_arrays(
        self, targets: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
        estimates = self.estimates
        return targets, estimates.r[targets], estimates.a[targets], estimates.log_unit[targets]

    def _cavities(self, targets: np.ndarray) -> Cavities:
        cavities = self.model.cavities(self.layout, *self._cavity_arrays(targets))
        if self.layout.skew is None:
            return cavities
        anchor, units = (
            self.estimates.weights[targets] - self.estimates.shared[targets],
            self._units(targets),
        )
        return cavities._replace(skew=(anchor / units, self.layout.skew.astype(np.float32) * units))

    def _prior_with_tails(self) -> Prior:
        """The rounds took each likelihood as Gaussian, which hides how far inhibition may reach."""
        cavities = self._cavities(prior_learning.target_sample(self.estimates.r))
        sizes = self.prior.means[1::2]
        means = prior_learning.dictionary(sizes[0], sizes[-1] * prior_learning.RATIO**0.99)
        prior = prior_learning.on_dictionary(self.prior, means)
        # Where counts cannot tell sizes apart, the tail should taper and not end.
        [classes] = prior.classes
        counts = classes.weights * classes.shares[:, None] * cavities.pairs.sum()
        taper = np.zeros_like(counts)
        taper[:, 4::2] = _TAPER * counts[:, 2:-2:2] * (counts[:, 4::2] < counts[:, 2:-2:2])
        return prior_learning.relearn(prior, cavities, 16, taper.clip(0, _MOST_TAPER))

    def _sparse_moments(self, targets: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        arrays = self._cavity_arrays(targets)
        parts = [
            (
                np.tile(share, self.layout.bases).astype(np.float32),
                *model.posterior(self.layout, *arrays),
            )
            for share, model in self._class_models
        ]
        mean = np.sum([share * mean for share, mean, _ in parts], 0)
        return mean, np.sum([share * (v + (m - mean) ** 2) for share, m, v in parts], 0)

    def _moments(self, targets: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        estimates = self.estimates
        mean, variance = self._sparse_moments(targets)
        if self.layout.skew is not None:
            cavities, units = self._cavities(targets), self._units(targets)
            exact, spread = component_posterior(self.prior, cavities).moments()
            np.copyto(mean, exact * units, where=cavities.pairs, casting="same_kind")
            np.copyto(variance, spread * units**2, where=cavities.pairs, casting="same_kind")
        mean += estimates.shared[targets]
        # Along a dominant mode, changes far inside each error bar add up and spoil predictions.
        mean += (estimates.weights[targets] - mean) @ self.modes @ self.modes.T
        mean = np.where(estimates.converged[targets, None], mean, estimates.weights[targets])
        if self.layout.own == "excluded":
            mean[np.arange(len(targets)), targets] = 0
        return mean, variance + estimates.shared_variance[targets]

    @cached_property
    def verdicts(self) -> signs.Verdicts:
        some = self._cavities(prior_learning.target_sample(self.mean))
        error_bar = float(np.sqrt(np.median(some.a)))
        parts = self._each(lambda t: signs.judge(self.prior, self._cavities(t), error_bar))
        return signs.Verdicts(*map(np.concatenate, zip(*parts, strict=True)))

    def quantile(self, level: float) -> np.ndarray:
        """(targets, features): a quantile of each weight's posterior."""

        def part(targets: np.ndarray) -> np.ndarray:
            units = self._units(targets)
            blur = self.estimates.shared_variance[targets] / units**2
            return units * signs.quantile(self.prior, self._cavities(targets), blur, level)

        return np.concatenate(self._each(part)) + self.estimates.shared
