"""The significance of the largest excess, when several bins, thresholds or pixels were searched."""

from collections import defaultdict
from collections.abc import Hashable, Iterable, Sequence
from dataclasses import dataclass
from itertools import combinations
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from scipy import special
from scipy.sparse import csgraph

from .._support import checks
from .._support.display import Description, Result
from .._support.errors import UnfoldError
from .._support.types import Array
from . import display
from .combined import CombinedLimit
from .excess import Significance, sigmas

MAX_OVERLAPPING = 2_000


@dataclass(frozen=True, eq=False, repr=False)
class GlobalSignificance(Result):
    """How significant the largest of several excesses is.

    Attributes
    ----------
    p_value, z : float
        The chance that, with no signal, any of the searches shows so large an excess; and the same in sigma.
    local_p_value, local_z : float
        The same for the best search taken alone.
    best : int
        The place of that search in the list.
    trials : float
        The number of searches.
    effective_trials : float
        The number of independent searches that would give the same global p-value. Overlap makes it the smaller.
    p_values : numpy.ndarray
        For each search, the chance that any of them shows an excess as large as its own.

    Examples
    --------
    >>> import bayes_unfold as bu
    >>> found = bu.global_significance([0.4, 0.001, 0.2, 0.9])
    >>> found.best, round(found.local_z, 1), round(found.z, 1)
    (1, 3.1, 2.7)
    """

    p_value: float
    z: float
    local_p_value: float
    local_z: float
    best: int
    trials: float
    effective_trials: float
    p_values: Array
    warnings: tuple[str, ...] = ()

    def describe(self) -> Description:
        """The tables and notes that show this result."""
        return display.global_significance(self)


def global_significance(
    searches: Iterable[CombinedLimit | Significance | float] | ArrayLike, trials: float | None = None
) -> GlobalSignificance:
    """The significance of the largest excess, allowing for all the places that were searched.

    Parameters
    ----------
    searches : list of CombinedLimit, Significance or float
        Every search that was made, or its local p-value. Combined limits overlap where they hold the same `Channel`, or
        channels of the same name, as nested energy thresholds do. All others count as independent, which is safe.
    trials : float, optional
        The number of independent trials, if the list does not hold them all or you know better.

    Returns
    -------
    GlobalSignificance
        Quote its `z` beside its `local_z`.

    Examples
    --------
    >>> import bayes_unfold as bu
    >>> round(bu.global_significance([0.001], trials=100).p_value, 3)
    0.095
    """
    overlapping: list[CombinedLimit] = []
    p_values: object = searches
    if isinstance(searches, Iterable) and not hasattr(searches, "shape"):
        given = list(searches)
        overlapping = [search for search in given if isinstance(search, CombinedLimit)]
        p_values = [_local_p_value(search) for search in given]
    local = checks.numbers_of(p_values, "searches")
    if not local.size or not ((local >= 0) & (local <= 1)).all():
        raise UnfoldError("searches must be one or more combined limits, significances or p-values from 0 to 1")

    if trials is None:
        trials = local.size
        effective = local.size - len(overlapping) + _effective_trials(overlapping, local)
    else:
        trials = checks.number(trials, "trials", 1)
        effective = np.full(local.shape, trials)
    with np.errstate(divide="ignore"):
        corrected = np.asarray(-np.expm1(effective * np.log1p(-local)))
    best = int(local.argmin())
    return GlobalSignificance(
        p_value=float(corrected.flat[best]),
        z=sigmas(corrected.flat[best]),
        local_p_value=float(local.flat[best]),
        local_z=sigmas(local.flat[best]),
        best=best,
        trials=trials,
        effective_trials=float(effective.flat[best]),
        p_values=corrected,
    )


def _local_p_value(search: object) -> object:
    if isinstance(search, CombinedLimit):
        search = search.significance
    return search.p_value if isinstance(search, Significance) else search


def _effective_trials(searches: Sequence[CombinedLimit], p_values: Array) -> Array:
    """For each p-value, the independent trials that these searches are worth.

    The searches are linked into a tree, each to the one that it is most like. The first is a whole trial. Each other
    one adds the chance that it passes the threshold although its neighbour does not, for two correlated normal
    variables. Ignoring its further neighbours can only overstate that chance.
    """
    if len(searches) < 2:
        return np.full(p_values.shape, len(searches))
    if len(searches) > MAX_OVERLAPPING:
        raise UnfoldError(f"{len(searches):,} combined limits are past the limit of {MAX_OVERLAPPING:,}; give trials")
    distances = 2 - _correlations(searches)  # never 0, which would mean no link
    correlations = np.clip(2 - csgraph.minimum_spanning_tree(np.triu(distances, 1)).data, 0, 1)
    p = np.clip(p_values, 1e-300, 0.5)[..., None]
    only_second = 2 * special.owens_t(special.ndtri(p), np.sqrt((1 - correlations) / (1 + correlations)))
    return 1 + (np.log1p(-only_second / (1 - p)) / np.log1p(-p)).sum(-1)


class _Part(NamedTuple):
    """What one channel adds to one search. Both arrays cover its signal region."""

    search: int
    counts: Array
    outcomes: Array
    loadings: Array
    rates: Array


def _correlations(searches: Sequence[CombinedLimit]) -> Array:
    """Between the searches' tests if there is no signal; above the diagonal only."""
    parts: dict[Hashable, list[_Part]] = defaultdict(list)
    for number, search in enumerate(searches):
        reduction, excess = search.with_background.reduction, search.with_background.excess
        for channel, region in enumerate(reduction.regions):
            own, counts = reduction.channel == channel, region.channel.counts
            outcomes = np.flatnonzero(region.in_signal_region)[reduction.outcome[own]]
            part = _Part(number, counts, outcomes, excess.loadings[own], excess.rates[own])
            parts[search.data_sets[channel], counts.sum()].append(part)
    correlations = np.zeros((len(searches), len(searches)))
    for same_events in parts.values():
        for first, second in combinations(same_events, 2):
            correlations[first.search, second.search] += _overlap(first, second)
    return correlations


def _overlap(first: _Part, second: _Part) -> float:
    """What the same events add to the correlation of two searches; 0 where that is not known."""
    if len(first.rates) == len(second.rates) == 1:  # two cuts, of which the tighter's candidates pass the other too
        fewer, more = sorted([first.rates[0], second.rates[0]])
        return first.loadings[0] * second.loadings[0] * np.sqrt(fewer / more) if more else 0.0
    if not np.array_equal(first.counts, second.counts):
        return 0.0
    _, in_first, in_second = np.intersect1d(first.outcomes, second.outcomes, return_indices=True)
    return float(first.loadings[in_first] @ second.loadings[in_second])
