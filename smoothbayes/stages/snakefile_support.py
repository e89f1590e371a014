"""What the Snakefile asks of the library, so that its rules hold no logic."""

import os
import shlex
import sys
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

from snakemake.exceptions import WorkflowError

from smoothbayes.errors import UserError
from smoothbayes.recordings.addresses import is_remote
from smoothbayes.stages.batch import Batch
from smoothbayes.stages.jobs import job_name
from smoothbayes.stages.layout import Layout
from smoothbayes.stages.processes import python_module
from smoothbayes.stages.resources import group_of, request
from smoothbayes.stages.workers import start_workers

_CONCURRENT_DOWNLOADS = 4


class Rules:
    """The batch as Snakemake sees it.

    `smoothbayes run` plans and finishes the batch itself, and says so with `planned`. A cluster job
    parses the Snakefile again, and must find the batch that it is part of.
    """

    command = shlex.join(python_module("smoothbayes.stages"))

    def __init__(self, config: Mapping[str, Any], workflow: Any) -> None:
        self._workflow, self._planned = workflow, bool(config.get("planned"))
        self._layout = Layout(Path(str(config.get("out", "results"))).expanduser())
        if self._planned or not workflow.is_main_process:
            self._batch = Batch.current(self._layout)
        else:
            try:
                self._batch = self._plan(config)
            except UserError as error:
                raise WorkflowError(str(error)) from None
        self._limit("downloads", _CONCURRENT_DOWNLOADS)

    def _plan(self, config: Mapping[str, Any]) -> Batch:
        from smoothbayes.settings import Settings, validated
        from smoothbayes.stages.inputs import find_inputs
        from smoothbayes.stages.planning import forced_stages, lock_folder, plan_batch

        settings = validated(Settings, config)
        if {"{", "}"} & set(settings.out):
            raise UserError("out: Snakemake cannot take braces in a path. Use `smoothbayes run`.")
        self._lock = lock_folder(self._layout)
        if not settings.inputs:
            settings = settings.model_copy(update={"inputs": self._simulated_inputs()})
        asked = self._workflow.dag_settings
        redo = forced_stages(asked.forceall, asked.forcerun) if asked else set()
        return plan_batch(settings, find_inputs(settings, self._layout), self._layout, redo)

    def _simulated_inputs(self) -> list[str]:
        from smoothbayes.simulate.demo import write_demo_recordings

        print("No `inputs` are set, so simulated recordings are analysed.", file=sys.stderr)
        return [str(path) for path in write_demo_recordings(self._layout.out / "simulated")]

    def _limit(self, resource: str, most: int) -> None:
        if resource not in self._workflow.global_resources:
            self._workflow.register_resource(resource, most)

    def marker(self, stage: str) -> str:
        return self._batch.marker("{session}", _pattern(stage))

    def log(self, stage: str) -> str:
        return str(self._layout.log("{session}", _pattern(stage)))

    def awaited(self, stage: str) -> Callable:
        return lambda wildcards: self._batch.awaited(stage, wildcards)

    def asks(self, stage: str, resource: str) -> Callable:
        """`resource` is threads, mem_mb or runtime."""

        def amount(wildcards: Any, attempt: int) -> int:
            return getattr(request(*self._batch.job_of(stage, wildcards), attempt), resource)

        return amount

    def downloads(self, wildcards: Any) -> int:
        return int(is_remote(self._batch.plan(wildcards.session).input.source))

    def group(self, wildcards: Any) -> str | None:
        return group_of(self._batch.plan(wildcards.session))

    @property
    def summary_marker(self) -> str:
        return str(self._batch.folder / "summary.done")

    @property
    def summary_log(self) -> str:
        return str(self._layout.logs / "summary.log")

    def every_job(self, wildcards: Any) -> list[str]:
        return self._batch.markers()

    def targets(self, wildcards: Any) -> list[str]:
        from smoothbayes.stages.finishing import is_summary_current

        if self._planned:
            return self._batch.markers()
        current = is_summary_current(self._batch)
        return [str(self._layout.summary) if current else self.summary_marker]

    def start(self) -> None:
        self._batch.started.touch()
        self._workflow.scheduler.keepgoing = True  # one session must never stop the others
        if self._workflow.local_exec:
            pages = os.sysconf("SC_PHYS_PAGES")
            self._limit("mem_mb", int(0.9 * pages * os.sysconf("SC_PAGE_SIZE") / 1e6))
            plans = map(self._batch.plan, self._batch.pending)
            start_workers({plan.jobs[name].stage for plan in plans for name in plan.pending})

    def after_error(self) -> None:
        from smoothbayes.stages.finishing import finish

        if not self._planned:
            print(*finish(self._batch).problems(), sep="\n", file=sys.stderr)


def _pattern(stage: str) -> str:
    return job_name(stage, "" if stage in ("ingest", "report") else "{analysis}", "{part}")
