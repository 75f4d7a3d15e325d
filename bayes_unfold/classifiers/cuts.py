"""Choosing a cut on a classifier's score."""

from collections.abc import Hashable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import numpy as np
from scipy import special

from .._support import checks, labels
from .._support.arguments import checked
from .._support.display import Result, Table, format_number, percent
from .._support.errors import UnfoldError
from .._support.types import Array, Seed
from ..limits import rare
from ..limits.expected import ExpectedLimit, expected_limit
from ..response import counting
from ..response.binning import ScoreBins, scores_of
from ..response.counting_experiment import Rate
from ..response.response import Response
from .costs import KINDS

OBJECTIVES = ("limit", "eq7", "discovery", "cost")
OUTCOMES = ("tp", "fn", "fp", "tn")
_NEEDS_POSITIVE_SUMS = "the weights of the signal, and of the background, must have a positive sum"


class Scan(NamedTuple):
    """Every distinct threshold, from tight to loose, on the events set aside for choosing."""

    thresholds: Array
    efficiency: Array
    false_positive_rate: Array
    expected_limit: Array
    objective: Array


@dataclass(frozen=True, eq=False, repr=False)
class CutChoice(Result):
    """Events with a score at or above `threshold` pass. `response` comes from events that had no say in the choice."""

    signal: Hashable
    objective: str
    threshold: float
    events: int
    holdout: float
    response: Response
    expected: ExpectedLimit
    warnings: tuple[str, ...]
    scan: Scan = field(repr=False)

    @property
    def efficiency(self) -> float:
        return float(self.response.matrix[1, 1])

    @property
    def false_positive_rate(self) -> float:
        return float(self.response.matrix[1, 0])

    def tables(self) -> list[Table]:
        passing, sizes = self.response.effective_counts[1], self.response.test_sizes
        rows = [
            [name, self.response.matrix[1, b], f"{format_number(passing[b])} of {format_number(sizes[b])}"]
            for b, name in ((1, "efficiency"), (0, "false-positive rate"))
        ]
        title = f"Cut for {self.signal}, by {self.objective}: score ≥ {self.threshold!r}"
        return [Table(title, ["rate", "value", "test events passing"], rows), *self.expected.tables()]

    def notes(self) -> list[str]:
        split = f" The rates come from {percent(self.holdout)} of the test events, which had no say in the choice."
        return [f"For {self.events:,} data events." + split * (self.holdout > 0)]

    def to_dict(self) -> dict[str, Any]:
        return super().to_dict() | {"efficiency": self.efficiency, "false_positive_rate": self.false_positive_rate}


@checked
def choose_cut(
    *,
    true: Any,
    scores: Any,
    signal: Hashable,
    events: int,
    objective: str = "limit",
    weights: Any = None,
    level: float = 0.95,
    holdout: float = 0.5,
    min_background: float = 5,
    signal_events: float | None = None,
    outcome_weights: Mapping[str, float] | None = None,
    kind: str | None = None,
    seed: Seed = 0,
) -> CutChoice:
    """The best cut on `scores` (high for signal) for data of `events` events. All other classes are background.

    `objective` is "limit", "eq7", "discovery" (of `signal_events`) or "cost" (`outcome_weights` by "tp", "fn", "fp"
    and "tn", with `kind` "costs" or "gains"). A random share `holdout` of the events only measures the rates.
    "limit" and "discovery" keep at least `min_background` test background events passing.
    """
    checks.choice(objective, "objective", OBJECTIVES)
    events = checks.whole(events, "events", 1)
    holdout, min_background = (
        checks.number(holdout, "holdout", 0, 0.95),
        checks.number(min_background, "min_background"),
    )
    codes, names = counting.encode(true, "true")
    position = labels.positions([signal], tuple(names), "signal")[0]
    is_signal, values = codes == position, scores_of(scores)
    if values.shape != is_signal.shape:
        raise UnfoldError(f"scores must have one value for each of {len(codes):,} events, not shape {values.shape}")
    weights = counting.event_weights(weights, len(codes))
    if weights is not None and not weights.any():
        raise UnfoldError("weights is zero for every event")

    # A stream of its own: simulated labels drawn with the same seed must not line up with the split.
    held = np.random.default_rng([checks.seed_number(seed), 0x5B117]).random(len(codes), np.float32) < holdout
    choosing, measuring = np.flatnonzero(~held), np.flatnonzero(held) if holdout else slice(None)
    if any(part.all() or not part.any() for part in (is_signal[choosing], is_signal[measuring])):
        raise UnfoldError("too few signal or background events to both choose a cut and measure its rates")
    thresholds, efficiency, leak = _rates(values, is_signal, weights, choosing)
    if np.trapezoid(efficiency.value, leak.value) + efficiency.value[0] * leak.value[0] / 2 < 0.5:
        raise UnfoldError(f"{signal!r} scores no higher than the background; if low scores mean signal, negate them")

    forecast = _Forecast.of(efficiency, leak, events, holdout / (1 - holdout) if holdout else 1)
    limits = forecast.limit(level)
    if signal_events is not None:
        checks.number(signal_events, "signal_events", 0, events, above=True)
    if objective == "cost":
        share = _signal_share(is_signal, weights) if signal_events is None else signal_events / events
        merit = events * _cost(efficiency.value, leak.value, share, outcome_weights, kind)
    elif objective == "eq7":
        with np.errstate(divide="ignore", invalid="ignore"):
            merit = np.where(efficiency.value > 0, rare.background_error(leak.value, efficiency.value, events), np.inf)
    else:
        merit = limits if objective == "limit" else -forecast.significance(signal_events or 2.5 * limits.min())
        # Past the last well-measured cut, allow only those that lose no more signal.
        tightest = np.argmax(leak.passing >= min(min_background, leak.passing.max()) - 1e-6)
        merit = np.where(efficiency.value >= efficiency.value[tightest], merit, np.inf)
    best = len(merit) - 1 - int(merit[::-1].argmin())  # of equals, the loosest
    if not np.isfinite(merit[best]):
        raise UnfoldError("no cut separates signal from background by more than the test set's error")

    others = [names[i] for i in np.flatnonzero(np.bincount(codes.astype(np.intp, copy=False))) if i != position]
    classes = [others[0] if len(others) == 1 else f"not {names[position]}", names[position]]
    response = _measure(values, is_signal, weights, measuring, thresholds[best], classes)
    warnings = []
    if not holdout:
        warnings.append("The same events chose the cut and measured it, which biases limits and fakes excesses.")
    if len(others) > 1:
        warnings.append(f"{labels.listed(others)} are pooled in the mix that the test set has.")
    if response.counts[1, 0] == 0:
        warnings.append("No test background passes this cut, so its background is bounded but not measured.")
    expected = expected_limit(response, events, classes[1], level)
    scan = Scan(thresholds, efficiency.value, leak.value, limits, merit)
    return CutChoice(
        classes[1], objective, float(thresholds[best]), events, holdout, response, expected, tuple(warnings), scan
    )


