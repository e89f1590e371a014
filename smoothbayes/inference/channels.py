"""The samples' side of the iteration: how each likelihood renews its Gaussian stand-in.

Every array of a channel has a row for each target, so that finished targets can be dropped.
"""

import numpy as np

from smoothbayes.inference.kernels import smoothed_mixture
from smoothbayes.inference.linear import Solution
from smoothbayes.inference.model import Model
from smoothbayes.inference.noise import Noise
from smoothbayes.inference.problem import Problem, Responses, log_ceiling
from smoothbayes.inference.ridge import additive_ridge, known_noise_ridge

_LEAST_LOG_VARIANCE = -14.0  # of the target's own variance: the limit of float32 sums
_ATTEMPTS = 6
f32 = np.float32


def _dot(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    return np.vecdot(first, second)[:, None]


class Channel:
    """A likelihood, and its stand-in for a block of targets."""

    tau: np.ndarray  # (targets, 1): the stand-in's precision,
    b: np.ndarray  # (targets, rank): and its linear term in the eigenbasis
    penalty: np.ndarray  # (targets,): of the ridge fit that maximises the evidence
    stretch: np.ndarray | None = None  # (targets, features): the stand-in holds for stretch * w

    def __init__(self, problem: Problem, responses: Responses) -> None:
        self.problem, self.y = problem, responses.values
        self.location = np.zeros((len(self.y), 1), f32)

    def renew(self, solution: Solution, noise: Noise, damping: np.ndarray) -> None:
        raise NotImplementedError

    def loss(self, z: np.ndarray, responses: Responses) -> np.ndarray:
        """(targets,): the mean loss of the predictions z = Xw of other `responses`."""
        raise NotImplementedError

    def sandwich(self, solution: Solution) -> np.ndarray:
        """(targets, features): the variance of each weight's score, over what the model expects.

        It exceeds 1 where a target is noisier while that source is active.
        """
        raise NotImplementedError

    def errors(self, solution: Solution) -> np.ndarray:
        """(targets, samples): y less its prediction from the other samples, in units of the noise."""
        raise NotImplementedError

    def noise_variance(self) -> np.ndarray:
        """(targets,): in units of the model's noise mixture."""
        return 1 / self.tau[:, 0]

    def blur(self, solution: Solution) -> np.ndarray:
        """q0: the variance of a sample's prediction from all the other samples."""
        used = solution.used[:, None].clip(1e-6, self.problem.design.samples - 0.01)
        return used / (self.tau * (self.problem.design.samples - used))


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
        return self.residuals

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
        self.dispersion = np.maximum(_dot(errors, errors) / (expected * spare), 1)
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
        step = np.ones_like(promised)
        for attempts_left in range(_ATTEMPTS, -1, -1):
            z = self.z + step * change
            rate, location = self._rate(z)
            # Shorten a step along which the likelihood bends more than the stand-in did.
            excess = _dot(rate - self.rate, change) / (promised + 1e-3)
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
