"""A recording as the analyses see it: clean activity, and the time in which it was observed."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from smoothbayes.errors import Refused
from smoothbayes.recordings.arrays import wrap_spikes, wrap_traces
from smoothbayes.recordings.intervals import duration
from smoothbayes.recordings.names import find_path
from smoothbayes.recordings.parts import Parts, Repair, Series, Spikes

__all__ = ["Recording", "Repair", "Series", "Spikes"]


@dataclass(frozen=True, repr=False)
class Recording(Parts):
    """Either `spikes` or finite float32 `traces`, with a column for each row of `neurons`.

    `neurons` is indexed by row number in the NWB table. It has `id` and the file's scalar columns,
    and `area`, `depth`, `x`, `y` and `z` where they are known; units may have `probe`,
    `electrode`, `probe_x` and `probe_y`, and ROIs `plane`, `radius` and `x_um` to `z_um`.
    `observed` holds sorted, disjoint, half-open (start, stop) seconds, and every spike and frame
    lies inside it. Each of `intervals` has `start_time` and `stop_time`.
    """

    @classmethod
    def from_spikes(
        cls,
        trains: Iterable[ArrayLike] | Mapping[Any, ArrayLike],
        observed: ArrayLike | str | None = None,
        neurons: Any = None,
        intervals: Mapping[str, Any] | None = None,
        series: Mapping[str, Any] | None = None,
        **settings: Any,
    ) -> "Recording":
        """Wrap one array of spike times for each neuron, and clean them as a file's are cleaned.

        `trains` may also be a pynapple TsGroup, or a SpikeInterface sorting, and pynapple's
        IntervalSet, Tsd and TsdFrame serve in the other arguments.
        `observed` holds (start, stop) rows or a value of `read.observed`, and is else inferred.
        `neurons` and each of `intervals` is a DataFrame or a dict of columns; intervals may also
        be (start, stop) rows. Each of `series` is a Series or (values, times). `settings` are
        ReadSettings fields.
        """
        context = (neurons, intervals or {}, series or {}, settings)
        return cls(**vars(wrap_spikes(trains, observed, *context)))

    @classmethod
    def from_traces(
        cls,
        values: ArrayLike,
        times: ArrayLike | None = None,
        rate: float | None = None,
        neurons: Any = None,
        intervals: Mapping[str, Any] | None = None,
        series: Mapping[str, Any] | None = None,
        unit: str = "",
        **settings: Any,
    ) -> "Recording":
        """Wrap (frames, neurons) values, given their `times` in seconds or their `rate` in Hz.

        A pynapple TsdFrame brings its own times. Values that are plainly counts are read as
        `from_counts` reads them, unless they have a `unit`. Pass `dff=True` for raw fluorescence.
        The other arguments are those of `from_spikes`.
        """
        context = (neurons, intervals or {}, series or {}, settings)
        return cls(**vars(wrap_traces(values, times, rate, unit, *context)))

    @classmethod
    def from_counts(
        cls, counts: ArrayLike, bin_width: float | None = None, **arguments: Any
    ) -> "Recording":
        """Wrap (bins, neurons) spike counts, given `bin_width` or the `times` of the bins' centres.

        They become spikes on a clock that ticks once a bin. The rest is as in `from_traces`.
        """
        rate = 1 / bin_width if bin_width else arguments.pop("rate", None)
        return cls.from_traces(counts, rate=rate, unit="spikes", **arguments)

    @property
    def modality(self) -> str:
        """`spikes` or `traces`, which a description without its activity also knows."""
        return self.info.get("modality", super().modality)

    @property
    def observed_seconds(self) -> float:
        return duration(self.observed)

    def take(self, mask: ArrayLike) -> "Recording":
        """The neurons where `mask` is true."""
        mask = np.asarray(mask, dtype=bool)
        if mask.all():
            return self
        spikes, traces = self.spikes, self.traces
        if spikes is not None:
            counts = np.diff(spikes.offsets)
            offsets = np.r_[0, np.cumsum(counts[mask])]
            spikes = Spikes(spikes.times[np.repeat(mask, counts)], offsets, spikes.resolution)
        if traces is not None:
            traces = replace(traces, values=traces.values.compress(mask, axis=1))
        return replace(self, neurons=self.neurons[mask], spikes=spikes, traces=traces)

    def table(self, name: str) -> pd.DataFrame:
        """An interval table, by its name or by its path in the file."""
        for known, path in self.info.get("tables", {}).items():
            if path == name.strip("/") and known in self.intervals:
                return self.intervals[known]
        return self.intervals[find_path(name, self.intervals, "interval table")]

    def find_series(self, name: str) -> Series:
        """A TimeSeries, by its path in the file or the end of that path."""
        path = find_path(
            name, dict.fromkeys([*self.series, *self.info.get("series", [])]), "series"
        )
        if path not in self.series:
            unloaded = f"the series {path} was not loaded; pass it to read_nwb as `series`"
            raise Refused(self.info.get("series_faults", {}).get(path, unloaded))
        return self.series[path]

    def __repr__(self) -> str:
        return (
            f"Recording({self.modality} of {len(self.neurons)} neurons, "
            f"{self.observed_seconds:.1f} s observed, intervals={list(self.intervals)}, "
            f"series={list(self.series)}, {len(self.repairs)} repairs)"
        )
