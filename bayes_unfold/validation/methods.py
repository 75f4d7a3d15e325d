"""The methods that a validation can test, and how each is run on a toy.

Each calls the code that gives users their results, so that a validation never judges a copy.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from .._support import labels
from .._support.errors import UnfoldError
from .._support.numerics import on_simplex
from .._support.types import Array, ByName, Matrix
from ..composition import allowance, iteration, linear, presence, priors
from ..composition.allowance import PriorFree
from ..composition.fitting import maximise
from ..limits import methods as limit_methods
from ..limits import rare
from ..limits.bayesian import BayesSettings
from ..limits.excess import Significance
from ..limits.interval import interval_of
from ..limits.search_data import SearchData
from ..response.counting_experiment import Experiment
from ..response.response import Response
from ..samplers.driver import sample
from ..samplers.target import Target
from . import stratified_methods
from .report import QUANTILE_PROBABILITIES, Report
from .toys import StratifiedToyModel, ToyModel, Toys

type Estimator = Callable[[Response, Array], Any]
"""Takes (response, observed), and returns (fractions, errors) or a result with these attributes."""

TOY_ESS = 400
"""A toy's posterior needs fewer draws than a published one: its noise averages out over toys."""
_TOY_PRECISION = 0.03
"""The relative Monte Carlo error of a toy's sampled limit, which is larger than usual for the same reason."""


@dataclass(frozen=True, eq=False, kw_only=True)
class Setup:
    """The toys' model, and the settings of the methods. `signal` is the position of a class."""

    model: ToyModel
    level: float
    signal: int | None = None
    steps: int = 4
    prior: ByName | None = None
    response_prior: Matrix | None = None
    estimators: Mapping[str, Estimator] = field(default_factory=dict)


class Method(NamedTuple):
    """A method under test."""

    title: str
    """What a verdict calls it."""
    run: Callable[..., Report]
    """Takes (setup, toys) if `vectorised`, otherwise (setup, toy, seed)."""
    vectorised: bool = False
    realised: bool = False
    """Whether it claims to estimate the realised count rather than the expected one."""
    of_counts: bool = False
    """Whether it speaks of a count, so that its toys draw the number of events too."""


def available(setup: Setup) -> dict[str, Method]:
    """The methods that can serve this setup, in the order in which they are shown."""
    methods = _composition_methods(setup)
    if setup.signal is not None and isinstance(setup.model, StratifiedToyModel):
        methods["bayes"] = Method("The posterior's upper limit", stratified_methods.upper_limit)
    elif setup.signal is not None:
        methods |= _search_methods(setup)
    taken = [name for name in setup.estimators if name in methods]
    if taken:
        raise UnfoldError(f"estimators: {labels.listed(taken)} is the name of a built-in method")
    return methods | {name: Method(name, partial(_users_estimator, name=name)) for name in setup.estimators}


def _composition_methods(setup: Setup) -> dict[str, Method]:
    methods = {}
    if None not in setup.model.response.own_outcomes:
        methods["raw"] = Method("Raw counting", _raw, vectorised=True)
    if isinstance(setup.model, StratifiedToyModel):
        return methods | {
            "inverse": Method("The stratified estimate's error", stratified_methods.closed_form, vectorised=True),
            "posterior": Method("The posterior", stratified_methods.posterior),
        }
    return methods | {
        "inverse": Method("Q⁻¹'s error", _inverse, vectorised=True),
        "inverse-data-only": Method(
            "Q⁻¹'s error without the test set", partial(_inverse, with_test_set=False), vectorised=True
        ),
        "clipped": Method("Clipping (with Q⁻¹'s error)", partial(_inverse, clip=True), vectorised=True),
        "dagostini": Method(f"D'Agostini's error after {setup.steps} steps", _dagostini, vectorised=True),
        "fit": Method("The fit (with Q⁻¹'s error)", _fit),
        "posterior": Method("The posterior", _posterior),
    }


def _search_methods(setup: Setup) -> dict[str, Method]:
    data, methods = _typical_search(setup), {}
    if data.one_cut:
        eq7, eq6 = partial(_rare_estimate, full_error=False), partial(_rare_estimate, full_error=True)
        methods["eq7"] = Method(
            "The background-only error (Eq. 7)", eq7, vectorised=True, realised=True, of_counts=True
        )
        methods["eq6"] = Method("The rare-event estimate's full error (Eq. 6)", eq6, vectorised=True, of_counts=True)
    for name, limit in limit_methods.METHODS.items():
        if _serves(limit, data):
            methods[name] = Method(f"The {name} limit", partial(_upper_limit, method=name), of_counts=True)
    methods["interval"] = Method("The two-sided interval", _signal_interval, of_counts=True)
    methods["significance"] = Method("The significance", _significance)
    return methods


def _serves(limit: limit_methods.Method, data: SearchData) -> bool:
    """Whether the response has the form that a limit method needs. A toy may still fail for its own numbers."""
    if not limit.adds_candidates:
        return True
    return data.one_cut if limit.subtracts_background else data.candidate_outcome is not None


def _typical_search(setup: Setup) -> SearchData:
    """The search for the signal with the true response, in data that equal their expectation."""
    assert setup.signal is not None
    model = setup.model
    return SearchData(model.response, model.response.matrix @ model.composition * model.events, setup.signal)


