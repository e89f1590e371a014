"""Which filters hold an edge, judged on both directions of a pair at once.

Shared drive that the fit missed adds a background to both directions. It is smooth through lag 0,
and mostly the same with time run backwards, so only what one direction has and the other lacks,
or what is too sharp for the background, is evidence of an edge.
"""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from scipy.special import expit, logsumexp, ndtri, softmax

from smoothbayes.inference.pointprocess import prior as priors
from smoothbayes.inference.pointprocess.cavities import FilterCavities, chunks, without_shared
from smoothbayes.inference.pointprocess.prior import EdgePrior, times
from smoothbayes.inference.pointprocess.shapes import SIZES, Shapes
from smoothbayes.inference.population import Population
from smoothbayes.inference.threads import thread_map

# Pairs differ in how much drive they share, so the background's variance has a heavy tail.
# The last class is of synchronous pairs, which add a peak of any height that has no direction.
_SCALES, _SYNCHRONOUS = np.array([0.3, 3.0, 30.0, 3.0]), np.array([0, 0, 0, 1])
_START_SHARES = np.array([0.6, 0.3, 0.05, 0.05])
_LEARNING_PAIRS = 2500  # some hundreds of edges, for a few dozen numbers
# The background settles first, or the edges would take its place.
_STEPS_BEFORE_EDGES = 3
# Dense, faint wiring takes over twenty steps to come out of the background.
_LEAST_STEPS, _MOST_STEPS = 8, 30
_TOLERANCE = 0.004  # of the edges' number: a step that moves it less is the last
_LEAST_FOR_CLASSES = 12  # targets, to tell a source's sign from
_PSEUDO_EDGES = 3.0  # in each group of pairs, so that a small one keeps the common odds
_MEAN_VARIANCE = 0.02**2  # of the pairs' common filter, so that a few pairs leave it near 0
# Regular firing is less noisy than Poisson. Rare spikes only seem so, and still have long tails.
_LEAST_DISPERSION, _MANY_COUNTS = 0.6, 10
f32 = np.float32


@dataclass(frozen=True)
class PairModel:
    background: np.ndarray  # the variance of each two-sided function
    mean: np.ndarray  # (windows,): the filter of a typical pair with no edge
    shares: np.ndarray  # of the scales
    dispersion: float  # the noise's variance over Poisson's
    edges: EdgePrior
    information: np.ndarray  # (shapes,): a typical pair's V

    def population(self, shapes: Shapes, pairs: int) -> Population:
        weights = self.edges.weights(priors.visible_edges(shapes, self.information))
        densities = self.edges.chances()[1:] * weights.sum(1)
        return Population.of(pairs, densities, SIZES, weights.sum(2), self.background)

    def detectable_z(self, shapes: Shapes, probability: float) -> float:
        """In error bars, the typical edge that reaches `probability` four times in five."""
        visible = priors.visible_edges(shapes, self.information)
        typical = self.edges.typical_shape(shapes, visible)
        overlap = shapes.curves @ (typical * shapes.widths) / shapes.norms
        overlap /= np.sqrt(typical**2 @ shapes.widths)
        z, information = np.linspace(0, 30, 300), self.information[:, None]
        score = overlap[:, None] * np.sqrt(information) * z
        found = priors.weigh_edges(shapes, self.edges.weights(visible), score, information + 0 * z)
        missed = self.edges.posterior_chances(found.log_factors)[0] > 1 - probability
        return float(z[missed].max(initial=0) + ndtri(0.8))


class EdgePosterior(NamedTuple):
    """Arrays end in (sources, targets). Areas are in ms of the target's own rate."""

    log_odds: np.ndarray
    chances: np.ndarray  # (signs, ...)
    area: np.ndarray
    area_sd: np.ndarray
    raw: np.ndarray  # the area of an edge of the typical shape, without shrinkage
    raw_sd: np.ndarray
    brief: np.ndarray  # the chance that an edge, if there is one, is a peak as brief as a synapse's
    excitatory: np.ndarray  # (sources,)
    modes: int  # of the population, whose part in the filters was taken out
    model: PairModel
    indirect: np.ndarray | None = None  # the chance of a peak that is no edge, if that was checked


