"""Response and observed files that list events, whose columns are known by their headings."""

from collections import Counter
from dataclasses import replace
from pathlib import Path

from .._support import labels
from .._support.errors import UnfoldError
from ..response.response import Response
from .grid import read_grid
from .headings import role

_TYPED = (".parquet", ".pq", ".root")


def holds_test_events(path: Path) -> bool:
    """Whether the file is a table of events with a true and a predicted column, and not a matrix."""
    return _columns(path, {"true", "predicted"}) is not None


def holds_observed_events(path: Path) -> bool:
    """Whether the file is a table of events with a predicted column, and not a list of counts."""
    columns = _columns(path, {"predicted"})
    return columns is not None and set(columns) != {"predicted", "count"}


def response_from_events(path: Path) -> Response:
    """The response of a file that `holds_test_events`. Its warnings tell of rows left out."""
    from .events import Events
    from .tally import tally

    counted = tally(Events([path], _unambiguous(path, _columns(path, {"true", "predicted"}) or {})))
    response = Response.from_table(*counted.table(0), counted.classes())
    return replace(response, warnings=(*response.warnings, *counted.remarks(path.name)))


def observed_from_events(path: Path, *, allow_empty: bool = False) -> tuple[Counter[str], tuple[str, ...]]:
    """The counts by outcome of a file that `holds_observed_events`, and remarks on rows left out."""
    from .events import Events
    from .tally import tally

    columns = _columns(path, {"predicted"}) or {}
    if "weight" in columns:
        raise UnfoldError(f"data cannot have weights; remove or rename the column {columns['weight']!r}")
    columns = {k: v for k, v in _unambiguous(path, columns).items() if k != "true"}
    counted = tally(Events([path], columns), allow_empty=allow_empty)
    return counted.observed(0), tuple(counted.remarks(path.name))


def _columns(path: Path, needed: set[str]) -> dict[str, str] | None:
    if path.suffix.lower() in _TYPED:
        return {name: name for name in needed}
    for _, cells in read_grid(path, head=True).rows[:50]:
        roles = [role(cell) for cell in cells]
        if needed <= set(roles):
            if repeated := [name for name in set(roles) - {None} if roles.count(name) > 1]:
                raise UnfoldError(f"more than one column could be {repeated[0]!r}; keep one")
            return {name: cell for name, cell in zip(roles, cells, strict=True) if name}
    return None


def _unambiguous(path: Path, columns: dict[str, str]) -> dict[str, str]:
    """Refuse what looks like a table of counts whose count column goes by an unknown name."""
    if "count" not in columns and path.suffix.lower() not in _TYPED:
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
