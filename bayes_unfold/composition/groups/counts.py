"""The data of several groups, as arrays."""

from collections.abc import Hashable, Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from ..._support import labels
from ..._support.errors import UnfoldError
from ..._support.types import Array, Names
from ...response.weighted import EffectiveCounts, WeightedCounts


@dataclass(frozen=True, eq=False)
class GroupCounts(Mapping[Hashable, Array | WeightedCounts]):
    """Checked counts (group, outcome) in a response's order. `squares` equal `sums` unless events have weights.

    As a mapping, it gives each group's data as `unfold` takes them. `notes` tell how a table was read.
    """

    groups: Names
    outcomes: Names
    sums: Array
    squares: Array
    notes: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        if any(labels.is_missing(name) or name == "" for name in self.groups):
            raise UnfoldError("a group has no name")
        if not self.sums.any():
            raise UnfoldError("no group has any events")

    def __getitem__(self, name: Hashable) -> Array | WeightedCounts:
        return self.of_group(self._positions[name])

    def __iter__(self) -> Iterator[Hashable]:
        return iter(self.groups)

    def __len__(self) -> int:
        return len(self.groups)

    @cached_property
    def _positions(self) -> dict[Hashable, int]:
        return {name: g for g, name in enumerate(self.groups)}

    @cached_property
    def weighted(self) -> bool:
        """Whether any events have weights."""
        return not np.array_equal(self.sums, self.squares)

    @property
    def empty(self) -> Array:
        """Which groups have no events."""
        return ~self.sums.any(1)

    @cached_property
    def effective(self) -> EffectiveCounts:
        """The effective events of each group, in units of that group's own typical weight."""
        if not self.weighted:
            return EffectiveCounts(self.sums, np.ones(self.sums.shape))
        size, weight = EffectiveCounts.of(self.sums, self.squares)
        return EffectiveCounts(size, np.nan_to_num(weight, nan=1.0))

    def only(self, chosen: Array) -> Self:
        """The groups that a mask picks."""
        return type(self)(self.names(chosen), self.outcomes, self.sums[chosen], self.squares[chosen])

    def names(self, chosen: Array) -> Names:
        """The names of the groups that a mask picks."""
        return tuple(self.groups[g] for g in np.flatnonzero(chosen))

    def of_group(self, position: int) -> Array | WeightedCounts:
        """One group's data, as `unfold` takes them."""
        if self.weighted:
            return WeightedCounts(self.outcomes, self.sums[position], self.squares[position])
        return self.sums[position]

    @property
    def summed(self) -> EffectiveCounts:
        """The effective events of all groups together, with their mean weight in each outcome."""
        size, sums = self.effective.size.sum(0), self.effective.sums.sum(0)
        return EffectiveCounts(size, np.divide(sums, size, out=np.ones(len(size)), where=size > 0))

    def together(self) -> Array | WeightedCounts:
        """`summed`, as `unfold` takes it."""
        summed = self.summed
        if not self.weighted:
            return summed.size
        return WeightedCounts(self.outcomes, summed.sums, summed.sums * np.minimum(summed.weight, summed.sums))
