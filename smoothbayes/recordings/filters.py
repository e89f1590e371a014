"""Choosing the rows of a table by the values in its columns."""

import numpy as np
import pandas as pd

from smoothbayes.errors import Refused
from smoothbayes.recordings.names import listing
from smoothbayes.settings.base import Bounds, Filters, Label


def matches(table: pd.DataFrame, filters: Filters, what: str) -> np.ndarray:
    """Which rows pass every filter. `what` names the table in an error.

    Text is compared without case, a missing value matches nothing, and a ragged cell such as
    `tags` matches if any of its values does.
    """
    passed = np.ones(len(table), dtype=bool)
    for name, wanted in filters.items():
        if name not in table:
            raise Refused(f"no column {name!r} in {what}; the columns are: {listing(table)}")
        values = table[name].reset_index(drop=True).explode()
        if isinstance(wanted, dict):
            wanted = Bounds(**wanted)
        if isinstance(wanted, Bounds):
            hits = _within(values, wanted, f"column {name!r} of {what}")
        else:
            hits = _among(values, wanted if isinstance(wanted, list) else [wanted])
        passed &= hits.groupby(level=0).any().to_numpy(bool)
    return passed


def as_numbers(values: pd.Series) -> pd.Series:
    """Labs often store numbers and truth values as text."""
    if not pd.api.types.is_numeric_dtype(values):
        values = as_words(values).replace({"true": "1", "yes": "1", "false": "0", "no": "0"})
    return pd.to_numeric(values, errors="coerce").astype(float)


def as_words(values: pd.Series) -> pd.Series:
    return values.astype("string").str.strip().str.casefold()


def as_labels(values: pd.Series) -> pd.Series:
    """Text under which 7, 7.0 and "007" are one label, and letter case does not count."""
    words = as_words(values).str.replace(r"^0*(\d+)(\.0*)?$", r"\1", regex=True)
    return words.astype(object).where(words.notna(), None)


def _within(values: pd.Series, bounds: Bounds, what: str) -> pd.Series:
    numbers = as_numbers(values)
    if numbers.isna().all() and values.notna().any():
        raise Refused(f"{what} has no range; name its values: {listing(values.dropna().unique())}")
    # A word such as `unknown` is a missing value, but `21,5` or `21 g` would fail in silence.
    misread = values[numbers.isna() & as_words(values).str.contains(r"\d", na=False)]
    if len(misread):
        raise Refused(
            f"{what} holds {misread.iloc[0]!r}, which is no number; write it with a decimal point "
            "and no unit"
        )
    least = -np.inf if bounds.min is None else bounds.min
    return numbers.between(least, np.inf if bounds.max is None else bounds.max)


def _among(values: pd.Series, labels: list[Label]) -> pd.Series:
    wanted = pd.Series([str(label) for label in labels], dtype=object)
    return as_words(values).isin(as_words(wanted)) | as_numbers(values).isin(
        as_numbers(wanted).dropna()
    )
