"""The tests over animals, as files of a run and as a part of its index."""

import base64
from pathlib import Path
from typing import Any

from smoothbayes.analyses.animals import FAMILY, AnimalComparison, compare_animals
from smoothbayes.analyses.animals.sessions import finished
from smoothbayes.errors import UserError
from smoothbayes.report.figures.animals import plot_animals
from smoothbayes.report.figures.style import StyledFigure, svg_of
from smoothbayes.report.rows import Row
from smoothbayes.text import write_csv


def write_statistics(
    out: Path, rows: list[Row], settings: dict[str, Any], into: Path
) -> dict[str, Any]:
    """Write the files of `layout.STATISTICS`, and give what the index shows of them.

    A question that these sessions cannot answer becomes a note, so that it costs no overview.
    """
    try:
        found = compare_animals(finished(out, rows), **settings)
    except UserError as error:
        found = AnimalComparison.of([], [], [str(error)])
    write_csv(found.tests, into / "statistics.csv")
    write_csv(found.animals, into / "statistics_animals.csv")
    (into / "statistics.txt").write_text(f"{found}\n", encoding="utf-8")
    figure = plot_animals(found) if len(found.tests) else StyledFigure(figsize=(1, 1))
    (into / "statistics.svg").write_bytes(svg := svg_of(figure).encode())
    return {
        "tests": found.tests.to_dict("records"),
        "notes": found.notes,
        "settings": settings,
        "image": base64.b64encode(svg).decode(),
        "inches": figure.get_size_inches().tolist(),
        "rows": len(found.tests[FAMILY].drop_duplicates()),
    }
