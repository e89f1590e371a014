"""Deconvolution: the weights of a fixed dictionary, from each observation's likelihood under it."""

from collections.abc import Callable

import numpy as np

_TINY = 1e-30


def accelerated_em(
    step: Callable[[np.ndarray], np.ndarray], weights: np.ndarray, cycles: int
) -> np.ndarray:
    """Iterate an EM `step` on rows of weights that sum to 1, three times a cycle.

    Dictionaries overlap, so plain EM crawls. This extrapolates the logarithms (SQUAREM).
    """
    for _ in range(cycles):
        once = step(weights)
        logs = np.log(np.stack([weights, once, step(once)]) + _TINY)
        slope, bend = logs[1] - logs[0], logs[2] - 2 * logs[1] + logs[0]
        reach = np.sqrt((once * slope**2).sum() / ((once * bend**2).sum() + _TINY)).clip(1, 8)
        leap = np.exp(
            logs[2] + (logs[0] + 2 * reach * slope + reach**2 * bend - logs[2]).clip(-2, 2)
        )
        weights = step(leap / leap.sum(-1, keepdims=True))
    return weights


def fit_weights(
    likelihood: np.ndarray,
    start: np.ndarray | None = None,
    pseudo_counts: np.ndarray | float = 0.01,
    cycles: int = 10,
) -> np.ndarray:
    """The most probable weights, for a `likelihood` (components, observations).

    Each observation's likelihoods may carry any common factor.
    """

    def step(weights: np.ndarray) -> np.ndarray:
        density = weights.astype(likelihood.dtype) @ likelihood + _TINY
        counts = weights * (likelihood @ (1 / density)) + pseudo_counts
        return counts / counts.sum()

    even = np.full(len(likelihood), 1 / len(likelihood))
    return accelerated_em(step, even if start is None else start, cycles)
