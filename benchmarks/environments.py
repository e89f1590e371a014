"""Peers in environments of their own, as several need versions that conflict with ours.

A peer is `peers/NAME.txt`, its pinned requirements, and `peers/NAME.py`, its functions. These take
arrays and numbers by keyword, return a dict of them, and import nothing from smoothbayes.
"""

import hashlib
import os
import subprocess
import sys
import tempfile
import venv
from pathlib import Path
from typing import Any

import numpy as np
from filelock import FileLock

PEERS = Path(__file__).parent / "peers"

_CALL = """
import runpy, sys
import numpy as np
script, function, given, returned = sys.argv[1:]
arguments = {name: value if value.ndim else value.item() for name, value in np.load(given).items()}
np.savez(returned, **runpy.run_path(script)[function](**arguments))
"""


def peer_python(name: str) -> Path:
    """The interpreter of a peer's environment, which is built the first time that it is needed."""
    requirements = PEERS / f"{name}.txt"
    home = Path(os.environ.get("SMOOTHBAYES_PEERS", PEERS.parents[1] / ".venv-peers")).resolve()
    folder = home / f"{name}-{hashlib.sha256(requirements.read_bytes()).hexdigest()[:8]}"
    python, finished = folder / "bin" / "python", folder / "finished"
    home.mkdir(parents=True, exist_ok=True)
    with FileLock(home / f"{name}.lock"):
        if not finished.exists():
            print(f"Installing {name} in {folder}", file=sys.stderr)
            venv.create(folder, clear=True, symlinks=True, with_pip=True)
            install = ["-m", "pip", "install", "--quiet", "--disable-pip-version-check"]
            subprocess.run([python, *install, "-r", requirements], check=True, stdout=sys.stderr)
            finished.touch()
    return python


def call_peer(name: str, function: str, **arguments: Any) -> dict[str, Any]:
    """Call a peer's function in its own environment. What it prints goes to standard error."""
    with tempfile.TemporaryDirectory() as folder:
        given, returned = Path(folder, "given.npz"), Path(folder, "returned.npz")
        np.savez(given, **arguments)
        call = ["-I", "-c", _CALL, str(PEERS / f"{name}.py"), function, str(given), str(returned)]
        subprocess.run([str(peer_python(name)), *call], check=True, stdout=sys.stderr)
        with np.load(returned) as results:
            return {key: value if value.ndim else value.item() for key, value in results.items()}
