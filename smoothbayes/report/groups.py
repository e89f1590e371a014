"""The tables for group statistics.

Each session's report leaves its own part, so that joining them opens no store.
"""

import shutil
from pathlib import Path
from typing import Any

import pandas as pd

from smoothbayes.report.rows import Row, sheet_columns
from smoothbayes.stores import publishing, read_json, write_json
from smoothbayes.text import write_csv

_PARTS = ".group"
_EDGE_COLUMNS = (
    *("session", "subject", "date", "analysis", "source", "target", "source_id", "target_id"),
    *("source_area", "target_area", "weight", "weight_sd", "units", "shared", "delay"),
    *("score", "probability", "artefact"),
)
_EFFECT_COLUMNS = (
    *("session", "subject", "date", "analysis", "effect", "source_area", "target_area"),
    *("directed", "value", "value_sd", "units", "p_value", "significant", "pairs", "calls"),
)


def write_parts(session: Path, edges: list[pd.DataFrame], effects: list[pd.DataFrame]) -> None:
    """Each table has the columns that say which session and analysis it is from."""
    with publishing(session / _PARTS) as draft:
        draft.mkdir()
        write_csv(_joined(edges, _EDGE_COLUMNS), draft / "edges.csv")
        write_json(_joined(effects, _EFFECT_COLUMNS).to_dict("records"), draft / "effects.json")


def remove_parts(session: Path) -> None:
    shutil.rmtree(session / _PARTS, ignore_errors=True)


def write_edges(out: Path, rows: list[Row]) -> None:
    """Write edges.csv, which holds every session's edges."""
    with publishing(out / "edges.csv") as draft:
        write_csv(_joined([], _EDGE_COLUMNS), draft)
        with draft.open("ab") as whole:
            for folder in _part_folders(out, rows).values():
                with (folder / "edges.csv").open("rb") as part:
                    part.readline()
                    shutil.copyfileobj(part, whole, 2**20)


def write_effects(out: Path, rows: list[Row]) -> list[dict[str, Any]]:
    """Write effects.csv, with the sample sheet's columns beside each row, and give its rows."""
    names = {
        name: f"sheet_{name}" if name in _EFFECT_COLUMNS else name for name in sheet_columns(rows)
    }
    sheets = {row["session"]: {names[n]: row[n] for n in names if n in row} for row in rows}
    effects = [
        effect | sheets[session]
        for session, folder in _part_folders(out, rows).items()
        for effect in read_json(folder / "effects.json")
    ]
    with publishing(out / "effects.csv") as draft:
        write_csv(pd.DataFrame(effects, columns=[*_EFFECT_COLUMNS, *names.values()]), draft)
    return effects


def _part_folders(out: Path, rows: list[Row]) -> dict[str, Path]:
    done = dict.fromkeys(row["session"] for row in rows if row["status"] == "ok")
    folders = {session: out / "sessions" / session / _PARTS for session in done}
    return {session: folder for session, folder in folders.items() if folder.exists()}


def _joined(tables: list[pd.DataFrame], columns: tuple[str, ...]) -> pd.DataFrame:
    tables = [table for table in tables if len(table)]
    return (pd.concat(tables) if tables else pd.DataFrame()).reindex(columns=columns)
