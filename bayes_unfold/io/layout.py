"""Finding the one table in a grid: its header, labels, margins and declared orientation."""

from collections import Counter
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from .._support.errors import UnfoldError
from .._support.types import Array
from . import headings
from .grid import Grid, Row, is_number, numbers


class Block(NamedTuple):
    """A table of numbers with whatever names it has. `rows` is "true", "predicted", or None if it does not say."""

    values: Array
    row_names: list[str] | None
    column_names: list[str] | None
    rows: str | None = None

    def transposed(self) -> "Block":
        return Block(self.values.T, self.column_names, self.row_names, headings.OTHER_AXIS.get(self.rows or ""))


def find_block(grid: Grid, margins: bool = True) -> Block:
    rows = _squared(_table_rows(grid))
    header, body = (rows[0].cells, rows[1:]) if _has_header(rows) else (None, rows)
    if not body:
        raise UnfoldError("the table has a header but no numbers")
    labelled = _has_row_names(header, body)
    if header and labelled and len(header) == 2 and not headings.heads_counts(*header):
        raise UnfoldError(f"line {rows[0].line}: {header[1]!r} is not a number. If it is a header, write class,count")
    if labelled and (nameless := [row.line for row in body if not row.cells[0]]) and nameless != [body[-1].line]:
        raise UnfoldError(f"line {nameless[0]} has no name in its first column")
    _refuse_second_table(header, body, labelled)
    cells = [Row(line, row[labelled:]) for line, row in body]
    no_grand_total = margins and len(cells) > 2 and len(cells[-1].cells) > 2 and not cells[-1].cells[-1]
    if no_grand_total:
        cells[-1].cells[-1] = "0"
    values = np.array(numbers(cells, grid.separator))
    if no_grand_total:
        values[-1, -1] = values[-1].sum()
        if not (_is_sum(values, -1) and _is_sum(values.T, -1)):
            raise UnfoldError(f"line {cells[-1].line} ends in an empty cell; write 0 if that is meant")

    block = Block(values, [row.cells[0] for row in body] if labelled else None, header and header[labelled:])
    if margins:
        both = _is_sum(values, -1) and _is_sum(values.T, -1)
        block = _without_total(_without_total(block, both).transposed(), both).transposed()
    return _with_orientation(block, header[0] if header and labelled else "")


def _filled(row: Row) -> int:
    return sum(map(bool, row.cells))


def _count_numbers(row: Row) -> int:
    return sum(map(is_number, row.cells))


def _is_comment(row: Row) -> bool:
    return row.cells[0] == "#" or row.cells[0].startswith("# ")


def _is_heading(row: Row) -> bool:
    return _filled(row) > 1 and (not _count_numbers(row) or bool(headings.declared(row.cells[0])))


def _table_rows(grid: Grid) -> list[Row]:
    """The rows from the header to the last numbers, without the titles above and the notes below."""
    numeric = [row for row in grid.rows if _count_numbers(row) and not _is_comment(row)]
    if not numeric:
        raise UnfoldError("no table of numbers was found")
    widths = Counter(map(_filled, numeric))
    width = max(widths, key=lambda filled: (widths[filled], filled))
    wide = [row for row in numeric if _filled(row) >= min(width, 2)]
    rows = [row for row in grid.rows if wide[0].line <= row.line <= wide[-1].line and not _is_comment(row)]
    rows += [row for row in grid.rows if _continues(row, rows[-1].line + 1, width)]
    # A title can hold a number too, as in "Run, 7". Then the header comes after it.
    start = next(
        (i for i, row in enumerate(rows[:20]) if _is_heading(row) or _count_numbers(row) >= min(2, width - 1)), 0
    )
    if _is_heading(rows[start]) and start + 1 < len(rows):
        return [_as_header(rows[start], rows[start + 1], grid) or rows[start], *rows[start + 1 :]]
    return [*_lead(grid, rows[0].line, max(rows, key=lambda row: _filled(row) == width)), *rows]


def _continues(row: Row, line: int, width: int) -> bool:
    """Whether a row without numbers, touching the table, is too like one of its rows to pass for a note."""
    return row.line == line and not _is_comment(row) and 1 < width <= min(len(row.cells), 2 * _filled(row))


def _lead(grid: Grid, line: int, typical: Row) -> list[Row]:
    """What belongs to the table above its first numbers: a header, and a row whose numbers are all unreadable."""
    above = [row for row in grid.rows if row.line < line][-2:]
    if not above:
        return []
    higher, header = [None, *(_as_header(row, typical, grid) for row in above)][-2:]
    if header is None and higher:
        return [higher, above[-1]]
    if header is None:
        return above[-1:] if _continues(above[-1], line - 1, _filled(typical)) else []
    said = any(headings.declared(cell) or headings.role(cell) for cell in header.cells)
    if higher and not said and higher.line == header.line - 1 and _filled(typical) > 1:
        return [higher, header]
    return [header]


