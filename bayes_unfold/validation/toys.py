"""Drawing pseudo-experiments. Each block of toys has its own seed, so any worker can draw any block."""

import math
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from .._support.numerics import on_simplex
from .._support.types import Array
from ..response.cells import Cells
from ..response.response import Response
from ..response.strata import Strata

# A block's independent streams of random numbers. Holding one part fixed thus leaves the others as they were.
_DATA_STREAM, _TEST_SET_STREAM, _REALISED_STREAM, _METHOD_STREAM = range(4)

_CELLS_PER_BLOCK = 2**17
"""A block's test sets then take a megabyte, and stay in the processor's cache."""
_MOST_TOYS_PER_BLOCK = 4096
_TINY = 1e-300  # keeps an outcome that no class reaches from dividing 0 by 0


class Toys(NamedTuple):
    """Test sets (toy, outcome, class) and data (toy, outcome). A single toy lacks the first axis."""

    cells: Cells
    observed: Array

    def pick(self, index: int | slice) -> "Toys":
        """One toy, or a range of them."""
        cells = self.cells
        return Toys(Cells(cells.size[index], cells.weight[index], cells.exact), self.observed[index])


@dataclass(frozen=True, eq=False, kw_only=True)
class ToyModel:
    """The truth that toys are drawn from, and how many are drawn. `response.matrix` is the true Q."""

    response: Response
    composition: Array
    events: int
    toys: int
    seed: int
    redraw_data: bool = True
    redraw_test: bool = True

    @property
    def block_size(self) -> int:
        """The number of toys in each block but the last."""
        return int(np.clip(_CELLS_PER_BLOCK // self.response.counts.size, 1, _MOST_TOYS_PER_BLOCK))

    @property
    def blocks(self) -> range:
        """The numbers of the blocks."""
        return range(math.ceil(self.toys / self.block_size))

    @property
    def folded(self) -> Array:
        """Each outcome's true share of the data."""
        return self.response.matrix @ self.composition

    def toys_in(self, block: int) -> int:
        """The number of toys in one block."""
        return min(self.block_size, self.toys - block * self.block_size)

    def draw(self, block: int, poisson_total: bool = False) -> Toys:
        """One block of toys. Their data have `events` events or, with `poisson_total`, that many on average."""
        return Toys(self._draw_test_sets(block), self._draw_data(block, poisson_total).astype(float))

    def _draw_data(self, block: int, poisson_total: bool) -> Array:
        toys, folded = self.toys_in(block), self.folded
        if not self.redraw_data:
            rounded = np.diff(np.round(np.cumsum(folded) * self.events), prepend=0)  # which keeps the total
            return np.tile(rounded, (toys, 1))
        rng = np.random.default_rng([self.seed, block, _DATA_STREAM])
        if poisson_total:
            return rng.poisson(self.events * folded, (toys, len(folded)))
        return rng.multinomial(self.events, folded / folded.sum(), toys)

    def _draw_test_sets(self, block: int) -> Cells:
        toys, true = self.toys_in(block), self.response.cells
        size = np.tile(true.size, (toys, 1, 1))
        if self.redraw_test:
            rng = np.random.default_rng([self.seed, block, _TEST_SET_STREAM])
            for b in np.flatnonzero(~true.exact):
                total = true.size[:, b].sum()
                size[:, :, b] = rng.multinomial(max(round(total), 1), true.size[:, b] / total, toys)
        if self.response.weighted:
            return Cells.from_sums(size * true.weight, size * true.weight**2, true.exact)
        return Cells(size, np.broadcast_to(1.0, size.shape), true.exact)

    def realised(self, block: int, observed: Array) -> Array:
        """The number of each class really present in each toy's data, over `events`."""
        if not self.redraw_data:
            return np.tile(self.composition, (len(observed), 1))
        joint = self.response.matrix * self.composition + _TINY
        class_given_outcome = joint / joint.sum(1, keepdims=True)
        rng = np.random.default_rng([self.seed, block, _REALISED_STREAM])
        return rng.multinomial(observed.astype(np.int64), class_given_outcome).sum(1) / self.events

    def method_seed(self, block: int, toy: int) -> int:
        """The seed for a method that samples, on one toy of a block."""
        return int(np.random.SeedSequence([self.seed, block, _METHOD_STREAM, toy]).generate_state(1)[0])

    def response_of(self, toy: Toys) -> Response:
        """The response that one toy's test set gives."""
        sums = toy.cells.size * toy.cells.weight
        return replace(self.response, counts=sums, variances=sums * toy.cells.weight)


@dataclass(frozen=True, eq=False, kw_only=True)
class StratifiedToyModel(ToyModel):
    """Toys whose test set is drawn from the data's population, which has the shares `joint` (outcome, class).

    The labelled events are drawn apart from the data. Given each outcome's count, that changes nothing that a method
    says of the expected fractions.
    """

    joint: Array

    @property
    def folded(self) -> Array:
        """Each outcome's true share of the data."""
        return self.joint.sum(1)

    def _draw_test_sets(self, block: int) -> Cells:
        toys, counts = self.toys_in(block), self.response.counts
        rng = np.random.default_rng([self.seed, block, _TEST_SET_STREAM])
        if not self.redraw_test:
            size = np.tile(counts, (toys, 1, 1))
        elif self.response.sampled == "random":
            size = rng.multinomial(round(counts.sum()), self.joint.ravel(), toys).reshape(toys, *counts.shape)
        else:
            mix = on_simplex(self.joint + _TINY)
            size = rng.multinomial(counts.sum(1).round().astype(np.int64), mix, (toys, len(counts)))
        return Cells(size.astype(float), np.broadcast_to(1.0, size.shape), self.response.exact)

    def strata(self, toys: Toys) -> Strata:
        """The toys as the stratified methods take them."""
        size = toys.cells.size
        events = toys.observed + size.sum(-1) if self.response.adds_to_observed else toys.observed
        return Strata(size, toys.cells.weight, events)

    def response_of(self, toy: Toys) -> Response:
        """The response that one toy's test set gives. Its events are not among the toy's data."""
        among_observed = None if self.response.among_observed else self.response.among_observed
        return replace(super().response_of(toy), among_observed=among_observed)
