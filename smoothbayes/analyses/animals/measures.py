"""A session's density and strength, as they would be at a power that all sessions have.

A longer recording, or one of faster neurons, finds weaker edges. So only edges above one common
size count, among pairs that could detect it. Noise moves edges across that size, so each pair's
measured size is also blurred, to the noise of a pair that could only just detect it. It is what
rarefaction does for counts of species.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd
import xarray as xr
from scipy.special import ndtr

from smoothbayes.analyses.labels import SIDES, neuron_columns, tested_pairs
from smoothbayes.recordings.filters import matches
from smoothbayes.settings.statistics import StatisticsSettings

MEASURES = ("density", "excitatory_strength", "inhibitory_strength")
_GAIN_UNITS = "ms of the target's firing gained per source spike"
_CALLED_FROM = 0.8  # of `detectable`, which lies 0.84 error bars above a threshold of about 3.4
_FAR_WEAKER = 2.5  # times the median threshold: such a session must not set the size for all


@dataclass(frozen=True)
class Edges:
    """The better measured half of a session's chosen pairs.

    It is the same share of every session, as slow and fast neurons may be wired differently.
    """

    thresholds: np.ndarray  # the measured size from which each pair is called
    called: np.ndarray
    sizes: np.ndarray  # of the called pairs
    errors: np.ndarray
    units: str

    @classmethod
    def of(cls, result: xr.Dataset, settings: StatisticsSettings) -> Self:
        result = result.transpose(*SIDES, ...)
        scale: np.ndarray = np.ones(1, np.float32)
        units = result["weight"].attrs["units"]
        if "delay" in result and "rate" in result:
            # The same synapse passes on more spikes to a target that is nearer its threshold.
            scale, units = 1000 / result["rate"].values.astype(np.float32), _GAIN_UNITS
        detectable = result["detectable"].values * scale
        tested = np.isfinite(detectable) & (detectable > 0) & ~np.eye(len(detectable), dtype=bool)
        thresholds = _CALLED_FROM * _of_the_two_neurons(np.where(tested, detectable, np.nan))
        chosen = tested & _asked_for(result, settings)
        if "artefact" in result:
            chosen &= result["artefact"].values == 0
        if chosen.any():
            chosen &= thresholds <= np.median(thresholds[chosen])
        called = result["significant"].values & chosen
        sizes, errors = ((x * scale)[called] for x in (_sizes(result), result["raw_sd"].values))
        return cls(thresholds[chosen], called[chosen], sizes, errors, units)

    def measures(self, size: float) -> dict[str, float]:
        """The density in %, and the strengths as means over all `pairs`, connected or not."""
        spare = size / self.thresholds.astype(float)
        if not (pairs := int((spare >= 1).sum())):
            return {"pairs": 0}
        spare = spare[self.called]
        sizes, errors = (x[spare >= 1] for x in (self.sizes, self.errors))
        blur = errors * np.sqrt(spare[spare >= 1] ** 2 - 1 + 1e-12)
        above = (np.abs(sizes) - size) / blur
        chance = ndtr(above)
        # E[x; x > size], for x that is normal about the measured size.
        amount = np.abs(sizes) * chance + blur * np.exp(-(above**2) / 2) / np.sqrt(2 * np.pi)
        sums = 100 * chance.sum(), amount[sizes > 0].sum(), amount[sizes < 0].sum()
        return {"pairs": pairs} | {name: x / pairs for name, x in zip(MEASURES, sums, strict=True)}


def common_size(reaches: np.ndarray) -> float:
    """The study's size, from each session's highest threshold."""
    return float(reaches[reaches <= _FAR_WEAKER * np.median(reaches)].max())


def _asked_for(result: xr.Dataset, settings: StatisticsSettings) -> np.ndarray:
    if not (settings.source or settings.target):
        return tested_pairs(result)
    neurons = neuron_columns(result)
    asked = np.outer(
        *(matches(neurons, x, "the neurons") for x in (settings.source, settings.target))
    )
    return tested_pairs(result) & (asked if result.attrs["directed"] else asked | asked.T)


def _of_the_two_neurons(values: np.ndarray) -> np.ndarray:
    """A source's factor times a target's. An edge widens its own pair's error bar, so choosing
    pairs by their own values would choose against edges.
    """
    table = pd.DataFrame(values)
    sources = table.median(axis=1)
    return np.outer(sources, table.div(sources, axis=0).median())


def _sizes(result: xr.Dataset) -> np.ndarray:
    """Without shrinkage. On spike times, `raw` is read with the session's typical filter, which is
    broader where few edges were found. `weight` is read with each edge's own.
    """
    if "lag_width" not in result.coords:
        return result["raw"].values
    return result["weight"].values / result["probability"].values.clip(1e-6)
