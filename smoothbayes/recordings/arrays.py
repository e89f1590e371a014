"""Arrays and objects from a notebook, cleaned as the contents of a file are."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from smoothbayes.errors import Refused
from smoothbayes.recordings.areas import area_in, with_area
from smoothbayes.recordings.cleaning.context import Tables, align_series
from smoothbayes.recordings.cleaning.counts import as_spikes, look_like_counts
from smoothbayes.recordings.cleaning.finishing import finish
from smoothbayes.recordings.cleaning.frame_clock import Timing, frame_period, is_transposed
from smoothbayes.recordings.cleaning.planes import RawPlane, Stored
from smoothbayes.recordings.cleaning.reading import Reading
from smoothbayes.recordings.cleaning.spikes import clean_spikes, of_trains
from smoothbayes.recordings.cleaning.traces import clean_traces
from smoothbayes.recordings.objects import (
    CLOSING,
    interval_table,
    is_a,
    metadata,
    population,
    unmasked,
)
from smoothbayes.recordings.parts import Parts, Series
from smoothbayes.settings import validated
from smoothbayes.settings.read import ReadSettings

COUNT_UNITS = ("spikes", "counts", "count")
WIDE, VERY_WIDE = 4, 20  # times more columns than rows; few populations reach even the first
BRIEF = 10.0  # seconds; nobody infers a network from less
SMOOTH = 0.3  # correlation of neighbours along an axis, far above what noise gives
CORNER = 500  # rows and columns, which are enough to measure it


def wrap_spikes(
    trains: Any,
    observed: Any,
    neurons: Any,
    intervals: Mapping[str, Any],
    series: Mapping[str, Any],
    settings: dict[str, Any],
) -> Parts:
    own, arrays, support = population(trains)
    if any(train.ndim != 1 for train in arrays):
        raise Refused("trains must hold one 1-D array of spike times for each neuron")
    if isinstance(observed, str):
        settings = {"observed": observed} | settings
    elif observed is not None:
        support, settings = _pairs(observed, "observed"), {"observed": "declared"} | settings
    reading = Reading(validated(ReadSettings, settings))
    raw = of_trains(_neurons(neurons, own), arrays, support)
    return _finish(reading, clean_spikes(reading, raw, _tables(intervals)), series)


def wrap_traces(
    values: Any,
    times: ArrayLike | None,
    rate: float | None,
    unit: str,
    neurons: Any,
    intervals: Mapping[str, Any],
    series: Mapping[str, Any],
    settings: dict[str, Any],
) -> Parts:
    own = None
    if is_a(values, "pynapple", "TsdFrame"):
        own, times, rate, values = metadata(values, values.columns), values.t, None, values.values
    if (times is None) == (rate is None):
        raise Refused("give either the frames' times or their rate")
    reading = Reading(validated(ReadSettings, {"frame_rate": rate} | settings))
    timing = Timing(rate=rate) if rate else Timing(unmasked(times, float))
    values = unmasked(values)
    rois = None if neurons is None else len(pd.DataFrame(neurons))
    turned = is_transposed("values", values.shape, rois, timing)
    turned = _lies_sideways(values, rate) if rate and rois is None else turned
    reading.note("transposed traces", "the values were neurons by frames", turned)
    stored = Stored(values, turned)
    own = pd.DataFrame({"id": range(stored.shape[1])}) if own is None else own
    period = 1 / rate if rate else frame_period(unmasked(times, float)) * reading.settings.tick
    counts = unit.casefold() in COUNT_UNITS or (
        not (unit or reading.settings.dff) and look_like_counts(stored.read(slice(None)), period)
    )
    if counts and not rate:  # a bin's time is its centre
        timing = Timing(unmasked(times, float) - period / reading.settings.tick / 2)
    plane = RawPlane("values", _neurons(neurons, own), stored, timing, unit, counts=counts)
    parts = clean_traces(reading, [plane], _tables(intervals))
    return _finish(reading, as_spikes(reading, parts) if counts else parts, series)


def _lies_sideways(values: np.ndarray, rate: float) -> bool:
    """Whether an array with far more columns than rows plainly has its time along the columns."""
    if values.ndim != 2 or values.shape[1] <= WIDE * len(values) or len(values) < 2:
        return False
    corner = np.nan_to_num(values[:CORNER, :CORNER].astype(float))
    corner -= corner.mean(axis=0)
    corner -= corner.mean(axis=1, keepdims=True)
    power = np.mean(corner**2) or 1.0
    down, across = (np.mean(c[1:] * c[:-1]) / power for c in (corner, corner.T))
    if across > SMOOTH and across > 2 * down:
        return True
    return (
        down < SMOOTH and values.shape[1] > VERY_WIDE * len(values) and len(values) < BRIEF * rate
    )


def _neurons(given: Any, own: pd.DataFrame) -> pd.DataFrame:
    """The columns that came with the activity, and over them those that were given."""
    if given is not None:
        table = pd.DataFrame(given)
        if len(table) != len(own):
            raise Refused(f"neurons has {len(table)} rows for {len(own)} neurons")
        if own["id"].tolist() == list(range(len(own))):
            own = own.assign(id=table.index)
        own = pd.DataFrame(dict(own) | dict(table.reset_index(drop=True)))
    return own if "area" in own else with_area(own, area_in(own))


def _pairs(rows: Any, name: str) -> np.ndarray:
    if is_a(rows, "pynapple", "IntervalSet"):
        return rows.values + [0, CLOSING]
    rows = np.atleast_2d(np.asarray(rows, dtype=float))
    if rows.shape[1:] != (2,) or (rows[:, 1] < rows[:, 0]).any():
        raise Refused(f"{name} must hold (start, stop) rows, with no stop before its start")
    return rows


def _tables(intervals: Mapping[str, Any]) -> Tables:
    tables, needed = {}, ["start_time", "stop_time"]
    for name, given in intervals.items():
        if is_a(given, "pynapple", "IntervalSet"):
            given = interval_table(given)
        elif is_a(given, "pynapple", "Ts"):
            given = {"start_time": given.t, "stop_time": np.nan}
        elif not isinstance(given, pd.DataFrame | Mapping):
            given = pd.DataFrame(_pairs(given, name), columns=needed)
        table = pd.DataFrame(given).reset_index(drop=True)
        if not set(needed) <= set(table):
            raise Refused(f"the interval table {name} needs the columns start_time and stop_time")
        tables[name] = table.astype(dict.fromkeys(needed, float))
    return tables


def _finish(reading: Reading, parts: Parts, series: Mapping[str, Any]) -> Parts:
    aligned = {}
    for name, given in series.items():
        if is_a(given, "pynapple", "Tsd", "TsdFrame"):
            given = (given.values, given.t)
        given = given if isinstance(given, Series) else Series(*given)
        values, times = unmasked(given.values, np.float32), unmasked(given.times, float)
        if times.shape != values.shape[:1]:
            raise Refused(f"the series {name} has {times.size} times for {len(values)} samples")
        given = Series(values.reshape(len(times), -1), times, given.unit)
        aligned[name] = align_series(reading, name, given, parts.span)
    return finish(reading, replace(parts, series=aligned), "arrays")
