"""The rows of summary.csv, and the ledger that keeps them for sessions whose input is gone."""

from collections.abc import Collection
from pathlib import Path
from typing import Any

from smoothbayes.recordings.addresses import is_remote
from smoothbayes.report.rows import COLUMNS, Row
from smoothbayes.stages.jobs import Job, Outcome, SessionPlan, printable
from smoothbayes.stages.keys import REPORT_VERSION, key_of
from smoothbayes.stages.layout import Layout
from smoothbayes.stores import read_json, write_json

_SHEET_MAY_SET = ("subject", "date")
_AFTER_GATHER = ("evidence", "compare")
_OUT_OF_DATE = "The recording changed after this analysis ran. Run the analysis again."


def session_rows(plan: SessionPlan) -> list[Row]:
    """A row for each analysis, or a single row if the file was not ingested."""
    ingest = ended(plan, plan.jobs["ingest"])
    session = {"session": plan.session, "file": printable(plan.input.path)}
    session |= {name: value for name, value in ingest.figures.items() if name in COLUMNS}
    session |= _sheet_columns(plan.input.metadata)
    if not ingest.ok:
        return [session | {"analysis": "", "status": ingest.status, "reason": ingest.reason}]
    return [session | row for row in _analysis_rows(plan)]


def _sheet_columns(metadata: dict[str, str]) -> Row:
    return {
        name if name in _SHEET_MAY_SET or name not in COLUMNS else f"sheet_{name}": value
        for name, value in metadata.items()
        if value
    }


def _analysis_rows(plan: SessionPlan) -> list[Row]:
    fresh = [_analysis_row(plan, name) for name in plan.settings["analyses"] if plan.applies(name)]
    return sorted(fresh + plan.kept_rows, key=lambda row: row["analysis"])


def _analysis_row(plan: SessionPlan, analysis: str) -> Row:
    row: Row = {"analysis": analysis, "kind": plan.settings["analyses"][analysis]["kind"]}
    jobs = [job for job in plan.jobs.values() if job.analysis == analysis]
    for job in (job for job in jobs if job.stage not in _AFTER_GATHER):
        outcome = ended(plan, job)
        if not outcome.ok:
            return row | {"status": outcome.status, "reason": outcome.reason}
        row |= outcome.figures
    reasons = []
    for job in (job for job in jobs if job.stage in _AFTER_GATHER):
        outcome = ended(plan, job)
        row |= outcome.figures | {f"{job.stage}_status": outcome.status}
        if not outcome.ok:
            reasons.append(f"{job.stage} {outcome.status}: {outcome.reason}")
    return row | {"status": "ok", "reason": " ".join(reasons)}


def ended(plan: SessionPlan, job: Job) -> Outcome:
    """A job that was killed leaves no outcome of its own."""
    log = plan.layout.log(plan.session, job.name).relative_to(plan.layout.out)
    return plan.outcome(job.name) or Outcome(
        "failed",
        reason=f"The {job.stage} job did not finish: it was stopped, or ran out of memory, time "
        f"or disk (see {log}). Run the same command again.",
    )


def report_key(plan: SessionPlan) -> str:
    """The report shows the rows. It is also redone whenever another job of its session runs."""
    return key_of(REPORT_VERSION, plan.versions["smoothbayes"], session_rows(plan))


def ledger_entry(plan: SessionPlan) -> dict[str, Any]:
    """`analyses` are the rows without what the whole session shares, for `kept_rows`."""
    ingested = ended(plan, plan.jobs["ingest"]).ok
    rows = session_rows(plan)
    return {
        "source": plan.input.source,
        "recording": plan.recording_key,
        "rows": rows,
        "analyses": _analysis_rows(plan) if ingested else plan.kept_rows,
        "asked": ["", *plan.settings["analyses"]],
    }


def kept_rows(entry: dict[str, Any] | None, recording: str, chosen: Collection[str]) -> list[Row]:
    """The rows of analyses that ran before and do not run now."""
    rows = [row for row in entry["analyses"] if row["analysis"] not in chosen] if entry else []
    if entry is None or entry["recording"] == recording:
        return rows
    stale = {"status": "skipped", "reason": _OUT_OF_DATE}
    return [{"analysis": row["analysis"], "kind": row["kind"]} | stale for row in rows]


def read_ledger(layout: Layout) -> dict[str, Any]:
    """Without what the user has deleted: results, or a file that never gave any."""
    ledger = {}
    for session, entry in read_json(layout.work / "ledger.json", {}).items():
        folder = layout.sessions / session
        if folder.exists():
            ledger[session] = entry | {
                part: _present(entry[part], folder) for part in ("rows", "analyses")
            }
        elif not entry["analyses"] and (
            is_remote(entry["source"]) or Path(entry["source"]).exists()
        ):
            ledger[session] = entry
    return ledger


def _present(rows: list[Row], folder: Path) -> list[Row]:
    return [row for row in rows if row["status"] != "ok" or (folder / row["analysis"]).exists()]


def write_ledger(ledger: dict[str, Any], layout: Layout) -> None:
    write_json(ledger, layout.work / "ledger.json")


def has_problem(row: Row) -> bool:
    statuses = (row.get(name) for name in ("status", "evidence_status", "compare_status"))
    return any(status in ("refused", "failed") for status in statuses)
