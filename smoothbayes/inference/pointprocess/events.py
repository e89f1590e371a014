"""Spikes on a grid of ticks, and the sums over them that the likelihood needs.

A filter is constant within each of a few windows of lag. So a spike changes its targets' log rates
only at the windows' edges, and the likelihood and its gradient are exact from those moments alone.
"""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from numba import njit

# Windows widen with the lag, as synapses are sharp and slow influence is smooth.
_EDGE_SECONDS = np.array([1, 2, 3, 4, 6, 8, 11, 14, 18, 24, 36, 64, 128, 256]) / 1000
_PIECE_TICKS = 1500  # a block's log rates over so many ticks stay in the processor's cache
_CROWDED = 2  # changes a tick: nearly every tick then has one, and finding out which costs more
# Filters together change a rate by at most this much, in log units, so that nothing overflows.
MOST_DRIVE = 10.0
f32 = np.float32


def window_edges(tick: float) -> np.ndarray:
    """In ticks. The same tick has no order, so the first window starts at the next."""
    return np.unique(np.append([1, 2], np.round(_EDGE_SECONDS / tick).clip(1))).astype(np.int64)


@dataclass(frozen=True)
class Events:
    """Every spike in order of time, and the cells of time in which spikes are to be explained.

    Stretches of observed time lie further apart than the longest lag. A spike outside the cells
    still acts on those after it.
    """

    ticks: np.ndarray  # (spikes,), rising
    owners: np.ndarray  # (spikes,)
    neurons: int
    tick: float  # seconds
    starts: np.ndarray  # (cells,), in ticks
    stops: np.ndarray

    @cached_property
    def edges(self) -> np.ndarray:
        return window_edges(self.tick)

    def within(self, cells: np.ndarray) -> "Events":
        return replace(self, starts=self.starts[cells], stops=self.stops[cells])

    def of(self, neurons: np.ndarray) -> "Events":
        """Only these neurons' spikes, with the neurons numbered from 0."""
        number = np.full(self.neurons, -1, np.int32)
        number[neurons] = np.arange(len(neurons))
        owners = number[self.owners]
        kept = owners >= 0
        return replace(self, ticks=self.ticks[kept], owners=owners[kept], neurons=len(neurons))

    @cached_property
    def cells(self) -> np.ndarray:
        """Each spike's cell, or -1."""
        cell = np.searchsorted(self.starts, self.ticks, side="right") - 1
        return np.where(self.ticks < self.stops[cell], cell, -1).astype(np.int32)

    @cached_property
    def totals(self) -> np.ndarray:
        """Each neuron's spikes within the cells."""
        return np.bincount(self.owners[self.cells >= 0], minlength=self.neurons)

    @cached_property
    def spans(self) -> np.ndarray:
        """(cells, 1), in ticks."""
        return (self.stops - self.starts).astype(f32)[:, None]

    @cached_property
    def rates(self) -> np.ndarray:
        """Each neuron's spikes a tick."""
        return self.totals / (self.stops - self.starts).sum()

    @cached_property
    def pieces(self) -> np.ndarray:
        """(pieces, 5): short runs of unbroken time. Each has its first cell and the one after its
        last; then the first spike that acts on it, the first inside it, and the first after it."""
        cuts = (self.starts[1:] != self.stops[:-1]) | (np.diff(self.starts // _PIECE_TICKS) > 0)
        cells = np.r_[0, np.flatnonzero(cuts) + 1, len(self.starts)]
        starts, stops = self.starts[cells[:-1]], self.stops[cells[1:] - 1]
        spikes = np.searchsorted(self.ticks, [starts - self.edges[-1], starts, stops])
        return np.column_stack([cells[:-1], cells[1:], *spikes])

    def autocorrelograms(self) -> np.ndarray:
        """(neurons, lags): how often a spike in the cells follows one of its own by each lag."""
        return _autocorrelograms(self.ticks, self.owners, self.cells, self.neurons, self.edges[-1])


class Sweeps:
    """Sums over the events for a block of `targets`. Filters are (sources, windows, targets)."""

    def __init__(self, events: Events, targets: np.ndarray) -> None:
        self.events, self.targets = events, targets
        self.columns = np.full(events.neurons, -1)
        self.columns[targets] = np.arange(len(targets))
        self.shape = events.neurons, len(events.edges) - 1, len(targets)
        self.lanes = -(-len(targets) // 16) * 16  # whole vectors of the processor

    def counts(self) -> np.ndarray:
        """(cells, targets): the targets' spikes."""
        events, counts = self.events, np.zeros((len(self.events.starts), len(self.targets)), f32)
        columns = self.columns[events.owners]
        own = (columns >= 0) & (events.cells >= 0)
        np.add.at(counts, (events.cells[own], columns[own]), f32(1))
        return counts

    def exposure(self, filters: np.ndarray, level: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """With x = level + the filtered spikes: Σ exp(x) in each cell, and Σ x at target spikes."""
        cells = np.empty((len(self.events.starts), len(self.targets)), f32)
        return cells, self._run(_EXPOSURE, filters, level, cells)[1]

    def observed(self) -> np.ndarray:
        """The targets' spikes in each window after each source's spikes."""
        nothing = np.zeros(self.shape, f32)
        return self._run(_OBSERVED, nothing, nothing[0, 0], nothing[0])[0]

    def expected(self, filters: np.ndarray, level: np.ndarray, rates: np.ndarray) -> np.ndarray:
        """What `observed` should be, if a tick's rate is exp(x) times its cell's `rates`."""
        return self._run(_EXPECTED, filters, level, np.ascontiguousarray(rates, f32))[0]

    def _run(
        self, task: int, filters: np.ndarray, level: np.ndarray, cells: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        events, count = self.events, len(self.targets)
        padded = np.pad(filters.astype(f32), ((0, 0), (1, 1), (0, self.lanes - count)))
        sums, logs = _sweep(
            task,
            (events.ticks, events.owners, events.edges, events.starts, events.stops, events.pieces),
            self.columns,
            np.diff(padded, axis=1),
            np.pad(level.astype(f32), (0, self.lanes - count)),
            cells,
        )
        return sums[..., :count], logs[:count]


_EXPOSURE, _EXPECTED, _OBSERVED = range(3)


@njit(cache=True, fastmath=True)
def bounded_exp(x: np.float32) -> np.float32:
    """exp(x) to four digits within ±20, by squaring. Unlike libm's, it runs on vectors."""
    y = x * f32(1 / 64)
    y = f32(1) + y * (f32(1) + y * (f32(1 / 2) + y * (f32(1 / 6) + y * f32(1 / 24))))
    y = (y * y) * (y * y)
    y = (y * y) * (y * y)
    return (y * y) * (y * y)


@njit(cache=True, nogil=True, fastmath=True)
def _sweep(
    task: int,
    events: tuple,
    columns: np.ndarray,
    steps: np.ndarray,
    level: np.ndarray,
    cells: np.ndarray,
) -> tuple[np.ndarray, np.ndarray]:
    """In each piece, a row stands for the ticks from one change of the rates to the next."""
    ticks, owners, edges, starts, stops, pieces = events
    lanes, count, most = len(level), cells.shape[1], f32(MOST_DRIVE)
    longest = 0
    for piece in pieces:
        longest = max(longest, stops[piece[1] - 1] - starts[piece[0]])
    rows = np.zeros((longest + 2, lanes), f32)
    row_of, tick_of = np.zeros(longest + 1, np.int64), np.zeros(longest + 2, np.int64)
    sums, logs = np.zeros((len(steps), len(edges) - 1, lanes), f32), np.zeros(lanes)
    drive, total, rate = np.empty(lanes, f32), np.empty(lanes, f32), np.ones(lanes, f32)
    for piece in pieces:
        cell, after, first, inside, last = piece
        origin = starts[cell]
        length = stops[after - 1] - origin

        crowded = (last - first) * len(edges) > _CROWDED * length
        row_of[: length + 1] = crowded
        row_of[length] = 1
        for each in range(cell, after):
            row_of[starts[each] - origin] = 1
        if not crowded:
            for spike in range(first, last):
                for edge in edges:
                    row_of[min(max(ticks[spike] + edge - origin, 0), length)] = 1
        used = -1
        for tick in range(length + 1):
            used += row_of[tick]
            tick_of[used + 1 - row_of[tick]] = tick
            row_of[tick] = used
        rows[: used + 1] = 0

        if task == _OBSERVED:
            for spike in range(inside, last):
                if columns[owners[spike]] >= 0:
                    rows[row_of[ticks[spike] - origin] + 1, columns[owners[spike]]] += 1
            for row in range(used):
                for lane in range(lanes):
                    total[lane] = rows[row, lane]
                for lane in range(lanes):
                    rows[row + 1, lane] += total[lane]
        else:
            for spike in range(first, last):
                source, tick = owners[spike], ticks[spike] - origin
                for k in range(len(edges)):
                    row = row_of[min(max(tick + edges[k], 0), length)]
                    for lane in range(lanes):
                        rows[row, lane] += steps[source, k, lane]
            pending = inside
            for lane in range(lanes):  # as loops, since a slice's assignment is slow to compile
                drive[lane], total[lane] = level[lane], 0
            for row in range(used):
                if task == _EXPECTED and tick_of[row] + origin == starts[cell]:
                    for lane in range(count):
                        rate[lane] = cells[cell, lane]
                span, end = f32(tick_of[row + 1] - tick_of[row]), tick_of[row + 1] + origin
                for lane in range(lanes):
                    drive[lane] += rows[row, lane]
                    rows[row, lane] = total[lane]
                    gain = bounded_exp(min(max(drive[lane], -most), most))
                    total[lane] += span * rate[lane] * gain
                while task == _EXPOSURE and pending < last and ticks[pending] < end:
                    column = columns[owners[pending]]
                    if column >= 0:
                        logs[column] += min(max(drive[column], -most), most)
                    pending += 1
                if end == stops[cell]:
                    if task == _EXPOSURE:
                        for lane in range(count):
                            cells[cell, lane], total[lane] = total[lane], 0
                    cell += 1
            for lane in range(lanes):
                rows[used, lane] = total[lane]

        if task != _EXPOSURE:  # the rows now hold running totals
            for spike in range(first, last):
                source, tick = owners[spike], ticks[spike] - origin
                near = row_of[min(max(tick + edges[0], 0), length)]
                for k in range(len(edges) - 1):
                    far = row_of[min(max(tick + edges[k + 1], 0), length)]
                    for lane in range(lanes):
                        sums[source, k, lane] += rows[far, lane] - rows[near, lane]
                    near = far
    return sums, logs


@njit(cache=True, nogil=True)
def _autocorrelograms(
    ticks: np.ndarray, owners: np.ndarray, cells: np.ndarray, neurons: int, lags: int
) -> np.ndarray:
    counts = np.zeros((neurons, lags))
    latest, previous = np.full(neurons, -1, np.int32), np.empty(len(ticks), np.int32)
    for spike, owner in enumerate(owners):
        earlier = previous[spike] = latest[owner]
        latest[owner] = spike
        while cells[spike] >= 0 and earlier >= 0 and ticks[spike] - ticks[earlier] < lags:
            counts[owner, ticks[spike] - ticks[earlier]] += 1
            earlier = previous[earlier]
    return counts
