"""Telling time that was not recorded from time in which a population was silent.

Waves, network bursts and sparse populations all fall silent for long. So length alone proves
nothing: a silence must also be tied to a table's rows, or stand apart from all the others.
Each rule takes the pooled spikes inside `observed`, and returns the time to leave out.
"""

from collections.abc import Callable, Iterator
from functools import partial
from itertools import product

import numpy as np

from smoothbayes.recordings.cleaning.context import Tables
from smoothbayes.recordings.cleaning.invalid import INVALID
from smoothbayes.recordings.cleaning.reading import Reading
from smoothbayes.recordings.intervals import (
    bounds,
    contains,
    duration,
    elapsed,
    intersect,
    subtract,
    union,
)

IMPROBABLE = 40  # spikes that a silence should have held
ORDINARY = 8  # spikes that chance can withhold
STRAY_SHARE = 0.01  # of the expected spikes, which may lie in time that was not recorded
STANDS_APART = 4  # times the length of the next longest silence
MANY = 10
NOTHING = np.empty((0, 2))

Rule = Callable[[np.ndarray, np.ndarray], np.ndarray]


def infer_observed(
    reading: Reading, pooled: np.ndarray, observed: np.ndarray, tables: Tables
) -> np.ndarray:
    """`observed` without the silences that show that nothing was recorded."""
    pooled = pooled[contains(observed, pooled)]
    for reason, rule in _rules(tables):
        if len(pooled) < IMPROBABLE:
            return observed
        unobserved = intersect(rule(pooled, observed), observed)
        reason = f"{duration(unobserved):.4g} s {reason} (read.observed=declared keeps it)"
        reading.note("masked time", reason, len(unobserved))
        if len(unobserved):
            observed = subtract(observed, unobserved)
            pooled = pooled[contains(observed, pooled)]
    silences = intersect(_improbable(pooled, observed), observed)
    if duration(silences) > 0.1 * duration(observed):
        reason = (
            f"{duration(silences):.4g} s without any spike look like real silence; if they were "
            "not recorded, name the recorded time with read.observed"
        )
        reading.note("kept time", reason, len(silences))
    return observed


def reach_trial_bounds(pooled: np.ndarray, span: np.ndarray, tables: Tables) -> np.ndarray:
    """The span from the first spike to the last, widened to a trial that it only just misses."""
    slack = ORDINARY * duration(span) / len(pooled)
    edges = np.concatenate([span, *map(bounds, tables.values())])
    start, stop = span[0]
    starts, stops = edges[edges[:, 0] > start - slack, 0], edges[edges[:, 1] < stop + slack, 1]
    return np.array([[starts.min(initial=start), stops.max(initial=stop)]])


def _rules(tables: Tables) -> Iterator[tuple[str, Rule]]:
    names = sorted(set(tables) - {INVALID}, key=lambda name: (name != "trials", name))
    for name in names:
        yield f"outside {name}, where no spikes were kept", partial(_outside, bounds(tables[name]))
    # A pause among the trials would hide the pattern, and the pattern can hide a missing trial.
    yield "of population silence that is far too long", partial(_far_too_long, most=MANY - 1)
    for name in names:
        rows = bounds(tables[name])
        rows = rows[np.unique(rows[:, 0], return_index=True)[1]]
        rows = rows[np.isfinite(rows[:, 0])]
        if len(rows) > MANY:
            reason = f"of population silence that recurs at one place in {name}"
            yield reason, partial(_in_every_trial, rows)
            yield reason, partial(_in_some_trials, rows[:, 0])
    yield "of population silence that is far too long", _far_too_long


def _is_empty(windows: np.ndarray, pooled: np.ndarray, observed: np.ndarray) -> bool:
    """Whether the windows hold next to none of the many spikes that they should."""
    seconds = np.diff(elapsed(observed, windows)).sum()
    found = np.diff(np.searchsorted(pooled, windows + [1e-9, 0])).clip(0).sum()
    expected = seconds * (len(pooled) - found) / max(duration(observed) - seconds, 1e-9)
    return bool(expected > IMPROBABLE and found <= STRAY_SHARE * min(expected, 5 * len(pooled)))


def _outside(rows: np.ndarray, pooled: np.ndarray, observed: np.ndarray) -> np.ndarray:
    outside = subtract(observed, rows)
    return outside if _is_empty(outside, pooled, observed) else NOTHING


def _in_every_trial(rows: np.ndarray, pooled: np.ndarray, observed: np.ndarray) -> np.ndarray:
    """Silence from a set time after each start or stop until a set time before the next start."""
    rows = rows[max(np.searchsorted(rows[:, 0], pooled[0]) - 1, 0) :]
    rows = rows[: np.searchsorted(rows[:, 0], pooled[-1])]
    if len(rows) <= MANY:
        return NOTHING
    starts, stops, nexts = rows[:-1, 0], rows[:-1, 1], rows[1:, 0]
    anchors = [starts, stops] if np.isfinite(stops).all() else [starts]
    found = []
    for anchor, share in product(anchors, np.linspace(0.025, 0.975, 20)):
        probes = anchor + share * (nexts - anchor)
        after = np.searchsorted(pooled, probes).clip(1, len(pooled) - 1)
        windows = _common_part(_gaps_before(pooled, after), anchor, nexts, pooled, observed)
        if np.mean(windows[:, 1] > windows[:, 0]) > 0.5 and _is_empty(
            union(windows), pooled, observed
        ):
            found.append((duration(union(windows)), windows, after))
    if not found:
        return NOTHING
    _, windows, after = max(found, key=lambda candidate: candidate[0])
    return _fitted_to_each_trial(windows, pooled, after)


