"""Eq. 3 and its first-order covariance, with generalised least squares for a tall response."""

from typing import NamedTuple

import numpy as np

from .._support.numerics import SINGULAR, on_simplex
from .._support.types import Array
from ..response.cells import Cells
from . import screening

EMPTY_VARIANCE = 1.841**2
"""The variance given to a count of 0: the square of its 68% Garwood upper error."""
REWEIGHTINGS = 4
"""Least squares takes its weights from its last solution, this many times."""


class Solution(NamedTuple):
    """`fractions = unfolding @ frequencies`. Every entry is NaN where Q has no inverse."""

    fractions: Array
    unfolding: Array
    data_covariance: Array
    test_covariance: Array

    @property
    def covariance(self) -> Array:
        """From the data and the test set together."""
        return self.data_covariance + self.test_covariance


def solve(cells: Cells, observed: Array, weights: Array | float = 1.0) -> Solution:
    """Unfold counts (..., outcome) linearly. Leading axes hold separate problems.

    For weighted data, `observed` holds the summed weights, and `weights` the weight of each outcome's events.
    """
    q, screened = cells.matrix, screening.screened(cells)
    frequencies = observed / observed.sum(-1, keepdims=True)
    unfolding = _inverse(q) if q.shape[-1] == q.shape[-2] else least_squares(cells, observed, screened=screened)
    fractions = np.matvec(unfolding, frequencies)
    return Solution(
        fractions=fractions,
        unfolding=unfolding,
        data_covariance=data_covariance(unfolding, fractions, weights * frequency_variances(observed)),
        test_covariance=test_covariance(unfolding, cell_variances(cells, fractions, screened)),
    )


def data_covariance(derivative: Array, fractions: Array, variances: Array) -> Array:
    """The covariance that `frequency_variances` give an estimate with this derivative by the observed frequencies.

    A data event in outcome a also raises the total, so it moves the estimate along `derivative[:, a] − fractions`.
    """
    influence = derivative - fractions[..., None]
    return (influence * variances[..., None, :]) @ influence.mT


def test_covariance(unfolding: Array, variances: Array) -> Array:
    """The covariance that `cell_variances` give a linear estimate.

    A test event of class b in outcome a moves the estimate along `unfolding[:, a] − e_b`. The sum of the outer products
    is expanded, so that no array has an axis for each of three indices.
    """
    by_outcome, by_class = np.einsum("...ab->...a", variances), np.einsum("...ab->...b", variances)
    cross = unfolding @ variances
    covariance = (unfolding * by_outcome[..., None, :]) @ unfolding.mT - cross - cross.mT
    diagonal = np.einsum("...bb->...b", covariance)  # a view
    diagonal += by_class
    return covariance


def frequency_variances(observed: Array) -> Array:
    """Poisson variance of each data count, over the squared total."""
    return np.where(observed > 0, observed, EMPTY_VARIANCE) / observed.sum(-1, keepdims=True) ** 2


def errors(covariance: Array) -> Array:
    """Standard errors from covariance matrices (..., class, class)."""
    return np.sqrt(np.maximum(np.einsum("...bb->...b", covariance), 0))


def cell_variances(cells: Cells, fractions: Array, screened: Array | bool = False) -> Array:
    """Variance that each test cell adds to its outcome's predicted frequency."""
    return size_variances(cells, fractions, screened) * _one_event(cells, fractions) ** 2


def size_variances(cells: Cells, fractions: Array, screened: Array | bool = False) -> Array:
    """Variance of each test cell's effective number of events.

    Each outcome with empty cells is allowed one unseen leak, from the class where it would matter most. A cell
    that holds less than one effective event is empty in part. The `screened` cells are allowed no leak.
    """
    if (cells.size >= 1).all():
        return cells.size
    emptiness = np.where(screened, 0, np.maximum(1 - cells.size, 0))
    effect = emptiness * _one_event(cells, fractions) ** 2
    worst = np.arange(effect.shape[-1]) == effect.argmax(-1)[..., None]
    return cells.size + EMPTY_VARIANCE * emptiness * worst


def _one_event(cells: Cells, fractions: Array) -> Array:
    """What one event in each test cell adds to its outcome's predicted frequency."""
    return cells.weight * (fractions / cells.totals)[..., None, :]


def _inverse(matrix: Array) -> Array:
    """The inverse of each matrix, or NaN where it is singular."""
    regular = (np.abs(np.linalg.slogdet(matrix).sign) == 1)[..., None, None]
    inverse = np.linalg.inv(np.where(regular, matrix, np.eye(matrix.shape[-1])))
    regular &= np.einsum("...ab,...ab->...", inverse, inverse)[..., None, None] < SINGULAR**-2
    return np.where(regular, inverse, np.nan)


def least_squares(cells: Cells, observed: Array, *, partial: bool = False, screened: Array | bool = False) -> Array:
    """The least-variance left inverse of Q whose fractions sum to 1.

    Weights come from predicted, not observed, frequencies, which keeps low counts from biasing the result.
    With `partial`, a singular Q gives the pseudo-inverse, which is right for the classes that it can separate.
    """
    q = cells.matrix
    events = observed.sum(-1, keepdims=True)
    classes = q.shape[-1]
    rank = (np.linalg.svdvals(q) > SINGULAR).sum(-1)
    kept = np.arange(classes) < rank[..., None]
    fractions = np.full(classes, 1 / classes)
    for _ in range(REWEIGHTINGS):
        variance = np.maximum(np.matvec(q, fractions), 1 / events) / events
        variance = variance + cell_variances(cells, fractions, screened).sum(-1)
        root = variance[..., None] ** -0.5
        left, singular, right = np.linalg.svd(q * root, full_matrices=False)
        factor = right.mT / np.where(kept, singular, np.inf)[..., None, :]
        unfolding = factor @ (left * root).mT
        # Move along the direction of least cost until the fractions sum to 1.
        direction = np.matvec(factor, factor.sum(-2))
        unfolding += (direction / direction.sum(-1, keepdims=True))[..., None] * (1 - unfolding.sum(-2, keepdims=True))
        fractions = on_simplex(np.matvec(unfolding, observed / events))
    return unfolding if partial else np.where(kept.all(-1)[..., None, None], unfolding, np.nan)


def inseparable(q: Array) -> Array:
    """Which classes can trade events with others and leave every prediction unchanged."""
    _, singular, right = np.linalg.svd(q, full_matrices=False)
    return (right[singular <= 2 * SINGULAR] ** 2).sum(0) > 1e-12
