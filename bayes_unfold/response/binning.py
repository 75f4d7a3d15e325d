"""Score bins: outcomes that keep more of a classifier's information than its hard label does."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Any, Self

import numpy as np

from .._support import checks
from .._support.errors import UnfoldError
from .._support.types import Array, Names
from . import clusters
from .clusters import ProbabilityClusters
from .thinning import shares_of_class, thinned

EVENTS_PER_BIN = 100
"""Automatic bins hold about this many effective test events or more."""

_MOST_BINS_PER_CLASS = 10
_ROUNDING = 1e-9  # sums of the same weights in another order differ by less than this share
_FEW_EDGES = 40  # up to here, comparing with every edge is faster than a binary search


def scores_of(values: Any, name: str = "scores") -> Array:
    """One score, or one row of class probabilities, for each event. Floats keep their own precision."""
    if hasattr(values, "to_numpy"):
        values = values.to_numpy()
    is_floats = isinstance(values, np.ndarray) and values.dtype in (np.float16, np.float32, np.float64)
    scores = values if is_floats and not np.ma.isMaskedArray(values) else checks.numbers_of(values, name)
    if scores.ndim == 2 and scores.shape[1] == 1:
        scores = scores[:, 0]
    if scores.ndim not in (1, 2) or not scores.size:
        raise UnfoldError(f"{name} must have one value or one row for each event, but has shape {scores.shape}")
    if np.isnan(scores).any():
        raise UnfoldError(f"{name}: the score of event {np.argwhere(np.isnan(scores))[0, 0]} is missing")
    return scores


def bin_numbers(values: Array, edges: Sequence[float] | Array) -> Array:
    """The number of edges at or below each value, compared in the values' own precision.

    In single precision 0.7 is 0.699999988, and it must still count as lying on the edge 0.7.
    """
    edges = _rounded_to(values.dtype, np.asarray(edges, float))
    if len(edges) > _FEW_EDGES:
        return np.searchsorted(edges, values, side="right")
    numbers = np.zeros(len(values), np.uint8)
    for edge in edges:
        numbers += values >= edge
    return numbers


def _rounded_to(precision: np.dtype, edges: Array) -> Array:
    """`edges` in a narrower type of float, unless one of them lies beyond that type's range."""
    with np.errstate(over="ignore"):
        rounded = edges.astype(precision)
    beyond = np.isinf(rounded) | ((rounded == 0) & (edges != 0))
    return np.where(beyond, edges, rounded) if beyond.any() else rounded


def _widened(edges: Array) -> Array:
    """Edges taken from scores of single precision, placed so that a score on one stays on it in any precision.

    Such a score may come back widened (0.699999988) or as text (0.7), so the edge is the lower of the two.
    """
    if edges.dtype == float:
        return edges
    return np.minimum(edges.astype(float), edges.astype(str).astype(float))


def edge_labels(edges: Sequence[float] | Array, least_digits: int) -> list[str]:
    """Distinct edges as text, with as many digits as it takes to tell them apart."""
    digits = next(d for d in range(least_digits, 18) if len({f"{edge:.{d}g}" for edge in edges}) == len(edges))
    return [f"{edge:.{digits}g}" for edge in edges]


def bin_names(edges: Sequence[float] | Array) -> list[str]:
    """Bins of energy as text, such as "15 to 15.2"."""
    return [f"{low} to {high}" for low, high in pairwise(edge_labels(edges, 6))]


