"""Statistics with the animal as the unit."""

from collections import defaultdict
from dataclasses import dataclass
from itertools import combinations
from typing import Any

import pandas as pd
import xarray as xr

from smoothbayes.analyses.animals.measures import MEASURES, Edges, common_size
from smoothbayes.analyses.animals.permutation import difference, holm
from smoothbayes.analyses.animals.sessions import (
    Sessions,
    heading,
    one_spelling,
    opened,
    session_table,
)
from smoothbayes.errors import Refused, UserError
from smoothbayes.recordings.filters import as_labels, matches
from smoothbayes.recordings.names import listing
from smoothbayes.settings import validated
from smoothbayes.settings.statistics import StatisticsSettings

FAMILY = ["analysis", "species", "units", "column"]  # nothing is averaged across these
_TESTS = [
    *(*FAMILY, "design", "measure", "first", "second", "animals_first", "animals_second"),
    *("mean_first", "mean_second", "effect", "ci_low", "ci_high", "p_value", "p_holm"),
    *("least_p", "size"),
]
_ANIMALS = [*FAMILY, "level", "subject", "sessions", "pairs", *MEASURES]
_MOST_LEVELS = 8  # every two are compared
_LEVEL = 0.05  # the conventional one: a note says when too few animals can reach it
_LEAST_SHARE = 0.5  # of a session's better pairs; fewer are those of its fastest neurons alone


@dataclass(frozen=True)
class AnimalComparison:
    """The tables of statistics.csv and statistics_animals.csv, and `notes` on what was left out."""

    tests: pd.DataFrame
    animals: pd.DataFrame
    notes: list[str]

    @classmethod
    def of(cls, tests: list[dict], animals: list[dict], notes: list[str]) -> "AnimalComparison":
        tables = pd.DataFrame(tests, columns=_TESTS), pd.DataFrame(animals, columns=_ANIMALS)
        return cls(*tables, list(dict.fromkeys(notes)))

    def __repr__(self) -> str:
        shown = [name for name in ("species", "units") if self.tests[name].nunique() > 1]
        shown += [
            "analysis",
            "measure",
            "first",
            "second",
            "effect",
            "ci_low",
            "ci_high",
            "p_value",
        ]
        table = self.tests[shown].to_string(index=False, float_format="{:.3g}".format)
        return "\n".join([table if len(self.tests) else "No test could be made.", *self.notes])


def compare_animals(
    sessions: Sessions, compare: str | list[str], **settings: Any
) -> AnimalComparison:
    """Test whether density and strength differ with each column in `compare`.

    `sessions` is a run's results folder, or a row for each session with its `subject`, the columns
    and its `result`. `settings` are the other keys of `statistics` in the config. A column is
    compared within animals if any has two of its values, and otherwise between them.
    """
    asked = validated(StatisticsSettings, {"compare": compare, **settings})
    table, results = session_table(sessions)
    if table.empty:
        raise UserError("No session has a result to compare.")
    columns = list(dict.fromkeys(map(heading, asked.compare)))
    if missing := [name for name in columns if name not in table]:
        raise UserError(
            f"No column {missing[0]!r} to compare. The sessions have: {listing(table)}."
        )
    where = {heading(name): values for name, values in asked.where.items()}
    table = table[matches(table, where, "the sessions")]
    if table.empty:
        raise UserError("No session with a result matches `where`.")
    study = _Study(results, asked)
    table = study.usable(table)
    for column in columns:
        labelled = table.assign(column=column, level=one_spelling(table[column]))
        labelled = study.leave_out(labelled, labelled["level"] == "", f"having no {column}")
        if column in ("species", "analysis"):  # which are then compared, and still not averaged
            labelled = labelled.assign(**{column: ""})
        for _, family in labelled.groupby(FAMILY):
            study.compare(family, where.get(column))
    return study.outcome()


