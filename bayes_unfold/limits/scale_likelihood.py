"""The posterior of the classes' scales, with the test set's cells integrated out.

As in `samplers.state`, cell (a, b) expects `scale[b] weight[a, b] g` data events, where g is a Gamma variate. Averaged
over g, that count is negative binomial. So given the scales the outcomes are independent, and each is a sum of negative
binomials. A cell that cannot be integrated out accurately is *held* at the value that a draw gave it, and adds a
Poisson count. Holding a cell biases nothing: it only leaves more to the draws.
"""

import math
from typing import NamedTuple, Self

import numpy as np

from .._support.jit import compiled_inner, log1p
from .._support.types import Array
from ..samplers.target import Target
from ..samplers.tilt import solve_tilt

_ALWAYS_SUMMED = 30
_SMALL_SHAPE = 5.0
"""Above that count, and with no cell below this shape, the saddlepoint gives a probability to better than 0.1%."""
_FELT_VARIANCE, _MOST_SUMMED = 0.02, 5000
"""An outcome whose small cells make up this share of its variance is summed exactly, up to this count."""
_LARGEST_PRIOR_PULL = 0.02
"""A class is held whole if its prior, times the share of its heaviest test event, exceeds this."""

_POISSON_SIGMA = 1e-30
"""A negative binomial with this scale is a Poisson count."""
_LEAST_MEAN = 1e-30
_RESCALE_ABOVE = 1e100


class ScaleModel(NamedTuple):
    """The cells to integrate out, which are those with a `shape` above 0, and how each outcome is computed.

    The signal's column is held whole, with a total of 1. So its scale is its expected count.
    """

    target: Target
    shape: Array
    weight: Array
    is_summed: Array
    """For each outcome: whether its probability is summed exactly, rather than taken from the saddlepoint."""

    @classmethod
    def of(cls, target: Target, signal: int, fractions: Array) -> Self:
        """Choose the cells, for a composition near `fractions`."""
        shape, weight, observed, prior = target
        totals = (shape * weight).sum(0)
        # The target's factor total^prior would tie the outcomes together. Its tangent, exp(prior total / mean total),
        # does not: it only raises the weights. That changes nothing for equal weights, and else next to nothing.
        pull = prior * weight / totals
        is_free = (pull.max(0) < _LARGEST_PRIOR_PULL) & (np.arange(len(prior)) != signal) & (shape > 0)
        weight = np.where(is_free, weight, 0) / np.where(is_free, 1 - pull, 1)

        is_small = shape < _SMALL_SHAPE
        variances = shape * (weight * fractions * observed.sum() / totals) ** 2
        is_felt = (variances * is_small).sum(1) > _FELT_VARIANCE * (observed + variances.sum(1))
        is_summed = (observed <= np.where(is_felt, _MOST_SUMMED, _ALWAYS_SUMMED)) & (observed % 1 == 0)
        by_saddlepoint = ~is_small & (observed > _ALWAYS_SUMMED)[:, None]
        return cls(target, np.where(is_free & (is_summed[:, None] | by_saddlepoint), shape, 0), weight, is_summed)

    def draw_totals(self, rng: np.random.Generator, response: Array) -> Array:
        """For draws (draw, outcome, class) of Q, each class's expected count over its scale."""
        is_free = self.weight.any(0)
        per_weight = np.divide(1, self.weight, out=np.zeros(self.weight.shape), where=self.weight > 0)
        rates = np.einsum("dab,ab->db", response, per_weight)[:, is_free]
        totals = np.ones((len(response), len(is_free)))
        totals[:, is_free] = rng.standard_gamma((self.target.shape.sum(0) - self.target.prior)[is_free], rates.shape)
        totals[:, is_free] /= rates
        return totals

    def log_likelihood(self, scales: Array, cells: Array) -> Array:
        """Up to a constant, at `scales` (draw, point, class). Each draw's `cells` are its Q times its totals."""
        held = np.where(self.shape > 0, 0.0, cells)
        weight = np.where(self.shape > 0, self.weight, 0.0)
        total, space = np.zeros(scales.shape[:2]), np.zeros((5, scales.shape[2] + 1))
        scales, held = np.ascontiguousarray(scales), np.ascontiguousarray(held)
        _add_outcomes(self.target.observed, self.shape, weight, self.is_summed, held, scales, space, total)
        return total


@compiled_inner
def _log_by_recursion(n: float, shape: Array, sigma: Array, rate: Array, ratio: Array, sums: Array) -> float:
    """The probability of n, exactly. The derivative of the generating function gives each from those before."""
    log_factor, probability = 0.0, 1.0
    for b in range(len(shape)):
        log_factor -= shape[b] * log1p(sigma[b])
        ratio[b] = sigma[b] / (1 + sigma[b])
        rate[b], sums[b] = shape[b] * ratio[b], 0.0
    for count in range(1, int(n) + 1):
        following = 0.0
        for b in range(len(shape)):
            sums[b] = probability + ratio[b] * sums[b]
            following += rate[b] * sums[b]
        probability = following * (1 / count)
        if not 1 / _RESCALE_ABOVE < probability < _RESCALE_ABOVE:
            log_factor += math.log(probability)
            for b in range(len(shape)):
                sums[b] /= probability
            probability = 1.0
    return log_factor + math.log(probability)


@compiled_inner
def _log_by_saddlepoint(n: float, shape: Array, sigma: Array, tilt: float) -> float:
    """The probability of n, with the first correction to the saddlepoint formula."""
    log_generating = first = second = third = fourth = 0.0  # the sums of shape × the powers of the tilted sigma
    for b in range(len(shape)):
        log_generating -= shape[b] * log1p(tilt * sigma[b])
        tilted = sigma[b] / (1 + tilt * sigma[b])
        first += shape[b] * tilted
        second += shape[b] * tilted**2
        third += shape[b] * tilted**3
        fourth += shape[b] * tilted**4
    y = n / first  # which is 1 − tilt, without the rounding where that is near 0
    log_y = log1p(-tilt) if tilt < 0.5 else math.log(y)
    variance = n + second * y**2
    skew = n + 3 * second * y**2 + 2 * third * y**3
    excess = n + 7 * second * y**2 + 12 * third * y**3 + 6 * fourth * y**4
    correction = excess / variance**2 / 8 - 5 * skew**2 / variance**3 / 24
    return log_generating - n * log_y - math.log(2 * math.pi * variance) / 2 + correction


@compiled_inner
def _add_outcomes(
    observed: Array,
    shapes: Array,
    weight: Array,
    is_summed: Array,
    held: Array,
    scales: Array,
    space: Array,
    out: Array,
) -> None:
    """Add each outcome's log probability to `out`. The held cells together are one more count, after the classes'."""
    draws, points, classes = scales.shape
    shape, sigma, rate, ratio, sums = space[0], space[1], space[2], space[3], space[4]
    sigma[classes] = _POISSON_SIGMA
    for a in range(len(observed)):
        for b in range(classes):
            shape[b] = shapes[a, b]
        for draw in range(draws):
            tilt = 0.0
            for point in range(points):
                held_mean = _LEAST_MEAN
                for b in range(classes):
                    sigma[b] = scales[draw, point, b] * weight[a, b]
                    held_mean += scales[draw, point, b] * held[draw, a, b]
                shape[classes] = held_mean / _POISSON_SIGMA
                if is_summed[a]:
                    out[draw, point] += _log_by_recursion(observed[a], shape, sigma, rate, ratio, sums)
                else:
                    tilt = solve_tilt(shape, sigma, observed[a], tilt)
                    out[draw, point] += _log_by_saddlepoint(observed[a], shape, sigma, tilt)
