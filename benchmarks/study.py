"""False positives and power of the tests over animals, and of the coupling between areas."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import pandas as pd
import xarray as xr
from scipy.stats import ttest_ind

import smoothbayes as sb
from benchmarks.measure import print_table, run_parts
from smoothbayes.simulate import Drive, Wiring, spiking_network
from smoothbayes.simulate.synaptic import Circuit, simulate_circuit

POOL, ANIMALS, STUDIES, FIRST_SEED = 24, 6, 100, 2000
USUAL = Circuit(neurons=24, seconds=600, rate=5, density=0.1, strength=1.2)
GROUPS = {
    "nothing": USUAL,
    "three times the duration": replace(USUAL, seconds=1800),
    "twice the rate": replace(USUAL, rate=10),
    "twice the neurons": replace(USUAL, neurons=48),
    "twice the density": replace(USUAL, density=0.2),
}


def session(circuit: Circuit, seed: int, analysis: str) -> xr.Dataset:
    trains = simulate_circuit(circuit, FIRST_SEED + seed).trains
    return sb.analyse(sb.Recording.from_spikes(trains, [(0, circuit.seconds)]), analysis)


def studies(first: list[xr.Dataset], second: list[xr.Dataset]) -> Iterator[dict[str, float]]:
    """The p-values of studies that draw their animals from two pools."""
    rng = np.random.default_rng(0)
    for _ in range(STUDIES):
        groups = [
            [pool[n] for n in rng.permutation(len(pool))[:ANIMALS]] for pool in (first, second)
        ]
        sessions = [
            {"subject": f"{name}{n}", "group": name, "result": result}
            for name, group in zip("ab", groups, strict=True)
            for n, result in enumerate(group)
        ]
        tests = sb.compare_animals(sessions, "group").tests
        rivals = {
            name: ttest_ind(*([one[variable].values.mean() for one in group] for group in groups))[
                1
            ]
            for name, variable in (("share called", "significant"), ("signed mean", "raw"))
        }
        yield dict(zip(tests["measure"], tests["p_value"], strict=True)) | rivals


def compared(usual: list[xr.Dataset], other: list[xr.Dataset]) -> dict[str, float]:
    return dict((pd.DataFrame(studies(usual, other)) <= 0.05).mean())


def animals() -> None:
    rows = []
    for analysis in ("synaptic", "lagged"):
        usual = [session(USUAL, seed, analysis) for seed in range(POOL)]
        for number, (name, circuit) in enumerate(GROUPS.items(), 1):
            other = [session(circuit, number * POOL + seed, analysis) for seed in range(POOL)]
            rows.append({"analysis": analysis, "differs in": name, **compared(usual, other)})
    print_table(
        "Tests over animals",
        rows,
        f"Each cell is the share of {STUDIES} studies of {ANIMALS} against {ANIMALS} animals with "
        f"p ≤ 0.05. Only the last row of each analysis has a real difference. Each group's animals "
        f"are drawn from one pool of {POOL} simulated sessions, so the studies overlap, and a cell "
        "is less precise than their number suggests. The last two columns are t-tests of the "
        "simplest rivals.",
    )


def projected(seed: int, size: float, drive: float) -> sb.Recording:
    """Traces of three areas under a shared drive, in which all of `a` weakly excites all of `b`."""
    rng = np.random.default_rng(seed)
    common = np.convolve(rng.standard_normal(3000), np.ones(9) / 3, "same")
    traces = rng.standard_normal((3000, 60))
    traces[1:, 20:40] += size * traces[:-1, :20].sum(1, keepdims=True)
    traces += drive * np.outer(common, rng.normal(0.8, 0.4, 60))
    return sb.Recording.from_traces(traces, rate=10, neurons={"area": np.repeat([*"abc"], 20)})


def areas(seeds: range = range(6)) -> None:
    unconnected, drive = Wiring(density=0, areas=("a", "b", "c")), Drive(shared=0.4, stimulus=0.3)
    spikes = [spiking_network(45, 400, seed, wiring=unconnected, drive=drive)[0] for seed in seeds]
    cases = {
        **{("spikes, drive", name): spikes for name in ("lagged", "synaptic", "simultaneous")},
        ("traces, drive", "lagged"): [projected(seed, 0, 0.4) for seed in seeds],
        ("traces, projection", "lagged"): [projected(seed, 0.01, 0) for seed in seeds],
        ("traces, projection and drive", "lagged"): [projected(seed, 0.01, 0.4) for seed in seeds],
    }
    rows = []
    for (name, analysis), recordings in cases.items():
        table = pd.concat(sb.area_summary(sb.analyse(one, analysis)) for one in recordings)
        real = (table["source_area"] + table["target_area"] == "ab") & ("projection" in name)
        whole = table["weight"].abs() > 2 * table["weight_sd"]
        rows.append(
            {
                "data": name,
                "analysis": analysis,
                "unconnected called": table["significant"][~real].mean(),
                "whole mean beyond 2 SD": whole[~real].mean(),
                "projection found": table["significant"][real].mean(),
            }
        )
    print_table("Areas", rows, "Each cell is a share of the pairs of areas.")


if __name__ == "__main__":
    run_parts(animals, areas)
