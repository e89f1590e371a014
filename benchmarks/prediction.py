"""Held-out R² on real recordings, beside ridge and lasso. Needs SMOOTHBAYES_TEST_DATA."""

from collections.abc import Iterator

import numpy as np
from sklearn.preprocessing import StandardScaler

from benchmarks import rivals
from benchmarks.measure import print_table, real_data
from smoothbayes import read_nwb
from smoothbayes.analyses.samples import take_samples
from smoothbayes.settings import analysis_settings

SCORED, BLOCKS = 30, 20
RECORDINGS = {
    "macaque-maze": "trials",
    "mouse-alm": "trials",
    "mouse-calcium": "simultaneous",
    "zebrafish-calcium": "simultaneous",
}


def activities() -> Iterator[tuple[str, np.ndarray]]:
    for name, kind in RECORDINGS.items():
        for file in real_data(f"recordings/{name}.nwb"):
            yield name, take_samples(read_nwb(file), analysis_settings(kind)).activity
    for file in real_data("counts/*.npy"):
        yield file.stem, np.sqrt(np.load(file).astype(float))


def row(name: str, activity: np.ndarray) -> dict:
    held = np.arange(len(activity)) * BLOCKS // len(activity) % 5 == 2
    # A neuron that is all but silent in training would be blown up by standardising.
    active = (activity[~held] != 0).mean(0) > 0.1
    values = activity[:, active].astype(float)
    values = StandardScaler().fit(values[~held]).transform(values)
    x, y = values[:, ::2], values[:, 1::2]
    scored = np.unique(np.linspace(0, y.shape[1] - 1, SCORED).astype(int))
    weights = {
        "smoothbayes": rivals.optimal(x[~held], y[~held])[:, scored],
        "RidgeCV": rivals.ridge(x[~held], y[~held][:, scored], per_target=True),
        "LassoCV": rivals.lasso(x[~held], y[~held][:, scored]),
    }
    return {"recording": name, "inputs": x.shape[1], "training samples": (~held).sum()} | {
        method: 1 - rivals.relative_error(x[held] @ found, y[held][:, scored])
        for method, found in weights.items()
    }


def main() -> None:
    print_table(
        "Held-out R² on real recordings",
        (row(*case) for case in activities()),
        f"Half of the neurons from the other half, in the same trial or frame, scored on up to "
        f"{SCORED} of them. A fifth of the samples is held out, in four contiguous blocks. "
        "The table is empty unless SMOOTHBAYES_TEST_DATA names the recordings' folder.",
    )


if __name__ == "__main__":
    main()
