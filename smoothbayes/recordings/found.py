"""One session that an input stands for."""

from dataclasses import dataclass, field
from typing import Any


@dataclass(frozen=True)
class Found:
    """`source` is what the reader takes, and `path` a lasting identity to name the session by.

    `digest` is set for remote files only. `settings` has dotted keys, and YAML text as values.
    """

    source: str
    path: str
    digest: str | None = None
    size: int | None = None
    session: str | None = None
    metadata: dict[str, str] = field(default_factory=dict)
    settings: dict[str, Any] = field(default_factory=dict)
