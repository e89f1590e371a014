"""Held-out R² on real recordings, beside ridge and lasso. Needs SMOOTHBAYES_TEST_DATA."""

from collections.abc import Iterator

import numpy as np
from sklearn.linear_model import RidgeCV
from sklearn.model_selection import KFold
from sklearn.preprocessing import StandardScaler

from benchmarks import rivals
from benchmarks.measure import print_table, real_data, run_parts
from smoothbayes import read_nwb
from smoothbayes.analyses.samples import take_samples
from smoothbayes.settings import analysis_settings

SCORED, FOLDS, MOST_NEURONS = 12, 4, 400  # the lasso is slow


def activities() -> Iterator[tuple[str, np.ndarray]]:
    for name in ("macaque-maze", "mouse-alm"):
        for file in real_data(f"recordings/{name}.nwb"):
            yield name, take_samples(read_nwb(file), analysis_settings("trials")).activity
    for file in real_data("counts/*.npy"):
        yield file.stem, np.sqrt(np.load(file).astype(float))
    for file in real_data("recordings/*-calcium.nwb"):
        if traces := read_nwb(file).traces:
            yield file.stem, traces.values
    for file in real_data("experiments/tectum.npz"):
        yield file.stem, np.load(file)["traces"]


def squared_errors(values: np.ndarray, train: np.ndarray, test: np.ndarray) -> list[float]:
    """Of smoothbayes, ridge, lasso and the training mean."""
    values = StandardScaler().fit(values[train]).transform(values)
    x, y = values[train, ::2], values[train, 1::2]
    scored = np.unique(np.linspace(0, y.shape[1] - 1, SCORED).astype(int))
    ridge = RidgeCV(np.logspace(-1, 6, 30), alpha_per_target=True).fit(x, y[:, scored]).coef_.T
    fits = rivals.optimal(x, y)[:, scored], ridge, rivals.lasso(x, y[:, scored]), 0 * ridge
    return [((values[test, ::2] @ w - values[test, 1::2][:, scored]) ** 2).sum() for w in fits]


def row(name: str, activity: np.ndarray) -> dict:
    folds = list(KFold(FOLDS).split(activity))
    # A neuron that is all but silent in training would be blown up by standardising.
    active = np.min([(activity[train] != 0).mean(0) for train, _ in folds], 0) > 0.1
    values = activity[:, active][:, :MOST_NEURONS].astype(float)
    *errors, total = np.sum([squared_errors(values, *fold) for fold in folds], 0)
    scores = zip(("smoothbayes", "RidgeCV", "LassoCV"), 1 - np.array(errors) / total, strict=True)
    return {"recording": name, "neurons": values.shape[1], "samples": len(values)} | dict(scores)


def held_out() -> None:
    print_table(
        "Held-out R² on real recordings",
        (row(*case) for case in activities()),
        f"Half of the neurons from the other half, in the same trial or frame, scored on "
        f"{SCORED} of them. Each of {FOLDS} contiguous folds is held out in turn.",
    )


if __name__ == "__main__":
    run_parts(held_out)
