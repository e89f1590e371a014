"""The eigendecomposition of X'X, which every target shares."""

from contextlib import nullcontext
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from smoothbayes.inference.design import Design
from smoothbayes.inference.threads import threaded_blas

_LARGEST_ON_ONE_THREAD = 8000  # about a minute
_RESOLUTION = 1e-6  # float32 cannot tell a smaller share of the top eigenvalue from zero


@dataclass(frozen=True)
class Spectrum:
    """X'X = V diag(values) V', with falling values and without the null space."""

    values: np.ndarray  # (rank,)
    vectors: np.ndarray  # (features, rank)

    @cached_property
    def squares(self) -> np.ndarray:
        return self.vectors**2

    @cached_property
    def unseen(self) -> np.ndarray:
        """The share of each feature that lies in the null space."""
        share = 1 - self.squares.sum(1)
        return np.where(share > 1e-4, share, np.float32(0))

    @cached_property
    def diagonal(self) -> np.ndarray:
        return self.squares @ self.values


def decompose(design: Design) -> Spectrum:
    from scipy.linalg import eigh

    wide = design.samples < design.features
    rows = design.rows(slice(None)) if wide else np.empty(0)
    gram = rows @ rows.T if wide else design.gram()
    # SciPy keeps float32, where NumPy would compute in float64.
    with threaded_blas() if len(gram) > _LARGEST_ON_ONE_THREAD else nullcontext():
        values, vectors = eigh(gram.T, driver="evd", overwrite_a=True, check_finite=False)
    if values[-1] <= 0:  # nothing varies, and one empty mode spares every caller a special case
        return Spectrum(np.ones(1, np.float32), np.zeros((design.features, 1), np.float32))
    kept = np.flatnonzero(values > _RESOLUTION * values[-1])[::-1]
    values, vectors = values[kept], vectors[:, kept]
    if wide:
        vectors = rows.T @ vectors / np.sqrt(values)
    return Spectrum(values, np.ascontiguousarray(vectors))


def count_dominant(spectrum: Spectrum, design: Design) -> int:
    """How many modes stand above the Marchenko-Pastur edge of independent features.

    Slow features hold fewer independent samples. Their mean power spectrum says how many.
    """
    some = design.rows(slice(0, 2048))[:, :: max(design.features // 64, 1)]
    power = (np.abs(np.fft.rfft(some, axis=0)) ** 2).mean(1) + 1e-20
    slowness = max((power**2).mean() / power.mean() ** 2 / (1 + 1 / some.shape[1]), 1)
    edge = (1 + np.sqrt(slowness * design.features / design.samples)) ** 2
    count = (spectrum.values > 1.05 * edge * spectrum.values.sum() / design.features).sum()
    return min(int(count), spectrum.values.size // 2)
