"""Feldman-Cousins and CLs for a Poisson count with mean s + b, where the signal s and background b may be uncertain.

A sky map needs one interval for each pixel, so every search here starts from a guess and follows a slope.
"""

from typing import NamedTuple

import numpy as np

from .._support.jit import compiled
from .._support.types import Array
from . import roots
from .count_distribution import RelativeVariances as RelativeVariances
from .count_distribution import chance_outside, deviance_slope, deviation, log_cdf, saddlepoint

_JUMP_REACH = 4.0
"""How much more background is searched for the next two jumps of an upper end. They come about one event apart."""
_FIRST_JUMP_TRIAL = 2.0
"""A tie seldom sinks by less than half an event for each event of background, so a jump that matters comes sooner."""
_MOST_GUESSES = 6
"""A search for a rival count that is not over after this many guesses goes on by doubling and halving."""
_LARGEST_SIGNAL = 1e30
_FARTHEST_RIVAL = 2e15
"""These two stop a search that has no finite answer."""

_DOWN, _UP = -1.0, 1.0


class _Tie(NamedTuple):
    """The `signal` at which a `rival` count ranks equal with the observed one.

    The observed count is in the belt there if the `chance` of the counts that do not outrank it is above alpha.
    """

    rival: float
    signal: float
    chance: float


class _BeltEnd(NamedTuple):
    """The last signal whose belt holds the observed count, and the first tie beyond it."""

    signal: float
    next_tie: _Tie


@compiled
def cls_limit(n: float, b: float, variances: RelativeVariances, level: float) -> float:
    """The signal at which P(count ≤ n) has fallen to 1 − `level` of its value for no signal."""
    goal = np.log1p(-level) + log_cdf(n, 0.0, b, variances)
    low, at_low = 0.0, -np.log1p(-level)
    best_fit = max(n - b, 0.0)
    high = best_fit + _rough_sigmas(1 - level) * deviation(best_fit + 1, b, variances) + 1
    at_high = log_cdf(n, high, b, variances) - goal
    while at_high > 0:
        if high > _LARGEST_SIGNAL:
            return high
        low, at_low, high = high, at_high, 2 * high
        at_high = log_cdf(n, high, b, variances) - goal
    search = roots.from_ends(low, at_low, high, at_high)
    while not search.is_done:
        search = roots.secant_step(search, log_cdf(n, search.trial, b, variances) - goal)
    return search.trial


@compiled
def _tie(n: float, rival: float, b: float, variances: RelativeVariances) -> _Tie:
    """Find the signal at which two counts have the same likelihood ratio."""
    few, many = min(n, rival), max(n, rival)
    # A count below the background is compared with its best physical fit, which is no signal.
    at_best_fit = saddlepoint(few, 0.0, b, variances).half_deviance if few < b else 0.0
    low, high = max(few - b, 0.0), max(many - b, 0.0)
    if few < 0 or high == 0:
        return _Tie(rival, 0.0, chance_outside(n, rival, 0.0, b, variances))
    search = roots.from_guess(low, high, low + (high - low) ** 2 / (2 * (many - few)))  # exact for a Gaussian
    while not search.is_done:
        s = search.trial
        of_few, of_many = saddlepoint(few, s, b, variances), saddlepoint(many, s, b, variances)
        lead_of_few = of_many.half_deviance - (of_few.half_deviance - at_best_fit)
        slope = deviance_slope(of_many, s, variances) - deviance_slope(of_few, s, variances)
        search = roots.newton_step(search, lead_of_few, slope)
    return _Tie(rival, search.trial, chance_outside(n, rival, search.trial, b, variances))


@compiled
def _rough_sigmas(chance: float) -> float:
    """The deviations beyond which both tails of a Gaussian hold this chance, to 0.003. It only guides a search.

    The formula is Hastings's, 26.2.22 in Abramowitz and Stegun.
    """
    t = np.sqrt(-2 * np.log(chance / 2))
    return t - (2.30753 + 0.27061 * t) / (1 + 0.99229 * t + 0.04481 * t * t)


