"""The pilot: choose and learn the model on a seeded sample of targets."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from smoothbayes.inference.design import Design
from smoothbayes.inference.iteration import TOLERANCE, Block
from smoothbayes.inference.learning import Lessons, pooled_cavities, relearn
from smoothbayes.inference.model import Model, Pooling, typical_log
from smoothbayes.inference.noise import Noise
from smoothbayes.inference.prior import Cavities, Prior
from smoothbayes.inference.prior_learning import ENOUGH_TARGETS, ENOUGH_WEIGHTS
from smoothbayes.inference.problem import Problem, Responses
from smoothbayes.inference.spectrum import count_dominant, decompose
from smoothbayes.inference.threads import thread_map
from smoothbayes.theory import GaussianMixture, solve_scalars

_TRIAL_WEIGHTS, _PILOT_SAMPLES = 40_000, 2**23
_FEWEST_ROUNDS, _MOST_ROUNDS = 6, 30
_FEWEST_SAMPLES_TO_CHOOSE, _FEWEST_RESIDUALS = 25, 500
_SHOWN_RESIDUALS = 50_000
_HELD_OUT_BLOCKS, _HELD_OUT_SHARE = 8, 0.2

Candidate = tuple[str, str]  # the noise, and the treatment of shared modes


@dataclass(frozen=True)
class Choices:
    """What the user has settled. `auto` is chosen on held-out samples."""

    noise: str | Noise = "auto"  # or "gaussian", "learned"
    shared_modes: str = "auto"  # or "none", "dominant"
    prior: Prior | None = None
    pooling: Pooling | None = None
    dale: bool = True
    seed: int = 0


@dataclass(frozen=True)
class Pilot:
    model: Model
    noise: str  # "gaussian", "learned", "given" or "poisson"
    shared_modes: str
    held_out_loss: dict[str, float]  # of each candidate, as "noise/shared_modes"
    dominant: int  # how many modes stand out, whichever way they are treated
    cavities: Cavities
    residuals: np.ndarray  # a sample of y - p, scaled to a typical target
    noise_variance: float  # a typical target's, as a multiple of that of the model's mixture

    def noise_mixture(self) -> GaussianMixture:
        """A typical target's noise. For counts, it is the Gaussian with the same information."""
        noise, variance = self.model.noise, self.noise_variance
        return GaussianMixture(
            noise.weights, noise.means * variance**0.5, noise.variances * variance
        )

    def frozen(self, smoothing: str, design: Design) -> Model:
        """The model for the fit. `theory` holds its scalars at the closed form."""
        if smoothing != "theory":
            return self.model
        alpha = design.samples / design.features
        scalars = solve_scalars(self.noise_mixture(), self.prior_mixture(), alpha)
        return replace(self.model, scalars=(scalars.a, scalars.q0))

    def prior_mixture(self) -> GaussianMixture:
        assert self.model.prior
        return self.model.prior.mixture()


class Trial(NamedTuple):
    model: Model
    held_out: float
    left_out: float  # the squared error of each training sample, predicted from the others


