import numpy as np

import smoothbayes as sb
from smoothbayes.analyses.artefacts import MEANINGS, flag_artefacts


def flagged(flags):
    return {(i, j): MEANINGS[flags[i, j]] for i, j in np.argwhere(np.triu(flags)).tolist()}


def test_duplicates_and_shadows_are_flagged_and_a_synapse_is_not():
    rng = np.random.default_rng(0)
    trains = list(np.sort(rng.uniform(0, 900, (6, 13_000))))
    trains[1] = np.sort(np.r_[trains[1], trains[0][::3] + rng.normal(0, 1e-4, 4334)])
    nearest = np.abs(
        trains[3][:, None]
        - trains[2][np.searchsorted(trains[2][1:-1], trains[3])[:, None] + [0, 1]]
    )
    trains[3] = trains[3][nearest.min(1) > 6e-4]
    trains[5] = np.sort(np.r_[trains[5], trains[4][::5] + rng.uniform(1e-3, 3e-3, 2600)])
    result = sb.analyse(sb.Recording.from_spikes(trains), "simultaneous")
    assert flagged(result.artefact.values) == {(0, 1): "duplicate", (2, 3): "shadowed"}
    assert not result.significant[0, 1]


def test_overlapping_neighbouring_and_repeated_rois_are_flagged():
    rng = np.random.default_rng(0)
    traces = rng.standard_normal((500, 7))
    traces[:, 5] = rng.normal(traces[:, 4], 0.1)
    rois = {
        "x": [0, 8, 100, 112, 200, 300, 0],
        "y": [0] * 7,
        "radius": [5] * 7,
        "plane": list("aaaaaab"),
    }
    flags = flag_artefacts(sb.Recording.from_traces(traces, rate=10, neurons=rois)).values
    assert flagged(flags) == {(0, 1): "overlapping", (2, 3): "neighbouring", (4, 5): "duplicate"}
