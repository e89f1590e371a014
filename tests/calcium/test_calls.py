from dataclasses import replace
from unittest.mock import Mock

import numpy as np
import pytest
from scipy.signal import lfilter
from sklearn.metrics import average_precision_score

import smoothbayes as sb
from smoothbayes.analyses import regression
from smoothbayes.analyses.artefacts import MEANINGS
from smoothbayes.analyses.samples import bins
from smoothbayes.settings import analysis_settings
from smoothbayes.simulate import Imaging, Wiring, calcium_cascades

UNCONNECTED = Wiring(density=0)


def with_values(recording, values):
    traces = replace(recording.traces, values=np.ascontiguousarray(values, np.float32))
    return replace(recording, traces=traces)


def judged(result, weights):
    """Average precision, the share of edges found, and the number of false calls."""
    truth = weights > 0 if result.attrs["directed"] else weights + weights.T > 0
    called, pairs = result.significant.values, ~np.eye(len(truth), dtype=bool)
    assert (abs(result.weight) > 2 * result.weight_sd).values[called].all()
    precision = average_precision_score(truth[pairs], result.score.values[pairs])
    return precision, called[truth].mean(), (called & ~truth).sum() / max(called.sum(), 1)


def photographed(spikes, seed=0, noise=0.2):
    calcium = lfilter([1], [1, -0.9], spikes, axis=0)
    return calcium + np.random.default_rng(seed).normal(0, noise, calcium.shape)


@pytest.mark.parametrize(
    ("imaging", "bursts"),
    [
        (Imaging(frame_rate=4, decay_seconds=1.5), 0),
        (Imaging(frame_rate=30, photons=200), 0),
        (Imaging(frame_rate=60, decay_seconds=0.2, photons=200), 0),
        (Imaging(frame_rate=15, decay_seconds=1, rise_seconds=0.1), 0),
        (Imaging(frame_rate=15, saturation=2), 0.1),
        (Imaging(frame_rate=15, neuropil=0.5, motion=0.05), 0),
        (Imaging(frame_rate=15, scatter=0.1), 0),
    ],
)
def test_links_are_found_with_any_microscope(imaging, bursts):
    recording, weights = calcium_cascades(30, 600, 3, imaging=imaging, bursts=bursts)
    precision, found, false = judged(sb.analyse(recording, "simultaneous"), weights)
    assert precision > 0.75 and found > 0.25 and false < 0.12


def test_smoothed_interpolated_and_deconvolved_traces_keep_their_links():
    recording, weights = calcium_cascades(30, 600, 3, imaging=Imaging(frame_rate=15))
    values = recording.traces.values
    doubled = lfilter([1, 1], [2], np.repeat(values, 2, 0), axis=0)
    rises = (values[1:] - 0.88 * values[:-1] - 0.08).clip(0)
    variants = [(lfilter([1, 1], [2], values, axis=0), 15), (doubled, 30), (rises, 15)]
    plain = sb.analyse(recording, "simultaneous")
    for traces, rate in variants:
        result = sb.analyse(sb.Recording.from_traces(traces, rate=rate), "simultaneous")
        assert judged(result, weights)[1] > 0.6 * judged(plain, weights)[1] > 0.2
        assert 0.5 < result.detectable.median() / plain.detectable.median() < 2


@pytest.mark.parametrize("kind", ["simultaneous", "lagged"])
@pytest.mark.parametrize(
    ("imaging", "bursts"),
    [(Imaging(scatter=0.15), 0), (Imaging(neuropil=1, motion=0.05), 0), (Imaging(), 0.2)],
)
def test_optics_and_bursts_make_no_edges(imaging, bursts, kind):
    recording, _ = calcium_cascades(30, 600, 4, wiring=UNCONNECTED, imaging=imaging, bursts=bursts)
    assert sb.analyse(recording, kind).significant.sum() <= 2


def test_a_leak_is_measured_without_positions_and_is_told_from_a_link():
    rng = np.random.default_rng(0)
    spikes = rng.poisson(0.02, (9000, 10))
    spikes[:, 3] += rng.binomial(spikes[:, 2], 0.25)
    mixing = np.eye(10)
    mixing[0, 1] = 0.25
    result = sb.analyse(
        sb.Recording.from_traces(photographed(spikes @ mixing, noise=0.1), rate=10), "simultaneous"
    )
    assert result.leak.values[0, 1] == pytest.approx(0.25, abs=0.05)
    assert MEANINGS[result.artefact.values[0, 1]] == "crosstalk"
    assert np.argwhere(np.triu(result.significant.values)).tolist() == [[2, 3]]


