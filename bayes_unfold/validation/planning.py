"""Errors and limits to expect before any data exist, and the events that a target needs."""

import math
from collections.abc import Hashable
from dataclasses import replace
from typing import Any

import numpy as np

from .. import checks, labels
from ..checks import Array
from ..closed_forms import Estimate, invert_counts
from ..errors import UnfoldError
from ..limits.bayesian import Settings, signal_posterior
from ..limits.question import Question
from ..response import Response, require_response

_MOST = 1e11


def _resized(response: Response, test_sizes: Any) -> Response:
    sizes = labels.broadcast(test_sizes, response.classes, "test_sizes")
    exact = sizes == np.inf
    for size in sizes[~exact].tolist():
        checks.number(size, "test_sizes", 1, checks.MAX_COUNT)
    factor = np.where(exact, 1, sizes * response.variances.sum(0) / response.counts.sum(0) ** 2)
    return replace(response, counts=response.counts * factor, variances=response.variances * factor, exact=exact)


def _typical_data(response: Response, composition: Any, events: float) -> Array:
    return response.matrix @ response.composition(composition) * checks.number(events, "n_events", 1, checks.MAX_COUNT)


def forecast(response: Response, composition: Any, n_events: float, *, test_sizes: Any = None) -> Estimate:
    """Q⁻¹'s errors for data that equal their expectation, with this test set or one of `test_sizes` per class."""
    require_response(response)
    response = response if test_sizes is None else _resized(response, test_sizes)
    return replace(invert_counts(response, _typical_data(response, composition, n_events)), method="Expected errors")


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
    require_response(response)
    b, level = response.index(target, "target"), checks.level(level)
    if (error is None) == (limit is None):
        raise UnfoldError("give either error or limit")
    goal = checks.number(limit if error is None else error, "limit" if error is None else "error", 0, 1, above=True)
    if checks.choice(vary, "vary", ("data", "test")) == "test" and n_events is None:
        raise UnfoldError("vary='test' needs n_events")

    def reached(size: float) -> float:
        trial = _resized(response, size) if vary == "test" else response
        observed = _typical_data(trial, composition, (n_events or 0) if vary == "test" else size)
        if limit is None:
            return float(invert_counts(trial, observed).errors[b])
        question = Question(trial, observed, b)
        return signal_posterior(question, Settings.of(question, seed=0, precision=0.01), level)[0].quantile(level)

    if (best := reached(_MOST)) > goal:
        other = "the test set" if vary == "data" else "the data"
        raise UnfoldError(f"no number of {vary} events reaches {goal:g}: {other} alone would leave {best:.3g}")
    low, high = 1.0, _MOST
    while high - low > max(0.5, 1e-3 * low):
        middle = math.sqrt(low * high)
        low, high = (middle, high) if reached(middle) > goal else (low, middle)
    return math.ceil(high)
