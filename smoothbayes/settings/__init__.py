"""The one schema of the settings. config/config.yaml and docs/settings.md are made from it."""

from smoothbayes.settings.loading import (
    analysis_settings,
    load_settings,
    parse_assignments,
    validated,
    with_overrides,
)
from smoothbayes.settings.schema import AnalysisSettings, Settings

__all__ = [
    "AnalysisSettings",
    "Settings",
    "analysis_settings",
    "load_settings",
    "parse_assignments",
    "validated",
    "with_overrides",
]
