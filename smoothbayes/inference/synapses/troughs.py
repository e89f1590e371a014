"""A sorter loses one of two spikes that overlap, which digs a trough around zero lag."""

import numpy as np

_WIDEST_SECONDS = 0.002
_FLANK_BINS = 4
_DEPTH = 0.3  # the share of coincidences that a trough is taken to keep
_EVIDENCE = 3.5  # in log likelihood


def fill_troughs(rows: np.ndarray, step: float) -> None:
    """Raise each trough in the counts (pairs, lags) to the level beside it, in place.

    A synapse needs time to act, so a dip that takes in zero lag and both its sides is none.
    """
    middle = rows.shape[1] // 2
    sides = np.stack([rows[:, middle::-1], rows[:, middle:]])
    widths = range(round(_WIDEST_SECONDS / step) + 1)
    flanks = np.array([sides[..., width + 2 :][..., :_FLANK_BINS].mean(2) for width in widths])
    # Flanks that synapses have raised must not make an ordinary centre look low.
    usual = np.minimum(flanks.mean(1), sides[..., : 6 * _FLANK_BINS].mean((0, 2)))
    evidence = np.empty(usual.shape)
    for width in widths:
        gains = (1 - _DEPTH) * usual[width, :, None] + np.log(_DEPTH) * sides[..., : width + 1]
        evidence[width] = gains[0, :, 0] + 2 * gains[..., 1:].sum(2).min(0)
    low_centre = rows[:, middle] <= 2 * _DEPTH * usual[0]
    found = np.where(low_centre & (evidence.max(0) > _EVIDENCE), evidence.argmax(0), -1)
    for width in widths:
        pairs = np.flatnonzero(found == width)
        before, after = flanks[width][:, pairs]
        # The trough may end inside the next bin, so that one is raised too.
        fill = np.repeat([before, (before + after) / 2, after], [width + 1, 1, width + 1], axis=0)
        inside = slice(middle - width - 1, middle + width + 2)
        rows[pairs, inside] = np.maximum(rows[pairs, inside], fill.T)
