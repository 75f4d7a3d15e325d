"""Scored test events, and the efficiency and false-positive rate of every cut on them: the ROC curve."""

from collections.abc import Hashable
from dataclasses import replace
from typing import NamedTuple, Self

import numpy as np

from .._support.errors import UnfoldError
from .._support.types import Array
from ..response import counting
from ..response.binning import ScoreBins
from ..response.counting_experiment import Rate
from ..response.response import Response

_NEEDS_POSITIVE_SUMS = "the weights of the signal, and of the background, must have a positive sum"


class Roc(NamedTuple):
    """Each distinct score, descending, and the signal's and the background's rates at or above it."""

    thresholds: Array
    efficiency: Rate
    leak: Rate

    @property
    def area(self) -> float:
        """The area under the curve, which starts at the origin. It is 0.5 for scores that say nothing."""
        efficiency, leak = self.efficiency.value, self.leak.value
        return float(efficiency[0] * leak[0] / 2 + np.trapezoid(efficiency, leak))


class ScoredEvents(NamedTuple):
    """Each test event's score, whether it is signal, and its weight if there are weights."""

    scores: Array
    is_signal: Array
    weights: Array | None

    def select(self, positions: Array) -> Self:
        """The events at these positions."""
        weights = None if self.weights is None else self.weights[positions]
        return type(self)(self.scores[positions], self.is_signal[positions], weights)

    @property
    def has_both_classes(self) -> bool:
        """Whether there is some signal and some background."""
        return bool(self.is_signal.any() and not self.is_signal.all())

    def signal_share(self) -> float:
        """The signal's share of the events, or of their weight."""
        if self.weights is None:
            return float(self.is_signal.mean())
        weights = _scaled(self.weights)
        signal, background = weights[self.is_signal].sum(), weights[~self.is_signal].sum()
        if min(signal, background) <= 0:
            raise UnfoldError(_NEEDS_POSITIVE_SUMS)
        return float(signal / (signal + background))

    def roc(self) -> Roc:
        """The rates of every distinct cut."""
        scores, is_signal, weights = self.select(np.argsort(self.scores)[::-1])
        last_of_ties = np.flatnonzero(np.append(scores[1:] != scores[:-1], True))  # ties pass or fail together
        return Roc(
            thresholds=scores[last_of_ties],
            efficiency=_passing_rates(is_signal, weights, last_of_ties),
            leak=_passing_rates(~is_signal, weights, last_of_ties),
        )

    def response(self, threshold: float, background: Hashable, signal: Hashable) -> Response:
        """The response of one cut, which also bins the data's scores at that cut."""
        names = [background, signal]
        sums, squares = counting.weighted_table(self.scores >= threshold, self.is_signal, (2, 2), self.weights)
        response = Response.from_table(sums, squares, names, names, classes=names)
        return replace(response, bins=ScoreBins((np.array([threshold]),)))


def _passing_rates(in_class: Array, weights: Array | None, last_passing: Array) -> Rate:
    """One class's rate at each cut, for events in descending order. A cut passes them up to its `last_passing`."""
    if weights is None:
        passing = np.cumsum(in_class, dtype=float)[last_passing]
        return Rate.measured(passing, passing[-1])
    own_weights = np.where(in_class, _scaled(weights), 0)
    sums, squares = np.cumsum(own_weights)[last_passing], np.cumsum(own_weights**2)[last_passing]
    total, total_squares = sums[-1], squares[-1]
    if total <= 0:
        raise UnfoldError(_NEEDS_POSITIVE_SUMS)
    passed = np.clip(sums, 0, total)  # negative weights can take a running sum outside this range
    return Rate.weighted(passed, squares, total - passed, total_squares - squares)


def _scaled(weights: Array) -> Array:
    """Weights of at most 1 in size, so that their squares neither overflow nor vanish."""
    return weights / (np.abs(weights).max() or 1)
