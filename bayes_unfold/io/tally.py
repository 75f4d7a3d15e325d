"""Counting streamed events by true class, outcome, group and the bins of any numeric columns."""

from collections import Counter
from collections.abc import Container, Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple, Self

import numpy as np

from .._support import checks, labels
from .._support.errors import UnfoldError
from .._support.types import Array
from ..response.headings import is_total
from .event_cells import Edges, Sums, sum_cells, unit_of
from .events import LABELS, Events, reading

_LEAST_CLASS_WEIGHT = 1e-120  # beside the largest of all; the squares of smaller weights lose their precision
_LEAST_SQUARE = 1e-300  # a cell below this has lost its precision, and is nothing beside the rest of its class


class WeightTable(NamedTuple):
    """The first arguments of `Response.from_table`: sums by (outcome, class), and the names of both."""

    weights: Array
    squares: Array
    predicted: list[Any]
    true: list[Any]


class WeightSums(NamedTuple):
    """The summed weights of the data's events by outcome, and their summed squares, as `weighted_counts` takes them."""

    sums: Counter[Any]
    squares: Counter[Any]


@dataclass(frozen=True, eq=False)
class Tally:
    """Events summed in cells, and the rows left out, by reason.

    `cells` has, for each role that labels or bins the events, an array with each cell's name or bin number. Bin 0 is
    below the first edge, and bin `len(edges)` is from the last edge up.
    """

    cells: dict[str, Array]
    sums: Sums
    skipped: Counter[str]

    @property
    def used(self) -> int:
        """The number of rows counted."""
        return int(self.sums.rows.sum())

    def only(self, role: str, bins: Container[int], reason: str | None = None) -> Self:
        """The events in some of a role's bins. With a `reason`, the others are reported as left out."""
        kept = np.array([number in bins for number in self.cells[role].tolist()], bool)
        skipped = self.skipped.copy()
        if reason and not kept.all():
            skipped[reason] += int(self.sums.rows[~kept].sum())
        cells = {name: values[kept] for name, values in self.cells.items()}
        return replace(self, cells=cells, sums=self.sums.take(kept), skipped=skipped)

    def with_outcomes(self, role: str, names: Sequence[Any]) -> Self:
        """Take a role's bins, under the given names, as the predictions."""
        return replace(self, cells=self.cells | {"predicted": np.array(names, object)[self.cells[role]]})

    def names(self, role: str) -> list[Any]:
        """The labels that occur as "true" or as "predicted", in order."""
        return list(labels.in_order(set(self.cells[role])))

    def classes(self) -> list[Any]:
        """The true classes, with spellings that are loosely alike taken as one."""
        predicted = self.names("predicted") if "predicted" in self.cells else []
        return list(dict.fromkeys(labels.unify(self.names("true"), predicted).values()))

    def table(self, **bins: int) -> WeightTable:
        """The events in the given bins, such as `energy=2`, by outcome and class. Other bins are summed over."""
        predicted, true = self.names("predicted"), self.names("true")
        checks.size(len(predicted), len(true))
        chosen = self._in_bins(bins)
        row = _positions(self.cells["predicted"][chosen], predicted)
        column = _positions(self.cells["true"][chosen], true)
        sums = self.sums.take(chosen)
        largest = self.sums.largest.max(initial=0)
        unit = unit_of(largest)
        for name, own_largest in zip(true, sums.merged(column, len(true)).largest, strict=True):
            if 0 < own_largest < _LEAST_CLASS_WEIGHT * unit:
                raise UnfoldError(
                    f"the weights of class {name!r}, at most {own_largest:.3g}, are too small beside the largest, "
                    f"{largest:.3g}; put all weights on one scale"
                )
        shape = len(predicted), len(true)
        weights, squares = sums.merged(row * len(true) + column, len(predicted) * len(true)).in_unit(unit)
        lost = squares < _LEAST_SQUARE
        weights[lost] = squares[lost] = 0
        return WeightTable(weights.reshape(shape), squares.reshape(shape), predicted, true)

    def observed(self, **bins: int) -> Counter[Any]:
        """The number of events in the given bins, by outcome."""
        chosen, names = self._in_bins(bins), self.names("predicted")
        counts = np.bincount(_positions(self.cells["predicted"][chosen], names), self.sums.weights[chosen], len(names))
        return Counter({name: int(count) for name, count in zip(names, counts, strict=True) if count})

    def in_one_unit(self) -> tuple[Array, Array]:
        """Each cell's summed weights and squares. They are on the table's own scale, unless that is extreme."""
        return self.sums.in_unit(unit_of(self.sums.largest.max(initial=0)))

    def weighted(self, **bins: int) -> WeightSums:
        """The weights of the events in the given bins, by outcome."""
        chosen, names = self._in_bins(bins), self.names("predicted")
        outcome = _positions(self.cells["predicted"][chosen], names)

        def by_outcome(values: Array) -> Counter[Any]:
            totals = np.bincount(outcome, values[chosen], len(names))
            return Counter({name: total for name, total in zip(names, totals.tolist(), strict=True) if total})

        return WeightSums(*map(by_outcome, self.in_one_unit()))

    def remarks(self, what: str) -> list[str]:
        """A sentence for each reason that rows were left out."""
        return [f"{what}: {count:,} rows left out ({reason})." for reason, count in self.skipped.items()]

    def require_events(self) -> None:
        """Refuse a tally of nothing."""
        if not self.used:
            raise UnfoldError(" ".join(["there are no usable events.", *self.remarks("Of the table")]))

    def _in_bins(self, bins: dict[str, int]) -> Array:
        chosen = np.ones(len(self.sums.rows), bool)
        for role, number in bins.items():
            chosen &= self.cells[role] == number
        return chosen


