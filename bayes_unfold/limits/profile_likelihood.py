"""The ends of a profile-likelihood interval, for the signal's fraction and for its expected count.

Both searches are compiled, because calls from SciPy's solvers would take longer than all the rest of a limit.
"""

import math
from typing import NamedTuple

from .._support.jit import compiled
from .three_rates import Rates, deviance

_STEP_GROWTH = 4.0
_FRACTION_HALVINGS = 40
"""Places an end to 1e-12 of the step that brackets it."""

_GOLDEN = (math.sqrt(5) - 1) / 2
_ANGLE_TOLERANCE = 3e-4
"""The count is flat at its extreme, so its error is about the square of this."""
_SERIES_BELOW = 1e-3
"""A relative shift of a Poisson mean that is this small is taken from its series, which keeps its digits."""
_NEWTON_STEPS = 12
"""Twice what the highest level needs for a single event."""


class Region(NamedTuple):
    """The fractions whose deviance is below `threshold`. The `best` one is among them, unless it is empty."""

    rates: Rates
    threshold: float
    best: float


@compiled
def _slack(fraction: float, region: Region) -> float:
    """The deviance still allowed at this fraction. It is negative outside the region."""
    return region.threshold - deviance(region.rates, fraction)


@compiled
def fraction_end(region: Region, step: float) -> float:
    """Where the slack first runs out, going from the best fraction in the direction of `step`."""
    inside = region.best
    outside = min(max(region.best + step, 0.0), 1.0)
    while _slack(outside, region) > 0:
        if outside == 0 or outside == 1:
            return outside
        step *= _STEP_GROWTH
        inside, outside = outside, min(max(region.best + step, 0.0), 1.0)
    for _ in range(_FRACTION_HALVINGS):
        middle = (inside + outside) / 2
        if _slack(middle, region) > 0:
            inside = middle
        else:
            outside = middle
    return (inside + outside) / 2


@compiled
def _poisson_mean(events: float, poisson_deviance: float, side: float) -> float:
    """The mean, below (`side` −1) or above (+1) `events`, at which their Poisson deviance has this value."""
    z = side * math.sqrt(poisson_deviance / events)
    if abs(z) < _SERIES_BELOW:
        return events * (1 + z + z**2 / 3)
    log_ratio = z  # of the mean to the events; it solves exp(u) − 1 − u = z²/2
    for _ in range(_NEWTON_STEPS):
        growth = math.expm1(log_ratio)
        log_ratio -= (growth - log_ratio - z**2 / 2) / growth
    return events * math.exp(log_ratio)


@compiled
def _signed_count(angle: float, region: Region, end: float, events: float, side: float) -> float:
    """`side` times the count, on the way from the fraction's `end` (angle 0) to its best value (a right angle)."""
    fraction = region.best + (end - region.best) * math.cos(angle)  # the slack's square root is smooth in the angle
    return side * fraction * _poisson_mean(events, max(_slack(fraction, region), 0.0), side)


@compiled
def count_end(region: Region, end: float, events: float, side: float) -> float:
    """The most extreme fraction × total, where the total's Poisson deviance takes up the fraction's slack.

    `end` is the fraction's own end on that `side`. The search is by golden sections.
    """
    if end == 0:
        return 0.0
    low, high = 0.0, math.pi / 2
    left, right = high - _GOLDEN * high, _GOLDEN * high
    at_left, at_right = _signed_count(left, region, end, events, side), _signed_count(right, region, end, events, side)
    while high - low > _ANGLE_TOLERANCE:
        if at_left > at_right:
            high, right, at_right = right, left, at_left
            left = high - _GOLDEN * (high - low)
            at_left = _signed_count(left, region, end, events, side)
        else:
            low, left, at_left = left, right, at_right
            right = low + _GOLDEN * (high - low)
            at_right = _signed_count(right, region, end, events, side)
    return side * max(at_left, at_right, _signed_count(0.0, region, end, events, side))
