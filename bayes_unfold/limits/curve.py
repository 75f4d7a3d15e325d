"""A one-dimensional posterior, held as its cumulative distribution on a fine grid."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy import special

from .._support.intervals import Interval
from .._support.types import Array

_FAR_TAIL = 1e-9
"""The probability that a product of two variables may ignore at either end."""
_STEPS_PER_SIGMA = 150
"""The fineness of a product's grid, unless that would take more than `_MOST_STEPS`."""
_MOST_STEPS = 50_000
_FAR_TAIL_SIGMAS = 6
"""`_FAR_TAIL` in deviations of a normal distribution."""
_TWO_SIGMA = 0.977

_MOST_DRAWS_KEPT = 20_001
_GAMMA_POINTS = 1201
_TRIAL_INTERVALS = 2001

_MOST_UNDOING_STEPS = 15
_LARGEST_UNDONE = 0.7
"""A Gamma variate's share of a count's variance is at most the fraction. Near 1, the count no longer reveals it."""


@dataclass(frozen=True, eq=False)
class Curve:
    """The distribution of a positive variable: `cdf` is the probability below each of the increasing `x`."""

    x: Array
    cdf: Array

    @classmethod
    def of_draws(cls, draws: Array) -> Self:
        """The empirical distribution, thinned to a grid."""
        ordered = np.sort(draws, axis=None)
        ranks = np.unique(np.linspace(0, len(ordered) - 1, _MOST_DRAWS_KEPT).astype(int))
        return cls(ordered[ranks], ranks / (len(ordered) - 1))

    @classmethod
    def of_gamma(cls, shape: float) -> Self:
        """A Gamma distribution of unit scale."""
        cdf = special.ndtr(np.linspace(-_FAR_TAIL_SIGMAS, _FAR_TAIL_SIGMAS, _GAMMA_POINTS))
        return cls(special.gammaincinv(shape, cdf), cdf)

    def quantile(self, probability: float) -> float:
        """The value that has this probability below it."""
        return float(np.interp(probability, self.cdf, self.x))

    def shortest(self, level: float) -> Interval:
        """The interval whose ends have equal density, or that starts or stops where the variable does."""
        steps = np.diff(self.x)
        middles = (self.x[:-1] + steps / 2)[steps > 0]
        density = np.diff(self.cdf)[steps > 0] / steps[steps > 0]
        below = (1 - level) * np.linspace(0, 1, _TRIAL_INTERVALS) ** 2
        low, high = np.interp([below, below + level], self.cdf, self.x)
        imbalance = np.interp(low, middles, density) - np.interp(high, middles, density)
        if imbalance[0] >= 0:
            return Interval(0.0, float(high[0]))
        imbalance = np.maximum.accumulate(imbalance)
        return Interval(float(np.interp(0, imbalance, low)), float(np.interp(0, imbalance, high)))

    def times_gamma(self, shape: float) -> "Curve":
        """The distribution of this variable times an independent Gamma variate."""
        low, median = special.gammaincinv(shape, [_FAR_TAIL, 0.5])
        high = special.gammainccinv(shape, _FAR_TAIL)
        return self._times(lambda y: special.gammainc(shape, np.exp(y)), *np.log([low, median, high]))

    def fraction_of_gamma(self, shape: float, level: float, tolerance: float) -> "Curve | None":
        """Undo `times_gamma` for a smooth curve: the fraction that, times the Gamma variate, gives this count.

        Each step scales the fraction's quantiles by what the product's still lack. The result is None unless the
        median and the quantile at `level` settle within the relative `tolerance`.
        """
        cdf = special.ndtr(np.linspace(-_FAR_TAIL_SIGMAS, _FAR_TAIL_SIGMAS, _GAMMA_POINTS))
        counts = np.interp(cdf, self.cdf, self.x)
        fractions = counts / shape
        for _ in range(_MOST_UNDOING_STEPS):
            fraction = Curve(np.maximum.accumulate(np.minimum(fractions, 1)), cdf)
            product = fraction.times_gamma(shape)
            factors = counts / np.interp(cdf, product.cdf, product.x)
            if np.abs(np.interp([0.5, level], cdf, factors) - 1).max() < tolerance:
                return fraction if fraction.quantile(max(level, 0.5)) < _LARGEST_UNDONE else None
            fractions = fraction.x * factors
        return None

    def over_log_normal(self, relative_error: float) -> "Curve":
        """The posterior of this variable over an uncertain factor, such as an efficiency, under a flat prior.

        The flat prior favours small factors, which moves the logarithm's mean by its variance.
        """
        if relative_error < _FAR_TAIL:
            return self
        mean, reach = relative_error**2, -special.ndtri(_FAR_TAIL) * relative_error
        return self._times(lambda y: special.ndtr((y - mean) / relative_error), mean - reach, mean, mean + reach)

    def _times(self, factor_cdf: Callable[[Array], Array], low: float, median: float, high: float) -> "Curve":
        """Convolve logarithms on one grid. The arguments describe the logarithm of the factor."""
        first, middle, upper, last = np.log(np.interp([_FAR_TAIL, 0.5, _TWO_SIGMA, 1], self.cdf, self.x) + 1e-300)
        first = max(first, middle + math.log(_FAR_TAIL))
        sigma = math.hypot((upper - middle) / 2, (high - median) / _FAR_TAIL_SIGMAS)
        step = max(sigma / _STEPS_PER_SIGMA, (last - first) / _MOST_STEPS)

        def edges_around(centre: float, start: float, stop: float) -> Array:
            """The median is the middle of a cell, so a variable narrower than one cell is placed exactly."""
            cells = np.arange(math.floor((start - centre) / step) - 1, math.ceil((stop - centre) / step) + 1)
            return centre + step * (cells + 0.5)

        own_edges = edges_around(middle, first, last)
        factor_edges = edges_around(median, low, high)
        own_masses = np.diff(np.interp(np.exp(own_edges), self.x, self.cdf), prepend=0)
        cdf = np.convolve(own_masses, np.diff(factor_cdf(factor_edges))).cumsum()
        logs = own_edges[0] + factor_edges[0] + step * (np.arange(len(cdf)) + 0.5)
        return Curve(np.exp(logs), cdf / cdf[-1])

    def widening(self, level: float, relative_error: float) -> float:
        """The factor, at least 1, by which `over_log_normal` raises the quantile at `level`."""
        factor = self.over_log_normal(relative_error).quantile(level) / self.quantile(level)
        # For a tiny error, this bound is less than a step of the grid.
        largest_factor = math.exp(relative_error * (relative_error + _FAR_TAIL_SIGMAS))
        return min(max(factor, 1.0), largest_factor)
