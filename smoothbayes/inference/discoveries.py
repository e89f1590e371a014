"""Calls with a bounded share of false ones."""

import numpy as np

# Sure edges must not pay for calling one that is probably false.
_MOST_DOUBT = 0.5


def call_edges(false_probability: np.ndarray, rate: float) -> np.ndarray:
    """The largest set of entries whose mean probability of being false is at most `rate`."""
    ranked = np.sort(false_probability[false_probability <= _MOST_DOUBT])
    affordable = np.cumsum(ranked) <= rate * np.arange(1, ranked.size + 1)
    if not affordable.any():
        return np.zeros(false_probability.shape, dtype=bool)
    return false_probability <= ranked[affordable][-1]
