"""Errors and limits to expect before any data exist, and the events that a target needs."""

import math
from collections.abc import Callable, Hashable
from dataclasses import replace
from typing import Literal

import numpy as np

from .._support import checks, labels
from .._support.arguments import checked
from .._support.errors import UnfoldError
from .._support.types import Array, ByName
from ..composition import linear, screening, stratified_draws
from ..composition.estimate import Estimate
from ..composition.inverse import invert_counts
from ..composition.posterior import Posterior
from ..composition.stratified_draws import FOR_UPPER_LIMIT
from ..limits.bayesian import BayesSettings
from ..limits.methods import checked_level, set_limit
from ..limits.search_data import SearchData
from ..response.response import Response
from . import population

_MOST_EVENTS = 1e11
"""A sample this large stands for an unlimited one."""
_SIZE_TOLERANCE = 1e-3  # relative, of the number of events needed
_LIMIT_PRECISION = 0.01  # the relative Monte Carlo error of a sampled limit
_LIMIT_DRAWS = 10_000  # give about that precision with direct draws


def _with_unseen_leaks(response: Response, composition: ByName) -> Response:
    """The response to plan with. An empty cell has no measured rate, but that does not make its rate 0.

    In each outcome, the empty cell that matters most is given the 68% upper limit of its count.
    """
    typical_weight = response.variances.sum(0) / response.counts.sum(0)
    may_leak = (response.counts == 0) & ~screening.screened(response.cells)
    effect = np.where(may_leak, response.composition(composition) / response.test_sizes, 0)
    worst = (effect > 0) & (np.arange(len(response.classes)) == effect.argmax(1, keepdims=True))
    unseen = np.where(worst, math.sqrt(linear.EMPTY_VARIANCE) * typical_weight, 0)
    return replace(response, counts=response.counts + unseen, variances=response.variances + unseen * typical_weight)


def _resized(response: Response, test_sizes: ByName) -> Response:
    """The same rates, as measured on `test_sizes` effective events of each class."""
    sizes = labels.broadcast(test_sizes, response.classes, "test_sizes")
    exact = sizes == np.inf
    for size in sizes[~exact].tolist():
        checks.number(size, "test_sizes", 1, checks.MAX_COUNT)
    factor = np.where(exact, 1, sizes * response.variances.sum(0) / response.counts.sum(0) ** 2)
    return replace(response, counts=response.counts * factor, variances=response.variances * factor, exact=exact)


def _typical_data(response: Response, composition: ByName, events: float) -> Array:
    return response.matrix @ response.composition(composition) * checks.number(events, "n_events", 1, checks.MAX_COUNT)


def _from_population(
    response: Response, joint: Array, events: float, test_sizes: ByName | None
) -> tuple[Response, Array]:
    """An audit or a random sample, and data, that both equal their expectation."""
    labelled = population.expected_labels(response, joint, test_sizes)
    observed = joint.sum(1) * checks.number(events, "n_events", 1, checks.MAX_COUNT)
    return replace(response, counts=labelled, variances=labelled), observed


@checked
def forecast(
    response: Response, composition: ByName | Posterior, n_events: float, *, test_sizes: ByName | None = None
) -> Estimate:
    """The closed form's errors for data that equal their expectation.

    Parameters
    ----------
    response : Response
        The rates and, without `test_sizes`, the test set to plan with.
    composition : list, mapping or Posterior
        The true shares of the classes or, for a test set sampled by predicted outcome, the posterior of the data.
    n_events : float
        The number of data events.
    test_sizes : number, list or mapping, optional
        Test events of each class, in place of the response's own; `math.inf` for exact rates. In each outcome, the
        empty cell that matters most then counts at its 68% upper limit. For a test set sampled by predicted outcome
        these are events of each outcome, and for a random sample one number in all.

    Returns
    -------
    Estimate
        The `errors` to expect, with their parts `data_errors` and `test_errors`.

    Examples
    --------
    >>> import bayes_unfold as bu
    >>> response = bu.Response.from_counts([[800, 100], [200, 900]], "predicted")
    >>> bu.forecast(response, [0.3, 0.7], 10_000).errors.round(4).tolist()
    [0.0128, 0.0128]
    >>> bu.forecast(response, [0.3, 0.7], 10_000, test_sizes=100_000).errors.round(4).tolist()
    [0.0067, 0.0067]
    """
    if response.sampled != "true":
        joint = population.joint_shares(response, composition)
        if test_sizes is not None:
            joint = population.with_unseen_labels(response, joint)
        planned, observed = _from_population(response, joint, n_events, test_sizes)
        return replace(invert_counts(planned, observed), method="Expected errors")
    composition = population.require_shares(composition)
    if test_sizes is not None:
        response = _resized(_with_unseen_leaks(response, composition), test_sizes)
    return replace(invert_counts(response, _typical_data(response, composition, n_events)), method="Expected errors")


