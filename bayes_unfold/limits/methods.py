"""The table of limit methods, and the one function that sets a limit by any of them."""

import bisect
import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from .._support.errors import UnfoldError
from ..response.counting_experiment import Experiment
from . import frequentist
from .bayesian import BayesSettings, SignalPosterior, count_cap, signal_posterior
from .search_data import SearchData

HIGHEST_LEVEL = 0.9999

_RUNGS = np.outer(10.0 ** np.arange(-7, 0), [1, 1.5, 2, 2.5, 3, 4, 5, 6, 8]).ravel().round(9)
_LEAST_FELT = 0.2
"""A systematic error below this share of the statistical one adds under 2% to it, and needs no rung of its own."""


class Method(NamedTuple):
    """`construction` gives a frequentist method's intervals, and is None for the Bayesian limit."""

    treatment: str
    construction: Callable[[Experiment, float], frequentist.Intervals] | None


_AVERAGED = "Background and efficiency are averaged over Gamma distributions set by the test set (Cousins-Highland)."
METHODS = {
    "bayes": Method(
        "One-sided credible limit. Background and efficiency are integrated over the test set's posterior.", None
    ),
    "feldman-cousins": Method(f"Upper end of the unified interval. {_AVERAGED}", frequentist.feldman_cousins),
    "profile": Method(
        "Upper end of the two-sided, bounded profile-likelihood interval (Rolke). Background and efficiency are "
        "profiled over the test set's binomial likelihood. Asymptotic, so it can undercover at low counts.",
        frequentist.profile,
    ),
    "cls": Method(f"One-sided, from counting probabilities rather than asymptotics. {_AVERAGED}", frequentist.cls),
    "conservative": Method(
        "Every candidate counts as signal: Feldman-Cousins with no background. The efficiency is averaged over a "
        "Gamma distribution set by the test set.",
        frequentist.conservative,
    ),
}


@dataclass(frozen=True)
class Limit:
    """`fraction` is NaN without events, or if not needed. `posterior` is there if the method needed it."""

    count: float
    fraction: float
    posterior: SignalPosterior | None = None
    monte_carlo_error: float = 0.0


def checked_level(level: float) -> float:
    """Refuse a level so far in a tail that the numerics could not place the limit."""
    if not 1 - HIGHEST_LEVEL <= level <= HIGHEST_LEVEL:
        raise UnfoldError(f"a limit's level must be from {1 - HIGHEST_LEVEL:.4f} to {HIGHEST_LEVEL}, not {level!r}")
    return level


def set_limit(data: SearchData, settings: BayesSettings, level: float, method: str) -> Limit:
    """The upper limit on the signal, with every systematic uncertainty of the data.

    A more uncertain background can tighten a limit, by letting the leak fall or by reordering a belt. So for one cut,
    the limit is the largest over a fixed ladder of uncertainties up to the one given, interpolated between rungs.
    """
    rungs = _ladder(data) if data.one_cut and settings.engine == "auto" else []
    if not rungs:
        return _plain_limit(data, settings, level, method)
    limits = [_plain_limit(replace(data, background_uncertainty=rung), settings, level, method) for rung in rungs]
    largest = np.maximum.accumulate([(limit.count, limit.fraction) for limit in limits])
    count, fraction = (float(np.interp(data.background_uncertainty, rungs, values)) for values in largest.T)
    return Limit(count, fraction, limits[-1].posterior if rungs[-1] == data.background_uncertainty else None)


def _ladder(data: SearchData) -> list[float]:
    """Background uncertainties from 0 to the first rung at or above the data's; none if it has no effect."""
    if not (data.background_uncertainty and data.events):
        return []
    _, events, leak, _ = data.experiment()
    if not leak.value:
        return []
    measured = replace(data, background_uncertainty=0.0).experiment().leak
    statistical_error = math.sqrt((1 - measured.value) * (1 / (events * measured.value) + 1 / measured.passing))
    most = min(1.0, (1 - 1e-9) / measured.value - 1)  # any more would let more than all of the background pass
    rungs = [0.0, *_RUNGS[(_LEAST_FELT * statistical_error < _RUNGS) & (most > _RUNGS)].tolist(), most]
    return rungs[: bisect.bisect_left(rungs, data.background_uncertainty) + 1]


def _plain_limit(data: SearchData, settings: BayesSettings, level: float, method: str) -> Limit:
    construction, relative = METHODS[method].construction, data.efficiency_uncertainty
    cap = count_cap(data.events, level)
    if construction is None:
        posterior = signal_posterior(data, settings, level)
        fraction = posterior.fraction.quantile(level) if posterior.fraction else math.nan
        limit = Limit(posterior.count.quantile(level), fraction, posterior, posterior.monte_carlo_error)
    else:
        intervals = construction(data.cut_for(method), level)
        limit = Limit(min(intervals.count.high, cap), intervals.fraction.high)
    if not (relative and data.events):
        return limit
    # An uncertain efficiency widens every method's limit by the factor that it widens a posterior's.
    posterior = limit.posterior or signal_posterior(data, replace(settings, prior_is_given=True), level)
    widened = limit.count * posterior.count.widening(level, relative)
    fraction = limit.fraction * posterior.fraction.widening(level, relative) if posterior.fraction else math.nan
    return Limit(max(limit.count, min(widened, cap)), min(fraction, 1.0), limit.posterior, posterior.monte_carlo_error)
