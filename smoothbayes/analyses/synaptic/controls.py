"""The evidence for a session's synapses: how each control refits the spike trains."""

import json
from dataclasses import replace

import numpy as np
import xarray as xr

from smoothbayes.analyses.artefacts import same_cell
from smoothbayes.analyses.assumptions import check
from smoothbayes.analyses.controls.nulls import with_population_timing
from smoothbayes.analyses.controls.planting import PlantedEdges, plant_spikes
from smoothbayes.analyses.controls.running import Refits, run_controls, some_neurons
from smoothbayes.analyses.labels import label
from smoothbayes.analyses.synaptic.session import SynapticProblem, chosen_spikes
from smoothbayes.analyses.synaptic.steps import describe, with_calls
from smoothbayes.inference.synapses.correlograms import Trains
from smoothbayes.inference.synapses.prior import SynapsePrior
from smoothbayes.inference.synapses.validation import jittered, timing_gain
from smoothbayes.inference.threads import reproducible
from smoothbayes.recordings.intervals import elapsed, intersect
from smoothbayes.recordings.recording import Recording
from smoothbayes.settings.synaptic import SynapticSettings

_BLOCKS = 10  # so that slow drift falls alike on both halves
_GAP = 0.01  # of a block
_ROUNDS = 4  # as many as the pilot's
_WIDTHS = (0.0003, 0.001, 0.003)  # of a thalamic relay, a cortical synapse and a slow one
_MOST_NAMED = 10  # in one message


@reproducible()
def evidence(
    recording: Recording, settings: SynapticSettings, connectivity: xr.Dataset
) -> xr.Dataset:
    rng = np.random.default_rng(settings.seed)
    chosen, tested = some_neurons(chosen_spikes(recording, settings), connectivity, rng)
    session = SynapticProblem.of(chosen, tested["artefact"].values, settings)
    trains = session.trains

    def refit(trains: Trains) -> xr.Dataset:
        fitted = replace(session, trains=trains).fit(SynapsePrior.vague(), _ROUNDS)
        return with_calls(describe(fitted, chosen.neurons, settings), settings)

    def planted(edges: PlantedEdges) -> tuple[xr.Dataset, PlantedEdges]:
        times, edges = plant_spikes(trains, edges, False, rng)
        return refit(replace(trains, times=times)), edges

    times = [replace(trains, observed=time) for time in _halves(trains.observed)]
    first, second = map(refit, times)
    gains = [
        timing_gain(held_out, {str(name): array.values for name, array in half.items()})
        for half, held_out in ((first, times[1]), (second, times[0]))
    ]
    held_out = label({"gain": np.mean(gains, axis=0)}, chosen.neurons).assign_attrs(
        gain_units="bits per spike",
        checks=json.dumps(_checks(connectivity)),
    )
    shuffled = with_population_timing(jittered(trains, rng).times, trains, rng)
    surrogate = refit(replace(trains, times=shuffled))
    refits = Refits(held_out, (first, second), surrogate, _WIDTHS, planted)
    return run_controls(tested, refits, rng)


def _halves(observed: np.ndarray) -> list[np.ndarray]:
    """Alternate blocks, each with the same share of the observed time."""
    passed = elapsed(observed, observed.ravel())
    shares = (np.arange(_BLOCKS)[:, None] + [_GAP, 1]) / _BLOCKS
    blocks = np.interp(shares * passed[-1], passed, observed.ravel())
    return [intersect(observed, blocks[half::2]) for half in range(2)]


def _checks(connectivity: xr.Dataset) -> list[dict]:
    converged = float(connectivity["converged"].mean())
    duplicates = int(same_cell(connectivity["artefact"].values).sum()) // 2
    step = connectivity.attrs["bin_width"]
    mixed = connectivity["source_id"].values[connectivity["against_class"].values.any(1)]
    rows = [
        (
            "classes",
            len(mixed),
            not len(mixed),
            f"Units with a synapse of the other sign than their class: {_some(mixed)}. Such a unit "
            "may hold two neurons, or its peak may come from a shared input.",
        ),
        ("clock", step, step < 0.0015, f"The clock allows bins of {step * 1e3:.2g} ms."),
        (
            "duplicates",
            duplicates,
            not duplicates,
            f"Pairs of units that hold one neuron's spikes, and so are never called: {duplicates}.",
        ),
        ("convergence", converged, converged > 0.9, f"{converged:.0%} of the targets settled."),
    ]
    return [check(*row) for row in rows]


def _some(ids: np.ndarray) -> str:
    named = ", ".join(f"unit {name}" for name in ids[:_MOST_NAMED]) or "none"
    return named + (f" and {len(ids) - _MOST_NAMED} more" if len(ids) > _MOST_NAMED else "")
