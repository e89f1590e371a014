"""Simulated recordings as NWB files."""

from datetime import UTC, datetime
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from smoothbayes.recordings.recording import Recording, Series, Spikes
from smoothbayes.stores import publishing

_PIXEL_UM = 2.0  # a cell body is then several pixels wide


def write_nwb(recording: Recording, path: str | Path) -> Path:
    """Write a simulation's recording, with its areas, positions, trials and series."""
    from pynwb import NWBHDF5IO, NWBFile, TimeSeries
    from pynwb.epoch import TimeIntervals

    nwb = NWBFile(
        session_description=recording.info["description"],
        identifier=recording.info["identifier"],
        session_start_time=datetime(2020, 1, 1, tzinfo=UTC),
    )
    if recording.spikes is not None:
        nwb.units = _units(recording.neurons, recording.spikes, recording.observed)
    if recording.traces is not None:
        _add_traces(nwb, recording.neurons, recording.traces)
    for name, table in recording.intervals.items():
        intervals = TimeIntervals.from_dataframe(table, name)
        if name == "trials":
            nwb.trials = intervals
        else:
            nwb.add_time_intervals(intervals)
    for name, series in recording.series.items():
        nwb.add_acquisition(
            TimeSeries(name=name, data=series.values, timestamps=series.times, unit=series.unit)
        )
    path = Path(path)
    with publishing(path) as draft, NWBHDF5IO(draft, "w") as io:
        io.write(nwb)
    return path


def _units(neurons: pd.DataFrame, spikes: Spikes, observed: np.ndarray) -> Any:
    """Built from whole columns, since adding units one by one handles every spike in Python."""
    from hdmf.common import VectorData, VectorIndex
    from pynwb.misc import Units

    count = len(neurons)
    columns = [
        VectorData(name=name, description=name, data=values.tolist())
        for name, values in neurons.drop(columns="id").items()
    ]
    for name, values, ends in (
        ("spike_times", spikes.times, spikes.offsets[1:]),
        ("obs_intervals", np.tile(observed, (count, 1)), len(observed) * np.arange(1, count + 1)),
    ):
        column = VectorData(name=name, description="seconds", data=values)
        index = VectorIndex(name=f"{name}_index", data=ends.astype(np.uint64), target=column)
        columns += [column, index]
    return Units(name="units", id=neurons["id"].tolist(), columns=columns)


def _add_traces(nwb: Any, neurons: pd.DataFrame, traces: Series) -> None:
    from pynwb.ophys import DfOverF, ImageSegmentation, OpticalChannel

    module = nwb.create_processing_module("ophys", "simulated imaging")
    field = nwb.create_imaging_plane(
        name="field",
        description="simulated",
        device=nwb.create_device("simulator"),
        optical_channel=OpticalChannel(
            name="green", description="simulated", emission_lambda=520.0
        ),
        excitation_lambda=920.0,
        indicator="simulated",
        location="simulated cortex",
        grid_spacing=[_PIXEL_UM, _PIXEL_UM],
        grid_spacing_unit="micrometers",
    )
    cells = module.add(ImageSegmentation()).create_plane_segmentation("discs", field, "cells")
    cells.add_column("area", "brain area")
    for cell in neurons.to_dict("records"):
        cells.add_roi(id=cell["id"], area=cell["area"], pixel_mask=_disc(cell))
    module.add(DfOverF()).create_roi_response_series(
        name="dff",
        data=traces.values,
        timestamps=traces.times,
        unit=traces.unit,
        rois=cells.create_roi_table_region("every cell", list(range(len(neurons)))),
    )


def _disc(cell: dict) -> list[tuple[int, int, float]]:
    x, y, radius = (round(cell[name] / _PIXEL_UM) for name in ("x", "y", "radius"))
    offsets = range(-radius, radius + 1)
    return [(x + i, y + j, 1.0) for i in offsets for j in offsets if i * i + j * j <= radius**2]
