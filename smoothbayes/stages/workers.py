"""On one machine, jobs are forked from a process that has done the imports.

Importing takes longer than all the work of a small session, and would be paid by each of its
dozen jobs. A job's shell command therefore only asks this server, and waits for the answer.
"""

import gc
import json
import os
import select
import shutil
import signal
import socket
import socketserver
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from importlib import import_module

from smoothbayes.results.layout import Layout
from smoothbayes.stages.processes import (
    DONE,
    WORKERS,
    ensure_cache,
    exit_when_closed,
    python_module,
    thread_limits,
)

_LONGEST_ADDRESS = 100  # bytes in the path of a socket
_OUR_IMPORTS = (
    "recordings.store recordings.nwb analyses.exports analyses.regression.controls report.session "
    "report.index stages.jobs analyses.nwb_export analyses.controls.verdict"
)
_LIBRARIES = ("scipy.optimize.elementwise", "scipy.stats", "numba.typed", "pynwb", "threadpoolctl")


@contextmanager
def workers(layout: Layout) -> Iterator[None]:
    """Serve the jobs that this process starts. They end with the block, or with the process."""
    ensure_cache(layout.work / "cache")
    # Only this user can enter the folder.
    with tempfile.TemporaryDirectory(prefix="smoothbayes-") as folder:
        address = f"{folder}/socket"
        if len(os.fsencode(address)) > _LONGEST_ADDRESS:  # each job then imports for itself
            yield
            return
        with socket.create_server(address, family=socket.AF_UNIX, backlog=socket.SOMAXCONN) as door:
            command = [*python_module("smoothbayes.stages.workers"), str(door.fileno()), folder]
            env = os.environ | thread_limits(1)
            server = subprocess.Popen(
                command, stdin=subprocess.PIPE, pass_fds=[door.fileno()], env=env
            )
        with server:
            os.environ[WORKERS] = address
            try:
                yield
            finally:
                del os.environ[WORKERS]
                server.terminate()


class _Worker(socketserver.StreamRequestHandler):
    def handle(self) -> None:
        from threadpoolctl import threadpool_limits

        from smoothbayes.stages.jobs import run

        _, (log,), *_ = socket.recv_fds(self.request, 1, 1)
        directory, stage, threads, request = json.loads(self.rfile.readline())
        os.dup2(log, sys.stdout.fileno())
        os.dup2(log, sys.stderr.fileno())
        exit_when_closed(self.request.fileno(), sys.stdin.fileno())
        os.chdir(directory)
        os.environ.update(thread_limits(threads))
        with threadpool_limits(threads) if threads > 1 else nullcontext():
            run(stage, request)
        sys.stdout.flush()
        self.request.sendall(DONE)


class _Server(socketserver.ForkingMixIn, socketserver.UnixStreamServer):
    max_children = 100_000  # Snakemake sets the limit


def _warm_up() -> None:
    """Do once, before the first fork, what each job would otherwise do for itself."""
    import numba
    import xarray

    from smoothbayes.analyses.kinds import KINDS
    from smoothbayes.report.figures import style
    from smoothbayes.report.pages import compile_templates
    from smoothbayes.results.records import package_versions

    ours = [f"smoothbayes.{name}" for name in _OUR_IMPORTS.split()]
    for module in (*ours, *(kind.module for kind in KINDS.values()), *_LIBRARIES):
        import_module(module)
    package_versions()
    xarray.backends.list_engines()
    numba.njit(lambda: 0)()  # the first compilation builds all its tables
    compile_templates()
    with style.styled():  # the first figure loads the fonts, and the parser of mathematics
        figure, (axes,) = style.panels(1)
        axes.set(xscale="log", title="Title")
        style.svg_of(figure)
    gc.freeze()


def _serve(descriptor: int, folder: str) -> None:
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    _warm_up()
    server = _Server("", _Worker, bind_and_activate=False)
    server.socket = socket.socket(fileno=descriptor)
    # No thread watches the parent here, as a process that forks must have none.
    while sys.stdin not in select.select([server, sys.stdin], [], [])[0]:
        server.handle_request()
        server.collect_children()
    shutil.rmtree(folder, ignore_errors=True)


if __name__ == "__main__":
    _serve(int(sys.argv[1]), sys.argv[2])
