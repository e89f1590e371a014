"""Calcium imaging of a spiking network."""

from dataclasses import dataclass, replace

import numpy as np

from smoothbayes.recordings.recording import Recording, Series
from smoothbayes.simulate.drive import Drive, fluctuation
from smoothbayes.simulate.spiking import Simulation, spiking_network
from smoothbayes.simulate.wiring import Wiring

_SPIKE_HEIGHT = 0.2  # dF/F
_RADIUS_UM = 6.0


@dataclass(frozen=True)
class Imaging:
    """The indicator and the microscope.

    Each ROI's decay is log-normal about `decay_seconds`, with `decay_spread`. `photons` are
    collected from an ROI in a frame at rest. `neuropil` is the share of the local mean activity
    that leaks in, and `motion` the typical change in brightness as the tissue moves (0.3 and
    0.05 are realistic).
    """

    frame_rate: float = 10.0
    decay_seconds: float = 0.5
    decay_spread: float = 0.3
    photons: float = 1000.0
    neuropil: float = 0.0
    motion: float = 0.0


def calcium_network(
    neurons: int = 60,
    seconds: float = 600.0,
    seed: int = 0,
    *,
    wiring: Wiring | None = None,
    drive: Drive | None = None,
    imaging: Imaging | None = None,
    rate: float = 4.0,
) -> Simulation:
    """Traces in dF/F. The weights are those of the spiking network, whose coupling is slow."""
    imaging, wiring = imaging or Imaging(), wiring or Wiring()
    # The coupling must be stronger than that of spikes to show through an indicator.
    wiring = replace(wiring, strength=2 * wiring.strength)
    spiking, weights = spiking_network(
        neurons, seconds, seed, wiring=wiring, drive=drive, rate=rate, coupling_seconds=0.15
    )
    rng = np.random.default_rng([seed, 1])
    edges = np.arange(int(seconds * imaging.frame_rate) + 1) / imaging.frame_rate
    positions = spiking.neurons[["x", "y"]].to_numpy()
    values = _photograph(rng, _calcium(rng, spiking, edges, imaging), positions, imaging)
    recording = replace(
        spiking,
        neurons=spiking.neurons.assign(radius=_RADIUS_UM),
        observed=edges[None, [0, -1]],
        spikes=None,
        traces=Series(values.astype(np.float32), edges[:-1], "dF/F"),
        info={
            "description": "Simulated calcium with known wiring",
            "identifier": f"calcium-{seed}",
        },
    )
    return Simulation(recording, weights)


def _calcium(
    rng: np.random.Generator, spiking: Recording, edges: np.ndarray, imaging: Imaging
) -> np.ndarray:
    assert spiking.spikes is not None
    trains = map(spiking.spikes.train, range(len(spiking.neurons)))
    calcium = _SPIKE_HEIGHT * np.column_stack([np.histogram(train, edges)[0] for train in trains])
    decays = rng.lognormal(np.log(imaging.decay_seconds), imaging.decay_spread, calcium.shape[1])
    kept = np.exp(-1 / (imaging.frame_rate * decays))
    calcium[0] = calcium.mean(0) / (1 - kept)
    for before, after in zip(calcium, calcium[1:], strict=False):
        after += kept * before
    return calcium


def _photograph(
    rng: np.random.Generator, calcium: np.ndarray, positions: np.ndarray, imaging: Imaging
) -> np.ndarray:
    frames, neurons = calcium.shape
    brightness = 1 + calcium
    if imaging.neuropil:
        nearness = np.exp(-np.linalg.norm(positions[:, None] - positions, axis=2) / 150)
        surround = calcium @ (nearness / nearness.sum(0))
        brightness += imaging.neuropil * rng.uniform(0.5, 1.5, neurons) * surround
    if imaging.motion:
        shifts = np.column_stack([fluctuation(rng, frames, memory) for memory in (2, 2, 20)])
        brightness *= np.exp(imaging.motion * shifts @ rng.normal(0, 3**-0.5, (3, neurons)))
    return rng.poisson(imaging.photons * brightness) / imaging.photons - 1