class _Weighed(NamedTuple):
    """Arrays have the pairs last, and before them the direction."""

    log_factors: np.ndarray  # (signs, ...)
    area: np.ndarray  # (signs, ...), given an edge of that sign
    square: np.ndarray
    raw: np.ndarray
    raw_variance: np.ndarray
    brief: np.ndarray  # (signs, ...)


def weigh_filters(
    shapes: Shapes,
    r: np.ndarray,
    sd: np.ndarray,
    bursts: np.ndarray,
    loadings: np.ndarray,
    dale: bool,
    groups: tuple[np.ndarray, ...] = (),
    model: PairModel | None = None,
    belief: Population | None = None,
) -> EdgePosterior:
    """From every target's cavities (sources, windows, targets). A given `model` is frozen."""
    neurons, cavities = len(r), FilterCavities.of(*without_shared(shapes, r, sd, loadings), bursts)
    low, high = np.triu_indices(neurons, 1)
    pairs = np.stack([low * neurons + high, high * neurons + low])
    if model is None:
        some = np.random.default_rng(0).permutation(len(low))[:_LEARNING_PAIRS]
        model = _learn(shapes, _TwoSided(shapes, cavities, pairs[:, some]), belief)

    def weigh(part: slice) -> _Weighed:
        return _TwoSided(shapes, cavities, pairs[:, part]).weigh(model)[0]

    def square(parts: tuple[np.ndarray, ...]) -> np.ndarray:
        matrix = np.zeros((*parts[0].shape[:-2], neurons**2), f32)
        matrix[..., pairs] = np.concatenate(parts, -1)
        return matrix.reshape(*matrix.shape[:-1], neurons, neurons)

    found = _Weighed(*map(square, zip(*thread_map(weigh, chunks(len(low))), strict=True)))
    classes = model.edges.classes
    if dale and neurons > _LEAST_FOR_CLASSES:
        classes = classes.split(classes.weights[0], np.array([0, 1, -1]))
    imagined = model.edges.imagined(priors.visible_edges(shapes, model.information))
    classes, membership = priors.learn_classes(classes, found.log_factors, 10, imagined)
    logs = _with_classes(classes.weights, membership, found.log_factors)
    for codes in groups:
        logs[1:] += _tilts(logsumexp(logs[1:], 0) - logs[0], codes)[codes]
    chances = softmax(logs, 0)[1:]
    area = (chances * found.area).sum(0)
    lean = classes.weights[:, 1] / classes.weights[:, 1:].sum(1)
    return EdgePosterior(
        logsumexp(logs[1:], 0) - logs[0],
        chances,
        area,
        np.sqrt(np.maximum((chances * found.square).sum(0) - area**2, 0)),
        found.raw,
        np.sqrt(found.raw_variance),
        (softmax(logs[1:], 0) * found.brief).sum(0),
        lean @ membership,
        loadings.shape[1],
        model,
    )


def _with_classes(weights: np.ndarray, membership: np.ndarray, factors: np.ndarray) -> np.ndarray:
    """(3, sources, targets): log posteriors, with each source's class judged by its other pairs."""
    logs = priors.with_absence(factors)
    own = np.tensordot(weights, np.exp(logs - logs.max(0)), 1)
    others = membership[:, :, None] / own
    return logs + np.log(np.tensordot(weights.T, others / others.sum(0), 1)).astype(f32)


def _tilts(log_odds: np.ndarray, codes: np.ndarray) -> np.ndarray:
    """Each group's change to the log odds of an edge, from the edges it has and would have had."""
    groups, sizes = codes.ravel(), np.bincount(codes.ravel())
    tilts = np.zeros(len(sizes))
    usual = expit(log_odds).mean() * sizes + _PSEUDO_EDGES
    for _ in range(_MOST_STEPS):
        edges = np.bincount(groups, expit(log_odds.ravel() + tilts[groups]))
        tilts = np.log((edges + _PSEUDO_EDGES) / usual)
    return tilts.astype(f32)


