"""What a prior from another recording does for sessions of 5 to 20 neurons.

The error is the squared error of `weight` over the true weights' square. Calls are true/false.
"""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import cache
from typing import Any

import numpy as np

import smoothbayes as sb
from benchmarks.measure import print_table, run_parts
from smoothbayes.simulate import Drive, Wiring, spiking_network
from smoothbayes.simulate.synaptic import Circuit, simulate_circuit

SECONDS, LENDER_NEURONS, LENDER_SECONDS = 300, 40, 1200
SESSIONS = {5: 16, 10: 6, 20: 2}
# In 300 s, a session alone finds about half of the faint edges, and most of the clear ones.
STRENGTHS = {"faint": 0.5, "clear": 1.0}
RELAYS = Circuit(relays=1, inhibition=0, jitter=0.0003, fluctuation=0.2)
# Three times as dense, and slow, late and mostly inhibitory.
OTHER = Circuit(density=0.3, strength=0.3, inhibition=6, delays=(0.006, 0.012), decay=0.008)

Case = tuple[sb.Recording, np.ndarray]


@cache
def circuit(kind: Circuit, neurons: int, seconds: float, seed: int) -> Case:
    wiring = simulate_circuit(replace(kind, neurons=neurons, seconds=seconds), seed)
    return sb.Recording.from_spikes(wiring.trains), wiring.weights


def relays(neurons: int, seconds: float, seed: int, strength: float) -> Case:
    """The weights are efficacies."""
    efficacies = 0.02 * strength**2, 0.1 * strength**2
    return circuit(replace(RELAYS, efficacies=efficacies), neurons, seconds, seed)


def _filters(neurons: int, seconds: float, seed: int, strength: float) -> Case:
    """With each pair's change of log rate in every ms, as `spiking_network` makes it."""
    options: dict = {"wiring": Wiring(strength=strength), "drive": Drive(shared=0.1)}
    recording, steps = spiking_network(neurons, seconds, seed, **options)
    lags = np.arange(250)
    return recording, steps[..., None] * (4 * np.exp(-lags / 4) + np.exp(-lags / 50))


def network(neurons: int, seconds: float, seed: int, strength: float) -> Case:
    """The weights are the areas of the relative change in the target's rate, in ms."""
    recording, filters = _filters(neurons, seconds, seed, strength)
    return recording, np.expm1(filters).sum(2)


def binned(neurons: int, seconds: float, seed: int, strength: float) -> Case:
    """The weights are the mean change in the target's log rate in the next bin of 50 ms."""
    recording, filters = _filters(neurons, seconds, seed, strength)
    overlap = (1 - np.abs(np.arange(2, 252) / 50 - 1)).clip(0)
    return recording, filters @ overlap / 50


def _rows(simulate: Callable[..., Case], analysis: str, **settings: Any) -> Iterator[dict]:
    wrong = sb.analyse(
        circuit(OTHER, LENDER_NEURONS, LENDER_SECONDS, 1001)[0], analysis, **settings
    )
    for edges, strength in STRENGTHS.items():
        lender = simulate(LENDER_NEURONS, LENDER_SECONDS, 1000, strength)[0]
        priors = {"own": None, "right": sb.analyse(lender, analysis, **settings), "wrong": wrong}
        for neurons, count in SESSIONS.items():
            cases = [simulate(neurons, SECONDS, seed, strength) for seed in range(count)]
            truth = np.concatenate([weights.ravel() for _, weights in cases])
            row: dict = {"Neurons": neurons, "Edges": f"{np.count_nonzero(truth)} {edges}"}
            for name, prior in priors.items():
                results = [sb.analyse(one, analysis, prior=prior, **settings) for one, _ in cases]
                weights, called = (
                    np.concatenate([result[variable].values.ravel() for result in results])
                    for variable in ("weight", "significant")
                )
                row[f"Error, {name}"] = ((weights - truth) ** 2).sum() / (truth**2).sum()
                row[f"Calls, {name}"] = f"{called[truth != 0].sum()}/{called[truth == 0].sum()}"
            yield row


def spike_times() -> None:
    print_table("A borrowed prior: `lagged` on spike times", _rows(network, "lagged"))


def synaptic() -> None:
    print_table("A borrowed prior: `synaptic`", _rows(relays, "synaptic"))


def bins() -> None:
    print_table(
        "A borrowed prior: `lagged` in bins of 50 ms", _rows(binned, "lagged", bin_width=0.05)
    )


if __name__ == "__main__":
    run_parts(spike_times, synaptic, bins)
