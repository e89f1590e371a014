"""A matrix as its two views share it: the drawn figure, and the zoomable one in the page."""

from typing import Any

import matplotlib
import numpy as np
import xarray as xr

from smoothbayes.analyses.artefacts.meanings import MEANINGS, same_cell
from smoothbayes.analyses.labels import neuron_columns
from smoothbayes.report.figures.style import NOISE_BARS, SIGNED, wrapped
from smoothbayes.report.meanings import FLAGS, WITHDRAWN
from smoothbayes.report.ordering import Order, order_by, order_names
from smoothbayes.report.pages import compressed
from smoothbayes.report.stored import units_of, value_name

_LEVELS = 127  # of a signed byte
_FAINTEST = 0.01  # of the colour limit; anything smaller looks like zero


class Matrix:
    """The weights of a connectivity, or the differences of a comparison."""

    def __init__(self, pairs: xr.Dataset) -> None:
        self.name = value_name(pairs)
        self.label = f"{self.name.capitalize()} ({units_of(pairs)})"
        self.values = np.nan_to_num(pairs[self.name].values.astype(np.float32), copy=False)
        self.called = pairs["significant"].values
        self.neurons = neuron_columns(pairs)
        self.directed = bool(pairs.attrs["directed"])
        # A neuron has one name everywhere: its id in the file, or its row where ids repeat.
        self.named_by = "id" if self.neurons["id"].is_unique else "row"
        names = self.neurons["id"] if self.named_by == "id" else self.neurons.index
        self.names = names.astype(str).tolist()
        sides = ("Source", "Target") if self.directed else ("Neuron", "Neuron")
        self.sides = [f"{side} {self.named_by}" for side in sides]
        self.order_names = order_names(self.neurons)
        self.limit = self._colour_limit(pairs)
        self._orders: dict[str, Order] = {}
        self._pairs = pairs

    def order(self, name: str) -> Order:
        if name not in self._orders:
            self._orders[name] = order_by(name, self.neurons, self.values)
        return self._orders[name]

    def _colour_limit(self, pairs: xr.Dataset) -> float:
        """Typical edges get a strong colour. Without edges, noise must not get one."""
        if self.called.any():
            return float(np.quantile(np.abs(self.values[self.called]), 0.9)) or 1
        error = pairs["raw_sd" if self.name == "weight" else "difference_sd"].median()
        return float(np.fmax(np.abs(self.values).max(), NOISE_BARS * float(error))) or 1

    def _barred(self) -> list[dict[str, Any]]:
        """The pairs that are no edge however strong they look, by the reason for it."""
        found = []
        if "artefact" in self._pairs:
            flags = self._pairs["artefact"].values.ravel()
            flagged = np.flatnonzero(flags)
            same = flagged[same_cell(flags[flagged])]
            for flag in np.unique(flags[same]):
                found.append((MEANINGS[flag], FLAGS[MEANINGS[flag]], same[flags[same] == flag]))
        if "withdrawn" in self._pairs:
            found.append(("withdrawn", WITHDRAWN, np.flatnonzero(self._pairs["withdrawn"].values)))
        return [
            {"name": name, "meaning": meaning, "gaps": compressed(_gaps(places))}
            for name, meaning, places in found
        ]

    def packed(self, most_values: int) -> dict[str, Any]:
        """What static/matrix.js reads. Beyond `most_values`, the smallest values become zero."""
        sizes = np.abs(self.values)
        cut = _FAINTEST * self.limit
        if np.count_nonzero(sizes >= cut) > most_values:
            cut = float(np.partition(sizes, -most_values, axis=None)[-most_values])
        shown = (sizes >= cut) | (self.called & (sizes > 0))
        least = float(sizes[shown].min(initial=cut))
        ratio = max(float(sizes.max()) / least, 2) ** (1 / (_LEVELS - 1))
        steps = np.rint(np.log(sizes[shown] / least) / np.log(ratio))
        levels = np.zeros(sizes.shape, np.int8)
        levels[shown] = np.copysign(1 + steps, self.values[shown])
        orders = {name: self.order(name) for name in self.order_names}
        return {
            "name": self.name,
            "label": wrapped(self.label, 48),
            "sides": self.sides,
            "directed": self.directed,
            "limit": self.limit,
            "colours": list(map(matplotlib.colors.to_hex, SIGNED(np.linspace(0, 1, 11)))),
            "least": least,
            "ratio": ratio,
            "levels": compressed(levels),
            "called": compressed(np.packbits(self.called, bitorder="little")),
            "barred": self._barred(),
            "names": self.names,
            "named_by": self.named_by,
            "rows": self.neurons.index.tolist(),
            "areas": self.neurons["area"].tolist() if "area" in self.order_names else None,
            "orders": {
                name: {"neurons": order.neurons.tolist(), "groups": order.groups}
                for name, order in orders.items()
            },
        }


def _gaps(places: np.ndarray) -> np.ndarray:
    """Each place less the one before, as small numbers compress well."""
    return np.diff(places, prepend=0).astype("<u4")
