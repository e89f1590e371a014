"""One network from several recordings of the same cells, each of which is fitted on its own.

Each day gives a pair a Bayes factor, under that day's own noise and shared drive. A pair is never
connected, or it has an edge of one sign that is present on any one day with the probability
`persistence`. So weak evidence adds up over days, and absence on one day cancels no other's edge.
"""

from collections.abc import Mapping
from itertools import pairwise
from typing import NamedTuple

import numpy as np
import pandas as pd
import xarray as xr
from scipy.special import expit, log_ndtr, logit, logsumexp, softmax

from smoothbayes.analyses.artefacts import same_cell
from smoothbayes.analyses.comparison import differences
from smoothbayes.analyses.exports import edge_table
from smoothbayes.analyses.labels import SIDES, label, neuron_columns
from smoothbayes.errors import Refused
from smoothbayes.inference.calls import call_edges
from smoothbayes.inference.deconvolution import fit_weights
from smoothbayes.recordings.names import listing
from smoothbayes.settings import AnalysisSettings

_MOST_VALUES = 100_000_000  # days times pairs, which then take about 10 GB
_PERSISTENCES = np.array([0.5, 0.7, 0.85, 0.95, 0.99])
_LEARNING_PAIRS = 50_000  # a thousand edges or so, for three numbers
_PSEUDO_PAIRS = np.array([10.0, 0.3, 0.3])  # of no edge and of each sign, for a handful of cells
_MOST_DOUBT = 4  # times `false_calls`: what misleads on one day tends to on the next
_LEAST_LEAD = 1.64  # error bars, as on one day: a link with no order is no arrow however often seen
_MISFIT = 0.1  # of a weight: each day measures it with the time course that it has itself learned
# For `stability`: how far a present edge strays from its usual weight, and the prior on a day.
_DAILY_SPREAD, _USUALLY_PRESENT, _STABILITY_ROUNDS = 0.25, 0.9, 3
_BY_DAY = ("day", *SIDES)
f32 = np.float32


class _Days(NamedTuple):
    """The days' results, and where each one's neurons lie among the cells (-1: among none)."""

    results: list[xr.Dataset]
    places: list[np.ndarray]
    cells: int

    def spread(self, name: str, fill: float = 0) -> np.ndarray:
        """(days, cells) or (days, cells, cells), with `fill` where a cell was not recorded."""
        axes = self.results[0][name].ndim
        spread = np.full((len(self.results), *[self.cells] * axes), fill, f32)
        for into, result, places in zip(spread, self.results, self.places, strict=True):
            kept = np.flatnonzero(places >= 0)
            into[np.ix_(*[places[kept]] * axes)] = result[name].values[np.ix_(*[kept] * axes)]
        return spread

    def all_have(self, name: str) -> bool:
        return all(name in result for result in self.results)


def pool_days(
    results: Mapping[str, xr.Dataset], match: str, settings: AnalysisSettings
) -> xr.Dataset:
    """From each day's connectivity, in order of time. The neurons' column `match` names a cell.

    A day whose calls the controls withdrew is left out, or pooling would bring them back.
    """
    results = {
        name: result.transpose(*SIDES, ...)
        for name, result in results.items()
        if "withdrawn" not in result
    }
    _check_alike(results, settings.kind)
    neurons, places = _matched({day: neuron_columns(x) for day, x in results.items()}, match)
    days = _Days(list(results.values()), places, len(neurons))
    flags = days.spread("artefact").astype(np.int8)
    error, chance = days.spread("raw_sd"), days.spread("probability")
    seen = (error > 0) & ~same_cell(flags)
    # The posterior knows a clear edge's own time course, and elsewhere nothing must be shrunk.
    size = (days.spread("weight") + (1 - chance) * days.spread("raw")) * seen
    error = np.maximum(error, days.spread("weight_sd")) * seen
    found, persistence = _pooled(days, size, error, settings)
    called = days.spread("significant") > 0
    found |= {"days": seen.sum(0), "days_called": called.sum(0), "artefact": flags.max(0)}
    changes = _changes(days, size, error, found["significant"], settings)
    found["changed"] = np.asarray(changes["change_significant"].any(0))
    pooled, first = label(found, neurons), days.results[0]
    by_day = {"day_weight": size, "day_weight_sd": error}
    pooled = pooled.assign(
        {name: (_BY_DAY, np.where(seen, x, np.nan)) for name, x in by_day.items()}
        | {name: (_BY_DAY, x) for name, x in (changes | {"day_significant": called}).items()}
    )
    pooled["row"] = ("day", "source"), days.spread("source", -1).astype(np.int64)
    for name in filter(days.all_have, ("rate", "excitatory")):
        pooled[name] = "source", np.nanmean(days.spread(name, np.nan), 0), first[name].attrs
    for name in ("weight", "raw", "day_weight", "change"):
        pooled[name].attrs = pooled[f"{name}_sd"].attrs = first["weight"].attrs
    pooled["artefact"].attrs = first["artefact"].attrs
    return pooled.assign_coords(day=np.array(list(results), object)).assign_attrs(
        {name: first.attrs[name] for name in ("kind", "directed", "bin_width")},
        samples=sum(result.attrs["samples"] for result in days.results),
        match=match,
        persistence=persistence,
    )


