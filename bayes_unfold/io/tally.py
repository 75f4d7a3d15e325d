"""Counting streamed events by energy bin, true class and outcome."""

import math
from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import polars as pl

from .._support import checks, labels
from .._support.errors import UnfoldError
from .._support.types import Array
from . import headings
from .events import LABELS, Events, reading, refuse_unreadable

OUTSIDE = "outside the energy bins"

_MOST_GROUPS = 2_000_000
_SAFE_WEIGHT = 1e100  # weights from 1/this to this can be squared and summed as they are
_LEAST_CLASS_WEIGHT = 1e-120
_LEAST_SQUARE = 1e-300  # a cell below this has lost its precision, and is nothing beside the rest of its class


@dataclass
class Tally:
    """Summed weights and squares by (energy bin, true class, outcome), and the rows left out, by reason.

    Weights are in multiples of `unit`. `largest` has the largest by (energy bin, true class), as the table gives it.
    `overflow`, if asked for, counts the events above the last energy edge as its bin 0.
    """

    unit: float = 1.0
    sums: dict[tuple[int, Any, Any], Array] = field(default_factory=dict)
    largest: dict[tuple[int, Any], float] = field(default_factory=dict)
    used: int = 0
    skipped: Counter[str] = field(default_factory=Counter)
    overflow: "Tally | None" = None

    def add(self, group: dict[str, Any]) -> None:
        where, true = group.get("energy", 0), group.get("true")
        key = where, true, group.get("score", group.get("predicted"))
        sums = np.array([group.get("sum", group["rows"]), group.get("squares", group["rows"])], float)
        with np.errstate(over="ignore", invalid="ignore"):  # `tally` then counts again in another unit
            self.sums[key] = self.sums.get(key, 0) + sums
        self.largest[where, true] = max(self.largest.get((where, true), 0.0), group.get("largest", 1.0))
        self.used += group["rows"]

    def name_outcomes(self, names: Sequence[Any]) -> None:
        """Replace the numbers of score bins by their names."""
        self.sums = {(where, true, names[number]): sums for (where, true, number), sums in self.sums.items()}
        if self.overflow:
            self.overflow.name_outcomes(names)

    def names(self, axis: int) -> list[Any]:
        return list(labels.in_order({key[axis] for key in self.sums}))

    def table(self, energy_bin: int) -> tuple[Array, Array, list[Any], list[Any]]:
        """The arguments of `Response.from_table`."""
        true, predicted = ({name: i for i, name in enumerate(self.names(axis))} for axis in (1, 2))
        checks.size(len(predicted), len(true))
        for (where, name), largest in self.largest.items():
            if where == energy_bin and 0 < largest < _LEAST_CLASS_WEIGHT * self.unit:
                raise UnfoldError(
                    f"the weights of class {name!r}, at most {largest:.3g}, are too small beside the largest, "
                    f"{max(self.largest.values()):.3g}; put all weights on one scale"
                )
        table = np.zeros((2, len(predicted), len(true)))
        for (where, b, a), sums in self.sums.items():
            if where == energy_bin:
                table[:, predicted[a], true[b]] = sums
        table[:, table[1] < _LEAST_SQUARE] = 0
        return table[0], table[1], list(predicted), list(true)

    def observed(self, energy_bin: int) -> Counter[Any]:
        counts = {name: int(sums[0]) for (where, _, name), sums in self.sums.items() if where == energy_bin}
        return Counter({name: counts[name] for name in self.names(2) if counts.get(name)})

    def classes(self) -> list[Any]:
        """The true classes, with spellings that are loosely alike taken as one."""
        spellings: dict[str, list[Any]] = {}
        for name in self.names(1):
            spellings.setdefault(labels.loosely(name), []).append(name)
        for alike in spellings.values():
            if len(set(alike) & set(self.names(2))) > 1:
                raise UnfoldError(
                    f"{labels.listed(alike)} barely differ; spell them alike if they are one class, or else rename one"
                )
        return [alike[-1] for alike in spellings.values()]

    def remarks(self, what: str) -> list[str]:
        return [f"{what}: {count:,} rows left out ({reason})." for reason, count in self.skipped.items()]


def _bin_of(column: pl.Expr, edges: Sequence[float]) -> pl.Expr:
    """The number of edges at or below each value."""
    return pl.sum_horizontal([(column >= edge).cast(pl.Int16) for edge in edges] or [0], ignore_nulls=False)


def _is_grand_total(group: dict[str, Any]) -> bool:
    names = [group[role] for role in LABELS if group.get(role)]
    return bool(names) and all(map(headings.TOTAL.fullmatch, names))


