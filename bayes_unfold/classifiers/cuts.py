"""Choosing a cut on a classifier's score."""

from collections.abc import Hashable, Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple, get_args

import numpy as np

from .._support import checks, labels
from .._support.arguments import checked
from .._support.display import Description, Result
from .._support.errors import UnfoldError
from .._support.types import Array, ByEvent, Seed
from ..limits.expected import ExpectedLimit, expected_limit
from ..response import counting
from ..response.binning import scores_of
from ..response.response import Response
from . import cut_objectives, display
from .costs import WeightKind
from .cut_objectives import Objective, OnOffForecast
from .roc import ScoredEvents

_BACKGROUND, _SIGNAL = 0, 1  # the classes of a cut's response
_PASSES = 1  # the outcome of the events that pass

MOST_HOLDOUT = 0.95
MIN_BACKGROUND = 5
"""With fewer test background events passing, a cut's background is too poorly known to choose by."""
_SPLIT_STREAM = 0x5B117
"""The split has random numbers of its own: labels simulated with the same seed must not line up with it."""


class Scan(NamedTuple):
    """Every distinct threshold, from tight to loose, on the events set aside for choosing.

    Attributes
    ----------
    thresholds : ndarray
        The lowest score that passes each cut.
    efficiency, false_positive_rate : ndarray
        The shares of the signal and of the background that pass.
    expected_limit : ndarray
        An approximate median limit, with both rates taken one sigma on their bad side.
    objective : ndarray
        What the choice minimised; infinite for a cut that was ruled out.
    """

    thresholds: Array
    efficiency: Array
    false_positive_rate: Array
    expected_limit: Array
    objective: Array


@dataclass(frozen=True, eq=False, repr=False)
class CutChoice(Result):
    """A cut on a score, as `choose_cut` gives it.

    Attributes
    ----------
    signal : name
        The class that the cut selects.
    objective : str
        What the cut was chosen for.
    threshold : float
        Events with a score at or above this pass.
    events : int
        The number of data events that the cut was chosen for.
    holdout : float
        The share of the test events that had no say in the choice.
    response : Response
        The cut as measured on those events, with the background first. Its `count` takes the data's scores.
    expected : ExpectedLimit
        The limit to expect with no signal.
    warnings : tuple of str
        Reasons to doubt the numbers.
    scan : Scan
        The `thresholds` tried, each with its `efficiency`, `false_positive_rate`, `expected_limit` and `objective`.

    Examples
    --------
    >>> import bayes_unfold as bu
    >>> true, scores = ["proton", "photon"] * 50, [0.2, 0.9] * 50
    >>> cut = bu.choose_cut(true=true, scores=scores, signal="photon", events=100)
    >>> cut.response.count([0.1, 0.5, 0.95]).tolist()
    [2, 1]
    """

    signal: Hashable
    objective: Objective
    threshold: float
    events: int
    holdout: float
    response: Response
    expected: ExpectedLimit
    warnings: tuple[str, ...]
    scan: Scan = field(repr=False)

    @property
    def efficiency(self) -> float:
        """The share of the signal that passes."""
        return float(self.response.matrix[_PASSES, _SIGNAL])

    @property
    def false_positive_rate(self) -> float:
        """The share of the background that passes."""
        return float(self.response.matrix[_PASSES, _BACKGROUND])

    def describe(self) -> Description:
        """The tables and notes that show this result."""
        return display.cut(self)

    def to_dict(self) -> dict[str, Any]:
        """The result as plain data for JSON, without the scan."""
        return super().to_dict() | {"efficiency": self.efficiency, "false_positive_rate": self.false_positive_rate}