@checked
def events_needed(
    response: Response,
    composition: ByName | Posterior,
    target: Hashable,
    *,
    vary: Literal["data", "test"],
    n_events: float | None = None,
    error: float | None = None,
    limit: float | None = None,
    level: float = 0.95,
) -> int:
    """How many data events, or test events per class, bring one class's error or limit down to a goal.

    The data are taken to equal their expectation. In each outcome, the empty test cell that matters most counts at
    its 68% upper limit. A goal that the other sample puts out of reach is an error.

    Parameters
    ----------
    response : Response
        The rates and, when the data vary, the test set to plan with.
    composition : list, mapping or Posterior
        The true shares of the classes or, for a test set sampled by predicted outcome, the posterior of the data.
    target : name
        The class that the goal is for.
    vary : {"data", "test"}
        The sample whose size is sought. Test events are counted as `forecast` counts `test_sizes`.
    n_events : float, optional
        The number of data events, which varying the test set needs.
    error, limit : float, optional
        The goal: either Q⁻¹'s error on the fraction, or the Bayesian upper limit on it.
    level : float
        The level of the limit.

    Returns
    -------
    int
        The number of events, to about 0.1%.

    Examples
    --------
    >>> import bayes_unfold as bu
    >>> response = bu.Response.from_counts([[800, 100], [200, 900]], "predicted", ["p", "Fe"])
    >>> round(bu.events_needed(response, [0.3, 0.7], "p", vary="data", error=0.02), -2)
    1600
    """
    b, level = response.index(target, "target"), checked_level(level)
    goal = _checked_goal(error, limit)
    if checks.choice(vary, "vary", ("data", "test")) == "test" and n_events is None:
        raise UnfoldError("vary='test' needs n_events")

    def typical(size: float) -> tuple[Response, Array]:
        """The test set and the data, if the sample that varies has this size."""
        events, test_size = (n_events or 0, size) if vary == "test" else (size, None)
        if response.sampled != "true":
            joint = population.with_unseen_labels(response, population.joint_shares(response, composition))
            return _from_population(response, joint, events, test_size)
        shares = population.require_shares(composition)
        trial = _with_unseen_leaks(response, shares)
        if test_size is not None:
            trial = _resized(trial, test_size)
        return trial, _typical_data(trial, shares, events)

    def reached_with(size: float) -> float:
        trial, observed = typical(size)
        if limit is None:
            return float(invert_counts(trial, observed).errors[b])
        if response.sampled != "true":
            rng = np.random.default_rng(0)
            draws = stratified_draws.draw_each_class(rng, trial.strata(observed), FOR_UPPER_LIMIT, _LIMIT_DRAWS)
            return float(np.quantile(draws.high[:, b], level))
        data = SearchData(trial, observed, b)
        return set_limit(data, BayesSettings.of(data, seed=0, precision=_LIMIT_PRECISION), level, "bayes").fraction

    best = reached_with(_MOST_EVENTS)
    if best > goal:
        other = "the test set" if vary == "data" else "the data"
        message = f"no number of {vary} events reaches {goal:g}: {other} alone would leave {best:.3g}"
        if ((response.counts == 0) & (typical(1)[0].counts > 0)).any():
            message += ". Empty test cells count at their 68% upper limit; to plan for a lower rate, give that rate"
        raise UnfoldError(message)
    return _smallest_size(reached_with, goal)


def _checked_goal(error: float | None, limit: float | None) -> float:
    if (error is None) == (limit is None):
        raise UnfoldError("give either error or limit")
    if limit is None:
        return checks.number(error, "error", 0, 1, above=True)
    return checks.number(limit, "limit", 0, 1, above=True)


def _smallest_size(reached_with: Callable[[float], float], goal: float) -> int:
    """Bisect on a logarithmic scale, to half an event or to `_SIZE_TOLERANCE`."""
    too_few, enough = 1.0, _MOST_EVENTS
    while enough - too_few > max(0.5, _SIZE_TOLERANCE * too_few):
        middle = math.sqrt(too_few * enough)
        if reached_with(middle) > goal:
            too_few = middle
        else:
            enough = middle
    return math.ceil(enough)
