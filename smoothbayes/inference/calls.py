"""Which pairs are edges, against a null that is learned from the matrix itself.

Shared drive makes unconnected pairs look coupled. So the matrix of z = r / sqrt(a) is modelled as
low rank, plus sparse, plus noise of a learned width, and only the sparse part can be called.
"""

from dataclasses import dataclass

import numpy as np

from smoothbayes.inference import prior_learning, signs
from smoothbayes.inference.prior import Cavities, Prior, logistic
from smoothbayes.inference.threads import thread_map

_ROUNDS, _ROUNDS_BEFORE_CLASSES = 12, 6
_LEAST_SIZE = 2.5  # in null widths: anything smaller would only absorb the null's misfit
_MOST_RANK = 30
_FEWEST_PAIRS = 30  # too few to learn a null from, so the theoretical one stands
f32 = np.float32


@dataclass(frozen=True)
class Calls:
    """(targets, sources)."""

    log_odds: np.ndarray
    false_sign_rate: np.ndarray
    private: np.ndarray  # the part of the first coefficient's z that shared drive cannot explain
    null_width: float
    rank: int


class _Null:
    """The low-rank part and the width of one basis function's matrix."""

    def __init__(self, z: np.ndarray, pairs: np.ndarray, reach: float) -> None:
        self.z, self.pairs = z, pairs
        self.edge = reach * (np.sqrt(z.shape).sum() + 1)  # the top singular value of unit noise
        self.low_rank, self.rank, self.width = np.zeros_like(z), 0, 1.0
        self.learnable = pairs.sum() >= _FEWEST_PAIRS
        most = min(_MOST_RANK, min(z.shape) // 5)
        self.subspace = np.random.default_rng(0).standard_normal((z.shape[1], most), f32)
        if self.learnable:
            self.width = max(1.4826 * float(np.median(np.abs(z[pairs]))), 1.0)

    def refit(self, null_share: np.ndarray) -> None:
        """Fit the entries that look null, filling the others in from the fit so far."""
        if not self.learnable:
            return
        filled = self.low_rank + null_share * (self.z - self.low_rank)
        for _ in range(2 if self.rank else 4):
            self.subspace = np.linalg.qr(filled.T @ (filled @ self.subspace))[0]
        left, values, right = np.linalg.svd(filled @ self.subspace, full_matrices=False)
        edge = self.width * np.sqrt(null_share.mean()) * self.edge
        self.rank = rank = int((values > edge).sum())
        shrunk = np.sqrt(values[:rank] ** 2 - edge**2).astype(f32)
        self.low_rank = (left[:, :rank] * shrunk) @ (right[:rank] @ self.subspace.T)
        freedom = null_share.sum(dtype=float) - rank * (sum(filled.shape) - rank)
        squares = (null_share * (self.z - self.low_rank) ** 2).sum(dtype=float)
        self.width = max(float(np.sqrt(squares / max(freedom, 0.3 * self.pairs.sum()))), 1.0)

    def residual(self) -> np.ndarray:
        return (self.z - self.low_rank) / f32(self.width)

    def private(self) -> np.ndarray:
        """What is left once shared drive has taken its part. It can only take, and never add."""
        return np.clip(self.z - self.low_rank, np.minimum(self.z, 0), np.maximum(self.z, 0))


def weigh_pairs(cavities: Cavities, samples: int, directed: bool, dale: bool) -> Calls:
    """`cavities.r` holds z, and `cavities.a` ones."""
    z, pairs = cavities.r, cavities.pairs
    # Entries share their samples, so few samples give pure noise larger singular values.
    crowding = z.shape[2] / samples
    reach = np.sqrt(1 + crowding) if directed else 1 + np.sqrt(crowding) / 2
    nulls = [_Null(z[:, basis] * pairs, pairs, 1.03 * reach) for basis in range(z.shape[1])]
    chunks, some = prior_learning.target_chunks(z), prior_learning.target_sample(z)
    means = prior_learning.dictionary(_LEAST_SIZE, float(np.abs(z * pairs[:, None]).max()))
    prior = prior_learning.starting_prior(means, *z.shape[1:])
    for done in range(_ROUNDS):
        residuals = cavities._replace(r=np.stack([null.residual() for null in nulls], 1))
        enough = len(z) >= prior_learning.FEWEST_TARGETS_FOR_CLASSES
        if dale and directed and enough and done == _ROUNDS_BEFORE_CLASSES:
            prior = prior_learning.with_classes(prior)
        prior = prior_learning.relearn(prior, residuals.take(some), cycles=1)
        null_share = logistic(-_log_odds(prior, residuals, chunks)) * pairs
        for null in nulls:
            null.refit(null_share)
    private = cavities._replace(r=np.stack([null.private() / f32(null.width) for null in nulls], 1))
    if prior.has_classes:
        prior = prior_learning.with_membership(prior, private.take, chunks)
    verdicts = thread_map(lambda rows: signs.judge(prior, private.take(rows), 0.0), chunks)
    log_odds, false_sign_rate = map(np.concatenate, zip(*verdicts, strict=True))
    return Calls(log_odds, false_sign_rate, nulls[0].private(), nulls[0].width, nulls[0].rank)


def _log_odds(prior: Prior, cavities: Cavities, chunks: list[np.ndarray]) -> np.ndarray:
    return np.concatenate(thread_map(lambda t: prior.posterior(cavities.take(t)).log_odds, chunks))
