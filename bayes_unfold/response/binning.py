"""Score bins: outcomes that keep more of a classifier's information than its hard label does."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from .._support import checks
from .._support.errors import UnfoldError
from .._support.types import Array, Names

EVENTS_PER_BIN = 100
"""Automatic bins hold about this many effective test events or more."""

_ROUNDING = 1e-9  # sums of the same weights in another order differ by less than this share


def scores_of(values: Any, name: str = "scores") -> Array:
    """One score, or one row of class probabilities, for each event."""
    fast = isinstance(values, np.ndarray) and values.dtype == float and not np.ma.isMaskedArray(values)
    scores = values if fast else checks.numbers_of(values, name)
    if scores.ndim == 2 and scores.shape[1] == 1:
        scores = scores[:, 0]
    if scores.ndim not in (1, 2) or not scores.size:
        raise UnfoldError(f"{name} must have one value or one row for each event, but has shape {scores.shape}")
    if np.isnan(scores).any():
        raise UnfoldError(f"{name}: the score of event {np.argwhere(np.isnan(scores))[0, 0]} is missing")
    return scores


def edge_labels(edges: Sequence[float] | Array, least_digits: int) -> list[str]:
    """Distinct edges as text, with as many digits as it takes to tell them apart."""
    digits = next(d for d in range(least_digits, 18) if len({f"{edge:.{d}g}" for edge in edges}) == len(edges))
    return [f"{edge:.{digits}g}" for edge in edges]


@dataclass(frozen=True, eq=False)
class ScoreBins:
    """A rule that sends scores to outcomes. A score on an edge goes to the bin above.

    `edges` has one array of inner edges for a single score. For class probabilities it has one for each column:
    an event goes to its most probable column, and is binned by that probability.
    """

    edges: tuple[Array, ...]
    columns: int = 1

    @classmethod
    def choose(
        cls, scores: Array, classes: Array, weights: Array | None, bins: Any, parts: int = 1, sizes: Array | float = 1.0
    ) -> Self:
        """Bins for test events of the given class codes. `bins` is None, a number of bins, or the inner edges.

        Automatic bins are made coarse enough for each of `parts` equal shares of the events. Where an entry stands
        for several events, `weights` has their summed weight and `sizes` their effective number.
        """
        columns = 1 if scores.ndim == 1 else scores.shape[1]
        if bins is not None and not np.isscalar(bins):
            edges = checks.numbers_of(bins, "bins", ndim=1)
            if columns > 2 or not (np.isfinite(edges).all() and (np.diff(edges) > 0).all()):
                raise UnfoldError("bins must be a number of bins or, for a single score, increasing inner edges")
            return cls((edges,), columns)
        weights = _shares_of_class(weights, classes)
        if not weights.all():
            used = weights > 0
            sizes = np.broadcast_to(sizes, used.shape)[used]
            scores, classes, weights = scores[used], classes[used], weights[used]
        if bins is None:
            present = len(np.unique(classes))
            effective = (1 + _ROUNDING) * weights.sum() ** 2 / (weights**2 / sizes).sum() / parts
            bins = max(2, present, min(effective // EVENTS_PER_BIN, round(effective ** (1 / 3)), 10 * present))
        bins = checks.whole(bins, "bins", 2, checks.MAX_OUTCOMES)
        group, value = _project(scores)
        groups = 1 if columns <= 2 else columns
        shares = np.bincount(group, weights, groups) / weights.sum()
        cuts = [(group == g, max(1, round(bins * share))) for g, share in enumerate(shares)]
        return cls(tuple(_equal_shares(value[inside], weights[inside], count) for inside, count in cuts), columns)

    @property
    def names(self) -> Names:
        names = []
        for g, edges in enumerate(self.edges):
            ends = ["-inf", *edge_labels(edges, 4), "inf"]
            prefix = f"column {g} " if len(self.edges) > 1 else ""
            names += [f"{prefix}[{ends[i]}, {ends[i + 1]})" for i in range(len(edges) + 1)]
        return tuple(names)

    def assign(self, scores: Array) -> Array:
        """The outcome of each event, as a position in `names`."""
        if (1 if scores.ndim == 1 else scores.shape[1]) != self.columns:
            raise UnfoldError(f"scores has shape {scores.shape}, but the test set had {self.columns} per event")
        group, value = _project(scores)
        outcome, offset = np.empty(len(value), dtype=np.intp), 0
        for g, edges in enumerate(self.edges):
            inside = group == g
            outcome[inside] = offset + np.searchsorted(edges, value[inside], side="right")
            offset += len(edges) + 1
        return outcome


def _shares_of_class(weights: Array | None, classes: Array) -> Array:
    """Each event's share of its class's weight, so that every class has an equal say."""
    if weights is None:
        return 1 / np.bincount(classes)[classes]
    if not weights.any():
        raise UnfoldError("every weight is zero")
    weights = np.abs(weights) / np.abs(weights).max()  # their sum must not overflow
    return np.divide(weights, np.bincount(classes, weights)[classes], out=np.zeros(len(weights)), where=weights > 0)


def _project(scores: Array) -> tuple[Array, Array]:
    if scores.ndim == 2 and scores.shape[1] > 2:
        return scores.argmax(1), scores.max(1)
    return np.zeros(len(scores), dtype=np.intp), scores if scores.ndim == 1 else scores[:, 1]


def _equal_shares(values: Array, weights: Array, count: int) -> Array:
    """Inner edges of up to `count` bins of about equal weight. Tied values stay together."""
    distinct, index = np.unique(values, return_inverse=True)
    if len(distinct) < 2:
        return np.empty(0)
    below = np.cumsum(np.bincount(index, weights))[:-1] / weights.sum()
    nearest = np.searchsorted((below[1:] + below[:-1]) / 2, np.arange(1, count) / count - _ROUNDING)
    return distinct[np.unique(nearest) + 1] + 0.0  # −0.0 becomes 0.0
