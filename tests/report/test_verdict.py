"""The answer in words."""

import json

import numpy as np
import pytest
import xarray as xr

from smoothbayes.analyses.exports import edge_table
from smoothbayes.report import verdict, wording
from tests.report.support import connectivity_of


def evidence_of(gain=0.1, split_half=0.8, surrogate_calls=2, checks=()):
    attrs = {"split_half": split_half, "surrogate_calls": surrogate_calls, "gain_units": "R2"}
    return xr.Dataset({"gain": ("target", [gain])}, attrs=attrs | {"checks": json.dumps(checks)})


@pytest.mark.parametrize(
    ("evidence", "start"),
    [
        (None, "Unchecked"),
        (evidence_of(), "Well supported"),
        (evidence_of(split_half=np.nan), "Well supported"),
        (evidence_of(gain=-0.01), "Treat with caution: 1 of 3"),
        (evidence_of(split_half=0.1, surrogate_calls=11), "Treat with caution: 2 of 3"),
        (evidence_of(surrogate_calls=50), "Do not rely"),
        (evidence_of(-0.01, 0.1, 11), "Do not rely"),
    ],
)
def test_trust_follows_the_controls(evidence, start):
    assert verdict.trust(verdict.controls(evidence, edges=100, false_calls=0.05)).startswith(start)


def test_only_what_matters_becomes_a_caution():
    result = connectivity_of(np.eye(20, k=1))
    checks = [{"ok": True, "message": "Fine."}]
    assert verdict.cautions(result, edge_table(result), evidence_of(checks=checks), {}) == []

    result["artefact"][0, 1], result["shared"][:2] = 1, 0.9
    checks.append({"ok": False, "message": "Not fine."})
    scalars = {"design_error": 1.8, "prior_variance": 2}
    found = verdict.cautions(result, edge_table(result), evidence_of(checks=checks), scalars)
    for caution, phrase in zip(found, ("Not fine.", "90%", "1 edge;", "2 edges"), strict=True):
        assert phrase in caution


@pytest.mark.parametrize(
    ("value", "text"),
    [(1234567, "1,234,567"), (999.7, "1,000"), (-0.012345, "−0.0123"), (3.1e-6, "3.1×10⁻⁶")]
    + [(-0.0, "0"), (np.float32(100), "100"), (np.nan, "–"), (None, "–")],
)
def test_numbers_read_plainly(value, text):
    assert wording.number(value) == text
