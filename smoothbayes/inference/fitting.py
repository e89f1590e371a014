"""Fitting targets under a frozen model."""

import numpy as np

from smoothbayes.inference.iteration import Block, Estimates
from smoothbayes.inference.model import Model
from smoothbayes.inference.problem import Problem, Responses
from smoothbayes.inference.threads import thread_map

MOST_ROUNDS = 80


def fit_block(
    problem: Problem, model: Model, targets: np.ndarray, responses: Responses
) -> Estimates:
    """Iterate until each target has converged, dropping those that have."""
    block, finished, rows = Block(problem, targets, responses, model), [], []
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


def fit_targets(problem: Problem, model: Model) -> Estimates:
    blocks = problem.blocks(np.arange(problem.targets))
    return join(thread_map(lambda t: fit_block(problem, model, t, problem.responses(t)), blocks))
