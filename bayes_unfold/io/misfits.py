"""Saved tables that cannot be read safely, and the true reason for each. Nothing here changes a table."""

from .._support.containers import Axis, LabelledTable
from .._support.errors import UnfoldError
from ..response import margins
from ..response.headings import is_total
from .grid import Grid, Row, is_number

_PRINTOUTS = {"<--classifiedas": "Weka", "NoInformationRate:": "caret", "ConfusionMatrixandStatistics": "caret"}
"""Phrases, without their spaces, that only a program's printed report has."""
_PRINTOUT_ROWS = 200  # enough to pass the summary that Weka prints before its matrix


def refuse_printout(grid: Grid) -> None:
    """Refuse a report that mixes its matrix with other figures."""
    for line, cells in grid.rows[:_PRINTOUT_ROWS]:
        text = "".join(cells).replace(" ", "")
        for phrase, program in _PRINTOUTS.items():
            if phrase in text:
                raise UnfoldError(
                    f"line {line}: this is {program}'s printed report, not a table; save the matrix alone, as CSV"
                )


def refuse_open_quotes(grid: Grid, rows: list[Row]) -> None:
    """Refuse a cell of the table's `rows` that runs on to another line."""
    for line in grid.open_quotes:
        if rows[0].line - 1 <= line <= rows[-1].line:
            raise UnfoldError(f"line {line} ends inside a quoted cell; remove the line break, or close the quote")


def refuse_side_by_side(rows: list[Row]) -> None:
    """Refuse a header that repeats itself, and two blocks of several columns with an empty one between."""
    top = [cell for cell in rows[0].cells if cell]
    half = len(top) // 2
    repeats = half > 1 and top[:half] == top[half:] and not all(map(is_number, top))
    used = sorted({j for row in rows for j, cell in enumerate(row.cells) if cell})
    gaps = [i for i in range(1, len(used)) if used[i] > used[i - 1] + 1]
    parted = len(rows) > 1 and any(min(gap, len(used) - gap) >= max(2, len(rows) - 1) for gap in gaps)
    if repeats or (parted and len(used) > len(rows) + 1):
        raise UnfoldError(f"line {rows[0].line}: two tables stand side by side; keep one in each file")


def refuse_summaries(rows: list[Row], side: Axis, top: Axis) -> None:
    """Refuse a last row or column that is no part of the matrix, before its text can fail as a number."""
    if min(len(rows), len(rows[0].cells)) < 2:
        return
    margins.refuse_summaries(side, top)
    margins.refuse_summaries(top, side)
    columns = list(zip(*(row.cells for row in rows), strict=True))
    for kind, axis, lines in (("column", top, columns), ("row", side, [row.cells for row in rows])):
        *others, last = lines
        only_percentages = any(last) and all(cell.endswith("%") for cell in last if cell)
        name = axis.names[-1] if axis.names else ""
        if only_percentages and not is_total(name) and not any(line[0].endswith("%") for line in others):
            where = f"the {kind} {name!r}" if name else f"the last {kind}"
            raise UnfoldError(f"{where} holds percentages beside counts; remove it")


def refuse_unnamed_extras(table: LabelledTable, line: int, *, totals: bool) -> None:
    """Refuse one row or column more than a square has, if it has no name and may be a header or a total."""
    height, width = table.values.shape
    numberings = [list(range(start, start + width)) for start in (0, 1)]
    if not table.named and height == width + 1 > 2 and table.values[0].tolist() in numberings:
        raise UnfoldError(
            f"line {line} could be a header of class numbers, or counts. Remove it if it is a header, or else name "
            "the rows in a first column"
        )
    if not totals:
        return
    for turned in (table, table.transposed()):
        height, width = turned.values.shape
        is_total_row = margins.is_sum(turned.values) and turned.values[-1].any()
        if turned.rows.names is None and height == width + 1 and is_total_row:
            raise UnfoldError(
                "the last row or column is the sum of the others; remove it or, if it is an outcome, name it"
            )
