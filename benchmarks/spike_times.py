"""`lagged` on spike times, beside its own 50 ms bins and nemos: accuracy, calls and speed."""

import time

import numpy as np

import smoothbayes as sb
from benchmarks.environments import call_peer
from benchmarks.measure import print_table, run_parts
from benchmarks.scores import precision, recovery
from smoothbayes.simulate import Drive, Wiring, spiking_network

SEED = 200
DRIVE = Drive(stimulus=0.3, shared=0.3, drift=0.3)
DESIGNS = {"spike times": {}, "50 ms bins": {"lags": 1}}
NEMOS_RIDGES = (1e-6, 1e-4, 1e-2)  # its default of 1 shrinks every filter to nothing


def _ours(recording: sb.Recording, truth: np.ndarray, **settings: object) -> dict:
    sb.analyse(spiking_network(12, 60).recording, **settings)  # compiles the kernels
    start = time.process_time()
    result = sb.analyse(recording, "lagged", **settings)
    seconds = time.process_time() - start
    return recovery(result, truth) | {"CPU seconds": seconds}


def _nemos(recording: sb.Recording, truth: np.ndarray, ridge: float) -> dict:
    spikes = recording.spikes
    answer = call_peer(
        "nemos", "connections", times=spikes.times, offsets=spikes.offsets, ridge=ridge
    )
    return {"AP": precision(np.abs(answer["scores"]), truth), "CPU seconds": answer["seconds"]}


def simulated() -> None:
    cases = {"80 neurons": (80, None), "80, driven": (80, DRIVE), "12, driven": (12, DRIVE)}
    rows = (
        {"Network": name, "Design": design} | _ours(*network, **settings)
        for name, (neurons, drive) in cases.items()
        for network in [spiking_network(neurons, 900, SEED, drive=drive)]
        for design, settings in DESIGNS.items()
    )
    note = "Driven neurons share a stimulus and fluctuations, and drift."
    print_table("Simulated networks of 15 minutes", rows, note)


def beside_nemos() -> None:
    recording, truth = spiking_network(30, 400, SEED, drive=Drive(shared=0.3))
    rows = [{"Method": "smoothbayes"} | _ours(recording, truth)] + [
        {"Method": f"nemos, ridge {ridge:g}"} | _nemos(recording, truth, ridge)
        for ridge in NEMOS_RIDGES
    ]
    print_table(
        "Beside nemos",
        rows,
        "30 neurons with shared drive, for 400 s. nemos has bins of 2 ms and five raised cosines "
        "over 100 ms, and is stopped unconverged at 30 iterations. Its time includes JAX's "
        "compilation, which every process repeats. Ours excludes numba's, which is done once.",
    )


def few_neurons() -> None:
    def calls(neurons: int, analysis: str) -> int:
        networks = (
            spiking_network(neurons, 600, SEED + k, wiring=Wiring(density=0), drive=DRIVE)
            for k in range(5)
        )
        results = (sb.analyse(network.recording, analysis) for network in networks)
        return sum(len(sb.edge_table(result)) for result in results)

    analyses = "lagged", "simultaneous", "trials"
    rows = ({"Neurons": n} | {name: calls(n, name) for name in analyses} for n in (3, 5, 12, 20))
    print_table("False calls among few neurons", rows, "In five driven, unconnected networks.")


if __name__ == "__main__":
    run_parts(simulated, beside_nemos, few_neurons)