def _learn(shapes: Shapes, pairs: "_TwoSided", belief: Population | None) -> PairModel:
    functions = shapes.two_sided_backgrounds
    model = PairModel(
        priors.starting_background(functions),
        np.zeros(len(shapes.widths), f32),
        _START_SHARES,
        1.0,
        replace(EdgePrior.starting(shapes), belief=belief),
        np.full(len(shapes.curves), np.inf),
    )
    for done in range(_MOST_STEPS):
        before = model.edges.chances()[1:].sum()
        model = pairs.relearn(model, edges_too=done >= _STEPS_BEFORE_EDGES)
        if belief:
            model = replace(model, background=belief.with_background(model.background, pairs.count))
        change = abs(model.edges.chances()[1:].sum() - before)
        # Among few edges, a tenth of one will do.
        if done >= _LEAST_STEPS and change < max(_TOLERANCE * before, 0.05 / pairs.count):
            break
    return model


class _Scale(NamedTuple):
    """The pairs under one scale of the background."""

    precision: np.ndarray  # (2 × windows, 2 × windows, pairs)
    weighted: np.ndarray  # Pr
    information: np.ndarray  # (shapes, directions × pairs)
    evidence: tuple[priors.EdgeEvidence, ...]  # if the other direction has no edge, and if it has
    logs: np.ndarray  # (2, directions × pairs): the weight of those two cases
    raw: np.ndarray  # (2, 2, directions × pairs): in each, the typical shape's U and V


