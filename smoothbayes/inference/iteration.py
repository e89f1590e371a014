"""Expectation propagation for a block of targets.

A round solves the linear step, replaces each weight by its posterior mean under the prior, solves
again, and lets the channel do the same for each sample. At a fixed point the weights are stationary
for sum rho(y - Xw) + sum sigma(w), with that target's q0 and each weight's a.
"""

from copy import copy
from typing import NamedTuple, TypeVar

import numpy as np

from smoothbayes.inference.channels import open_channel
from smoothbayes.inference.kernels import matching_precision
from smoothbayes.inference.linear import Sites, Solution
from smoothbayes.inference.model import Model
from smoothbayes.inference.prior import Cavities
from smoothbayes.inference.problem import Problem, Responses

TOLERANCE = 4e-3  # the mean square of a round's change in r, in error bars
DAMPING, _LEAST_DAMPING = 0.85, 0.1
_MODE_PSEUDO_COUNT = 2.0
_SANDWICH_ROUND = 4  # by then the residuals hold little of the signal
f32 = np.float32
State = TypeVar("State")


class Estimates(NamedTuple):
    """Arrays over (targets, features), or over targets, for standardised features."""

    weights: np.ndarray  # the linear step's mean: the sparse part plus the shared part
    r: np.ndarray
    a: np.ndarray
    shared: np.ndarray
    shared_variance: np.ndarray
    location: np.ndarray
    scale: np.ndarray
    log_unit: np.ndarray
    converged: np.ndarray


