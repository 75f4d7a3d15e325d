"""Posterior draws of the margins that the metrics are computed from."""

import numpy as np

from .._support import labels
from .._support.errors import UnfoldError
from .._support.types import Array
from ..composition.posterior import Posterior
from ..composition.stratified_draws import FOR_INTERVAL, draw_each_class
from ..composition.stratified_posterior import StratifiedPosterior
from ..response.cells import DrawnRates, draw_rates
from ..response.response import Response
from .metric_formulas import Margins

JEFFREYS = 0.5
"""The pseudo-count that Jeffreys' prior gives to each side of a rate."""


def from_test_set(
    rng: np.random.Generator, response: Response, shares: Array | None, *, pseudo_count: float, draws: int
) -> Margins:
    """Margins at `shares` of the classes, which may differ by draw. With None, the test set measures these too.

    Each class gains `pseudo_count` right predictions, and as many of one wrong outcome at random. Only filled cells
    are drawn, so many classes cost no more than their test events.
    """
    outcomes, classes = response.counts.shape
    recall, class_sizes = np.empty((draws, classes)), np.empty((draws, classes))
    predicted = np.zeros((outcomes, draws))
    for b, own_outcome in enumerate(np.array(response.own_outcomes)):
        filled = np.union1d(np.flatnonzero(response.counts[:, b]), own_outcome)
        is_own = filled == own_outcome
        column = _draw_column(rng, response, b, filled, is_own, pseudo_count, draws)
        wrong_outcome = (own_outcome + rng.integers(1, outcomes, draws)) % outcomes

        typical_weight = response.variances[:, b].sum() / response.counts[:, b].sum()  # the unit of `Cells.weight`
        class_size = typical_weight * column.total if shares is None else shares[..., b]
        recall[:, b] = column.rates[is_own.argmax()]
        class_sizes[:, b] = class_size
        for outcome, rates in zip(filled, column.rates, strict=True):  # row by row, which spares copies of them all
            predicted[outcome] += rates * class_size
        predicted[wrong_outcome, np.arange(draws)] += column.elsewhere * class_size
    events = class_sizes.sum(1, keepdims=True)
    return Margins(recall=recall, share=class_sizes / events, predicted=predicted.T / events)


def _draw_column(
    rng: np.random.Generator, response: Response, b: int, filled: Array, is_own: Array, pseudo_count: float, draws: int
) -> DrawnRates:
    """Class b's rates (outcome, draw) in the outcomes `filled`."""
    size = len(filled), draws
    if response.exact[b]:
        rates = response.counts[filled, b, None] / response.counts[:, b].sum()
        return DrawnRates(rates=np.broadcast_to(rates, size), elsewhere=np.zeros(draws), total=np.ones(draws))
    shapes = response.cells.size[filled, b] + np.where(is_own, pseudo_count, 0)
    weights = response.cells.weight[filled, b]
    return draw_rates(rng, shapes[:, None], weights[:, None], size=size, axis=0, pseudo_count_elsewhere=pseudo_count)


def from_posterior(rng: np.random.Generator, response: Response, posterior: Posterior) -> Margins:
    """Margins at each of a posterior's draws of the composition."""
    order = labels.positions(response.classes, posterior.classes, "composition")
    if len(order) != len(posterior.classes):
        raise UnfoldError("composition is a posterior over other classes than the response has")
    shares = posterior.selected_draws.reshape(-1, len(order))[:, order]
    if not posterior.response.has_same_table(response):
        return from_test_set(rng, response, shares, pseudo_count=JEFFREYS, draws=len(shares))
    # More leak means less signal, so Q and the composition must come from the same draws.
    q = posterior.response_draws.reshape(-1, *response.counts.shape)
    recall = q[:, np.array(response.own_outcomes), np.arange(len(order))].astype(float)
    return Margins(recall=recall, share=shares, predicted=np.einsum("dab,db->da", q, shares))


def with_cautious_misses(rng: np.random.Generator, posterior: StratifiedPosterior, margins: Margins) -> Margins:
    """A stratified posterior's `margins`, with each class's missed events drawn as its default interval draws them.

    The joint draws' thin prior would overlook events that a large outcome hides. These serve one class at a time.
    """
    response, draws = posterior.response, len(margins.share)
    is_miss = np.arange(len(response.outcomes))[:, None] != np.array(response.own_outcomes)
    low, high = draw_each_class(rng, posterior.strata, FOR_INTERVAL[response.sampled], draws, counted=is_miss)
    found = np.maximum(margins.recall * margins.share, np.finfo(float).tiny)
    share = np.minimum(found + np.where(rng.random((draws, 1)) < 0.5, low, high), 1)
    return Margins(recall=found / share, share=share, predicted=margins.predicted)
