"""From what the user named to sessions, each with its digest, its name and its settings.

Planning writes nothing. `register` records the names and digests, once work begins.
"""

import os
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import Any

from filelock import FileLock

from smoothbayes import recordings
from smoothbayes.analyses.kinds import KINDS
from smoothbayes.errors import SettingsError, UserError
from smoothbayes.recordings.addresses import is_remote
from smoothbayes.recordings.delimited import keys
from smoothbayes.recordings.found import Found
from smoothbayes.recordings.inputs import SHEETS, find_sessions
from smoothbayes.recordings.names import listing
from smoothbayes.report.rows import COLUMNS
from smoothbayes.results.digests import Fingerprint, fingerprints
from smoothbayes.results.layout import OVERVIEW, Layout
from smoothbayes.results.names import Claim, name_sessions
from smoothbayes.results.receipts import Receipt
from smoothbayes.results.records import record_of
from smoothbayes.results.rows import has_problem
from smoothbayes.results.session import INGEST, JUDGE_VERSION, OPTIONAL, REPORT, Session
from smoothbayes.settings import Settings, with_overrides
from smoothbayes.settings.loading import parse_yaml
from smoothbayes.settings.schema import BY_DEFAULT_ON
from smoothbayes.stores import key_of, read_json, write_json

# Wraps the items of a long step, given its label and their number, to show progress.
Track = Callable[[Iterable, str, int], Iterable]
_SIGNS = {"spikes": "spike_times", "traces": "rois"}  # the NWB dataset that shows each modality
_FOR_ONE_SESSION = ("read", "analyses")
# These say what is true of a file, so sessions that differ in them can still be pooled.
_FACTS_OF_A_FILE = {"time_unit", "sampling_rate", "frame_rate", "sort_clock_jumps", "limits"}


def silent(items: Iterable, label: str, total: int) -> Iterable:
    return items


def find_inputs(settings: Settings, layout: Layout, refresh: bool = False) -> list[Found]:
    return find_sessions(settings.inputs, settings.dandi, layout.out / "manifests", refresh)


def plan_sessions(
    settings: Settings, found: Sequence[Found], layout: Layout, track: Track = silent
) -> list[Session]:
    found = _without_links(found)
    _require_columns(settings, found)
    settings = _with_priors(settings)
    resolve = cache(lambda row: _resolved(settings, dict(row)))
    own = []
    for item in found:
        try:
            own.append(resolve(tuple(item.settings.items())))
        except SettingsError as error:
            row = item.session or Path(item.path).name
            raise SettingsError(f"In the sample sheet's row for {row}: {error}") from None
    local = {item.source for item in found if not is_remote(item.source)}
    files = sorted(local.union(*(tables for tables, _ in own)))
    known = {
        path: Fingerprint(*x) for path, x in read_json(layout.work / "digests.json", {}).items()
    }
    known = dict(track(fingerprints(files, known), "Checking files", len(files)))
    marks = [
        known.get(item.source) or Fingerprint(item.digest or item.source, "", item.size or 0)
        for item in found
    ]
    recorded = {name: Claim(*x) for name, x in read_json(layout.work / "sessions.json", {}).items()}
    names = name_sessions(list(map(_claim, found, marks)), recorded)
    refuse_collisions(layout, set(names) - set(recorded))
    return [
        Session(name, item, mark, {path: known[path].digest for path in tables}, **values)
        for name, item, mark, (tables, values) in zip(names, found, marks, own, strict=True)
    ]


def _without_links(found: Sequence[Found]) -> list[Found]:
    """Each file once, however many links lead to it, unless a sheet names it twice."""
    kept: dict[tuple, Found] = {}
    for item in sorted(
        found, key=lambda x: (not (x.metadata or x.settings), Path(x.source).is_symlink())
    ):
        kept.setdefault((os.path.realpath(item.source), item.session), item)
    named = {file for file, session in kept if session}
    paths = {item.path for (file, session), item in kept.items() if session or file not in named}
    return [item for item in found if item.path in paths]


def _resolved(settings: Settings, row: dict[str, str]) -> tuple[list[str], dict[str, Any]]:
    """A session's side tables and settings: the run's, with those of its row in a sample sheet."""
    for key in row:
        if key.split(".")[0] not in _FOR_ONE_SESSION:
            raise SettingsError(f"{key} cannot differ between sessions.")
    own = with_overrides(settings, {key: parse_yaml(text, key) for key, text in row.items()})
    own = _with_priors(own)
    chosen = own.chosen_analyses()
    covariates = [item.covariates for item in chosen.values() if hasattr(item, "covariates")]
    sheets = [
        Path(given).expanduser() for given in settings.inputs if given.lower().endswith(SHEETS)
    ]
    tables = list(own.read.tables.values())
    return tables, own.model_dump(mode="json", include={"read", "workflow"}) | {
        "analyses": {name: item.model_dump(mode="json") for name, item in chosen.items()},
        "series": sorted({name for item in covariates for name in item.series_names()}),
        "only_on": _only_on(own),
        "recipes": {
            name: _recipe(settings if name in settings.analyses else own, name) for name in chosen
        },
        "sheets": sorted(str(sheet.resolve()) for sheet in sheets),
    }


