"""Sampling the composition: the choice of engine, and what the stopping rule must also watch in this model."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Literal, get_args

import numpy as np

from .._support import checks, parallel
from .._support.errors import ConvergenceError
from .._support.types import Array
from .laplace import Laplace
from .stopping import Diagnostics, Sampler, StoppingRule
from .target import USUAL_CAUSES, Draws, Target

type Engine = Literal["auto", "fast", "pymc"]
ENGINES = get_args(Engine.__value__)

_SEVERAL_MODES = "The posterior has separate modes: several classes could supply the events that the test set does not"
_PYMC_FALLBACK_CELLS = 200
"""For a larger response, PyMC is too slow to be tried unasked."""
_RESPONSE_ESS_SHARE = 0.05
"""The share of `min_ess` that every cell of Q must reach.

The fractions can look well mixed while each chain sits on its own Q. Their means are then off by an amount that
their own diagnostics are too noisy to show.
"""
_ROUNDS_TO_ONE = 1 - 1e-14


class CompositionRule(StoppingRule):
    """Watches the fractions. The parameters are the cells of Q, on which the chains must agree too."""

    subject = "this response"
    parameters_name = "the response"
    usual_causes = USUAL_CAUSES

    def for_ranking(self, watched: Array) -> Array:
        """Fractions that round to 1 tie, so the sum of the others stands for them, negated to keep the order."""
        rounded = (watched > _ROUNDS_TO_ONE).any((0, 1))
        if not rounded.any():
            return watched
        others = watched @ (1 - np.eye(len(rounded)))
        return np.where(rounded, -others, watched)

    def parameter_shortfall(self, parameters: Array, min_ess: float) -> float:
        """The shortfall judged by the cell of Q on which the chains disagree most."""
        from .convergence import chain_disagreement

        half_chains = 2 * len(parameters)
        return chain_disagreement(parameters) * _RESPONSE_ESS_SHARE * min_ess / half_chains


def sample(
    target: Target,
    seed: int,
    engine: str = "auto",
    min_ess: float = 1000,
    *,
    keep_response: bool = True,
    threads: bool = True,
    shortfall: Callable[[Array], float] = lambda _: 0.0,
) -> tuple[Draws, Diagnostics]:
    """Converged draws. `shortfall` can ask for more: it returns the factor by which the fractions are too few."""
    checks.choice(engine, "engine", ENGINES)
    rule = CompositionRule(
        min_ess=min_ess,
        watched_bytes=np.dtype(float).itemsize * len(target.prior),
        parameter_bytes=np.dtype(np.float32).itemsize * target.shape.size,
        keep_parameters=keep_response,
    )

    def run(sampler: Sampler) -> tuple[Draws, Diagnostics]:
        batch, diagnostics = rule.run(sampler, shortfall)
        return Draws(fractions=batch.watched, response=batch.parameters), diagnostics

    modes = Laplace.of_modes(target)
    several_modes = len(modes) > 1
    if engine != "pymc":
        from .fast import FastSampler

        try:
            if not threads:
                return run(FastSampler(target, modes, seed, None))
            with ThreadPoolExecutor(min(FastSampler.chains, parallel.cores())) as pool, parallel.one_blas_thread():
                return run(FastSampler(target, modes, seed, pool))
        except ConvergenceError as error:
            if several_modes:
                raise ConvergenceError(f"{error}. {_SEVERAL_MODES}") from None
            if engine == "fast" or target.shape.size > _PYMC_FALLBACK_CELLS:
                raise
    if several_modes:
        raise ConvergenceError(f"the pymc engine would explore only one mode; use the fast engine. {_SEVERAL_MODES}")
    from .nuts import ASKED_FOR, FALLBACK, NutsSampler

    return run(NutsSampler(target, modes[0], seed, ASKED_FOR if engine == "pymc" else FALLBACK))
