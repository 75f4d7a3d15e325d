"""The fast engine: warm-up, chains and threads around the moves."""

import statistics
from concurrent.futures import Executor
from functools import partial
from itertools import cycle

import numpy as np

from .._support.types import Array
from . import moves
from .hamiltonian import Trajectory
from .laplace import Laplace, position
from .state import Chain, Coordinates, empty_trial
from .stopping import Batch
from .target import Target

_CELLS_PER_CALL = 300_000
"""Compiled code cannot be interrupted, so it returns to Python after this many cell updates."""
_SWEEP_OVERHEAD_IN_CELLS = 20
_MOST_CELL_UPDATES = 1.5e7
_LEAST_SWEEPS, _MOST_SWEEPS = 12_000, 200_000
"""A chain's budget is as many sweeps as make up those cell updates, within these bounds."""

_METRIC_WINDOWS = (30, 40, 60)
"""Warm-up learns the metric anew after each of these numbers of draws, leaving out the first quarter of them."""
_STEP_WINDOW = 30
"""The last draws of warm-up, which tune the step size alone."""
_OLD_METRIC_DRAWS = 5
"""The old metric counts as this many draws, which keeps a short window from spoiling it."""
_GAUSSIAN_STEP = 1.4
"""A posterior that needs shorter steps than this is far from Gaussian."""
_GAUSSIAN_TRAJECTORY = 1.8
"""In deviations: a little over the π/2 at which a Gaussian forgets its start. A longer one mixes its tails worse."""
_GAUSSIAN_SPREAD = 1.25
"""A short window of Gaussian draws can spread this much more widely than their metric says, by chance."""
_LONGEST_TRAJECTORY = 10.0
_LOWEST_START = -2
"""No chain starts below this u, where the scale is a small part of a deviation."""


def _prior_resists_rows(target: Target) -> bool:
    """Whether the prior would reject most fresh rows of cells, so that the moves of `exchanges` are worth their cost.

    A fresh row changes the log density by the sum of prior × the relative change of each column's total.
    """
    totals = (target.shape * target.weight).sum(0)
    variances = target.shape * (target.prior * target.weight / totals) ** 2
    return bool(variances.sum(1).max() > 1)


def _spread(positions: Array, factor: Array) -> float:
    """The largest ratio, over the classes, of the deviation of positions (draw, class) to the metric's."""
    return float(np.sqrt(positions.var(0) / np.vecdot(factor, factor)).max())


