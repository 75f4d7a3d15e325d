"""The one door for numbers in memory: lists, arrays, frames and histograms all become a `LabelledTable`.

Nothing here decides what a table means. That is left to the rules in `response/tables.py`.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np

from . import checks
from .errors import UnfoldError
from .types import Array


@dataclass(frozen=True)
class Axis:
    """What a container says of its rows, or of its columns."""

    names: Sequence[Any] | None = None
    titles: Sequence[str] = ()
    """Whatever the axis as a whole is called, such as a histogram axis's name and label."""
    default_index: bool = False
    """It has only the numbering 0, 1, 2, … that pandas makes up, which may or may not be meant as names."""
    pooled_flow: bool = False
    """A histogram's underflow or overflow was added to an end bin that has entries of its own."""


@dataclass(frozen=True, eq=False)
class LabelledTable:
    """A matrix of numbers with whatever its container says of them. A list of numbers is one column."""

    values: Array
    rows: Axis = field(default_factory=Axis)
    columns: Axis = field(default_factory=Axis)
    variances: Array | None = None
    """Summed squared weights; None for plain counts."""
    variances_lost: bool = False
    """The values are summed weights, from a histogram that did not keep their squares."""
    warnings: tuple[str, ...] = ()

    @property
    def named(self) -> bool:
        """Whether either axis has names."""
        return self.rows.names is not None or self.columns.names is not None

    def transposed(self) -> Self:
        """The same table with its rows as columns."""
        variances = None if self.variances is None else self.variances.T
        return replace(self, values=self.values.T, variances=variances, rows=self.columns, columns=self.rows)

    def take_rows(self, positions: Sequence[int]) -> Self:
        """Only these rows, in this order."""
        names = None if self.rows.names is None else [self.rows.names[i] for i in positions]
        variances = None if self.variances is None else self.variances.take(positions, 0)
        return replace(self.with_row_names(names), values=self.values.take(positions, 0), variances=variances)

    def with_row_names(self, names: Sequence[Any] | None) -> Self:
        """The same numbers under other row names."""
        return replace(self, rows=replace(self.rows, names=names))


def table_of(container: Any, what: str, ndim: int = 2) -> LabelledTable:
    """A copy of a matrix or, with `ndim=1`, of a list of numbers. A frame keeps all its columns either way."""
    if isinstance(container, LabelledTable):
        return container
    if isinstance(container, Mapping) and ndim == 1:
        return _table(list(container.values()), [Axis(list(container))], what, ndim)
    if hasattr(container, "dims") and hasattr(container, "coords"):
        return _table(container.values, [_xarray_axis(container, dim) for dim in container.dims], what, ndim)
    if hasattr(container, "iloc") and hasattr(container, "index"):
        if hasattr(container, "columns"):
            return _from_frame(container, _pandas_axis(container.index), _pandas_axis(container.columns), what)
        return _table(container, [_pandas_axis(container.index)], what, ndim)
    if hasattr(container, "axes") and hasattr(container, "variances"):
        return _from_histogram(container, what, ndim)
    if hasattr(container, "get_columns"):
        return _from_frame(container, Axis(), _polars_axis(container.columns), what)
    return _table(container, [Axis()] * ndim, what, ndim)


def _table(numbers: Any, axes: Sequence[Axis], what: str, ndim: int) -> LabelledTable:
    values = checks.numbers_of(numbers, what, ndim)
    if ndim == 1:
        return LabelledTable(values[:, None], rows=axes[0])
    return LabelledTable(values, rows=axes[0], columns=axes[1])


def _titles(*candidates: Any) -> list[str]:
    return [title for title in candidates if isinstance(title, str) and title]


def _xarray_axis(array: Any, dim: Any) -> Axis:
    return Axis(array[dim].values.tolist() if dim in array.coords else None, _titles(dim))


def _pandas_axis(index: Any) -> Axis:
    made_up = type(index).__name__ == "RangeIndex" and index.name is None and list(index) == list(range(len(index)))
    return Axis(default_index=True) if made_up else Axis(list(index), _titles(index.name))


