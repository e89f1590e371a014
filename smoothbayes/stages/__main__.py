"""The shell command of every rule: `python -m smoothbayes.stages MARKER THREADS`."""

import os
import sys
from pathlib import Path

from smoothbayes.stages.jobs import SessionPlan
from smoothbayes.stages.processes import thread_limits
from smoothbayes.stages.workers import run_in_worker


def _run_here(plan: SessionPlan, name: str, threads: int) -> None:
    os.environ.update(thread_limits(threads))
    from smoothbayes.stages.execution import run_job

    if plan.jobs[name].analysis:
        from smoothbayes.stages.kernel_cache import share_kernel_cache

        share_kernel_cache()
    run_job(plan, name)


def _summarise(folder: Path) -> None:
    from smoothbayes.stages.batch import Batch
    from smoothbayes.stages.finishing import finish

    for line in finish(Batch(folder)).problems():
        print(line, file=sys.stderr)


def main(marker: Path, threads: int) -> None:
    folder, name = marker.parent, marker.stem
    if name == "summary":
        _summarise(folder)
    else:
        plan = SessionPlan.load(folder)
        # When a group of jobs is retried, those that had ended need not run again.
        needed = plan.outcome(name) is None and plan.can_run(plan.jobs[name])
        if needed and not run_in_worker(folder, name, threads):
            _run_here(plan, name, threads)
        if outcome := plan.outcome(name):
            usage = f"{outcome.seconds:.1f} s, {outcome.peak_mb:.0f} MB, threads: {threads}"
            print(f"{outcome.status} ({usage}) {outcome.reason}")
    marker.touch()


main(Path(sys.argv[1]), int(sys.argv[2]))
