"""The channel for counts."""

import numpy as np

from smoothbayes.inference.channels.base import Channel
from smoothbayes.inference.design import row_dot
from smoothbayes.inference.linear import Solution
from smoothbayes.inference.noise import Noise
from smoothbayes.inference.problem import Problem, Responses, log_ceiling
from smoothbayes.inference.ridge import known_noise_ridge

_ATTEMPTS = 6
f32 = np.float32


class PoissonChannel(Channel):
    """y ~ Poisson(exp(offset + intercept + Xw)), allowing for over-dispersion.

    The stand-in is a Newton expansion about `weights`. Its Hessian has the design's correlations
    and the likelihood's own diagonal, which bursts can make a hundred times the average.
    """

    def __init__(self, problem: Problem, responses: Responses) -> None:
        super().__init__(problem, responses)
        assert responses.offset is not None
        self.z = responses.offset
        self.total = self.y.sum(1, keepdims=True)
        self.ceiling = log_ceiling(self.y)
        self.moments = problem.design.correlate(self.y)
        self.weights = np.zeros_like(self.moments)
        self.rate, self.location = self._rate(self.z)
        self._expand(np.zeros_like(self.total))
        self.penalty = known_noise_ridge(problem.spectrum, self.tau, self.b)

    def _rate(self, z: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The rates with the best intercept, and that intercept."""
        if not self.problem.intercept:
            return np.exp(np.minimum(z, self.ceiling)), self.location
        peak = z.max(1, keepdims=True)
        rate = np.exp(np.maximum(z - peak, -40))  # smaller numbers are slow to multiply
        factor = (self.total + f32(1e-3)) / rate.sum(1, keepdims=True)
        return np.multiply(rate, factor, out=rate), np.log(factor) - peak

    def _expand(self, used: np.ndarray) -> None:
        design, spectrum = self.problem.design, self.problem.spectrum
        errors, expected = self.y - self.rate, self.rate.sum(1, keepdims=True) + 1e-3
        spare = np.maximum(1 - used / design.samples, 0.1)
        self.dispersion = np.maximum(row_dot(errors, errors) / (expected * spare), 1)
        self.tau = expected / (design.samples * self.dispersion)
        first, second = design.correlate(self.rate), design.correlate(self.rate, squared=True)
        if self.problem.intercept:
            second -= first**2 / expected
        ratio = second * design.samples / (expected * (spectrum.diagonal + 1e-12))
        self.stretch = np.sqrt(ratio.clip(0.05))
        gradient = (self.moments - first) / (self.dispersion * self.stretch)
        self.b = self.tau * spectrum.values * ((self.stretch * self.weights) @ spectrum.vectors)
        self.b += gradient @ spectrum.vectors

    def errors(self, solution: Solution) -> np.ndarray:
        return (self.y - self.rate) / np.sqrt(self.dispersion * self.rate + 1e-12)

    def sandwich(self, solution: Solution) -> np.ndarray:
        design, squares = self.problem.design, (self.y - self.rate) ** 2
        promised = self.dispersion * design.correlate(self.rate, squared=True)
        return design.correlate(squares, squared=True) / (promised + 1e-12)

    def renew(self, solution: Solution, noise: Noise, damping: np.ndarray) -> None:
        assert self.stretch is not None
        spectrum = self.problem.spectrum
        move = solution.mean() / self.stretch - self.weights
        change = self.problem.design.times(move)
        rotated = (self.stretch * move) @ spectrum.vectors
        promised = self.tau * self.dispersion * (spectrum.values * rotated**2).sum(1, keepdims=True)
        step = np.minimum(f32(1.2) * damping, 1)  # a steady target takes whole Newton steps
        for attempts_left in range(_ATTEMPTS, -1, -1):
            z = self.z + step * change
            rate, location = self._rate(z)
            # Shorten a step along which the likelihood bends more than the stand-in did.
            excess = row_dot(rate - self.rate, change) / (promised + 1e-3)
            if not attempts_left or not (excess > 1.3).any():
                break
            shorter = np.maximum(1 / excess.clip(1), 0.2) if attempts_left > 1 else f32(0)
            step = np.where(excess > 1.3, step * shorter, step)
        self.weights = self.weights + step * move
        self.z, self.rate, self.location = z, rate, location
        self._expand(solution.used[:, None])

    def loss(self, z: np.ndarray, responses: Responses) -> np.ndarray:
        z = np.minimum(z + self.location + responses.offset, self.ceiling)
        return (np.exp(z) - responses.values * z).mean(1)
