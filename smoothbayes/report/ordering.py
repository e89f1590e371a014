"""Orders of the neurons, in which a matrix shows its structure."""

from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from smoothbayes.errors import UserError

_PATTERNS = 12  # leading singular vectors that describe a neuron's connections


@dataclass(frozen=True)
class Order:
    """The neuron at each place, and the (name, start, stop) of each labelled run of places."""

    neurons: np.ndarray
    groups: list[tuple[str, int, int]] = field(default_factory=list)


def order_names(neurons: pd.DataFrame) -> list[str]:
    """The orders that tell these neurons apart, with the default first."""
    known = [name for name in ("area", "depth") if name in neurons and neurons[name].nunique() > 1]
    return [*known, "cluster", "file"]


def order_by(name: str, neurons: pd.DataFrame, weights: np.ndarray) -> Order:
    if name not in order_names(neurons):
        raise UserError(
            f"These neurons cannot be ordered by {name!r}. "
            f"Choose from: {', '.join(order_names(neurons))}."
        )
    orders: dict[str, Callable[[], Order]] = {
        "area": lambda: _by_depth_within("area", neurons),
        "depth": lambda: _by_depth_within("probe", neurons),
        "cluster": lambda: Order(_clustered(weights)),
        "file": lambda: Order(np.arange(len(neurons))),
    }
    return orders[name]()


def _by_depth_within(column: str, neurons: pd.DataFrame) -> Order:
    keys = [name for name in (column, "depth") if name in neurons]
    ranked = neurons.reset_index(drop=True).sort_values(keys, kind="stable")
    if column not in ranked or ranked[column].nunique() < 2:
        return Order(ranked.index.to_numpy())
    sizes = ranked.groupby(column, sort=False, dropna=False).size()
    runs = zip(sizes.index, sizes.cumsum() - sizes, sizes.cumsum(), strict=True)
    return Order(ranked.index.to_numpy(), [(str(name), a, b) for name, a, b in runs])


def _clustered(weights: np.ndarray) -> np.ndarray:
    """Ward's clustering, of the leading patterns in each neuron's inputs and outputs."""
    from scipy.cluster.hierarchy import leaves_list, linkage

    # The root keeps a few huge weights from being all that the patterns describe.
    tempered = np.copysign(np.sqrt(np.abs(weights)), weights)
    basis = np.random.default_rng(0).standard_normal((len(weights), _PATTERNS), np.float32)
    for _ in range(6):
        basis = np.linalg.qr(tempered @ basis + tempered.T @ basis)[0]
    profiles = np.hstack([tempered @ basis, tempered.T @ basis])
    profiles /= np.linalg.norm(profiles, axis=1, keepdims=True) + np.float32(1e-30)
    return leaves_list(linkage(profiles, "ward"))
