"""How well a fit holds up: on held-out time, across halves, and against a surrogate."""

import numpy as np
import xarray as xr
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from smoothbayes.errors import UserError
from smoothbayes.report.figures.style import BLUE, GREY, ORANGE, panels, round_ticks, styled
from smoothbayes.report.stored import Source, stored


@styled()
def plot_evidence(evidence: Source) -> Figure:
    """`evidence` is the result of `evaluate`, its store, or an analysis's folder."""
    evidence = stored(evidence, "evidence")
    if "gain" not in evidence:
        raise UserError("This needs the result of `evaluate`, or the folder of an analysis.")
    figure, (gain, calls) = panels(2)
    _draw_gain(gain, evidence)
    _draw_calls(calls, evidence)
    return figure


def _draw_gain(axes: Axes, evidence: xr.Dataset) -> None:
    methods = (("gain", "-", BLUE, "smoothbayes"), ("gain_ridge", "--", ORANGE, "ridge"))
    for name, line, colour, label in methods:
        if name in evidence:
            gains = np.sort(evidence[name].dropna("target").values)
            shares = np.linspace(0, 100, len(gains) + 1)
            axes.stairs(
                gains,
                shares,
                baseline=None,
                linestyle=line,
                color=colour,
                label=label,
                linewidth=1.8,
            )
    axes.axhline(0, color=GREY, linewidth=0.6)
    axes.set(title="Held-out gain", xlabel="Neurons, from least to most gain (%)")
    axes.set_ylabel(f"Gain ({evidence.attrs['gain_units']})")
    axes.legend(loc="upper left")


def _draw_calls(axes: Axes, evidence: xr.Dataset) -> None:
    counts = np.array([evidence.attrs["calls"], evidence.attrs["surrogate_calls"]], float)
    bars = axes.bar([0, 1], counts, 0.55, color=[BLUE, ORANGE])
    axes.bar_label(bars, fmt="{:,.0f}", padding=2)
    axes.set_xticks([0, 1], ["recording", "surrogate"])
    round_ticks(axes.yaxis, integer=True)
    axes.set(title="Surrogate control", ylabel="Edges called", xlim=(-0.6, 1.6))
    axes.set_ylim(0, 1.15 * np.nanmax([*counts, 1]))
