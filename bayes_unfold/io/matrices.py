"""Response and observed files."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from .._support import checks, labels
from .._support.errors import UnfoldError
from .._support.safety import PathLike, about, path_of
from .._support.types import Array
from ..response.response import Response, oriented
from .grid import Grid, Row, is_number, read_grid
from .headings import role
from .layout import Block, find_block


class Inputs(NamedTuple):
    """A response, counts in its order, and sentences on how the two were paired."""

    response: Response
    observed: Array
    notes: list[str]


def read_response(path: PathLike, rows: str | None = None, test_size: Any = None) -> Response:
    """A matrix of counts or rates, or a table with `true` and `predicted` columns.

    `rows` is needed if a matrix does not declare its orientation. `test_size` marks it as rates: the test events
    per class, as one number, a list, or `math.inf` for exact.
    """
    return read_named_response(path_of(path), rows, test_size)[0]


def read_observed(path: PathLike) -> Mapping[str, float] | Array:
    """Counts by outcome, or in order if the file has no names. A `predicted` column is counted."""
    return _observed(path_of(path))[0]


def read_weights(path: PathLike, response: Response, rows: str | None = None) -> Array:
    """A matrix of costs or gains, laid out as `response.matrix`. `rows` applies if the file declares nothing."""
    with about(path):
        block = find_block(read_grid(path_of(path)), margins=False)
        values, *names, _ = block.transposed() if _orientation(block, block.rows or rows) == "true" else block
        if values.shape != response.counts.shape:
            raise UnfoldError(f"the weights have shape {values.shape}, but the response {response.counts.shape}")
        for axis, (own, wanted) in enumerate(zip(names, (response.outcomes, response.classes), strict=True)):
            if own:
                values = values.take(labels.positions(wanted, labels.names_of(own, None, "names"), "weights"), axis)
        return values


def read_inputs(
    response: PathLike, observed: PathLike, rows: str | None = None, test_size: Any = None, *, allow_empty: bool = False
) -> Inputs:
    """Both files, paired by name or, where one has no names, by position.

    Data with no events are refused unless `allow_empty`: they have no composition, but they do give a limit.
    """
    found, named = read_named_response(path_of(response), rows, test_size)
    counts, remarks = _observed(path_of(observed), allow_empty=allow_empty)
    with about(observed):
        return pair(replace(found, warnings=found.warnings + remarks), named, counts, allow_empty=allow_empty)


def pair(response: Response, named: bool, counts: Any, *, allow_empty: bool = False) -> Inputs:
    notes = []
    if isinstance(counts, dict) and not named and None in labels.find(counts, response.outcomes):
        names = labels.names_of(counts, len(response.outcomes), "observed")
        response = replace(response, outcomes=names, classes=names[: len(response.classes)])
        pairs = ", ".join(f"{i} = {name}" for i, name in enumerate(names))
        notes.append(f"The response has no names, so it takes the observed file's in order: {pairs}.")
    aligned = response.align(counts, allow_empty=allow_empty)
    if isinstance(counts, dict):
        seen = labels.find(counts, response.outcomes)
        if absent := [name for a, name in enumerate(response.outcomes) if a not in seen]:
            notes.append(f"The observed file has no {labels.listed(absent)}, taken as 0 events.")
    elif named:
        own = [a for a in response.own_outcomes if a is not None]
        if own != sorted(own):
            raise UnfoldError("the counts have no names, and the response's axes are in different orders; name them")
        pairs = ", ".join(f"{name} = {count:,.0f}" for name, count in zip(response.outcomes, aligned, strict=True))
        notes.append(f"The observed file has no names, so it takes the response's in order: {pairs}.")
    return Inputs(response, aligned, notes)


def _named_columns(path: Path, needed: set[str]) -> tuple[dict[str, str] | None, Grid | None]:
    """The columns, by role, of a table of events; None for anything else. Also the grid, if it was read whole."""
    if path.suffix.lower() in (".parquet", ".pq", ".root"):
        return {name: name for name in needed}, None
    grid = read_grid(path, head=True)
    for _, cells in grid.rows[:50]:
        roles = [role(cell) for cell in cells]
        if needed <= set(roles):
            if repeated := [name for name in set(roles) - {None} if roles.count(name) > 1]:
                raise UnfoldError(f"more than one column could be {repeated[0]!r}; keep one")
            return {name: cell for name, cell in zip(roles, cells, strict=True) if name}, None
    return None, read_grid(path) if grid.separator else grid


def read_named_response(path: Path, rows: str | None, test_size: Any) -> tuple[Response, bool]:
    """The response, and whether the file names its classes."""
    if rows is not None:
        checks.choice(rows, "rows", ("predicted", "true"))
    with about(path):
        columns, grid = _named_columns(path, {"true", "predicted"})
        if grid is None:
            if test_size is not None:
                raise UnfoldError("this file counts events, which contradicts --test-size")
            return _from_events(path, columns or {}), True
        block = find_block(grid)
        return _from_block(block, _orientation(block, rows), test_size), bool(block.row_names or block.column_names)


def _orientation(block: Block, rows: str | None) -> str:
    if rows and block.rows and rows != block.rows:
        raise UnfoldError(f"the file says that its rows are {block.rows}, which contradicts --rows {rows}")
    if not (rows := rows or block.rows):
        raise UnfoldError(
            "the file does not say whether its rows are true or predicted classes. Give --rows true (as "
            "scikit-learn has them) or --rows predicted, or write true\\predicted in its corner cell"
        )
    return rows


def _from_events(path: Path, columns: dict[str, str]) -> Response:
    from .events import Events
    from .tally import tally

    counted = tally(Events([path], _unambiguous(path, columns)))
    response = Response.from_table(*counted.table(0), counted.classes())
    return replace(response, warnings=(*response.warnings, *counted.remarks(path.name)))


def _unambiguous(path: Path, columns: dict[str, str]) -> dict[str, str]:
    """Refuse what looks like a table of counts whose count column goes by an unknown name."""
    if "count" not in columns and path.suffix.lower() not in (".parquet", ".pq", ".root"):
        rows = [row.cells for row in read_grid(path, head=True).rows]
        start = next(i for i, cells in enumerate(rows) if columns["predicted"] in cells)
        keys = [rows[start].index(columns[name]) for name in ("true", "predicted") if name in columns]
        body = [cells for cells in rows[start + 1 :] if len(cells) == len(rows[start])]
        others = [name for name in rows[start] if name and name not in columns.values()]
        all_distinct = 0 < len(body) == len({tuple(cells[k] for k in keys) for cells in body})
        if others and "weight" not in columns and all_distinct:
            raise UnfoldError(
                f"no row repeats, so one of {labels.listed(others)} may hold counts; name that column 'count'"
            )
    return columns


def _from_block(block: Block, rows: str, test_size: Any) -> Response:
    names = (block.row_names, block.column_names)[:: 1 if rows == "true" else -1]
    if names[0] is None and block.values.shape[0] == block.values.shape[1]:
        names = names[1], names[1]
    values, classes, outcomes = oriented(block.values, "the matrix", rows, *names)
    if len(classes) == len(outcomes) and 0 < (found := labels.find(classes, outcomes)).count(None) < len(classes):
        lost = classes[found.index(None)]
        raise UnfoldError(f"the class {lost!r} is not among the predictions; {checks.suggestion(lost, outcomes)}")
    scale = next((s for s in (1, 100) if any(np.allclose(values.sum(axis), s, rtol=0.05) for axis in (0, 1))), None)
    if test_size is not None:
        if scale is None:
            raise UnfoldError("the numbers do not sum to 1 or 100 for each class, which contradicts --test-size")
        return Response.from_probabilities(block.values / scale, rows, test_size, classes, outcomes)
    if scale == 1 or (scale and (values != np.round(values)).any()):
        raise UnfoldError("the numbers are rates; give the test events per class with --test-size (inf if exact)")
    response = Response.from_counts(values, "predicted", classes, outcomes)
    if np.allclose(values.sum(0), 100, atol=len(values) / 2):
        doubt = "Each class has about 100 test events. If the numbers are percentages, give --test-size."
        return replace(response, warnings=(doubt,))
    return response


def _observed(path: Path, *, allow_empty: bool = False) -> tuple[Mapping[str, float] | Array, tuple[str, ...]]:
    with about(path):
        columns, grid = _named_columns(path, {"predicted"})
        if columns and "weight" in columns:
            raise UnfoldError(f"data cannot have weights; remove or rename the column {columns['weight']!r}")
        if columns is not None and ("count" not in columns or "true" in columns):
            from .events import Events
            from .tally import tally

            columns = {k: v for k, v in _unambiguous(path, columns).items() if k != "true"}
            counted = tally(Events([path], columns), allow_empty=allow_empty)
            return counted.observed(0), tuple(counted.remarks(path.name))
        values, row_names, column_names, _ = find_block(_names_and_counts(grid or read_grid(path)))
        if 1 not in values.shape:
            raise UnfoldError(f"observed counts are one row or one column, not {values.shape[0]} by {values.shape[1]}")
        if found := row_names if values.shape[1] == 1 else column_names:
            return dict(
                zip(map(str, labels.names_of(found, None, "outcomes")), values.ravel().tolist(), strict=True)
            ), ()
        return values.ravel(), ()


def _names_and_counts(grid: Grid) -> Grid:
    """Where a heading marks the counts, keep only them and the names: no row numbers, notes or fractions."""
    for i, (_, header) in enumerate(grid.rows[:50]):
        roles, body = [role(cell) for cell in header], grid.rows[i + 1 :]
        if roles.count("count") != 1 or len(header) < 2 or len(body) < 2 or any(map(is_number, header)):
            continue
        counts = roles.index("count")
        if any(header[counts] in row.cells for row in body):  # N is also nitrogen
            break
        names = max(set(range(len(header))) - {counts}, key=lambda j: (roles[j] == "predicted", bool(header[j]), -j))
        if header[names]:
            picked = [Row(line, [cells[j] for j in (names, counts) if j < len(cells)]) for line, cells in body]
            return grid._replace(rows=[Row(grid.rows[i].line, ["", "count"]), *(r for r in picked if any(r.cells))])
    return grid
