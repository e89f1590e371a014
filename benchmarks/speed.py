"""The time of a whole blind fit, beside peers on the same cores."""

import os
import sys
import tempfile
from collections.abc import Iterator
from functools import partial

from threadpoolctl import threadpool_limits

from benchmarks import rivals
from benchmarks.environments import call_peer
from benchmarks.measure import Timing, print_table, process_usage, run_parts, timed
from smoothbayes.inference.threads import thread_count
from smoothbayes.simulate import KnownRegression, regression_problem

TIMED_TARGETS = 8
LINEAR = [(50, 500), (300, 600), (1000, 2000)]
COUNTS = [("counts", 50, 2000), ("counts", 1000, 2000), ("rare-counts", 200, 20_000)]

_SCALED = (
    f"Scaled times were measured on {TIMED_TARGETS} targets and one thread, multiplied up to all "
    "targets, and divided by the number of threads, as if the peer used them perfectly. "
    "Errors are on those targets."
)
_FIRST_FIT = """
import numpy as np
from {module} import {estimator}
x, y = np.random.default_rng(0).normal(size=(2, 500, 50))
{estimator}().fit(x, y)
"""


def _scaled(few: Timing, problem: KnownRegression) -> Timing:
    return Timing(few.seconds * problem.y.shape[1] / TIMED_TARGETS / thread_count(), few.result)


def _adelie(problem: KnownRegression, family: str) -> Timing:
    fit = call_peer("adelie", "lasso", x=problem.x, y=problem.y[:, :TIMED_TARGETS], family=family)
    return _scaled(Timing(fit["seconds"], fit["weights"]), problem)


def _lasso(problem: KnownRegression) -> Timing:
    with threadpool_limits(1):
        few = timed(partial(rivals.lasso, problem.x, problem.y[:, :TIMED_TARGETS]))
    return _scaled(few, problem)


def _rows(problem: KnownRegression, timings: dict[str, Timing]) -> Iterator[dict]:
    samples, neurons = problem.x.shape
    for method, (seconds, weights) in timings.items():
        yield {
            "neurons × samples": f"{neurons:,} × {samples:,}",
            "method": method,
            "seconds": seconds,
            "× smoothbayes": seconds / timings["smoothbayes"].seconds,
            "error": rivals.relative_error(weights, problem.weights[:, :TIMED_TARGETS]),
        }


def linear_rows(neurons: int, samples: int) -> Iterator[dict]:
    x, y, _ = problem = regression_problem("cortex", neurons, samples)
    timings = {
        "smoothbayes": timed(partial(rivals.optimal, x, y), repeats=3),
        "RidgeCV": timed(partial(rivals.ridge, x, y, per_target=True), repeats=3),
        "LassoCV (scaled)": _lasso(problem),
        "adelie (scaled)": _adelie(problem, "gaussian"),
    }
    return _rows(problem, timings)


def count_rows(family: str, neurons: int, samples: int) -> Iterator[dict]:
    x, y, _ = problem = regression_problem(family, neurons, samples)
    timings = {
        "smoothbayes": timed(partial(rivals.optimal, x, y, noise="poisson"), repeats=2),
        "adelie (scaled)": _adelie(problem, "poisson"),
    }
    return _rows(problem, timings)


def linear() -> None:
    rows = (row for size in LINEAR for row in linear_rows(*size))
    print_table("Time to fit every neuron, cortex family", rows, _SCALED)


def counts() -> None:
    rows = (row for case in COUNTS for row in count_rows(*case))
    print_table("Time to fit every neuron, Poisson counts", rows, _SCALED)


def growth() -> None:
    def row(neurons: int, samples: int) -> dict:
        x, y, _ = regression_problem("cortex", neurons, samples)
        seconds = timed(partial(rivals.optimal, x, y), repeats=2).seconds
        return {"neurons": neurons, "samples": samples, "seconds": seconds}

    sizes = [(1000, 500), (1000, 2000), (1000, 20_000), (3000, 6000)]
    print_table("Growth with size, cortex family", (row(*size) for size in sizes))


def start() -> None:
    with tempfile.TemporaryDirectory() as kernels:

        def row(what: str, module: str, estimator: str) -> dict:
            script = _FIRST_FIT.format(module=module, estimator=estimator)
            environment = os.environ | {"NUMBA_CACHE_DIR": kernels}
            usage = process_usage([sys.executable, "-c", script], env=environment)
            return {"process": what, "seconds": usage.seconds}

        rows = [
            row("smoothbayes, the first after installing", "smoothbayes", "OptimalRegressor"),
            row("smoothbayes, any later one", "smoothbayes", "OptimalRegressor"),
            row("RidgeCV", "sklearn.linear_model", "RidgeCV"),
        ]
    print_table("A new process that fits 50 neurons × 500 samples, imports included", rows)


if __name__ == "__main__":
    run_parts(linear, counts, growth, start)
