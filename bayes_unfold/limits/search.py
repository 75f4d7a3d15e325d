"""A whole search in one result: closed forms, every limit, the expected limit and the significance."""

from collections.abc import Hashable
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from scipy import special

from .._support import checks
from .._support.arguments import checked
from .._support.display import Result, Table, format_number, percent
from .._support.errors import MethodError, UnfoldError
from .._support.intervals import Interval
from .._support.types import Seed
from ..composition import default_interval
from ..composition.posterior import ess_for, unfold
from ..response.response import Response
from .bayesian import BayesSettings
from .estimate import RareEstimate, estimate_of
from .excess import Significance
from .expected import ExpectedLimit, expected_of
from .interval import interval_of
from .methods import METHODS, checked_level
from .search_data import SearchData
from .upper import UpperLimit, limit_of

_SIDE_PRECISION = 0.01
"""The Monte Carlo error of the limits that are shown only for comparison."""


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
    other_prior_limits: dict[str, UpperLimit] = field(repr=False)

    def tables(self) -> list[Table]:
        level = percent(self.limit.level)
        rows: list[list[Any]] = [
            [f"{name} (quote this)" if limit is self.limit else name, limit.count, limit.fraction]
            for name, limit in self.limits.items()
        ]
        rows += [[f"bayes, {name}", limit.count, limit.fraction] for name, limit in self.other_prior_limits.items()]
        if self.naive_limit is not None:
            fraction = self.naive_limit / self.limit.data.events
            rows.append(["Eq. 6 + z·Eq. 7 (not a valid limit)", self.naive_limit, fraction])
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
                [[name, *(format_number(float(end)) for end in ends)] for name, ends in ranges.items()],
            ),
        ]

    def notes(self) -> list[str]:
        return [
            *(f"{name}: {' '.join(limit.notes())}" for name, limit in self.limits.items()),
            *(f"Not shown: {reason}." for reason in self.unavailable.values()),
            "Limits are on the expected count. Eq. 6 and 7 are about the realised count, the number in this sample.",
            self.limit.data.response.size_note(),
        ]


@checked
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
    data = SearchData.of(response, observed, signal, background_uncertainty, efficiency_uncertainty)
    level, method = checked_level(level), checks.choice(method, "method", METHODS)
    settings = BayesSettings.of(data, prior, response_prior, engine, seed)
    limits = {method: limit_of(data, settings, level, method)}
    unavailable, estimate, naive = {}, None, None
    rough = replace(settings, precision=_SIDE_PRECISION, engine="auto")
    for other in [name for name in METHODS if name != method]:
        try:
            limits[other] = limit_of(data, rough, level, other)
        except MethodError as error:
            unavailable[other] = str(error)
    try:
        estimate = estimate_of(data)
        naive = estimate.count + float(special.ndtri(level)) * estimate.background_error
    except MethodError as error:
        unavailable["eq6"] = str(error)

    other_priors = {}
    jeffreys = np.where(np.arange(len(response.classes)) == data.signal, 0.5, settings.prior)
    for name, changed in {
        "Jeffreys prior on the signal": replace(rough, prior=jeffreys, prior_is_given=True),
        "0.5 pseudo-events per cell": replace(rough, pseudo_counts=np.full(response.counts.shape, 0.5)),
    }.items():
        try:
            other_priors[name] = limit_of(data, changed, level, "bayes")
        except UnfoldError as error:
            unavailable[name] = f"{name}, because {error}"

    warnings = limits[method].warnings + (estimate.warnings if estimate else ())
    if efficiency_uncertainty:
        warnings += ("The closed forms and the composition posterior leave out the efficiency's systematic error.",)
    return Search(
        limit=limits[method],
        limits=limits,
        unavailable=unavailable,
        other_priors={name: limit.count for name, limit in other_priors.items()},
        estimate=estimate,
        naive_limit=naive,
        expected=expected_of(data, settings, level, method),
        significance=Significance.of(data),
        interval=interval_of(data, BayesSettings.of(data, seed=settings.seed, precision=_SIDE_PRECISION), level),
        posterior_counts=_posterior_counts(data, settings.seed, level) if data.events else {},
        warnings=tuple(dict.fromkeys(warnings)),
        other_prior_limits=other_priors,
    )


def _posterior_counts(data: SearchData, seed: int, level: float) -> dict[str, Interval]:
    """Intervals for the signal's expected and realised count, under the composition's priors."""
    posterior = unfold(data.response, data.observed, seed=seed, min_ess=ess_for(level))
    p_value, found = posterior.presence_p[data.signal], {}
    for kind, draws in {"expected": posterior.expected_counts, "realised": posterior.realised_counts}.items():
        low, high = default_interval.cautious(draws[..., data.signal].ravel(), p_value, level)
        found[kind] = Interval(float(low), float(high))
    return found
