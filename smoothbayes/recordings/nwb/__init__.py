"""An NWB file to a Recording."""

import os
from collections.abc import Iterable
from dataclasses import replace
from typing import Any

from smoothbayes.errors import Skipped
from smoothbayes.recordings.cleaning.finishing import finish
from smoothbayes.recordings.cleaning.reading import Reading
from smoothbayes.recordings.cleaning.spikes import clean_spikes
from smoothbayes.recordings.cleaning.traces import clean_traces
from smoothbayes.recordings.extractors import read_folder
from smoothbayes.recordings.folders import as_folder
from smoothbayes.recordings.names import listing
from smoothbayes.recordings.nwb.contents import Contents, list_contents
from smoothbayes.recordings.nwb.imaging import choose_series, neuron_pattern, raw_planes
from smoothbayes.recordings.nwb.intervals import read_intervals
from smoothbayes.recordings.nwb.opening import Opened, open_nwb
from smoothbayes.recordings.nwb.series import SMALL_SERIES, is_small, read_series
from smoothbayes.recordings.nwb.units import check_apart, choose_units, raw_spikes
from smoothbayes.recordings.parts import Parts
from smoothbayes.recordings.recording import Recording
from smoothbayes.settings import validated
from smoothbayes.settings.read import DandiSettings, ReadSettings


def read_nwb(
    source: str | os.PathLike[str],
    settings: ReadSettings | None = None,
    series: Iterable[str] = (),
    dandi: DandiSettings | None = None,
    **overrides: Any,
) -> Recording:
    """Read an NWB file, an address, or a folder of phy, Kilosort or suite2p.

    Raises Refused if it cannot be trusted, and Skipped if it is bare.
    `series` names the TimeSeries to load as covariates; small ones of a local file load anyway.
    `dandi` resolves a source such as `dandi:000021/draft/sub-1/session.nwb`.
    `overrides` are fields of ReadSettings, such as `time_unit="ms"`.
    """
    reading = Reading(validated(ReadSettings, dict(settings or {}) | overrides))
    series = [series] if isinstance(series, str) else list(series)
    recording = read_source(reading, source, series, dandi)
    for name in series:
        recording.find_series(name)
    return recording


def read_source(
    reading: Reading,
    source: str | os.PathLike[str],
    series: Iterable[str],
    dandi: DandiSettings | None = None,
) -> Recording:
    if folder := as_folder(source):
        return read_folder(reading, folder)
    with open_nwb(source, dandi) as opened:
        return read_opened(reading, opened, series)


def read_opened(reading: Reading, opened: Opened, series: Iterable[str] = ()) -> Recording:
    """The Recording, with its activity in arrays that `reading` allocated."""
    contents = list_contents(opened.root)
    parts, paths = _activity(reading, contents, opened)
    others = [] if opened.remote else [path for path in contents.series if path not in paths]
    small = [path for path in others if is_small(contents.series[path])]
    loaded, faults = read_series(reading, contents, [*series, *small[:SMALL_SERIES]], parts.span)
    info = contents.session() | ({"dandi": opened.credit} if opened.credit else {})
    info |= {
        "tables": contents.table_paths,
        "series": list(contents.series),
        "series_faults": faults,
    }
    parts = finish(reading, replace(parts, series=loaded), ", ".join(paths), **info)
    return Recording(**vars(parts))


def _activity(reading: Reading, contents: Contents, opened: Opened) -> tuple[Parts, list[str]]:
    """Spikes if there are any to use, and otherwise traces."""
    settings = reading.settings
    tables = [] if settings.traces else choose_units(reading, contents)
    if tables:
        try:
            raw = raw_spikes(reading, contents, tables, opened.spare_bytes)
            recording = clean_spikes(reading, raw, read_intervals(reading, contents))
        except Skipped as error:
            if settings.units or not contents.roi_series:
                raise
            reading.repairs.clear()
            reading.note("passed over spikes", f"{tables[0].path} has {error}")
        else:
            reason = f"and not the traces in {listing(contents.roi_series)} (read.traces)"
            reading.note("chose spikes", reason, bool(contents.roi_series))
            if recording.spikes and len(tables) > 1:
                check_apart(recording.neurons, recording.spikes)
            return recording, [table.path for table in tables]
    if not settings.traces and not contents.roi_series:
        raise Skipped(_why_bare(contents))
    planes = raw_planes(reading, contents, choose_series(reading, contents), opened.spare_bytes)
    recording = clean_traces(reading, planes, read_intervals(reading, contents))
    return recording, [plane.name for plane in planes]


def _why_bare(contents: Contents) -> str:
    if contents.units:
        return f"no neurons: there is no spike_times column in {listing(contents.units)}"
    hint = "; if a TimeSeries holds traces, name it in read.traces" if contents.series else ""
    if pattern := neuron_pattern(contents):
        hint = f"; if each series is a neuron, set read.traces to '{pattern}'"
    return f"no neurons: the file has no Units table and no RoiResponseSeries{hint}"
