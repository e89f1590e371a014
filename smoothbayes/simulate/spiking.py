"""A network of Poisson neurons, in which each spike shifts the log rates of its targets."""

from typing import NamedTuple

import numpy as np
from numba import njit

from smoothbayes.recordings.recording import Recording, Spikes
from smoothbayes.simulate.drive import STEP, Drive, DriveCourse
from smoothbayes.simulate.wiring import Wiring
from smoothbayes.theory.arguments import positive

_TICK = 0.001  # shorter than a synapse's delay
_TICKS_PER_STEP = round(STEP / _TICK)
_CHUNK_STEPS = 1000  # a draw for each tick and neuron is held for only this long
_DELAY_TICKS = 2  # a usual synaptic delay
# A synapse has a fast part, which shows in a correlogram, and a slow one, which shows in bins.
_FAST_SECONDS, _FAST_GAIN = 0.004, 4.0
_SLOW_AREA = 0.006  # seconds × log rate, for a weight of 1
# Recurrent input saturates, so that no wiring can run away.
_MOST_INPUT = 2.5


class Simulation(NamedTuple):
    """A recording, and the true (source, target) `weights` behind it."""

    recording: Recording
    weights: np.ndarray


def spiking_network(
    neurons: int = 60,
    seconds: float = 600.0,
    seed: int = 0,
    *,
    wiring: Wiring | None = None,
    drive: Drive | None = None,
    rate: float = 8.0,
    coupling_seconds: float = 0.05,
) -> Simulation:
    """Spikes at about `rate` Hz.

    A weight is the step in the target's log rate that then decays over `coupling_seconds`.
    """
    rng, wiring = np.random.default_rng(seed), wiring or Wiring()
    table = wiring.place(rng, int(positive("neurons", neurons)))
    weights = wiring.connect(rng, table) * _SLOW_AREA / coupling_seconds
    log_rates = rng.normal(np.log(positive("rate", rate)), 0.3, neurons)
    # Each neuron offsets its mean input, or those with much inhibition would be silent.
    log_rates -= np.exp(log_rates) @ weights * (coupling_seconds + _FAST_GAIN * _FAST_SECONDS)
    steps = int(np.ceil(positive("seconds", seconds) / STEP))
    course = DriveCourse(drive or Drive(), rng, neurons, steps)
    spikes = _spike(rng, log_rates, course, steps, weights, coupling_seconds)
    recording = Recording(
        neurons=table,
        observed=np.array([[0.0, steps * STEP]]),
        spikes=spikes,
        intervals=course.intervals,
        series=course.series,
        info={"description": "Simulated spikes with known wiring", "identifier": f"spikes-{seed}"},
    )
    return Simulation(recording, weights)


def _spike(
    rng: np.random.Generator,
    log_rates: np.ndarray,
    course: DriveCourse,
    steps: int,
    weights: np.ndarray,
    coupling_seconds: float,
) -> Spikes:
    neurons = len(weights)
    decays = np.exp(-_TICK / np.array([_FAST_SECONDS, coupling_seconds]))
    state, arriving = np.zeros((2, neurons)), np.zeros((_DELAY_TICKS, neurons))
    owners, ticks = [], []
    for first in range(0, steps, _CHUNK_STEPS):
        chunk = np.arange(first, min(first + _CHUNK_STEPS, steps))
        base = _TICK * np.exp(log_rates + course.log_gain(chunk))
        luck = rng.random((len(chunk) * _TICKS_PER_STEP, neurons))
        tick, owner = np.nonzero(_advance(base, luck, weights, decays, state, arriving))
        ticks.append(tick + first * _TICKS_PER_STEP)
        owners.append(owner)
    owner = np.concatenate(owners)
    times = np.concatenate(ticks)[np.argsort(owner, kind="stable")] + rng.random(len(owner))
    return Spikes(times * _TICK, np.r_[0, np.bincount(owner, minlength=neurons).cumsum()])


@njit(cache=True, nogil=True)
def _advance(
    base: np.ndarray,
    luck: np.ndarray,
    weights: np.ndarray,
    decays: np.ndarray,
    state: np.ndarray,
    arriving: np.ndarray,
) -> np.ndarray:
    """Who fires in each tick. The synaptic `state` and the `arriving` input carry over."""
    ticks, neurons = luck.shape
    fired = np.zeros((ticks, neurons), np.bool_)
    for tick in range(ticks):
        step, slot = tick // _TICKS_PER_STEP, tick % _DELAY_TICKS
        for i in range(neurons):
            state[0, i] = state[0, i] * decays[0] + _FAST_GAIN * arriving[slot, i]
            state[1, i] = state[1, i] * decays[1] + arriving[slot, i]
            arriving[slot, i] = 0
        for i in range(neurons):
            # Most draws fail even at the highest rate, which spares their exponential.
            if luck[tick, i] < base[step, i] * np.exp(_MOST_INPUT):
                fired[tick, i] = luck[tick, i] < base[step, i] * np.exp(state[0, i] + state[1, i])
            if fired[tick, i]:
                for target in range(neurons):
                    arriving[slot, target] += weights[i, target]
    return fired
