"""Threads over independent pieces of work. Kernels and BLAS release the GIL."""

from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from typing import TypeVar

import numpy  # noqa: F401  (its BLAS must be loaded before the controller looks for it)
from threadpoolctl import ThreadpoolController

Item = TypeVar("Item")
Result = TypeVar("Result")


@cache
def _blas() -> ThreadpoolController:
    return ThreadpoolController().select(user_api="blas")


def thread_count() -> int:
    """As many as BLAS may use, so OMP_NUM_THREADS and threadpoolctl limit both."""
    return min((library["num_threads"] for library in _blas().info()), default=1)


def alone(function: Callable[[], Result]) -> Result:
    """Run with BLAS on one thread, whose rounding does not depend on the machine's cores."""
    with _blas().limit(limits=1):
        return function()


def thread_map(function: Callable[[Item], Result], items: Iterable[Item]) -> list[Result]:
    """Each piece runs on one thread, BLAS included, so the thread count changes no result."""
    pieces, threads = list(items), thread_count()
    if threads == 1:
        return [function(piece) for piece in pieces]
    if len(pieces) == 1:
        return [alone(lambda: function(pieces[0]))]
    with _blas().limit(limits=1), ThreadPoolExecutor(threads) as pool:
        return list(pool.map(function, pieces))
