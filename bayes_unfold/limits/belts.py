"""Feldman-Cousins and CLs for a Poisson count with mean s + b, where s and b may each be uncertain.

`noise` is the pair of their squared relative errors (signal, background). Each is averaged over a Gamma
distribution of that width (Cousins and Highland), so the count is a sum of two negative binomials.
"""

import math

import numpy as np

from .._support.jit import compiled

type Noise = tuple[float, float]

_SUMMED = 500
"""Up to this count, probabilities are summed exactly. Above it they come from the saddlepoint."""


@compiled
def _log_generating(mean: float, noise: float, y: float) -> float:
    """log E[(1 + y)^count] of one component."""
    return -np.log1p(-noise * mean * y) / noise if noise > 0 else mean * y


@compiled
def _saddle(n: float, s: float, b: float, noise: Noise) -> tuple[float, float, float]:
    """Half the profile deviance of the count n, the saddlepoint's exp(−t), and the variance there."""
    if n == 0:
        return -_log_generating(s, noise[0], -1.0) - _log_generating(b, noise[1], -1.0), np.inf, 0.0
    m1, m2 = s / (1 + noise[0] * s), b / (1 + noise[1] * b)
    q1, q2 = noise[0] * m1, noise[1] * m2
    u = (q1 + q2 + (m1 + m2) / n + np.sqrt((q1 - q2 + (m1 - m2) / n) ** 2 + 4 * m1 * m2 / n**2)) / 2
    if u == 0:
        return np.inf, 0.0, 0.0
    y = 1 / u - 1
    half = n * np.log1p(y) - _log_generating(s, noise[0], y) - _log_generating(b, noise[1], y)
    return max(half, 0.0), u, u * (m1 / (u - q1) ** 2 + m2 / (u - q2) ** 2)


@compiled
def log_cdf(n: float, s: float, b: float, noise: Noise) -> float:
    """log P(count ≤ n)."""
    if n < 0:
        return -np.inf
    if s + b == 0:
        return 0.0
    if n > _SUMMED:
        x = n + 0.5
        spread = np.sqrt(s + b + noise[0] * s * s + noise[1] * b * b)
        if abs(x - s - b) < 1e-3 * spread:  # the formula is 0/0 at the mean
            x = s + b + 1e-3 * spread
        half, u, variance = _saddle(x, s, b, noise)
        r = math.copysign(np.sqrt(2 * half), 1 - u)
        z = r + np.log((1 - u) * np.sqrt(variance / u) / r) / r
        return np.log(math.erfc(-z / np.sqrt(2)) / 2) if z > -30 else -z * z / 2 - np.log(-z * np.sqrt(2 * np.pi))
    m1, m2 = s / (1 + noise[0] * s), b / (1 + noise[1] * b)
    scale = -_saddle(0.0, s, b, noise)[0]
    first = second = total = 1.0
    for j in range(1, int(n) + 1):
        term = (m1 * first + m2 * second) / j
        first, second, total = term + noise[0] * m1 * first, term + noise[1] * m2 * second, total + term
        if total > 1e200:
            first, second, scale, total = first / total, second / total, scale + np.log(total), 1.0
    return min(scale + np.log(total), 0.0)


@compiled
def cls_limit(n: float, b: float, noise: Noise, level: float) -> float:
    goal = np.log1p(-level) + log_cdf(n, 0.0, b, noise)
    low, high = 0.0, 1.0
    while log_cdf(n, high, b, noise) > goal and high < 1e30:
        low, high = high, 2 * high
    for _ in range(34):
        middle = (low + high) / 2
        low, high = (middle, high) if log_cdf(n, middle, b, noise) > goal else (low, middle)
    return high


@compiled
def _tie(n: float, other: float, b: float, noise: Noise) -> float:
    """The signal at which two counts have the same likelihood ratio."""
    few, many = min(n, other), max(n, other)
    offset = _saddle(few, 0.0, b, noise)[0] if few < b else 0.0
    low, high = max(few - b, 0.0), max(many - b, 0.0)
    for _ in range(40):
        s = (low + high) / 2
        low, high = (s, high) if _saddle(few, s, b, noise)[0] - offset < _saddle(many, s, b, noise)[0] else (low, s)
    return (low + high) / 2


@compiled
def _outside(n: float, other: float, s: float, b: float, noise: Noise) -> float:
    """The chance of a count that is not strictly between the two."""
    return np.exp(log_cdf(min(n, other), s, b, noise)) - np.expm1(log_cdf(max(n, other) - 1, s, b, noise))


@compiled
def _accepted(n: float, other: float, b: float, noise: Noise, alpha: float) -> bool:
    """Whether n is still in the belt at the signal where it ties with the other count."""
    return other >= 0 and _outside(n, other, _tie(n, other, b, noise), b, noise) > alpha


@compiled
def _belt_end(n: float, b: float, noise: Noise, alpha: float, side: float) -> tuple[float, float]:
    """The last signal on one side whose belt holds n, and the last count to overtake n before it.

    Moving away from the best fit, one count after another overtakes n in rank. So the search is over counts.
    """
    last, stride = (max(n, np.floor(b)) if side > 0 else n), 1.0
    start = last
    while _accepted(n, last + side * stride, b, noise, alpha) and stride < 1e15:
        last, stride = last + side * stride, 2 * stride
    while stride > 1:
        stride /= 2
        if _accepted(n, last + side * stride, b, noise, alpha):
            last += side * stride
    inside = max(n - b, 0.0) if last == start else _tie(n, last, b, noise)
    outside = _tie(n, last + side, b, noise) if last + side >= 0 else 0.0
    if _outside(n, last + side, inside, b, noise) > alpha:
        for _ in range(34):
            s = (inside + outside) / 2
            inside, outside = (s, outside) if _outside(n, last + side, s, b, noise) > alpha else (inside, s)
    return inside, last


@compiled
def feldman_cousins(n: float, b: float, noise: Noise, level: float) -> tuple[float, float]:
    """The unified interval, with the paper's rule that the upper end never rises with the background."""
    alpha = 1 - level
    low = 0.0
    if n > b and -np.expm1(log_cdf(n - 1, 0.0, b, noise)) <= alpha:
        low = _belt_end(n, b, noise, alpha, -1.0)[0]
    high, last = _belt_end(n, b, noise, alpha, 1.0)
    # As b grows the end slides down, and jumps up whenever one more count can overtake n. Find the next two jumps.
    for other in (last + 1, last + 2):
        before, after = b, b + 4
        if _accepted(n, other, after, noise, alpha):
            for _ in range(18):
                middle = (before + after) / 2
                before, after = (before, middle) if _accepted(n, other, middle, noise, alpha) else (middle, after)
            high = max(high, _tie(n, other, after, noise))
    return low, high
