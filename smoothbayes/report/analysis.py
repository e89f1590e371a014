"""All that the report shows of one analysis, as plain values for the templates."""

import json
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from smoothbayes.analyses.areas import group_summaries
from smoothbayes.analyses.borrowing import SOURCE
from smoothbayes.analyses.edge_sets import contrast_table
from smoothbayes.analyses.exports import edge_table
from smoothbayes.analyses.kinds import KINDS, Kind
from smoothbayes.analyses.labels import SIDES, each_contrast
from smoothbayes.recordings.recording import Recording
from smoothbayes.report import verdict
from smoothbayes.report.edges import MOST_LISTED, edge_curves
from smoothbayes.report.figures.areas import area_table, draw_areas
from smoothbayes.report.figures.distance import distance_bands, draw_distance
from smoothbayes.report.figures.evidence import plot_evidence
from smoothbayes.report.figures.groups import draw_groups
from smoothbayes.report.figures.matrix import draw_matrix
from smoothbayes.report.figures.model import plot_distributions, plot_error, plot_objective
from smoothbayes.report.figures.synapses import plot_synapses, taught_signs
from smoothbayes.report.figures.traces import plot_traces, trace_findings
from smoothbayes.report.gallery import Gallery
from smoothbayes.report.matrix import Matrix
from smoothbayes.report.meanings import FLAGS, flags_of
from smoothbayes.report.rows import Row
from smoothbayes.report.stored import if_stored, provenance, stored, units_of
from smoothbayes.report.wording import rounded

_MOST_EXACT = 5000  # edges with error bars in a matrix, at 30 bytes each
_MODEL_FIGURES = {
    "distributions": plot_distributions,
    "objective": plot_objective,
    "error": plot_error,
    "synapses": plot_synapses,
}


@dataclass(frozen=True)
class PairTables:
    """A connectivity or a comparison. `called` has a row for each significant pair, best first."""

    units: str
    directed: bool
    called: pd.DataFrame
    areas: pd.DataFrame
    matrix: dict[str, Any]

    @cached_property
    def listed(self) -> list[dict[Any, Any]]:
        best = self.called.head(MOST_LISTED)
        names = dict(zip(self.matrix["rows"], self.matrix["names"], strict=True))
        best = best.assign(**{f"{side}_name": best[side].map(names) for side in SIDES})
        if "delay" in best:
            best = best.assign(delay_ms=1000 * best["delay"])
        return best.assign(flags=flags_of(best)).to_dict("records")

    @cached_property
    def flags(self) -> dict[str, str]:
        """What the flags of the listed edges mean."""
        used = {flag for edge in self.listed for flag in edge["flags"]}
        return {flag: meaning for flag, meaning in FLAGS.items() if flag in used}

    @property
    def exact(self) -> list[list[float | None]]:
        """Source, target, value and error bar, for the pairs that the matrix should not round."""
        name = self.matrix["name"]
        best = self.called[["source", "target", name, f"{name}_sd"]].head(_MOST_EXACT).dropna()
        return [[s, t, *map(rounded, values)] for s, t, *values in best.itertuples(index=False)]

    @cached_property
    def several_areas(self) -> bool:
        return len({*self.areas["source_area"], *self.areas["target_area"]}) > 1


@dataclass(frozen=True)
class Contrast:
    name: str
    key: str  # in the names of its figures and of its elements in the page
    epochs: list[dict[str, Any]]  # the settings of the reference, and of the other
    pairs: PairTables
    sets: list[dict[Any, Any]]  # its rows of contrasts.csv


@dataclass(frozen=True)
class Analysis:
    name: str
    reason: str
    version: str
    attrs: dict[str, Any]
    settings: dict[str, Any]
    weights: PairTables
    changes: list[Contrast]
    findings: dict[str, Any]
    controls: list[verdict.Control]
    planted: list[bool]  # whether each planted edge was found
    checks: list[dict[str, Any]]
    cautions: list[str]
    curves: dict[str, Any]
    scalars: dict[Any, float]
    taught: list[str] | None  # the kinds of synapse that the prior was learned from
    dale: bool  # whether sources had classes. Few neurons have none, whatever the setting says
    traces: dict[str, Any]
    images: dict[str, dict[str, str]]
    files: list[str]

    @property
    def covariates(self) -> dict[str, int]:
        """How many functions each had. Results hold them as JSON text, those of 0.1.0 as a dict."""
        stored = self.attrs["covariates"]
        return json.loads(stored) if isinstance(stored, str) else stored

    @property
    def kind(self) -> Kind:
        return KINDS[self.settings["kind"]]


