"""The linear step: the weights' Gaussian posterior, solved in the eigenbasis.

A weight is a sparse part, with the stand-in prior N(centre, 1/gamma), plus a shared part along the
dominant modes, with prior N(0, mode_variance). The samples contribute the precision tau X'X and
the linear term V b. Every array has a row for each target.
"""

from dataclasses import dataclass

import numpy as np

from smoothbayes.inference.spectrum import Spectrum

_LEAST_SHARE = np.float32(1e-7)


@dataclass
class Sites:
    """The Gaussian stand-ins for the prior and for the likelihood."""

    gamma: np.ndarray  # (targets, 1)
    centre: np.ndarray  # (targets, features)
    rotated_centre: np.ndarray  # (targets, rank)
    mode_variance: np.ndarray  # (targets, modes)
    tau: np.ndarray  # (targets, 1)
    b: np.ndarray  # (targets, rank)


class Solution:
    """The posterior for `sites`. `excluded` names a feature of each target that is held at zero."""

    def __init__(self, spectrum: Spectrum, sites: Sites, excluded: np.ndarray | None) -> None:
        self.spectrum, self.sites = spectrum, sites
        self.modes = modes = sites.mode_variance.shape[1]
        self.precision = sites.tau * spectrum.values
        breadth = np.repeat(1 / sites.gamma, spectrum.values.size, 1)
        breadth[:, :modes] += sites.mode_variance
        self.gain = 1 / (1 + self.precision * breadth)
        self.pull = self.gain * (sites.b - self.precision * sites.rotated_centre)
        variance = breadth * self.gain
        self.used = np.einsum("ti,ti->t", self.precision, variance)  # degrees of freedom
        self.held: tuple[np.ndarray, np.ndarray, np.ndarray] | None = None
        if excluded is not None:
            own = spectrum.vectors[excluded]
            own_variance = (own * own * variance).sum(1, keepdims=True)
            own_variance += spectrum.unseen[excluded, None] / sites.gamma
            force = (own * breadth * self.pull).sum(1, keepdims=True) / own_variance
            self.pull -= force * self.gain * own
            self.used -= (self.precision * (variance * own) ** 2 / own_variance).sum(1)
            self.held = own, own_variance, force
        self.rotated_mean = sites.rotated_centre + breadth * self.pull

    def mean(self) -> np.ndarray:
        """The whole weights. An excluded feature's entry has no meaning."""
        change = self.rotated_mean - self.sites.rotated_centre
        if self.held:
            change += self.held[2] * self.held[0] / self.sites.gamma
        return self.sites.centre + change @ self.spectrum.vectors.T

    def cavity(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The sparse part's mean, and (r, a): what all but its own prior says of each weight."""
        sites, vectors = self.sites, self.spectrum.vectors
        learned, left = self._shares()
        pull = self.pull
        if self.held:
            own, own_variance, force = self.held
            pull = pull + force * own
            lost = (((self.gain - 1) * own) @ vectors.T) ** 2 / (sites.gamma * own_variance)
            learned, left = learned + lost, left - lost
        learned = np.maximum(learned, _LEAST_SHARE, out=learned)
        left = np.maximum(left, _LEAST_SHARE**2, out=left)
        change = (pull / sites.gamma) @ vectors.T
        return (
            sites.centre + change,
            sites.centre + change / learned,
            left / (learned * sites.gamma),
        )

    def _shares(self) -> tuple[np.ndarray, np.ndarray]:
        """The share of each weight's prior variance that the data remove, and the share left.

        They sum to 1. Each target computes the smaller, since subtracting would cancel it away.
        """
        learned = self.precision * self.gain / self.sites.gamma
        left = self.gain.copy()
        left[:, : self.modes] *= 1 + self.precision[:, : self.modes] * self.sites.mode_variance
        sure = learned.sum(1, keepdims=True) > len(self.spectrum.vectors) / 2
        smaller = np.where(sure, left, learned) @ self.spectrum.squares.T
        smaller += sure * self.spectrum.unseen
        larger = 1 - smaller
        return np.where(sure, larger, smaller), np.where(sure, smaller, larger)

    def mode_posterior(self) -> tuple[np.ndarray, np.ndarray]:
        """The shared part's coordinates, and how much of each the data determine (0 to 1)."""
        modes, variance = slice(self.modes), self.sites.mode_variance
        return variance * self.pull[:, modes], variance * self.precision[:, modes] * self.gain[
            :, modes
        ]
