"""Errors and limits to expect before any data exist, and the events that a target needs."""

import math
from collections.abc import Hashable
from dataclasses import replace
from typing import Any

import numpy as np

from .._support import checks, labels
from .._support.arguments import checked
from .._support.errors import UnfoldError
from .._support.types import Array
from ..composition import linear
from ..composition.closed_forms import Estimate, invert_counts
from ..limits.bayesian import BayesSettings
from ..limits.methods import checked_level, set_limit
from ..limits.search_data import SearchData
from ..response.response import Response

_MOST = 1e11


def _with_unseen_leaks(response: Response, composition: Any) -> Response:
    """The response to plan with. An empty cell has no measured rate, but that does not make its rate 0.

    In each outcome, the empty cell that matters most is given the 68% upper limit of its count.
    """
    typical_weight = response.variances.sum(0) / response.counts.sum(0)
    effect = (response.counts == 0) * response.composition(composition) / response.test_sizes
    worst = (effect > 0) & (np.arange(len(response.classes)) == effect.argmax(1, keepdims=True))
    unseen = worst * math.sqrt(linear.EMPTY_VARIANCE) * typical_weight
    return replace(response, counts=response.counts + unseen, variances=response.variances + unseen * typical_weight)


def _resized(response: Response, test_sizes: Any) -> Response:
    sizes = labels.broadcast(test_sizes, response.classes, "test_sizes")
    exact = sizes == np.inf
    for size in sizes[~exact].tolist():
        checks.number(size, "test_sizes", 1, checks.MAX_COUNT)
    factor = np.where(exact, 1, sizes * response.variances.sum(0) / response.counts.sum(0) ** 2)
    return replace(response, counts=response.counts * factor, variances=response.variances * factor, exact=exact)


def _typical_data(response: Response, composition: Any, events: float) -> Array:
    return response.matrix @ response.composition(composition) * checks.number(events, "n_events", 1, checks.MAX_COUNT)


@checked
def forecast(response: Response, composition: Any, n_events: float, *, test_sizes: Any = None) -> Estimate:
    """Q⁻¹'s errors for data that equal their expectation, with this test set or one of `test_sizes` per class."""
    response = response if test_sizes is None else _resized(_with_unseen_leaks(response, composition), test_sizes)
    return replace(invert_counts(response, _typical_data(response, composition, n_events)), method="Expected errors")


@checked
def events_needed(
    response: Response,
    composition: Any,
    target: Hashable,
    *,
    vary: str,
    n_events: float | None = None,
    error: float | None = None,
    limit: float | None = None,
    level: float = 0.95,
) -> int:
    """How many "data" events, or "test" events per class, bring the class `target` to a goal.

    The goal is an `error` on its fraction, or a Bayesian upper `limit` on it. Varying the test set needs `n_events`.
    """
    b, level = response.index(target, "target"), checked_level(level)
    if (error is None) == (limit is None):
        raise UnfoldError("give either error or limit")
    goal = checks.number(limit if error is None else error, "limit" if error is None else "error", 0, 1, above=True)
    if checks.choice(vary, "vary", ("data", "test")) == "test" and n_events is None:
        raise UnfoldError("vary='test' needs n_events")

    planned = _with_unseen_leaks(response, composition)

    def reached(size: float) -> float:
        trial = _resized(planned, size) if vary == "test" else planned
        observed = _typical_data(trial, composition, (n_events or 0) if vary == "test" else size)
        if limit is None:
            return float(invert_counts(trial, observed).errors[b])
        question = SearchData(trial, observed, b)
        return set_limit(question, BayesSettings.of(question, seed=0, precision=0.01), level, "bayes").fraction

    if (best := reached(_MOST)) > goal:
        other = "the test set" if vary == "data" else "the data"
        message = f"no number of {vary} events reaches {goal:g}: {other} alone would leave {best:.3g}"
        if not np.array_equal(planned.counts, response.counts):
            message += ". Empty test cells count at their 68% upper limit; to plan for a lower rate, give that rate"
        raise UnfoldError(message)
    low, high = 1.0, _MOST
    while high - low > max(0.5, 1e-3 * low):
        middle = math.sqrt(low * high)
        low, high = (middle, high) if reached(middle) > goal else (low, middle)
    return math.ceil(high)
