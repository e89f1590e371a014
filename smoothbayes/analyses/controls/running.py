"""The controls that every kind of analysis goes through, given its own ways to refit."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import xarray as xr

from smoothbayes.analyses.artefacts import same_cell
from smoothbayes.analyses.controls import planting
from smoothbayes.analyses.controls.halves import agreement, replication
from smoothbayes.analyses.controls.nulls import LEAST_NEURONS
from smoothbayes.analyses.controls.planting import PlantedEdges
from smoothbayes.analyses.labels import tested_pairs
from smoothbayes.recordings.recording import Recording

# The cost of a refit of spike times grows with the square of the neurons, and its noise does not
# depend on their number. This many hold enough pairs for every control.
MOST_NEURONS = 100
_ENOUGH_PLANTED = 20  # edges, which place the power curve to within about a fifth
_MOST_PLANTINGS = 2  # bounds the time for a handful of neurons
_INDIRECT = 0.5  # more likely than not


@dataclass(frozen=True)
class Refits:
    """Each refit is a connectivity of the same neurons, without the artefact flags."""

    held_out: xr.Dataset  # each target's gain, with `gain_units` and `checks` as attributes
    halves: tuple[xr.Dataset, xr.Dataset]
    surrogate: xr.Dataset
    widths: tuple[float, ...]  # of the edges to plant, in seconds, from the narrowest
    planted: Callable[[PlantedEdges], tuple[xr.Dataset, PlantedEdges]]  # with the sizes reached
    backwards: Callable[[], xr.Dataset] | None = None


def some_neurons(
    recording: Recording, connectivity: xr.Dataset, rng: np.random.Generator
) -> tuple[Recording, xr.Dataset]:
    """At most MOST_NEURONS. Up to half are the ends of calls, so that there are calls to test."""
    count = len(recording.neurons)
    if count <= MOST_NEURONS:
        return recording, connectivity
    calls = rng.permutation(np.argwhere(connectivity["significant"].values))[: MOST_NEURONS // 4]
    order = np.r_[calls.ravel(), rng.permutation(count)]
    chosen = np.sort(order[np.sort(np.unique(order, return_index=True)[1])][:MOST_NEURONS])
    subset = connectivity.isel(source=chosen, target=chosen)
    return recording.take(np.isin(np.arange(count), chosen)), subset


def run_controls(connectivity: xr.Dataset, refits: Refits, rng: np.random.Generator) -> xr.Dataset:
    """The evidence. Its counts of calls are among the neurons of this `connectivity`."""
    pairs = tested_pairs(connectivity) & ~same_cell(connectivity["artefact"].values)
    called = connectivity["significant"].values & pairs
    plantings: list[xr.Dataset] = []
    count = 0
    while len(plantings) < _MOST_PLANTINGS and count < _ENOUGH_PLANTED:
        edges = planting.choose_edges(connectivity, refits.widths, count, rng)
        after, edges = refits.planted(edges) if len(edges.size) else (connectivity, edges)
        plantings.append(planting.outcomes(edges, connectivity, after))
        count += len(edges.size)
    planted = xr.concat(plantings, "planted")
    first, second = (half["weight"].values for half in refits.halves)
    figures = {
        "calls": int(called.sum()),
        "surrogate_calls": int(refits.surrogate["significant"].values[pairs].sum()),
        "split_half": agreement(first, second, connectivity["raw_sd"].values),
        **replication(refits.halves, pairs, int(called.sum())),
        **planting.summarise(planted, refits.widths[len(refits.widths) // 2]),
    }
    if not connectivity.attrs["directed"] and len(pairs) < LEAST_NEURONS:
        figures["too_few_neurons"] = len(pairs)
    arrows = called & ~connectivity["significant"].values.T
    if refits.backwards and arrows.any():
        same = arrows & refits.backwards()["significant"].values
        figures |= {"arrows": int(arrows.sum()), "arrows_backwards": int(same.sum())}
    if "indirect" in connectivity and called.any():
        peaks = connectivity["indirect"].values > _INDIRECT
        figures |= {"indirect_peaks": int(peaks.sum()), "indirect_calls": int(peaks[called].sum())}
    return refits.held_out.assign(planted).assign_attrs(figures)
