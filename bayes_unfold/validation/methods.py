"""What each method reports on a toy.

There is one column for each class. A count is reported over the expected number of events, so that the truth is the
composition for counts and fractions alike.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from scipy import special

from .._support import labels
from .._support.errors import UnfoldError
from .._support.intervals import Interval
from .._support.numerics import on_simplex
from .._support.types import Array
from ..composition import allowance, default_interval, iteration, linear, presence, priors
from ..composition.allowance import Allowance, PriorFree
from ..limits import methods as limit_methods
from ..limits import rare
from ..limits.bayesian import BayesSettings
from ..limits.excess import Significance
from ..limits.interval import interval_of
from ..limits.search_data import SearchData
from ..response.counting_experiment import Experiment
from ..samplers import likelihood
from ..samplers.driver import sample
from ..samplers.target import Target
from .toys import Toys, World

type Report = dict[str, Array]
"""Some of: `estimate`, `error`, `low` and `high` (at the study's level), and `presence_p`.

A posterior gives its quantiles and its `Allowance` in place of `low` and `high`.
"""

TOY_ESS = 400
"""A toy's posterior needs fewer draws than a published one: its noise averages out over toys."""

_NORMAL_SCORES = np.linspace(-3.5, 3.5, 29)
"""Where a toy's quantiles are kept, out to about its most extreme draws. On this scale they are nearly linear."""
_QUANTILE_KEYS = [f"quantile {score:+.2f}" for score in _NORMAL_SCORES]


@dataclass(frozen=True, eq=False)
class Study:
    world: World
    level: float
    signal: int | None = None
    steps: int = 4
    prior: Any = None
    response_prior: Any = None
    estimators: dict[str, Callable[..., Any]] = field(default_factory=dict)


class Method(NamedTuple):
    title: str
    run: Callable[..., Report]
    """Takes (study, toys) if `vectorised`, otherwise (study, toy, seed)."""
    vectorised: bool = False
    realised: bool = False
    """Whether it claims to estimate the realised count rather than the expected one."""
    of_counts: bool = False
    """Whether it speaks of a count, so that its toys draw the number of events too."""


def _raw(study: Study, toys: Toys) -> Report:
    shares = toys.observed[:, np.array(study.world.response.own_outcomes)] / study.world.events
    return {"estimate": shares, "error": np.sqrt(shares * (1 - shares) / study.world.events)}


def _inverse(study: Study, toys: Toys, with_test: bool = True, clip: bool = False) -> Report:
    fractions, _, data, test = linear.solve(*toys)
    error = linear.errors(data + test if with_test else data)
    return {"estimate": on_simplex(fractions) if clip else fractions, "error": error}


def _dagostini(study: Study, toys: Toys) -> Report:
    classes = len(study.world.composition)
    size = max(1, len(toys.observed) // classes)  # the derivatives take a Q for each class
    parts = [toys.pick(slice(i, i + size)) for i in range(0, len(toys.observed), size)]
    found = [iteration.iterate(part.cells, part.observed, np.full(classes, 1 / classes), study.steps) for part in parts]
    fractions, data, test = map(np.concatenate, zip(*found, strict=True))
    return {"estimate": fractions, "error": linear.errors(data + test)}


def _rare(study: Study, toys: Toys, full: bool) -> Report:
    world, signal = study.world, study.signal or 0
    outcome = SearchData(world.response, toys.observed[0], signal).candidate_outcome or 0
    count, eq7, budget = rare.estimate(Experiment.of(toys.cells, toys.observed, signal, outcome))
    error = budget.total if full else eq7
    estimates = np.where(np.arange(2) == signal, count[:, None], (toys.observed.sum(1) - count)[:, None])
    return {"estimate": estimates / world.events, "error": np.tile(error[:, None] / world.events, 2)}


def _fit(study: Study, toy: Toys, seed: int) -> Report:
    solution = linear.solve(*toy)
    error = linear.errors(solution.data_covariance + solution.test_covariance)
    return {"estimate": likelihood.maximise(*toy).fractions, "error": error}


def _posterior(study: Study, toy: Toys, seed: int) -> Report:
    target = Target.of(*toy, *priors.for_composition(study.world.response_of(toy), study.prior, study.response_prior))
    draws = sample(target, seed, "fast", TOY_ESS, keep_response=False, threads=False)[0].fractions
    draws = draws.reshape(-1, draws.shape[-1])
    for_priors = Allowance()
    if priors.are_default(study.prior, study.response_prior):
        for_priors = allowance.for_fractions(draws, PriorFree.of(*toy, likelihood.maximise(*toy).fractions))
    quantiles = np.quantile(draws, special.ndtr(_NORMAL_SCORES), axis=0)
    return {
        "estimate": draws.mean(0),
        "error": draws.std(0),
        "presence_p": presence.p_values(*toy),
        **for_priors._asdict(),
        **dict(zip(_QUANTILE_KEYS, quantiles, strict=True)),
    }


def is_posterior(report: Report) -> bool:
    """Whether a report holds a table of posterior quantiles, from which `posterior_interval` serves any level."""
    return _QUANTILE_KEYS[0] in report


def posterior_interval(report: Report, level: float, *, plain: bool = False) -> Interval:
    """Each toy's default interval, as `Posterior.interval` gives it. `plain` leaves out the allowance for priors."""
    table = [report[key] for key in _QUANTILE_KEYS]

    def quantile(probability: float) -> Array:
        position = np.interp(special.ndtri(probability), _NORMAL_SCORES, np.arange(len(table)))
        below, above = table[math.floor(position)], table[math.ceil(position)]
        return below + (position % 1) * (above - below)

    central = Interval(quantile((1 - level) / 2), quantile((1 + level) / 2))
    for_priors = Allowance() if plain else Allowance(report["shift"], report["extra_sd"])
    return default_interval.composition_interval(central, for_priors, report["presence_p"], level)


def _about_signal(study: Study, toy: Toys, seed: int, method: str) -> Report:
    question = SearchData(study.world.response_of(toy), toy.observed, study.signal or 0)
    settings = replace(BayesSettings.of(question, seed=seed, precision=0.03), threads=False, count_only=True)
    if method == "significance":
        found = {"presence_p": Significance.of(question).p_value}
    elif method == "interval":
        low, high = interval_of(question, settings, study.level)
        found = {"low": low / study.world.events, "high": high / study.world.events}
    else:
        found = {"high": limit_methods.set_limit(question, settings, study.level, method).count / study.world.events}
    is_signal = np.arange(len(study.world.composition)) == study.signal
    return {name: np.where(is_signal, value, np.nan) for name, value in found.items()}


def _custom(study: Study, toy: Toys, seed: int, name: str) -> Report:
    response = study.world.response_of(toy)
    try:
        result = study.estimators[name](response, toy.observed.astype(np.int64))
        fractions, errors = (result.fractions, result.errors) if hasattr(result, "fractions") else result
    except Exception as error:  # whatever the caller's code raises is that toy's failure
        raise UnfoldError(f"{type(error).__name__}: {error}") from error
    return {key: labels.ordered(v, response.classes, key) for key, v in (("estimate", fractions), ("error", errors))}


def available(study: Study) -> dict[str, Method]:
    """The methods that can serve this study, in the order of the report."""
    response = study.world.response
    methods = {"raw": Method("Raw counting", _raw, True)} if None not in response.own_outcomes else {}
    methods |= {
        "inverse": Method("Q⁻¹'s error", _inverse, True),
        "inverse-data-only": Method("Q⁻¹'s error without the test set", partial(_inverse, with_test=False), True),
        "clipped": Method("Clipping (with Q⁻¹'s error)", partial(_inverse, clip=True), True),
        "dagostini": Method(f"D'Agostini's error after {study.steps} steps", _dagostini, True),
        "fit": Method("The fit (with Q⁻¹'s error)", _fit),
        "posterior": Method("The posterior", _posterior),
    }
    if study.signal is not None:
        two_by_two = response.counts.shape == (2, 2)
        if two_by_two:
            methods["eq7"] = Method("Eq. 7", partial(_rare, full=False), True, realised=True, of_counts=True)
            methods["eq6"] = Method("Eq. 6's full error", partial(_rare, full=True), True, of_counts=True)
        counted = ["bayes", "conservative"] if response.own_outcomes[study.signal] is not None else ["bayes"]
        for name in limit_methods.METHODS if two_by_two else counted:
            methods[name] = Method(f"The {name} limit", partial(_about_signal, method=name), of_counts=True)
        methods["interval"] = Method(
            "The two-sided interval", partial(_about_signal, method="interval"), of_counts=True
        )
        methods["significance"] = Method("The significance", partial(_about_signal, method="significance"))
    if taken := [name for name in study.estimators if name in methods]:
        raise UnfoldError(f"estimators: {labels.listed(taken)} is the name of a built-in method")
    return methods | {name: Method(name, partial(_custom, name=name)) for name in study.estimators}
