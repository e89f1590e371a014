"""Recordings in which calls are false: with the shared drive alone, and with time reversed."""

from dataclasses import replace

import numpy as np
import pandas as pd

from smoothbayes.analyses.samples import Samples
from smoothbayes.inference.synapses.correlograms import Trains
from smoothbayes.recordings.intervals import contains
from smoothbayes.recordings.recording import Recording, Series, Spikes

LEAST_NEURONS = 10  # among fewer, the population's activity is mostly a few pairs' coupling
_BLUR_SECONDS = 0.002  # or the peaks of strong synapses would be dealt out to all pairs
_MOST_SAMPLES = 20_000  # enough for each neuron's spread


def with_population_timing(
    shuffled: list[np.ndarray], trains: Trains, rng: np.random.Generator
) -> list[np.ndarray]:
    """Deal the spike times of `trains` out again, in the order in which the `shuffled` ones fire.

    The population's rate is then the real one to a few milliseconds, bursts and artefacts included.
    """
    if len(shuffled) < LEAST_NEURONS:
        return shuffled
    real, moved = np.concatenate(trains.observed_times()), np.concatenate(shuffled)
    shifts, tick = rng.normal(0, _BLUR_SECONDS, len(real)), trains.resolution
    blurred = real + (np.round(shifts / tick) * tick if tick else shifts)
    real = np.sort(np.where(contains(trains.observed, blurred), blurred, real))
    moved[np.argsort(moved)] = real[np.linspace(0, len(real) - 1, len(moved)).round().astype(int)]
    return [np.unique(train) for train in np.split(moved, np.cumsum([*map(len, shuffled)])[:-1])]


def with_population_covariate(samples: Samples) -> Samples:
    """Add the neurons' mean as a covariate, so that a shuffle leaves its share of each in place."""
    activity, wiring = samples.activity, samples.trace_fit and samples.trace_fit.dense
    if activity.shape[1] < LEAST_NEURONS or wiring:
        return samples
    spread = activity[:: len(activity) // _MOST_SAMPLES + 1].std(0)
    mean = activity @ np.divide(1, spread, out=np.zeros_like(spread), where=spread > 0)
    return replace(samples, covariates=np.c_[samples.covariates, mean / (mean.std() + 1e-30)])


def reversed_in_time(recording: Recording) -> Recording:
    end = recording.observed[0, 0] + recording.observed[-1, 1]

    def series(forward: Series) -> Series:
        return replace(forward, values=forward.values[::-1], times=end - forward.times[::-1])

    def table(rows: pd.DataFrame) -> pd.DataFrame:
        times = rows.select_dtypes("number").filter(regex="_time$")
        swapped = {"start_time": "stop_time", "stop_time": "start_time"}
        if times["stop_time"].isna().any():
            return rows.assign(**(end - times))[::-1]
        return rows.assign(**(end - times).rename(columns=swapped))[::-1]

    spikes = recording.spikes
    if spikes:
        trains = (end - spikes.train(neuron)[::-1] for neuron in range(len(recording.neurons)))
        spikes = Spikes(np.concatenate([*trains]), spikes.offsets, spikes.resolution)
    return replace(
        recording,
        # A span holds its start and not its stop, so both move on by less than any clock's tick.
        observed=end - recording.observed[::-1, ::-1] + 1e-7,
        spikes=spikes,
        traces=recording.traces and series(recording.traces),
        intervals={name: table(rows) for name, rows in recording.intervals.items()},
        series={name: series(values) for name, values in recording.series.items()},
    )
