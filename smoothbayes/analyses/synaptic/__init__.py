"""The steps of the synaptic analysis."""

from smoothbayes.analyses.synaptic.controls import evidence
from smoothbayes.analyses.synaptic.steps import deconvolve, fit, gather

__all__ = ["deconvolve", "evidence", "fit", "gather"]
