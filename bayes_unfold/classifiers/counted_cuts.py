"""Choosing a search's cut from rows that each stand for several equal events."""

from collections.abc import Hashable
from typing import NamedTuple

import numpy as np

from .._support.errors import UnfoldError
from .._support.types import Array
from ..response.counting_experiment import Rate
from . import cut_objectives
from .cut_objectives import Objective, OnOffForecast
from .cuts import MIN_BACKGROUND
from .roc import Roc


class CountedEvents(NamedTuple):
    """Each row's score, whether it is signal, the weight of each of its events, and their number."""

    scores: Array
    is_signal: Array
    weights: Array
    counts: Array

    def roc(self) -> Roc:
        """The rates of every distinct cut."""
        ascending, place = np.unique(self.scores, return_inverse=True)

        def passing(in_class: Array) -> Rate:
            weights = np.where(in_class, self.weights, 0)
            if not weights @ self.counts > 0:
                raise UnfoldError("too few signal or background events to both choose a cut and measure its rates")
            weights = weights / np.abs(weights).max()
            sums = np.bincount(place, self.counts * weights)[::-1].cumsum()
            squares = np.bincount(place, self.counts * weights**2)[::-1].cumsum()
            passed = np.clip(sums, 0, sums[-1])  # negative weights can take a running sum outside this range
            return Rate.weighted(passed, squares, sums[-1] - passed, squares[-1] - squares)

        return Roc(thresholds=ascending[::-1], efficiency=passing(self.is_signal), leak=passing(~self.is_signal))


def best_cut(
    choosing: CountedEvents, signal: Hashable, objective: Objective, events: int, level: float, holdout: float
) -> float:
    """The threshold that `choose_cut` takes on these events, when the share `holdout` of all was set aside."""
    roc = choosing.roc()
    cut_objectives.require_high_signal(roc, signal)
    forecast = OnOffForecast.of(roc, events, holdout)
    losses = cut_objectives.for_search(objective, roc, forecast, forecast.limit(level), MIN_BACKGROUND, None)
    return cut_objectives.best_threshold(roc.thresholds, losses)
