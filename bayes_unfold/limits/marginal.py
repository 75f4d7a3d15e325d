"""The likelihood of the signal fraction, integrated over the three rates of `three_rates`.

Here each kernel's `passing` and `failing` are the shapes of a Beta density. Tilting centres all three densities on the
constraint. The constraint then eliminates the widest, so that the integrand is smooth on the scale of the other two.
The narrowest is integrated outermost, over x; the next over y; and the eliminated one has the value z.
"""

from functools import lru_cache
from typing import NamedTuple

import numpy as np
from scipy import special

from .._support.jit import compiled
from .._support.types import Array
from .three_rates import (
    BELOW_ONE,
    EFFICIENCY,
    LEAK,
    Kernel,
    PerRate,
    Rates,
    constrained_fit,
    constraint_coefficients,
    log_kernel,
    tilted_peak,
)

_NODES = 20
"""Of the Gauss rule for each of the two integrals."""
_NEGLIGIBLE_DROP = 15.0
"""A density counts as 0 where it is this many e-folds below its peak."""

# The search for where a density dies away, in log odds from its peak.
_FIRST_REACH_SIGMAS = 5.0  # a Gaussian has dropped by 15 at 5.5 sigma
_LONGEST_FIRST_REACH = 3.0
_REACH_GROWTH = 1.3
_REACH_TOLERANCE = 0.03
_LONGEST_REACH = 40.0  # beyond it, a rate near 1 rounds to 1
# A density that is still alive this far from its peak, and this near to 0 or 1, is integrated right up to there.
_FAR_FROM_PEAK = 4.0
_NEAR_BOUNDARY = 0.02

_LEAST_FRACTION, _JUST_BELOW_ONE = 1e-40, 1 - 1e-15
"""These stand in for fractions of 0 and 1, at which a term of the constraint would vanish."""

_SMOOTH = 0
"""The kind of an end that is no boundary of a rate. `_end_kind` numbers the others."""


class _Rules(NamedTuple):
    """Gauss rules on (0, 1), shaped (kind of the lower end, kind of the upper end, node)."""

    nodes: Array
    weights: Array


class _Range(NamedTuple):
    """A range of integration. The kinds of its ends choose the Gauss rule."""

    low: float
    high: float
    low_kind: int
    high_kind: int


class _Roles(NamedTuple):
    """Which rate is x, which is y and which is z."""

    outer: int
    inner: int
    eliminated: int


@compiled
def _end_kind(which_rate: int, end: float, boundary: int) -> int:
    """The kind of an end of a rate's range: its own if it lies on the `boundary`, 0 or 1, and otherwise smooth."""
    return 1 + 2 * which_rate + boundary if end == boundary else _SMOOTH


@compiled
def _range_of(which_rate: int, low: float, high: float) -> _Range:
    return _Range(low, high, _end_kind(which_rate, low, 0), _end_kind(which_rate, high, 1))


@compiled
def _support_end(rate: Kernel, tilt: float, side: float) -> float:
    """Where the tilted kernel has died away below (`side` −1) or above (+1) its peak."""
    peak = tilted_peak(rate, tilt)
    if rate.is_known:
        return peak
    peak = min(peak, BELOW_ONE)
    floor = log_kernel(rate, peak, 0.0) - _NEGLIGIBLE_DROP
    curvature = rate.passing * (1 - peak) ** 2 + rate.failing * peak**2
    reach = min(_FIRST_REACH_SIGMAS / np.sqrt(curvature), _LONGEST_FIRST_REACH)
    alive, dead, x = 0.0, np.inf, peak
    while dead - alive > _REACH_TOLERANCE * alive and alive < _LONGEST_REACH:
        x = peak / (peak + (1 - peak) * np.exp(-side * reach))
        if log_kernel(rate, x, 0.0) - tilt * (x - peak) > floor:
            alive = reach
        else:
            dead = reach
        reach = min(_REACH_GROWTH * reach, (alive + dead) / 2)
    boundary = 1.0 if side > 0 else 0.0
    return boundary if alive > _FAR_FROM_PEAK and abs(x - boundary) < _NEAR_BOUNDARY else x