def _common_part(
    gaps: np.ndarray,
    anchors: np.ndarray,
    nexts: np.ndarray,
    pooled: np.ndarray,
    observed: np.ndarray,
) -> np.ndarray:
    """The window, at set times from each anchor and the next start, that nearly all gaps cover."""
    margins = np.quantile([gaps[:, 0] - anchors, nexts - gaps[:, 1]], 0.97, axis=1, method="higher")
    margins[(margins < 0) & (-margins * len(pooled) < duration(observed))] = 0  # at the bound
    return np.column_stack([anchors + margins[0], nexts - margins[1]])


def _fitted_to_each_trial(windows: np.ndarray, pooled: np.ndarray, after: np.ndarray) -> np.ndarray:
    """Where the kept time varies by trial, the gaps outrun the windows by more than chance."""
    gaps, inwards = _gaps_before(pooled, after), np.array([1, -1])
    reach = pooled[(after[:, None] + [-1 - ORDINARY, ORDINARY]).clip(0, len(pooled) - 1)]
    usual = np.maximum(np.abs(gaps - reach) / ORDINARY, 1e-9)
    varies = np.quantile((windows - gaps) * inwards / usual, 0.25, axis=0) > 1
    varies = varies & (windows[:, 1] > windows[:, 0])[:, None]
    return intersect(np.where(varies, gaps + usual * inwards, windows), gaps)


def _in_some_trials(starts: np.ndarray, pooled: np.ndarray, observed: np.ndarray) -> np.ndarray:
    """Improbable silences, if they are brief and most fall at one time after a start."""
    silences = _improbable(pooled, observed)
    silences = silences[silences[:, 0] > starts[0]]
    if len(silences) < 2 * MANY or duration(silences) > 0.25 * duration(observed):
        return NOTHING
    middles, period = silences.mean(axis=1), np.median(np.diff(starts))
    phases = np.exp(2j * np.pi * (middles - starts[np.searchsorted(starts, middles) - 1]) / period)
    return silences if abs(phases.mean()) > 0.7 else NOTHING


def _gaps_before(pooled: np.ndarray, spikes: np.ndarray) -> np.ndarray:
    """The time between each of these spikes and the one before it."""
    return np.column_stack([np.nextafter(pooled[spikes - 1], np.inf), pooled[spikes]])


def _improbable(pooled: np.ndarray, observed: np.ndarray) -> np.ndarray:
    gaps = np.diff(elapsed(observed, pooled))
    return _gaps_before(pooled, np.flatnonzero(gaps > IMPROBABLE * gaps.mean()) + 1)


def _far_too_long(pooled: np.ndarray, observed: np.ndarray, most: float = np.inf) -> np.ndarray:
    """The silences above a wide break in the distribution of their lengths."""
    events = np.r_[observed[0, 0], pooled, observed[-1, 1]]
    clock = elapsed(observed, events)
    gaps = np.diff(clock)
    longest = np.sort(gaps)[::-1][: len(gaps) // ORDINARY]
    # Among few long silences a break can be chance, so there it must be twice as wide.
    widths = np.where(np.arange(1, len(longest)) < MANY, STANDS_APART, STANDS_APART / 2)
    for count in np.flatnonzero(longest[:-1] > widths * longest[1:])[::-1] + 1:
        chosen = np.flatnonzero(gaps >= longest[count - 1])
        usual = (clock[-1] - gaps[chosen].sum()) / len(gaps)
        if count > most or (count >= MANY and not _cut_from_steady_firing(clock, chosen)):
            continue
        expected = gaps[chosen] / np.maximum(usual, _local_gap(gaps, chosen))
        # Many gaps of one kind vouch for each other.
        vouched = count >= MANY and np.median(expected) > IMPROBABLE / 2
        chosen = chosen[expected > (ORDINARY if vouched else IMPROBABLE)]
        pieces = intersect(_gaps_before(events, chosen + 1), observed)
        # A silence that spans a missing trial also takes the quiet tail of the trial before it.
        pieces = pieces[np.diff(pieces)[:, 0] > ORDINARY * usual]
        if len(pieces):
            return pieces
    return NOTHING


def _local_gap(gaps: np.ndarray, chosen: np.ndarray) -> np.ndarray:
    """The usual time between spikes on the busier side of each chosen gap."""
    others = gaps.copy()
    others[chosen] = 0
    padded = np.pad(others, IMPROBABLE, constant_values=np.inf)
    steps = np.arange(IMPROBABLE)
    sides = [padded[chosen[:, None] + steps + shift].mean(axis=1) for shift in (0, IMPROBABLE + 1)]
    return np.minimum(*sides)


def _cut_from_steady_firing(clock: np.ndarray, chosen: np.ndarray) -> bool:
    """Whether the stretches between the gaps are pieces of a recording, and not bursts or waves.

    Pieces fire as fast at their edges as in their middles, and the shorter they are, the more
    alike they must be.
    """
    starts, stops = clock[chosen[:-1] + 1], clock[chosen[1:]]
    lengths = stops - starts
    longer_than_down_states = np.median(starts[1:] - stops[:-1]) > 1.5
    irregular = 2.5 if longer_than_down_states else 5
    if np.median(lengths) < (
        0.5 if _alike(np.diff(starts)) else 1.5 if _alike(lengths) else irregular
    ):
        return False
    tenths = starts[:, None] + lengths[:, None] * np.linspace(0, 1, 11)
    profile = np.diff(np.searchsorted(clock, tenths)).sum(axis=0)
    return bool(profile[[0, -1]].min() > 0.5 * profile.mean())


def _alike(seconds: np.ndarray) -> bool:
    return bool(np.ptp(np.quantile(seconds, [0.25, 0.75])) < 0.05 * np.median(seconds))
