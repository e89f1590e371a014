import numpy as np
import pynwb
import pytest
from sklearn.linear_model import PoissonRegressor

from smoothbayes.errors import UserError
from smoothbayes.recordings.nwb import read_nwb
from smoothbayes.simulate import (
    FAMILIES,
    Drive,
    Imaging,
    Wiring,
    calcium_network,
    regression_problem,
    spiking_network,
    write_nwb,
)

UNCONNECTED = Wiring(density=0)


def binned(recording, width):
    edges = np.arange(0, recording.observed[0, 1] + width / 2, width)
    trains = map(recording.spikes.train, range(len(recording.neurons)))
    return np.column_stack([np.histogram(train, edges)[0] for train in trains]).astype(float)


def mean_correlation(values):
    return abs(np.corrcoef(values.T)[np.triu_indices(values.shape[1], 1)]).mean()


@pytest.mark.parametrize("family", FAMILIES)
def test_a_plain_fit_finds_the_weights_of_each_family(family):
    x, y, weights = regression_problem(family, 100, 30_000, seed=1)
    y, weights = y[:, :10], weights[:, :10]
    if "counts" in family:
        fitted = np.column_stack([PoissonRegressor(alpha=1e-4).fit(x, t).coef_ for t in y.T])
    else:
        fitted = np.linalg.lstsq(x, y)[0]
    assert np.corrcoef(fitted.ravel(), weights.ravel())[0, 1] > (0.6 if "rare" in family else 0.8)
    assert np.array_equal(regression_problem(family, 100, 30_000, seed=1).x, x)


def test_an_unknown_family_lists_the_known():
    with pytest.raises(UserError, match="cortex"):
        regression_problem("cortx", 10, 10)


def test_wiring_obeys_dales_law_and_has_its_projection():
    recording, weights = spiking_network(100, 1, wiring=Wiring(projection=0.6))
    first = (recording.neurons["area"] == "V1").to_numpy()
    assert not ((weights > 0).any(1) & (weights < 0).any(1)).any()
    assert not weights.diagonal().any()
    assert np.mean(weights[first][:, ~first] != 0) == pytest.approx(0.6, abs=0.04)
    assert np.mean(weights[~first] != 0) == pytest.approx(0.1, abs=0.02)


def test_spikes_follow_their_sources_and_not_the_reverse():
    recording, weights = spiking_network(30, 600)
    counts, pairs = binned(recording, 0.02), ~np.eye(30, dtype=bool)
    lagged = np.corrcoef(counts[:-1].T, counts[1:].T)[:30, 30:]
    assert np.corrcoef(lagged[pairs], weights[pairs])[0, 1] > 0.8
    assert abs(np.corrcoef(lagged.T[pairs], weights[pairs])[0, 1]) < 0.2
    assert np.median(counts.mean(0)) / 0.02 == pytest.approx(8, rel=0.3)
    assert all(np.all(np.diff(recording.spikes.train(i)) > 0) for i in range(30))


@pytest.mark.parametrize("cause", ["stimulus", "shared", "drift", "running"])
def test_each_drive_correlates_unconnected_neurons(cause):
    quiet, driven = (
        spiking_network(12, 300, wiring=UNCONNECTED, drive=Drive(**{cause: size})).recording
        for size in (0, 0.5)
    )
    assert mean_correlation(binned(driven, 0.5)) > 2 * mean_correlation(binned(quiet, 0.5))


def test_calcium_decays_at_its_rate_and_artefacts_correlate_it():
    def traces(**imaging):
        simulation = calcium_network(12, 600, wiring=UNCONNECTED, imaging=Imaging(**imaging))
        return simulation.recording.traces.values

    clean = traces(decay_spread=0, photons=1e6)
    kept = np.corrcoef(clean[:-1].T, clean[1:].T).diagonal(12)
    assert kept == pytest.approx(np.exp(-0.1 / 0.5), abs=0.03)
    for artefact in ({"neuropil": 1.0}, {"motion": 0.2}):
        assert mean_correlation(traces(**artefact)) > 3 * mean_correlation(clean)


@pytest.mark.parametrize("network", [spiking_network, calcium_network])
def test_written_files_are_valid_and_read_back(network, tmp_path):
    written = network(8, 60, drive=Drive(stimulus=0.2, running=0.2)).recording
    path = write_nwb(written, tmp_path / "simulated.nwb")
    assert pynwb.validate(path=path) == []
    read = read_nwb(path)
    assert list(read.neurons["area"]) == list(written.neurons["area"])
    assert list(read.table("trials")["condition"]) == list(written.table("trials")["condition"])
    assert len(read.find_series("running_speed").times) == 1200
    assert read.observed == pytest.approx(written.observed)
    if written.spikes:
        assert np.array_equal(read.spikes.times, written.spikes.times)
    else:
        assert np.array_equal(read.traces.values, written.traces.values)
