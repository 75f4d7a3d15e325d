"""The fast sampler of spectra: a climb to the peak, a warm-up, and chains on threads."""

from concurrent.futures import Executor

import numpy as np

from .._support.errors import ConvergenceError
from .._support.types import Array
from ..samplers.stopping import Batch, StoppingRule
from . import density
from .folding import Problem

_DRAWS_PER_ESS = 3.5
_LEAST_DRAWS = 3000
"""With fewer, R-hat would seldom be below its bound for dozens of fluxes at once, whatever `min_ess` is."""
_CLIMB_STEPS = 200
_CLIMB_TOLERANCE = 0.01
"""The gain in log density at which the climb stops. The chains need only start near the peak."""
_LARGEST_CLIMB_STEP = 2.0
"""In ln J. The Gaussian picture of the likelihood holds no further than this."""
_TYPICAL_STEP_SQUARED = 3.5
"""The metric takes a step of the slope's walk as at least this, in squared scales, to make room for its heavy tails."""
_WARM_UP_SWEEPS = (25, 35, 25)
"""The metric is renewed between these rounds."""
_DRAWS_FOR_METRIC = 12
_FIRST_STEP_SIZE = 0.3
_OPERATIONS_PER_CALL = 3e7
"""Compiled code cannot be interrupted, so it returns to Python after about this much work on one leapfrog step each."""
_MOST_OPERATIONS = 2e9
"""The same measure of what a chain may spend on each 1,000 effective draws: about half a minute."""


class SpectraRule(StoppingRule):
    """Watches every class's flux in the measured bins."""

    subject = "these spectra"
    usual_causes = "The usual causes are data that the simulation cannot describe, and classes that it barely separates"
    overflow_advice = "check that the simulation describes the data"


def climb(problem: Problem) -> Array:
    """The coefficients at the posterior's peak, by Fisher scoring from the typical spectrum."""
    shape, position = problem.typical.shape, problem.typical.ravel().copy()
    gradient, trial_gradient = np.empty((2, position.size))
    value = density.log_posterior(problem.target, position, gradient, True)
    if not np.isfinite(value):
        raise ConvergenceError("the simulation's weights and thrown numbers reach beyond floating point")
    for _ in range(_CLIMB_STEPS):
        coefficients = position.reshape(shape)
        precision = problem.information(coefficients) + problem.prior_precision(np.diff(coefficients, 2) ** 2)
        step = np.linalg.solve(precision, gradient)
        if step @ gradient < _CLIMB_TOLERANCE:
            break
        step /= max(1, np.abs(step).max() / _LARGEST_CLIMB_STEP)
        for length in 0.5 ** np.arange(30):
            trial_value = density.log_posterior(problem.target, position + length * step, trial_gradient, True)
            if trial_value > value:
                position, value, gradient = position + length * step, trial_value, trial_gradient.copy()
                break
        else:
            break
    return position.reshape(shape)


class SpectraSampler:
    """Hamiltonian chains whose metric is the posterior's Gaussian picture. They watch the flux in `watched_edges`."""

    name = "fast"
    chains = 4

    def __init__(
        self, problem: Problem, watched_edges: Array, min_ess: float, seed: int, threads: Executor | None
    ) -> None:
        self.problem, self.watched_edges = problem, watched_edges
        self.draws_per_ess = max(_DRAWS_PER_ESS, _LEAST_DRAWS / min_ess)
        self.map = map if threads is None else threads.map
        target, peak = problem.target, climb(problem)
        self.operations = (target.last_cell - target.first_cell).sum() * len(peak) + peak.size**2
        self.sweep_budget = int(np.clip(_MOST_OPERATIONS / self.operations, 5_000, 50_000))
        self.rngs = np.random.default_rng(seed).spawn(self.chains)
        self.factor = self._metric(peak[None])
        self.positions = [self._start(peak.ravel(), rng) for rng in self.rngs]
        self.step_sizes = [_FIRST_STEP_SIZE] * self.chains

    def warm_up(self, effort: int) -> None:
        """Adapt the step size, and take the metric from where the chains have been."""
        for done, sweeps in enumerate(_WARM_UP_SWEEPS, 1):
            visited = self._run(sweeps, effort, adapt=True)[:, sweeps // 3 :]
            if done < len(_WARM_UP_SWEEPS):
                visited = visited.reshape(-1, *self.problem.typical.shape)
                self.factor = self._metric(visited[:: len(visited) // _DRAWS_FOR_METRIC])
        self.step_sizes = [float(np.median(self.step_sizes))] * self.chains

    def draw(self, draws: int, thin: int, keep_parameters: bool = True) -> Batch:
        """The watched fluxes, and the coefficients (chain, draw, class, coefficient)."""
        coefficients = self._run(draws, thin, adapt=False)
        fluxes = self.problem.spline.integrals(coefficients, self.watched_edges)
        return Batch(fluxes.reshape(self.chains, draws, -1), coefficients)

    def _metric(self, visited: Array) -> Array:
        """The Cholesky factor of the Gaussian picture's covariance, averaged over these coefficients."""
        information = np.mean([self.problem.information(coefficients) for coefficients in visited], axis=0)
        least = _TYPICAL_STEP_SQUARED * self.problem.spline.step_scale**2
        steps_squared = np.maximum(np.median(np.diff(visited, 2) ** 2, axis=0), least)
        precision = information + self.problem.prior_precision(steps_squared)
        # With the order reversed, the inverse of the precision's factor is the covariance's lower factor.
        reversed_factor = np.linalg.cholesky(precision[::-1, ::-1])
        return np.ascontiguousarray(np.linalg.inv(reversed_factor).T[::-1, ::-1])

    def _start(self, peak: Array, rng: np.random.Generator) -> Array:
        """A draw from the Gaussian picture, brought nearer to the peak if it is far less likely than it should be."""
        gradient, offset = np.empty(peak.size), self.factor @ rng.standard_normal(peak.size)
        least = density.log_posterior(self.problem.target, peak, gradient, True) - peak.size
        while not density.log_posterior(self.problem.target, peak + offset, gradient, True) > least:
            offset /= 2
        return peak + offset

    def _run(self, draws: int, thin: int, adapt: bool) -> Array:
        found = np.empty((self.chains, draws, self.problem.typical.size))
        block = max(int(_OPERATIONS_PER_CALL / self.operations / thin), 1)
        for start in range(0, draws, block):

            def advance(i: int, part: slice = slice(start, start + block)) -> float:
                chain = self.factor, self.positions[i], self.step_sizes[i]
                return density.advance(self.rngs[i], self.problem.target, *chain, thin, found[i, part], adapt)

            self.step_sizes = list(self.map(advance, range(self.chains)))
        return found.reshape(self.chains, draws, *self.problem.typical.shape)
