"""The settings of a whole run."""

import re
from collections.abc import Mapping
from typing import Annotated, Any, Self

from pydantic import Field, field_validator, model_validator

from smoothbayes.settings.base import Names, Section
from smoothbayes.settings.read import DandiSettings, ReadSettings
from smoothbayes.settings.regression import LaggedSettings, SimultaneousSettings, TrialsSettings
from smoothbayes.settings.statistics import StatisticsSettings
from smoothbayes.settings.synaptic import SynapticSettings
from smoothbayes.settings.tracking import TrackingSettings

AnalysisSettings = LaggedSettings | SynapticSettings | SimultaneousSettings | TrialsSettings
KINDS: dict[str, type[AnalysisSettings]] = {
    "lagged": LaggedSettings,
    "synaptic": SynapticSettings,
    "simultaneous": SimultaneousSettings,
    "trials": TrialsSettings,
}
_ON_REQUEST = ("trials",)
# Kinds that take any modality, but run by default on one alone.
BY_DEFAULT_ON = {"simultaneous": "traces"}
_RESERVED = ("figures",)  # a session's folder holds its figures beside its analyses
_ANALYSIS_NAME = r"[A-Za-z0-9][A-Za-z0-9_-]{0,63}"


class WorkflowSettings(Section):
    """How the work is divided. None of this changes a result beyond rounding."""

    fit_jobs: int = Field(1, ge=1, le=1000)
    """How many jobs share the targets of a regression. Raise it to spread a session over nodes."""
    max_threads: int = Field(8, ge=1)
    """The most threads that one job asks for."""
    resource_scale: float = Field(1.0, gt=0)
    """Multiplies every request for memory and time."""
    group_below_mb: float = Field(200, ge=0)
    """On a cluster, all stages of a file smaller than this are submitted as one job."""


class WatchSettings(Section):
    """How `smoothbayes watch` follows its inputs."""

    poll_seconds: float = Field(30, gt=0)
    """The pause between two looks at the inputs."""
    settle_seconds: float = Field(60, ge=0)
    """A file counts as copied once it has not changed for this long."""
    retry_seconds: float = Field(3600, gt=0)
    """The pause before a failed job is tried again."""


class Settings(Section):
    """Everything that a run can be told."""

    inputs: Names = []
    """NWB files, folders, sample sheets, https addresses, or `dandi:000021[/version]`."""
    out: str = Field("results", min_length=1)
    """The folder that holds the results."""
    run: Names = []
    """The analyses to run. The default is `lagged`, with `synaptic` on spikes, `simultaneous` on
    traces, and any that you add to `analyses`."""
    read: ReadSettings = ReadSettings()
    dandi: DandiSettings = DandiSettings()
    analyses: dict[str, Annotated[AnalysisSettings, Field(discriminator="kind")]] = Field(
        {}, validate_default=True
    )
    """Analyses by name. Add your own beside these four, as `slow: {kind: lagged, lags: 4}`."""
    statistics: StatisticsSettings = StatisticsSettings()
    tracking: TrackingSettings = TrackingSettings()
    workflow: WorkflowSettings = WorkflowSettings()
    watch: WatchSettings = WatchSettings()

    @model_validator(mode="before")
    @classmethod
    def _without_empty_sections(cls, given: Any) -> Any:
        """YAML gives null for a heading whose lines are all commented out."""
        if not isinstance(given, Mapping):
            return given
        known = cls.model_fields
        return {key: value for key, value in given.items() if value is not None or key not in known}

    @field_validator("analyses", mode="before")
    @classmethod
    def _with_built_in_analyses(cls, given: Any) -> Any:
        if not isinstance(given, dict):
            return given
        named: dict[Any, Any] = {kind: {} for kind in KINDS} | given
        if len({str(name).lower() for name in named}) < len(named):
            raise ValueError("names must differ by more than letter case, as they name folders")
        return {str(name): _with_kind(str(name), values) for name, values in named.items()}

    @model_validator(mode="after")
    def _runs_known_analyses(self) -> Self:
        if unknown := [name for name in self.run if name not in self.analyses]:
            known = ", ".join(self.analyses)
            raise ValueError(f"run: no analysis is named {unknown[0]!r}; there are {known}")
        return self

    def chosen_analyses(self) -> dict[str, AnalysisSettings]:
        names = self.run or [name for name in self.analyses if name not in _ON_REQUEST]
        return {name: self.analyses[name] for name in names}


def _with_kind(name: str, values: Any) -> Any:
    if not re.fullmatch(_ANALYSIS_NAME, name) or name.lower() in _RESERVED:
        raise ValueError(f"{name!r} cannot name an analysis: use other letters, digits, - and _")
    values = {} if values is None else values
    if not isinstance(values, dict):
        return values
    kind = str(values.get("kind", name)).lower()
    if kind not in KINDS:
        raise ValueError(f"{name} is misspelt, or needs a `kind` out of {', '.join(KINDS)}")
    if name in KINDS and kind != name:
        raise ValueError(f"{name} cannot be of kind {kind}: give that analysis another name")
    return values | {"kind": kind}
