"""Finding what a setting names, and saying what there is when it is missing."""

import re
from collections.abc import Iterable
from fnmatch import fnmatchcase

from smoothbayes.errors import Refused

MOST_LISTED = 60  # names in one message, which must fit on a screen


def listing(names: Iterable[object]) -> str:
    names = [str(name) for name in names]
    more = f" and {len(names) - MOST_LISTED} more" if len(names) > MOST_LISTED else ""
    return ", ".join(names[:MOST_LISTED]) + more or "none"


def ending_in(name: str, paths: Iterable[str]) -> list[str]:
    """The path that is `name`, or else those whose last parts are."""
    name, paths = name.strip("/"), list(paths)
    return [name] if name in paths else [path for path in paths if path.endswith(f"/{name}")]


def find_path(name: str, paths: Iterable[str], what: str) -> str:
    """The one path that `name` stands for."""
    paths = list(paths)
    found = ending_in(name, paths)
    if not found:
        raise Refused(f"there is no {what} {name!r}; the recording has: {listing(paths)}")
    if len(found) > 1:
        raise Refused(f"{name!r} names more than one {what}; give a full path: {listing(found)}")
    return found[0]


def find_paths(names: Iterable[str], paths: Iterable[str], what: str) -> list[str]:
    """The paths that names and patterns stand for, each once. `cell2` comes before `cell10`."""
    paths = sorted(paths, key=lambda path: re.sub(r"\d+", lambda n: n[0].zfill(12), path))
    found = []
    for name in names:
        is_pattern = re.search(r"[*?[]", name) and not ending_in(name, paths)
        fitting = [p for p in paths if is_pattern and fnmatchcase(f"/{p}", f"*/{name.strip('/')}")]
        found += fitting or [find_path(name, paths, what)]
    return list(dict.fromkeys(found))
