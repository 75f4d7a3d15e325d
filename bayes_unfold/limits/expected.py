"""The limits to expect if there is no signal."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from .._support import checks
from .._support.arguments import checked
from .._support.display import Description, Result
from .._support.intervals import Interval
from .._support.types import Array, ByName, Seed
from ..response.response import Response
from . import background, combination, display, ranked_toys
from .bayesian import BayesSettings
from .combination import BANDS
from .method_names import LimitMethod
from .methods import METHODS, checked_level, one_channel, set_limit, uses_bins
from .search_data import SearchData

_TOY_PRECISION = 0.02
"""The Monte Carlo error of one toy's limit, which is small against the spread of the toys."""


@dataclass(frozen=True, eq=False, repr=False)
class ExpectedLimit(Result):
    """Limits on the count or, for channels, the flux: their median, and the ranges that hold 68% and 95% of them."""

    method: str
    level: float
    median: float
    band_68: Interval
    band_95: Interval
    toys: int
    """Pseudo-experiments behind the bands; 0 if they were computed without."""
    warnings: tuple[str, ...] = ()

    @classmethod
    def of_bands(cls, method: str, level: float, limits: Sequence[float], toys: int) -> Self:
        """From the limits at the `BANDS`."""
        low95, low68, median, high68, high95 = limits
        return cls(
            method=method,
            level=level,
            median=median,
            band_68=Interval(low68, high68),
            band_95=Interval(low95, high95),
            toys=toys,
        )

    def describe(self) -> Description:
        """The tables and notes that show this result."""
        return display.expected_limit(self)


@checked
def expected_limit(
    response: Response,
    observed: ByName,
    signal: Hashable,
    level: float = 0.95,
    method: LimitMethod = "bayes",
    *,
    seed: Seed = None,
    background_uncertainty: float = 0.0,
    efficiency_uncertainty: float = 0.0,
) -> ExpectedLimit:
    """The spread of `upper_limit` over signal-free data like `observed`, given this test set.

    Parameters
    ----------
    response : Response
        The classifier's response, from its test set.
    observed : int, array_like or mapping
        The data's count for each outcome, which gives the number of events and the mix of the backgrounds. With two
        classes, the number alone will do.
    signal : hashable
        The name of the rare class.
    level : float
        The confidence or credible level, as a probability.
    method : {"bayes", "feldman-cousins", "profile", "cls", "conservative"}
        How the limit is set. "feldman-cousins" needs two classes and one cut.
    seed : int or numpy.random.Generator, optional
        Makes a sampled result reproducible.
    background_uncertainty, efficiency_uncertainty : float
        Relative systematic errors on the background that passes and on the signal's efficiency.

    Returns
    -------
    ExpectedLimit
        The `median` limit on the expected count, and the intervals `band_68` and `band_95` around it.

    Examples
    --------
    >>> import bayes_unfold as bu
    >>> response = bu.Response.from_counts([[10_000, 20], [10_000, 199_980]], "predicted", ["photon", "proton"])
    >>> round(bu.expected_limit(response, 1_000_000, "photon").median)
    91
    """
    if np.isscalar(observed) and len(response.classes) == 2:
        rates = response.matrix[:, 1 - response.index(signal, "signal")]
        observed = (np.arange(len(rates)) == rates.argmax()) * checks.whole(observed, "observed")
    data = SearchData.of(response, observed, signal, background_uncertainty, efficiency_uncertainty)
    checks.choice(method, "method", METHODS)
    return expected_of(data, BayesSettings.of(data, seed=seed), checked_level(level), method)


def expected_of(data: SearchData, settings: BayesSettings, level: float, method: str) -> ExpectedLimit:
    """The expected limit, from checked arguments."""
    rough = replace(settings, precision=_TOY_PRECISION, engine="auto", threads=False, count_only=True)

    def limit(observed: Array, number: int = 0) -> float:
        toy = replace(data, observed=observed)
        return set_limit(toy, replace(rough, seed=settings.seed + number), level, method).count

    toys = 0
    if not data.events:
        counts = np.full(len(BANDS), limit(data.observed))
    elif data.one_cut:
        # The limit rises with the candidates, so its quantiles are the limits at theirs.
        passes = np.arange(2) == data.candidate_outcome
        quantiles = background.candidate_quantiles(data.experiment().leak, data.events, BANDS)
        found = {n: limit(np.where(passes, n, data.events - n)) for n in set(quantiles)}
        counts = np.sort([found[n] for n in quantiles])
    elif uses_bins(data, method):
        toys, channel = combination.TOYS, one_channel(data)
        counts = np.array(channel.expected(METHODS[method].on_bins, level, settings.seed, truth=channel))
    else:
        toys = ranked_toys.TOYS
        counts = ranked_toys.bands(data, rough, limit)
    return ExpectedLimit.of_bands(method, level, counts.tolist(), toys)
