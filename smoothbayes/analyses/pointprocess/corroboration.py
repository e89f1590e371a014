"""Brief edges, checked against the correlograms.

A filter sees only the lags after a spike, and in wide windows. There a hub's peak, or the flank of
a precise stimulus's bump, looks like a synapse. The model of the correlograms sees both sides of
lag 0 and the third neurons that bear witness, so a brief edge is believed only as far as that model
allows. Slow edges lie beyond its lags, and are left as they are.
"""

import numpy as np
import pandas as pd
from scipy.special import expit, log_expit, logit

from smoothbayes.analyses.artefacts import flag_artefacts
from smoothbayes.analyses.kinds import CORROBORATED_NEURONS
from smoothbayes.analyses.synaptic.session import PILOT_NEURONS, SynapticProblem
from smoothbayes.inference.pointprocess.calls import EdgePosterior
from smoothbayes.inference.synapses.indirect import discount_indirect
from smoothbayes.inference.synapses.prior import SynapsePrior
from smoothbayes.recordings.recording import Recording

_COARSEST_CLOCK = 0.002  # on a coarser one, any three lags add up
_LEAST_CHANCE = 0.3  # of a brief edge: a less likely one is not called in any case
_ROUNDS = 2  # by which bumps and peaks have been told apart
# In log odds. The two models read the same spikes, and by their shapes alone differ by less.
_ALLOWANCE = 3.0
_PSEUDO_PAIRS = 20  # with one edge among them, or a few neurons' edges would vouch for themselves


def corroborated(edges: EdgePosterior, recording: Recording) -> EdgePosterior:
    """With P′ = (1 − brief) P + brief × min(P, what the correlograms allow)."""
    assert recording.spikes
    if recording.spikes.resolution > _COARSEST_CLOCK:
        return edges
    odds, pairs = edges.log_odds.astype(float), ~np.eye(len(edges.brief), dtype=bool)
    before, brief = expit(odds), edges.brief.clip(1e-6, 1 - 1e-6)
    factors = _log_factors(recording, pairs & (before * brief > _LEAST_CHANCE))
    density = (before[pairs].sum() + 1) / (pairs.sum() + _PSEUDO_PAIRS)
    allowed = np.minimum(odds, logit(density) + factors + _ALLOWANCE)
    present, absent = (
        np.logaddexp(np.log1p(-brief) + log_expit(own), np.log(brief) + log_expit(least))
        for own, least in ((odds, allowed), (-odds, -allowed))
    )
    kept = np.exp(present - log_expit(odds)).clip(0, 1)
    return edges._replace(
        log_odds=(present - absent).astype(np.float32),
        chances=edges.chances * kept,
        area=edges.area * kept,
        area_sd=np.sqrt(kept * (edges.area_sd**2 + (1 - kept) * edges.area**2)),
        indirect=before * (1 - kept),
    )


def _log_factors(recording: Recording, wanted: np.ndarray) -> np.ndarray:
    """(source, target): the evidence for a synapse. It is infinite where none was `wanted`."""
    factors, left, everyone = np.full(wanted.shape, np.inf), wanted.copy(), np.arange(len(wanted))
    while left.any():
        ends = pd.unique(np.argwhere(left).ravel())[:CORROBORATED_NEURONS]
        # A few neurons alone would show too little of the background.
        order = pd.unique(np.r_[ends, everyone])
        chosen = np.isin(everyone, order[: max(len(ends), PILOT_NEURONS)])
        among, some = np.ix_(chosen, chosen), recording.take(chosen)
        problem = SynapticProblem.of(some, flag_artefacts(some).values)
        fit = problem.fit(SynapsePrior.vague(), _ROUNDS)
        discount_indirect(fit)
        after, prior = (np.logaddexp.reduce(x, 2) for x in (fit.log_factors + fit.odds, fit.odds))
        factors[among] = np.where(left[among], fit.pairs.matrix(*after - prior), factors[among])
        left[among] = False
    return factors