class FastSampler:
    """A `Sampler` of the fractions, with Q as its parameters."""

    name = "fast"
    chains = 4
    draws_per_ess = 2.5

    def __init__(self, target: Target, modes: list[Laplace], seed: int, threads: Executor | None) -> None:
        self.target = target
        self._sweep_cost = target.shape.size + _SWEEP_OVERHEAD_IN_CELLS
        self.map = map if threads is None else threads.map
        self.sweep_budget = int(np.clip(_MOST_CELL_UPDATES / self._sweep_cost, _LEAST_SWEEPS, _MOST_SWEEPS))
        self.rngs = np.random.default_rng(seed).spawn(self.chains)
        self.coordinates = Coordinates(modes[0].unit, modes[0].factor, _GAUSSIAN_TRAJECTORY)
        self.allocations = np.array([mode.allocation(target) for mode in modes], order="C")
        self.extra_moves = len(modes) > 1 or _prior_resists_rows(target)
        # Chains that start in different modes either mix or disagree, which the diagnostics then see.
        self.states = [self._start(rng, mode) for rng, mode in zip(self.rngs, cycle(modes))]
        self.trials = [empty_trial(*target.shape.shape) for _ in self.states]
        self.paths = [Trajectory(*np.zeros((3, len(target.prior)))) for _ in self.states]

    def _start(self, rng: np.random.Generator, mode: Laplace) -> Chain:
        shift = mode.factor @ rng.standard_normal(len(mode.unit))
        shift /= max(1, (-shift / (mode.centre - _LOWEST_START)).max())  # spread out, but not through a boundary
        cells = mode.cells * rng.gamma(self.target.shape + 1) / (self.target.shape + 1)
        u = position(mode.scales(shift), self.coordinates.unit)
        return Chain(u=u, g=cells, tilt=mode.tilt.copy(), step_size=np.array([moves.LARGEST_STEP]))

    def warm_up(self, effort: int) -> None:
        """Learn the metric, the trajectories' length and the step size, which all chains then share."""
        if effort > 1:  # the usual moves have failed
            self.extra_moves = True
        for window, draws in enumerate(_METRIC_WINDOWS):
            record = self._run(draws, effort, warming_up=True)
            settled = slice(draws // 4, None)
            positions = np.concatenate(record.positions[:, settled])
            gradients = np.concatenate(record.gradients[:, settled])
            if window == 0 and not self.extra_moves and self._is_gaussian(positions):
                break
            self._learn_metric(positions, gradients)
        else:
            self._run(_STEP_WINDOW, effort, warming_up=True)
        step_size = self._typical_step()
        for state in self.states:
            state.step_size[0] = step_size

    def _typical_step(self) -> float:
        return statistics.geometric_mean(state.step_size[0] for state in self.states)

    def _is_gaussian(self, positions: Array) -> bool:
        """Whether Laplace's metric leaves nothing to learn: every chain takes long steps, and none strays beyond it."""
        long_steps = all(state.step_size[0] >= _GAUSSIAN_STEP for state in self.states)
        return long_steps and _spread(positions, self.coordinates.factor) < _GAUSSIAN_SPREAD

    def draw(self, draws: int, thin: int, keep_parameters: bool = True) -> Batch:
        """Continue each chain by `draws` draws, one for every `thin` sweeps."""
        record = self._run(draws, thin, keep_response=keep_parameters)
        return Batch(watched=record.fractions, parameters=record.response)

    def _run(self, draws: int, thin: int, *, keep_response: bool = False, warming_up: bool = False) -> moves.Record:
        """Advance all chains. Each array returned starts with the axes (chain, draw)."""
        outcomes, classes = self.target.shape.shape
        record = moves.Record(
            fractions=np.empty((self.chains, draws, classes)),
            response=np.empty((self.chains, draws if keep_response else 0, outcomes, classes), np.float32),
            positions=np.empty((self.chains, draws if warming_up else 0, classes)),
            gradients=np.empty((self.chains, draws if warming_up else 0, classes)),
        )
        modes = self.allocations if self.extra_moves else None

        def advance(part: slice, chain: int) -> None:
            to_fill = moves.Record(*(array[chain, part] for array in record))
            rng, state, trial, path = self.rngs[chain], self.states[chain], self.trials[chain], self.paths[chain]
            moves.advance(rng, self.target, self.coordinates, state, modes, thin, to_fill, trial, path)

        block = max(1, _CELLS_PER_CALL // (thin * self._sweep_cost))
        for start in range(0, draws, block):
            list(self.map(partial(advance, slice(start, start + block)), range(self.chains)))
        return record

    def _learn_metric(self, positions: Array, gradients: Array) -> None:
        """Take the metric halfway between the draws' covariance and the inverse of the gradients' covariance.

        For a Gaussian the two have the same sampling noise, which cancels. Halfway is the geometric mean of matrices.
        """
        unit, factor, _ = self.coordinates
        whitened = np.linalg.solve(factor, (positions - positions.mean(0)).T), factor.T @ gradients.T
        if not np.isfinite(whitened).all():
            return
        of_positions, of_gradients = (x @ x.T + _OLD_METRIC_DRAWS * np.eye(len(unit)) for x in whitened)
        values, vectors = np.linalg.eigh(of_positions)
        root = vectors * np.sqrt(np.maximum(values, _OLD_METRIC_DRAWS))
        values, vectors = np.linalg.eigh(root.T @ of_gradients @ root)
        factor = factor @ root @ (vectors * np.maximum(values, _OLD_METRIC_DRAWS**2) ** -0.25)
        # Where the posterior is far from Gaussian, that metric is narrower than the draws, and longer paths cross them.
        # A short window may miss the far reaches, but then short steps still give them away.
        stretch = max((_spread(positions, factor) / _GAUSSIAN_SPREAD) ** 2, _GAUSSIAN_STEP / self._typical_step(), 1.0)
        self.coordinates = Coordinates(unit, factor, min(_GAUSSIAN_TRAJECTORY * stretch, _LONGEST_TRAJECTORY))
