"""The distribution of a Poisson count with mean s + b, where the signal s and background b may be uncertain.

Each is averaged over a Gamma distribution (Cousins and Highland), so the count is a sum of two negative binomials.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from .._support.jit import compiled

_MOST_SUMMED = 500
"""Up to this count, probabilities are summed exactly. Above it they come from the saddlepoint."""
_ALWAYS_SUMMED, _SKEWED_VARIANCE = 50, 0.2
"""Above this count the saddlepoint gives one probability to 0.1%, unless a mean has a larger relative variance."""
_LARGEST_CORRECTION = 0.5
"""The saddlepoint's correction overshoots for a Gamma shape far below 1."""
_RECIPROCALS = 1 / np.arange(1, _MOST_SUMMED + 1)
"""A division in each step would take most of the sum's time."""
_RESCALE_ABOVE = 1e200
"""A running sum is rescaled before it can overflow."""
_NEAR_MEAN = 1e-3
"""The saddlepoint formula is 0/0 at the mean, so it is used no nearer than this many deviations."""
_ROUNDING = 1e-15
"""At r deviations, rounding adds this × deviation / r² to the formula's z. So a huge deviation needs a larger r."""
_FAR_TAIL = -30.0
"""Below this many sigma, a normal tail is taken from its asymptote, since erfc soon underflows."""


class RelativeVariances(NamedTuple):
    """The squared relative errors of the two means; 0 for one that is known. For a map, each is an array."""

    signal: Any
    background: Any


class Saddlepoint(NamedTuple):
    """Half the profile deviance of a count, exp(−t) at its saddlepoint t, and the variance there."""

    half_deviance: float
    exp_minus_t: float
    variance: float


class _Sums(NamedTuple):
    """The `total` probability up to the count `reached`, and the last two terms, all in units of exp(`log_unit`)."""

    reached: int
    total: float
    last: float
    before_last: float
    log_unit: float


@compiled
def _log_generating(mean: float, relative_variance: float, y: float) -> float:
    """The log of E[(1 + y)^count], for one component."""
    if relative_variance > 0:
        return -np.log1p(-relative_variance * mean * y) / relative_variance
    return mean * y


@compiled
def _log_chance_of_none(s: float, b: float, variances: RelativeVariances) -> float:
    return _log_generating(s, variances.signal, -1.0) + _log_generating(b, variances.background, -1.0)


@compiled
def _recursion(mean: float, relative_variance: float) -> tuple[float, float]:
    """The m and q of one negative binomial, whose probabilities obey P(k + 1) = P(k) (m + q k) / (k + 1)."""
    m = mean / (1 + relative_variance * mean)
    return m, relative_variance * m


@compiled
def saddlepoint(n: float, s: float, b: float, variances: RelativeVariances) -> Saddlepoint:
    """With u = exp(−t), the saddlepoint solves the quadratic m_s/(u − q_s) + m_b/(u − q_b) = n."""
    if n == 0:
        return Saddlepoint(-_log_chance_of_none(s, b, variances), np.inf, 0.0)
    m_s, q_s = _recursion(s, variances.signal)
    m_b, q_b = _recursion(b, variances.background)
    root = np.sqrt((q_s - q_b + (m_s - m_b) / n) ** 2 + 4 * m_s * m_b / n**2)
    u = (q_s + q_b + (m_s + m_b) / n + root) / 2
    if u == 0:
        return Saddlepoint(np.inf, 0.0, 0.0)
    y = 1 / u - 1
    half = n * np.log1p(y) - _log_generating(s, variances.signal, y) - _log_generating(b, variances.background, y)
    return Saddlepoint(max(half, 0.0), u, u * (m_s / (u - q_s) ** 2 + m_b / (u - q_b) ** 2))


@compiled
def _log_cdf_by_saddlepoint(n: float, s: float, b: float, variances: RelativeVariances) -> float:
    """Barndorff-Nielsen's r* formula, with a continuity correction."""
    x = n + 0.5
    spread = deviation(s, b, variances)
    least_cube = max(_NEAR_MEAN**3, _ROUNDING * spread)
    if (abs(x - s - b) / spread) ** 3 < least_cube:
        x = s + b + spread * np.cbrt(least_cube)
    half_deviance, u, variance = saddlepoint(x, s, b, variances)
    r = math.copysign(np.sqrt(2 * half_deviance), 1 - u)
    z = r + np.log((1 - u) * np.sqrt(variance / u) / r) / r
    if z > _FAR_TAIL:
        return np.log(math.erfc(-z / np.sqrt(2)) / 2)
    return -z * z / 2 - np.log(-z * np.sqrt(2 * np.pi))


