"""The error of the weights, beside tuned peers."""

import numpy as np

from benchmarks import rivals
from benchmarks.environments import call_peer
from benchmarks.measure import print_table, run_parts
from smoothbayes.simulate import regression_problem
from smoothbayes.simulate.regression import NOISES

NEURONS, SCORED = 300, 20
LINEAR = [
    ("laplace", 2),
    ("sparse", 0.5),
    ("sparse", 1),
    *((family, alpha) for family in ("cortex", "recurrent") for alpha in (0.5, 1, 2)),
]
COUNTS = [("counts", 2_000), ("rare-counts", 20_000)]
COUNT_NEURONS = 200

_NOTE = (
    "Squared error as a share of the true weights' power, on the first {} targets. "
    "smoothbayes has its defaults and is given all {} targets, from which it learns."
)


def _scored(weights: dict, truth: np.ndarray) -> dict:
    errors = {
        name: None if found is None else rivals.relative_error(found, truth)
        for name, found in weights.items()
    }
    best_peer = min(error for name, error in errors.items() if error and name != "smoothbayes")
    return errors | {"smoothbayes / best peer": errors["smoothbayes"] / best_peer}


def linear_row(family: str, alpha: float) -> dict:
    x, all_targets, truth = regression_problem(family, NEURONS, int(alpha * NEURONS))
    y, truth = all_targets[:, :SCORED], truth[:, :SCORED]
    weights = {
        "smoothbayes": rivals.optimal(x, all_targets),
        "ML": rivals.maximum_likelihood(x, y, NOISES[family]) if alpha > 1 else None,
        "MAP": rivals.laplace_map(x, y) if family == "laplace" else None,
        "RidgeCV": rivals.ridge(x, all_targets),
        "LassoCV": rivals.lasso(x, y),
        "ElasticNetCV": rivals.elastic_net(x, y),
        "adelie": call_peer("adelie", "lasso", x=x, y=y, family="gaussian")["weights"],
        "skglm": call_peer("skglm", "huber_mcp", x=x, y=y, truth=truth)["weights"],
    }
    return {"family": family, "P/N": alpha} | _scored(weights, truth)


def count_row(family: str, samples: int) -> dict:
    x, y, truth = regression_problem(family, COUNT_NEURONS, samples)
    weights = {
        "smoothbayes": rivals.optimal(x, y, noise="poisson"),
        "adelie": call_peer("adelie", "lasso", x=x, y=y[:, :SCORED], family="poisson")["weights"],
    }
    return {"family": family, "samples": samples} | _scored(weights, truth[:, :SCORED])


def linear() -> None:
    print_table(
        f"Weight error, {NEURONS} inputs",
        (linear_row(*case) for case in LINEAR),
        _NOTE.format(SCORED, NEURONS) + " ML and MAP are given the true distributions. ML needs "
        "P above N, and MAP a prior with a density, which a sparse one lacks. skglm is a Huber "
        "loss with MCP, with its three parameters tuned on the true weights.",
    )


def counts() -> None:
    print_table(
        f"Weight error with Poisson counts, {COUNT_NEURONS} inputs",
        (count_row(*case) for case in COUNTS),
        _NOTE.format(SCORED, COUNT_NEURONS) + " adelie is a cross-validated Poisson lasso.",
    )


if __name__ == "__main__":
    run_parts(linear, counts)
