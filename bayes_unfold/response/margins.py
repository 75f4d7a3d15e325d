"""Rows and columns that stand beside a table and are not part of it: totals, and summaries such as recall."""

from dataclasses import replace

import numpy as np

from .._support import labels
from .._support.containers import Axis, LabelledTable
from .._support.errors import UnfoldError
from .._support.types import Array
from . import headings

_ROUNDING_OF_RATES = 0.03  # relative; rates printed to two places can miss their total by this much
_ROUNDING_OF_WEIGHTS = 1e-6  # relative; enough for sums kept in single precision
_LAST, _FIRST = -1, 0


def is_sum(values: Array, row: int = _LAST, *, weighted: bool = False) -> bool:
    """Whether a row is the sum of two or more others: exactly for counts, and within rounding for the rest."""
    if len(values) < 3:
        return False
    percentages = (values[row] == 100).all()
    if weighted:
        slack = _ROUNDING_OF_WEIGHTS
    elif percentages or (values != np.round(values)).any():
        slack = _ROUNDING_OF_RATES
    else:
        slack = 0.0
    with np.errstate(over="ignore", invalid="ignore"):  # such cells are refused later, by name
        others = np.delete(values, row, 0).sum(0)
        return bool((np.abs(values[row] - others) <= slack * np.abs(others)).all() and np.isfinite(others).all())


def has_both_totals(table: LabelledTable) -> bool:
    """Whether the last row and the last column are both sums, which no response that separates its classes has."""
    values, weighted = table.values, table.variances is not None
    return is_sum(values, weighted=weighted) and is_sum(values.T, weighted=weighted) and bool(values[_LAST].any())


def without_total(table: LabelledTable, *, both_totals: bool = False) -> LabelledTable:
    """Leave out a first or last row that is the sum of the others, unless it could be a class or an outcome."""
    if len(table.values) < 3:
        return table
    for row in (_LAST, _FIRST):
        name = table.rows.names[row] if table.rows.names else ""
        others = [i for i in range(len(table.values)) if i != row % len(table.values)]
        sums_the_others = is_sum(table.values, row, weighted=table.variances is not None)
        if headings.is_total(name):
            if not sums_the_others:
                raise UnfoldError(f"{name!r} is not the sum of the others; correct it, or rename the class")
            return table.take_rows(others)
        if not (sums_the_others and table.values[row].any()):
            continue
        rest = table.take_rows(others)
        if (both_totals and row == _LAST) or (_same_names(rest) and not headings.NO_CLASS.fullmatch(str(name))):
            left_out = repr(name) if name != "" else "The last row or column"
            warning = f"{left_out} is the sum of the others, so it was left out. If it is a total, name it Total."
            return replace(rest, warnings=tuple(dict.fromkeys([*table.warnings, warning])))
    return table


def _same_names(table: LabelledTable) -> bool:
    rows, columns = table.rows.names, table.columns.names
    return bool(rows and columns and set(map(labels.loosely, rows)) == set(map(labels.loosely, columns)))


def refuse_summaries(axis: Axis, other_axis: Axis) -> None:
    """Refuse a row or column such as "Recall" that is no class, since its numbers are not events."""
    if axis.names is None or all(map(headings.is_summary, axis.names)):
        return
    for name in filter(headings.is_summary, axis.names):
        if labels.find([name], tuple(other_axis.names or ())) == [None]:
            raise UnfoldError(
                f"{name!r} looks like a summary of the matrix, not a class or an outcome; remove it, or rename it"
            )
