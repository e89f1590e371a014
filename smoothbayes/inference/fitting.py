"""Fitting targets under a frozen model."""

from functools import partial

import numpy as np

from smoothbayes.inference.channels import PoissonChannel
from smoothbayes.inference.iteration import Block, Estimates
from smoothbayes.inference.model import Model
from smoothbayes.inference.noise import Noise
from smoothbayes.inference.problem import Problem, Responses
from smoothbayes.inference.threads import thread_map

MOST_ROUNDS, _SETTLING_ROUNDS, _RIDGE_ROUNDS = 60, 10, 4


def fit_block(problem: Problem, model: Model, targets: np.ndarray) -> Estimates:
    """Iterate until each target has converged. One that never does keeps its calmest round."""
    block = Block(problem, problem.responses(targets), model)
    block.observe(model)
    result = Estimates(*map(np.array, block.estimates()))
    remaining, calmest = np.arange(len(targets)), np.full(len(targets), np.inf)
    for done in range(MOST_ROUNDS):
        block.advance(model)
        block.observe(model)
        kept = block.converged | ((block.step < calmest[remaining]) & (done >= _SETTLING_ROUNDS))
        if kept.any():
            calmest[remaining[kept]] = block.step[kept]
            for stored, found in zip(result, block.estimates(), strict=True):
                stored[remaining[kept]] = found[kept]
        if block.converged.all():
            break
        if block.converged.any():
            block, remaining = block.subset(~block.converged), remaining[~block.converged]
    return result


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
