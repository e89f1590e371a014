"""How far apart the neurons are."""

import numpy as np
import pandas as pd

_PLACES = (["x", "y", "z"], ["probe_x", "probe_y"], ["depth"])


def pair_distances(neurons: pd.DataFrame) -> np.ndarray | None:
    """(neurons, neurons) in the file's units, NaN where unknown. None if there are no positions."""
    known = neurons.dropna(axis=1, how="all")
    axes = next((found for place in _PLACES if (found := [a for a in place if a in known])), [])
    if not axes:
        return None
    places = known[axes].to_numpy(np.float32).T
    distance = np.sqrt(sum(np.subtract.outer(place, place) ** 2 for place in places))
    if axes[0] not in _PLACES[0] and "probe" in known:  # each probe has its own origin
        probe = pd.factorize(known["probe"])[0]
        distance[probe[:, None] != probe] = np.nan
    return distance