class Block:
    """The state of some targets. Each goes its own way, whichever others are beside it."""

    def __init__(
        self,
        problem: Problem,
        responses: Responses,
        model: Model,
        sampled: bool = False,
    ) -> None:
        targets = responses.targets
        self.problem, self.targets, self.scale = problem, targets, responses.scale
        self.channel = channel = open_channel(problem, responses, model, sampled)
        count, spectrum = len(targets), problem.spectrum
        self.pairs = problem.layout.pairs(targets) & (self.scale > 0)[:, None]
        self.log_scale = model.pooling.of_targets(self.scale)
        self.log_unit = model.pooling.trend.expected(self.log_scale)
        self.mode_gain = np.ones((count, 1), f32)
        self.sites = Sites(
            gamma=self._starting_precision(model),
            centre=np.zeros((count, problem.design.features), f32),
            rotated_centre=np.zeros((count, spectrum.values.size), f32),
            mode_variance=self.mode_gain * model.mode_variance,
            tau=channel.tau,
            b=channel.b,
        )
        self.damping = np.full((count, 1), DAMPING, f32)
        self.step = np.full(count, np.inf, f32)
        self.rounds = 0
        self.inflation = np.ones((count, 1), f32)
        self.change = np.zeros((count, 0, 0), f32)
        self.r = self.a = self.mean = self.sites.centre

    def _starting_precision(self, model: Model) -> np.ndarray:
        """That of the ridge fit which maximises the evidence, or the prior's once it is known."""
        if model.prior:
            units = model.pooling.units(self.problem.layout.source_scale, self.log_unit)
            return 1 / (f32(model.prior.second_moment) * (units**2).mean(2))
        return self.channel.tau * self.channel.penalty[:, None]

    @property
    def converged(self) -> np.ndarray:
        return (self.step < TOLERANCE) & (self.rounds > _SANDWICH_ROUND + 1)

    @property
    def stretch(self) -> np.ndarray | np.float32:
        return f32(1) if self.channel.stretch is None else self.channel.stretch

    def solve(self) -> Solution:
        excluded = self.targets if self.problem.layout.own == "excluded" else None
        return Solution(self.problem.spectrum, self.sites, excluded)

    def observe(self, model: Model) -> None:
        """The linear step: renew r and a."""
        solution = self.solve()
        self.mean, r, a = solution.cavity()
        self.modes, self.determined = solution.mode_posterior()
        if model.scalars:
            held = f32(model.scalars[0]) * self.stretch**2
            r, a = self.mean + held / a * (r - self.mean), np.zeros_like(a) + held
        if self.channel.stretch is not None:
            self.mean, r, a = self.mean / self.stretch, r / self.stretch, a / self.stretch**2
        change = (r - self.r) / (np.sqrt(a) * self.damping)
        self.r, self.a = r, a * self.inflation
        if self.rounds:
            self._adapt_damping(self.problem.layout.by_basis(change) * self.pairs[:, None])
        self.rounds += 1

    def _adapt_damping(self, change: np.ndarray) -> None:
        """Damp a target more when its steps reverse or grow, and less when they keep their way."""
        size = change[0].size
        step = np.einsum("tbs,tbs->t", change, change) / size
        if self.rounds > 1:
            persistence = np.einsum("tbs,tbs->t", change, self.change) / (size * self.step + 1e-12)
            unsteady = (persistence < -0.35) | (step > np.maximum(1.5 * self.step, TOLERANCE))
            factor = np.where(unsteady, f32(0.7), np.where(persistence > 0.3, f32(1.15), f32(1)))
            self.damping = (self.damping * factor[:, None]).clip(_LEAST_DAMPING, DAMPING)
        self.change, self.step = change, step

    def cavities(self, model: Model) -> Cavities:
        return model.cavities(self.problem.layout, self.targets, self.r, self.a, self.log_unit)

    def advance(self, model: Model) -> None:
        """Renew the stand-ins for the prior and for the likelihood."""
        self._renew_prior_site(model)
        self.mode_gain = self._renewed_mode_gain(model.mode_variance)
        self.sites.mode_variance = self.mode_gain * model.mode_variance
        solution = self.renew_channel(model)
        if self.rounds == _SANDWICH_ROUND and model.noise.trend and not model.scalars:
            # Only an excess beyond chance counts, so that even noise costs nothing.
            chance = f32(4 / np.sqrt(self.problem.design.samples))
            self.inflation = np.maximum(self.channel.sandwich(solution) - chance, 1)

    def renew_channel(self, model: Model) -> Solution:
        sites, channel, vectors = self.sites, self.channel, self.problem.spectrum.vectors
        sites.rotated_centre = sites.centre @ vectors
        solution, stretch = self.solve(), self.stretch
        channel.renew(solution, model.noise, self.damping)
        sites.tau, sites.b = channel.tau, channel.b
        if channel.stretch is not None:
            sites.centre *= channel.stretch / stretch
            sites.rotated_centre = sites.centre @ vectors
        return solution

    def _renew_prior_site(self, model: Model) -> None:
        sites, r, a = self.sites, self.r, self.a / self.inflation
        mean, variance = model.posterior(
            self.problem.layout, self.targets, r, self.a, self.log_unit
        )
        self._renew_unit(model, mean, variance)
        variance /= self.inflation
        if (stretch := self.channel.stretch) is not None:
            r, mean, a, variance = (
                r * stretch,
                mean * stretch,
                a * stretch**2,
                variance * stretch**2,
            )
        gamma = self._matching_precision(a, mean, variance)
        linear = mean * gamma + (mean - r) / a
        old = sites.gamma * (1 - self.damping)
        sites.gamma = old + self.damping * gamma
        sites.centre = (old / sites.gamma) * sites.centre + (self.damping / sites.gamma) * linear
        if self.problem.layout.own == "excluded":
            sites.centre[np.arange(len(r)), self.targets] = 0

    def _matching_precision(
        self, a: np.ndarray, mean: np.ndarray, variance: np.ndarray
    ) -> np.ndarray:
        """The gamma that gives the posterior's mean variance, kept from zero and from infinity."""
        finest, counted = a.min(1, keepdims=True), np.tile(self.pairs, self.problem.layout.bases)
        least = f32(0.1) / ((mean * mean + variance).mean(1) + 1e-3 * finest[:, 0])
        return matching_precision(a * counted, (variance + 3e-4 * finest) * counted, least)[:, None]

    def _renew_unit(self, model: Model, mean: np.ndarray, variance: np.ndarray) -> None:
        """Step each target's unit up the likelihood of its cavities."""
        slopes = (mean * (self.r - mean) - variance) / self.a
        self.unit_scores = self.problem.layout.by_basis(slopes).sum(1) * self.pairs
        score, information = self.unit_scores.sum(1), np.vecdot(self.unit_scores, self.unit_scores)
        # As a Trend takes them: the value, its score, its information and the covariate.
        self.unit_evidence = np.stack(
            [self.log_unit, score, np.maximum(information, abs(score)), self.log_scale], 1
        )
        step = model.pooling.trend.step(*self.unit_evidence.T) - self.log_unit
        self.log_unit = self.log_unit + step * self.damping[:, 0] * f32(0.7)

    def _renewed_mode_gain(self, mode_variance: np.ndarray) -> np.ndarray:
        """How much more than the typical target each one follows the dominant modes."""
        energy = (self.modes**2 / mode_variance).sum(1, keepdims=True)
        count = self.determined.sum(1, keepdims=True)
        return (energy + f32(_MODE_PSEUDO_COUNT)) / (count + f32(_MODE_PSEUDO_COUNT))

    def estimates(self) -> Estimates:
        spectrum, modes = self.problem.spectrum, slice(self.modes.shape[1])
        shared = self.modes @ spectrum.vectors[:, modes].T / self.stretch
        unsure = self.sites.mode_variance * (1 - self.determined).clip(0)
        variance = unsure @ spectrum.squares[:, modes].T / self.stretch**2
        weights = self.mean + shared
        if self.problem.layout.own == "excluded":
            weights[np.arange(len(weights)), self.targets] = 0
        location = self.channel.location[:, 0]
        return Estimates(
            weights,
            self.r,
            self.a,
            shared,
            variance,
            location,
            self.scale,
            self.log_unit,
            self.converged,
        )

    def subset(self, rows: np.ndarray) -> "Block":
        block = _with_rows(self, rows)
        block.sites, block.channel = _with_rows(self.sites, rows), _with_rows(self.channel, rows)
        return block


def _with_rows(state: State, rows: np.ndarray) -> State:
    """A copy of `state` in which each array holds only some targets."""
    state = copy(state)
    for name, value in vars(state).items():
        if isinstance(value, np.ndarray):
            setattr(state, name, value[rows])
    return state
