import numpy as np
import pandas as pd
import pytest
from scipy.ndimage import gaussian_filter1d

import smoothbayes as sb
from smoothbayes.analyses.samples import take_samples
from smoothbayes.analyses.samples.surrogates import surrogate
from smoothbayes.settings import analysis_settings
from smoothbayes.simulate import Drive, Wiring, spiking_network

TIMES = np.arange(6000) / 10
STARTS = np.arange(0.0, 595, 4)


def pair_correlation(signal, covariates, **context):
    """The weight between two neurons that share only `signal`, too few to learn a null from."""
    traces = signal[:, None] / signal.std() + np.random.default_rng(1).standard_normal((6000, 2))
    recording = sb.Recording.from_traces(traces, times=TIMES, **context)
    return float(sb.analyse(recording, "simultaneous", history=0, covariates=covariates).raw[0, 1])


def responses(moments, sizes=1.0):
    since = TIMES[:, None] - moments
    return (sizes * np.exp(-((since - 0.4) ** 2) / 0.08)).sum(1)


def test_drift_is_removed_by_default():
    drift = np.sin(TIMES / 25) + TIMES / 300
    assert abs(pair_correlation(drift, {})) < 0.05 < 0.4 < pair_correlation(drift, {"drift": None})


def test_each_conditions_response_is_removed_from_any_stimulus_table():
    sides = np.random.default_rng(0).choice([-1.0, 1.0], STARTS.size)
    table = pd.DataFrame({"start_time": STARTS, "stop_time": STARTS + 1, "side": sides})
    context = {"intervals": {"gratings_presentations": table}}
    signal = responses(STARTS, sides)
    assert abs(pair_correlation(signal, {}, **context)) < 0.06
    assert pair_correlation(signal, {"locked": False}, **context) > 0.4


def test_a_named_series_is_removed_though_the_neurons_lag_it():
    speed = gaussian_filter1d(np.random.default_rng(0).standard_normal(6000), 4)
    context = {"series": {"speed": (speed, TIMES)}}
    assert abs(pair_correlation(np.roll(speed, 3), {"series": ["speed"]}, **context)) < 0.05
    assert pair_correlation(np.roll(speed, 3), {}, **context) > 0.4


def test_named_events_get_a_kernel():
    rewards = STARTS + np.random.default_rng(0).uniform(0, 2.5, STARTS.size)
    table = pd.DataFrame({"start_time": STARTS, "stop_time": STARTS + 3, "reward_time": rewards})
    covariates = {"locked": False, "events": [{"align": "reward_time", "window": [0, 1]}]}
    assert abs(pair_correlation(responses(rewards), covariates, intervals={"trials": table})) < 0.05


def real_and_surrogate(**options):
    recording, weights = spiking_network(20, 600, **options)
    real = take_samples(recording, analysis_settings("lagged"))
    return real, surrogate(real, np.random.default_rng(0)), weights


def test_a_surrogate_keeps_drift_and_the_locked_response():
    real, fake, _ = real_and_surrogate(drive=Drive(stimulus=0.5, drift=0.4))
    for groups in (real.times // 30, real.repeats.phase):
        means = (pd.DataFrame(s.activity).groupby(groups).mean() for s in (real, fake))
        first, second = ((mean - mean.mean()).to_numpy().ravel() for mean in means)
        assert np.corrcoef(first, second)[0, 1] > 0.9


def test_a_surrogate_loses_the_coupling():
    *both, weights = real_and_surrogate(wiring=Wiring(density=0.15))
    centred = (samples.activity - samples.activity.mean(0) for samples in both)
    real, fake = (np.sum(weights * (x[:-1].T @ x[1:])) for x in centred)
    assert fake / real == pytest.approx(0, abs=0.15)