@dataclass(frozen=True, eq=False)
class ScoreBins:
    """A rule that sends scores to outcomes. A score on an edge goes to the bin above.

    `edges` has one array of inner edges for a single score. For a row of scores it has one for each column:
    an event goes to its highest column, and is binned by that score.
    """

    edges: tuple[Array, ...]
    columns: int = 1

    def __post_init__(self) -> None:
        object.__setattr__(self, "edges", tuple(map(_widened, self.edges)))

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
            if columns > 2 or not (np.isfinite(edges).all() and (edges[1:] > edges[:-1]).all()):
                raise UnfoldError("bins must be a number of bins or, for a single score, increasing inner edges")
            return cls((edges,), columns)
        weights = shares_of_class(weights, classes)
        if not weights.all():
            used = weights > 0
            sizes = np.broadcast_to(sizes, used.shape)[used]
            scores, classes, weights = scores[used], classes[used], weights[used]
        if bins is None:
            effective_events = (1 + _ROUNDING) * weights.sum() ** 2 / (weights**2 / sizes).sum() / parts
            bins = _automatic_number(effective_events, len(np.unique(classes)))
        bins = checks.whole(bins, "bins", 2, checks.MAX_OUTCOMES)
        group, value = _project(scores)
        groups = 1 if columns <= 2 else columns
        shares = np.bincount(group, weights, groups) / weights.sum()
        edges_by_group = []
        for g, share in enumerate(shares):
            inside = group == g
            edges_by_group.append(_equal_shares(value[inside], weights[inside], max(1, round(bins * share))))
        return cls(tuple(edges_by_group), columns)

    @property
    def names(self) -> Names:
        """The outcomes, each named by its range of scores."""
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
            outcome[inside] = bin_numbers(value[inside], edges).astype(np.intp) + offset
            offset += len(edges) + 1
        return outcome


type ScoreRule = ScoreBins | ProbabilityClusters
"""How scores become outcomes."""


def choose_rule(scores: Array, classes: Array, weights: Array | None, bins: Any) -> ScoreRule:
    """Clusters for rows of three or more probabilities, if they would be finer than hard labels. Otherwise bins."""
    edges_given = bins is not None and not np.isscalar(bins)
    if scores.ndim == 1 or scores.shape[1] == 2 or edges_given or not clusters.are_probabilities(scores):
        return ScoreBins.choose(scores, classes, weights, bins)
    shares = shares_of_class(weights, classes)
    class_count = int(np.count_nonzero(np.bincount(classes)))
    if bins is None:
        number = clusters.automatic_number((1 + _ROUNDING) * shares.sum() ** 2 / (shares @ shares), class_count)
    else:
        number = checks.whole(bins, "bins", 2, checks.MAX_OUTCOMES)
    hard_labels = max(scores.shape[1], class_count)
    if number > hard_labels:
        centres = clusters.find_centres(thinned(scores, classes, shares), number)
        if len(centres) > hard_labels:
            return ProbabilityClusters(centres)
    return ScoreBins.choose(scores, classes, weights, bins)


def hard_label_note(rule: ScoreRule | None, test_sizes: Array) -> str | None:
    """A sentence for a rule that keeps nothing of a row of scores but its highest column."""
    if not isinstance(rule, ScoreBins) or rule.columns <= 2 or any(map(len, rule.edges)):
        return None
    note = "Only each event's most probable column is used, so the scores add nothing to hard labels."
    events = len(test_sizes) ** 2 / (1 / test_sizes).sum()
    needed = clusters.EVENTS_PER_CLUSTER * (rule.columns + 1)
    if round(events) >= needed:
        return note
    return (
        f"{note} The test events are too few: with every class given the same weight they count as {events:,.0f}, "
        f"and finer outcomes need {needed:,}."
    )


def _automatic_number(effective_events: float, classes: int) -> float:
    """The cube root of the events, as is usual for a histogram, but at least one bin for each class."""
    wanted = min(round(effective_events ** (1 / 3)), effective_events // EVENTS_PER_BIN, _MOST_BINS_PER_CLASS * classes)
    return max(2, classes, wanted)


def _project(scores: Array) -> tuple[Array, Array]:
    """Each event's group (its most probable column, or 0 for a single score), and the value that is binned."""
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


def encode_bins(bins: ScoreRule | None) -> dict[str, Any] | None:
    """Score bins or clusters as JSON values, as saved posteriors and saved spectra hold them."""
    if bins is None:
        return None
    if isinstance(bins, ProbabilityClusters):
        return {"centres": bins.centres.tolist()}
    return {"edges": [inner.tolist() for inner in bins.edges], "columns": bins.columns}


def decode_bins(stored: dict[str, Any] | None) -> ScoreBins | None:
    """The inverse of `encode_bins`, where only bins can have been stored."""
    if stored is None:
        return None
    return ScoreBins(tuple(map(np.array, stored["edges"])), stored["columns"])


def decode_rule(stored: dict[str, Any] | None) -> ScoreRule | None:
    """The inverse of `encode_bins`."""
    if stored is not None and "centres" in stored:
        return ProbabilityClusters(np.array(stored["centres"]))
    return decode_bins(stored)
