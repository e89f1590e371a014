"""What is to be fitted: one design, and many targets that are loaded a block at a time."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from smoothbayes.inference.design import BLOCK_TARGETS, Design, Rotated, narrow_blocks, reciprocal
from smoothbayes.inference.spectrum import Spectrum


class Responses(NamedTuple):
    """Additive `values` have been divided by `scale`. Counts come with a log-rate `offset`."""

    targets: np.ndarray
    values: np.ndarray  # (targets, samples)
    scale: np.ndarray  # (targets,)
    offset: np.ndarray | None = None  # (targets, samples)

    @staticmethod
    def join(parts: list["Responses"]) -> "Responses":
        *plain, offset = zip(*parts, strict=True)
        offsets = None if offset[0] is None else np.concatenate(offset)
        targets, values, scale = map(np.concatenate, plain)
        return Responses(targets, values, scale, offsets)

    def take(self, targets: slice, samples: np.ndarray) -> "Responses":
        values = self.values[targets].take(samples, 1)
        offset = None if self.offset is None else self.offset[targets].take(samples, 1)
        return Responses(self.targets[targets], values, self.scale[targets], offset)


@dataclass(frozen=True)
class Layout:
    """What the weights mean. Features are ordered (basis function, source)."""

    source_scale: np.ndarray  # (sources,): what its features were divided by, or 0 if constant
    bases: int = 1
    # Target t is also source t. Its own features are fitted apart from the prior, or are left out.
    own: str | None = None  # "free" or "excluded"
    own_size: float = np.inf  # the prior spread of a free own weight, in the data's units
    groups: tuple[np.ndarray, ...] = ()  # (targets, sources) codes, each a way to group pairs
    skew: np.ndarray | None = None  # (sources,): sum x**3 / sum x**2, where the targets are counts

    def pairs(self, targets: np.ndarray) -> np.ndarray:
        """(targets, sources): True where the prior applies."""
        pairs = np.tile(self.source_scale > 0, (len(targets), 1))
        if self.own:
            pairs[np.arange(len(targets)), targets] = False
        return pairs

    def gain(self, target_scale: np.ndarray) -> np.ndarray:
        """(targets, sources): what takes a standardised weight back to the data's units."""
        return np.outer(target_scale, reciprocal(self.source_scale))

    def by_basis(self, values: np.ndarray) -> np.ndarray:
        """(targets, features) as (targets, bases, sources)."""
        return values.reshape(len(values), self.bases, self.source_scale.size)


@dataclass(frozen=True)
class Problem:
    """The design's N features have a variance near 1/N."""

    design: Design
    spectrum: Spectrum
    layout: Layout
    targets: int
    responses: Callable[[np.ndarray], Responses]
    freedom: int  # samples, less the covariates that were projected out
    counts: bool = False
    intercept: bool = True

    @cached_property
    def rotated(self) -> Rotated:
        store = 20 * self.targets > self.design.samples
        return Rotated(self.design, self.spectrum.vectors, store)

    def blocks(self, targets: np.ndarray, most: int = BLOCK_TARGETS) -> list[np.ndarray]:
        return narrow_blocks(targets, self.design.samples, most)


def log_ceiling(counts: np.ndarray) -> np.ndarray:
    """(targets, 1): past any count seen, a log rate stops growing, so that nothing overflows."""
    return np.log(2 * counts.max(1, keepdims=True) + 2)