@compiled
def _sums_at_zero(s: float, b: float, variances: RelativeVariances) -> _Sums:
    return _Sums(reached=0, total=1.0, last=1.0, before_last=0.0, log_unit=_log_chance_of_none(s, b, variances))


@compiled
def _summed_on(sums: _Sums, n: float, s: float, b: float, variances: RelativeVariances) -> _Sums:
    """Carry the sums on to the count n.

    The generating function obeys G'/G = m_s/(1 − q_s z) + m_b/(1 − q_b z). Comparing powers of z gives
    (k + 1) P(k + 1) = [m_s + m_b + (q_s + q_b) k] P(k) − [q_s m_b + q_b m_s + q_s q_b (k − 1)] P(k − 1).
    P is the solution that falls most slowly, so rounding errors do not grow.
    """
    m_s, q_s = _recursion(s, variances.signal)
    m_b, q_b = _recursion(b, variances.background)
    reached, total, last, before_last, log_unit = sums
    of_last = m_s + m_b + (q_s + q_b) * reached
    of_before_last = q_s * m_b + q_b * m_s + q_s * q_b * (reached - 1)
    for reciprocal in _RECIPROCALS[reached : int(n)]:
        last, before_last = (of_last * last - of_before_last * before_last) * reciprocal, last
        total += last
        of_last += q_s + q_b
        of_before_last += q_s * q_b
        if total > _RESCALE_ABOVE:
            log_unit += np.log(total)
            last, before_last, total = last / total, before_last / total, 1.0
    return _Sums(int(n), total, last, before_last, log_unit)


@compiled
def _log_total(sums: _Sums) -> float:
    return min(sums.log_unit + np.log(sums.total), 0.0)


@compiled
def log_cdf(n: float, s: float, b: float, variances: RelativeVariances) -> float:
    """The log of P(count ≤ n)."""
    if n < 0:
        return -np.inf
    if s + b == 0:
        return 0.0
    if n > _MOST_SUMMED:
        return _log_cdf_by_saddlepoint(n, s, b, variances)
    return _log_total(_summed_on(_sums_at_zero(s, b, variances), n, s, b, variances))


@compiled
def _log_probability_by_saddlepoint(n: float, s: float, b: float, variances: RelativeVariances) -> float:
    """With the first correction to the saddlepoint formula, from the tilted cumulants."""
    half_deviance, u, variance = saddlepoint(n, s, b, variances)
    if not np.isfinite(half_deviance):
        return -np.inf
    third = fourth = 0.0
    for m, q in (_recursion(s, variances.signal), _recursion(b, variances.background)):
        mean, excess = m / (u - q), q / (u - q)  # the variance is mean × (1 + excess)
        third += mean * (1 + excess) * (1 + 2 * excess)
        fourth += mean * (1 + excess) * (1 + 6 * excess * (1 + excess))
    correction = fourth / variance**2 / 8 - 5 * third**2 / variance**3 / 24
    return -half_deviance - np.log(2 * np.pi * variance) / 2 + max(correction, -_LARGEST_CORRECTION)


@compiled
def log_probability(n: float, s: float, b: float, variances: RelativeVariances) -> float:
    """The log of P(count = n)."""
    is_skewed = max(variances.signal, variances.background) > _SKEWED_VARIANCE
    if n <= (_MOST_SUMMED if is_skewed else _ALWAYS_SUMMED):
        sums = _summed_on(_sums_at_zero(s, b, variances), n, s, b, variances)
        if sums.last > 1 / _RESCALE_ABOVE:  # else it is about to underflow
            return sums.log_unit + np.log(sums.last)
    return _log_probability_by_saddlepoint(n, s, b, variances)


@compiled
def chance_outside(n: float, rival: float, s: float, b: float, variances: RelativeVariances) -> float:
    """The chance of a count that is not strictly between the two."""
    few, most_between = min(n, rival), max(n, rival) - 1
    if few < 0 or most_between > _MOST_SUMMED:
        return np.exp(log_cdf(few, s, b, variances)) - np.expm1(log_cdf(most_between, s, b, variances))
    up_to_few = _summed_on(_sums_at_zero(s, b, variances), few, s, b, variances)
    return np.exp(_log_total(up_to_few)) - np.expm1(_log_total(_summed_on(up_to_few, most_between, s, b, variances)))


@compiled
def deviance_slope(point: Saddlepoint, s: float, variances: RelativeVariances) -> float:
    """How fast a count's half deviance grows with the signal. The saddlepoint is flat, so its shift adds nothing."""
    y = 1 / point.exp_minus_t - 1
    return -y / (1 - variances.signal * s * y)


@compiled
def deviation(s: float, b: float, variances: RelativeVariances) -> float:
    """The count's standard deviation."""
    return np.sqrt(s + b + variances.signal * s * s + variances.background * b * b)
