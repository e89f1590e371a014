import json
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
import xarray as xr

import smoothbayes as sb
from smoothbayes.analyses import lagged
from smoothbayes.analyses.pointprocess import corroboration
from smoothbayes.errors import Skipped
from smoothbayes.settings import analysis_settings
from smoothbayes.simulate import Drive, Wiring, spiking_network
from smoothbayes.simulate.artefacts import common_source


def poisson(rng, neurons, seconds, rate=8.0):
    return [rng.uniform(0, seconds, rng.poisson(rate * seconds)) for _ in range(neurons)]


def relay(rng, trains, source, target, share, delay, decay):
    """Each source spike adds one to the target with probability `share`."""
    passed = trains[source][rng.random(len(trains[source])) < share]
    trains[target] = np.r_[trains[target], passed + delay + rng.exponential(decay, len(passed))]


def wrap(trains, seconds, **context):
    trains = [np.sort(train[(train >= 0) & (train < seconds)]) for train in trains]
    return sb.Recording.from_spikes(trains, [(0, seconds)], **context)


def edges(result):
    return {tuple(pair) for pair in np.argwhere(result.significant.values).tolist()}


def two_time_scales(seconds=600):
    rng = np.random.default_rng(0)
    trains = poisson(rng, 8, seconds)
    relay(rng, trains, 0, 1, 0.06, 0.002, 0.001)
    relay(rng, trains, 2, 3, 0.25, 0.001, 0.04)
    relay(rng, trains, 4, 5, 0.08, 0.012, 0.002)
    return trains


def test_fast_slow_and_late_edges_are_found_together_with_their_sizes_and_lags():
    recording = wrap(two_time_scales(), 600)
    result = sb.analyse(recording)
    assert edges(result) == {(0, 1), (2, 3), (4, 5)}
    for source, share, lags in ((0, 0.06, (2, 3)), (2, 0.25, (2, 16)), (4, 0.08, (11, 16))):
        edge = result.isel(source=source, target=source + 1)
        assert 8 * edge.weight / 1000 == pytest.approx(share, rel=0.3)
        assert lags[0] <= round(1000 * float(edge["filter"].idxmax())) <= lags[1]


def test_every_arrow_turns_round_with_time():
    backwards = wrap([600 - train for train in two_time_scales()], 600)
    assert edges(sb.analyse(backwards)) == {(1, 0), (3, 2), (5, 4)}


@pytest.mark.parametrize("width", [0.0005, 0.002, 0.005, 0.05])
def test_shared_events_of_any_precision_make_no_arrow(width):
    rng = np.random.default_rng(1)
    trains, events = poisson(rng, 6, 600, 4), rng.uniform(0, 600, 3000)
    for neuron in range(4):
        joined = events[rng.random(len(events)) < 0.4]
        trains[neuron] = np.r_[trains[neuron], joined + rng.normal(0, width, len(joined))]
    assert not edges(sb.analyse(wrap(trains, 600)))


@pytest.mark.parametrize("neurons", [2, 5, 12])
def test_few_unconnected_neurons_under_strong_drive_make_no_calls(neurons):
    drive, wiring = Drive(shared=0.6, drift=0.3), Wiring(density=0)
    recordings = (spiking_network(neurons, 400, s, wiring=wiring, drive=drive) for s in range(3))
    assert sum(len(edges(sb.analyse(each.recording))) for each in recordings) <= 1


def test_most_of_a_driven_networks_wiring_is_found_with_its_signs():
    recording, weights = spiking_network(30, 400, drive=Drive(stimulus=0.3, shared=0.3, drift=0.3))
    result = sb.analyse(recording)
    right = result.significant.values & (np.sign(result.weight.values) == np.sign(weights))
    assert right.sum() > 0.55 * np.count_nonzero(weights)
    assert right.sum() > 0.88 * result.significant.sum()


def with_common_source(events, chance, latency, jitter):
    """Ten of 18 units answer hidden events, each with its own latency. Three edges are real."""
    rng = np.random.default_rng(1)
    times = np.sort(rng.uniform(0, 600, events))
    trains = common_source(rng, poisson(rng, 18, 600), times, range(10), chance, latency, jitter)
    relay(rng, trains, 0, 12, 0.06, 0.002, 0.001)
    relay(rng, trains, 13, 14, 0.06, 0.003, 0.001)
    relay(rng, trains, 15, 16, 0.25, 0.001, 0.04)
    return wrap(trains, 600)


