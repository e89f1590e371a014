"""The posterior of one direction of each pair, summed over backgrounds, shapes and sizes."""

from dataclasses import dataclass

import numpy as np
from numba import njit

from smoothbayes.inference.synapses.prior import (
    PRECISION_START,
    PRECISION_STEP,
    Z_START,
    Z_STEP,
    Prior,
)

_NEGLIGIBLE = 7.0  # in log probability
_SEARCH_COST = 6.0  # about what a synapse must gain in log likelihood to pay for its prior


@dataclass(frozen=True)
class Posterior:
    """Of a block of pairs. Amplitudes multiply shapes of unit norm."""

    log_factors: np.ndarray  # (pairs, 2): each sign's log Bayes factor against no synapse
    presence: np.ndarray  # (pairs, 2): each sign's probability
    membership: np.ndarray  # (pairs, background classes)
    shapes: np.ndarray  # (pairs, 2, shapes): each one's probability, if there is a synapse
    mean: np.ndarray  # (pairs, shapes): the expected amplitude
    square: np.ndarray  # (pairs, shapes): the expected squared amplitude
    cells: np.ndarray  # the expected number of synapses in each cell of the prior's tables


class Matcher:
    """Matched filters for every shape under every class of background."""

    def __init__(self, shapes: np.ndarray, covariances: np.ndarray, prior: Prior) -> None:
        self.covariances = covariances.astype(np.float32)
        self.precisions = np.linalg.inv(covariances).astype(np.float32)
        self.errors = np.einsum("sk,ckl,sl->cs", shapes, self.precisions, shapes, optimize=True)
        self.errors **= -0.5
        self._filters = np.ascontiguousarray(shapes.T * self.errors[:, None])
        self._log_norms = -0.5 * np.linalg.slogdet(covariances)[1].astype(np.float32)
        self._tables, self._log_shapes = prior.tables(), np.log(prior.shapes, dtype=np.float32)

    def posterior(
        self, rows: np.ndarray, log_shares: np.ndarray, log_scales: np.ndarray, odds: np.ndarray
    ) -> Posterior:
        """`log_scales` (pairs, shapes) is the amplitude of a synapse of unit size, and `odds`
        (pairs, 2) each sign's log prior odds."""
        weighted = rows @ self.precisions
        log_null = self._log_norms + log_shares - 0.5 * np.einsum("cpl,pl->pc", weighted, rows)
        log_null = np.ascontiguousarray(log_null - log_null.max(1, keepdims=True))
        z = weighted @ self._filters
        hope = log_null + np.maximum(0.5 * np.abs(z).max(2).T ** 2 - _SEARCH_COST, 0)
        hope -= hope.max(1, keepdims=True)
        viable = np.ascontiguousarray(np.maximum(hope, log_null) > -_NEGLIGIBLE)
        pairs, shapes = log_scales.shape
        result = Posterior(
            *(
                np.zeros((pairs, *shape), dtype=np.float32)
                for shape in [(2,), (2,), log_null.shape[1:], (2, shapes), (shapes,), (shapes,)]
            ),
            cells=np.zeros(self._tables.shape[:3], dtype=np.float32),
        )
        _sum_over_synapses(
            z,
            log_null,
            viable,
            (log_scales - PRECISION_START) / PRECISION_STEP + 0.5,
            -np.log(self.errors) / PRECISION_STEP,
            np.ascontiguousarray(odds),
            self.errors,
            self._log_shapes,
            self._tables,
            *vars(result).values(),
        )
        return result


@njit(cache=True, nogil=True, fastmath=True, error_model="numpy")
def _sum_over_synapses(
    z: np.ndarray,
    log_null: np.ndarray,
    viable: np.ndarray,
    pair_rows: np.ndarray,
    class_rows: np.ndarray,
    odds: np.ndarray,
    errors: np.ndarray,
    log_shapes: np.ndarray,
    tables: np.ndarray,
    log_factors: np.ndarray,
    presence: np.ndarray,
    membership: np.ndarray,
    shapes: np.ndarray,
    mean: np.ndarray,
    square: np.ndarray,
    cells: np.ndarray,
) -> None:
    """A term's row of the tables is the sum of its pair's part and its class's."""
    classes, pairs, count = z.shape
    terms, places = np.empty((2, classes, count)), np.empty((2, classes, count))
    rows, peaks, sums = np.empty((classes, count), np.int64), np.empty(2), np.empty(2)
    for pair in range(pairs):
        null = 0.0
        peaks[0] = peaks[1] = -1e30
        for kind in range(classes):
            null += np.exp(log_null[pair, kind])
            for shape in range(count * viable[pair, kind]):
                row = int(pair_rows[pair, shape] + class_rows[kind, shape])
                rows[kind, shape] = row = min(max(row, 0), tables.shape[1] - 1)
                for sign in range(2):
                    value = max(z[kind, pair, shape] * (1 - 2 * sign), Z_START)
                    place = min((value - Z_START) / Z_STEP, tables.shape[2] - 1.001)
                    low, high = (
                        tables[sign, row, int(place), 0],
                        tables[sign, row, int(place) + 1, 0],
                    )
                    term = low + (high - low) * (place - int(place)) + 0.5 * value * value
                    term += log_null[pair, kind] + log_shapes[sign, shape]
                    terms[sign, kind, shape], places[sign, kind, shape] = term, place
                    peaks[sign] = max(peaks[sign], term)
        for sign in range(2):
            sums[sign] = 0.0
            for kind in range(classes):
                for shape in range(count * viable[pair, kind]):
                    term = terms[sign, kind, shape] - peaks[sign]
                    terms[sign, kind, shape] = np.exp(np.float32(term)) if term > -9 else 0.0
                    sums[sign] += terms[sign, kind, shape]
            log_factors[pair, sign] = peaks[sign] + np.log(sums[sign] / null)
        up, down = log_factors[pair, 0] + odds[pair, 0], log_factors[pair, 1] + odds[pair, 1]
        top = max(up, down)
        either = np.exp(up - top) + np.exp(down - top)
        present = 1 / (1 + np.exp(min(-top, 60.0)) / either)
        for kind in range(classes):
            membership[pair, kind] = (1 - present) * np.exp(max(log_null[pair, kind], -40.0)) / null
        for sign in range(2):
            share = np.exp(max((down if sign else up) - top, -30.0)) / either
            presence[pair, sign] = present * share
            for kind in range(classes):
                for shape in range(count * viable[pair, kind]):
                    given = terms[sign, kind, shape] * share / sums[sign]
                    if given < 1e-5:
                        continue
                    shapes[pair, sign, shape] += given
                    chance, error = given * present, errors[kind, shape]
                    row, cell = rows[kind, shape], int(places[sign, kind, shape] + 0.5)
                    size = z[kind, pair, shape] + tables[sign, row, cell, 1] * (1 - 2 * sign)
                    membership[pair, kind] += chance
                    cells[sign, row, cell] += chance
                    mean[pair, shape] += chance * size * error
                    square[pair, shape] += (
                        chance * (size**2 + tables[sign, row, cell, 2]) * error**2
                    )
