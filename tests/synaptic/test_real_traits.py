"""What experiments have and simple simulations lack: relays, common sources and sorting errors."""

import json

import numpy as np
import pytest

import smoothbayes as sb
from smoothbayes.analyses.artefacts import MEANINGS, flag_artefacts
from smoothbayes.simulate.artefacts import common_source, double_count, split_bursts
from smoothbayes.simulate.synaptic import Circuit, simulate_circuit

SECONDS = 900


def record(trains, **more):
    return sb.Recording.from_spikes(trains, [(0, SECONDS + 1)], min_spikes=1, **more)


def calls(result):
    return {tuple(pair) for pair in np.argwhere(result["significant"].values).tolist()}


def analyse(trains, **more):
    return sb.analyse(record(trains, **more), "synaptic")


def flags(trains, **more):
    found = flag_artefacts(record(trains, **more)).values
    return {(i, j): MEANINGS[found[i, j]] for i, j in np.argwhere(np.triu(found)).tolist()}


def poisson(rng, neurons, rate=6):
    return list(np.sort(rng.uniform(0, SECONDS, (neurons, rate * SECONDS))))


def relay(rng, trains, source, target, efficacy, delay=0.0025, jitter=0.0001):
    return double_count(rng, trains, source, target, efficacy, delay, jitter)


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.fixture(scope="module")
def bursty():
    circuit = Circuit(8, seconds=SECONDS, density=0, rate=10, rate_spread=0.2, self_bursts=4)
    return simulate_circuit(circuit, 1).trains


@pytest.mark.parametrize("efficacy", [0.02, 0.15, 0.6])
@pytest.mark.parametrize(("delay", "jitter"), [(0.0018, 5e-5), (0.0025, 1e-4), (0.0042, 3e-4)])
@pytest.mark.parametrize("source", [0, 1])
def test_a_bursting_relay_is_one_edge_with_its_size(rng, bursty, efficacy, delay, jitter, source):
    trains = relay(rng, bursty[:2], source, 1 - source, efficacy, delay, jitter)
    result = analyse(trains)
    edge = result.isel(source=source, target=1 - source)
    assert calls(result) == {(source, 1 - source)} and not edge["artefact"]
    # As in the field's efficacy, the echoes of a burst raise the flanks that are subtracted.
    assert edge["weight"] == pytest.approx(efficacy, rel=0.3, abs=0.007)
    assert edge["delay"] == pytest.approx(delay, abs=8e-4)


def test_a_circuit_of_facilitating_relays_has_no_reverse_or_inhibitory_echoes():
    relays = {"relays": 1, "facilitation": 0.5, "delays": (0.002, 0.005), "inhibition": 0}
    circuit = Circuit(20, seconds=SECONDS, density=0.05, self_bursts=3, **relays)
    wiring = simulate_circuit(circuit, 2)
    result, real = analyse(wiring.trains), wiring.weights > 0
    called = result["significant"].values
    assert called[real].mean() > 0.85 and (called & ~real).sum() <= 2
    assert not (called & real.T & ~real).any() and (result["weight"].values[called] > 0).all()


def test_a_fine_clock_finds_sharp_peaks_that_whole_bins_miss(rng):
    trains = poisson(rng, 24, rate=10)
    for source in range(0, 24, 2):
        trains = relay(rng, trains, source, source + 1, 0.0042, rng.uniform(0.002, 0.004))
    coarse = [np.unique(np.round(train, 3)) for train in trains]
    assert len(calls(analyse(trains))) >= 3 + len(calls(analyse(coarse)))


@pytest.mark.parametrize(
    ("events", "units", "chance", "latency", "jitter"),
    [
        (1200, 8, 0.4, 0.003, 1e-4),  # licks
        (500, 5, 0.8, 0.008, 5e-4),  # light
        (2000, 3, 0.3, 0.008, 5e-4),  # the fewest neurons that can show it
        (9000, 10, 0.07, 0.005, 5e-4),  # a weak hub
        (3000, 12, 0.25, 0.012, 1.5e-3),  # a stimulus
    ],
)
def test_a_common_source_makes_no_edge_and_hides_none(rng, events, units, chance, latency, jitter):
    times = np.sort(rng.uniform(0, SECONDS, events))
    trains = common_source(rng, poisson(rng, 20), times, range(units), chance, latency, jitter)
    edges = {(0, 15), (16, 1), (17, 18)}
    for edge in edges:
        trains = relay(rng, trains, *edge, 0.04, jitter=4e-4)
    assert edges <= (found := calls(analyse(trains))) and len(found - edges) <= 1


