"""Each method's upper limit on the signal count in independent bins. No limit is sought above `most`."""

import math
from collections.abc import Callable

import numpy as np
from scipy import optimize, special

from .._support.errors import MethodError
from .._support.gamma_sums import sigmas_above_zero
from .._support.types import Array
from . import belts, bin_likelihood
from .bins import Bins, Gammas
from .curve import Curve
from .quadrature import cumulative

_TOLERANCE = 1e-7
"""Relative, of a limit that is found as a root."""
_FAR_SIGMAS = 100
"""An estimate this far above `most` leaves a posterior too steep to integrate."""
_FIT_TOLERANCE = 1e-3
"""Of the best fit, in units of its error. The deviance is flat there."""


def _error(bins: Bins) -> float:
    """The estimate's error, roughly, for scaling searches."""
    variance = bins.observed + 1 + bins.whole_background.variance
    return math.sqrt(bins.weights**2 @ variance) / float(bins.weights @ bins.signal.mean)


def _first_root(falling: Callable[[float], float], start: float, step: float, most: float) -> float:
    """Where a function first falls to 0, from `start` upwards."""
    if falling(start) <= 0:
        return start
    low, high = start, min(start + step, most)
    while falling(high) > 0:
        if high >= most:
            return most
        low, high = high, min(start + 2 * (high - start), most)
    return optimize.brentq(falling, low, high, rtol=_TOLERANCE)


def posterior(bins: Bins, level: float, most: float) -> Curve:
    """The signal count's posterior under a flat prior, accurate at `level`."""
    if bins.estimate > most + _FAR_SIGMAS * _error(bins):  # all of it is pressed against that end
        return Curve(most * np.array([1 - _TOLERANCE, 1]), np.array([0.0, 1.0]))
    signal, background = bins.sharpened_signal, Gammas(bins.background.mean + bins.mode_shift, bins.background.scale)
    in_units_of_most = cumulative(
        lambda share: bin_likelihood.log_marginal(share * most, bins.observed, signal, background, bins.powers),
        centre=min(max(bins.estimate / most, 0.0), 1.0),
        scale=min(_error(bins) / most, 1.0) / 4,
        tail=min(level, 1 - level),
        single_peak=False,
    )
    return Curve(in_units_of_most.x * most, in_units_of_most.cdf)


def bayes(bins: Bins, level: float, most: float) -> float:
    """The credible limit."""
    return _with_shared_errors(posterior(bins, level, most).quantile(level), bins, level, most)


def _log_chance_of_so_few(bins: Bins) -> Callable[[float], float]:
    """For a signal count, the log probability of a weighted sum no larger than the one observed.

    Each count stands as a Gamma variate, and one more event is added, of the weight that is typical of the sum's
    signal. That is exact for one bin.
    """
    background = bins.whole_background
    one_more = np.average(bins.weights, weights=bins.weights * bins.signal.mean)
    shapes = np.concatenate([bins.observed, [1.0], background.shape, bins.signal.shape])
    fixed = np.concatenate([bins.weights, [one_more], -bins.weights * background.scale])
    per_count = -bins.weights * bins.signal.scale
    used = shapes > 0

    def log_chance(count: float) -> float:
        weights = np.concatenate([fixed, count * per_count])
        return float(special.log_ndtr(sigmas_above_zero(weights[used], shapes[used])))

    return log_chance


def cls(bins: Bins, level: float, most: float) -> float:
    """The count at which that probability has fallen to 1 − `level` of its value for no signal."""
    log_chance = _log_chance_of_so_few(bins)
    goal = math.log1p(-level) + log_chance(0.0)
    return _first_root(lambda count: log_chance(count) - goal, 0.0, max(bins.estimate, 0) + _error(bins), most)


def _with_shared_errors(limit: float, bins: Bins, level: float, most: float) -> float:
    """Correct a limit from the likelihood, in which shared errors have the right size but not the right shape.

    CLs takes the bins' sum, for which the shape is known. It can be found both ways, and the limit moves as it does.
    """
    if not bins.shared_variance.any():
        return limit
    right, approximate = cls(bins, level, most), cls(bins.thinned(), level, most)
    return limit + (right - approximate) * min(limit / approximate, 1)


def disagreement(bins: Bins, one_more_event: Array, most: float) -> float:
    """The p-value of one signal for all bins. Where no test background passed, one event might have."""
    known = bins.background.mean > 0
    background = Gammas(*(np.where(known, part, one_more_event) for part in bins.background))
    _, least = _best_fit(bins._replace(background=background), most)
    return float(special.chdtrc(len(known) - 1, least))


def _deviance(count: float, bins: Bins) -> float:
    return bin_likelihood.deviance(count, bins.observed, bins.sharpened_signal, bins.background, bins.powers)


def _best_fit(bins: Bins, most: float) -> tuple[float, float]:
    """The likeliest count that is not negative, and its deviance."""
    options = {"xatol": _FIT_TOLERANCE * _error(bins)}
    found = optimize.minimize_scalar(_deviance, bounds=(0, most), args=(bins,), options=options)
    return found.x, min(found.fun, _deviance(0.0, bins))


def profile(bins: Bins, level: float, most: float) -> float:
    """The upper end of the two-sided, bounded profile-likelihood interval.

    With few counts that can be too low. It is then raised to the count that makes so few events as rare as 1 − `level`.
    """
    error, log_chance = _error(bins), _log_chance_of_so_few(bins)
    best, least = _best_fit(bins, most)
    threshold = least + special.chdtri(1, 1 - level)
    asymptotic = _first_root(lambda count: threshold - _deviance(count, bins), best, error, most)
    asymptotic = _with_shared_errors(asymptotic, bins, level, most)
    return _first_root(lambda count: log_chance(count) - math.log1p(-level), asymptotic, error, most)


def feldman_cousins(bins: Bins, level: float, most: float) -> float:
    """The upper end of the unified interval for the sum of all bins, which orders only one count."""
    signal, background = (float(part.mean.sum()) for part in (bins.signal, bins.background))
    variances = belts.RelativeVariances(
        signal=float(bins.signal.variance.sum()) / signal**2,
        background=float(bins.whole_background.variance.sum()) / background**2 if background else 0.0,
    )
    if variances.signal >= 1:
        raise MethodError("feldman-cousins needs a better known efficiency than these test sets give; use bayes")
    _, high = belts.feldman_cousins(float(bins.observed.sum()), background, variances, level)
    return float(high) / signal
