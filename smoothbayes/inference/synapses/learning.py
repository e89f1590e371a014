"""Alternate between every pair's synapses and what the pairs teach about each other."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import TypeVar

import numpy as np

from smoothbayes.inference.synapses.background import Background
from smoothbayes.inference.synapses.correlograms import Trains
from smoothbayes.inference.synapses.posterior import Matcher, Posterior
from smoothbayes.inference.synapses.prior import Prior, shapes
from smoothbayes.inference.synapses.residuals import Residuals, residual_correlograms
from smoothbayes.inference.synapses.shared import LEAST_NEURONS, shared_background
from smoothbayes.inference.threads import thread_map

Result = TypeVar("Result")
_BLOCKS_AT_ONCE = 64


@dataclass(frozen=True)
class View:
    """A block of pairs in one direction, with the source's spike at lag 0."""

    block: slice
    direction: int  # 0 from the pair's first neuron to its second, and 1 back
    rows: np.ndarray  # less the shared background and the synapse that runs the other way
    posterior: Posterior


def turned(rows: np.ndarray, direction: int) -> np.ndarray:
    return rows[:, ::-1] if direction else rows


class Network:
    """The state of a fit. Pairs that are `ignored` (source, target) are taken to show nothing."""

    def __init__(self, residuals: Residuals, ignored: np.ndarray, prior: Prior) -> None:
        self.residuals, self.prior, self.pairs = residuals, prior, residuals.pairs
        self.shapes = shapes(residuals.lags, residuals.resolution)
        self.ignored = self.pairs.upper(ignored)
        # A synapse multiplies its target's rate, so its amplitude grows as the root of the count.
        middle = len(residuals.lags) // 2
        self.typical_scale = float(np.sqrt(np.quantile(residuals.level[:, middle], 0.5) + 0.375))
        self.synapses = np.zeros((2, *residuals.values.shape), dtype=np.float32)
        self.shared = np.zeros_like(residuals.values)
        self.log_factors = np.zeros((2, len(self.pairs), 2), dtype=np.float32)
        self.presence = np.zeros_like(self.log_factors)
        kinds = prior.kinds()
        self.odds = self.log_factors + np.log(kinds[:2] / kinds[2], dtype=np.float32)
        self.excitatory = np.full(self.pairs.neurons, 0.5)
        rows = self._without_synapses()
        if self.pairs.neurons >= LEAST_NEURONS:
            self.shared += rows.mean(0) / 2 + rows.mean(0)[::-1] / 2
        self.background = Background(
            self.pairs, residuals.lags, rows - self.shared, residuals.lacking
        )

    def learn(self) -> None:
        """One round: the synapses, and then the prior and the background that they imply."""
        shape_counts, cell_counts = np.zeros(()), np.zeros(())
        for by_shape, by_cell in self.sweep(_tally):
            shape_counts, cell_counts = shape_counts + by_shape, cell_counts + by_cell
        self.prior = self.prior.with_counts(shape_counts, cell_counts)
        self._learn_classes()
        rows = self._without_synapses()
        self.shared = shared_background(
            self.pairs, rows, self.shared, self.residuals.spikes, self.residuals.lacking
        )
        rows -= self.shared
        self.background.learn(rows)

    def sweep(self, read: Callable[[View, Matcher], Result]) -> Iterator[Result]:
        """Update each direction given the other, and `read` every block's posterior."""
        matcher = Matcher(self.shapes, self.background.covariances, self.prior)
        log_shares, blocks = self.background.log_shares(), self.pairs.blocks()

        def update(block: slice) -> list[Result]:
            views = (self._update(block, way, matcher, log_shares[block]) for way in range(2))
            return [read(view, matcher) for view in views]

        for start in range(0, len(blocks), _BLOCKS_AT_ONCE):
            for results in thread_map(update, blocks[start : start + _BLOCKS_AT_ONCE]):
                yield from results

    def _update(
        self, block: slice, direction: int, matcher: Matcher, log_shares: np.ndarray
    ) -> View:
        rows = turned(self.residuals.values[block] - self.shared[block], direction)
        rows = rows - self.synapses[1 - direction, block, ::-1]
        rows[self.ignored[block]] = 0
        levels = turned(self.residuals.level[block], direction) + np.float32(0.375)
        log_scales = 0.5 * np.log(levels @ (self.shapes**2).T / self.typical_scale**2)
        posterior = matcher.posterior(rows, log_shares, log_scales, self.odds[direction, block])
        self.synapses[direction, block] = posterior.mean @ self.shapes
        self.log_factors[direction, block] = posterior.log_factors
        self.presence[direction, block] = posterior.presence
        self.background.membership[block] = posterior.membership
        return View(block, direction, rows, posterior)

    def _learn_classes(self) -> None:
        factors = np.array([self.pairs.matrix(*self.log_factors[..., sign]) for sign in range(2)])
        self.prior, odds, self.excitatory = self.prior.with_classes(factors)
        for sign, matrix in enumerate(odds):
            self.odds[..., sign] = self.pairs.upper(matrix), self.pairs.upper(matrix.T)

    def _without_synapses(self) -> np.ndarray:
        rows = self.residuals.values - self.synapses[0]
        rows -= self.synapses[1, :, ::-1]
        rows[self.ignored] = self.shared[self.ignored]
        return rows


def learn_network(
    trains: Trains, events: list[np.ndarray], ignored: np.ndarray, prior: Prior, rounds: int
) -> Network:
    network = Network(residual_correlograms(trains, events), ignored, prior)
    for _ in range(rounds):
        network.learn()
    return network


def _tally(view: View, _: Matcher) -> tuple[np.ndarray, np.ndarray]:
    posterior = view.posterior
    return np.tensordot(posterior.presence.sum(1), posterior.shapes, 1), posterior.cells
