"""`smoothbayes demo` from an empty folder. Its picture is saved under docs/."""

import shutil
import sys
import tempfile
from pathlib import Path

import pandas as pd

from benchmarks.measure import print_table, process_usage, run_parts

PICTURE = Path(__file__).parents[1] / "docs" / "images" / "demo.png"


def recovery() -> None:
    with tempfile.TemporaryDirectory() as out:
        usage = process_usage([sys.executable, "-m", "smoothbayes", "demo", "--out", out])
        table = pd.read_csv(Path(out, "recovery.csv")).round(2)
        shutil.copyfile(Path(out, "recovery.png"), PICTURE)
    print_table(
        "Recovery of the demo's wiring",
        table.astype(object).where(table.notna(), None).to_dict("records"),
        f"The whole demo took {usage.seconds:.0f} s.",
    )


if __name__ == "__main__":
    run_parts(recovery)
