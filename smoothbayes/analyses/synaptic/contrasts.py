"""Epochs compared by their synapses. Each is measured at the lags that all epochs show together."""

from dataclasses import replace

import numpy as np
import xarray as xr

from smoothbayes.analyses.artefacts import flag_artefacts
from smoothbayes.analyses.comparison import EpochFits, compare_epochs
from smoothbayes.analyses.epochs import Contrast, during
from smoothbayes.analyses.labels import SIDES
from smoothbayes.analyses.synaptic.distributions import stored_prior
from smoothbayes.analyses.synaptic.session import SynapticProblem, chosen_spikes
from smoothbayes.analyses.synaptic.steps import deconvolve, describe, with_calls
from smoothbayes.inference.synapses.estimates import measure_synapses
from smoothbayes.inference.threads import reproducible
from smoothbayes.recordings.recording import Recording
from smoothbayes.settings.synaptic import SynapticSettings

_EPOCH_ROUNDS = 3  # in which an epoch learns its own background


@reproducible()
def compare(recording: Recording, settings: SynapticSettings) -> xr.Dataset:
    def fit_epochs(chosen: Recording, contrasts: list[Contrast]) -> EpochFits:
        epochs = {times.tobytes(): times for one in contrasts for times in one.values()}
        together = during(chosen, contrasts)
        session = SynapticProblem.of(together, flag_artefacts(together).values, settings)
        fitted = session.fit(stored_prior(deconvolve(together, settings)))
        pooled = with_calls(describe(fitted, chosen.neurons, settings), settings)
        placed = [pooled[name].values for name in ("probability", "delay", "decay")]

        def fit(times: np.ndarray) -> xr.Dataset:
            trains = replace(session.trains, observed=times)
            epoch = replace(session, trains=trains).fit(fitted.prior, _EPOCH_ROUNDS)
            epoch.prior = fitted.prior
            measured = {name: (SIDES, x) for name, x in measure_synapses(epoch, *placed).items()}
            return describe(epoch, chosen.neurons, settings)[["weight"]].assign(measured)

        fits = {key: fit(times) for key, times in epochs.items()}
        pairs = [[fits[times.tobytes()] for times in one.values()] for one in contrasts]
        return EpochFits(pooled, pairs, min(one.attrs["samples"] for one in fits.values()))

    return compare_epochs(chosen_spikes(recording, settings), settings, fit_epochs)
