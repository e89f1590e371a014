"""Experiments, and networks that other people simulated, beside a simple rival and a peer.

They are read from the folder that SMOOTHBAYES_TEST_DATA names.
"""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
from scipy.signal import lfilter
from scipy.spatial.distance import cdist
from sklearn.metrics import roc_auc_score

import smoothbayes as sb
from benchmarks import calcium, synapses
from benchmarks.measure import print_table, real_data, run_parts
from benchmarks.scores import recovery

Row = dict[str, Any]
GUIDED_THE_DESIGN = {
    *("retina-lgn", "chalearn-3", "chalearn-6", "chalearn-50"),
    *("lif-150", "ren-50", "spycon-20", "tspe-100"),
}
EXPERIMENTS = {"retina-lgn"}


def _unpacked(steps: np.ndarray) -> np.ndarray:
    return 1e-5 * np.cumsum(steps, dtype=np.int64)


def _packed_network(path: Path) -> tuple[list[np.ndarray], np.ndarray, np.ndarray]:
    with np.load(path) as file:
        trains = [_unpacked(file[name]) for name in file if name.startswith("unit")]
        return trains, file["positions"], file["wiring"]


def spike_networks() -> Iterator[tuple[str, sb.Recording, np.ndarray]]:
    """The experiments first."""
    for file in sorted(real_data("truth/*.nwb"), key=lambda file: file.stem not in EXPERIMENTS):
        yield file.stem, sb.read_nwb(file), np.load(file.with_suffix(".npy"))
    for file in real_data("truth/chalearn-6.npz"):
        trains, _, wiring = _packed_network(file)
        yield file.stem, sb.Recording.from_spikes(trains), wiring.astype(float)


def _imaged(path: Path, rate: float) -> tuple[sb.Recording, np.ndarray]:
    """The ChaLearn organisers' camera: calcium that saturates, then noise, then scattered light."""
    trains, places, wiring = _packed_network(path)
    frames = int(rate * max(map(np.max, trains)))
    spikes = np.column_stack([np.histogram(t * rate, frames, (0, frames))[0] for t in trains])
    bound = lfilter([50 / 300], [1, -(1 - 1 / rate)], spikes, axis=0)
    light = np.random.default_rng(1).normal(bound / (1 + bound), 0.03)
    light += light @ (0.15 * (np.exp(-((cdist(places, places) / 0.05) ** 2)) - np.eye(len(places))))
    neurons = dict(zip("xy", 1000 * places.T, strict=True))
    return sb.Recording.from_traces(light, rate=rate, neurons=neurons), wiring


def _row(name: str, signal: str, analysis: str, ours: Row, simplest: float, peer: float) -> Row:
    data = {
        "Data": name + " †" * (name in GUIDED_THE_DESIGN),
        "Kind": f"{'recorded' if name in EXPERIMENTS else 'simulated'} {signal}",
    }
    return data | {"Analysis": analysis} | ours | {"Simplest: AP": simplest, "Peer: AP": peer}


def _wiring_rows() -> Iterator[Row]:
    for name, recording, wiring in spike_networks():
        truth = wiring[np.ix_(*[recording.neurons.index] * 2)]
        rivals = synapses.rival_precisions(recording, truth).values()
        for analysis in ("synaptic", "lagged"):
            ours = recovery(sb.analyse(recording, analysis), truth)
            yield _row(name, "spikes", analysis, ours, *rivals)
    for path in real_data("truth/chalearn-*.npz"):
        for rate in (50, 25):
            for analysis, ours, rivals in calcium.scored(*_imaged(path, rate)):
                yield _row(path.stem, f"calcium, {rate} Hz", analysis, ours, *rivals.values())


def wiring() -> None:
    print_table("Known wiring", _wiring_rows())


def _efficacy(recording: sb.Recording) -> float:
    """Counts within 1.75 ms of the peak, less those 2 to 4 ms from it, for each source spike."""
    counts = synapses.correlograms(recording, 0.0005)[0, 1]
    apart = np.abs(np.arange(len(counts)) - 50 - counts[50:66].argmax())
    excess = counts[apart <= 3] - counts[(apart > 3) & (apart <= 8)].mean()
    return excess.sum() / len(recording.spikes.train(0))


def _pair_rows(packed: Any) -> Iterator[Row]:
    calls: dict[str, list[np.ndarray]] = {"synaptic": [], "lagged": [], "Correlogram's peak": []}
    sizes = []
    for name in sorted({key.split("_")[0] for key in packed}):
        trains = [_unpacked(packed[f"{name}_{cell}"]) for cell in ("retina", "lgn")]
        recording = sb.Recording.from_spikes(trains)
        results = {analysis: sb.analyse(recording, analysis) for analysis in ("synaptic", "lagged")}
        for analysis, result in results.items():
            calls[analysis].append((result["weight"] * result["significant"]).values)
        sizes.append(results["synaptic"]["weight"].values[0, 1] / _efficacy(recording))
        z = synapses.peak_scores(recording)
        calls["Correlogram's peak"].append(z * (np.abs(z) > 4))
    for method, found in calls.items():
        yield {
            "Method": method,
            "Pairs": len(found),
            "Called excitatory": sum(int(edges[0, 1] > 0) for edges in found),
            "Called backwards": sum(int(edges[1, 0] != 0) for edges in found),
            "Size over efficacy": np.median(sizes) if method == "synaptic" else None,
        }


def pairs() -> None:
    files = real_data("experiments/retina-lgn-pairs.npz")
    print_table(
        "Recorded pairs from retina to thalamus †",
        (row for file in files for row in _pair_rows(np.load(file))),
        "Each pair is analysed alone. The retinal cell drives the thalamic one, and never the "
        "reverse. The peak is called beyond four standard errors, and the size is the median.",
    )


def _worm_row(data: Any) -> Row:
    linked = data["wiring"] | data["wiring"].T
    sums: dict[str, np.ndarray] = {}
    for worm in (key.removeprefix("traces") for key in data if key.startswith("traces")):
        traces, cells = data[f"traces{worm}"], data[f"neuron{worm}"]
        result = sb.analyse(sb.Recording.from_traces(traces, data[f"times{worm}"]), "simultaneous")
        matrices = {
            "simultaneous": result.weight.values,
            "Correlation": calcium.correlation(traces),
            "Winner": calcium.sutera(traces / traces.std(0)),
            "calls": result.significant.values,
            "worms": np.ones((len(cells),) * 2),
        }
        named = np.flatnonzero(cells >= 0)
        for name, matrix in matrices.items():
            total = sums.setdefault(name, np.zeros(linked.shape))
            total[np.ix_(cells[named], cells[named])] += matrix[np.ix_(named, named)]
    count, calls = sums.pop("worms"), sums.pop("calls")
    seen = np.triu(count > 0, 1)
    areas = {
        f"{name}: AUROC": roc_auc_score(linked[seen], np.abs(total[seen]) / count[seen])
        for name, total in sums.items()
    }
    wired = np.average(linked[seen], weights=calls[seen]) / linked[seen].mean()
    return areas | {"Links called": calls[seen].sum(), "Wired, over chance": wired}


def worms() -> None:
    print_table(
        "Worms against the connectome †",
        (_worm_row(np.load(path)) for path in real_data("experiments/worms.npz")),
        "Each pair's mean over seven worms (Dag et al. 2023). The wiring is that of other animals "
        "(Cook et al. 2019).",
    )


if __name__ == "__main__":
    run_parts(wiring, pairs, worms)
