"""Snakemake as a child that dies with its parent, so that kill -9 leaves nothing writing."""

import signal
import sys

from snakemake.cli import main

from smoothbayes.stages.processes import exit_when_closed
from smoothbayes.stages.workers import stop_workers


def _interrupt_once(*_: object) -> None:
    """Ctrl-C comes from the terminal and from the parent. Twice would cut the cancelling short."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    stop_workers()
    raise KeyboardInterrupt


if __name__ == "__main__":
    signal.signal(signal.SIGINT, _interrupt_once)
    exit_when_closed(sys.stdin.fileno())
    main()