class _Study:
    """Gathers the tests, the animals' values, and the reasons for all that is left out."""

    def __init__(self, results: list[Any], settings: StatisticsSettings) -> None:
        self._results, self._settings = results, settings
        self._tests: list[dict[Any, Any]] = []
        self._animals: list[dict[Any, Any]] = []
        self._left_out: dict[str, list[str]] = defaultdict(list)
        self._notes: list[str] = []

    def outcome(self) -> AnimalComparison:
        left_out = [f"Left out for {why}: {listing(x)}." for why, x in self._left_out.items()]
        return AnimalComparison.of(self._tests, self._animals, self._notes + left_out)

    def leave_out(self, table: pd.DataFrame, rows: pd.Series, why: str) -> pd.DataFrame:
        for session, analysis in table.loc[rows, ["session", "analysis"]].values:
            self._left_out[why].append(f"{session} ({analysis})" if analysis else session)
        return table[~rows]

    def usable(self, table: pd.DataFrame) -> pd.DataFrame:
        """With the columns of `_survey`. Pairs are not kept, to save memory."""
        why = "naming no subject (add a `subject` column to the sample sheet)"
        table = self.leave_out(table, table["subject"] == "", why)
        found = [self._survey(opened(self._results[place])) for place in table.index]
        names = ["kind", "why", "units", "reach"]
        table = table.assign(**pd.DataFrame(found, table.index, names))
        table["analysis"] = table["analysis"].mask(table["analysis"] == "", table["kind"])
        for why in filter(None, table["why"].unique()):
            table = self.leave_out(table, table["why"] == why, why)
        return table

    def _survey(self, result: xr.Dataset) -> dict[str, Any]:
        """What the common size needs of a session, or `why` it cannot be used."""
        row = {"kind": result.attrs["kind"], "why": ""}
        if result.attrs.get("verdict") == "withdrawn":
            return row | {"why": "calls that the controls discredited"}
        try:
            edges = Edges.of(result, self._settings)
        except Refused as error:
            return row | {"why": f"having {error}"}
        if not len(edges.thresholds):
            return row | {"why": "having no tested pair that matches `source` and `target`"}
        return row | {"units": edges.units, "reach": edges.thresholds.max()}

    def compare(self, family: pd.DataFrame, order: Any) -> None:
        """The sessions of one analysis, species and unit, by their `level` of one column."""
        about = family.iloc[0][FAMILY].to_dict()
        name = ", ".join(filter(None, (about["column"], about["analysis"], about["species"])))
        levels = _in_order(family["level"], order)
        if not 2 <= len(levels) <= _MOST_LEVELS:
            self._notes.append(
                f"{name}: no test, as it takes 2 to {_MOST_LEVELS} values in sessions of one "
                f"species and unit, and these have {listing(levels)}."
            )
            return
        size = self._settings.size or common_size(family["reach"].to_numpy(float))
        by_animal = self._measured(family, size).groupby(["level", "subject"])
        values = by_animal[list(MEASURES)].mean()
        values = values.assign(sessions=by_animal.size(), pairs=by_animal["pairs"].sum())
        rows = values.reset_index().assign(**about).to_dict("records")
        self._animals += sorted(rows, key=lambda row: levels.index(row["level"]))
        tests = pd.DataFrame(
            [row for two in combinations(levels, 2) for row in self._test(values, *two, name)]
        )
        if len(tests):
            tests = tests.assign(**about, size=size, p_holm=holm(tests["p_value"].to_numpy()))
            self._tests += tests.to_dict("records")

    def _measured(self, family: pd.DataFrame, size: float) -> pd.DataFrame:
        found = []
        for place in family.index:
            edges = Edges.of(opened(self._results[place]), self._settings)
            measures = edges.measures(size)
            found.append(measures | {"share": measures["pairs"] / len(edges.thresholds)})
        family = family.assign(**pd.DataFrame(found, family.index, [*MEASURES, "pairs", "share"]))
        why = "too little power to detect edges of the common `size`"
        return self.leave_out(family, family["share"] < _LEAST_SHARE, why)

    def _test(self, values: pd.DataFrame, first: str, second: str, name: str) -> list[dict]:
        levels = values.index.get_level_values("level")
        one, other = (values[levels == level].droplevel("level") for level in (first, second))
        name, both = f"{name}, {second} against {first}", one.index.intersection(other.index)
        if paired := len(both) > 0:
            if len(alone := one.index.symmetric_difference(other.index)):
                self._notes.append(
                    f"{name}: compared within animals, as {listing(both)} had both. "
                    f"Left out for having only one: {listing(alone)}."
                )
            one, other = one.loc[both], other.loc[both]
        if min(len(one), len(other)) < 2:
            self._notes.append(f"{name}: no test, as each side needs at least two animals.")
            return []
        rows: list[dict[str, Any]] = [
            {"design": "within" if paired else "between", "measure": measure}
            | {"first": first, "animals_first": len(one), "mean_first": one[measure].mean()}
            | {"second": second, "animals_second": len(other), "mean_second": other[measure].mean()}
            | difference(one[measure].to_numpy(), other[measure].to_numpy(), paired)
            for measure in MEASURES
        ]
        if (least := rows[0]["least_p"]) > _LEVEL:
            self._notes.append(
                f"{name}: so few animals cannot give a p-value below {least:.2g}, however large "
                "the effect. Read the interval, or add animals."
            )
        return rows


def _in_order(levels: pd.Series, asked: Any) -> list[str]:
    """As `where` lists them, or else sorted, with numbers by their value."""
    names = levels.drop_duplicates()
    if isinstance(asked, list):
        first = {label: n for n, label in enumerate(as_labels(pd.Series(asked, dtype=object)))}
        return names.sort_values(key=lambda x: as_labels(x).map(first)).tolist()
    numbers = pd.to_numeric(names, errors="coerce")
    return names.sort_values(
        key=lambda _: as_labels(names) if numbers.isna().any() else numbers
    ).tolist()
