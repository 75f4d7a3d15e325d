"""The default interval of a class: its credible interval, joined with the test of whether it is present."""

import numpy as np

from .._support.intervals import Interval, equal_tailed
from .._support.types import Array
from .allowance import Allowance


def established(presence_p: Array, level: float) -> Array:
    """Whether absence is excluded on one side of a two-sided interval at `level`."""
    return presence_p < (1 - level) / 2


def cautious(draws: Array, presence_p: Array, level: float) -> Interval:
    """Equal-tailed, but extended to 0 for a class that is not established."""
    return _from_zero_unless(established(presence_p, level), equal_tailed(draws, level))


def _from_zero_unless(present: Array, ends: Interval) -> Interval:
    return Interval(np.where(present, ends.low, 0.0), ends.high)


def composition_interval(central: Interval, allowance: Allowance, presence_p: Array, level: float) -> Interval:
    """The default interval of each class, from its equal-tailed one. Classes lie along the last axis.

    The allowance for the priors comes first. It takes a lower end at most halfway to 0, since the presence test
    alone decides whether 0 is excluded. A class that is not established then extends to 0. One that is the only
    class established extends to 1, as all the others may be 0.
    """
    low, high = allowance.extend(central.low, central.high, level)
    present = established(presence_p, level)
    alone = present & (present.sum(-1, keepdims=True) == 1)
    ends = Interval(np.maximum(low, central.low / 2), np.where(alone, 1.0, np.minimum(high, 1.0)))
    return _from_zero_unless(present, ends)
