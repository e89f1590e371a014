"""Where each kind of analysis keeps its steps. Importing this loads none of them."""

from importlib import import_module
from types import ModuleType

from smoothbayes.settings import AnalysisSettings

# Raise a step's number when its results change, so that finished sessions redo it.
_REGRESSION = {"deconvolve": 1, "scalars": 1, "fit": 1, "gather": 1, "evidence": 1, "compare": 1}
VERSIONS = {
    "lagged": _REGRESSION,
    "simultaneous": _REGRESSION,
    "trials": _REGRESSION,
    "synaptic": {"deconvolve": 1, "fit": 1, "gather": 1, "evidence": 1},
}


def steps(settings: AnalysisSettings) -> ModuleType:
    """The module that has a function for each of the kind's steps."""
    home = "synaptic" if settings.kind == "synaptic" else "regression"
    return import_module(f"smoothbayes.analyses.{home}")
