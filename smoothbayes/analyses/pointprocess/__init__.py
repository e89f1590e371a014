"""The steps of `lagged` on spike times, where no bins or lags are set."""

import xarray as xr

from smoothbayes.analyses.artefacts import flag_artefacts, same_cell
from smoothbayes.analyses.pointprocess.connectivity import describe, weigh
from smoothbayes.analyses.pointprocess.contrasts import compare
from smoothbayes.analyses.pointprocess.controls import evidence
from smoothbayes.analyses.pointprocess.corroboration import corroborated
from smoothbayes.analyses.pointprocess.distributions import (
    fit_dataset,
    stored_fit,
    stored_model,
    to_dataset,
)
from smoothbayes.analyses.pointprocess.setup import SpikeRegression
from smoothbayes.analyses.samples.selection import select
from smoothbayes.inference.pointprocess import fitting
from smoothbayes.inference.pointprocess.fitting import FilterFit
from smoothbayes.inference.threads import reproducible
from smoothbayes.recordings.recording import Recording
from smoothbayes.settings.regression import LaggedSettings

__all__ = ["compare", "deconvolve", "evidence", "fit", "gather"]


@reproducible()
def deconvolve(recording: Recording, settings: LaggedSettings) -> xr.Dataset:
    """Learn the prior over filters from the first block of targets."""
    regression = SpikeRegression.of(recording, settings)
    return to_dataset(regression, *fitting.learn(regression.problem, settings.seed))


@reproducible()
def fit(
    recording: Recording,
    settings: LaggedSettings,
    distributions: xr.Dataset,
    part: int = 0,
    parts: int = 1,
) -> xr.Dataset:
    """Fit one share of the other blocks. How they are shared out changes no number."""
    blocks = fitting.target_blocks(distributions.attrs["features"])[1:][part::parts]
    if not blocks:
        return xr.Dataset()
    problem = SpikeRegression.of(recording, settings).problem
    return fit_dataset(FilterFit.join(fitting.fit(problem, stored_model(distributions), blocks)))


@reproducible()
def gather(
    recording: Recording,
    settings: LaggedSettings,
    distributions: xr.Dataset,
    fits: list[xr.Dataset],
) -> xr.Dataset:
    """Settle what needs both directions of every pair: the background and the calls."""
    parts = [stored_fit(part) for part in fits if "target" in part.dims]
    fitted = FilterFit.join([stored_fit(distributions, "pilot_"), *parts])
    selected, attrs = select(recording, settings), distributions.attrs
    bursts, loadings = distributions["model_bursts"].values, distributions["model_loading"].values
    edges = weigh(fitted, bursts, loadings, attrs["tick"], selected.neurons, settings)
    result = describe(fitted, corroborated(edges, selected), selected.neurons, settings, attrs)
    result["artefact"] = flag_artefacts(selected)
    result["significant"] &= ~same_cell(result["artefact"].values)
    return result
