"""The test set as arrays."""

from typing import NamedTuple, Self

import numpy as np

from ..checks import Array

EXACT_MARGIN = 1e4
"""A column declared exact stands in likelihoods as a test set this many times the data: 0.005% more error."""


class Cells(NamedTuple):
    """Each cell's effective number of test events and their typical weight, shaped (..., outcome, class).

    Unweighted, `size` is the count and `weight` is 1. Their product is the summed weight, and `size · weight²` its
    variance. In the columns marked `exact`, only the proportions have meaning.
    """

    size: Array
    weight: Array
    exact: Array

    @classmethod
    def from_sums(cls, sums: Array, squares: Array, exact: Array) -> Self:
        """From the summed weights and squared weights. An empty cell is given its column's Σw²/Σw."""
        with np.errstate(invalid="ignore", divide="ignore"):
            typical = squares.sum(-2, keepdims=True) / sums.sum(-2, keepdims=True)
            own = squares / sums
            return cls(np.where(sums > 0, sums / own, 0.0), np.where(sums > 0, own / typical, 1.0), exact)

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
