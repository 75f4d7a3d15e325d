"""What the background alone would give in the data."""

import numpy as np
from scipy import special

from .._support.numerics import on_simplex
from .._support.types import Array
from ..composition import linear, priors
from ..response.counting_experiment import Rate
from .search_data import SearchData

_DEEPEST_DEFICIT = special.ndtr(-3)
"""A sampled limit takes a count as no lower than this quantile of the background's."""


def candidate_quantiles(leak: Rate, events: float, probabilities: Array) -> list[float]:
    """Quantiles of the candidates among `events` background events. A measured leak follows its Jeffreys posterior."""
    mean, dispersion = events * leak.value, 1 - leak.value  # the dispersion is variance over mean
    if np.isfinite(leak.tested):
        c, d = leak.beta(0.5, 0.5)
        mean, dispersion = events * c / (c + d), d * (c + d + events) / ((c + d) * (c + d + 1))

    def cdf(n: Array) -> Array:
        """Of the binomial or negative binomial with that mean and dispersion."""
        if dispersion > 1 + 1e-9:
            return special.betainc(mean / (dispersion - 1), n + 1, 1 / dispersion)
        chance = max(1 - dispersion, 1e-12)
        return np.where(n < mean / chance, special.betaincc(n + 1, np.maximum(mean / chance - n, 1e-9), chance), 1)

    low, high = np.full(len(probabilities), -1.0), np.full(len(probabilities), events, dtype=float)
    while (high - low > 1).any():
        middle = np.ceil((low + high) / 2)
        enough = cdf(middle) >= probabilities
        low, high = np.where(enough | (middle == high), low, middle), np.where(enough, middle, high)
        low = np.where(~enough & (middle == high), high - 1, low)
    return high.tolist()


def _mix(data: SearchData) -> Array:
    """Each class's share of the background, by least squares: unlike the likelihood fit, it never bends Q."""
    unfolding = linear.least_squares(data.response.cells, data.observed, partial=True)
    shares = np.maximum(unfolding @ data.observed, 1e-12)
    shares[data.signal] = 0
    return shares / shares.sum()


def draw_data(data: SearchData, seed: int, toys: int) -> Array:
    """Signal-free data (toy, outcome), with as many events as were observed and the same mix of backgrounds."""
    rng = np.random.default_rng([seed, 4])
    pseudo_counts = priors.composition_pseudo_counts(len(data.observed))
    folded = data.response.cells.draw_matrices(rng, pseudo_counts, data.events, toys) @ _mix(data)
    return rng.multinomial(int(data.events), on_simplex(folded)).astype(float)


def without_deep_deficits(data: SearchData) -> Array:
    """The data, with each outcome that favours the signal raised to three sigma below the background at least.

    A deeper deficit contradicts the response. The posterior would explain it as a signal that looks like the data,
    and allow all of the data to be signal. The events added are taken from the outcomes that have too many.
    """
    cells, observed = data.response.cells, data.observed
    if cells.exact[data.signal]:
        return observed
    mix = _mix(data)
    rates = cells.matrix @ mix
    variances = (cells.size * (cells.weight * mix / cells.totals) ** 2).sum(1)
    missing = np.zeros(len(observed))
    for a in np.flatnonzero(data.favours_signal & (observed < data.events * rates)):
        tested = rates[a] / variances[a] if variances[a] else np.inf
        leak = Rate(rates[a] * tested, tested, rates[a])
        (floor,) = candidate_quantiles(leak, data.events, np.array([_DEEPEST_DEFICIT]))
        missing[a] = max(min(floor, data.events * rates[a]) - observed[a], 0)
    if not missing.any():
        return observed
    surplus = np.maximum(observed - data.events * rates, 0)
    return observed + missing - missing.sum() * surplus / surplus.sum()
