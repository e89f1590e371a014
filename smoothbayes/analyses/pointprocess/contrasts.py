"""Epochs compared on spike times. The two of a contrast get as much time, and all one prior."""

import numpy as np
import xarray as xr

from smoothbayes.analyses.comparison import EpochFits, compare_epochs
from smoothbayes.analyses.epochs import Contrast, during, fit_masks, matched_masks
from smoothbayes.analyses.pointprocess.connectivity import connectivity_of
from smoothbayes.analyses.pointprocess.setup import SpikeRegression
from smoothbayes.inference.threads import reproducible
from smoothbayes.recordings.recording import Recording
from smoothbayes.settings.regression import LaggedSettings


@reproducible()
def compare(recording: Recording, settings: LaggedSettings) -> xr.Dataset:
    def fit_epochs(chosen: Recording, contrasts: list[Contrast]) -> EpochFits:
        whole = SpikeRegression.of_selected(chosen, settings)
        masks = [matched_masks(whole.timeline.times, one, settings.lag_count) for one in contrasts]
        together = whole.within(np.any(masks, (0, 1)))
        model, fitted = together.fit()
        pooled, pairs = connectivity_of(together, fitted, checked_in=during(chosen, contrasts))

        def fit(mask: np.ndarray) -> xr.Dataset:
            epoch = whole.within(mask)
            return connectivity_of(epoch, epoch.fit(model)[1], pairs)[0]

        return EpochFits(pooled, fit_masks(masks, fit), int(np.sum(masks, 2).min()))

    return compare_epochs(recording, settings, fit_epochs)
