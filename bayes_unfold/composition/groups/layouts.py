"""What a table of counts by group means, from a frame or from a file. The response's outcomes show its layout.

It has a row for each group, or a column for each group, or is long: a row for each group and outcome, or each event.
"""

import datetime
from collections.abc import Callable, Hashable, Sequence
from contextlib import suppress
from typing import Any, NamedTuple

import numpy as np

from ..._support import checks, labels
from ..._support.argument_names import argument
from ..._support.containers import Axis, LabelledTable
from ..._support.errors import UnfoldError
from ..._support.types import Array, Names
from ...response import counting, headings, margins
from ...response.response import Response
from ..weighting import outcome_positions
from .counts import GroupCounts

_OWN_ROLES = {"group": "group", "outcome": "predicted", "score": "score", "sumw": "sumw", "sumw2": "sumw2"}
_AMOUNTS = {"count", "weight", "sumw", "sumw2"}


class Columns(NamedTuple):
    """A table's headings and the cells under each. `numbers` reads the chosen columns as a matrix."""

    headings: Sequence[Any]
    cells: Sequence[Any]
    numbers: Callable[[Sequence[int]], Array]
    row_numbers: Sequence[int] | None = None
    """An unnamed index of whole numbers. It names the rows only if no column does."""


def role(heading: Any) -> str | None:
    """What a column of a long table holds: "group", "predicted", "score", "count", "weight", "sumw" or "sumw2"."""
    found = _OWN_ROLES.get(labels.loosely(heading)) or headings.role(str(heading))
    return None if found == "true" else found


def from_columns(response: Response, table: Columns, by: Hashable | None) -> GroupCounts:
    """The counts, in whichever layout the table has."""
    if not table.cells or not len(table.cells[0]):
        raise UnfoldError("the table has no rows")
    column = None if by is None else labels.positions([by], tuple(table.headings), "by")[0]
    roles = [role(heading) for heading in table.headings]
    if column is None and roles.count("group") == 1:
        column = roles.index("group")

    side = _row_names(table, response.outcomes)
    has_row_for_each_outcome = column is None and side is not None
    lists_counts = not {"count", "sumw"}.isdisjoint(map(labels.loosely, table.headings))
    if {"predicted", "score"} & set(roles) and (lists_counts or not has_row_for_each_outcome):
        return _from_long(response, table, roles, column)

    others = [j for j, heading in enumerate(table.headings) if not names_outcomes([heading], response.outcomes)]
    names_column = column if column is not None else next(iter(others), None)
    has_column_for_each_outcome = set(others) <= {names_column} and len(table.headings) > len(others)
    if has_row_for_each_outcome and has_column_for_each_outcome and roles[0] != "predicted":
        raise UnfoldError(
            "the rows and the columns are both named after outcomes. Head the first column 'group' if it holds the "
            "groups, or 'predicted' if it holds the outcomes"
        )
    if has_row_for_each_outcome and side is not None:
        chosen = range(0 if side is table.row_numbers else 1, len(table.headings))
        return _from_wide(response, [table.headings[j] for j in chosen], side, _numbers(table, chosen).T)
    if has_column_for_each_outcome:
        chosen_columns = [j for j in range(len(table.headings)) if j != names_column]
        numbered = table.row_numbers or range(len(table.cells[0]))
        groups = list(numbered if names_column is None else table.cells[names_column])
        outcomes = [table.headings[j] for j in chosen_columns]
        return _from_wide(response, groups, outcomes, _numbers(table, chosen_columns))
    strange = [table.headings[j] for j in others if j != names_column]
    raise UnfoldError(
        f"the headings {labels.listed(strange or table.headings)} are not among the outcomes "
        f"{labels.listed(response.outcomes)}. A table has one column of groups and one for each outcome; or a row for "
        "each outcome; or columns called group, predicted and count"
    )


def _numbers(table: Columns, chosen: Sequence[int]) -> Array:
    if not chosen:
        raise UnfoldError("the table has no counts")
    return table.numbers(chosen)


def _bare(names: Sequence[Any], outcomes: Names) -> Sequence[Any]:
    """Names without a prefix such as "predicted", unless the outcomes have it too."""
    if None not in labels.find(names, outcomes):
        return names
    return [(headings.without_prefix([name])[1] or [name])[0] for name in names]


def names_outcomes(names: Sequence[Any], outcomes: Names) -> bool:
    """Whether each name is that of a different outcome, or of a total."""
    found = labels.find(_bare([name for name in names if not headings.is_total(name)], outcomes), outcomes)
    return None not in found and len(set(found)) == len(found)


def _row_names(table: Columns, outcomes: Names) -> Sequence[Any] | None:
    """The first column or the row numbers, if they name an outcome in each row."""
    if len(table.cells[0]) > len(outcomes) + 1:
        return None
    first = list(table.cells[0])
    holds_counts = names_outcomes(table.headings[:1], outcomes) and role(table.headings[0]) != "predicted"
    if not holds_counts and names_outcomes(first, outcomes):
        return first
    no_heading_is_an_outcome = not any(names_outcomes([heading], outcomes) for heading in table.headings)
    only_counts = not any(isinstance(cell, str) for cell in first) and not any(map(role, table.headings))
    if table.row_numbers and no_heading_is_an_outcome and only_counts and names_outcomes(table.row_numbers, outcomes):
        return table.row_numbers if len(table.row_numbers) == len(outcomes) else None
    return None