@pytest.mark.parametrize("placed", [True, False])
def test_one_cell_in_two_planes_is_flagged_through_the_noise(placed):
    spikes = np.random.default_rng(0).poisson(0.02, (6000, 12)).astype(float)
    spikes[:, 6:8] = 0.5 * spikes[:, :2]
    rois = {"x": 40 * (np.arange(12) % 6), "y": [0] * 12, "radius": [5] * 12}
    rois = rois | {"plane": np.arange(12) // 6} if placed else None
    recording = sb.Recording.from_traces(photographed(spikes), rate=15, neurons=rois)
    result = sb.analyse(recording, "simultaneous")
    duplicates = np.triu(result.artefact.values == MEANINGS.index("duplicate"))
    assert np.argwhere(duplicates).tolist() == [[0, 6], [1, 7]]
    assert not result.significant.any()


def test_arrows_point_the_right_way_and_turn_with_time():
    imaging, wiring = Imaging(frame_rate=20), Wiring(density=0.05, strength=2)
    recording, weights = calcium_cascades(
        30, 600, 5, wiring=wiring, imaging=imaging, delay_seconds=0.06
    )
    forward = sb.analyse(recording)
    precision, found, false = judged(forward, weights)
    assert precision > 0.75 and found > 0.35 and false < 0.1
    backward = sb.analyse(with_values(recording, recording.traces.values[::-1]))
    assert not (forward.significant & backward.significant & ~forward.significant.values.T).any()


def test_a_clean_trace_does_not_lead_a_noisy_one_that_shares_its_signal():
    rng = np.random.default_rng(0)
    signal = lfilter([1], [1, -0.9], rng.standard_normal((6000, 16)), axis=0)
    signal[:, 8:] += signal[:, :8]
    traces = signal + rng.standard_normal(signal.shape) * np.repeat([0.2, 3], 8)
    recording = sb.Recording.from_traces(traces, rate=10)
    assert sb.analyse(recording, "simultaneous").significant.values.diagonal(8).all()
    assert sb.analyse(recording).significant.sum() <= 1


@pytest.mark.parametrize("axis", ["x", "y"])
def test_the_scan_makes_no_arrows_and_hides_no_slow_ones(axis):
    imaging, wiring = Imaging(frame_rate=5, scan=1), Wiring(density=0.05, strength=2)
    recording, weights = calcium_cascades(
        30, 900, 6, wiring=wiring, imaging=imaging, delay_seconds=1e-4
    )
    names = {} if axis == "y" else {"x": "y", "y": "x"}
    recording = replace(recording, neurons=recording.neurons.rename(columns=names))
    assert sb.analyse(recording).significant.sum() <= 1
    recording, weights = calcium_cascades(
        30, 900, 6, wiring=wiring, imaging=imaging, delay_seconds=0.2
    )
    _, found, false = judged(sb.analyse(recording), weights)
    assert found > 0.25 and false < 0.1


@pytest.mark.parametrize("model", ["auto", "plain"])
def test_the_unit_of_the_traces_changes_nothing(model):
    recording, _ = calcium_cascades(12, 200, 7, wiring=Wiring(density=0.1, strength=2))
    plain, *others = (
        sb.analyse(with_values(recording, recording.traces.values * unit), trace_model=model)
        for unit in (1, 2.0**-30, 1e-7, 1e6)
    )
    for result in others:
        np.testing.assert_allclose(result.weight, plain.weight, atol=1e-3)
        np.testing.assert_array_equal(result.significant, plain.significant)


def clustered(wired):
    """Three groups of ten cells, which are densely wired or else share a slow drive."""
    rng, group = np.random.default_rng(0), np.arange(30) % 3
    linked = (group[:, None] == group) & ~np.eye(30, dtype=bool) & (rng.random((30, 30)) < 0.6)
    if wired:
        spikes = rng.poisson(0.03, (20_000, 30))
        return spikes + rng.poisson(0.04 * spikes @ linked), linked
    drive = lfilter([0.6], [1, -0.8], rng.standard_normal((20_000, 3)), axis=0)
    return rng.poisson(0.04 * np.exp(0.7 * drive[:, group])), linked


def test_dense_wiring_is_called_and_shared_drive_is_not():
    spikes, linked = clustered(wired=True)
    result = sb.analyse(sb.Recording.from_traces(photographed(spikes), rate=10), "simultaneous")
    precision, found, false = judged(result, linked)
    assert result.attrs["dense_wiring"] and precision > 0.9 and found > 0.5 and false < 0.1
    spikes, _ = clustered(wired=False)
    result = sb.analyse(sb.Recording.from_traces(photographed(spikes), rate=10), "simultaneous")
    assert not result.attrs["dense_wiring"] and result.significant.sum() <= 2


def test_runs_of_unequal_noise_and_lone_large_events_make_no_arrows():
    rng = np.random.default_rng(0)
    spikes = rng.poisson(0.004, (1000, 150)) * rng.lognormal(1, 1, (1000, 150))
    noise = np.repeat(rng.lognormal(-1.5, 0.7, (4, 150)), 250, 0)
    times = np.arange(1000) / 7.5 + 100 * (np.arange(1000) // 250)
    recording = sb.Recording.from_traces(photographed(spikes, noise=noise), times)
    assert sb.analyse(recording).significant.sum() <= 2


@pytest.mark.parametrize(
    ("cells", "imaging", "options"),
    [
        (12, Imaging(15, photons=300), {"bursts": 0.1}),
        (36, Imaging(13, photons=140, rise_seconds=0.15, scatter=0.14), {"rate": 2}),
    ],
)
def test_bursts_of_few_cells_and_faint_scattered_light_make_no_links(cells, imaging, options):
    recording, _ = calcium_cascades(cells, 800, 8, wiring=UNCONNECTED, imaging=imaging, **options)
    assert sb.analyse(recording, "simultaneous").significant.sum() <= 2


def test_one_call_infers_the_events_once_and_gives_what_separate_steps_do(monkeypatch):
    recording, settings = calcium_cascades(12, 120).recording, analysis_settings("simultaneous")
    learned = regression.deconvolve(recording, settings)
    fits = [regression.fit(recording, settings, learned)]
    apart = regression.gather(recording, settings, learned, fits)
    reveal = Mock(wraps=bins.reveal_events)
    monkeypatch.setattr(bins, "reveal_events", reveal)
    for calls in (1, 2):
        result = sb.analyse(recording, "simultaneous", evidence=True)
        assert reveal.call_count == calls and result["raw"].equals(apart["raw"])
