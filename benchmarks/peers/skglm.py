"""skglm's Huber loss with the minimax concave penalty, tuned on the true weights."""

from collections.abc import Iterator
from itertools import product

import numpy as np
from skglm.datafits import Huber
from skglm.penalties import MCPenalty
from skglm.solvers import AndersonCD

# Thresholds and penalties are in units of the noise's typical size.
THRESHOLDS, CONCAVITIES, PENALTIES = (0.5, 1.5, 4.0), (2.0, 4.0, 12.0), np.geomspace(8, 0.3, 14)


def huber_mcp(x: np.ndarray, y: np.ndarray, truth: np.ndarray) -> dict:
    """The weights at the one setting that has the least error over all targets."""
    scale = x.std(0)
    inputs = np.asfortranarray((x - x.mean(0)) / scale)
    noise = np.median(abs(y - x @ truth), axis=0) / 0.6745
    targets = np.ascontiguousarray((y / noise).T)
    least, best = np.inf, None
    for setting in product(THRESHOLDS, CONCAVITIES):
        on_path = np.inf
        for fits in zip(*(_path(inputs, target, *setting) for target in targets), strict=True):
            weights = np.column_stack(fits) * noise / scale[:, None]
            error = ((weights - truth) ** 2).sum()
            if error > 1.5 * on_path:  # weaker penalties only overfit more, and are slow
                break
            on_path = min(on_path, error)
            if error < least:
                least, best = error, weights
    return {"weights": best}


def _path(x: np.ndarray, y: np.ndarray, threshold: float, concavity: float) -> Iterator[np.ndarray]:
    solver = AndersonCD(max_iter=10, max_epochs=200, tol=1e-3)
    weights, fitted = np.zeros(x.shape[1] + 1), np.zeros(len(x))
    for penalty in PENALTIES * min(threshold, 1) / np.sqrt(len(x)):
        mcp = MCPenalty(penalty, concavity / min(threshold, 1))
        weights = solver.solve(x, y, Huber(threshold), mcp, weights, fitted)[0]
        fitted = x @ weights[:-1] + weights[-1]
        yield weights[:-1]
