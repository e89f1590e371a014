"""How NWB files are found and read."""

from smoothbayes.settings.base import Section


class ReadSettings(Section):
    """How a file is read."""


class DandiSettings(Section):
    """How a dandiset is resolved."""