@compiled
def _gain(roles: _Roles, x: float, y: float, z: float) -> float:
    """1 − b/ε at this point."""
    efficiency = x if roles.outer == EFFICIENCY else y if roles.inner == EFFICIENCY else z
    leak = x if roles.outer == LEAK else y if roles.inner == LEAK else z
    return max(1 - leak / efficiency, 0.0)


@compiled
def _narrowed(of_y: _Range, of_z: _Range, intercept: float, slope: float) -> _Range:
    """The part of y's range in which z stays in its own, given y = intercept + slope z.

    An end that z sets takes the kind of z's end.
    """
    first, last = intercept + slope * of_z.low, intercept + slope * of_z.high
    if slope > 0:
        allowed = _Range(first, last, of_z.low_kind, of_z.high_kind)
    else:
        allowed = _Range(last, first, of_z.high_kind, of_z.low_kind)
    sets_low = allowed if allowed.low > of_y.low else of_y
    sets_high = allowed if allowed.high < of_y.high else of_y
    return _Range(sets_low.low, sets_high.high, sets_low.low_kind, sets_high.high_kind)


@compiled
def _inner_integral(
    rates: Rates,
    coefficients: PerRate,
    roles: _Roles,
    x: float,
    log_outer: float,
    of_y: _Range,
    of_z: _Range,
    rules: _Rules,
    weigh_by_gain: bool,
) -> float:
    """The integral over y at one x, where the outer rate's log density is `log_outer`."""
    inner, eliminated = rates[roles.inner], rates[roles.eliminated]
    y_factor, z_factor = coefficients[roles.inner], coefficients[roles.eliminated]
    remainder = -coefficients[roles.outer] * x  # which the terms of y and z must add up to
    if inner.is_known:
        z = (remainder - y_factor * inner.value) / z_factor
        if not 0 < z < 1:
            return 0.0
        density = np.exp(log_outer + log_kernel(eliminated, z, 1.0))
        return density * _gain(roles, x, inner.value, z) if weigh_by_gain else density

    low, high, low_kind, high_kind = _narrowed(of_y, of_z, remainder / y_factor, -z_factor / y_factor)
    if not high > low:
        return 0.0
    total = 0.0
    for node in range(_NODES):
        y = low + (high - low) * rules.nodes[low_kind, high_kind, node]
        z = (remainder - y_factor * y) / z_factor
        if 0 < z < 1 and 0 < y < 1:
            density = np.exp(log_outer + log_kernel(inner, y, 1.0) + log_kernel(eliminated, z, 1.0))
            if weigh_by_gain:
                density *= _gain(roles, x, y, z)
            total += rules.weights[low_kind, high_kind, node] * density
    return (high - low) * total


