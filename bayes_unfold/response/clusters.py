"""Clusters: outcomes that use an event's whole row of class probabilities.

They come from k-means on the square roots of the probabilities. Distance is then Hellinger's, which tells 0.001 from
0.03 as well as it tells 0.4 from 0.6. The true labels serve only to give each class the same total weight. Clusters
that were fitted to separate those labels would look purer in the test set than they are in the data.
"""

from dataclasses import dataclass

import numpy as np

from .._support import checks
from .._support.errors import UnfoldError
from .._support.types import Array, Names
from .cells import effective_number
from .thinning import Thinned

EVENTS_PER_CLUSTER = 25
"""Automatic clusters hold this many effective test events or more, on average."""

_LEAST_PER_CLASS, _MOST_PER_CLASS = 2, 10
_LEAST_EVENTS_TO_SPLIT = 20
_GROWTH = 1 / 3
"""The share of the clusters that is split in one round."""
_STEPS_PER_ROUND = 3
"""Steps of Lloyd's algorithm after each round. The response measures whatever clusters result, so few are needed."""
_DECIMALS = 6
"""Centres are rounded, so that they do not depend on the order of a sum, and are short when stored."""
_SLACK = 1e-6  # a probability that was computed as a difference may lie this far outside 0 to 1
_BLOCK = 1 << 16  # distances held at a time, so that they stay in cache


@dataclass(frozen=True, eq=False)
class ProbabilityClusters:
    """A rule that sends a row of probabilities to the nearest of `centres`, which are rows of their square roots."""

    centres: Array

    @property
    def columns(self) -> int:
        """The number of probabilities in a row."""
        return self.centres.shape[1]

    @property
    def names(self) -> Names:
        """The outcomes, each named by its number and its centre's highest probability."""
        return tuple(
            f"cluster {number} (column {centre.argmax()} at {centre.max() ** 2:.2f})"
            for number, centre in enumerate(self.centres)
        )

    def assign(self, scores: Array) -> Array:
        """The outcome of each event, as a position in `names`."""
        if scores.shape[1:] != (self.columns,):
            raise UnfoldError(f"scores has shape {scores.shape}, but the test set had {self.columns} per event")
        if not are_probabilities(scores):
            raise UnfoldError(
                f"the test set's scores were probabilities, but these run from {scores.min():.6g} to {scores.max():.6g}"
            )
        block = max(1, _BLOCK // len(self.centres))
        starts = range(0, len(scores), block)
        return np.concatenate([_nearest(roots_of(scores[start : start + block]), self.centres) for start in starts])


def are_probabilities(scores: Array) -> bool:
    """Whether every score lies between 0 and 1. Rows need not sum to 1, as those of one-against-the-rest do not."""
    return bool(scores.min() >= -_SLACK and scores.max() <= 1 + _SLACK)


def roots_of(probabilities: Array) -> Array:
    """The coordinates in which rows are compared."""
    return np.sqrt(np.maximum(probabilities, 0), dtype=float)


def automatic_number(effective_events: float, classes: int) -> int:
    """Twice the cube root of the events, and two to ten for each class, as far as events and the posterior allow.

    More clusters than this narrowed the intervals no further on real classifiers, and slow the sampler.
    """
    wanted = np.clip(round(2 * effective_events ** (1 / 3)), _LEAST_PER_CLASS * classes, _MOST_PER_CLASS * classes)
    return int(min(wanted, effective_events // EVENTS_PER_CLUSTER, checks.MAX_POSTERIOR_CELLS // classes))


def find_centres(sample: Thinned, number: int) -> Array:
    """Up to `number` centres, or one for each column that is ever the most probable if those are more.

    They start as the hard labels, and the widest clusters are split until there are enough. Nothing is random.
    They come ordered by their most probable column, and then from the surest to the least sure.
    """
    roots, weights = roots_of(sample.rows), sample.weights
    least_events = min(_LEAST_EVENTS_TO_SPLIT, effective_number(weights.sum(), weights @ weights) / number)
    centres, members = _averaged(roots, weights, roots.argmax(1))
    while len(centres) < number:
        spreads = np.bincount(members, weights * ((roots - centres[members]) ** 2).sum(1))
        events = effective_number(np.bincount(members, weights), np.bincount(members, weights**2))
        can_split = (events >= least_events) & (spreads > np.bincount(members, weights) * 10.0**-_DECIMALS)
        widest = [cluster for cluster in np.argsort(-spreads, kind="stable") if can_split[cluster]]
        before = len(centres)
        for new, cluster in enumerate(widest[: min(number - before, max(1, int(_GROWTH * before)))], before):
            inside = np.flatnonzero(members == cluster)
            members[inside[_in_upper_half(roots[inside] - centres[cluster], weights[inside])]] = new
        centres, members = _averaged(roots, weights, members)
        for _ in range(_STEPS_PER_ROUND):
            centres, members = _averaged(roots, weights, _nearest(roots, centres))
        if len(centres) <= before:
            break
    centres = centres.round(_DECIMALS)
    centres = centres[np.unique(_nearest(roots, centres))]  # the last step may have left one with no events
    return centres[np.lexsort((-centres.max(1), centres.argmax(1)))]


def _averaged(roots: Array, weights: Array, members: Array) -> tuple[Array, Array]:
    """The mean of each cluster that has members, and the members numbered to match."""
    members = np.unique(members, return_inverse=True)[1]
    sums = np.column_stack([np.bincount(members, weights * column) for column in roots.T])
    return sums / np.bincount(members, weights)[:, None], members


def _in_upper_half(offsets: Array, weights: Array) -> Array:
    """Which side of its centre each member lies on, along the direction in which the cluster is widest."""
    widest_direction = np.linalg.eigh((offsets.T * weights) @ offsets).eigenvectors[:, -1]
    return offsets @ widest_direction > 0


def _nearest(roots: Array, centres: Array) -> Array:
    closeness = roots @ centres.T
    closeness -= (centres**2).sum(1) / 2
    return closeness.argmax(1)
