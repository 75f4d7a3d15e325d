"""An interval for each pixel of a counting experiment whose parts are arrays, by any method."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np

from .._support.intervals import Interval
from ..response.counting_experiment import Experiment, Rate
from . import belts, frequentist, one_cut
from .methods import METHODS
from .poisson_count import as_poisson

_STEEP_TAIL_SHARE = 0.01
"""The shortest interval may leave as little as this share of its tail on the steep side."""


class PixelMethod(NamedTuple):
    """One way to set intervals from counts alone."""

    fractions: Callable[[Experiment, float], Interval]
    """The ends for the signal's share of each pixel's events, at a level."""
    leans_to_less_background: bool

    def counts(self, cuts: Experiment, level: float) -> Interval:
        """The ends for the expected signal. The total is taken to have no noise."""
        low, high = self.fractions(cuts, level)
        return Interval(np.minimum(low, 1) * cuts.events, np.where(high < 1, high * cuts.events, np.inf))


def _feldman_cousins(cuts: Experiment, level: float) -> Interval:
    background, gain, variances = as_poisson(cuts)
    low, high = belts.unified_intervals(cuts.candidates, background, variances.signal, variances.background, level)
    return Interval(low / gain / cuts.events, high / gain / cuts.events)


def _cls(cuts: Experiment, level: float) -> Interval:
    background, gain, variances = as_poisson(cuts)
    high = belts.cls_limits(cuts.candidates, background, variances.signal, variances.background, level)
    return Interval(np.zeros_like(high), high / gain / cuts.events)


def _shortest_credible(cut: Experiment, level: float) -> Interval:
    return one_cut.fraction_posterior(cut, tail=_STEEP_TAIL_SHARE * min(level, 1 - level)).shortest(level)


def _profile(cut: Experiment, level: float, bounded: bool) -> Interval:
    return frequentist.profile(cut, level, bounded).fraction


def _one_by_one(interval_of: Callable[[Experiment, float], Interval], cuts: Experiment, level: float) -> Interval:
    """For a method that takes one pixel at a time. Pixels that are alike are solved once."""
    columns = np.broadcast_arrays(cuts.candidates, cuts.events, *cuts.leak, *cuts.efficiency)
    pixels = [
        Experiment(candidates, events, leak=Rate(*rates[:3]), efficiency=Rate(*rates[3:]))
        for candidates, events, *rates in np.column_stack(columns).tolist()
    ]
    solved = {cut: interval_of(cut, level) for cut in dict.fromkeys(pixels)}
    return Interval(np.array([solved[cut].low for cut in pixels]), np.array([solved[cut].high for cut in pixels]))


def _like(name: str, fractions: Callable[[Experiment, float], Interval]) -> PixelMethod:
    return PixelMethod(fractions, METHODS[name].leans_to_less_background)


PIXEL_METHODS = {
    "bayes": _like("bayes", partial(_one_by_one, _shortest_credible)),
    "feldman-cousins": _like("feldman-cousins", _feldman_cousins),
    "profile": _like("profile", partial(_one_by_one, partial(_profile, bounded=True))),
    "cls": _like("cls", _cls),
    "profile-unbounded": _like("profile", partial(_one_by_one, partial(_profile, bounded=False))),
}
