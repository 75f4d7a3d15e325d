"""From unclipped draws to means, deviations and the cautious default interval."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from ..._support.display import percent
from ..._support.errors import UnfoldError
from ..._support.intervals import Interval
from ..._support.types import Array
from .. import allowance, default_interval
from ..allowance import Allowance, PriorFree
from .closed_form import OneMoreEvent

_WILD_SHARE = 0.001
"""For means and deviations, this share of the draws in each tail is pulled in: a nearly singular Q gives wild ones."""
_COLUMNS_PER_CHUNK = 100
"""The allowance forms a covariance matrix, so it is found for this many values at a time."""
_LEAST_DRAWS_OUTSIDE = 2


class Shared(NamedTuple):
    """What the intervals of all groups and sums have in common. Arrays have a row for each draw."""

    summed_fractions: Array
    prior_free: PriorFree
    extra_event: Array
    """Exponential variates: what one more event adds to a Gamma-distributed count."""
    effective_draws: float


@dataclass(frozen=True, eq=False)
class Spread:
    """Draws (draw, ..., class) of values that can only lie between `least` and `most`, though the draws need not."""

    draws: Array
    steps: OneMoreEvent
    shared: Shared
    least: float = 0.0
    most: float = 1.0

    @cached_property
    def _tamed(self) -> Array:
        return np.clip(self.draws, *np.quantile(self.draws, [_WILD_SHARE, 1 - _WILD_SHARE], axis=0))

    @cached_property
    def mean(self) -> Array:
        """The mean of each value."""
        return self._tamed.mean(0)

    @cached_property
    def sd(self) -> Array:
        """The deviation of each value. One more event is added, or a count of 0 would have no error."""
        return np.hypot(self._tamed.std(0, ddof=1), np.maximum(*self.steps))

    @cached_property
    def _allowance(self) -> Allowance:
        columns = self._tamed.reshape(len(self.draws), -1)
        parts = [
            allowance.for_derived(chunk, self.shared.summed_fractions, self.shared.prior_free)
            for chunk in np.array_split(columns, 1 + columns.shape[1] // _COLUMNS_PER_CHUNK, axis=1)
        ]
        return Allowance(*(np.hstack(values).reshape(self.mean.shape) for values in zip(*parts, strict=True)))

    def interval(self, level: float) -> Interval:
        """Equal-tailed, with each end taken after one more event on its own side, as Clopper and Pearson's is.

        The allowance for the one prior follows. If the mean lies beyond a bound, the interval is moved back until the
        mean is on it, so that a downward fluctuation cannot give a tighter limit than the data could ever set.
        """
        if (1 - level) * self.shared.effective_draws < _LEAST_DRAWS_OUTSIDE:
            raise UnfoldError(
                f"these draws are too few to place a {percent(level)} interval. Call unfold_groups with level={level}"
            )
        tail, extra = (1 - level) / 2, self.shared.extra_event
        low = np.quantile(self.draws - np.multiply.outer(extra, self.steps.down), tail, axis=0)
        high = np.quantile(self.draws + np.multiply.outer(extra, self.steps.up), 1 - tail, axis=0)
        low, high = self._allowance.extend(low, high, level)
        low, high = low - np.maximum(self.mean - self.most, 0), high + np.maximum(self.least - self.mean, 0)
        return Interval(np.clip(low, self.least, self.most), np.clip(high, self.least, self.most))

    def fraction_interval(self, level: float, presence_p: Array) -> Interval:
        """The interval of a composition, which starts at 0 for a class that is not established."""
        return default_interval.composition_interval(self.interval(level), Allowance(), presence_p, level)
