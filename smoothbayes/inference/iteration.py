"""`fit`: expectation propagation for blocks of targets, under a frozen model.

The prior and the likelihood are each approximated by a Gaussian, their site. A round

1. solves the linear step for each weight's cavity r = w + N(0, a)      (linear.py),
2. takes its posterior under the prior, and renews the prior's site    (prior.py),
3. solves again, and lets the channel renew the likelihood's site      (likelihoods/).

This is Minka's (2001) algorithm with one site precision for each target, which is the vector
approximate message passing of Rangan, Schniter and Fletcher (2019). At a fixed point the weights
are stationary for sum rho(y - Xw) + sum sigma(w), with that target's q0 and each weight's a.
"""

from copy import copy
from functools import partial
from typing import NamedTuple, TypeVar

import numpy as np

from smoothbayes.inference.design import Problem, Responses
from smoothbayes.inference.kernels import matching_precision
from smoothbayes.inference.likelihoods import Likelihood
from smoothbayes.inference.linear import Sites, Solution
from smoothbayes.inference.model import Model
from smoothbayes.inference.prior import Cavities
from smoothbayes.inference.threads import thread_map

TOLERANCE = 4e-3  # the mean square of a round's change in r: about 6% of an error bar
MOST_ROUNDS = 60  # several times what a steady target needs
# Whole steps oscillate on correlated designs, and below the least a target would barely move.
_STEP_SIZE, _LEAST_STEP_SIZE = 0.85, 0.1
_SETTLING_ROUNDS = 10  # before these, a small change may only mean a slow start
_MODE_PSEUDO_COUNT = 2.0  # modes' worth of belief that a target follows them as others do
_SANDWICH_ROUND = 4  # by then the residuals hold little of the signal
f32 = np.float32
State = TypeVar("State")


class Fit(NamedTuple):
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
    rounds: np.ndarray


def fit(
    problem: Problem,
    model: Model,
    blocks: list[np.ndarray] | None = None,
    most_rounds: int = MOST_ROUNDS,
    tolerance: float = TOLERANCE,
) -> Fit:
    """Fit `blocks` of targets, or all of them."""
    model.likelihood.prepare(problem)
    blocks = blocks or problem.blocks(np.arange(problem.targets))
    parts = thread_map(partial(_fit_block, problem, model, most_rounds, tolerance), blocks)
    return Fit(*map(np.concatenate, zip(*parts, strict=True)))


def _fit_block(
    problem: Problem, model: Model, most_rounds: int, tolerance: float, targets: np.ndarray
) -> Fit:
    """Iterate until each target has converged. One that never does keeps its calmest round."""
    block = Block(problem, problem.responses(targets), model)
    block.update_cavities(model)
    result = Fit(*map(np.array, block.result()))
    remaining, calmest = np.arange(len(targets)), np.full(len(targets), np.inf)
    for done in range(1, most_rounds + 1):
        block.run_round(model)
        converged = (block.movement < tolerance) & (done > _SANDWICH_ROUND)
        settled = done > _SETTLING_ROUNDS or done == most_rounds
        kept = converged | ((block.movement < calmest[remaining]) & settled)
        if kept.any():
            calmest[remaining[kept]] = block.movement[kept]
            for stored, found in zip(result, block.result(), strict=True):
                stored[remaining[kept]] = found[kept]
        result.converged[remaining], result.rounds[remaining] = converged, done
        if converged.all():
            break
        if converged.any():
            block, remaining = block.subset(~converged), remaining[~converged]
    return result


def fit_ridge(
    problem: Problem, responses: Responses, likelihood: Likelihood
) -> tuple[np.ndarray, np.ndarray]:
    """The weights and intercepts of ridge, with each target's penalty set by the evidence."""
    block = Block(problem, responses, Model(likelihood))
    for _ in range(likelihood.ridge_rounds):
        block.update_likelihood_site(likelihood)
    weights = block.solve().mean()
    if problem.layout.own == "excluded":
        weights[np.arange(len(weights)), block.targets] = 0
    return weights / block.hessian_scale, block.channel.location


