"""What moves a neuron apart from its connections: covariates, and the population's recent past.

Shared drive is not observed, but the population's spikes show it. A few sums of them, over a few
time scales, stand in for it as regressors. They change from one cell of time to the next.
"""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numba import njit
from scipy.sparse import csr_array

from smoothbayes.inference.pointprocess.curvature import Correlation
from smoothbayes.inference.pointprocess.events import Events, bounded_exp

# With fewer neurons for each mode, the modes could stand in for single sources, and hide edges.
NEURONS_A_MODE = 10
_MOST_MODES = 8  # each costs three regressors for every neuron
_MEMORY_SECONDS = np.array([0.01, 0.04, 0.16, 0.64])
_FORGOTTEN = 7  # after so many time constants a spike counts for nothing
# Prior precisions of a coefficient in log rate: spreads of 0.5 and of 0.3.
COVARIATE_RIDGE, _POPULATION_RIDGE = 4.0, 10.0
_CURVATURE_CELLS = 4000  # the Hessian only steers, so a sample of the cells will do
_CONJUGATE_STEPS, _HALVINGS = 4, 5  # few, as every round of the filters takes another step
_SETTLED = 0.02  # the mean square of the steps, in error bars, at which they stop
_CELLS_AT_ONCE = 1024  # their rates stay in the processor's cache
_LOG_RATES = (-30.0, 20.0)  # of spikes a tick, so that a trial step cannot overflow
_MOST_STEP = 3.0  # in log rate: further out, Newton's parabola says nothing of an exponential
f32 = np.float32


