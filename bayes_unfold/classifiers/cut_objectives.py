"""What a cut can be chosen for. Each objective has a value for every cut of a ROC curve, and lower is better."""

from collections.abc import Hashable, Mapping
from typing import Literal, NamedTuple, Self

import numpy as np
from scipy import special

from .._support import checks, labels
from .._support.errors import UnfoldError
from .._support.types import Array
from ..limits import rare
from .costs import WeightKind, gain_sign
from .roc import Roc

type Objective = Literal["limit", "eq7", "discovery", "cost", "median"]

_OUTCOMES = ("tp", "fn", "fp", "tn")

_DISCOVERY_OVER_LIMIT = 2.5
"""The default signal to discover, in units of the best limit. A 95% limit is about 2σ, so this is about 5σ."""
_GEHRELS_OFFSET = 0.75
"""One sigma above a Poisson count n is close to n + 1 + √(n + 0.75), also for n = 0 (Gehrels' approximation)."""
_MOST_SIGNAL_EVENTS = 1e30  # keeps the significance finite
_ROUNDING = 1e-6  # of an effective number of events
_SHARE_ROUNDING = 1e-12  # of a share of summed weights


class OnOffForecast(NamedTuple):
    """Each cut as an on/off experiment in the data, with both rates taken one sigma on their bad side.

    `background` is the number of candidates expected with no signal, and `net_efficiency` what each signal event
    adds to it. `tau` is the number of test background events for each data event.
    """

    background: Array
    net_efficiency: Array
    tau: Array

    @classmethod
    def of(cls, roc: Roc, events: int, holdout: float) -> Self:
        """For `events` data events, when the share `holdout` of the test set, not in `roc`, will measure the rates."""
        efficiency, leak = roc.efficiency, roc.leak
        rejection = 1 - leak.value
        high_leak = leak.value + (rejection + np.sqrt((leak.passing + _GEHRELS_OFFSET) * rejection)) / leak.tested
        low_efficiency = efficiency.value - np.sqrt(efficiency.value * (1 - efficiency.value) / efficiency.tested)
        measuring_per_choosing = holdout / (1 - holdout) if holdout else 1
        return cls(
            background=events * high_leak,
            net_efficiency=np.maximum(low_efficiency - high_leak, 0),
            tau=leak.tested * measuring_per_choosing / events,
        )

    def limit(self, level: float) -> Array:
        """The median Bayesian limit, exact with no background and with much, and within about 10% between."""
        background_free = -np.log1p(-level)
        z = special.ndtri((1 + level) / 2)
        gaussian_squared = z**2 * self.background * (1 + 1 / self.tau)
        with np.errstate(divide="ignore"):
            return (
                background_free / 3 + np.sqrt((2 * background_free / 3) ** 2 + gaussian_squared)
            ) / self.net_efficiency

    def significance(self, signal_events: float) -> Array:
        """Li and Ma's significance of the expected counts."""
        on = self.background + self.net_efficiency * min(signal_events, _MOST_SIGNAL_EVENTS)
        off = self.background * self.tau
        pooled = (on + off) / (1 + self.tau)
        z = np.sqrt(2 * np.maximum(on * np.log(on / pooled) + off * np.log(self.background / pooled), 0))
        return np.where(self.net_efficiency > 0, z, -np.inf)


def discovery(forecast: OnOffForecast, limits: Array, signal_events: float | None) -> Array:
    """Minus the significance of `signal_events`, or of a signal that the best of `limits` could just discover."""
    if signal_events is None:
        signal_events = _DISCOVERY_OVER_LIMIT * limits.min()
    return -forecast.significance(signal_events)


def eq7(roc: Roc, events: int) -> Array:
    """Eq. 7: the error from the background's fluctuation alone."""
    efficiency = roc.efficiency.value
    with np.errstate(divide="ignore", invalid="ignore"):
        return np.where(efficiency > 0, rare.background_error(roc.leak.value, efficiency, events), np.inf)


def median(roc: Roc) -> Array:
    """Least at the signal's median score, which is the tightest cut that keeps half of the signal."""
    efficiency = roc.efficiency.value
    return np.where(efficiency >= 0.5 - _SHARE_ROUNDING, efficiency + roc.leak.value, np.inf)


def cost_per_event(
    roc: Roc, signal_share: float, outcome_weights: Mapping[str, float] | None, kind: WeightKind | None
) -> Array:
    """The mean cost of an event. Gains count as negative costs."""
    if not isinstance(outcome_weights, Mapping) or kind is None:
        raise UnfoldError(
            f"objective='cost' needs outcome_weights by {labels.listed(_OUTCOMES)}, and kind: costs or gains"
        )
    cost_sign = -gain_sign(kind)
    weights = labels.ordered(outcome_weights, _OUTCOMES, "outcome_weights", missing=0)
    checks.cells(np.abs(weights), "outcome_weights", ("outcome", _OUTCOMES), most=checks.MAX_MAGNITUDE)
    tp, fn, fp, tn = cost_sign * weights
    of_signal = fn + (tp - fn) * roc.efficiency.value
    of_background = tn + (fp - tn) * roc.leak.value
    return signal_share * of_signal + (1 - signal_share) * of_background


def for_search(
    objective: Objective, roc: Roc, forecast: OnOffForecast, limits: Array, least: float, signal_events: float | None
) -> Array:
    """Any objective that suits a search for a rare signal. `least` test background events should pass the cut."""
    if objective == "median":
        return median(roc)
    losses = limits if objective == "limit" else discovery(forecast, limits, signal_events)
    return where_background_is_measured(losses, roc, least)


def where_background_is_measured(objective: Array, roc: Roc, min_background: float) -> Array:
    """Rule out the cuts that fewer than `min_background` test background events pass, unless they lose no signal."""
    passing, efficiency = roc.leak.passing, roc.efficiency.value
    tightest = np.argmax(passing >= min(min_background, passing.max()) - _ROUNDING)
    return np.where(efficiency >= efficiency[tightest], objective, np.inf)


def best_threshold(thresholds: Array, losses: Array) -> float:
    """The threshold with the lowest loss; of equals, the loosest."""
    loosest_first = losses[::-1]
    best = loosest_first.argmin()
    if not np.isfinite(loosest_first[best]):
        raise UnfoldError("no cut separates signal from background by more than the test set's error")
    return float(thresholds[::-1][best])


def require_high_signal(roc: Roc, signal: Hashable) -> None:
    """Refuse scores on which a cut from below selects the background."""
    if roc.area < 0.5:
        raise UnfoldError(f"{signal!r} scores no higher than the background; if low scores mean signal, negate them")
