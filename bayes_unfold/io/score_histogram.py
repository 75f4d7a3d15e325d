"""A fine histogram of an event table's scores, from which automatic bins are chosen in bounded memory.

It depends only on the events: not on their order, their split into files, or whether equal ones share a row.
"""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
import polars as pl

from .._support import checks, labels
from .._support.errors import UnfoldError
from .._support.types import Array
from .events import Events, reading, refuse_unreadable

MOST_CELLS = 400_000
"""Shared equally by the classes. A class with fewer distinct scores than its share has a cell for each."""

_BATCH_ROWS = 500_000
_GOLDEN_RATIO = np.uint64(0x9E3779B97F4A7C15)  # 2⁶⁴/φ, the multiplier of Fibonacci hashing


class ScoreHistogram(NamedTuple):
    """For each cell: its lowest score, class code, summed weight within the class, and effective number of events."""

    scores: Array
    classes: Array
    weights: Array
    sizes: Array


class _Batch(NamedTuple):
    """Some rows of one class."""

    name: str
    scores: Array
    weights: Array
    counts: Array


def score_histogram(events: Events, energy_edges: Sequence[float] | None) -> ScoreHistogram:
    """Read the table twice: to place each class's cells, and to fill them."""
    lower_edges, largest_weights = _survey(events, energy_edges)
    sums = {name: np.zeros(len(edges)) for name, edges in lower_edges.items()}
    squares = {name: np.zeros(len(edges)) for name, edges in lower_edges.items()}
    for name, scores, weights, counts in _batches(events, energy_edges):
        order = np.argsort(scores)  # sorted values are looked up several times faster
        cell = np.searchsorted(lower_edges[name], scores[order], side="right") - 1
        weights, counts = weights[order] / largest_weights[name], counts[order]
        sums[name] += np.bincount(cell, counts * weights, len(sums[name]))
        squares[name] += np.bincount(cell, counts * weights**2, len(sums[name]))

    histograms = []
    for code, name in enumerate(sorted(lower_edges)):
        filled = squares[name] > 0
        weights = sums[name][filled]
        sizes = weights**2 / squares[name][filled]
        histograms.append(ScoreHistogram(lower_edges[name][filled], np.full(len(weights), code), weights, sizes))
    return ScoreHistogram(*map(np.concatenate, zip(*histograms, strict=True)))


def _survey(events: Events, energy_edges: Sequence[float] | None) -> tuple[dict[str, Array], dict[str, float]]:
    """For each class, its cells' lower edges and its largest weight.

    The edges are the lowest score and the distinct scores with the smallest hashes, which are as good as random.
    """
    samples: dict[str, Array] = {}
    lowest: dict[str, float] = {}
    largest_weights: dict[str, float] = {}
    for name, scores, weights, _ in _batches(events, energy_edges):
        lowest[name] = min(lowest.get(name, np.inf), scores.min())
        largest_weights[name] = max(largest_weights.get(name, 0.0), weights.max())
        checks.size(0, len(lowest))
        sample, room = samples.get(name, np.empty(0)), MOST_CELLS // len(lowest)
        if len(sample) >= room:
            scores = scores[_hash(scores) < _hash(sample).max()]
        samples[name] = _smallest_hashes(np.union1d(sample, scores), room)
    if not samples:
        raise UnfoldError("there are no usable events: each lacks a value, has no weight or is outside the energy bins")
    room = MOST_CELLS // len(samples)
    edges = {name: np.union1d(_smallest_hashes(sample, room), [lowest[name]]) for name, sample in samples.items()}
    return edges, largest_weights


def _hash(scores: Array) -> Array:
    return scores.view(np.uint64) * _GOLDEN_RATIO


def _smallest_hashes(scores: Array, most: int) -> Array:
    return scores if len(scores) <= most else scores[np.argpartition(_hash(scores), most)[:most]]


def _batches(events: Events, energy_edges: Sequence[float] | None) -> Iterator[_Batch]:
    """The rows that add to the response. Those that do not are reported when the table is tallied."""
    weight, count = (pl.col(role) if role in events.columns else pl.lit(1.0) for role in ("weight", "count"))
    usable = pl.col("score").is_not_null() & weight.is_finite() & (weight != 0) & count.is_between(1, checks.MAX_COUNT)
    if energy_edges is not None:
        usable &= pl.col("energy").is_between(energy_edges[0], energy_edges[-1], closed="left")
    for source, frame in events.frames():
        with reading(source):
            rows = frame.filter(usable | pl.col("unreadable").is_not_null())
            rows = rows.select("unreadable", "true", "score", weight=weight.abs(), count=count)
            for batch in rows.collect_batches(chunk_size=_BATCH_ROWS):
                refuse_unreadable(batch["unreadable"])
                checks.size(0, batch["true"].n_unique() - 1)
                for (value,), part in batch.partition_by("true", as_dict=True).items():
                    if label := events.label("true", value):
                        scores = part["score"].to_numpy() + 0.0  # −0.0 becomes 0.0, so that both have one hash
                        yield _Batch(labels.loosely(label), scores, part["weight"].to_numpy(), part["count"].to_numpy())
