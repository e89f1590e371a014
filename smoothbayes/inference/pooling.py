"""Partial pooling: many noisy estimates of related quantities borrow strength from each other."""

from dataclasses import dataclass

import numpy as np

_FEWEST = 8  # below this, a spread cannot be told from the estimates' own noise


@dataclass(frozen=True)
class Trend:
    """Quantities scatter with `variance` about a line in some covariate."""

    level: float = 0.0
    slope: float = 0.0
    variance: float = 25.0

    def expected(self, covariate: np.ndarray) -> np.ndarray:
        return self.level + self.slope * covariate

    def halfway(self, other: "Trend") -> "Trend":
        level, slope = (self.level + other.level) / 2, (self.slope + other.slope) / 2
        return Trend(level, slope, (self.variance * other.variance) ** 0.5)

    def step(
        self, value: np.ndarray, score: np.ndarray, information: np.ndarray, covariate: np.ndarray
    ) -> np.ndarray:
        """A bounded Newton step on each log likelihood, with this trend as the prior."""
        pull = (self.expected(covariate) - value) / self.variance
        return value + ((score + pull) / (information + 1 / self.variance)).clip(-1.5, 1.5)


def learn_trend(
    value: np.ndarray, score: np.ndarray, information: np.ndarray, covariate: np.ndarray
) -> Trend:
    """From each likelihood's `score` and `information` at `value`, by the method of moments."""
    if value.size < _FEWEST:
        return Trend(float(value.mean()))
    noise = 1 / np.maximum(information.astype(float), 1e-3)
    estimates = value + (score * noise).clip(-3 - 3 * np.sqrt(noise), 3 + 3 * np.sqrt(noise))
    variance = float(estimates.var()) + 1e-3
    for _ in range(3):
        weight = 1 / (variance + noise)
        centre, mean = (np.average(x, weights=weight) for x in (covariate, estimates))
        offset = covariate - centre
        slope = (weight * offset * estimates).sum() / ((weight * offset**2).sum() + 1)
        excess = (estimates - mean - slope * offset) ** 2 - noise
        variance = max(float(np.average(excess, weights=weight**2)), 2e-3)
    return Trend(float(mean - slope * centre), float(slope), variance)
