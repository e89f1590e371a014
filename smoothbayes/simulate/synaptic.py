"""Spiking networks with millisecond synapses, and the things that hide them in real recordings."""

from dataclasses import dataclass

import numpy as np
from numba import njit
from scipy.ndimage import gaussian_filter1d

_STEP = 0.0005
_SETTLING = 60.0  # seconds in which each neuron's bias is tuned to its rate, then discarded
_MEMBRANE = 0.015
_MOST_RATE = 500.0


@dataclass(frozen=True)
class Circuit:
    """What to simulate. Times are seconds, and a fifth of the neurons are inhibitory."""

    neurons: int = 40
    hidden: int = 0  # further neurons, wired like the rest but not recorded
    seconds: float = 1200.0
    rate: float = 5.0  # the median, in Hz
    rate_spread: float = 0.6  # the standard deviation of the log rates
    density: float = 0.1
    strength: float = 0.8  # the median peak input of an excitatory synapse
    inhibition: float = 1.5  # inhibitory strength over excitatory
    delays: tuple[float, float] = (0.001, 0.004)
    decay: float = 0.002
    integrate: bool = False  # leaky integrate-and-fire neurons, not Poisson ones
    self_bursts: float = 0.0  # how much a spike excites its own neuron
    fluctuation: float = 0.3  # the size of a slow shared input
    oscillation: float = 0.0  # the size of a shared rhythm
    frequency: float = 40.0
    network_bursts: float = 0.0  # the size of brief shared surges
    latency: float = 0.0  # the shared inputs reach the neurons up to this much apart


@dataclass(frozen=True)
class Wiring:
    """The recorded neurons' spike times, and their synapses as [source, target]."""

    trains: list[np.ndarray]
    weights: np.ndarray
    delays: np.ndarray


def simulate_circuit(circuit: Circuit, seed: int = 0) -> Wiring:
    rng = np.random.default_rng(seed)
    size, seen = circuit.neurons + circuit.hidden, slice(circuit.neurons)
    signs = np.where(np.arange(size) % 5 == 4, -circuit.inhibition, 1.0)
    weights = signs[:, None] * circuit.strength * rng.lognormal(0, 0.4, (size, size))
    weights *= (rng.random((size, size)) < circuit.density) & ~np.eye(size, dtype=bool)
    delays = np.rint(rng.uniform(*circuit.delays, (size, size)) / _STEP).astype(np.int64)
    steps, units = _run(
        rng,
        weights,
        delays,
        circuit.rate * rng.lognormal(0, circuit.rate_spread, size),
        _shared_input(circuit, rng),
        rng.uniform(0.4, 1.6, size),
        np.rint(rng.uniform(0, circuit.latency, size) / _STEP).astype(np.int64),
        circuit.decay,
        circuit.self_bursts,
        circuit.integrate,
    )
    times = (steps + rng.random(steps.size)) * _STEP - _SETTLING
    trains = [times[(units == unit) & (times >= 0)] for unit in range(circuit.neurons)]
    return Wiring(trains, weights[seen, seen], delays[seen, seen] * _STEP)


def _shared_input(circuit: Circuit, rng: np.random.Generator) -> np.ndarray:
    steps = round((circuit.seconds + _SETTLING) / _STEP)

    def wander(width: float) -> np.ndarray:
        knots = gaussian_filter1d(rng.standard_normal(int(steps * _STEP / width * 4) + 2), 4)
        return np.interp(
            np.linspace(0, knots.size - 1, steps), range(knots.size), knots / knots.std()
        )

    phase = 2 * np.pi * circuit.frequency * _STEP * np.cumsum(1 + 0.15 * wander(0.05))
    surges = np.maximum(wander(0.03) - 1.5, 0)
    return (
        circuit.fluctuation * (wander(0.02) + wander(1.0))
        + circuit.oscillation * np.sin(phase)
        + circuit.network_bursts * np.tanh(1.5 * surges)
    )


@njit(cache=True, nogil=True)
def _run(
    rng: np.random.Generator,
    weights: np.ndarray,
    delays: np.ndarray,
    rates: np.ndarray,
    shared: np.ndarray,
    gains: np.ndarray,
    latencies: np.ndarray,
    decay: float,
    self_bursts: float,
    integrate: bool,
) -> tuple[np.ndarray, np.ndarray]:
    """The step and the neuron of every spike."""
    size, slots = len(rates), delays.max() + 1
    arriving, synaptic, own = np.zeros((slots, size)), np.zeros(size), np.zeros(size)
    voltage, last = np.zeros(size), np.full(size, -100)
    bias = np.zeros(size) if integrate else np.log(rates)
    kept, own_kept = np.exp(-_STEP / decay), np.exp(-_STEP / 0.005)
    steps, units = [], []
    for step in range(len(shared)):
        slot, tuning = step % slots, 0.03 * max(1 - step * _STEP / _SETTLING, 0)
        for unit in range(size):
            synaptic[unit] = synaptic[unit] * kept + arriving[slot, unit]
            arriving[slot, unit] = 0
            own[unit] *= own_kept
            bias[unit] += 10 * tuning * _STEP
            if step - last[unit] < 5:
                continue
            drive = bias[unit] + synaptic[unit] + own[unit]
            drive += gains[unit] * shared[step - latencies[unit]]
            if integrate:
                voltage[unit] += (drive - voltage[unit]) * _STEP / _MEMBRANE
                voltage[unit] += 0.2 * rng.standard_normal()
                fires = voltage[unit] > 1.5
            else:
                fires = rng.random() < min(np.exp(drive), _MOST_RATE) * _STEP
            if fires:
                steps.append(step)
                units.append(unit)
                voltage[unit], own[unit], last[unit] = 0, self_bursts, step
                bias[unit] -= 10 * tuning / max(rates[unit], 0.2)
                for target in range(size):
                    arriving[(step + delays[unit, target]) % slots, target] += weights[unit, target]
    return np.array(steps), np.array(units)
