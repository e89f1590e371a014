"""Deconvolution between rounds: renew the model from the state of the pilot's blocks."""

from dataclasses import dataclass, replace

import numpy as np

from smoothbayes.inference import prior_learning
from smoothbayes.inference.channels import AdditiveChannel, MixtureChannel
from smoothbayes.inference.iteration import Block
from smoothbayes.inference.model import Model, Pooling
from smoothbayes.inference.noise import Noise
from smoothbayes.inference.pooling import Trend, learn_trend
from smoothbayes.inference.prior import Cavities, Prior

_RESIDUALS = 40_000
_ROUNDS_BEFORE_CLASSES = 2


@dataclass(frozen=True)
class Lessons:
    """Which parts of the model are learned."""

    prior: bool = True
    noise_shape: bool = False
    dale: bool = True


def relearn(model: Model, blocks: list[Block], lessons: Lessons, rounds_done: int) -> Model:
    model = replace(
        model,
        noise=_relearn_noise(model.noise, blocks, lessons, rounds_done),
        mode_variance=_relearn_modes(model.mode_variance, blocks),
    )
    if not lessons.prior:
        return model
    if model.prior and rounds_done:
        model = replace(model, pooling=_relearn_pooling(model, blocks))
    return replace(model, prior=_relearn_prior(model, blocks, lessons, rounds_done))


def pooled_cavities(model: Model, blocks: list[Block]) -> Cavities:
    r, a, pairs, groups, _ = zip(*(block.cavities(model) for block in blocks), strict=True)
    codes = tuple(map(np.concatenate, zip(*groups, strict=True)))
    return Cavities(np.concatenate(r), np.concatenate(a), np.concatenate(pairs), codes)


def pooled_residuals(blocks: list[Block]) -> tuple[np.ndarray, np.ndarray]:
    """An even sample of y - p, and of its blur, in units of each target's noise."""
    stride = sum(block.channel.y.size for block in blocks) // _RESIDUALS + 1
    parts = [
        b.channel.sample_residuals(stride) for b in blocks if isinstance(b.channel, MixtureChannel)
    ]
    residuals, blur = map(np.concatenate, zip(*parts, strict=True))
    return residuals, blur


def _relearn_prior(model: Model, blocks: list[Block], lessons: Lessons, rounds_done: int) -> Prior:
    cavities = pooled_cavities(model, blocks)
    means = prior_learning.dictionary_for(cavities)
    targets, bases, sources = cavities.r.shape
    prior = model.prior or prior_learning.starting_prior(means, bases, sources)
    prior = prior_learning.on_dictionary(prior, means)
    enough = targets >= prior_learning.FEWEST_TARGETS_FOR_CLASSES
    if lessons.dale and enough and rounds_done >= _ROUNDS_BEFORE_CLASSES and not prior.has_classes:
        prior = prior_learning.with_classes(prior)
    return prior_learning.relearn(prior, cavities, cycles=2)


def _relearn_noise(noise: Noise, blocks: list[Block], lessons: Lessons, rounds_done: int) -> Noise:
    channels = [block.channel for block in blocks if isinstance(block.channel, AdditiveChannel)]
    if not channels or not rounds_done:
        return noise
    if noise.trend:
        states = ((c.scored_variance, c.score, c.information, c.log_scale) for c in channels)
        trend = learn_trend(*map(np.concatenate, zip(*states, strict=True)))
        # The mixture's weights answer the same misfit, so a whole step would overshoot.
        noise = replace(
            noise, trend=trend if noise.trend == Trend() else noise.trend.halfway(trend)
        )
    if lessons.noise_shape:
        residuals, blur = pooled_residuals(blocks)
        noise = noise.with_dictionary(residuals) if noise.is_gaussian else noise
        noise = noise.relearn(residuals, blur, cycles=2)
    return noise


def _relearn_modes(variance: np.ndarray, blocks: list[Block]) -> np.ndarray:
    """MacKay's update of each mode's variance, drawn a little towards that of all modes."""
    if not variance.size:
        return variance
    energy = sum((block.modes**2 / block.mode_gain).sum(0) for block in blocks)
    count = sum(block.determined.sum(0) for block in blocks)
    common = np.sum(energy) / (np.sum(count) + 1e-12)
    return ((energy + 3 * common) / (count + 3)).clip(0.2 * variance, 20 * variance).clip(1e-12)


def _relearn_pooling(model: Model, blocks: list[Block]) -> Pooling:
    """Step the units of the sources and of the targets up the cavities' likelihood."""
    pooling, layout = model.pooling, blocks[0].problem.layout
    scores = np.concatenate([block.unit_scores for block in blocks])
    logs = pooling.of_sources(layout.source_scale)
    logs, power = logs - logs.mean(), pooling.source_power
    slope, bend = scores.sum(0) @ logs - 2 * power, (scores**2).sum(0) @ logs**2 + 2
    power = float(np.clip(power + np.clip(slope / bend, -0.4, 0.4), -0.5, 1.5))
    trend = learn_trend(*np.concatenate([block.unit_evidence for block in blocks]).T)
    # The prior's own weights set the overall size.
    trend = Trend(0.0, float(np.clip(trend.slope, -1.5, 1)), min(trend.variance, 0.5))
    return replace(pooling, source_power=power, trend=pooling.trend.halfway(trend))