def run_pilot(problem: Problem, choices: Choices) -> Pilot:
    order = np.random.default_rng(choices.seed).permutation(problem.targets)
    targets = order[: _affordable(problem, ENOUGH_WEIGHTS, ENOUGH_TARGETS)]
    halves = problem.blocks(targets, most=max(-(-len(targets) // 2), 32))
    pieces = thread_map(problem.responses, halves)
    dominant = count_dominant(problem.spectrum, problem.design)
    candidates = [
        (noise, modes)
        for modes in _mode_candidates(choices, dominant)
        for noise in _noise_candidates(problem, choices, pieces)
    ]
    models = {
        c: _starting_model(problem, choices, pieces, dominant * (c[1] != "none"))
        for c in candidates
    }
    trials = {}
    if len(candidates) > 1 and problem.design.samples >= _FEWEST_SAMPLES_TO_CHOOSE:
        trials = _hold_out(problem, pieces, models, choices)
    noise, modes = best = _best(trials) if trials else candidates[0]
    start = trials[best].model if trials else models[best]
    model, blocks = _learn(problem, pieces, start, _lessons(choices, noise))
    named = {"/".join(candidate): trial.held_out for candidate, trial in trials.items()}
    variance = float(
        np.median(np.concatenate([block.channel.noise_variance() for block in blocks]))
    )
    few = blocks[0].subset(
        np.arange(len(blocks[0].targets)) <= _SHOWN_RESIDUALS // problem.design.samples
    )
    residuals = few.channel.errors(few.solve()).ravel() * variance**0.5
    cavities = pooled_cavities(model, blocks)
    return Pilot(model, noise, modes, named, dominant, cavities, residuals, variance)


def _best(trials: dict[Candidate, Trial]) -> Candidate:
    """A robust loss gives up on rare large events, which the held-out blocks may happen to lack.

    So learned noise must also win on the training samples.
    """
    fair = [
        (noise, modes)
        for (noise, modes), trial in trials.items()
        if trial.left_out <= trials.get(("gaussian", modes), trial).left_out
    ]
    return min(fair, key=lambda candidate: trials[candidate].held_out)


def _affordable(problem: Problem, weights: int, fewest: int) -> int:
    """How many targets hold about this many `weights`, and fit in memory together."""
    design = problem.design
    return min(
        max(weights // problem.layout.source_scale.size, fewest),
        max(_PILOT_SAMPLES // design.samples, 24),
    )


def _mode_candidates(choices: Choices, dominant: int) -> list[str]:
    if not dominant:
        return ["none"]
    if choices.shared_modes == "auto":
        return ["none"] if choices.prior else ["dominant", "none"]
    return [choices.shared_modes]


def _noise_candidates(problem: Problem, choices: Choices, pieces: list[Responses]) -> list[str]:
    if problem.counts:
        return ["poisson"]
    if isinstance(choices.noise, Noise):
        return ["given"]
    if choices.noise != "auto":
        return [choices.noise]
    values = np.sort(pieces[0].values[:, :2000])
    # A lattice or a heap of zeros has no density to learn, and covariates mix the residuals.
    continuous = (np.diff(values) == 0).sum() < 0.2 * values.size
    enough = problem.targets * problem.design.samples >= _FEWEST_RESIDUALS
    learnable = continuous and enough and problem.freedom > 0.85 * problem.design.samples
    return ["gaussian", "learned"] if learnable else ["gaussian"]


def _starting_model(
    problem: Problem, choices: Choices, pieces: list[Responses], modes: int
) -> Model:
    noise = choices.noise if isinstance(choices.noise, Noise) else Noise.gaussian()
    scale = np.concatenate([responses.scale for responses in pieces])
    pooling = choices.pooling or Pooling(typical_target=typical_log(scale))
    # Each mode starts out able to explain a hundredth of a target's variance.
    variance = 0.01 * problem.design.samples / problem.spectrum.values[:modes]
    return Model(noise, choices.prior, variance, pooling)


def _lessons(choices: Choices, noise: str) -> Lessons:
    return Lessons(choices.prior is None, noise == "learned", choices.dale)


def _hold_out(
    problem: Problem, pieces: list[Responses], models: dict[Candidate, Model], choices: Choices
) -> dict[Candidate, Trial]:
    """Learn each candidate without some contiguous blocks of samples, and score it on those."""
    phase = np.arange(problem.design.samples) * _HELD_OUT_BLOCKS / problem.design.samples % 1
    held = np.abs(phase - 0.5) < _HELD_OUT_SHARE / 2
    train, test = np.flatnonzero(~held), np.flatnonzero(held)
    dense = problem.design.matrix is not None
    design, unseen = (problem.design.take(samples).stored(dense) for samples in (train, test))
    few = slice(-(-_affordable(problem, _TRIAL_WEIGHTS, fewest=32) // len(pieces)))
    fitted, scored = (
        Responses.join([responses.take(few, samples) for responses in pieces])
        for samples in (train, test)
    )
    spectrum = decompose(design)
    freedom = max(round(problem.freedom * train.size / held.size), spectrum.values.size)
    part = replace(
        problem, design=design, spectrum=spectrum, freedom=freedom, targets=len(fitted.targets)
    )

    def trial(candidate: Candidate) -> Trial:
        lessons = _lessons(choices, candidate[0])
        model, [block] = _learn(part, [fitted], models[candidate], lessons)
        loss = block.channel.loss(unseen.times(block.estimates().weights), scored)
        channel = block.channel
        left_out = (channel.errors(block.solve()) ** 2).mean(1) * channel.noise_variance()
        return Trial(model, float(loss.mean(dtype=float)), float(left_out.mean()))

    return dict(zip(models, thread_map(trial, models), strict=True))


def _learn(
    problem: Problem, pieces: list[Responses], model: Model, lessons: Lessons
) -> tuple[Model, list[Block]]:
    if lessons.noise_shape or not model.noise.is_gaussian:
        problem.rotated  # noqa: B018  (built once, before threads share it)

    def begin(piece: Responses) -> Block:
        block = Block(problem, piece, model, sampled=lessons.noise_shape)
        block.observe(model)
        return block

    def turn(block: Block) -> None:
        block.advance(model)
        block.observe(model)

    blocks, warm = thread_map(begin, pieces), model.prior is not None
    for done in range(_MOST_ROUNDS):
        # The first rounds' cavities are blurred, and would undo a model that is already good.
        if not warm or done >= 2:
            model = relearn(model, blocks, lessons, done)
        thread_map(turn, blocks)
        typical_step = np.median(np.concatenate([block.step for block in blocks]))
        if done + 1 >= _FEWEST_ROUNDS and typical_step < TOLERANCE:
            break
    return model, blocks
