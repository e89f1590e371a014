import numpy as np
import pandas as pd
import pytest
from scipy.stats import ttest_ind

import smoothbayes as sb
from smoothbayes.analyses.animals.permutation import difference, holm
from smoothbayes.analyses.labels import label
from smoothbayes.errors import UserError


def result_of(seed, density=0.2, error=0.1, neurons=30, inhibition=1.0, units="mV"):
    """Log-normal edges near 1, measured with about this `error`, and called beyond 3.5 errors."""
    rng, shape = np.random.default_rng(seed), (neurons, neurons)
    weights = rng.lognormal(0, 0.5, shape) * (rng.random(shape) < density)
    weights[::3] *= -inhibition
    errors = error * np.outer(*rng.lognormal(0, 0.2, (2, neurons)))
    raw = weights + errors * rng.standard_normal(shape)
    arrays = {"raw": raw, "weight": raw, "raw_sd": errors, "detectable": 4.34 * errors}
    areas = pd.DataFrame({"area": np.where(np.arange(neurons) % 3, "V1", "TRN")})
    result = label(arrays | {"significant": np.abs(raw) > 3.5 * errors}, areas)
    result["weight"].attrs["units"] = units
    return result.assign_attrs(directed=1, kind="lagged")


def group(name, seeds, columns=None, **network):
    return [
        {"subject": f"m{seed}", "genotype": name, "result": result_of(seed, **network)}
        | (columns or {})
        for seed in seeds
    ]


def by_measure(sessions, **settings):
    return sb.compare_animals(sessions, "genotype", **settings).tests.set_index("measure")


def test_the_p_value_counts_every_arrangement_and_the_interval_is_welchs():
    first, second = np.array([1.0, 2, 3, 4]), np.array([11.0, 12, 15, 19])
    found, welch = difference(first, second, False), ttest_ind(second, first, equal_var=False)
    assert found["p_value"] == found["least_p"] == pytest.approx(2 / 70)
    assert (found["ci_low"], found["ci_high"]) == pytest.approx(tuple(welch.confidence_interval()))
    assert difference(first, second, True)["p_value"] == 2 / 16
    assert difference(0 * first, 0 * first, False)["p_value"] == 1
    assert holm(np.array([0.04, 0.01, 0.03])) == pytest.approx([0.06, 0.03, 0.06])


def test_three_animals_a_side_show_a_large_effect_by_its_interval_and_say_so():
    sessions = group("ko", range(3), density=0.04) + group("wt", range(3, 6), density=0.32)
    found = sb.compare_animals(sessions, "Genotype")
    density = found.tests.iloc[0]
    assert 15 < density["ci_low"] < density["effect"] < 30 and density["p_value"] == 0.1
    assert "cannot give a p-value below 0.1" in found.notes[0]
    assert len(sb.plot_animals(found).axes) == 3


def test_inhibition_is_tested_apart_from_excitation():
    sessions = group("wt", range(5)) + group("ko", range(5, 10), inhibition=2)
    tests = by_measure(sessions, where={"genotype": ["WT", "ko"]})
    assert (tests["second"] == "ko").all()
    assert tests["p_value"].lt(0.05).tolist() == [False, False, True]
    assert tests.loc["inhibitory_strength", "effect"] == pytest.approx(0.075, rel=0.25)
    assert by_measure(sessions, source={"area": "V1"})["mean_second"]["inhibitory_strength"] < 1e-4


def test_a_more_powerful_recording_has_more_calls_but_the_same_measures():
    weak = group("a", range(8), error=0.3, neurons=120)
    strong = group("b", range(8, 16), error=0.05, neurons=80)
    calls = [np.mean([x["result"]["significant"].mean() for x in side]) for side in (weak, strong)]
    tests = by_measure(weak + strong)
    assert calls[1] > 1.8 * calls[0]
    assert (tests["mean_second"] / tests["mean_first"]).tolist() == pytest.approx([1] * 3, abs=0.15)


def test_the_typical_filter_that_a_session_learned_changes_no_measure():
    def on_spike_times(session, broader):
        result = session["result"].assign_coords(lag_width=0.001)
        result["raw"], result["probability"] = broader * result["raw"], 1.0 * result["significant"]
        return session | {"result": result}

    sessions = group("wt", range(4)) + group("ko", range(4, 8))
    broad = [on_spike_times(one, 1.3 if one["genotype"] == "ko" else 1) for one in sessions]
    assert by_measure(broad)["effect"].to_numpy() == pytest.approx(by_measure(sessions)["effect"])


def test_the_weakest_session_is_kept_unless_it_is_far_weaker_than_the_rest():
    sessions = group("a", range(4)) + group("b", range(4, 7))
    for error, animals in ((0.2, 4), (2, 3)):
        density = by_measure(sessions + group("b", [7], error=error)).loc["density"]
        assert density["animals_second"] == animals and density["mean_first"] > 10


def test_repeating_an_animals_sessions_adds_no_evidence():
    sessions = group("a", range(4)) + group("b", range(4, 8), density=0.25)
    once, thrice = (by_measure(sessions * n, size=1) for n in (1, 3))
    pd.testing.assert_frame_equal(once, thrice)


def test_a_column_that_varies_within_animals_is_compared_within_them():
    densities = np.linspace(0.05, 0.5, 7)
    sessions = [
        {"subject": n, "genotype": name, "result": result_of(n, density + extra)}
        for n, density in enumerate(densities)
        for name, extra in (("a", 0), ("b", 0.03))
    ]
    found = sb.compare_animals(sessions[:-1], "genotype")
    density = found.tests.iloc[0]
    assert (density["design"], density["p_value"]) == ("within", 2 / 64)
    assert "Left out for having only one: 6" in found.notes[0]


def test_nameless_and_discredited_sessions_are_left_out_and_named():
    sessions = group("a", range(3)) + group("b", range(3, 6))
    nameless = group("b", [6, 7], {"subject": None, "session": "anonymous"})
    [discredited] = group("a", [8], {"session": "noisy"})
    discredited["result"].attrs["verdict"] = "withdrawn"
    found = sb.compare_animals([*sessions, *nameless, discredited], "genotype")
    pd.testing.assert_frame_equal(found.tests, sb.compare_animals(sessions, "genotype").tests)
    assert "no subject" in found.notes[1] and "anonymous" in found.notes[1]
    assert "discredited: noisy" in found.notes[2]


def test_species_and_units_are_never_averaged():
    sessions = [
        session
        for n, (species, units) in enumerate([("mouse", "mV"), ("Mouse", "pA"), ("rat", "mV")])
        for name, seeds in (("a", [4 * n, 4 * n + 1]), ("b", [4 * n + 2, 4 * n + 3]))
        for session in group(name, seeds, {"species": species}, units=units)
    ]
    tests = by_measure(sessions).loc["density"]
    assert tests[["species", "units", "animals_first"]].values.tolist() == [
        ["mouse", "mV", 2],
        ["mouse", "pA", 2],
        ["rat", "mV", 2],
    ]


def test_questions_that_cannot_be_answered_say_why():
    sessions = group("a", range(2)) + group("b", [2])
    with pytest.raises(UserError, match=r"No column 'genotpye'.*genotype"):
        sb.compare_animals(sessions, "genotpye")
    assert "at least two animals" in str(sb.compare_animals(sessions, "genotype"))
    assert "too little power" in str(sb.compare_animals(sessions, "genotype", size=1e-6))
    assert "no column 'layer'" in str(sb.compare_animals(sessions, "genotype", source={"layer": 5}))
