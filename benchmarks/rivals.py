"""The estimators that are compared. Each takes x and y, and returns (sources, targets) weights."""

import warnings
from collections.abc import Callable

import numpy as np
from scipy.optimize import linprog, minimize
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import ElasticNetCV, LassoCV, RidgeCV

from smoothbayes import OptimalRegressor
from smoothbayes.theory import Distribution, Laplace

_PATH = {"cv": 5, "alphas": 20, "eps": 1e-2}


def optimal(x: np.ndarray, y: np.ndarray, **options: object) -> np.ndarray:
    return OptimalRegressor(**options).fit(x, y).coef_.T


def ridge(x: np.ndarray, y: np.ndarray, per_target: bool = False) -> np.ndarray:
    """One penalty for all targets is the more accurate where the targets are alike."""
    return RidgeCV(np.logspace(-3, 4, 30), alpha_per_target=per_target).fit(x, y).coef_.T


def lasso(x: np.ndarray, y: np.ndarray) -> np.ndarray:
    return _each(lambda target: LassoCV(**_PATH).fit(x, target).coef_, y)


def elastic_net(x: np.ndarray, y: np.ndarray) -> np.ndarray:
    return _each(lambda t: ElasticNetCV(l1_ratio=[0.2, 0.6, 1], **_PATH).fit(x, t).coef_, y)


def maximum_likelihood(x: np.ndarray, y: np.ndarray, noise: Distribution) -> np.ndarray:
    """Exact for Laplace noise. For other noise, the local maximum nearest to least squares."""
    if isinstance(noise, Laplace):
        return _each(lambda target: _least_absolute(x, target), y)
    basis, triangle = np.linalg.qr(x)
    mixture = noise.as_mixture()

    def loss(weights: np.ndarray, target: np.ndarray) -> tuple[float, np.ndarray]:
        log_density, score = mixture.smoothed(target - basis @ weights, 0)
        return -log_density.sum(), score @ basis

    found = _each(lambda t: minimize(loss, t @ basis, (t,), "L-BFGS-B", jac=True).x, y)
    return np.linalg.solve(triangle, found)


def laplace_map(x: np.ndarray, y: np.ndarray) -> np.ndarray:
    """The posterior mode where noise and prior are Laplace of one scale."""
    rows, zeros = np.vstack([x, np.eye(x.shape[1])]), np.zeros(x.shape[1])
    return _each(lambda target: _least_absolute(rows, np.r_[target, zeros]), y)


def _least_absolute(x: np.ndarray, y: np.ndarray) -> np.ndarray:
    """By the dual linear programme, whose multipliers are the weights."""
    dual = linprog(-y, A_eq=x.T, b_eq=np.zeros(x.shape[1]), bounds=(-1, 1), method="highs-ipm")
    return -dual.eqlin.marginals


def _each(fit: Callable[[np.ndarray], np.ndarray], y: np.ndarray) -> np.ndarray:
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        return np.column_stack([fit(target) for target in y.T])


def relative_error(weights: np.ndarray, truth: np.ndarray) -> float:
    """Squared error as a share of the true weights' power, on the targets that both have."""
    targets = min(weights.shape[1], truth.shape[1])
    weights, truth = weights[:, :targets], truth[:, :targets]
    return float(((weights - truth) ** 2).sum() / (truth**2).sum())
