"""Results as CSV and NWB."""

from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from smoothbayes.analyses.areas import area_means, area_summary
from smoothbayes.analyses.labels import SIDES, neuron_table, tested_pairs
from smoothbayes.text import write_csv

_LEADING = ("weight", "weight_sd", "difference", "difference_sd", "score", "significant")


def edge_table(connectivity: xr.Dataset, all_pairs: bool = False) -> pd.DataFrame:
    """A row for each significant edge, or for all pairs, with the highest score first.

    `source` and `target` are rows of the NWB table, which are unique where ids may not be. An
    undirected pair appears once.
    """
    chosen = tested_pairs(connectivity)
    if not all_pairs:
        chosen &= connectivity["significant"].values
    ends = np.nonzero(chosen)
    neurons = neuron_table(connectivity)
    sides = list(zip(SIDES, ends, strict=True))
    columns: dict[str, Any] = {side: neurons.index.to_numpy()[end] for side, end in sides}
    for name in neurons.columns.intersection(["id", "area"]).sort_values(ascending=False):
        columns |= {f"{side}_{name}": neurons[name].to_numpy()[end] for side, end in sides}
    matrices = [str(name) for name, array in connectivity.items() if array.dims == SIDES]
    for name in [n for n in _LEADING if n in matrices] + sorted(set(matrices) - set(_LEADING)):
        columns[name] = connectivity[name].values[ends]
        if meanings := connectivity[name].attrs.get("flag_meanings"):
            columns[name] = np.array(meanings.split(), dtype=object)[columns[name]]
    table = pd.DataFrame(columns)
    return table.sort_values("score", ascending=False, kind="stable", ignore_index=True)


def write_exports(connectivity: xr.Dataset, info: dict[str, Any], folder: Path) -> None:
    """Write edges.csv, areas.csv and connectivity.nwb. `info` is the recording's."""
    from smoothbayes.analyses.nwb_export import write_nwb  # pynwb is slow to import

    edges = edge_table(connectivity)
    write_csv(edges, Path(folder) / "edges.csv")
    write_csv(area_summary(connectivity), Path(folder) / "areas.csv")
    write_nwb(connectivity, edges, info, Path(folder) / "connectivity.nwb")


def area_differences(comparison: xr.Dataset) -> pd.DataFrame:
    """The mean change of the whole weight, for each pair of areas."""
    table = area_means(comparison, "difference", "difference_sd")
    return table.rename(columns={"mean": "difference", "mean_sd": "difference_sd"})


def write_comparison(comparison: xr.Dataset, folder: Path) -> None:
    """Write comparison.csv, the pairs that changed, and comparison_areas.csv."""
    write_csv(edge_table(comparison), Path(folder) / "comparison.csv")
    write_csv(area_differences(comparison), Path(folder) / "comparison_areas.csv")
