"""elephant's total spiking probability edges (TSPE), with its defaults, on bins of 1 ms."""

import logging
import time

import numpy as np
import quantities as pq
from elephant.conversion import BinnedSpikeTrain
from elephant.functional_connectivity import total_spiking_probability_edges
from neo import SpikeTrain

logging.disable(logging.WARNING)  # elephant reports each spike on the edge of a bin


def connections(times: np.ndarray, offsets: np.ndarray) -> dict:
    """Signed `scores` as [source, target]."""
    start, stop = time.perf_counter(), np.ceil(times.max() + 0.001)
    trains = [SpikeTrain(train, stop, units="s") for train in np.split(times, offsets[1:-1])]
    scores, _ = total_spiking_probability_edges(BinnedSpikeTrain(trains, bin_size=1 * pq.ms))
    return {"scores": np.asarray(scores).T, "seconds": time.perf_counter() - start}
