"""The error that a number of samples gives, and the samples that an error needs."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from smoothbayes.errors import UserError
from smoothbayes.theory import Distribution, Gaussian, solve_scalars
from smoothbayes.theory.arguments import positive
from smoothbayes.theory.scalars import evolve
from smoothbayes.theory.spectra import ExpectedSpectrum, PopulationSpectrum

if TYPE_CHECKING:
    from matplotlib.figure import Figure

ERRORS = (0.5, 0.25, 0.1, 0.05, 0.01)
MOST_SAMPLES = 1e12  # beyond any recording: an error that needs more is out of reach


@dataclass(frozen=True)
class Plan:
    """A neuron that is regressed on `inputs` others.

    The prior's variance is that of the signal which all inputs give together, in the units of the
    noise. An error is the weights' mean squared error, as a share of the prior's variance.
    """

    noise: Distribution
    prior: Distribution
    inputs: int
    sample_seconds: float | None = None
    recorded: int | None = None  # the samples of the run that the plan comes from
    # None stands for independent inputs.
    population: PopulationSpectrum | None = field(default=None, repr=False)

    def __post_init__(self) -> None:
        positive("the number of inputs", self.inputs)
        positive("the prior's variance", self.prior.variance)
        if self.sample_seconds is not None:
            positive("the seconds of a sample", self.sample_seconds)

    def error(self, samples: float) -> float:
        """The error that a fit of this many samples reaches."""
        alpha = positive("samples", samples) / self.inputs
        if self.population is None:
            return solve_scalars(self.noise, self.prior, alpha).q0 / self.prior.variance
        spectrum = ExpectedSpectrum(self.population, alpha)
        return evolve(self.noise, self.prior, spectrum).error / self.prior.variance

    def samples(self, error: float) -> float:
        """The fewest samples that reach `error`, to 0.1%. Infinite if 10¹² do not."""
        from scipy.optimize import brentq

        if not 0 < error < 1:
            raise UserError(
                f"an error is a share of the weights' variance, between 0 and 1, not {error:g}; "
                "write 10% as 0.1"
            )

        def excess(log_samples: float) -> float:
            return math.log(max(self.error(math.exp(log_samples)) / error, 1e-3))

        most, tolerance = math.log(MOST_SAMPLES), 2e-4
        if excess(0) <= 0:
            return 1
        if excess(most) > 0:
            return math.inf
        # The error can fall in one jump, so the answer must lie beyond the root.
        return math.ceil(math.exp(brentq(excess, 0, most, xtol=tolerance) + tolerance))

    def ridge(self) -> "Plan | None":
        """The plan of ridge with its best penalty, or None if the noise's variance is infinite."""
        if not 0 < self.noise.variance < math.inf:
            return None
        noise, prior = Gaussian(self.noise.variance), Gaussian(self.prior.variance)
        return replace(self, noise=noise, prior=prior)

    def table(self, errors: Sequence[float] = ERRORS) -> pd.DataFrame:
        """A row for each error, from the largest."""
        targets = sorted(set(errors), reverse=True)
        samples = np.array([self.samples(error) for error in targets], dtype=float)
        columns = {"error": targets, "samples": samples, "per_input": samples / self.inputs}
        if self.sample_seconds:
            columns["seconds"] = samples * self.sample_seconds
        if self.recorded:
            columns["times_recorded"] = samples / self.recorded
        if ridge := self.ridge():
            columns["ridge_samples"] = np.array([ridge.samples(e) for e in targets], dtype=float)
        return pd.DataFrame(columns)

    def plot(self, errors: Sequence[float] = ERRORS) -> "Figure":
        """Error against samples, with each of `errors` marked."""
        return self.draw(self.table(errors))

    def draw(self, table: pd.DataFrame) -> "Figure":
        """The same, for a `table` that has been computed already."""
        from smoothbayes.planning.figure import draw_plan  # Matplotlib is slow to import

        ridge = self.ridge()
        curves = self.error, ridge.error if ridge else None
        return draw_plan(table, *curves, self.inputs, self.recorded, self.sample_seconds)
