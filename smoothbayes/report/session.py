"""The report of one session."""

from pathlib import Path
from typing import Any

from smoothbayes.report.pages import write_page


def write_session_report(session_dir: Path, rows: list[dict[str, Any]]) -> None:
    write_page("rows.html", session_dir / "report.html", title=session_dir.name, rows=rows)
