"""What a regression learned, the objective that follows from it, and the error it predicts."""

from pathlib import Path

import numpy as np
import xarray as xr
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from smoothbayes.analyses.regression.distributions import stored_mixture
from smoothbayes.errors import UserError
from smoothbayes.planning import plan_from_run
from smoothbayes.report.figures.style import (
    BLUE,
    GREY,
    INK,
    ORANGE,
    PALE,
    add_legend,
    panels,
    plain_log_ticks,
    styled,
)
from smoothbayes.report.stored import Folder, stored
from smoothbayes.theory import GaussianMixture, map_loss, optimal_loss, optimal_regularizer

_POINTS = 161  # about one to each point of a panel's width
_DEPTH = 300  # the least ratio of a curve's peak to the bottom of its axis
_AXES = {"noise": "Residual (standardised units)", "prior": "Weight (standardised units)"}
_ASSUMED = {"poisson": "equivalent Gaussian", "gaussian": "assumed Gaussian"}


@styled()
def plot_distributions(folder: Folder) -> Figure:
    """The deconvolved noise and prior over what was observed, from an analysis's folder."""
    learned = stored(_checked(folder), "distributions")
    figure, row = panels(2)
    for axes, name in zip(row, _AXES, strict=True):
        centres, observed = learned[f"{name}_bin"].values, learned[f"{name}_observed"].values
        axes.set_yscale("log")
        assumed = _ASSUMED.get(learned.attrs["noise"]) if name == "noise" else None
        label = assumed or "deconvolved"
        peak = _draw_mixture(axes, stored_mixture(learned, name), _span(learned, name), label)
        # A handful of pairs makes tall, lone bars, and the curve must not fall below the axis.
        floor = min(observed[observed > 0].min() / 2, peak / _DEPTH or np.inf)
        heights = np.maximum(observed, floor)
        axes.fill_between(centres, floor, heights, step="mid", color=PALE, label="observed")
        axes.set(title=name.capitalize(), xlabel=_AXES[name], ylabel="Density")
        axes.set_ylim(floor, 2 * max(peak, observed.max()))
        plain_log_ticks(axes.yaxis)
        add_legend(axes)
    return figure


def _draw_mixture(axes: Axes, mixture: GaussianMixture, x: np.ndarray, label: str) -> float:
    """A point mass has no density, so it is a line with its share. Gives the highest density."""
    smooth = mixture.variances > 0
    share, density = mixture.weights[smooth].sum(), np.zeros_like(x)
    if share > 0:
        parts = mixture.weights[smooth] / share, mixture.means[smooth], mixture.variances[smooth]
        density = share * GaussianMixture(*parts).smoothed_density(x, (x[1] - x[0]) ** 2 / 4)
    axes.plot(x, density, color=BLUE, label=label)
    if share < 0.995:
        axes.axvline(0, color=BLUE, linestyle=":", label=f"{1 - share:.0%} exactly 0")
    return float(density.max())


@styled()
def plot_objective(folder: Folder) -> Figure:
    """The optimal loss ρ and regularizer σ beside MAP's, from an analysis's folder."""
    learned, scalars = stored(_checked(folder), "distributions"), stored(folder, "scalars")
    a, q0 = float(scalars["design_a"]), float(scalars["design_q0"])
    noise, prior = (stored_mixture(learned, name) for name in _AXES)
    curves = (
        ("noise", "Loss ρ", noise, optimal_loss(noise, q0)),
        ("prior", "Regularizer σ", prior, optimal_regularizer(prior, a, q0)),
    )
    figure, row = panels(2)
    for axes, (name, title, distribution, optimal) in zip(row, curves, strict=True):
        x = _span(learned, name)
        best, mode = (_above_least(y) for y in (optimal(x) / q0, map_loss(distribution)(x)))
        axes.plot(x, best, color=BLUE, label="optimal")
        axes.plot(x, mode, "--", color=ORANGE, label="MAP: −ln density")
        axes.set(title=title, xlabel=_AXES[name], ylabel="Penalty (nats)")
        top = min(np.nanmax([best, mode]), 40)
        axes.set_ylim(-0.03 * top, 1.05 * top)
        add_legend(axes)
    return figure


def _above_least(penalty: np.ndarray) -> np.ndarray:
    return np.where(np.isfinite(penalty), penalty - penalty.min(), np.nan)


@styled()
def plot_error(folder: Folder) -> Figure:
    """The predicted error against P/N, with the recording marked, from an analysis's folder."""
    plan = plan_from_run(_checked(folder))
    assert plan.recorded
    alpha = plan.recorded / plan.inputs
    alphas = np.union1d(np.geomspace(min(alpha / 30, 0.3), max(alpha * 30, 30), 18), [alpha])
    figure, (axes,) = panels(1)
    lines = ((plan, "-", BLUE, "optimal"), (plan.ridge(), "--", ORANGE, "best ridge"))
    for method, line, colour, label in lines:
        if method:
            errors = [method.error(each * plan.inputs) for each in alphas]
            axes.plot(alphas, errors, line, color=colour, label=label)
    axes.axvline(alpha, color=GREY, linewidth=0.6)
    axes.plot(alpha, plan.error(plan.recorded), "o", color=INK, label="this recording")
    axes.set(xscale="log", ylim=(0, 1.05), title="Predicted error")
    axes.set(xlabel="Samples per input, P/N", ylabel="Squared error / weights' variance")
    plain_log_ticks(axes.xaxis)
    add_legend(axes)
    return figure


def _checked(folder: Folder) -> Path:
    if isinstance(folder, xr.Dataset):
        raise UserError("This figure needs the folder of a run's analysis, not a Dataset.")
    stored(folder, "scalars")  # which `synaptic` lacks, as it has no noise and prior of this kind
    return Path(folder)


def _span(learned: xr.Dataset, name: str) -> np.ndarray:
    """Points across what was observed, and to both sides of zero, which is among them."""
    centres = learned[f"{name}_bin"].values
    near = np.abs(centres).max() / 4
    points = np.linspace(min(centres[0], -near), max(centres[-1], near), _POINTS)
    return points - points[np.abs(points).argmin()]
