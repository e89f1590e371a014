"""Threads, memory and time for a job, from the size of its input.

Ingest has counted the neurons and samples by the time that a later job is submitted. A job that
is submitted together with its ingest has only the file's size to go by. The factors lie above what
was measured; `python -m benchmarks.scale` shows both.
"""

import math
from dataclasses import dataclass
from typing import Any

from smoothbayes.analyses.kinds import Cost
from smoothbayes.recordings.addresses import is_remote
from smoothbayes.results.session import Job, Outcome, Session

_BASE_MB = 700  # the interpreter, its imports and the compiler
_BASE_MINUTES = 3  # imports from a network disk, and the first compilation
_SECONDS_ON_ONE_THREAD = 3  # twice the threads for four times this much work, and so on
# The work of each stage, in fits. Only these stages use threads.
_FITS = {"deconvolve": 0.5, "fit": 1, "gather": 0.5, "evidence": 3, "compare": 3}


@dataclass(frozen=True)
class Request:
    threads: int
    mem_mb: int
    runtime: int  # minutes


def request(session: Session, job: Job, ingest: Outcome | None, attempt: int = 1) -> Request:
    """Memory and time double with each attempt."""
    workflow, cost = session.workflow, _cost(session, job, ingest)
    useful = math.ceil(math.sqrt(cost.seconds / _SECONDS_ON_ONE_THREAD))
    most = workflow["max_threads"]
    if ingest is None and group_of(session):  # two jobs of each analysis may run in it at once
        most //= 2 * len({job.analysis for job in session.analysis_jobs} or {""})
    threads = max(1, min(useful, most)) if job.stage in _FITS else 1
    scale = workflow["resource_scale"] * 2 ** (attempt - 1)
    return Request(
        threads=threads,
        mem_mb=math.ceil(scale * (_BASE_MB + cost.megabytes + threads * cost.megabytes_a_thread)),
        runtime=math.ceil(scale * (_BASE_MINUTES + cost.seconds / 60 / math.sqrt(threads))),
    )


def group_of(session: Session) -> str | None:
    """A small session goes to a cluster as one job, as each stage is shorter than the queue."""
    small = session.mark.size < 1e6 * session.workflow["group_below_mb"]
    return "session" if small and session.workflow["fit_jobs"] == 1 else None


def _cost(session: Session, job: Job, ingest: Outcome | None) -> Cost:
    file_mb = session.mark.size / 1e6
    if job.stage == "ingest":  # it works in chunks, and skips raw voltage and movies
        mb_a_second = 1 if is_remote(session.found.source) else 5
        return Cost(min(3 * file_mb, 1500), min(file_mb, 8000) / mb_a_second)
    if job.stage == "scalars" or (ingest and not (ingest.ok and session.applies(job, ingest))):
        return Cost()
    recording = ingest.figures if ingest else _guessed_from(file_mb)
    pairs, activity_mb = recording["neurons"] ** 2 / 1e6, recording["activity_mb"]
    if job.stage == "report":
        return Cost(2 * activity_mb + 150 * pairs, 60 + 10 * pairs)
    settings = session.analyses[job.analysis]
    kind = session.kind(job.analysis)
    if job.stage in ("gather", "judge"):
        weights = pairs * (settings.get("lags") or 1)
        more = kind.gather_cost(recording, settings) if job.stage == "gather" else Cost()
        megabytes = 2 * activity_mb + 150 * pairs + 100 * weights
        return Cost(megabytes + more.megabytes, 15 * weights + more.seconds)
    whole = kind.cost(recording, settings)
    parts = session.parts(job.analysis) if job.stage == "fit" else 1
    seconds = _FITS[job.stage] * whole.seconds / parts
    return Cost(2 * activity_mb + whole.megabytes, seconds, whole.megabytes_a_thread)


def _guessed_from(file_mb: float) -> dict[str, Any]:
    """As if the file held nothing but an hour of neurons that fire at 5 Hz."""
    megabytes = min(file_mb, 200)
    return {"neurons": megabytes / 0.15, "observed_s": 3600, "activity_mb": megabytes}