class _TwoSided:
    """Some pairs, each with the cavities of both its directions."""

    def __init__(self, shapes: Shapes, cavities: FilterCavities, pairs: np.ndarray) -> None:
        self.shapes, self.count, size = shapes, pairs.shape[1], len(cavities.r)
        self.sides = slice(size), slice(size, None)
        self.r = np.vstack([cavities.r[:, direction] for direction in pairs])
        self.noise = np.zeros((2 * size, 2 * size, self.count), f32)
        for side, direction in zip(self.sides, pairs, strict=True):
            self.noise[side, side] = cavities.take(direction).covariance()
        counts = 1 / np.median(self.noise[0, 0])  # expected in a typical pair's first window
        self.least_dispersion = _LEAST_DISPERSION if counts > _MANY_COUNTS else 1.0

    def _by_direction(self, values: np.ndarray) -> np.ndarray:
        return np.hstack([values[side] for side in self.sides])

    def _under(self, model: PairModel, scale: float, synchronous: int, share: float) -> _Scale:
        shapes, (one, other) = self.shapes, self.sides
        visible = priors.visible_edges(shapes, model.information)
        functions, weights = shapes.two_sided_backgrounds, model.edges.weights(visible)
        covariance = functions.T * (scale * model.background / model.dispersion) @ functions
        covariance += synchronous * shapes.synchrony
        precision, log_determinant = priors.invert(self.noise, covariance)
        precision /= f32(model.dispersion)
        r = self.r - np.tile(model.mean, 2)[:, None]
        weighted = times(precision, r)
        null = np.log(share) - (log_determinant + np.einsum("ap,ap->p", weighted, r)) / 2
        typical = model.edges.typical_shape(shapes, visible)
        curves = np.vstack([shapes.curves, typical])
        information = np.hstack(
            [priors.quadratic_forms(curves, precision[s, s]) for s in self.sides]
        )
        score = curves @ self._by_direction(weighted)
        alone = priors.weigh_edges(shapes, weights, score[:-1], information[:-1])
        chances = np.log(model.edges.chances()).astype(f32)
        signed = alone.log_factors + chances[1:]
        present = np.logaddexp(*signed)
        edge = alone.mean(shapes, np.exp(signed - present))
        crossed = [
            times(precision[one, other], edge[:, self.count :]),
            times(precision[other, one], edge[:, : self.count]),
        ]
        left = score - curves @ np.hstack(crossed)
        # Two edges that meet at lag 0 are the same with time run backwards, so they are no edges.
        beside = priors.weigh_edges(
            shapes, weights * shapes.delayed[:, None], left[:-1], information[:-1]
        )
        cases = np.stack([np.full_like(present, chances[0, 0]), np.roll(present, self.count)])
        raw = np.array([[score[-1], information[-1]], [left[-1], information[-1]]])
        logs = (cases + np.tile(null, 2)).astype(f32)
        return _Scale(precision, weighted, information[:-1], (alone, beside), logs, raw)

    def weigh(self, model: PairModel) -> tuple[_Weighed, list[_Scale], np.ndarray]:
        """Also each scale, and the weights (scales × 2, signs, ...) of its cases given an edge."""
        scales = [
            self._under(model, *each)
            for each in zip(_SCALES, _SYNCHRONOUS, model.shares, strict=True)
        ]
        evidence = [case for scale in scales for case in scale.evidence]
        absent = np.concatenate([scale.logs for scale in scales])
        absent -= logsumexp(absent, 0)
        present = absent[:, None] + np.stack([case.log_factors for case in evidence])
        log_factors = logsumexp(present, 0)
        given = np.exp(present - log_factors)
        area = (given * np.stack([self.shapes.areas @ case.first for case in evidence])).sum(0)
        square = (given * np.stack([case.second for case in evidence])).sum(0)
        chances = model.edges.posterior_chances(log_factors)
        cases = np.exp(absent) * chances[0] + (given * chances[1:]).sum(1)
        score, information = np.concatenate([scale.raw for scale in scales]).transpose(1, 0, 2)
        raw = (cases * score / information).sum(0)
        variance = (cases * (1 / information + (score / information - raw) ** 2)).sum(0)
        brief = (given * np.stack([self.shapes.brief @ case.shapes for case in evidence])).sum(0)
        arrays = log_factors, area, square, raw, variance, brief
        return _Weighed(*(x.reshape(*x.shape[:-1], 2, -1) for x in arrays)), scales, given

    def relearn(self, model: PairModel, edges_too: bool) -> PairModel:
        """One EM step. The background is learned from the pairs with no edge either way."""
        found, scales, given = self.weigh(model)
        log_factors = found.log_factors.reshape(2, -1)
        chances = model.edges.posterior_chances(log_factors)
        absent = softmax(np.concatenate([scale.logs for scale in scales]), 0) * chances[0]
        null = absent[::2].reshape(len(scales), 2, -1).mean(1)
        (scatter, precision), seen, expected = np.zeros((2, len(self.r), len(self.r))), 0.0, 0.0
        for factor, scale, weight in zip(_SCALES, scales, null, strict=True):
            scatter += factor * (scale.weighted * weight) @ scale.weighted.T
            precision += factor * (scale.precision @ weight)
            noisy = times(self.noise, scale.weighted)
            seen += np.einsum("ap,ap->p", noisy, scale.weighted) @ weight
            expected += np.einsum("abp,abp->p", self.noise, scale.precision) @ weight
        fold = np.tile(np.eye(len(model.mean)), 2)
        slope = fold @ sum(s.weighted @ w for s, w in zip(scales, null, strict=True))
        bend = fold @ sum(s.precision @ w for s, w in zip(scales, null, strict=True)) @ fold.T
        bend += np.eye(len(bend)) / _MEAN_VARIANCE
        mean = model.mean + np.linalg.solve(bend, slope - model.mean / _MEAN_VARIANCE)
        functions = self.shapes.two_sided_backgrounds
        counts = null.sum(1, dtype=float) + 1
        edges = model.edges
        if edges_too:
            evidence = [case for scale in scales for case in scale.evidence]
            weights = given * chances[1:] * priors.clarity(log_factors)
            cases = list(zip(evidence, weights[:, :, None], strict=True))
            by_shape = np.sum([np.vecdot(case.shapes, weight) for case, weight in cases], 0)
            by_size = np.sum([np.vecdot(case.sizes, weight) for case, weight in cases], 0)
            visible = priors.visible_edges(self.shapes, model.information)
            edges = edges.relearn(visible, log_factors, by_shape, by_size)
        return PairModel(
            priors.relearn_background(model.background, functions, scatter, precision),
            mean.astype(f32),
            counts / counts.sum(),
            max(float(model.dispersion * (seen + 1) / (expected + 1)), self.least_dispersion),
            edges,
            np.median(scales[int(counts.argmax())].information, 1),
        )