def _signal_share(is_signal: Array, weights: Array | None) -> float:
    if weights is None:
        return float(is_signal.mean())
    scaled = weights / np.abs(weights).max()
    signal, background = scaled[is_signal].sum(), scaled[~is_signal].sum()
    if min(signal, background) <= 0:
        raise UnfoldError(_NEEDS_POSITIVE_SUMS)
    return float(signal / (signal + background))


def _measure(
    scores: Array, is_signal: Array, weights: Array | None, part: Array | slice, threshold: float, classes: list[Any]
) -> Response:
    """The response of a cut on the events `part`, which bins the data's scores the same way."""
    own_weights = None if weights is None else weights[part]
    table = counting.weighted_table(scores[part] >= threshold, is_signal[part], (2, 2), own_weights)
    return replace(Response.from_table(*table, classes, classes, classes), bins=ScoreBins((np.array([threshold]),)))


def _rates(scores: Array, is_signal: Array, weights: Array | None, part: Array) -> tuple[Array, Rate, Rate]:
    """Each distinct score of the events `part`, descending, and the signal's and background's rates at or above it."""
    order = part[np.argsort(scores[part])[::-1]]
    ordered, kinds = scores[order], is_signal[order]
    last = np.flatnonzero(np.append(ordered[1:] != ordered[:-1], True))  # tied events pass or fail together

    def rate(member: Array) -> Rate:
        if weights is None:
            passing = np.cumsum(member, dtype=float)[last]
            return Rate.measured(passing, passing[-1])
        own = np.where(member, weights[order], 0) / np.abs(weights).max()
        sums, squares = np.cumsum(own)[last], np.cumsum(own**2)[last]
        if sums[-1] <= 0:
            raise UnfoldError(_NEEDS_POSITIVE_SUMS)
        passed = np.clip(sums, 0, sums[-1])
        return Rate.weighted(passed, squares, sums[-1] - passed, squares[-1] - squares)

    return ordered[last], rate(kinds), rate(~kinds)


class _Forecast(NamedTuple):
    """What each cut would give in the data, with the rates taken one sigma on their bad side."""

    background: Array
    tau: Array
    gain: Array

    @classmethod
    def of(cls, efficiency: Rate, leak: Rate, events: int, measured_per_chosen: float) -> "_Forecast":
        failing = 1 - leak.value
        upper = leak.value + (failing + np.sqrt((leak.passing + 0.75) * failing)) / leak.tested
        lower = efficiency.value - np.sqrt(efficiency.value * (1 - efficiency.value) / efficiency.tested)
        return cls(events * upper, leak.tested * measured_per_chosen / events, np.maximum(lower - upper, 0))

    def limit(self, level: float) -> Array:
        """The median Bayesian limit, exact with no background and with much, and within about 10% between."""
        empty, z = -np.log1p(-level), special.ndtri((1 + level) / 2)
        with np.errstate(divide="ignore"):
            return (empty / 3 + np.sqrt((2 * empty / 3) ** 2 + z**2 * self.background * (1 + 1 / self.tau))) / self.gain

    def significance(self, signal_events: float) -> Array:
        """Li and Ma's significance of the expected counts."""
        on, off = self.background + self.gain * min(signal_events, 1e30), self.background * self.tau
        pooled = (on + off) / (1 + self.tau)
        z = np.sqrt(2 * np.maximum(on * np.log(on / pooled) + off * np.log(self.background / pooled), 0))
        return np.where(self.gain > 0, z, -np.inf)


def _cost(efficiency: Array, leak: Array, share: float, weights: Mapping[str, float] | None, kind: str | None) -> Array:
    if not isinstance(weights, Mapping) or kind is None:
        raise UnfoldError(
            f"objective='cost' needs outcome_weights by {labels.listed(OUTCOMES)}, and kind: costs or gains"
        )
    sign = 1 if checks.choice(kind, "kind", KINDS) == "costs" else -1
    values = labels.ordered(weights, OUTCOMES, "outcome_weights", missing=0)
    checks.cells(np.abs(values), "outcome_weights", ("outcome", OUTCOMES), most=checks.MAX_MAGNITUDE)
    tp, fn, fp, tn = sign * values
    return share * (fn + (tp - fn) * efficiency) + (1 - share) * (tn + (fp - tn) * leak)
