"""The record of a run: its resolved settings, its inputs' digests and its package versions."""

import platform
from collections.abc import Sequence
from dataclasses import asdict
from datetime import UTC, datetime
from functools import cache
from importlib.metadata import version
from pathlib import Path
from typing import Any

from smoothbayes.errors import UserError
from smoothbayes.recordings.addresses import is_remote
from smoothbayes.results.digests import UNREADABLE
from smoothbayes.results.layout import Layout
from smoothbayes.results.session import Session
from smoothbayes.settings import Settings
from smoothbayes.stores import FORMAT_VERSION, check_format, key_of, read_json, write_json

Record = dict[str, Any]
_PACKAGES = (
    "smoothbayes numpy scipy numba llvmlite pandas xarray zarr h5py hdmf pynwb pydantic "
    "scikit-learn snakemake dandi remfile"
)


@cache
def package_versions() -> dict[str, str]:
    packages = {name: version(name) for name in _PACKAGES.split()}
    return packages | {"python": platform.python_version()}


def record_of(settings: Settings, sessions: Sequence[Session]) -> Record:
    files = [
        asdict(one.found) | {"session": one.name, "digest": one.mark.digest, "size": one.mark.size}
        for one in sessions
    ]
    return {
        "format_version": FORMAT_VERSION,
        "settings": settings.model_dump(mode="json"),
        "versions": package_versions(),
        "inputs": files,
        "tables": _tables(sessions),
        "priors": _priors(sessions),
    }


def _tables(sessions: Sequence[Session]) -> dict[str, str]:
    return {path: digest for one in sessions for path, digest in one.side_digests.items()}


def _priors(sessions: Sequence[Session]) -> list[str]:
    """The settings name a borrowed prior only by its path, so these digest its numbers."""
    priors = (analysis["prior"] for one in sessions for analysis in one.analyses.values())
    return sorted({key_of(prior) for prior in priors if prior})


def save_record(record: Record, layout: Layout) -> None:
    """Under the present time, unless the latest record says the same."""
    latest = _latest(layout)
    if latest is None or read_json(latest) != record:
        write_json(record, layout.runs / f"{datetime.now(UTC):%Y-%m-%dT%H%M%S.%fZ}.json")


def _latest(layout: Layout) -> Path | None:
    return max(layout.runs.glob("????-??-??T*Z.json"), default=None)


def load_record(path: Path) -> Record:
    """A record, or the latest one of a results folder."""
    file = _latest(Layout(path)) if path.is_dir() else path
    try:
        record = read_json(file) if file else None
    except ValueError:
        record = None
    if not isinstance(record, dict) or not {"settings", "inputs", "versions"} <= record.keys():
        raise UserError(f"{path} is neither a results folder nor a record from its runs/ folder.")
    check_format(record, path)
    return record


def changed_versions(record: Record) -> list[str]:
    now = package_versions()
    return [
        f"{name} was {then} and is {now.get(name, 'absent')}"
        for name, then in record["versions"].items()
        if now.get(name) != then
    ]


def require_same_inputs(record: Record, sessions: Sequence[Session]) -> None:
    """A record of release 0.1.0 lists neither tables nor priors, and its run had none."""
    then = {item["source"]: item["digest"] for item in record["inputs"]} | record.get("tables", {})
    now = {one.found.source: one.mark.digest for one in sessions} | _tables(sessions)
    changed = [
        f"{path} {'cannot be read' if now[path] == UNREADABLE else 'has other content'}"
        for path, digest in then.items()
        if not is_remote(path) and digest != now[path]
    ]
    if (priors := _priors(sessions)) != record.get("priors", priors):
        changed.append("the results that `prior` names give another prior")
    if changed:
        raise UserError(
            f"This run cannot be repeated, as {len(changed)} of its inputs changed: "
            f"{'; '.join(changed[:5])}. Restore them, or start afresh with `smoothbayes run`."
        )
