"""The synaptic analysis on simulated circuits, beside TSPE: accuracy, speed and memory."""

import sys
from collections.abc import Iterator
from dataclasses import replace

import numpy as np
from scipy.ndimage import gaussian_filter1d, uniform_filter1d

import smoothbayes as sb
from benchmarks.environments import call_peer
from benchmarks.measure import print_table, process_usage, run_parts, timed
from benchmarks.scores import precision, recovery
from smoothbayes.inference.synapses.correlograms import Trains, count_pairs
from smoothbayes.recordings.recording import Recording
from smoothbayes.simulate.synaptic import Circuit, simulate_circuit

CIRCUITS = {
    "plain": Circuit(),
    "hidden neurons": Circuit(hidden=120, integrate=True, strength=1, inhibition=2.5, seconds=900),
    "40 Hz rhythm": Circuit(oscillation=0.9, latency=0.006),
    "network bursts": Circuit(network_bursts=4, latency=0.01, strength=0.5, rate=3),
    "bursting neurons": Circuit(self_bursts=5, strength=0.7, hidden=20),
    "low rates": Circuit(rate=0.8, strength=1.8),
    "uneven rates": Circuit(rate=2, rate_spread=1.4, strength=0.7, integrate=True, hidden=60),
    "200 seconds": Circuit(seconds=200, strength=1.2),
    "long delays": Circuit(delays=(0.001, 0.02), decay=0.004, integrate=True, strength=0.7),
    "slow synapses": Circuit(decay=0.008, integrate=True, strength=0.4, hidden=20),
    "sharp relays": Circuit(relays=1, density=0.03, delays=(0.002, 0.005), self_bursts=3),
    "hidden hubs": Circuit(hubs=2, strength=1),
}
SEED, ANALYSES = 300, ("synaptic", "lagged")

_INDEPENDENT = """
import numpy as np, smoothbayes as sb
rng = np.random.default_rng(0)
trains = (np.sort(rng.uniform(0, {seconds}, 5 * {seconds})) for _ in range({neurons}))
sb.analyse(sb.Recording.from_spikes(trains, observed=[(0, {seconds})]), "synaptic")
"""


def _simulate(circuit: Circuit) -> tuple[Recording, np.ndarray]:
    wiring = simulate_circuit(circuit, SEED)
    recording = Recording.from_spikes(wiring.trains, [(0, circuit.seconds)], min_spikes=1)
    return recording, wiring.weights


def correlograms(recording: Recording, step: float) -> np.ndarray:
    """(source, target, lags) from -25 to 25 ms."""
    spikes = recording.spikes
    times = [spikes.train(neuron) for neuron in range(len(recording.neurons))]
    counted = count_pairs(Trains(times, recording.observed, spikes.resolution), step, 0.025)
    rows = counted.rows(*np.indices([len(times)] * 2).reshape(2, -1))
    return rows.reshape(len(times), len(times), -1)


def peak_scores(recording: Recording) -> np.ndarray:
    """The simplest rival: the correlogram's largest departure from its smoothing, in 1 to 20 ms."""
    counts = correlograms(recording, 0.001)
    level = gaussian_filter1d(counts, 5)
    z = uniform_filter1d((counts - level) / np.sqrt(level + 1), 2)[..., 27:46]
    return np.take_along_axis(z, np.abs(z).argmax(2)[..., None], 2)[..., 0]


def _tspe(recording: Recording) -> dict:
    spikes = recording.spikes
    return call_peer("elephant", "connections", times=spikes.times, offsets=spikes.offsets)


def rival_precisions(recording: Recording, truth: np.ndarray) -> dict[str, float]:
    scores = {"Correlogram's peak": peak_scores(recording), "TSPE": _tspe(recording)["scores"]}
    return {f"{name}: AP": precision(np.abs(np.nan_to_num(x)), truth) for name, x in scores.items()}


def _circuit_rows() -> Iterator[dict]:
    rows = []
    for name, circuit in CIRCUITS.items():
        recording, truth = _simulate(circuit)
        row = {}
        for analysis in ANALYSES:
            found = recovery(sb.analyse(recording, analysis), truth)
            row |= {f"{analysis}: {figure}": value for figure, value in found.items()}
        rows.append(row | rival_precisions(recording, truth))
        yield {"Circuit": name} | rows[-1]
    yield {"Circuit": "mean"} | {key: np.mean([row[key] for row in rows]) for key in rows[0]}


def simulated() -> None:
    print_table("Simulated circuits", _circuit_rows())


def unconnected() -> None:
    recordings = [_simulate(replace(circuit, density=0))[0] for circuit in CIRCUITS.values()]

    def row(analysis: str) -> dict:
        calls = [int(sb.analyse(one, analysis)["significant"].sum()) for one in recordings]
        pairs = sum(len(one.neurons) * (len(one.neurons) - 1) for one in recordings)
        return {
            "Analysis": analysis,
            "Pairs": pairs,
            "Calls": sum(calls),
            "Most in one": max(calls),
        }

    print_table("The same circuits without their synapses", map(row, ANALYSES))


def speed() -> None:
    recording, _ = _simulate(Circuit(neurons=100, seconds=3600, strength=0.5))
    ours = timed(lambda: sb.analyse(recording, "synaptic"), repeats=2).seconds
    theirs = _tspe(recording)["seconds"]
    row = {"smoothbayes (s)": ours, "TSPE (s)": theirs, "Times as fast": theirs / ours}
    print_table("An hour of 100 neurons, from spike times to the result", [row])


def scaling() -> None:
    def row(neurons: int, hours: int) -> dict:
        code = _INDEPENDENT.format(neurons=neurons, seconds=3600 * hours)
        seconds, peak_gb = process_usage([sys.executable, "-c", code])
        return {"Neurons": neurons, "Hours": hours, "Seconds": seconds, "Peak GB": peak_gb}

    rows = (row(*size) for size in ((100, 1), (100, 16), (300, 1), (1000, 1)))
    print_table("Growth with size", rows, "Independent neurons at 5 Hz. Each row is a process.")


if __name__ == "__main__":
    run_parts(simulated, unconnected, speed, scaling)
