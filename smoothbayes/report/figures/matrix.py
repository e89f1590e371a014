"""The matrix of weights."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from smoothbayes.report.figures.style import GREY, say_why_empty, shortened, square, styled
from smoothbayes.report.matrix import Matrix
from smoothbayes.report.ordering import Order
from smoothbayes.report.stored import Source, stored

_MOST_CELLS = 1200  # a side: one to a dot at about 300 dpi
_MOST_TICKS = 15  # more would need smaller type, and each costs time
_INCHES = 4.2  # with its labels and colour bar, it fits across a sheet


def plot_matrix(result: Source, order: str | None = None, called_only: bool = False) -> Figure:
    """The weights of an analysis, or the differences of a comparison.

    `result` is a Dataset, a store or an analysis's folder. `order` is "area", "depth", "cluster"
    or "file"; the default is the first of these that the recording allows.
    """
    return draw_matrix(Matrix(stored(result, "connectivity")), order, called_only)


@styled()
def draw_matrix(matrix: Matrix, order: str | None = None, called_only: bool = False) -> Figure:
    name = order or matrix.order_names[0]
    places, count = matrix.order(name), len(matrix.values)
    values = matrix.values * matrix.called if called_only else matrix.values
    block = -(-count // _MOST_CELLS)
    image = _strongest(values[places.neurons][:, places.neurons], block)
    named = range(0, count, -(-count // _MOST_TICKS))
    ticks = {place + 1: matrix.names[places.neurons[place]] for place in named}
    rim = 0.15 if places.groups else 0
    figure, axes = square(_INCHES, image, matrix.limit, matrix.label, ticks, rim)
    _name_groups(axes, places, count)
    if not image.any():
        say_why_empty(axes, "No pair was called." if called_only else "Every value is 0.")
    end = len(image) * block
    axes.images[0].set_extent((0.5, end + 0.5, end + 0.5, 0.5))
    axes.set(xlim=(0.5, count + 0.5), ylim=(count + 0.5, 0.5))
    axes.set(ylabel=f"{matrix.sides[0]}, in {name} order")
    axes.set(xlabel=f"{matrix.sides[1]}, in {name} order")
    borders = [start + 0.5 for _, start, _ in places.groups[1:]]
    for draw in (axes.hlines, axes.vlines):
        draw(borders, 0.5, count + 0.5, GREY, linewidth=0.5)
    return figure


def _name_groups(axes: Axes, order: Order, count: int) -> None:
    """Along the top and the right, where their names fit."""
    beyond = 0.012 * count
    for name, start, stop in order.groups:
        letters, middle = int(13 * _INCHES * (stop - start) / count), (start + stop + 1) / 2
        if letters >= min(len(name), 3):
            text = shortened(name, letters)
            axes.text(middle, 0.5 - beyond, text, ha="center", va="bottom", size=8)
            axes.text(count + 0.5 + beyond, middle, text, va="center", rotation=-90, size=8)


def _strongest(values: np.ndarray, block: int) -> np.ndarray:
    """The largest value in each block, as averaging would make sparse edges vanish."""
    starts = np.arange(0, len(values), block)
    high, low = (
        pick.reduceat(pick.reduceat(values, starts, 1), starts, 0)
        for pick in (np.maximum, np.minimum)
    )
    return np.where(high >= -low, high, low)
