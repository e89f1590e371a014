"""Deciding which jobs are out of date, from keys and never from dates."""

import time
from collections.abc import Collection, Sequence
from pathlib import Path
from typing import Any

from filelock import BaseFileLock, FileLock, Timeout

from smoothbayes.errors import UserError
from smoothbayes.recordings.addresses import is_remote
from smoothbayes.recordings.inputs import Found
from smoothbayes.settings import Settings
from smoothbayes.stages import keys
from smoothbayes.stages.batch import Batch
from smoothbayes.stages.inputs import Track, identify, session_settings, silent
from smoothbayes.stages.jobs import Input, Job, Outcome, SessionPlan, job_name
from smoothbayes.stages.layout import Layout
from smoothbayes.stages.records import package_versions, record_of
from smoothbayes.stages.resources import group_of
from smoothbayes.stages.summary import kept_rows, ledger_entry, read_ledger, report_key
from smoothbayes.stores import remove, write_json


def lock_folder(layout: Layout) -> BaseFileLock:
    """Keep other runs out while the lock lives. The system frees it when its process dies."""
    layout.work.mkdir(parents=True, exist_ok=True)
    lock = FileLock(layout.work / "lock")
    try:
        lock.acquire(timeout=0.5)
    except Timeout:
        raise UserError(
            f"Another run is using {layout.out}. Wait for it to end, or choose another folder."
        ) from None
    return lock


def plan_batch(
    settings: Settings,
    found: Sequence[Found],
    layout: Layout,
    redo: Collection[str] = (),
    track: Track = silent,
) -> Batch:
    """Plan what is out of date, and all jobs of the stages in `redo`. The caller holds the lock."""
    each_settings = [session_settings(settings, item) for item in found]
    inputs = identify(found, layout, track)
    batch, ledger = _new_batch(layout), read_ledger(layout)
    pending, finished = {}, {}
    for source, own_settings in zip(inputs, each_settings, strict=True):
        plan = _session_plan(batch.folder, source, own_settings, ledger)
        _find_pending(plan, redo)
        if plan.pending:
            plan.save()
            pending[plan.session] = plan.pending
        else:
            finished[plan.session] = ledger_entry(plan)
    record = record_of(settings, found, inputs)
    contents = {"pending": pending, "finished": finished, "record": record}
    write_json(contents, batch.folder / "batch.json")
    return batch


def forced_stages(force_all: bool, rules: Collection[str] | None) -> set[str]:
    """The stages behind Snakemake's --forceall and --forcerun. A module prefixes rule names."""
    named = {str(rule).rpartition("_")[2] for rule in rules or ()}
    return {stage for stage in keys.STAGES if force_all or stage in named}


def _new_batch(layout: Layout) -> Batch:
    if layout.batches.exists():
        for folder in layout.batches.iterdir():
            remove(folder)
    return Batch(layout.batches / str(time.time_ns()))


def _session_plan(
    batch: Path, source: Input, settings: Settings, ledger: dict[str, Any]
) -> SessionPlan:
    chosen = settings.chosen_analyses()
    values = settings.model_dump(mode="json", include={"read", "dandi", "workflow"})
    values["analyses"] = {name: item.model_dump(mode="json") for name, item in chosen.items()}
    covariates = [item.covariates for item in chosen.values() if hasattr(item, "covariates")]
    series = sorted({name for item in covariates for name in item.series_names()})
    recording = keys.recording_key(source.digest, values["read"])
    synaptic = [name for name, item in chosen.items() if item.kind == "synaptic"]
    return SessionPlan(
        folder=batch / source.session,
        input=source,
        settings=values,
        series=series,
        recording_key=recording,
        spikes_only=[] if settings.run else synaptic,
        jobs=keys.session_jobs(recording, series, values),
        kept_rows=kept_rows(ledger.get(source.session), recording, chosen),
        versions=package_versions(),
    )


def _find_pending(plan: SessionPlan, redo: Collection[str]) -> None:
    """Fill in `pending` and `settled`. A job in neither has nothing to work on."""
    for name, job in plan.jobs.items():
        if _is_ruled_out(plan, job):
            continue
        redone = job.stage in redo or _follows_new_work(plan, job)
        outcome = None if redone else _lasting_outcome(plan, job, redo)
        if outcome:
            plan.settled[name] = outcome
        else:
            plan.pending.append(name)
        if job.stage == "ingest" and not outcome and plan.spikes_only and not group_of(plan):
            plan.lacks_spikes = _has_no_units(plan.input.source)


def _has_no_units(source: str) -> bool:
    """A look at a large file's contents spares a cluster the jobs that would find no spikes."""
    from smoothbayes.recordings.nwb.contents import list_contents
    from smoothbayes.recordings.nwb.opening import open_nwb

    if is_remote(source):
        return False
    try:
        with open_nwb(source) as opened:
            return not list_contents(opened.root).units
    except Exception:  # whatever is wrong with the file, its ingest job will say so
        return False


def _is_ruled_out(plan: SessionPlan, job: Job) -> bool:
    needs = ["ingest"] if job.stage == "report" else job.needs
    hopeful = all(
        name in plan.pending or (name in plan.settled and plan.settled[name].ok) for name in needs
    )
    return not (hopeful and plan.applies(job.analysis))


def _follows_new_work(plan: SessionPlan, job: Job) -> bool:
    """An ingest alone redoes no analysis: if the recording is new, so is the analysis's key."""
    awaited = set(job.needs).intersection(plan.pending)
    return bool(awaited if job.stage == "report" else awaited - {"ingest"})


def _lasting_outcome(plan: SessionPlan, job: Job, redo: Collection[str]) -> Outcome | None:
    """What an earlier run made of this job, if that still holds."""
    if job.stage == "fit" and "gather" not in redo:
        # Once gathered, it does not matter how the fit was divided or whether its parts are kept.
        gathered = _lasting_outcome(plan, plan.jobs[job_name("gather", job.analysis)], redo)
        if gathered:
            return Outcome("ok", job.key)
    outcome = Outcome.load(plan.layout.status(plan.session, job.name))
    if outcome is None or outcome.key != (report_key(plan) if job.stage == "report" else job.key):
        return None
    outputs = [plan.layout.out / output for output in outcome.outputs]
    return outcome if all(path.exists() for path in outputs) else None
