"""Feldman-Cousins and CLs for a Poisson count with mean s + b, where the signal s and background b may be uncertain.

Each is averaged over a Gamma distribution (Cousins and Highland), so the count is a sum of two negative binomials.
"""

import math
from typing import NamedTuple

import numpy as np

from .._support.jit import compiled

_MOST_SUMMED = 500
"""Up to this count, probabilities are summed exactly. Above it they come from the saddlepoint."""
_RESCALE_ABOVE = 1e200
"""A running sum is rescaled before it can overflow."""
_NEAR_MEAN = 1e-3
"""The saddlepoint formula is 0/0 at the mean, so it is used no nearer than this many deviations."""
_FAR_TAIL = -30.0
"""Below this many sigma, a normal tail is taken from its asymptote, since erfc soon underflows."""

_LIMIT_HALVINGS = 34
"""Places the end of an interval to 6e-11 of its bracket."""
_TIE_HALVINGS = 40
"""A tie is a bracket for such an end, so it is placed more finely."""
_JUMP_REACH = 4.0
"""How much more background is searched for the next two jumps of an upper end. They come about one event apart."""
_JUMP_HALVINGS = 18
"""Places a jump to 2e-5 events of background."""
_LARGEST_SIGNAL = 1e30
_LONGEST_STRIDE = 1e15
"""These two stop a search that has no finite answer."""

_DOWN, _UP = -1.0, 1.0


class RelativeVariances(NamedTuple):
    """The squared relative errors of the two means; 0 for one that is known."""

    signal: float
    background: float


class _Saddlepoint(NamedTuple):
    """Half the profile deviance of a count, exp(−t) at its saddlepoint t, and the variance there."""

    half_deviance: float
    exp_minus_t: float
    variance: float


class _BeltEnd(NamedTuple):
    """The last signal whose belt holds the observed count, and the last count to outrank that one before it."""

    signal: float
    last_rival: float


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
def _saddlepoint(n: float, s: float, b: float, variances: RelativeVariances) -> _Saddlepoint:
    """With u = exp(−t), the saddlepoint solves the quadratic m_s/(u − q_s) + m_b/(u − q_b) = n."""
    if n == 0:
        return _Saddlepoint(-_log_chance_of_none(s, b, variances), np.inf, 0.0)
    m_s, q_s = _recursion(s, variances.signal)
    m_b, q_b = _recursion(b, variances.background)
    root = np.sqrt((q_s - q_b + (m_s - m_b) / n) ** 2 + 4 * m_s * m_b / n**2)
    u = (q_s + q_b + (m_s + m_b) / n + root) / 2
    if u == 0:
        return _Saddlepoint(np.inf, 0.0, 0.0)
    y = 1 / u - 1
    half = n * np.log1p(y) - _log_generating(s, variances.signal, y) - _log_generating(b, variances.background, y)
    return _Saddlepoint(max(half, 0.0), u, u * (m_s / (u - q_s) ** 2 + m_b / (u - q_b) ** 2))


@compiled
def _log_cdf_by_saddlepoint(n: float, s: float, b: float, variances: RelativeVariances) -> float:
    """Barndorff-Nielsen's r* formula, with a continuity correction."""
    x = n + 0.5
    deviation = np.sqrt(s + b + variances.signal * s * s + variances.background * b * b)
    if abs(x - s - b) < _NEAR_MEAN * deviation:
        x = s + b + _NEAR_MEAN * deviation
    half_deviance, u, variance = _saddlepoint(x, s, b, variances)
    r = math.copysign(np.sqrt(2 * half_deviance), 1 - u)
    z = r + np.log((1 - u) * np.sqrt(variance / u) / r) / r
    if z > _FAR_TAIL:
        return np.log(math.erfc(-z / np.sqrt(2)) / 2)
    return -z * z / 2 - np.log(-z * np.sqrt(2 * np.pi))


@compiled
def _log_cdf_by_sum(n: float, s: float, b: float, variances: RelativeVariances) -> float:
    """Each probability follows from one running sum for the signal and one for the background."""
    m_s, q_s = _recursion(s, variances.signal)
    m_b, q_b = _recursion(b, variances.background)
    log_unit = _log_chance_of_none(s, b, variances)
    signal_sum = background_sum = total = 1.0
    for count in range(1, int(n) + 1):
        probability = (m_s * signal_sum + m_b * background_sum) / count
        signal_sum = probability + q_s * signal_sum
        background_sum = probability + q_b * background_sum
        total += probability
        if total > _RESCALE_ABOVE:
            log_unit += np.log(total)
            signal_sum, background_sum, total = signal_sum / total, background_sum / total, 1.0
    return min(log_unit + np.log(total), 0.0)


