"""Channels for additive noise: Gaussian, or any mixture of Gaussians."""

import numpy as np

from smoothbayes.inference.channels.base import Channel
from smoothbayes.inference.kernels import smoothed_mixture
from smoothbayes.inference.linear import Solution
from smoothbayes.inference.model import Model
from smoothbayes.inference.noise import Noise
from smoothbayes.inference.problem import Problem, Responses
from smoothbayes.inference.ridge import additive_ridge

_LEAST_LOG_VARIANCE = -14.0  # of the target's own variance: the limit of float32 sums
f32 = np.float32


class AdditiveChannel(Channel):
    """y = Xw + noise, with a noise variance for each target."""

    def __init__(self, problem: Problem, responses: Responses, model: Model) -> None:
        super().__init__(problem, responses)
        self.log_scale, noise = model.pooling.of_targets(responses.scale), model.noise
        self.power = np.einsum("tp,tp->t", self.y, self.y).astype(float)
        self.moments = problem.design.correlate(self.y) @ problem.spectrum.vectors
        self.log_variance = np.zeros(len(self.y), f32)
        self.score = self.information = np.zeros(len(self.y), f32)
        self.penalty, variance = additive_ridge(
            problem, responses.targets, self.moments, self.power
        )
        if noise.trend:
            self.log_variance += self._start(noise, variance)
        self.tau = f32(1 / noise.variance) * np.exp(-self.log_variance)[:, None]
        self.b = self.tau * self.moments

    def _start(self, noise: Noise, variance: np.ndarray) -> np.ndarray:
        """The log of the ridge fits' noise `variance`, drawn to the trend."""
        assert noise.trend
        own = np.log(variance / noise.variance)
        expected, reach = noise.trend.expected(self.log_scale), 2 * np.sqrt(noise.trend.variance)
        return own.clip(expected - reach, expected + reach).clip(_LEAST_LOG_VARIANCE)

    def _sandwich(self, scores: np.ndarray) -> np.ndarray:
        squares = scores * scores
        promised = squares.mean(1, keepdims=True) * self.problem.spectrum.diagonal
        return self.problem.design.correlate(squares, squared=True) / (promised + 1e-20)

    def noise_variance(self) -> np.ndarray:
        return np.exp(self.log_variance)

    def _renew_variance(self, noise: Noise, score: np.ndarray, information: np.ndarray) -> None:
        self.scored_variance = self.log_variance
        self.score, self.information = score, np.maximum(information, np.abs(score) / 2)
        if noise.trend:
            step = noise.trend.step(self.log_variance, score, self.information, self.log_scale)
            self.log_variance = step.clip(_LEAST_LOG_VARIANCE, 3).astype(f32)

    def loss(self, z: np.ndarray, responses: Responses) -> np.ndarray:
        return ((responses.values - z) ** 2).mean(1)


class GaussianChannel(AdditiveChannel):
    """Needs only X'y and y'y, so a round costs the same for any number of samples."""

    def sandwich(self, solution: Solution) -> np.ndarray:
        return self._sandwich(self.errors(solution))

    def errors(self, solution: Solution) -> np.ndarray:
        z = self.problem.design.times(solution.rotated_mean @ self.problem.spectrum.vectors.T)
        factor = (1 + self.blur(solution) * self.tau) * np.exp(-self.log_variance / 2)[:, None]
        return (self.y - z) * factor

    def renew(self, solution: Solution, noise: Noise, damping: np.ndarray) -> None:
        mean, freedom = solution.rotated_mean, self.problem.freedom
        fitted = (mean * (2 * self.moments - self.problem.spectrum.values * mean)).sum(1, float)
        spare = np.maximum(freedom - solution.used, 1e-2)
        score = (self.tau[:, 0] * np.maximum(self.power - fitted, 0) - spare) / 2
        self._renew_variance(noise, score, spare / 2 * np.maximum(spare / freedom, 0.3))
        self.tau = f32(1 / noise.variance) * np.exp(-self.log_variance)[:, None]
        self.b = self.tau * self.moments


class MixtureChannel(AdditiveChannel):
    """Any Gaussian mixture as the noise."""

    def __init__(
        self,
        problem: Problem,
        responses: Responses,
        model: Model,
    ) -> None:
        super().__init__(problem, responses, model)
        self.h = self.tau * self.y
        self.q0 = model.scalars[1] if model.scalars else None
        self.residuals, self.residual_blur = self.y, np.ones_like(self.tau)

    def renew(self, solution: Solution, noise: Noise, damping: np.ndarray) -> None:
        design = self.problem.rotated
        z = design.times(solution.rotated_mean)
        q0 = self.blur(solution) if self.q0 is None else np.full_like(self.tau, self.q0)
        p = z * (1 + q0 * self.tau) - q0 * self.h
        unit = np.exp(-self.log_variance / 2)[:, None]
        self.residuals, self.residual_blur = (self.y - self.location - p) * unit, q0 * unit**2
        weights = np.repeat(noise.weights.astype(f32).clip(1e-9)[:, None], z.shape[1], 1)
        score, curvature = smoothed_mixture(
            self.residuals, self.residual_blur, weights, noise.means, noise.variances
        )[2:]
        self.scores = score
        fisher = self._renew_nuisances(noise, score, curvature) * unit**2
        tau = fisher / np.maximum(1 - q0 * fisher, f32(0.02))
        h = tau * p + (unit * (1 + tau * q0)) * score
        self.h += damping * (h - self.h)
        self.tau = self.tau + damping * (tau - self.tau)
        self.b = design.correlate(self.h)

    def sandwich(self, solution: Solution) -> np.ndarray:
        return self._sandwich(self.scores)

    def errors(self, solution: Solution) -> np.ndarray:
        errors = self.residuals * np.exp(self.scored_variance / 2)[:, None] + self.location
        return errors * np.exp(-self.log_variance / 2)[:, None]

    def sample_residuals(self, stride: int) -> tuple[np.ndarray, np.ndarray]:
        """Every `stride`th y - p and its blur, in units of each target's noise."""
        rows, columns = np.divmod(np.arange(0, self.y.size, stride), self.y.shape[1])
        return self.residuals[rows, columns], self.residual_blur[rows, 0]

    def _renew_nuisances(
        self, noise: Noise, score: np.ndarray, curvature: np.ndarray
    ) -> np.ndarray:
        """Step each target's location and variance. Returns the Fisher information of a sample."""
        squares = score * score
        bend, spread = curvature.mean(1, keepdims=True), squares.mean(1, keepdims=True)
        # The two agree when the model fits. Wild residuals must not pass for information.
        most = 1 / (noise.variances.min() + self.residual_blur)
        fisher = np.maximum(bend, np.minimum(0.5 * spread, 0.3 * most)) + f32(1e-12)
        if self.problem.intercept:
            shift = score.mean(1, keepdims=True) / np.maximum(fisher, spread)
            self.location += shift * np.exp(self.log_variance / 2)[:, None]
        terms = self.residuals * score + self.residual_blur * (curvature - squares) - 1
        self._renew_variance(noise, terms.sum(1) / 2, np.einsum("tp,tp->t", terms, terms) / 4)
        return fisher
