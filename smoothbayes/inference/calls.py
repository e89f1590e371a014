"""Which pairs are edges, against a null that is learned from the matrix itself."""

from dataclasses import dataclass

import numpy as np

from smoothbayes.inference import prior_learning, signs
from smoothbayes.inference.null import Null, indirect_paths
from smoothbayes.inference.prior import Cavities, Prior, logistic
from smoothbayes.inference.threads import thread_map

_ROUNDS, _ROUNDS_BEFORE_PATHS, _ROUNDS_BEFORE_CLASSES = 14, 2, 6
_LEAST_SIZE = 3.0  # in null widths: anything smaller would only absorb the null's misfit


@dataclass(frozen=True)
class Calls:
    """(targets, sources)."""

    log_odds: np.ndarray
    false_sign_rate: np.ndarray
    private: np.ndarray  # the part of the first coefficient's z that the null cannot explain
    widths: np.ndarray  # of the null
    null_width: float
    rank: int


def weigh_pairs(cavities: Cavities, samples: int, directed: bool, dale: bool) -> Calls:
    """`cavities.r` holds z, and `cavities.a` ones."""
    z, pairs = cavities.r, cavities.pairs
    # Entries share their samples, so few samples give pure noise larger singular values.
    crowding = z.shape[2] / samples
    reach = np.sqrt(1 + crowding) if directed else 1 + np.sqrt(crowding) / 2
    nulls = [Null(z[:, basis] * pairs, pairs, 1.03 * reach) for basis in range(z.shape[1])]
    chunks, some = prior_learning.target_chunks(z), prior_learning.target_sample(z)
    means = prior_learning.dictionary(_LEAST_SIZE, float(np.abs(z * pairs[:, None]).max()))
    prior = prior_learning.starting_prior(means, *z.shape[1:])
    for done in range(_ROUNDS):
        residuals = cavities._replace(
            r=np.stack([null.residual() / null.widths for null in nulls], 1)
        )
        enough = len(z) >= prior_learning.FEWEST_TARGETS_FOR_CLASSES
        if dale and directed and enough and done == _ROUNDS_BEFORE_CLASSES:
            prior = prior_learning.with_classes(prior)
        prior = prior_learning.relearn(prior, residuals.take(some), cycles=1)
        null_share = logistic(-_log_odds(prior, residuals, chunks)) * pairs
        edges = nulls[0].private() * (null_share < 0.5)
        paths = indirect_paths(edges, directed) if done >= _ROUNDS_BEFORE_PATHS else []
        for null in nulls:
            null.refit(null_share, paths)
    private = cavities._replace(r=np.stack([null.private() / null.widths for null in nulls], 1))
    if prior.has_classes:
        prior = prior_learning.with_membership(prior, private.take, chunks)
    verdicts = thread_map(lambda rows: signs.judge(prior, private.take(rows), 0.0), chunks)
    log_odds, false_sign_rate = map(np.concatenate, zip(*verdicts, strict=True))
    first = nulls[0]
    return Calls(log_odds, false_sign_rate, first.private(), first.widths, first.width, first.rank)


def _log_odds(prior: Prior, cavities: Cavities, chunks: list[np.ndarray]) -> np.ndarray:
    return np.concatenate(thread_map(lambda t: prior.posterior(cavities.take(t)).log_odds, chunks))
