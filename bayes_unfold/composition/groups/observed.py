"""From whatever holds the groups' data in memory to `GroupCounts`."""

from collections.abc import Hashable, Mapping, Sequence
from typing import Any

import numpy as np

from ..._support import checks, labels
from ..._support.errors import UnfoldError
from ..._support.types import Array, ByName, Matrix
from ...response.response import Response
from ...response.weighted import WeightedCounts
from .counts import GroupCounts
from .layouts import Columns, from_columns

type ByGroup = Mapping[Any, ByName | WeightedCounts] | Matrix
"""Each group's counts under its name, a frame in any layout of `layouts`, or a matrix (group, outcome)."""


def group_counts(response: Response, observed: ByGroup, by: Hashable | None = None) -> GroupCounts:
    """Checked counts in the response's order. `by` is the heading of a frame's column of groups."""
    if isinstance(observed, GroupCounts):
        if observed.outcomes != response.outcomes:
            raise UnfoldError("these groups were read for a response with other outcomes; read them again for this one")
        return observed
    columns = _columns_of(observed)
    if columns is not None:
        return from_columns(response, columns, by)
    if by is not None:
        raise UnfoldError("by names a column, so observed must be a frame with headings")
    if isinstance(observed, Mapping):
        return _from_mapping(response, observed)
    if not np.iterable(observed) or isinstance(observed, str | bytes | set):
        raise UnfoldError(
            "observed must give each group's counts, as {'May': [31, 69], 'June': [45, 55]} or a frame does, "
            f"and not be {type(observed).__name__}. read_groups reads a file"
        )
    rows = observed.to_numpy() if hasattr(observed, "to_numpy") else observed
    return _from_mapping(response, dict(enumerate(rows)))


def _from_mapping(response: Response, observed: Mapping[Any, Any]) -> GroupCounts:
    groups = labels.names_of(observed, None, "groups")
    sums, squares = np.zeros((2, len(groups), len(response.outcomes)))
    for g, (name, data) in enumerate(observed.items()):
        try:
            if isinstance(data, WeightedCounts):
                data = data.in_order(response.outcomes)
                sums[g], squares[g] = data.sums, data.squares
            else:
                sums[g] = squares[g] = response.align(data, allow_empty=True)
        except UnfoldError as error:
            raise UnfoldError(f"group {name!r}: {error}") from None
    return GroupCounts(groups, response.outcomes, sums, squares)


def _columns_of(container: Any) -> Columns | None:
    """The columns of a pandas, Polars or xarray table, with its index first. None if it has no headings."""
    if hasattr(container, "dims") and hasattr(container, "to_pandas") and len(container.dims) == 2:
        container = container.to_pandas()
    if hasattr(container, "get_columns"):
        return _in_memory(container.columns, container.get_columns())
    if not hasattr(container, "iloc"):
        return None
    if container.ndim == 1:  # as from groupby(...).size()
        container = container.to_frame("count")
    index, headings = container.index, list(container.columns)
    columns = [container.iloc[:, j] for j in range(len(headings))]
    numbers_its_rows = index.nlevels == 1 and index.name is None and index.dtype.kind in "iu"
    if numbers_its_rows:
        unnamed = type(container.columns).__name__ == "RangeIndex" and type(index).__name__ == "RangeIndex"
        return None if unnamed else _in_memory(headings, columns)._replace(row_numbers=list(index))
    levels = [index.get_level_values(level).to_series() for level in range(index.nlevels)]
    return _in_memory([name or "" for name in index.names] + headings, levels + columns)


def _in_memory(headings: Sequence[Any], columns: Sequence[Any]) -> Columns:
    def numbers(chosen: Sequence[int]) -> Array:
        return np.column_stack([checks.numbers_of(columns[j], f"the column {headings[j]!r}", 1) for j in chosen])

    return Columns(headings, columns, numbers)
