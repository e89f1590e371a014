"""What an analysis found, and how far its controls bear that out."""

import json
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from smoothbayes.analyses.labels import tested_pairs
from smoothbayes.report.wording import counted, known, number, percent

_LEAST_AGREEMENT = 0.3
_SURROGATE_ALLOWANCE = 2  # times the share of false calls that was aimed at
_DISCREDITING_SHARE = 0.5
_MOST_ERROR = 0.5
_MOST_SHARED = 0.5
_DENSE = 0.25
_LEAST_PAIRS_FOR_DENSE = 100


@dataclass(frozen=True)
class Control:
    name: str
    passed: bool
    message: str
    decisive: bool = False  # its failure alone discredits the edges


def findings(connectivity: xr.Dataset, edges: pd.DataFrame) -> dict[str, Any]:
    pairs = tested_pairs(connectivity)
    detectable = connectivity["detectable"].values[pairs]
    detectable = detectable[np.isfinite(detectable)]
    return {
        "neurons": len(pairs),
        "pairs": int(pairs.sum()),
        "edges": len(edges),
        "positive": int((edges["weight"] > 0).sum()),
        "negative": int((edges["weight"] < 0).sum()),
        "detectable": np.median(detectable) if detectable.size else None,
    }


def controls(evidence: xr.Dataset | None, edges: int, false_calls: float) -> list[Control]:
    """Those that could be run."""
    if evidence is None:
        return []
    found = (_held_out(evidence), _halves(evidence), _surrogate(evidence, edges, false_calls))
    return [control for control in found if control]


def _held_out(evidence: xr.Dataset) -> Control | None:
    gains = evidence["gain"].dropna("target").values
    if not gains.size:
        return None
    ridge = (
        f" (ridge: {number(float(evidence['gain_ridge'].mean()), 2)})"
        if "gain_ridge" in evidence
        else ""
    )
    message = (
        f"The other neurons improve the prediction for {percent((gains > 0).mean())} of neurons. "
        f"The mean gain is {number(gains.mean(), 2)} {evidence.attrs['gain_units']}{ridge}."
    )
    return Control("Held-out data", bool(gains.mean() > 0), message)


def _halves(evidence: xr.Dataset) -> Control | None:
    agreement = evidence.attrs["split_half"]
    if not known(agreement):
        return None
    message = f"Weights from two halves of the data correlate at {number(agreement, 2)}."
    return Control("Split halves", agreement >= _LEAST_AGREEMENT, message)


def _surrogate(evidence: xr.Dataset, edges: int, false_calls: float) -> Control | None:
    calls = evidence.attrs["surrogate_calls"]
    if not known(calls):
        return None
    share = f", or {percent(calls / edges)} as many" if calls and edges else ""
    message = f"Without the fine timing, the same method calls {counted(calls, 'edge')}{share}."
    passed = calls <= _SURROGATE_ALLOWANCE * false_calls * edges
    return Control("Surrogate", passed, message, decisive=calls >= _DISCREDITING_SHARE * edges)


def trust(controls: list[Control]) -> str:
    """How far the edges can be trusted, in a sentence."""
    failed = [control for control in controls if not control.passed]
    if not controls:
        return "Unchecked: no controls were run."
    if not failed:
        return "Well supported: every control that was run agrees."
    shortfall = f"{len(failed)} of {counted(len(controls), 'control')} fell short."
    if len(failed) == len(controls) or any(control.decisive for control in failed):
        return f"Do not rely on these edges: {shortfall}"
    return f"Treat with caution: {shortfall}"


def checks(evidence: xr.Dataset | None) -> list[dict[str, Any]]:
    """The checks of the assumptions, each with `name`, `ok` and `message`."""
    return [] if evidence is None else json.loads(evidence.attrs["checks"])


def cautions(
    connectivity: xr.Dataset, edges: pd.DataFrame, evidence: xr.Dataset | None, scalars: dict
) -> list[str]:
    """All that a reader must know before using the edges."""
    found = [check["message"] for check in checks(evidence) if not check["ok"]]
    if scalars and scalars["design_error"] > _MOST_ERROR * scalars["prior_variance"]:
        found.append(
            "Most weights are too weak to size from this much data: their predicted error is "
            f"{percent(scalars['design_error'] / scalars['prior_variance'])} of their variance."
        )
    if evidence is None and (unsettled := int((~connectivity["converged"]).sum())):
        found.append(f"The fit did not converge for {counted(unsettled, 'neuron')}.")
    if flagged := int((edges["artefact"] != "none").sum()):
        found.append(
            f"Spike sorting or segmentation may explain {counted(flagged, 'edge')}; "
            "see the table's artefact column."
        )
    if shared := int((edges["shared"] / edges["weight"] > _MOST_SHARED).sum()):
        found.append(f"Common drive could explain most of the weight of {counted(shared, 'edge')}.")
    pairs = tested_pairs(connectivity).sum()
    if pairs >= _LEAST_PAIRS_FOR_DENSE and len(edges) > _DENSE * pairs:
        found.append("So many pairs are called that drive which the model lacks is a likely cause.")
    return found
