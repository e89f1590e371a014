"""Analyses from Python, through the same steps as the workflow's."""

from os import PathLike
from typing import Any

import xarray as xr

from smoothbayes.analyses.kinds import VERSIONS, steps
from smoothbayes.errors import SettingsError
from smoothbayes.recordings.recording import Recording
from smoothbayes.settings import AnalysisSettings, analysis_settings

Source = Recording | str | PathLike[str]


def analyse(recording: Source, analysis: str = "lagged", **settings: Any) -> xr.Dataset:
    """The connectivity of a Recording or an NWB file, as the workflow writes it.

    `analysis` is "lagged", "synaptic", "simultaneous" or "trials", and `settings` are its keys in
    the config, such as `bin_width=0.02`.
    """
    return _connectivity(*_prepared(recording, analysis, settings))


def evaluate(recording: Source, analysis: str = "lagged", **settings: Any) -> xr.Dataset:
    """The evidence: held-out gain, split-half agreement, surrogate calls and checks."""
    loaded, checked = _prepared(recording, analysis, settings)
    return steps(checked).evidence(loaded, checked, _connectivity(loaded, checked))


def compare(
    recording: Source,
    first: dict[str, Any],
    second: dict[str, Any],
    analysis: str = "lagged",
    **settings: Any,
) -> xr.Dataset:
    """How the weights differ between two epochs, each given as `{"table": ..., "where": {...}}`."""
    if analysis == "synaptic":
        raise SettingsError(
            "Epochs are compared with lagged, simultaneous or trials, not synaptic."
        )
    epochs = {"compare": {"first": first, "second": second}}
    loaded, checked = _prepared(recording, analysis, settings | epochs)
    return steps(checked).compare(loaded, checked)


def _prepared(
    source: Source, analysis: str, values: dict[str, Any]
) -> tuple[Recording, AnalysisSettings]:
    settings = analysis_settings(analysis, **values)
    if isinstance(source, Recording):
        return source, settings
    from smoothbayes.recordings.nwb import read_nwb  # pynwb is slow to import

    covariates = getattr(settings, "covariates", None)
    return read_nwb(source, series=covariates.series_names() if covariates else ()), settings


def _connectivity(recording: Recording, settings: AnalysisSettings) -> xr.Dataset:
    module = steps(settings)
    distributions = module.deconvolve(recording, settings)
    scalars = (
        module.scalars(distributions, settings) if "scalars" in VERSIONS[settings.kind] else None
    )
    fitted = module.fit(recording, settings, distributions, scalars, 0, 1)
    return module.gather(recording, settings, distributions, [fitted])
