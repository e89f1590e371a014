"""nemos's Poisson GLM of the whole population, with a weak ridge and raised-cosine filters."""

import time

import nemos
import numpy as np

BIN_SECONDS, WINDOW_BINS, FUNCTIONS = 0.002, 50, 5  # as far as the simulated couplings reach
ITERATIONS = 30


def connections(times: np.ndarray, offsets: np.ndarray, ridge: float) -> dict:
    """`scores` as [source, target]: each filter's summed coefficients, scaled like a z-score."""
    start, bins = time.process_time(), int(times.max() / BIN_SECONDS) + 1
    trains = np.split((times / BIN_SECONDS).astype(int), offsets[1:-1])
    counts = np.stack([np.bincount(t, minlength=bins).astype(np.float32) for t in trains], axis=1)
    basis = nemos.basis.RaisedCosineLogConv(FUNCTIONS, WINDOW_BINS)
    features = np.asarray(basis.compute_features(counts))[WINDOW_BINS:]
    centre, scale = features.mean(0), features.std(0)
    model = nemos.glm.PopulationGLM(
        regularizer="Ridge",
        regularizer_strength=ridge,
        solver_name="LBFGS",
        solver_kwargs={"maxiter": ITERATIONS},
    ).fit((features - centre) / scale, counts[WINDOW_BINS:])
    weights = (np.asarray(model.coef_) / scale[:, None]).reshape(len(trains), FUNCTIONS, -1)
    spikes = np.sqrt(counts.sum(0))
    return {
        "scores": weights.sum(1) * np.outer(spikes, spikes),
        "seconds": time.process_time() - start,
    }
