"""False calls and power of contrasts between epochs, and of networks pooled over days."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

import smoothbayes as sb
from benchmarks.measure import print_table, run_parts
from smoothbayes.simulate.synaptic import Circuit, simulate_circuit

SEEDS, SECONDS, ANALYSES = range(100, 103), 400, ("synaptic", "lagged")
CALM = Circuit(neurons=24, seconds=SECONDS, rate=6, strength=1.2)
RELAYS = replace(CALM, relays=1, efficacies=(0.02, 0.2))
FASTER = {"rate": 12, "rate_spread": 0.3}
CHANGES = {
    "Nothing": (CALM, CALM),
    "Rates double, and synapses multiply": (CALM, replace(CALM, **FASTER)),
    "Rates double, and synapses add": (RELAYS, replace(RELAYS, **FASTER)),
    "Shared drive": (CALM, replace(CALM, fluctuation=0.7, oscillation=0.5, network_bursts=1.5)),
    "All synapses weaken by 15%": (CALM, replace(CALM, strength=0.85 * CALM.strength)),
}
EPOCHS = {"epochs": {"start_time": [0, SECONDS], "stop_time": [SECONDS, 2 * SECONDS], "n": [1, 2]}}
DAYS = 4


def _joined(first: Circuit, second: Circuit, seed: int) -> sb.Recording:
    """One seed gives both the same wiring, and another length gives them other spikes."""
    early, late = (
        simulate_circuit(x, seed).trains for x in (first, replace(second, seconds=SECONDS + 1))
    )
    trains = [np.r_[a, SECONDS + b[b < SECONDS]] for a, b in zip(early, late, strict=True)]
    return sb.Recording.from_spikes(trains, intervals=EPOCHS)


def _contrast_rows() -> Iterator[dict]:
    for name, circuits in CHANGES.items():
        recordings = [_joined(*circuits, seed) for seed in SEEDS]
        for analysis in ANALYSES:
            results = [
                sb.compare(x, {"where": {"n": 1}}, {"where": {"n": 2}}, analysis)
                for x in recordings
            ]
            sets = np.concatenate([sb.contrast_table(x)["significant"] for x in results])
            z = np.concatenate([abs(x["difference"] / x["difference_sd"]).values for x in results])
            yield {
                "What changes": name,
                "Analysis": analysis,
                "Edges": sum(np.count_nonzero(x["edge"]) for x in results),
                "Pairs called": sum(int(x["significant"].sum()) for x in results),
                "By a plain z above 3.9": int((z > 3.9).sum()),
                "Sets called": f"{sets.sum()} of {sets.size}",
            }


def _day_rows() -> Iterator[dict]:
    cases = []
    for seed in SEEDS:
        wiring = simulate_circuit(replace(CALM, strength=0.7, hidden=6, seconds=DAYS * 300), seed)
        rng, days = np.random.default_rng(seed), []
        for day in range(DAYS):
            cells = rng.permutation(CALM.neurons)[:20]
            trains = [wiring.trains[cell][wiring.trains[cell] // 300 == day] for cell in cells]
            days.append(sb.Recording.from_spikes(trains, neurons={"cell": cells}))
        cases.append((days, wiring.weights != 0))
    for analysis in ANALYSES:
        calls, truth, changed = [], [], 0
        for days, edges in cases:
            pooled = sb.analyse(days, analysis, match="cell")
            daily = pooled["day_significant"].values
            calls.append(np.reshape([daily[0], daily.any(0), pooled["significant"]], (3, -1)))
            truth.append(edges[np.ix_(pooled["source_cell"], pooled["target_cell"])].ravel())
            changed += int(pooled["changed"].sum())
        true, names = np.concatenate(truth), ("First day", "Called on any day", "Pooled")
        found = [f"{x[true].sum()}/{x[~true].sum()}" for x in np.hstack(calls)]
        row = {"Analysis": analysis, "Edges": int(true.sum())}
        yield row | dict(zip(names, found, strict=True)) | {"False changes": changed}


def epochs() -> None:
    note = "Two epochs of 400 s, in three circuits of 24 neurons."
    print_table("Contrasts", _contrast_rows(), note)


def days() -> None:
    note = "True/false calls from four days of 300 s, each with 20 of 24 cells."
    print_table("Tracked days", _day_rows(), note)


if __name__ == "__main__":
    run_parts(epochs, days)
