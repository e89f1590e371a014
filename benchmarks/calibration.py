"""Whether error bars, intervals, false-sign rates and plans mean what they say."""

import numpy as np

from benchmarks.accuracy import COUNT_NEURONS, COUNTS, LINEAR, NEURONS
from benchmarks.measure import print_table, run_parts
from smoothbayes import OptimalRegressor, Recording, analyse
from smoothbayes.analyses import regression
from smoothbayes.inference.calls import call_edges
from smoothbayes.planning import Plan
from smoothbayes.planning.runs import plan_from_distributions
from smoothbayes.settings import analysis_settings
from smoothbayes.simulate import regression_problem
from smoothbayes.simulate.regression import NOISES, PRIORS


def uncertainty_row(family: str, neurons: int, samples: int) -> dict:
    x, y, weights = regression_problem(family, neurons, samples)
    model = OptimalRegressor(noise="auto" if family in NOISES else "poisson").fit(x, y)
    truth, (lower, upper) = weights.T, model.coef_interval(0.95)
    covered = (lower <= truth) & (truth <= upper)
    called = call_edges(model.false_sign_rate_, 0.05)
    return {
        "family": family,
        "P/N": samples / neurons,
        "predicted / true error": np.mean(model.coef_std_**2) / np.mean((model.coef_ - truth) ** 2),
        "95% coverage": covered.mean(),
        "coverage of non-zero weights": covered[truth != 0].mean(),
        "calls": called.sum(),
        "wrong signs among them": np.mean(np.sign(model.coef_[called]) != np.sign(truth[called])),
        "converged": model.converged_.mean(),
    }


def uncertainty() -> None:
    cases = [(family, NEURONS, int(alpha * NEURONS)) for family, alpha in LINEAR]
    cases += [(family, COUNT_NEURONS, samples) for family, samples in COUNTS]
    print_table(
        "Calibration of the uncertainty",
        (uncertainty_row(*case) for case in cases),
        "Over all weights. Posterior intervals cover on average, and less often among the weights "
        "that are not zero. Calls are the largest set with a mean false-sign rate of 5%, and "
        "calling a weight that is zero counts as a wrong sign.",
    )


def plan_row(family: str, error: float) -> dict:
    samples = int(Plan(NOISES[family], PRIORS[family], NEURONS).samples(error))
    x, y, truth = regression_problem(family, NEURONS, samples)
    reached = np.mean((OptimalRegressor().fit(x, y).coef_.T - truth) ** 2) / truth.var()
    return {"family": family, "error asked": error, "samples planned": samples, "reached": reached}


def plans() -> None:
    print_table(
        f"Planned samples, and the error that a blind fit of them reaches, {NEURONS} inputs",
        (plan_row(family, error) for family in PRIORS for error in (0.5, 0.1, 0.02)),
    )


def pilots() -> None:
    x, _, truth = regression_problem("recurrent", NEURONS, 16 * NEURONS)
    np.fill_diagonal(truth, 0)
    lengths = [multiple * NEURONS for multiple in (1, 2, 4, 8, 16)]
    recordings = {length: Recording.from_traces(x[:length], rate=10) for length in lengths}
    settings = analysis_settings("lagged")
    planned = {
        length: plan_from_distributions(regression.deconvolve(recording, settings), "lagged")
        for length, recording in recordings.items()
        if length <= 4 * NEURONS
    }

    def row(length: int) -> dict:
        weights = analyse(recordings[length])["weight"].to_numpy()
        reached = {"frames": length, "reached": np.mean((weights - truth) ** 2) / truth.var()}
        return reached | {f"planned from {p:,}": plan.error(length) for p, plan in planned.items()}

    title = f"Errors planned from a short run of {NEURONS} recurrent traces, and those reached"
    print_table(title, map(row, lengths))


if __name__ == "__main__":
    run_parts(uncertainty, plans, pilots)
