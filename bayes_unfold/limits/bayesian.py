"""The posterior of the signal fraction under the priors that suit a limit."""

import math
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from .. import checks, priors
from ..checks import Array, Seed
from ..core import convergence
from ..core.curve import Curve
from ..engines.driver import ENGINES, sample
from ..engines.target import Target
from ..errors import UnfoldError
from . import one_cut
from .question import Question

PRECISION = 0.0012
"""Default relative Monte Carlo error of a sampled limit: 0.5% between two seeds is then three sigma."""


@dataclass(frozen=True, eq=False)
class Settings:
    prior: Array
    pseudo_counts: Array
    description: str
    engine: str
    seed: int
    precision: float

    @classmethod
    def of(
        cls,
        question: Question,
        prior: Any = None,
        response_prior: Any = None,
        engine: str = "auto",
        seed: Seed = None,
        precision: float = PRECISION,
    ) -> Self:
        response = question.response
        alpha = priors.checked_prior(1 if prior is None else prior, response)
        if response_prior is None:
            pseudo_counts = priors.limit_pseudo_counts(response.matrix, question.signal)
            on_response = "no pseudo-events in outcomes that favour the signal, one per class in the rest"
        else:
            pseudo_counts = priors.checked_pseudo_counts(response_prior, response)
            on_response = f"{priors.describe(pseudo_counts)} pseudo-events per test cell"
        on_composition = "flat" if (alpha == 1).all() else f"Dirichlet({priors.describe(alpha)})"
        return cls(
            alpha,
            pseudo_counts,
            f"{on_composition} on the composition; {on_response}",
            checks.choice(engine, "engine", ENGINES),
            checks.seed_number(seed),
            checks.number(precision, "precision", 5e-4, 1),
        )


def signal_posterior(question: Question, settings: Settings, level: float, threads: bool = True) -> tuple[Curve, float]:
    """The posterior, and the relative Monte Carlo error of its quantile at `level` (0 by quadrature)."""
    signal = question.signal
    if min(level, 1 - level) < 1e-4:
        raise UnfoldError(f"level={level:g} is too far in the tail for a Bayesian limit; the most is 0.9999")
    if question.one_cut and settings.engine == "auto":
        passing = question.candidate_outcome or 0
        pseudo = settings.pseudo_counts[np.ix_([passing, 1 - passing], [signal, 1 - signal])].T.tolist()
        prior = settings.prior[signal], settings.prior[1 - signal]
        return one_cut.posterior(question.experiment(), pseudo, prior), 0.0

    def shortfall(draws: Array) -> float:
        return (_quantile_error(draws[..., signal], level) / settings.precision) ** 2

    target = Target.of(question.response.cells, question.observed, settings.prior, settings.pseudo_counts)
    min_ess = max(10 / (1 - level), min(0.05 / settings.precision**2, 10_000), 400)
    draws, _ = sample(
        target, settings.seed, settings.engine, min_ess, keep_response=False, threads=threads, shortfall=shortfall
    )
    fractions = draws.fractions[..., signal]
    return Curve.of_draws(fractions), _quantile_error(fractions, level)


def _quantile_error(draws: Array, level: float) -> float:
    reach = min(level, 1 - level) / 2
    below, quantile, above = np.quantile(draws, [level - reach, level, level + reach])
    size = convergence.effective_size(convergence.split(draws <= quantile))
    return math.sqrt(level * (1 - level) / size) * (above - below) / (2 * reach * quantile)
