"""The `invalid_times` table, whose tags say what each row spoils."""

from collections.abc import Collection

import numpy as np
import pandas as pd

from smoothbayes.recordings.cleaning.context import Tables
from smoothbayes.recordings.cleaning.reading import Reading
from smoothbayes.recordings.intervals import bounds, duration, elapsed, union

INVALID = "invalid_times"


def invalid_times(
    reading: Reading, tables: Tables, probes: Collection[str] = ()
) -> tuple[np.ndarray, dict[str, np.ndarray], Tables]:
    """Time that is spoilt for all neurons, time spoilt on each of `probes`, and the valid tables.

    A row that names a probe spoils that probe. One tagged `stimulus` spoils the trials and
    presentations that it touches, and not the neurons. Any other row spoils everything.
    """
    if INVALID not in tables or reading.settings.observed == "all":
        return union([]), {}, tables
    rows, tags = bounds(tables[INVALID]), _tags(tables[INVALID])
    rows = np.where(np.isnan(rows) & np.isfinite(rows[:, ::-1]), [-np.inf, np.inf], rows)
    named = {probe: np.array([probe.casefold() in row for row in tags], bool) for probe in probes}
    on_probe = np.any([np.zeros(len(rows), bool), *named.values()], axis=0)
    stimulus = np.array(["stimulus" in row for row in tags], bool)
    everyone = ~(on_probe | stimulus) | np.array(["all_probes" in row for row in tags], bool)
    spoilt = union(rows[everyone])
    reading.note("masked time", f"{duration(spoilt):.4g} s of {INVALID}", everyone.sum())
    reading.note("masked time", f"{INVALID} of single probes, for their units", on_probe.sum())
    by_probe = {probe: union(rows[hit]) for probe, hit in named.items() if hit.any()}
    return spoilt, by_probe, _without_rows_in(reading, tables, union(rows[stimulus]))


def _tags(table: pd.DataFrame) -> list[set[str]]:
    cells = table["tags"] if "tags" in table else [()] * len(table)
    return [{str(tag).strip().casefold() for tag in np.atleast_1d(cell)} for cell in cells]


def _without_rows_in(reading: Reading, tables: Tables, spoilt: np.ndarray) -> Tables:
    if not len(spoilt):
        return tables
    spoilt, valid = spoilt.clip(-1e12, 1e12), dict(tables)
    for name in [name for name in tables if name not in (INVALID, "epochs")]:
        touched = np.diff(elapsed(spoilt, bounds(tables[name])))[:, 0] > 0
        valid[name] = tables[name][~touched]
        reading.note("dropped rows", f"{name}, where the stimulus was invalid", touched.sum())
    return valid