def describe_analysis(
    session: Path, row: Row, recording: Recording, figures: Path, most_values: int
) -> Analysis:
    """Saves the figures in `figures`. Each matrix in the page holds `most_values` at most."""
    folder, gallery = session / row["analysis"], Gallery(figures, row["analysis"])
    connectivity = stored(folder, "connectivity")
    evidence, comparison = (_if_done(folder, row, stage) for stage in ("evidence", "compare"))
    settings = json.loads((comparison or connectivity).attrs["settings"])
    if settings.get("prior"):  # its numbers would fill the page
        settings["prior"] = {SOURCE: settings["prior"].get(SOURCE, "given in the settings")}
    weights = _pairs(connectivity, gallery, "", most_values)
    edges = weights.called
    if not (bands := distance_bands(connectivity)).empty:
        gallery.add("distance", draw_distance(bands, connectivity))
    groups = group_summaries(connectivity)
    groupings = [by for by in groups["by"].unique() if by != "distance"]
    for number, by in enumerate(groupings, 1):
        table = groups[groups["by"] == by].drop(columns="by")
        gallery.add(f"groups-{number}", draw_groups(table, by, connectivity))
    if evidence is not None:
        gallery.add("evidence", plot_evidence(evidence))
    if connectivity.attrs.get("trace_model") == "calcium":
        gallery.add("traces", plot_traces(folder))
    scalars = _model(folder, KINDS[settings["kind"]], gallery)
    return Analysis(
        name=row["analysis"],
        reason=row.get("reason", ""),
        version=provenance(connectivity)["versions"].get("smoothbayes", ""),
        attrs=connectivity.attrs,
        settings=settings,
        weights=weights,
        changes=_contrasts(comparison, settings, gallery, most_values) if comparison else [],
        findings=verdict.findings(connectivity, edges),
        controls=verdict.controls(evidence),
        planted=verdict.planted(evidence),
        checks=verdict.checks(evidence),
        cautions=verdict.cautions(connectivity, edges, evidence, scalars),
        curves=edge_curves(edges, connectivity, recording),
        scalars=scalars,
        dale=bool(np.ptp(np.asarray(connectivity.get("excitatory", 0))) > 0),
        taught=taught_signs(folder) if "synapses" in gallery.images else None,
        traces=trace_findings(connectivity),
        images=gallery.images,
        files=sorted(path.name for path in folder.iterdir() if path.suffix in (".csv", ".nwb")),
    )


def _if_done(folder: Path, row: Row, stage: str) -> xr.Dataset | None:
    """A stage that has since failed, or been turned off, may have left an older store."""
    name = "comparison" if stage == "compare" else stage
    return if_stored(folder, name) if row.get(f"{stage}_status") == "ok" else None


def _contrasts(
    comparison: xr.Dataset, settings: dict[str, Any], gallery: Gallery, most_values: int
) -> list[Contrast]:
    """A comparison that release 0.1.0 wrote has no names and no sets."""
    named = settings["compare"].get("epochs") or settings["compare"]
    sets = contrast_table(comparison).to_dict("records") if "edge" in comparison else []
    each, contrasts = each_contrast(comparison), []
    for number, (name, one) in enumerate(each.items(), 1):
        key = f"comparison-{number}" if len(each) > 1 else "comparison"
        sides = ("first", "second")
        names = [one[f"{side}_epoch"].item() for side in sides] if sets else sides
        pairs = _pairs(one, gallery, f"{key}-", most_values // len(each))
        own = [row for row in sets if row["contrast"] == name]
        contrasts.append(Contrast(name, key, [named[epoch] for epoch in names], pairs, own))
    return contrasts


def _pairs(dataset: xr.Dataset, gallery: Gallery, prefix: str, most_values: int) -> PairTables:
    matrix = Matrix(dataset)
    gallery.add(f"{prefix}matrix", draw_matrix(matrix))
    tables = edge_table(dataset), area_table(dataset)
    pairs = PairTables(units_of(dataset), matrix.directed, *tables, matrix.packed(most_values))
    if pairs.several_areas:
        gallery.add(f"{prefix}areas", draw_areas(pairs.areas, dataset))
    return pairs


def _model(folder: Path, kind: Kind, gallery: Gallery) -> dict[Any, float]:
    """Draws what was learned, and gives the smoothing scalars."""
    for name in kind.figures:
        gallery.add(name, _MODEL_FIGURES[name](folder))
    if "scalars" not in kind.versions:
        return {}
    return {name: float(value) for name, value in stored(folder, "scalars").items()}


def edges_in_common(first: Analysis, second: Analysis) -> int:
    """How many of the first's edges the second calls too. Direction counts if both have one."""
    ends = [
        analysis.weights.called[["source", "target"]].to_numpy() for analysis in (first, second)
    ]
    if not (first.weights.directed and second.weights.directed):
        ends = [np.sort(pairs, axis=1) for pairs in ends]
    ours, theirs = (pairs[:, 0] << 32 | pairs[:, 1] for pairs in ends)
    return int(np.isin(ours, theirs).sum())
