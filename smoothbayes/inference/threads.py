"""Threads over independent pieces of work. Kernels and BLAS release the GIL.

BLAS rounds differently on different numbers of threads, and an iteration can amplify that. So BLAS
is held to one thread, and the threads that it was allowed go to whole pieces of work.
"""

from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager, contextmanager
from contextvars import ContextVar
from functools import cache
from typing import TypeVar

from threadpoolctl import ThreadpoolController

Item = TypeVar("Item")
Result = TypeVar("Result")

_allowed: ContextVar[int] = ContextVar("allowed", default=0)


@cache
def _blas() -> ThreadpoolController:
    import scipy.linalg  # noqa: F401  (its BLAS and NumPy's must be loaded to be found)

    return ThreadpoolController().select(user_api="blas")


def thread_count() -> int:
    """As many as BLAS may use, so OMP_NUM_THREADS and threadpoolctl limit both."""
    return _allowed.get() or min((library["num_threads"] for library in _blas().info()), default=1)


@contextmanager
def reproducible() -> Iterator[None]:
    """Within this block or decorated function, only `thread_map` uses several threads."""
    token = _allowed.set(thread_count())
    try:
        with _blas().limit(limits=1):
            yield
    finally:
        _allowed.reset(token)


def threaded_blas() -> AbstractContextManager:
    """For one call that is too large to leave on one thread, and cannot be split."""
    return _blas().limit(limits=thread_count())


def thread_map(function: Callable[[Item], Result], items: Iterable[Item]) -> list[Result]:
    pieces, threads = list(items), thread_count()
    if threads == 1:
        return [function(piece) for piece in pieces]
    with reproducible():
        if len(pieces) == 1:
            return [function(pieces[0])]
        with ThreadPoolExecutor(threads, initializer=_allowed.set, initargs=(1,)) as pool:
            return list(pool.map(function, pieces))
