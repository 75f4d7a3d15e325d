"""A fine histogram of an event table's scores, from which automatic bins are chosen in bounded memory.

It depends only on the events: not on their order, their split into files, or whether equal ones share a row.
"""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from .._support import checks, labels
from .._support.errors import UnfoldError
from .._support.types import Array
from ..response.binning import bin_numbers
from .events import Batch, Events, reading

type Ranges = Mapping[str, tuple[float, float]]
"""For some roles, the lowest value that is used and the first that is not."""

MOST_CELLS = 400_000
"""Shared equally by the classes. A class with fewer distinct scores than its share has a cell for each."""

_ROWS_AT_ONCE = 1_000_000  # each step also passes over all cells, so it should take more rows than there are cells
_GOLDEN_RATIO = np.uint64(0x9E3779B97F4A7C15)  # 2⁶⁴/φ, the multiplier of Fibonacci hashing


class ScoreHistogram(NamedTuple):
    """For each cell: its lowest score, class code, summed weight within the class, and effective number of events."""

    scores: Array
    classes: Array
    weights: Array
    sizes: Array


class _Rows(NamedTuple):
    """Some rows of one class. `weights` and `counts` are None if the table has no such column."""

    name: str
    scores: Array
    weights: Array | None
    counts: Array | None

    @staticmethod
    def joined(parts: list["_Rows"]) -> "_Rows":
        def column(name: str) -> Any:
            arrays = [getattr(part, name) for part in parts]
            return None if arrays[0] is None else np.concatenate(arrays)

        return _Rows(parts[0].name, column("scores"), column("weights"), column("counts"))


@dataclass
class _Survey:
    """What a first reading finds of one class. `sample` has the distinct scores with the smallest hashes."""

    sample: Array
    precision: np.dtype
    lowest_score: float = np.inf
    largest_weight: float = 0.0

    def lower_edges(self, cells: int) -> Array:
        """The lowest score and a sample of the others, which is as good as random."""
        return np.union1d(_smallest_hashes(self.sample, cells), [self.lowest_score])


