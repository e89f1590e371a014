"""Settings of the analyses that regress each neuron on the others."""

from typing import ClassVar, Literal, Self

from pydantic import Field, model_validator

from smoothbayes.settings.comparison import Compared
from smoothbayes.settings.samples import Binning, TrialWindow


class Inference(Compared):
    """How the noise and the prior are learned."""

    noise: Literal["auto", "gaussian", "learned"] = "auto"
    """The noise of traces and trials; `auto` chooses on held-out samples. It has no effect on spike
    times or bins."""
    shared_modes: Literal["auto", "none", "dominant"] = "auto"
    """Whether the population's strongest patterns of shared activity are modelled apart from the
    edges; `auto` chooses on held-out samples."""
    smoothing: Literal["design", "theory"] = "design"
    """`design` adapts the estimator to the correlations between neurons. `theory` is the published
    closed form, which suits only nearly independent ones."""
    dale: bool = True
    """Learn a prior for excitatory sources and one for inhibitory sources."""
    groups: list[str] = []
    """Neuron columns such as `area`, or `distance`. Each group of pairs learns how dense it is."""

    @property
    def lag_count(self) -> int:
        """How many past samples of the other neurons are used."""
        return 0


class History(Binning):
    """Samples that follow each other in time."""

    history: int = Field(8, ge=0, le=1000)
    """How many bins or frames of a neuron's own past are accounted for."""


class LaggedSettings(Inference, History):
    """Each neuron from everyone's recent past."""

    kind: Literal["lagged"] = "lagged"
    lags: int | None = Field(None, ge=1, le=200)
    """How many past bins or frames of the other neurons are used. By default traces get one, and
    spikes get filters on their times, with no bins."""
    basis: int | None = Field(None, ge=1)
    """Span the lags with this many smooth functions. The default is one for each lag."""

    @property
    def lag_count(self) -> int:
        return self.lags or 1

    @property
    def binned(self) -> bool:
        """Whether spikes are counted in bins. If not, their filters' time scales are learned."""
        return bool(self.bin_width or self.lags or self.basis) or self.smoothing == "theory"

    @model_validator(mode="after")
    def _basis_fits_lags(self) -> Self:
        if self.basis and self.basis > self.lag_count:
            raise ValueError(f"basis ({self.basis}) must not exceed lags ({self.lag_count})")
        return self


class SimultaneousSettings(Inference, History):
    """Each neuron from the others in the same bin or frame."""

    kind: Literal["simultaneous"] = "simultaneous"


class TrialsSettings(Inference, TrialWindow):
    """Each neuron from the others in the same trial."""

    kind: Literal["trials"] = "trials"
    history: ClassVar[int] = 0


RegressionSettings = LaggedSettings | SimultaneousSettings | TrialsSettings
