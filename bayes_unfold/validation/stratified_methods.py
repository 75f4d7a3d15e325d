"""How the methods for an audit or a random sample are run on a toy."""

from typing import TYPE_CHECKING

import numpy as np

from .._support.types import Array
from ..composition import linear, stratified, stratified_draws
from ..composition.stratified_draws import FOR_INTERVAL, FOR_UPPER_LIMIT
from ..response.strata import Strata
from .report import QUANTILE_PROBABILITIES, Report
from .toys import StratifiedToyModel, Toys

if TYPE_CHECKING:
    from .methods import Setup

_DRAWS = 1000
"""A toy needs fewer draws than a published result: its noise averages out over toys."""


def closed_form(setup: "Setup", toys: Toys) -> Report:
    """The stratified estimator and its errors."""
    solution = stratified.solve(_strata(setup, toys))
    return Report(estimate=solution.fractions, error=linear.errors(solution.data_covariance + solution.test_covariance))


def posterior(setup: "Setup", toy: Toys, seed: int) -> Report:
    """The posterior's mean and deviation, and the quantiles behind its default interval."""
    rng, strata = np.random.default_rng(seed), _strata(setup, toy)
    low = high = fractions = _fractions(rng, setup, strata)
    if setup.response_prior is None:
        low, high = stratified_draws.draw_each_class(rng, strata, FOR_INTERVAL[setup.model.response.sampled], _DRAWS)
    lower, upper = np.split(QUANTILE_PROBABILITIES, [len(QUANTILE_PROBABILITIES) // 2])
    return Report(
        estimate=fractions.mean(0),
        error=fractions.std(0),
        presence_p=stratified_draws.presence_p(strata),
        quantiles=np.vstack([np.quantile(low, lower, axis=0), np.quantile(high, upper, axis=0)]).T,
    )


def upper_limit(setup: "Setup", toy: Toys, seed: int) -> Report:
    """`Posterior.upper_limit` on the signal's fraction."""
    rng, strata = np.random.default_rng(seed), _strata(setup, toy)
    if setup.response_prior is None:
        draws = stratified_draws.draw_each_class(rng, strata, FOR_UPPER_LIMIT, _DRAWS).high
    else:
        draws = _fractions(rng, setup, strata)
    limits = np.quantile(draws, setup.level, axis=0)
    return Report(high=np.where(np.arange(len(limits)) == setup.signal, limits, np.nan))


def _strata(setup: "Setup", toys: Toys) -> Strata:
    assert isinstance(setup.model, StratifiedToyModel)
    return setup.model.strata(toys)


def _fractions(rng: np.random.Generator, setup: "Setup", strata: Strata) -> Array:
    pseudo_counts = stratified_draws.pseudo_counts(setup.model.response, None, setup.response_prior)
    return stratified_draws.draw_joint(rng, strata, pseudo_counts, _DRAWS).sum(1)
