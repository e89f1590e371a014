"""Tables from the side, which add to or override a recording's neurons, trials and behaviour."""

import numpy as np
import pandas as pd

from smoothbayes.errors import Refused
from smoothbayes.recordings.areas import is_text, with_area
from smoothbayes.recordings.cleaning.context import Tables
from smoothbayes.recordings.cleaning.reading import Reading
from smoothbayes.recordings.delimited import keys
from smoothbayes.recordings.filters import as_labels
from smoothbayes.recordings.intervals import bounds
from smoothbayes.recordings.names import listing
from smoothbayes.recordings.parts import Parts, Series
from smoothbayes.recordings.side_tables import NEURON_KEYS, NEURONS, SORTERS_IDS, refusal

GROUP_KEYS = ("electrode", "probe", "plane")  # a row with only such keys is about many neurons
SAME_START = 0.005  # seconds; a spreadsheet shows, and saves, two decimals


def correct_neurons(reading: Reading, neurons: pd.DataFrame) -> pd.DataFrame:
    if NEURONS not in reading.side_tables:
        return neurons
    side = _in_own_spelling(reading.side_tables[NEURONS], neurons)
    key = next(key for key in NEURON_KEYS if key in keys(list(side)))
    side = side.rename(columns=lambda column: key if keys([column]) == [key] else column)
    own = _identifying(reading, side, neurons.rename(columns=lambda c: keys([str(c)])[0]), key)
    if own.duplicated().any() and key not in GROUP_KEYS:
        own = own.join(neurons[[name for name in GROUP_KEYS if name in side and name in neurons]])
        if own.duplicated().any():
            cause = f"the recording's {key} repeats. Use a column `row`, counted from 0."
            raise _refusal(reading, NEURONS, cause)
    if "area" in side:
        neurons = with_area(neurons, None)
    neurons = _merged(reading, NEURONS, neurons, own, side)
    return with_area(neurons, neurons["area"]) if "area" in side else neurons


def _identifying(
    reading: Reading, side: pd.DataFrame, neurons: pd.DataFrame, key: str
) -> pd.DataFrame:
    """The recording's column that the table's `key` speaks of."""
    if key == "row":
        return neurons.index.to_frame(name=key)
    if key in neurons:
        return neurons[[key]]
    if key not in SORTERS_IDS:
        cause = f"the recording has no {key}. Use one of its columns: {listing(neurons)}."
        raise _refusal(reading, NEURONS, cause)
    # Converters often renumber `id`, and keep the sorter's number in another column.
    wanted = set(as_labels(side[key]))
    columns = neurons.filter(["id", "unit_name", "roi_name", "original_cluster_id"]).apply(
        as_labels
    )
    fitting = [name for name in columns if wanted <= set(columns[name])] or ["id"]
    if any(not columns[name].equals(columns[fitting[0]]) for name in fitting):
        cause = f"{key} may mean any of {listing(fitting)}. Head the column with one of these."
        raise _refusal(reading, NEURONS, cause)
    return columns[fitting[0]].to_frame(key)


def correct_tables(reading: Reading, tables: Tables) -> Tables:
    """A table of the same rows gains columns. Any other takes the place of the file's."""
    tables = dict(tables)
    for name, side in reading.side_tables.items():
        if name == NEURONS or _is_behaviour(side):
            continue
        own = tables.get(name)
        if "start_time" not in side and "time" in side:
            side = side.rename(columns={"time": "start_time"})
        if own is not None and (key := _shared_rows(own, side)) is not None:
            side = _in_own_spelling(side, own)
            side = side if key.columns[0] in side else side.assign(row=range(len(side)))
            tables[name] = _merged(reading, name, own, key, side)
        elif "start_time" in side:
            stops = side.get("stop_time", side["start_time"] + side.get("duration", np.nan))
            if len(early := side.index[stops < side["start_time"]]):
                raise _refusal(reading, name, f"line {early[0]} stops before it starts.")
            tables[name] = side.assign(stop_time=stops).reset_index(drop=True)
            action = "added a table" if own is None else "replaced a table"
            reading.note(action, f"{name} (read.tables)", len(side))
        else:
            rows = f"no table {name}" if own is None else f"{len(own)} rows, and it has {len(side)}"
            raise _refusal(reading, name, f"the recording has {rows}. Add a column `start_time`.")
    return tables


