"""A whole run from Python: plan the sessions, run Snakemake on the unfinished, and summarise."""

import json
import os
import signal
import subprocess
from argparse import Namespace
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from smoothbayes.errors import UserError
from smoothbayes.recordings.found import Found
from smoothbayes.report.rows import Row
from smoothbayes.results import plan
from smoothbayes.results.layout import Layout
from smoothbayes.results.publishing import publish_session
from smoothbayes.results.receipts import Receipt
from smoothbayes.results.records import Record, require_same_inputs
from smoothbayes.results.rows import has_problem
from smoothbayes.results.session import INGEST, REPORT, Job, Session
from smoothbayes.results.summary import summarise
from smoothbayes.settings import Settings
from smoothbayes.stages.layout import shipped_profile, snakefile
from smoothbayes.stages.processes import ensure_cache, python_module
from smoothbayes.stages.workers import workers
from smoothbayes.stores import write_text

_PATIENCE_S = 30  # for Snakemake to cancel its jobs after Ctrl-C
_CONCURRENT_DOWNLOADS = 4  # as in the Slurm profile
_LEAST_WAVE, _WAVE_A_CORE = 32, 8  # sessions, enough that cores seldom wait for the last one
_LOG = "snakemake.log"
# With one of these options, Snakemake is shown the finished sessions too.
_ON_ALL = "forceall forcerun targets report summary detailed_summary dag rulegraph filegraph"
# All but the source cache, which is in the home folder, where a node may not be able to write.
_SHARED = (
    "persistence input-output software-deployment software-deployment-cache sources "
    "storage-local-copies"
)


@dataclass(frozen=True)
class Execution:
    """Where jobs run. `profile` is `workstation`, `slurm`, or any profile that Snakemake finds."""

    profile: str = "workstation"
    cores: int | None = None
    snakemake_options: Sequence[str] = ()
    track: plan.Track = plan.silent


@dataclass(frozen=True)
class Result:
    """`rows` are the rows of summary.csv that this run asked for."""

    out: Path
    rows: list[Row]
    sessions_worked_on: list[str]
    unfinished: list[str]  # as Snakemake's --until leaves them

    @property
    def ok(self) -> bool:
        return not any(map(has_problem, self.rows))


class NotStarted(Exception):
    """Snakemake did what its options asked without running a job, as in a dry run."""


@contextmanager
def results_folder(settings: Settings) -> Iterator[Layout]:
    layout = Layout(Path(settings.out).expanduser().resolve())
    plan.refuse_collisions(layout)
    lock = layout.lock()
    try:
        ensure_cache(layout.work / "cache")
        yield layout
    finally:
        lock.release()


def run(settings: Settings, execution: Execution | None = None) -> Result:
    """Bring the results folder up to date with the inputs and settings."""
    if not settings.inputs:
        raise UserError("Name an input: an NWB file, a folder, a sample sheet or dandi:000021.")
    with results_folder(settings) as layout:
        found = plan.find_inputs(settings, layout)
        if not found:
            raise UserError(f"No NWB file was found in {', '.join(settings.inputs)}.")
        return run_batch(settings, found, layout, execution or Execution())


def repeat(record: Record, settings: Settings, execution: Execution) -> Result:
    """Run the very files of a record again, under the session names that they had."""
    with results_folder(settings) as layout:
        found = [Found(**item) for item in record["inputs"]]
        return run_batch(settings, found, layout, execution, record)


def run_batch(
    settings: Settings,
    found: Sequence[Found],
    layout: Layout,
    execution: Execution,
    repeated: Record | None = None,
) -> Result:
    options = _parsed(execution)
    sessions = plan.plan_sessions(settings, found, layout, execution.track)
    if repeated:
        require_same_inputs(repeated, sessions)
    plan.register(sessions, layout)
    pending = [one for one in sessions if options.whole or not plan.is_finished(one, layout)]
    pending = [plan.with_modality(session, layout) for session in pending]
    this_run, unfinished = plan.run_of(settings, sessions), list[Session]()
    waves = _waves(pending, execution, options)
    for number, wave in enumerate(waves):
        plan.save_plan(wave, this_run, layout)
        if not number and not execution.snakemake_options:
            write_text("", layout.logs / _LOG)
        label = "Running jobs" + (f", part {number + 1} of {len(waves)}" if waves[1:] else "")
        try:
            killed = _execute(layout, execution, options, label)
        except KeyboardInterrupt:
            summarise(layout, **this_run)
            raise
        left = [session for session in wave if not _is_published(session, layout)]
        if killed:
            _publish_what_there_is(left, layout)
        else:
            unfinished += left
    asked = {one.name: ("", *one.analyses) for one in sessions}
    for session in unfinished:
        del asked[session.name]
    rows = summarise(layout, **this_run)
    rows = [row for row in rows if row["analysis"] in asked.get(row["session"], ())]
    return Result(layout.out, rows, [s.name for s in pending], [s.name for s in unfinished])


def _waves(pending: list[Session], execution: Execution, options: Namespace) -> list[list[Session]]:
    """Snakemake weighs every ready job whenever one ends, which is slow among hundreds."""
    if not pending:
        return [[]] if execution.snakemake_options else []
    size = max(_LEAST_WAVE, _WAVE_A_CORE * (execution.cores or os.cpu_count() or 1))
    if options.whole or options.dryrun or not options.local:
        size = len(pending)
    return [pending[start : start + size] for start in range(0, len(pending), size)]