@pytest.mark.parametrize("source", [(1000, 0.4, 0.005, 0.0003), (5000, 0.4, 0.008, 0.002)])
def test_a_hub_or_a_precise_stimulus_makes_no_arrow_and_hides_none(source):
    result = sb.analyse(with_common_source(*source))
    assert edges(result) == {(0, 12), (13, 14), (15, 16)}
    discounted = result["indirect"].values > 0.5
    assert discounted[:10, :10].sum() == discounted.sum() > 5
    assert np.abs(result["weight"].values[discounted]).mean() < 0.1 * result["weight"].max()


@pytest.mark.parametrize("pair", ["002", "206", "207"])
def test_the_echo_of_a_recorded_relay_is_no_edge_backwards(data, pair):
    packed = np.load(data / "experiments/retina-lgn-pairs.npz")
    trains = [1e-5 * packed[f"{pair}_{cell}"].cumsum(dtype=np.int64) for cell in ("retina", "lgn")]
    assert edges(sb.analyse(sb.Recording.from_spikes(trains))) == {(0, 1)}


def test_many_neurons_are_checked_in_groups_that_leave_no_edge_out(monkeypatch):
    monkeypatch.setattr(corroboration, "CORROBORATED_NEURONS", 4)
    monkeypatch.setattr(corroboration, "PILOT_NEURONS", 4)
    wanted = np.eye(8, k=1, dtype=bool)
    factors = corroboration._log_factors(wrap(two_time_scales(), 600), wanted)
    assert np.array_equal(np.isfinite(factors), wanted)
    assert min(factors[0, 1], factors[4, 5]) > 5 and max(factors[1, 2], factors[6, 7]) < 1


def test_a_chain_of_recorded_neurons_is_no_edge():
    rng = np.random.default_rng(2)
    trains = poisson(rng, 4, 900)
    relay(rng, trains, 0, 1, 0.2, 0.002, 0.001)
    relay(rng, trains, 1, 2, 0.2, 0.002, 0.001)
    assert edges(sb.analyse(wrap(trains, 900))) == {(0, 1), (1, 2)}


def test_own_history_shows_the_refractory_period_and_bursts():
    rng = np.random.default_rng(3)
    trains = poisson(rng, 3, 600)
    trains[0] = np.cumsum(0.006 + rng.exponential(0.1, 6000))
    relay(rng, trains, 1, 1, 0.3, 0.008, 0.001)
    history = sb.analyse(wrap(trains, 600)).history
    assert history[0].sel(lag=slice(0, 0.005)).max() < -2
    assert history[1].sel(lag=0.009, method="nearest") > 1.5
    assert abs(history[2]).max() < 0.6


def test_no_lag_crosses_unobserved_time():
    rng, starts = np.random.default_rng(4), np.arange(0, 600, 0.5)
    trains = [train[train % 0.5 < 0.49] for train in poisson(rng, 3, 600)]
    trains[0], trains[1] = np.r_[trains[0], starts + 0.488], np.r_[trains[1], starts + 0.002]
    observed = np.column_stack([starts, starts + 0.49])
    assert not edges(sb.analyse(sb.Recording.from_spikes(list(map(np.sort, trains)), observed)))


def test_drift_is_followed_however_long_the_recording():
    rng, seconds = np.random.default_rng(5), 3 * 3600
    trains = [t[rng.random(len(t)) < np.sin(t / 50) ** 2] for t in poisson(rng, 3, seconds, 2)]
    result, plain = (sb.analyse(wrap(trains, seconds), covariates={"drift": d}) for d in (30, None))
    assert json.loads(result.covariates)["drift"] > seconds / 30
    assert not edges(result) and abs(result.shared).max() < 0.3 * abs(plain.shared).max()


@pytest.mark.parametrize("clock", [1 / 30_000, 0.001, 0.01, 0.1])
def test_any_clock_will_do(clock):
    rng = np.random.default_rng(6)
    trains = poisson(rng, 4, 600, 3)
    relay(rng, trains, 0, 1, 0.4, clock, 0.003)
    result = sb.analyse(wrap([np.floor(train / clock) * clock for train in trains], 600))
    assert np.argwhere(result.probability.values > 0.5).tolist() == [[0, 1]]
    assert result.attrs.get("tick", result.bin_width) == pytest.approx(max(clock, 0.001))
    assert ("indirect" in result) == (clock <= 0.001)


