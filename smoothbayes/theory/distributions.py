"""The named distributions. Laplace and Student t are Gaussians with a random variance."""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np
from numpy.typing import ArrayLike

from smoothbayes.theory.arguments import positive
from smoothbayes.theory.mixture import Distribution, GaussianMixture, Shape, Smoothed


@dataclass
class Gaussian(Distribution):
    """A normal distribution of mean 0."""

    variance: float = 1.0

    def __post_init__(self) -> None:
        positive("variance", self.variance)

    def as_mixture(self) -> GaussianMixture:
        return GaussianMixture([1], [0], [self.variance])

    def sample(self, rng: np.random.Generator, shape: Shape) -> np.ndarray:
        return rng.normal(0, np.sqrt(self.variance), shape)


@dataclass
class Laplace(Distribution):
    """The density exp(−|x| / scale) / (2 scale)."""

    scale: float = 1.0

    def __post_init__(self) -> None:
        self.variance = 2 * positive("scale", self.scale) ** 2

    def as_mixture(self) -> GaussianMixture:
        return self._mixture(rarest=2e-3, components=12)

    def precise_mixture(self) -> GaussianMixture:
        return self._mixture(rarest=1e-12, components=54)

    def sample(self, rng: np.random.Generator, shape: Shape) -> np.ndarray:
        return rng.laplace(0, self.scale, shape)

    def smoothed(self, x: ArrayLike, variance: float) -> Smoothed:
        """In closed form, which holds in the far tails too."""
        from scipy.special import log_ndtr

        z = np.asarray(x, dtype=float) / self.scale
        blur = np.sqrt(positive("variance", variance, or_zero=True)) / self.scale
        if blur == 0:
            return Smoothed(-abs(z) - np.log(2 * self.scale), -np.sign(z) / self.scale)
        right, left = (log_ndtr(side / blur - blur) - side for side in (z, -z))
        log_density = np.logaddexp(right, left) + blur**2 / 2 - np.log(2 * self.scale)
        return Smoothed(log_density, np.tanh((left - right) / 2) / self.scale)

    def _mixture(self, rarest: float, components: int) -> GaussianMixture:
        # The variance is exponentially distributed. The first component stands for all below it.
        logs, step = np.linspace(np.log(rarest), np.log(20), components, retstep=True)
        weights = step * np.exp(logs - np.exp(logs))
        weights[0] /= -np.expm1(-step)
        weights /= weights.sum()
        variances = np.exp(logs) / (weights @ np.exp(logs)) * self.variance
        return GaussianMixture(weights, np.zeros(components), variances)


@dataclass
class StudentT(Distribution):
    """`scale` times a t variable with `df` degrees of freedom. The variance is finite above 2."""

    df: float = 3.0
    scale: float = 1.0

    def __post_init__(self) -> None:
        df, scale = positive("df", self.df), positive("scale", self.scale)
        self.variance = scale**2 * df / (df - 2) if df > 2 else np.inf

    def as_mixture(self) -> GaussianMixture:
        return _student_mixture(self.df, self.scale, rarest=1e-7, step=0.9, most=24)

    def precise_mixture(self) -> GaussianMixture:
        return _student_mixture(self.df, self.scale, rarest=1e-80, step=0.5, most=100)

    def sample(self, rng: np.random.Generator, shape: Shape) -> np.ndarray:
        return self.scale * rng.standard_t(self.df, shape)


@lru_cache(maxsize=32)
def _student_mixture(
    df: float, scale: float, rarest: float, step: float, most: int
) -> GaussianMixture:
    """The precision is gamma distributed. Its logarithm is put on an even grid."""
    from scipy.special import gammainccinv, gammaincinv

    shape = df / 2
    step *= min(1, 1.3 / np.sqrt(shape))
    highest = np.log(gammainccinv(shape, max(rarest, 1e-12)) / shape)
    lowest = np.log(max(gammaincinv(shape, rarest) / shape, np.exp(highest - (most - 1) * step)))
    logs = np.arange(highest, lowest - step / 2, -step)
    weights = np.exp(shape * (logs - np.expm1(logs)))
    return GaussianMixture(weights / weights.sum(), np.zeros(len(logs)), scale**2 * np.exp(-logs))