@checked
def choose_cut(
    *,
    true: ByEvent,
    scores: ByEvent,
    signal: Hashable,
    events: int,
    objective: Objective = "limit",
    weights: ByEvent | None = None,
    level: float = 0.95,
    holdout: float = 0.5,
    min_background: float = MIN_BACKGROUND,
    signal_events: float | None = None,
    outcome_weights: Mapping[str, float] | None = None,
    kind: WeightKind | None = None,
    seed: Seed = 0,
) -> CutChoice:
    """The best cut on a classifier's score, and its response from events that had no say in the choice.

    Parameters
    ----------
    true, scores : array_like
        Each test event's true class, and its score. High scores mean signal.
    signal : name
        The class to select. All others are background.
    events : int
        The number of data events that the cut will face.
    objective : {"limit", "discovery", "median", "cost", "eq7"}
        The lowest expected limit, the highest significance, the signal's median score, the best total of
        `outcome_weights`, or the lowest Eq. 7.
    weights : array_like, optional
        Each test event's weight.
    level : float
        The level of the expected limit.
    holdout : float
        The random share of the test events that only measures the rates. With 0, all events do both jobs.
    min_background : float
        "limit" and "discovery" keep this many test background events passing, unless a tighter cut loses no signal.
    signal_events : float, optional
        The signal among the data. By default 2.5 times the best limit for "discovery", and the test set's share for
        "cost".
    outcome_weights : mapping, optional
        For "cost", the weight of each of "tp", "fn", "fp" and "tn"; 0 if left out.
    kind : {"costs", "gains"}, optional
        For "cost", whether a low or a high total is better.
    seed : int, optional
        Seeds the split of the test events.

    Returns
    -------
    CutChoice
        The `threshold`, its `response` and the `expected` limit.

    Examples
    --------
    >>> import bayes_unfold as bu
    >>> true, scores = ["proton", "photon"] * 50, [0.2, 0.9] * 50
    >>> cut = bu.choose_cut(true=true, scores=scores, signal="photon", events=100)
    >>> cut.threshold, cut.efficiency, cut.false_positive_rate
    (0.9, 1.0, 0.0)
    """
    checks.choice(objective, "objective", get_args(Objective.__value__))
    events = checks.whole(events, "events", 1)
    holdout = checks.number(holdout, "holdout", 0, MOST_HOLDOUT)
    min_background = checks.number(min_background, "min_background")
    if signal_events is not None:
        signal_events = checks.number(signal_events, "signal_events", 0, events, above=True)
    classes = _signal_and_backgrounds(true, signal)
    test_set = _scored_events(scores, classes.is_signal, weights)

    choosing, measuring = _split(test_set, holdout, seed)
    roc = choosing.roc()
    cut_objectives.require_high_signal(roc, signal)

    forecast = OnOffForecast.of(roc, events, holdout)
    limits = forecast.limit(level)
    if objective == "cost":
        share = test_set.signal_share() if signal_events is None else signal_events / events
        losses = events * cut_objectives.cost_per_event(roc, share, outcome_weights, kind)
    elif objective == "eq7":
        losses = cut_objectives.eq7(roc, events)
    else:
        losses = cut_objectives.for_search(objective, roc, forecast, limits, min_background, signal_events)
    threshold = cut_objectives.best_threshold(roc.thresholds, losses)

    response = measuring.response(threshold, classes.background, classes.signal)
    return CutChoice(
        signal=classes.signal,
        objective=objective,
        threshold=threshold,
        events=events,
        holdout=holdout,
        response=response,
        expected=expected_limit(response, events, classes.signal, level),
        warnings=_warnings(response, classes, holdout),
        scan=Scan(roc.thresholds, roc.efficiency.value, roc.leak.value, expected_limit=limits, objective=losses),
    )


class _Classes(NamedTuple):
    """Which events are signal, the names of the signal and the other classes, and the signal's own spellings."""

    is_signal: Array
    signal: Hashable
    backgrounds: list[Hashable]
    signal_spellings: list[Hashable]

    @property
    def background(self) -> Hashable:
        return self.backgrounds[0] if len(self.backgrounds) == 1 else f"not {self.signal}"


def _signal_and_backgrounds(true: ByEvent, signal: Hashable) -> _Classes:
    codes, found = counting.encode(true, "true")
    codes = codes.astype(np.intp, copy=False)
    used = [found[code] for code in np.flatnonzero(np.bincount(codes))]
    class_of = labels.unify(used)
    classes = tuple(dict.fromkeys(class_of[name] for name in used))
    signal = classes[labels.positions([signal], classes, "signal")[0]]
    spellings = [name for name in used if class_of[name] == signal]
    return _Classes(
        is_signal=np.any([codes == found.index(name) for name in spellings], axis=0),
        signal=signal,
        backgrounds=[name for name in classes if name != signal],
        signal_spellings=spellings,
    )


def _scored_events(scores: ByEvent, is_signal: Array, weights: ByEvent | None) -> ScoredEvents:
    values = scores_of(scores)
    if values.shape != is_signal.shape:
        raise UnfoldError(f"scores must have one value for each of {len(is_signal):,} events, not shape {values.shape}")
    checked_weights = counting.event_weights(weights, len(is_signal))
    if checked_weights is not None and not checked_weights.any():
        raise UnfoldError("weights is zero for every event")
    return ScoredEvents(values, is_signal, checked_weights)


def _split(test_set: ScoredEvents, holdout: float, seed: Seed) -> tuple[ScoredEvents, ScoredEvents]:
    """The events that choose the cut, and those that measure its rates."""
    rng = np.random.default_rng([checks.seed_number(seed), _SPLIT_STREAM])
    choosing = measuring = test_set
    if holdout:
        held_out = rng.random(len(test_set.scores), np.float32) < holdout
        choosing, measuring = test_set.select(np.flatnonzero(~held_out)), test_set.select(np.flatnonzero(held_out))
    if not (choosing.has_both_classes and measuring.has_both_classes):
        raise UnfoldError("too few signal or background events to both choose a cut and measure its rates")
    return choosing, measuring


def _warnings(response: Response, classes: _Classes, holdout: float) -> tuple[str, ...]:
    warnings = []
    if not holdout:
        warnings.append("The same events chose the cut and measured it, which biases limits and fakes excesses.")
    if len(classes.signal_spellings) > 1:
        warnings.append(f"{labels.listed(classes.signal_spellings)} are all taken as the signal.")
    if len(classes.backgrounds) > 1:
        warnings.append(f"{labels.listed(classes.backgrounds)} are pooled in the mix that the test set has.")
    if response.counts[_PASSES, _BACKGROUND] == 0:
        warnings.append("No test background passes this cut, so its background is bounded but not measured.")
    return tuple(warnings)
