"""Connectivity from neural recordings, by Advani and Ganguli's optimal M-estimator."""

from importlib import import_module
from typing import Any

# Names load on first use, because every workflow job pays for what this file imports.
_HOMES = {
    "Gaussian": "theory",
    "GaussianMixture": "theory",
    "Laplace": "theory",
    "StudentT": "theory",
    "optimal_loss": "theory",
    "optimal_regularizer": "theory",
    "solve_scalars": "theory",
    "OptimalRegressor": "estimator",
    "Recording": "recordings.recording",
    "read_nwb": "recordings.nwb",
    "analyse": "analyses.notebook",
    "fit": "analyses.notebook",
    "NetworkModel": "analyses.model",
    "load_model": "analyses.model",
    "compare": "analyses.notebook",
    "contrasts": "analyses.notebook",
    "contrast_table": "analyses.edge_sets",
    "day_table": "analyses.tracking",
    "evaluate": "analyses.notebook",
    "plot_matrix": "report.figures.matrix",
    "plot_pair": "report.figures.pair",
    "plot_groups": "report.figures.groups",
    "plot_areas": "report.figures.areas",
    "plot_days": "report.figures.days",
    "plot_distance": "report.figures.distance",
    "plot_evidence": "report.figures.evidence",
    "plot_synapses": "report.figures.synapses",
    "plot_traces": "report.figures.traces",
    "plot_distributions": "report.figures.model",
    "plot_objective": "report.figures.model",
    "plot_error": "report.figures.model",
    "plot_filters": "report.figures.network",
    "plot_history": "report.figures.network",
    "plot_kernels": "report.figures.network",
    "plot_tuning": "report.figures.network",
    "plot_modes": "report.figures.network",
    "Plan": "planning",
    "plan_length": "planning.lengths",
    "plan_from_run": "planning",
    "snakefile": "stages.layout",
    "edge_table": "analyses.exports",
    "neuron_table": "analyses.neurons",
    "to_networkx": "analyses.exports",
    "area_summary": "analyses.areas",
    "group_summary": "analyses.areas",
    "compare_animals": "analyses.animals",
    "plot_animals": "report.figures.animals",
}
__all__ = sorted(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'smoothbayes' has no attribute {name!r}")
    return getattr(import_module(f"smoothbayes.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
