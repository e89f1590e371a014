"""Verdicts beside the truth, and plans for a recording's length beside what longer ones give.

The networks of other people are read from the folder that SMOOTHBAYES_TEST_DATA names.
"""

import sys
from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import pandas as pd

import smoothbayes as sb
from benchmarks.measure import print_table, real_data, run_parts
from benchmarks.outside import spike_networks
from smoothbayes.analyses.controls.verdict import typical_detectable
from smoothbayes.analyses.labels import tested_pairs
from smoothbayes.recordings.recording import Recording
from smoothbayes.simulate import Drive, Imaging, Wiring, calcium_network, spiking_network
from smoothbayes.simulate.artefacts import common_source, double_count
from smoothbayes.simulate.synaptic import Circuit, simulate_circuit

Cases = Iterator[tuple[str, str, Recording, np.ndarray]]
FIRST_SEED = 300
SIZES = (2, 5, 12, 20, 20, 30, 30, 30, 45, 45, 60, 60)


def _circuits() -> Cases:
    for seed, neurons in enumerate(2 * SIZES + (300,), FIRST_SEED):
        rng = np.random.default_rng(seed)
        often = rng.random(8) < 0.3
        circuit = Circuit(
            neurons,
            hidden=int(often[0] * neurons),
            seconds=rng.choice([300, 900]) if neurons < 100 else 300,
            density=min(0.1, 6 / neurons),
            strength=rng.uniform(0.7, 1.3),
            integrate=often[1],
            self_bursts=3 * often[2],
            oscillation=0.9 * often[3],
            network_bursts=3 * often[4],
            latency=rng.uniform(0, 0.01),
            hubs=int(often[5]),
            relays=0.3 * often[6],
            efficacies=(0.01, 0.3),
            delays=(0.0015, 0.005),
        )
        wiring = simulate_circuit(circuit, seed)
        trains = wiring.trains
        if often[7] and neurons > 5:
            licks = np.sort(rng.uniform(0, circuit.seconds, 800))
            trains = double_count(rng, common_source(rng, trains, licks, range(5)), 5, 6)
        recording = Recording.from_spikes(trains, [(0, circuit.seconds)], min_spikes=1)
        yield "synaptic", "circuits", recording, wiring.weights
        if seed % 3 == 0:
            yield "lagged", "circuits", recording, wiring.weights


def _driven() -> Cases:
    for seed, neurons in enumerate(SIZES, FIRST_SEED):
        rng = np.random.default_rng(seed)
        drive = Drive(*rng.uniform(0, 0.5, 3))
        wiring = Wiring(strength=rng.uniform(0.7, 1.2))
        if seed % 2:
            yield (
                "lagged",
                "driven spikes",
                *spiking_network(neurons, 300, seed, wiring=wiring, drive=drive),
            )
        imaging = Imaging(photons=rng.choice([300, 3000]), neuropil=rng.uniform(0, 0.4))
        recording, weights = calcium_network(
            neurons, 1200, seed, wiring=wiring, drive=drive, imaging=imaging
        )
        yield "lagged", "calcium", recording, weights
        yield "simultaneous", "calcium", recording, np.abs(weights) + np.abs(weights.T)


def _public() -> Cases:
    for _, recording, truth in spike_networks():
        yield "synaptic", "outside", recording, truth
        yield "lagged", "outside", recording, truth


def _judge(analysis: str, data: str, recording: Recording, truth: np.ndarray) -> dict:
    result = sb.analyse(recording, analysis, evidence=True)
    called = result.get("withdrawn", result["significant"]).values & tested_pairs(result)
    false = (truth[np.ix_(result["source"], result["target"])][called] == 0).sum()
    row = {"analysis": analysis, "data": data, "neurons": len(called), "calls": called.sum()}
    row |= {"false": false, "verdict": result.verdict, "estimate": result.attrs.get("false_share")}
    print(*row.values(), result.verdict_reason, file=sys.stderr)
    return row


def verdicts() -> None:
    cases = (case for family in (_circuits, _driven, _public) for case in family())
    results = pd.DataFrame(_judge(*case) for case in cases)
    results["good"] = results["false"] <= 0.1 * results["calls"]
    many = results[results["calls"] >= 10]
    groups = [*many.groupby(["analysis", "data"]), (("all", "all"), many)]
    rows = (
        {
            "Analysis": analysis,
            "Data": data,
            "Results": len(group),
            "At most 10% false": group["good"].sum(),
            "Well supported": (supported := group["verdict"] == "well supported").sum(),
            "Both": (supported & group["good"]).sum(),
            "Withdrawn": (group["verdict"] == "withdrawn").sum(),
        }
        for (analysis, data), group in groups
    )
    note = f"These are the results with ten calls or more, of {len(results)}."
    print_table("Verdicts on networks with known wiring", rows, note)


def lengths() -> None:
    def recordings() -> Iterator[tuple[str, str, Recording]]:
        trains = simulate_circuit(Circuit(30, seconds=2400), 0).trains
        yield "circuit", "synaptic", Recording.from_spikes(trains)
        yield "spiking network", "lagged", spiking_network(20, 1200).recording
        for file in real_data("recordings/mouse-alm.nwb"):
            yield file.stem, "synaptic", sb.read_nwb(file)

    def row(name: str, analysis: str, recording: Recording) -> dict:
        start, stop = recording.observed[0, 0], recording.observed[-1, 1]
        observed = recording.observed.clip(max=start + (stop - start) / 4)
        short = replace(recording, observed=observed[observed[:, 0] < observed[:, 1]])
        first, whole = (sb.analyse(part, analysis, evidence=True) for part in (short, recording))
        planned = sb.plan_length(first, [typical_detectable(whole)])["minutes"][0]
        minutes = {"Planned, minutes": planned, "Recorded": recording.observed_seconds / 60}
        return {"Recording": name, "Analysis": analysis} | minutes

    note = "The first quarter plans the length for the size of edge that the whole recording finds."
    print_table("Lengths", (row(*case) for case in recordings()), note)


if __name__ == "__main__":
    run_parts(verdicts, lengths)
