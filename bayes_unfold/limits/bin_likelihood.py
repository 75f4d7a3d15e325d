"""The likelihood of a signal count in independent bins, with each bin's Gamma signal and background removed."""

import numpy as np

from .._support.jit import compiled
from .._support.types import Array
from .bins import Gammas
from .count_distribution import RelativeVariances, log_probability, saddlepoint

_LEAST_COUNT = 1e-30
"""It stands in for no signal, so that candidates without background keep a probability."""


@compiled
def _variances(signal: Gammas, background: Gammas, i: int) -> RelativeVariances:
    of_background = background.scale[i] / background.mean[i] if background.mean[i] > 0 else 0.0
    return RelativeVariances(signal.scale[i] / signal.mean[i], of_background)


@compiled
def log_marginal(counts: Array, observed: Array, signal: Gammas, background: Gammas, powers: Array) -> Array:
    """The log likelihood of each of these signal counts, averaged over the Gamma distributions."""
    total = np.zeros(len(counts))
    for i in range(len(observed)):
        variances = _variances(signal, background, i)
        for j in range(len(counts)):
            mean = max(counts[j], _LEAST_COUNT) * signal.mean[i]
            total[j] += powers[i] * log_probability(observed[i], mean, background.mean[i], variances)
    return total


@compiled
def deviance(count: float, observed: Array, signal: Gammas, background: Gammas, powers: Array) -> float:
    """−2 log of the profile likelihood of this signal count, relative to a perfect fit."""
    total = 0.0
    for i in range(len(observed)):
        mean = max(count, _LEAST_COUNT) * signal.mean[i]
        point = saddlepoint(observed[i], mean, background.mean[i], _variances(signal, background, i))
        total += 2 * powers[i] * point.half_deviance
    return total
