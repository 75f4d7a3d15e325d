"""The one way in for tables of events: any container, streamed in bounded memory as batches of columns by role."""

import glob
import hashlib
import os
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from .._support import checks, labels
from .._support.errors import UnfoldError
from .._support.safety import PathLike, about, path_of, real_path
from .._support.types import Array
from .event_formats import tables_in
from .event_table import Piece, Table

if TYPE_CHECKING:
    from .event_columns import Labels

LABELS = ("true", "predicted", "group")
"""Roles whose columns hold names. Any other role, such as score, weight, energy or count, holds numbers."""

_WORDS_FOR_MISSING = {"NA", "N/A", "n/a", "#N/A", "<NA>", "NaN", "nan", "NULL", "null", "None"}  # "Na" is sodium


def expand(patterns: Iterable[PathLike], base: Path = Path()) -> list[Path]:
    """The files that paths or globs name, each once."""
    found: dict[Path, Path] = {}
    for pattern in patterns:
        path = base / path_of(pattern)
        if real_path(path).exists():
            matches = [path]
        else:
            matches = [base / match for match in sorted(glob.glob(str(pattern), root_dir=base, recursive=True))]
        if not matches:
            raise UnfoldError(f"no file matches {path}")
        found |= {real_path(match): match for match in matches}
    return list(found.values())


def sources_of(given: Sequence[Any], base: Path) -> list[Any]:
    """The files that the paths and globs among `given` name, and then its frames."""
    if not given:
        raise UnfoldError("events is an empty list")
    paths = expand([item for item in given if isinstance(item, str | os.PathLike)], base)
    return [*paths, *(item for item in given if not isinstance(item, str | os.PathLike))]


class Batch(NamedTuple):
    """Some events, with their columns by role. A missing number is NaN."""

    labels: dict[str, "Labels"]
    numbers: dict[str, Array]
    rows: int

    def where(self, kept: Array) -> "Batch":
        """Only the rows for which `kept` is true."""
        return Batch(
            {role: column._replace(codes=column.codes[kept]) for role, column in self.labels.items()},
            {role: values[kept] for role, values in self.numbers.items()},
            int(kept.sum()),
        )


@dataclass(frozen=True, eq=False)
class Events:
    """Files or data frames, and the heading of the column that plays each role.

    `tree` picks one of several tables in a ROOT or HDF5 file. `declared` has the names that the user gave to classes.
    With `wanted_class`, only the events whose true label it accepts are read. `declared_groups` has the names that the
    user gave to groups. A simulation's weights may be negative, but not those of events that `are_data`.
    """

    sources: Sequence[Any]
    columns: dict[str, str]
    tree: str | None = None
    declared: Collection[str] = ()
    wanted_class: Callable[[str], bool] | None = None
    declared_groups: Collection[str] = ()
    are_data: bool = False

    def batches(self, source: Any) -> Iterator[Batch]:
        """The events of one of the sources. Call it within `reading(source)`."""
        table = self._table(source)
        wanted = labels.positions(self.columns.values(), _stripped(table.header), "column")
        headings = [table.header[i].strip() for i in wanted]
        if repeated := [name for name in headings if _stripped(table.header).count(name) > 1]:
            raise UnfoldError(f"the header names more than one column {repeated[0]!r}; keep one")
        for piece in table.read(wanted):
            if len(piece.columns[0]):
                yield self._batch(piece, headings)

    def words_for_missing(self, predicted: Iterable[str | None] = ()) -> set[str | None]:
        """The true labels that mean "not known". A word such as NA is a class only if predicted or declared."""
        return {None, *(_WORDS_FOR_MISSING - {*predicted, *self.declared})}

    def words_for_missing_group(self) -> set[str]:
        """The names that mean "not known" in a column of groups. A word such as NA is a group only if declared."""
        return _WORDS_FOR_MISSING - set(self.declared_groups)

    def _fit(self, header: list[str]) -> int:
        return sum(i is not None for i in labels.find(self.columns.values(), _stripped(header)))

    def _table(self, source: Any) -> Table:
        """The table named by `tree` or, without it, the only one that has the columns."""
        tables = tables_in(source, self._fit)
        if not tables:
            raise UnfoldError("the file holds no table of events")
        names = [table.name for table in tables]
        if self.tree is not None and names != [None]:
            tables = [table for table in tables if table.name == (self.tree.strip("/") or "/")]
        elif len(tables) > 1:
            tables = [table for table in tables if self._fit(table.header) == len(self.columns)]
            if not tables:
                wanted = labels.listed(self.columns.values())
                raise UnfoldError(f"none of the tables {labels.listed(names)} has the columns {wanted}")
        if len(tables) != 1:
            raise UnfoldError(f"set tree to one of the file's trees or tables: {labels.listed(names)}")
        return tables[0]

    def _batch(self, piece: Piece, headings: list[str]) -> Batch:
        from .event_columns import labels_of, numbers_of

        columns = dict(zip(self.columns, piece.columns, strict=True))
        heading = dict(zip(self.columns, headings, strict=True))
        named = {role: labels_of(column, heading[role], piece) for role, column in columns.items() if role in LABELS}
        _refuse_second_header(named, heading)
        numbers = {
            role: numbers_of(column, heading[role], piece, counts=role == "count")
            for role, column in columns.items()
            if role not in LABELS
        }
        if self.are_data and "weight" in numbers and (numbers["weight"] < 0).any():
            raise UnfoldError(f"the column {heading['weight']!r} has a negative weight, which data cannot have")
        batch = Batch(named, numbers, len(piece.columns[0]))
        if self.wanted_class:
            true = named["true"]
            batch = batch.where(true.among({name for name in true.names if name and self.wanted_class(name)}))
        return _without_empty_lines(batch) if piece.lines is not None and len(columns) > 1 else batch


