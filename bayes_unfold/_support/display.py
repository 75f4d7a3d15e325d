"""How results show themselves: as plain text, as HTML and as data for JSON."""

import dataclasses
import html
import math
import textwrap
import unicodedata
from collections.abc import Mapping, Sequence
from typing import Any, ClassVar, NamedTuple

import numpy as np

_LINE_WIDTH = 110
_GROUPED_FROM, _GROUPED_BELOW = 1e4, 1e10
"""Numbers in this range are written out whole, with commas."""
_MOST_PLACES, _TINY = 6, 1e-4
"""A tiny number that needs more decimal places than this is written with an exponent."""


def printable(text: Any) -> str:
    """Text with its control characters spelled out, so that a name cannot drive a terminal."""
    return "".join(c if c.isprintable() else repr(c)[1:-1] for c in str(text))


def format_number(value: float, error: float | None = None) -> str:
    """A number to four figures or, given an error, to the place of the error's second figure."""
    if math.isnan(value):
        return "undefined"
    if error is None or not 0 < error < math.inf or math.isinf(value):
        return f"{value:,.0f}" if _GROUPED_FROM <= abs(value) < _GROUPED_BELOW else f"{value:.4g}"
    places = 1 - math.floor(math.log10(error))
    if places > _MOST_PLACES and 0 < abs(value) < _TINY:
        return f"{value:.{max(0, places + math.floor(math.log10(abs(value))))}e}"
    return f"{value:z,.{max(places, 0)}f}"


def with_error(value: float, error: float) -> str:
    """`value ± error`, both to the place of the error's second figure."""
    return f"{format_number(value, error)} ± {format_number(error, error)}"


def percent(probability: float) -> str:
    """A probability as a percentage, with no trailing zeros."""
    return f"{100 * probability:.6g}%"


def text_width(text: str) -> int:
    """The columns that text takes in a terminal: none for an accent, and two for a wide or full-width character."""
    return sum(2 if unicodedata.east_asian_width(c) in "WF" else 1 for c in text if not unicodedata.combining(c))


@dataclasses.dataclass(frozen=True)
class Table:
    """A titled table. Floats are rounded for display; other cells are shown as text."""

    title: str
    header: Sequence[Any]
    rows: Sequence[Sequence[Any]]

    def cells(self) -> list[list[str]]:
        """The header and the rows, as text."""
        return [
            [format_number(c) if isinstance(c, float) else printable(c) for c in row]
            for row in (self.header, *self.rows)
        ]

    def __str__(self) -> str:
        cells = self.cells()
        widths = [max(map(text_width, column)) for column in zip(*cells, strict=True)]
        cells.insert(1, ["-" * width for width in widths])
        lines = ["  ".join(c + " " * (w - text_width(c)) for c, w in zip(row, widths, strict=True)) for row in cells]
        return "\n".join([printable(self.title), *(line.rstrip() for line in lines)])

    def _repr_html_(self) -> str:
        header, *rows = self.cells()
        head = "".join(f"<th>{html.escape(c)}</th>" for c in header)
        body = "".join("<tr>" + "".join(f"<td>{html.escape(c)}</td>" for c in row) + "</tr>" for row in rows)
        caption = f"<caption>{html.escape(printable(self.title))}</caption>"
        return f"<table>{caption}<thead><tr>{head}</tr></thead><tbody>{body}</tbody></table>"


class Description(NamedTuple):
    """A result as it is shown. Each package makes these in its `display` module, which computes no statistics."""

    tables: Sequence[Table]
    notes: Sequence[str] = ()


class Result:
    """Base of everything that prints: tables, then warnings, then notes on method."""

    warnings: tuple[str, ...]
    """Reasons to doubt the numbers."""
    made_by: ClassVar[str] = ""
    """What to call for one, as a hint to a caller who passed something else."""

    def __post_init__(self) -> None:
        for value in vars(self).values():
            if isinstance(value, np.ndarray):
                value.setflags(write=False)

    @property
    def trustworthy(self) -> bool:
        """True when there are no warnings."""
        return not self.warnings

    def describe(self) -> Description:
        """The tables and notes that show this result."""
        return Description([])

    def tables(self) -> list[Table]:
        """The tables of `describe`."""
        return list(self.describe().tables)

    def notes(self) -> list[str]:
        """The notes of `describe`."""
        return list(self.describe().notes)

    def _remarks(self) -> list[str]:
        return [printable(text) for text in (*(f"Warning: {w}" for w in self.warnings), *self.notes())]

    def __repr__(self) -> str:
        remarks = "\n".join(textwrap.fill(text, _LINE_WIDTH, subsequent_indent="  ") for text in self._remarks())
        return "\n\n".join(filter(None, [*map(str, self.tables()), remarks]))

    def _repr_html_(self) -> str:
        paragraphs = (
            f"<p{' class=warning' if i < len(self.warnings) else ''}>{html.escape(text)}</p>"
            for i, text in enumerate(self._remarks())
        )
        return "".join([*(table._repr_html_() for table in self.tables()), *paragraphs])

    def to_dict(self) -> dict[str, Any]:
        """The result as plain data for JSON. Undefined numbers become None."""
        return plain(_public_fields(self))


def _public_fields(record: Any) -> dict[str, Any]:
    return {field.name: getattr(record, field.name) for field in dataclasses.fields(record) if field.repr}


def plain(value: Any) -> Any:
    """`value` with only the types that JSON has."""
    if isinstance(value, Result):
        return value.to_dict()
    if dataclasses.is_dataclass(value):
        return plain(_public_fields(value))
    if isinstance(value, np.ndarray | np.generic):
        return plain(value.tolist())
    if isinstance(value, Mapping):
        return {str(key): plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [plain(item) for item in value]
    if isinstance(value, float):
        return value if math.isfinite(value) else None
    return value if value is None or isinstance(value, int | str) else str(value)
