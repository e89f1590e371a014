"""What all figures share: colours, type, and a layout that needs no trial drawing."""

import io
import textwrap
import warnings
from collections.abc import Mapping
from typing import Any

import matplotlib
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.figure import Figure
from matplotlib.ticker import LogLocator, MaxNLocator, NullLocator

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
    "axes.titley": 1.01,
    "lines.linewidth": 1.8,
    "legend.frameon": False,
    "legend.fontsize": 8,
    "legend.handlelength": 1.6,
    "svg.fonttype": "none",  # so that text can be edited
    "svg.hashsalt": "smoothbayes",
}
_LONGEST_NAME = 14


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
    figure = StyledFigure(figsize=(count * slot, 3.15))
    row = [_add_axes(figure, n * slot + left, 0.65, width, 2.15) for n in range(count)]
    for axes in row:
        round_ticks(axes.xaxis, axes.yaxis)
    return figure, row


def square(
    side: float, image: Any, limit: float, label: str, ticks: Mapping[Any, str]
) -> tuple[Figure, Axes]:
    """A signed matrix and its colour bar. `ticks` names places along both sides, if it has any."""
    names, size = [_shortened(name) for name in ticks.values()], 9 if len(ticks) < 16 else 7
    left = 0.5 + max(map(len, names or ["5,000"])) * size / 105
    upright = sum(map(len, names)) < 8 * side
    bottom = 0.6 if upright else left
    figure = StyledFigure(figsize=(left + side + 1.6, bottom + side + 0.15))
    axes = _add_axes(figure, left, bottom, side, side)
    shown = axes.imshow(image, SIGNED, vmin=-limit, vmax=limit, interpolation="none")
    axes.spines[:].set_visible(True)
    if ticks:
        axes.set_xticks(list(ticks), names, rotation=0 if upright else 90, size=size)
        axes.set_yticks(list(ticks), names, size=size)
    else:
        round_ticks(axes.xaxis, axes.yaxis, integer=True)
    bar = _add_axes(figure, left + side + 0.15, bottom, 0.13, side)
    figure.colorbar(shown, bar)
    round_ticks(bar.yaxis)
    bar.set_ylabel(wrapped(label, int(13 * side)))
    return figure, axes


def _add_axes(figure: Figure, left: float, bottom: float, width: float, height: float) -> Axes:
    wide, high = figure.get_size_inches()
    return figure.add_axes((left / wide, bottom / high, width / wide, height / high))


def _shortened(name: str) -> str:
    name = "".join(filter(str.isprintable, name))
    return name if len(name) <= _LONGEST_NAME else f"{name[: _LONGEST_NAME - 1]}…"


def round_ticks(*axes: Axis, integer: bool = False) -> None:
    """Few, as each costs time, and each in full, as a shared factor is easily missed."""
    for axis in axes:
        axis.set_major_locator(MaxNLocator(5, steps=[1, 2, 5, 10], integer=integer))
        axis.set_major_formatter("{x:,g}")


def plain_log_ticks(axis: Axis) -> None:
    """Without exponents, which are slow to typeset."""
    axis.set_major_locator(LogLocator(numticks=6))
    axis.set_major_formatter("{x:g}")
    axis.set_minor_locator(NullLocator())


def wrapped(label: str, width: int = 34) -> str:
    return textwrap.fill(label, width)
