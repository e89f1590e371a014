"""Edges and coupling between groups of neurons, with error bars."""

from typing import Any

import numpy as np
import pandas as pd
import xarray as xr
from matplotlib.figure import Figure

from smoothbayes.analyses.areas import group_summary
from smoothbayes.errors import UserError
from smoothbayes.report.figures.style import (
    GREY,
    INK,
    StyledFigure,
    round_ticks,
    shortened,
    styled,
    wrapped,
)
from smoothbayes.report.stored import Source, stored, units_of

_MOST_ROWS = 36  # six groups with each other, which fill a sheet
_LONGEST_NAME = 18  # letters: two such names take a third of the figure


def plot_groups(result: Source, by: str) -> Figure:
    """The share of pairs called and the mean coupling, by a column of the neurons or "distance".

    `result` is a Dataset, a store or an analysis's folder. Bars are one standard error.
    """
    pairs = stored(result, "connectivity")
    table = group_summary(pairs, by)
    if table.empty:
        raise UserError(f"No tested pair of these neurons has a known {by}.")
    return draw_groups(table, by, pairs)


@styled()
def draw_groups(table: pd.DataFrame, by: str, pairs: xr.Dataset) -> Figure:
    """`table` is from `group_summary`. Of many rows, those with the most pairs are drawn."""
    shown = table.nlargest(_MOST_ROWS, "pairs").sort_index()
    link = " to " if by == "distance" else " → " if pairs.attrs["directed"] else " ↔ "
    names = [link.join(map(_name, ends)) for ends in shown.iloc[:, :2].itertuples(index=False)]
    left, height = 0.3 + max(map(len, names)) / 12, 0.22 * len(shown) + 0.3
    figure = StyledFigure(figsize=(left + 5.6, height + 1.55))
    wide, high = figure.get_size_inches()
    calls, sizes = (
        figure.add_axes(((left + 2.9 * n) / wide, 0.9 / high, 2.4 / wide, height / high))
        for n in range(2)
    )
    rows = np.arange(len(shown))
    marks: dict[str, Any] = {"fmt": "o", "color": INK, "markersize": 4, "lw": 1}
    calls.errorbar(100 * shown["density"], rows, xerr=100 * shown["density_sd"], **marks)
    sizes.errorbar(shown["coupling"], rows, xerr=shown["coupling_sd"], label="coupling", **marks)
    sizes.plot(shown["shared"], rows, "x", color=GREY, markersize=4, label="shared drive")
    sizes.axvline(0, color=GREY, linewidth=0.6)
    sizes.legend(loc="lower right", bbox_to_anchor=(1, 1), ncols=2, borderaxespad=0)
    part = f" ({len(shown)} largest of {len(table)})" * (len(shown) < len(table))
    calls.set(title=f"By {_name(by)}{part}", xlabel="Pairs called (%)", xlim=(0, None))
    sizes.set(xlabel=wrapped(f"Mean over pairs ({units_of(pairs)})"))
    for axes, labels in ((calls, names), (sizes, [""] * len(names))):
        axes.set_yticks(rows, labels)
        axes.set_ylim(len(rows) - 0.4, -0.6)
        round_ticks(axes.xaxis)
    return figure


def _name(value: str | float) -> str:
    return shortened(value if isinstance(value, str) else f"{value:.4g}", _LONGEST_NAME)
