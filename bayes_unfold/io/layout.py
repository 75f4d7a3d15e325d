"""Finding the one table in a grid of text, with its header and labels, among titles and notes."""

from collections import Counter
from itertools import pairwise

import numpy as np

from .._support.containers import Axis, LabelledTable
from .._support.errors import UnfoldError
from .._support.types import Array
from ..response import margins
from ..response.axes import heads_row_names
from ..response.headings import declared, role
from . import headings, misfits
from .grid import Grid, Row, is_number, numbers

_TITLE_ROWS = 20  # the most rows with a number, such as "Run, 7", that can stand above a header
_HEADER_SEARCH_ROWS = 50


def find_table(grid: Grid, *, totals: bool = True) -> LabelledTable:
    """The table as it was saved. With `totals`, it may have margins, and their grand total may be left empty."""
    misfits.refuse_printout(grid)
    found = _table_rows(grid)
    misfits.refuse_open_quotes(grid, found)
    misfits.refuse_side_by_side(found)
    rows = _squared(found)
    header, body = (rows[0].cells, rows[1:]) if _has_header(rows) else (None, rows)
    if not body:
        raise UnfoldError("the table has a header but no numbers")
    labelled = _has_row_names(header, body)
    if header and labelled and len(header) == 2 and not headings.heads_counts(*header):
        raise UnfoldError(f"line {rows[0].line}: {header[1]!r} is not a number. If it is a header, write class,count")
    nameless = [row.line for row in body if not row.cells[0]]
    if labelled and nameless not in ([], [body[-1].line]):  # a row of totals often has no name
        raise UnfoldError(f"line {nameless[0]} has no name in its first column")
    _refuse_second_table(header, body, labelled)

    first_number = 1 if labelled else 0
    cells = [Row(line, row[first_number:]) for line, row in body]
    side = Axis([row.cells[0] for row in body], header[:1] if header else ()) if labelled else Axis()
    top = Axis(header[first_number:]) if header else Axis()
    if totals:
        misfits.refuse_summaries(cells, side, top)
    table = LabelledTable(_values(cells, grid.separator, totals), side, top)
    misfits.refuse_unnamed_extras(table, body[0].line, totals=totals)
    return table


def find_counts(grid: Grid) -> LabelledTable:
    """As `find_table`. Where a heading marks the counts, keep only them and the names: no notes or fractions."""
    for i, (line, header) in enumerate(grid.rows[:_HEADER_SEARCH_ROWS]):
        roles, body = [role(cell) for cell in header], grid.rows[i + 1 :]
        if roles.count("count") != 1 or len(header) < 2 or len(body) < 2 or any(map(is_number, header)):
            continue
        counts = roles.index("count")
        if any(header[counts] in row.cells for row in body):  # N is also nitrogen
            break
        names = max(set(range(len(header))) - {counts}, key=lambda j: (roles[j] == "predicted", bool(header[j]), -j))
        if header[names]:
            picked = [Row(row.line, [row.cells[j] for j in (names, counts) if j < len(row.cells)]) for row in body]
            kept = [Row(line, ["", "count"]), *(row for row in picked if any(row.cells))]
            return find_table(grid._replace(rows=kept))
    return find_table(grid)


def _values(rows: list[Row], separator: str, totals: bool) -> Array:
    *upper, last = rows
    no_grand_total = totals and len(rows) > 2 and len(last.cells) > 2 and not last.cells[-1]
    if not no_grand_total:
        return np.array(numbers(rows, separator))
    values = np.array(numbers([*upper, Row(last.line, [*last.cells[:-1], "0"])], separator))
    values[-1, -1] = values[-1].sum()
    if not margins.has_both_totals(LabelledTable(values)):
        raise UnfoldError(f"line {last.line} ends in an empty cell; write 0 if that is meant")
    return values


def _filled(row: Row) -> int:
    return sum(map(bool, row.cells))


def _count_numbers(row: Row) -> int:
    return sum(map(is_number, row.cells))


def _is_comment(row: Row) -> bool:
    return row.cells[0] == "#" or row.cells[0].startswith("# ")


def _is_heading(row: Row) -> bool:
    names_an_axis = bool(declared(row.cells[0])) and row.cells[0] not in ("True", "TRUE")  # which are classes too
    return _filled(row) > 1 and (not _count_numbers(row) or names_an_axis)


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
    if _is_numbered_header(rows):
        return [Row(rows[0].line, ["", *rows[0].cells]), *rows[1:]]
    # A title can hold a number too, as in "Run, 7". Then the header comes after it.
    start = next(
        (i for i, row in enumerate(rows[:_TITLE_ROWS]) if _is_heading(row) or _count_numbers(row) >= min(2, width - 1)),
        0,
    )
    if _is_heading(rows[start]) and start + 1 < len(rows):
        return [_as_header(rows[start], rows[start + 1], grid) or rows[start], *rows[start + 1 :]]
    return [*_lead(grid, rows[0].line, max(rows, key=lambda row: _filled(row) == width)), *rows]


def _is_numbered_header(rows: list[Row]) -> bool:
    """Whether the first row is a header without a corner, as R writes it, above classes that are named by numbers."""
    top, *body = (row.cells for row in rows)
    return all(len(cells) == len(top) + 1 for cells in body) and set(top) == {cells[0] for cells in body}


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
    said = any(declared(cell) or role(cell) for cell in header.cells)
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
    corners = {j for j, cell in top.items() if declared(cell) and not role(cell)}
    order = sorted(used, key=lambda j: (j not in corners, j))
    return [Row(line, [cells[j] if j < len(cells) else "" for j in order]) for line, cells in rows]


def _has_header(rows: list[Row]) -> bool:
    corner, *top = rows[0].cells
    side = [row.cells[0] for row in rows[1:]]
    if not any(map(is_number, top or [corner])) or not corner or (declared(corner) and len(top) > 1):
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
    return not corner or (len(body) > 1 and heads_row_names(corner, top, side))


def _refuse_second_table(header: list[str] | None, body: list[Row], labelled: bool) -> None:
    lines = [
        row.line for row in body if header and len(header) > 1 and row.cells[1:] == header[1:] and _is_heading(row)
    ]
    gaps = [i for i, (above, below) in enumerate(pairwise(body), 1) if below.line > above.line + 1]
    if not labelled and gaps and min(np.diff([0, *gaps, len(body)])) >= len(body[0].cells) > 1:
        lines.append(body[gaps[0]].line)
    if lines:
        raise UnfoldError(f"a second table starts on line {lines[0]}; keep one in each file")
