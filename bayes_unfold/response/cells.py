"""The test set as arrays."""

from typing import NamedTuple, Self

import numpy as np

from .._support.types import Array

EXACT_MARGIN = 1e4
"""A column declared exact stands in likelihoods as a test set this many times the data: 0.005% more error."""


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
        sums = self.size * self.weight
        return sums / np.einsum("...ab->...b", sums)[..., None, :]

    @property
    def totals(self) -> Array:
        """Summed weight of each class, infinite where the column is exact."""
        return np.where(self.exact, np.inf, np.einsum("...ab,...ab->...b", self.size, self.weight))

    def shapes(self, pseudo_counts: Array | float, events: float) -> Array:
        """The Gamma shape of each cell, for a fit or a sampler facing `events` data events."""
        return np.where(self.exact, self.matrix * EXACT_MARGIN * max(events, 1e4), self.size + pseudo_counts)
