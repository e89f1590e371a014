"""A plan as a picture."""

from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

if TYPE_CHECKING:
    from smoothbayes.planning.plan import Plan


def draw_plan(plan: "Plan", table: pd.DataFrame) -> Figure:
    """`table` is the plan's, and its rows are marked."""
    figure = Figure(figsize=(6.4, 4.4), dpi=150, layout="constrained")
    axes = figure.subplots()
    marked = np.append(table.filter(like="samples"), plan.recorded or plan.inputs)
    marked = marked[np.isfinite(marked)]
    grid = np.geomspace(max(marked.min() / 3, 1), marked.max() * 2, 40)
    reached = table[np.isfinite(table["samples"])]
    samples = np.union1d(grid, reached["samples"])
    axes.loglog(samples, [plan.error(p) for p in samples], color="#0072B2", label="smoothbayes")
    if ridge := plan.ridge():
        axes.plot(grid, [ridge.error(p) for p in grid], "--", color="#E69F00", label="best ridge")
    axes.plot(reached["samples"], reached["error"], "o", color="#0072B2")
    for point in zip(reached["samples"], reached["error"], strict=True):
        offset = {"xytext": (-6, -9), "textcoords": "offset points"}
        axes.annotate(f"{point[0]:,.0f}", point, ha="right", **offset)  # type: ignore[arg-type]
    if plan.recorded:
        now = plan.error(plan.recorded)
        axes.plot(plan.recorded, now, "k*", markersize=12, label="this recording")
    if step := plan.sample_seconds:
        minutes = (lambda p: np.asarray(p) * step / 60, lambda m: np.asarray(m) * 60 / step)
        axes.secondary_xaxis("top", functions=minutes).set_xlabel("Minutes")
    axes.set_xlabel(f"Samples, for {plan.inputs:,} inputs")
    axes.set_ylabel("Squared error / variance of the weights")
    axes.set_ylim(min(table["error"].min(), plan.error(plan.recorded or 1)) / 4, 1.3)
    axes.grid(alpha=0.25)
    axes.legend(frameon=False)
    return figure
