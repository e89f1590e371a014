"""How far apart the neurons are."""

import numpy as np
import pandas as pd

_ON_PROBE = (["probe_x", "probe_y"], ["depth"])
_PLACED, _IN_SPACE = ["x_um", "y_um", "z_um"], ["x", "y", "z"]
_FEWEST_BANDS, _MOST_BANDS = 3, 12  # the least that show a bend, and the most that stay apart


def pair_distances(neurons: pd.DataFrame) -> np.ndarray | None:
    """(neurons, neurons) in µm or the file's units, NaN where unknown. None without positions."""
    known = neurons.dropna(axis=1, how="all")
    places = [_PLACED, _IN_SPACE, *_ON_PROBE]
    if "z" not in known and "probe_y" in known:  # two axes of a brain say less than a probe's own
        places.remove(_IN_SPACE)
    place = next((place for place in places if set(place) & set(known)), None)
    if place is None:
        return None
    axes = known.filter(place).to_numpy(np.float32).T
    distance = np.sqrt(sum(np.subtract.outer(axis, axis) ** 2 for axis in axes))
    frame = "probe" if place in _ON_PROBE else "plane"  # each has an origin of its own
    if frame in known and "z_um" not in known:
        codes = pd.factorize(known[frame])[0]
        distance[codes[:, None] != codes] = np.nan
    return distance


def band_edges(distances: np.ndarray) -> np.ndarray:
    """Where one band of these distances ends and the next starts. The nearest are the narrowest."""
    count = int(np.clip(distances.size**0.5 / 10, _FEWEST_BANDS, _MOST_BANDS))
    return np.quantile(distances, (np.arange(1, count) / count) ** 2)
