"""The rows of probabilities that stand for a test set, whatever its size, its order and the scale of its weights."""

from typing import NamedTuple

import numpy as np

from .._support.errors import UnfoldError
from .._support.types import Array

MOST_ROWS = 20_000
"""More rows than this hardly move a few hundred fitted centres."""

_IRRATIONAL = 2**0.5 - 1
"""Evenly spaced picks start this far into the first step, so that none falls just between two rows of equal weight."""


class Thinned(NamedTuple):
    """Rows of probabilities, with each one's class and weight. Every class has about the same total weight."""

    rows: Array
    classes: Array
    weights: Array


def shares_of_class(weights: Array | None, classes: Array) -> Array:
    """Each event's share of its class's weight, so that every class has an equal say."""
    if weights is None:
        return 1 / np.bincount(classes)[classes]
    if not weights.any():
        raise UnfoldError("every weight is zero")
    weights = np.abs(weights) / np.abs(weights).max()  # their sum must not overflow
    return np.divide(weights, np.bincount(classes, weights)[classes], out=np.zeros(len(weights)), where=weights > 0)


def thinned(probabilities: Array, classes: Array, shares: Array) -> Thinned:
    """The rows that have a share, in an order that their values set. Of too many, a systematic sample by share."""
    key = _sort_key(probabilities, classes)
    used = np.flatnonzero(shares)
    if len(used) <= MOST_ROWS:
        chosen = used[np.lexsort((shares[used], key[used]))]
        weights = shares[chosen]
    else:
        ordered = used[np.argsort(key[used])]
        running = np.cumsum(shares[ordered])
        step = running[-1] / MOST_ROWS
        picks = np.searchsorted(running, (np.arange(MOST_ROWS) + _IRRATIONAL) * step)
        picked, times = np.unique(picks, return_counts=True)
        chosen, weights = ordered[picked], times * step
    return Thinned(probabilities[chosen].astype(float), classes[chosen], weights)


def _sort_key(probabilities: Array, classes: Array) -> Array:
    """One number that orders rows by class, and then along a direction in which distinct rows do not tie."""
    columns = probabilities.shape[1]
    direction = np.sin(np.arange(1, columns + 1)) / (2 * columns)  # a row then adds less than ½ to its class's code
    return classes + np.einsum("ij,j->i", probabilities, direction)  # BLAS may round a row by where it stands
