"""Analyses from Python, through the same steps as the workflow's."""

from collections.abc import Mapping, Sequence
from os import PathLike
from typing import Any

import xarray as xr

from smoothbayes.analyses.borrowing import resolve_prior
from smoothbayes.analyses.controls.verdict import VERDICT_ATTRS, judged
from smoothbayes.analyses.kinds import KINDS
from smoothbayes.analyses.model import NetworkModel, Source, read_for, require_model
from smoothbayes.analyses.neurons import with_rates
from smoothbayes.analyses.samples import sampled_once
from smoothbayes.errors import SettingsError
from smoothbayes.recordings.recording import Recording
from smoothbayes.settings import AnalysisSettings, analysis_settings

Days = Sequence[Source | xr.Dataset] | Mapping[str, Source | xr.Dataset]


def analyse(
    recording: Source | Days, analysis: str = "lagged", match: str | None = None, **settings: Any
) -> xr.Dataset:
    """The connectivity of a Recording or an NWB file, as the workflow writes it.

    `analysis` is "lagged", "synaptic", "simultaneous" or "trials", and `settings` are its keys in
    the config, such as `bin_width=0.02`. The controls take several times as long as the fit, so
    here they run only with `evidence=True`. Without them the verdict is "unchecked".

    Several recordings or results, in a list or by name, give one network of the cells that the
    neurons' column `match` identifies.
    """
    if match or not isinstance(recording, Recording | str | PathLike):
        return _tracked(recording, match, analysis, settings)  # type: ignore[arg-type]
    loaded, checked = _prepared(recording, analysis, settings)
    return _judged(loaded, checked, bool(settings.get("evidence")))[0]


def fit(recording: Source, analysis: str = "lagged", **settings: Any) -> NetworkModel:
    """As `analyse`, with the rest of a model that predicts, scores and simulates."""
    require_model(analysis)
    loaded, checked = _prepared(recording, analysis, settings)
    connectivity = _judged(loaded, checked, bool(settings.get("evidence")))[0]
    return NetworkModel.around(connectivity, loaded, checked)


def evaluate(recording: Source, analysis: str = "lagged", **settings: Any) -> xr.Dataset:
    """The evidence: the controls' figures, the planted edges, held-out gain and the verdict."""
    result, evidence = _judged(*_prepared(recording, analysis, settings), controlled=True)
    assert evidence is not None
    return evidence.assign_attrs({k: v for k, v in result.attrs.items() if k in VERDICT_ATTRS})


def compare(
    recording: Source,
    first: dict[str, Any],
    second: dict[str, Any],
    analysis: str = "lagged",
    **settings: Any,
) -> xr.Dataset:
    """How the weights differ between two epochs, each given as `{"table": ..., "where": {...}}`."""
    return _compared(recording, analysis, settings, {"first": first, "second": second})


def contrasts(
    recording: Source,
    epochs: Mapping[str, Any],
    analysis: str = "lagged",
    between: Sequence[Sequence[str]] = (),
    sets: Mapping[str, Any] | None = None,
    **settings: Any,
) -> xr.Dataset:
    """As `compare`, for any number of named epochs, along the dimension `contrast`.

    `between` lists (reference, other) pairs of names. The default is each epoch with each later
    one. `sets` names sets of edges for `contrast_table`.
    """
    chosen = {"epochs": epochs, "between": between, "sets": sets or {}}
    return _compared(recording, analysis, settings, chosen)


def _compared(
    source: Source, analysis: str, values: dict[str, Any], comparison: dict[str, Any]
) -> xr.Dataset:
    recording, settings = _prepared(source, analysis, values | {"compare": comparison})
    return KINDS[settings.kind].steps.compare(recording, settings)


def _tracked(days: Days, match: str | None, analysis: str, values: dict[str, Any]) -> xr.Dataset:
    from smoothbayes.analyses.tracking import cell_names, pool_days

    if not match or not isinstance(days, Mapping | list | tuple):
        raise SettingsError(
            "To pool days, give a list of recordings, and as `match` the neurons' column that "
            "names the same cell in each."
        )
    named = days if isinstance(days, Mapping) else {f"day {n}": x for n, x in enumerate(days, 1)}
    results = {}
    for name, day in named.items():
        if not isinstance(day, xr.Dataset):
            recording, settings = _prepared(day, analysis, values)
            cell_names(name, recording.neurons, match)  # refused before the fit
            day = _judged(recording, settings, bool(values.get("evidence")))[0]
        results[str(name)] = day
    return pool_days(results, match, _settings(analysis, values))


def _prepared(
    source: Source, analysis: str, values: dict[str, Any]
) -> tuple[Recording, AnalysisSettings]:
    settings = _settings(analysis, values)
    return read_for(source, settings), settings


def _settings(analysis: str, values: dict[str, Any]) -> AnalysisSettings:
    """With the content of `prior` in place of a path, a result or a model."""
    settings = analysis_settings(analysis, **values | {"prior": None})
    if (prior := values.get("prior")) is not None and not isinstance(prior, dict):
        prior = resolve_prior(prior, settings.kind)
    return settings.model_copy(update={"prior": prior})


@sampled_once()
def _judged(
    recording: Recording, settings: AnalysisSettings, controlled: bool
) -> tuple[xr.Dataset, xr.Dataset | None]:
    connectivity, steps = _connectivity(recording, settings), KINDS[settings.kind].steps
    evidence = steps.evidence(recording, settings, connectivity) if controlled else None
    return judged(connectivity, evidence), evidence


def _connectivity(recording: Recording, settings: AnalysisSettings) -> xr.Dataset:
    steps = KINDS[settings.kind].steps
    distributions = steps.deconvolve(recording, settings)
    fitted = steps.fit(recording, settings, distributions)
    gathered = steps.gather(recording, settings, distributions, [fitted])
    return with_rates(gathered, recording, settings)
