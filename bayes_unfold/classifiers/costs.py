"""Weighted outcomes: a classifier's total cost or gain, and the best decision for each outcome."""

from collections.abc import Hashable
from typing import Literal, get_args

import numpy as np

from .._support import checks
from .._support.arguments import checked
from .._support.errors import MethodError, UnfoldError
from .._support.types import Array, ByName, Matrix, Names, Rows, Seed
from ..composition.posterior import Posterior
from ..composition.stratified_posterior import StratifiedPosterior
from ..response.cells import draw_rates
from ..response.response import Response
from ..response.tables import cost_matrix
from .metric_draws import JEFFREYS
from .metrics import Metric, with_interval

type WeightKind = Literal["costs", "gains"]

DRAWS = 10_000
"""These give the probability that one classifier beats another to 0.005 or better."""
_CELLS_PER_BLOCK = 200
"""The draws are split into one more block for every so many cells, which bounds the memory that they take."""


@checked
def total_weight(response: Response, weights: Matrix, rows: Rows) -> float:
    """Σ weight × count over the test set.

    Parameters
    ----------
    response : Response
        The test set. Exact rates have no counts; use `expected_weight` for them.
    weights : matrix
        The cost or gain of one event in each cell of the confusion matrix.
    rows : {"predicted", "true"}
        What the rows of `weights` are.

    Returns
    -------
    float
        The total cost or gain.

    Examples
    --------
    >>> import bayes_unfold as bu
    >>> response = bu.Response.from_counts([[500, 200], [0, 300]], "predicted", ["churn", "stay"])
    >>> bu.total_weight(response, [[99, -1], [0, 0]], rows="predicted")
    49300.0
    """
    _require_counts(response)
    if response.sampled == "predicted":
        raise MethodError(
            "a test set sampled by predicted outcome is no likeness of the data, so its own total means nothing; use "
            "expected_weight with the posterior as composition"
        )
    return float((weight_matrix(weights, rows, response.classes, response.outcomes) * response.counts).sum())


@checked
def expected_weight(
    response: Response,
    weights: Matrix,
    rows: Rows,
    *,
    composition: ByName | Posterior | None = None,
    events: float | None = None,
    level: float = 0.95,
    seed: Seed = 0,
) -> Metric:
    """The expected Σ weight × count, with the interval that the finite test set leaves.

    Parameters
    ----------
    response : Response
        The test set.
    weights : matrix
        The cost or gain of one event in each cell of the confusion matrix.
    rows : {"predicted", "true"}
        What the rows of `weights` are.
    composition : list, mapping or Posterior, optional
        The shares of the classes in the sample to be classified; by default the test set's, with their error if it is
        a random sample. A test set sampled by predicted outcome needs its own posterior here; a random one may.
    events : float, optional
        The size of that sample; by default the test set's, or that of a posterior's data.
    level : float
        The probability that the interval holds.
    seed : int, optional
        Seeds the draws behind the interval.

    Returns
    -------
    Metric
        The total's `value`, and the `low` and `high` ends of its interval.

    Examples
    --------
    >>> import bayes_unfold as bu
    >>> response = bu.Response.from_counts([[500, 200], [0, 300]], "predicted", ["churn", "stay"])
    >>> gain = bu.expected_weight(response, [[99, -1], [0, 0]], "predicted", composition=[1, 9], events=100)
    >>> round(gain.value)
    954
    """
    matrix = weight_matrix(weights, rows, response.classes, response.outcomes)
    if isinstance(composition, Posterior):
        return _weight_at_posterior(response, matrix, composition, events, level)
    rng = np.random.default_rng(checks.seed_number(seed))
    drawn_sizes = sizes = class_sizes(response, composition, events)
    value = measured_total(response, matrix, sizes)
    if response.sampled == "random" and composition is None:
        drawn_sizes = sizes.sum() * _draw_shares(rng, response).T
    return with_interval(value, draw_totals(rng, response, matrix, drawn_sizes), level)


def _weight_at_posterior(
    response: Response, weights: Array, posterior: Posterior, events: float | None, level: float
) -> Metric:
    if response.sampled == "true":
        raise UnfoldError("for a test set sampled by true class, give composition as shares, such as posterior.mean")
    joint = StratifiedPosterior.of(response, posterior).strata.joint
    total = posterior.observed.sum() if events is None else _checked_events(events)
    draws = np.einsum("ab,cdab,cdb->cd", weights, posterior.response_draws, posterior.selected_draws).ravel()
    return with_interval(total * (weights * joint).sum(), total * draws, level)


def _draw_shares(rng: np.random.Generator, response: Response) -> Array:
    """Draws (draw, class) of the composition, from the labels of a random sample."""
    sizes = response.test_sizes
    return draw_rates(rng, sizes, response.counts.sum(0) / sizes, size=(DRAWS, len(sizes)), axis=1).rates


