"""Raw spike trains to a Recording: first the usable units, then the clock, then observed time."""

from collections.abc import Callable, Collection
from dataclasses import dataclass

import numpy as np
import pandas as pd

from smoothbayes.errors import Refused
from smoothbayes.recordings.cleaning.context import Tables, align_tables, chosen_time, tick_of
from smoothbayes.recordings.cleaning.corrections import correct_neurons, correct_tables
from smoothbayes.recordings.cleaning.coverage import shared_time
from smoothbayes.recordings.cleaning.invalid import invalid_times
from smoothbayes.recordings.cleaning.reading import Reading
from smoothbayes.recordings.cleaning.silence import infer_observed, reach_trial_bounds
from smoothbayes.recordings.cleaning.spike_clock import (
    check_against_trials,
    check_clock,
    clock_step,
)
from smoothbayes.recordings.cleaning.trains import RawTrains, tidy_trains
from smoothbayes.recordings.cleaning.verdicts import without_noise
from smoothbayes.recordings.intervals import contains, duration, elapsed, intersect, subtract, union
from smoothbayes.recordings.names import listing
from smoothbayes.recordings.parts import Parts, Spikes
from smoothbayes.settings.read import DECLARING, INFERRING


@dataclass(frozen=True)
class RawSpikes:
    """`train` and `declared` give a row's spike times and its observation intervals, as stored."""

    neurons: pd.DataFrame
    sizes: np.ndarray
    train: Callable[[int], np.ndarray]
    declared: Callable[[int], np.ndarray] | None = None
    probes: Collection[str] = ()


def of_trains(
    neurons: pd.DataFrame, trains: list[np.ndarray], observed: np.ndarray | None
) -> RawSpikes:
    """Trains that are in memory, and were all observed for the same time."""
    declared = None if observed is None else lambda _: observed
    return RawSpikes(neurons, np.array(list(map(len, trains)), int), trains.__getitem__, declared)


def clean_spikes(reading: Reading, raw: RawSpikes, tables: Tables) -> Parts:
    neurons = reading.filter(without_noise(reading, correct_neurons(reading, raw.neurons)))
    tables = correct_tables(reading, tables)
    sizes = pd.Series(raw.sizes, raw.neurons.index)[neurons.index]
    trains = tidy_trains(reading, sizes, raw.train)
    neurons = with_enough(reading, neurons, trains.facts["count"].to_numpy(), "")

    span = check_clock(reading, trains, neurons.index)
    tables = align_tables(reading, tables, span)
    check_against_trials(tables.get("trials"), *span)
    pooled = trains.pooled(neurons.index)
    resolution = clock_step(pooled)

    spanned = np.array([[span[0], span[1] + (resolution or 1e-6)]])
    coverage = _coverage(reading, raw, neurons, pooled, reach_trial_bounds(pooled, spanned, tables))
    spoilt, by_probe, tables = invalid_times(reading, tables, raw.probes)
    for probe, rows in by_probe.items():
        on_probe = (neurons.filter(["probe", "probe_id"]).astype(str) == probe).any(axis=1)
        for row in neurons.index[on_probe | ("probe" not in neurons)]:
            coverage[row] = subtract(coverage[row], rows)
    neurons, observed = shared_time(reading, neurons, coverage)
    observed = chosen_time(reading, tables, subtract(observed, spoilt))
    if reading.settings.observed in INFERRING:
        observed = infer_observed(reading, pooled, observed, tables)
        observed = observed[np.diff(observed)[:, 0] > max(2 * resolution, 1e-5)]  # lone spikes

    neurons, times, offsets = _observed_spikes(reading, neurons, trains, observed)
    _note_absences(reading, trains.facts.loc[neurons.index], observed)
    return Parts(neurons, observed, Spikes(times, offsets, resolution), intervals=tables)


def with_enough(
    reading: Reading, neurons: pd.DataFrame, counts: np.ndarray, where: str
) -> pd.DataFrame:
    least = reading.settings.min_spikes
    reason = f"fewer than {least} spikes{where} (read.min_spikes)"
    neurons = reading.drop(neurons, counts < least, reason)
    reading.need_two(neurons)
    return neurons


def _coverage(
    reading: Reading, raw: RawSpikes, neurons: pd.DataFrame, pooled: np.ndarray, span: np.ndarray
) -> dict[int, np.ndarray]:
    """Each unit's observed time. A unit that declares none takes that of all the others."""
    if raw.declared is None or reading.settings.observed not in DECLARING:
        return dict.fromkeys(neurons.index, span)
    distinct: dict[bytes, np.ndarray] = {}
    declared, overlapping = {}, 0
    for row in neurons.index:
        rows = np.asarray(raw.declared(row), dtype=float)
        merged = union(np.where(np.isinf(rows), span, rows))
        declared[row] = distinct.setdefault(merged.tobytes(), merged)
        overlapping += np.nansum(np.diff(rows).clip(0)) > duration(merged) + 1e-6
    reading.note("merged intervals", "a unit's obs_intervals overlap", overlapping)
    anyone = union(np.concatenate(list(distinct.values())))
    if not len(anyone):
        return dict.fromkeys(neurons.index, span)
    tick = tick_of(reading, anyone, (span[0, 0], span[0, 1]))
    if contains(anyone * tick, pooled).mean() < 0.05:
        raise Refused(
            "nearly all spikes lie outside the units' obs_intervals, so the two are not on one "
            "clock; set read.observed to all, or to an interval table"
        )
    stray = np.ptp(anyone) * tick > 3600 * reading.settings.limits.hours
    reading.note("limited time", "to the spikes' span: obs_intervals has a stray bound", stray)
    near = span if stray else anyone * tick
    scaled = {key: intersect((t if len(t) else anyone) * tick, near) for key, t in distinct.items()}
    return {row: scaled[time.tobytes()] for row, time in declared.items()}


def _note_absences(reading: Reading, facts: pd.DataFrame, observed: np.ndarray) -> None:
    """A lost unit cannot be told from one that fell silent, so it is only pointed out."""
    lives = np.diff(elapsed(observed, facts[["first", "last"]].to_numpy()))[:, 0]
    absent = (lives < 0.5 * duration(observed)) & (facts["count"] > 100)
    reason = f"they fire in under half of the observed time: rows {listing(facts.index[absent])}"
    reading.note("kept neurons", reason, absent.sum())


def _observed_spikes(
    reading: Reading, neurons: pd.DataFrame, trains: RawTrains, observed: np.ndarray
) -> tuple[pd.DataFrame, np.ndarray, np.ndarray]:
    inside = {row: np.diff(np.searchsorted(trains[row], observed)).sum() for row in neurons.index}
    counts = pd.Series(inside)
    outside = (trains.facts["count"][neurons.index] - counts).sum()
    reading.note("dropped spike times", "outside observed time", outside)
    neurons = with_enough(reading, neurons, counts.to_numpy(), " in observed time")
    offsets = np.r_[0, np.cumsum(counts[neurons.index])]
    times = reading.allocate((int(offsets[-1]),), np.float64)
    for row, start, stop in zip(neurons.index, offsets[:-1], offsets[1:], strict=True):
        train = trains[row]
        times[start:stop] = (
            train if len(train) == stop - start else train[contains(observed, train)]
        )
    return neurons, times, offsets
