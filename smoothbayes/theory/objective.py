"""The optimal loss ρ and regularizer σ, and the negative log density that MAP uses instead."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from smoothbayes.theory.arguments import positive
from smoothbayes.theory.mixture import Distribution, Smoothed


@dataclass(frozen=True)
class Penalty:
    """gain · [(x²/2 + v ln p)*(x) − x²/2], where p is `distribution` smoothed by v = `smoothing`.

    The conjugate's supremum lies at the u whose posterior mean is x, so only that is searched for.
    The value is infinite where no u has that mean: outside a distribution of point masses alone.
    """

    distribution: Distribution
    smoothing: float
    gain: float = 1.0

    def __call__(self, x: ArrayLike) -> np.ndarray:
        points = np.asarray(x, dtype=float)
        u = self._observation(points)
        log_density = self._smoothed(u).log_density
        value = self.gain * (-self.smoothing * log_density - (u - points) ** 2 / 2)
        return np.where(np.isnan(u) & ~np.isnan(points), np.inf, value)

    def derivative(self, x: ArrayLike) -> np.ndarray:
        """The slope at `x`, and NaN where the value is infinite."""
        u = self._observation(np.asarray(x, dtype=float))
        return -self.gain * self.smoothing * self._smoothed(u).score

    def _smoothed(self, u: np.ndarray) -> Smoothed:
        with np.errstate(invalid="ignore"):
            return self.distribution.smoothed(u, self.smoothing)

    def _observation(self, x: np.ndarray) -> np.ndarray:
        from scipy.optimize.elementwise import bracket_root, find_root

        def excess(u: np.ndarray, mean: np.ndarray) -> np.ndarray:
            return self.distribution.posterior_mean(u, self.smoothing) - mean

        width = np.sqrt(self.smoothing) + 1e-8 * abs(x)
        with np.errstate(invalid="ignore"):
            bracket = bracket_root(excess, x - width, x + width, args=(x,), maxiter=40).bracket
            tolerances = {"xatol": 1e-13 * np.sqrt(self.smoothing), "xrtol": 1e-13}
            root = find_root(excess, bracket, args=(x,), tolerances=tolerances)
        return np.where(root.success, root.x, np.nan)


def optimal_loss(noise: Distribution, q0: float) -> Penalty:
    """ρ, for residuals. As q0 falls to 0, ρ/q0 tends to `map_loss(noise)`."""
    return Penalty(noise, positive("q0", q0))


def optimal_regularizer(prior: Distribution, a: float, q0: float) -> Penalty:
    """σ, for weights. As a falls to 0, σ/q0 tends to `map_loss(prior)`."""
    return Penalty(prior, positive("a", a), positive("q0", q0) / a)


def map_loss(distribution: Distribution) -> Callable[[ArrayLike], np.ndarray]:
    """−ln density: MAP's loss for a noise, and its regularizer for a prior.

    A point mass has no density, so it is drawn with a millionth of the distribution's variance.
    """
    has_point_mass = distribution.as_mixture().variances.min() == 0
    smoothing = 1e-6 * (distribution.variance or 1) if has_point_mass else 0.0
    return lambda x: -distribution.smoothed(x, smoothing).log_density