def test_hidden_hubs_leave_the_calls_true():
    wiring = simulate_circuit(Circuit(30, seconds=SECONDS, strength=1.0, hubs=2), 3)
    result, real = analyse(wiring.trains), wiring.weights != 0
    called = result["significant"].values
    assert called[real].mean() > 0.45 and (called & ~real).sum() <= 0.15 * called.sum()
    assert (result["indirect"].values[~real] > 0.9).sum() > 30


def test_a_recorded_hub_keeps_its_strong_synapses(rng):
    trains = poisson(rng, 12)
    for target in range(1, 9):
        trains = relay(rng, trains, 0, target, 0.25, rng.uniform(0.002, 0.006), 3e-4)
    assert calls(analyse(trains)) == {(0, target) for target in range(1, 9)}


@pytest.mark.parametrize(
    ("share", "offset", "jitter"),
    [(0.05, 6e-4, 1e-4), (0.3, 0, 2e-4), (0.3, 1e-3, 1e-4), (0.3, 3e-3, 0), (0.95, 2e-3, 2e-4)],
)
def test_spikes_counted_twice_are_flagged(rng, bursty, share, offset, jitter):
    assert flags(double_count(rng, bursty, 5, 2, share, offset, jitter)) == {(2, 5): "duplicate"}


@pytest.mark.parametrize("analysis", ["synaptic", "lagged", "simultaneous"])
def test_sorting_errors_are_never_called(rng, bursty, analysis):
    trains = split_bursts(bursty, 0, 1)
    trains[3], trains[4] = trains[2][::2] + 2e-4, trains[2][1::2] + 3e-4
    trains[6] = trains[5] + rng.uniform(-0.002, 0.001, len(trains[5]))
    trains = [np.sort(train) for train in trains]
    expected = {(0, 1): "split", (2, 3): "duplicate", (2, 4): "duplicate", (3, 4): "copies"}
    assert flags(trains) == expected | {(5, 6): "duplicate"}
    called = calls(sb.analyse(record(trains), analysis))
    assert not {tuple(sorted(pair)) for pair in called} & {*expected, (5, 6)}


def test_part_of_a_burst_on_the_same_electrode_is_a_split_and_elsewhere_a_synapse(rng):
    trains = relay(rng, poisson(rng, 2), 0, 1, 0.4, delay=0.004, jitter=7e-4)
    assert flags(trains, neurons={"electrode": [3, 3]}) == {(0, 1): "split"}
    assert not flags(trains, neurons={"electrode": [3, 9]})


def test_a_synapse_against_its_sources_class_is_pointed_out(rng):
    trains = poisson(rng, 16, rate=15)
    for target in range(1, 9):
        since = trains[target] - trains[0][np.searchsorted(trains[0], trains[target]) - 1]
        trains[target] = trains[target][(since < 0.001) | (since > 0.005)]
    for source, target in ((0, 9), (10, 11), (10, 12), (13, 14)):
        trains = relay(rng, trains, source, target, 0.05, jitter=5e-4)
    assert np.argwhere(analyse(trains)["against_class"].values).tolist() == [[0, 9]]
    checks = json.loads(sb.evaluate(record(trains), "synaptic").attrs["checks"])
    assert any("their class: unit 0." in check["message"] for check in checks if not check["ok"])


def test_a_coarse_clock_flags_copies_and_no_coupling(rng):
    trains = relay(rng, poisson(rng, 4, rate=3), 0, 1, 0.4, delay=0.1)
    trains[3] = trains[2][::2]
    assert flags([np.unique(np.floor(10 * train)) / 10 for train in trains]) == {
        (2, 3): "duplicate"
    }
