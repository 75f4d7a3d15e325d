"""The signal's posterior as the average of its conditional distributions (Rao-Blackwellisation).

Counting the draws beyond a limit takes a million of them. Instead, a line is laid through each draw, along which the
signal's count runs over its whole range while the backgrounds give way as they do on average. The posterior along that
line is integrated, with the test cells integrated out too. The average over the draws is the signal's posterior
whatever the lines' direction, and with a good direction the lines hardly differ. Their scatter gives the error.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise
from typing import Self

import numpy as np

from .._support.types import Array
from ..samplers import convergence
from ..samplers.target import Draws, Target
from .curve import Curve
from .scale_likelihood import ScaleModel

_TRIAL_LINES = 32
"""So many lines settle the number of nodes."""
_AIMING_SHARE = 4
"""One line in so many settles the direction."""
_NODE_COUNTS = (13, 25, 49, 97, 193, 385)
"""The likelihood is computed at the nodes, and interpolated. Each set halves the steps of the one before."""
_INTERPOLATION_SHARE = 0.25
"""The share of the precision that interpolation may use up."""
_CELLS = 600
"""The steps of the curve that is returned, which are about a fiftieth of a deviation."""
_EVEN_SIGMAS = 2.0
"""Nodes are evenly spaced within this many deviations of the median, and ever wider beyond."""
_LOWEST_U = -14.0
"""Below this, a millionth of a deviation, the signal is taken to leave the likelihood unchanged."""
_LOWEST_CENTRE = -3.0
"""A prior far below 1 puts the median next to 0, where nodes would be wasted."""
_MOST_DISAGREEMENT = 5.0
"""The average is refused if the draws themselves contradict its quantile by more deviations than this."""
_NUMBERS_PER_BLOCK = 300_000
"""Lines are integrated in blocks of this size, which bounds the memory and lets a user interrupt."""
_TINY = 1e-250


@dataclass(frozen=True)
class Average:
    """The posterior of the signal's count, and the relative error of its quantile."""

    count: Curve
    error: float


def _softplus(u: Array) -> Array:
    return np.maximum(u, 0) + np.log1p(np.exp(-np.abs(u))) + _TINY


def _inverse_softplus(value: Array) -> Array:
    return value + np.log(-np.expm1(-np.maximum(value, _TINY)))


@dataclass(frozen=True, eq=False)
class _Grid:
    """Counts of the signal, `unit · softplus(u)`, from near 0 to well beyond the draws."""

    unit: float
    centre: float
    ends: Array
    node_count: int = _NODE_COUNTS[0]

    @classmethod
    def around(cls, counts: Array) -> Self:
        unit = float(counts.std())
        lowest, centre, highest = _inverse_softplus(np.quantile(counts, [0, 0.5, 1]) / unit)
        centre = max(centre, _LOWEST_CENTRE)
        reach = np.array([max(2 * (lowest - centre), _LOWEST_U - centre), 2 * (highest - centre)])
        return cls(unit, centre, np.arcsinh(reach / _EVEN_SIGMAS))

    def _counts(self, places: Array) -> Array:
        """At places from 0 to 1 along the grid."""
        u = self.centre + _EVEN_SIGMAS * np.sinh(np.interp(places, [0, 1], self.ends))
        return self.unit * _softplus(u)

    @cached_property
    def nodes(self) -> Array:
        return self._counts(np.linspace(0, 1, self.node_count))

    @cached_property
    def edges(self) -> Array:
        """The upper edge of each cell. The first cell starts at 0."""
        return self._counts(np.linspace(0, 1, _CELLS + 1))

    @cached_property
    def spline(self) -> Array:
        """The matrix (node, cell) that interpolates to the middle of each cell, or to the first one's edge."""
        from scipy.interpolate import CubicSpline

        middles = np.append(0, (np.arange(_CELLS) + 0.5) / _CELLS)
        return CubicSpline(np.linspace(0, 1, self.node_count), np.eye(self.node_count))(middles).T


