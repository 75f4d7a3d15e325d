"""Feldman-Cousins, CLs and the profile likelihood, for two classes and one cut.

Each gives an interval for the signal's expected count, and one for its fraction of the data.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

from scipy import special

from .._support.intervals import Interval
from ..response.counting_experiment import Experiment, Rate
from . import belts, three_rates
from .one_cut import FOR_UPPER_END, NO_PSEUDO_COUNTS, best_fraction, rate_table

_LEAST_EXTRAPOLATION = 0.25
"""At low levels, Rolke's rule for no candidates would go below 0. It stops at this share of the limit for one."""


@dataclass(frozen=True)
class Intervals:
    """The fraction is NaN if there are no events."""

    count: Interval
    fraction: Interval


class _PoissonCount(NamedTuple):
    """The candidates as a Poisson count of mean `background + gain × signal`. This can only overstate their noise."""

    background: float
    gain: float
    noise: belts.Noise


def _mean_and_variance(rate: Rate) -> tuple[float, float]:
    if math.isinf(rate.tested):
        return rate.value, 0.0
    c, d = rate.beta(*FOR_UPPER_END.leak)
    return c / (c + d), c * d / (c + d) ** 2 / (c + d + 1)


def _as_poisson(cut: Experiment) -> _PoissonCount:
    efficiency, efficiency_variance = _mean_and_variance(cut.efficiency)
    leak, leak_variance = _mean_and_variance(cut.leak)
    gain = max(efficiency - leak, 1e-100)
    signal_noise = min(efficiency_variance / gain**2, 1e6)
    background_noise = leak_variance / leak**2 if leak else 0.0
    return _PoissonCount(float(cut.events * leak), float(gain), (float(signal_noise), float(background_noise)))


def _from_counts(low: float, high: float, events: float) -> Intervals:
    fractions = [min(count / events, 1.0) if events else math.nan for count in (low, high)]
    return Intervals(Interval(low, high), Interval(*fractions))


def feldman_cousins(cut: Experiment, level: float) -> Intervals:
    background, gain, noise = _as_poisson(cut)
    low, high = belts.feldman_cousins(float(cut.candidates), background, noise, level)
    return _from_counts(low / gain, high / gain, cut.events)


def cls(cut: Experiment, level: float) -> Intervals:
    background, gain, noise = _as_poisson(cut)
    return _from_counts(0.0, belts.cls_limit(float(cut.candidates), background, noise, level) / gain, cut.events)


def conservative(cut: Experiment, level: float) -> Intervals:
    unified = feldman_cousins(cut._replace(leak=Rate.known(0.0)), level)
    return _from_counts(0.0, unified.count.high, cut.events)


def likelihood_ratio_z(cut: Experiment) -> float:
    """The excess in sigma from the profile likelihood ratio: Li and Ma's Eq. 17 when candidates are rare."""
    if best_fraction(cut) <= 0:
        return 0.0
    if math.isinf(cut.leak.tested) and cut.leak.value == 0:
        return math.inf
    return math.sqrt(three_rates.deviance(rate_table(cut, NO_PSEUDO_COUNTS), 0.0))


def profile(cut: Experiment, level: float, bounded: bool = True) -> Intervals:
    """Rolke, López and Conrad's interval. With no candidates, it is extrapolated from those for one and two."""
    if cut.candidates > 0:
        return _likelihood_ratio_interval(cut, level, bounded)
    one, two = (_likelihood_ratio_interval(_with_more_candidates(cut, more), level, bounded) for more in (1, 2))
    count = 2 * one.count.high - two.count.high
    if bounded:
        count = max(count, _LEAST_EXTRAPOLATION * one.count.high)
    elif count <= 0:
        count = one.count.high
    if not cut.events:
        return _from_counts(0.0, count, 0)
    ceiling = _likelihood_ratio_interval(cut._replace(candidates=1), level, bounded)  # one of these events passing
    fraction = min(count / cut.events, ceiling.fraction.high)
    return Intervals(Interval(0.0, min(count, ceiling.count.high)), Interval(0.0, fraction))


def _with_more_candidates(cut: Experiment, more: int) -> Experiment:
    return cut._replace(candidates=cut.candidates + more, events=cut.events + more)


def _likelihood_ratio_interval(cut: Experiment, level: float, bounded: bool) -> Intervals:
    """An unbounded fit whose deficit excludes every signal is given more candidates until it does not."""
    rates, best = rate_table(cut, NO_PSEUDO_COUNTS), min(max(best_fraction(cut), 0.0), 1.0)
    threshold = special.chdtri(1, 1 - level) + (three_rates.deviance(rates, best) if bounded else 0)

    def slack(fraction: float) -> float:
        """The deviance still allowed at this fraction. It is negative outside the interval."""
        return max(threshold - three_rates.deviance(rates, fraction), -1e6)

    if slack(best) <= 0:
        more = _likelihood_ratio_interval(_with_more_candidates(cut, 1), level, bounded)
        return Intervals(Interval(0.0, more.count.high), Interval(0.0, more.fraction.high))
    step = math.sqrt(1 + cut.candidates) / cut.events
    low, high = _fraction_end(slack, best, -step), _fraction_end(slack, best, step)
    counts = Interval(_count_end(slack, best, low, cut.events, -1), _count_end(slack, best, high, cut.events, 1))
    return Intervals(counts, Interval(low, high))


def _fraction_end(slack: Callable[[float], float], best: float, step: float) -> float:
    """Where the slack first runs out, going from `best` in the direction of `step`."""
    from scipy.optimize import brentq

    inside = best
    while slack(outside := min(max(best + step, 0.0), 1.0)) > 0:
        if outside in (0, 1):
            return outside
        inside, step = outside, 4 * step
    return brentq(slack, inside, outside, xtol=1e-9 * abs(step))


def _count_end(slack: Callable[[float], float], best: float, end: float, events: float, side: int) -> float:
    """The most extreme fraction × total, where the total's Poisson deviance takes up the fraction's slack."""
    from scipy.optimize import minimize_scalar

    def count(angle: float) -> float:
        fraction = best + (end - best) * math.cos(angle)  # the slack's square root is smooth in the angle
        return fraction * _poisson_mean(events, max(slack(fraction), 0.0), side)

    if end == 0:
        return 0.0
    found = minimize_scalar(lambda angle: -side * count(angle), bounds=(0, math.pi / 2), options={"xatol": 1e-3})
    return side * max(-found.fun, side * count(0))


def _poisson_mean(events: float, deviance: float, side: int) -> float:
    """The mean, above or below `events`, at which their Poisson deviance has this value."""
    z = side * math.sqrt(deviance / events)
    if abs(z) < 1e-3:  # Lambert's function loses its digits here
        return events * (1 + z + z**2 / 3)
    return -events * special.lambertw(-math.exp(-1 - z**2 / 2), -1 if side > 0 else 0).real
