"""Score bins for a test set drawn from the data's own population.

The bins are strata, so they should be many enough for the mix of classes to change little within one. They depend on
the scores alone: edges fitted to a small sample's true labels would make the bins look purer than they are.
"""

from itertools import pairwise

import numpy as np

from .._support.errors import UnfoldError
from .._support.types import Array, Bins
from .binning import ScoreBins

_LEAST_EVENTS = 7
"""A bin with fewer labelled events understates its own scatter too much."""
_MOST_BINS = 20


def choose(scores: Array, bins: Bins, *, is_audit: bool) -> ScoreBins:
    """The caller's edges or number of bins or, for one score, about the cube root of the number of events."""
    has_one_score = scores.ndim == 1 or scores.shape[1] == 2
    if is_audit and has_one_score and (bins is None or np.isscalar(bins)):
        raise UnfoldError(
            "for a test set sampled by predicted outcome, give bins as edges that include every cut by which it was "
            "sampled. A bin across such a cut would mix events that were picked at different rates"
        )
    if bins is None and has_one_score:
        return _automatic(scores)
    if bins is None:
        bins = scores.shape[1]
    as_one_class = np.zeros(len(scores), dtype=np.intp)
    return ScoreBins.choose(scores, as_one_class, None, bins)


def _automatic(scores: Array) -> ScoreBins:
    ordered = np.sort(scores if scores.ndim == 1 else scores[:, 1])
    are_probabilities = ordered[0] >= 0 and ordered[-1] <= 1
    # Any other score has no scale that we know, so its ranks stand for it.
    values = ordered.astype(float) if are_probabilities else np.searchsorted(ordered, ordered).astype(float)
    bins = int(np.clip(round(len(values) ** (1 / 3)), 2, _MOST_BINS))
    return ScoreBins((ordered[_starts(values, bins)],), columns=scores.ndim)


def _starts(values: Array, bins: int) -> Array:
    """Where each bin after the first starts in the sorted `values`. Each split removes the most variance."""
    running = np.append(0, np.cumsum(values))
    between_distinct = np.flatnonzero(np.diff(values)) + 1
    bounds = [0, len(values)]
    for _ in range(bins - 1):
        gains = np.zeros(len(values))
        for low, high in pairwise(bounds):
            at = between_distinct[
                (between_distinct >= low + _LEAST_EVENTS) & (between_distinct <= high - _LEAST_EVENTS)
            ]
            below, above = at - low, high - at
            difference = (running[high] - running[at]) / above - (running[at] - running[low]) / below
            gains[at] = difference**2 * below * above / (high - low)
        if not gains.any():
            break
        bounds = sorted([*bounds, int(gains.argmax())])
    return np.array(bounds[1:-1], dtype=int)
