"""One pair's correlogram, with the fitted model over it."""

from pathlib import Path
from typing import Literal

import numpy as np
import pandas as pd
import xarray as xr
from matplotlib.figure import Figure

from smoothbayes.analyses.labels import neuron_columns
from smoothbayes.analyses.notebook import analyse
from smoothbayes.errors import UserError
from smoothbayes.recordings.names import listing
from smoothbayes.recordings.recording import Recording
from smoothbayes.recordings.store import load_recording
from smoothbayes.report.figures.style import (
    GREY,
    INK,
    PALE,
    VERMILION,
    add_legend,
    panels,
    styled,
    wrapped,
)
from smoothbayes.report.pair_curves import PairCurves, pair_curves
from smoothbayes.report.stored import Folder, Source, stored, units_of


def plot_pair(
    recording: Recording | Folder,
    source: int | str,
    target: int | str,
    result: Source | None = None,
    *,
    by: Literal["row", "id"] = "row",
) -> Figure:
    """What the target does around the source's activity, and the coupling that was fitted to it.

    `source` and `target` are rows of the file's table, as in edges.csv, or with `by="id"` the ids
    that the pages show. `recording` is a Recording, an NWB file, or an analysis's folder, which
    brings its `result`. Without a result, the two neurons are fitted alone: spikes by `synaptic`,
    and traces by `lagged`.
    """
    if not isinstance(recording, Recording):
        path = Path(recording)
        if (path / "connectivity.zarr").exists():
            result, path = path if result is None else result, path.absolute().parent
        recording = _read(path)
    fitted = None if result is None else stored(result, "connectivity")
    neurons = recording.neurons if fitted is None else neuron_columns(fitted)
    rows = neurons.index
    if by == "id":
        source, target = (_row_of(name, neurons["id"]) for name in (source, target))
    elif by != "row":
        raise UserError(f"`by` is 'row' or 'id', not {by!r}.")
    if source == target or source not in rows or target not in rows:
        raise UserError(
            f"Name two different neurons by their rows, as `source` and `target` in edges.csv "
            f"do, not {source!r} and {target!r}. The rows are: {listing(rows.astype(str))}. "
            "For ids, add by='id'."
        )
    if fitted is None:
        two = recording.take(rows.isin([source, target]))
        fitted = analyse(two, "synaptic" if two.spikes else "lagged")
    places = fitted.get_index("source").get_indexer([source, target])
    curves = pair_curves(recording, fitted, places)
    ids = fitted.coords.get("source_id", fitted["source"]).values
    names = ids[places] if len(set(ids)) == len(ids) else [f"row {source}", f"row {target}"]
    title = (" → " if fitted.attrs["directed"] else " ↔ ").join(map(str, names))
    pair = fitted.sel(source=source, target=target)
    title += ": an edge" if pair["significant"] else ": not called"
    return _draw(curves, pair, title + " (these two fitted alone)" * (result is None))


def _row_of(name: int | str, ids: pd.Series) -> int:
    texts = ids.astype(str)
    found = ids.index[texts == str(name)]
    if len(found) > 1:
        raise UserError(f"Several neurons have the id {name}. Name them by their rows.")
    if not len(found):
        raise UserError(f"No neuron has the id {name}. The ids are: {listing(texts)}.")
    return int(found[0])


def _read(path: Path) -> Recording:
    if (path / "recording.zarr").exists():
        return load_recording(path / "recording.zarr")
    from smoothbayes.recordings.nwb import read_nwb  # pynwb is slow to import

    return read_nwb(path)


@styled()
def _draw(curves: PairCurves, pair: xr.Dataset, title: str) -> Figure:
    figure, (axes,) = panels(1, width=4.4)
    lags, values = 1000 * curves.lags, curves.values[0]
    half = (lags[1] - lags[0]) / 2
    axes.stairs(values, np.r_[lags - half, lags[-1] + half], fill=True, color=PALE, label="data")
    axes.axvline(0, color=GREY, linewidth=0.6)
    if curves.fitted is not None and curves.background is not None:
        axes.plot(lags, curves.background[0], "--", color=INK, linewidth=1, label="background")
        axes.plot(lags, curves.fitted[0], color=VERMILION, label="with the fitted coupling")
        axes.set_ylim(0, 1.25 * axes.get_ylim()[1])
        add_legend(axes)
    size = f"{float(pair['weight']):.2g} ± {float(pair['weight_sd']):.1g} {units_of(pair)}"
    axes.set(
        title=title,
        xlabel="Lag of the target after the source (ms)\n" + wrapped(f"Weight: {size}", 80),
        ylabel=curves.label,
    )
    axes.xaxis.label.set_fontsize(8)
    return figure
