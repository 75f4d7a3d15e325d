"""Credible intervals from draws, which lie along the first axis."""

import math
from typing import Any, NamedTuple

import numpy as np

from .types import Array


class Interval(NamedTuple):
    """The two ends of an interval.

    Attributes
    ----------
    low, high : float or numpy.ndarray
        Numbers, or arrays with one entry for each class.

    Examples
    --------
    >>> import bayes_unfold as bu
    >>> interval = bu.Interval(1.0, 4.0)
    >>> interval.high - interval.low
    3.0
    """

    low: Any
    high: Any


def equal_tailed(draws: Array, level: float) -> Interval:
    """The interval that leaves equal shares of the draws below and above it."""
    return Interval(*np.quantile(draws, [(1 - level) / 2, (1 + level) / 2], axis=0))


def shortest(draws: Array, level: float) -> Interval:
    """The narrowest interval that holds this share of the draws."""
    ordered = np.sort(draws, axis=0)
    span = min(math.ceil(level * len(draws)), len(draws) - 1)
    start = (ordered[span:] - ordered[: len(draws) - span]).argmin(0, keepdims=True)
    (low,) = np.take_along_axis(ordered, start, axis=0)
    (high,) = np.take_along_axis(ordered, start + span, axis=0)
    return Interval(low, high)
