"""What the iteration asks of a likelihood.

Every array of a channel has a row for each target, so that finished targets can be dropped.
"""

from abc import ABC, abstractmethod

import numpy as np

from smoothbayes.inference.linear import Solution
from smoothbayes.inference.noise import Noise
from smoothbayes.inference.problem import Problem, Responses

f32 = np.float32


class Channel(ABC):
    """A likelihood, and its stand-in for a block of targets."""

    tau: np.ndarray  # (targets, 1): the stand-in's precision,
    b: np.ndarray  # (targets, rank): and its linear term in the eigenbasis
    penalty: np.ndarray  # (targets,): of the ridge fit that maximises the evidence
    stretch: np.ndarray | None = None  # (targets, features): the stand-in holds for stretch * w

    def __init__(self, problem: Problem, responses: Responses) -> None:
        self.problem, self.y = problem, responses.values
        self.location = np.zeros((len(self.y), 1), f32)

    @abstractmethod
    def renew(self, solution: Solution, noise: Noise, damping: np.ndarray) -> None:
        """Move the stand-in towards the likelihood, as the weights' `solution` now sees it."""

    @abstractmethod
    def loss(self, z: np.ndarray, responses: Responses) -> np.ndarray:
        """(targets,): the mean loss of the predictions z = Xw of other `responses`."""

    @abstractmethod
    def sandwich(self, solution: Solution) -> np.ndarray:
        """(targets, features): the variance of each weight's score, over what the model expects.

        It exceeds 1 where a target is noisier while that source is active.
        """

    @abstractmethod
    def errors(self, solution: Solution) -> np.ndarray:
        """(targets, samples): y less its prediction from the other samples, in noise units."""

    def noise_variance(self) -> np.ndarray:
        """(targets,): in units of the model's noise mixture."""
        return 1 / self.tau[:, 0]

    def blur(self, solution: Solution) -> np.ndarray:
        """q0: the variance of a sample's prediction from all the other samples."""
        used = solution.used[:, None].clip(1e-6, self.problem.design.samples - 0.01)
        return used / (self.tau * (self.problem.design.samples - used))
