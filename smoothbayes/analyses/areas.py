"""Mean weights between groups of neurons, with coupling told apart from shared drive.

Shared drive raises all pairs of two groups, and both directions alike. So of a block's mean, what
the uncalled pairs have in common with their reverse pairs is `shared`. The rest is `coupling`: the
called edges, and whatever the uncalled pairs have in this direction only. An undirected result has
no reverse to go by, but drive cannot tie two groups more tightly than it ties each within itself.
"""

import json
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import combinations_with_replacement, product
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import xarray as xr
from scipy.special import stdtr

from smoothbayes.analyses.distances import band_edges, pair_distances
from smoothbayes.analyses.labels import SIDES, by_contrast, neuron_columns
from smoothbayes.errors import Refused
from smoothbayes.recordings.names import listing

UNKNOWN_AREA = "unknown"
_FALSE_SHARE = 0.05  # the conventional false discovery rate, over a summary's rows
# Drives of several time scales, or with a latency, are not quite alike in the two directions.
_ASYMMETRY = 0.25
_MOST_NUMBERS, _QUANTILES = 8, 4  # a column with more numbers than this is cut into quartiles
_MOST_GROUPS = 200  # the table has a row for every two
_MOST_UNASKED = 12  # more values than this make a name, not a kind of neuron
_FIGURES = [
    *("pairs", "calls", "mean", "mean_sd", "p_value"),
    *("coupling", "coupling_sd", "shared", "density", "density_sd"),
]


def area_summary(result: xr.Dataset) -> pd.DataFrame:
    """A row for each pair of areas, as in areas.csv. See `group_summary`."""
    return group_summary(result, "area")


def group_summary(result: xr.Dataset, by: str) -> pd.DataFrame:
    """A row for each pair of values in the neurons' column `by`, or for each band of "distance".

    `weight` is the mean of `raw` over all pairs, as a dense weak projection has no pair that stands
    out. It is `coupling` + `shared`, and `p_value` and `significant` test the coupling. A
    comparison of epochs gives the same for `difference`.
    """
    if "contrast" in result.dims:
        return by_contrast(result, lambda one: group_summary(one, by))
    name = "difference" if "difference" in result else "weight"
    pairs = _Pairs.of(result, "difference" if name == "difference" else "raw")
    neurons = neuron_columns(result)
    if by == "distance":
        keys, blocks = ["distance_from", "distance_to", "distance"], _bands(neurons, pairs.usable)
    else:
        keys = [f"{side}_{by}" for side in SIDES]
        blocks = _blocks(_members(neurons, by), pairs.directed)
    listed = list(blocks)

    def summarise(pairs: _Pairs) -> pd.DataFrame:
        rows = [(*key, *found) for key, block in listed if (found := pairs.summarise(block))]
        return pd.DataFrame(rows, columns=[*keys, *_FIGURES])

    table = summarise(pairs)
    if "rescaled" in result:  # a change of rate must not explain it
        other = summarise(_Pairs.of(result, "rescaled"))
        alike = table["coupling"] * other["coupling"] > 0
        table["p_value"] = np.where(alike, np.maximum(table["p_value"], other["p_value"]), 1)
    calls = discoveries(table["p_value"].to_numpy(float))
    table.insert(len(keys) + _FIGURES.index("p_value") + 1, "significant", calls)
    return table.rename(columns={"mean": name, "mean_sd": f"{name}_sd"})