def _polars_axis(headings: list[str]) -> Axis:
    made_up = headings == [f"column_{i}" for i in range(len(headings))]
    return Axis() if made_up else Axis(headings)


def _from_frame(frame: Any, rows: Axis, columns: Axis, what: str) -> LabelledTable:
    """A pandas or Polars frame. Without an index, a first column of text or booleans names the rows."""
    if columns.names is None:
        return _table(frame.to_numpy(), [rows, columns], what, 2)
    headings = list(columns.names)
    by_position = frame.iloc if hasattr(frame, "iloc") else frame
    if rows.names is None and headings and any(isinstance(cell, str | bool) for cell in by_position[:, 0].to_list()):
        rows = Axis(by_position[:, 0].to_list(), _titles(headings.pop(0)))
        return _numbers_of_frame(by_position[:, 1:], rows, replace(columns, names=headings), what)
    return _numbers_of_frame(frame, rows, columns, what)


def _numbers_of_frame(frame: Any, rows: Axis, columns: Axis, what: str) -> LabelledTable:
    cells = frame.to_numpy()
    if cells.dtype == object:  # name the column at fault, if there is one
        for heading, column in zip(columns.names or (), cells.T, strict=True):
            checks.numbers_of(column, f"{what}: the column {heading!r}")
    return _table(cells, [rows, columns], what, 2)


def _from_histogram(histogram: Any, what: str, ndim: int) -> LabelledTable:
    """A histogram of boost-histogram, hist or uproot, whose first axis gives the rows."""
    if histogram.kind != "COUNT":
        raise UnfoldError(f"{what} is a profile, which holds means and not counts")
    values = checks.numbers_of(histogram.values(flow=True), what, ndim)
    squares = histogram.variances(flow=True)
    sums = np.stack([values, values if squares is None else squares], axis=-1)
    axes = []
    for position, axis in enumerate(histogram.axes):
        inside, pooled = _without_flow_bins(np.moveaxis(sums, position, 0), axis, what)
        sums = np.moveaxis(inside, 0, position)
        axes.append(Axis(_bin_names(axis, what), _histogram_titles(axis), pooled_flow=pooled))
    table = _table(sums[..., 0], axes, what, ndim)
    variances = sums[..., 1].reshape(table.values.shape)
    weighted = not np.array_equal(table.values, variances)
    return replace(table, variances=variances if weighted else None, variances_lost=squares is None)


def _without_flow_bins(sums: Array, axis: Any, what: str) -> tuple[Array, bool]:
    """Add the underflow and overflow to the end bins, and tell whether they met other entries there."""
    first = 1 if getattr(axis.traits, "underflow", True) else 0  # ROOT always has both flow bins
    last = first + len(axis)
    inside = sums[first:last].copy()
    pooled = False
    for end, flow in ((0, sums[:first]), (-1, sums[last:])):
        if not flow.any():
            continue
        if axis.traits.discrete or not len(inside):
            raise UnfoldError(
                f"{what} has entries in a flow bin, under none of its axis's categories; add the category they need"
            )
        pooled = pooled or bool(inside[end].any())
        inside[end] += flow[0]
    return inside, pooled


def _bin_names(axis: Any, what: str) -> list[Any] | None:
    if not hasattr(axis, "member"):
        return list(axis) if axis.traits.discrete else None
    root_labels = axis.member("fLabels", none_if_missing=True)
    if not root_labels:
        return None
    if len(root_labels) != len(axis):
        raise UnfoldError(f"{what} has labels on only some bins; label them all, or call LabelsDeflate in ROOT")
    # ROOT lists labels in the order in which they were set, and keeps each one's bin as its ID.
    return [str(label) for label in sorted(root_labels, key=lambda label: label.member("@fUniqueID"))]


def _histogram_titles(axis: Any) -> list[str]:
    if hasattr(axis, "member"):
        return _titles(axis.member("fName"), axis.member("fTitle"))
    return _titles(*(getattr(axis, attribute, None) for attribute in ("name", "label", "metadata")))
