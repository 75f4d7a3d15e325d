"""The likelihood of the signal fraction f in a two-class counting experiment, and its profile.

Three rates are measured: the efficiency ε, the leak b, and the data's pass rate p. They obey the constraint
f ε + (1 − f) b − p = 0. `marginal` integrates over the rates where this module maximises over them.

The cut is taken to favour the signal, ε ≥ b. Otherwise a lack of candidates could be blamed on a signal that passes
less often than the background, and fewer candidates would allow more signal.
"""

from typing import NamedTuple

import numpy as np

from .._support.jit import compiled, log1p


class Kernel(NamedTuple):
    """The likelihood x^passing (1 − x)^failing of a rate x. If the rate `is_known`, it can only be `value`."""

    passing: float
    failing: float
    is_known: bool
    value: float


type Rates = tuple[Kernel, Kernel, Kernel]
type PerRate = tuple[float, float, float]

EFFICIENCY, LEAK, DATA = range(3)
"""The order of `Rates` and `PerRate`."""

BELOW_ONE = 1 - 1e-16
"""The largest rate whose log(1 − x) is finite."""
_ABOVE_ZERO = 1e-300

_LEAST_MULTIPLIER, _LARGEST_MULTIPLIER = 1e-14, 1e43
"""The range of the Lagrange multiplier's size: from too small to move a rate, to far beyond any count."""
_ROUNDING = 1e-15
_MOST_STEPS = 100
"""Bisection alone would use up the digits of a float in 57."""


class ConstrainedFit(NamedTuple):
    """The likeliest rates given f, and the tilts that put each kernel's peak there.

    Where ε ≥ b binds, the three rates are `all_equal`.
    """

    peaks: PerRate
    tilts: PerRate
    all_equal: bool


@compiled
def constraint_coefficients(fraction: float) -> PerRate:
    """The factor of each rate in the constraint."""
    return fraction, 1 - fraction, -1.0


@compiled
def tilted_peak(rate: Kernel, tilt: float) -> float:
    """Where the kernel times exp(−tilt x) is greatest."""
    if rate.is_known:
        return rate.value
    # The peak is a root of tilt x² − linear x + passing. Each sign of `linear` has a form that keeps its digits.
    linear = tilt + rate.passing + rate.failing
    root = np.sqrt((tilt + rate.failing - rate.passing) ** 2 + 4 * rate.passing * rate.failing)
    peak = 2 * rate.passing / (linear + root) if linear > 0 else (linear - root) / (2 * tilt)
    return min(peak, 1.0)


@compiled
def log_kernel(rate: Kernel, x: float, less: float) -> float:
    """The log of x^(passing − less) (1 − x)^(failing − less), relative to its value at the measured rate.

    With `less` = 0 this is a binomial likelihood, and with `less` = 1 a Beta density.
    """
    if rate.is_known:
        return 0.0
    measured = rate.passing / (rate.passing + rate.failing)
    value = 0.0
    if rate.passing != less:
        value += (rate.passing - less) * np.log(x / measured)
    if rate.failing != less:
        value += (rate.failing - less) * log1p(max((measured - x) / (1 - measured), -BELOW_ONE))
    return value


@compiled
def _residual(rates: Rates, coefficients: PerRate, multiplier: float) -> tuple[float, float]:
    """By how much the tilted peaks miss the constraint, or 0 if only by rounding, and how fast that falls."""
    residual = size = fall = 0.0
    for i in range(len(rates)):
        rate, factor = rates[i], coefficients[i]
        x = tilted_peak(rate, multiplier * factor)
        residual += factor * x
        size += abs(factor * x)
        if 0 < x < 1 and not rate.is_known:
            fall += factor**2 / (rate.passing / x**2 + rate.failing / (1 - x) ** 2)
    return (0.0 if abs(residual) <= _ROUNDING * size else residual), fall


@compiled
def _lagrange_multiplier(rates: Rates, coefficients: PerRate) -> float:
    """The multiplier at which the tilted peaks obey the constraint.

    Its size is bisected on a log scale to within a factor of 2. Newton's steps finish, while they stay in the bracket.
    """
    residual, _ = _residual(rates, coefficients, 0.0)
    if residual == 0:
        return 0.0
    sign = 1.0 if residual > 0 else -1.0
    low, high = _LEAST_MULTIPLIER, _LARGEST_MULTIPLIER
    size = np.sqrt(low * high)
    for _ in range(_MOST_STEPS):
        residual, fall = _residual(rates, coefficients, sign * size)
        if sign * residual > 0:
            low = size
        else:
            high = size
        step = sign * residual / fall
        if residual == 0 or min(abs(step), high - low) <= _ROUNDING * size:
            break
        size = size + step if high < 2 * low and low < size + step < high else np.sqrt(low * high)
    return sign * size


@compiled
def _tilt_for_peak(rate: Kernel, peak: float) -> float:
    return rate.passing / peak - rate.failing / (1 - peak)


@compiled
def _fit_as_equal(rates: Rates) -> ConstrainedFit:
    """With ε = b, the data pass at that rate too, whatever f is."""
    efficiency, leak, data = rates
    if efficiency.is_known and leak.is_known:
        common = max(efficiency.value, leak.value)
    elif efficiency.is_known or leak.is_known:
        common = efficiency.value if efficiency.is_known else leak.value
    else:
        passing = efficiency.passing + leak.passing + data.passing
        common = passing / (passing + efficiency.failing + leak.failing + data.failing)
    common = min(max(common, _ABOVE_ZERO), BELOW_ONE)
    tilts = _tilt_for_peak(efficiency, common), _tilt_for_peak(leak, common), _tilt_for_peak(data, common)
    return ConstrainedFit((common, common, common), tilts, all_equal=True)


@compiled
def constrained_fit(rates: Rates, fraction: float) -> ConstrainedFit:
    """Maximise the three kernels under the constraint at this fraction."""
    efficiency, leak, data = rates
    factors = constraint_coefficients(fraction)
    multiplier = _lagrange_multiplier(rates, factors)
    tilts = multiplier * factors[EFFICIENCY], multiplier * factors[LEAK], multiplier * factors[DATA]
    peaks = tilted_peak(efficiency, tilts[EFFICIENCY]), tilted_peak(leak, tilts[LEAK]), tilted_peak(data, tilts[DATA])
    if fraction == 0 or peaks[EFFICIENCY] >= peaks[LEAK]:
        return ConstrainedFit(peaks, tilts, all_equal=False)
    return _fit_as_equal(rates)


@compiled
def deviance(rates: Rates, fraction: float) -> float:
    """−2 log of the profile likelihood ratio."""
    fit = constrained_fit(rates, fraction)
    log_ratio = 0.0
    for i in range(len(rates)):
        # The tilts' terms sum to 0 at the exact multiplier, and cancel the error of missing it.
        correction = 0.0 if fit.all_equal else fit.tilts[i] * fit.peaks[i]
        log_ratio += log_kernel(rates[i], fit.peaks[i], 0.0) - correction
    return max(-2 * log_ratio, 0.0)
