"""Finding the one table in a grid: its header, labels, margins and declared orientation."""

import re
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from .. import labels
from ..checks import Array
from ..errors import UnfoldError
from .grid import Grid, Row, is_number, numbers

_ROLES = {
    "true": re.compile(r"(y ?)?(true|truth|actual|real|reference|given)( (class|label))?(e?s)?"),
    "predicted": re.compile(r"(y ?)?(pred|predicted|prediction|reco|reconstructed)( (class|label))?(e?s)?"),
    "count": re.compile(r"(counts?|n|freq|frequency|events|number|observed)"),
    "weight": re.compile(r"(sample |event )?weights?|w"),
}
_PREFIXED = re.compile(r"(\w+?)[ _:=]+(.+)")
_TOTAL = re.compile(r"(?i)((grand|row|column|col) )?(totals?|sum|all|σ|support):?")
_NO_CLASS = re.compile(r"(?i)unknown|other|reject(ed)?|abstain|none|unclassified")


def role(text: str) -> str | None:
    """What a heading stands for: "true", "predicted", "count" or "weight"."""
    words = re.sub(r"[\W_]+", " ", text).strip().casefold()
    return next((name for name, pattern in _ROLES.items() if pattern.fullmatch(words)), None)


def other_axis(name: str) -> str:
    return "true" if name == "predicted" else "predicted"


class Block(NamedTuple):
    """A table of numbers with whatever names it has. `rows` is "true", "predicted", or None if it does not say."""

    values: Array
    row_names: list[str] | None
    column_names: list[str] | None
    rows: str | None


def trimmed(grid: Grid) -> list[Row]:
    """The table's rows, all of one width, without titles, notes or empty columns."""
    rows = [Row(line, _uncommented(cells)) for line, cells in grid.rows]
    numeric = [i for i, row in enumerate(rows) if _mostly_numbers(row) and not grid.rows[i].cells[0].startswith("# ")]
    if not numeric:
        raise UnfoldError("no table of numbers was found")
    filled = [sum(map(bool, row.cells)) for row in rows]
    widths = [filled[i] for i in numeric]
    width = max(set(widths), key=lambda w: (widths.count(w), w))
    first = next(i for i in numeric if filled[i] >= width - 1 and (filled[i] > 1 or width == 1))
    end = max(i for i in range(first, len(rows)) if i in numeric or filled[i] == width > 1)
    if end > numeric[-1] and not any(map(is_number, rows[end].cells)):
        end = max(i for i in range(first, end) if any(map(is_number, rows[i].cells)))
    # Rows above that hold numbers are broken rows of the table; the first one without is its header.
    while (
        first
        and filled[first - 1] >= max(width - 1, min(width, 2))
        and filled[first - 1] <= width + 2 * (grid.separator == " ")
    ):
        first -= 1
        if not any(map(is_number, rows[first].cells[1:])) or _declared(rows[first].cells[0]):
            break
    body = [
        row
        for row, raw in zip(rows[first : end + 1], grid.rows[first:], strict=False)
        if row is rows[first] or not raw.cells[0].startswith("# ")
    ]
    # With a line of its own for the header, a title that holds a number is only a title.
    while len(body) > 2 and sum(map(bool, body[0].cells)) <= 2 and _heads(body[1]) and not _heads(body[0]):
        body = body[1:]
    if grid.separator == " " and len(body[0].cells) > width and body[0].cells[1] in "\\/":
        body[0] = Row(body[0].line, ["".join(body[0].cells[:3]), *body[0].cells[3:]])
    if len(body) > 1 and len(body[0].cells) == len(body[1].cells) - 1 and body[1].cells[-1]:  # R leaves out the corner
        body[0] = Row(body[0].line, ["", *body[0].cells])
    used = [
        j
        for j in range(max(len(row.cells) for row in body))
        if any(row.cells[j : j + 1] not in ([], [""]) for row in body)
    ]
    return [Row(line, [cells[j] if j < len(cells) else "" for j in used]) for line, cells in body]


def _uncommented(cells: list[str]) -> list[str]:
    """NumPy writes a header after "# "."""
    return cells[1:] if cells[0] == "#" else [cells[0].removeprefix("# "), *cells[1:]]


def _mostly_numbers(row: Row) -> bool:
    cells = [cell for cell in row.cells if cell]
    return bool(cells) and all(map(is_number, cells[1:] or cells))


def _heads(row: Row) -> bool:
    cells = [cell for cell in row.cells if cell]
    return len(cells) > 1 and (not any(map(is_number, cells)) or _declared(cells[0]) is not None)


def _declared(corner: str) -> str | None:
    """The rows' axis, from a corner cell such as true\\predicted, or one that names the rows alone."""
    roles = [role(part) for part in re.split(r"[\\/]", corner)]
    return roles[0] if roles in (["true"], ["predicted"], ["true", "predicted"], ["predicted", "true"]) else None


def _prefixed(names: list[str] | None) -> tuple[str | None, list[str] | None]:
    """The axis that labels such as "true p" declare, and the labels without it."""
    matches = [_PREFIXED.fullmatch(name) for name in names or []]
    roles = {match and role(match[1]) for match in matches}
    return (roles.pop(), [m[2] for m in matches if m]) if roles in ({"true"}, {"predicted"}) else (None, names)


