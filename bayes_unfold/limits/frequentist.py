"""Feldman-Cousins, CLs and the profile likelihood, for two classes and one cut.

Each gives an interval for the signal's expected count, and one for its fraction of the data.
"""

import bisect
import math
from dataclasses import dataclass

from scipy import special

from .._support.intervals import Interval
from ..response.counting_experiment import Experiment, Rate
from . import belts, profile_likelihood, three_rates
from .one_cut import best_fraction, likelihood_kernels
from .poisson_count import as_poisson

_LEAST_EXTRAPOLATION = 0.25
"""At low levels, Rolke's rule for no candidates would go below 0. It stops at this share of the limit for one."""


@dataclass(frozen=True)
class Intervals:
    """The fraction is NaN if there are no events."""

    count: Interval
    fraction: Interval


def _from_counts(low: float, high: float, events: float) -> Intervals:
    fractions = [min(count / events, 1.0) if events else math.nan for count in (low, high)]
    return Intervals(count=Interval(low, high), fraction=Interval(*fractions))


def feldman_cousins(cut: Experiment, level: float) -> Intervals:
    """Feldman and Cousins's unified interval."""
    background, gain, variances = as_poisson(cut)
    low, high = belts.feldman_cousins(float(cut.candidates), background, variances, level)
    return _from_counts(low / gain, high / gain, cut.events)


def cls(cut: Experiment, level: float) -> Intervals:
    """From 0 to the CLs upper limit."""
    background, gain, variances = as_poisson(cut)
    return _from_counts(0.0, belts.cls_limit(float(cut.candidates), background, variances, level) / gain, cut.events)


def conservative(cut: Experiment, level: float) -> Intervals:
    """From 0 to the unified interval's upper end, with every candidate counted as signal."""
    unified = feldman_cousins(cut._replace(leak=Rate.known(0.0)), level)
    return _from_counts(0.0, unified.count.high, cut.events)


def likelihood_ratio_z(cut: Experiment) -> float:
    """The excess in sigma from the profile likelihood ratio: Li and Ma's Eq. 17 when candidates are rare."""
    if best_fraction(cut) <= 0:
        return 0.0
    if math.isinf(cut.leak.tested) and cut.leak.value == 0:
        return math.inf
    return math.sqrt(three_rates.deviance(likelihood_kernels(cut), 0.0))


def profile(cut: Experiment, level: float, bounded: bool = True) -> Intervals:
    """Rolke, López and Conrad's interval. With no candidates, it is extrapolated from those for one and two."""
    if cut.candidates > 0:
        return _likelihood_ratio_interval(cut, level, bounded)
    one, two = (_up_to_upper_end(_with_more_candidates(cut, more), level, bounded) for more in (1, 2))
    count = 2 * one.count.high - two.count.high
    if bounded:
        count = max(count, _LEAST_EXTRAPOLATION * one.count.high)
    elif count <= 0:
        count = one.count.high
    if not cut.events:
        return _from_counts(0.0, count, 0)
    ceiling = _up_to_upper_end(cut._replace(candidates=1), level, bounded)  # one of these events passing
    fraction = min(count / cut.events, ceiling.fraction.high)
    return Intervals(Interval(0.0, min(count, ceiling.count.high)), Interval(0.0, fraction))


def _with_more_candidates(cut: Experiment, more: int) -> Experiment:
    return cut._replace(candidates=cut.candidates + more, events=cut.events + more)


def _region(cut: Experiment, level: float, bounded: bool) -> profile_likelihood.Region | None:
    """The fractions that the level allows; None if an unbounded fit's deficit excludes them all."""
    rates = likelihood_kernels(cut)
    best = float(min(max(best_fraction(cut), 0.0), 1.0))
    chi_square, at_best = float(special.chdtri(1, 1 - level)), three_rates.deviance(rates, best)
    threshold = chi_square + at_best if bounded else chi_square
    return profile_likelihood.Region(rates, threshold, best) if threshold > at_best else None


def _ends_on_side(cut: Experiment, region: profile_likelihood.Region, side: float) -> tuple[float, float]:
    """The count's end and the fraction's, below (`side` −1) or above (+1) the best fit."""
    fraction = profile_likelihood.fraction_end(region, side * math.sqrt(1 + cut.candidates) / float(cut.events))
    return profile_likelihood.count_end(region, fraction, float(cut.events), side), fraction


def _up_to_upper_end(cut: Experiment, level: float, bounded: bool) -> Intervals:
    """From 0 to the upper ends. A deficit that excludes every signal is given more candidates until it does not."""
    region = _region(cut, level, bounded)
    if region is None:
        additions = range(math.ceil(cut.events * cut.leak.value) + 2)  # the last leaves no deficit at all
        enough = bisect.bisect_left(
            additions,
            True,
            lo=1,
            key=lambda more: _region(_with_more_candidates(cut, more), level, bounded) is not None,
        )
        return _up_to_upper_end(_with_more_candidates(cut, enough), level, bounded)
    count, fraction = _ends_on_side(cut, region, 1.0)
    return Intervals(count=Interval(0.0, count), fraction=Interval(0.0, fraction))


def _likelihood_ratio_interval(cut: Experiment, level: float, bounded: bool) -> Intervals:
    region = _region(cut, level, bounded)
    if region is None:
        return _up_to_upper_end(cut, level, bounded)
    least_count, least_fraction = _ends_on_side(cut, region, -1.0)
    most_count, most_fraction = _ends_on_side(cut, region, 1.0)
    return Intervals(count=Interval(least_count, most_count), fraction=Interval(least_fraction, most_fraction))
