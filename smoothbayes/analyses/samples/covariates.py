"""Everything but the other neurons that may drive a neuron, as one matrix."""

import numpy as np

from smoothbayes.analyses.samples.bases import bin_windows, drift_columns
from smoothbayes.analyses.samples.locked import locked_terms
from smoothbayes.analyses.samples.named import named_terms
from smoothbayes.analyses.samples.terms import Term, term_blocks
from smoothbayes.recordings.recording import Recording
from smoothbayes.settings.samples import Covariates

# Drift and the locked response are found unasked, so they must leave most of the data alone.
_MOST_FOUND = 200
_SAMPLES_A_COLUMN = 10  # so that the covariates take a tenth of the freedom at most
_MOST_DRIFT = 80  # a knot every 30 s for 40 minutes
# Those two limits grow with a recording that is longer than this, while the columns stay in 400 MB.
_USUAL_SECONDS, _MOST_VALUES = 2400, 100_000_000


def binned_covariates(
    recording: Recording, settings: Covariates, times: np.ndarray, step: float
) -> tuple[np.ndarray, list[str]]:
    drift = drift_block(settings, times)
    terms = binned_terms(recording, settings, times, step, sum(b.shape[1] for b in drift.values()))
    return join_blocks(drift | term_blocks(terms, recording, bin_windows(times, step)), len(times))


def binned_terms(
    recording: Recording, settings: Covariates, times: np.ndarray, step: float, taken: int
) -> list[Term]:
    """All but the drift, which holds for this recording alone and has `taken` columns."""
    left = _allowance(times) - taken
    locked = locked_terms(recording, times, step, left) if settings.locked else []
    return locked + named_terms(recording, settings, bin_windows(times, step), step)


def drift_block(settings: Covariates, times: np.ndarray) -> dict[str, np.ndarray]:
    if settings.drift is None:
        return {}
    most = min(int(_MOST_DRIFT * _growth(times)), _allowance(times) // 2)
    return {"drift": drift_columns(times, settings.drift, most)}


def join_blocks(blocks: dict[str, np.ndarray], samples: int) -> tuple[np.ndarray, list[str]]:
    """The columns that vary, and for each the name of its block."""
    varying = {name: block[:, np.ptp(block, axis=0) > 1e-4] for name, block in blocks.items()}
    names = [name for name, block in varying.items() for _ in range(block.shape[1])]
    return np.hstack([np.empty((samples, 0)), *varying.values()], dtype=np.float32), names


def _allowance(times: np.ndarray) -> int:
    return min(int(_MOST_FOUND * _growth(times)), len(times) // _SAMPLES_A_COLUMN)


def _growth(times: np.ndarray) -> float:
    return max(min(np.ptp(times) / _USUAL_SECONDS, _MOST_VALUES / _MOST_FOUND / len(times)), 1)
