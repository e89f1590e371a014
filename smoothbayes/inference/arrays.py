"""A whole fit of plain arrays: standardise, run the pilot, fit, and return to the arrays' units."""

from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import ArrayLike

from smoothbayes.inference.conclusion import Conclusion
from smoothbayes.inference.design import Design, reciprocal
from smoothbayes.inference.fitting import fit_targets
from smoothbayes.inference.model import Pooling, typical_log
from smoothbayes.inference.noise import Noise
from smoothbayes.inference.pilot import Choices, Pilot, run_pilot
from smoothbayes.inference.pooling import Trend
from smoothbayes.inference.prior import Prior
from smoothbayes.inference.problem import Layout, Problem, Responses, log_ceiling
from smoothbayes.inference.spectrum import decompose
from smoothbayes.inference.threads import reproducible
from smoothbayes.theory import Distribution, GaussianMixture


@dataclass(frozen=True)
class ArrayFit:
    coef: np.ndarray  # (targets, features)
    coef_std: np.ndarray
    intercept: np.ndarray  # (targets,)
    ceiling: np.ndarray  # (targets,): the greatest log rate that counts are predicted to have
    pilot: Pilot
    conclusion: Conclusion
    gain: np.ndarray  # (targets, features): from standardised weights to the arrays' units


def standardise(
    values: np.ndarray, centre: bool, variance: float
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Columns as float32 with this `variance`, their means, and what they were divided by.

    A column that is constant, to rounding, becomes zeros and has a scale of 0.
    """
    mean = values.mean(0, dtype=float) if centre else np.zeros(values.shape[1])
    centred = values - mean
    spread = np.sqrt(np.einsum("pn,pn->n", centred, centred) / len(values))
    precision = np.finfo(values.dtype if values.dtype.kind == "f" else float).eps
    scale = np.where(spread > 4 * precision * np.abs(mean), spread / np.sqrt(variance), 0)
    factor = reciprocal(scale)
    return np.multiply(centred, factor, dtype=np.float32, casting="same_kind"), mean, scale


@reproducible()
def fit_arrays(
    x: np.ndarray,
    y: np.ndarray,
    groups: ArrayLike | None,
    noise: str | Distribution,
    prior: str | Distribution,
    fit_intercept: bool,
    shared_modes: str,
    smoothing: str,
    dale: bool,
    random_state: int,
) -> ArrayFit:
    """`x` is (samples, features) and `y` (samples, targets). The rest is as in OptimalRegressor."""
    counts = noise == "poisson"
    inputs, x_mean, x_scale = standardise(x, fit_intercept, 1 / x.shape[1])
    design = Design.dense(inputs)
    codes = _group_codes(groups, (y.shape[1], x.shape[1]))
    layout = Layout(
        x_scale, groups=codes, skew=design.skew() if counts and smoothing == "design" else None
    )
    # A noise that is given, or is held at one q0, must be in the same units for every target.
    common = None
    if not counts and isinstance(noise, Distribution):
        common = float(np.sqrt(np.mean((y - fit_intercept * y.mean(0)) ** 2))) or 1.0

    def responses(targets: np.ndarray) -> Responses:
        return _responses(targets, y[:, targets], counts, fit_intercept, common)

    freedom = len(x) - fit_intercept
    problem = Problem(
        design, decompose(design), layout, y.shape[1], responses, freedom, counts, fit_intercept
    )
    choices = Choices(shared_modes=shared_modes, dale=dale, seed=random_state)
    pilot = run_pilot(problem, _with_given(choices, problem, noise, prior, common))
    model = pilot.frozen(smoothing, design)
    estimates = fit_targets(problem, model)
    weights = Conclusion(layout, model, estimates, problem.spectrum.vectors[:, : pilot.dominant])
    gain = layout.gain(estimates.scale)
    coef = weights.mean * gain
    level = estimates.location if counts else y.mean(0, dtype=float)
    intercept = fit_intercept * (level - coef @ x_mean)
    ceiling = log_ceiling(y.T)[:, 0] if counts else np.zeros(y.shape[1])
    coef_std = np.sqrt(weights.variance) * gain
    return ArrayFit(coef, coef_std, intercept, ceiling, pilot, weights, gain)


def _responses(
    targets: np.ndarray, y: np.ndarray, counts: bool, centre: bool, common: float | None
) -> Responses:
    if counts:
        values = np.ascontiguousarray(y.T, np.float32)
        return Responses(targets, values, np.ones(len(values)), np.zeros_like(values))
    values, _, scale = standardise(y, centre, 1.0)
    if common:
        values, scale = values * (scale / common).astype(np.float32), np.full_like(scale, common)
    return Responses(targets, np.ascontiguousarray(values.T), scale)


def _group_codes(groups: ArrayLike | None, shape: tuple[int, int]) -> tuple[np.ndarray, ...]:
    if groups is None:
        return ()
    labels = np.atleast_2d(groups)
    if labels.shape != shape:
        raise ValueError(f"groups must be (targets, features) = {shape}, not {labels.shape}")
    return (np.unique(labels, return_inverse=True)[1].reshape(shape),)


def _with_given(
    choices: Choices,
    problem: Problem,
    noise: str | Distribution,
    prior: str | Distribution,
    common: float | None,
) -> Choices:
    """Bring the distributions that the user gave into standard units."""
    if isinstance(noise, str):
        choices = replace(choices, noise=noise)
    else:
        choices = replace(choices, noise=Noise.fixed(_scaled(noise, 1 / (common or 1.0))))
    if isinstance(prior, str):
        return choices
    scale, target = problem.layout.source_scale, typical_log(problem.responses(np.arange(1)).scale)
    mixture = _scaled(prior, np.exp(typical_log(scale) - target))
    pooling = Pooling(1.0, Trend(0.0, -1.0, 1e-9), target, reach=30.0)
    return replace(choices, prior=Prior.fixed(mixture, scale.size), pooling=pooling)


def _scaled(distribution: Distribution, factor: float) -> GaussianMixture:
    mixture = distribution.as_mixture()
    return GaussianMixture(mixture.weights, mixture.means * factor, mixture.variances * factor**2)
