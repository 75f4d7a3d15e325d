"""Eq. 4 to 7, and the full error of the rare-event estimate."""

from typing import Any, NamedTuple

import numpy as np

from ..composition.linear import EMPTY_VARIANCE
from ..response.counting_experiment import Experiment, Rate


def candidates(leak: Any, efficiency: Any, background: Any, signal: Any) -> Any:
    """Eq. 4 and 5."""
    return leak * background + efficiency * signal


def count_from_background(candidates: Any, leak: Any, efficiency: Any, background: Any) -> Any:
    """Eq. 6 as written, with the true number of background events."""
    return (candidates - leak * background) / efficiency


def count_from_total(candidates: Any, leak: Any, efficiency: Any, events: Any) -> Any:
    """Eq. 6 when only the total is known: each signal event then also takes the place of a background event."""
    return count_from_background(candidates, leak, efficiency - leak, events)


def background_error(leak: Any, efficiency: Any, background: Any) -> Any:
    """Eq. 7."""
    return np.sqrt(leak * background) / efficiency


class Budget(NamedTuple):
    """The parts of the error on the expected count, to be added in quadrature."""

    background: Any
    signal: Any
    background_test: Any
    signal_test: Any

    @property
    def total(self) -> Any:
        """The full error."""
        return np.sqrt(sum(part**2 for part in self))


class ClosedForms(NamedTuple):
    """Eq. 6, Eq. 7 and the full error's parts. Each is a number, or an array over toys."""

    signal_count: Any
    background_error: Any
    budget: Budget


def _variance(rate: Rate) -> Any:
    binomial = rate.value * (1 - rate.value) / rate.tested
    return np.where((rate.value > 0) & (rate.value < 1), binomial, EMPTY_VARIANCE / rate.tested**2)


def estimate(cut: Experiment, true_background: float | None = None) -> ClosedForms:
    """Eq. 6, Eq. 7 and the full budget. NaN where the cut does not favour the signal."""
    n, events, leak = cut.candidates, cut.events, cut.leak.value
    efficiency = np.where(cut.efficiency.value > leak, cut.efficiency.value, np.nan)
    if true_background is None:
        count, gain = count_from_total(n, leak, efficiency, events), efficiency - leak
        background = events - count
    else:
        count, gain = count_from_background(n, leak, efficiency, true_background), efficiency
        background = true_background
    physical = np.clip(background, 0, events)
    leaking = leak * physical
    # A deficit does not shrink the background's fluctuation, and no candidates do not mean no fluctuation.
    passing = np.maximum(n, leaking)
    passing_variance = passing + np.where(n > 0, 0, EMPTY_VARIANCE)
    failing_share = np.maximum(1 - passing / events, np.where(n < events, 0, EMPTY_VARIANCE / events**2))
    from_total = (gain * np.maximum(count, 0)) ** 2 / events  # the number of events is itself a Poisson count
    budget = Budget(
        background=np.sqrt(leaking * failing_share) / gain,
        signal=np.sqrt((passing_variance - leaking) * failing_share + from_total) / gain,
        background_test=np.sqrt(background**2 * _variance(cut.leak)) / gain,
        signal_test=np.sqrt(count**2 * _variance(cut.efficiency)) / gain,
    )
    return ClosedForms(count, background_error(leak, efficiency, physical), budget)
