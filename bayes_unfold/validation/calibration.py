"""Simulation-based calibration (Talts et al. 2018): does an engine draw from the posterior that it claims to?"""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import numpy as np
from scipy import special

from .._support import checks, parallel
from .._support.arguments import checked
from .._support.display import Result, Table
from .._support.errors import ConvergenceError
from .._support.numerics import on_simplex
from .._support.types import Array, Names, Seed
from ..composition import priors
from ..response.response import Response
from ..samplers.driver import ENGINES, sample
from ..samplers.target import Target
from .methods import TOY_ESS

DRAWS = 99
BINS = 10
ALPHA = 0.001

type Sampler = Callable[[Response, Array, int], Any]


@dataclass(frozen=True, eq=False, repr=False)
class Calibration(Result):
    """`ranks` (toy, quantity) of the truth among 99 draws are uniform if the sampler is right."""

    quantities: Names
    ranks: Array = field(repr=False)
    histograms: Array
    p_values: Array
    p_value: float
    """The smallest of `p_values`, times their number."""
    failures: int
    passed: bool
    warnings: tuple[str, ...]

    def tables(self) -> list[Table]:
        title = (
            f"Calibration on {len(self.ranks):,} toys: {'passed' if self.passed else 'FAILED'} (p = {self.p_value:.3g})"
        )
        return [
            Table(
                title, ["quantity", "p-value of uniform ranks"], list(zip(self.quantities, self.p_values, strict=True))
            )
        ]


def _ranks(
    response: Response, events: int, engine: str | Sampler, prior: tuple[Array, Array], seed: list[int]
) -> Array:
    rng = np.random.default_rng(seed)
    cells = response.cells.weight * rng.standard_gamma(response.cells.shapes(prior[1], events))
    truth = rng.dirichlet(prior[0])
    observed = rng.multinomial(events, on_simplex(cells / cells.sum(0) @ truth)).astype(float)
    sampler_seed = int(rng.integers(2**53))
    try:
        if callable(engine):
            draws = checks.numbers_of(engine(response, observed, sampler_seed), "the sampler's draws")
        else:
            target = Target.of(response.cells, observed, *prior)
            draws = sample(target, sampler_seed, engine, TOY_ESS, keep_response=False, threads=False)[0].fractions
    except ConvergenceError:
        return np.full(len(truth) + 1, -1)
    draws = draws.reshape(-1, len(truth))
    checks.whole(len(draws), "the number of the sampler's draws", DRAWS)
    both = np.vstack([truth, draws[np.linspace(0, len(draws) - 1, DRAWS).astype(int)]])
    # The fractions' ranks alone would pass a sampler that ignores the data. Their distance from the data does not.
    quantities = np.column_stack([both, ((both @ response.matrix.T - observed / events) ** 2).sum(1)])
    return (quantities[1:] < quantities[0]).sum(0)


@checked
def calibrate(
    response: Response,
    n_events: int,
    toys: int = 500,
    engine: str | Sampler = "fast",
    seed: Seed = None,
    *,
    prior: Any = None,
    response_prior: Any = None,
    workers: int | None = None,
    client: Any = None,
) -> Calibration:
    """Draw truths from the priors, unfold their data, and test that the truth's posterior rank is uniform.

    `engine` may also be a function (response, observed, seed) that returns draws of the fractions.
    """
    if not callable(engine):
        checks.choice(engine, "engine", ENGINES)
    toys, seed = checks.whole(toys, "toys", 5 * BINS, 1e6), checks.seed_number(seed)
    both_priors = priors.for_composition(response, prior, response_prior)
    task = partial(_ranks, response, checks.whole(n_events, "n_events", 1), engine, both_priors)
    workers = 1 if engine == "pymc" else workers  # nutpie already takes every core
    ranks = np.array(parallel.gather(task, [[seed, i] for i in range(toys)], "Calibration", "toys", workers, client))
    ranks = ranks[ranks[:, 0] >= 0]
    histograms = np.array([np.bincount(column * BINS // (DRAWS + 1), minlength=BINS) for column in ranks.T])
    expected = max(len(ranks), 1) / BINS
    p_values = special.chdtrc(BINS - 1, ((histograms - expected) ** 2 / expected).sum(1))
    p_value, failures = min(1.0, float(p_values.min() * len(p_values))), toys - len(ranks)
    passed = p_value >= ALPHA and failures <= 0.01 * toys
    warnings = [f"The sampler did not converge on {failures:,} of {toys:,} toys."] * (failures > 0)
    warnings += ["The ranks are not uniform: this sampler does not draw from the posterior."] * (p_value < ALPHA)
    quantities = (*response.classes, "distance from the data")
    return Calibration(quantities, ranks, histograms, p_values, p_value, failures, passed, tuple(warnings))
