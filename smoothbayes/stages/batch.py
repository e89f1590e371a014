"""A batch: the jobs of one run. Its folder is new each time, so Snakemake has nothing to unlock.

Snakemake's outputs are empty marker files in that folder. It never deletes a result, and it never
decides from a date what to redo.
"""

from dataclasses import dataclass
from functools import cached_property, lru_cache
from pathlib import Path
from typing import Any, Self

from smoothbayes.stages.jobs import SessionPlan, job_name
from smoothbayes.stages.layout import Layout
from smoothbayes.stores import read_json


@dataclass(frozen=True)
class Batch:
    folder: Path

    @classmethod
    def current(cls, layout: Layout) -> Self:
        """The batch that was planned last. Planning removes all others."""
        return cls(max(layout.batches.iterdir()))

    @property
    def layout(self) -> Layout:
        return Layout(self.folder.parents[2])

    @cached_property
    def contents(self) -> dict[str, Any]:
        """`pending` job names by session, the `finished` sessions' entries, and the `record`."""
        return read_json(self.folder / "batch.json")

    @property
    def pending(self) -> dict[str, list[str]]:
        return self.contents["pending"]

    @property
    def started(self) -> Path:
        """Exists once Snakemake runs jobs, which a dry run never does."""
        return self.folder / ".started"

    def plan(self, session: str) -> SessionPlan:
        return _load_plan(self.folder / session)

    def marker(self, session: str, job: str) -> str:
        return str(self.folder / session / f"{job}.done")

    def markers(self) -> list[str]:
        return [self.marker(session, job) for session, jobs in self.pending.items() for job in jobs]

    def job_of(self, stage: str, wildcards: Any) -> tuple[SessionPlan, str]:
        """The plan, and the job's name in it, for a rule's wildcards."""
        name = job_name(stage, wildcards.get("analysis", ""), wildcards.get("part", 0))
        return self.plan(wildcards["session"]), name

    def awaited(self, stage: str, wildcards: Any) -> list[str]:
        """The markers of the jobs that must end before this one starts."""
        plan, name = self.job_of(stage, wildcards)
        needs = ["ingest", *plan.jobs[name].needs] if stage != "ingest" else []
        return [
            self.marker(plan.session, job) for job in dict.fromkeys(needs) if job in plan.pending
        ]


_load_plan = lru_cache(maxsize=4096)(SessionPlan.load)
