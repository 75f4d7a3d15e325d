"""The test set as arrays, and the one rule for drawing Q from it."""

from typing import NamedTuple, Self

import numpy as np

from .._support.types import Array

EXACT_MARGIN = 1e4
"""A column declared exact stands in likelihoods as a test set this many times the data: 0.005% more error."""

_LEAST_DATA_EVENTS = 1e4
"""Smaller data count as this many events for `EXACT_MARGIN`, so that an exact column is always a large test set."""


class Cells(NamedTuple):
    """Each cell's effective number of test events and their typical weight, shaped (..., outcome, class).

    Unweighted, `size` is the count and `weight` is 1. Their product is the summed weight, and `size · weight²` the
    variance that it is given. In the columns marked `exact`, only the proportions have meaning.
    """

    size: Array
    weight: Array
    exact: Array

    @classmethod
    def from_sums(cls, sums: Array, squares: Array, exact: Array) -> Self:
        """From the summed weights and squared weights. Weights come out in units of the column's Σw²/Σw.

        A cell's own Σw²/Σw says nothing of heavier events that happened to land elsewhere. Taken alone, it would let a
        few light events pin a cell down while one heavy event carries the column. So it is raised to what it would be
        with one more event of the column's typical weight. That gives an empty cell the typical weight, hardly
        touches a cell that holds many times that weight, and does nothing if all weights are equal.
        """
        with np.errstate(invalid="ignore", divide="ignore"):
            typical = squares.sum(-2, keepdims=True) / sums.sum(-2, keepdims=True)
            own = np.where(sums > 0, squares / sums / typical, 0.0)
            content = np.where(sums > 0, sums / typical, 0.0)
        with_unseen_event = (content * own + 1) / (content + 1)
        weight = np.maximum(own, with_unseen_event)
        return cls(content / weight, weight, exact)

    @property
    def matrix(self) -> Array:
        """Q as measured: each cell's share of its column's summed weight."""
        sums = self.size * self.weight
        return sums / np.einsum("...ab->...b", sums)[..., None, :]

    @property
    def totals(self) -> Array:
        """Summed weight of each class, infinite where the column is exact."""
        return np.where(self.exact, np.inf, np.einsum("...ab,...ab->...b", self.size, self.weight))

    def shapes(self, pseudo_counts: Array | float, events: float) -> Array:
        """The Gamma shape of each cell, for a fit or a sampler facing `events` data events."""
        exact_sizes = self.matrix * EXACT_MARGIN * max(events, _LEAST_DATA_EVENTS)
        return np.where(self.exact, exact_sizes, self.size + pseudo_counts)

    def draw_matrices(self, rng: np.random.Generator, pseudo_counts: Array | float, events: float, draws: int) -> Array:
        """Draws (draw, outcome, class) of the whole of Q, given the test set alone. See `shapes` for `events`."""
        shapes = self.shapes(pseudo_counts, events)
        return draw_rates(rng, shapes, self.weight, size=(draws, *shapes.shape), axis=1).rates


def effective_number(sums: Array, squares: Array) -> Array:
    """(Σw)²/Σw², which is 0 where there are no events."""
    return sums * np.divide(sums, squares, out=np.zeros(sums.shape), where=sums > 0)


class DrawnRates(NamedTuple):
    """Draws of a class's `rates` in the cells that were listed, and of its rate `elsewhere`. Together they sum to 1.

    `total` is the summed weight that they are shares of. It and `elsewhere` lack the axis of the cells.
    """

    rates: Array
    elsewhere: Array
    total: Array


def draw_rates(
    rng: np.random.Generator,
    shapes: Array,
    weights: Array | float,
    *,
    size: tuple[int, ...],
    axis: int,
    pseudo_count_elsewhere: float = 0.0,
) -> DrawnRates:
    """Draw columns of Q: each cell's summed weight is its weight times a Gamma variate, and its rate is its share.

    With equal weights this is the Dirichlet distribution. `shapes` (sizes plus pseudo-counts) and `weights` broadcast
    to `size`, in which the cells of a column lie along `axis`.

    To keep many classes cheap, list only a column's filled cells. `pseudo_count_elsewhere` then stands for the rest,
    as one more cell of weight 1, and the caller decides which outcome it falls in.
    """
    sums = rng.standard_gamma(shapes, size)
    sums *= weights
    listed = sums.sum(axis)
    elsewhere = rng.standard_gamma(pseudo_count_elsewhere, listed.shape)
    total = listed + elsewhere
    sums *= np.expand_dims(1 / total, axis)
    return DrawnRates(rates=sums, elsewhere=elsewhere / total, total=total)
