import subprocess
import sys

import numpy as np
import pytest
from scipy import integrate, stats

from smoothbayes.errors import UserError
from smoothbayes.theory import Gaussian, GaussianMixture, Laplace, StudentT

NAMED = [
    (Gaussian(2.5), stats.norm(scale=np.sqrt(2.5))),
    (Laplace(0.7), stats.laplace(scale=0.7)),
    (StudentT(1, 2.0), stats.t(1, scale=2.0)),
    (StudentT(3, 0.5), stats.t(3, scale=0.5)),
    (StudentT(40), stats.t(40)),
]


@pytest.mark.parametrize(("distribution", "reference"), NAMED)
def test_smoothed_density_is_the_convolution(distribution, reference):
    x, grid = np.array([-6.0, -0.3, 0.0, 2.0]), np.linspace(-12, 12, 48001)
    kernel = stats.norm.pdf(x[:, None] - grid, scale=np.sqrt(0.3))
    expected = integrate.trapezoid(kernel * reference.pdf(grid), grid)
    assert distribution.smoothed_density(x, 0.3) == pytest.approx(expected, rel=1e-4)
    assert distribution.smoothed_density(x, 0) == pytest.approx(reference.pdf(x), rel=1e-4)


@pytest.mark.parametrize(("distribution", "reference"), NAMED)
def test_samples_follow_the_distribution(distribution, reference):
    draws = distribution.sample(np.random.default_rng(0), (50, 100))
    assert stats.kstest(draws.ravel(), reference.cdf).pvalue > 0.01


@pytest.mark.parametrize(("distribution", "reference"), NAMED)
def test_the_small_mixture_is_close_enough_to_fit_with(distribution, reference):
    mixture = distribution.as_mixture()
    assert len(mixture.weights) <= 24
    assert mixture.fisher(0.05) == pytest.approx(distribution.fisher(0.05), rel=5e-3)
    if np.isfinite(distribution.variance):
        assert distribution.variance == pytest.approx(reference.var())
        assert mixture.variance == pytest.approx(reference.var(), rel=0.01)


@pytest.mark.parametrize(
    ("distribution", "information"),
    [
        (Gaussian(4), 1 / 4),
        (Laplace(2), 1 / 4),
        (StudentT(1), 1 / 2),
        (StudentT(5, 2), 6 / 8 / 4),
        (GaussianMixture([0.5, 0.5], [0, 0], [0, 1]), np.inf),
    ],
)
def test_fisher_information_without_smoothing(distribution, information):
    assert distribution.fisher(0) == pytest.approx(information, rel=1e-5)


def test_components_far_apart_in_scale_and_place_are_all_resolved():
    weights, variances = np.array([0.2, 0.3, 0.5]), np.array([0, 1e-6, 1e6])
    mixture = GaussianMixture(weights, [0, 1, 1e5], variances)
    assert mixture.fisher(1e-12) == pytest.approx(weights @ (1 / (variances + 1e-12)), rel=1e-9)


@pytest.mark.parametrize("variance", [1e-3, 0.1, 10])
def test_mmse_and_fisher_information_agree(variance):
    mixture = GaussianMixture([0.8, 0.15, 0.05, 0], [0, 1, -4, 9], [0, 0.1, 1.5, 1])
    expected = variance - variance**2 * mixture.fisher(variance)
    assert mixture.mmse(variance) == pytest.approx(expected, rel=1e-6)


def test_mixture_samples_have_its_moments_and_its_point_mass():
    mixture = GaussianMixture([0.75, 0.25], [0, 4], [0, 1])
    draws = mixture.sample(np.random.default_rng(0), 100_000)
    assert (mixture.mean, mixture.variance) == (1, 3.25)
    assert [draws.mean(), draws.var(), np.mean(draws == 0)] == pytest.approx([1, 3.25, 0.75], 0.02)


@pytest.mark.parametrize(
    ("build", "cause"),
    [
        (lambda: Gaussian(-1), "variance"),
        (lambda: Laplace(0), "scale"),
        (lambda: StudentT(np.nan), "df"),
        (lambda: GaussianMixture([0.5, 0.5], [0], [1, 1]), "one length"),
        (lambda: GaussianMixture([0.5, 0.6], [0, 0], [1, 1]), "sum to 1"),
        (lambda: GaussianMixture([1], [0], [-1]), "negative"),
        (lambda: GaussianMixture([1], [np.inf], [1]), "finite"),
        (lambda: GaussianMixture([1], [0], [0]).smoothed_density(0, 0), "point mass"),
    ],
)
def test_bad_arguments_are_named(build, cause):
    with pytest.raises(UserError, match=cause):
        build()


def test_importing_the_theory_does_not_load_scipy():
    script = "import sys, smoothbayes.theory; sys.exit('scipy' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", script]).returncode == 0
