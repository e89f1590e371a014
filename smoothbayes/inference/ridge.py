"""The ridge fit that maximises the evidence, which is the iteration's start and its yardstick."""

import numpy as np

from smoothbayes.inference.problem import Problem
from smoothbayes.inference.spectrum import Spectrum

_PENALTIES = np.geomspace(1e-6, 1e3, 37, dtype=np.float32)  # in mean eigenvalues
_LEAST_WHEN_CROWDED = 0.1
_AS_GOOD = 2.0  # twice the log evidence: among fits this close, the tamest is taken


def _grid(spectrum: Spectrum) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The penalties, 1 / (eigenvalue + penalty), and each penalty's log determinant."""
    values = spectrum.values[:, None]
    penalties = _PENALTIES * values.mean()
    return penalties, 1 / (values + penalties), np.log1p(values / penalties).sum(0)


def _tamest(cost: np.ndarray) -> np.ndarray:
    good = cost <= cost.min(1, keepdims=True) + _AS_GOOD
    return cost.shape[1] - 1 - good[:, ::-1].argmax(1)


def additive_ridge(
    problem: Problem, targets: np.ndarray | None, moments: np.ndarray, power: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Each target's penalty and noise variance, from V'X'y (`moments`) and y'y (`power`)."""
    spectrum, power = problem.spectrum, power[:, None]
    penalties, inverse, determinant = _grid(spectrum)
    if problem.layout.own == "excluded" and targets is not None:
        # The target is a multiple of its own column, so a Schur complement fits it to the rest.
        shares = spectrum.squares[targets]
        own = penalties * (shares @ inverse) + spectrum.unseen[targets, None]
        rest = shares * spectrum.values @ inverse
        left = power * penalties * rest / (own * spectrum.diagonal[targets, None] + 1e-30)
        determinant = determinant + np.log(own + 1e-30)
    else:
        left = power - moments**2 @ inverse
    left = np.maximum(left, 1e-6 * power + 1e-12)
    cost = problem.freedom * np.log(left) + determinant
    if spectrum.values.size > 0.8 * problem.freedom:  # a fit can then interpolate anything
        cost[:, _PENALTIES < _LEAST_WHEN_CROWDED] = np.inf
    best = _tamest(cost)
    return penalties[best], left[np.arange(len(left)), best] / problem.freedom


def known_noise_ridge(spectrum: Spectrum, tau: np.ndarray, b: np.ndarray) -> np.ndarray:
    """Each target's penalty, for a likelihood with precision tau X'X and linear term V b."""
    penalties, inverse, determinant = _grid(spectrum)
    return penalties[_tamest(determinant - (b**2 / tau) @ inverse)]