def day_table(pooled: xr.Dataset) -> pd.DataFrame:
    """days.csv: a row for each edge, or pair that changed, on each day that it was recorded."""
    shown = pooled[["score"]].assign(significant=pooled["significant"] | pooled["changed"])
    pairs = edge_table(shown).filter([*SIDES, "source_id", "target_id"])
    names = [name for name, array in pooled.items() if array.dims == _BY_DAY]
    rows = pooled[names].isel({side: xr.DataArray(pairs[side], dims="pair") for side in SIDES})
    table = rows.reset_coords(drop=True).to_dataframe(["pair", "day"]).reset_index("day")
    table = pairs.join(table.rename(columns=lambda name: name.removeprefix("day_")))
    return table.dropna(subset="weight").reset_index(drop=True)


def _check_alike(results: Mapping[str, xr.Dataset], kind: str) -> None:
    if len(results) < 2:
        raise Refused("Tracking needs at least two recordings whose calls were not withdrawn.")
    if other := [day for day, x in results.items() if x.attrs["kind"] != kind or "raw" not in x]:
        raise Refused(f"{other[0]} is no result of the analysis {kind!r}.")
    units = {day: result["weight"].attrs["units"] for day, result in results.items()}
    if len(set(units.values())) > 1:
        found = "; ".join(f"{day} has {unit}" for day, unit in units.items())
        raise Refused(f"Weights in different units cannot be pooled: {found}.")
    sums: dict[bytes, str] = {}
    for day, result in results.items():
        if (first := sums.setdefault(result["raw"].values.sum(0).tobytes(), day)) != day:
            raise Refused(f"{first} and {day} are the same recording, which must count once.")


def _matched(
    tables: Mapping[str, pd.DataFrame], match: str
) -> tuple[pd.DataFrame, list[np.ndarray]]:
    """A row for each cell, with the columns of its first day, and each day's places among them."""
    names = [cell_names(day, table, match) for day, table in tables.items()]
    known = pd.concat(names).dropna()
    if known.is_unique:
        raise Refused(f"No value of {match!r} occurs in two recordings. Name another in `match`.")
    numbers = pd.to_numeric(known, errors="coerce")
    values = known if numbers.isna().any() else numbers
    cells = pd.Series(values.to_numpy(), known.to_numpy()).drop_duplicates().sort_values()
    if len(tables) * len(cells) ** 2 > _MOST_VALUES:
        raise Refused(
            f"{len(cells):,} cells on {len(tables)} days pass the limit of {_MOST_VALUES:,} pairs "
            "in all. Choose some with `neurons`, or pool fewer days."
        )
    places = [cells.index.get_indexer(own) for own in names]
    rows = pd.concat([x.set_axis(own) for x, own in zip(tables.values(), places, strict=True)])
    neurons = rows[(rows.index >= 0) & ~rows.index.duplicated()].sort_index()
    return neurons.assign(**dict.fromkeys(["id", match], cells.to_numpy())), places


def cell_names(day: str, neurons: pd.DataFrame, match: str) -> pd.Series:
    """As text, in which 7, 7.0 and "7" agree. An empty or negative value marks no tracked cell."""
    if match not in neurons:
        raise Refused(f"The neurons of {day} have no column {match!r}, but {listing(neurons)}.")
    text = (
        neurons[match].astype(str).str.strip().str.casefold().str.replace(r"\.0$", "", regex=True)
    )
    absent = text.isin(["", "nan", "none", "na"]) | (pd.to_numeric(text, errors="coerce") < 0)
    names = text.mask(absent)
    if len(twice := names[names.duplicated() & names.notna()]):
        raise Refused(
            f"In {day}, several neurons have the {match} {listing(twice.unique())}. Give each cell "
            "a value of its own, and -1 or nothing to those that were not tracked."
        )
    return names


