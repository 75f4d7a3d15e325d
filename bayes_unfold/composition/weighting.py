"""Summing the weights of the data's events, and fitting them to a response."""

import numpy as np

from .._support import checks, labels
from .._support.arguments import checked
from .._support.errors import UnfoldError
from .._support.types import Array, ByEvent, ByName
from ..response import counting
from ..response.binning import scores_of
from ..response.response import Response
from ..response.weighted import EffectiveCounts, WeightedCounts


@checked
def weighted_counts(
    response: Response,
    predictions: ByEvent | None = None,
    weights: ByEvent | None = None,
    *,
    sums: ByName | None = None,
    squares: ByName | None = None,
) -> WeightedCounts:
    """Weighted data, to pass as `observed` to `unfold`, `invert`, `fit` or `compare`, or as one of several groups.

    Give either `predictions` and `weights`, or `sums` and `squares`. Events are taken to be sampled independently.

    Parameters
    ----------
    response : Response
        It names the outcomes and, if it was made from scores, bins them.
    predictions : list, array or column, optional
        Each event's predicted label, or its score if the response bins scores.
    weights : list, array or column, optional
        Each event's weight, on any scale. It says how much of the population the event stands for.
    sums, squares : array_like or mapping, optional
        The summed weights and the summed squared weights of each outcome.

    Returns
    -------
    WeightedCounts

    Examples
    --------
    >>> import bayes_unfold as bu
    >>> response = bu.Response.from_counts([[800, 100], [200, 900]], rows="predicted", classes=["p", "Fe"])
    >>> observed = bu.weighted_counts(response, ["p"] * 62 + ["Fe"] * 69, [50] * 62 + [100] * 69)
    >>> bu.invert(response, observed).fractions.round(3)
    array([0.3, 0.7])
    """
    outcomes = response.outcomes
    if predictions is not None and weights is not None and sums is None and squares is None:
        positions = outcome_positions(response, predictions)
        values = data_weights(weights, len(positions))
        return WeightedCounts(
            outcomes, np.bincount(positions, values, len(outcomes)), np.bincount(positions, values**2, len(outcomes))
        )
    if predictions is None and weights is None and sums is not None and squares is not None:
        return WeightedCounts(
            outcomes,
            labels.ordered(sums, outcomes, "sums", missing=0),
            labels.ordered(squares, outcomes, "squares", missing=0),
        )
    raise UnfoldError("weighted_counts needs either predictions and weights, or sums and squares")


def outcome_positions(response: Response, predictions: ByEvent) -> Array:
    """Each event's outcome, as a position among the response's."""
    if response.bins is not None:
        return response.bins.assign(scores_of(predictions))
    return counting.positions(predictions, response.outcomes, "predictions")


def data_weights(weights: ByEvent, events: int) -> Array:
    """A finite weight of 0 or more for each event."""
    values = np.asarray(counting.event_weights(weights, events))
    checks.cells(values, "weights", ("event", range(events)), most=checks.MAX_MAGNITUDE)
    return values


def aligned(response: Response, observed: WeightedCounts) -> WeightedCounts:
    """What `Response.align` is to plain counts."""
    response.require_sampled_by_class("Weighted data")
    observed = observed.in_order(response.outcomes)
    response.align((observed.sums > 0).astype(float))  # refuses no events, and events that the response never gives
    return observed


def effective_counts(response: Response, observed: ByName | WeightedCounts) -> EffectiveCounts:
    """Checked data, plain or weighted, as a whole number of events in each outcome."""
    if isinstance(observed, WeightedCounts):
        return aligned(response, observed).effective.whole()
    return EffectiveCounts(response.align(observed), np.ones(len(response.outcomes)))
