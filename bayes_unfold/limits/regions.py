"""A channel's signal region, and the background that its other outcomes predict there.

The signal region is the outcomes that the signal reaches more often than any background does. The rest are the control
region. Its counts measure each background class, and the test set carries that over to the signal region.
"""

from collections.abc import Hashable
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np

from .._support.numerics import on_simplex
from .._support.types import Array
from .channel import Channel
from .search_data import favours_signal

_REWEIGHTINGS = 3
"""With several backgrounds, least squares takes its weights from its last solution, this many times."""


class Errors(NamedTuple):
    """Independent causes of error. `shifts` (cause, signal outcome) is how far one sigma of each moves the background.

    Causes of the same name, in any channel, are the same cause. The control region's test cells `divide`.
    """

    names: list[Hashable]
    shifts: Array
    divide: Array


@dataclass(frozen=True, eq=False)
class Regions:
    """`transfer` takes the counts of the control region to the background in each outcome of the signal region.

    `sizes` is the events of each background class. `number` is the channel's place, which names its own errors.
    """

    channel: Channel
    number: int
    signal: int
    in_signal_region: Array
    transfer: Array
    sizes: Array

    @classmethod
    def of(cls, channel: Channel, number: int, signal: Hashable, *, subtract_background: bool) -> Self:
        """Split a channel's outcomes, and measure its backgrounds."""
        response = channel.response
        column = response.index(signal, "signal")
        in_signal_region = favours_signal(response.matrix, column)
        rates = np.delete(response.matrix, column, axis=1)
        counts, classes = channel.counts[~in_signal_region], rates.shape[1]
        estimator = np.zeros((classes, len(counts)))
        if subtract_background and in_signal_region.any():
            variances = np.delete(_rate_variances(channel), column, axis=1)
            estimator = _size_estimator(rates[~in_signal_region], variances[~in_signal_region], counts)
        sizes = _not_negative(estimator @ counts)
        return cls(channel, number, column, in_signal_region, rates[in_signal_region] @ estimator, sizes)

    @property
    def candidates(self) -> Array:
        """The data in each outcome of the signal region."""
        return self.channel.counts[self.in_signal_region]

    @property
    def background(self) -> Array:
        """What the control region predicts for them."""
        return np.maximum(self.transfer @ self.channel.counts[~self.in_signal_region], 0)

    @property
    def mixed_background(self) -> Array:
        """The same from `sizes`, in which no class is negative. That errs high where a class is absent."""
        return np.delete(self.channel.response.matrix, self.signal, axis=1)[self.in_signal_region] @ self.sizes

    @cached_property
    def signal_rates(self) -> tuple[Array, Array]:
        """The signal's rate in every outcome, and its Poisson variance.

        One more test event is put in the control region, so that ten of ten passing is no efficiency of 1.
        """
        cells, control = self.channel.response.cells, ~self.in_signal_region
        size, weight = cells.size[:, self.signal], cells.weight[:, self.signal]
        if cells.exact[self.signal]:
            return cells.matrix[:, self.signal], np.zeros(len(size))
        size = size + control / control.sum()
        return size * weight / (size @ weight), size * (weight / (size @ weight)) ** 2

    @property
    def gains(self) -> Array:
        """The excess that one signal event adds to each. Signal in the control region is taken for background."""
        rates, _ = self.signal_rates
        return self._excess_per_event @ rates

    @property
    def efficiency_variances(self) -> Array:
        """The variance of the signal's rate in each outcome of the signal region."""
        rates, variances = self.signal_rates
        return (variances * (1 - rates))[self.in_signal_region]

    def gain_error(self, weights: Array) -> float:
        """The test set's error on `weights @ gains`."""
        rates, variances = self.signal_rates
        by_outcome = weights @ self._excess_per_event
        return float(np.sqrt((by_outcome - by_outcome @ rates) ** 2 @ variances))

    @property
    def one_more_event(self) -> Array:
        """The background that one more test event and one more control event could add to each outcome."""
        cells = self.channel.response.cells
        per_test_event = np.delete(cells.weight / cells.totals, self.signal, axis=1)[self.in_signal_region]
        mix = on_simplex(self.sizes) if self.sizes.any() else 1.0
        events = max(self.channel.counts.sum(), 1)
        return (per_test_event * mix).max(1, initial=0) * events + self.transfer.max(1, initial=0)

    @cached_property
    def test_sets(self) -> list[Hashable]:
        """For each class, a value that is equal in channels where it has the same test events."""
        response = self.channel.response
        columns = zip(response.classes, response.counts.T.tolist(), response.variances.T.tolist(), strict=True)
        return [(name, frozenset(zip(response.outcomes, *cells, strict=True))) for name, *cells in columns]

    def background_errors(self) -> Errors:
        """From the control counts, the test cells, what is left open of the backgrounds' mix, and the systematics."""
        response, control = self.channel.response, ~self.in_signal_region
        per_event = np.abs(self._excess_per_event).T  # without signs, no errors cancel
        names: list[Hashable] = [("data", self.number, outcome) for outcome in np.flatnonzero(control)]
        shifts = [per_event[control] * np.sqrt(self.channel.counts[control, None])]

        backgrounds = [column for column in range(len(response.classes)) if column != self.signal]
        test_cells = slice(len(names), len(names) + len(backgrounds) * len(control))
        rate_errors = np.sqrt(_rate_variances(self.channel))
        for column, size in zip(backgrounds, self.sizes, strict=True):
            names += [(self.test_sets[column], outcome) for outcome in response.outcomes]
            shifts.append(per_event * size * rate_errors[:, [column]])

        if len(backgrounds) > 1:
            names += [("mix", self.number, column) for column in backgrounds]
            shifts.append(self.sizes.sum() * np.abs(self._excess_per_event @ response.matrix[:, backgrounds]).T)

        systematics = self.channel.sources("background_uncertainty", own=self.number)
        names += [("systematic", source) for source in systematics]
        # Events that pass are also missing from the control region, which matters for a loose cut.
        control_share = 1 - self.mixed_background.sum() / self.sizes.sum() if self.sizes.any() else 1.0
        shifts.append(np.outer(list(systematics.values()), self.background / control_share))
        divide = np.zeros(len(names), bool)
        divide[test_cells] = np.tile(control, len(backgrounds))
        return Errors(names, np.concatenate(shifts), divide)

    @cached_property
    def _excess_per_event(self) -> Array:
        """How one event in any outcome (column) changes the excess in each outcome of the signal region (row)."""
        excess = np.zeros((len(self.transfer), len(self.in_signal_region)))
        excess[:, self.in_signal_region] = np.eye(len(excess))
        excess[:, ~self.in_signal_region] = -self.transfer
        return excess