def population_modes(correlation: Correlation) -> np.ndarray:
    """(neurons, modes). The first counts every spike; the others pass the Marchenko-Pastur edge."""
    spread, neurons = correlation.spread, len(correlation.spread)
    rest = np.eye(neurons) - np.outer(spread, spread) / (spread @ spread)
    values, vectors = np.linalg.eigh(rest @ correlation.matrix @ rest)
    count = min(_MOST_MODES, neurons // NEURONS_A_MODE)
    above = np.flatnonzero(values > (1 + np.sqrt(neurons / correlation.samples)) ** 2)[::-1]
    others = vectors[:, above[: max(count - 1, 0)]] * (spread.mean() / spread)[:, None]
    others *= np.sign(others[np.abs(others).argmax(0), np.arange(others.shape[1])])
    return np.column_stack([np.ones(neurons), others])[:, :count].astype(f32)


@dataclass(frozen=True)
class PopulationDrive:
    """How the spikes before a moment become its regressors."""

    loadings: np.ndarray  # (neurons, modes)
    scale: np.ndarray  # (modes, memories): the typical size of each filtered sum
    centre: np.ndarray  # (terms,)
    whitening: np.ndarray  # (terms, regressors)

    @classmethod
    def learn(cls, loadings: np.ndarray, sums: np.ndarray) -> "PopulationDrive":
        scale = np.abs(sums).mean(0, dtype=float).astype(f32) + f32(1e-3)
        terms = _terms(sums, scale)
        centre = terms.mean(0, dtype=float).astype(f32)
        terms -= centre
        values, vectors = np.linalg.eigh((terms.T @ terms).astype(float) / len(terms))
        # The floor keeps the rounding of a term that hardly varies from being blown up.
        whitening = vectors / np.sqrt(values.clip(0) + 1e-3) @ vectors.T
        return cls(loadings, scale, centre, whitening.astype(f32))

    def regressors(self, sums: np.ndarray) -> np.ndarray:
        """(cells, regressors), a constant first, from `sums` (cells, modes, memories)."""
        terms = (_terms(sums, self.scale) - self.centre) @ self.whitening
        return np.column_stack([np.ones(len(terms), f32), terms])


def retention(tick: float) -> np.ndarray:
    """The share of each filtered sum that is left after a tick."""
    return np.exp(-tick / _MEMORY_SECONDS)


def steady_sums(rates: np.ndarray, loadings: np.ndarray, tick: float) -> np.ndarray:
    """(modes, memories): the filtered sums of neurons that fire evenly, at `rates` a tick."""
    return np.outer(rates @ loadings, 1 / np.expm1(tick / _MEMORY_SECONDS)).astype(f32)


def filtered_sums(events: Events, loadings: np.ndarray) -> np.ndarray:
    """(cells, modes, memories): the spikes before each cell, with exponential forgetting."""
    ages = np.arange(_FORGOTTEN * _MEMORY_SECONDS[-1] / events.tick)[:, None] * events.tick
    powers = np.exp(-ages / _MEMORY_SECONDS) * (ages < 0.99 * _FORGOTTEN * _MEMORY_SECONDS)
    return _filtered(events.ticks, events.owners, events.starts, loadings, powers)


def _terms(sums: np.ndarray, scale: np.ndarray) -> np.ndarray:
    """Rates follow the population's in proportion, so the terms are logarithmic in large sums."""
    logs = np.arcsinh(sums / scale)
    parts = logs[:, :1], logs[:, :1] ** 2, logs[:, 1:, :-1]
    return np.hstack([part.reshape(len(sums), part[0].size) for part in parts])


@njit(cache=True, nogil=True)
def _filtered(
    ticks: np.ndarray,
    owners: np.ndarray,
    moments: np.ndarray,
    loadings: np.ndarray,
    powers: np.ndarray,
) -> np.ndarray:
    modes, (oldest, memories) = loadings.shape[1], powers.shape
    sums, state = np.empty((len(moments), modes, memories), f32), np.zeros((modes, memories))
    spike, before = 0, moments[0]
    for cell, moment in enumerate(moments):
        age = min(moment - before, oldest - 1)
        for mode, memory in np.ndindex(modes, memories):
            state[mode, memory] *= powers[age, memory]
        while spike < len(ticks) and ticks[spike] < moment:
            age = min(moment - ticks[spike], oldest - 1)
            for mode, memory in np.ndindex(modes, memories):
                state[mode, memory] += loadings[owners[spike], mode] * powers[age, memory]
            spike += 1
        for mode, memory in np.ndindex(modes, memories):
            sums[cell, mode, memory] = state[mode, memory]
        before = moment
    return sums


@dataclass(frozen=True)
class DriveDesign:
    """The regressors of each cell. Covariates change only from one bin to the next."""

    population: np.ndarray  # (cells, regressors), a constant first
    covariates: csr_array  # (bins, functions)
    bins: np.ndarray  # (cells,), rising

    def within(self, cells: np.ndarray) -> "DriveDesign":
        return replace(self, population=self.population[cells], bins=self.bins[cells])

    def log_rates(self, population: np.ndarray, covariates: np.ndarray) -> np.ndarray:
        """(cells, targets), from coefficients (regressors, targets) and (functions, targets)."""
        return self.population @ population + (self.covariates @ covariates)[self.bins]

    @cached_property
    def binning(self) -> csr_array:
        """(bins, cells): sums each bin's cells."""
        cells = np.arange(len(self.bins))
        shape = self.covariates.shape[0], len(cells)
        return csr_array((np.ones(len(cells), f32), (self.bins, cells)), shape)

    @cached_property
    def sample(self) -> tuple[slice, np.ndarray]:
        """Evenly spread cells, and their regressors' products (cells, regressors²)."""
        cells = slice(None, None, -(-len(self.bins) // _CURVATURE_CELLS))
        some = self.population[cells]
        return cells, (some[:, :, None] * some[:, None]).reshape(len(some), -1)


class DriveState(NamedTuple):
    """Coefficients, and what follows from them at some exposure. The targets are last."""

    population: np.ndarray
    covariates: np.ndarray
    rates: np.ndarray  # (cells, ...): spikes a tick, before the filters act
    moments: np.ndarray  # (regressors, ...): sums over the expected spikes, their number first
    binned: np.ndarray  # (bins, ...): the expected spikes


class DriveFit:
    """A ridge Poisson regression of `counts` (cells, targets), whose exposure changes."""

    def __init__(self, design: DriveDesign, counts: np.ndarray) -> None:
        self.design = design
        self.moments = design.population.T @ counts, design.covariates.T @ (design.binning @ counts)
        self.totals = self.moments[0][0] + f32(1e-3)
        self.ridges = f32(_POPULATION_RIDGE) * (np.arange(len(self.moments[0])) > 0)[:, None]

    def constant(self, exposure: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The coefficients of each target's mean rate."""
        population, covariates = map(np.zeros_like, self.moments)
        population[0] = np.log(self.totals / exposure)
        return population, covariates

    def improve(self, start: tuple, exposure: np.ndarray, steps: int) -> DriveState:
        """Newton's steps, for the population and the covariates in turn."""
        state = self._state(start[0], start[1], exposure)
        for _ in range(steps):
            state = self._climb(state, exposure, self._population_step(state, exposure), 0)
            state = self._climb(state, exposure, 0, self._covariate_step(state))
        return state

    def _climb(
        self, start: DriveState, exposure: np.ndarray, *steps: np.ndarray | int
    ) -> DriveState:
        """Shorten each target's steps until they raise its posterior."""
        if not any(map(np.any, steps)):
            return start
        least = self.log_posterior(start) - 1e-4 * self.totals  # the sums' rounding
        size = np.ones(len(least), f32)
        for left in range(_HALVINGS, -1, -1):
            moved = start.population + size * steps[0], start.covariates + size * steps[1]
            state = self._state(*moved, exposure)
            worse = ~(self.log_posterior(state) >= least)
            if not worse.any():
                break
            size[worse] *= 0.4 * (left > 1)
        return state

    def log_posterior(self, state: DriveState) -> np.ndarray:
        """Up to a constant, as the expected counts always add up to the observed ones."""
        terms = (
            state.population * (self.moments[0] - self.ridges * state.population / 2),
            state.covariates * (self.moments[1] - COVARIATE_RIDGE * state.covariates / 2),
        )
        return np.concatenate(terms).sum(0, dtype=float)

    def _state(
        self, population: np.ndarray, covariates: np.ndarray, exposure: np.ndarray
    ) -> DriveState:
        """With the best intercept, which is in closed form."""
        design = self.design
        logs, rates = design.covariates @ covariates, np.empty_like(exposure)
        moments, binned = np.zeros_like(population), np.zeros_like(logs)
        for first in range(0, len(rates), _CELLS_AT_ONCE):
            part = slice(first, first + _CELLS_AT_ONCE)
            means = design.population[part] @ population
            _exponentiate(means, logs, design.bins[part], exposure[part], rates[part], binned)
            moments += design.population[part].T @ means
        factor = self.totals / moments[0]
        population = np.vstack([population[0] + np.log(factor), population[1:]])
        for scaled in (rates, moments, binned):
            scaled *= factor
        return DriveState(population, covariates, rates, moments, binned)

    def _population_step(self, state: DriveState, exposure: np.ndarray) -> np.ndarray:
        (cells, products), size = self.design.sample, len(self.ridges)
        weights = state.rates[cells] * exposure[cells]
        hessian = ((weights * (self.totals / weights.sum(0))).T @ products).reshape(-1, size, size)
        gradient = self.moments[0] - self.ridges * state.population - state.moments
        hessian += np.diag(self.ridges[:, 0])
        step = np.linalg.solve(hessian, gradient.T[..., None])[..., 0].T.astype(f32)
        step /= np.maximum(np.abs(self.design.population[cells] @ step).max(0) / _MOST_STEP, 1)
        return step * ((step * gradient).sum(0).max() > _SETTLED * size)

    def _covariate_step(self, state: DriveState) -> np.ndarray:
        """Conjugate gradients, so that thousands of sparse functions cost no more than a few."""
        columns, ridge = self.design.covariates, f32(COVARIATE_RIDGE)
        means = state.binned
        residual = self.moments[1] - ridge * state.covariates - columns.T @ means
        diagonal = columns.power(2).T @ means + ridge
        step, direction, previous = np.zeros_like(residual), np.zeros_like(residual), f32(1)
        for _ in range(_CONJUGATE_STEPS):
            power = (residual**2 / diagonal).sum(0) + f32(1e-20)
            if power.max() <= _SETTLED * len(residual):
                break
            direction = residual / diagonal + power / previous * direction
            bent = columns.T @ (means * (columns @ direction)) + ridge * direction
            length, previous = power / ((direction * bent).sum(0) + f32(1e-20)), power
            step += length * direction
            residual -= length * bent
        return step.clip(-_MOST_STEP, _MOST_STEP)


@njit(cache=True, nogil=True, fastmath=True)
def _exponentiate(
    means: np.ndarray,
    logs: np.ndarray,
    bins: np.ndarray,
    exposure: np.ndarray,
    rates: np.ndarray,
    binned: np.ndarray,
) -> None:
    """`means` comes in as the population's part of the log rates, and `logs` is the bins' part."""
    low, high = f32(_LOG_RATES[0]), f32(_LOG_RATES[1])
    middle, unit = (low + high) / f32(2), np.exp((low + high) / f32(2))
    for cell, row in enumerate(bins):
        for n in range(means.shape[1]):
            log = min(max(means[cell, n] + logs[row, n], low), high)
            rates[cell, n] = unit * bounded_exp(log - middle)
        for n in range(means.shape[1]):
            means[cell, n] = rates[cell, n] * exposure[cell, n]
            binned[row, n] += means[cell, n]
