"""What the pilot learns and the fit holds frozen, and the posterior that it gives the weights."""

from dataclasses import dataclass, field

import numpy as np

from smoothbayes.inference.noise import Noise
from smoothbayes.inference.pooling import Trend
from smoothbayes.inference.prior import Cavities, Prior
from smoothbayes.inference.problem import Layout


def typical_log(scale: np.ndarray) -> float:
    return float(np.median(np.log(scale[scale > 0]))) if scale.any() else 0.0


@dataclass(frozen=True)
class Pooling:
    """In which units weights are alike, and so share a prior.

    A standardised weight's unit is a power of its source's scale, times a factor for its target,
    whose log follows a trend in the target's log scale. A power of 0 and a flat trend pool
    standardised weights; a power of 1 and a slope of -1 pool weights in their own units. A log
    scale counts only up to `reach` from the typical one, as an outlier is likely in other units.
    """

    source_power: float = 0.0
    trend: Trend = Trend(variance=0.01)
    typical_target: float = 0.0
    reach: float = 1.0

    def of_sources(self, scale: np.ndarray) -> np.ndarray:
        return self._relative(scale, typical_log(scale))

    def of_targets(self, scale: np.ndarray) -> np.ndarray:
        return self._relative(scale, self.typical_target)

    def _relative(self, scale: np.ndarray, typical: float) -> np.ndarray:
        logs = np.log(np.where(scale > 0, scale, np.exp(typical))) - typical
        return logs.clip(-self.reach, self.reach).astype(np.float32)

    def units(self, source_scale: np.ndarray, log_unit: np.ndarray) -> np.ndarray:
        """(targets, 1, sources): the size of the prior's unit in each standardised weight."""
        sources = np.exp(self.source_power * self.of_sources(source_scale))
        return np.exp(log_unit)[:, None, None] * sources


@dataclass(frozen=True)
class Model:
    noise: Noise
    prior: Prior | None = None  # None until a first round has been deconvolved
    mode_variance: np.ndarray = field(default_factory=lambda: np.zeros(0, np.float32))
    pooling: Pooling = Pooling()
    scalars: tuple[float, float] | None = None  # (a, q0), to hold them at the closed form

    def cavities(
        self,
        layout: Layout,
        targets: np.ndarray,
        r: np.ndarray,
        a: np.ndarray,
        log_unit: np.ndarray,
    ) -> Cavities:
        """r and a in the prior's units."""
        units = self.pooling.units(layout.source_scale, log_unit)
        r, a = layout.by_basis(r) / units, layout.by_basis(a) / units**2
        return Cavities(r, a, layout.pairs(targets), tuple(g[targets] for g in layout.groups))

    def posterior(
        self,
        layout: Layout,
        targets: np.ndarray,
        r: np.ndarray,
        a: np.ndarray,
        log_unit: np.ndarray,
    ) -> tuple[np.ndarray, np.ndarray]:
        """The mean and variance of each weight's sparse part."""
        assert self.prior
        cavities = self.cavities(layout, targets, r, a, log_unit)
        units = self.pooling.units(layout.source_scale, log_unit) * cavities.pairs[:, None]
        posterior = self.prior.posterior(cavities)
        mean, variance = posterior.mean * units, posterior.variance * units**2
        if layout.own == "free":
            own = np.arange(len(r)), slice(None), targets
            scale, own_a = layout.source_scale[targets, None], layout.by_basis(a)[own]
            kept = (scale > 0) / (
                1 + own_a / (layout.own_size * np.where(scale > 0, scale, 1)) ** 2
            )
            mean[own], variance[own] = kept * layout.by_basis(r)[own], kept * own_a
        return mean.reshape(r.shape), variance.reshape(r.shape)
