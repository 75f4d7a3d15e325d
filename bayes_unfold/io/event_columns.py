"""What the cells of an event table mean, whichever container they came from."""

import datetime
import re
from collections.abc import Container
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from .._support import checks, labels
from .._support.errors import UnfoldError
from .._support.types import Array
from . import grid
from .event_table import Piece

_MISSING_NUMBERS = ["", "na", "n/a", "#n/a", "nan", "null", "none", "-", "?"]
_GROUPED_THOUSANDS = r"^[+-]?[1-9]\d{0,2}([.,'’ \u00a0\u202f]\d{3})+([.,]\d+)?$"
_WHOLE_WITH_DECIMAL_COMMA = re.compile(r"^(-?\d+),00?$")  # 1,000 may be a thousand
_MOST_SPELLINGS = 2 * checks.MAX_OUTCOMES


class Labels(NamedTuple):
    """A column of names: each row's position in `names`, where None stands for a missing label."""

    codes: Array
    names: list[str | None]

    def among(self, names: Container[str | None]) -> Array:
        """Whether each row has one of `names`."""
        return np.array([name in names for name in self.names])[self.codes]


def labels_of(column: Any, heading: str, piece: Piece) -> Labels:
    """A column of any type as names in their `spelling`. Empty text and NaN are missing."""
    encoded = _as_arrow(column, heading).dictionary_encode()
    codes = _to_numpy(encoded.indices, missing=len(encoded.dictionary))
    values = encoded.dictionary
    if len(values) > _MOST_SPELLINGS:  # a categorical column may list names that no row has
        used, codes = np.unique(codes, return_inverse=True)
        if len(used) > _MOST_SPELLINGS:
            raise UnfoldError(
                f"the column {heading!r} has over {_MOST_SPELLINGS:,} different labels, past the limit of "
                f"{checks.MAX_CLASSES:,} classes and {checks.MAX_OUTCOMES:,} outcomes or groups. "
                "If they are scores, name the column as the score"
            )
        values = values.take(used[used < len(values)])
    names = [_name(value) for value in values.to_pylist()]
    if piece.separator != ",":
        names = [name and _WHOLE_WITH_DECIMAL_COMMA.sub(r"\1", name) for name in names]
    return Labels(codes, [*names, None])


def _name(value: Any) -> str | None:
    if value is None or value != value:  # NaN alone differs from itself
        return None
    if isinstance(value, datetime.datetime) and value.time() == datetime.time.min:  # as pandas holds a date
        value = value.date()
    return labels.spelling(value.decode() if isinstance(value, bytes) else value) or None


def numbers_of(column: Any, heading: str, piece: Piece, *, counts: bool) -> Array:
    """A column as floats, NaN where missing. Floats keep their own precision, in which they are compared with edges."""
    if not (isinstance(column, np.ndarray) and column.ndim == 1 and column.dtype.kind in "biuf"):
        column = _as_arrow(column, heading)
        if pa.types.is_dictionary(column.type):
            column = column.dictionary_decode()
        if _is_text(column.type):
            return _numbers_in_text(column, heading, piece, counts)
        if pa.types.is_temporal(column.type):
            raise UnfoldError(f"the column {heading!r} holds dates or times, not numbers")
        if not pa.types.is_floating(column.type):
            column = column.cast(pa.float64(), safe=False)
        column = _to_numpy(column, missing=np.nan)
    return column.astype(column.dtype.newbyteorder("=") if column.dtype.kind == "f" else float, copy=False)


def _is_text(kind: pa.DataType) -> bool:
    return kind in (pa.string(), pa.large_string(), pa.string_view(), pa.binary(), pa.large_binary())


def _as_arrow(column: Any, heading: str) -> pa.Array:
    several_values = UnfoldError(f"the column {heading!r} must have one value for each event")
    if isinstance(column, np.ndarray):
        if column.ndim != 1 or (column.dtype == object and len(column) and not isinstance(column[0], str | bytes)):
            raise several_values
        column = pa.array(column.astype(column.dtype.newbyteorder("="), copy=False))
    if isinstance(column, pa.ChunkedArray):
        column = column.combine_chunks()
    if pa.types.is_nested(column.type):
        raise several_values
    return column


def _to_numpy(column: pa.Array, missing: float) -> Array:
    """Without missing values this shares Arrow's memory, and spares the import of pandas that `to_numpy` makes."""
    if column.null_count:
        return column.fill_null(missing).to_numpy()
    return np.from_dlpack(column)


def _numbers_in_text(column: pa.Array, heading: str, piece: Piece, counts: bool) -> Array:
    import polars as pl

    text = pl.Series(column).cast(pl.String)
    plain = text.cast(pl.Int64 if counts else pl.Float64, strict=False)
    if not plain.has_nulls():
        return plain.cast(pl.Float64).to_numpy()

    text = text.str.strip_chars().fill_null("").str.replace("−", "-", literal=True)
    missing = text.str.to_lowercase().is_in(_MISSING_NUMBERS)
    lines = np.arange(1, len(text) + 1) if piece.lines is None else np.asarray(piece.lines)
    # In other numbers than counts, marks of thousands are clear only as spaces, or beside a decimal mark.
    both_marks = text.str.contains(",", literal=True).any() and text.str.contains(".", literal=True).any()
    spaced = text.str.contains_any(list("'’ \u00a0\u202f")).any()
    if (counts or both_marks or spaced) and text.str.contains(_GROUPED_THOUSANDS).any():
        present = np.flatnonzero(~missing.to_numpy())
        rows = [grid.Row(line, [cell]) for line, cell in zip(lines[present], text[present], strict=True)]
        numbers = np.full(len(text), np.nan)
        numbers[present] = np.ravel(grid.numbers(rows, piece.separator))
        return numbers

    with_points = text if piece.separator == "," else text.str.replace(",", ".", literal=True)
    parsed = with_points.cast(pl.Float64, strict=False)
    unreadable = (parsed.is_null() & ~missing).arg_true()
    if len(unreadable):
        row = unreadable[0]
        place = "" if piece.lines is None else f"line {lines[row]}: "
        raise UnfoldError(f"{place}{text[row]!r} is not a number, in the column {heading!r}")
    return parsed.to_numpy()