def group_summaries(result: xr.Dataset) -> pd.DataFrame:
    """groups.csv: by distance, and by the setting `summarise_by` or else by each column of a few
    words, such as a cell type.
    """
    neurons = neuron_columns(result)
    names = json.loads(result.attrs.get("settings", "{}")).get("summarise_by")
    if names is None:
        words = neurons.select_dtypes(exclude="number").drop(columns="area", errors="ignore")
        most = min(_MOST_UNASKED, len(neurons) // 2)
        names = [name for name in words if 1 < words[name].nunique() <= most]
    keys = ["by", "source_group", "target_group"]
    tables = [
        group_summary(result, by)
        .rename(columns={f"{side}_{by}": f"{side}_group" for side in SIDES})
        .assign(by=by)
        for by in dict.fromkeys([*names, "distance"])
    ]
    table = pd.concat([table for table in tables if len(table)] or tables[-1:], ignore_index=True)
    return table.reindex(columns=[*keys, *tables[-1].columns.drop("by")])


class _Block(NamedTuple):
    """Some pairs. A `mutual` block holds the reverse of each, so it has no direction to show."""

    index: Any
    mutual: bool
    among: np.ndarray | bool = True


_Keyed = Iterator[tuple[tuple, _Block]]


def _members(neurons: pd.DataFrame, by: str) -> dict[str, np.ndarray]:
    if by not in neurons and by != "area":
        raise Refused(
            f"The neurons have no column {by!r} to summarise by. They have: {listing(neurons)}."
        )
    column = neurons[by] if by in neurons else pd.Series("", neurons.index)
    if by != "area" and column.dtype.kind in "iuf" and column.nunique() > _MOST_NUMBERS:
        codes, edges = pd.qcut(column, _QUANTILES, labels=False, retbins=True, duplicates="drop")
        names = [f"{low:.4g} to {high:.4g}" for low, high in zip(edges, edges[1:], strict=False)]
    else:
        codes, values = pd.factorize(column.where(column != ""), sort=True)
        names = [str(value) for value in values]
    if len(names) > _MOST_GROUPS and by != "area":
        raise Refused(f"{by!r} has {len(names):,} values. Choose one with at most {_MOST_GROUPS}.")
    labels = np.array([*names, UNKNOWN_AREA])[np.nan_to_num(codes, nan=-1).astype(int)]
    return {name: np.flatnonzero(labels == name) for name in [*names, UNKNOWN_AREA]}


def _blocks(members: dict[str, np.ndarray], directed: bool) -> _Keyed:
    ends = product(members, members) if directed else combinations_with_replacement(members, 2)
    for source, target in ends:
        yield (source, target), _Block(np.ix_(members[source], members[target]), source == target)


def _bands(neurons: pd.DataFrame, usable: np.ndarray) -> _Keyed:
    """There are none if no positions tell neurons apart."""
    distances = pair_distances(neurons)
    if distances is None or not (known := distances[usable & np.isfinite(distances)]).any():
        return
    band = np.digitize(distances, edges := band_edges(known))
    band[~usable | np.isnan(distances)] = -1
    for among in (band == code for code in range(len(edges) + 1)):
        if (own := distances[among]).size:
            yield (own.min(), own.max(), own.mean()), _Block(np.s_[:, :], True, among)


@dataclass(frozen=True)
class _Pairs:
    """(source, target) arrays. Self-pairs, untested pairs and artefacts are not `usable`."""

    z: np.ndarray
    errors: np.ndarray
    called: np.ndarray
    usable: np.ndarray
    directed: bool

    @classmethod
    def of(cls, result: xr.Dataset, name: str) -> "_Pairs":
        result = result.transpose(*SIDES, ...)
        values, errors = result[name].values, result[f"{name}_sd"].values
        usable = np.isfinite(values) & np.isfinite(errors) & (errors > 0)
        if "artefact" in result:
            usable &= result["artefact"].values == 0
        np.fill_diagonal(usable, False)
        z = np.divide(values, errors, out=np.zeros(values.shape), where=usable)
        return cls(z, errors, result["significant"].values, usable, bool(result.attrs["directed"]))

    def summarise(self, block: _Block) -> tuple | None:
        """The values of `_FIGURES`, or None for a block with no pair."""
        kept = self.usable[block.index] & block.among
        if not kept.any():
            return None
        z, called = self.z[block.index][kept], self.called[block.index][kept]
        errors = self.errors[block.index][kept].astype(float)
        copies = 2 if block.mutual and not self.directed else 1
        sources, targets = np.nonzero(kept)
        means = PairMeans(sources, targets, copies)
        reverse, most = None, np.inf
        if not (self.directed or block.mutual):
            most = np.sqrt(np.prod([self._most_within(side.ravel()) for side in block.index]))
        if self.directed and not block.mutual:
            # In error bars, shared drive is the same both ways, whatever the neurons' scales.
            quiet = (self.usable.T[block.index] & ~self.called.T[block.index])[kept]
            reverse = self.z.T[block.index][kept], quiet
        coupling, coupling_sd = _coupling(means, z, errors, called, reverse, most)
        # The test counts each pair in its own error bars, so that a few noisy ones hide nothing.
        tested, tested_sd = _coupling(means, z, np.ones_like(z), called, reverse, most)
        p_value = 2 * stdtr(means.freedom, -abs(tested) / tested_sd) if tested * coupling > 0 else 1
        mean, density = (z * errors).mean(), called.mean()
        return (
            *(len(z) // copies, called.sum() // copies),
            *(mean, means.error(z * errors, errors**2), p_value),
            *(coupling, coupling_sd, mean - coupling),
            *(density, means.error(called, np.full(len(z), density * (1 - density)))),
        )

    def _most_within(self, members: np.ndarray) -> float:
        """The size of the mean z among one group's neurons, plus its error."""
        block = np.ix_(members, members)
        z = self.z[block][self.usable[block] & ~self.called[block]]
        return abs(z.mean()) + np.sqrt(2 / len(z)) if len(z) else np.inf


@dataclass(frozen=True)
class PairMeans:
    """The errors of means over some pairs. A symmetric block holds two `copies` of each."""

    sources: np.ndarray
    targets: np.ndarray
    copies: int

    @property
    def freedom(self) -> float:
        counts = [np.count_nonzero(np.bincount(side)) for side in (self.sources, self.targets)]
        return min((float(count - 1) for count in counts if count > 1), default=np.inf)

    def error(self, values: np.ndarray, variances: np.ndarray) -> float:
        """Pairs that share a neuron are not independent. So this is the larger of what their own
        `variances` give, and of a jackknife that leaves out whole sources and whole targets.
        """
        deviations = (values - values.mean()) / len(values)
        sides = [_jackknife(side, deviations) for side in (self.sources, self.targets)]
        clustered = max(sum(sides) - (deviations**2).sum(), *sides)
        return float(np.sqrt(self.copies * max(variances.mean() / len(values), clustered)))


def _jackknife(neurons: np.ndarray, deviations: np.ndarray) -> float:
    shares = np.bincount(neurons) / len(neurons)
    if (count := np.count_nonzero(shares)) < 2:
        return 0.0
    return ((np.bincount(neurons, deviations) / (1 - shares)) ** 2).sum() * (count - 1) / count


def _coupling(
    means: PairMeans,
    z: np.ndarray,
    errors: np.ndarray,
    called: np.ndarray,
    reverse: tuple[np.ndarray, np.ndarray] | None,
    most: float,
) -> tuple[float, float]:
    """The mean of z × errors less its shared part, and the error of that.

    `reverse` has each reverse pair's z, and whether that pair is uncalled. The shared part's mean z
    is `most` at most.
    """
    background = _filled(z, ~called) * errors
    shared, variances = background.mean(), errors**2
    if abs(shared) > (limit := most * errors.mean()):
        background, shared = 0 * background, np.copysign(limit, shared)
    if reverse:
        background, variances = _filled(*reverse) * errors, 2 * variances
        shared = np.median([0, shared, background.mean()])
    error = np.hypot(means.error(z * errors - background, variances), _ASYMMETRY * shared)
    return float((z * errors).mean() - shared), float(error)


def _filled(z: np.ndarray, quiet: np.ndarray) -> np.ndarray:
    """With the mean of the `quiet` pairs in place of the others."""
    return np.where(quiet, z, z[quiet].mean() if quiet.any() else 0)


def discoveries(p_values: np.ndarray) -> np.ndarray:
    """Benjamini and Hochberg's calls."""
    from scipy.stats import false_discovery_control  # slow to import

    return false_discovery_control(np.nan_to_num(p_values, nan=1.0)) <= _FALSE_SHARE
