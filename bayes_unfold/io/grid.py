"""A saved table as rows of text, whatever its format, and the numbers in them."""

import csv
import gzip
import re
import shlex
import zlib
from collections import Counter
from collections.abc import Sequence
from contextlib import closing
from pathlib import Path
from typing import NamedTuple

import numpy as np

from .._support.errors import UnfoldError
from ..response.headings import role

MAX_BYTES = 64_000_000
MAX_CELLS = 12_000_000
HEAD_CHARACTERS = 200_000
SEPARATORS = "\t;,|"

_TOO_LARGE = f"a table is limited to {MAX_BYTES // 10**6} MB; only text, Parquet and ROOT event files can be larger"
_SAMPLE_LINES = 40  # enough to outvote titles and notes in choosing a separator
_SEARCHED_LINES = 500  # for that sample, past comments and empty lines
_SAMPLE_WIDTH = 20_000  # characters of each line in it
_SEPARATOR_HINT = re.compile("(?i)sep=.?")  # a first line that Excel understands
_NUMBER = re.compile(r"[+−-]?(\d[\d.,'’ \u00a0\u202f]*|[.,]\d+)([eE][+-]?\d+)?\s*%?")
_SPACED = re.compile(r"(?<=\d)['’ \u00a0\u202f](?=\d{3}(\D|$))")
_GROUPED = {mark: re.compile(rf"[+-]?[1-9]\d{{0,2}}(\{mark}\d{{3}})+") for mark in ".,"}


class Row(NamedTuple):
    """The cells of one line of a file, counted from 1."""

    line: int
    cells: list[str]


class Grid(NamedTuple):
    """The rows that are not empty. `separator` is " " for white space, and "" for a file that is not text."""

    rows: list[Row]
    separator: str
    line_end: str = "\n"
    open_quotes: Sequence[int] = ()
    """The lines that end inside a quoted cell."""


def is_text(path: Path) -> bool:
    """Whether `read_grid` takes the file for text, compressed or not."""
    return path.suffix.lower() not in (".xlsx", ".xlsm", ".npy")


def read_grid(path: Path, *, head: bool = False) -> Grid:
    """The whole table or, with `head`, as much of a text file as it takes to see its layout."""
    if path.suffix.lower() in (".xls", ".ods", ".npz", ".numbers"):
        raise UnfoldError("this format is not read; save the table as .xlsx, .csv or .npy")
    if not (head and is_text(path)) and path.stat().st_size > MAX_BYTES:
        raise UnfoldError(_TOO_LARGE)
    if is_text(path):
        text, line_end = _read_text(path, head)
        lines = text.split("\n")
        separator = _separator(lines)
        cells = _split(lines, separator)
        _add_corner(cells, lines)
    else:
        separator, line_end = "", "\n"
        cells = _array_cells(path) if path.suffix.lower() == ".npy" else _sheet_cells(path)
    stripped = (Row(line, [cell.strip() for cell in row]) for line, row in enumerate(cells, 1))
    return Grid(
        rows=[row for row in stripped if any(row.cells) and not _SEPARATOR_HINT.fullmatch("".join(row.cells))],
        separator=separator,
        line_end=line_end,
        open_quotes=[line for line, row in enumerate(cells, 1) if separator and row and row[-1].endswith("\n")],
    )


def _add_corner(cells: list[list[str]], lines: list[str]) -> None:
    """R's write.table starts each line with a quoted row name, and leaves their heading out."""
    if not all(line.startswith('"') for line in lines if line):
        return
    header, body = cells[0], [row for row in cells[1:] if row]
    all_longer = all(len(row) == len(header) + 1 and row[-1] for row in body)
    if header and all_longer and len({row[0] for row in body}) == len(body) > 1:
        header.insert(0, "")


def _read_text(path: Path, head: bool) -> tuple[str, str]:
    """The text, and the character that ends its lines in the file."""
    opener = gzip.open if path.suffix.lower() == ".gz" else open
    try:
        with opener(path, "rt", encoding="utf-8-sig") as file:
            text = file.read(HEAD_CHARACTERS) + (file.readline(MAX_BYTES) if head else file.read(MAX_BYTES))
            line_end = "\r" if file.newlines == "\r" else "\n"
    except (EOFError, zlib.error, gzip.BadGzipFile) as error:
        raise UnfoldError(f"this is not a readable gzip file ({error})") from None
    if len(text) > MAX_BYTES:
        raise UnfoldError(_TOO_LARGE)
    if "\0" in text:
        raise UnicodeError
    return text, line_end


def _split(lines: list[str], separator: str) -> list[list[str]]:
    if separator == " ":
        return [_words(line) for line in lines]
    try:
        return [next(csv.reader([line + "\n"], delimiter=separator, skipinitialspace=True)) for line in lines]
    except csv.Error as error:
        raise UnfoldError(f"this is not a table ({error})") from None


def _words(line: str) -> list[str]:
    if '"' not in line or line.count('"') % 2:
        return line.split()
    lexer = shlex.shlex(line, posix=True)
    lexer.whitespace_split, lexer.quotes, lexer.escape, lexer.commenters = True, '"', "", ""
    return list(lexer)


