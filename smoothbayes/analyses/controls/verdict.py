"""The verdict on a result, from its controls, and what follows from it for the result."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import xarray as xr
from scipy.special import gammaincinv

from smoothbayes.analyses.labels import tested_pairs

SUPPORTED, CAUTION, WITHDRAWN = "well supported", "caution", "withdrawn"
NO_EDGES, UNCHECKED = "no edges", "unchecked"
VERDICT_ATTRS = ("verdict", "verdict_reason", "verdict_advice", "false_share")

_MOST_FALSE = 0.1  # what "well supported" promises
# Calls are withdrawn where a control puts this share false, and is 95% sure of the second share.
_DISCREDITED, _SURELY = 0.5, 0.25
_MOST_INDIRECT = 0.5  # peaks put down to hidden sources, for each call


@dataclass(frozen=True)
class Control:
    """`count` events, each of which stands for `worth` of the calls being false."""

    name: str
    count: float
    worth: float
    message: str
    advice: str
    unconvincing: bool = False

    @property
    def false_share(self) -> float:
        return min(self.count * self.worth, 1.0)

    @property
    def passed(self) -> bool:
        return self.false_share <= _MOST_FALSE and not self.unconvincing

    @property
    def discredits(self) -> bool:
        least = gammaincinv(self.count, 0.05) * self.worth if self.count else 0
        return self.false_share >= _DISCREDITED and least >= _SURELY


def controls(figures: Mapping[str, Any]) -> list[Control]:
    """From the evidence's attributes. A result without calls has none."""
    calls, found = figures["calls"], []
    if calls and (tested := figures.get("retested")):
        confirmed, contradicted = figures["confirmed"], figures["contradicted"]
        message = (
            f"The two halves of the time make {tested:,} calls between them. The other half "
            f"confirms {confirmed:,} and gives {contradicted:,} the other sign."
        )
        advice = "Record for longer, choose fewer neurons, or lower `false_calls`."
        weak = 2 * confirmed <= tested
        found.append(Control("Replication", contradicted, 2 / tested, message, advice, weak))
    if calls:
        count = figures["surrogate_calls"]
        message = f"With only the shared drive left, the calls fall from {calls:,} to {count:,}."
        advice = "Name the stimulus or behaviour that drives the neurons, or leave its time out."
        # A link has no direction to set it apart, and the null cannot keep so few neurons' drive.
        if few := figures.get("too_few_neurons", 0):
            message = f"Among {few} neurons, a link cannot be told from drive or light they share."
            advice = "Read these links as correlations, or analyse more neurons together."
        found.append(Control("Shared drive", count, 1 / calls, message, advice, bool(few)))
    if arrows := figures.get("arrows"):
        count = figures["arrows_backwards"]
        message = f"With time run backwards, {count:,} of {arrows:,} arrows keep their direction."
        advice = "Read these edges as links with no direction, as `simultaneous` gives them."
        found.append(Control("Time reversal", count, 1 / arrows, message, advice))
    if (peaks := figures.get("indirect_peaks")) is not None:
        count, many = figures["indirect_calls"], peaks > _MOST_INDIRECT * calls
        message = f"Hidden sources made {peaks:,} correlogram peaks, of which {count:,} are called."
        advice = "Weaker ones may be among the calls too: look at each one's correlogram."
        found.append(Control("Hidden sources", count, 1 / calls, message, advice, many))
    return found


def judged(connectivity: xr.Dataset, evidence: xr.Dataset | None) -> xr.Dataset:
    """The result as it is published: with its verdict, and corrected by the planted edges."""
    result = connectivity.copy()
    if evidence is None:
        reason, advice = "No controls were run.", "Set `evidence: true` to run them."
        return _with_verdict(result, UNCHECKED, reason, advice)
    figures, called = evidence.attrs, result["significant"].values
    result["detectable"].values = result["detectable"].values * np.float32(
        figures["detectable_factor"]
    )
    lacking = called * result["weight"].values * np.float32(figures["size_error"])
    result["weight_sd"].values = np.hypot(result["weight_sd"].values, lacking)
    if not called.any():
        return _with_verdict(result, NO_EDGES, *_ruled_out(result))
    ran = controls(figures)
    doubt = float(1 - result["probability"].values[called].mean())
    share = max([doubt, *(control.false_share for control in ran)])
    failed = [control for control in ran if control.discredits]
    verdict = WITHDRAWN if failed else CAUTION
    failed = failed or [control for control in ran if not control.passed]
    if not failed and share <= _MOST_FALSE:
        reason = f"The controls put the share of false calls at about {share:.0%}."
        advice = "Report the edges with `detectable`, as smaller ones may have been missed."
        return _with_verdict(result, SUPPORTED, reason, advice, share)
    reason = " ".join(control.message for control in failed)
    advice = " ".join(control.advice for control in failed) or "Lower `false_calls`."
    if verdict == WITHDRAWN:
        result["withdrawn"] = result["significant"]
        result["significant"] = xr.zeros_like(result["significant"])
        reason = f"All {(called & tested_pairs(result)).sum():,} calls are withdrawn. {reason}"
    reason = reason or f"By their own probabilities, {doubt:.0%} of the calls are false."
    return _with_verdict(result, verdict, reason, advice, share)


def typical_detectable(connectivity: xr.Dataset) -> float:
    sizes = connectivity["detectable"].values[tested_pairs(connectivity)]
    sizes = sizes[np.isfinite(sizes)]
    return float(np.median(sizes)) if sizes.size else math.nan


def _ruled_out(result: xr.Dataset) -> tuple[str, str]:
    size, units = typical_detectable(result), result["weight"].attrs["units"]
    return (
        f"No pair stands out. In a typical pair, a weight of {size:.2g} ({units}) would have been "
        "found four times in five, so such edges are absent or rare.",
        "Smaller ones are not ruled out: halving that size takes four times the data.",
    )


def _with_verdict(
    result: xr.Dataset, verdict: str, reason: str, advice: str, false_share: float | None = None
) -> xr.Dataset:
    values = verdict, reason, advice, false_share
    # JSON, in which Zarr keeps attributes, has no NaN, so an unknown share is left out.
    known = zip(VERDICT_ATTRS, values, strict=True)
    return result.assign_attrs({name: value for name, value in known if value is not None})