def test_a_few_spikes_give_a_finite_result_and_a_moment_is_skipped():
    trains = [np.array([0.1, 1.2, 2.9]), np.array([0.5]), np.array([0.7, 2.0])]
    recording = wrap(poisson(np.random.default_rng(0), 3, 60), 60)
    spikes = replace(recording.spikes, times=np.concatenate(trains), offsets=np.array([0, 3, 4, 6]))
    result = sb.analyse(replace(recording, spikes=spikes, observed=np.array([[0, 3.0]])))
    assert np.isfinite(result[["weight", "score", "filter"]].to_array()).all()
    assert not edges(result)
    with pytest.raises(Skipped, match="observed"):
        sb.analyse(replace(recording, observed=np.array([[0, 0.2]])))


def test_jobs_change_no_number_and_the_scalars_follow_from_the_distributions():
    recording = spiking_network(130, 15).recording
    settings = analysis_settings("lagged", groups=["distance"])
    learned = lagged.deconvolve(recording, settings)
    shares = ([lagged.fit(recording, settings, learned, k, n) for k in range(n)] for n in (1, 3))
    xr.testing.assert_identical(*(lagged.gather(recording, settings, learned, s) for s in shares))
    scalars = lagged.scalars(learned, settings)
    assert 0 < scalars.q0 < scalars.prior_variance


@pytest.mark.parametrize("options", [{"lags": 1}, {"bin_width": 0.05}])
def test_set_bins_or_lags_keep_their_meaning(options):
    result = sb.analyse(wrap(two_time_scales(100), 100), **options)
    assert result.bin_width == 0.05 and "filter" not in result


@pytest.mark.parametrize("seconds", [40, 400])
def test_the_predicted_error_is_that_of_the_error_bars(seconds):
    recording, settings = spiking_network(20, seconds, 2).recording, analysis_settings("lagged")
    scalars = lagged.scalars(lagged.deconvolve(recording, settings), settings)
    result = sb.analyse(recording)
    doubt = (result["weight_sd"] ** 2).sum()
    share = doubt / (doubt + (result["weight"] ** 2).sum())
    assert 1 / 3 < scalars["design_error"] / scalars["prior_variance"] / share < 3


def test_evidence_supports_real_edges():
    found = sb.evaluate(spiking_network(20, 400).recording)
    assert found.gain.mean() > 0 and found.split_half > 0.6
    assert found.calls > 10 and found.surrogate_calls <= 1
    assert all(check["ok"] for check in json.loads(found.checks))


def test_only_the_edge_that_changes_between_epochs_is_called():
    rng = np.random.default_rng(7)
    early, late = poisson(rng, 8, 400), poisson(rng, 8, 400)
    for trains, share in ((early, 0.02), (late, 0.12)):
        relay(rng, trains, 0, 1, share, 0.002, 0.001)
        relay(rng, trains, 2, 3, 0.08, 0.002, 0.001)
    table = pd.DataFrame({"start_time": [0, 400], "stop_time": [400, 800], "name": ["a", "b"]})
    trains = [np.r_[a, 400 + b] for a, b in zip(early, late, strict=True)]
    epochs = ({"table": "epochs", "where": {"name": name}} for name in "ab")
    changed = sb.compare(wrap(trains, 800, intervals={"epochs": table}), *epochs)
    assert edges(changed) == {(0, 1)}
    assert 8 * changed.difference[0, 1] / 1000 == pytest.approx(0.1, rel=0.35)


def test_edges_above_the_detectable_weight_are_mostly_called():
    recording, weights = spiking_network(40, 300, wiring=Wiring(density=0.15))
    result = sb.analyse(recording)
    clear = (result.score > 20).values & (weights > 0)
    sizes = weights * np.median(result.weight.values[clear] / weights[clear])
    ratio, called = sizes / result.detectable.values, result.significant.values
    assert called[ratio > 1].mean() > 0.8 and called[(ratio > 0) & (ratio < 0.5)].mean() < 0.4
