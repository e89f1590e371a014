"""The dictionaries that a filter is built from: the shapes of edges, and smooth backgrounds."""

from dataclasses import dataclass
from functools import cache, cached_property

import numpy as np

from smoothbayes.inference.pointprocess.events import window_edges

# Delay and decay in ms, and the height of a slow tail. Synapses start after a conduction delay and
# are brief; slow influence starts early; and a synapse may have a fast and a slow receptor.
_FAST = [(d, t, 0) for d in (0.5, 1.5, 2.5, 4, 6, 9, 12, 16) for t in (1, 2.5, 6)]
_SLOW = [(d, t, 0) for d in (1.2, 5) for t in (15, 40, 100)]
_BOTH = [(d, 3, tail) for d in (0.5, 1.5, 3) for tail in (0.1, 0.3)]
_TAIL_MS, _LONGEST_RISE_MS = 50, 1.7
_BACKGROUND_MS = (1, 4, 10, 25, 60, 150, 1000)
_BUMP_MS = (5, 10, 18, 32, 56, 100, 180)
_BUMP_WIDTH = 0.45  # in log lag, so that neighbouring bumps overlap by half
# A size is the peak change of rate that a shape 1 ms wide would need to be seen as well.
SIZES = 0.1 * 1.6 ** np.arange(14)
SIZE_WIDTH = 0.2  # the spread of each size, as a share of it, so that neighbours overlap
DEEPEST = 0.95  # inhibition cannot take more than the whole rate
_SYNCHRONY_SIZE = 10.0  # as `SIZES` count: above most synapses
_NOTCH = 0.3  # of a shape's peak, at the first lag
# Synapses are looked for up to this lag, so a brief shape has at most this share beyond it.
_BRIEF_MS, _LATE_SHARE = 30, 0.2
_SUBDIVISIONS = 10
f32 = np.float32


@dataclass(frozen=True)
class Shapes:
    """For one tick. An edge multiplies its target's rate by 1 + amplitude × shape."""

    tick: float

    @cached_property
    def edges(self) -> np.ndarray:
        return window_edges(self.tick)

    @cached_property
    def widths(self) -> np.ndarray:
        """(windows,), in ms."""
        return np.diff(self.edges) * self.tick * 1000

    @cached_property
    def _lags(self) -> np.ndarray:
        """Finely spaced ms. A whole number of ticks stands for the lags around it."""
        fine = np.arange((self.edges[-1] - 1) * _SUBDIVISIONS)
        return ((fine + 0.5) / _SUBDIVISIONS + 0.5) * self.tick * 1000

    def _by_window(self, curves: list[np.ndarray]) -> np.ndarray:
        """(curves, windows): means, with a peak of 1."""
        means = np.add.reduceat(curves, (self.edges[:-1] - 1) * _SUBDIVISIONS, 1) / self.widths
        means /= means.max(1, keepdims=True) + 1e-300
        return np.where(means > 1e-3, means, 0).astype(f32)

    @cached_property
    def curves(self) -> np.ndarray:
        """(shapes, windows): a quick rise, then a decay. A coarse clock has fewer shapes."""
        curves = []
        for delay, decay, tail in _FAST + _SLOW + _BOTH:
            if delay + 3 * decay > min(self.tick * 1000, _TAIL_MS):
                since = (self._lags - delay).clip(0)
                fall = np.exp(-since / decay) + tail * np.exp(-since / _TAIL_MS)
                curves.append(fall * -np.expm1(-since / min(np.sqrt(decay / 2), _LONGEST_RISE_MS)))
        return self._by_window(curves)

    @cached_property
    def areas(self) -> np.ndarray:
        return (self.curves @ self.widths).astype(f32)

    @cached_property
    def norms(self) -> np.ndarray:
        return np.sqrt(self.curves**2 @ self.widths)

    @cached_property
    def amplitudes(self) -> np.ndarray:
        """(signs, shapes, sizes), excitatory first."""
        peaks = SIZES / self.norms[:, None]
        return np.stack([peaks, DEEPEST * np.expm1(-peaks)]).astype(f32)

    @cached_property
    def backgrounds(self) -> np.ndarray:
        """(functions, windows): smooth curves that chance and hidden causes add to a filter."""
        decays = [np.exp(-self._lags / ms) for ms in _BACKGROUND_MS]
        bumps = [np.exp(-0.5 * (np.log(self._lags / ms) / _BUMP_WIDTH) ** 2) for ms in _BUMP_MS]
        return self._by_window(decays + bumps)

    @cached_property
    def two_sided_backgrounds(self) -> np.ndarray:
        """(functions, 2 × windows): each curve alike in a pair's two directions, then opposite.

        The earliest bump is never opposite, as it would then be a synapse by another name.
        """
        even, odd = self.backgrounds, np.delete(self.backgrounds, len(_BACKGROUND_MS), 0)
        return np.block([[even, even], [odd, -odd]])

    @cached_property
    def synchrony(self) -> np.ndarray:
        """(2 × windows, 2 × windows): the covariance of a peak that is alike both ways."""
        functions = np.tile(self.backgrounds, 2)
        return functions.T * (_SYNCHRONY_SIZE**2 / (self.backgrounds**2 @ self.widths)) @ functions

    @cached_property
    def brief(self) -> np.ndarray:
        """(shapes,): 1 for those that are all but over within a synapse's lags."""
        late = self.edges[:-1] * self.tick * 1000 >= _BRIEF_MS
        return (self.curves @ (late * self.widths) < _LATE_SHARE * self.areas).astype(f32)

    @cached_property
    def delayed(self) -> np.ndarray:
        """(shapes,): which start late enough that two of them, face to face, leave a notch."""
        return self.curves[:, 0] < _NOTCH


shapes_for = cache(Shapes)
