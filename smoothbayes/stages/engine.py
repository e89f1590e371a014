"""Snakemake as a child that dies with its parent, so that kill -9 leaves nothing writing."""

import sys

from snakemake.cli import main

from smoothbayes.stages.processes import exit_when_closed

if __name__ == "__main__":
    exit_when_closed(sys.stdin.fileno())
    main()
