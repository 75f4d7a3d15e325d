"""Adaptive integration of a density in one dimension, to its cumulative distribution."""

import math
from collections.abc import Callable

import numpy as np

from .._support.errors import ConvergenceError
from .._support.types import Array
from .curve import Curve

type LogDensity = Callable[[Array], Array]

_POINTS = 5
"""Each panel holds this many equally spaced values of the density, through which runs a quartic."""
_QUARTERS = np.array([0.25, 0.75])
_FINE = np.linspace(0, 1, 65)[1:]
"""Where in each panel the result is tabulated."""
_POWERS = np.arange(1, _POINTS + 1)
_PARTIAL_INTEGRALS = np.linalg.solve(
    np.vander(np.linspace(0, 1, _POINTS), increasing=True).T, (_FINE[:, None] ** _POWERS / _POWERS).T
)
"""Takes the values in a unit panel to the integrals of their quartic up to each fine point."""

_PANEL_GROWTH = 3.0
"""Each of the first panels reaches this many times further from the centre than the last."""
_NEAR_PANELS = 5
"""So many on each side, out to 243 times the scale, nearly always hold all of a single peak."""
_NEGLIGIBLE_LOG_MASS = 25

_FOURTH_DIFFERENCE = np.array([1.0, -4.0, 6.0, -4.0, 1.0])
_ROUGHNESS = 0.02
"""A panel is halved while its fourth difference exceeds this share of the tail that a quantile leaves."""
_LARGEST_TAIL = 0.05
"""A wider tail does not make the result any coarser."""
_MOST_HALVINGS = 40
_MOST_PANELS = 5_000


def cumulative(
    log_density: LogDensity, centre: float, scale: float, tail: float, end: float = 1.0, *, single_peak: bool
) -> Curve:
    """Integrate a density on (0, `end`), by halving panels that start at `scale` near `centre` and grow outwards.

    `tail` is the least probability that any quantile asked of the result will leave on one side. A density with a
    `single_peak` is not evaluated beyond where it has died away.
    """
    edges, at_edges = _first_edges(log_density, centre, scale, end, single_peak)
    # Panels whose ends are both negligible hold nothing, as the density has one peak or none narrower than they.
    most_mass = np.maximum(at_edges[:-1], at_edges[1:]) + np.log(np.diff(edges))
    kept = most_mass > _negligible(edges, at_edges)
    left, width = edges[:-1][kept], np.diff(edges)[kept]
    logs = np.empty((len(left), _POINTS))
    logs[:, 0], logs[:, -1] = at_edges[:-1][kept], at_edges[1:][kept]
    logs[:, 1:-1] = _within_panels(log_density, left, width, np.array([0.25, 0.5, 0.75]))

    first_new = 0  # the panels before this one have been found smooth
    for _ in range(_MOST_HALVINGS):
        top = logs.max(initial=-np.inf)
        if not math.isfinite(top) or len(left) > _MOST_PANELS:
            break
        densities = np.exp(logs - top)
        total = width @ densities @ _PARTIAL_INTEGRALS[:, -1]
        rough = np.abs(densities @ _FOURTH_DIFFERENCE) * width > _ROUGHNESS * min(tail, _LARGEST_TAIL) * total
        rough[:first_new] = False
        if not rough.any():
            order = left.argsort()
            return _curve_of_panels(left[order], width[order], densities[order])

        smooth, half = ~rough, width[rough] / 2
        first_new = len(left) - len(half)
        left = np.concatenate([left[smooth], left[rough], left[rough] + half])
        width = np.concatenate([width[smooth], half, half])
        halves = np.empty((2 * len(half), _POINTS))
        halves[:, ::2] = np.concatenate([logs[rough, :3], logs[rough, 2:]])  # their ends and middles are known
        halves[:, 1::2] = _within_panels(log_density, left[first_new:], width[first_new:], _QUARTERS)
        logs = np.concatenate([logs[smooth], halves])
    raise ConvergenceError("the posterior cannot be integrated: the response gives these data no probability")


def _first_edges(
    log_density: LogDensity, centre: float, scale: float, end: float, single_peak: bool
) -> tuple[Array, Array]:
    """The edges of the first panels, and the log density there."""
    reaches = scale * _PANEL_GROWTH ** np.arange(math.log(end / scale, _PANEL_GROWTH) + 1)
    edges = np.unique(np.concatenate([centre - reaches, [0, centre, end], centre + reaches]).clip(0, end))
    if single_peak:
        middle = int(edges.searchsorted(centre))
        near = edges[max(middle - _NEAR_PANELS - 1, 0) : middle + _NEAR_PANELS + 2]
        at_near = log_density(near)
        # Past the peak the density only falls, so an edge's density times the whole range bounds all that lies beyond.
        floor = _negligible(near, at_near) - math.log(end)
        if (near[0] == 0 or at_near[0] < floor) and (near[-1] == end or at_near[-1] < floor):
            return near, at_near
        is_far = (edges < near[0]) | (edges > near[-1])
        at_edges = np.empty(len(edges))
        at_edges[~is_far], at_edges[is_far] = at_near, log_density(edges[is_far])
        return edges, at_edges
    return edges, log_density(edges)


def _negligible(edges: Array, at_edges: Array) -> float:
    """A log mass that is nothing beside the least that the heaviest panel can hold."""
    least_mass = np.minimum(at_edges[:-1], at_edges[1:]) + np.log(np.diff(edges))
    return least_mass.max() - _NEGLIGIBLE_LOG_MASS


def _within_panels(log_density: LogDensity, left: Array, width: Array, places: Array) -> Array:
    """The log density (panel, place), at these shares of each panel's width."""
    points = left[:, None] + width[:, None] * places
    return log_density(points.ravel()).reshape(points.shape)


def _curve_of_panels(left: Array, width: Array, densities: Array) -> Curve:
    within = densities @ _PARTIAL_INTEGRALS * width[:, None]
    before = within[:, -1].cumsum() - within[:, -1]
    cdf = np.maximum.accumulate(np.append(0, within + before[:, None]))
    return Curve(np.append(left[0], left[:, None] + width[:, None] * _FINE), cdf / cdf[-1])
