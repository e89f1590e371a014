"""The prior on weights: a pair is absent, or each of its coefficients comes from a mixture."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from smoothbayes.inference.dale import Classes
from smoothbayes.inference.kernels import smoothed_mixture
from smoothbayes.theory import GaussianMixture

f32 = np.float32


class Cavities(NamedTuple):
    """What the data say of some targets' weights: r = w + N(0, a)."""

    r: np.ndarray  # (targets, bases, sources)
    a: np.ndarray
    pairs: np.ndarray  # (targets, sources): True where the prior applies
    groups: tuple[np.ndarray, ...] = ()  # (targets, sources) codes
    # For counts: where the likelihood was expanded, and its third over its second derivative.
    skew: tuple[np.ndarray, np.ndarray] | None = None

    def take(self, targets: np.ndarray) -> "Cavities":
        r, a, pairs = (x[targets] for x in self[:3])
        return Cavities(r, a, pairs, tuple(codes[targets] for codes in self.groups))


class Posterior(NamedTuple):
    mean: np.ndarray  # (targets, bases, sources)
    variance: np.ndarray
    log_odds: np.ndarray  # (targets, sources): that the pair is present
    log_factors: np.ndarray  # (targets, bases, sources): each coefficient's part in those odds


def logistic(x: np.ndarray) -> np.ndarray:
    return 1 / (1 + np.exp(-x.clip(-60, 60)))


@dataclass(frozen=True)
class Prior:
    """Component 0 is the point mass at zero. Each basis function has its own classes of sources.

    For the first function, that point mass means that the pair is absent. For the others, it means
    that a present pair does not use the function.
    """

    means: np.ndarray  # (components,)
    variances: np.ndarray
    classes: tuple[Classes, ...]
    membership: np.ndarray  # (bases, classes, sources)
    tilts: tuple[np.ndarray, ...] = field(default=())  # log odds of presence, for each group
    learned: bool = True

    @classmethod
    def fixed(cls, mixture: GaussianMixture, sources: int) -> "Prior":
        weights = np.append(1e-12, mixture.weights)
        means, variances = (np.append(0, x).astype(f32) for x in (mixture.means, mixture.variances))
        zero = (means == 0) & (variances == 0)
        weights = np.where(zero, 0, weights) + weights[zero].sum() * (np.arange(zero.size) == 0)
        return cls(
            means,
            variances,
            (Classes(weights[None], np.ones(1)),),
            np.ones((1, 1, sources)),
            learned=False,
        )

    @property
    def has_classes(self) -> bool:
        return self.membership.shape[1] > 1

    @cached_property
    def source_weights(self) -> np.ndarray:
        """(bases, components, sources)."""
        pairs = zip(self.classes, self.membership, strict=True)
        return np.stack([classes.weights.T @ shares for classes, shares in pairs]).clip(1e-12)

    def by_class(self) -> Iterator[tuple[np.ndarray, "Prior"]]:
        """Each class's probability for each source, and the prior if all sources were in it.

        Once `membership` holds a pair's own evidence, mixing the posteriors under these priors
        counts that evidence once, where the posterior under `source_weights` counts it twice.
        """
        for share, sure in zip(self.membership[0], np.eye(len(self.membership[0])), strict=True):
            membership = self.membership.copy()
            membership[0] = sure[:, None]
            yield share, replace(self, membership=membership)

    def mixture(self, basis: int = 0) -> GaussianMixture:
        """The prior of one coefficient, over all sources."""
        weights = self.source_weights[basis].mean(1)
        if basis:
            present = self.source_weights[0, 1:].sum(0).mean()
            weights = present * weights + (1 - present) * (np.arange(weights.size) == 0)
        return GaussianMixture(weights / weights.sum(), self.means, self.variances)

    @cached_property
    def second_moment(self) -> float:
        squares = self.means**2 + self.variances
        return float(np.mean([self.mixture(k).weights @ squares for k in range(len(self.classes))]))

    @cached_property
    def _slabs(self) -> list[tuple[np.ndarray, np.ndarray, np.ndarray]]:
        """For each basis function, the mixture of a present pair, without unused components."""
        slabs = []
        for basis, weights in enumerate(self.source_weights):
            used = weights.max(1) > 1e-9
            used[0], used[-1] = basis > 0, True
            slab = weights[used] / weights[used].sum(0)
            slabs.append((slab.astype(f32), self.means[used], self.variances[used]))
        return slabs

    def prior_log_odds(self, groups: tuple[np.ndarray, ...]) -> np.ndarray:
        weights = self.source_weights[0]
        odds = np.log(weights[1:].sum(0) / weights[0]).astype(f32)
        return sum((tilt[codes] for tilt, codes in zip(self.tilts, groups, strict=False)), odds)

    def posterior(self, cavities: Cavities) -> Posterior:
        mean, variance, factors = (np.empty_like(cavities.r) for _ in range(3))
        for basis, slab in enumerate(self._slabs):
            r, a = (np.ascontiguousarray(x[:, basis]) for x in cavities[:2])
            peak, total, score, curvature = smoothed_mixture(r, a, *slab)
            factors[:, basis] = peak + np.log(total * np.sqrt(a)) + r * r / (2 * a)
            mean[:, basis] = r - a * score
            variance[:, basis] = np.maximum(a - a * a * curvature, 0)
        log_odds = factors.sum(1) + self.prior_log_odds(cavities.groups)
        present = logistic(log_odds)[:, None]
        variance += (1 - present) * mean * mean
        return Posterior(present * mean, present * variance, log_odds, factors)
