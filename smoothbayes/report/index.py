"""The page that lists every session."""

import csv
from pathlib import Path

from smoothbayes.report.pages import write_page


def write_index(out: Path) -> None:
    with (out / "summary.csv").open(encoding="utf-8", newline="") as file:
        write_page("rows.html", out / "index.html", title="Sessions", rows=csv.DictReader(file))
