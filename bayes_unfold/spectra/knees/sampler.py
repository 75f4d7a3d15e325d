"""The sampler of broken power laws.

Where a class has no clear knee, the posterior has several modes: a knee below the data, one above them, and a slight
bend anywhere between. Gradients do not lead from one to another. So a knee jumps, at times across the whole range,
while the terms keep their position in the frame, which refits them to the new knee. Hamiltonian steps move the terms.
"""

from typing import NamedTuple

import numpy as np

from ..._support.types import Array
from ...samplers.stopping import Batch, StoppingRule
from ..folding import Problem
from ..sampler import climb
from .broken_laws import BrokenLaws
from .posterior import Frame, KneePosterior

_WARM_UP_SWEEPS = (30, 30, 40, 60, 100)
"""The frames and the proposals are renewed after each of these rounds."""
_LOST_BY = 20.0
"""A warming chain whose log posterior stays this far below the best one's is in a mode that holds no probability."""
_DRAWS_FOR_PICTURE = 200
_ACCEPTANCE = 0.8
_TRAJECTORY = 1.6
_FIRST_STEP_SIZE, _LARGEST_STEP_SIZE = 0.3, 0.8
_MOST_STEPS = 24
_PROPOSAL_BINS = 12
_SHARE_ANYWHERE = 0.15
"""The share of jumps that are drawn from the prior, so that a mode which the warm-up missed can still be found."""
_WALK_SCALE = 2.4
"""The best random-walk step for a Gaussian in one dimension, in its deviations."""
_LEAST_WALK = 1e-4


class KneeRule(StoppingRule):
    """Watches every parameter."""

    subject = "these knees"
    usual_causes = (
        "The usual causes are spectra that are no broken power laws, and classes that the data barely show. "
        "Look at the result of unfold_spectra"
    )
    overflow_advice = "check that the simulation describes the data"


class _Jumps(NamedTuple):
    """A proposal for one number of the shape: a histogram of where the chains have been, on top of the prior."""

    edges: Array
    cumulative: Array

    @classmethod
    def like(cls, visited: Array, lowest: float, highest: float) -> "_Jumps":
        shares = np.linspace(0, 1, _PROPOSAL_BINS + 1)
        quantiles = np.quantile(visited, shares)
        tail = visited.std()
        edges = np.unique(
            np.clip([lowest, quantiles[0] - tail, *quantiles, quantiles[-1] + tail, highest], lowest, highest)
        )
        seen = np.interp(
            edges, [quantiles[0] - tail, *quantiles, quantiles[-1] + tail], np.linspace(0, 1, len(shares) + 2)
        )
        cumulative = (1 - _SHARE_ANYWHERE) * seen + _SHARE_ANYWHERE * (edges - lowest) / (highest - lowest)
        return cls(edges, (cumulative - cumulative[0]) / (cumulative[-1] - cumulative[0]))

    def draw(self, rng: np.random.Generator, size: int) -> Array:
        return np.interp(rng.random(size), self.cumulative, self.edges)

    def log_density(self, values: Array) -> Array:
        where = np.searchsorted(self.edges[1:-1], values, side="right")
        return np.log(
            (self.cumulative[where + 1] - self.cumulative[where]) / (self.edges[where + 1] - self.edges[where])
        )


