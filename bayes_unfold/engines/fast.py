"""The fast engine: warm-up, chains and threads around the moves."""

from concurrent.futures import Executor

import numpy as np

from ..checks import Array
from . import moves
from .target import Draws, Sketch, Target

_CELLS_PER_CALL = 300_000
"""Compiled code cannot be interrupted, so it returns to Python after this many cell updates."""


class FastSampler:
    name = "fast"
    chains = 4
    draws_per_ess = 2.5

    def __init__(self, target: Target, seed: int, keep_response: bool, threads: Executor | None) -> None:
        self.target, self.keep_response = target, keep_response
        self.map = map if threads is None else threads.map
        self.sweep_budget = int(np.clip(1.5e7 / (target.shape.size + 20), 12_000, 200_000))
        self.rngs = np.random.default_rng(seed).spawn(self.chains)
        sketch = Sketch.of(target)
        self.knee, self.factor = sketch.knee, sketch.factor
        self.states = []
        for rng in self.rngs:
            shift = sketch.factor @ rng.standard_normal(len(self.knee))
            shift /= max(1, (-shift / (sketch.centre + 2)).max())  # spread out, but not through a boundary
            cells = sketch.cells * rng.gamma(target.shape + 1) / (target.shape + 1)
            self.states.append(moves.Chain(sketch.centre + shift, cells, sketch.tilt.copy(), np.array([0.5])))

    def warm_up(self, effort: int) -> None:
        for sweeps in (20, 40, 60):
            trace = np.empty((self.chains, sweeps, 2, len(self.knee)))
            self._run(sweeps, effort, False, trace)
            self._reshape(trace[:, sweeps // 4 :])
        self._run(30, effort, False, np.empty((self.chains, 30, 2, len(self.knee))))
        step = np.median([state.step[0] for state in self.states])
        for state in self.states:
            state.step[0] = step

    def draw(self, draws: int, thin: int) -> Draws:
        return self._run(draws, thin, self.keep_response, np.empty((self.chains, 0, 2, len(self.knee))))

    def _run(self, draws: int, thin: int, keep_response: bool, trace: Array) -> Draws:
        fractions = np.empty((self.chains, draws, len(self.knee)))
        response = np.empty((self.chains, draws if keep_response else 0, *self.target.shape.shape), np.float32)
        block = max(1, _CELLS_PER_CALL // (thin * (self.target.shape.size + 20)))
        for start in range(0, draws, block):
            part = slice(start, start + block)

            def advance(i: int, part: slice = part) -> None:
                outputs = fractions[i, part], response[i, part], trace[i, part]
                moves.advance(self.rngs[i], self.target, self.knee, self.factor, self.states[i], thin, *outputs)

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
