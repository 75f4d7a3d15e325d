"""A test set drawn from the data's own population. Each outcome is then a stratum, with its own mix of classes."""

from typing import NamedTuple, Self

import numpy as np

from .._support.types import Array
from .cells import Cells


class Strata(NamedTuple):
    """The labelled events (..., outcome, class) as in `Cells`, and the `events` (..., outcome) that size the strata.

    Weights are in units of their own outcome's typical weight, since only the mix within an outcome is measured.
    """

    size: Array
    weight: Array
    events: Array

    @classmethod
    def from_sums(cls, sums: Array, squares: Array, events: Array) -> Self:
        """From the labelled events' summed weights and squared weights."""
        by_outcome = Cells.from_sums(sums.mT, squares.mT, exact=np.zeros(sums.shape[-2], bool))
        return cls(by_outcome.size.mT, by_outcome.weight.mT, events)

    @property
    def shares(self) -> Array:
        """Each outcome's share of the population."""
        return self.events / self.events.sum(-1, keepdims=True)

    @property
    def labelled(self) -> Array:
        """The effective number of labelled events in each outcome."""
        return (self.size * self.weight).sum(-1)

    @property
    def unlabelled_share(self) -> Array:
        """The share of the population in outcomes that have no labelled event."""
        return (self.shares * (self.labelled == 0)).sum(-1)

    @property
    def mix(self) -> Array:
        """P(class | outcome) as measured. An outcome with no labelled event is split evenly."""
        labelled = self.labelled[..., None]
        even = np.full(self.size.shape, 1 / self.size.shape[-1])
        return np.divide(self.size * self.weight, labelled, out=even, where=labelled > 0)

    @property
    def joint(self) -> Array:
        """The population's share in each outcome and class, as measured."""
        return self.shares[..., None] * self.mix
