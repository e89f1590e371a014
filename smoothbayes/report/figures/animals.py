"""Each animal's density and strength, with the test between the groups."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from smoothbayes.analyses.animals import FAMILY, AnimalComparison
from smoothbayes.analyses.animals.measures import MEASURES
from smoothbayes.errors import UserError
from smoothbayes.report.figures.style import (
    BLUE,
    GREY,
    INK,
    PALE,
    VERMILION,
    StyledFigure,
    round_ticks,
    shortened,
    styled,
    wrapped,
)
from smoothbayes.report.wording import number

_COLOURS = (INK, VERMILION, BLUE)
_ROW, _PANEL = 3.6, 3.2  # inches


@styled()
def plot_animals(comparison: AnimalComparison) -> Figure:
    """A point for each animal, and a bar for each group's mean. Lines join the same animal.

    `comparison` is from `compare_animals`. Each analysis and column has a row of panels. A hollow
    point is in no test, and so in no mean.
    """
    families = comparison.tests.groupby(FAMILY, sort=False)
    if not len(comparison.tests):
        raise UserError(" ".join(["No test could be made.", *comparison.notes]))
    figure = StyledFigure(figsize=(len(MEASURES) * _PANEL, families.ngroups * _ROW))
    wide, high = figure.get_size_inches()
    for row, (key, tests) in enumerate(families):
        analysis, species, units, column = map(str, key)
        animals = comparison.animals[(comparison.animals[FAMILY] == list(key)).all(axis=1)]
        tested = _in_a_test(animals, tests)
        top = high - row * _ROW
        title = ", ".join(filter(None, (f"{analysis} by {column}", species)))
        figure.text(0.1 / wide, (top - 0.25) / high, title, size=11, weight="bold")
        for place, (measure, colour) in enumerate(zip(MEASURES, _COLOURS, strict=True)):
            box = (place * _PANEL + 1.05) / wide, (top - 3) / high, 2 / wide, 2.1 / high
            axes = figure.add_axes(box)
            _draw(axes, animals, tested, measure, colour)
            own, name = tests[tests["measure"] == measure], measure.replace("_", " ").capitalize()
            heading = _outcome(own.iloc[0]) if len(own) == 1 else _outcomes(own)
            axes.set_title(heading, size=8, weight="normal", pad=4)
            label = f"{name} (%)" if measure == "density" else f"{name} per pair ({units})"
            axes.set_ylabel(wrapped(label, 36), size=8)
    return figure


def _in_a_test(animals: pd.DataFrame, tests: pd.DataFrame) -> np.ndarray:
    """A test within animals leaves out those that had only one of its two values."""
    tested = np.zeros(len(animals), bool)
    for first, second, design in tests[["first", "second", "design"]].drop_duplicates().values:
        used = animals["level"].isin([first, second])
        if design == "within":
            used &= used.groupby(animals["subject"]).transform("sum") == 2
        tested |= used.to_numpy()
    return tested


def _draw(axes: Axes, animals: pd.DataFrame, tested: np.ndarray, measure: str, colour: str) -> None:
    places, levels = pd.factorize(animals["level"])
    subjects = pd.factorize(animals["subject"])[0]
    across = places + 0.3 * ((subjects * 0.618) % 1 - 0.5)  # the golden ratio spreads any number
    values = animals[measure].to_numpy()
    for subject in np.flatnonzero(np.bincount(subjects) > 1):
        axes.plot(across[subjects == subject], values[subjects == subject], color=PALE, lw=1)
    dots: dict[str, Any] = {"color": colour, "markersize": 5, "alpha": 0.8, "clip_on": False}
    axes.plot(across[tested], values[tested], "o", **dots)
    if not tested.all():
        axes.plot(across[~tested], values[~tested], "o", fillstyle="none", **dots)
    means = pd.Series(values[tested]).groupby(places[tested]).mean()
    axes.hlines(means, means.index - 0.3, means.index + 0.3, GREY)
    names = [wrapped(shortened(level, 24), 12) for level in levels]
    axes.set_xticks(range(len(levels)), names, rotation=45 * (len(levels) > 3), size=8)
    axes.set(xlim=(-0.6, len(levels) - 0.4), ylim=(0, 1.1 * values.max() or 1))
    round_ticks(axes.yaxis)


def _outcome(test: pd.Series) -> str:
    effect, low, high, p = (number(test[x], 2) for x in ("effect", "ci_low", "ci_high", "p_value"))
    compared = f"{shortened(test['second'])} − {shortened(test['first'])}"
    return f"{compared}\nDifference {effect}, p = {p}\n95% interval {low} to {high}"


def _outcomes(tests: pd.DataFrame) -> str:
    return f"{len(tests)} comparisons\nLeast adjusted p = {tests['p_holm'].min():.2g}"