def _rate_variances(channel: Channel) -> Array:
    """The Poisson variance of each test cell, in units of its class's total."""
    cells = channel.response.cells
    return cells.size * (cells.weight / cells.totals) ** 2


def _not_negative(sizes: Array) -> Array:
    """The same total, with no class below 0."""
    return on_simplex(sizes) * sizes.sum() if sizes.sum() > 0 else np.zeros(len(sizes))


def _size_estimator(rates: Array, rate_variances: Array, counts: Array) -> Array:
    """The matrix that takes the control region's counts to the size of each background class.

    It is least squares, helped by the fact that no class differs from the others by more than all events. That holds
    the estimate together where the control region cannot tell two backgrounds apart.
    """
    classes = rates.shape[1]
    if classes == 1:
        return np.full((1, len(counts)), 1 / rates.sum())
    events = max(counts.sum(), 1) / rates.sum(0).mean()
    bound = (np.eye(classes) - 1 / classes) / events**2
    sizes = np.full(classes, events / classes)
    for _ in range(_REWEIGHTINGS):
        variances = np.maximum(rates @ sizes, 1) + rate_variances @ sizes**2
        weighted = rates.T / variances
        estimator = np.linalg.lstsq(weighted @ rates + bound, weighted)[0]
        sizes = _not_negative(estimator @ counts)
    return estimator
