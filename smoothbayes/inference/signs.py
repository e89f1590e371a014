"""What the posterior says of each pair's presence, sign and range, and of each source's class."""

from typing import NamedTuple

import numpy as np
from scipy.special import logsumexp, ndtr

from smoothbayes.inference.components import component_posterior
from smoothbayes.inference.prior import Cavities, Prior

_RESOLVED = 1.0  # a size under this many typical error bars cannot be told from zero


class Verdicts(NamedTuple):
    """(targets, sources). With several basis functions, the sign is that of the first."""

    log_odds: np.ndarray  # that the pair is present
    false_sign_rate: np.ndarray  # that it is absent, or has the other sign than its posterior mean


def judge(prior: Prior, cavities: Cavities, error_bar: float) -> Verdicts:
    """Components too small to resolve at this `error_bar` count as absent.

    The data cannot apportion mass between them and zero, so this errs towards absence.
    """
    logs, means, variances = components = component_posterior(prior, cavities)
    large = prior.means**2 + prior.variances > (_RESOLVED * error_bar) ** 2
    log_odds = logsumexp(logs[large], 0) - logsumexp(logs[~large], 0)
    sign = np.where(components.moments()[0] < 0, -1, 1)
    agreeing = np.exp(logs[large]) * ndtr(sign * means[large] / np.sqrt(variances[large] + 1e-60))
    return Verdicts(log_odds.clip(-1e30, 1e30), (1 - agreeing.sum(0)).clip(0, 1))


def quantile(prior: Prior, cavities: Cavities, blur: np.ndarray, level: float) -> np.ndarray:
    """(targets, sources): a posterior quantile of the weight plus N(0, `blur`), by bisection."""
    logs, means, variances = components = component_posterior(prior, cavities)
    shares, widths = np.exp(logs), np.sqrt(variances + blur + 1e-60)
    mean, variance = components.moments()
    reach = np.sqrt((variance + blur) / min(level, 1 - level))  # Chebyshev's inequality
    low, high = mean - reach, mean + reach
    for _ in range(12):
        middle = (low + high) / 2
        below = (shares * ndtr((middle - means) / widths)).sum(0) < level
        low, high = np.where(below, middle, low), np.where(below, high, middle)
    return low if level < 0.5 else high  # the outer end, so that a point mass stays inside


def excitatory_probability(prior: Prior) -> np.ndarray:
    """(sources,): the chance of belonging to a class whose weights are mostly positive.

    A class counts by how far one sign dominates it, so without Dale's law this is about 1/2.
    """
    mass = prior.classes[0].weights * np.abs(prior.means)
    lean = mass @ np.sign(prior.means) / (mass.sum(1) + 1e-30)
    return (0.5 + lean / 1.6).clip(0, 1) @ prior.membership[0]
