"""The files and the page of a network that is pooled over days."""

import json
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from smoothbayes.analyses.areas import area_summary
from smoothbayes.analyses.artefacts.meanings import MEANINGS
from smoothbayes.analyses.exports import edge_table
from smoothbayes.analyses.labels import SIDES, tested_pairs
from smoothbayes.analyses.neurons import neuron_table
from smoothbayes.analyses.tracking import day_table, pool_days
from smoothbayes.report.edges import MOST_LISTED
from smoothbayes.report.figures.days import plot_days
from smoothbayes.report.figures.matrix import plot_matrix
from smoothbayes.report.gallery import Gallery
from smoothbayes.report.meanings import FLAGS, flags_of
from smoothbayes.report.pages import write_page
from smoothbayes.report.stored import units_of
from smoothbayes.settings import analysis_settings
from smoothbayes.stores import open_dataset, write_dataset
from smoothbayes.text import write_csv


def write_network(folder: Path, title: str, stores: dict[str, Path], match: str) -> dict[str, Any]:
    """From each day's connectivity.zarr. Gives the figures that the index shows."""
    days = {name: open_dataset(store) for name, store in stores.items()}
    settings = analysis_settings(**json.loads(next(iter(days.values())).attrs["settings"]))
    pooled = pool_days(days, match, settings)
    write_dataset(pooled, folder / "connectivity.zarr")
    edges, by_day = edge_table(pooled), day_table(pooled)
    tables = {"edges": edges, "days": by_day, "neurons": neuron_table(pooled)}
    for name, table in (tables | {"areas": area_summary(pooled)}).items():
        write_csv(table, folder / f"{name}.csv")
    gallery = Gallery(folder / "figures", "tracked")
    gallery.add("matrix", plot_matrix(pooled))
    gallery.add("days", plot_days(pooled))
    figures = {
        "cells": pooled.sizes["source"],
        "edges": len(edges),
        "changed": int(pooled["changed"].values[tested_pairs(pooled)].sum()),
    }
    write_page(
        "tracked.html",
        folder / "report.html",
        title=title,
        figures=figures,
        attrs=pooled.attrs,
        units=units_of(pooled),
        gallery=gallery,
        days=_day_rows(pooled, days, stores),
        meanings=FLAGS,
        edges=_listed(edges, pooled),
        changes=_listed(by_day[by_day["change_significant"]], pooled),
        all_changes=int(by_day["change_significant"].sum()),
    )
    return figures


def _day_rows(
    pooled: xr.Dataset, days: dict[str, xr.Dataset], stores: dict[str, Path]
) -> list[dict[str, Any]]:
    """A day that was left out has no figures and no `rows`, which are its own for each cell."""
    calls = pooled[["day_significant", "change_significant"]].where(tested_pairs(pooled)).sum(SIDES)
    found = []
    for number, (name, day) in enumerate(days.items(), 1):
        row = {"number": number, "day": name, "analysis": stores[name].parent.name}
        row["verdict"] = day.attrs.get("verdict", "")
        if name in pooled["day"]:
            own, rows = calls.sel(day=name), pooled["row"].sel(day=name).values
            row |= {"rows": rows.tolist(), "cells": int((rows >= 0).sum())}
            row["edges"] = int(own["day_significant"])
            if name != pooled["day"][0]:
                row["changes"] = int(own["change_significant"])
        found.append(row)
    return found


def _listed(pairs: pd.DataFrame, pooled: xr.Dataset) -> list[dict[Any, Any]]:
    """With each end's area, which the filter needs, and the pair's flags."""
    best = pairs.head(MOST_LISTED)
    ends = {side: xr.DataArray(best[side].to_numpy(int), dims="pair") for side in SIDES}
    flags = pooled["artefact"].isel(ends)
    areas = {f"{x}_area": flags[f"{x}_area"].values for x in SIDES if f"{x}_area" in flags.coords}
    best = best.assign(**areas, artefact=np.array(MEANINGS)[flags.values])
    return best.assign(flags=flags_of(best)).to_dict("records")