class KneeSampler:
    """Chains that start from knees all over the prior. They watch the flattened terms, followed by the shape."""

    name = "fast"
    chains = 4
    draws_per_ess = 3.0
    sweep_budget = 20_000

    def __init__(self, problem: Problem, laws: BrokenLaws, seed: int) -> None:
        self.problem, self.laws, self.rng = problem, laws, np.random.default_rng(seed)
        smooth = np.log(problem.spline.density(climb(problem), problem.cell_centres))
        self.posterior = KneePosterior.around(problem, laws, smooth[None])
        from_prior = self.rng.uniform(laws.lowest, laws.highest, (_DRAWS_FOR_PICTURE, len(laws.lowest)))
        self._learn_proposals(from_prior)
        self.shape = from_prior[: self.chains]
        self.frame = self.posterior.frame(self.shape)
        self.position = np.zeros(self.frame.centre.shape)
        self.value, self.gradient = self.posterior.log_density(self.frame, self.position)
        self.step_size = _FIRST_STEP_SIZE

    def warm_up(self, effort: int) -> None:
        """Adapt the step size, and take the frames and the proposals from where the chains have been."""
        for sweeps in _WARM_UP_SWEEPS:
            visited = []
            for sweep in range(sweeps * effort):
                change = (self._sweep() - _ACCEPTANCE) / (2 + 0.2 * sweep)
                self.step_size = min(self.step_size * np.exp(change), _LARGEST_STEP_SIZE)
                visited.append((self.frame.terms(self.position), self.shape, self.value))
            terms, shapes, values = map(np.array, zip(*visited[len(visited) // 3 :], strict=True))
            heights = np.median(values, axis=0)
            sound = np.where(heights > heights.max() - _LOST_BY, np.arange(self.chains), heights.argmax())
            self._renew(terms[:, sound], shapes[:, sound])

    def draw(self, draws: int, thin: int, keep_parameters: bool = True) -> Batch:
        """Every parameter is watched, so none is kept apart."""
        found = np.empty((self.chains, draws, self.position.shape[1] + self.shape.shape[1]))
        for draw in range(draws):
            for _ in range(thin):
                self._sweep()
            found[:, draw] = np.hstack([self.frame.terms(self.position).reshape(self.chains, -1), self.shape])
        return Batch(found, np.empty((self.chains, draws, 0)))

    def _renew(self, terms: Array, shapes: Array) -> None:
        """Learn from draws (draw, chain, ...), and go on from the last of them."""
        some = slice(None, None, max(len(terms) * self.chains // _DRAWS_FOR_PICTURE, 1))
        densities = np.concatenate(self.laws.density(terms[some], shapes[some], self.problem.cell_centres))
        self.posterior = KneePosterior.around(self.problem, self.laws, np.log(densities))
        self._learn_proposals(np.concatenate(shapes))
        self.shape = shapes[-1]
        self.frame = self.posterior.frame(self.shape)
        self.position = self.frame.position(terms[-1])
        self.value, self.gradient = self.posterior.log_density(self.frame, self.position)

    def _learn_proposals(self, shapes: Array) -> None:
        self.jumps = list(map(_Jumps.like, shapes.T, self.laws.lowest, self.laws.highest))
        size = shapes.shape[1]
        self.walk = np.linalg.cholesky(_WALK_SCALE**2 / size * np.cov(shapes.T) + _LEAST_WALK**2 * np.eye(size))

    def _sweep(self) -> float:
        """Jump each number of the shape, walk them together, and move the terms. Returns that move's acceptance."""
        with np.errstate(all="ignore"):  # a proposal that overflows is rejected
            for i, jumps in enumerate(self.jumps):
                shape = self.shape.copy()
                shape[:, i] = jumps.draw(self.rng, self.chains)
                self._try_shape(shape, jumps.log_density(self.shape[:, i]) - jumps.log_density(shape[:, i]))
            self._try_shape(self.shape + self.rng.standard_normal(self.shape.shape) @ self.walk.T, 0.0)
            return self._move_terms()

    def _try_shape(self, shape: Array, log_proposal_ratio: Array | float) -> None:
        allowed = ((shape >= self.laws.lowest) & (shape <= self.laws.highest)).all(1)
        shape = _where(allowed, shape, self.shape)
        frame = self.posterior.frame(shape)
        value, gradient = self.posterior.log_density(frame, self.position)
        taken = self._accept(value - self.value + log_proposal_ratio, value, gradient)
        if taken.any():
            self.shape = _where(taken, shape, self.shape)
            self.frame = Frame(*(_where(taken, new, old) for new, old in zip(frame, self.frame, strict=True)))

    def _move_terms(self) -> float:
        step = self.step_size * self.rng.uniform(0.6, 1.2, (self.chains, 1))
        # Short steps now and then free a chain from a tight corner.
        step *= np.where(self.rng.random(step.shape) < 0.05, 0.01 ** self.rng.random(step.shape), 1)
        position, gradient = self.position, self.gradient
        momentum = self.rng.standard_normal(position.shape)
        before = self.value - np.vecdot(momentum, momentum) / 2
        for _ in range(min(int(np.ceil(_TRAJECTORY / self.step_size)), _MOST_STEPS)):
            momentum = momentum + step / 2 * gradient
            position = position + step * momentum
            value, gradient = self.posterior.log_density(self.frame, position)
            momentum = momentum + step / 2 * gradient
        change = value - np.vecdot(momentum, momentum) / 2 - before
        self.position = _where(self._accept(change, value, gradient), position, self.position)
        return float(np.nan_to_num(np.exp(np.minimum(change, 0))).mean())

    def _accept(self, log_ratio: Array, value: Array, gradient: Array) -> Array:
        """Which chains take their proposals, by Metropolis's rule. Those keep the new value and gradient."""
        taken = np.log(self.rng.random(self.chains)) < log_ratio
        self.value, self.gradient = np.where(taken, value, self.value), _where(taken, gradient, self.gradient)
        return taken


def _where(chosen: Array, new: Array, old: Array) -> Array:
    """`new` for the chosen chains, and `old` for the others."""
    mixed = old.copy()
    mixed[chosen] = new[chosen]
    return mixed
