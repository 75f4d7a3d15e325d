"""The chance that a weighted sum of independent Gamma variates is positive.

A Poisson count n is at most a mean μ as often as a Gamma(n + 1) variate exceeds μ. So such sums give tests on weighted
sums of counts that stay valid when the counts are few (Fay and Feuer, Statistics in Medicine 16 (1997) 791).
"""

import math

import numpy as np

from .jit import compiled
from .types import Array

_MOST_NEWTON_STEPS = 200
_TOLERANCE_SIGMAS = 1e-7
_LEAST_SIGNED_ROOT = 0.01
"""The saddlepoint formula is 0/0 where the sum's mean is 0. Nearer than this many sigma, its limit stands in."""


@compiled
def _tilted_moments(weights: Array, shapes: Array, tilt: float) -> tuple[float, float]:
    """The sum's mean and variance, when its density is multiplied by exp(tilt × sum)."""
    mean = variance = 0.0
    for i in range(len(weights)):
        tilted = weights[i] / (1 - tilt * weights[i])
        mean += shapes[i] * tilted
        variance += shapes[i] * tilted**2
    return mean, variance


@compiled
def sigmas_above_zero(weights: Array, shapes: Array) -> float:
    """The z for which P(Σ weight × Gamma(shape) > 0) = Φ(z), by Barndorff-Nielsen's saddlepoint formula.

    Every shape must be positive.
    """
    largest = smallest = 0.0
    for weight in weights:
        largest, smallest = max(largest, weight), min(smallest, weight)
    if largest == 0:
        return -np.inf
    if smallest == 0:
        return np.inf

    # The saddlepoint is the tilt at which the mean is 0. Newton's steps find it, inside a bracket.
    low, high, tilt = 1 / smallest, 1 / largest, 0.0
    mean, variance = _tilted_moments(weights, shapes, tilt)
    plain_z = mean / math.sqrt(variance)
    for _ in range(_MOST_NEWTON_STEPS):
        if mean**2 < _TOLERANCE_SIGMAS**2 * variance:
            break
        if mean < 0:
            low = tilt
        else:
            high = tilt
        newton = tilt - mean / variance
        tilt = newton if low < newton < high else (low + high) / 2
        mean, variance = _tilted_moments(weights, shapes, tilt)

    half_deviance = skewness = 0.0
    for i in range(len(weights)):
        half_deviance += shapes[i] * math.log1p(-tilt * weights[i])
        skewness += 2 * shapes[i] * (weights[i] / math.sqrt(variance)) ** 3
    root = math.copysign(math.sqrt(2 * max(half_deviance, 0.0)), plain_z)
    if abs(root) < _LEAST_SIGNED_ROOT:
        return plain_z - skewness / 6
    return root + math.log(-tilt * math.sqrt(variance) / root) / root
