"""A pair's correlogram, and what the fitted coupling makes of it."""

import json
from dataclasses import dataclass

import numpy as np
import xarray as xr

from smoothbayes.analyses.kinds import KINDS
from smoothbayes.analyses.samples.selection import select
from smoothbayes.errors import UserError
from smoothbayes.inference.synapses.prior import waveform
from smoothbayes.recordings.recording import Recording
from smoothbayes.report.correlograms import Curves, correlograms
from smoothbayes.settings import analysis_settings

_WITHIN_BIN = np.linspace(-0.475, 0.475, 20)  # a synapse can rise and fall inside one bin
_BACKGROUND_BINS = 6  # wider than any synapse that the correlogram resolves


@dataclass(frozen=True)
class PairCurves(Curves):
    """`fitted` is `background` with the pair's coupling, in both directions, laid over it.

    Both are None for traces and for an undirected analysis, whose weights are no curve in time.
    """

    fitted: np.ndarray | None = None
    background: np.ndarray | None = None


def pair_curves(recording: Recording, result: xr.Dataset, pairs: np.ndarray) -> PairCurves:
    """`pairs` (pairs, 2) are places in `result`. The workflow's results bring their own epochs."""
    settings = json.loads(result.attrs.get("settings", "{}")) or {"kind": result.attrs["kind"]}
    recording = select(recording, analysis_settings(**settings))
    pairs = np.asarray(pairs, int).reshape(-1, 2)
    rows = result["source"].values[pairs]
    places = recording.neurons.index.get_indexer(rows.ravel()).reshape(-1, 2)
    if (places < 0).any():
        raise UserError(
            f"The recording has no neuron in row {rows[places < 0][0]}. "
            "Give the recording that this result was fitted to."
        )
    reach = KINDS[settings["kind"]].correlogram_seconds
    if "lag_width" not in result.coords:  # bins may reach further, and their whole filter is shown
        reach = max(reach, (result.sizes.get("lag", 1) + 2) * (result.attrs["bin_width"] or 0))
    seen = correlograms(recording, places, reach)
    if not (recording.spikes and result.attrs["directed"] and len(pairs)):
        return PairCurves(**vars(seen))
    lags = seen.lags[:, None] + _WITHIN_BIN * (seen.lags[1] - seen.lags[0])
    added, gain = np.zeros_like(seen.values), np.ones_like(seen.values)
    if "delay" in result:
        spikes = np.diff(recording.spikes.offsets)[places]
        # The reverse synapse adds to the source's spikes, of which the correlogram is a mean.
        back = _synapses(result, pairs[:, ::-1], -lags) * spikes[:, 1:] / spikes[:, :1]
        added = _synapses(result, pairs, lags) + back
    else:
        both = _filters(result, pairs, lags) + _filters(result, pairs[:, ::-1], -lags)
        gain = np.exp(both).mean(2)
    steps = np.arange(len(lags))
    bell = np.exp(-0.5 * ((steps[:, None] - steps) / _BACKGROUND_BINS) ** 2)
    # Bins under a tall peak say little of what lies beneath it.
    level = np.median(seen.values, axis=1, keepdims=True) + 1e-9
    trust = 1 / (gain + np.abs(added) / level) ** 2
    background = (((seen.values - added) * trust) @ bell / ((gain * trust) @ bell)).clip(0)
    fitted = (background * gain + added).clip(0)
    return PairCurves(**vars(seen), fitted=fitted, background=background)


def _of(variable: xr.DataArray, pairs: np.ndarray) -> np.ndarray:
    return variable.transpose("source", "target", ...).values[pairs[:, 0], pairs[:, 1]]


def _synapses(result: xr.Dataset, pairs: np.ndarray, lags: np.ndarray) -> np.ndarray:
    """(pairs, bins): the spikes/s that each synapse adds, from `lags` (bins, moments in each)."""
    weight, delay, decay = (
        _of(result[name], pairs)[:, None, None] for name in ("weight", "delay", "decay")
    )
    return (weight * waveform(lags, delay, decay)).mean(2)


def _filters(result: xr.Dataset, pairs: np.ndarray, lags: np.ndarray) -> np.ndarray:
    """(pairs, *lags.shape): what a spike adds to the target's log rate."""
    step = result.attrs["bin_width"]
    if "filter" in result:
        knots, values = result["lag"].values, _of(result["filter"], pairs)
    else:
        knots, values = np.array([step]), _of(result["weight"], pairs)[:, None]
    if "lag_width" in result.coords:
        step = result["lag_width"].values[-1]
    # Two spikes that are one bin apart lie anywhere from 0 to 2 bins apart in time.
    knots = np.r_[0, knots, knots[-1] + step]
    return np.array([np.interp(lags, knots, np.r_[0, row, 0]) for row in values])
