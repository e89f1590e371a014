import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from smoothbayes.errors import UserError
from smoothbayes.theory import (
    Gaussian,
    GaussianMixture,
    Laplace,
    StudentT,
    ridge_error,
    solve_design_scalars,
    solve_scalars,
)

SPARSE = GaussianMixture([0.8, 0.2], [0, 0], [0, 5])


def learned_mixture(rng):
    sizes = 10 ** rng.uniform(-5, 1) * 1.6 ** np.arange(20)
    means = np.r_[0, sizes, -sizes]
    return GaussianMixture(rng.dirichlet(np.r_[3, np.full(40, 0.1)]), means, (0.3 * means) ** 2)


def iterate(noise, prior, alpha, q0):
    for _ in range(400):
        q0 = prior.mmse(1 / (alpha * noise.fisher(q0)))
    return q0


@pytest.mark.parametrize("alpha", [0.01, 0.5, 1, 3, 1e6])
def test_gaussian_case_is_ridge(alpha):
    noise, prior = Gaussian(0.3), Gaussian(2)
    scalars = solve_scalars(noise, prior, alpha)
    assert scalars.q0 == pytest.approx(ridge_error(noise, prior, alpha), rel=1e-7)
    assert scalars.a == pytest.approx((0.3 + scalars.q0) / alpha, rel=1e-7)
    assert (scalars.least_a, scalars.least_q0) == (scalars.a, scalars.q0)


def test_many_samples_reach_the_cramer_rao_bound():
    assert solve_scalars(StudentT(3), Laplace(), 1e6).q0 == pytest.approx(1.5e-6, rel=1e-4)


@pytest.mark.parametrize("alpha", [0.2, 0.28, 0.34, 0.37, 0.5])
def test_both_solutions_are_those_of_plain_iteration(alpha):
    noise = Gaussian(1e-6)
    scalars = solve_scalars(noise, SPARSE, alpha)
    assert scalars.q0 == pytest.approx(iterate(noise, SPARSE, alpha, SPARSE.variance), rel=1e-4)
    assert scalars.least_q0 == pytest.approx(iterate(noise, SPARSE, alpha, 1e-12), rel=1e-4)
    assert (scalars.q0 > 1000 * scalars.least_q0) == (alpha in (0.28, 0.34))


@settings(max_examples=25, deadline=None, derandomize=True)
@given(seed=st.integers(0, 10**6), decades=st.floats(-2, 6), noise_decades=st.floats(-4, 4))
def test_learned_mixtures_solve_the_equations(seed, decades, noise_decades):
    prior, alpha = learned_mixture(np.random.default_rng(seed)), 10**decades
    noise = StudentT(4, 10**noise_decades)
    scalars = solve_scalars(noise, prior, alpha)
    for a, q0 in ((scalars.a, scalars.q0), (scalars.least_a, scalars.least_q0)):
        assert a * noise.fisher(q0) * alpha == pytest.approx(1, rel=1e-5)
        assert a**2 * prior.fisher(a) == pytest.approx(a - q0, rel=1e-5)
    assert 0 <= scalars.least_q0 <= scalars.q0 <= ridge_error(noise, prior, alpha) * (1 + 1e-6)


def test_a_change_of_units_scales_the_solution():
    plain = solve_scalars(Laplace(1), Laplace(2), 1.5)
    scaled = solve_scalars(Laplace(1e-7), Laplace(2e-7), 1.5)
    assert [scaled.a * 1e14, scaled.q0 * 1e14] == pytest.approx([plain.a, plain.q0], rel=1e-6)


def test_point_masses_alone_are_solved():
    nothing = GaussianMixture([1], [0], [0])
    assert solve_scalars(Gaussian(), nothing, 2).q0 == 0
    assert solve_design_scalars(Gaussian(), nothing, np.ones(5), 10).error == 0
    assert solve_scalars(nothing, Gaussian(), 0.25).q0 == pytest.approx(0.75)
    assert solve_scalars(nothing, Gaussian(), 2).q0 < 1e-11


@pytest.mark.parametrize("samples", [200, 800])
def test_an_independent_design_gives_the_closed_form(samples):
    x = np.random.default_rng(0).normal(size=(samples, 400)) / 20
    design = solve_design_scalars(Laplace(), SPARSE, np.linalg.eigvalsh(x.T @ x), samples)
    closed = solve_scalars(Laplace(), SPARSE, samples / 400)
    expected = [closed.a, closed.q0, closed.q0]
    assert [design.a, design.q0, design.error] == pytest.approx(expected, rel=0.02)


def test_a_gaussian_design_has_the_posterior_variance_as_its_error():
    eigenvalues = np.geomspace(1e-3, 1e3, 50)
    design = solve_design_scalars(Gaussian(0.5), Gaussian(2), eigenvalues, 120)
    assert design.error == pytest.approx(np.mean(1 / (1 / 2 + eigenvalues / 0.5)), rel=1e-6)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ((Laplace(), Laplace(), 0), "alpha"),
        ((Laplace(), StudentT(2), 1), "finite variance"),
        (("laplace", Laplace(), 1), "noise must be a distribution"),
    ],
)
def test_bad_arguments_are_named(arguments, cause):
    with pytest.raises(UserError, match=cause):
        solve_scalars(*arguments)
