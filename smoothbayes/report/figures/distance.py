"""Weights and calls against the distance between neurons."""

import numpy as np
import pandas as pd
import xarray as xr
from matplotlib.figure import Figure

from smoothbayes.analyses.distances import band_edges, pair_distances
from smoothbayes.analyses.labels import neuron_columns, tested_pairs
from smoothbayes.errors import UserError
from smoothbayes.report.figures.style import (
    BLUE,
    GREY,
    INK,
    VERMILION,
    add_legend,
    panels,
    say_why_empty,
    styled,
    wrapped,
)
from smoothbayes.report.stored import Source, stored, units_of


def plot_distance(result: Source) -> Figure:
    """The mean weight and the share of pairs called, in bands of distance.

    `result` is a Dataset, a store or an analysis's folder, of neurons that have positions.
    """
    connectivity = stored(result, "connectivity")
    bands = distance_bands(connectivity)
    if bands.empty:
        raise UserError("These neurons have no positions or depths that tell them apart.")
    return draw_distance(bands, connectivity)


def distance_bands(connectivity: xr.Dataset) -> pd.DataFrame:
    """A row for each band, and none without positions."""
    distances = pair_distances(neuron_columns(connectivity))
    if distances is None:
        return pd.DataFrame()
    known = tested_pairs(connectivity) & np.isfinite(distances)
    distance = distances[known]
    if not distance.any():
        return pd.DataFrame()
    band = np.digitize(distance, band_edges(distance))
    weight, called = (connectivity[name].values[known] for name in ("weight", "significant"))
    columns = {
        "distance": distance,
        "weight": weight,
        "size": np.abs(weight),
        "positive": called & (weight > 0),
        "negative": called & (weight < 0),
    }
    pairs = np.bincount(band)
    sums = pd.DataFrame({name: np.bincount(band, values) for name, values in columns.items()})
    return sums[pairs > 0].div(pairs[pairs > 0], axis=0)


@styled()
def draw_distance(bands: pd.DataFrame, connectivity: xr.Dataset) -> Figure:
    figure, (sizes, calls) = panels(2, width=2.2, left=1.15)
    distance = bands["distance"]
    sizes.axhline(0, color=GREY, linewidth=0.6)
    sizes.plot(distance, bands["size"], "s--", color=GREY, markersize=3, label="mean size")
    sizes.plot(distance, bands["weight"], "o-", color=INK, markersize=4, label="mean, with sign")
    sizes.set(title="Weight", ylabel=wrapped(f"Weight ({units_of(connectivity)})"))
    for sign, line, colour in (("positive", "^-", VERMILION), ("negative", "v--", BLUE)):
        calls.plot(distance, 100 * bands[sign], line, color=colour, markersize=4, label=sign)
    calls.set(title="Edges", ylabel="Pairs called (%)", ylim=(0, None))
    if not bands[["positive", "negative"]].to_numpy().any():
        say_why_empty(calls, "No pair with positions is an edge.")
        calls.set_ylim(-0.03, 1)
    for axes in (sizes, calls):
        axes.set_xlabel("Distance (in the file's units,\nusually µm or pixels)")
        add_legend(axes)
    return figure
