import shutil

import numpy as np
import pytest
from typer.testing import CliRunner

from smoothbayes import OptimalRegressor
from smoothbayes.analyses import regression
from smoothbayes.cli import build_app
from smoothbayes.errors import UserError
from smoothbayes.planning import Plan, plan_from_run
from smoothbayes.planning.notation import parse_distribution
from smoothbayes.recordings.recording import Recording
from smoothbayes.settings import analysis_settings
from smoothbayes.simulate import regression_problem
from smoothbayes.stores import write_dataset
from smoothbayes.theory import Gaussian, GaussianMixture, Laplace, StudentT, solve_design_scalars
from smoothbayes.theory.spectra import PopulationSpectrum, SampleSpectrum

SPARSE = GaussianMixture([0.75, 0.25], [0, 0], [0, 4])


def invoke(*arguments):
    return CliRunner().invoke(build_app(("plan",)), ["plan", *map(str, arguments)])


def test_gaussian_plan_has_its_closed_form():
    table = Plan(Gaussian(3), Gaussian(1), 1000, sample_seconds=0.1).table([0.1, 0.5])
    error = np.array([0.5, 0.1])
    expected = 1000 * (3 + error) * (1 / error - 1)
    assert table["samples"].to_numpy() == pytest.approx(expected, rel=1e-3)
    assert table["ridge_samples"].to_numpy() == pytest.approx(expected, rel=1e-3)
    assert table["seconds"].to_numpy() == pytest.approx(expected / 10, rel=1e-3)


@pytest.mark.parametrize("error", [0.9, 0.1, 1e-3])
def test_the_answer_is_the_fewest_samples_even_across_a_jump(error):
    plan = Plan(Gaussian(1e-6), SPARSE, 10_000)
    samples = plan.samples(error)
    assert plan.error(samples) <= error < plan.error(samples * 0.998 - 1)


def test_a_fit_of_the_planned_samples_reaches_the_error():
    samples = Plan(Laplace(), Laplace(), 200).samples(0.25)
    x, y, weights = regression_problem("laplace", 200, samples)
    error = np.mean((OptimalRegressor().fit(x, y).coef_.T - weights) ** 2) / weights.var()
    assert error == pytest.approx(0.25, rel=0.07)


@pytest.mark.parametrize("pilot", [100, 800])
def test_a_short_pilot_predicts_other_lengths_of_a_correlated_design(pilot):
    x = regression_problem("cortex", 200, 4000).x
    spectra = {p: np.linalg.eigvalsh(x[:p].T @ x[:p]) for p in (100, 800, 4000)}
    population = PopulationSpectrum.behind(SampleSpectrum(spectra[pilot], pilot))
    plan = Plan(Laplace(0.3), SPARSE, 200, population=population)
    for samples, eigenvalues in spectra.items():
        direct = solve_design_scalars(Laplace(0.3), SPARSE, eigenvalues, samples).error
        assert plan.error(samples) == pytest.approx(direct, rel=0.1)


def test_weights_of_duplicated_inputs_are_never_told_apart():
    x = np.tile(np.random.default_rng(0).normal(size=(500, 20)), 2) / np.sqrt(40)
    population = PopulationSpectrum.behind(SampleSpectrum(np.linalg.eigvalsh(x.T @ x), 500))
    plan = Plan(Gaussian(), Gaussian(), 40, population=population)
    assert plan.samples(0.6) < 500
    assert plan.samples(0.4) == np.inf


def finish_run(folder, samples):
    """The stores of a lagged analysis, and its true error."""
    x, _, weights = regression_problem("recurrent", 80, samples)
    recording, settings = Recording.from_traces(x, rate=10), analysis_settings("lagged")
    learned = regression.deconvolve(recording, settings)
    scalars = regression.scalars(learned, settings)
    fits = [regression.fit(recording, settings, learned)]
    result = regression.gather(recording, settings, learned, fits)
    for name, store in {
        "distributions": learned,
        "scalars": scalars,
        "connectivity": result,
    }.items():
        write_dataset(store, folder / f"{name}.zarr")
    np.fill_diagonal(weights, 0)
    return np.mean((result["weight"].values - weights) ** 2) / weights.var()


def test_a_run_predicts_the_error_of_another_length(tmp_path):
    first, second = (tmp_path / "sessions" / name / "lagged" for name in ("first", "second"))
    finish_run(first, 600)
    plan = plan_from_run(tmp_path)
    assert plan.sample_seconds == pytest.approx(0.1)
    assert plan.error(300) == pytest.approx(finish_run(second, 300), rel=0.4)
    with pytest.raises(UserError, match="2 analyses"):
        plan_from_run(tmp_path)
    shown = invoke(first.parent, "--error", 0.05, "--plot", tmp_path / "plan.png")
    assert f"{plan.samples(0.05):,}" in shown.output
    assert (tmp_path / "plan.png").read_bytes().startswith(b"\x89PNG")


def test_an_error_that_an_analysis_cannot_predict_is_not_passed_over(tmp_path):
    finish_run(tmp_path, 300)
    shutil.rmtree(tmp_path / "scalars.zarr")  # as `synaptic` has none
    assert invoke(tmp_path).exit_code == 0
    assert "no predicted error" in str(invoke(tmp_path, "--error", 0.1).exception)


def test_the_command_prints_the_table_and_saves_the_plot(tmp_path):
    given = ["--neurons", 1000, "--noise", "gaussian:3", "--prior", "gaussian", "--error", 0.5]
    shown = invoke(*given, "--sample-seconds", 0.06, "--plot", tmp_path / "new" / "plan.svg")
    assert shown.output.splitlines()[3].split()[:5] == ["0.5", "3,501", "3.5", "3.5", "min"]
    assert "<svg" in (tmp_path / "new" / "plan.svg").read_text()


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ([], "--neurons"),
        (["nowhere"], "no finished"),
        (["nowhere", "--noise", "laplace"], "either"),
        (["--neurons", 9, "--error", 10], "10% as 0.1"),
        (["--neurons", 9, "--prior", "student:2"], "variance"),
        (["--neurons", 9, "--sample-seconds", 0], "seconds"),
        (["--neurons", 9, "--plot", "session.nwb"], ".png"),
    ],
)
def test_bad_requests_name_their_cause(arguments, cause):
    error = invoke(*arguments).exception
    assert isinstance(error, UserError)
    assert cause in str(error)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("laplace", Laplace(1)),
        (" Gaussian : 2e-1 ", Gaussian(0.2)),
        ("student:4, 0.5", StudentT(4, 0.5)),
        ("StudentT(scale=2, df=5)", StudentT(5, 2)),
        ("sparse:0.25", SPARSE),
        ("mixture:[.75,.25],[0,0],[0,4]", SPARSE),
        (repr(SPARSE), SPARSE),
    ],
)
def test_distributions_are_read_as_people_type_them(text, expected):
    assert parse_distribution(text) == expected


@pytest.mark.parametrize(
    "text", ["", "cauchy", "laplace:0,5", "laplace:x", "laplace:exit()", "laplace:1)(2", "mixture"]
)
def test_other_text_gets_the_list_of_forms(text):
    with pytest.raises(UserError, match="laplace:SCALE"):
        parse_distribution(text)
