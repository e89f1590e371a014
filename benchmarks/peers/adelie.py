"""adelie's cross-validated lasso, on one thread."""

import time

import adelie
import numpy as np

PATH = {"lmda_path_size": 20, "progress_bar": False}


def lasso(x: np.ndarray, y: np.ndarray, family: str) -> dict:
    """`family` is gaussian or poisson. Five folds of 20 penalties, as LassoCV is given."""
    x, weights = np.asfortranarray(x), []
    start = time.perf_counter()
    for target in np.ascontiguousarray(y.T):
        glm = getattr(adelie.glm, family)(target)
        folds = adelie.cv_grpnet(x, glm, min_ratio=1e-2, seed=0, **PATH)
        path = folds.lmdas[: folds.best_idx + 1]
        fit = adelie.grpnet(x, glm, lmda_path=path, early_exit=False, progress_bar=False)
        weights.append(fit.betas[-1].toarray().ravel())
    return {"weights": np.column_stack(weights), "seconds": time.perf_counter() - start}