@compiled
def _log_integral(rates: Rates, fraction: float, rules: _Rules, weigh_by_gain: bool) -> float:
    """The log of the integral of the three Beta densities over the constraint."""
    coefficients = constraint_coefficients(fraction)
    fit = constrained_fit(rates, fraction)
    lows, highs, widths = np.empty(len(rates)), np.empty(len(rates)), np.empty(len(rates))
    log_peak = 0.0
    for i in range(len(rates)):
        lows[i], highs[i] = _support_end(rates[i], fit.tilts[i], -1.0), _support_end(rates[i], fit.tilts[i], 1.0)
        # Known rates rank below all measured ones, and never tie with each other.
        widths[i] = -1.0 - i if rates[i].is_known else abs(coefficients[i]) * (highs[i] - lows[i])
        log_peak += log_kernel(rates[i], fit.peaks[i], 1.0)
    outer, eliminated = int(widths.argmin()), int(widths.argmax())
    if outer == eliminated:
        return -np.inf
    inner = 3 - outer - eliminated  # the positions 0, 1 and 2 add up to 3
    roles = _Roles(outer, inner, eliminated)

    # Given ε ≥ b, the rates have a fixed order: b ≤ p ≤ ε, or b ≤ ε ≤ p if f > 1. So y − x has a fixed sign. Where
    # ε ≥ b binds, the integrand also dies away exponentially with |y − x|.
    rank = (2, 0, 1) if fraction < 1 else (1, 0, 2)
    gap = np.inf
    if fit.all_equal:
        decay = fit.tilts[inner] - fit.tilts[eliminated] * coefficients[inner] / coefficients[eliminated]
        gap = _NEGLIGIBLE_DROP / abs(decay)
    least_step, most_step = (0.0, gap) if rank[inner] > rank[outer] else (-gap, 0.0)

    is_known = rates[outer].is_known
    of_x = _range_of(outer, lows[outer], highs[outer])
    if not is_known:
        of_x = _range_of(outer, max(of_x.low, lows[inner] - most_step), min(of_x.high, highs[inner] - least_step))
        if of_x.low >= of_x.high:
            return -np.inf
    of_z = _range_of(eliminated, lows[eliminated], highs[eliminated])

    total, length = 0.0, of_x.high - of_x.low
    for node in range(1 if is_known else _NODES):
        x = of_x.low + length * rules.nodes[of_x.low_kind, of_x.high_kind, node]
        weight = 1.0 if is_known else length * rules.weights[of_x.low_kind, of_x.high_kind, node]
        of_y = _range_of(inner, max(lows[inner], x + least_step), min(highs[inner], x + most_step))
        log_outer = log_kernel(rates[outer], x, 1.0) - log_peak
        total += weight * _inner_integral(rates, coefficients, roles, x, log_outer, of_y, of_z, rules, weigh_by_gain)
    return log_peak + np.log(total / abs(coefficients[eliminated]))


@compiled
def _log_integrals(rates: Rates, fractions: Array, rules: _Rules, weigh_by_gain: bool) -> Array:
    values = np.empty(len(fractions))
    for i in range(len(fractions)):
        fraction = _JUST_BELOW_ONE if fractions[i] == 1 else max(fractions[i], _LEAST_FRACTION)
        value = _log_integral(rates, fraction, rules, weigh_by_gain)
        values[i] = -np.inf if np.isnan(value) else value
    return values


@lru_cache(maxsize=256)
def _gauss_rule(low_power: float, high_power: float) -> tuple[Array, Array]:
    """Nodes and weights on (0, 1) for an integrand that goes as x^low_power and (1 − x)^high_power at the ends."""
    if low_power or high_power:
        nodes, weights = special.roots_jacobi(_NODES, high_power, low_power)
    else:
        nodes, weights = np.polynomial.legendre.leggauss(_NODES)
    return (1 + nodes) / 2, weights / (1 + nodes) ** low_power / (1 - nodes) ** high_power / 2


@lru_cache(maxsize=256)
def _rules_for(powers: tuple[float, ...]) -> _Rules:
    nodes, weights = np.empty((2, len(powers), len(powers), _NODES))
    for kinds in np.ndindex(len(powers), len(powers)):
        low_kind, high_kind = kinds
        nodes[kinds], weights[kinds] = _gauss_rule(powers[low_kind], powers[high_kind])
    return _Rules(nodes, weights)


def _end_powers(rates: Rates) -> tuple[float, ...]:
    """How the integrand behaves at each kind of end, in the order of `_end_kind`. Powers from 1 up count as smooth."""
    powers = [0.0]
    for rate in rates:
        powers += [0.0 if rate.is_known or shape >= 2 else shape - 1 for shape in (rate.passing, rate.failing)]
    return tuple(powers)


def log_marginal(rates: Rates, fractions: Array, weigh_by_gain: bool = False) -> Array:
    """The log likelihood of each fraction, averaged over ε and b, up to a constant. A fraction may exceed 1.

    `weigh_by_gain` multiplies the prior by 1 − b/ε.
    """
    efficiency, leak, _ = rates
    if efficiency.is_known and leak.is_known and efficiency.value == leak.value:
        return np.zeros(len(fractions))  # signal and background pass alike, so the data say nothing
    return _log_integrals(rates, fractions, _rules_for(_end_powers(rates)), weigh_by_gain)
