"""From a recording to the samples that a regression sees."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

from smoothbayes.analyses.samples.bins import binned_samples
from smoothbayes.analyses.samples.selection import select
from smoothbayes.analyses.samples.table import Samples
from smoothbayes.analyses.samples.trials import trial_samples
from smoothbayes.recordings.recording import Recording
from smoothbayes.settings.samples import Binning, TrialWindow

__all__ = ["Samples", "sampled_once", "take_samples"]

_taken: ContextVar[list[tuple[Recording, object, Samples]] | None] = ContextVar(
    "taken", default=None
)


@contextmanager
def sampled_once() -> Iterator[None]:
    """Steps that run in this block share their samples. Inferring events can outlast the fit."""
    token = _taken.set([])
    try:
        yield
    finally:
        _taken.reset(token)


def take_samples(recording: Recording, settings: Binning | TrialWindow) -> Samples:
    """Bins, frames or trials of the selected neurons and time, with their covariates."""
    taken = _taken.get()
    for earlier, their_settings, samples in taken or ():
        if earlier is recording and their_settings is settings:
            return samples
    selected = select(recording, settings)
    if isinstance(settings, TrialWindow):
        samples = trial_samples(selected, settings)
    else:
        samples = binned_samples(selected, settings)
    if taken is not None:
        taken.append((recording, settings, samples))
    return samples
