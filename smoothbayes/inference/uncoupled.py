"""Each target from shared covariates and from regressors of its own, without the other neurons.

`shared` is (samples, M) with orthonormal columns, of which the first is constant. `own` is
(targets, H, samples), and `y` (targets, samples). A fit returns (targets, M + H) coefficients.
"""

import numpy as np

from smoothbayes.inference.problem import Problem
from smoothbayes.inference.ridge import additive_ridge

_NEWTON_STEPS, _HALVINGS = 7, 5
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
    """Newton's method, with a ridge on the covariates whose strength each target learns."""
    samples, split = shared.shape
    coefficients = np.zeros((len(y), split + own.shape[1]), f32)
    coefficients[:, 0] = np.log((y.sum(1) + 0.5) / samples) / shared[0, 0]
    penalty = np.full(coefficients.shape, _OWN_PENALTY, f32)
    penalty[:, 0], penalty[:, 1:split] = 1e-3 / samples, 20 / samples
    z = predict(shared, own, coefficients)
    rate = np.exp(z)
    for _ in range(_NEWTON_STEPS):
        errors = y - rate
        gradient = np.hstack([errors @ shared, (own @ errors[..., None])[..., 0]])
        gradient -= penalty * coefficients
        hessians = np.stack([_hessian(shared, *row) for row in zip(own, y, rate, strict=True)])
        inverse = np.linalg.inv(hessians + penalty[:, None] * np.eye(len(gradient.T)))
        move = (inverse @ gradient[..., None])[..., 0].astype(f32)
        change = predict(shared, own, move)
        step, z, rate = _line_search(y, z, rate, change, penalty, coefficients, move)
        coefficients += step * move
        covariates = np.s_[:, 1:split]
        determined = 1 - (penalty * np.einsum("tii->ti", inverse))[covariates]
        energy = samples * 0.01 + (coefficients[covariates] ** 2).sum(1, keepdims=True)
        penalty[covariates] = (1 + determined.sum(1, keepdims=True)) / energy
    return coefficients


def _hessian(shared: np.ndarray, own: np.ndarray, y: np.ndarray, rate: np.ndarray) -> np.ndarray:
    """From samples drawn by their weight in it, so that its cost does not grow with the recording.

    Half of the weight is the count, which keeps a step tame where the rate is still far too low.
    """
    weight = np.cumsum(rate + y, dtype=float) / 2
    draws = np.arange(1000 + 12 * shared.shape[1])
    places = (draws + draws * _GOLDEN % 1) * (weight[-1] / draws.size)
    rows = np.searchsorted(weight, places)
    features = np.hstack([shared[rows], own[:, rows].T])
    return features.T @ features * (weight[-1] / draws.size)


def _line_search(
    y: np.ndarray,
    z: np.ndarray,
    rate: np.ndarray,
    change: np.ndarray,
    penalty: np.ndarray,
    coefficients: np.ndarray,
    move: np.ndarray,
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Shorten each target's step until the penalised likelihood rises. Returns (step, z, rate)."""
    step, gain = np.ones((len(y), 1), f32), np.vecdot(y, change)[:, None]
    for attempt in range(_HALVINGS + 1):
        new_z = z + step * change
        new_rate = np.exp(np.minimum(new_z, 20))
        cost = (penalty * step * move * (coefficients + step * move / 2)).sum(1, keepdims=True)
        worse = (new_rate - rate).sum(1, keepdims=True) + cost - step * gain > 0.05
        if not worse.any():
            break
        step = np.where(worse, step * f32(0.4 if attempt < _HALVINGS - 1 else 0), step)
    return step, new_z, new_rate