@compiled
def _log_cdf(n: float, s: float, b: float, variances: RelativeVariances) -> float:
    """The log of P(count ≤ n)."""
    if n < 0:
        return -np.inf
    if s + b == 0:
        return 0.0
    if n > _MOST_SUMMED:
        return _log_cdf_by_saddlepoint(n, s, b, variances)
    return _log_cdf_by_sum(n, s, b, variances)


@compiled
def cls_limit(n: float, b: float, variances: RelativeVariances, level: float) -> float:
    """The signal at which P(count ≤ n) has fallen to 1 − `level` of its value for no signal."""
    goal = np.log1p(-level) + _log_cdf(n, 0.0, b, variances)
    low, high = 0.0, 1.0
    while _log_cdf(n, high, b, variances) > goal and high < _LARGEST_SIGNAL:
        low, high = high, 2 * high
    for _ in range(_LIMIT_HALVINGS):
        middle = (low + high) / 2
        if _log_cdf(n, middle, b, variances) > goal:
            low = middle
        else:
            high = middle
    return high


@compiled
def _tie(n: float, rival: float, b: float, variances: RelativeVariances) -> float:
    """The signal at which two counts have the same likelihood ratio."""
    few, many = min(n, rival), max(n, rival)
    # A count below the background is compared with its best physical fit, which is no signal.
    at_best_fit = _saddlepoint(few, 0.0, b, variances).half_deviance if few < b else 0.0
    low, high = max(few - b, 0.0), max(many - b, 0.0)
    for _ in range(_TIE_HALVINGS):
        s = (low + high) / 2
        against_few = _saddlepoint(few, s, b, variances).half_deviance - at_best_fit
        if against_few < _saddlepoint(many, s, b, variances).half_deviance:
            low = s
        else:
            high = s
    return (low + high) / 2


@compiled
def _chance_outside(n: float, rival: float, s: float, b: float, variances: RelativeVariances) -> float:
    """The chance of a count that is not strictly between the two."""
    return np.exp(_log_cdf(min(n, rival), s, b, variances)) - np.expm1(_log_cdf(max(n, rival) - 1, s, b, variances))


@compiled
def _in_belt_at_tie(n: float, rival: float, b: float, variances: RelativeVariances, alpha: float) -> bool:
    """Whether n is still in the belt at the signal where it ties with the rival count."""
    return rival >= 0 and _chance_outside(n, rival, _tie(n, rival, b, variances), b, variances) > alpha


@compiled
def _belt_end(n: float, b: float, variances: RelativeVariances, alpha: float, side: float) -> _BeltEnd:
    """One end of the plain unified interval.

    Moving away from the best fit, one rival count after another outranks n. So the search is first over counts, by
    strides that double and then halve, and only then over the signal between two ties.
    """
    start = max(n, np.floor(b)) if side == _UP else n
    rival, stride = start, 1.0
    while _in_belt_at_tie(n, rival + side * stride, b, variances, alpha) and stride < _LONGEST_STRIDE:
        rival += side * stride
        stride *= 2
    while stride > 1:
        stride /= 2
        if _in_belt_at_tie(n, rival + side * stride, b, variances, alpha):
            rival += side * stride

    next_rival = rival + side
    inside = max(n - b, 0.0) if rival == start else _tie(n, rival, b, variances)
    outside = _tie(n, next_rival, b, variances) if next_rival >= 0 else 0.0
    if _chance_outside(n, next_rival, inside, b, variances) > alpha:
        for _ in range(_LIMIT_HALVINGS):
            s = (inside + outside) / 2
            if _chance_outside(n, next_rival, s, b, variances) > alpha:
                inside = s
            else:
                outside = s
    return _BeltEnd(inside, rival)


@compiled
def feldman_cousins(n: float, b: float, variances: RelativeVariances, level: float) -> tuple[float, float]:
    """The unified interval's ends, with the paper's rule that the upper one never rises with the background."""
    alpha = 1 - level
    low = 0.0
    if n > b and -np.expm1(_log_cdf(n - 1, 0.0, b, variances)) <= alpha:
        low = _belt_end(n, b, variances, alpha, _DOWN).signal
    high, last_rival = _belt_end(n, b, variances, alpha, _UP)
    # As b grows the end slides down, and jumps up whenever one more count can outrank n. Find the next two jumps.
    for rival in (last_rival + 1, last_rival + 2):
        before, after = b, b + _JUMP_REACH
        if _in_belt_at_tie(n, rival, after, variances, alpha):
            for _ in range(_JUMP_HALVINGS):
                middle = (before + after) / 2
                if _in_belt_at_tie(n, rival, middle, variances, alpha):
                    after = middle
                else:
                    before = middle
            high = max(high, _tie(n, rival, after, variances))
    return low, high
