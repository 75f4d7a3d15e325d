"""A limit, its expectation and a significance from any channels, in terms of the signal count in all of them."""

import math
from collections import defaultdict
from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
from scipy import special

from .._support.errors import MethodError
from .._support.types import Array
from . import bin_excess, bin_limits
from .bayesian import count_cap
from .bins import Bins, Reduction
from .channel import Channel
from .regions import Regions

type BinLimit = Callable[[Bins, float, float], float]
"""A method's limit on the count, from the bins, the level and the largest count to consider."""

BANDS = special.ndtr(np.arange(-2, 3))
"""The probabilities of the bands' ends and of the median: from −2 to 2 sigma."""
_USUAL_LEVEL = 0.95
"""It only bounds the fit that tests whether the bins agree."""
TOYS = 4000
_NEIGHBOURS = 5
"""A limit nearly follows the weighted excess. So the toys are ranked by that, and only so many near each band's end get
a limit, of which the middle one is taken."""


@dataclass(frozen=True, eq=False)
class Combination:
    """Channels that share one signal."""

    channels: Sequence[Channel]
    reduction: Reduction

    @classmethod
    def of(cls, channels: Sequence[Channel], signal: Hashable, *, subtract_background: bool = True) -> Self:
        """Reduce the channels to their bins."""
        regions = [
            Regions.of(channel, number, signal, subtract_background=subtract_background)
            for number, channel in enumerate(channels)
        ]
        reduction = Reduction.of(regions)
        if not len(reduction.observed):
            raise MethodError(
                f"no outcome is likelier for {signal!r} than for every background, so there are no candidates to "
                "count. Check the labels, or use upper_limit with method='bayes'"
            )
        return cls(channels, reduction)

    @cached_property
    def events(self) -> float:
        """The number of events in all the data."""
        return float(sum(channel.counts.sum() for channel in self.channels))

    @cached_property
    def excess(self) -> bin_excess.Excess:
        """The test of no signal."""
        return bin_excess.excess(self.reduction)

    @property
    def disagreement(self) -> float:
        """The p-value of the hypothesis that all bins see the same flux."""
        bins = self.reduction.bins(self.reduction.observed)
        return bin_limits.disagreement(bins, self.reduction.one_more_event, count_cap(self.events, _USUAL_LEVEL))

    def limit(self, method: BinLimit, level: float) -> float:
        """The upper limit, with every uncertainty."""
        return self._limit_for(self.reduction.observed, method, level)

    def expected(self, method: BinLimit, level: float, seed: int, truth: "Combination") -> list[float]:
        """The limits at the `BANDS` of data that hold only the background of `truth`."""
        if not self.events:
            return [self.limit(method, level)] * len(BANDS)
        toys = bin_excess.draw_counts(truth.reduction, np.random.default_rng([seed, 5]), TOYS)
        toys = self.reduction.in_own_bins(toys, truth.reduction)
        typical = self.reduction.bins(toys.mean(0))
        ranked = toys[(toys @ typical.weights).argsort()]
        known: dict[bytes, float] = {}

        def plain_limit(counts: Array) -> float:
            if counts.tobytes() not in known:
                known[counts.tobytes()] = self._plain_limit(method, typical._replace(observed=counts), level)
            return known[counts.tobytes()]

        limits = []
        for first in (BANDS * TOYS).astype(int) - _NEIGHBOURS // 2:
            middle = sorted(ranked[first : first + _NEIGHBOURS], key=plain_limit)[_NEIGHBOURS // 2]
            limits.append(self._limit_for(middle, method, level))
        return sorted(limits)

    def _limit_for(self, observed: Array, method: BinLimit, level: float) -> float:
        bins = self.reduction.bins(observed)
        return self._widened(self._plain_limit(method, bins, level), bins, level)

    def _plain_limit(self, method: BinLimit, bins: Bins, level: float) -> float:
        if not self.events and method is bin_limits.bayes:  # no event of any kind, whatever the efficiency
            return -math.log1p(-level)
        most = count_cap(self.events, level)
        return min(method(bins, level, most), most)

    def _widened(self, limit: float, bins: Bins, level: float) -> float:
        """An uncertain exposure or efficiency widens any limit by the factor that it widens a posterior's."""
        relative = self._signal_uncertainty(bins)
        if not relative:
            return limit
        return limit * bin_limits.posterior(bins, level, count_cap(self.events, level)).widening(level, relative)

    def _signal_uncertainty(self, bins: Bins) -> float:
        """The relative error of the summed signal. Each source counts by the share of the sum that it moves."""
        weighted = bins.weights * bins.signal.mean
        shares = np.bincount(self.reduction.channel, weighted / weighted.sum(), len(self.channels))
        shifts: dict[Hashable, float] = defaultdict(float)
        for number, (channel, share) in enumerate(zip(self.channels, shares, strict=True)):
            for kind in ("efficiency_uncertainty", "exposure_uncertainty"):
                for source, size in channel.sources(kind, own=(kind, number)).items():
                    shifts[source] += share * size
        return math.hypot(*shifts.values())