def _shared_rows(own: pd.DataFrame, side: pd.DataFrame) -> pd.DataFrame | None:
    """What identifies the file's rows, if the table from the side is about the same ones."""
    rows = pd.DataFrame({"row": range(len(own))}, own.index)
    if "start_time" not in side:
        if "id" in side and "id" in own:
            return own[["id"]]
        return rows if "row" in side or len(side) == len(own) else None
    same = len(side) == len(own) and np.allclose(
        side["start_time"], own["start_time"], rtol=0, atol=SAME_START, equal_nan=True
    )
    return rows if same else None


def _merged(
    reading: Reading, name: str, table: pd.DataFrame, own: pd.DataFrame, side: pd.DataFrame
) -> pd.DataFrame:
    """`table`, whose rows have the keys `own`, with the cells that `side` fills."""
    ours, theirs = (
        pd.Index(t[list(own)].apply(as_labels).fillna("").agg(", ".join, axis=1))
        for t in (own, side)
    )
    for faulty, cause in (
        (~theirs.isin(ours), f"is not in the recording, which has: {listing(ours.unique()[:10])}"),
        (theirs.duplicated(), "is listed twice. Keep one row"),
    ):
        if faulty.any():
            what = f"line {side.index[faulty][0]}: {listing(own)} {theirs[faulty][0]!r}"
            raise _refusal(reading, name, f"{what} {cause}.")
    given = side.drop(columns=list(own)).set_axis(theirs).reindex(ours).set_axis(table.index)
    if given.columns.empty:
        raise _refusal(reading, name, f"it has no column beside {listing(own)}. Add one.")
    table = table.copy()
    for column, values in given.items():
        if column in table:
            values = values.astype(object).where(values.notna(), table[column].astype(object))
        table[column] = values.infer_objects()
    reading.note("corrected a table", f"{listing(given)} of {name} (read.tables)", len(side))
    return table


def _in_own_spelling(side: pd.DataFrame, table: pd.DataFrame) -> pd.DataFrame:
    """Headings have no case, so `kslabel` corrects `KSLabel`."""
    return side.rename(columns=dict(zip(keys(list(map(str, table))), table, strict=True)))


def _is_behaviour(side: pd.DataFrame) -> bool:
    """Numbers beside a `time` are samples. Times alone, or with labels, are events."""
    if "time" not in side or {"start_time", "duration"} & set(side):
        return False
    return not all(is_text(values) for _, values in side.drop(columns="time").items())


def side_series(reading: Reading) -> dict[str, Series]:
    """Each column of numbers in a table of behaviour, as `table/column`."""
    return {
        f"{name}/{column}": Series(values.to_numpy(np.float32)[:, None], side["time"].to_numpy())
        for name, side in reading.side_tables.items()
        if name != NEURONS and _is_behaviour(side)
        for column, values in side.drop(columns="time").items()
        if not is_text(values)
    }


def check_clocks(reading: Reading, parts: Parts) -> None:
    """A table that was asked for must not be left out, or lie beside the recording, in silence."""
    first, last = parts.span
    for name, side in reading.side_tables.items():
        if name == NEURONS:
            continue
        if _is_behaviour(side):
            times = next(s.times for path, s in parts.series.items() if path.startswith(f"{name}/"))
        else:
            times = bounds(parts.intervals[name]) if name in parts.intervals else np.empty(0)
        times = times[np.isfinite(times)]
        # Milliseconds from zero overlap the recording too, and then run on far beyond it.
        if not len(times) or times.max() < first or times.min() > last or times.max() > 100 * last:
            cause = f"its times do not fit the recording's, {first:g} to {last:g} s. Write seconds."
            raise _refusal(reading, name, cause)


def _refusal(reading: Reading, name: str, cause: str) -> Refused:
    return refusal(name, reading.settings.tables[name], cause)
