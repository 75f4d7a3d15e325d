"""Any channels, reduced to independent counting bins on which every method can set its limit.

A bin is one outcome of one channel's signal region. Errors that several bins share are made independent without
changing their effect: for weights t, giving bin i the variance (C t)[i] / t[i] leaves the variance of the weighted sum
at tᵀC t, and overstates that of any other sum. With the weights that measure the flux best, nothing is lost.
"""

from collections import defaultdict
from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from .._support.types import Array
from .regions import Regions

_WEIGHT_ITERATIONS = 30
"""Any weights give a valid limit, so the search for the best need not converge fully."""
_REFERENCE_SIGMAS = 2.0
"""The weights suit a flux this many errors above the estimate, which is about where the limit lies."""
_LEAST_WEIGHT = 1e-9
"""Relative to the largest. It keeps the variance of a useless bin finite."""
_LARGEST_SHAPE = 1e15
"""The Gamma shape of a mean that is known."""
_LEAST_SHAPE = 0.05
"""Of a bin's signal. It keeps a bin of next to no weight from taking a variance that defeats the numerics."""


class Gammas(NamedTuple):
    """Uncertain means, one for each bin. Each is its `scale` times a Gamma variate."""

    mean: Array
    scale: Array

    @classmethod
    def of(cls, mean: Array, variance: Array) -> "Gammas":
        """From the first two moments."""
        scale = np.divide(variance, mean, out=np.zeros(len(mean)), where=mean > 0)
        return cls(mean, np.maximum(scale, mean / _LARGEST_SHAPE))

    @property
    def variance(self) -> Array:
        """Of each mean."""
        return self.mean * self.scale

    @property
    def shape(self) -> Array:
        """The Gamma shapes; 0 where the mean is 0."""
        return np.divide(self.mean, self.scale, out=np.zeros(len(self.mean)), where=self.mean > 0)


class Bins(NamedTuple):
    """Each count is Poisson, with the mean `background + count × signal`.

    `count` is the signal events expected in all channels together, before the classifier.
    """

    observed: Array
    signal: Gammas
    background: Gammas
    """With the errors that each bin shares with no other."""
    shared_variance: Array
    """What the shared errors add to that."""
    weights: Array
    """They sum the bins into the best estimate of `count`."""
    powers: Array
    """Raising a bin's likelihood to this power widens it by the shared variance, and does not move it."""
    mode_shift: Array
    """Averaged over its Gamma, a background counts for up to one test event less than its mean. For one bin, that is
    the caution which makes a limit cover. Over many it would add up, so this much is given back."""

    @property
    def whole_background(self) -> Gammas:
        """The background with all its errors. That is right for a sum over the bins, but too skewed for each alone."""
        return Gammas.of(self.background.mean, self.background.variance + self.shared_variance)

    @property
    def sharpened_signal(self) -> Gammas:
        """The signal for a likelihood that is raised to `powers`, which widens it again to what it should be."""
        return Gammas(self.signal.mean, self.signal.scale * self.powers)

    def thinned(self) -> "Bins":
        """Bins with no shared errors, but with so much less of everything that their likelihood is the same."""
        return Bins(
            observed=self.powers * self.observed,
            signal=Gammas(self.powers * self.signal.mean, self.sharpened_signal.scale),
            background=Gammas(self.powers * self.background.mean, self.background.scale),
            shared_variance=np.zeros(len(self.powers)),
            weights=self.weights / self.powers,
            powers=np.ones(len(self.powers)),
            mode_shift=self.powers * self.mode_shift,
        )

    @property
    def estimate(self) -> float:
        """The weighted excess, as a signal count. It may be negative."""
        return float(self.weights @ (self.observed - self.background.mean) / (self.weights @ self.signal.mean))


class SharedErrors(NamedTuple):
    """The errors of the backgrounds, as a list: one sigma of `cause` moves the background in `bin` by `shift`."""

    cause: Array
    bin: Array
    shift: Array

    def only(self, kept: Array) -> "SharedErrors":
        """Some entries of the list."""
        return SharedErrors(self.cause[kept], self.bin[kept], self.shift[kept])

    def as_independent(self, weights: Array) -> Array:
        """For each bin, the independent variance that has the same effect on the sum with these weights."""
        on_sum = np.bincount(self.cause, self.shift * weights[self.bin])
        return np.bincount(self.bin, self.shift * on_sum[self.cause], len(weights)) / weights


