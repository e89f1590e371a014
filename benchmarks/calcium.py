"""Imaging with default settings, beside the ChaLearn challenge's winner and plain correlation."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd
from scipy.signal import lfilter

import smoothbayes as sb
from benchmarks.measure import print_table, run_parts
from benchmarks.scores import precision, recovery
from smoothbayes.simulate import Imaging, calcium_cascades

Row = dict[str, Any]
SEEDS = range(300, 303)
MICROSCOPES: dict[str, dict[str, Any]] = {
    "3 Hz, 1.5 s decay": {"imaging": Imaging(3, 1.5)},
    "10 Hz": {},
    "30 Hz": {"imaging": Imaging(30, photons=300)},
    "30 Hz, noise near a spike": {"imaging": Imaging(30, 1.0, photons=50)},
    "30 Hz, slow rise": {"imaging": Imaging(30, 1.2, photons=300, rise_seconds=0.15)},
    "30 Hz, 100 ms delay": {"imaging": Imaging(30, photons=300), "delay_seconds": 0.1},
    "100 Hz, 0.2 s decay": {"imaging": Imaging(100, 0.2, photons=100)},
    "20 Hz, bursts": {"imaging": Imaging(20, saturation=2), "bursts": 0.1},
    "20 Hz, neuropil and motion": {"imaging": Imaging(20, neuropil=0.5, motion=0.05)},
    "20 Hz, scattered light": {"imaging": Imaging(20, scatter=0.1)},
    "5 Hz, raster scan": {"imaging": Imaging(5, scan=1)},
}


def sutera(traces: np.ndarray) -> np.ndarray:
    """The winner's simplified method (Sutera et al. 2014), averaged over its two filters."""
    score = np.zeros((traces.shape[1],) * 2)
    for smoothing in (np.ones(3), np.array([1, 1, 0.8, 0.4])):
        steps = lfilter(np.convolve(smoothing, [1, -1]), 1, traces, axis=0)[5:]
        for least in np.linspace(0.1, 0.2, 5):
            peaks = steps * (steps >= least)
            power = 1 + 1 / np.maximum(peaks.sum(1), 0.1)
            score -= np.linalg.pinv(np.cov((1 + peaks) ** power[:, None], rowvar=False))
    return score


def correlation(traces: np.ndarray) -> np.ndarray:
    return np.corrcoef(np.diff(traces, axis=0), rowvar=False)


def scored(recording: sb.Recording, wiring: np.ndarray) -> Iterator[tuple[str, Row, Row]]:
    """Each analysis, its recovery, and its rivals' precisions. A link may run either way."""
    assert recording.traces
    traces = recording.traces.values.astype(float)
    rivals = {"Correlation: AP": correlation(traces), "Winner: AP": sutera(traces)}
    for analysis, truth in (("simultaneous", wiring | wiring.T), ("lagged", wiring)):
        ours = recovery(sb.analyse(recording, analysis), truth)
        yield analysis, ours, {name: precision(scores, truth) for name, scores in rivals.items()}


def microscopes() -> None:
    runs = (
        {"Analysis": analysis, "Imaging": name} | ours | rivals
        for name, options in MICROSCOPES.items()
        for recording, weights in (calcium_cascades(40, 600, seed, **options) for seed in SEEDS)
        for analysis, ours, rivals in scored(recording, weights > 0)
    )
    means = pd.DataFrame(runs).groupby(["Analysis", "Imaging"], sort=False).mean().reset_index()
    print_table(
        "Simulated microscopes",
        means.sort_values("Analysis", ascending=False, kind="stable").to_dict("records"),
        f"`calcium_cascades`: 40 cells, 10 minutes, the mean of {len(SEEDS)} seeds.",
    )


if __name__ == "__main__":
    run_parts(microscopes)
