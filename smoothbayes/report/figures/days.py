"""The edges of a tracked network, from day to day."""

import numpy as np
from matplotlib.figure import Figure

from smoothbayes.analyses.labels import tested_pairs
from smoothbayes.errors import UserError
from smoothbayes.report.figures.style import (
    GREY,
    VERMILION,
    StyledFigure,
    add_legend,
    round_ticks,
    say_why_empty,
    shortened,
    styled,
    wrapped,
)
from smoothbayes.report.stored import Source, stored, units_of

_MOST_LINES = 300  # of each kind: more would only make a grey band
_MOST_TICKS = 16  # slanted names need a quarter of an inch each
_LONGEST_NAME = 18  # letters that fit below the axes


@styled()
def plot_days(result: Source) -> Figure:
    """Each edge's weight from day to day. `result` is pooled over days, or is its folder."""
    pooled = stored(result, "connectivity")
    if "day_weight" not in pooled:
        raise UserError("This needs a network of several days: give `analyse` a `match`.")
    weights, changed = pooled["day_weight"].values, pooled["changed"].values
    figure = StyledFigure(figsize=(5.6, 4.9))
    axes = figure.add_axes((0.22, 0.25, 0.75, 0.66))
    steady = pooled["significant"].values & ~changed
    for name, chosen, colour in (
        ("No change found", steady, GREY),
        ("Changed", changed, VERMILION),
    ):
        lines = weights[:, chosen & tested_pairs(pooled)]
        shown = lines[:, :: lines.shape[1] // _MOST_LINES + 1]
        part = f"{shown.shape[1]} of " * (shown.shape != lines.shape)
        for line in axes.plot(shown, ".-", color=colour, linewidth=0.8, markersize=4)[:1]:
            line.set_label(f"{name} ({part}{lines.shape[1]:,})")
    if axes.lines:
        add_legend(axes)
        axes.axhline(0, color=GREY, linewidth=0.5)
    else:
        say_why_empty(axes, "No pair is an edge, and none changed.")
    places = np.arange(0, len(weights), -(-len(weights) // _MOST_TICKS))
    names = [shortened(str(day), _LONGEST_NAME) for day in pooled["day"].values[places]]
    axes.set_xticks(places, names, rotation=45, ha="right", rotation_mode="anchor", size=8)
    axes.set(xlim=(-0.2, len(weights) - 0.8), ylabel=wrapped(f"Weight ({units_of(pooled)})", 48))
    round_ticks(axes.yaxis)
    return figure
