import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import norm

from smoothbayes.inference.kernels import (
    component_likelihoods,
    matching_precision,
    smoothed_mixture,
)

f32 = np.float32
MEANS, VARIANCES = f32([0, 2, -3]), f32([0, 0.5, 4])
WEIGHTS = f32([0.7, 0.2, 0.1])


def log_density(x, blur):
    return np.log(norm.pdf(x[..., None], MEANS, np.sqrt(VARIANCES + blur[..., None])) @ WEIGHTS)


@given(st.integers(0, 1000), st.integers(1, 600), st.booleans())
def test_smoothed_mixture_gives_the_density_and_its_derivatives(seed, columns, one_blur_a_row):
    rng = np.random.default_rng(seed)
    x = rng.normal(0, 3, (2, columns)).astype(f32)
    blur = rng.uniform(0.1, 2, (2, 1 if one_blur_a_row else columns)).astype(f32)
    weights = np.repeat(WEIGHTS[:, None], columns, 1)
    peak, total, score, curvature = smoothed_mixture(x, blur, weights, MEANS, VARIANCES)
    below, at, above = (log_density(x + step, blur) for step in np.array([-1e-3, 0, 1e-3]))
    np.testing.assert_allclose(peak + np.log(total / np.sqrt(2 * np.pi)), at, atol=1e-4)
    np.testing.assert_allclose(score, (below - above) / 2e-3, atol=1e-3)
    np.testing.assert_allclose(curvature, (2 * at - below - above) / 1e-6, atol=5e-3)


def test_likelihoods_keep_their_ratios_far_in_the_tail():
    x, blur = f32([0.3, 1e4]), f32([1, 1])
    near, far = component_likelihoods(x, blur, MEANS, VARIANCES).T
    expected = norm.pdf(0.3, MEANS, np.sqrt(VARIANCES + 1))
    np.testing.assert_allclose(near / near.sum(), expected / expected.sum(), rtol=1e-4)
    assert far[2] / far.sum() == 1


@given(st.floats(0.01, 1000))
def test_matching_precision_recovers_a_gaussian_prior(gamma):
    a = np.random.default_rng(0).lognormal(size=(1, 200)).astype(f32)
    found = matching_precision(a, 1 / (1 / a + f32(gamma)), f32([1e-3]))
    np.testing.assert_allclose(found, gamma, rtol=1e-2)
