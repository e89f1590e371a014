"""Refits of parts of a recording, as the evidence for its edges."""

import json
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import xarray as xr

from smoothbayes.analyses.assumptions import check_assumptions
from smoothbayes.analyses.controls.halves import alternate_blocks
from smoothbayes.analyses.controls.nulls import reversed_in_time, with_population_timing
from smoothbayes.analyses.controls.planting import PlantedEdges, plant_spikes
from smoothbayes.analyses.controls.running import Refits, run_controls, some_neurons
from smoothbayes.analyses.labels import label
from smoothbayes.analyses.pointprocess.connectivity import connectivity_of
from smoothbayes.analyses.pointprocess.setup import SpikeRegression
from smoothbayes.analyses.samples.locked import find_repeats
from smoothbayes.analyses.samples.selection import select
from smoothbayes.analyses.samples.surrogates import surrogate_spikes
from smoothbayes.analyses.synaptic.session import trains_of
from smoothbayes.inference.pointprocess import fitting
from smoothbayes.inference.pointprocess.fitting import FilterFit, SpikeProblem
from smoothbayes.inference.threads import reproducible, thread_map
from smoothbayes.recordings.recording import Recording, Spikes
from smoothbayes.settings.regression import LaggedSettings

GAIN_UNITS = "bits per spike"
_WIDTHS = (0.001, 0.005, 0.025)  # of a synapse, a slow one, and a modulation


class _Half(NamedTuple):
    connectivity: xr.Dataset
    tallies: np.ndarray  # (4, targets): the gain in nats, the spikes, and two residual moments


@reproducible()
def evidence(
    recording: Recording, settings: LaggedSettings, connectivity: xr.Dataset
) -> xr.Dataset:
    rng = np.random.default_rng(settings.seed)
    chosen, tested = some_neurons(select(recording, settings), connectivity, rng)
    whole, trains = SpikeRegression.of_selected(chosen, settings), trains_of(chosen)
    times, step, neurons = whole.timeline.times, whole.timeline.step, chosen.neurons
    masks = alternate_blocks(times, settings, rng)
    first, second = (_half(whole.within(a), whole.within(b)) for a, b in (masks, masks[::-1]))
    nats, spikes, lagged, power = first.tallies + second.tallies
    eigenvalues, autocorrelation = (
        whole.problem.curvature.eigenvalues,
        np.median(lagged / (power + 1e-30)),
    )
    del whole
    gain = nats / np.where(spikes > 0, spikes, np.nan) / np.log(2)
    checks = check_assumptions(connectivity, eigenvalues, len(neurons), autocorrelation)
    held_out = label({"gain": gain}, neurons).assign_attrs(
        gain_units=GAIN_UNITS, checks=json.dumps(checks)
    )

    def refit(changed: Recording) -> xr.Dataset:
        regression = SpikeRegression.of_selected(changed, settings)
        return connectivity_of(regression, regression.fit()[1], checked_in=changed)[0]

    def refit_times(times: list[np.ndarray]) -> xr.Dataset:
        spikes = Spikes(np.concatenate(times), np.cumsum([0, *map(len, times)]), trains.resolution)
        return refit(replace(chosen, spikes=spikes))

    def planted(edges: PlantedEdges) -> tuple[xr.Dataset, PlantedEdges]:
        changed, edges = plant_spikes(trains, edges, True, rng)
        return refit_times(changed), edges

    moved = surrogate_spikes(chosen, times, step, find_repeats(chosen, times, step), rng)
    null = refit_times(
        with_population_timing([*map(moved.train, range(len(neurons)))], trains, rng)
    )
    halves = first.connectivity, second.connectivity
    refits = Refits(
        held_out,
        halves,
        null,
        _WIDTHS,
        planted,
        backwards=lambda: refit(reversed_in_time(chosen)),
    )
    return run_controls(tested, refits, rng)


def _half(training: SpikeRegression, held_out: SpikeRegression) -> _Half:
    fitted = training.fit()[1]
    blocks = training.problem.blocks()
    tallies = thread_map(
        lambda t: _tally(training.problem, held_out.problem, fitted.take(t)), blocks
    )
    order = np.argsort(np.concatenate(blocks))
    return _Half(connectivity_of(training, fitted)[0], np.hstack(tallies)[:, order])


def _tally(training: SpikeProblem, held_out: SpikeProblem, fitted: FilterFit) -> np.ndarray:
    uncoupled = fitting.fit_uncoupled(training.alone(fitted.targets))
    least = fitting.predict(held_out.alone(fitted.targets), uncoupled).log_likelihood
    counts, means, reached = fitting.predict(held_out, fitted)
    residuals = held_out.drive.binning @ (counts - means)
    moments = (residuals[1:] * residuals[:-1]).sum(0), (residuals**2).sum(0)
    return np.array([reached - least, counts.sum(0), *moments])