@checked
def best_decisions(
    response: Response, weights: Matrix, rows: Rows, kind: WeightKind, *, composition: ByName | None = None
) -> dict[Hashable, Hashable | None]:
    """For each outcome, the class to decide on for the best expected weight.

    Parameters
    ----------
    response : Response
        The test set.
    weights : matrix
        Class by class, with the decision in the place of the prediction.
    rows : {"predicted", "true"}
        What the rows of `weights` are.
    kind : {"costs", "gains"}
        Whether a low or a high total is better.
    composition : list or mapping, optional
        The shares of the classes in the sample to be decided on; by default the test set's or, if that was drawn from
        the data's population, the population's.

    Returns
    -------
    dict
        A class for each outcome, or None if no test event has that outcome.

    Examples
    --------
    If a missed illness costs 20 times as much as a false alarm, it pays to treat everyone.

    >>> import bayes_unfold as bu
    >>> response = bu.Response.from_counts([[80, 10], [20, 90]], "predicted", ["sick", "well"])
    >>> bu.best_decisions(response, [[0, 1], [20, 0]], "predicted", "costs")
    {'sick': 'sick', 'well': 'sick'}
    """
    sign = gain_sign(kind)
    gains = sign * weight_matrix(weights, rows, response.classes, response.classes)
    if response.sampled != "true" and composition is None:
        joint = response.counts  # a decision needs only the mix within its own outcome
    else:
        joint = response.matrix * class_sizes(response, composition, events=1)
    best = (joint @ gains.T).argmax(1)
    return {name: response.classes[best[a]] if joint[a].any() else None for a, name in enumerate(response.outcomes)}


def gain_sign(kind: WeightKind) -> int:
    """The factor that turns weights of this kind into gains."""
    return 1 if checks.choice(kind, "kind", get_args(WeightKind.__value__)) == "gains" else -1


def weight_matrix(weights: Matrix, rows: Rows, classes: Names, outcomes: Names) -> Array:
    """Checked weights (outcome, class)."""
    matrix = cost_matrix(weights, rows, classes, outcomes)
    checks.cells(np.abs(matrix), "weights", ("predicted", outcomes), ("true", classes), most=checks.MAX_MAGNITUDE)
    return matrix


def class_sizes(response: Response, composition: ByName | None, events: float | None) -> Array:
    """Events of each class in the sample to be weighed. The test set supplies what is not given."""
    if composition is None or events is None:
        _require_counts(response)
    total = response.counts.sum() if events is None else _checked_events(events)
    return total * response.composition(response.counts.sum(0) if composition is None else composition)


def _checked_events(events: float) -> float:
    return checks.number(events, "events", 0, checks.MAX_MAGNITUDE, above=True)


def _require_counts(response: Response) -> None:
    if response.exact.any():
        raise UnfoldError("exact rates have no counts to weigh; use expected_weight with composition and events")


def measured_total(response: Response, weights: Array, sizes: Array) -> float:
    """The total weight at the measured rates, for `sizes` events of each class."""
    return float((weights * response.matrix * sizes).sum())


def draw_totals(rng: np.random.Generator, response: Response, weights: Array, sizes: Array) -> Array:
    """Posterior draws of the total weight, for `sizes` events of each class: (class,) or (class, draw)."""
    totals, cells = np.zeros(DRAWS), response.cells
    for b, size in enumerate(sizes):
        if response.exact[b]:
            totals += size * (weights[:, b] @ response.matrix[:, b])
        else:
            filled = response.counts[:, b] > 0
            means = draw_means(
                rng, cells.size[filled, b], cells.weight[filled, b], weights[filled, b, None], possible=weights[:, b]
            )
            totals += size * means[:, 0]
    return totals


def draw_means(
    rng: np.random.Generator, cell_sizes: Array, cell_weights: Array | float, values: Array, *, possible: Array
) -> Array:
    """Posterior draws (draw, classifier) of the mean of `values` (cell, classifier) over one class's events.

    Half a pseudo-event, with a value at random from `possible`, keeps unseen mistakes in the picture.
    """
    cells, classifiers = values.shape
    block_edges = np.linspace(0, DRAWS, 2 + cells // _CELLS_PER_BLOCK).astype(int)
    means = []
    for draws in np.diff(block_edges):
        column = draw_rates(rng, cell_sizes, cell_weights, size=(draws, cells), axis=1, pseudo_count_elsewhere=JEFFREYS)
        unseen_values = rng.choice(possible, (draws, classifiers))
        means.append(column.rates @ values + column.elsewhere[:, None] * unseen_values)
    return np.vstack(means)