def _require_columns(settings: Settings, found: Sequence[Found]) -> None:
    """A misspelt column of the sample sheet stops the run before any work."""
    sheet = dict.fromkeys(name for item in found for name in item.metadata)
    asked = {
        "statistics": [*settings.statistics.compare, *settings.statistics.where] if sheet else [],
        "tracking": [settings.tracking.by] if settings.tracking.by else [],
    }
    for section, names in asked.items():
        if missing := [name for name in keys(names) if name not in (*sheet, *COLUMNS)]:
            raise SettingsError(
                f"{section}: the sample sheet has no column {missing[0]!r}. "
                f"It has: {listing(sheet)}."
            )


def _with_priors(settings: Settings) -> Settings:
    """With each `prior` read once, so that what a job depends on is its content."""
    analyses = dict(settings.analyses)
    for name, analysis in settings.chosen_analyses().items():
        if isinstance(path := analysis.prior, str):
            from smoothbayes.analyses.borrowing import resolve_prior  # NumPy is slow to import

            out = Path(settings.out).expanduser().resolve()
            if Path(path).expanduser().resolve().is_relative_to(out):
                raise SettingsError(
                    f"prior: {path} lies in this run's own results, which would change it with "
                    "each session. Copy it elsewhere, or choose another results folder."
                )
            prior = resolve_prior(path, analysis.kind, name)
            analyses[name] = analysis.model_copy(update={"prior": prior})
    return settings.model_copy(update={"analyses": analyses})


def _only_on(settings: Settings) -> dict[str, str]:
    """The modality that each analysis keeps to, unless `run` names it."""
    kinds = {name: KINDS[item.kind] for name, item in settings.chosen_analyses().items()}
    limited = {
        name: kind.modalities[0] for name, kind in kinds.items() if len(kind.modalities) == 1
    }
    return {} if settings.run else limited | BY_DEFAULT_ON


def _recipe(settings: Settings, analysis: str) -> str:
    """A digest of the run's settings and the algorithms that shape an analysis's pooled rows."""
    values = settings.analyses[analysis].model_dump(mode="json")
    read = settings.read.model_dump(mode="json", exclude=_FACTS_OF_A_FILE | {"tables"})
    versions = KINDS[values["kind"]].versions
    used = [versions[stage] for stage in versions if stage not in OPTIONAL or values.get(stage)]
    return key_of(read, values, recordings.VERSION, used, JUDGE_VERSION)


def _claim(found: Found, mark: Fingerprint) -> Claim:
    """All empty or unreadable files are alike, so their digests tell none apart."""
    digest = mark.digest if mark.size else ""
    return Claim(found.path, found.session or "", digest, not is_remote(found.source))


def refuse_collisions(
    layout: Layout, new_sessions: Iterable[str] = (), also: Iterable[str] = ()
) -> None:
    """Raise if results would take the place of something that no run of ours has written."""
    paths = [folder / name for name in new_sessions for folder in (layout.sessions, layout.logs)]
    if not (layout.work / "sessions.json").exists():
        paths += [
            *(layout.out / name for name in (*OVERVIEW, *also)),
            layout.logs / "snakemake.log",
        ]
    if taken := sorted(str(path) for path in paths if os.path.lexists(path)):
        raise UserError(
            f"The results would overwrite {', '.join(taken[:5])}, which smoothbayes has no record "
            "of writing. Choose another results folder, or move that away."
        )


def register(sessions: Sequence[Session], layout: Layout) -> None:
    """Record these names for good, and these digests until their files change."""
    news: dict[str, dict] = {
        "sessions.json": {one.name: list(_claim(one.found, one.mark)) for one in sessions},
        "digests.json": {
            one.found.source: list(one.mark) for one in sessions if one.mark.signature
        },
    }
    with FileLock(layout.work / "register.lock"):
        for file, entries in news.items():
            known = read_json(layout.work / file)
            if known is None or known | entries != known:
                write_json((known or {}) | entries, layout.work / file)


def is_finished(session: Session, layout: Layout) -> bool:
    """Whether what is published is all that the session's jobs would make."""
    receipt = Receipt.load(layout.receipt(session.name))
    if receipt is None or receipt.key != session.key(REPORT):
        return False
    failed = any(has_problem(row, ("failed",)) for row in receipt.rows)
    return not failed and receipt.is_intact(layout.sessions / session.name)


def with_modality(session: Session, layout: Layout) -> Session:
    """From its last ingest, or from the names in an HDF5 file that holds one modality alone."""
    if ingest := session.outcome(INGEST, layout.work_on(session.name)):
        return replace(session, modality=ingest.figures.get("modality", ""))
    if session.read["traces"] or not session.only_on.keys() & session.analyses.keys():
        return session
    import h5py

    names: list[str] = []
    # Whatever is wrong with the file, its ingest job will say so.
    with suppress(Exception), h5py.File(session.found.source, locking=False) as file:
        file.visit_links(lambda name: names.append(name.rpartition("/")[2]))
        held = [kind for kind, sign in _SIGNS.items() if sign in names]
        return replace(session, modality=held[0]) if len(held) == 1 else session
    return session


def run_of(settings: Settings, sessions: Sequence[Session]) -> dict[str, Any]:
    """What the summary needs to know of a run."""
    return {
        "sessions": [session.name for session in sessions],
        "recipes": {name: recipe for one in sessions for name, recipe in one.recipes.items()},
        "statistics": settings.statistics.model_dump(mode="json", exclude_defaults=True),
        "tracking": settings.tracking.model_dump(exclude_defaults=True),
        "record": record_of(settings, sessions),
    }


def save_plan(sessions: Sequence[Session], run: dict[str, Any], layout: Layout) -> None:
    register(sessions, layout)
    write_json(
        {"sessions": [one.as_json() for one in sessions], "run": run}, layout.work / "plan.json"
    )
