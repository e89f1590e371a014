"""`smoothbayes plan`."""

import math
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from smoothbayes.errors import UserError

if TYPE_CHECKING:
    import pandas as pd

    from smoothbayes.planning import Plan

_BARELY_RESOLVED = 0.8  # an error this near to 1 is hardly better than guessing
_HEADINGS = {
    "per_input": "per input",
    "seconds": "duration",
    "times_recorded": "× recorded",
    "ridge_samples": "ridge needs",
}


def plan(
    run: Annotated[
        Path | None,
        typer.Argument(help="A finished analysis, such as results/sessions/SESSION/lagged."),
    ] = None,
    neurons: Annotated[
        int | None, typer.Option(min=1, help="Without a run: the inputs of each neuron.")
    ] = None,
    noise: Annotated[
        str | None, typer.Option(help="Without a run: the noise.", show_default="gaussian:1")
    ] = None,
    prior: Annotated[
        str | None,
        typer.Option(
            help="Without a run: the weights. Its variance is that of the whole signal.",
            show_default="sparse:0.1,1",
        ),
    ] = None,
    sample_seconds: Annotated[
        float | None, typer.Option(help="How long a sample lasts, to show durations.")
    ] = None,
    error: Annotated[
        list[float] | None,
        typer.Option(
            help="A squared error to reach, as a share of the weights' variance. Repeatable.",
            show_default="0.5 to 0.01",
        ),
    ] = None,
    size: Annotated[
        list[float] | None,
        typer.Option(
            help="With a run: an edge to find, in the units of its weights. Repeatable.",
            show_default="around the size that the run finds",
        ),
    ] = None,
    plot: Annotated[Path, typer.Option(help="The plot, as PNG, SVG or PDF.")] = Path(
        "smoothbayes-plan.png"
    ),
) -> None:
    """How long to record: to find an edge of a given size, or to reach a given error.

    A distribution is one of `gaussian:VARIANCE`, `laplace:SCALE`, `student:DF,SCALE`,
    `sparse:DENSITY,VARIANCE` and `mixture:[WEIGHTS],[MEANS],[VARIANCES]`.
    """
    from dataclasses import replace

    from smoothbayes.planning.plan import ERRORS
    from smoothbayes.planning.runs import find_analysis
    from smoothbayes.stores import publishing

    if plot.suffix.lower() not in (".png", ".svg", ".pdf") or plot.is_dir():
        raise UserError(f"--plot must name a .png, .svg or .pdf file, not {plot}")
    if size and not run:
        raise UserError("--size needs a finished run, such as results/sessions/SESSION/synaptic")
    if run and not (neurons or noise or prior):
        run = find_analysis(run)
        _show_lengths(run, size)
        if not error and (size or not (run / "scalars.zarr").exists()):
            return
    chosen = _choose_plan(run, neurons, noise, prior)
    if sample_seconds is not None:
        chosen = replace(chosen, sample_seconds=sample_seconds)
    table = chosen.table(error or ERRORS)
    _show(chosen, table)
    with publishing(plot) as draft:
        chosen.draw(table).savefig(draft)
    typer.echo(f"Plot: {plot}")


def _choose_plan(
    run: Path | None, neurons: int | None, noise: str | None, prior: str | None
) -> "Plan":
    from smoothbayes.planning import Plan, plan_from_run
    from smoothbayes.planning.notation import parse_distribution

    if run and (neurons or noise or prior):
        raise UserError("a run sets --neurons, --noise and --prior; give either the run or those")
    if run:
        return plan_from_run(run)
    if not neurons:
        raise UserError("name a finished run's folder, or give --neurons with --noise and --prior")
    return Plan(
        parse_distribution(noise or "gaussian"), parse_distribution(prior or "sparse"), neurons
    )


def _show_lengths(analysis: Path, sizes: list[float] | None) -> None:
    from smoothbayes.planning.lengths import plan_length
    from smoothbayes.stores import open_dataset

    connectivity = open_dataset(analysis / "connectivity.zarr")
    text = plan_length(connectivity, sizes).map(_number).rename(columns=_HEADINGS)
    units = connectivity["weight"].attrs["units"]
    typer.echo(f"To find an edge four times in five, in a typical pair. Sizes are in {units}.")
    typer.echo(f"\n{text.to_string(index=False, col_space=12)}\n")


def _show(chosen: "Plan", table: "pd.DataFrame") -> None:
    typer.echo(
        f"{chosen.inputs:,} inputs; the signal has variance {chosen.prior.variance:.3g} "
        f"and the noise {chosen.noise.variance:.3g}."
    )
    if chosen.recorded:
        now = chosen.error(chosen.recorded)
        typer.echo(f"The run's {chosen.recorded:,} samples give an error of {now:.2g}.")
        if now > _BARELY_RESOLVED:
            typer.echo("It barely resolves its weights, and there may be none: this plan is rough.")
    text = table.map(_number)
    if "seconds" in table:
        text["seconds"] = table["seconds"].map(_duration)
    typer.echo(f"\n{text.rename(columns=_HEADINGS).to_string(index=False, col_space=12)}\n")
    typer.echo("The error is the weights' squared error, as a share of their variance.")


def _number(value: float) -> str:
    if math.isinf(value):
        return "never"
    return f"{value:,.0f}" if value >= 100 else f"{value:.3g}"


def _duration(seconds: float) -> str:
    for unit, size in (("h", 3600), ("min", 60)):
        if 2 * size <= seconds < math.inf:
            return f"{_number(seconds / size)} {unit}"
    return _number(seconds) + " s" * math.isfinite(seconds)
