"""What the reader of a format hands over: a table of events that is found, but not yet read."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

BATCH_ROWS = 1 << 19
"""Rows read at a time. It is fixed, so that weights are summed in the same order on every run."""

type HeaderFit = Callable[[list[str]], int]
"""How many of the wanted columns a row of headings names. It finds the header below a title."""


class Piece(NamedTuple):
    """Some rows of a table, as one NumPy or Arrow array for each column that was asked for.

    `lines` has each row's line in a text file or sheet. `separator` is the one between the cells, which decides
    whether a comma can be a decimal mark.
    """

    columns: list[Any]
    lines: Sequence[int] | None = None
    separator: str = ","


class Table(NamedTuple):
    """A table's headings, and a function that streams the columns at the given positions among them.

    `name` is for formats that can hold several tables.
    """

    header: list[str]
    read: Callable[[list[int]], Iterator[Piece]]
    name: str | None = None
