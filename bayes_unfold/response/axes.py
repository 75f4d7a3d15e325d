"""A table's two axes: which column names the rows, and which axis is true and which predicted."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from .._support import checks, labels
from .._support.argument_names import argument
from .._support.containers import Axis, LabelledTable
from .._support.errors import UnfoldError
from .._support.types import Names
from . import headings

_POLARS_COUNT = "len"  # the heading that `group_by(...).len()` gives


def with_row_names(table: LabelledTable, *, beside_counts: bool = False) -> LabelledTable:
    """Take a frame's first column of numbers as the row names, where the headings show that it is.

    With `beside_counts`, it is enough that the only other column is headed "count".
    """
    if table.rows.names is not None or len(table.columns.names or ()) < 2 or len(table.values) < 2:
        return table
    corner, *top = map(str, table.columns.names or ())
    side = table.values[:, 0].tolist()
    roles = [headings.role(heading) for heading in (corner, *top)]
    if {"true", "predicted"} <= set(roles) and "false" not in map(str.casefold, top):
        raise UnfoldError("this table lists true and predicted labels, and is no matrix; use Response.from_labels")
    names_counts = beside_counts and (roles[1:] == ["count"] or top == [_POLARS_COUNT])
    if not (names_counts or heads_row_names(corner, top, side)):
        return table
    rows = Axis([int(name) if name.is_integer() else name for name in side], [corner])
    columns = replace(table.columns, names=list(table.columns.names or ())[1:])
    return LabelledTable(table.values[:, 1:], rows, columns)


def heads_row_names(corner: str, top: Sequence[str], side: Sequence[Any]) -> bool:
    """Whether the numbers in the first column (`side`, under `corner`) are names, given the other headings."""
    declared = headings.declared(corner)
    # "real" and "True" are also classes. They are taken so where true rows would leave too few outcomes.
    if declared == "predicted" or (declared == "true" and (len(top) >= len(side) or not headings.role(corner))):
        return True
    across, down = set(map(labels.loosely, top)), set(map(labels.loosely, side))
    if _is_whole_number(corner) or len(top) < 2 or len(down) < len(side):
        return False
    numbered_columns = all(_is_whole_number(name) or headings.is_total(name) for name in top)
    numbered_classes = numbered_columns and len(across & down) > 1 and not headings.NO_CLASS.fullmatch(corner)
    return across <= down or down <= across or numbered_classes


def _is_whole_number(name: str) -> bool:
    return labels.spelling(name).removeprefix("-").isdecimal()


def declared_rows(table: LabelledTable) -> str | None:
    """What the table's titles and labels say that its rows are: "true", "predicted", or None."""

    def roles(axis: Axis) -> set[str]:
        said = {headings.declared(title) for title in axis.titles}
        if _prefixes_name_axes(table):
            prefix, _ = headings.without_prefix(axis.names)
            said.add(prefix)
        return {role for role in said if role}

    said = roles(table.rows) | {headings.OTHER_AXIS[role] for role in roles(table.columns)}
    if len(said) > 1:
        raise UnfoldError("the labels contradict each other on which axis is true and which predicted")
    return said.pop() if said else None


def _prefixes_name_axes(table: LabelledTable) -> bool:
    """False if both axes have the same labels: "real photon" is then the name of a class."""
    return set(map(str, table.rows.names or ())) != set(map(str, table.columns.names or ()))


def orientation(table: LabelledTable, rows: str | None) -> str:
    """What the rows are, by the caller's word and the table's own, which must agree."""
    declared = declared_rows(table)
    if rows is None and declared is None:
        raise UnfoldError(
            f"the table does not say whether its rows are true or predicted classes. Give {argument('rows', 'true')} "
            f"(as scikit-learn has them) or {argument('rows', 'predicted')}, or write true\\predicted in its corner "
            "cell"
        )
    rows = checks.choice(declared if rows is None else rows, "rows", ("predicted", "true"))
    if declared not in (None, rows):
        raise UnfoldError(f"the table says that its rows are {declared}, which contradicts {argument('rows', rows)}")
    return rows


def oriented(table: LabelledTable, what: str, rows: str | None, classes: Names | None) -> LabelledTable:
    """Outcomes in rows, and labels without a prefix such as "true", unless the given `classes` have it too."""
    if not table.values.size:
        raise UnfoldError(f"{what} is empty")
    if orientation(table, rows) == "true":
        table = table.transposed()
    checks.size(*table.values.shape)
    if any(map(labels.is_missing, (*(table.rows.names or ()), *(table.columns.names or ())))):
        raise UnfoldError(f"{what} has a row or column whose label is missing; leave those events out, or name it")
    given_prefix, _ = headings.without_prefix(classes)
    if given_prefix or not _prefixes_name_axes(table):
        return table
    _, outcome_names = headings.without_prefix(table.rows.names)
    _, class_names = headings.without_prefix(table.columns.names)
    return replace(table.with_row_names(outcome_names), columns=replace(table.columns, names=class_names))