def score_histogram(events: Events, ranges: Ranges) -> ScoreHistogram:
    """Read the table twice: to place each class's cells, and to fill them."""
    surveys = _survey(events, ranges)
    lower_edges = {name: survey.lower_edges(MOST_CELLS // len(surveys)) for name, survey in surveys.items()}
    sums = {name: np.zeros(len(edges)) for name, edges in lower_edges.items()}
    squares = {name: np.zeros(len(edges)) for name, edges in lower_edges.items()}
    for rows in _rows_by_class(events, ranges):
        new_sums, new_squares = _fill(lower_edges[rows.name], rows, surveys[rows.name].largest_weight)
        sums[rows.name] += new_sums
        squares[rows.name] += new_squares

    histograms = []
    for code, name in enumerate(sorted(lower_edges)):
        filled = squares[name] > 0
        scores, weights = lower_edges[name][filled].astype(surveys[name].precision), sums[name][filled]
        sizes = weights**2 / squares[name][filled]
        histograms.append(ScoreHistogram(scores, np.full(len(weights), code), weights, sizes))
    return ScoreHistogram(*map(np.concatenate, zip(*histograms, strict=True)))


def _fill(lower_edges: Array, rows: _Rows, largest_weight: float) -> tuple[Array, Array]:
    """The summed weights and squares that `rows` add to each cell."""
    if rows.weights is None and rows.counts is None:
        events = _rows_in_cells(np.sort(rows.scores), lower_edges)
        return events, events
    order = np.argsort(rows.scores)
    cell = np.repeat(np.arange(len(lower_edges)), _rows_in_cells(rows.scores[order], lower_edges))
    weights = 1.0 if rows.weights is None else rows.weights[order] / largest_weight
    of_row = weights if rows.counts is None else rows.counts[order] * weights
    return np.bincount(cell, of_row, len(lower_edges)), np.bincount(cell, of_row * weights, len(lower_edges))


def _rows_in_cells(sorted_scores: Array, lower_edges: Array) -> Array:
    return np.diff(np.searchsorted(sorted_scores, lower_edges), append=len(sorted_scores))


def _survey(events: Events, ranges: Ranges) -> dict[str, _Survey]:
    surveys: dict[str, _Survey] = {}
    for rows in _rows_by_class(events, ranges):
        survey = surveys.setdefault(rows.name, _Survey(np.empty(0), rows.scores.dtype))
        checks.size(0, len(surveys))
        survey.precision = np.promote_types(survey.precision, rows.scores.dtype)
        scores = np.add(rows.scores, 0.0, dtype=float)  # −0.0 becomes 0.0, so that both have one hash
        survey.lowest_score = min(survey.lowest_score, scores.min())
        if rows.weights is not None:
            survey.largest_weight = max(survey.largest_weight, rows.weights.max())
        room = MOST_CELLS // len(surveys)
        if len(survey.sample) >= room:
            scores = scores[_hash(scores) < _hash(survey.sample).max()]
        survey.sample = _smallest_hashes(_distinct(np.concatenate([survey.sample, scores])), room)
    if not surveys:
        raise UnfoldError("there are no usable events: each lacks a value, has no weight or is outside the energy bins")
    return surveys


def _distinct(scores: Array) -> Array:
    ordered = np.sort(scores)
    return ordered[np.append(True, ordered[1:] != ordered[:-1])]


def _hash(scores: Array) -> Array:
    return scores.view(np.uint64) * _GOLDEN_RATIO


def _smallest_hashes(scores: Array, most: int) -> Array:
    return scores if len(scores) <= most else scores[np.argpartition(_hash(scores), most)[:most]]


def _rows_by_class(events: Events, ranges: Ranges) -> Iterator[_Rows]:
    """The rows that add to the response. Those that do not are reported when the table is tallied."""
    waiting: dict[str, list[_Rows]] = {}
    rows_waiting = 0
    for source in events.sources:
        with reading(source):
            for batch in events.batches(source):
                for rows in _split(batch, ranges, events.words_for_missing()):
                    waiting.setdefault(rows.name, []).append(rows)
                rows_waiting += batch.rows
                if rows_waiting >= _ROWS_AT_ONCE:
                    yield from map(_Rows.joined, waiting.values())
                    waiting, rows_waiting = {}, 0
    yield from map(_Rows.joined, waiting.values())


def _split(batch: Batch, ranges: Ranges, unknown_truth: set[str | None]) -> Iterator[_Rows]:
    """A batch's usable rows, class by class. A table without true labels is of one class."""
    codes, names = batch.labels.get("true") or (np.zeros(batch.rows, np.uint8), ["all"])
    # Unusable rows get a code past the last name. The narrowest type that holds it is sorted fastest.
    codes = codes.astype(np.min_scalar_type(len(names)))
    codes[~_usable(batch, ranges)] = len(names)
    order = np.argsort(codes, kind="stable")
    starts = np.searchsorted(codes[order], np.arange(len(names) + 1, dtype=codes.dtype))
    weights, counts = batch.numbers.get("weight"), batch.numbers.get("count")
    for code, name in enumerate(names):
        rows = order[starts[code] : starts[code + 1]]
        if len(rows) and name not in unknown_truth:
            yield _Rows(
                name=labels.loosely(name),
                scores=batch.numbers["score"][rows],
                weights=None if weights is None else np.abs(weights[rows], dtype=float),
                counts=None if counts is None else counts[rows].astype(float),
            )


def _usable(batch: Batch, ranges: Ranges) -> Array:
    numbers = batch.numbers
    usable = ~np.isnan(numbers["score"])
    if "weight" in numbers:
        usable &= np.isfinite(numbers["weight"]) & (numbers["weight"] != 0)
    if "count" in numbers:
        usable &= (numbers["count"] >= 1) & (numbers["count"] <= np.float64(checks.MAX_COUNT))
    for role, ends in ranges.items():
        usable &= (bin_numbers(numbers[role], ends) == 1) & ~np.isnan(numbers[role])
    return usable
