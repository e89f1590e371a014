"""Each pair's synapse, in spikes and seconds."""

from functools import partial

import numpy as np
from scipy.special import expit

from smoothbayes.inference.synapses.counting import counts_per_unit
from smoothbayes.inference.synapses.learning import Network, View, turned
from smoothbayes.inference.synapses.posterior import Matcher
from smoothbayes.inference.synapses.prior import DECAYS, DELAYS

_POWER = 0.84  # error bars beyond the threshold at which four synapses in five are found
_LEAST_THRESHOLD = 2.0
_SETTLED = 0.5  # the most that a probability may still move in the last round
_LEAST_BASELINE = 0.5


def estimate_synapses(network: Network) -> dict[str, np.ndarray]:
    """One last sweep. Gives (source, target) matrices, and `converged` for each target.

    Sizes are extra spikes of the target for each spike of the source. `boost` is instead the area
    of the relative change in the target's rate, in seconds.
    """
    pairs, before = network.pairs, network.presence.sum(2)
    rows: dict[str, np.ndarray] = {}
    for direction, block, values in network.sweep(partial(_read, network)):
        for name, value in values.items():
            if name not in rows:
                rows[name] = np.empty((2, len(pairs)), dtype=np.float32)
            rows[name][direction, block] = value
    odds = (network.log_factors + network.odds).astype(float)
    score = np.logaddexp(odds[..., 0], odds[..., 1])
    lowest = score.min() - 1
    score[:, network.ignored] = lowest
    rows["probability"] = expit(score).astype(np.float32)
    for name in ("weight", "raw", "boost", "probability"):
        rows[name][:, network.ignored] = 0
    agreeing = np.where(rows["weight"] > 0, *np.moveaxis(network.presence, 2, 0))
    doubt = np.where(network.ignored, 1, 1 - agreeing).clip(0, 1)
    moved = pairs.matrix(*np.abs(network.presence.sum(2) - before))
    return {name: pairs.matrix(*values) for name, values in rows.items()} | {
        "score": pairs.matrix(score[0], score[1], lowest),
        "false_sign_rate": pairs.matrix(doubt[0], doubt[1], 1),
        "converged": moved.max(0) < _SETTLED,
    }


def _read(network: Network, view: View, matcher: Matcher) -> tuple[int, slice, dict]:
    residuals, posterior, shapes = network.residuals, view.posterior, network.shapes
    sources = (network.pairs.first, network.pairs.second)[view.direction][view.block]
    spikes = np.maximum(residuals.spikes[sources], 1).astype(np.float32)
    counts = turned(residuals.counts[view.block], view.direction)
    level = turned(residuals.level[view.block], view.direction)
    per_unit = counts_per_unit(counts, level)
    areas = per_unit @ shapes.T / spikes[:, None]
    weight = (posterior.mean * areas).sum(1)
    variance = (posterior.square * areas**2).sum(1) - weight**2
    given = posterior.shapes.sum(1)
    given /= given.sum(1, keepdims=True)
    profile = given @ shapes
    baseline = (profile * (counts - per_unit * (posterior.mean @ shapes))).sum(1) / profile.sum(1)
    step = residuals.lags[1] - residuals.lags[0]
    noise = np.sqrt(level + 0.25) / spikes[:, None]
    values = {
        "weight": weight,
        "weight_sd": np.sqrt(np.maximum(variance, 0)),
        "delay": given @ DELAYS,
        "decay": given @ DECAYS,
        "boost": weight * spikes * step / np.maximum(baseline, _LEAST_BASELINE),
    }
    return view.direction, view.block, values | _unshrunken(network, view, matcher, noise)


def _unshrunken(
    network: Network, view: View, matcher: Matcher, noise: np.ndarray
) -> dict[str, np.ndarray]:
    """Least squares with the recording's mean shape, which no pair's own noise has chosen."""
    usual, shapes = network.prior.usual_shapes(), network.shapes
    mean_shape = usual @ shapes
    filters = matcher.precisions @ mean_shape
    variances = 1 / (filters @ mean_shape)
    membership, area = view.posterior.membership, noise @ mean_shape
    amplitudes = view.rows @ filters.T * variances
    # A shape is found once its likelihood pays for the prior odds against it.
    odds = network.odds[view.direction, view.block].max(1)
    threshold = np.sqrt(np.maximum(-2 * (odds + np.log(usual.max())), _LEAST_THRESHOLD**2))
    errors = (noise @ shapes.T * (membership @ matcher.errors)) @ usual
    return {
        "raw": (membership * amplitudes).sum(1) * area,
        "raw_sd": np.sqrt(membership @ variances) * area,
        "detectable": (threshold + _POWER) * errors,
    }
