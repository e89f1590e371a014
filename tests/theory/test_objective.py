import numpy as np
import pytest
from scipy.optimize import linprog, minimize

from smoothbayes.errors import UserError
from smoothbayes.theory import (
    Gaussian,
    GaussianMixture,
    Laplace,
    StudentT,
    map_error,
    map_loss,
    ml_error,
    optimal_loss,
    optimal_regularizer,
    ridge_error,
    solve_scalars,
)

X = np.linspace(-4, 4, 17)
SKEWED = GaussianMixture([0.8, 0.15, 0.05], [0, 1, -3], [0, 0.2, 2])


@pytest.mark.parametrize("distribution", [Laplace(), StudentT(3), SKEWED])
def test_loss_and_regularizer_are_the_literal_conjugates(distribution):
    u, smoothing = np.linspace(-12, 12, 24001), 0.4
    inner = u**2 / 2 + smoothing * np.log(distribution.smoothed_density(u, smoothing))
    literal = (X[:, None] * u - inner).max(1) - X**2 / 2
    assert optimal_loss(distribution, smoothing)(X) == pytest.approx(literal, abs=1e-6)
    sigma = optimal_regularizer(distribution, a=smoothing, q0=0.1)
    assert sigma(X) == pytest.approx(literal * 0.1 / smoothing, abs=1e-6)
    slope = (sigma(X + 1e-6) - sigma(X - 1e-6)) / 2e-6
    assert sigma.derivative(X) == pytest.approx(slope, abs=1e-6)


@pytest.mark.parametrize("alpha", [0.3, 5])
def test_gaussian_case_is_ridge_with_the_ratio_of_variances(alpha):
    noise, prior = Gaussian(0.5), Gaussian(2)
    scalars = solve_scalars(noise, prior, alpha)
    rho = optimal_loss(noise, scalars.q0)
    sigma = optimal_regularizer(prior, scalars.a, scalars.q0)
    assert rho(X) - rho(0) == pytest.approx(scalars.q0 * X**2 / (2 * 0.5))
    assert sigma(X) - sigma(0) == pytest.approx(scalars.q0 * X**2 / (2 * 2))


def test_many_samples_give_map():
    noise, prior = StudentT(4), Laplace(0.5)
    scalars = solve_scalars(noise, prior, 1e7)
    sigma = optimal_regularizer(prior, scalars.a, scalars.q0)
    assert optimal_loss(noise, scalars.q0)(X) / scalars.q0 == pytest.approx(
        map_loss(noise)(X), abs=1e-3
    )
    assert sigma(X) / scalars.q0 == pytest.approx(map_loss(prior)(X), abs=1e-3)


def test_shapes_are_kept_and_far_tails_stay_linear():
    rho = optimal_loss(Laplace(2), 0.5)
    assert rho(np.ones((2, 3))).shape == (2, 3)
    assert rho(1.0).shape == ()
    assert rho.derivative([-1e4, 1e4]) == pytest.approx([-0.25, 0.25])


def test_point_masses_forbid_values_beyond_them():
    sigma = optimal_regularizer(GaussianMixture([0.5, 0.5], [-1, 1], [0, 0]), 0.3, 0.1)
    assert np.isinf(sigma([-2, 0.5, 2])).tolist() == [True, False, True]
    assert map_loss(SKEWED)(X).argmin() == 8


def laplace_problem(seed, n, samples):
    rng = np.random.default_rng(seed)
    x, w = rng.normal(size=(samples, n)) / np.sqrt(n), rng.laplace(size=n)
    return x, x @ w + rng.laplace(size=samples), w


def test_the_minimiser_has_the_error_q0():
    scalars = solve_scalars(Laplace(), Laplace(), 2)
    rho = optimal_loss(Laplace(), scalars.q0)
    sigma = optimal_regularizer(Laplace(), scalars.a, scalars.q0)
    x, y, w = laplace_problem(0, 1000, 2000)
    fit = minimize(
        lambda v: rho(y - x @ v).sum() + sigma(v).sum(),
        np.zeros(len(w)),
        jac=lambda v: sigma.derivative(v) - x.T @ rho.derivative(y - x @ v),
        method="L-BFGS-B",
    )
    assert np.mean((fit.x - w) ** 2) == pytest.approx(scalars.q0, rel=0.1)


def test_ml_and_map_errors_match_linear_programmes():
    errors = []
    for seed in range(30):
        x, y, w = laplace_problem(seed, 60, 180)
        problems = (x, y), (np.vstack([x, np.eye(60)]), np.r_[y, np.zeros(60)])
        duals = [linprog(-b, A_eq=a.T, b_eq=np.zeros(60), bounds=(-1, 1)) for a, b in problems]
        errors.append([np.mean((dual.eqlin.marginals + w) ** 2) for dual in duals])
    expected = [ml_error(Laplace(), 3), map_error(Laplace(), Laplace(), 3)]
    assert np.mean(errors, 0) == pytest.approx(expected, rel=0.1)


@pytest.mark.parametrize("alpha", [0.2, 1, 1.5, 20])
def test_baselines_have_their_closed_forms_and_lose_to_the_optimum(alpha):
    noise, prior = Gaussian(0.5), Gaussian(2)
    assert map_error(noise, prior, alpha) == pytest.approx(ridge_error(noise, prior, alpha), 1e-4)
    assert ml_error(noise, alpha) == pytest.approx(0.5 / (alpha - 1) if alpha > 1 else np.inf)
    rivals = [error(Laplace(), Laplace(), alpha) for error in (map_error, ridge_error)]
    assert solve_scalars(Laplace(), Laplace(), alpha).q0 < min(rivals)


@pytest.mark.parametrize("prior", [StudentT(3), SKEWED])
def test_map_error_refuses_a_density_that_is_not_log_concave(prior):
    with pytest.raises(UserError, match="log-concave"):
        map_error(Laplace(), prior, 2)
