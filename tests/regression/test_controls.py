"""Cases in which a plain regression calls edges that are not there, or loses ones that are."""

import json

import numpy as np
import pandas as pd
import pytest

import smoothbayes as sb
from smoothbayes.analyses.areas import area_summary
from smoothbayes.analyses.controls.halves import alternate_blocks
from smoothbayes.analyses.regression.setup import Regression
from smoothbayes.analyses.samples import take_samples
from smoothbayes.inference.iteration import fit_ridge
from smoothbayes.inference.likelihoods import named_likelihood
from smoothbayes.settings import analysis_settings
from smoothbayes.simulate import Drive, Imaging, Wiring, calcium_network, spiking_network

DRIVE = Drive(stimulus=0.3, shared=0.3, drift=0.3)


def test_unconnected_calcium_with_neuropil_and_motion_makes_almost_no_calls():
    imaging = Imaging(decay_spread=0.5, photons=300, neuropil=0.4, motion=0.05)
    recording, _ = calcium_network(60, 600, wiring=Wiring(density=0), drive=DRIVE, imaging=imaging)
    assert sb.analyse(recording).significant.mean() < 0.002


@pytest.mark.parametrize("size", [0.0, 0.01])
def test_a_dense_weak_projection_survives_in_the_area_summary(size):
    traces = np.random.default_rng(0).standard_normal((3000, 90))
    traces[1:, 30:60] += size * traces[:-1, :30].sum(1, keepdims=True)
    neurons = {"area": np.repeat(["a", "b", "c"], 30)}
    result = sb.analyse(sb.Recording.from_traces(traces, rate=10, neurons=neurons))
    areas = area_summary(result).set_index(["source_area", "target_area"])
    assert result.significant.sum() < 5
    assert areas.index[areas["significant"]].tolist() == [("a", "b")] * bool(size)
    assert (
        np.abs(areas["weight"] - size * (areas.index == ("a", "b"))) < 3 * areas["weight_sd"]
    ).all()


def test_trials_work_with_more_neurons_than_trials_and_ignore_tuning():
    rng, starts = np.random.default_rng(0), np.arange(100.0)
    sides = rng.integers(0, 2, 100)
    logs = 0.3 * rng.standard_normal((100, 140)) + np.outer(sides, rng.normal(0, 0.5, 140))
    logs[:, :10] += logs[:, 10:20]
    counts = rng.poisson(40 * np.exp(logs.T))
    trains = [np.sort(np.repeat(starts, row) + rng.random(row.sum())) for row in counts]
    trials = pd.DataFrame({"start_time": starts, "stop_time": starts + 1, "side": sides})
    edges = sb.edge_table(
        sb.analyse(sb.Recording.from_spikes(trains, intervals={"trials": trials}), "trials")
    )
    planted = (edges["target"] == edges["source"] + 10) & (edges["source"] < 10)
    assert planted.sum() >= 8 and (~planted).sum() <= 2


@pytest.mark.parametrize("frames", [40, 400])
def test_the_ridge_baseline_fits_each_neuron_from_the_others_alone(frames):
    rng = np.random.default_rng(0)
    traces = rng.normal(size=(frames, 8)) @ rng.normal(size=(8, 60)) + rng.normal(size=(frames, 60))
    settings, targets = analysis_settings("simultaneous"), np.arange(60)
    samples = take_samples(sb.Recording.from_traces(traces, rate=10), settings)
    problem = Regression(samples, settings).problem
    responses = problem.responses(targets)
    weights, _ = fit_ridge(problem, responses, named_likelihood("gaussian").frozen())
    assert not weights.diagonal().any()
    # At ridge's optimum, the slope of the squared error is a multiple of the weights.
    slopes = (responses.values - problem.design.times(weights)) @ problem.design.rows(slice(None))
    np.fill_diagonal(slopes, 0)
    cosines = np.vecdot(slopes, weights) / np.prod(np.linalg.norm([slopes, weights], axis=2), 0)
    assert cosines.min() > 0.999


@pytest.mark.parametrize(("neurons", "verdict"), [(4, "caution"), (12, "well supported")])
def test_links_among_a_few_neurons_are_never_well_supported(neurons, verdict):
    traces = np.random.default_rng(0).standard_normal((3000, neurons))
    traces[:, 1] += 0.3 * traces[:, 0]
    result = sb.analyse(sb.Recording.from_traces(traces, rate=10), "simultaneous", evidence=True)
    assert result.significant[0, 1] and result.verdict == verdict


def test_evidence_supports_real_edges_and_not_imagined_ones():
    real = sb.evaluate(spiking_network(30, 400).recording, lags=1)
    assert real.gain.mean() > real.gain_ridge.mean() > 0
    assert real.split_half > 0.5 and real.surrogate_calls <= 0.1 * real.calls
    assert all(check["ok"] for check in json.loads(real.checks))
    noise = np.random.default_rng(0).standard_normal((2000, 30))
    none = sb.evaluate(sb.Recording.from_traces(noise, rate=10))
    assert abs(none.gain.mean()) < 0.002 and none.calls == 0 and none.gain_units == "R²"


def test_checks_warn_of_too_few_samples_and_of_correlated_residuals():
    walks = np.random.default_rng(0).standard_normal((150, 200))
    for frame in range(1, 150):
        walks[frame] += 0.7 * walks[frame - 1]
    evidence = sb.evaluate(sb.Recording.from_traces(walks, rate=2), "simultaneous", history=0)
    failed = {check["name"] for check in json.loads(evidence.checks) if not check["ok"]}
    assert failed == {"samples", "autocorrelation"}


def test_neither_half_reaches_into_the_other():
    settings = analysis_settings("lagged", lags=5)
    noise = np.random.default_rng(0).standard_normal((3000, 3))
    samples = take_samples(sb.Recording.from_traces(noise, rate=10), settings)
    first, second = alternate_blocks(samples.times, settings, np.random.default_rng(0))
    assert np.abs(np.flatnonzero(first)[:, None] - np.flatnonzero(second)).min() > 5
    assert min(first.mean(), second.mean()) > 0.35