@dataclass(frozen=True, eq=False)
class _Lines:
    """A line through each draw. Along it, a background's scale is `unit · softplus(u + slope · change in count)`."""

    model: ScaleModel
    signal: int
    counts: Array
    """The signal's, in each draw."""
    u: Array
    cells: Array
    unit: Array
    slope: Array

    @classmethod
    def through(cls, target: Target, signal: int, draws: Draws, rng: np.random.Generator) -> Self:
        """With the slopes of a regression on the signal's count."""
        fractions = draws.fractions.reshape(-1, len(target.prior))
        response = draws.response.reshape(-1, *target.shape.shape).astype(float)
        response /= np.einsum("dab->db", response)[:, None]  # it is stored in single precision
        model = ScaleModel.of(target, signal, fractions.mean(0))
        totals = model.draw_totals(rng, response)
        all_events = rng.standard_gamma(target.observed.sum() + target.prior.sum(), (len(fractions), 1))
        scales = fractions * all_events / totals
        unit = np.minimum(scales.std(0), scales.mean(0)) + _TINY
        counts, u = scales[:, signal], _inverse_softplus(scales / unit)
        slope = (counts - counts.mean()) @ u / (len(counts) * counts.var())
        return cls(model, signal, counts, u, response * totals[:, None], unit, slope)

    def only(self, kept: slice) -> Self:
        return replace(self, counts=self.counts[kept], u=self.u[kept], cells=self.cells[kept])

    def masses(self, grid: _Grid) -> Iterator[Array]:
        """The posterior (line, cell) along each line, within the grid, for one block of lines after another."""
        block = max(_NUMBERS_PER_BLOCK // max(_CELLS, grid.node_count * len(self.unit)), 1)
        for start in range(0, len(self.counts), block):
            yield self.only(slice(start, start + block))._masses(grid)

    def _masses(self, grid: _Grid) -> Array:
        prior = self.model.target.prior
        u = self.u[:, None] + (grid.nodes - self.counts[:, None])[..., None] * self.slope
        softplus = _softplus(u)
        log_priors = (prior - 1) * np.log(softplus) + u - softplus  # with the derivative of the scale by u
        scales = self.unit * softplus
        scales[..., self.signal], log_priors[..., self.signal] = grid.nodes, 0
        at_nodes = self.model.log_likelihood(scales, self.cells) + log_priors.sum(-1)

        log_powers = prior[self.signal] * np.log(grid.edges)  # the signal's own prior is integrated exactly
        log_cell_priors = log_powers + np.log(-np.expm1(-np.diff(log_powers, prepend=-np.inf)))
        logs = (at_nodes - at_nodes.max(1, keepdims=True)) @ grid.spline + log_cell_priors
        masses = np.exp(logs - logs.max(1, keepdims=True))
        return masses / masses.sum(1, keepdims=True)

    def aimed_better(self, grid: _Grid) -> Self:
        """Repeat the regression with some lines' mean counts, which are far less noisy than their draws'."""
        some = self.only(slice(None, None, _AIMING_SHARE))
        means = np.concatenate([masses @ grid.edges for masses in some.masses(grid)])
        at_no_signal = some.u - np.outer(some.counts, self.slope)
        return replace(self, slope=self.slope + (means - means.mean()) @ at_no_signal / (len(means) * grid.unit**2))

    def average(self, grid: _Grid, limit: float) -> tuple[Curve, Array]:
        """The average posterior, and each line's probability beyond `limit`."""
        summed, beyond = np.zeros(len(grid.edges)), []
        for masses in self.masses(grid):
            summed += masses.sum(0)
            beyond.append(masses @ (grid.edges > limit))
        return Curve(np.append(0, grid.edges), np.append(0, summed.cumsum() / len(self.counts))), np.concatenate(beyond)


def average(
    target: Target, signal: int, draws: Draws, rng: np.random.Generator, level: float, precision: float
) -> Average | None:
    """The average over a line through each draw, or None where it cannot be vouched for."""
    lines, chains = _Lines.through(target, signal, draws, rng), len(draws.fractions)
    grid = _Grid.around(lines.counts)
    trial = lines.only(slice(None, None, max(len(lines.counts) // _TRIAL_LINES, 1)))
    grid, interpolation_error = _refined(grid, trial, level, _INTERPOLATION_SHARE * precision)
    if not interpolation_error <= _INTERPOLATION_SHARE * precision:
        return None
    count, beyond = lines.aimed_better(grid).average(grid, float(np.quantile(lines.counts, level)))
    limit = count.quantile(level)
    if not limit > grid.edges[0]:  # the first cell has no shape
        return None

    size = float(convergence.effective_size(convergence.split(lines.counts.reshape(chains, -1))))
    error_of_counting = math.sqrt(level * (1 - level) / size) + 1 / size
    if abs((lines.counts <= limit).mean() - level) > _MOST_DISAGREEMENT * error_of_counting:
        return None
    return Average(count, math.hypot(quantile_error(count, level, beyond.reshape(chains, -1)), interpolation_error))


def _refined(grid: _Grid, trial: _Lines, level: float, tolerance: float) -> tuple[_Grid, float]:
    """The first grid whose quantiles stay put when its nodes are doubled, and how far they move relative to the limit.

    Three quantiles are watched, since one may agree by chance.
    """
    probabilities = [level, level / 2, (1 + level) / 2]

    def quantiles(node_count: int) -> Array:
        count, _ = trial.average(replace(grid, node_count=node_count), limit=0.0)
        return np.array([count.quantile(probability) for probability in probabilities])

    coarse = quantiles(_NODE_COUNTS[0])
    for node_count, doubled in pairwise(_NODE_COUNTS):
        fine = quantiles(doubled)
        error = float(np.abs(fine - coarse).max() / fine[0])
        if error <= tolerance:
            return replace(grid, node_count=node_count), error
        coarse = fine
    return grid, math.inf


def quantile_error(curve: Curve, level: float, beyond: Array) -> float:
    """The relative Monte Carlo error of a quantile, from each draw's probability (chain, draw) beyond it."""
    size = max(float(convergence.effective_size(convergence.split(beyond))), 1.0)
    reach = min(level, 1 - level) / 2
    below, quantile, above = (curve.quantile(level + step) for step in (-reach, 0, reach))
    return float(beyond.std() / math.sqrt(size) * (above - below) / (2 * reach * quantile))
