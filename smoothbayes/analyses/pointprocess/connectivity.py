"""From every target's filters to the labelled result."""

from typing import Any

import numpy as np
import pandas as pd
import xarray as xr
from scipy.special import expit

from smoothbayes.analyses.borrowing import borrowed, population_attrs
from smoothbayes.analyses.labels import label
from smoothbayes.analyses.pointprocess.corroboration import corroborated
from smoothbayes.analyses.pointprocess.distributions import fit_attrs
from smoothbayes.analyses.pointprocess.setup import SpikeRegression
from smoothbayes.analyses.regression.groups import pair_groups
from smoothbayes.inference.calls import call_edges
from smoothbayes.inference.pointprocess.calls import EdgePosterior, PairModel, weigh_filters
from smoothbayes.inference.pointprocess.fitting import FilterFit
from smoothbayes.inference.pointprocess.shapes import shapes_for
from smoothbayes.recordings.recording import Recording
from smoothbayes.settings.regression import LaggedSettings

WEIGHT_UNITS = "ms of the target's firing gained per source spike"
FILTER_UNITS = "change in the target's log rate per source spike"
# Times `false_calls`. Hidden paths gather among the doubtful pairs, more than the prior allows for.
_MOST_DOUBT = 4
f32 = np.float32


def weigh(
    fitted: FilterFit,
    bursts: np.ndarray,
    loadings: np.ndarray,
    tick: float,
    neurons: pd.DataFrame,
    settings: LaggedSettings,
    model: PairModel | None = None,
) -> EdgePosterior:
    groups = tuple(codes.T for codes in pair_groups(neurons, settings.groups, directed=True))
    arrays = fitted.r, fitted.sd, bursts, loadings
    belief = borrowed(settings, _design(tick))
    return weigh_filters(shapes_for(tick), *arrays, settings.dale, groups, model, belief)


def _design(tick: float) -> str:
    """A coarse clock has fewer shapes, and so a prior of its own."""
    return f"filters of {len(shapes_for(tick).curves)} shapes on spike times"


def connectivity_of(
    regression: SpikeRegression,
    fitted: FilterFit,
    model: PairModel | None = None,
    checked_in: Recording | None = None,
) -> tuple[xr.Dataset, PairModel]:
    """As the workflow writes it, without the artefact flags. A given `model` is held frozen.

    Brief edges must also show in the correlograms of `checked_in`, if that is given.
    """
    problem, neurons, settings = (
        regression.problem,
        regression.recording.neurons,
        regression.settings,
    )
    design = problem.curvature.bursts, regression.population.loadings, problem.events.tick
    edges = weigh(fitted, *design, neurons, settings, model)
    if checked_in is not None:
        edges = corroborated(edges, checked_in)
    return describe(fitted, edges, neurons, settings, fit_attrs(regression)), edges.model


def describe(
    fitted: FilterFit,
    edges: EdgePosterior,
    neurons: pd.DataFrame,
    settings: LaggedSettings,
    attrs: dict[str, Any],
) -> xr.Dataset:
    shapes, fires = shapes_for(attrs["tick"]), fitted.spikes > 0
    pairs = np.outer(fires, fires) & ~np.eye(len(fires), dtype=bool)
    score = np.where(pairs, edges.log_odds, edges.log_odds.min() - 1)
    doubt = np.where(pairs, expit(-score), 1)
    significant = call_edges(doubt, settings.false_calls) & (
        doubt <= _MOST_DOUBT * settings.false_calls
    )
    filters = fitted.filters.transpose(0, 2, 1)
    bars = edges.model.detectable_z(shapes, max(1 - _MOST_DOUBT * settings.false_calls, 0.5))
    sizes = {
        "weight": edges.area,
        "weight_sd": edges.area_sd,
        "shared": np.expm1(filters) @ shapes.widths - edges.area,
        "raw": edges.raw,
        "raw_sd": edges.raw_sd,
        "detectable": np.where(pairs, bars * edges.raw_sd, np.nan),
    }
    agreeing = np.where(edges.area < 0, edges.chances[1], edges.chances[0])
    judged = {
        "score": score,
        "significant": significant,
        "probability": (expit(score) * pairs).astype(f32),
        "false_sign_rate": (1 - agreeing * pairs).clip(0, 1).astype(f32),
        "filter": filters * pairs[..., None],
        "converged": fitted.converged,
    }
    if edges.indirect is not None:
        judged["indirect"] = (edges.indirect * pairs).astype(f32)
    result = label({name: (x * pairs).astype(f32) for name, x in sizes.items()} | judged, neurons)
    result["history"] = ("target", "lag"), filters.diagonal().T.copy()
    result["excitatory"] = "source", edges.excitatory
    lags = shapes.edges * attrs["tick"]
    result["lag"] = "lag", (lags[:-1] + lags[1:] - attrs["tick"]) / 2, {"units": "s"}
    result.coords["lag_width"] = "lag", np.diff(lags), {"units": "s"}
    for name in (*sizes, "filter", "history"):
        result[name].attrs["units"] = WEIGHT_UNITS if name in sizes else FILTER_UNITS
    described = "design", "samples", "bin_width", "tick", "covariates", "noise", "shared_modes"
    return result.assign_attrs(
        {name: attrs[name] for name in described},
        **population_attrs(_design(attrs["tick"]), edges.model.population(shapes, pairs.sum())),
        kind=settings.kind,
        directed=1,
        null_width=float(np.sqrt(edges.model.dispersion)),
        null_rank=edges.modes,
    )
