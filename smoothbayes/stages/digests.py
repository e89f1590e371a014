"""Digests of local files. A file is read in full only when the file system says it has changed."""

import hashlib
import time
from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import NamedTuple

from smoothbayes.stages.keys import key_of
from smoothbayes.stores import read_json, write_json

UNREADABLE = "unreadable"
_READERS = 4
_SAVE_EVERY_S = 30


class Fingerprint(NamedTuple):
    digest: str
    signature: str
    size: int


def _files(path: Path) -> list[Path]:
    """NWB stored as Zarr is a folder."""
    return sorted(file for file in path.rglob("*") if file.is_file()) if path.is_dir() else [path]


def signature(source: str) -> str:
    """Changes with every write, as the change time cannot be set back. Empty if it is gone."""
    try:
        stats = [file.stat() for file in _files(Path(source))]
    except OSError:
        return ""
    return key_of([(stat.st_size, stat.st_mtime_ns, stat.st_ctime_ns) for stat in stats])


def fingerprint(source: str) -> Fingerprint:
    """Read the whole file. A file's digest is its SHA-256, as `sha256sum` prints it."""
    path, before = Path(source), signature(source)
    try:
        digests = {str(file.relative_to(path)): _sha256(file) for file in _files(path)}
        size = sum(file.stat().st_size for file in _files(path))
    except OSError:  # ingest names the cause
        return Fingerprint(UNREADABLE, "", 0)
    whole = hashlib.sha256(repr(digests).encode()).hexdigest() if path.is_dir() else digests["."]
    return Fingerprint(f"sha256:{whole}", before, size)


def _sha256(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def fingerprints(sources: Iterable[str], cache: Path) -> Iterator[tuple[str, Fingerprint]]:
    """Each source with its fingerprint. A file that is gone keeps its last one, and its results."""
    known = {source: Fingerprint(*entry) for source, entry in read_json(cache, {}).items()}
    changed = []
    for source in dict.fromkeys(sources):
        if source in known and signature(source) in ("", known[source].signature):
            yield source, known[source]
        else:
            changed.append(source)
    readers, saved = ThreadPoolExecutor(_READERS), time.monotonic()
    try:
        for source, fresh in zip(changed, readers.map(fingerprint, changed), strict=True):
            known[source] = fresh
            if source == changed[-1] or time.monotonic() - saved > _SAVE_EVERY_S:
                write_json(known, cache)
                saved = time.monotonic()
            yield source, fresh
    finally:
        readers.shutdown(wait=False, cancel_futures=True)
