"""Which neurons and which time an analysis uses, and what else may drive them."""

from pydantic import Field

from smoothbayes.settings.base import Filters, Section


class Epochs(Section):
    """Time, chosen as rows of an interval table."""

    table: str = "epochs"
    """The interval table."""
    where: Filters = {}
    """Keep the rows whose columns match, such as `{tags: spontaneous}`."""


class Selection(Section):
    """The settings that every analysis has."""

    neurons: Filters = {}
    """Keep the neurons whose columns match, such as `{area: [VISp, VISl], snr: {min: 2}}`."""
    epochs: Epochs | None = None
    """Use only this time, such as `{table: epochs, where: {tags: rest}}`."""
    false_calls: float = Field(0.05, gt=0, lt=1)
    """The share of significant edges that may be false."""
    evidence: bool = True
    """Also score the fit on held-out time, on split halves and on a surrogate."""
    seed: int = Field(0, ge=0)
    """Seeds the pilot targets and the surrogates."""


class Covariates(Section):
    """What drives the neurons apart from each other."""

    def series_names(self) -> list[str]:
        """The TimeSeries that the reader must load."""
        return []


class Binning(Selection):
    """Samples that are bins of spikes, or frames."""

    bin_width: float | None = Field(None, gt=0)
    """Seconds. The default is 0.05 for spikes, and one frame for traces."""
    covariates: Covariates = Covariates()


class TrialWindow(Selection):
    """Samples that are trials."""

    covariates: Covariates = Covariates()
