"""One record for each kind of analysis. Importing this loads none of their steps, nor NumPy.

A kind's module has a function for each of its stages:

    deconvolve(recording, settings) -> distributions
    scalars(distributions, settings) -> scalars
    fit(recording, settings, distributions) -> a fit, or with `part=` and `parts=` a share of one
    gather(recording, settings, distributions, fits) -> connectivity
    evidence(recording, settings, connectivity) -> evidence
    compare(recording, settings) -> comparison
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from importlib import import_module
from types import ModuleType
from typing import Any, NamedTuple

Figures = Mapping[str, Any]

_TYPICAL_BIN_S, _TYPICAL_TRIAL_S = 0.05, 1.0  # where only the samples themselves could tell
CORROBORATED_NEURONS = 1000  # in one look at the correlograms, which then takes about 2 GB
_BYTES_A_BLOCK_VALUE = 60  # each thread holds a block of targets in about fifteen arrays


class Cost(NamedTuple):
    """Of a whole fit on one thread. The factors lie above what `benchmarks.scale` measures."""

    megabytes: float = 0
    seconds: float = 0
    megabytes_a_thread: float = 0


@dataclass(frozen=True)
class Kind:
    module: str
    # Its stages, in order. Raise a number when the results change, so that sessions redo it.
    versions: Mapping[str, int]
    cost: Callable[[Figures, Figures], Cost]  # from the ingest's figures and the settings
    directed: bool
    meaning: str  # what an edge says, for the report's heading
    methods: str  # the report's template for the methods paragraph
    figures: tuple[str, ...]  # the report's figures of what was learned
    gather_cost: Callable[[Figures, Figures], Cost] = lambda *_: Cost()  # beyond the calls'
    has_model: bool = True  # whether `sb.fit` gives one
    in_parts: bool = True  # whether several jobs can share the fit
    modalities: tuple[str, ...] = ("spikes", "traces")
    in_time: bool = True  # whether a sample is a span of time, and not a trial
    # A steady coupling's weight is constant, or else goes as this power of its target's rate.
    rate_power: int = 0
    correlogram_seconds: float = 0.15  # the least lag that the report shows on each side

    @property
    def steps(self) -> ModuleType:
        return import_module(self.module)


def _regression_cost(samples: float, neurons: float, features: float) -> Cost:
    from smoothbayes.inference.design import BLOCK_TARGETS, BLOCK_VALUES

    megabytes = (16 * samples * neurons + 100 * features * neurons + 40 * features**2) / 1e6
    seconds = (samples * neurons * (features + 1000) + features**3) / 1e9
    block = min(samples * min(neurons, BLOCK_TARGETS), BLOCK_VALUES)
    return Cost(megabytes, seconds, _BYTES_A_BLOCK_VALUE * block / 1e6)


def _binned_cost(recording: Figures, settings: Figures) -> Cost:
    neurons, functions = recording["neurons"], settings.get("basis") or settings.get("lags") or 1
    if "frames" in recording and not settings["bin_width"]:
        samples = recording["frames"]
    else:
        samples = recording["observed_s"] / (settings["bin_width"] or _TYPICAL_BIN_S)
    cost = _regression_cost(samples, neurons, neurons * functions)
    # Traces are deconvolved frame by frame, in about seven arrays, however wide the samples are.
    values = recording.get("frames", 0) * neurons / 1e6
    return cost._replace(megabytes=cost.megabytes + 28 * values, seconds=cost.seconds + values)


def _on_spike_times(recording: Figures, settings: Figures) -> bool:
    binned = any(settings.get(name) for name in ("bin_width", "lags", "basis"))
    return not ("frames" in recording or binned or settings.get("smoothing") == "theory")


def _lagged_cost(recording: Figures, settings: Figures) -> Cost:
    """On spike times, a block sweeps every spike, and holds its rates in every cell of time."""
    if not _on_spike_times(recording, settings):
        return _binned_cost(recording, settings)
    neurons, seconds, activity = (recording[n] for n in ("neurons", "observed_s", "activity_mb"))
    sweeps = (1 + neurons / 64) * (activity / 2 + seconds / 500)
    shared = 10 * activity + neurons**2 / 1000 + min(seconds / 10, 2000)
    return Cost(shared, sweeps + neurons**2 / 20_000, seconds / 8 + neurons / 10)


def _trials_cost(recording: Figures, settings: Figures) -> Cost:
    neurons = recording["neurons"]
    return _regression_cost(recording["observed_s"] / _TYPICAL_TRIAL_S, neurons, neurons)


def _synaptic_cost(recording: Figures, settings: Figures) -> Cost:
    pairs, activity = recording["neurons"] ** 2 / 1e6, recording["activity_mb"]
    return Cost(4 * activity + 2000 * pairs, 120 * pairs + activity / 4)


def _lagged_gather_cost(recording: Figures, settings: Figures) -> Cost:
    """On spike times it holds every filter, and looks at the correlograms of groups of neurons."""
    if not _on_spike_times(recording, settings):
        return Cost()
    neurons = recording["neurons"]
    group = _synaptic_cost({**recording, "neurons": min(neurons, CORROBORATED_NEURONS)}, settings)
    groups = max(neurons / CORROBORATED_NEURONS, 1) ** 3
    return Cost(group.megabytes + neurons**2 / 1000, group.seconds * groups)


_REGRESSION = Kind(
    module="smoothbayes.analyses.regression",
    versions={"deconvolve": 3, "scalars": 1, "fit": 3, "gather": 3, "evidence": 4, "compare": 3},
    cost=_binned_cost,
    directed=True,
    meaning="Whose recent activity predicts whose",
    methods="methods_regression.html",
    figures=("distributions", "objective", "error"),
)
KINDS = {
    "lagged": replace(
        _REGRESSION,
        module="smoothbayes.analyses.lagged",
        versions={
            "deconvolve": 5,
            "scalars": 2,
            "fit": 4,
            "gather": 5,
            "evidence": 5,
            "compare": 5,
        },
        cost=_lagged_cost,
        gather_cost=_lagged_gather_cost,
        rate_power=-1,
    ),
    "synaptic": Kind(
        module="smoothbayes.analyses.synaptic",
        versions={"deconvolve": 2, "fit": 2, "gather": 2, "evidence": 4, "compare": 1},
        cost=_synaptic_cost,
        rate_power=1,
        directed=True,
        meaning="Whose spikes change whose within milliseconds",
        methods="methods_synaptic.html",
        figures=("synapses",),
        has_model=False,
        in_parts=False,  # each pair is corrected for all other neurons
        modalities=("spikes",),
        correlogram_seconds=0.03,
    ),
    "simultaneous": replace(
        _REGRESSION, directed=False, meaning="Who varies with whom at the same moment"
    ),
    "trials": replace(
        _REGRESSION,
        cost=_trials_cost,
        directed=False,
        meaning="Who varies with whom from trial to trial",
        has_model=False,
        in_time=False,
    ),
}
