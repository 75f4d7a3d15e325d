"""Counting streamed events by energy bin, true class and outcome."""

from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import polars as pl

from .. import checks, labels
from ..checks import Array
from ..errors import UnfoldError
from . import headings
from .events import LABELS, Events, reading, refuse_unreadable

_MOST_GROUPS = 2_000_000


@dataclass
class Tally:
    """Summed weights and squares by (energy bin, true class, outcome), and the rows left out, by reason."""

    sums: dict[tuple[int, Any, Any], Array] = field(default_factory=dict)
    used: int = 0
    skipped: Counter[str] = field(default_factory=Counter)

    def add(self, group: dict[str, Any]) -> None:
        key = group.get("energy", 0), group.get("true"), group.get("score", group.get("predicted"))
        sums = np.array([group.get("sum", group["rows"]), group.get("squares", group["rows"])], float)
        self.sums[key] = self.sums.get(key, 0) + sums
        self.used += group["rows"]

    def names(self, axis: int) -> list[Any]:
        return list(labels.in_order({key[axis] for key in self.sums}))

    def table(self, energy_bin: int) -> tuple[Array, Array, list[Any], list[Any]]:
        """The arguments of `Response.from_table`."""
        true, predicted = ({name: i for i, name in enumerate(self.names(axis))} for axis in (1, 2))
        checks.size(len(predicted), len(true))
        table = np.zeros((2, len(predicted), len(true)))
        for (where, b, a), sums in self.sums.items():
            if where == energy_bin:
                table[:, predicted[a], true[b]] = sums
        return table[0], table[1], list(predicted), list(true)

    def observed(self, energy_bin: int) -> Counter[Any]:
        sums, _, names, _ = self.table(energy_bin)
        return Counter({name: int(count) for name, count in zip(names, sums[:, 0], strict=True) if count})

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
    frame: pl.LazyFrame, roles: Collection[str], energy_edges: Sequence[float] | None, score_edges: Sequence[float]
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
    if "weight" in roles or "count" in roles:
        totals |= {"sum": (count * weight).sum(), "squares": (count * weight * weight).sum()}
    if "count" in roles:
        totals["not_counts"] = ((count < 0) | (count != count.round())).any()
    amounts = {f"each {role}": pl.col(role) for role in ("weight", "count") if role in roles}
    query = frame.select("unreadable", **keys, **amounts).group_by("unreadable", *keys).agg(**totals)
    groups = query.head(_MOST_GROUPS + 1).collect(engine="streaming")
    refuse_unreadable(groups["unreadable"])
    checks.size(*(groups[role].n_unique() - 1 if role in roles else 0 for role in LABELS[::-1]))
    if len(groups) > _MOST_GROUPS:
        raise UnfoldError(f"over {_MOST_GROUPS:,} combinations of bin, class and outcome")
    return groups


def tally(events: Events, energy_edges: Sequence[float] | None = None, score_edges: Sequence[float] = ()) -> Tally:
    """Count events by bin, class and outcome. Scores become the number of their bin."""
    columns, result = events.columns, Tally()
    for name, frame in events.frames():
        with reading(name):
            groups = _grouped(frame, columns, energy_edges, score_edges)
            for group in groups.iter_rows(named=True):
                group |= {role: events.label(role, group[role]) for role in LABELS if role in columns}
                missing = [column for role, column in columns.items() if group[role] is None]
                if "count" in columns and _is_grand_total(group):
                    if 2 * group["sum"] != groups["sum"].sum():
                        raise UnfoldError("the total is not the sum of the other rows; correct it, or rename the class")
                elif missing and "count" in columns:  # such a row may stand for any number of events
                    raise UnfoldError(f"a row of this table of counts has no usable value for {missing[0]}")
                elif missing:
                    result.skipped[f"no {missing[0]}"] += group["rows"]
                elif energy_edges is not None and not 0 <= group["energy"] < len(energy_edges) - 1:
                    result.skipped["outside the energy bins"] += group["rows"]
                elif group.get("not_counts"):
                    raise UnfoldError(f"the column {columns['count']!r} must hold whole numbers, none negative")
                else:
                    result.add(group)
    if not result.used:
        raise UnfoldError(" ".join(["there are no usable events.", *result.remarks("Of the table")]))
    return result
