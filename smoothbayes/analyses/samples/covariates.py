"""Everything but the other neurons that may drive a neuron, as one matrix."""

import numpy as np

from smoothbayes.analyses.samples.bases import bin_windows, drift_columns
from smoothbayes.analyses.samples.locked import locked_columns
from smoothbayes.analyses.samples.named import named_columns
from smoothbayes.recordings.recording import Recording
from smoothbayes.settings.samples import Covariates

# Drift and the locked response are found unasked, so they must leave most of the data alone.
_MOST_FOUND = 200
_SAMPLES_A_COLUMN = 10
_MOST_DRIFT = 80


def binned_covariates(
    recording: Recording, settings: Covariates, times: np.ndarray, step: float
) -> tuple[np.ndarray, list[str]]:
    blocks = drift_block(settings, times)
    if settings.locked:
        left = _allowance(times) - sum(block.shape[1] for block in blocks.values())
        locked = locked_columns(recording, times, step, left)
        blocks |= {f"locked to {name}": block for name, block in locked.items()}
    blocks |= named_columns(recording, settings, bin_windows(times, step), step)
    return join_blocks(blocks, len(times))


def drift_block(settings: Covariates, times: np.ndarray) -> dict[str, np.ndarray]:
    if settings.drift is None:
        return {}
    most = min(_MOST_DRIFT, _allowance(times) // 2)
    return {"drift": drift_columns(times, settings.drift, most)}


def join_blocks(blocks: dict[str, np.ndarray], samples: int) -> tuple[np.ndarray, list[str]]:
    """The columns that vary, and for each the name of its block."""
    varying = {name: block[:, np.ptp(block, axis=0) > 1e-4] for name, block in blocks.items()}
    names = [name for name, block in varying.items() for _ in range(block.shape[1])]
    return np.hstack([np.empty((samples, 0)), *varying.values()], dtype=np.float32), names


def _allowance(times: np.ndarray) -> int:
    return min(_MOST_FOUND, len(times) // _SAMPLES_A_COLUMN)
