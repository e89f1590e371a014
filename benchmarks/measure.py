"""Timing, tables and the choice of parts, for every benchmark."""

import argparse
import math
import os
import subprocess
import sys
import time
from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple


class Timing(NamedTuple):
    seconds: float
    result: Any


class Usage(NamedTuple):
    seconds: float
    peak_gb: float


def timed(work: Callable[[], Any], repeats: int = 1) -> Timing:
    """The least wall time of `repeats` calls, and the last call's result."""
    seconds = []
    for _ in range(repeats):
        start = time.perf_counter()
        result = work()
        seconds.append(time.perf_counter() - start)
    return Timing(min(seconds), result)


def process_usage(command: Sequence[str], **options: Any) -> Usage:
    """A command's wall time, and the peak resident memory of its largest process."""
    start = time.perf_counter()
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, **options) as process:
        _, status, usage = os.wait4(process.pid, 0)
    if status:
        raise subprocess.CalledProcessError(os.waitstatus_to_exitcode(status), command)
    bytes_per_unit = 1 if sys.platform == "darwin" else 1024
    return Usage(time.perf_counter() - start, usage.ru_maxrss * bytes_per_unit / 1e9)


def print_table(title: str, rows: Iterable[Mapping[str, Any]], note: str = "") -> None:
    """A Markdown table with a column for each key. Each row is printed as soon as it is made."""
    print(f"\n### {title}\n")
    columns: list[str] = []
    for row in rows:
        if not columns:
            columns = list(row)
            print("|", " | ".join(columns), "|\n" + "|---" * len(columns) + "|")
        print("|", " | ".join(_cell(row.get(column)) for column in columns), "|", flush=True)
    if note:
        print(f"\n{note}", flush=True)


def _cell(value: Any) -> str:
    if isinstance(value, str):
        return value
    if value is None or math.isnan(value):
        return "–"
    return f"{value:,.0f}" if abs(value) >= 100 else f"{value:.3g}"


def choose(names: Sequence[str]) -> list[str]:
    """The `names` given on the command line, or all of them."""
    parser = argparse.ArgumentParser()
    parser.add_argument("names", nargs="*", help=f"any of {', '.join(names)}; all by default")
    chosen = parser.parse_args().names
    for name in set(chosen) - set(names):
        parser.error(f"nothing is named {name!r}; choose from {', '.join(names)}")
    return chosen or list(names)


def run_parts(*parts: Callable[[], None]) -> None:
    """Call the functions that the command line names, or all of them."""
    named = {part.__name__: part for part in parts}
    for name in choose(list(named)):
        named[name]()


def real_data(pattern: str) -> list[Path]:
    """Matching files in the folder that SMOOTHBAYES_TEST_DATA names, and none without it."""
    folder = os.environ.get("SMOOTHBAYES_TEST_DATA")
    return sorted(Path(folder).glob(pattern)) if folder else []
