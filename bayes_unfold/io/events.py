"""Event tables, streamed in bounded memory: text, Parquet, ROOT trees and data frames."""

import glob
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import polars as pl

from .._support import checks, labels
from .._support.errors import UnfoldError
from .._support.safety import PathLike, about
from . import grid

LABELS = ("true", "predicted")
"""Roles whose columns hold names. All others (score, weight, energy, count) hold numbers."""

_MISSING_NUMBERS = ["", "na", "n/a", "#n/a", "nan", "null", "none", "-", "?"]


def expand(patterns: Iterable[PathLike], base: Path = Path()) -> list[Path]:
    """The files that paths or globs name, each once."""
    found: dict[Path, Path] = {}
    for pattern in patterns:
        matches = (
            [pattern] if (base / pattern).exists() else sorted(glob.glob(str(pattern), root_dir=base, recursive=True))
        )
        if not matches:
            raise UnfoldError(f"no file matches {base / pattern}")
        found |= {(base / match).resolve(): base / match for match in matches}
    return list(found.values())


@dataclass(frozen=True, eq=False)
class Events:
    """Files or data frames, and the column that plays each role."""

    sources: Sequence[Any]
    columns: dict[str, str]
    tree: str | None = None

    def frames(self) -> Iterator[tuple[str, pl.LazyFrame]]:
        """Pieces of the table with their source's name. Columns are named by role, and missing values are null.

        `unreadable` holds the text of any cell that should be a number and is not.
        """
        for source in self.sources:
            name = str(source) if isinstance(source, Path) else "the data frame"
            with reading(name):
                for frame, decimal_comma in self._raw_frames(source):
                    yield name, self._by_role(frame, decimal_comma)

    def _raw_frames(self, source: Any) -> Iterator[tuple[pl.LazyFrame, bool]]:
        if isinstance(source, pl.DataFrame | pl.LazyFrame):
            yield source.lazy(), False
        elif not isinstance(source, Path):
            if not hasattr(source, "iloc"):
                raise UnfoldError(f"events must be paths, or pandas or Polars frames, not {type(source).__name__}")
            yield (
                pl.from_pandas(source[list(dict.fromkeys(self._matching(list(source.columns)).values()))]).lazy(),
                False,
            )
        elif source.suffix.lower() in (".parquet", ".pq"):
            yield pl.scan_parquet(source, glob=False), False
        elif source.suffix.lower() == ".root":
            yield from ((frame.lazy(), False) for frame in self._root_frames(source))
        else:
            yield self._text_frame(source)

    def _matching(self, header: list[Any]) -> dict[str, Any]:
        found = labels.positions(self.columns.values(), tuple(str(name).strip() for name in header), "column")
        return {role: header[i] for role, i in zip(self.columns, found, strict=True)}

    def _text_frame(self, path: Path) -> tuple[pl.LazyFrame, bool]:
        rows, separator, line_end = grid.read_grid(path, head=True)
        if not rows:
            raise UnfoldError("the file is empty")
        wanted = list(self.columns.values())
        header = max(
            rows[:50],
            key=lambda row: (sum(i is not None for i in labels.find(wanted, tuple(row.cells))), len(row.cells)),
        )
        names = [name or f"column {i}" for i, name in enumerate(header.cells)]
        labels.names_of(names, None, "the header")
        if separator not in ("", " "):
            schema = dict.fromkeys(names, pl.String)
            frame = pl.scan_csv(
                path,
                separator=separator,
                eol_char=line_end,
                has_header=False,
                skip_lines=header.line,
                schema=schema,
                glob=False,
                raise_if_empty=False,
            )
            return frame, separator != ","
        body = [row for row in grid.read_grid(path).rows if row.line > header.line]
        if uneven := [row.line for row in body if separator == " " and len(row.cells) != len(names)]:
            raise UnfoldError(f"line {uneven[0]} does not have the header's {len(names)} columns")
        table = {name: [row.cells[i] if i < len(row.cells) else "" for row in body] for i, name in enumerate(names)}
        return pl.LazyFrame(table, schema=dict.fromkeys(names, pl.String)), True

    def _root_frames(self, path: Path) -> Iterator[pl.DataFrame]:
        try:
            import uproot
        except ImportError:
            raise UnfoldError("ROOT files need the optional extra: pip install '.[root]'") from None
        with uproot.open({path: None}, array_cache=None) as file:
            trees = file.keys(cycle=False, filter_classname=["TTree", "ROOT::RNTuple"])
            if self.tree not in trees and (self.tree is not None or len(trees) != 1):
                raise UnfoldError(f"set tree to one of the file's trees: {labels.listed(trees) or 'it has none'}")
            tree = file[self.tree or trees[0]]
            branches = set(self._matching(tree.keys()).values())
            for arrays in tree.iterate(filter_name=branches.__contains__, library="np", step_size=1_000_000):
                if any(a.ndim != 1 or (a.dtype == object and not isinstance(a[0], str)) for a in arrays.values()):
                    raise UnfoldError("each branch must have one value for each event")
                yield pl.DataFrame(arrays)

    def _by_role(self, frame: pl.LazyFrame, decimal_comma: bool) -> pl.LazyFrame:
        schema = frame.collect_schema()
        columns, unreadable, blank = {}, [pl.lit(None, pl.String)], []
        for role, name in self._matching(schema.names()).items():
            column, is_text = pl.col(f"\0{role}"), schema[name] == pl.String
            if role in LABELS:
                columns[role] = column.fill_nan(None) if schema[name].is_float() else column
            elif is_text:
                text = column.str.strip_chars()
                marks = {"−": "-"} | ({",": "."} if decimal_comma else {})
                number = text.str.replace_many(marks).cast(pl.Float64, strict=False)
                columns[role] = number.fill_nan(None)
                unreadable.append(
                    pl.when(number.is_null() & ~text.str.to_lowercase().is_in(_MISSING_NUMBERS)).then(text)
                )
            else:
                columns[role] = column.cast(pl.Float64).fill_nan(None)
            blank.append(column.str.strip_chars().fill_null("") == "" if is_text else pl.lit(False))
        renamed = frame.select(
            pl.nth(schema.names().index(name)).alias(f"\0{role}")
            for role, name in self._matching(schema.names()).items()
        )
        if len(blank) > 1:
            renamed = renamed.filter(~pl.all_horizontal(blank))  # empty lines are no events
        return renamed.select(**columns, unreadable=pl.coalesce(unreadable))

    def label(self, role: str, value: Any) -> str | None:
        """A label as text, the same for 1, 1.0 and " 1"; None if it is missing."""
        text = "" if value is None else labels.spelling(value).strip()
        if text.casefold() == self.columns[role].casefold() and not isinstance(value, bool):
            raise UnfoldError(f"the header {text!r} appears again, so the file holds two tables; keep one in each file")
        whole, _, decimals = text.partition(".")
        return (whole if whole.lstrip("-").isdigit() and decimals and not decimals.strip("0") else text) or None


