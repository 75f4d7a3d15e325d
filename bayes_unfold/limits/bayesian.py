"""The posterior of the signal's fraction and expected count, under the priors that suit a limit."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from scipy import special

from .._support import checks
from .._support.types import Array, ByName, Matrix, Seed
from ..composition import priors
from ..samplers.driver import ENGINES, sample
from ..samplers.target import Draws, Target
from . import background, conditional, one_cut
from .curve import Curve
from .search_data import SearchData

PRECISION = 0.0012
"""Default relative Monte Carlo error of a sampled limit: 0.5% between two seeds is then three sigma."""
_FINEST_PRECISION = 5e-4

# A sampled limit is first judged with this many effective draws, and then sampled on until it is precise.
_LEAST_ESS, _MOST_FIRST_ESS = 400, 10_000
_DRAWS_BEYOND_LIMIT = 10
_FIRST_ESS_AT_UNIT_PRECISION = 0.05

# An average of conditional distributions starts with this many, and with at least as many effective draws.
_LEAST_LINES, _LEAST_LINES_PER_CLASS, _MOST_FIRST_LINES = 100, 25, 1200
_FIRST_LINES_AT_UNIT_PRECISION = 0.02
_MOST_ROUNDS = 3
_MARGIN = 1.4
"""A new round takes this many times the lines that the last one's error asks for."""
_LINE_COST = 4
"""A line takes about as long as this many effective draws."""
_MOST_KEPT_CELLS = 5e6
"""Lines need the draws of Q. This many cells in all take about 200 MB."""
_UNDOING_SHARE = 0.05
"""The share of the precision that deriving the fraction from the count may use up."""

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
    """Whether the fraction's posterior may be left out, or rough, where it would take work of its own."""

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
    (observed,) = background.without_deep_deficits(data, data.observed[None])
    target = Target.of(data.response.cells, observed, settings.prior, settings.pseudo_counts)
    posterior = _by_averaging(target, data.signal, settings, level) if settings.engine == "auto" else None
    if posterior is None:
        posterior = _by_counting(target, data.signal, settings, level)
    if settings.prior_is_given or not data.observed[data.favours_signal].any():
        return posterior
    assert posterior.fraction is not None
    nearness = _nearness_to_all_signal(posterior.fraction)
    return replace(posterior, count=_raised_to_all_events(posterior.count, data.events, level, nearness))


def _by_averaging(target: Target, signal: int, settings: BayesSettings, level: float) -> SignalPosterior | None:
    """Average the signal's conditional distributions; None where that is unsure, or slower than counting draws."""
    precision, total = settings.precision, target.observed.sum() + target.prior.sum()
    lines = np.clip(_FIRST_LINES_AT_UNIT_PRECISION / precision**2, _LEAST_LINES, _MOST_FIRST_LINES)
    lines = max(lines, _LEAST_LINES_PER_CLASS * len(target.prior), _DRAWS_BEYOND_LIMIT / min(level, 1 - level) / 2)
    for _ in range(_MOST_ROUNDS):
        min_ess = max(lines, _least_ess(level))
        if min_ess * target.shape.size > _MOST_KEPT_CELLS:
            return None
        draws, _ = sample(target, settings.seed, settings.engine, min_ess, threads=settings.threads)
        counted = _counted(draws.fractions[..., signal], total, level)
        if counted.monte_carlo_error <= precision:
            return counted

        stride = max(int(draws.fractions[..., signal].size / lines), 1)
        thinned = Draws(draws.fractions[:, ::stride], draws.response[:, ::stride])
        average = conditional.average(
            target, signal, thinned, np.random.default_rng([settings.seed, 6]), level, precision
        )
        if average is None:
            return None
        fraction = counted.fraction
        if not settings.count_only:
            fraction = average.count.fraction_of_gamma(total, level, _UNDOING_SHARE * precision)
        if fraction is None:
            return None
        if average.error <= precision:
            return SignalPosterior(average.count, fraction, average.error)
        lines *= _MARGIN * (average.error / precision) ** 2
        if _LINE_COST * lines > min_ess * (counted.monte_carlo_error / precision) ** 2:
            return None
    return None


def _by_counting(target: Target, signal: int, settings: BayesSettings, level: float) -> SignalPosterior:
    """Sample until the draws' own quantile is precise."""

    def shortfall(draws: Array) -> float:
        return (_error_of_counting(draws[..., signal], level) / settings.precision) ** 2

    for_precision = min(_FIRST_ESS_AT_UNIT_PRECISION / settings.precision**2, _MOST_FIRST_ESS)
    draws, _ = sample(
        target,
        settings.seed,
        settings.engine,
        max(for_precision, _least_ess(level)),
        keep_response=False,
        threads=settings.threads,
        shortfall=shortfall,
    )
    return _counted(draws.fractions[..., signal], target.observed.sum() + target.prior.sum(), level)


def _least_ess(level: float) -> float:
    return max(_DRAWS_BEYOND_LIMIT / (1 - level), _LEAST_ESS)


def _counted(fractions: Array, total: float, level: float) -> SignalPosterior:
    """From the signal's draws (chain, draw), and the Gamma shape of the expected `total`."""
    fraction = Curve.of_draws(fractions)
    return SignalPosterior(fraction.times_gamma(total), fraction, _error_of_counting(fractions, level))


def _error_of_counting(draws: Array, level: float) -> float:
    curve = Curve.of_draws(draws)
    return conditional.quantile_error(curve, level, beyond=draws > curve.quantile(level))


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