def _from_wide(response: Response, groups: Sequence[Any], outcomes: Sequence[Any], values: Array) -> GroupCounts:
    """From counts (group, outcome), which may have totals and may lack outcomes."""
    checks.cells(values, "observed", ("group", groups), ("outcome", outcomes), whole=True)
    table = _without_total(LabelledTable(values, Axis(groups), Axis(outcomes)))
    if None in labels.find(outcomes, response.outcomes):
        table = _without_total(table.transposed()).transposed()
    names = labels.names_of(_bare(table.columns.names or (), response.outcomes), None, "outcomes")
    where = labels.positions(names, response.outcomes, "observed")
    if len(set(where)) < len(where):
        raise UnfoldError(f"two of {labels.listed(names)} name one outcome")
    counts = np.zeros((len(table.values), len(response.outcomes)))
    counts[:, where] = table.values
    absent = [name for a, name in enumerate(response.outcomes) if a not in where]
    notes = (f"The table has no {labels.listed(absent)}, taken as 0 events in every group.",) if absent else ()
    return GroupCounts(labels.names_of(table.rows.names, None, "groups"), response.outcomes, counts, counts, notes)


def _without_total(table: LabelledTable) -> LabelledTable:
    """Leave out a row that is named as a total, once it has proved to be one."""
    names = table.rows.names or ()
    totals = [i for i, name in enumerate(names) if headings.is_total(name)]
    if not totals or len(names) == 1:
        return table
    rest = table.take_rows([i for i in range(len(names)) if i != totals[0]])
    is_sum = margins.is_sum(table.values, totals[0], weighted=table.variances is not None)
    if not (is_sum or np.array_equal(rest.values.sum(0), table.values[totals[0]])):
        raise UnfoldError(f"{names[totals[0]]!r} is not the sum of the others; correct it, or rename it")
    return rest


def _from_long(response: Response, table: Columns, roles: list[str | None], by: int | None) -> GroupCounts:
    """From a row for each event, or for each group and outcome."""
    column: dict[str, int] = {}
    for j, name in enumerate(roles):
        if name and j != by and column.setdefault(name, j) != j:
            both = labels.listed([table.headings[column[name]], table.headings[j]])
            raise UnfoldError(f"{both} could both be the column of {name!r}; keep one")
    if "score" in column and response.bins is not None:
        outcome_of = outcome_positions(response, table.numbers([column["score"]])[:, 0])
    elif "predicted" in column:
        outcome_of = counting.positions(table.cells[column["predicted"]], response.outcomes, "predicted")
    else:
        raise UnfoldError("the table has scores, but the response has no score bins; give a column called predicted")

    spare = [j for j, name in enumerate(roles) if name is None and j != by and table.headings[j] != ""]
    if by is None:
        if len(spare) != 1:
            raise UnfoldError(
                f"name the column of groups with {argument('by')}; the columns are {labels.listed(table.headings)}. "
                "If each of them is a group, put the column of outcomes first"
            )
        by = spare.pop()

    groups, group_of = _groups_of(table.cells[by], f"the column {table.headings[by]!r}")
    cell_of = group_of * len(response.outcomes) + outcome_of

    amounts = {name: table.numbers([j])[:, 0] for name, j in column.items() if name in _AMOUNTS}
    unused = labels.listed(table.headings[j] for j in spare)
    if spare and not amounts and np.bincount(cell_of).max() == 1:
        raise UnfoldError(f"no row repeats, so one of {unused} may hold counts; name that column 'count'")
    shape = len(groups), len(response.outcomes)
    sums, squares = (
        np.bincount(cell_of, values, shape[0] * shape[1]).reshape(shape) for values in _amounts(amounts, len(cell_of))
    )
    found = _without_total(LabelledTable(sums, Axis(groups), variances=squares))
    read = labels.listed(table.headings[j] for name, j in column.items() if name in _AMOUNTS)
    note = f"The table's rows were summed by {read}." if amounts else "Each row of the table counts as one event."
    notes = (note, f"The columns {unused} were not used.") if spare else (note,)
    counts = GroupCounts(
        tuple(found.rows.names or ()), response.outcomes, found.values, np.asarray(found.variances), notes
    )
    dict(counts)  # refuses sums and squares that no weights can have
    return counts


def _amounts(amounts: dict[str, Array], rows: int) -> tuple[Array, Array]:
    """What each row adds to its cell's summed weights, and to its summed squares."""
    for name, values in amounts.items():
        checks.cells(values, name, ("row", range(1, rows + 1)), whole=name == "count", most=checks.MAX_MAGNITUDE)
    if amounts.keys() <= {"count"}:
        counts = amounts.get("count", np.ones(rows))
        return counts, counts
    if amounts.keys() == {"weight"}:
        weights = amounts["weight"]
        return weights, weights**2
    if amounts.keys() == {"sumw", "sumw2"}:
        return amounts["sumw"], amounts["sumw2"]
    raise UnfoldError(f"the table has {labels.listed(amounts)}; give count, or weight, or both sumw and sumw2")


def _groups_of(cells: Any, what: str) -> tuple[Names, Array]:
    """The groups, and each row's position among them. Numbers and dates are sorted; text stays in the table's order."""
    codes, found = counting.encode(cells, what)
    used, first_row, codes = np.unique(codes, return_index=True, return_inverse=True)
    names = [found[code] for code in used]
    spelled: dict[str, Any] = {}
    for name in names:
        if (other := spelled.setdefault(labels.loosely(name), name)) != name:
            raise UnfoldError(f"{what} has both {other!r} and {name!r}. Spell one group in one way, or rename one")
    order = first_row.argsort().tolist()
    with suppress(TypeError, ValueError):
        order = sorted(order, key=lambda i: _number_or_date(names[i]))
    return labels.names_of([names[i] for i in order], None, "groups"), np.argsort(order)[codes]


def _number_or_date(name: Any) -> Any:
    """What a name sorts by. Raises ValueError for other text."""
    try:
        return float(name)
    except (TypeError, ValueError):
        return datetime.datetime.fromisoformat(str(name))
