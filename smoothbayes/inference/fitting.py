"""Fitting targets under a frozen model."""

from functools import partial

import numpy as np

from smoothbayes.inference.channels import PoissonChannel
from smoothbayes.inference.iteration import Block, Estimates
from smoothbayes.inference.model import Model
from smoothbayes.inference.noise import Noise
from smoothbayes.inference.problem import Problem, Responses
from smoothbayes.inference.threads import thread_map

MOST_ROUNDS, _RIDGE_ROUNDS = 80, 5


def fit_block(problem: Problem, model: Model, targets: np.ndarray) -> Estimates:
    """Iterate until each target has converged, dropping those that have."""
    block, finished, rows = Block(problem, problem.responses(targets), model), [], []
    remaining = np.arange(len(targets))
    for done in range(MOST_ROUNDS):
        block.observe(model)
        leaving = block.converged | (done == MOST_ROUNDS - 1)
        if leaving.any():
            finished.append(block.subset(leaving).estimates())
            rows.append(remaining[leaving])
            block, remaining = block.subset(~leaving), remaining[~leaving]
        if not remaining.size:
            break
        block.advance(model)
    order = np.argsort(np.concatenate(rows))
    return Estimates(*(values[order] for values in join(finished)))


def join(parts: list[Estimates]) -> Estimates:
    return Estimates(*map(np.concatenate, zip(*parts, strict=True)))


def fit_targets(
    problem: Problem, model: Model, blocks: list[np.ndarray] | None = None
) -> Estimates:
    if not model.noise.is_gaussian:
        problem.rotated  # noqa: B018  (built once, before threads share it)
    blocks = blocks or problem.blocks(np.arange(problem.targets))
    return join(thread_map(partial(fit_block, problem, model), blocks))


def fit_ridge(problem: Problem, responses: Responses) -> tuple[np.ndarray, np.ndarray]:
    """The weights and intercepts of ridge, with each target's penalty set by the evidence."""
    model = Model(Noise.gaussian())
    block = Block(problem, responses, model)
    if isinstance(block.channel, PoissonChannel):
        for _ in range(_RIDGE_ROUNDS):
            block.renew_channel(model)
        return block.channel.weights, block.channel.location
    return block.solve().rotated_mean @ problem.spectrum.vectors.T, block.channel.location