def _positions(values: Iterable[Any], names: list[Any]) -> Array:
    position = {name: i for i, name in enumerate(names)}
    return np.array([position[value] for value in values], np.intp)


def tally(events: Events, edges: Edges | None = None) -> Tally:
    """Count events by their labels and bins. Every numeric role but weight and count needs `edges`.

    A table with no rows gives an empty tally, but one whose rows all lack a value is refused.
    """
    edges = edges or {}
    counted = []
    for source in events.sources:
        with reading(source):
            counted.append(sum_cells(events, source, edges))
    predicted = {cell.get("predicted") for cells, _ in counted for cell in cells}
    unknown_truth, unknown_group = events.words_for_missing(predicted), events.words_for_missing_group()

    skipped: Counter[str] = Counter()
    kept_cells, kept_sums = [], []
    for source, (cells, sums) in zip(events.sources, counted, strict=True):
        for cell in cells:
            if "true" in cell and cell["true"] in unknown_truth:
                cell["true"] = None
            if cell.get("group") in unknown_group:
                cell["group"] = None
        with reading(source):
            usable = _usable(cells, sums, events.columns, skipped)
        kept_cells += [cells[i] for i in usable]
        kept_sums.append(sums.take(usable))

    by_role = {role: np.array([cell[role] for cell in kept_cells], np.intp) for role in edges}
    by_role |= {role: _one_spelling([cell[role] for cell in kept_cells]) for role in LABELS if role in events.columns}
    result = Tally(by_role, Sums.joined(kept_sums), skipped)
    if skipped:
        result.require_events()
    return result


def _usable(cells: list[dict[str, Any]], sums: Sums, columns: dict[str, str], skipped: Counter[str]) -> list[int]:
    """The positions of the cells that count. The rows of those that lack a value are added to `skipped`."""
    usable = []
    for i, cell in enumerate(cells):
        missing = [role for role in columns if cell[role] is None]
        if "count" in columns and _is_grand_total(cell):
            if not np.isclose(2 * sums.weights[i], sums.weights.sum(), rtol=1e-14, atol=0):
                raise UnfoldError("the total is not the sum of the other rows; correct it, or rename the class")
        elif missing and "count" in columns:  # such a row may stand for any number of events
            raise UnfoldError(f"a row of this table of counts has no usable value for {columns[missing[0]]}")
        elif missing:
            lacking = f"finite {columns['weight']}" if missing[0] == "weight" else columns[missing[0]]
            skipped[f"no {lacking}"] += int(sums.rows[i])
        else:
            usable.append(i)
    return usable


def _is_grand_total(cell: dict[str, Any]) -> bool:
    names = [cell[role] for role in LABELS if cell.get(role)]
    return bool(names) and all(map(is_total, names))


def _one_spelling(names: list[str]) -> Array:
    """`names`, with one spelling for those that cannot be two classes, such as TRUE in one file and 1 in another."""
    alike: dict[str, list[str]] = {}
    for name in set(names):
        alike.setdefault(labels.identity(name), []).append(name)
    plainest = {name: labels.plainest(group) for group in alike.values() for name in group}
    return np.array([plainest[name] for name in names], object)
