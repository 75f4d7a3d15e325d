"""What the background alone would give in the data."""

import bisect
import math

import numpy as np
from scipy import special

from .._support.numerics import on_simplex
from .._support.types import Array
from ..composition import linear, priors
from ..response.counting_experiment import Rate
from .search_data import SearchData

_DEEPEST_DEFICIT = special.ndtr(-3)
"""A sampled limit takes a count as no lower than this quantile of the background's."""
_POISSON_WITHIN = 1e-9
"""A dispersion this near to 1 is no wider than a Poisson count's."""


def candidate_quantiles(leak: Rate, events: float, probabilities: Array) -> list[float]:
    """Quantiles of the candidates among `events` background events. A measured leak follows its Jeffreys posterior."""
    mean, dispersion = events * leak.value, 1 - leak.value  # the dispersion is variance over mean
    if np.isfinite(leak.tested):
        passing, failing = leak.beta(0.5, 0.5)
        tested = passing + failing
        mean, dispersion = events * passing / tested, failing * (tested + events) / (tested * (tested + 1))

    def cdf(n: int) -> float:
        """Of the binomial or negative binomial with that mean and dispersion."""
        if dispersion > 1 + _POISSON_WITHIN:
            return special.betainc(mean / (dispersion - 1), n + 1, 1 / dispersion)
        chance = max(1 - dispersion, 1e-12)
        trials = mean / chance
        return special.betaincc(n + 1, max(trials - n, 1e-9), chance) if n < trials else 1.0

    def quantile(probability: float) -> float:
        # Chebyshev's inequality brackets it. One more event allows for a number of trials that is not whole.
        reach = math.sqrt(mean * dispersion / min(probability, 1 - probability)) + 1
        low, high = max(math.floor(mean - reach), 0), min(math.ceil(mean + reach), math.ceil(events))
        return min(float(low + bisect.bisect_left(range(low, high), probability, key=cdf)), events)

    return [quantile(probability) for probability in probabilities.tolist()]


def _mix(data: SearchData, observed: Array) -> Array:
    """Each class's share of the background in counts (..., outcome), by least squares, which never bends Q."""
    unfolding = linear.least_squares(data.response.cells, observed, partial=True)
    shares = np.maximum(np.matvec(unfolding, observed), 1e-12)
    shares[..., data.signal] = 0
    return shares / shares.sum(-1, keepdims=True)


def draw_data(data: SearchData, seed: int, toys: int) -> Array:
    """Signal-free data (toy, outcome), with as many events as were observed and the same mix of backgrounds."""
    rng = np.random.default_rng([seed, 4])
    pseudo_counts = priors.composition_pseudo_counts(len(data.observed))
    folded = data.response.cells.draw_matrices(rng, pseudo_counts, data.events, toys) @ _mix(data, data.observed)
    return rng.multinomial(int(data.events), on_simplex(folded)).astype(float)


def without_deep_deficits(data: SearchData, counts: Array) -> Array:
    """Counts (data set, outcome), with each outcome that favours the signal at most three sigma below the background.

    A deeper deficit contradicts the response. The posterior would explain it as a signal that looks like the data,
    and allow all of the data to be signal. The events added are taken from the outcomes that have too many.
    """
    if data.response.cells.exact[data.signal]:
        return counts
    return np.array([_raised(data, observed, mix) for observed, mix in zip(counts, _mix(data, counts), strict=True)])


def _raised(data: SearchData, observed: Array, mix: Array) -> Array:
    cells = data.response.cells
    rates = cells.matrix @ mix
    variances = (cells.size * (cells.weight * mix / cells.totals) ** 2).sum(1)
    missing = np.zeros(len(observed))
    for outcome in np.flatnonzero(data.favours_signal & (observed < data.events * rates)):
        tested = rates[outcome] / variances[outcome] if variances[outcome] else np.inf
        leak = Rate(rates[outcome] * tested, tested, rates[outcome])
        (floor,) = candidate_quantiles(leak, data.events, np.array([_DEEPEST_DEFICIT]))
        missing[outcome] = max(min(floor, data.events * rates[outcome]) - observed[outcome], 0)
    if not missing.any():
        return observed
    surplus = np.maximum(observed - data.events * rates, 0)
    return observed + missing - missing.sum() * surplus / surplus.sum()
