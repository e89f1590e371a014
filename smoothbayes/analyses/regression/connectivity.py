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
    layout = make_layout(settings, neurons, distributions["model_scale"].values, skew)
    modes = distributions["eigenvector"][:, : distributions.attrs["dominant_modes"]].values
    return Conclusion(layout, stored_model(distributions), estimates, modes)


def describe(
    settings: RegressionSettings, neurons: pd.DataFrame, conclusion: Conclusion, attrs: dict
) -> xr.Dataset:
    """`attrs` are those of the distributions."""
    directed, basis = isinstance(settings, LaggedSettings), filter_basis(settings)
    layout, estimates = conclusion.layout, conclusion.estimates
    targets = np.arange(len(neurons))
    pairs = (
        layout.pairs(targets) & (estimates.scale > 0)[:, None] & (layout.source_scale > 0)[:, None]
    )
    z = layout.by_basis(estimates.r / np.sqrt(estimates.a)) * pairs[:, None]
    if not directed:
        z = (z + z.T) / 2
    cavities = Cavities(z, np.broadcast_to(f32(1), z.shape), pairs, layout.groups)
    calls = weigh_pairs(cavities, attrs["freedom"], directed, settings.dale)
    gain = layout.gain(estimates.scale) if directed else len(neurons) ** -0.5
    gain = (gain * pairs).astype(f32)
    sizes = _sizes(conclusion, calls, z[:, 0], gain * basis[:, 0].sum())
    verdicts = {
        "score": calls.log_odds,
        "false_sign_rate": np.where(pairs, calls.false_sign_rate, 1),
    }
    if not directed:
        sizes, verdicts = (
            {n: (x + x.T) / 2 for n, x in part.items()} for part in (sizes, verdicts)
        )
    score = np.where(pairs, verdicts["score"], verdicts["score"].min() - 1)
    significant = call_edges(np.where(pairs, logistic(-score), 1), settings.false_calls)
    threshold = _threshold(calls, significant, int(pairs.sum()))
    sizes["detectable"] = np.where(
        pairs, (threshold + _POWER) * calls.widths * sizes.pop("bar"), np.nan
    )
    matrices = sizes | verdicts | {"score": score, "probability": logistic(score) * pairs}
    variables = {
        name: x.T.astype(float if name == "score" else f32) for name, x in matrices.items()
    }
    variables |= {"significant": significant.T, "converged": estimates.converged}
    if len(basis) > 1:
        filters = basis @ (layout.by_basis(conclusion.mean) * gain[:, None])
        variables["filter"] = filters.transpose(2, 0, 1)
    result = label(variables, neurons)
    if directed:
        result["excitatory"] = "source", excitatory_probability(conclusion.prior)
    if len(basis) > 1:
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


def _sizes(
    conclusion: Conclusion, calls: Calls, z: np.ndarray, gain: np.ndarray
) -> dict[str, np.ndarray]:
    """(target, source) arrays for the first basis function, which carries a filter's whole sum."""
    estimates, first = conclusion.estimates, np.s_[:, : len(z)]
    weight, modes = conclusion.mean[first], estimates.shared[first]
    private = np.divide(calls.private, z, out=np.ones_like(z), where=z != 0)
    standard = {
        "weight": weight,
        "weight_sd": np.sqrt(conclusion.variance[first]),
        "shared": modes + (weight - modes) * (1 - private),
        "raw": estimates.r[first] + modes,
        "raw_sd": np.sqrt(estimates.a[first] + estimates.shared_variance[first]),
        "bar": np.sqrt(estimates.a[first]),
    }
    return {name: values * gain for name, values in standard.items()}


def _threshold(calls: Calls, significant: np.ndarray, pairs: int) -> float:
    """In null widths, what a pair needed to be called. A lone edge must pass every null pair."""
    lone = np.sqrt(2 * np.log(20 * max(pairs, 1)))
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
