"""Advani and Ganguli's result: error against P/N for Laplace noise and weights.

Simulations are drawn on top of the theory, and the figure is saved under docs/.
"""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np
from matplotlib.figure import Figure

from benchmarks import rivals
from benchmarks.measure import print_table, run_parts
from smoothbayes.simulate import regression_problem
from smoothbayes.theory import Laplace, map_error, ml_error, ridge_error, solve_scalars

FIGURE = Path(__file__).parents[1] / "docs" / "images" / "error-against-samples.svg"
NEURONS, DESIGNS, PROGRAMMES = 150, 4, 15
ALPHAS = (0.25, 0.5, 1, 1.5, 2, 3, 4, 6)
LAPLACE = Laplace()


class Method(NamedTuple):
    theory: Callable[[float], float]
    fit: Callable[[np.ndarray, np.ndarray], np.ndarray]
    colour: str


METHODS = {
    "ML": Method(
        partial(ml_error, LAPLACE),
        lambda x, y: rivals.maximum_likelihood(x, y[:, :PROGRAMMES], LAPLACE),
        "#CC79A7",
    ),
    "MAP": Method(
        partial(map_error, LAPLACE, LAPLACE),
        lambda x, y: rivals.laplace_map(x, y[:, :PROGRAMMES]),
        "#009E73",
    ),
    "ridge": Method(partial(ridge_error, LAPLACE, LAPLACE), rivals.ridge, "#E69F00"),
    "optimal": Method(
        lambda alpha: solve_scalars(LAPLACE, LAPLACE, alpha).q0, rivals.optimal, "#0072B2"
    ),
}


def predicted(method: Method, alpha: float) -> float:
    return method.theory(alpha) / LAPLACE.variance


def simulated(method: Method, alpha: float) -> float:
    """NaN where the estimate is not defined."""
    if np.isinf(method.theory(alpha)):
        return np.nan
    samples = round(alpha * NEURONS)
    problems = (regression_problem("laplace", NEURONS, samples, seed) for seed in range(DESIGNS))
    return float(np.mean([rivals.relative_error(method.fit(x, y), w) for x, y, w in problems]))


def draw(errors: dict[str, list[float]]) -> Figure:
    figure = Figure(figsize=(6, 4.2), layout="constrained")
    axes, grid = figure.subplots(), np.linspace(0.02, max(ALPHAS) + 0.3, 90)
    for name, method in METHODS.items():
        axes.plot(grid, [predicted(method, a) for a in grid], color=method.colour, label=name)
        axes.plot(ALPHAS, errors[name], "o", color=method.colour, markersize=4.5)
    axes.set(xlim=(0, grid[-1]), ylim=(0, 1.25), xlabel="Samples for each weight, P/N")
    axes.set_ylabel("Squared error / variance of the weights")
    axes.legend(title="Lines: theory. Dots: simulation.", frameon=False)
    axes.spines[["top", "right"]].set_visible(False)
    return figure


def laplace() -> None:
    errors = {name: [simulated(method, a) for a in ALPHAS] for name, method in METHODS.items()}

    def cell(name: str, row: int) -> str | None:
        theory = predicted(METHODS[name], ALPHAS[row])
        return None if np.isinf(theory) else f"{errors[name][row]:.3f} ({theory:.3f})"

    print_table(
        "Error against P/N with Laplace noise and weights: simulation (theory)",
        ({"P/N": a} | {name: cell(name, row) for name in METHODS} for row, a in enumerate(ALPHAS)),
        f"{NEURONS} inputs and {DESIGNS} designs. ML and MAP know the distributions, and are "
        f"solved as linear programmes on {PROGRAMMES} targets of each design. Ridge is RidgeCV, "
        "and the optimal fit is OptimalRegressor's, which learns the distributions.",
    )
    FIGURE.parent.mkdir(exist_ok=True)
    draw(errors).savefig(FIGURE, metadata={"Date": None})


if __name__ == "__main__":
    run_parts(laplace)
