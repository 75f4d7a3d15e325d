"""The fast engine: warm-up, chains and threads around the moves."""

from concurrent.futures import Executor
from itertools import cycle

import numpy as np

from .._support.types import Array
from . import moves
from .target import Draws, Sketch, Target, position

_CELLS_PER_CALL = 300_000
"""Compiled code cannot be interrupted, so it returns to Python after this many cell updates."""
_SWEEP_OVERHEAD_IN_CELLS = 20
_MOST_CELL_UPDATES = 1.5e7
_LEAST_SWEEPS, _MOST_SWEEPS = 12_000, 200_000
"""A chain's budget is as many sweeps as make up those cell updates, within these bounds."""


def _prior_resists_rows(target: Target) -> bool:
    """Whether the prior would reject most fresh rows of cells, so that the moves of `exchanges` are worth their cost.

    A fresh row changes the log density by the sum of prior × the relative change of each column's total.
    """
    totals = (target.shape * target.weight).sum(0)
    variances = target.shape * (target.prior * target.weight / totals) ** 2
    return bool(variances.sum(1).max() > 1)


class FastSampler:
    name = "fast"
    chains = 4
    draws_per_ess = 2.5

    def __init__(self, target: Target, sketches: list[Sketch], seed: int, threads: Executor | None) -> None:
        self.target = target
        self._sweep_cost = target.shape.size + _SWEEP_OVERHEAD_IN_CELLS
        self.map = map if threads is None else threads.map
        self.sweep_budget = int(np.clip(_MOST_CELL_UPDATES / self._sweep_cost, _LEAST_SWEEPS, _MOST_SWEEPS))
        self.rngs = np.random.default_rng(seed).spawn(self.chains)
        self.knee, self.factor = sketches[0].knee, sketches[0].factor
        self.modes = np.array([sketch.allocation(target) for sketch in sketches], order="C")
        self.extra_moves = len(sketches) > 1 or _prior_resists_rows(target)
        # Chains that start in different modes either mix or disagree, which the diagnostics then see.
        self.states = [self._start(rng, sketch) for rng, sketch in zip(self.rngs, cycle(sketches))]

    def _start(self, rng: np.random.Generator, sketch: Sketch) -> moves.Chain:
        shift = sketch.factor @ rng.standard_normal(len(self.knee))
        shift /= max(1, (-shift / (sketch.centre + 2)).max())  # spread out, but not through a boundary
        cells = sketch.cells * rng.gamma(self.target.shape + 1) / (self.target.shape + 1)
        scales = sketch.scales(shift)
        return moves.Chain(position(scales, self.knee), cells, sketch.tilt.copy(), np.array([0.5]))

    def warm_up(self, effort: int) -> None:
        if effort > 1:  # the usual moves have failed
            self.extra_moves = True
        for sweeps in (20, 40, 60):
            trace = np.empty((self.chains, sweeps, 2, len(self.knee)))
            self._run(sweeps, effort, False, trace)
            self._reshape(trace[:, sweeps // 4 :])
        self._run(30, effort, False, np.empty((self.chains, 30, 2, len(self.knee))))
        step = np.median([state.step[0] for state in self.states])
        for state in self.states:
            state.step[0] = step

    def draw(self, draws: int, thin: int, keep_response: bool = True) -> Draws:
        return self._run(draws, thin, keep_response, np.empty((self.chains, 0, 2, len(self.knee))))

    def _run(self, draws: int, thin: int, keep_response: bool, trace: Array) -> Draws:
        fractions = np.empty((self.chains, draws, len(self.knee)))
        response = np.empty((self.chains, draws if keep_response else 0, *self.target.shape.shape), np.float32)
        modes = self.modes if self.extra_moves else None
        block = max(1, _CELLS_PER_CALL // (thin * self._sweep_cost))
        for start in range(0, draws, block):
            part = slice(start, start + block)

            def advance(i: int, part: slice = part) -> None:
                outputs = fractions[i, part], response[i, part], trace[i, part]
                rng, state = self.rngs[i], self.states[i]
                moves.advance(rng, self.target, self.knee, self.factor, state, modes, thin, *outputs)

            list(self.map(advance, range(self.chains)))
        return Draws(fractions, response)

    def _reshape(self, trace: Array) -> None:
        """Take the metric halfway between the draws' covariance and the inverse of the gradients' covariance.

        For a Gaussian the two have the same sampling noise, which cancels.
        """
        positions, gradients = trace.reshape(-1, 2, len(self.knee)).transpose(1, 0, 2)
        whitened = np.linalg.solve(self.factor, (positions - positions.mean(0)).T), self.factor.T @ gradients.T
        if not np.isfinite(whitened).all():
            return
        spread, stiffness = ((x @ x.T + 5 * np.eye(len(x))) for x in whitened)
        values, vectors = np.linalg.eigh(spread)
        root = vectors * np.sqrt(np.maximum(values, 5))
        values, vectors = np.linalg.eigh(root.T @ stiffness @ root)
        self.factor = self.factor @ root @ (vectors * np.maximum(values, 25) ** -0.25)
