"""From what the user named to sessions: each file with its digest, its name and its settings."""

from collections.abc import Callable, Iterable, Sequence
from pathlib import Path

from smoothbayes.errors import SettingsError
from smoothbayes.recordings.addresses import is_remote
from smoothbayes.recordings.inputs import Found, find_sessions
from smoothbayes.settings import Settings, with_overrides
from smoothbayes.settings.loading import parse_yaml
from smoothbayes.stages.digests import Fingerprint, fingerprints
from smoothbayes.stages.jobs import Input
from smoothbayes.stages.layout import Layout
from smoothbayes.stages.names import Claim, name_sessions

# Wraps the items of a long step, given its label and their number, to show progress.
Track = Callable[[Iterable, str, int], Iterable]
_FOR_ONE_SESSION = ("read", "analyses", "run")


def silent(items: Iterable, label: str, total: int) -> Iterable:
    return items


def find_inputs(settings: Settings, layout: Layout, refresh: bool = False) -> list[Found]:
    return find_sessions(settings.inputs, settings.dandi, layout.out / "manifests", refresh)


def identify(found: Sequence[Found], layout: Layout, track: Track = silent) -> list[Input]:
    local = {item.source for item in found if not is_remote(item.source)}
    digested = fingerprints(sorted(local), layout.work / "digests.json")
    known = dict(track(digested, "Checking files", len(local)))
    prints = [
        known.get(item.source) or Fingerprint(item.digest or item.source, "", item.size or 0)
        for item in found
    ]
    claims = [
        Claim(item.path, item.session or "", mark.digest, item.source in local)
        for item, mark in zip(found, prints, strict=True)
    ]
    names = name_sessions(claims, layout.work / "sessions.json")
    return [
        Input(
            name,
            item.path,
            item.source,
            mark.digest,
            mark.size,
            mark.signature,
            dict(item.metadata),
        )
        for name, item, mark in zip(names, found, prints, strict=True)
    ]


def session_settings(settings: Settings, found: Found) -> Settings:
    """The run's settings, with those that a sample sheet gives this session."""
    try:
        for key in found.settings:
            if key.split(".")[0] not in _FOR_ONE_SESSION:
                raise SettingsError(f"{key} cannot differ between sessions.")
        overrides = {key: parse_yaml(text, key) for key, text in found.settings.items()}
        return with_overrides(settings, overrides) if overrides else settings
    except SettingsError as error:
        row = found.session or Path(found.path).name
        raise SettingsError(f"In the sample sheet's row for {row}: {error}") from None
