"""The table of limit methods, and the one function that sets a limit by any of them.

To add a method, write its construction for one cut in `frequentist` and for any bins in `bin_limits`, and give it a row
in `METHODS`, under a name from `method_names`. Python, the command line and analysis files then all offer it.
"""

import bisect
import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from .._support import checks
from .._support.errors import UnfoldError
from ..response.counting_experiment import Experiment
from . import bin_limits, frequentist
from .bayesian import BayesSettings, SignalPosterior, count_cap, signal_posterior
from .channel import Channel
from .combination import BinLimit, Combination
from .search_data import SearchData

HIGHEST_LEVEL = 0.9999

_RUNGS = np.outer(10.0 ** np.arange(-7, 0), [1, 1.5, 2, 2.5, 3, 4, 5, 6, 8]).ravel().round(9)
"""The ladder of background uncertainties. They are round, so that a typical one needs no interpolation."""
_LEAST_FELT = 0.2
"""A systematic error below this share of the statistical one adds under 2% to it, and needs no rung of its own."""


class Method(NamedTuple):
    """One way to set a limit."""

    treatment: str
    """What a result says of it."""
    construction: Callable[[Experiment, float], frequentist.Intervals] | None
    """The intervals for a counting experiment at a level; None for the Bayesian limit."""
    on_bins: BinLimit
    """The limit for channels, score bins or several backgrounds."""
    treatment_of_bins: str
    """What a result says of that."""
    adds_candidates: bool = False
    """Whether `on_bins` takes only the bins' sum, which would waste score bins."""
    subtracts_background: bool = True
    """If not, it needs only the candidates and the efficiency, and so serves any number of classes."""
    leans_to_less_background: bool = True
    """Whether it takes the low side of a measured background, which suits an upper end but not a lower one."""

    @property
    def is_bayesian(self) -> bool:
        """Whether the limit is a quantile of the posterior, and so takes priors."""
        return self.construction is None


_AVERAGED = "Background and efficiency are averaged over Gamma distributions set by the test set (Cousins-Highland)."
_CONTROL = "The outcomes that do not favour the signal measure the background."
METHODS: dict[str, Method] = {
    "bayes": Method(
        treatment="One-sided credible limit. Background and efficiency are integrated over the test set's posterior.",
        construction=None,
        on_bins=bin_limits.bayes,
        treatment_of_bins=f"One-sided credible limit, with a flat prior on the flux. {_CONTROL}",
    ),
    "feldman-cousins": Method(
        treatment=f"Upper end of the unified interval. {_AVERAGED}",
        construction=frequentist.feldman_cousins,
        on_bins=bin_limits.feldman_cousins,
        treatment_of_bins=f"Upper end of the unified interval for the sum of all candidates. {_AVERAGED}",
        adds_candidates=True,
    ),
    "profile": Method(
        treatment="Upper end of the two-sided, bounded profile-likelihood interval (Rolke). Background and efficiency "
        "are profiled over the test set's binomial likelihood. Asymptotic, so it can undercover at low counts.",
        construction=frequentist.profile,
        on_bins=bin_limits.profile,
        treatment_of_bins="Upper end of the two-sided, bounded profile-likelihood interval, raised at low counts to "
        f"the one-sided limit from counting probabilities. {_CONTROL}",
        leans_to_less_background=False,
    ),
    "cls": Method(
        treatment=f"One-sided, from counting probabilities rather than asymptotics. {_AVERAGED}",
        construction=frequentist.cls,
        on_bins=bin_limits.cls,
        treatment_of_bins=f"One-sided, from counting probabilities for the best weighted sum of outcomes. {_CONTROL}",
    ),
    "conservative": Method(
        treatment="Every candidate counts as signal: Feldman-Cousins with no background. The efficiency is averaged "
        "over a Gamma distribution set by the test set.",
        construction=frequentist.conservative,
        on_bins=bin_limits.feldman_cousins,
        treatment_of_bins="Every candidate counts as signal: Feldman-Cousins for their sum, with no background.",
        adds_candidates=True,
        subtracts_background=False,
    ),
}


def method_named(name: str) -> Method:
    """The method that a caller asks for, or an error that lists the choices."""
    return METHODS[checks.choice(name, "method", METHODS)]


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
    is_on_rung = rungs[-1] == data.background_uncertainty
    return Limit(count, fraction, posterior=limits[-1].posterior if is_on_rung else None)


def uses_bins(data: SearchData, name: str) -> bool:
    """Whether this frequentist method takes the data as one channel, because they have more than one cut."""
    method = METHODS[name]
    return not (data.one_cut or method.is_bayesian or method.adds_candidates)


def one_channel(data: SearchData) -> Combination:
    """The data as a combination, in which the flux is the count."""
    channel = Channel(
        data.measured,
        data.observed,
        exposure=1.0,
        background_uncertainty=data.background_uncertainty,
        efficiency_uncertainty=data.efficiency_uncertainty,
    )
    return Combination.of([channel], data.name)


def _ladder(data: SearchData) -> list[float]:
    """Background uncertainties from 0 to the first rung at or above the data's; none if it has no effect."""
    if not (data.background_uncertainty and data.events):
        return []
    if not data.experiment().leak.value:
        return []
    measured = replace(data, background_uncertainty=0.0).experiment().leak
    statistical_error = math.sqrt((1 - measured.value) * (1 / (data.events * measured.value) + 1 / measured.passing))
    most = data.most_background_uncertainty
    rungs = [0.0, *_RUNGS[(_LEAST_FELT * statistical_error < _RUNGS) & (most > _RUNGS)].tolist(), most]
    return rungs[: bisect.bisect_left(rungs, data.background_uncertainty) + 1]


def _plain_limit(data: SearchData, settings: BayesSettings, level: float, name: str) -> Limit:
    """The limit at exactly the data's systematic uncertainties."""
    method = METHODS[name]
    if uses_bins(data, name):
        count = one_channel(data).limit(method.on_bins, level)
        return Limit(count, min(count / data.events, 1.0) if data.events else math.nan)
    if method.construction is None:
        posterior = signal_posterior(data, settings, level)
        fraction = posterior.fraction.quantile(level) if posterior.fraction else math.nan
        limit = Limit(posterior.count.quantile(level), fraction, posterior, posterior.monte_carlo_error)
    else:
        cut = data.cut_with_background(name) if method.subtracts_background else data.cut_without_background(name)
        intervals = method.construction(cut, level)
        limit = Limit(min(intervals.count.high, count_cap(data.events, level)), intervals.fraction.high)
    if data.efficiency_uncertainty and data.events:
        return _widened(limit, data, settings, level)
    return limit


def _widened(limit: Limit, data: SearchData, settings: BayesSettings, level: float) -> Limit:
    """An uncertain efficiency widens every method's limit by the factor that it widens a posterior's."""
    relative = data.efficiency_uncertainty
    posterior = limit.posterior or signal_posterior(data, replace(settings, prior_is_given=True), level)
    count = min(limit.count * posterior.count.widening(level, relative), count_cap(data.events, level))
    fraction = limit.fraction * posterior.fraction.widening(level, relative) if posterior.fraction else math.nan
    return Limit(
        count=max(limit.count, count),
        fraction=min(fraction, 1.0),
        posterior=limit.posterior,
        monte_carlo_error=posterior.monte_carlo_error,
    )
