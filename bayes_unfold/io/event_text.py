"""Events in text files and spreadsheets. Every cell is read as text, and every line is one row."""

import csv
import gzip
import re
from collections.abc import Iterator
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np

from .._support.errors import UnfoldError
from .event_table import HeaderFit, Piece, Table
from .grid import Row, read_grid

_TITLE_ROWS = 50  # the header is looked for among this many rows
_BLOCK_CHARACTERS = 1 << 22
_COMMENT = re.compile(r"^# .*", re.MULTILINE)


def tables(path: Path, fit: HeaderFit) -> list[Table]:
    """The file's table, which starts at the row that best fits as its header."""
    head = read_grid(path, head=True)
    if not head.rows:
        return []
    header = max(head.rows[:_TITLE_ROWS], key=lambda row: (fit(row.cells), len(row.cells)))
    if head.separator == " " and header.cells[0] == "#":  # as numpy.savetxt writes it
        header = Row(header.line, header.cells[1:])
    if head.separator in ("", " "):
        return [Table(header.cells, partial(_whole, path, header))]
    return [Table(header.cells, partial(_streamed, path, header, head.separator))]


def _whole(path: Path, header: Row, wanted: list[int]) -> Iterator[Piece]:
    """A sheet, or text with spaces between its cells."""
    import pyarrow as pa

    grid, width = read_grid(path), len(header.cells)
    rows = [row for row in grid.rows if row.line > header.line and not _COMMENT.match(" ".join(row.cells))]
    for row in rows:
        if grid.separator == " " and len(row.cells) != width:
            raise _uneven(row.line, len(row.cells), width)
    columns = [[row.cells[i] if i < len(row.cells) else "" for row in rows] for i in wanted]
    yield Piece([pa.array(cells, pa.string()) for cells in columns], [row.line for row in rows], grid.separator)


def _streamed(path: Path, header: Row, separator: str, wanted: list[int]) -> Iterator[Piece]:
    """Separated values, in blocks of whole lines so that any fault can be traced to its line."""
    import pyarrow as pa

    width, first_line = len(header.cells), header.line + 1
    opener: Any = gzip.open if path.suffix.lower() == ".gz" else open
    with opener(path, "rt", encoding="utf-8-sig") as file:
        for _ in islice(file, header.line):
            pass
        while text := file.read(_BLOCK_CHARACTERS) + file.readline():
            text = text.removesuffix("\n") + "\n"
            if "#" in text:
                text = _COMMENT.sub("", text)
            content = text.encode()
            line_ends = np.flatnonzero(np.frombuffer(content, np.uint8) == ord("\n"))
            _refuse_open_quotes(content, line_ends, first_line)
            try:
                block = _parse(content, separator, width, wanted)
            except pa.ArrowInvalid:
                block = _parse(_evened(text, separator, width, first_line).encode(), separator, width, wanted)
            lines = range(first_line, first_line + len(line_ends))
            if block.num_rows != len(lines):
                raise UnfoldError(f"a quotation mark between lines {lines[0]} and {lines[-1]} joins several lines")
            yield Piece([block[str(i)].combine_chunks() for i in wanted], lines, separator)
            first_line = lines.stop


def _parse(content: bytes, separator: str, width: int, wanted: list[int]) -> Any:
    """An Arrow table with a row for each line, empty ones included. Its columns are named by position."""
    import pyarrow as pa
    from pyarrow import csv as arrow_csv

    names = [str(i) for i in range(width)]
    return arrow_csv.read_csv(
        pa.BufferReader(content),
        arrow_csv.ReadOptions(column_names=names, block_size=len(content) + 1, use_threads=False),
        arrow_csv.ParseOptions(delimiter=separator, ignore_empty_lines=False),
        arrow_csv.ConvertOptions(
            column_types=dict.fromkeys(names, pa.string()),
            include_columns=[names[i] for i in set(wanted)],
            check_utf8=False,
        ),
    )


def _refuse_open_quotes(content: bytes, line_ends: Any, first_line: int) -> None:
    """A parser would take everything up to the next quotation mark, rows included, for one cell."""
    if b'"' in content:
        quotes = np.flatnonzero(np.frombuffer(content, np.uint8) == ord('"'))
        still_open = np.searchsorted(quotes, line_ends) % 2 == 1
        if still_open.any():
            raise UnfoldError(f"line {first_line + still_open.argmax()} has a quotation mark that it does not close")


def _evened(text: str, separator: str, width: int, first_line: int) -> str:
    """Empty the blank lines and comments, and refuse rows of another width than the header's.

    A line of one cell, such as a note, is filled up with empty cells. It is then reported as a row that lacks a value.
    """
    evened = []
    for number, line in enumerate(text.removesuffix("\n").split("\n"), first_line):
        cells = next(csv.reader([line], delimiter=separator)) if '"' in line else line.split(separator)
        if len(cells) == width:
            evened.append(line)
        elif not "".join(cells).strip() or line.lstrip().startswith("#"):
            evened.append("")
        elif len(cells) == 1:
            evened.append(line + separator * (width - 1))
        else:
            raise _uneven(number, len(cells), width)
    return "\n".join(evened) + "\n"


def _uneven(line: int, cells: int, width: int) -> UnfoldError:
    return UnfoldError(f"line {line} has {cells} cells, but the header has {width}; each column needs a heading")
