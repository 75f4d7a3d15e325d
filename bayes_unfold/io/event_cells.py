"""Summing a source's events in each combination of labels and bins, a batch at a time."""

import math
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from .._support import checks
from .._support.errors import UnfoldError
from .._support.types import Array
from ..response.binning import bin_numbers
from .events import LABELS, Batch, Events

type Edges = Mapping[str, Sequence[float]]
"""Increasing edges for each role that is binned. A bin's number is the number of edges at or below its values."""

_MOST_CELLS = 2_000_000
_SAFE_WEIGHT = 1e100  # weights from 1/this to this can be squared and summed as they are
_AMOUNTS = ("weight", "count")


class Sums(NamedTuple):
    """For each of some cells: the rows, the summed weights and squares, and the largest weight.

    The sums are in multiples of `unit_of(largest)`, so that weights of any size can be squared.
    """

    rows: Array
    weights: Array
    squares: Array
    largest: Array

    def take(self, cells: Any) -> "Sums":
        """Only the given cells."""
        return Sums(*(values[cells] for values in self))

    def merged(self, target: Array, size: int) -> "Sums":
        """Add each cell to the one of `size` new cells that `target` gives."""
        largest = np.zeros(size)
        np.maximum.at(largest, target, self.largest)
        weights, squares = self.in_unit(unit_of(largest)[target])
        rows, weights, squares = (np.bincount(target, values, size) for values in (self.rows, weights, squares))
        return Sums(rows, weights, squares, largest)

    def in_unit(self, unit: Array) -> tuple[Array, Array]:
        """The summed weights and squares in a unit that suits weights at least as large as these."""
        ratio = np.divide(unit_of(self.largest), unit, out=np.zeros(len(self.rows)), where=self.largest > 0)
        return self.weights * ratio, self.squares * ratio * ratio

    @staticmethod
    def joined(parts: Sequence["Sums"]) -> "Sums":
        """The cells of all `parts`, one after another."""
        nothing = Sums(*np.zeros((len(Sums._fields), 0)))
        return Sums(*map(np.concatenate, zip(nothing, *parts, strict=True)))


def unit_of(largest: Array) -> Array:
    """1 for ordinary weights, and otherwise the largest weight itself."""
    ordinary = (largest == 0) | ((largest > 1 / _SAFE_WEIGHT) & (largest < _SAFE_WEIGHT))
    return np.where(ordinary, 1.0, largest)


def sum_cells(events: Events, source: Any, edges: Edges) -> tuple[list[dict[str, Any]], Sums]:
    """The cells that hold events, and their sums.

    A cell maps each role to a name, a bin's number or, for weight and count, True. None is a missing value.
    """
    # Each role is an axis, with a code for each value that it can take.
    values: dict[str, list[Any]] = {role: [True, None] for role in _AMOUNTS}
    values |= {role: [*range(len(own) + 1), None] for role, own in edges.items()}
    codes_of_names: dict[str, dict[str | None, int]] = {role: {} for role in LABELS if role in events.columns}
    roles = list(events.columns)
    cells, sums = np.zeros((len(roles), 0), np.intp), Sums.joined([])
    for batch in events.batches(source):
        if not batch.rows:
            continue
        new_cells, new_sums = _sum_batch(batch, roles, edges, events.columns.get("count"))
        for role, known in codes_of_names.items():
            axis, names = roles.index(role), batch.labels[role].names
            used, place = np.unique(new_cells[axis], return_inverse=True)
            new_cells[axis] = np.array([known.setdefault(names[code], len(known)) for code in used])[place]
        checks.size(*(len(codes_of_names.get(role, {}).keys() - {None}) for role in ("predicted", "true")))
        cells = np.hstack([cells, new_cells])
        index = np.ravel_multi_index(tuple(cells), tuple(cells.max(1) + 1))
        _, first, target = np.unique(index, return_index=True, return_inverse=True)
        cells, sums = cells[:, first], Sums.joined([sums, new_sums]).merged(target, len(first))
        if len(first) > _MOST_CELLS:
            raise UnfoldError(f"over {_MOST_CELLS:,} combinations of bin, class and outcome")
    values |= {role: list(known) for role, known in codes_of_names.items()}
    return [{role: values[role][code] for role, code in zip(roles, cell, strict=True)} for cell in cells.T], sums


def _sum_batch(batch: Batch, roles: list[str], edges: Edges, count_heading: str | None) -> tuple[Array, Sums]:
    """The codes (role, cell) of the cells that a batch fills, and their sums."""
    index, shape = np.zeros(batch.rows, np.intp), []
    for role in roles:
        codes, size = _codes(batch, role, edges)
        if size > 1:
            index *= size
            index += codes
        shape.append(size)
    if math.prod(shape) > batch.rows:  # most cells are empty, so number only the others
        numbered, index = np.unique(index, return_inverse=True)
    else:
        numbered = np.arange(math.prod(shape))

    weights, counts = (_finite(batch.numbers[role]) if role in batch.numbers else None for role in _AMOUNTS)
    if counts is not None and ((counts < 0) | (counts > checks.MAX_COUNT) | (counts != counts.round())).any():
        raise UnfoldError(
            f"the column {count_heading!r} must hold whole numbers, none negative or above {checks.MAX_COUNT:.0e}"
        )
    sums = _sum_rows(index, len(numbered), weights, counts)
    filled = sums.rows > 0
    return np.array(np.unravel_index(numbered[filled], shape)), sums.take(filled)


def _codes(batch: Batch, role: str, edges: Edges) -> tuple[Array, int]:
    """Each row's place on a role's axis, and the length of that axis. The last place is for missing values."""
    if role in LABELS:
        return batch.labels[role].codes, len(batch.labels[role].names)
    values = batch.numbers[role]
    if role in _AMOUNTS:
        unusable = ~np.isfinite(values)
        return unusable, 2 if unusable.any() else 1
    bins = len(edges[role]) + 1
    codes = bin_numbers(values, edges[role])
    codes[np.isnan(values)] = bins
    return codes, bins + 1


def _finite(values: Array) -> Array:
    """In double precision, with 0 for values that cannot be summed. Their rows have cells of their own."""
    finite = np.isfinite(values)
    return (values if finite.all() else np.where(finite, values, 0)).astype(float, copy=False)


def _sum_rows(index: Array, size: int, weights: Array | None, counts: Array | None) -> Sums:
    rows = np.bincount(index, minlength=size).astype(float)
    if weights is None:
        events = rows if counts is None else np.bincount(index, counts, size)
        return Sums(rows, events, events, np.ones(size))
    if counts is not None:
        weights = np.where(counts > 0, weights, 0)
    largest = np.zeros(size)
    np.maximum.at(largest, index, np.abs(weights))
    unit = unit_of(largest)
    if (unit != 1).any():
        weights = weights / unit[index]
    of_row = weights if counts is None else counts * weights
    return Sums(rows, np.bincount(index, of_row, size), np.bincount(index, of_row * weights, size), largest)
