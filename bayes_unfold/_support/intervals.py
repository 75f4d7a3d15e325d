"""Credible intervals from draws, which lie along the first axis."""

import math
from typing import Any, NamedTuple

import numpy as np

from .types import Array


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
