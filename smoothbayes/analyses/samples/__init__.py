"""From a recording to the samples that a regression sees."""

from smoothbayes.analyses.samples.bins import binned_samples
from smoothbayes.analyses.samples.selection import select
from smoothbayes.analyses.samples.table import Samples
from smoothbayes.analyses.samples.trials import trial_samples
from smoothbayes.recordings.recording import Recording
from smoothbayes.settings.samples import Binning, TrialWindow

__all__ = ["Samples", "take_samples"]


def take_samples(recording: Recording, settings: Binning | TrialWindow) -> Samples:
    """Bins, frames or trials of the selected neurons and time, with their covariates."""
    selected = select(recording, settings)
    if isinstance(settings, TrialWindow):
        return trial_samples(selected, settings)
    return binned_samples(selected, settings)
