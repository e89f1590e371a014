"""What the synaptic model needs of a recording, and how it is fitted to that."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from smoothbayes.analyses.artefacts import same_cell
from smoothbayes.analyses.borrowing import borrowed
from smoothbayes.analyses.samples.selection import select, stimulus_tables
from smoothbayes.errors import Refused, Skipped
from smoothbayes.inference.population import Population
from smoothbayes.inference.synapses.correlograms import Trains
from smoothbayes.inference.synapses.learning import SynapticFit, fit_synapses
from smoothbayes.inference.synapses.prior import SynapsePrior
from smoothbayes.recordings.recording import Recording
from smoothbayes.settings.synaptic import SynapticSettings

DESIGN = "synapses"
_COARSEST_CLOCK = 0.005  # a coarser one puts a synapse's peak at zero lag
PILOT_NEURONS = 60  # their 3,500 pairs give a prior for the fit to start from
# Rounds after which the calls hardly change.
_PILOT_ROUNDS = 4
_FIT_ROUNDS = 5
_MANY_NEURONS, _ROUNDS_AMONG_MANY = 200, 3  # whose many pairs settle the prior sooner


def chosen_spikes(recording: Recording, settings: SynapticSettings) -> Recording:
    """The selected neurons and time, if synapses can be looked for in them."""
    if recording.spikes is None:
        raise Skipped("The synaptic analysis needs spike times. Use `lagged` for traces.")
    if recording.spikes.resolution > _COARSEST_CLOCK * 1.001:
        raise Skipped(
            f"Spike times lie on a grid of {recording.spikes.resolution * 1e3:g} ms, and synapses "
            f"need one of {_COARSEST_CLOCK * 1e3:g} ms or finer. Use `lagged`."
        )
    recording = select(recording, settings)
    if len(recording.neurons) > settings.max_neurons:
        raise Refused(
            f"The synaptic analysis has {len(recording.neurons):,} neurons, and its memory grows "
            f"with their square. Choose some with `neurons`, or raise `max_neurons` from "
            f"{settings.max_neurons:,}."
        )
    return recording


def trains_of(recording: Recording) -> Trains:
    assert recording.spikes
    times = [recording.spikes.train(neuron) for neuron in range(len(recording.neurons))]
    return Trains(times, recording.observed, recording.spikes.resolution)


@dataclass(frozen=True)
class SynapticProblem:
    trains: Trains
    events: list[np.ndarray]  # the onsets in each table of trials or stimuli
    duplicates: np.ndarray  # (source, target)
    belief: Population | None = None

    @classmethod
    def of(
        cls, recording: Recording, artefacts: np.ndarray, settings: SynapticSettings | None = None
    ) -> Self:
        tables = stimulus_tables(recording).values()
        return cls(
            trains_of(recording),
            [rows["start_time"].to_numpy(float) for rows in tables],
            same_cell(artefacts),
            borrowed(settings, DESIGN) if settings else None,
        )

    def fit(self, prior: SynapsePrior, rounds: int | None = None) -> SynapticFit:
        many = len(self.trains.times) > _MANY_NEURONS
        rounds = rounds or (_ROUNDS_AMONG_MANY if many else _FIT_ROUNDS)
        prior = replace(prior, belief=prior.belief or self.belief)
        return fit_synapses(self.trains, self.events, self.duplicates, prior, rounds)

    def pilot(self) -> SynapticFit:
        return self.fit(SynapsePrior.vague(), _PILOT_ROUNDS)


def pilot_neurons(count: int, seed: int) -> np.ndarray:
    return np.sort(np.random.default_rng(seed).permutation(count)[:PILOT_NEURONS])
