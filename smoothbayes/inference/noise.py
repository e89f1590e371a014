"""Additive noise: one shape for all targets, and a variance for each."""

from dataclasses import dataclass, replace

import numpy as np

from smoothbayes.inference.deconvolution import fit_weights
from smoothbayes.inference.kernels import component_likelihoods
from smoothbayes.inference.pooling import Trend
from smoothbayes.theory import GaussianMixture

# The floor keeps a lattice of counts, or a heap of zeros, from being learned as exact.
_VARIANCES = 3.0 ** np.arange(-3, 6)
_SKEWED_VARIANCES = 3.0 ** np.arange(-2, 4, 2)
_SKEW_THAT_MATTERS = 0.1
f32 = np.float32


@dataclass(frozen=True)
class Noise:
    """A target's noise is this mixture, stretched so that its log variance follows `trend`.

    The trend is in the log of the scale that the target was divided by. Without one, the mixture
    is taken as it stands.
    """

    weights: np.ndarray
    means: np.ndarray
    variances: np.ndarray
    trend: Trend | None = Trend()

    @classmethod
    def fixed(cls, mixture: GaussianMixture, trend: Trend | None = None) -> "Noise":
        return cls(mixture.weights, mixture.means.astype(f32), mixture.variances.astype(f32), trend)

    @classmethod
    def gaussian(cls) -> "Noise":
        return cls(np.ones(1), np.zeros(1, f32), np.ones(1, f32))

    @property
    def is_gaussian(self) -> bool:
        return self.weights.size == 1 and self.means[0] == 0

    @property
    def variance(self) -> float:
        return float(self.weights @ (self.variances + self.means**2))

    def with_dictionary(self, residuals: np.ndarray) -> "Noise":
        """A nearly Gaussian start for learning, with skewed components if `residuals` need them."""
        low, middle, high = np.quantile(residuals, [0.02, 0.5, 0.98])
        skew = (high + low - 2 * middle) / (high - low + 1e-30)
        skewed = _SKEWED_VARIANCES[: None if abs(skew) > _SKEW_THAT_MATTERS else 0]
        means = np.append(0 * _VARIANCES, np.sign(skew) * 1.5 * np.sqrt(skewed))
        variances = np.append(_VARIANCES, skewed)
        weights = np.minimum(variances**0.5, 0.3 * variances**-2) * np.where(means, 0.3, 1)
        return Noise(weights / weights.sum(), means.astype(f32), variances.astype(f32), self.trend)

    def relearn(self, residuals: np.ndarray, blur: np.ndarray, cycles: int) -> "Noise":
        """Deconvolve `residuals`, which are noise plus N(0, `blur`)."""
        likelihood = component_likelihoods(residuals, blur, self.means, self.variances)
        return replace(self, weights=fit_weights(likelihood, self.weights, 0.02, cycles))
