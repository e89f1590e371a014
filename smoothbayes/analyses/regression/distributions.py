"""The pilot's model and the spectrum as a Dataset, and back."""

from collections import Counter
from dataclasses import asdict, replace

import numpy as np
import xarray as xr

from smoothbayes.analyses.regression.setup import Regression
from smoothbayes.inference.dale import Classes
from smoothbayes.inference.model import Model, Pooling
from smoothbayes.inference.noise import Noise
from smoothbayes.inference.pilot import Pilot
from smoothbayes.inference.pooling import Trend
from smoothbayes.inference.prior import Prior
from smoothbayes.inference.problem import Problem
from smoothbayes.inference.spectrum import Spectrum
from smoothbayes.theory import GaussianMixture

_BINS = 80
_PARTS = ("weight", "mean", "variance")


def to_dataset(regression: Regression, problem: Problem, pilot: Pilot) -> xr.Dataset:
    """`model_` variables serve the fit. The rest describe it, in the theory's units."""
    model, samples, layout = pilot.model, regression.samples, problem.layout
    prior, noise = model.prior, model.noise
    assert prior and noise.trend
    variables = {
        **_mixture("noise", pilot.noise_mixture()),
        **_mixture("prior", pilot.prior_mixture()),
        **_histogram("noise", pilot.residuals),
        **_histogram("prior", pilot.cavities.r[:, 0][pilot.cavities.pairs]),
        "eigenvalue": ("mode", problem.spectrum.values),
        "eigenvector": (("feature", "mode"), problem.spectrum.vectors),
        "model_scale": ("neuron", layout.source_scale),
        "model_noise": (
            ("part", "model_noise_component"),
            [noise.weights, noise.means, noise.variances],
        ),
        "model_dictionary": ("model_component", prior.means),
        "model_width": ("model_component", prior.variances),
        "model_prior": (("basis", "class", "model_component"), [c.weights for c in prior.classes]),
        "model_share": (("basis", "class"), [c.shares for c in prior.classes]),
        "model_membership": (("basis", "class", "neuron"), prior.membership),
    }
    if regression.skew is not None:
        variables["model_skew"] = ("neuron", regression.skew)
    attrs = {
        "samples": problem.design.samples,
        "freedom": problem.freedom,
        "features": problem.design.features,
        "bin_width": samples.step,
        "activity_unit": samples.unit,
        "covariates": dict(Counter(samples.covariate_names)),
        "noise": pilot.noise,
        "shared_modes": pilot.shared_modes,
        "dominant_modes": pilot.dominant,
        "held_out_loss": pilot.held_out_loss,
        "model": {
            "noise_trend": asdict(noise.trend),
            "pooling": asdict(model.pooling),
            "mode_variance": model.mode_variance.tolist(),
            "tilts": [tilt.tolist() for tilt in prior.tilts],
        },
    }
    return xr.Dataset(variables, attrs=attrs)


def _mixture(name: str, mixture: GaussianMixture) -> dict[str, tuple]:
    arrays = mixture.weights, mixture.means, mixture.variances
    return {f"{name}_{p}": (f"{name}_component", x) for p, x in zip(_PARTS, arrays, strict=True)}


def _histogram(name: str, values: np.ndarray) -> dict[str, tuple]:
    low, high = np.quantile(values, [0.0005, 0.9995]).astype(float)
    counts, edges = np.histogram(values, _BINS, (low - 1e-3, high + 1e-3))
    return {
        f"{name}_observed": (f"{name}_bin", counts / (values.size * np.diff(edges))),
        f"{name}_bin": (f"{name}_bin", (edges[1:] + edges[:-1]) / 2),
    }


def stored_mixture(distributions: xr.Dataset, name: str) -> GaussianMixture:
    """The `noise` or the `prior`, in the theory's units."""
    return GaussianMixture(*(distributions[f"{name}_{part}"].values for part in _PARTS))


def stored_spectrum(distributions: xr.Dataset) -> Spectrum:
    return Spectrum(distributions["eigenvalue"].values, distributions["eigenvector"].values)


def stored_model(distributions: xr.Dataset) -> Model:
    stored = distributions.attrs["model"]
    weights, means, variances = distributions["model_noise"].values
    trend = Trend(**stored["noise_trend"])
    noise = Noise(weights, means.astype(np.float32), variances.astype(np.float32), trend)
    dictionary, widths, priors, shares, membership = (
        distributions[f"model_{name}"].values
        for name in ("dictionary", "width", "prior", "share", "membership")
    )
    tilts = tuple(np.array(tilt, np.float32) for tilt in stored["tilts"])
    prior = Prior(dictionary, widths, tuple(map(Classes, priors, shares)), membership, tilts)
    pooling = replace(Pooling(**stored["pooling"]), trend=Trend(**stored["pooling"]["trend"]))
    return Model(noise, prior, np.array(stored["mode_variance"], np.float32), pooling)
