"""Integration over a mixture whose components may differ in scale by many orders of magnitude."""

from functools import cache

import numpy as np

# Panels are between a half and one standard deviation wide, so these reach at least 7.5 of them.
_PANEL_EDGES = np.arange(-16, 17)


@cache
def _legendre(order: int) -> tuple[np.ndarray, np.ndarray]:
    nodes, weights = np.polynomial.legendre.leggauss(order)
    return (nodes + 1) / 2, weights / 2


def integration_rule(
    means: np.ndarray, variances: np.ndarray, order: int
) -> tuple[np.ndarray, np.ndarray]:
    """Nodes and weights that resolve every component, with `order` nodes in each panel.

    Panel edges are multiples of powers of two, so that similar components share them.
    """
    widths = np.exp2(np.floor(np.log2(variances) / 2))[:, None]
    edges = np.unique((np.round(means[:, None] / widths) + _PANEL_EDGES) * widths)
    lengths = np.diff(edges)[:, None]
    nodes, weights = _legendre(order)
    return (edges[:-1, None] + lengths * nodes).ravel(), (lengths * weights).ravel()
