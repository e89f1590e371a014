"""Each method's estimate of a simulation's wiring, and how close it is."""

from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
from sklearn.metrics import average_precision_score

from smoothbayes.analyses.samples import take_samples
from smoothbayes.demo.peers import fit_peers
from smoothbayes.errors import UserError
from smoothbayes.recordings.recording import Recording
from smoothbayes.recordings.store import load_recording
from smoothbayes.settings.regression import LaggedSettings
from smoothbayes.simulate import Simulation
from smoothbayes.stores import open_dataset


class Estimate(NamedTuple):
    """All are (source, target). Ridge makes no calls."""

    weights: np.ndarray
    scores: np.ndarray
    calls: np.ndarray | None


class Recovery(NamedTuple):
    truth: np.ndarray
    estimates: dict[str, Estimate]

    def pairs(self, matrix: np.ndarray) -> np.ndarray:
        """The entries off the diagonal."""
        return matrix[~np.eye(len(self.truth), dtype=bool)]

    def figures(self, estimate: Estimate) -> dict[str, float]:
        truth, weights = self.pairs(self.truth), self.pairs(estimate.weights)
        figures = {
            "average precision": average_precision_score(truth != 0, self.pairs(estimate.scores)),
            "correlation": np.corrcoef(truth, weights)[0, 1],
        }
        if estimate.calls is not None:
            calls = self.pairs(estimate.calls)
            figures["found"] = np.mean((calls & (weights * truth > 0))[truth != 0])
            figures["false"] = (calls & (truth == 0)).sum() / max(calls.sum(), 1)
        return figures


def recover(simulation: Simulation, session: Path, analyses: list[str]) -> Recovery:
    """The finished `analyses` of a session, and the peers on the same recording."""
    recording = load_recording(session / "recording.zarr")
    if not np.array_equal(_activity(recording), _activity(simulation.recording)):
        raise UserError(f"{session} is not from this release's demo; choose another --out folder")
    estimates = {}
    for analysis in analyses:
        result = open_dataset(session / analysis / "connectivity.zarr")
        matrices = (result[name].to_numpy() for name in ("weight", "score", "significant"))
        estimates[f"smoothbayes {analysis}"] = Estimate(*matrices)
    settings = LaggedSettings()
    peers = fit_peers(take_samples(recording, settings), settings.history)
    for name, (weights, scores) in peers.items():
        estimates[name] = Estimate(weights, scores, weights != 0 if name == "lasso" else None)
    return Recovery(simulation.weights, estimates)


def recovery_table(recoveries: dict[str, Recovery]) -> pd.DataFrame:
    return pd.DataFrame(
        {"recording": name, "method": method} | recovery.figures(estimate)
        for name, recovery in recoveries.items()
        for method, estimate in recovery.estimates.items()
    )


def _activity(recording: Recording) -> np.ndarray:
    if recording.spikes is not None:
        return recording.spikes.times
    assert recording.traces is not None
    return recording.traces.values
