"""A coefficient's likelihood and posterior under each component of the prior."""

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
    centres, widths = prior.means[:, None, None], prior.variances[:, None, None]
    if cavities.skew is not None:
        return _skewed(cavities.r[:, 0], cavities.a[:, 0], *cavities.skew, centres, widths)
    r, a = (x[:, 0].astype(float) for x in cavities[:2])
    spread = a + widths
    logs = -((r - centres) ** 2 / spread + np.log(spread)) / 2
    return Components(logs, (centres * a + r * widths) / spread, a * widths / spread)


def _skewed(
    r: np.ndarray,
    a: np.ndarray,
    anchor: np.ndarray,
    skew: np.ndarray,
    centres: np.ndarray,
    widths: np.ndarray,
) -> Components:
    """Laplace's approximation for the likelihood of rare counts, which is flat on one side.

    Once a source silences a target, no count can say by how much. With d = w - anchor, the log
    likelihood is ((r - anchor) d - (exp(skew d) - 1 - skew d) / skew**2) / a.
    """
    # No fewer than zero coincidences can be seen, which bounds the skew that the slope allows.
    skew = skew / np.maximum(-skew * (r - anchor), 1)
    least = 1e-2 / np.maximum(np.sqrt(a), np.abs(centres).max())
    skew = np.where(np.abs(skew) < least, least, skew)
    slope, origin = r - anchor, centres - anchor
    # `pull` is the mode's distance from a component's centre over its variance, which may be 0.
    pull = (slope - origin) / (a + widths)
    exponent = skew * (origin + widths * pull)
    steep = (exponent > 0) & (widths > a)
    pull = np.where(
        steep, (np.log1p(np.abs(exponent)) / skew - origin) / np.maximum(widths, a), pull
    )
    for step in range(_NEWTON_STEPS + 1):
        d = origin + widths * pull
        growth = np.expm1(np.minimum(skew * d, 25))
        stiffness = a + (1 + growth) * widths
        if step < _NEWTON_STEPS:
            pull += (slope - growth / skew - a * pull) / stiffness
    variances = a * widths / stiffness
    logs = (slope * d - np.abs(growth - skew * d) / skew**2) / a
    logs -= (widths * pull**2 + np.log(stiffness / a)) / 2
    lean = skew * (1 + growth) * variances * widths / stiffness / 2
    return Components(logs, centres + widths * pull - lean, variances)


def component_posterior(prior: Prior, cavities: Cavities) -> Components:
    """`logs` are log posterior probabilities."""
    logs, means, variances = component_evidence(prior, cavities)
    logs[1:] += prior.prior_log_odds(cavities.groups) - prior.prior_log_odds(())
    if len(prior.classes) > 1:
        logs[1:] += prior.posterior(cavities).log_factors[:, 1:].sum(1)
    logs = (logs - logs.max(0)).astype(float)
    likelihood, weights = np.exp(logs), 0.0
    for share, given in prior.by_class():
        own = given.source_weights[0][:, None]
        weights = weights + share * own / (own * likelihood).sum(0)
    return Components(logs + np.log(weights), means, variances.astype(float))
