"""Session names. Each is recorded when first given, and never changes or passes to another file."""

import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from itertools import count
from pathlib import Path, PurePosixPath
from typing import NamedTuple

from smoothbayes.stores import read_json, write_json

_MOST_BYTES = 100


class Claim(NamedTuple):
    """A file that needs a name. `asked` is the name in a sample sheet, or empty."""

    path: str
    asked: str
    digest: str
    local: bool


def safe_name(text: str) -> str:
    """Letters, digits, dots, hyphens and underscores, which every shell and file system takes."""
    name = re.sub(r"[^\w.-]+", "_", unicodedata.normalize("NFC", text))
    return name.encode()[-_MOST_BYTES:].decode(errors="ignore").strip("._-") or "session"


def name_sessions(claims: Sequence[Claim], registry: Path) -> list[str]:
    """A name for each claim, in their order."""
    recorded = {name: Claim(*entry) for name, entry in read_json(registry, {}).items()}
    names = _recognised(claims, recorded)
    new = [claim for claim in claims if claim not in names]
    wanted = Counter(next(_candidates(claim)).casefold() for claim in new)
    taken = {name.casefold() for name in recorded}
    for claim in sorted(new, key=lambda claim: (not claim.asked, claim.path)):
        candidates = _candidates(claim)
        if not claim.asked and wanted[next(_candidates(claim)).casefold()] > 1:
            next(candidates)  # so that all of several `ophys.nwb` are named after their folders
        names[claim] = next(name for name in candidates if name.casefold() not in taken)
        taken.add(names[claim].casefold())
    updated = recorded | {name: claim for claim, name in names.items()}
    if updated != recorded:
        write_json(updated, registry)
    return [names[claim] for claim in claims]


def _recognised(claims: Sequence[Claim], recorded: dict[str, Claim]) -> dict[Claim, str]:
    """The claims that have a name already: by their path, or as a file that was moved."""
    names: dict[Claim, str] = {}
    free = dict(recorded)
    moved_away = {name for name, old in free.items() if old.local and not Path(old.path).exists()}
    signs = (
        (lambda claim: claim.path, set(free)),
        (lambda claim: (Path(claim.path).name, claim.digest), moved_away),
    )
    for sign, eligible in signs:
        holders = defaultdict(list)
        for name in sorted(eligible & free.keys()):
            holders[sign(free[name])].append(name)
        for claim in claims:
            if claim not in names and holders[sign(claim)]:
                names[claim] = holders[sign(claim)].pop(0)
                del free[names[claim]]
    return names


def _candidates(claim: Claim) -> Iterator[str]:
    """The file's name, then with ever more of its folders, then numbered."""
    path = PurePosixPath(claim.path)
    stem = claim.asked or re.sub(r"(?i)(\.nwb)?(\.zarr)?$", "", path.name, count=1)
    yield safe_name(stem)
    if not claim.asked:
        folders = path.parent.parts
        for depth in range(1, len(folders) + 1):
            yield safe_name("_".join((*folders[-depth:], stem)))
    for number in count(2):
        yield safe_name(f"{stem}-{number}")
