"""Running one job: its outputs are drafted aside and published whole, and its status comes last."""

import resource
import sys
import time
import traceback
from dataclasses import replace
from pathlib import Path

from filelock import FileLock

from smoothbayes.errors import Skipped, UserError
from smoothbayes.stages.jobs import Job, Outcome, SessionPlan, job_name, printable
from smoothbayes.stages.summary import report_key
from smoothbayes.stores import publish, recover, remove

# What a new connectivity makes untrue.
_FOLLOW_GATHER = {"evidence": "evidence.*", "compare": "comparison*"}


def run_job(plan: SessionPlan, name: str) -> None:
    """Run the job if its inputs were made, and record how it ended.

    Only what a retry with more memory could mend is raised. An error in a stage is recorded as
    `failed`, so that the report and the other sessions go on, and the next run tries again.
    """
    job = plan.jobs[name]
    if not plan.can_run(job):
        return
    status = plan.layout.status(plan.session, name)
    status.parent.mkdir(parents=True, exist_ok=True)
    # On a cluster, the same job of a killed run may still be going.
    with FileLock(status.with_suffix(".lock")):
        began = time.monotonic()
        outcome = replace(_attempt(plan, job), seconds=time.monotonic() - began, peak_mb=_peak_mb())
        _require_current(plan)
        if outcome.status != "failed":
            outcome.save(status)
        outcome.save(plan.outcome_path(name))


def _attempt(plan: SessionPlan, job: Job) -> Outcome:
    from smoothbayes.stages.steps import STEPS

    key = report_key(plan) if job.stage == "report" else job.key
    draft = plan.layout.work / "drafts" / f"{plan.session}.{job.name}"
    remove(draft)
    try:
        draft.mkdir(parents=True)
        for aside in _destination(plan, job).glob(".previous.*"):
            recover(aside.with_name(aside.name.removeprefix(".previous.")))
        figures = STEPS[job.stage](plan, job, draft)
        return Outcome("ok", key, figures=figures, outputs=_publish(plan, job, draft))
    except UserError as error:
        status = "skipped" if isinstance(error, Skipped) else "refused"
        return Outcome(status, key, printable(str(error)))
    except MemoryError:
        raise
    except Exception as error:
        return _failure(plan, job, error)
    finally:
        remove(draft)


def _destination(plan: SessionPlan, job: Job) -> Path:
    if job.stage == "fit":
        return plan.layout.fits(plan.session, job.analysis)
    return plan.layout.sessions / plan.session / job.analysis


def _publish(plan: SessionPlan, job: Job, draft: Path) -> list[str]:
    _require_current(plan)
    layout, folder = plan.layout, _destination(plan, job)
    folder.mkdir(parents=True, exist_ok=True)
    # Without a status, a kill from here on makes the next run redo this job, whatever its key.
    remove(layout.status(plan.session, job.name))
    if job.stage == "gather":
        for stage, pattern in _FOLLOW_GATHER.items():
            remove(layout.status(plan.session, job_name(stage, job.analysis)))
            for path in folder.glob(pattern):
                remove(path)
    outputs = ["report.html"] if job.stage == "report" else []  # it publishes its own files
    for path in sorted(draft.iterdir()):
        publish(path, folder / path.name)
        outputs.append(path.name)
    return [str((folder / name).relative_to(layout.out)) for name in outputs]


def _require_current(plan: SessionPlan) -> None:
    if not plan.folder.exists():
        raise SystemExit("A later run has replaced this batch, so this job's result is dropped.")


def _failure(plan: SessionPlan, job: Job, error: Exception) -> Outcome:
    log = plan.layout.log(plan.session, job.name)
    log.parent.mkdir(parents=True, exist_ok=True)
    with log.open("a", encoding="utf-8", errors="backslashreplace") as file:
        traceback.print_exception(error, file=file)
    where = log.relative_to(plan.layout.out)
    cause = f"{type(error).__name__}: {printable(str(error))[:300]}"
    return Outcome("failed", reason=f"The {job.stage} job failed with {cause} (see {where}).")


def _peak_mb() -> float:
    unit = 1 if sys.platform == "darwin" else 1024
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * unit / 1e6
