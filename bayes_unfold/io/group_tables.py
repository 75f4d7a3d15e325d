"""Files of counts by group. Only their cells are found here; `composition/groups/layouts.py` says what they mean."""

from collections.abc import Hashable, Sequence
from itertools import pairwise

import numpy as np

from .._support import labels
from .._support.arguments import checked
from .._support.errors import UnfoldError
from .._support.safety import PathLike, about, path_of
from .._support.types import Array, Names
from ..composition.groups.counts import GroupCounts
from ..composition.groups.layouts import Columns, from_columns, names_outcomes, role
from ..composition.groups.observed import group_counts
from ..response.headings import is_total
from ..response.response import Response
from . import headings, misfits
from .event_formats import READERS
from .events import reading
from .grid import Grid, Row, is_number, numbers, read_grid
from .typed_tables import PARQUET_SUFFIXES

_HEADER_SEARCH_ROWS = 50


@checked
def read_groups(path: PathLike, response: Response, by: Hashable | None = None) -> GroupCounts:
    r"""Read a table of counts by group, for `unfold_groups`.

    Parameters
    ----------
    path : str or Path
        A text, .xlsx or Parquet file. It has a row for each group, or a column for each, or is long, with the
        columns `group`, `predicted` and optionally `count` or `weight`.
    response : Response
        Its outcomes tell the layouts apart.
    by : str, optional
        The column of groups, if several could be it.

    Returns
    -------
    mapping
        Each group's counts under its name, in the order of the response's outcomes.

    Examples
    --------
    >>> import bayes_unfold as bu
    >>> import pathlib, tempfile
    >>> response = bu.Response.from_counts([[800, 100], [200, 900]], rows="predicted", classes=["p", "Fe"])
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     path = pathlib.Path(folder, "months.csv")
    ...     _ = path.write_text("month,Fe,p\nMay,69,31\nJune,62,38\n")
    ...     bu.read_groups(path, response)["June"].tolist()
    [38.0, 62.0]
    """
    path = path_of(path)
    with about(path):
        if path.suffix.lower() in PARQUET_SUFFIXES:
            import pandas as pd

            with reading(path), path.open("rb") as file:
                frame = pd.read_parquet(file)
            return group_counts(response, frame, by)
        if path.suffix.lower() in (*READERS, ".npy"):
            raise UnfoldError("a table of groups must be a text, .xlsx or Parquet file")
        return from_columns(response, _columns(read_grid(path), response.outcomes), by)


def _columns(grid: Grid, outcomes: Names) -> Columns:
    """The cells under the header, without titles, notes, empty columns and row numbers."""
    header, body = _header_and_body(grid, outcomes)
    misfits.refuse_open_quotes(grid, [header, *body])
    width = max(len(row.cells) for row in (header, *body))
    names, *rows = (row.cells + [""] * (width - len(row.cells)) for row in (header, *body))
    for (line, _), cells in zip(body, rows, strict=True):
        if cells == names:
            raise UnfoldError(f"a second table starts on line {line}; keep one in each file")
    cells_under = list(zip(*rows, strict=True))
    kept = [j for j, name in enumerate(names) if (name or any(cells_under[j])) and not headings.NOTES.fullmatch(name)]
    if _numbers_the_rows([names[j] for j in kept], cells_under[kept[0]], outcomes):
        del kept[0]
    if any(not names[j] for j in kept[1:]):
        raise UnfoldError(f"line {header.line}: a column has no heading. A file holds one table, and nothing beside it")

    def numbers_under(chosen: Sequence[int]) -> Array:
        picked = [Row(line, [cells[kept[j]] for j in chosen]) for (line, _), cells in zip(body, rows, strict=True)]
        return np.array(numbers(picked, grid.separator))

    return Columns([names[j] for j in kept], [[cell or None for cell in cells_under[j]] for j in kept], numbers_under)


def _header_and_body(grid: Grid, outcomes: Names) -> tuple[Row, list[Row]]:
    """The first row that names outcomes or stands above them, and the rows from there to the last full one."""
    for i, (row, below) in enumerate(pairwise(grid.rows[:_HEADER_SEARCH_ROWS])):
        cells = row.cells[1:] if row.cells[0] == "#" else [row.cells[0].removeprefix("# "), *row.cells[1:]]
        if len(cells) == len(below.cells) - 1 and below.cells[-1] and role(cells[0]) not in ("group", "predicted"):
            cells = ["", *cells]  # R leaves out the corner
        if _is_header(cells, below.cells, outcomes):
            body = [each for each in grid.rows[i + 1 :] if not _is_comment(each)]
            return Row(row.line, cells), _without_notes_below(body, row.line)
        if sum(map(is_number, row.cells)) > 1 and not _is_comment(row) and len(row.cells) == len(below.cells):
            break
    raise UnfoldError(
        f"no header names the outcomes {labels.listed(outcomes)}, or stands above a row for each, or has a column "
        "called predicted"
    )


def _is_header(cells: list[str], below: list[str], outcomes: Names) -> bool:
    filled, filled_below = [cell for cell in cells if cell], [cell for cell in below if cell]
    if len(filled_below) < 2 or len(filled) < len(filled_below) - 1:
        return False
    if len(filled) > 1 and any(role(cell) in ("predicted", "score") for cell in filled):
        return True
    if sum(_is_outcome(cell, outcomes) for cell in filled) > 1:
        return True
    is_another_header = sum(_is_outcome(cell, outcomes) for cell in filled_below) > 1 and not is_number(
        filled_below[-1]
    )
    return len(cells) > 1 and _is_outcome(filled_below[0], outcomes) and not is_another_header


def _is_outcome(cell: str, outcomes: Names) -> bool:
    return not is_total(cell) and names_outcomes([cell], outcomes)


def _is_comment(row: Row) -> bool:
    return row.cells[0] == "#" or row.cells[0].startswith("# ")


def _without_notes_below(body: list[Row], header_line: int) -> list[Row]:
    """A note has one cell, or no number, and stands apart from the table. Anything else may be a damaged row."""
    above = [header_line, *(row.line for row in body)]
    end = len(body)
    for i in reversed(range(1, len(body))):
        cells = [cell for cell in body[i].cells if cell]
        if len(cells) > 1 and (any(map(is_number, cells)) or len(cells) >= sum(map(bool, body[0].cells))):
            break
        if body[i].line > above[i] + 1:
            end = i
    if not body:
        raise UnfoldError("the table has a header but no rows")
    return body[:end]


def _numbers_the_rows(names: list[str], first: Sequence[str], outcomes: Names) -> bool:
    """Whether the first column is an index that pandas or R made up, before the column of groups."""
    numberings = [tuple(map(str, range(start, start + len(first)))) for start in (0, 1)]
    if names[0] or len(names) < 3 or tuple(first) not in numberings or _is_outcome(names[1], outcomes):
        return False
    return any(role(name) == "predicted" or _is_outcome(name, outcomes) for name in names[1:])
