"""What each method reports on a toy. Everything is a fraction of the data, with one column for each class."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from .. import labels, priors
from ..checks import Array
from ..core import intervals, iteration, likelihood, linear, presence, rare
from ..core.counting_experiment import Experiment
from ..engines.driver import sample
from ..engines.target import Target
from ..errors import UnfoldError
from ..limits import one_cut
from ..limits.bayesian import Settings, signal_posterior
from ..limits.excess import Significance
from ..limits.question import Question
from ..limits.search import interval_of
from .toys import Toys, World

type Report = dict[str, Array]
"""Some of: `estimate`, `error`, `low` and `high` (at the study's level), the truth's posterior `rank`, `presence_p`."""

TOY_ESS = 400
"""A toy's posterior needs fewer draws than a published one: its noise averages out over toys."""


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


def _raw(study: Study, toys: Toys) -> Report:
    shares = toys.observed[:, np.array(study.world.response.own_outcomes)] / study.world.events
    return {"estimate": shares, "error": np.sqrt(shares * (1 - shares) / study.world.events)}


def _inverse(study: Study, toys: Toys, with_test: bool = True, clip: bool = False) -> Report:
    fractions, _, data, test = linear.solve(*toys)
    error = linear.errors(data + test if with_test else data)
    return {"estimate": linear.on_simplex(fractions) if clip else fractions, "error": error}


def _dagostini(study: Study, toys: Toys) -> Report:
    classes = len(study.world.composition)
    size = max(1, len(toys.observed) // classes)  # the derivatives take a Q for each class
    parts = [toys.pick(slice(i, i + size)) for i in range(0, len(toys.observed), size)]
    found = [iteration.iterate(part.cells, part.observed, np.full(classes, 1 / classes), study.steps) for part in parts]
    fractions, data, test = map(np.concatenate, zip(*found, strict=True))
    return {"estimate": fractions, "error": linear.errors(data + test)}


def _rare(study: Study, toys: Toys, full: bool) -> Report:
    world, signal = study.world, study.signal or 0
    outcome = Question(world.response, toys.observed[0], signal).candidate_outcome or 0
    count, eq7, budget = rare.estimate(Experiment.of(toys.cells, toys.observed, signal, outcome))
    fraction, error = count[:, None] / world.events, (budget.total if full else eq7)[:, None] / world.events
    return {"estimate": np.where(np.arange(2) == signal, fraction, 1 - fraction), "error": np.tile(error, 2)}


def _fit(study: Study, toy: Toys, seed: int) -> Report:
    solution = linear.solve(*toy)
    error = linear.errors(solution.data_covariance + solution.test_covariance)
    return {"estimate": likelihood.maximise(*toy).fractions, "error": error}


def _posterior(study: Study, toy: Toys, seed: int) -> Report:
    target = Target.of(*toy, *priors.for_composition(study.world.response_of(toy), study.prior, study.response_prior))
    draws = sample(target, seed, "fast", TOY_ESS, keep_response=False, threads=False)[0].fractions
    draws = draws.reshape(-1, draws.shape[-1])
    p_values = presence.p_values(*toy)
    return {
        "estimate": draws.mean(0),
        "error": draws.std(0),
        "rank": (draws < study.world.composition).mean(0),
        "presence_p": p_values,
        **intervals.composition_interval(draws, p_values, study.level)._asdict(),
    }


def _about_signal(study: Study, toy: Toys, seed: int, method: str) -> Report:
    question = Question(study.world.response_of(toy), toy.observed, study.signal or 0)
    settings = Settings.of(question, seed=seed, engine="auto", precision=0.03)
    if method == "significance":
        found = {"presence_p": Significance.of(question).p_value}
    elif method == "interval":
        found = {
            end: count / question.events
            for end, count in interval_of(question, settings, study.level)._asdict().items()
        }
    elif method == "bayes":
        found = {"high": signal_posterior(question, settings, study.level, threads=False)[0].quantile(study.level)}
    else:
        found = {"high": one_cut.METHODS[method](question.cut_for(method), study.level).high}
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
            methods["eq7"] = Method("Eq. 7", partial(_rare, full=False), True, realised=True)
            methods["eq6"] = Method("Eq. 6's full error", partial(_rare, full=True), True)
        counted = ["bayes", "conservative"] if response.own_outcomes[study.signal] is not None else ["bayes"]
        for name in one_cut.METHODS if two_by_two else counted:
            methods[name] = Method(f"The {name} limit", partial(_about_signal, method=name))
        methods["interval"] = Method("The two-sided interval", partial(_about_signal, method="interval"))
        methods["significance"] = Method("The significance", partial(_about_signal, method="significance"))
    if taken := [name for name in study.estimators if name in methods]:
        raise UnfoldError(f"estimators: {labels.listed(taken)} is the name of a built-in method")
    return methods | {name: Method(name, partial(_custom, name=name)) for name in study.estimators}
