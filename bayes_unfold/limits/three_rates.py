"""The likelihood of the signal fraction f in a two-class counting experiment: profiled, or integrated.

Three rates are measured: the efficiency ε, the leak b, and the data's pass rate p. They obey
f ε + (1 − f) b − p = 0. Each row of `rates` is (c, d, known): the rate has the kernel x^c (1 − x)^d, unless `known`
is a number, which is then its value.

The cut is taken to favour the signal, ε ≥ b. Otherwise a lack of candidates could be blamed on a signal that passes
less often than the background, and fewer candidates would allow more signal.
"""

from functools import lru_cache

import numpy as np
from scipy import special

from .._support.jit import compiled, log1p
from .._support.types import Array

EFFICIENCY, LEAK, DATA = range(3)
"""The rows of `rates`."""

NODES = 20
_DROP = 15.0
"""A density counts as 0 where it is this many e-folds below its peak."""


@compiled
def _peak(rate: Array, tilt: float) -> float:
    """The maximum of x^c (1 − x)^d exp(−tilt x)."""
    c, d, known = rate[0], rate[1], rate[2]
    if known >= 0:
        return known
    middle, root = tilt + c + d, np.sqrt((tilt + d - c) ** 2 + 4 * c * d)
    return min(2 * c / (middle + root) if middle > 0 else (middle - root) / (2 * tilt), 1.0)


@compiled
def _log_kernel(rate: Array, x: float, less: float) -> float:
    """log of x^(c − less) (1 − x)^(d − less), relative to its value at c/(c + d)."""
    c, d = rate[0], rate[1]
    if rate[2] >= 0:
        return 0.0
    best, value = c / (c + d), 0.0
    if c != less:
        value += (c - less) * np.log(x / best)
    if d != less:
        value += (d - less) * log1p(max((best - x) / (1 - best), -1 + 1e-16))
    return value


@compiled
def _multiplier(rates: Array, a: Array) -> float:
    """The Lagrange multiplier at which the rates' peaks obey Σ a x = 0."""
    low, high = -100.0, 100.0
    for _ in range(54):
        middle = (low + high) / 2
        theta, total = np.sinh(middle), 0.0
        for i in range(3):
            total += a[i] * _peak(rates[i], theta * a[i])
        if total > 0:
            low = middle
        else:
            high = middle
    return np.sinh(low)


@compiled
def _likeliest(rates: Array, f: float) -> tuple[Array, Array, bool]:
    """The likeliest rates given f, the tilts that put each rate's peak there, and whether ε ≥ b binds.

    Where it does, all three rates are equal.
    """
    a = np.array([f, 1 - f, -1.0])
    tilts, peaks = _multiplier(rates, a) * a, np.empty(3)
    for v in range(3):
        peaks[v] = _peak(rates[v], tilts[v])
    if f == 0 or peaks[EFFICIENCY] >= peaks[LEAK]:
        return peaks, tilts, False
    common = max(rates[EFFICIENCY, 2], rates[LEAK, 2])
    if common < 0:
        common = rates[:, 0].sum() / rates[:, :2].sum()
    common = min(max(common, 1e-300), 1 - 1e-16)
    for v in range(3):
        peaks[v], tilts[v] = common, rates[v, 0] / common - rates[v, 1] / (1 - common)
    return peaks, tilts, True


@compiled
def deviance(rates: Array, f: float) -> float:
    """−2 log of the profile likelihood ratio, with c and d as counts."""
    peaks, tilts, all_equal = _likeliest(rates, f)
    value = 0.0
    for v in range(3):
        # The tilts' terms sum to 0 at the root, and cancel the error of missing it.
        value -= _log_kernel(rates[v], peaks[v], 0.0) - (0.0 if all_equal else tilts[v] * peaks[v])
    return max(2 * value, 0.0)


@compiled
def _support(rate: Array, tilt: float, side: float) -> float:
    """Where the tilted kernel has died away on one side of its peak; 0 or 1 if that is as good as reached."""
    peak = _peak(rate, tilt)
    if rate[2] >= 0:
        return peak
    peak = min(peak, 1 - 1e-16)
    floor = _log_kernel(rate, peak, 0.0) - _DROP
    inside, outside = 0.0, np.inf
    reach = min(5 / np.sqrt(rate[0] * (1 - peak) ** 2 + rate[1] * peak**2), 3.0)  # in log odds
    x = peak
    while outside - inside > 0.03 * inside and inside < 40:
        x = peak / (peak + (1 - peak) * np.exp(-side * reach))
        if _log_kernel(rate, x, 0.0) - tilt * (x - peak) > floor:
            inside = reach
        else:
            outside = reach
        reach = min(1.3 * reach, (inside + outside) / 2)
    return (1 + side) / 2 if inside > 4 and (side < 0 or 1 - x < 0.02) and (side > 0 or x < 0.02) else x


@compiled
def _gain(point: Array, wanted: bool) -> float:
    """1 − b/ε if it is wanted, or else 1."""
    return max(1 - point[LEAK] / point[EFFICIENCY], 0.0) if wanted else 1.0


