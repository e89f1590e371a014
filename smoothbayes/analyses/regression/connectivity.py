"""From every target's estimates to the labelled result, in the data's units."""

import numpy as np
import pandas as pd
import xarray as xr

from smoothbayes.analyses.labels import label
from smoothbayes.analyses.regression.distributions import stored_model
from smoothbayes.analyses.regression.setup import filter_basis, make_layout
from smoothbayes.inference.calls import Calls, weigh_pairs
from smoothbayes.inference.conclusion import Conclusion
from smoothbayes.inference.discoveries import call_edges
from smoothbayes.inference.iteration import Estimates
from smoothbayes.inference.prior import Cavities, logistic
from smoothbayes.inference.signs import excitatory_probability
from smoothbayes.settings.regression import LaggedSettings, RegressionSettings

_POWER = 0.84  # error bars beyond the threshold at which four real edges in five are called
_DESCRIBED = ("samples", "bin_width", "noise", "shared_modes", "covariates")
f32 = np.float32


def conclude(
    settings: RegressionSettings,
    neurons: pd.DataFrame,
    distributions: xr.Dataset,
    estimates: Estimates,
) -> Conclusion:
    skew = distributions["model_skew"].values if "model_skew" in distributions else None
    poisson = distributions.attrs["noise"] == "poisson"
    layout = make_layout(settings, neurons, distributions["model_scale"].values, poisson, skew)
    modes = distributions["eigenvector"][:, : distributions.attrs["dominant_modes"]].values
    return Conclusion(layout, stored_model(distributions), estimates, modes)


def describe(
    settings: RegressionSettings, neurons: pd.DataFrame, conclusion: Conclusion, attrs: dict
) -> xr.Dataset:
    """`attrs` are those of the distributions."""
    directed, basis = isinstance(settings, LaggedSettings), filter_basis(settings)
    layout, estimates = conclusion.layout, conclusion.estimates
    gain = _gain(settings, conclusion)
    pairs = gain > 0
    z = layout.by_basis(estimates.r / np.sqrt(estimates.a)) * pairs[:, None]
    z = _one_for_each_pair(z, settings)
    calls, verdicts = call_pairs(z, pairs, layout.groups, attrs["freedom"], settings, settings.dale)
    sizes = {
        name: _one_for_each_pair(values * gain, settings).astype(f32)
        for name, values in _sizes(conclusion, calls, z[:, 0], verdicts["significant"]).items()
    }
    sizes["detectable"][~pairs] = np.nan
    variables = {name: values.T for name, values in (sizes | verdicts).items()}
    result = label(variables | {"converged": estimates.converged}, neurons)
    if directed:
        result["excitatory"] = "source", excitatory_probability(conclusion.prior)
    if len(basis) > 1:
        filters = basis / basis[:, 0].sum() @ (layout.by_basis(conclusion.mean) * gain[:, None])
        result["filter"] = ("source", "target", "lag"), filters.transpose(2, 0, 1)
        result["lag"] = "lag", np.arange(1, len(basis) + 1) * attrs["bin_width"], {"units": "s"}
    for name in result.data_vars.keys() & {*sizes, "filter"}:
        result[name].attrs["units"] = _units(attrs, directed)
    return result.assign_attrs(
        {name: attrs[name] for name in _DESCRIBED},
        kind=settings.kind,
        directed=int(directed),
        null_width=calls.null_width,
        null_rank=calls.rank,
    )


def weights_alone(settings: RegressionSettings, conclusion: Conclusion) -> np.ndarray:
    """The result's `weight`, without the cost of the calls."""
    gain = _gain(settings, conclusion)
    return _one_for_each_pair(conclusion.mean[:, : len(gain)] * gain, settings).T


def call_pairs(
    z: np.ndarray,
    pairs: np.ndarray,
    groups: tuple[np.ndarray, ...],
    freedom: int,
    settings: RegressionSettings,
    dale: bool,
) -> tuple[Calls, dict[str, np.ndarray]]:
    """From `z` (target, basis, source), the calls and the result's (target, source) verdicts."""
    cavities = Cavities(np.ascontiguousarray(z), np.broadcast_to(f32(1), z.shape), pairs, groups)
    calls = weigh_pairs(cavities, freedom, isinstance(settings, LaggedSettings), dale)
    score = _one_for_each_pair(calls.log_odds, settings)
    score = np.where(pairs, score, score.min() - 1)
    false_sign_rate = np.where(pairs, _one_for_each_pair(calls.false_sign_rate, settings), 1)
    return calls, {
        "score": score,
        "significant": call_edges(np.where(pairs, logistic(-score), 1), settings.false_calls),
        "probability": (logistic(score) * pairs).astype(f32),
        "false_sign_rate": false_sign_rate.astype(f32),
    }


def _one_for_each_pair(values: np.ndarray, settings: RegressionSettings) -> np.ndarray:
    """An undirected analysis averages a pair's two directions."""
    return values if isinstance(settings, LaggedSettings) else (values + values.T) / 2


def _gain(settings: RegressionSettings, conclusion: Conclusion) -> np.ndarray:
    """(target, source): from the first coefficient to `weight`. It is 0 for an untested pair."""
    layout, scale = conclusion.layout, conclusion.estimates.scale
    varies = (scale > 0) & (layout.source_scale > 0)
    pairs = layout.pairs(np.arange(len(scale))) & varies[:, None]
    if isinstance(settings, LaggedSettings):
        return (pairs * layout.gain(scale) * filter_basis(settings)[:, 0].sum()).astype(f32)
    return pairs * f32(len(scale) ** -0.5)


def _sizes(
    conclusion: Conclusion, calls: Calls, z: np.ndarray, significant: np.ndarray
) -> dict[str, np.ndarray]:
    """(target, source) arrays for the first basis function, which carries a filter's whole sum."""
    estimates, first = conclusion.estimates, np.s_[:, : len(z)]
    weight, modes = conclusion.mean[first], estimates.shared[first]
    private = np.divide(calls.private, z, out=np.ones_like(z), where=z != 0)
    bars = (_threshold(calls, significant) + _POWER) * calls.widths
    return {
        "weight": weight,
        "weight_sd": np.sqrt(conclusion.variance[first]),
        "shared": modes + (weight - modes) * (1 - private),
        "raw": estimates.r[first] + modes,
        "raw_sd": np.sqrt(estimates.a[first] + estimates.shared_variance[first]),
        "detectable": bars * np.sqrt(estimates.a[first]),
    }


def _threshold(calls: Calls, significant: np.ndarray) -> float:
    """In null widths, what a pair needed to be called. A lone edge must pass every null pair."""
    lone = np.sqrt(2 * np.log(20 * significant.size))
    if not significant.any():
        return float(lone)
    weakest = np.quantile(np.abs(calls.private / calls.widths)[significant], 0.02)
    return float(np.clip(weakest, 2, lone))


def _units(attrs: dict, directed: bool) -> str:
    if not directed:
        return "standard deviations of the target per standard deviation of the source"
    if attrs["noise"] == "poisson":
        return "change in the target's log rate per source spike"
    unit = attrs["activity_unit"] or "unit"
    return f"target {unit} per source {unit}"
