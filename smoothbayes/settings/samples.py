"""Which neurons and which time an analysis uses, and what else may drive them."""

from typing import Annotated, Literal

from pydantic import AfterValidator, Field, field_validator

from smoothbayes.settings.base import Filters, Section


def _rising(window: tuple[float, float]) -> tuple[float, float]:
    if window[0] >= window[1]:
        raise ValueError("a window is [from, to] in seconds, and must end after it starts")
    return window


Window = Annotated[tuple[float, float], AfterValidator(_rising)]


class Alignment(Section):
    """Moments, given by a column of an interval table."""

    where: Filters = {}
    """Keep the rows whose columns match, such as `{response: correct}`."""
    align: str = "start_time"
    """The column that holds the times."""
    relative: bool = False
    """The column counts from each row's `start_time`, not from the session's start."""
    window: Window | None = None
    """Seconds around each time, as `[from, to]`. The default runs from it to the row's stop."""


class Epochs(Alignment):
    """Time, chosen as rows of an interval table, or as a window around a moment in each."""

    table: str = "epochs"
    """The interval table."""


class Selection(Section):
    """The settings that every analysis has."""

    neurons: Filters = {}
    """Keep the neurons whose columns match, such as `{area: [VISp, VISl], snr: {min: 2}}`."""
    epochs: Epochs | None = None
    """Use only this time, such as `{table: epochs, where: {tags: rest}}`."""
    optotagging: bool = False
    """Keep optotagging blocks, in which light drives many neurons at once."""
    false_calls: float = Field(0.05, gt=0, lt=1)
    """The share of significant edges that may be false."""
    summarise_by: list[str] | None = None
    """The neurons' columns that groups.csv summarises, beside distance. The default takes every
    text column with 2 to 12 values."""
    prior: str | dict[str, str] | None = None
    """A finished run's folder or a saved model, whose prior this analysis starts from."""
    evidence: bool = True
    """Run the controls that give the verdict. In Python, `analyse` and `fit` do so only if you pass
    `evidence=True`."""
    seed: int = Field(0, ge=0)
    """Seeds the choice of neurons that the prior is learned from, and the controls."""


class SeriesCovariate(Section):
    """A TimeSeries, such as running speed, pupil size or position."""

    name: str
    """Its name or its path in the file."""
    window: Window = (-0.25, 0.5)
    """Seconds by which the neurons may follow it. Negative values let them lead."""
    functions: int = Field(4, ge=1, le=50)
    """How many lags span the window. With 1 it is taken at the window's centre."""
    tuning: int = Field(0, ge=0, le=20)
    """Also fit a tuning curve with this many knots an axis, such as a place field."""


class EventCovariate(Alignment):
    """Events or conditions. With a `window` the response is a kernel, and without one a step."""

    table: str = "trials"
    """The interval table."""
    conditions: list[str] = []
    """Columns. Each combination of their values gets a response of its own."""
    functions: int = Field(8, ge=2, le=100)
    """How many functions span the window."""


class Covariates(Section):
    """What drives the neurons apart from each other."""

    drift: float | None = Field(30.0, gt=0)
    """Account for changes that take longer than this many seconds; `null` for none."""
    locked: bool = True
    """Account for the response locked to the file's trials and stimulus tables."""
    series: list[SeriesCovariate] = []
    """TimeSeries, such as `[running_speed, {name: position, tuning: 6}]`."""
    events: list[EventCovariate] = []
    """Events or conditions, such as `[{table: trials, align: reward_time, window: [0, 1]}]`."""

    @field_validator("series", mode="before")
    @classmethod
    def _names_stand_alone(cls, series: object) -> object:
        if not isinstance(series, list):
            return series
        return [{"name": item} if isinstance(item, str) else item for item in series]

    def series_names(self) -> list[str]:
        """The TimeSeries that the reader must load."""
        return [series.name for series in self.series]


class Binning(Selection):
    """Samples that are bins of spikes, or frames."""

    bin_width: float | None = Field(None, gt=0)
    """Seconds, rounded to whole frames or ticks of the clock. By default it is learned for calcium,
    and is 0.05 where spikes are binned. Setting it makes `lagged` bin spikes."""
    trace_model: Literal["auto", "calcium", "deconvolved", "plain"] = "auto"
    """Whether traces are events with a decay, events already, or neither. `auto` tells by shape."""
    covariates: Covariates = Covariates()


class TrialWindow(Alignment, Selection):
    """Samples that are trials."""

    table: str | None = None
    """The interval table. The default is `trials`, or else the file's only stimulus table."""
    conditions: list[str] | Literal["auto"] = "auto"
    """Columns whose combinations are the conditions. `auto` takes those whose values repeat."""
    covariates: Covariates = Covariates()
