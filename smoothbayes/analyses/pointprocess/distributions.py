"""The learned prior and the pilot's fit as a Dataset, and back."""

import json
from collections import Counter
from typing import Any

import numpy as np
import xarray as xr

from smoothbayes.analyses.pointprocess.setup import SpikeRegression
from smoothbayes.analyses.regression.distributions import histogram_variables, mixture_variables
from smoothbayes.inference.deconvolution import Classes, fit_weights
from smoothbayes.inference.kernels import component_likelihoods
from smoothbayes.inference.pointprocess.cavities import FilterCavities
from smoothbayes.inference.pointprocess.fitting import FilterFit
from smoothbayes.inference.pointprocess.prior import EdgePrior, FilterModel
from smoothbayes.inference.prior_learning import RATIO, WIDTH, dictionary
from smoothbayes.theory import GaussianMixture

DESIGN = "spike times"  # the attribute `design` of every store that this path writes
_LEAST_Z = 1.0  # a smaller weight cannot be told from none
_PAIR = ("neuron", "window", "target")
_FIT_DIMENSIONS = {
    "filters": _PAIR,
    "r": _PAIR,
    "sd": _PAIR,
    "population": ("regressor", "target"),
    "covariates": ("function", "target"),
}


def fit_attrs(regression: SpikeRegression) -> dict[str, Any]:
    functions = Counter[str]()
    for term in regression.terms:
        functions[term.block] += term.width
    if drift := regression.problem.drive.covariates.shape[1] - functions.total():
        functions["drift"] = drift
    return {
        "design": DESIGN,
        "samples": regression.samples,
        "bin_width": regression.timeline.step,
        "tick": regression.problem.events.tick,
        "covariates": json.dumps(functions),
        "noise": "poisson",
        "shared_modes": "dominant" if regression.population.loadings.size else "none",
    }


def to_dataset(regression: SpikeRegression, model: FilterModel, pilot: FilterFit) -> xr.Dataset:
    """`model_` and `pilot_` variables serve the fit. The rest are in the theory's units.

    There a pair has one weight, its edge's amplitude, and the noise is the unit Gaussian. So a
    weight is its z in a typical pair, times the theory's error bar sqrt(N / P).
    """
    problem, edges = regression.problem, model.edges
    shapes, curvature = problem.shapes, problem.curvature
    alpha = regression.samples / problem.events.neurons
    others = np.arange(problem.events.neurons)[:, None] != pilot.targets
    cavities = FilterCavities.of(pilot.r, pilot.sd, curvature.bursts).take(others.ravel())
    errors = ((pilot.r - np.expm1(pilot.filters)) / pilot.sd).transpose(0, 2, 1)[others]
    z = model.typical_z(shapes, cavities)
    variables = {
        **mixture_variables("noise", GaussianMixture(np.ones(1), np.zeros(1), np.ones(1))),
        **mixture_variables("prior", _prior_behind(z, alpha)),
        **histogram_variables("noise", errors),
        **histogram_variables("prior", z / np.sqrt(alpha)),
        "eigenvalue": ("mode", alpha * curvature.eigenvalues[: regression.samples]),
        "shape": (("edge_shape", "window"), shapes.curves),
        "model_shape": (("sign", "edge_shape"), edges.shapes),
        "model_size": (("sign", "edge_size"), edges.sizes),
        "model_presence": ("presence", edges.chances()[:, 0]),
        "model_background": ("background", model.background),
        "model_information": ("edge_shape", model.information),
        "model_bursts": (("neuron", "window", "other_window"), curvature.bursts),
        "model_loading": (("neuron", "shared_mode"), regression.population.loadings),
    }
    attrs = fit_attrs(regression) | {"features": problem.events.neurons}
    stored = fit_dataset(pilot)
    return xr.Dataset(variables, attrs=attrs).merge(
        stored.rename({n: f"pilot_{n}" for n in stored})
    )


def _prior_behind(z: np.ndarray, alpha: float) -> GaussianMixture:
    """Deconvolved afresh. The fit's own prior allows for huge edges that no pair shows, and they
    would hold most of the variance that a predicted error is a share of."""
    z = z.astype(np.float32)
    means = dictionary(_LEAST_Z, max(float(np.abs(z).max()) / RATIO, _LEAST_Z))
    variances = (WIDTH * means) ** 2
    weights = fit_weights(component_likelihoods(z, np.ones_like(z), means, variances))
    return GaussianMixture(weights, means / np.sqrt(alpha), variances / alpha)


def stored_model(distributions: xr.Dataset) -> FilterModel:
    shapes, sizes, presence, background, information = (
        distributions[f"model_{name}"].values
        for name in ("shape", "size", "presence", "background", "information")
    )
    edges = EdgePrior(Classes(presence[None], np.ones(1)), shapes, sizes)
    return FilterModel(background, edges, information)


def fit_dataset(fitted: FilterFit) -> xr.Dataset:
    arrays = fitted._asdict().items()
    return xr.Dataset({name: (_FIT_DIMENSIONS.get(name, "target"), x) for name, x in arrays})


def stored_fit(dataset: xr.Dataset, prefix: str = "") -> FilterFit:
    return FilterFit(*(dataset[prefix + name].values for name in FilterFit._fields))
