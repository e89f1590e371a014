"""The share of false calls that each regression analysis really makes, on simulations."""

from collections.abc import Callable, Iterator

import numpy as np
import pandas as pd

import smoothbayes as sb
from benchmarks.measure import print_table, run_parts
from smoothbayes.simulate import Drive, Imaging, Wiring, calcium_network, spiking_network

SEEDS = range(100, 105)
NEURONS, SECONDS = 80, 900
DRIVE = Drive(stimulus=0.3, shared=0.3, drift=0.3)
MICROSCOPE = Imaging(neuropil=0.3, motion=0.05)
UNCONNECTED = Wiring(density=0)

Case = tuple[sb.Recording, np.ndarray]


def dependent_samples(samples: int, seed: int) -> tuple[np.ndarray, np.ndarray]:
    """Gaussian samples in which one pair in twenty is dependent given all the others."""
    rng = np.random.default_rng(seed)
    links = np.triu(rng.uniform(size=(NEURONS, NEURONS)) < 0.05, 1) * rng.uniform(-1, 2, NEURONS)
    links += links.T
    links /= 1.25 * np.linalg.eigvalsh(links)[-1]
    root = np.linalg.cholesky(np.linalg.inv(np.eye(NEURONS) - links))
    return rng.standard_normal((samples, NEURONS)) @ root.T, links


def frames(seed: int) -> Case:
    values, links = dependent_samples(2000, seed)
    return sb.Recording.from_traces(values, rate=10), links


def trials(seed: int, count: int = 600) -> Case:
    values, links = dependent_samples(count, seed)
    rng, starts = np.random.default_rng(seed), np.arange(float(count))
    counts = rng.poisson(30 * np.exp(0.4 * values.T))
    trains = [np.sort(np.repeat(starts, row) + rng.uniform(size=row.sum())) for row in counts]
    table = pd.DataFrame({"start_time": starts, "stop_time": starts + 1})
    return sb.Recording.from_spikes(trains, intervals={"trials": table}), links


def network(simulate: Callable[..., Case], **options: object) -> Callable[[int], Case]:
    return lambda seed: simulate(NEURONS, SECONDS, seed, **options)


CASES = [
    ("lagged", "spikes", network(spiking_network)),
    ("lagged", "spikes, driven", network(spiking_network, drive=DRIVE)),
    (
        "lagged",
        "spikes, driven, unconnected",
        network(spiking_network, drive=DRIVE, wiring=UNCONNECTED),
    ),
    ("lagged", "calcium", network(calcium_network)),
    ("lagged", "calcium, driven", network(calcium_network, drive=DRIVE, imaging=MICROSCOPE)),
    (
        "lagged",
        "calcium, driven, unconnected",
        network(calcium_network, drive=DRIVE, imaging=MICROSCOPE, wiring=UNCONNECTED),
    ),
    ("simultaneous", "2,000 Gaussian frames", frames),
    (
        "simultaneous",
        "spikes, driven, unconnected",
        network(spiking_network, drive=DRIVE, wiring=UNCONNECTED),
    ),
    ("trials", "600 trials of counts", trials),
    (
        "trials",
        "spikes, driven, unconnected",
        network(spiking_network, drive=DRIVE, wiring=UNCONNECTED),
    ),
]


def rows() -> Iterator[dict[str, object]]:
    for analysis, name, make in CASES:
        tallies = []
        for recording, weights in map(make, SEEDS):
            called = sb.analyse(recording, analysis).significant.values
            tallies.append(
                [called[weights != 0].sum(), called[weights == 0].sum(), (weights != 0).sum()]
            )
        right, false, edges = np.array(tallies).T
        connected = edges.any()
        yield {
            "analysis": analysis,
            "data": name,
            "edges found": right.sum() / edges.sum() if connected else None,
            "false share of calls": false.sum() / (right + false).sum() if connected else None,
            "worst seed": (false / (right + false).clip(1)).max() if connected else None,
            "false share of pairs": false.mean() / (NEURONS * (NEURONS - 1)),
        }


def shares() -> None:
    print_table(
        "False calls",
        rows(),
        f"{NEURONS} neurons, {SECONDS} s, {len(SEEDS)} seeds, default settings. Driven neurons "
        "share a stimulus and fluctuations, and drift; driven calcium has neuropil and motion.",
    )


if __name__ == "__main__":
    run_parts(shares)
