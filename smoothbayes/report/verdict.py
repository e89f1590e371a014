"""What an analysis found, and how far its controls bear that out."""

import json
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from smoothbayes.analyses.controls import verdict
from smoothbayes.analyses.controls.verdict import Control
from smoothbayes.analyses.labels import tested_pairs
from smoothbayes.planning.lengths import plan_length
from smoothbayes.report.wording import counted, percent

_MOST_ERROR = 0.5  # of the weights' variance: beyond it, a fit is nearer to guessing than to them
_MOST_SHARED = 0.5  # of an edge's weight
_DENSE = 0.25  # of the pairs, which even local cortical circuits hardly reach
_LEAST_PAIRS_FOR_DENSE = 100  # among fewer, a few edges are a large share


def findings(connectivity: xr.Dataset, edges: pd.DataFrame) -> dict[str, Any]:
    pairs = tested_pairs(connectivity)
    return {
        "neurons": len(pairs),
        "pairs": int(pairs.sum()),
        "edges": len(edges),
        "withdrawn": int((pairs & np.asarray(connectivity.get("withdrawn", False))).sum()),
        "positive": int((edges["weight"] > 0).sum()),
        "negative": int((edges["weight"] < 0).sum()),
        "detectable": verdict.typical_detectable(connectivity),
        "lengths": plan_length(connectivity).to_dict("records"),
    }


def controls(evidence: xr.Dataset | None) -> list[Control]:
    """Those that could be run."""
    return [] if evidence is None else verdict.controls(evidence.attrs)


def planted(evidence: xr.Dataset | None) -> list[bool]:
    """Whether each planted edge was found. Release 0.1.0 planted none."""
    if evidence is None or "planted_found" not in evidence:
        return []
    return evidence["planted_found"].values.tolist()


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
            "see the table's flags."
        )
    if shared := int((edges["shared"] / edges["weight"] > _MOST_SHARED).sum()):
        found.append(f"Common drive could explain most of the weight of {counted(shared, 'edge')}.")
    pairs = tested_pairs(connectivity).sum()
    if pairs >= _LEAST_PAIRS_FOR_DENSE and len(edges) > _DENSE * pairs:
        found.append("So many pairs are called that drive which the model lacks is a likely cause.")
    return found
