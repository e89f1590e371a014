"""A whole run from Python: plan a batch, have Snakemake execute it, and finish it."""

import os
import re
import signal
import subprocess
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import IO

from smoothbayes.errors import UserError
from smoothbayes.recordings.inputs import Found
from smoothbayes.settings import Settings
from smoothbayes.stages.batch import Batch
from smoothbayes.stages.finishing import Result, finish
from smoothbayes.stages.inputs import Track, find_inputs, identify, silent
from smoothbayes.stages.layout import Layout, shipped_profile, snakefile
from smoothbayes.stages.planning import forced_stages, lock_folder, plan_batch
from smoothbayes.stages.processes import python_module
from smoothbayes.stages.records import Record, require_same_inputs

_STEP_DONE = re.compile(r"(\d+) of \d+ steps")
_PATIENCE_S = 30  # for Snakemake to cancel its jobs after Ctrl-C


@dataclass(frozen=True)
class Execution:
    """Where jobs run. `profile` is `workstation`, `slurm`, or any profile that Snakemake finds."""

    profile: str = "workstation"
    cores: int | None = None
    snakemake_options: Sequence[str] = ()
    track: Track = silent


class NotStarted(Exception):
    """Snakemake did what its options asked without running a job, as in a dry run."""


@contextmanager
def results_folder(settings: Settings) -> Iterator[Layout]:
    layout = Layout(Path(settings.out).expanduser().resolve())
    lock = lock_folder(layout)
    try:
        yield layout
    finally:
        lock.release()


def run(settings: Settings, execution: Execution | None = None) -> Result:
    """Bring the results folder up to date with the inputs and settings."""
    if not settings.inputs:
        raise UserError("Name an input: an NWB file, a folder, a sample sheet or dandi:000021.")
    with results_folder(settings) as layout:
        found = find_inputs(settings, layout)
        if not found:
            raise UserError(f"No NWB file was found in {', '.join(settings.inputs)}.")
        return run_batch(settings, found, layout, execution or Execution())


def repeat(record: Record, settings: Settings, execution: Execution) -> Result:
    """Run the very files of a record again, under the session names that they had."""
    found = [Found(**item) for item in record["inputs"]]
    with results_folder(settings) as layout:
        require_same_inputs(record, identify(found, layout, execution.track))
        return run_batch(settings, found, layout, execution)


def run_batch(
    settings: Settings, found: Sequence[Found], layout: Layout, execution: Execution
) -> Result:
    batch = plan_batch(settings, found, layout, _forced(execution), execution.track)
    if batch.pending or execution.snakemake_options:
        try:
            code = _execute(batch, execution)
        except KeyboardInterrupt:
            finish(batch, interrupted=True)
            raise
        if not batch.started.exists() and (code or batch.pending):
            raise _why_not_started(code, layout, execution)
    return finish(batch)


def _forced(execution: Execution) -> set[str]:
    if not execution.snakemake_options:
        return set()
    from snakemake.cli import get_argument_parser

    options, unknown = get_argument_parser().parse_known_args(list(execution.snakemake_options))
    if unknown:
        raise UserError(f"Snakemake has no option {unknown[0]}. See `snakemake --help`.")
    if options.config or options.configfile or options.directory:
        raise UserError("Give settings before the `--`, with --config, --set and --out.")
    return forced_stages(options.forceall, options.forcerun)


def _command(layout: Layout, execution: Execution) -> list[str]:
    shipped = shipped_profile(execution.profile)
    options = {
        "--snakefile": snakefile(),
        "--directory": layout.out,
        "--profile": shipped if shipped.is_dir() else execution.profile,
    }
    if execution.cores:
        options["--cores"] = execution.cores
    return [
        *python_module("smoothbayes.stages.engine"),
        *(f"{name}={value}" for name, value in options.items()),
        *("--config", "out=.", "planned=True", "--keep-going"),
        *execution.snakemake_options,
    ]


def _execute(batch: Batch, execution: Execution) -> int:
    """Snakemake's own output goes to a log, unless the user has given it options."""
    output = None if execution.snakemake_options else subprocess.PIPE
    process = subprocess.Popen(
        _command(batch.layout, execution),
        stdin=subprocess.PIPE,
        stdout=output,
        stderr=output and subprocess.STDOUT,
        env=os.environ | {"PYTHONUNBUFFERED": "1"},
    )
    with process:
        try:
            if process.stdout:
                steps = _finished_steps(process.stdout, _log(batch.layout))
                for _ in execution.track(steps, "Running jobs", len(batch.markers()) + 1):
                    pass
            return process.wait()
        except KeyboardInterrupt:
            _stop(process)
            raise


def _stop(process: subprocess.Popen) -> None:
    """Let Snakemake cancel its cluster jobs."""
    process.send_signal(signal.SIGINT)
    try:
        process.wait(_PATIENCE_S)
    except subprocess.TimeoutExpired:
        process.kill()


def _finished_steps(lines: IO[bytes], log: Path) -> Iterator[int]:
    log.parent.mkdir(exist_ok=True)
    done = 0
    with log.open("wb", buffering=0) as file:
        for line in lines:
            file.write(line)
            if match := _STEP_DONE.match(line.decode(errors="replace")):
                yield from range(done, int(match[1]))
                done = int(match[1])


def _log(layout: Layout) -> Path:
    return layout.logs / "snakemake.log"


def _why_not_started(code: int, layout: Layout, execution: Execution) -> Exception:
    if code == 0:
        return NotStarted()
    if execution.snakemake_options:
        return UserError("Snakemake could not start, for the reason above.")
    last = _log(layout).read_text(errors="replace").strip().rpartition("\n")[2]
    return UserError(f"Snakemake could not start: {last} (see {_log(layout)})")
