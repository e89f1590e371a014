"""What every step of one reading shares: its settings, its log of repairs and its work space."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from smoothbayes.errors import Refused, Skipped
from smoothbayes.recordings.filters import matches
from smoothbayes.recordings.parts import Repair
from smoothbayes.recordings.side_tables import read_side_table
from smoothbayes.settings.read import ReadSettings

BLOCK_VALUES = 8_000_000  # 64 MB of float64: little for a job, and much for one read

# An array in memory or on disk. Only its shape, its dtype and slices of it are used.
Sliceable = Any
Allocate = Callable[[tuple[int, ...], Any], Sliceable]


def blocks(length: int, width: int = 1, multiple: int = 1) -> Iterator[slice]:
    """Runs of rows of about BLOCK_VALUES values, that start on multiples of `multiple`."""
    step = max(1, BLOCK_VALUES // max(width, 1) // multiple) * multiple
    return (slice(start, min(start + step, length)) for start in range(0, length, step))


@dataclass
class Reading:
    settings: ReadSettings
    allocate: Allocate = np.empty
    repairs: list[Repair] = field(default_factory=list)
    _last_drop: str = ""

    @cached_property
    def side_tables(self) -> dict[str, pd.DataFrame]:
        return {name: read_side_table(name, file) for name, file in self.settings.tables.items()}

    def note(self, action: str, reason: str, count: int | np.integer = 1) -> None:
        if count:
            self.repairs.append(Repair(action, reason, int(count)))

    def drop(self, neurons: pd.DataFrame, unwanted: np.ndarray, reason: str) -> pd.DataFrame:
        """The other neurons, with the dropped ones on record."""
        rows = tuple(neurons.index[unwanted].tolist())
        if rows:
            self._last_drop = f"; {len(rows)} dropped: {reason}"
            counts = f"{len(neurons)} before, {len(neurons) - len(rows)} after"
            self.repairs.append(Repair("dropped neurons", f"{reason}; {counts}", len(rows), rows))
        return neurons[~unwanted]

    def filter(self, neurons: pd.DataFrame) -> pd.DataFrame:
        """The neurons that pass `read.neurons`, if there are not too many."""
        for column, wanted in self.settings.neurons.items():
            passed = matches(neurons, {column: wanted}, "the table of neurons (read.neurons)")
            neurons = self.drop(neurons, ~passed, f"{column} is not {wanted} (read.neurons)")
        self.check_limit("neurons", len(neurons), "neurons", "filter them with read.neurons")
        return neurons

    def need_two(self, neurons: pd.DataFrame) -> None:
        if len(neurons) < 2:
            raise Skipped(f"fewer than two usable neurons ({len(neurons)}){self._last_drop}")

    def check_limit(self, limit: str, amount: float, what: str, remedy: str = "") -> None:
        most = getattr(self.settings.limits, limit)
        if amount > most:
            remedy = f"{remedy}, or " if remedy else ""
            raise Refused(
                f"{amount:,.0f} {what} is past the limit of {most:,.0f}; "
                f"{remedy}raise read.limits.{limit}"
            )

    def check_span(self, first: float, last: float) -> None:
        remedy = f"look for a stray timestamp near {first:g} or {last:g}, set read.time_unit"
        self.check_limit("hours", (last - first) / 3600, "hours on the clock", remedy)
