"""A Markov move between separate modes of the posterior.

Modes differ in which class takes the data events that the test set cannot explain. Once every event has a true class,
the fractions and an unweighted response can be integrated out, so whole blocks of events can change class at once.
`allocated[a, b]` is the number of outcome a's data events that class b has.
"""

import math

import numpy as np

from .._support.jit import compiled
from .._support.types import Array
from .exchanges import other_index
from .target import Target
from .variates import gamma, log_uniform

_RESHARES = 4
"""Blind proposals in each sweep, beside the one that aims at another mode."""
_ROWS_CHANGED = 2
"""The mean number of outcomes that one proposal touches."""


@compiled
def _log_marginal(target: Target, allocated: Array, b: int) -> float:
    """Class b's term in the log probability of an allocation, if all cells had the same weight."""
    value = events = shape_sum = 0.0
    for a in range(len(allocated)):
        shape, count = target.shape[a, b], allocated[a, b]
        if count < 0 or (count > 0 and shape == 0):
            return -np.inf
        if count > 0:
            value += math.lgamma(shape + count) - math.lgamma(shape) - math.lgamma(1 + count)
        events += count
        shape_sum += shape
    return value + math.lgamma(target.prior[b] + events) - math.lgamma(shape_sum + events)


@compiled
def _log_weight_factor(target: Target, g: Array, b: int) -> float:
    """Log of the density of a weighted column of Q over the Dirichlet's, up to a constant."""
    shape_sum = plain = weighted = 0.0
    for a in range(len(g)):
        shape_sum += target.shape[a, b]
        plain += g[a, b]
        weighted += g[a, b] * target.weight[a, b]
    return shape_sum * np.log(weighted / plain)


@compiled
def _reshare(rng: np.random.Generator, allocated: Array, first: int, second: int) -> None:
    """In a few outcomes, swap two classes' events or split them anew. Each change is as likely as its reverse."""
    for a in range(len(allocated)):
        if rng.random() < _ROWS_CHANGED / (len(allocated) + 1):
            both = allocated[a, first] + allocated[a, second]
            allocated[a, first] = allocated[a, second] if rng.random() < 0.5 else np.floor(rng.random() * (both + 1))
            allocated[a, second] = both - allocated[a, first]


@compiled
def _redraw_column(rng: np.random.Generator, target: Target, allocated: Array, g: Array, b: int) -> None:
    """Set column b of g so that its column of Q is Dirichlet(shape + allocated). The sum of g is kept."""
    before = after = 0.0
    for a in range(len(g)):
        if target.shape[a, b] > 0:
            before += g[a, b]
            g[a, b] = gamma(rng, target.shape[a, b] + allocated[a, b]) / target.weight[a, b]
            after += g[a, b]
    for a in range(len(g)):
        g[a, b] *= before / after


@compiled
def _copy(source: Array, destination: Array) -> None:
    """Numba is slow to compile an assignment between slices."""
    for a in range(source.shape[0]):
        for b in range(source.shape[1]):
            destination[a, b] = source[a, b]


@compiled
def _differs(allocated: Array, proposed: Array, b: int) -> bool:
    for a in range(len(allocated)):  # noqa: SIM110 (Numba cannot compile a generator expression)
        if allocated[a, b] != proposed[a, b]:
            return True
    return False


@compiled
def _accept_or_reject(rng: np.random.Generator, target: Target, allocated: Array, proposed: Array, g: Array) -> None:
    """The weights judge only what has passed without them (delayed acceptance), so few columns are drawn."""
    classes = g.shape[1]
    log_odds = 0.0
    for b in range(classes):
        if _differs(allocated, proposed, b):
            log_odds += _log_marginal(target, proposed, b) - _log_marginal(target, allocated, b)
    if not log_odds > log_uniform(rng):
        return
    log_odds, cells = 0.0, g.copy()
    for b in range(classes):
        if _differs(allocated, proposed, b):
            _redraw_column(rng, target, proposed, cells, b)
            log_odds += _log_weight_factor(target, cells, b) - _log_weight_factor(target, g, b)
    if log_odds > log_uniform(rng):
        _copy(proposed, allocated)
        _copy(cells, g)


@compiled
def reallocate(rng: np.random.Generator, target: Target, modes: Array, allocated: Array, g: Array) -> None:
    """Metropolis steps on the allocation and the cells, with the scales integrated out; redraw those afterwards.

    `modes` holds an allocation typical of each mode. One step shifts by the difference between two of them, and the
    others reshare events blindly, which suits modes that differ in a few sparse cells.
    """
    outcomes, classes = g.shape
    proposed = allocated.copy()
    start = int(rng.random() * len(modes))
    end = other_index(rng, start, len(modes))
    for a in range(outcomes):
        for b in range(classes):
            proposed[a, b] += modes[end, a, b] - modes[start, a, b]
    _accept_or_reject(rng, target, allocated, proposed, g)
    for _ in range(_RESHARES):
        _copy(allocated, proposed)
        first = int(rng.random() * classes)
        _reshare(rng, proposed, first, other_index(rng, first, classes))
        _accept_or_reject(rng, target, allocated, proposed, g)
