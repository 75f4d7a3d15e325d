"""Drawing pseudo-experiments. Each block of toys has its own seed, so any worker can draw any block."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from .._support.types import Array
from ..response.cells import Cells
from ..response.response import Response


class Toys(NamedTuple):
    """Test sets (toy, outcome, class) and data (toy, outcome)."""

    cells: Cells
    observed: Array

    def pick(self, index: int | slice) -> "Toys":
        cells = self.cells
        return Toys(Cells(cells.size[index], cells.weight[index], cells.exact), self.observed[index])


@dataclass(frozen=True, eq=False)
class World:
    """The truth that toys are drawn from: `response.matrix` is the true Q."""

    response: Response
    composition: Array
    events: int
    toys: int
    seed: int
    redraw_data: bool = True
    redraw_test: bool = True

    @property
    def block_size(self) -> int:
        return int(np.clip(2**17 // self.response.counts.size, 1, 4096))

    @property
    def blocks(self) -> list[int]:
        """The number of toys in each block."""
        return [min(self.block_size, self.toys - start) for start in range(0, self.toys, self.block_size)]

    def draw(self, block: int, poisson_total: bool = False) -> Toys:
        """One block of toys. Their data have `events` events or, with `poisson_total`, that many on average."""
        count = min(self.block_size, self.toys - block * self.block_size)
        data_rng, test_rng = (np.random.default_rng([self.seed, block, stream]) for stream in (0, 1))
        folded = self.response.matrix @ self.composition
        if self.redraw_data and poisson_total:
            observed = data_rng.poisson(self.events * folded, (count, len(folded)))
        elif self.redraw_data:
            observed = data_rng.multinomial(self.events, folded / folded.sum(), count)
        else:
            observed = np.tile(np.diff(np.round(np.cumsum(folded) * self.events), prepend=0), (count, 1))
        true = self.response.cells
        size = np.tile(true.size, (count, 1, 1))
        for b in np.flatnonzero(~true.exact) if self.redraw_test else ():
            total = true.size[:, b].sum()
            size[:, :, b] = test_rng.multinomial(max(round(total), 1), true.size[:, b] / total, count)
        if self.response.weighted:
            return Toys(Cells.from_sums(size * true.weight, size * true.weight**2, true.exact), observed.astype(float))
        return Toys(Cells(size, np.broadcast_to(1.0, size.shape), true.exact), observed.astype(float))

    def realised(self, block: int, observed: Array) -> Array:
        """The number of each class really present in each toy's data, over `events`."""
        if not self.redraw_data:
            return np.tile(self.composition, (len(observed), 1))
        joint = self.response.matrix * self.composition + 1e-300
        rng = np.random.default_rng([self.seed, block, 2])
        return rng.multinomial(observed.astype(np.int64), joint / joint.sum(1, keepdims=True)).sum(1) / self.events

    def response_of(self, toy: Toys) -> Response:
        sums = toy.cells.size * toy.cells.weight
        return replace(self.response, counts=sums, variances=sums * toy.cells.weight)
