"""The likelihood of a signal count in independent bins, with each bin's Gamma signal and background removed.

Averaged over a Gamma mean, a Poisson count is negative binomial. A bin's count is the sum of two such counts, with the
generating function Π (1 + scale (1 − y))^−shape. Its saddlepoint y solves a quadratic, and the value there is also the
profile likelihood.
"""

import math
from typing import NamedTuple

import numpy as np

from .._support.jit import compiled
from .._support.types import Array
from .bins import Gammas

_ALWAYS_SUMMED = 50
"""Up to this count, a probability is summed. Above it the saddlepoint is good to 0.1%, unless a shape is small."""
_SMALL_SHAPE, _MOST_SUMMED = 5.0, 20_000
_RESCALE_ABOVE = 1e200


class _Part(NamedTuple):
    """The signal or the background of one bin."""

    mean: float
    scale: float


@compiled
def _log_generating(part: _Part, y: float) -> float:
    if part.mean == 0:
        return 0.0
    return -part.mean / part.scale * math.log1p(part.scale * (1 - y))


@compiled
def _saddlepoint(n: float, signal: _Part, background: _Part) -> float:
    """The y at which the tilted means add up to n."""
    from_signal = (n * signal.scale + signal.mean) / (1 + signal.scale)
    from_background = (n * background.scale + background.mean) / (1 + background.scale)
    coupling = signal.mean / (1 + signal.scale) * background.mean / (1 + background.scale)
    return 2 * n / (from_signal + from_background + math.sqrt((from_signal - from_background) ** 2 + 4 * coupling))


@compiled
def _log_profile(n: float, signal: _Part, background: _Part) -> float:
    """Relative to a perfect fit."""
    if n == 0:
        return _log_generating(signal, 0.0) + _log_generating(background, 0.0)
    if signal.mean + background.mean == 0:
        return -np.inf
    y = _saddlepoint(n, signal, background)
    return _log_generating(signal, y) + _log_generating(background, y) - n * math.log(y)


@compiled
def _log_by_saddlepoint(n: float, signal: _Part, background: _Part) -> float:
    """The probability of n, with the first correction to the saddlepoint formula."""
    y = _saddlepoint(n, signal, background)
    second = third = fourth = 0.0  # the tilted cumulants
    for part in (signal, background):
        stretch = y / max(1 + part.scale * (1 - y), 1e-15)
        mean, scale = part.mean * stretch, part.scale * stretch
        second += mean * (1 + scale)
        third += mean * (1 + scale) * (1 + 2 * scale)
        fourth += mean * (1 + scale) * (1 + 6 * scale * (1 + scale))
    correction = fourth / second**2 / 8 - 5 * third**2 / second**3 / 24
    return _log_profile(n, signal, background) - math.log(2 * math.pi * second) / 2 + max(correction, -0.5)


@compiled
def _log_by_recursion(n: float, signal: _Part, background: _Part) -> float:
    """The probability of n, exactly. The derivative of the generating function gives each from those before."""
    log_factor = _log_generating(signal, 0.0) + _log_generating(background, 0.0)
    signal_ratio, background_ratio = signal.scale / (1 + signal.scale), background.scale / (1 + background.scale)
    signal_rate, background_rate = signal.mean / (1 + signal.scale), background.mean / (1 + background.scale)
    probability, signal_sum, background_sum = 1.0, 0.0, 0.0
    for count in range(1, int(n) + 1):
        signal_sum = probability + signal_ratio * signal_sum
        background_sum = probability + background_ratio * background_sum
        probability = (signal_rate * signal_sum + background_rate * background_sum) / count
        if probability > 0 and not 1 / _RESCALE_ABOVE < probability < _RESCALE_ABOVE:
            log_factor += math.log(probability)
            probability, signal_sum, background_sum = 1.0, signal_sum / probability, background_sum / probability
    return log_factor + np.log(probability)


@compiled
def _is_summed(n: float, signal: Gammas, background: Gammas, i: int) -> bool:
    has_small_shape = signal.mean[i] < _SMALL_SHAPE * signal.scale[i]
    has_small_shape |= background.mean[i] < _SMALL_SHAPE * background.scale[i]
    return n <= (_MOST_SUMMED if has_small_shape else _ALWAYS_SUMMED)


@compiled
def log_marginal(counts: Array, observed: Array, signal: Gammas, background: Gammas, powers: Array) -> Array:
    """The log likelihood of each of these signal counts, averaged over the Gamma distributions."""
    total = np.zeros(len(counts))
    for i in range(len(observed)):
        n, is_summed = observed[i], _is_summed(observed[i], signal, background, i)
        of_background = _Part(background.mean[i], background.scale[i])
        for j in range(len(counts)):
            count = max(counts[j], 1e-30)  # so that candidates without background keep a probability
            of_signal = _Part(count * signal.mean[i], count * signal.scale[i])
            if is_summed:
                total[j] += powers[i] * _log_by_recursion(n, of_signal, of_background)
            else:
                total[j] += powers[i] * _log_by_saddlepoint(n, of_signal, of_background)
    return total


@compiled
def deviance(count: float, observed: Array, signal: Gammas, background: Gammas, powers: Array) -> float:
    """−2 log of the profile likelihood of this signal count, relative to a perfect fit."""
    total = 0.0
    for i in range(len(observed)):
        of_signal = _Part(count * signal.mean[i], count * signal.scale[i])
        total -= 2 * powers[i] * _log_profile(observed[i], of_signal, _Part(background.mean[i], background.scale[i]))
    return total
