"""The limits to expect if there is no signal."""

from collections.abc import Hashable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from scipy import special

from .._support import checks, parallel
from .._support.arguments import checked
from .._support.display import Result, Table, format_number, percent
from .._support.intervals import Interval
from .._support.types import Array, Seed
from ..response.response import Response
from . import background
from .bayesian import BayesSettings
from .methods import METHODS, checked_level, set_limit
from .search_data import SearchData

BANDS = special.ndtr(np.arange(-2, 3))
TOYS = 200
_TOY_PRECISION = 0.05
"""The Monte Carlo error of one toy's limit, which is small against the spread of the toys."""


@dataclass(frozen=True, eq=False, repr=False)
class ExpectedLimit(Result):
    """Limits on the expected count: their median, and the ranges that hold 68% and 95% of them."""

    method: str
    level: float
    median: float
    band_68: Interval
    band_95: Interval
    toys: int
    """Pseudo-experiments behind the bands; 0 if they were computed without."""
    warnings: tuple[str, ...] = ()

    def row(self) -> list[str]:
        return [
            format_number(self.median),
            *(f"{format_number(low)} to {format_number(high)}" for low, high in (self.band_68, self.band_95)),
        ]

    def tables(self) -> list[Table]:
        title = f"Expected {percent(self.level)} limit with no signal ({self.method})"
        return [Table(title, ["median", "68% band", "95% band"], [self.row()])]


@checked
def expected_limit(
    response: Response,
    observed: Any,
    signal: Hashable,
    level: float = 0.95,
    method: str = "bayes",
    *,
    seed: Seed = None,
    background_uncertainty: float = 0.0,
    efficiency_uncertainty: float = 0.0,
) -> ExpectedLimit:
    """The spread of `upper_limit` over signal-free data like `observed`, given this test set.

    `observed` gives the number of events and the mix of the backgrounds. With two classes, the number alone will do.
    """
    if np.isscalar(observed) and len(response.classes) == 2:
        rates = response.matrix[:, 1 - response.index(signal, "signal")]
        observed = (np.arange(len(rates)) == rates.argmax()) * checks.whole(observed, "observed")
    data = SearchData.of(response, observed, signal, background_uncertainty, efficiency_uncertainty)
    method = checks.choice(method, "method", METHODS)
    return expected_of(data, BayesSettings.of(data, seed=seed), checked_level(level), method)


def expected_of(data: SearchData, settings: BayesSettings, level: float, method: str) -> ExpectedLimit:
    rough = replace(settings, precision=_TOY_PRECISION, engine="auto", threads=False, count_only=True)

    def limit(task: tuple[int, Array]) -> float:
        number, observed = task
        toy = replace(data, observed=observed)
        return set_limit(toy, replace(rough, seed=settings.seed + number), level, method).count

    toys = 0
    if not data.events:
        counts = np.full(len(BANDS), limit((0, data.observed)))
    elif data.one_cut:
        # The limit rises with the candidates, so its quantiles are the limits at theirs.
        passes = np.arange(2) == data.candidate_outcome
        quantiles = background.candidate_quantiles(data.experiment().leak, data.events, BANDS)
        found = {n: limit((0, np.where(passes, n, data.events - n))) for n in set(quantiles)}
        counts = np.sort([found[n] for n in quantiles])
    else:
        toys = TOYS
        tasks = list(enumerate(background.draw_data(data, settings.seed, toys)))
        counts = np.quantile(parallel.gather(limit, tasks, "Expected limit", "toys"), BANDS)
    low95, low68, median, high68, high95 = counts.tolist()
    return ExpectedLimit(method, level, median, Interval(low68, high68), Interval(low95, high95), toys)
