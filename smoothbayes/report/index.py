"""The page that lists every session."""

from pathlib import Path
from typing import Any

from smoothbayes.report.pages import write_page


def write_index(out: Path, rows: list[dict[str, Any]] | None = None) -> None:
    write_page("rows.html", out / "index.html", title="Sessions", rows=rows or [])
