"""The end of a batch, however its jobs went: summary.csv, the index and the run's record."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from smoothbayes.report.rows import COLUMNS, Row
from smoothbayes.stages.batch import Batch
from smoothbayes.stages.execution import run_job
from smoothbayes.stages.jobs import SessionPlan
from smoothbayes.stages.keys import REPORT_VERSION, key_of
from smoothbayes.stages.layout import Layout
from smoothbayes.stages.records import save_record
from smoothbayes.stages.summary import (
    ended,
    has_problem,
    ledger_entry,
    read_ledger,
    write_ledger,
)
from smoothbayes.stores import publishing, read_json, write_json


@dataclass(frozen=True)
class Result:
    """`rows` are the rows of summary.csv that this run asked for."""

    out: Path
    rows: list[Row]
    failed_reports: dict[str, str]
    sessions_worked_on: list[str]

    @property
    def ok(self) -> bool:
        return not self.problems()

    def problems(self) -> list[str]:
        """A line for all that was refused or has failed."""
        lines = [describe(row) for row in self.rows if has_problem(row)]
        return lines + [f"{session}: {reason}" for session, reason in self.failed_reports.items()]


def describe(row: Row) -> str:
    subject = f"{row['session']} ({row['analysis']})" if row["analysis"] else row["session"]
    verdict = "" if row["status"] == "ok" else f" {row['status']}"
    return f"{subject}{verdict}: {row['reason']}"


def finish(batch: Batch, interrupted: bool = False) -> Result:
    plans = [batch.plan(session) for session in batch.pending]
    entries = batch.contents["finished"] | {plan.session: ledger_entry(plan) for plan in plans}
    save_record(batch.contents["record"], batch.layout)
    failed_reports = {} if interrupted else _complete_reports(plans)
    ledger = read_ledger(batch.layout) | entries
    if not is_summary_current(batch):
        _write_summary(ledger, batch.layout)
    rows = [
        row
        for _, entry in sorted(entries.items())
        for row in entry["rows"]
        if row["analysis"] in entry["asked"]
    ]
    return Result(batch.layout.out, rows, failed_reports, list(batch.pending))


def is_summary_current(batch: Batch) -> bool:
    layout = batch.layout
    if batch.pending or not (layout.summary.exists() and layout.index.exists()):
        return False
    ledger = read_ledger(layout) | batch.contents["finished"]
    return read_json(layout.work / "summary.json") == key_of(REPORT_VERSION, ledger)


def _complete_reports(plans: list[SessionPlan]) -> dict[str, str]:
    """Write the reports that waited in vain for a killed job. Gives those that failed."""
    failed = {}
    for plan in plans:
        if "report" not in plan.pending or not plan.can_run(plan.jobs["report"]):
            continue
        killed = [n for n in plan.pending if not plan.outcome(n) and plan.can_run(plan.jobs[n])]
        if "report" in killed and len(killed) > 1:  # alone, it would kill this process as well
            run_job(plan, "report")
        if not (outcome := ended(plan, plan.jobs["report"])).ok:
            failed[plan.session] = outcome.reason
    return failed


def _write_summary(ledger: dict[str, Any], layout: Layout) -> None:
    import pandas as pd

    from smoothbayes.report.index import write_index
    from smoothbayes.text import write_csv

    stamp = layout.work / "summary.json"
    stamp.unlink(missing_ok=True)
    write_ledger(ledger, layout)
    rows = [row for session in sorted(ledger) for row in ledger[session]["rows"]]
    columns = list(dict.fromkeys([*COLUMNS, *(name for row in rows for name in row)]))
    with publishing(layout.summary) as draft:
        write_csv(pd.DataFrame(rows, columns=columns, dtype=object).convert_dtypes(), draft)
    write_index(layout.out, rows)
    write_json(key_of(REPORT_VERSION, ledger), stamp)
