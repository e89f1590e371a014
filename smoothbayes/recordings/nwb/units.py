"""Which Units table to read, and its spikes."""

import numpy as np

from smoothbayes.errors import Refused
from smoothbayes.recordings.cleaning.reading import Reading
from smoothbayes.recordings.cleaning.spikes import RawSpikes
from smoothbayes.recordings.doubts import InDoubt
from smoothbayes.recordings.names import find_path, listing
from smoothbayes.recordings.nwb.anatomy import locate_units
from smoothbayes.recordings.nwb.contents import Contents
from smoothbayes.recordings.nwb.tables import column_names, ragged, read_table
from smoothbayes.recordings.nwb.tree import Node


def choose_units(reading: Reading, contents: Contents) -> Node | None:
    """Two tables may be two sortings of the same cells, so they are never joined."""
    if reading.settings.units:
        table = contents.units[find_path(reading.settings.units, contents.units, "Units table")]
        if "spike_times" not in table:
            columns = listing(column_names(table))
            raise Refused(f"{table.path} (read.units) has no spike_times; it has: {columns}")
        return table
    if "units" in contents.root.broken:
        return contents.root["units"]
    paths = [path for path, table in contents.units.items() if "spike_times" in table]
    if not paths:
        return None
    if "units" not in paths and len(paths) > 1:
        message = f"there are several Units tables; set read.units to one of: {listing(paths)}"
        raise InDoubt(message, units=paths[0])
    path = "units" if "units" in paths else paths[0]
    if list(contents.units) != ["units"]:
        reading.note("chose a table", f"{path}, of: {listing(contents.units)} (read.units)")
    return contents.units[path]


def raw_spikes(reading: Reading, contents: Contents, table: Node) -> RawSpikes:
    spikes = ragged(table, "spike_times")
    if spikes.data.shape[1:] not in ((), (1,)):
        raise Refused(f"{spikes.data.path} is not a list of numbers; export the file again")
    spikes.data.check_whole()
    neurons, probes = locate_units(reading, contents.root, table, read_table(reading, table))
    repeats = neurons["id"].duplicated().sum()
    reading.note("kept ids as labels", "they repeat, and neurons go by their rows", repeats)
    declared = None
    if "obs_intervals" in table and reading.settings.observed in ("auto", "declared"):
        try:
            intervals = ragged(table, "obs_intervals")
            if intervals.offsets[-1] and intervals.data.shape[1:] != (2,):
                raise Refused(f"{intervals.data.path} does not hold (start, stop) rows")
        except Refused as error:
            raise Refused(f"{error}, or set read.observed to all or to a table") from None
        declared = intervals.numbers if intervals.offsets[-1] else None
    sizes = np.diff(spikes.offsets)
    return RawSpikes(neurons, sizes, lambda row: spikes.numbers(row).ravel(), declared, probes)
