"""Response and observed files that list events, whose columns are known by their headings."""

from collections import Counter
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from .._support import labels
from .._support.errors import UnfoldError
from ..response.counting import with_unlabelled_classes
from ..response.design import Sampled, is_from_population
from ..response.headings import role
from ..response.response import Response
from .event_formats import READERS, tables_in
from .events import Events, reading
from .tally import Tally, tally

_OF_TEST_SET = {"true", "predicted"}
_OF_DATA = {"predicted"}
_LIST_OF_COUNTS = {"predicted", "count"}


class _Columns(NamedTuple):
    """A table's headings: those that play a role, and the others."""

    by_role: dict[str, str]
    others: list[str]


def holds_test_events(path: Path) -> bool:
    """Whether the file is a table of events with a true and a predicted column, and not a matrix."""
    return bool(_columns(path, _OF_TEST_SET).by_role)


def holds_observed_events(path: Path) -> bool:
    """Whether the file is a table of events with a predicted column, and not a typed list of counts."""
    roles = set(_columns(path, _OF_DATA).by_role)
    is_list_of_counts = roles == _LIST_OF_COUNTS and path.suffix.lower() not in READERS
    return bool(roles) and not is_list_of_counts


def response_from_events(path: Path, sampled: Sampled | None = "true", among_observed: bool | None = None) -> Response:
    """The response of a file that `holds_test_events`. Its warnings tell of rows left out."""
    counted, remarks = _count(path, _columns(path, _OF_TEST_SET))
    counted.require_events()
    table, classes = counted.table(), counted.classes()
    if is_from_population(sampled):
        classes = with_unlabelled_classes(classes, table.predicted)
    response = Response.from_table(*table, classes, sampled=sampled, among_observed=among_observed)
    return replace(response, warnings=(*response.warnings, *remarks))


def observed_from_events(path: Path, *, allow_empty: bool = False) -> tuple[Counter[str], tuple[str, ...]]:
    """The counts by outcome of a file that `holds_observed_events`, and remarks on rows left out."""
    columns = _columns(path, _OF_DATA)
    if "weight" in columns.by_role:
        raise UnfoldError(f"data cannot have weights; remove or rename the column {columns.by_role['weight']!r}")
    if "true" in columns.by_role and columns.others and "count" not in columns.by_role:
        _count(path, columns)  # refuses counts under an unknown heading, which only both labels together show
    by_role = {name: heading for name, heading in columns.by_role.items() if name != "true"}
    counted, remarks = _count(path, columns._replace(by_role=by_role))
    if not allow_empty:
        counted.require_events()
    counts = counted.observed()
    if set(columns.by_role) == _LIST_OF_COUNTS:  # as in a text file, its order and zeros name an unnamed response
        counts = Counter({name: counts[name] for name in counted.cells["predicted"]})
    return counts, remarks


def _columns(path: Path, needed: set[str]) -> _Columns:
    """The columns of the first table that has the `needed` roles; none if there is no such table."""

    def fit(header: list[str]) -> int:
        return len(needed & {role(heading) for heading in header})

    with reading(path):
        headers = [table.header for table in tables_in(path, fit) if fit(table.header) == len(needed)]
    if not headers:
        return _Columns({}, [])
    if len(headers) > 1:
        raise UnfoldError(f"there are {len(headers)} tables of events; choose one with tree, in an analysis file")
    candidates: dict[str, list[str]] = {}
    for heading in headers[0]:
        if name := role(heading):
            candidates.setdefault(name, []).append(heading)
    by_role = {}
    for name, headings in candidates.items():
        if len(headings) > 1 and headings.count(name) != 1:  # the role's own name settles it
            raise UnfoldError(f"more than one column could be {name!r}: {labels.listed(headings)}; keep one")
        by_role[name] = name if name in headings else headings[0]
    unnamed = ("", "__index_level_0__")  # pandas' index in CSV and in Parquet
    return _Columns(by_role, [heading for heading in headers[0] if heading not in (*by_role.values(), *unnamed)])


def _count(path: Path, columns: _Columns) -> tuple[Tally, tuple[str, ...]]:
    counted = tally(Events([path], columns.by_role))
    remarks = counted.remarks(path.name)
    rows_repeat = (counted.sums.rows > 1).any()
    if columns.others and counted.used and not rows_repeat and not columns.by_role.keys() & {"count", "weight"}:
        raise UnfoldError(
            f"no row repeats, so one of {labels.listed(columns.others)} may hold counts; name that column 'count'"
        )
    heading = columns.by_role.get("count", "count")
    if rows_repeat and "count" not in heading.casefold():  # it may well number the events instead
        remarks.append(f"{path.name}: each row counts as many events as its {heading!r}. If not, rename that column.")
    return counted, tuple(remarks)
