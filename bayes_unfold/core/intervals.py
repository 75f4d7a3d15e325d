"""Credible intervals from draws, which lie along the first axis."""

import math
from typing import Any, NamedTuple

import numpy as np

from ..checks import Array


class Interval(NamedTuple):
    """The two ends: numbers, or arrays with one entry for each class."""

    low: Any
    high: Any


def equal_tailed(draws: Array, level: float) -> Interval:
    return Interval(*np.quantile(draws, [(1 - level) / 2, (1 + level) / 2], axis=0))


def shortest(draws: Array, level: float) -> Interval:
    ordered = np.sort(draws, axis=0)
    span = min(math.ceil(level * len(draws)), len(draws) - 1)
    start = (ordered[span:] - ordered[: len(draws) - span]).argmin(0, keepdims=True)
    return Interval(*(np.take_along_axis(ordered, end, axis=0)[0] for end in (start, start + span)))


def established(presence_p: Array, level: float) -> Array:
    """Whether absence is excluded on one side of a two-sided interval at `level`."""
    return presence_p < (1 - level) / 2


def cautious(draws: Array, presence_p: Array, level: float) -> Interval:
    """Equal-tailed, but extended to 0 for a class that is not established."""
    low, high = equal_tailed(draws, level)
    return Interval(np.where(established(presence_p, level), low, 0.0), high)


def composition_interval(draws: Array, presence_p: Array, level: float) -> Interval:
    """As `cautious`. A class also extends to 1 if it is the only one established, as all the others may be 0."""
    low, high = cautious(draws, presence_p, level)
    present = established(presence_p, level)
    return Interval(low, np.where(present & (present.sum() == 1), 1.0, high))
