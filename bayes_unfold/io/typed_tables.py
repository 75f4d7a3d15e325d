"""Matrices and counts in files that keep their own labels: ROOT histograms and Parquet frames."""

from pathlib import Path
from typing import Any

from .._support import checks, labels
from .._support.containers import LabelledTable, table_of
from .._support.errors import UnfoldError
from .grid import MAX_CELLS
from .root_files import TREE_CLASSES, import_uproot

PARQUET_SUFFIXES = (".parquet", ".pq")


def read_histogram(path: Path, ndim: int) -> LabelledTable | None:
    """The one TH1 or TH2 of a ROOT file, with its x axis as rows. None for other files, and for one with a tree."""
    if path.suffix.lower() != ".root":
        return None
    uproot = import_uproot()
    try:
        with uproot.open({path: None}) as file:
            return None if file.keys(filter_classname=TREE_CLASSES) else _only_histogram(file, ndim)
    except (UnfoldError, FileNotFoundError):
        raise
    except Exception as error:  # a damaged file raises whatever its decompressor or parser does
        raise UnfoldError(f"this is not a readable ROOT file ({_first_line(error)})") from None


def _only_histogram(file: Any, ndim: int) -> LabelledTable:
    found = file.keys(cycle=False, filter_classname=f"TH{ndim}?")
    if not found:
        raise UnfoldError(f"the file has no tree of events, and no TH{ndim} histogram")
    if len(found) > 1:
        raise UnfoldError(f"the file has {len(found)} TH{ndim} histograms ({labels.listed(found)}); keep one in each")
    return table_of(file[found[0]], f"the histogram {found[0]!r}", ndim)


def read_parquet(path: Path) -> LabelledTable:
    """A frame saved by pandas, with its index, or by Polars."""
    import pyarrow as pa
    import pyarrow.parquet

    try:
        with path.open("rb") as stream:
            file = pyarrow.parquet.ParquetFile(stream)
            height, width = file.metadata.num_rows, file.metadata.num_columns
            if height > checks.MAX_OUTCOMES or height * width > MAX_CELLS:
                raise UnfoldError(
                    f"{height:,} rows are too many for a matrix, and a table of events needs columns called true "
                    f"and predicted; these are {labels.listed(file.schema_arrow.names)}"
                )
            frame = file.read().to_pandas()
    except pa.ArrowException as error:
        raise UnfoldError(f"this is not a readable Parquet file ({_first_line(error)})") from None
    return table_of(frame, "the table")


def _first_line(error: Exception) -> str:
    return str(error).strip().partition("\n")[0]