@compiled
def _integrate(rates: Array, f: float, rules: Array, weigh_by_gain: bool) -> float:
    """log ∫ of the three Beta densities over the constraint, with c and d as their shapes.

    Tilting centres all three on the constraint. The widest is then eliminated, so that the integrand is smooth on
    the scale of the other two. The narrowest is i, with values x; the next is j, with y; the widest is k, with z.
    """
    a = np.array([f, 1 - f, -1.0])
    peaks, tilts, all_equal = _likeliest(rates, f)
    ends, width, top = np.empty((3, 2)), np.empty(3), 0.0
    for v in range(3):
        ends[v, 0], ends[v, 1] = _support(rates[v], tilts[v], -1.0), _support(rates[v], tilts[v], 1.0)
        width[v] = abs(a[v]) * (ends[v, 1] - ends[v, 0]) if rates[v, 2] < 0 else -1.0 - v
        top += _log_kernel(rates[v], peaks[v], 1.0)
    i, k = width.argmin(), width.argmax()
    if i == k:
        return -np.inf
    j, total = 3 - i - k, 0.0

    # Given ε ≥ b, the rates have a fixed order, so y − x has a fixed sign. Where that binds, the integrand also dies
    # away exponentially with |y − x|.
    rank = (2, 0, 1) if f < 1 else (1, 0, 2)
    gap = _DROP / abs(tilts[j] - tilts[k] * a[j] / a[k]) if all_equal else np.inf
    least_step, most_step = (0.0, gap) if rank[j] > rank[i] else (-gap, 0.0)
    if rates[i, 2] < 0:
        ends[i, 0], ends[i, 1] = max(ends[i, 0], ends[j, 0] - most_step), min(ends[i, 1], ends[j, 1] - least_step)
        if ends[i, 0] >= ends[i, 1]:
            return -np.inf

    point = np.empty(3)
    outer = rules[1 + 2 * i if ends[i, 0] == 0 else 0, 2 + 2 * i if ends[i, 1] == 1 else 0]
    for m in range(NODES if rates[i, 2] < 0 else 1):
        x = ends[i, 0] + (ends[i, 1] - ends[i, 0]) * outer[0, m]
        weight = (ends[i, 1] - ends[i, 0]) * outer[1, m] if rates[i, 2] < 0 else 1.0
        base, rest = _log_kernel(rates[i], x, 1.0) - top, -a[i] * x
        if rates[j, 2] >= 0:
            z = (rest - a[j] * rates[j, 2]) / a[k]
            if 0 < z < 1:
                point[i], point[j], point[k] = x, rates[j, 2], z
                total += weight * np.exp(base + _log_kernel(rates[k], z, 1.0)) * _gain(point, weigh_by_gain)
            continue
        # Each end of the inner range is set by j or by k, and takes the rule for that rate's boundary.
        low, high = max(ends[j, 0], x + least_step), min(ends[j, 1], x + most_step)
        left, right = 1 + 2 * j if low == 0 else 0, 2 + 2 * j if high == 1 else 0
        for side in range(2):
            bound = (rest - a[k] * ends[k, side]) / a[j]
            rule = 1 + 2 * k + side if ends[k, side] == side else 0
            if (side == 1) == (a[k] * a[j] > 0):
                if bound > low:
                    low, left = bound, rule
            elif bound < high:
                high, right = bound, rule
        for n in range(NODES if high > low else 0):
            y = low + (high - low) * rules[left, right, 0, n]
            z = (rest - a[j] * y) / a[k]
            if 0 < z < 1 and 0 < y < 1:
                density = np.exp(base + _log_kernel(rates[j], y, 1.0) + _log_kernel(rates[k], z, 1.0))
                point[i], point[j], point[k] = x, y, z
                total += weight * (high - low) * rules[left, right, 1, n] * density * _gain(point, weigh_by_gain)
    return top + np.log(total / abs(a[k]))


@compiled
def _integrate_all(rates: Array, fractions: Array, rules: Array, weigh_by_gain: bool) -> Array:
    values = np.empty(len(fractions))
    for i in range(len(fractions)):
        f = 1 - 1e-15 if fractions[i] == 1 else max(fractions[i], 1e-40)  # no term of the constraint may vanish
        values[i] = _integrate(rates, f, rules, weigh_by_gain)
    return values


@lru_cache(maxsize=256)
def _rule(left: float, right: float) -> Array:
    """Nodes and weights on (0, 1) for an integrand that goes as x^left and (1 − x)^right at the ends."""
    nodes, weights = (
        special.roots_jacobi(NODES, right, left) if left or right else np.polynomial.legendre.leggauss(NODES)
    )
    return np.array([(1 + nodes) / 2, weights / (1 + nodes) ** left / (1 - nodes) ** right / 2])


@lru_cache(maxsize=256)
def _rules(powers: tuple[float, ...]) -> Array:
    return np.array([[_rule(left, right) for right in powers] for left in powers])


def log_marginal(rates: Array, fractions: Array, weigh_by_gain: bool = False) -> Array:
    """The log likelihood of each fraction, averaged over ε and b, up to a constant. A fraction may exceed 1.

    `weigh_by_gain` multiplies the prior by 1 − b/ε.
    """
    if rates[EFFICIENCY, 2] == rates[LEAK, 2] >= 0:  # signal and background pass alike, so the data say nothing
        return np.zeros(len(fractions))
    powers = [shape - 1 if known < 0 and shape < 2 else 0.0 for c, d, known in rates.tolist() for shape in (c, d)]
    values = _integrate_all(rates, fractions, _rules((0.0, *powers)), weigh_by_gain)
    return np.where(np.isnan(values), -np.inf, values)
