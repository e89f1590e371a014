"""How well a result recovers a known wiring. A truth of NaN is unknown."""

import numpy as np
import xarray as xr
from sklearn.metrics import average_precision_score


def _tested(truth: np.ndarray) -> np.ndarray:
    return np.isfinite(truth) & ~np.eye(len(truth), dtype=bool)


def precision(scores: np.ndarray, truth: np.ndarray) -> float:
    """Average precision, over the pairs whose truth is known."""
    return average_precision_score(truth[_tested(truth)] != 0, scores[_tested(truth)])


def recovery(result: xr.Dataset, truth: np.ndarray) -> dict[str, float]:
    """`Found` is a share of the true edges, and `False` a share of the calls."""
    real, called = truth[_tested(truth)] != 0, result["significant"].values[_tested(truth)]
    return {
        "AP": precision(result["score"].values, truth),
        "Found": called[real].mean(),
        "False": (called & ~real).sum() / max(called.sum(), 1),
    }