def _stripped(header: list[str]) -> tuple[str, ...]:
    return tuple(name.strip() for name in header)


def _refuse_second_header(named: dict[str, "Labels"], heading: dict[str, str]) -> None:
    for role, column in named.items():
        repeats = {name for name in column.names if name and name.casefold() == heading[role].casefold()}
        # Under the heading "true", True is a label like any other. A second header shows in the other columns.
        if repeats and heading[role].casefold() != "true" and column.among(repeats).any():
            raise UnfoldError(
                f"the header {heading[role]!r} appears again, so the file holds two tables; keep one in each file"
            )


def _without_empty_lines(batch: Batch) -> Batch:
    empty = np.ones(batch.rows, bool)
    for column in batch.labels.values():
        if empty.any():
            empty &= column.among({None})
    for values in batch.numbers.values():
        empty &= np.isnan(values)
    return batch.where(~empty) if empty.any() else batch


@contextmanager
def reading(source: Any) -> Iterator[None]:
    """Name the source in any error from inside, and turn a library's complaint about it into an `UnfoldError`."""
    with about(source if isinstance(source, Path) else "the data frame"):
        try:
            yield
        except (UnfoldError, UnicodeError, OSError, MemoryError):
            raise
        except Exception as error:  # a damaged file raises whatever its library's parser or decompressor does
            cause = str(error).strip().partition("\n")[0] or type(error).__name__
            raise UnfoldError(f"cannot be read as a table of events: {cause}") from None


def checksum(events: Events, source: Any) -> str:
    """The SHA-256 of the values in a source's columns, however they are cut into batches."""
    digests = {role: hashlib.sha256() for role in events.columns}
    with reading(source):
        for batch in events.batches(source):
            for role, column in batch.labels.items():
                of_names = np.array([hashlib.sha256((name or "").encode()).digest()[:8] for name in column.names])
                digests[role].update(of_names.astype("S8")[column.codes].tobytes())
            for role, values in batch.numbers.items():
                digests[role].update(values.astype("<f8").tobytes())
    return hashlib.sha256(b"".join(digest.digest() for digest in digests.values())).hexdigest()


def load(events: Events) -> tuple[dict[str, Any], int]:
    """The columns of the complete rows, in memory and by role, and the number of rows that lack a value."""
    import pandas as pd

    parts: dict[str, list[Array]] = {role: [] for role in events.columns}
    codes: dict[str, dict[str | None, int]] = {role: {} for role in LABELS if role in events.columns}
    missing, incomplete = events.words_for_missing(), 0
    for source in events.sources:
        with reading(source):
            for batch in events.batches(source):
                lacking = [column.among(missing) for column in batch.labels.values()]
                lacking += [np.isnan(values) for values in batch.numbers.values()]
                complete = ~np.any(lacking, axis=0)
                incomplete += batch.rows - int(complete.sum())
                for role, column in batch.labels.items():
                    known = codes[role]
                    renumbered = np.array([known.setdefault(name, len(known)) for name in column.names], np.int32)
                    parts[role].append(renumbered[column.codes[complete]])
                for role, values in batch.numbers.items():
                    parts[role].append(values[complete])
    if not any(len(part) for column in parts.values() for part in column):
        raise UnfoldError(f"no event has a value in each of {labels.listed(events.columns.values())}")

    columns: dict[str, Any] = {role: np.concatenate(parts.pop(role)) for role in events.columns}
    for role, known in codes.items():
        used = np.bincount(columns[role], minlength=len(known)) > 0
        checks.size(0, int(used.sum()))
        unified = labels.unify(name for name, code in known.items() if used[code])
        columns[role] = pd.Series(pd.Categorical([unified.get(name) for name in known])[columns[role]])
    return columns, incomplete
