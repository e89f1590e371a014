"""The samples' side of the iteration: how each likelihood renews its Gaussian stand-in."""

from smoothbayes.inference.channels.additive import AdditiveChannel, GaussianChannel, MixtureChannel
from smoothbayes.inference.channels.base import Channel
from smoothbayes.inference.channels.poisson import PoissonChannel
from smoothbayes.inference.model import Model
from smoothbayes.inference.problem import Problem, Responses

__all__ = ["AdditiveChannel", "Channel", "MixtureChannel", "PoissonChannel", "open_channel"]


def open_channel(problem: Problem, responses: Responses, model: Model, sampled: bool) -> Channel:
    """`sampled` keeps each sample's residual, even where the noise is Gaussian."""
    if problem.counts:
        return PoissonChannel(problem, responses)
    if model.noise.is_gaussian and not sampled:
        return GaussianChannel(problem, responses, model)
    return MixtureChannel(problem, responses, model)
