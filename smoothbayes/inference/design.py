"""A design matrix X (samples, features), seen only through products."""

from collections.abc import Callable, Iterator

import numpy as np

from smoothbayes.inference.threads import thread_count, thread_map

BLOCK_TARGETS, BLOCK_VALUES = 128, 2**23
_CHUNK_VALUES, _STORED_VALUES = 2**20, 2**25

Rows = slice | np.ndarray


def narrow_blocks(targets: np.ndarray, samples: int, most: int = BLOCK_TARGETS) -> list[np.ndarray]:
    """`targets` in even blocks, which are narrower where the samples are many."""
    size = min(max(BLOCK_VALUES // samples, 4), most)
    return np.array_split(targets, -(-len(targets) // size))


def row_dot(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """(targets, 1): the dot product of each pair of rows."""
    return np.vecdot(first, second)[:, None]


def reciprocal(scale: np.ndarray) -> np.ndarray:
    """1 / scale, and 0 for the scale of 0 that marks a constant column."""
    return np.divide(1, scale, out=np.zeros(scale.size), where=scale > 0)


class Design:
    """`rows(span)` builds a few float32 rows at a time, so that X need never exist whole.

    The other operand of each product has a row for each target.
    """

    def __init__(self, rows: Callable[[Rows], np.ndarray], samples: int, features: int) -> None:
        self.rows, self.samples, self.features = rows, samples, features
        self.matrix: np.ndarray | None = None

    @classmethod
    def dense(cls, matrix: np.ndarray) -> "Design":
        design = cls(matrix.__getitem__, *matrix.shape)
        design.matrix = matrix
        return design

    def spans(self) -> Iterator[slice]:
        size = max(_CHUNK_VALUES // max(self.features, 1), 1024)
        return (slice(start, start + size) for start in range(0, self.samples, size))

    def gram(self) -> np.ndarray:
        """X'X."""
        gram = np.zeros((self.features, self.features), np.float32)
        spans, batch = list(self.spans()), thread_count()
        for first in range(0, len(spans), batch):
            for part in thread_map(self._span_gram, spans[first : first + batch]):
                gram += part
        return gram

    def _span_gram(self, span: slice) -> np.ndarray:
        rows = self.rows(span)
        return rows.T @ rows

    def skew(self) -> np.ndarray:
        """Each feature's sum of cubes over its sum of squares."""
        squares, cubes = np.zeros((2, self.features))
        for rows in map(self.rows, self.spans()):
            squared = rows * rows
            squares += squared.sum(0)
            cubes += np.einsum("pn,pn->n", squared, rows)
        return cubes / (squares + 1e-30)

    def times(self, weights: np.ndarray) -> np.ndarray:
        """(targets, samples): X w for each row w."""
        result = np.empty((len(weights), self.samples), np.float32)
        for span in self.spans():
            np.matmul(weights, self.rows(span).T, out=result[:, span])
        return result

    def correlate(self, values: np.ndarray, squared: bool = False) -> np.ndarray:
        """(targets, features): X'h for each row h, or the same with X's entries `squared`."""
        result = np.zeros((len(values), self.features), np.float32)
        for span in self.spans():
            rows = self.rows(span)
            result += values[:, span] @ (rows * rows if squared else rows)
        return result

    def stored(self, always: bool = False) -> "Design":
        """The same design, with its rows built once if they are few enough to keep."""
        if self.samples * self.features > _STORED_VALUES and not always:
            return self
        matrix = np.empty((self.samples, self.features), np.float32)
        thread_map(lambda span: np.copyto(matrix[span], self.rows(span)), self.spans())
        return Design.dense(matrix)

    def scaled(self, factors: np.ndarray) -> "Design":
        """Each feature times its factor. A stored matrix is changed in place, as it may be huge."""
        if self.matrix is None:
            return Design(lambda span: self.rows(span) * factors, self.samples, self.features)
        self.matrix *= factors
        return self

    def take(self, samples: np.ndarray) -> "Design":
        return Design(lambda span: self.rows(samples[span]), samples.size, self.features)


class Rotated:
    """X V. Storing it pays when many targets will use it, and X itself is stored."""

    def __init__(self, design: Design, vectors: np.ndarray, store: bool) -> None:
        self.design, self.vectors = design, vectors
        self.stored = store and design.matrix is not None
        if self.stored:
            rows = Design(
                lambda span: design.rows(span) @ vectors, design.samples, vectors.shape[1]
            )
            self.design = rows.stored(always=True)

    def times(self, weights: np.ndarray) -> np.ndarray:
        return self.design.times(weights if self.stored else weights @ self.vectors.T)

    def correlate(self, values: np.ndarray) -> np.ndarray:
        sums = self.design.correlate(values)
        return sums if self.stored else sums @ self.vectors
