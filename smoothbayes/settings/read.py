"""How NWB files are found and read."""

from pathlib import Path
from typing import Literal, Self

from pydantic import Field, field_validator, model_validator

from smoothbayes.settings.base import Filters, Names, Section

SECONDS_IN = {"s": 1.0, "ms": 1e-3, "us": 1e-6, "ns": 1e-9}
INFERRING = ("auto", "firing")  # the values of `observed` that judge silences
DECLARING = (*INFERRING, "declared")  # those that start from obs_intervals


class Limits(Section):
    """A recording past one of these is refused before memory is spent on it."""

    neurons: int = Field(default=20_000, ge=2)
    """The most neurons, after filters."""
    hours: float = Field(default=168, gt=0)
    """The longest time from the first spike or frame to the last."""
    frames: int = Field(default=100_000_000, ge=2)
    """The most samples in one series."""
    values: int = Field(default=20_000_000_000, ge=2)
    """The most spikes, or ROIs times frames."""


class ReadSettings(Section):
    """How a file is read."""

    units: str | list[str] | None = None
    """The Units table, or those of several probes. The default is `/units`, or the only one."""
    traces: Names = []
    """The series to read: planes, runs, or a pattern such as `cell*`. The default prefers dF/F."""
    neurons: Filters = {}
    """Keep the neurons whose columns match, such as `{isi_violations: {max: 0.5}}`."""
    tables: dict[str, str] = {}
    """CSV files that add to or correct the file, such as `{neurons: labels.csv, trials: t.csv}`."""
    drop_labels: Names = ["noise", "artifact", "artefact"]
    """Drop the units that a sorter's or a curator's column labels so."""
    only_cells: bool = True
    """Drop the ROIs that a column such as `iscell`, `is_accepted` or `cell_status` rejects."""
    min_spikes: int = Field(default=20, ge=1)
    """Drop the units with fewer spikes in observed time."""
    time_unit: Literal["s", "ms", "us", "ns", "samples"] | None = None
    """The unit of the file's times. The default is seconds, and a refusal if that looks wrong."""
    sampling_rate: float | None = Field(default=None, gt=0)
    """Samples a second, for `time_unit: samples`, or in place of a phy folder's own."""
    frame_rate: float | None = Field(default=None, gt=0)
    """Frames a second. Replaces a stored rate, or timestamps that cannot be used."""
    sort_clock_jumps: bool = False
    """Sort spike times that jump far back. Right only if they are all on one clock."""
    observed: str = "auto"
    """What was recorded: `auto`, `declared` (silence is real), `firing`, `all`, or a table."""
    neuropil: float = Field(default=0.7, ge=0, le=2)
    """The share of the neuropil that is subtracted from raw fluorescence."""
    dff: bool | None = None
    """Whether to turn traces into dF/F. The default does so for raw fluorescence."""
    baseline_window: float = Field(default=60, gt=0)
    """Seconds over which the baseline of dF/F runs."""
    limits: Limits = Limits()

    @field_validator("time_unit", mode="before")
    @classmethod
    def _any_case(cls, value: object) -> object:
        return value.lower() if isinstance(value, str) else value

    @field_validator("tables")
    @classmethod
    def _from_any_folder(cls, tables: dict[str, str]) -> dict[str, str]:
        return {name: str(Path(file).expanduser().absolute()) for name, file in tables.items()}

    @model_validator(mode="after")
    def _samples_have_a_rate(self) -> Self:
        if self.time_unit == "samples" and self.sampling_rate is None:
            raise ValueError("read.time_unit=samples needs read.sampling_rate")
        return self

    @property
    def tick(self) -> float:
        """Seconds in one unit of the file's times."""
        if self.time_unit == "samples" and self.sampling_rate:
            return 1 / self.sampling_rate
        return SECONDS_IN[self.time_unit or "s"]


class DandiSettings(Section):
    """How a dandiset is resolved."""

    api_url: str = "https://api.dandiarchive.org/api"
    """The archive that `dandi:ID` means. A pasted address names its own."""
    glob: str = "*"
    """Take the NWB assets whose paths match, such as `sub-01/*`."""
    exclude: list[str] = []
    """Leave out the assets whose paths match one of these, such as `["*_probe-*"]`."""
    refresh: bool = False
    """Ask the archive again, and replace the manifest."""
