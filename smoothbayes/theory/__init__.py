"""Distributions, the smoothing scalars, and the optimal loss and regularizer.

The model is y = Xw + noise, with P samples, N weights drawn from a prior, and entries of X of
variance 1/N. SciPy is imported where it is used, because every workflow job imports this package.
"""

from smoothbayes.theory.baselines import map_error, ml_error, ridge_error
from smoothbayes.theory.distributions import Gaussian, Laplace, StudentT
from smoothbayes.theory.mixture import Distribution, GaussianMixture
from smoothbayes.theory.objective import map_loss, optimal_loss, optimal_regularizer
from smoothbayes.theory.scalars import DesignScalars, Scalars, solve_design_scalars, solve_scalars

__all__ = [
    "DesignScalars",
    "Distribution",
    "Gaussian",
    "GaussianMixture",
    "Laplace",
    "Scalars",
    "StudentT",
    "map_error",
    "map_loss",
    "ml_error",
    "optimal_loss",
    "optimal_regularizer",
    "ridge_error",
    "solve_design_scalars",
    "solve_scalars",
]