def _pooled(
    days: _Days, size: np.ndarray, error: np.ndarray, settings: AnalysisSettings
) -> tuple[dict[str, np.ndarray], float]:
    seen = error > 0
    tested, precision = seen.any(0), np.divide(1, error**2, out=np.zeros_like(error), where=seen)
    (raw, variance), z = _mean_over_days(size, precision), size * np.sqrt(precision)
    # A day's mean probability is the prior that it learned, and the rest of a score is evidence.
    usual = [logit(x["probability"].values[x["raw_sd"].values > 0].mean()) for x in days.results]
    evidence = days.spread("score") - np.clip(usual, -12, 12).astype(f32)[:, None, None]
    factors = np.stack(
        [(evidence + log_ndtr(sign * z) + np.log(f32(2))) * seen for sign in (1, -1)]
    )
    some = np.random.default_rng(0).permutation(np.flatnonzero(tested))[:_LEARNING_PAIRS]
    persistence, shares = _learn(factors.reshape(2, len(z), -1)[..., some])
    logs = _log_likelihoods(factors, persistence) + np.log(shares)[:, None, None]
    score = logsumexp(logs[1:], 0) - logs[0]
    score = np.where(tested, score, score.min() - 1)
    probability, doubt = expit(score) * tested, np.where(tested, expit(-score), 1)
    if days.all_have("lead"):
        doubt[(days.spread("lead") * seen).sum(0) <= _LEAST_LEAD * np.sqrt(seen.sum(0))] = 1
    signs = softmax(logs[1:], 0)
    agreeing = np.where(raw > 0, *signs) * probability
    significant = call_edges(doubt, settings.false_calls)
    found = {
        "weight": probability * raw,
        "weight_sd": np.sqrt(probability * (variance + (1 - probability) * raw**2)),
        "raw": raw,
        "raw_sd": np.sqrt(variance),
        "probability": probability,
        "false_sign_rate": 1 - agreeing,
        "stability": _stability(size, precision, raw),
    }
    return {name: values.astype(f32) for name, values in found.items()} | {
        "score": score,
        "significant": significant & (doubt <= _MOST_DOUBT * settings.false_calls),
    }, persistence


def _mean_over_days(size: np.ndarray, precision: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """With its variance. Days count more alike the more they differ (DerSimonian and Laird 1986).

    An edge widens its own error bar, so by precision alone a day without it outweighs the rest.
    """
    total = precision.sum(0) + f32(1e-30)
    shares = precision / total
    misfit = (precision * (size - (shares * size).sum(0)) ** 2).sum(0)
    excess = (misfit - (precision > 0).sum(0, dtype=f32) + 1).clip(0)
    between = excess / (total * (1 - (shares**2).sum(0)).clip(1e-6))
    shares /= 1 + precision * between
    shares /= shares.sum(0) + f32(1e-30)
    return (shares * size).sum(0), (shares**2 / (precision + f32(1e-30))).sum(0)


def _stability(size: np.ndarray, precision: np.ndarray, usual: np.ndarray) -> np.ndarray:
    """The share of its days on which a pair is nearer to its usual weight than to none."""
    seen = precision > 0
    for _ in range(_STABILITY_ROUNDS):
        spread = 1 + precision * (_DAILY_SPREAD * usual) ** 2
        logs = precision * (size**2 - (size - usual) ** 2 / spread) - np.log(spread)
        present = expit(logs / 2 + logit(_USUALLY_PRESENT)) * seen
        usual = (present * precision * size).sum(0) / ((present * precision).sum(0) + 1e-30)
    return np.where(seen.sum(0) > 1, present.sum(0) / seen.sum(0).clip(1), np.nan)


def _log_likelihoods(factors: np.ndarray, persistence: float) -> np.ndarray:
    """Of no edge and of each sign, from each day's log Bayes factors (signs, days, ...)."""
    logs = np.logaddexp(factors + f32(np.log(persistence)), f32(np.log1p(-persistence))).sum(1)
    return np.concatenate([np.zeros_like(logs[:1]), logs])


def _learn(factors: np.ndarray) -> tuple[float, np.ndarray]:
    """The most probable persistence, and the shares of no edge and of each sign."""
    fits = []
    for persistence in _PERSISTENCES:
        logs = _log_likelihoods(factors, persistence).astype(float)
        shares = fit_weights(np.exp(logs - logs.max(0)), pseudo_counts=_PSEUDO_PAIRS)
        fits.append((logsumexp(logs, 0, shares[:, None]).sum(), float(persistence), shares))
    return max(fits, key=lambda fit: fit[0])[1:]


def _changes(
    days: _Days, size: np.ndarray, error: np.ndarray, edges: np.ndarray, settings: AnalysisSettings
) -> dict[str, np.ndarray]:
    """(days, source, target): since the day before, by the test that compares two epochs."""
    error, fits = np.hypot(error, _MISFIT * size), []
    rates = days.spread("rate", np.nan) if days.all_have("rate") else None
    for day, result in enumerate(days.results):
        fit = xr.Dataset({"raw": (SIDES, size[day]), "raw_sd": (SIDES, error[day])})
        fit = fit.assign_attrs(samples=result.attrs["samples"])
        fits.append(fit if rates is None else fit.assign(rate=("source", rates[day])))
    (change, change_sd), called = np.full((2, *size.shape), np.nan, f32), np.zeros(size.shape, bool)
    # A pair counts as changed if it did on any day, so the days share the false calls out.
    strict = settings.model_copy(update={"false_calls": settings.false_calls / (len(fits) - 1)})
    for day, (before, after) in enumerate(pairwise(fits), 1):
        if (both := (error[day - 1] > 0) & (error[day] > 0)).any():
            freedom = min(before.attrs["samples"], after.attrs["samples"])
            found = differences(before, after, edges, both, freedom, strict)
            change[day][both], change_sd[day][both] = (
                found[name][both] for name in ("difference", "difference_sd")
            )
            called[day] = found["significant"]
    return {"change": change, "change_sd": change_sd, "change_significant": called}
