"""The forms that a source takes."""

import re
from pathlib import Path

DANDI_ASSET = "dandi+"  # then the asset's address in the archive's API
DANDI_PAGE = r"(?i)^https://(?:www\.|gui\.)?dandiarchive\.org/(?:#/)?dandiset/(\d+(?:/[\w.]+)?).*"


def as_dandiset(source: str) -> str:
    """The address of a dandiset's web page in the form dandi:000021/version."""
    return re.sub(DANDI_PAGE, r"dandi:\1", source)


def is_web(source: str) -> bool:
    return source.lower().startswith(("https://", "http://"))


def is_dandiset(source: str) -> bool:
    return as_dandiset(source).lower().startswith("dandi:")


def is_remote(source: str) -> bool:
    return is_web(source.removeprefix(DANDI_ASSET)) or is_dandiset(source)


def is_zarr(folder: Path) -> bool:
    return any((folder / marker).exists() for marker in (".zgroup", "zarr.json"))


def safe_path(*paths: str) -> str:
    """A relative path that cannot climb out of a folder, whatever a server called the file."""
    parts = [part for path in paths for part in re.split(r"[/\\]", path) if part]
    return "/".join(part if part.strip(".") else "_" * len(part) for part in parts)
