"""The posterior of the signal's fraction and expected count, under the priors that suit a limit."""

import math
from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy import special

from .._support import checks
from .._support.types import Array, ByName, Matrix, Seed
from ..composition import priors
from ..samplers import convergence
from ..samplers.driver import ENGINES, sample
from ..samplers.target import Target
from . import background, one_cut
from .curve import Curve
from .search_data import SearchData

PRECISION = 0.0012
"""Default relative Monte Carlo error of a sampled limit: 0.5% between two seeds is then three sigma."""
_FINEST_PRECISION = 5e-4

# A sampled limit is first judged with this many effective draws, and then sampled on until it is precise.
_LEAST_ESS, _MOST_FIRST_ESS = 400, 10_000
_DRAWS_BEYOND_LIMIT = 10
_FIRST_ESS_AT_UNIT_PRECISION = 0.05

_FADE_SIGMAS = (2, 4)
"""Data that lie this far from all signal begin, and cease, to be told from it."""

_CAP_RISK = 1e-3
"""The share of a limit's risk of missing that capping it by the number of events may add."""


@dataclass(frozen=True, eq=False)
class BayesSettings:
    """How a Bayesian limit is set. With `prior_is_given`, it is the plain credible limit under that prior."""

    prior: Array
    prior_is_given: bool
    pseudo_counts: Array
    description: str
    engine: str
    seed: int
    precision: float
    threads: bool = True
    count_only: bool = False
    """Whether the fraction's posterior may be left out, where it would take an integral of its own."""

    @classmethod
    def of(
        cls,
        data: SearchData,
        prior: ByName | None = None,
        response_prior: Matrix | None = None,
        engine: str = "auto",
        seed: Seed = None,
        precision: float = PRECISION,
    ) -> Self:
        """Check a caller's arguments, and fill in the priors that suit a limit."""
        response = data.response
        alpha = priors.checked_prior(1 if prior is None else prior, response)
        if response_prior is None:
            pseudo_counts = priors.limit_pseudo_counts(response.matrix, data.signal)
            on_response = "no pseudo-events in outcomes that favour the signal, one per class in the rest"
        else:
            pseudo_counts = priors.checked_pseudo_counts(response_prior, response)
            on_response = f"{priors.describe(pseudo_counts)} pseudo-events per test cell"
        on_composition = "flat" if (alpha == 1).all() else f"Dirichlet({priors.describe(alpha)})"
        return cls(
            prior=alpha,
            prior_is_given=prior is not None,
            pseudo_counts=pseudo_counts,
            description=f"{on_composition} on the composition; {on_response}",
            engine=checks.choice(engine, "engine", ENGINES),
            seed=checks.seed_number(seed),
            precision=checks.number(precision, "precision", _FINEST_PRECISION, 1),
        )


@dataclass(frozen=True)
class SignalPosterior:
    """`fraction` is None without events, or if not needed. The Monte Carlo error is relative."""

    count: Curve
    fraction: Curve | None
    monte_carlo_error: float = 0.0


def count_cap(events: float, level: float) -> float:
    """The limit on all events together, at a far higher level. No limit on one class need exceed it."""
    return float(special.gammainccinv(events + 1, _CAP_RISK * (1 - level)))


def signal_posterior(data: SearchData, settings: BayesSettings, level: float) -> SignalPosterior:
    """The posteriors, accurate at `level`.

    The expected count is the fraction times the expected total, which is an independent Gamma variate.
    """
    if not data.events:
        return SignalPosterior(Curve.of_gamma(settings.prior[data.signal]), fraction=None)
    if data.one_cut and settings.engine == "auto":
        return _by_quadrature(data, settings, level)
    return _by_sampling(data, settings, level)


def _by_quadrature(data: SearchData, settings: BayesSettings, level: float) -> SignalPosterior:
    cut, tail = data.experiment(), min(level, 1 - level)
    signal, passing = data.signal, data.candidate_outcome or 0
    added = settings.pseudo_counts[[passing, 1 - passing]]
    pseudo = one_cut.PseudoCounts(efficiency=tuple(added[:, signal]), leak=tuple(added[:, 1 - signal]))
    fraction = None
    if settings.prior_is_given or not settings.count_only:
        fraction = one_cut.fraction_posterior(cut, tail, pseudo, (settings.prior[signal], settings.prior[1 - signal]))
    if fraction and settings.prior_is_given:
        return SignalPosterior(fraction.times_gamma(data.events + settings.prior.sum()), fraction)
    count = one_cut.cautious_count_posterior(cut, tail, pseudo)
    if cut.candidates == cut.events:  # nothing shows that there is any background
        count = _raised_to_all_events(count, data.events, level)
    return SignalPosterior(Curve(np.minimum(count.x, count_cap(data.events, level)), count.cdf), fraction)


def _by_sampling(data: SearchData, settings: BayesSettings, level: float) -> SignalPosterior:
    def shortfall(draws: Array) -> float:
        return (_quantile_error(draws[..., data.signal], level) / settings.precision) ** 2

    observed = background.without_deep_deficits(data)
    target = Target.of(data.response.cells, observed, settings.prior, settings.pseudo_counts)
    for_precision = min(_FIRST_ESS_AT_UNIT_PRECISION / settings.precision**2, _MOST_FIRST_ESS)
    min_ess = max(_DRAWS_BEYOND_LIMIT / (1 - level), for_precision, _LEAST_ESS)
    draws, _ = sample(
        target,
        settings.seed,
        settings.engine,
        min_ess,
        keep_response=False,
        threads=settings.threads,
        shortfall=shortfall,
    )
    signal_draws = draws.fractions[..., data.signal]
    fraction = Curve.of_draws(signal_draws)
    count = fraction.times_gamma(data.events + settings.prior.sum())
    if not settings.prior_is_given and data.observed[data.favours_signal].any():
        count = _raised_to_all_events(count, data.events, level, _nearness_to_all_signal(fraction))
    return SignalPosterior(count, fraction, _quantile_error(signal_draws, level))


def _nearness_to_all_signal(fraction: Curve) -> float:
    """1 if a fraction of 1 is within two sigma, fading to 0 at four."""
    median = fraction.quantile(0.5)
    sigmas_to_one = (1 - median) / max(fraction.quantile(special.ndtr(1)) - median, 1e-300)
    return float(np.interp(sigmas_to_one, _FADE_SIGMAS, [1, 0]))


def _raised_to_all_events(count: Curve, events: float, level: float, weight: float = 1.0) -> Curve:
    """Stretch the posterior until its limit is at least the limit on all events, or by a `weight` of that.

    The posterior knows that the background is not negative, which pulls the signal down. If there really is next to
    no background, that makes a limit too tight.
    """
    shortfall = max(special.gammaincinv(events + 1, level) / count.quantile(level) - 1, 0)
    return Curve(count.x * (1 + weight * shortfall), count.cdf)


def _quantile_error(draws: Array, level: float) -> float:
    """The relative Monte Carlo error of the draws' quantile at `level`."""
    reach = min(level, 1 - level) / 2
    below, quantile, above = np.quantile(draws, [level - reach, level, level + reach])
    size = convergence.effective_size(convergence.split(draws <= quantile))
    return math.sqrt(level * (1 - level) / size) * (above - below) / (2 * reach * quantile)
