"""The noise: what is left of a correlogram with no synapse, as a mixture of Gaussian processes."""

import numpy as np

from smoothbayes.inference.synapses.pairs import Pairs

CLASSES = 3  # learned ones: quiet, ordinary and lively pairs
# Further classes, for pairs with broad bumps far larger than the others', as a stimulus makes.
_BUMP_VARIANCES = np.array([4.0, 30.0, 300.0])
_SHARES = np.array([0.32, 0.32, 0.32, 0.02, 0.01, 0.01])
_LEAST_SHARE = 0.002  # no class dies out
# The kernels' scales double, from a synapse's width to the window's.
_SMOOTH_MS = (3, 6, 12, 24)
_CENTRAL_MS = ((1, 2), (2, 4), (4, 8), (8, 15))  # how smooth, and how far from zero lag
_PEAK_MS = (1, 2)  # of synchrony at zero lag, as narrow as a synapse
_HUMP_MS = (2, 4, 8)  # of common input there, which is wider
_RIPPLES_MS = ((3, 0.2), (1.5, 0.03))  # a large bump has finer ones on it, at these shares
_BANDS = 9  # rhythms about 60 Hz apart
_BAND_ENVELOPE_MS = 10  # a burst's length
_LEAST_WHITE = 0.2  # keeps the covariance invertible
_PSEUDO_PAIRS = 10  # imagined ordinary pairs, which decide where there are few
TALLEST = 5.0  # before any synapse is fitted, a taller value is taken to be one
# As shares of a peak's height: how far its own bins and its echoes stray from their prediction.
_MISFIT, _ECHO = 0.2, 0.1
_ECHO_SECONDS = 0.005  # refractory periods and bursts


