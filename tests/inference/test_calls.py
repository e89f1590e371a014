import numpy as np
import pytest

from smoothbayes.inference.calls import weigh_pairs
from smoothbayes.inference.discoveries import call_edges
from smoothbayes.inference.prior import Cavities, logistic

SIZE = 150


def called(z):
    z = np.float32(z)[:, None]
    cavities = Cavities(z, np.ones_like(z), ~np.eye(SIZE, dtype=bool))
    calls = weigh_pairs(cavities, samples=10_000, directed=True, dale=True)
    return calls, call_edges(np.where(cavities.pairs, logistic(-calls.log_odds), 1), 0.05)


@pytest.mark.parametrize(("rank", "width"), [(0, 1.0), (2, 1.0), (2, 1.6)])
def test_edges_are_told_from_shared_drive_and_a_wide_null(rank, width):
    rng = np.random.default_rng(0)
    drive = rng.normal(1, 0.7, (SIZE, rank)) @ rng.normal(1, 0.7, (rank, SIZE))
    null = drive + width * rng.standard_normal((SIZE, SIZE))
    calls, significant = called(null)
    assert (calls.rank, significant.sum() <= 3) == (rank, True)
    assert calls.null_width == pytest.approx(width, rel=0.05)

    edges = (rng.random((SIZE, SIZE)) < 0.05) & ~np.eye(SIZE, dtype=bool)
    _, significant = called(null + 5 * width * edges)
    assert significant[edges].mean() > 0.85
    assert (~edges)[significant].mean() < 0.08
