"""tracked/: one network for each analysis of the sessions that the sample sheet puts together."""

import re
from collections import defaultdict
from pathlib import Path
from typing import Any

from smoothbayes.errors import UserError
from smoothbayes.recordings.delimited import keys
from smoothbayes.report.rows import Row, is_pooled
from smoothbayes.results.layout import Layout
from smoothbayes.results.receipts import duplicate, entries, mark
from smoothbayes.results.session import REPORT_VERSION
from smoothbayes.stores import key_of, publishing, read_json, remove, write_json

VERSION = 2  # raise it when the pooling changes
_FIGURES = "figures.json"
_LONGEST_NAME = 80  # file systems allow 255, and a digest may be added


def write_tracked(
    layout: Layout, rows: list[Row], sessions: list[str], settings: dict[str, str], into: Path
) -> list[dict[str, Any]]:
    """Write the networks under `into`, and give a row for each, or the reason why there is none.

    They are kept under .work, so that a new session pools only its own group again.
    """
    kept, networks, used = layout.work / "tracked", [], set()
    for (group, analysis), days in _groups(rows, sessions, settings["by"]).items():
        stores = {day: layout.sessions / day / analysis / "connectivity.zarr" for day in days}
        marks = [(day, mark(store)) for day, store in stores.items()]
        made = kept / key_of(VERSION, REPORT_VERSION, group, analysis, marks, settings)
        used.add(made)
        if not made.exists():
            _make(made, f"{group}: {analysis}", stores, settings["match"])
        folder = Path("tracked", _folder_name(group), analysis)
        for entry in entries(made):
            if entry.name != _FIGURES:
                duplicate(entry, into / folder / entry.relative_to(made))
        about = {"group": group, "analysis": analysis, "folder": folder.as_posix(), "days": days}
        networks.append(about | read_json(made / _FIGURES))
    for stale in set(kept.glob("*")) - used:
        remove(stale)
    return networks


def _groups(rows: list[Row], sessions: list[str], by: str) -> dict[tuple[str, str], list[str]]:
    """In the sheet's order. Two animals share no cell, even if both have a field of view 1."""
    [column], place = keys([by]), {name: number for number, name in enumerate(sessions)}
    groups = defaultdict(list)
    for row in sorted(filter(is_pooled, rows), key=lambda row: place.get(row["session"], -1)):
        if row["analysis"] and (value := row.get(f"sheet_{column}") or row.get(column)):
            parts = (str(part).strip().casefold() for part in (row.get("subject"), value) if part)
            groups["-".join(dict.fromkeys(parts)), row["analysis"]].append(row["session"])
    return groups


def _folder_name(group: str) -> str:
    plain = re.sub(r"[^a-z0-9_-]+", "_", group)[:_LONGEST_NAME]
    return plain if plain == group else f"{plain}-{key_of(group)[:6]}"


def _make(folder: Path, title: str, stores: dict[str, Path], match: str) -> None:
    from smoothbayes.report.tracked import write_network  # slow to import

    with publishing(folder) as draft:
        draft.mkdir()
        try:
            figures = write_network(draft, title, stores, match)
        except UserError as error:  # one group's fault must cost no overview
            figures = {"reason": str(error)}
        write_json(figures, draft / _FIGURES)