@contextmanager
def reading(name: str) -> Iterator[None]:
    with about(name):
        try:
            yield
        except (UnfoldError, UnicodeError):
            raise
        except (pl.exceptions.PolarsError, pl.exceptions.PanicException, ValueError, TypeError) as error:
            raise UnfoldError(f"cannot be read as a table of events: {str(error).strip().splitlines()[0]}") from None


def refuse_unreadable(column: pl.Series) -> None:
    if len(found := column.drop_nulls()):
        raise UnfoldError(f"{found[0]!r} is not a number")


def load(events: Events) -> tuple[pl.DataFrame, int]:
    """The complete rows in memory, and the number that were incomplete."""
    parts, names = [], [role for role in LABELS if role in events.columns]
    spellings: dict[str, str] = {}
    for name, frame in events.frames():
        with reading(name):
            part = frame.collect(engine="streaming")
            refuse_unreadable(part["unreadable"])
            for role in names:
                found = part[role].drop_nulls().unique(maintain_order=True)
                checks.size(0, len(found))
                text = [events.label(role, value) for value in found]
                text = [label and spellings.setdefault(labels.loosely(label), label) for label in text]
                part = part.with_columns(pl.col(role).replace_strict(found, text, default=None, return_dtype=pl.String))
            parts.append(part.drop("unreadable"))
    whole = pl.concat(parts) if parts else pl.DataFrame()
    if (complete := whole.drop_nulls()).is_empty():
        raise UnfoldError(f"no event has a value in each of {labels.listed(events.columns.values())}")
    return complete, len(whole) - len(complete)