def _raw(setup: Setup, toys: Toys) -> Report:
    events = setup.model.events
    shares = toys.observed[:, np.array(setup.model.response.own_outcomes)] / events
    return Report(estimate=shares, error=np.sqrt(shares * (1 - shares) / events))


def _inverse(setup: Setup, toys: Toys, with_test_set: bool = True, clip: bool = False) -> Report:
    solution = linear.solve(toys.cells, toys.observed)
    covariance = solution.data_covariance
    if with_test_set:
        covariance = covariance + solution.test_covariance
    fractions = on_simplex(solution.fractions) if clip else solution.fractions
    return Report(estimate=fractions, error=linear.errors(covariance))


def _dagostini(setup: Setup, toys: Toys) -> Report:
    count, classes = len(toys.observed), len(setup.model.composition)
    flat, report = np.full(classes, 1 / classes), Report()
    at_once = max(1, count // classes)  # the derivatives take a Q for each class
    for start in range(0, count, at_once):
        where = slice(start, start + at_once)
        part = toys.pick(where)
        fractions, data_covariance, test_covariance = iteration.iterate(part.cells, part.observed, flat, setup.steps)
        report.insert(where, Report(estimate=fractions, error=linear.errors(data_covariance + test_covariance)), count)
    return report


def _fit(setup: Setup, toy: Toys, seed: int) -> Report:
    error = _inverse(setup, toy).error
    return Report(estimate=maximise(toy.cells, toy.observed).fractions, error=error)


def _posterior(setup: Setup, toy: Toys, seed: int) -> Report:
    cells, observed = toy
    prior, response_prior = priors.for_composition(setup.model.response_of(toy), setup.prior, setup.response_prior)
    target = Target.of(cells, observed, prior, response_prior)
    chains, _ = sample(target, seed, "fast", TOY_ESS, keep_response=False, threads=False)
    draws = chains.fractions.reshape(-1, len(prior))
    report = Report(
        estimate=draws.mean(0),
        error=draws.std(0),
        presence_p=presence.p_values(cells, observed),
        quantiles=np.quantile(draws, QUANTILE_PROBABILITIES, axis=0).T,
    )
    if not priors.are_default(setup.prior, setup.response_prior):
        return report
    prior_free = PriorFree.of(cells, observed, maximise(cells, observed).fractions)
    for_priors = allowance.for_fractions(draws, prior_free)
    return replace(report, shift=np.asarray(for_priors.shift), extra_sd=np.asarray(for_priors.extra_sd))


def _rare_estimate(setup: Setup, toys: Toys, full_error: bool) -> Report:
    """Eq. 6 for the signal, and the rest of the events for the background."""
    typical, events = _typical_search(setup), setup.model.events
    assert typical.candidate_outcome is not None
    cuts = Experiment.of(toys.cells, toys.observed, typical.signal, typical.candidate_outcome)
    signal_count, eq7_error, budget = rare.estimate(cuts)
    background_count = toys.observed.sum(1) - signal_count
    counts = np.where(np.arange(2) == typical.signal, signal_count[:, None], background_count[:, None])
    error = budget.total if full_error else eq7_error
    return Report(estimate=counts / events, error=np.column_stack([error, error]) / events)


def _upper_limit(setup: Setup, toy: Toys, seed: int, method: str) -> Report:
    data = _search_data(setup, toy)
    limit = limit_methods.set_limit(data, _toy_settings(data, seed), setup.level, method)
    return Report(high=_for_signal(setup, limit.count / setup.model.events))


def _signal_interval(setup: Setup, toy: Toys, seed: int) -> Report:
    data, events = _search_data(setup, toy), setup.model.events
    low, high = interval_of(data, _toy_settings(data, seed), setup.level)
    return Report(low=_for_signal(setup, low / events), high=_for_signal(setup, high / events))


def _significance(setup: Setup, toy: Toys, seed: int) -> Report:
    return Report(presence_p=_for_signal(setup, Significance.of(_search_data(setup, toy)).p_value))


def _search_data(setup: Setup, toy: Toys) -> SearchData:
    assert setup.signal is not None
    return SearchData(setup.model.response_of(toy), toy.observed, setup.signal)


def _toy_settings(data: SearchData, seed: int) -> BayesSettings:
    return replace(BayesSettings.of(data, seed=seed, precision=_TOY_PRECISION), threads=False, count_only=True)


def _for_signal(setup: Setup, value: float) -> Array:
    """`value` for the signal, and NaN for the other classes."""
    return np.where(np.arange(len(setup.model.composition)) == setup.signal, value, np.nan)


def _users_estimator(setup: Setup, toy: Toys, seed: int, name: str) -> Report:
    response = setup.model.response_of(toy)
    try:
        result = setup.estimators[name](response, toy.observed.astype(np.int64))
        fractions, errors = (result.fractions, result.errors) if hasattr(result, "fractions") else result
    except Exception as error:  # whatever the caller's code raises is that toy's failure
        raise UnfoldError(f"{type(error).__name__}: {error}") from error
    return Report(
        estimate=labels.ordered(fractions, response.classes, "estimate"),
        error=labels.ordered(errors, response.classes, "error"),
    )
