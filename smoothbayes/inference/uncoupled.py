"""Each target from shared covariates and from regressors of its own, without the other neurons.

`shared` is (samples, M) with orthonormal columns, of which the first is constant. `own` is
(targets, H, samples), and `y` (targets, samples). A fit returns (targets, M + H) coefficients.
"""

import numpy as np

from smoothbayes.inference.design import row_dot
from smoothbayes.inference.problem import Problem
from smoothbayes.inference.ridge import additive_ridge

_STEPS = (2, 2, 2, 2, 4)  # after each renewal of the preconditioner and the ridge
_ATTEMPTS = 6
_OWN_PENALTY = 2.0
_GOLDEN = (5**0.5 - 1) / 2
f32 = np.float32


def predict(shared: np.ndarray, own: np.ndarray, coefficients: np.ndarray) -> np.ndarray:
    split = shared.shape[1]
    return coefficients[:, :split] @ shared.T + (coefficients[:, None, split:] @ own)[:, 0]


def least_squares(
    shared: np.ndarray, own: np.ndarray, y: np.ndarray, coupling: Problem | None = None
) -> np.ndarray:
    """With `coupling`, allow for a ridge fit on its design.

    A neuron's own past would otherwise take credit for what comes back to it through the network,
    and the neurons that it drives would then seem to drive it.
    """
    stacked = np.concatenate([own, y[:, None]], 1).reshape(-1, y.shape[1])
    loadings = stacked @ shared
    stacked -= loadings @ shared.T
    rest = stacked.reshape(len(y), -1, y.shape[1])
    gram = (rest @ rest.transpose(0, 2, 1)).astype(float)
    slopes = _slopes(gram)
    if coupling:
        values = coupling.spectrum.values
        moments = coupling.design.correlate(stacked) @ coupling.spectrum.vectors
        moments = moments.reshape(len(y), -1, values.size)
        mix = np.concatenate([-slopes, np.ones((len(y), 1, 1))], 1).transpose(0, 2, 1)
        power = (mix @ gram @ mix.transpose(0, 2, 1))[:, 0, 0].clip(0)
        penalty, _ = additive_ridge(coupling, None, (mix @ moments)[:, 0], power)
        shrunk = moments / (values + penalty.clip(0.01 * values.mean())[:, None])[:, None]
        slopes = _slopes(gram - shrunk @ moments.transpose(0, 2, 1))
    loadings = loadings.reshape(len(y), -1, shared.shape[1])
    levels = loadings[:, -1] - (slopes * loadings[:, :-1]).sum(1)
    return np.hstack([levels, slopes[..., 0]], dtype=f32)


def _slopes(gram: np.ndarray) -> np.ndarray:
    """(targets, H, 1): the last variable regressed on the others."""
    return np.linalg.pinv(gram[:, :-1, :-1], rcond=1e-6, hermitian=True) @ gram[:, :-1, -1:]


def poisson(shared: np.ndarray, own: np.ndarray, y: np.ndarray) -> np.ndarray:
    """Conjugate gradients, with a ridge on the covariates whose strength each target learns."""
    samples, split = shared.shape
    coefficients = np.zeros((len(y), split + own.shape[1]), f32)
    coefficients[:, 0] = np.log((y.sum(1) + 0.5) / samples) / shared[0, 0]
    penalty = np.full(coefficients.shape, _OWN_PENALTY, f32)
    penalty[:, 0], penalty[:, 1:split] = 1e-3 / samples, 20 / samples
    z = predict(shared, own, coefficients)
    rate = np.exp(z)
    for stage, steps in enumerate(_STEPS):
        hessians = np.stack([_hessian(shared, *row) for row in zip(own, rate, strict=True)])
        inverse = np.linalg.inv(hessians + penalty[:, None] * np.eye(len(penalty.T), dtype=f32))
        if stage:  # MacKay's update, from how many covariates the data determine
            determined = 1 - (penalty * np.einsum("tii->ti", inverse))[:, 1:split]
            energy = samples * 0.01 + (coefficients[:, 1:split] ** 2).sum(1, keepdims=True)
            penalty[:, 1:split] = (1 + determined.sum(1, keepdims=True)) / energy
        move, last_gradient, last_size = np.zeros((3, *penalty.shape), f32)
        for _ in range(steps):
            errors = y - rate
            gradient = np.hstack([errors @ shared, (own @ errors[..., None])[..., 0]])
            gradient -= penalty * coefficients
            ascent = (inverse @ gradient[..., None])[..., 0]
            turn = row_dot(ascent, gradient - last_gradient).clip(0) / (last_size + f32(1e-6))
            move, last_gradient, last_size = (
                ascent + turn * move,
                gradient,
                row_dot(ascent, gradient),
            )
            change = predict(shared, own, move)
            step, rate = _line_search(
                z, rate, change, row_dot(gradient, move), row_dot(penalty * move, move)
            )
            z += step * change
            coefficients += step * move
    return coefficients


def _hessian(shared: np.ndarray, own: np.ndarray, rate: np.ndarray) -> np.ndarray:
    """From samples drawn mostly by their rate, so that its cost does not grow with their number."""
    chance = rate + 0.3 * rate.mean()
    total = np.cumsum(chance, dtype=float)
    draws = np.arange(1000 + 12 * shared.shape[1])
    rows = np.searchsorted(total, (draws + draws * _GOLDEN % 1) * (total[-1] / draws.size))
    features = np.hstack([shared[rows], own[:, rows].T])
    features *= np.sqrt(rate[rows] / chance[rows] * f32(total[-1] / draws.size))[:, None]
    return features.T @ features


def _line_search(
    z: np.ndarray, rate: np.ndarray, change: np.ndarray, slope: np.ndarray, ridge: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Newton's step along `change`, shortened wherever it overshoots. Returns it and the rates.

    `slope` and `ridge` are the objective's slope and the penalty's curvature along the line.
    """
    step = slope / (row_dot(rate * change, change) + ridge + f32(1e-12))
    for attempts_left in range(_ATTEMPTS, -1, -1):
        new_rate = np.exp((z + step * change).clip(-40, 20))
        overshoot = (
            (row_dot(new_rate - rate, change) + step * ridge) * slope / (slope**2 + f32(1e-6))
        )
        if not attempts_left or (overshoot < 1.5).all():
            break
        shorter = overshoot.clip(1, 25) ** -0.5 if attempts_left > 1 else f32(0)
        step = np.where(overshoot < 1.5, step, step * shorter)
    return step, new_rate
