"""What the matrix of z = r / sqrt(a) looks like where there are no edges.

Shared drive adds a part of low rank. Paths through a third neuron that finish within one bin add
multiples of products of the edges. What remains is noise, which may be wider than theory says.
"""

import numpy as np
from scipy.sparse import csr_array

_MOST_RANK = 30
_FEWEST_PAIRS = 30  # too few to learn a null from, so the theoretical one stands
_PATH_DOUBT = 4.0  # a kind of path counts only as far as its squared t statistic exceeds this
f32 = np.float32


def indirect_paths(edges: np.ndarray, directed: bool) -> list[np.ndarray]:
    """For each pair: chains, common sources, common targets and the reverse edge."""
    sparse = csr_array(edges)
    if not directed:
        return [sparse @ edges]
    reverse = np.ascontiguousarray(edges.T)
    return [sparse @ edges, sparse @ reverse, sparse.T @ edges, reverse]


def _regress(
    values: np.ndarray, terms: list[np.ndarray], weights: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Weighted least squares: the slopes, and their variances for unit noise.

    A slight ridge holds a slope that only the edges, which have no weight here, could determine.
    """
    weighted = (weights * term for term in terms)
    sums = np.array([[np.vdot(term, x) for x in (*terms, values)] for term in weighted], float)
    inverse = np.linalg.pinv(sums[:, :-1] + np.eye(len(terms)), hermitian=True)
    return inverse @ sums[:, -1], inverse.diagonal()


def _combine(slopes: np.ndarray, terms: list[np.ndarray]) -> np.ndarray:
    total = np.zeros_like(terms[0])
    for slope, term in zip(slopes, terms, strict=True):
        total += f32(slope) * term
    return total


def _neuron_factors(weights: np.ndarray, squares: np.ndarray, axis: int) -> np.ndarray:
    """Each neuron's mean square, shrunk to 1 as far as chance explains the neurons' differences."""
    count = weights.sum(axis, keepdims=True) + f32(1e-6)
    excess = (weights * squares).sum(axis, keepdims=True) / count
    excess /= np.average(excess, weights=count) + f32(1e-9)
    spread = max(np.average((excess - 1) ** 2 - 2.5 / count, weights=count**2), f32(0))
    return 1 + (excess - 1) * min(spread, f32(0.1)) / (min(spread, f32(0.1)) + 2 / count)


class Null:
    """For one basis function. `reach` is how far past Wigner's edge pure noise may go."""

    def __init__(self, z: np.ndarray, pairs: np.ndarray, reach: float) -> None:
        self.z, self.pairs = z, pairs
        self.edge = reach * (np.sqrt(z.shape).sum() + 1)  # the top singular value of unit noise
        self.low_rank, self.indirect = np.zeros_like(z), np.zeros_like(z)
        self.rank, self.width, self.largest = 0, 1.0, np.abs(z).max()
        self.learnable = pairs.sum() >= _FEWEST_PAIRS
        most = min(_MOST_RANK, min(z.shape) // 5)
        self.subspace = np.random.default_rng(0).standard_normal((z.shape[1], most), f32)
        if self.learnable:
            self.width = max(1.4826 * float(np.median(np.abs(z[pairs]))), 1.0)
        self.widths = np.full_like(z, self.width)  # for each pair; `width` is their typical size

    def residual(self) -> np.ndarray:
        return self.z - self.low_rank - self.indirect

    def private(self) -> np.ndarray:
        """What is left of z once the null has taken its part. It can only take, and never add."""
        return np.clip(self.residual(), np.minimum(self.z, 0), np.maximum(self.z, 0))

    def refit(self, null_share: np.ndarray, paths: list[np.ndarray]) -> None:
        """Fit each entry as far as it looks null."""
        if not self.learnable:
            return
        if paths:
            self._refit_indirect(null_share, paths)
        self._refit_low_rank(null_share)
        self._refit_widths(null_share)

    def _refit_widths(self, null_share: np.ndarray) -> None:
        """The null is less sure where it explains much, and for some sources and targets."""
        squares = self.residual() ** 2
        count = null_share.sum(dtype=float)
        freedom = max(count - self.rank * (sum(self.z.shape) - self.rank), 0.3 * self.pairs.sum())
        self.width = max(float(np.sqrt(np.vdot(null_share, squares) / freedom)), 1.0)
        terms = [np.ones_like(squares), self.indirect**2, np.abs(self.indirect), self.low_rank**2]
        slopes, _ = _regress(squares, terms, null_share)
        slopes = np.maximum(slopes, [0.5, 0, 0, 0])
        variance = _combine(slopes, terms)
        variance *= f32(self.width**2 * count / (np.vdot(null_share, variance) + 1e-9)) + f32(1e-9)
        for axis in (0, 1):
            variance *= _neuron_factors(null_share, squares / variance, axis)
        self.widths = np.sqrt(np.maximum(variance, 1))

    def _refit_indirect(self, null_share: np.ndarray, paths: list[np.ndarray]) -> None:
        slopes, variances = _regress(self.z - self.low_rank, paths, null_share)
        slopes *= (1 - _PATH_DOUBT * self.width**2 * variances / (slopes**2 + 1e-30)).clip(0)
        self.indirect = _combine(slopes, paths).clip(-self.largest, self.largest)

    def _refit_low_rank(self, null_share: np.ndarray) -> None:
        filled = self.low_rank + null_share * self.residual()
        for _ in range(2 if self.rank else 4):
            self.subspace = np.linalg.qr(filled.T @ (filled @ self.subspace))[0]
        left, values, right = np.linalg.svd(filled @ self.subspace, full_matrices=False)
        edge = self.width * np.sqrt(null_share.mean()) * self.edge
        self.rank = rank = int((values > edge).sum())
        shrunk = np.sqrt(values[:rank] ** 2 - edge**2).astype(f32)
        self.low_rank = (left[:, :rank] * shrunk) @ (right[:rank] @ self.subspace.T)