def _grouped(
    frame: pl.LazyFrame,
    roles: Collection[str],
    energy_edges: Sequence[float] | None,
    score_edges: Sequence[float],
    unit: float,
) -> pl.DataFrame:
    """A row for each combination of labels and bins. A role's column is null where its value is missing."""
    keys = {role: pl.col(role) for role in LABELS if role in roles}
    keys |= {role: pl.when(pl.col(role).is_finite()).then(True) for role in ("weight", "count") if role in roles}
    if "score" in roles:
        keys["score"] = _bin_of(pl.col("score"), score_edges)
    if energy_edges is not None:
        keys["energy"] = _bin_of(pl.col("energy"), energy_edges) - 1
    count, weight = (pl.col(f"each {role}") if role in roles else pl.lit(1.0) for role in ("count", "weight"))
    totals = {"rows": pl.len()}
    if "weight" in roles:
        totals["largest"] = (weight.abs() * count.sign() if "count" in roles else weight.abs()).max()
    if unit != 1:
        weight = weight / math.sqrt(unit) / math.sqrt(unit)  # Polars multiplies by 1/unit, which could overflow
    if "weight" in roles or "count" in roles:
        totals |= {"sum": (count * weight).sum(), "squares": (count * weight * weight).sum()}
    if "count" in roles:
        totals["not_counts"] = (~count.is_between(0, checks.MAX_COUNT) | (count != count.round())).any()
    amounts = {f"each {role}": pl.col(role) for role in ("weight", "count") if role in roles}
    query = frame.select("unreadable", **keys, **amounts).group_by("unreadable", *keys).agg(**totals)
    groups = query.head(_MOST_GROUPS + 1).collect(engine="streaming")
    refuse_unreadable(groups["unreadable"])
    checks.size(*(groups[role].n_unique() - 1 if role in roles else 0 for role in LABELS[::-1]))
    if len(groups) > _MOST_GROUPS:
        raise UnfoldError(f"over {_MOST_GROUPS:,} combinations of bin, class and outcome")
    return groups


def tally(
    events: Events,
    energy_edges: Sequence[float] | None = None,
    score_edges: Sequence[float] = (),
    *,
    overflow: bool = False,
    allow_empty: bool = False,
) -> Tally:
    """Count events by bin, class and outcome. Scores become the number of their bin.

    With `overflow`, events above the last energy edge are counted too, apart from the rest. `allow_empty` accepts a
    table that has no rows, or none within the energy bins, but never one whose rows all lack a value.
    """
    result = _count(events, energy_edges, score_edges, overflow, unit=1.0)
    largest = max(result.largest.values(), default=0.0)
    if largest and not 1 / _SAFE_WEIGHT < largest < _SAFE_WEIGHT:  # only the ratios of weights matter
        result = _count(events, energy_edges, score_edges, overflow, unit=largest)
    only_incomplete = result.skipped and OUTSIDE not in result.skipped
    if not result.used and (only_incomplete or not allow_empty):
        raise UnfoldError(" ".join(["there are no usable events.", *result.remarks("Of the table")]))
    return result


def _count(
    events: Events, energy_edges: Sequence[float] | None, score_edges: Sequence[float], overflow: bool, unit: float
) -> Tally:
    columns, result = events.columns, Tally(unit, overflow=Tally(unit) if overflow else None)
    bins = 1 if energy_edges is None else len(energy_edges) - 1
    for name, frame in events.frames():
        with reading(name):
            groups = _grouped(frame, columns, energy_edges, score_edges, unit)
            for group in groups.iter_rows(named=True):
                group |= {role: events.label(role, group[role]) for role in LABELS if role in columns}
                missing = [column for role, column in columns.items() if group[role] is None]
                if "count" in columns and _is_grand_total(group):
                    if 2 * group["sum"] != groups["sum"].sum():
                        raise UnfoldError("the total is not the sum of the other rows; correct it, or rename the class")
                elif missing and "count" in columns:  # such a row may stand for any number of events
                    raise UnfoldError(f"a row of this table of counts has no usable value for {missing[0]}")
                elif missing:
                    lacking = f"finite {missing[0]}" if missing[0] == columns.get("weight") else missing[0]
                    result.skipped[f"no {lacking}"] += group["rows"]
                elif 0 <= group.get("energy", 0) < bins:
                    result.add(_whole_counts(group, columns))
                else:
                    result.skipped[OUTSIDE] += group["rows"]
                    if result.overflow and group["energy"] == bins:
                        result.overflow.add(_whole_counts(group, columns) | {"energy": 0})
    return result


def _whole_counts(group: dict[str, Any], columns: dict[str, str]) -> dict[str, Any]:
    if group.get("not_counts"):
        raise UnfoldError(
            f"the column {columns['count']!r} must hold whole numbers, none negative or above {checks.MAX_COUNT:.0e}"
        )
    return group