def _as_header(row: Row, first: Row, grid: Grid) -> Row | None:
    """`row` with a cell above each cell of the table's `first` row; None if it is only a title."""
    cells = row.cells[1:] if row.cells[0] == "#" else [row.cells[0].removeprefix("# "), *row.cells[1:]]
    if grid.separator == " " and cells[1:2] in (["\\"], ["/"]):
        cells = ["".join(cells[:3]), *cells[3:]]
    if len(cells) == len(first.cells) - 1 and first.cells[-1] and not is_number(first.cells[0]):
        cells = ["", *cells]  # R leaves out the corner
    used = [j for j, cell in enumerate(first.cells) if cell]
    fits = {j for j, cell in enumerate(cells) if cell} in (set(used), set(used[1:]) or None)
    return Row(row.line, cells) if fits and not (len(used) == 1 and _is_comment(row)) else None


def _squared(rows: list[Row]) -> list[Row]:
    """Rows of one width, with the declared names first, and without empty columns or a column of notes."""
    top = dict(enumerate(rows[0].cells))
    used = {j for row in rows for j, cell in enumerate(row.cells) if cell}
    used -= {
        j for j, cell in top.items() if headings.NOTES.fullmatch(cell) and not any(cell in r.cells for r in rows[1:])
    }
    corners = {j for j, cell in top.items() if headings.declared(cell) and not headings.role(cell)}
    order = sorted(used, key=lambda j: (j not in corners, j))
    return [Row(line, [cells[j] if j < len(cells) else "" for j in order]) for line, cells in rows]


def _has_header(rows: list[Row]) -> bool:
    corner, *top = rows[0].cells
    side = [row.cells[0] for row in rows[1:]]
    if not any(map(is_number, top or [corner])) or not corner or (headings.declared(corner) and len(top) > 1):
        return True
    # Classes named by numbers, under a corner such as "class".
    return bool(side) and not is_number(corner) and (all(map(is_number, side)) or set(side) <= set(top))


def _has_row_names(header: list[str] | None, body: list[Row]) -> bool:
    side = [row.cells[0] for row in body]
    if len(body[0].cells) == 1:
        return False
    if 2 * sum(map(is_number, side)) <= len(side):
        return True
    if header is None:
        return False
    corner, *top = header
    count_column = len(top) == 1 and headings.role(top[0]) == "count"
    return not corner or (len(body) > 1 and (bool(headings.declared(corner)) or set(top) <= set(side) or count_column))


def _refuse_second_table(header: list[str] | None, body: list[Row], labelled: bool) -> None:
    lines = [
        row.line for row in body if header and len(header) > 1 and row.cells[1:] == header[1:] and _is_heading(row)
    ]
    gaps = [i for i, (above, below) in enumerate(pairwise(body), 1) if below.line > above.line + 1]
    if not labelled and gaps and min(np.diff([0, *gaps, len(body)])) >= len(body[0].cells) > 1:
        lines.append(body[gaps[0]].line)
    if lines:
        raise UnfoldError(f"a second table starts on line {lines[0]}; keep one in each file")


def _is_sum(values: Array, i: int) -> bool:
    """Whether row i is the sum of two or more others: exactly for counts, and within rounding for rates."""
    slack = 0 if (values == np.round(values)).all() and not (values[i] == 100).all() else 0.03
    others = values.sum(0) - values[i]
    return len(values) > 2 and bool(values[i].any()) and np.allclose(values[i], others, rtol=slack, atol=0)


def _without_total(block: Block, both_margins: bool) -> Block:
    """Drop a first or last row that is the sum of the others, unless it could be a class or an outcome."""
    values, names, across, _ = block
    for i in (-1, 0):
        name, rest = (names[i], names[:-1] if i else names[1:]) if names else ("", None)
        called_total = bool(headings.TOTAL.fullmatch(name))
        odd_one_out = rest and across and set(rest) == set(across) and not headings.NO_CLASS.fullmatch(name)
        if _is_sum(values, i) and (called_total or odd_one_out or (both_margins and i)):
            return block._replace(values=np.delete(values, i, 0), row_names=rest)
        if called_total and len(values) > 2:
            raise UnfoldError(f"{name!r} is not the sum of the others; correct it, or rename the class")
    if not names and _is_sum(values, -1) and len(values) == values.shape[1] + 1:
        raise UnfoldError("the last row or column is the sum of the others; remove it or, if it is an outcome, name it")
    return block


def _with_orientation(block: Block, corner: str) -> Block:
    (by_rows, row_names), (by_columns, column_names) = map(headings.without_prefix, block[1:3])
    said = {headings.declared(corner), by_rows, headings.OTHER_AXIS.get(by_columns or "")} - {None}
    if len(said) > 1:
        raise UnfoldError("the labels contradict each other on which axis is true and which predicted")
    return Block(block.values, row_names, column_names, said.pop() if said else None)
