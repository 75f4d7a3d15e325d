"""A whole search in one result: closed forms, every limit, the expected limit and the significance."""

from collections.abc import Hashable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from scipy import special

from .. import checks
from ..checks import Seed
from ..core import intervals
from ..core.intervals import Interval
from ..display import Result, Table, figure, percent
from ..errors import MethodError, UnfoldError
from ..posterior import ess_for, unfold
from ..response import Response
from . import one_cut
from .bayesian import Settings, signal_posterior
from .estimate import RareEstimate, estimate_of
from .excess import Significance
from .expected import ExpectedLimit, expected_of
from .question import Question
from .upper import UpperLimit, limit_of


def signal_interval(
    response: Response, observed: Any, signal: Hashable, level: float = 0.95, *, seed: Seed = None
) -> Interval:
    """A two-sided interval for the signal's expected count. It starts at 0 unless there is a significant excess."""
    question = Question.of(response, observed, signal)
    return interval_of(question, Settings.of(question, seed=seed, precision=0.01), checks.level(level))


def interval_of(question: Question, settings: Settings, level: float) -> Interval:
    if question.one_cut:
        low, high = one_cut.two_sided(question.experiment(), level)
    else:
        posterior = unfold(question.response, question.observed, seed=settings.seed, min_ess=ess_for(level))
        low = posterior.interval(level).low[question.signal]
        high = signal_posterior(question, settings, (1 + level) / 2)[0].quantile((1 + level) / 2)
    return Interval(float(low * question.events), high * question.events)


@dataclass(frozen=True, eq=False, repr=False)
class Search(Result):
    """`limit` is the one to quote. `unavailable` says why a method is missing from `limits`."""

    limit: UpperLimit
    limits: dict[str, UpperLimit]
    unavailable: dict[str, str]
    other_priors: dict[str, float]
    estimate: RareEstimate | None
    naive_limit: float | None
    """Eq. 6 + z · Eq. 7, shown for comparison only."""
    expected: ExpectedLimit
    significance: Significance
    interval: Interval
    posterior_counts: dict[str, Interval]
    warnings: tuple[str, ...]

    def tables(self) -> list[Table]:
        level, events = percent(self.limit.level), self.limit.question.events
        named = {name + " (quote this)" * (limit is self.limit): limit.count for name, limit in self.limits.items()}
        named |= {f"bayes, {name}": count for name, count in self.other_priors.items()}
        if self.naive_limit is not None:
            named["Eq. 6 + z·Eq. 7 (not a valid limit)"] = self.naive_limit
        rows = [[name, count, count / events] for name, count in named.items()]
        ranges = {"expected count, cautious at both ends": self.interval}
        ranges |= {f"{kind} count, composition posterior": ends for kind, ends in self.posterior_counts.items()}
        return [
            Table(f"{level} upper limits on {self.limit.signal}", ["method", "expected count", "fraction"], rows),
            *self.expected.tables(),
            *self.significance.tables(),
            *(self.estimate.tables() if self.estimate else []),
            Table(
                f"Two-sided {level} intervals",
                ["quantity", "from", "to"],
                [[name, *(figure(float(end)) for end in ends)] for name, ends in ranges.items()],
            ),
        ]

    def notes(self) -> list[str]:
        return [
            *(f"{name}: {' '.join(limit.notes())}" for name, limit in self.limits.items()),
            *(f"Not shown: {reason}." for reason in self.unavailable.values()),
            "Limits are on the expected count. Eq. 6 and 7 are about the realised count, the number in this sample.",
            self.limit.question.response.size_note(),
        ]


def search(
    response: Response,
    observed: Any,
    signal: Hashable,
    level: float = 0.95,
    method: str = "bayes",
    response_prior: Any = None,
    *,
    prior: Any = None,
    engine: str = "auto",
    seed: Seed = None,
    background_uncertainty: float = 0.0,
    efficiency_uncertainty: float = 0.0,
) -> Search:
    """Set the limit by `method` beside all other methods and priors. The arguments are those of `upper_limit`."""
    question = Question.of(response, observed, signal, background_uncertainty)
    settings = Settings.of(question, prior, response_prior, engine, seed)
    limits = {method: limit_of(question, settings, level, method, efficiency_uncertainty)}
    unavailable, estimate, naive = {}, None, None
    rough = replace(settings, precision=0.01, engine="auto")
    for other in [name for name in one_cut.METHODS if name != method]:
        try:
            limits[other] = limit_of(question, rough, level, other, efficiency_uncertainty)
        except MethodError as error:
            unavailable[other] = str(error)
    try:
        estimate = estimate_of(question)
        naive = estimate.count + float(special.ndtri(level)) * estimate.background_error
    except MethodError as error:
        unavailable["eq6"] = str(error)

    other_priors = {}
    jeffreys = np.where(np.arange(len(response.classes)) == question.signal, 0.5, settings.prior)
    for name, changed in {
        "Jeffreys prior on the signal": replace(rough, prior=jeffreys),
        "0.5 pseudo-events per cell": replace(rough, pseudo_counts=np.full(response.counts.shape, 0.5)),
    }.items():
        try:
            other_priors[name] = limit_of(question, changed, level, "bayes", efficiency_uncertainty).count
        except UnfoldError as error:
            unavailable[name] = f"{name}, because {error}"

    posterior = unfold(question.response, question.observed, seed=settings.seed, min_ess=ess_for(level))
    p_value = posterior.presence_p[[question.signal]]
    posterior_counts = {
        kind: Interval(
            *(float(end[0]) for end in intervals.cautious(draws[..., question.signal].reshape(-1, 1), p_value, level))
        )
        for kind, draws in {"expected": posterior.expected_counts, "realised": posterior.realised_counts}.items()
    }
    warnings = limits[method].warnings + (estimate.warnings if estimate else ())
    if efficiency_uncertainty:
        warnings += ("The efficiency's systematic uncertainty is in the upper limits only, not in the other tables.",)
    return Search(
        limits[method],
        limits,
        unavailable,
        other_priors,
        estimate,
        naive,
        expected_of(question, settings, level, method),
        Significance.of(question),
        interval_of(question, Settings.of(question, seed=settings.seed, precision=0.01), level),
        posterior_counts,
        tuple(dict.fromkeys(warnings)),
    )