class Background:
    """Each class of pairs has a covariance over lags, which is a weighted sum of kernels."""

    def __init__(
        self, pairs: Pairs, lags: np.ndarray, rows: np.ndarray, lacking: np.ndarray
    ) -> None:
        self._pairs, self._lacking = pairs, lacking
        apart = np.abs(lags[:, None] - lags)
        echo = _ECHO**2 * np.exp(-apart / _ECHO_SECONDS) + _MISFIT**2 * (apart < 1.5 * apart[0, 1])
        self._echo = echo.astype(np.float32)
        self._kernels = _kernels(lags * 1e3)
        self._weights = np.full((CLASSES, len(self._kernels)), 0.1)
        self._weights[:, 0] = 1
        self._broad = _broad(lags * 1e3)
        self._usual = self._kernels[0] + 0.3 * self._kernels[1 : 2 + len(_SMOOTH_MS)].sum(0)
        roughness = np.einsum("pl,pl->p", rows[:, 1:], rows[:, :-1])
        ranks = np.argsort(np.argsort(roughness)) * CLASSES // len(rows)
        self.membership = np.eye(len(_SHARES), dtype=np.float32)[ranks]
        self.learn(rows.clip(-TALLEST, TALLEST), rounds=20)

    def learn(self, rows: np.ndarray, rounds: int = 6) -> None:
        """Fit the classes to `rows`, which hold no known synapse, given their `membership`."""
        sample = slice(None, None, len(rows) // 50_000 + 1)
        rows, membership = rows[sample], self.membership[sample, :CLASSES].T
        scatters = np.array([(rows.T * member) @ rows for member in membership], dtype=float)
        scatters += np.multiply.outer(membership @ self._lacking[sample], self._kernels[0])
        sizes = membership.sum(1, dtype=float)
        pooled = (scatters.sum(0) + _PSEUDO_PAIRS * self._usual) / (sizes.sum() + _PSEUDO_PAIRS)
        for weights, scatter, size in zip(self._weights, scatters, sizes, strict=True):
            target = (scatter + _PSEUDO_PAIRS * pooled) / (size + _PSEUDO_PAIRS)
            weights[:] = _fit_kernels(self._kernels, weights + 1e-4, target, rounds)
        learned = np.tensordot(self._weights, self._kernels, 1)
        bumps = learned[1] + np.multiply.outer(_BUMP_VARIANCES, self._broad)
        self.covariances = np.concatenate([learned, bumps])

    def echoes(self, synapses: np.ndarray, left: np.ndarray, membership: np.ndarray) -> np.ndarray:
        """The part of what is `left` beside strong `synapses` that is theirs. All are by pair.

        Bursts and refractoriness put troughs and echoes beside a peak. Partial coherence removes
        them to first order, and the rest is noise that grows with the peak. Without this part,
        `left` has the variance of ordinary noise again.
        """
        variance, echoes = synapses**2 @ self._echo, np.zeros_like(synapses)
        strong = np.flatnonzero(variance.max(1) > 1)
        variance = variance[strong]
        total = self.covariances[membership[strong].argmax(1)]
        total += variance[:, None] * np.eye(variance.shape[1])
        rough = (1 + variance) * np.linalg.solve(total, left[strong, :, None])[..., 0]
        echoes[strong] = rough * (1 - 1 / np.sqrt(1 + variance))
        return echoes

    def log_shares(self) -> np.ndarray:
        """(pairs, classes). A class is likelier where both neurons' other pairs belong to it."""
        pairs, membership = self._pairs, self.membership
        overall = (membership.sum(0) + _PSEUDO_PAIRS * _SHARES) / (len(pairs) + _PSEUDO_PAIRS)
        overall = np.maximum(overall, _LEAST_SHARE)
        ends, twice = np.r_[pairs.first, pairs.second], np.tile(membership.T, 2)
        counts = np.column_stack([np.bincount(ends, column) for column in twice])
        totals = (counts + _PSEUDO_PAIRS * overall).astype(np.float32)
        shares = np.maximum(totals[pairs.first] - membership, 1e-6)
        shares *= np.maximum(totals[pairs.second] - membership, 1e-6) / overall
        return np.log(shares / shares.sum(1, keepdims=True))


def _fit_kernels(
    kernels: np.ndarray, weights: np.ndarray, scatter: np.ndarray, rounds: int
) -> np.ndarray:
    """Multiplicative steps towards the Gaussian maximum likelihood."""
    flat = kernels.reshape(len(kernels), -1)
    for _ in range(rounds):
        precision = np.linalg.inv(np.tensordot(weights, kernels, 1))
        ratio = flat @ (precision @ scatter @ precision).ravel() / (flat @ precision.ravel())
        weights = weights * ratio.clip(0.1, 10)
        weights[0] = max(weights[0], _LEAST_WHITE)
    return weights


def _bell(x: np.ndarray, width: float) -> np.ndarray:
    return np.exp(-0.5 * (x / width) ** 2)


def _central(lags: np.ndarray, width: float) -> np.ndarray:
    return np.outer(_bell(lags, width), _bell(lags, width))


def _broad(lags: np.ndarray) -> np.ndarray:
    """Slow swells anywhere, and a hump of any width on zero lag."""
    swells = [_bell(lags[:, None] - lags, length) for length in _SMOOTH_MS[1:]]
    swells += [share * _bell(lags[:, None] - lags, length) for length, share in _RIPPLES_MS]
    return np.sum(swells + [_central(lags, width) for width in _HUMP_MS], axis=0)


def _kernels(lags: np.ndarray) -> np.ndarray:
    """White noise first. Every kernel is unchanged by reversing time, which a synapse is not."""
    apart = lags[:, None] - lags
    # Regular firing colours the counting noise, most of all near zero lag, where bursts meet.
    bins = apart / (lags[1] - lags[0])
    bands = [
        np.cos(2 * np.pi * frequency * bins) * _bell(bins, 0.6 * _BANDS)
        for frequency in np.linspace(0, 0.5, _BANDS)
    ]
    return np.array(
        [
            np.eye(len(lags)),
            np.ones_like(apart),
            *(_bell(apart, length) for length in _SMOOTH_MS),
            *(_bell(apart, length) * _central(lags, width) for length, width in _CENTRAL_MS),
            *(_central(lags, width) for width in (0.1, *_PEAK_MS)),
            *bands,
            *(band * _central(lags, _BAND_ENVELOPE_MS) for band in bands),
        ]
    )
