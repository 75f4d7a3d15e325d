"""A one-dimensional posterior, held as its cumulative distribution on a fine grid."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy import special

from .._support.errors import ConvergenceError
from .._support.intervals import Interval
from .._support.types import Array

_FINE = np.linspace(0, 1, 65)[1:]
_PARTIAL_INTEGRALS = np.linalg.solve(
    np.vander(np.linspace(0, 1, 5), increasing=True).T, (_FINE[:, None] ** np.arange(1, 6) / np.arange(1, 6)).T
)
"""Takes five equally spaced values in a unit panel to the integrals of their quartic up to each fine point."""

_FOURTH_DIFFERENCE = np.array([1, -4, 6, -4, 1])
_ROUGHNESS = 0.02
"""A panel is halved while its fourth difference exceeds this share of the tail that a quantile leaves."""
_NEGLIGIBLE_LOG_MASS = 25
_MOST_HALVINGS = 40
_MOST_PANELS = 5_000

_FAR_TAIL = 1e-9
"""The probability that a product of two variables may ignore at either end."""
_STEPS_PER_SIGMA = 150
_MOST_STEPS = 50_000


@dataclass(frozen=True, eq=False)
class Curve:
    """The distribution of a positive variable: `cdf` is the probability below each of the increasing `x`."""

    x: Array
    cdf: Array

    @classmethod
    def of_draws(cls, draws: Array) -> Self:
        ordered = np.sort(draws, axis=None)
        ranks = np.unique(np.linspace(0, len(ordered) - 1, 20_001).astype(int))
        return cls(ordered[ranks], ranks / (len(ordered) - 1))

    @classmethod
    def of_gamma(cls, shape: float) -> Self:
        cdf = special.ndtr(np.linspace(-6, 6, 1201))
        return cls(special.gammaincinv(shape, cdf), cdf)

    @classmethod
    def of_density(
        cls, log_density: Callable[[Array], Array], centre: float, scale: float, tail: float, end: float = 1.0
    ) -> Self:
        """Integrate a density on (0, `end`), by halving panels that start at `scale` near `centre` and grow outwards.

        `tail` is the least probability that any quantile asked of the result will leave on one side.
        """
        rungs = scale * 3.0 ** np.arange(np.log(end / scale) / np.log(3) + 1)
        edges = np.unique(np.clip(np.concatenate([centre - rungs, [0, centre, end], centre + rungs]), 0, end))
        at_edges = log_density(edges)
        # Panels whose ends are both negligible hold nothing, as the density has one peak or none narrower than they.
        left, width = edges[:-1], np.diff(edges)
        most_mass = np.maximum(at_edges[:-1], at_edges[1:]) + np.log(width)
        least_mass = np.minimum(at_edges[:-1], at_edges[1:]) + np.log(width)
        kept = most_mass > least_mass.max() - _NEGLIGIBLE_LOG_MASS
        left, width = left[kept], width[kept]
        ends_and_middle = np.column_stack([at_edges[:-1][kept], log_density(left + width / 2), at_edges[1:][kept]])
        smooth_panels: list[Array] = []  # each row is a left edge, a width and five log densities
        for _ in range(_MOST_HALVINGS):
            logs = np.empty((len(left), 5))
            logs[:, ::2] = ends_and_middle
            logs[:, 1::2] = log_density((left[:, None] + width[:, None] * [0.25, 0.75]).ravel()).reshape(-1, 2)
            new_panels = np.column_stack([left, width, logs])
            panels = np.vstack([*smooth_panels, new_panels])
            top = panels[:, 2:].max(initial=-np.inf)
            if not np.isfinite(top) or len(panels) > _MOST_PANELS:
                break
            total = panels[:, 1] @ np.exp(panels[:, 2:] - top) @ _PARTIAL_INTEGRALS[:, -1]
            rough = np.abs(np.exp(logs - top) @ _FOURTH_DIFFERENCE) * width > _ROUGHNESS * min(tail, 0.05) * total
            if not rough.any():
                panels = panels[panels[:, 0].argsort()]
                return cls._of_panels(panels[:, 0], panels[:, 1], np.exp(panels[:, 2:] - top))
            smooth_panels.append(new_panels[~rough])
            left, width = np.append(left[rough], (left + width / 2)[rough]), np.tile(width[rough] / 2, 2)
            ends_and_middle = np.vstack([logs[rough, :3], logs[rough, 2:]])
        raise ConvergenceError("the posterior cannot be integrated: the response gives these data no probability")

    @classmethod
    def _of_panels(cls, left: Array, width: Array, densities: Array) -> Self:
        within = densities @ _PARTIAL_INTEGRALS * width[:, None]
        before = within[:, -1].cumsum() - within[:, -1]
        cdf = np.maximum.accumulate(np.append(0, within + before[:, None]))
        return cls(np.append(left[0], left[:, None] + width[:, None] * _FINE), cdf / cdf[-1])

    def quantile(self, probability: float) -> float:
        return float(np.interp(probability, self.cdf, self.x))

    def shortest(self, level: float) -> Interval:
        """The interval whose ends have equal density, or that starts or stops where the variable does."""
        steps = np.diff(self.x)
        middles = (self.x[:-1] + steps / 2)[steps > 0]
        density = np.diff(self.cdf)[steps > 0] / steps[steps > 0]
        below = (1 - level) * np.linspace(0, 1, 2001) ** 2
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
        first, middle, upper, last = np.log(np.interp([_FAR_TAIL, 0.5, 0.977, 1], self.cdf, self.x) + 1e-300)
        first = max(first, middle + math.log(_FAR_TAIL))
        sigma = math.hypot((upper - middle) / 2, (high - median) / 6)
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
        largest_factor = math.exp(relative_error * (relative_error + 6))  # for a tiny error, less than a grid step
        return min(max(factor, 1.0), largest_factor)
