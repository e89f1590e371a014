"""Covariates that the settings name: TimeSeries, events and conditions."""

import numpy as np

from smoothbayes.analyses.samples.bases import kernel_columns, spread_knots, step_columns, tents
from smoothbayes.analyses.samples.rows import (
    aligned_times,
    aligned_windows,
    condition_codes,
    require_columns,
    table_rows,
)
from smoothbayes.errors import Refused
from smoothbayes.recordings.recording import Recording
from smoothbayes.settings.samples import Covariates, EventCovariate, SeriesCovariate

_MOST_COLUMNS = 1000
_SAMPLES_A_COLUMN = 3


def named_columns(
    recording: Recording, covariates: Covariates, windows: np.ndarray, step: float | None
) -> dict[str, np.ndarray]:
    """Blocks of columns for the samples' `windows`. Trials have no `step`, and get no kernels."""
    blocks = [
        (series.name, _series_columns(recording, series, windows, step))
        for series in covariates.series
    ] + [
        (f"{event.table}.{event.align}", _event_columns(recording, event, windows, step))
        for event in covariates.events
    ]
    _refuse_too_many(sum(block.shape[1] for _, block in blocks), windows, "The named covariates")
    return {
        name: np.hstack([block for other, block in blocks if other == name]) for name, _ in blocks
    }


def _series_columns(
    recording: Recording, settings: SeriesCovariate, windows: np.ndarray, step: float | None
) -> np.ndarray:
    series, what = recording.find_series(settings.name), f"The series {settings.name!r}"
    values = np.asarray(series.values, dtype=float).reshape(len(series.times), -1)
    known = np.isfinite(values).all(1) & np.isfinite(series.times)
    times, values = series.times[known], values[known]
    if len(times) < 2 or times[0] > windows.max() or times[-1] < windows.min():
        raise Refused(f"{what} has no values in the analysed time. Leave it out of `covariates`.")
    if (values == values[0]).all():  # a series of marks, such as licks: only the times count
        marks = times[:, None] + np.array(settings.window)
        kernel = (times, settings.window, settings.functions)
        return _response(windows, step, marks, np.zeros(len(times), dtype=int), *kernel)
    tuned = settings.tuning ** values.shape[1]
    _refuse_too_many(values.shape[1] * settings.functions + tuned, windows, what)
    values = (values - values.mean(0)) / np.where(values.std(0) > 0, values.std(0), 1)
    lags, blur = _lags(settings, step)
    spread = windows + np.array([-blur, blur]) / 2
    blocks = [_window_means(times, values, spread - lag) for lag in lags]
    if settings.tuning > 1:
        blocks.append(_tuning_columns(_window_means(times, values, windows), settings.tuning))
    centres = windows.mean(1)
    missing = (centres < times[0] - 1) | (centres > times[-1] + 1)
    return np.column_stack([*blocks, missing] if missing.any() else blocks)


def _lags(settings: SeriesCovariate, step: float | None) -> tuple[np.ndarray, float]:
    """The lags, and how much to widen each sample so that nothing falls between two of them."""
    if step is None:
        return np.zeros(1), 0.0
    start, stop = settings.window
    count = min(settings.functions, int((stop - start) / step) + 1)
    if count == 1:
        return np.array([(start + stop) / 2]), 0.0
    return np.linspace(start, stop, count), max((stop - start) / (count - 1) - step, 0.0)


def _window_means(times: np.ndarray, values: np.ndarray, windows: np.ndarray) -> np.ndarray:
    """Means of centred values, which count as 0 before the first time and after the last."""
    pieces = np.diff(times)[:, None] * (values[1:] + values[:-1]) / 2
    integrals = np.vstack([np.zeros(values.shape[1]), pieces.cumsum(0)])
    sums = [np.diff(np.interp(windows, times, integral)) for integral in integrals.T]
    return (np.hstack(sums) / np.diff(windows)).astype(np.float32)


def _tuning_columns(values: np.ndarray, knots: int) -> np.ndarray:
    columns = np.ones((len(values), 1), dtype=np.float32)
    for axis in values.T:
        low, high = np.quantile(axis, [0.01, 0.99])
        along = tents(axis, np.linspace(low, high, knots))
        columns = (columns[:, :, None] * along[:, None].astype(np.float32)).reshape(len(axis), -1)
    return columns


def _event_columns(
    recording: Recording, event: EventCovariate, windows: np.ndarray, step: float | None
) -> np.ndarray:
    rows = table_rows(recording, event.table, event.where)
    require_columns(rows, event.conditions, event.table)
    codes, moments = (
        condition_codes(rows, event.conditions),
        aligned_times(rows, event, event.table),
    )
    columns = (codes.max() + 1) * (event.functions if event.window and step else 1)
    _refuse_too_many(columns, windows, f"The events of {event.table!r}")
    spans = aligned_windows(rows, event, event.table)
    return _response(windows, step, spans, codes, moments, event.window, event.functions)


def _response(
    windows: np.ndarray,
    step: float | None,
    spans: np.ndarray,
    codes: np.ndarray,
    moments: np.ndarray,
    kernel: tuple[float, float] | None,
    functions: int,
) -> np.ndarray:
    if step is None or kernel is None:
        return step_columns(windows, spans, codes)
    knots, centres = spread_knots(*kernel, functions, step), windows.mean(1)
    return np.hstack(
        [kernel_columns(centres, moments[codes == c], knots) for c in np.unique(codes)]
    )


def _refuse_too_many(columns: int, windows: np.ndarray, what: str) -> None:
    most = min(_MOST_COLUMNS, len(windows) // _SAMPLES_A_COLUMN)
    if columns > most:
        raise Refused(
            f"{what} would take {columns:,} covariates, and {len(windows):,} samples allow "
            f"{most:,}. Name fewer, or lower `functions`, `tuning` or the number of `conditions`."
        )
