"""What all figures share: colours, type, and a layout that needs no trial drawing."""

import io
import math
import textwrap
import warnings
from collections.abc import Mapping
from typing import Any

import matplotlib
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.figure import Figure
from matplotlib.ticker import LogLocator, MaxNLocator, NullLocator

from smoothbayes.report.wording import ten_to

# Okabe and Ito's palette and ColorBrewer's RdBu, which colour-blind readers can tell apart.
BLUE, ORANGE, VERMILION = "#0072B2", "#E69F00", "#D55E00"
INK, GREY, PALE = "#1c2430", "#66707d", "#d5dae1"
SIGNED = matplotlib.colormaps["RdBu_r"].with_extremes(bad=PALE)
NOISE_BARS = 4  # error bars that a colour scale spans at least, so that noise looks pale

_STYLE: dict[Any, Any] = {
    "font.size": 9,
    "font.sans-serif": ["DejaVu Sans", "Helvetica", "Arial"],
    "text.parse_math": False,  # a user's label may hold dollar signs
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.edgecolor": GREY,
    "axes.titlesize": 10,
    "axes.titleweight": "bold",
    "axes.titlelocation": "left",
    "axes.titley": 1,
    "axes.titlepad": 28,  # leaves room for two rows of legend
    "lines.linewidth": 1.8,
    "legend.frameon": False,
    "legend.fontsize": 8,
    "legend.handlelength": 1.6,
    "svg.fonttype": "none",  # so that text can be edited
    "svg.hashsalt": "smoothbayes",
}
_LONGEST_NAME = 14  # letters of a tick: more would crowd out the plot


def styled() -> Any:
    """A context, or a decorator, that leaves the user's own style alone."""
    return matplotlib.rc_context(_STYLE)


class StyledFigure(Figure):
    """Keeps its style when it is saved, and shows itself in a notebook without pyplot."""

    def savefig(self, *args: Any, **kwargs: Any) -> None:
        with styled():
            super().savefig(*args, **kwargs)

    def _repr_svg_(self) -> str:
        return svg_of(self)


def svg_of(figure: Figure) -> str:
    text = io.StringIO()
    with warnings.catch_warnings():  # the viewer's fonts draw the text, not Matplotlib's
        warnings.filterwarnings("ignore", "Glyph .* missing from font")
        figure.savefig(text, format="svg", metadata={"Date": None})
    return text.getvalue()


def panels(count: int, width: float = 2.7, left: float = 0.9) -> tuple[Figure, list[Axes]]:
    """A row of axes, each `width` inches wide."""
    slot = left + width + 0.15
    figure = StyledFigure(figsize=(count * slot, 3.5))
    row = [_add_axes(figure, n * slot + left, 0.65, width, 2.15) for n in range(count)]
    for axes in row:
        round_ticks(axes.xaxis, axes.yaxis)
    return figure, row


def add_legend(axes: Axes) -> None:
    """Between the title and the axes, where it can cover no curve."""
    labels = axes.get_legend_handles_labels()[1]
    columns = max(-(-len(labels) // 2), 2 if sum(map(len, labels)) < 32 else 1)
    gaps: dict[str, Any] = {"columnspacing": 1, "labelspacing": 0.25, "borderpad": 0}
    axes.legend(loc="lower left", bbox_to_anchor=(0, 1), ncols=columns, borderaxespad=0.1, **gaps)


def say_why_empty(axes: Axes, reason: str) -> None:
    middle: dict[str, Any] = {"ha": "center", "va": "center", "transform": axes.transAxes}
    axes.text(0.5, 0.5, wrapped(reason, 26), color=GREY, **middle)


def square(
    side: float, image: Any, limit: float, label: str, ticks: Mapping[Any, str], rim: float = 0
) -> tuple[Figure, Axes]:
    """A signed matrix and its colour bar. `ticks` names places along both sides.

    `rim` inches stay free above and to the right.
    """
    names, size = [shortened(name) for name in ticks.values()], 9 if len(ticks) < 16 else 7
    left = 0.5 + max(map(len, names)) * size / 105
    upright = len(names) * (1 + max(map(len, names))) < 11 * side
    bottom = 0.6 if upright else left
    figure = StyledFigure(figsize=(left + side + rim + 1.6, bottom + side + rim + 0.15))
    axes = _add_axes(figure, left, bottom, side, side)
    shown = axes.imshow(image, SIGNED, vmin=-limit, vmax=limit, interpolation="none")
    axes.spines[:].set_visible(True)
    axes.set_xticks(list(ticks), names, rotation=0 if upright else 90, size=size)
    axes.set_yticks(list(ticks), names, size=size)
    bar = _add_axes(figure, left + side + rim + 0.15, bottom, 0.13, side)
    figure.colorbar(shown, bar)
    round_ticks(bar.yaxis)
    bar.set_ylabel(wrapped(label, int(13 * side)))
    return figure, axes


def _add_axes(figure: Figure, left: float, bottom: float, width: float, height: float) -> Axes:
    wide, high = figure.get_size_inches()
    return figure.add_axes((left / wide, bottom / high, width / wide, height / high))


def shortened(name: str, most: int = _LONGEST_NAME) -> str:
    name = "".join(filter(str.isprintable, name))
    return name if len(name) <= most else f"{name[: most - 1]}…"


def round_ticks(*axes: Axis) -> None:
    """Few, as each costs time, and each in full, as a shared factor is easily missed."""
    for axis in axes:
        axis.set_major_locator(MaxNLocator(4, steps=[1, 2, 5, 10]))
        axis.set_major_formatter("{x:,g}")


def plain_log_ticks(axis: Axis) -> None:
    """Powers of ten are plain characters, as mathematics is slow to typeset."""
    axis.set_major_locator(LogLocator(numticks=6))
    axis.set_major_formatter(
        lambda x, _: f"{x:g}" if 0.005 < x < 5000 else ten_to(round(math.log10(x)))
    )
    axis.set_minor_locator(NullLocator())


def wrapped(label: str, width: int = 34) -> str:
    return textwrap.fill(label, width)