def _separator(lines: list[str]) -> str:
    """The separator that gives the most lines one width; white space only if it does better than the others."""
    sample = [line for line in lines[:_SEARCHED_LINES] if line.strip() and not line.lstrip().startswith("#")]
    sample = [line[:_SAMPLE_WIDTH] for line in sample[:_SAMPLE_LINES]]

    def agreement(separator: str) -> int:
        widths = Counter(len(row) for row in _split(sample, separator) if len(row) > 1)
        return max(widths.values(), default=0)

    best = max(SEPARATORS, key=agreement)
    if 2 * agreement(best) > len(sample) or agreement(best) >= agreement(" ") > 0:
        return best
    return " " if 2 * agreement(" ") >= len(sample) else best


def _array_cells(path: Path) -> list[list[str]]:
    try:
        array = np.lib.format.open_memmap(path, mode="r")
    except (ValueError, EOFError) as error:
        raise UnfoldError(f"this is not a NumPy array of numbers ({str(error).split('.')[0]})") from None
    if array.dtype.kind not in "iuf" or array.ndim not in (1, 2) or array.size > MAX_CELLS:
        raise UnfoldError(f"the array must hold up to {MAX_CELLS:,} real numbers, in one or two dimensions")
    return [[_number_text(value) for value in row] for row in np.atleast_2d(array).tolist()]


def _number_text(value: float) -> str:
    """Text that no reader could take for grouped thousands."""
    return str(int(value)) if float(value).is_integer() else f"{value:.17e}"


def _sheet_cells(path: Path) -> list[list[str]]:
    import openpyxl

    sheets: dict[str, list[list[str]]] = {}
    budget = MAX_CELLS
    try:
        with closing(openpyxl.load_workbook(path, read_only=True, data_only=True)) as book:
            for sheet in book.worksheets:
                if sheet.sheet_state != "visible":
                    continue
                sheet.reset_dimensions()  # some writers record a wrong size
                rows = sheets[sheet.title] = []
                for row in sheet.iter_rows(values_only=True):
                    rows.append([_cell_text(value) for value in row])
                    budget -= len(row) + 1
                    if budget < 0:
                        raise UnfoldError(f"a workbook is limited to {MAX_CELLS:,} cells")
    except (OSError, UnfoldError):
        raise
    except Exception as error:  # a damaged workbook raises whatever its zip or XML parser does
        raise UnfoldError(f"this is not a readable .xlsx workbook ({error})") from None
    filled = {name: rows for name, rows in sheets.items() if any(map(any, rows))}
    tables = {name: rows for name, rows in filled.items() if _holds_table(rows)} or filled
    if len(tables) > 1:
        raise UnfoldError(f"there are tables on {len(tables)} sheets ({', '.join(tables)}); keep one in each file")
    return next(iter(tables.values()), [])


def _cell_text(value: object) -> str:
    if value is None:
        return ""
    return _number_text(value) if isinstance(value, float) else str(value)


def _holds_table(rows: list[list[str]]) -> bool:
    """Whether a sheet has more than notes: two rows of several cells, two numbers, or a column of labels."""
    cells = [cell for row in rows for cell in row if cell]
    wide_rows = sum(sum(map(bool, row)) > 1 for row in rows)
    return wide_rows > 1 or sum(map(is_number, cells)) > 1 or "predicted" in map(role, cells[:-1])


def is_number(cell: str) -> bool:
    """Whether a cell is a number, in any of the ways that `numbers` reads."""
    return _NUMBER.fullmatch(cell) is not None


def numbers(rows: list[Row], separator: str) -> list[list[float]]:
    """Every cell as a number. The table as a whole settles what a point or a comma means."""
    for line, cells in rows:
        for cell in cells:
            if not cell:
                raise UnfoldError(f"line {line} has an empty cell where a number belongs; write 0 if that is meant")
            if not is_number(cell):
                raise UnfoldError(
                    f"line {line}: {cell!r} is not a number. "
                    "A file holds one table, with names only in its first row and column"
                )
    rows = [Row(line, [_SPACED.sub("", c).replace("−", "-").rstrip("% \u00a0") for c in cells]) for line, cells in rows]
    decimal = _decimal_mark(rows, separator)
    group = "," if decimal == "." else "."

    def number(line: int, cell: str) -> float:
        try:
            if group in cell and not _GROUPED[group].fullmatch(cell.split(decimal)[0]):
                raise ValueError
            return float(cell.replace(group, "").replace(decimal, "."))
        except ValueError:
            raise UnfoldError(
                f"line {line}: cannot read {cell!r} as a number with the decimal mark {decimal!r}"
            ) from None

    return [[number(line, cell) for cell in cells] for line, cells in rows]


def _decimal_mark(rows: list[Row], separator: str) -> str:
    cells = [(line, cell) for line, row in rows for cell in row]
    marked = [(line, cell, max(".,", key=cell.rfind)) for line, cell in cells if "." in cell or "," in cell]
    for _, cell, mark in marked:
        if cell.count(mark) > 1:
            return "," if mark == "." else "."
        if not _GROUPED[mark].fullmatch(cell):
            return mark
    if not marked:
        return "."
    line, cell, mark = marked[0]
    # Only forms such as 1.234 are left. A file separated by commas has decimal points, and grouping is never padded.
    if (mark == "," and separator == ",") or (mark == "." and separator != ";" and len(marked) == len(cells) > 3):
        return "."
    raise UnfoldError(
        f"line {line}: {cell!r} could be {cell.replace(mark, '')} or a decimal; "
        "write numbers without thousands separators"
    )