def find_block(grid: Grid, margins: bool = True) -> Block:
    rows = trimmed(grid)
    corner, *top = rows[0].cells
    side = [row.cells[0] for row in rows[1:]]
    if not any(map(is_number, top or [corner])):
        headed = True
    elif not _mostly_numbers(rows[0]):
        headed = len(rows) > 1 and set(side) <= set(top)
    else:  # classes named by numbers
        headed = (
            not corner
            or _declared(corner) is not None
            or (not is_number(corner) and all(map(is_number, side)) and bool(side))
        )
    header, body = (rows[0].cells, rows[1:]) if headed else (None, rows)
    if not body:
        raise UnfoldError("the table has a header but no numbers")
    side = [row.cells[0] for row in body]
    labelled = bool(top) and (
        2 * sum(map(is_number, side)) <= len(side) or (header is not None and _names_rows(corner, top, side))
    )
    if header and any(
        labels.find([name], tuple(header[labelled:]))[0] is not None
        for row in body
        for name in row.cells[1:]
        if not is_number(name) and name
    ):
        raise UnfoldError("the header appears again, so the file holds two tables; keep one in each file")
    if labelled and len(body) > 2 and not body[-1].cells[-1]:  # margins often leave out the grand total
        grand = np.sum(numbers([Row(body[-1].line, body[-1].cells[1:-1])], grid.separator))
        if _TOTAL.fullmatch(body[-1].cells[0]) or (
            header and body[-1].cells[0] == header[-1] and not _could_be_class(body, grid)
        ):
            body = [*body[:-1], Row(body[-1].line, [*body[-1].cells[:-1], f"{grand:.17e}"])]
    values = np.array(numbers([Row(line, cells[labelled:]) for line, cells in body], grid.separator))
    if not labelled:
        _refuse_stacked(body, values)
    row_names, column_names = side if labelled else None, header and header[labelled:]
    if margins:
        values, row_names, column_names = _without_margins(values, row_names, column_names)
    (by_rows, row_names), (by_columns, column_names) = _prefixed(row_names), _prefixed(column_names)
    declared = {_declared(corner) if header and labelled else None, by_rows, by_columns and other_axis(by_columns)} - {
        None
    }
    if len(declared) > 1:
        raise UnfoldError("the labels contradict each other on which axis is true and which predicted")
    return Block(values, row_names, column_names, declared.pop() if declared else None)


def _could_be_class(body: list[Row], grid: Grid) -> bool:
    inner = np.array(numbers([Row(line, cells[1:-1]) for line, cells in body], grid.separator))
    return not np.allclose(inner[-1], inner[:-1].sum(0))


def _names_rows(corner: str, top: list[str], side: list[str]) -> bool:
    """Whether a first column of numbers holds class names."""
    return (
        not corner
        or _declared(corner) is not None
        or (len(set(side)) == len(side) and set(top) <= set(side))
        or (len(top) == 1 and role(top[0]) == "count" and role(corner) != "count" and len(side) > 1)
    )


def _refuse_stacked(body: list[Row], values: Array) -> None:
    gaps = [i for i, (a, b) in enumerate(pairwise(body), 1) if b.line > a.line + 1]
    if values.shape[1] > 1 and gaps and min(np.diff([0, *gaps, len(body)])) >= values.shape[1]:
        raise UnfoldError(f"a second table starts on line {body[gaps[0]].line}; keep one in each file")


def _without_margins(
    values: Array, row_names: list[str] | None, column_names: list[str] | None
) -> tuple[Array, list[str] | None, list[str] | None]:
    """Drop a first or last row or column that is the sum of the others."""

    def sums(table: Array, i: int) -> bool:
        slack = 0 if (table == np.round(table)).all() and table[i].max() != 100 else 0.03
        return len(table) > 2 and np.allclose(table[i], table.sum(0) - table[i], rtol=slack, atol=0) and table[i].any()

    both = sums(values, -1) and sums(values.T, -1)
    names = [row_names, column_names]
    across = [column_names or [], row_names or []]
    for axis in (0, 1):
        table, own = np.moveaxis(values, axis, 0), names[axis]
        for i in (-1, 0):
            called_total = own is not None and _TOTAL.fullmatch(own[i]) is not None
            odd_one_out = (
                own is not None
                and own[i] not in across[axis]
                and set(own) - {own[i]} == set(across[axis])
                and not _NO_CLASS.fullmatch(own[i])
            )
            if sums(table, i) and (called_total or odd_one_out or (both and i == -1)):
                values = np.delete(values, i, axis)
                names[axis] = own and (own[:-1] if i else own[1:])
                break
            if called_total and len(table) > 2:
                raise UnfoldError(
                    f"{own and own[i]!r} is not the sum of the other {('rows', 'columns')[axis]}; correct it, or rename the class"
                )
            if own is None and i == -1 and sums(table, i) and len(table) == table.shape[1] + 1:
                raise UnfoldError(
                    f"the last {('row', 'column')[axis]} is the sum of the others; remove it or, if it is an outcome, label the table"
                )
    return values, names[0], names[1]