@compiled
def _ties_around_end(n: float, b: float, variances: RelativeVariances, alpha: float, side: float) -> tuple[_Tie, _Tie]:
    """The last tie at which n is in the belt, and the first at which it is not.

    Moving away from the best fit, one rival count after another outranks n. A rival's distance from the first is
    nearly linear in the sigmas of its tie's chance, so each guess is drawn through the last two.
    """
    start, best_fit = max(n, np.floor(b)) if side == _UP else n, max(n - b, 0.0)
    goal, spread = _rough_sigmas(alpha), deviation(best_fit + 1, b, variances)
    deficit = max(b - n, 0.0) / spread
    guess = goal * spread * (1 + 1 / (1 + deficit)) + side * goal**2 / 2

    last_in, first_out = _Tie(start, best_fit, 1.0), _Tie(np.nan, np.nan, np.nan)
    near, far = 0.0, _FARTHEST_RIVAL if side == _UP else n + 1  # the distances of those two
    last_distance = last_sigmas = 0.0
    guesses = 0
    while far - near > 1:
        if guesses >= _MOST_GUESSES or not np.isfinite(guess):
            guess = min(2 * near, (near + far) / 2)
        distance = min(max(np.floor(guess), near + 1), far - 1)
        tie = _tie(n, start + side * distance, b, variances)
        if tie.chance > alpha:
            near, last_in = distance, tie
        else:
            far, first_out = distance, tie
        sigmas = _rough_sigmas(tie.chance)
        guess = distance + (goal - sigmas) * (distance - last_distance) / (sigmas - last_sigmas)
        last_distance, last_sigmas, guesses = distance, sigmas, guesses + 1
    if np.isnan(first_out.rival):  # the rivals ran out
        first_out = _tie(n, start + side * far, b, variances)
    return last_in, first_out


@compiled
def _belt_end(n: float, b: float, variances: RelativeVariances, alpha: float, side: float) -> _BeltEnd:
    """One end of the plain unified interval: at the last tie inside it, or on the way to the next."""
    last_in, first_out = _ties_around_end(n, b, variances, alpha, side)
    margin = chance_outside(n, first_out.rival, last_in.signal, b, variances) - alpha
    if not margin > 0:
        return _BeltEnd(last_in.signal, first_out)
    search = roots.from_ends(last_in.signal, margin, first_out.signal, first_out.chance - alpha)
    while not search.is_done:
        search = roots.secant_step(search, chance_outside(n, first_out.rival, search.trial, b, variances) - alpha)
    return _BeltEnd(search.trial, first_out)


@compiled
def _after_jump(high: float, n: float, tie: _Tie, b: float, variances: RelativeVariances, alpha: float) -> float:
    """The larger of `high` and the upper end at the background where this tie enters the belt.

    The tie's signal sinks as the background grows. So the search ends once it is below `high` and still outside.
    """
    before, farthest = b, b + _JUMP_REACH
    after = min(b + _FIRST_JUMP_TRIAL * (tie.signal - high), farthest)
    later = _tie(n, tie.rival, after, variances)
    while not later.chance > alpha:
        if later.signal <= high or after == farthest:
            return high
        before, tie, after = after, later, farthest
        later = _tie(n, tie.rival, after, variances)
    search = roots.from_ends(after, later.chance - alpha, before, tie.chance - alpha)
    while not search.is_done:
        later = _tie(n, tie.rival, search.trial, variances)
        if later.chance <= alpha and later.signal <= high:
            return high
        search = roots.secant_step(search, later.chance - alpha)
    return max(high, later.signal)


@compiled
def feldman_cousins(n: float, b: float, variances: RelativeVariances, level: float) -> tuple[float, float]:
    """The unified interval's ends, with the paper's rule that the upper one never rises with the background."""
    alpha = 1 - level
    low = 0.0
    if n > b and -np.expm1(log_cdf(n - 1, 0.0, b, variances)) <= alpha:
        low = _belt_end(n, b, variances, alpha, _DOWN).signal
    high, next_tie = _belt_end(n, b, variances, alpha, _UP)
    # As b grows the end slides down, and jumps up whenever one more count can outrank n.
    after_jump = _after_jump(high, n, next_tie, b, variances, alpha)
    if after_jump > high:
        after_jump = _after_jump(after_jump, n, _tie(n, next_tie.rival + 1, b, variances), b, variances, alpha)
    return low, after_jump


@compiled
def cls_limits(n: Array, b: Array, signal_variance: Array, background_variance: Array, level: float) -> Array:
    """`cls_limit` for each pixel."""
    high = np.empty(len(n))
    for i in range(len(n)):
        high[i] = cls_limit(n[i], b[i], RelativeVariances(signal_variance[i], background_variance[i]), level)
    return high


@compiled
def unified_intervals(
    n: Array, b: Array, signal_variance: Array, background_variance: Array, level: float
) -> tuple[Array, Array]:
    """`feldman_cousins` for each pixel."""
    low, high = np.empty(len(n)), np.empty(len(n))
    for i in range(len(n)):
        variances = RelativeVariances(signal_variance[i], background_variance[i])
        low[i], high[i] = feldman_cousins(n[i], b[i], variances, level)
    return low, high
