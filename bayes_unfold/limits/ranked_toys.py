"""The bands of a sampled limit, from toys that are ranked cheaply so that only a few need a limit."""

import math
from collections.abc import Callable

import numpy as np

from .._support import parallel
from .._support.types import Array
from ..samplers.likelihood import Problem, climb
from ..samplers.target import Target
from . import background
from .bayesian import BayesSettings
from .combination import BANDS
from .search_data import SearchData

TOYS = 400
_NEIGHBOURS = (2, 8)
"""So many toys near each band's end get a limit, and more if they disagree. After that, every other toy does."""
_MOST_ERROR = 0.1
"""The error that the neighbours' disagreement may leave, in deviations of the bands. The toys add as much."""
_SIGNAL_POWER = 2.0
"""With a flat prior, this puts a signal-free peak at √3 deviations, which is about where the limit lies."""


def bands(data: SearchData, settings: BayesSettings, limit: Callable[[Array, int], float]) -> Array:
    """The limits at the `BANDS` of signal-free data. `limit` takes a toy's counts and its number."""
    toys = background.draw_data(data, settings.seed, TOYS)
    ranked = toys[_rough_limits(data, settings, toys).argsort(kind="stable")]
    known: dict[int, float] = {}

    def limits_at(ranks: Array) -> Array:
        missing = sorted(set(ranks.ravel().tolist()) - known.keys())
        found = parallel.gather(lambda rank: limit(ranked[rank], rank), missing, "Expected limit", "toys")
        known.update(zip(missing, found, strict=True))
        return np.vectorize(known.get)(ranks)

    for neighbours in _NEIGHBOURS:
        ranks = np.rint(BANDS * TOYS).astype(int)[:, None] + np.arange(neighbours) - neighbours // 2
        logs = np.log(limits_at(ranks))
        ends = np.median(logs, axis=1)
        deviation = (ends[-1] - ends[0]) / (len(BANDS) - 1)
        scatter = math.sqrt(logs.var(1, ddof=1).mean())
        if scatter <= max(_MOST_ERROR * deviation * math.sqrt(neighbours), settings.precision):
            return np.sort(np.exp(ends))
    return np.quantile(limits_at(np.arange(0, TOYS, 2)), BANDS)


def _rough_limits(data: SearchData, settings: BayesSettings, toys: Array) -> Array:
    """For each toy, the signal's count at the peak of the profile likelihood times the priors and a power of the count.

    A weighted sum of the counts would do for large ones, but not for the sparse outcomes that decide most searches.
    """
    toys = background.without_deep_deficits(data, toys)
    shape, weight, typical, prior = Target.of(data.response.cells, toys.mean(0), settings.prior, settings.pseudo_counts)
    barrier = prior + _SIGNAL_POWER * (np.arange(len(prior)) == data.signal)
    start = climb(Problem(shape, weight, typical, barrier)).scales
    peaks = [climb(Problem(shape, weight, toy, barrier), start) for toy in toys]
    return np.array([peak.scales[data.signal] * (peak.cells * weight)[:, data.signal].sum() for peak in peaks])
