"""A plan from the distributions that a finished run learned."""

from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from smoothbayes.analyses.kinds import KINDS
from smoothbayes.errors import UserError
from smoothbayes.planning.plan import Plan
from smoothbayes.stores import open_dataset
from smoothbayes.theory.spectra import PopulationSpectrum, SampleSpectrum

if TYPE_CHECKING:
    import xarray as xr

_MOST_LISTED = 10  # keeps the message readable


def plan_from_run(folder: str | Path) -> Plan:
    """For more or less of the same recording: its noise, its prior and its inputs' correlations.

    `folder` is that of an analysis, or a session or results folder that holds only one.
    """
    analysis = find_analysis(Path(folder))
    if not (analysis / "scalars.zarr").exists():
        raise UserError(
            f"{analysis} has no predicted error; plan for the size of an edge instead, "
            "with --size or plan_length"
        )
    kind = open_dataset(analysis / "connectivity.zarr").attrs["kind"]
    return plan_from_distributions(open_dataset(analysis / "distributions.zarr"), kind)


def plan_from_distributions(learned: "xr.Dataset", kind: str) -> Plan:
    from smoothbayes.analyses.regression.distributions import stored_mixture  # slow to import

    samples, inputs = int(learned.attrs["samples"]), int(learned.attrs["features"])
    eigenvalues = learned["eigenvalue"].to_numpy()
    spectrum = SampleSpectrum(np.pad(eigenvalues, (0, inputs - len(eigenvalues))), samples)
    return Plan(
        stored_mixture(learned, "noise"),
        stored_mixture(learned, "prior"),
        inputs,
        sample_seconds=learned.attrs["bin_width"] if KINDS[kind].in_time else None,
        recorded=samples,
        population=PopulationSpectrum.behind(spectrum),
    )


def find_analysis(folder: Path) -> Path:
    """Of several, one that has a predicted error is preferred."""
    if folder.suffix == ".zarr":
        folder = folder.parent
    found = sorted(
        store.parent
        for depth in ("", "*/", "sessions/*/*/")
        for store in folder.glob(f"{depth}connectivity.zarr")
    )
    found = [analysis for analysis in found if (analysis / "scalars.zarr").exists()] or found
    if not found:
        raise UserError(
            f"{folder} holds no finished analysis; "
            "name a folder such as results/sessions/SESSION/lagged"
        )
    if len(found) > 1:
        listed = ", ".join(map(str, found[:_MOST_LISTED]))
        raise UserError(f"{folder} holds {len(found)} analyses; name one, such as {listed}")
    return found[0]
