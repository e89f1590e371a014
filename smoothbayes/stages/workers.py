"""On one machine, jobs are forked from a process that has done the imports.

Importing takes longer than all the work of a small session, and would be paid by each of its
dozen jobs. A job's shell command therefore only asks this server, and waits for the answer.
"""

import atexit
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
from importlib import import_module
from pathlib import Path

from smoothbayes.stages.jobs import SessionPlan
from smoothbayes.stages.processes import exit_when_closed, python_module, thread_limits

ADDRESS = "SMOOTHBAYES_WORKERS"
_DONE = b"done"
_ANALYSES = (
    "numba",
    "scipy.optimize.elementwise",
    "smoothbayes.analyses.regression",
    "smoothbayes.analyses.synaptic",
)
_IMPORTS = {
    "ingest": ("smoothbayes.recordings.nwb",),
    "deconvolve": _ANALYSES,
    "fit": _ANALYSES,
    "gather": (*_ANALYSES, "smoothbayes.analyses.exports", "pynwb"),
    "evidence": (*_ANALYSES, "smoothbayes.analyses.evidence"),
    "report": (*_ANALYSES, "smoothbayes.report.session"),
}
_servers: list[subprocess.Popen] = []


def start_workers(stages: set[str]) -> None:
    """Serve the jobs that this process starts, for as long as it lives."""
    folder = tempfile.mkdtemp(prefix="smoothbayes-")  # which only this user can enter
    atexit.register(shutil.rmtree, folder, ignore_errors=True)
    with socket.socket(socket.AF_UNIX) as listener:
        try:
            listener.bind(f"{folder}/socket")
        except OSError:  # the path is too long for a socket, so each job imports for itself
            return
        listener.listen(socket.SOMAXCONN)
        server = subprocess.Popen(
            [*python_module("smoothbayes.stages.workers"), str(listener.fileno()), folder, *stages],
            stdin=subprocess.PIPE,
            pass_fds=[listener.fileno()],
            env=os.environ | thread_limits(1),
        )
    _servers.append(server)
    atexit.register(server.terminate)
    os.environ[ADDRESS] = f"{folder}/socket"


def stop_workers() -> None:
    """End the server and every job that it is running."""
    for server in _servers:
        if server.stdin:
            server.stdin.close()


def run_in_worker(folder: Path, name: str, threads: int) -> bool:
    """False if there is no server. Exits if the worker died."""
    with socket.socket(socket.AF_UNIX) as connection:
        try:
            connection.connect(os.environ[ADDRESS])
            request = json.dumps([str(folder.absolute()), name, threads])
            socket.send_fds(connection, [request.encode()], [sys.stderr.fileno()])
            answer = connection.recv(len(_DONE))
        except (KeyError, OSError):
            return False
    if answer != _DONE:
        sys.exit("The job ended early. If no error is shown above, it was killed, as for memory.")
    return True


class _Worker(socketserver.BaseRequestHandler):
    def handle(self) -> None:
        from threadpoolctl import threadpool_limits

        from smoothbayes.stages.execution import run_job

        request, (log,), *_ = socket.recv_fds(self.request, 65536, 1)
        folder, name, threads = json.loads(request)
        os.dup2(log, sys.stdout.fileno())
        os.dup2(log, sys.stderr.fileno())
        exit_when_closed(self.request.fileno(), sys.stdin.fileno())
        os.environ.update(thread_limits(threads))
        with threadpool_limits(threads):
            run_job(SessionPlan.load(Path(folder)), name)
        sys.stdout.flush()
        self.request.sendall(_DONE)


class _Server(socketserver.ForkingMixIn, socketserver.UnixStreamServer):
    max_children = 100_000  # Snakemake sets the limit


def _warm_up(stages: list[str]) -> None:
    modules = [module for stage in stages for module in _IMPORTS.get(stage, ())]
    common = ("xarray", "zarr", "smoothbayes.stages.execution", "smoothbayes.stages.steps")
    for module in (*common, "smoothbayes.recordings.store", *modules):
        import_module(module)
    sys.modules["xarray"].backends.list_engines()
    if "numba" in modules:  # its first compilation or cache load builds all its tables
        sys.modules["numba"].njit(lambda: 0)()
    gc.freeze()


def _serve(descriptor: int, folder: str, stages: list[str]) -> None:
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    _warm_up(stages)
    server = _Server("", _Worker, bind_and_activate=False)
    server.socket = socket.socket(fileno=descriptor)
    # No thread watches the parent here, as a process that forks must have none.
    while sys.stdin not in select.select([server, sys.stdin], [], [])[0]:
        server.handle_request()
        server.collect_children()
    shutil.rmtree(folder, ignore_errors=True)


if __name__ == "__main__":
    _serve(int(sys.argv[1]), sys.argv[2], sys.argv[3:])
