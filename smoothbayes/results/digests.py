"""Digests of local files. A file is read in full only when the file system says it has changed."""

import hashlib
from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import NamedTuple

from smoothbayes.recordings.folders import files_of
from smoothbayes.stores import key_of, sha256

UNREADABLE = "unreadable"
_READERS = 4  # hashing waits on the disk, so a few files at once keep it busy


class Fingerprint(NamedTuple):
    digest: str
    signature: str
    size: int


def signature(source: str) -> str:
    """Changes with every write, as the change time cannot be set back. Empty if it is gone."""
    try:
        stats = [file.stat() for file in files_of(Path(source))]
    except OSError:
        return ""
    return key_of([(stat.st_size, stat.st_mtime_ns, stat.st_ctime_ns) for stat in stats])


def fingerprint(source: str) -> Fingerprint:
    """Read the whole file. A file's digest is its SHA-256, as `sha256sum` prints it."""
    path, before = Path(source), signature(source)
    try:
        digests = {str(file.relative_to(path)): sha256(file) for file in files_of(path)}
        size = sum(file.stat().st_size for file in files_of(path))
    except OSError:  # ingest names the cause
        return Fingerprint(UNREADABLE, "", 0)
    whole = hashlib.sha256(repr(digests).encode()).hexdigest() if path.is_dir() else digests["."]
    return Fingerprint(f"sha256:{whole}", before, size)


def fingerprints(
    sources: Iterable[str], known: dict[str, Fingerprint]
) -> Iterator[tuple[str, Fingerprint]]:
    """Each source with its fingerprint. A file that is gone keeps its last one, and its results."""
    changed = []
    for source in sources:
        if source in known and signature(source) in ("", known[source].signature):
            yield source, known[source]
        else:
            changed.append(source)
    readers = ThreadPoolExecutor(_READERS)
    try:
        yield from zip(changed, readers.map(fingerprint, changed), strict=True)
    finally:
        readers.shutdown(wait=False, cancel_futures=True)
