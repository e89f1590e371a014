"""Dale's law as latent classes: each source draws all its weights from its class's prior."""

from dataclasses import dataclass

import numpy as np

from smoothbayes.inference.deconvolution import accelerated_em

_TINY = 1e-30


@dataclass(frozen=True)
class Classes:
    """Class 0 starts excitatory and class 1 inhibitory. The data may undo the difference."""

    weights: np.ndarray  # (classes, components)
    shares: np.ndarray  # (classes,)

    @classmethod
    def split(cls, weights: np.ndarray, signs: np.ndarray) -> "Classes":
        """Two classes from one prior, whose components have `signs` of 1, 0 or -1."""
        tilted = weights * (1 + 0.9 * np.stack([signs, -signs]))
        return cls(tilted / tilted.sum(1, keepdims=True), np.array([0.5, 0.5]))

    def densities(self, likelihood: np.ndarray) -> np.ndarray:
        """(classes, sources, targets), from a `likelihood` (components, sources, targets)."""
        return np.tensordot(self.weights.astype(likelihood.dtype), likelihood, 1) + _TINY

    def membership(self, log_evidence: np.ndarray) -> np.ndarray:
        """Each class's probability, from its `log_evidence` (classes, ...)."""
        logs = (log_evidence.T + np.log(self.shares)).T
        odds = np.exp(logs - logs.max(0))
        return odds / odds.sum(0)


def fit_classes(
    likelihood: np.ndarray,
    start: Classes,
    pseudo_counts: np.ndarray | float = 0.01,
    cycles: int = 10,
) -> tuple[Classes, np.ndarray]:
    """The classes and their membership (classes, sources).

    `likelihood` is (components, sources, targets). A pair that must not count holds ones.
    """
    flat = likelihood.reshape(len(likelihood), -1)
    shares, membership = start.shares, np.empty((0, 0))

    def step(weights: np.ndarray) -> np.ndarray:
        nonlocal shares, membership
        classes = Classes(weights, shares)
        densities = classes.densities(likelihood)
        membership = classes.membership(np.log(densities).sum(2, dtype=float))
        shares = (membership.sum(1) + 1) / (membership.shape[1] + len(shares))
        credit = membership[:, :, None].astype(flat.dtype) / densities
        counts = weights * (credit.reshape(len(shares), -1) @ flat.T) + pseudo_counts
        return counts / counts.sum(1, keepdims=True)

    weights = accelerated_em(step, start.weights, cycles)
    return Classes(weights, shares), membership