class Block:
    """The state of some targets. Each goes its own way, whichever others are beside it."""

    def __init__(self, problem: Problem, responses: Responses, model: Model) -> None:
        count, layout = len(responses.targets), problem.layout
        self.problem, self.targets, self.scale = problem, responses.targets, responses.scale
        self.pairs = layout.pairs(self.targets) & (self.scale > 0)[:, None]
        self.log_scale = model.units.of_targets(self.scale)
        self.log_unit = model.units.trend.expected(self.log_scale)
        q0 = model.scalars[1] if model.scalars else None
        self.channel = model.likelihood.channel(problem, responses, self.log_scale, q0)
        self.mode_gain = np.ones((count, 1), f32)
        self.sites = Sites(
            gamma=self._starting_precision(model),
            centre=np.zeros((count, problem.design.features), f32),
            rotated_centre=np.zeros((count, problem.spectrum.values.size), f32),
            mode_variance=self.mode_gain * model.mode_variance,
            tau=self.channel.tau,
            b=self.channel.b,
        )
        # From the linear step: the sparse part's mean and cavity, and the shared part's posterior.
        self.mean = self.r = self.a = self.sites.centre
        self.modes = self.determined = np.zeros_like(self.sites.mode_variance)
        self.inflation = np.ones((count, 1), f32)  # of a, by the sandwich estimate
        # For learning the units: each pair's score for its unit, and what a Trend takes of them.
        self.unit_scores = np.zeros(self.pairs.shape, f32)
        self.unit_evidence = np.zeros((count, 4), f32)
        # The last change in r, in error bars for a whole step, and its mean square.
        self.change, self.movement = np.zeros((count, 0, 0), f32), np.full(count, np.inf, f32)
        self.step_size, self.rounds = np.full((count, 1), _STEP_SIZE, f32), 0

    def run_round(self, model: Model) -> None:
        self._update_prior_site(model)
        self._update_mode_variance(model.mode_variance)
        solution = self.update_likelihood_site(model.likelihood)
        if self.rounds == _SANDWICH_ROUND and model.likelihood.noise.trend and not model.scalars:
            # Only an excess beyond chance counts, so that even noise costs nothing.
            chance = f32(4 / np.sqrt(self.problem.design.samples))
            self.inflation = np.maximum(self.channel.sandwich(solution) - chance, 1)
        self.update_cavities(model)

    def update_cavities(self, model: Model) -> None:
        solution = self.solve()
        self.mean, r, a = solution.cavity()
        self.modes, self.determined = solution.mode_posterior()
        if model.scalars:
            held = f32(model.scalars[0]) * self.hessian_scale**2
            r, a = self.mean + held / a * (r - self.mean), np.zeros_like(a) + held
        if (scale := self.channel.hessian_scale) is not None:
            self.mean, r, a = self.mean / scale, r / scale, a / scale**2
        change = (r - self.r) / (np.sqrt(a) * self.step_size)
        self.r, self.a = r, a * self.inflation
        if self.rounds:
            self._adapt_step_size(self.problem.layout.by_basis(change) * self.pairs[:, None])
        self.rounds += 1

    def _update_prior_site(self, model: Model) -> None:
        """Match the posterior's moments (m, v), and take `step_size` of the way there:

        sum 1 / (1/a + gamma) = sum v,    gamma centre = gamma m + (m - r) / a.
        """
        sites, r, a = self.sites, self.r, self.a / self.inflation
        mean, variance = model.posterior(
            self.problem.layout, self.targets, r, self.a, self.log_unit
        )
        self._update_unit(model, mean, variance)
        variance /= self.inflation
        if (scale := self.channel.hessian_scale) is not None:
            r, mean, a, variance = r * scale, mean * scale, a * scale**2, variance * scale**2
        gamma = self._matching_precision(a, mean, variance)
        linear = mean * gamma + (mean - r) / a
        old = sites.gamma * (1 - self.step_size)
        sites.gamma = old + self.step_size * gamma
        sites.centre = (old / sites.gamma) * sites.centre + (self.step_size / sites.gamma) * linear
        if self.problem.layout.own == "excluded":
            sites.centre[np.arange(len(r)), self.targets] = 0

    def update_likelihood_site(self, likelihood: Likelihood) -> Solution:
        sites, channel, vectors = self.sites, self.channel, self.problem.spectrum.vectors
        sites.rotated_centre = sites.centre @ vectors
        solution, before = self.solve(), self.hessian_scale
        channel.update(solution, likelihood, self.step_size)
        sites.tau, sites.b = channel.tau, channel.b
        if channel.hessian_scale is not None:
            sites.centre *= channel.hessian_scale / before
            sites.rotated_centre = sites.centre @ vectors
        return solution

    def _update_unit(self, model: Model, mean: np.ndarray, variance: np.ndarray) -> None:
        """A Newton step on each target's log unit, whose score is sum (m (r - m) - v) / a."""
        slopes = (mean * (self.r - mean) - variance) / self.a
        self.unit_scores = self.problem.layout.by_basis(slopes).sum(1) * self.pairs
        score, information = self.unit_scores.sum(1), np.vecdot(self.unit_scores, self.unit_scores)
        self.unit_evidence = np.stack(
            [self.log_unit, score, np.maximum(information, abs(score)), self.log_scale], 1
        )
        step = model.units.trend.step(*self.unit_evidence.T) - self.log_unit
        self.log_unit = self.log_unit + step * self.step_size[:, 0] * f32(0.7)

    def _update_mode_variance(self, typical: np.ndarray) -> None:
        """MacKay's update of how much more than the typical target each one follows the modes."""
        energy = (self.modes**2 / typical).sum(1, keepdims=True)
        count = self.determined.sum(1, keepdims=True)
        self.mode_gain = (energy + f32(_MODE_PSEUDO_COUNT)) / (count + f32(_MODE_PSEUDO_COUNT))
        self.sites.mode_variance = self.mode_gain * typical

    def _adapt_step_size(self, change: np.ndarray) -> None:
        """Shorten a target's steps when they reverse or grow, and lengthen those that persist."""
        size, last = change[0].size, self.movement
        movement = np.einsum("tbs,tbs->t", change, change) / size
        if self.rounds > 1:
            persistence = np.einsum("tbs,tbs->t", change, self.change) / (size * last + 1e-12)
            unsteady = (persistence < -0.35) | (movement > np.maximum(1.5 * last, TOLERANCE))
            factor = np.where(unsteady, f32(0.7), np.where(persistence > 0.3, f32(1.15), f32(1)))
            self.step_size = (self.step_size * factor[:, None]).clip(_LEAST_STEP_SIZE, _STEP_SIZE)
        self.change, self.movement = change, movement

    def _starting_precision(self, model: Model) -> np.ndarray:
        """That of the ridge fit which maximises the evidence, or the prior's once it is known."""
        if model.prior:
            units = model.units.of_weights(self.problem.layout.source_scale, self.log_unit)
            return 1 / (f32(model.prior.second_moment) * (units**2).mean(2))
        return self.channel.tau * self.channel.penalty[:, None]

    def _matching_precision(
        self, a: np.ndarray, mean: np.ndarray, variance: np.ndarray
    ) -> np.ndarray:
        """The gamma that gives the posterior's mean variance, kept from zero and from infinity."""
        finest, counted = a.min(1, keepdims=True), np.tile(self.pairs, self.problem.layout.bases)
        least = f32(0.1) / ((mean * mean + variance).mean(1) + 1e-3 * finest[:, 0])
        return matching_precision(a * counted, (variance + 3e-4 * finest) * counted, least)[:, None]

    @property
    def hessian_scale(self) -> np.ndarray | np.float32:
        return f32(1) if self.channel.hessian_scale is None else self.channel.hessian_scale

    def solve(self) -> Solution:
        excluded = self.targets if self.problem.layout.own == "excluded" else None
        return Solution(self.problem.spectrum, self.sites, excluded)

    def cavities(self, model: Model) -> Cavities:
        return model.cavities(self.problem.layout, self.targets, self.r, self.a, self.log_unit)

    def result(self) -> Fit:
        """As it stands. Whoever runs the rounds says whether they converged."""
        spectrum, modes = self.problem.spectrum, slice(self.modes.shape[1])
        shared = self.modes @ spectrum.vectors[:, modes].T / self.hessian_scale
        unsure = self.sites.mode_variance * (1 - self.determined).clip(0)
        variance = unsure @ spectrum.squares[:, modes].T / self.hessian_scale**2
        weights = self.mean + shared
        if self.problem.layout.own == "excluded":
            weights[np.arange(len(weights)), self.targets] = 0
        location = self.channel.location[:, 0]
        rounds = np.zeros(len(weights), int)
        return Fit(
            weights,
            self.r,
            self.a,
            shared,
            variance,
            location,
            self.scale,
            self.log_unit,
            rounds > 0,
            rounds,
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
