import numpy as np
import pandas as pd
import pytest

import smoothbayes as sb
from smoothbayes.analyses.samples import take_samples
from smoothbayes.errors import UserError
from smoothbayes.settings import analysis_settings

STARTS = np.arange(0.0, 100, 2)


@pytest.fixture(scope="module")
def recording():
    trials = pd.DataFrame(
        {"start_time": STARTS, "stop_time": STARTS + 1.5, "cue_time": STARTS + 0.5}
    )
    intervals = {
        "trials": trials.assign(side=["left", "right"] * 25),
        "epochs": {"start_time": [0, 100], "stop_time": [100, 180], "tags": ["task", "rest"]},
        "optotagging": {"start_time": [180.1], "stop_time": [200]},
    }
    return sb.Recording.from_spikes(
        np.sort(np.random.default_rng(0).uniform(0, 200, (6, 2000))),
        observed=[(0, 200)],
        neurons={"area": list("aabbcc"), "snr": np.arange(6.0)},
        intervals=intervals,
        series={"speed": (np.sin(np.arange(200)), np.arange(200.0))},
    )


def samples(recording, kind="lagged", **options):
    return take_samples(recording, analysis_settings(kind, **options))


def test_epochs_and_neurons_are_chosen_by_any_column(recording):
    chosen = samples(
        recording,
        epochs={"where": {"tags": "rest"}},
        neurons={"area": ["a", "c"], "snr": {"min": 1}},
    )
    assert chosen.neurons.index.tolist() == [1, 4, 5]
    assert 100 < chosen.times.min() < 100.1 and 179.9 < chosen.times.max() < 180


def test_optotagging_is_left_out_unless_asked_for(recording):
    assert samples(recording).times.max() < 180 < samples(recording, optotagging=True).times.max()


def test_a_trial_is_the_root_count_in_a_window_around_any_column(recording):
    trials = samples(
        recording, "trials", align="cue_time", window=(-0.2, 0.4), where={"side": "left"}
    )
    windows = STARTS[::2, None] + [0.3, 0.9]
    counts = np.diff(np.searchsorted(recording.spikes.train(2), windows))[:, 0]
    np.testing.assert_allclose(trials.activity[:, 2] ** 2, counts, rtol=1e-5)


def test_conditions_are_found_unasked(recording):
    trials = samples(recording, "trials", covariates={"drift": None})
    assert trials.covariates[:, 0].tolist() == [0, 1] * 25


@pytest.mark.parametrize(
    ("kind", "options", "listed"),
    [
        ("lagged", {"epochs": {"table": "blocks"}}, "trials"),
        ("lagged", {"epochs": {"where": {"tags": "sleep"}}}, "task, rest"),
        ("lagged", {"neurons": {"layer": 5}}, "snr"),
        ("lagged", {"covariates": {"series": ["pupil"]}}, "speed"),
        ("lagged", {"covariates": {"events": [{"align": "go_time"}]}}, "cue_time"),
        ("trials", {"conditions": ["colour"]}, "side"),
    ],
)
def test_a_missing_name_lists_what_there_is(recording, kind, options, listed):
    with pytest.raises(UserError, match=listed):
        samples(recording, kind, **options)
