"""A coefficient's likelihood and posterior under each component of the prior, in full precision."""

from typing import NamedTuple

import numpy as np

from smoothbayes.inference.prior import Cavities, Prior

_NEWTON_STEPS = 3


class Components(NamedTuple):
    """(components, targets, sources), for the first basis function."""

    logs: np.ndarray
    means: np.ndarray
    variances: np.ndarray

    def moments(self) -> tuple[np.ndarray, np.ndarray]:
        """The mixture's mean and variance, once `logs` are log probabilities."""
        shares = np.exp(self.logs)
        mean = (shares * self.means).sum(0)
        return mean, (shares * (self.variances + (self.means - mean) ** 2)).sum(0)


def component_evidence(prior: Prior, cavities: Cavities) -> Components:
    """`logs` are log likelihoods, up to a constant for each pair."""
    r, a = (x[:, 0].astype(float) for x in cavities[:2])
    centres, widths = prior.means[:, None, None], prior.variances[:, None, None].astype(float)
    spread = a + widths
    means = (centres * a + r * widths) / spread
    if cavities.skew is None:
        logs = -((r - centres) ** 2 / spread + np.log(spread)) / 2
        return Components(logs, means, a * widths / spread)
    return _skewed(r, a, *cavities.skew, centres, widths + 1e-12 * a.min(), means)


def _skewed(
    r: np.ndarray,
    a: np.ndarray,
    anchor: np.ndarray,
    skew: np.ndarray,
    centres: np.ndarray,
    widths: np.ndarray,
    start: np.ndarray,
) -> Components:
    """Laplace's approximation for the likelihood of rare counts, which is flat on one side.

    Once a source silences a target, no count can say by how much. With d = w - anchor, the log
    likelihood is ((r - anchor) d - (exp(skew d) - 1 - skew d) / skew**2) / a.
    """
    # No fewer than zero coincidences can be seen, which bounds the skew that the slope allows.
    skew = skew / np.maximum(-skew * (r - anchor), 1)
    least = 1e-4 / np.sqrt(a)
    skew = np.where(np.abs(skew) < least, least, skew)
    slope, centres, exponent = r - anchor, centres - anchor, skew * (start - anchor)
    steep = (exponent > 0) & (widths > a)
    d = np.where(steep, np.log1p(np.abs(exponent)), exponent) / skew
    for _ in range(_NEWTON_STEPS):
        growth = np.expm1(np.minimum(skew * d, 30))
        gradient = (slope - growth / skew) / a - (d - centres) / widths
        d += gradient / ((1 + growth) / a + 1 / widths)
    growth = np.expm1(np.minimum(skew * d, 30))
    bend = (1 + growth) / a
    variances = 1 / (bend + 1 / widths)
    logs = (slope * d - np.abs(growth - skew * d) / skew**2) / a
    logs -= ((d - centres) ** 2 / widths + np.log1p(bend * widths)) / 2
    return Components(logs, anchor + d - skew * bend * variances**2 / 2, variances)


def component_posterior(prior: Prior, cavities: Cavities) -> Components:
    """`logs` are log posterior probabilities."""
    logs, means, variances = component_evidence(prior, cavities)
    logs[1:] += prior.prior_log_odds(cavities.groups) - prior.prior_log_odds(())
    if len(prior.classes) > 1:
        logs[1:] += prior.posterior(cavities).log_factors[:, 1:].sum(1)
    logs -= logs.max(0)
    likelihood, weights = np.exp(logs), 0.0
    for share, given in prior.by_class():
        own = given.source_weights[0][:, None]
        weights = weights + share * own / (own * likelihood).sum(0)
    return Components(logs + np.log(weights), means, variances)