def _is_published(session: Session, layout: Layout) -> bool:
    receipt, work = Receipt.load(layout.receipt(session.name)), layout.work_on(session.name)
    ended = all(session.outcome(job, work) for job in (INGEST, *session.analysis_jobs, REPORT))
    return ended and receipt is not None and receipt.key == session.key(REPORT)


def _publish_what_there_is(sessions: list[Session], layout: Layout) -> None:
    """A job that was killed for good keeps Snakemake from its session's report."""
    from smoothbayes.stages.jobs import run_stage

    for session in sessions:
        work = layout.work_on(session.name)
        missing = [job for job in session.analysis_jobs if not session.outcome(job, work)]
        for analysis in (job.analysis for job in missing if job.stage == "evidence"):
            gather, judge = Job("gather", analysis), Job("judge", analysis)
            if gather not in missing:
                given = {"recording": INGEST, "gathered": gather}
                inputs = {name: [str(work / job.output)] for name, job in given.items()}
                outputs = [work / judge.output, work / judge.output.with_suffix(".d")]
                run_stage(session, judge, layout, inputs | {"evidence": []}, outputs)
        if missing:  # or else it was the report, which would kill this process as well
            run_stage(session, REPORT, layout, {}, [work / REPORT.output])
        publish_session(session, layout)


def _parsed(execution: Execution) -> Namespace:
    """What the options for Snakemake mean to the driver."""
    given, local = execution.snakemake_options, execution.profile == "workstation"
    if not given:
        return Namespace(local=local, dryrun=False, whole=False)
    from snakemake.cli import get_argument_parser

    options, unknown = get_argument_parser().parse_known_args(list(given))
    if unknown:
        raise UserError(f"Snakemake has no option {unknown[0]}. See `snakemake --help`.")
    if options.config or options.configfile or options.directory:
        raise UserError("Give settings before the `--`, with --config, --set and --out.")
    return Namespace(
        local=local and options.executor in (None, "local"),
        dryrun=options.dryrun,
        whole=any(getattr(options, name) for name in _ON_ALL.split()),
    )


def _arguments(layout: Layout, execution: Execution, options: Namespace) -> list[str]:
    shipped = shipped_profile(execution.profile)
    arguments = [
        *("--config", "out=.", f"planned={'all' if options.whole else 'unfinished'}"),
        *("--shared-fs-usage", *_SHARED.split()),
        *((f"--cores={execution.cores}",) if execution.cores else ()),
    ]
    if options.local:
        memory = int(0.9 * os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") / 1e6)
        arguments += ["--resources", f"mem_mb={memory}", f"downloads={_CONCURRENT_DOWNLOADS}"]
    return [
        *arguments,
        *(f"--snakefile={snakefile()}", f"--directory={layout.out}"),
        f"--profile={shipped if shipped.is_dir() else execution.profile}",
        # The folder's own lock dies with its process, so nothing is ever left to unlock.
        *("--keep-going", "--nolock", "--rerun-incomplete", *execution.snakemake_options),
    ]


def _execute(layout: Layout, execution: Execution, options: Namespace, label: str) -> bool:
    """Gives whether a job was killed. Without options of the user's, the output goes to a log."""
    log, events = layout.logs / _LOG, list[dict[str, Any]]()
    with ExitStack() as stack, ExitStack() as server:
        if options.local and not options.dryrun:
            server.enter_context(workers(layout))
        output = None if execution.snakemake_options else stack.enter_context(log.open("ab"))
        ours, theirs = os.pipe()
        command = [*python_module("smoothbayes.stages.engine"), str(theirs)]
        command += _arguments(layout, execution, options)
        process = stack.enter_context(
            subprocess.Popen(
                command, stdin=subprocess.PIPE, stdout=output, stderr=output, pass_fds=[theirs]
            )
        )
        os.close(theirs)
        told = map(json.loads, stack.enter_context(os.fdopen(ours)))
        try:
            _follow(told, events, execution.track if output else plan.silent, label)
            code = process.wait()
        except KeyboardInterrupt:
            process.send_signal(signal.SIGINT)  # which lets it cancel its cluster jobs
            server.close()
            with suppress(subprocess.TimeoutExpired):
                process.wait(_PATIENCE_S)
            process.kill()
            raise
    kinds = {event["event"] for event in events}
    if code and not kinds & {"job_error", "group_error"}:
        errors = [event["message"] for event in events if event["event"] == "error"]
        if output and not errors:  # it stopped before its logger began, as on an unknown profile
            errors = log.read_text(encoding="utf-8", errors="replace").splitlines()
        cause = " ".join(errors[-1].split()[-60:]) if errors else f"exit status {code}"
        raise UserError(f"Snakemake stopped: {cause} (see {log if output else 'above'})")
    if not code and "progress" not in kinds and (options.dryrun or options.whole):
        raise NotStarted
    return bool(code)


def _follow(
    told: Iterator[dict[str, Any]], events: list[dict], track: plan.Track, label: str
) -> None:
    """Gather the events, with a bar from the first one that says how many jobs there are."""

    def progress() -> Iterator[int]:
        for event in told:
            events.append(event)
            if event["event"] == "progress":
                yield event["total"]

    steps = progress()
    if total := next(steps, 0):
        for _ in track(steps, label, total - 1):
            pass
