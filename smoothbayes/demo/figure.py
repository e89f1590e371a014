"""The true wiring beside each estimate, and how well each ranks the pairs."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from sklearn.metrics import precision_recall_curve

from smoothbayes.demo.recovery import Recovery

_COLOURS = {
    "smoothbayes lagged": "#0072B2",
    "smoothbayes synaptic": "#009E73",
    "lasso": "#CC79A7",
    "ridge": "#E69F00",
}
_MATRICES = ("smoothbayes lagged", "lasso", "ridge")


def draw_recovery(recoveries: dict[str, Recovery]) -> Figure:
    figure = Figure(figsize=(12.5, 3.05 * len(recoveries) + 0.3), dpi=120, layout="constrained")
    rows = figure.subplots(len(recoveries), 5, squeeze=False, width_ratios=[1, 1, 1, 1, 1.05])
    for (name, recovery), (first, *middle, last) in zip(recoveries.items(), rows, strict=True):
        _matrix(first, recovery.truth, f"{name.capitalize()}: true wiring")
        first.set_ylabel("Source")
        for axes, method in zip(middle, _MATRICES, strict=True):
            estimate = recovery.estimates[method]
            correlation = recovery.figures(estimate)["correlation"]
            _matrix(axes, estimate.weights, f"{method}, r = {correlation:.2f}")
        _curves(last, recovery)
    figure.supxlabel(
        "Red is excitatory and blue inhibitory; each matrix is scaled to its own spread. "
        "r is the correlation with the true weights.",
        fontsize=9,
    )
    return figure


def _matrix(axes: Axes, weights: np.ndarray, title: str) -> None:
    limit = 3 * weights.std()
    axes.imshow(weights, cmap="RdBu_r", vmin=-limit, vmax=limit, interpolation="nearest")
    axes.set(xticks=[], yticks=[], xlabel="Target")
    axes.set_title(title, fontsize=10)


def _curves(axes: Axes, recovery: Recovery) -> None:
    connected = recovery.pairs(recovery.truth) != 0
    for method, estimate in recovery.estimates.items():
        precision, recall, _ = precision_recall_curve(connected, recovery.pairs(estimate.scores))
        label = f"{method} {recovery.figures(estimate)['average precision']:.2f}"
        axes.plot(recall, precision, color=_COLOURS[method], label=label)
    axes.set(xlim=(0, 1), ylim=(0, 1.03), xlabel="Share of edges found", ylabel="Precision")
    axes.legend(
        title="Average precision",
        loc="lower left",
        fontsize=8,
        title_fontsize=9,
        frameon=False,
        handlelength=0.8,
        borderaxespad=0,
    )
    axes.set_box_aspect(1)
    axes.spines[["top", "right"]].set_visible(False)