@dataclass(frozen=True, eq=False)
class Reduction:
    """The bins of all channels. Each array has an entry for each bin.

    `signal` is the excess for one signal event in all channels together. `own_variance` is the part of the background's
    variance that the bin shares with no other, and `shared` is the rest. `dividing` repeats those errors of either kind
    that stand in the background's denominator.
    """

    regions: Sequence[Regions]
    channel: Array
    outcome: Array
    observed: Array
    signal: Array
    background: Array
    own_variance: Array
    shared: SharedErrors
    dividing: SharedErrors

    @classmethod
    def of(cls, regions: Sequence[Regions]) -> "Reduction":
        """Gather the outcomes in which a signal would cause an excess."""
        exposure = sum(region.channel.exposure for region in regions)
        gains = [region.gains * (region.channel.exposure / exposure) for region in regions]
        useful = [np.flatnonzero(gain > 1e-100) for gain in gains]
        starts = np.cumsum([0, *map(len, useful)])

        numbers: dict[Hashable, int] = {}
        causes, bins, shifts, divides = [], [], [], []
        for region, outcomes, start in zip(regions, useful, starts[:-1], strict=True):
            errors = region.background_errors()
            cause_of_row = np.array([numbers.setdefault(name, len(numbers)) for name in errors.names], dtype=int)
            rows, columns = np.nonzero(errors.shifts[:, outcomes])
            causes.append(cause_of_row[rows])
            bins.append(start + columns)
            divides.append(errors.divide[rows])
            shifts.append(errors.shifts[rows, outcomes[columns]])
        every = SharedErrors(np.concatenate(causes), np.concatenate(bins), np.concatenate(shifts))
        is_shared = np.bincount(every.cause)[every.cause] > 1

        def joined(by_region: Sequence[Array]) -> Array:
            return np.concatenate([values[outcomes] for values, outcomes in zip(by_region, useful, strict=True)])

        return cls(
            regions=regions,
            channel=np.repeat(np.arange(len(regions)), np.diff(starts)),
            outcome=np.concatenate(useful),
            observed=joined([region.candidates for region in regions]),
            signal=joined(gains),
            background=joined([region.background for region in regions]),
            own_variance=every.only(~is_shared).as_independent(np.ones(starts[-1])),
            shared=every.only(is_shared),
            dividing=every.only(np.concatenate(divides)),
        )

    def by_bin(self, by_region: Sequence[Array]) -> Array:
        """Values for each channel's signal region, as one array over the bins."""
        starts = np.cumsum([0, *map(len, by_region)])
        return np.concatenate(by_region)[starts[self.channel] + self.outcome]

    def in_own_bins(self, counts: Array, other: "Reduction") -> Array:
        """Counts (..., bin) of another reduction of the same channels, in these bins. Missing ones are as seen."""
        places = {key: i for i, key in enumerate(zip(other.channel, other.outcome, strict=True))}
        found = np.array([places.get(key, -1) for key in zip(self.channel, self.outcome, strict=True)])
        return np.where(found >= 0, counts[..., found], self.observed)

    @cached_property
    def one_more_event(self) -> Array:
        """The background that events just beyond those seen would add to each bin."""
        return self.by_bin([region.one_more_event for region in self.regions])

    def best_weights(self, variance: Array, excess: Array) -> tuple[Array, float]:
        """The weights that measure a signal near its limit best, and that signal count.

        `variance` is what each bin has without the signal and the shared errors.
        """
        count = _REFERENCE_SIGMAS**2 / self.signal.sum()
        weights = self.signal / (variance + count * self.signal)
        for _ in range(_WEIGHT_ITERATIONS):
            weights = self.signal / (variance + count * self.signal + self.shared.as_independent(weights))
            information = weights @ self.signal
            count = max(weights @ excess / information, 0) + _REFERENCE_SIGMAS / np.sqrt(information)
            weights = np.maximum(weights / weights.max(), _LEAST_WEIGHT)
        return weights, float(count)

    def bins(self, observed: Array) -> Bins:
        """The independent bins, weighted for a limit on these counts."""
        background, excess = Gammas.of(self.background, self.own_variance), observed - self.background
        without_signal = self.background + self.own_variance
        weights, count = self.best_weights(without_signal, excess)
        shared_variance = self.shared.as_independent(weights)
        # Weights follow the test set's fluctuations. The two corrections for that vanish if one bin decides alone.
        others_share = 1 - weights * self.signal / (weights @ self.signal)
        at_limit = without_signal + count * self.signal
        return Bins(
            observed=observed,
            signal=self._signals(weights, others_share * (1 - count * self.signal / (at_limit + shared_variance))),
            background=background,
            shared_variance=shared_variance,
            weights=weights,
            powers=at_limit / (at_limit + shared_variance),
            mode_shift=others_share * (1 + background.scale) * background.variance / at_limit,
        )

    def _signals(self, weights: Array, overrated: Array) -> Gammas:
        """The signal in each bin, with the error of its test set.

        A bin whose test signal fluctuated up gets more weight, which overstates the sum. Leaving out `overrated` test
        events from each bin undoes that.
        """
        gains, errors = np.zeros((2, len(self.regions)))
        summed_errors: dict[Hashable, float] = defaultdict(float)
        for number, region in enumerate(self.regions):
            in_channel = self.channel == number
            own_weights = np.zeros(len(region.candidates))
            own_weights[self.outcome[in_channel]] = weights[in_channel] * region.channel.exposure
            gains[number], errors[number] = own_weights @ region.gains, region.gain_error(own_weights)
            summed_errors[region.test_sets[region.signal]] += errors[number]
        shared_errors = np.array([summed_errors[region.test_sets[region.signal]] for region in self.regions])
        relative_variance = (errors * shared_errors)[self.channel] / gains[self.channel] ** 2

        weighted = weights * self.signal
        share_of_channel = weighted / np.bincount(self.channel, weighted)[self.channel]
        cell_variance = self.by_bin([region.efficiency_variances for region in self.regions])
        cell_gain = self.by_bin([region.gains for region in self.regions])
        mean = self.signal / (1 + overrated * cell_variance / cell_gain**2)
        return Gammas.of(mean, mean**2 * np.minimum(relative_variance / share_of_channel, 1 / _LEAST_SHAPE))
