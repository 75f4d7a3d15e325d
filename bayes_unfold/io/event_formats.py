"""The containers that events come in.

To add a format, write a function that lists a file's tables and enter it in `READERS`. A reader only fetches columns.
What their cells mean is settled in `event_columns`, in the same way for all.
"""

import sys
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

from .._support.errors import UnfoldError
from . import event_text
from .event_table import BATCH_ROWS, HeaderFit, Piece, Table
from .root_files import TREE_CLASSES, import_uproot


def tables_in(source: Any, fit: HeaderFit) -> list[Table]:
    """The tables in a file or a data frame."""
    if isinstance(source, Path):
        return reader_of(source)(source, fit)
    if hasattr(source, "iloc") and hasattr(source, "columns"):
        return [Table(_headings(source), partial(_read_pandas, source))]
    polars = sys.modules.get("polars")
    if polars and isinstance(source, polars.DataFrame | polars.LazyFrame):
        return [Table(source.collect_schema().names(), partial(_read_polars, source.lazy()))]
    raise UnfoldError(f"events must be paths, or pandas or Polars frames, not {type(source).__name__}")


def reader_of(path: Path) -> Callable[[Path, HeaderFit], list[Table]]:
    """The reader for a file's suffix. Any suffix that is not listed is text or a spreadsheet."""
    return READERS.get(path.suffix.lower(), event_text.tables)


def _row_ranges(rows: int) -> Iterator[slice]:
    return (slice(start, min(start + BATCH_ROWS, rows)) for start in range(0, rows, BATCH_ROWS))


def _headings(frame: Any) -> list[str]:
    return [str(name) for name in frame.columns]


def _read_pandas(frame: Any, wanted: list[int]) -> Iterator[Piece]:
    import pyarrow as pa

    for rows in _row_ranges(len(frame)):
        columns = [frame.iloc[rows, i] for i in wanted]
        # A column of objects may mix types, such as 22 and "22", which Arrow cannot hold.
        yield Piece([pa.array(column.astype("string") if column.dtype == object else column) for column in columns])


def _read_polars(frame: Any, wanted: list[int]) -> Iterator[Piece]:
    import polars as pl

    selected = frame.select(pl.nth(i).alias(str(place)) for place, i in enumerate(wanted))
    try:
        for batch in selected.collect_batches(chunk_size=BATCH_ROWS):
            yield Piece([column.to_arrow() for column in batch])
    except (pl.exceptions.PolarsError, pl.exceptions.PanicException) as error:
        raise ValueError(str(error)) from None


def _parquet_tables(path: Path, _: HeaderFit) -> list[Table]:
    from pyarrow import parquet, types

    with path.open("rb") as file:
        schema = parquet.read_schema(file)
    header = schema.names

    def read(wanted: list[int]) -> Iterator[Piece]:
        names = [header[i] for i in wanted]
        # `read_dictionary` keeps a column of text as the codes that the file stores, and leaves numbers alone.
        flat = [header[i] for i in wanted if not types.is_nested(schema.field(i).type)]
        with parquet.ParquetFile(path, read_dictionary=flat, buffer_size=1 << 20, pre_buffer=False) as file:
            for batch in file.iter_batches(BATCH_ROWS, columns=list(dict.fromkeys(names))):
                yield Piece([batch[name] for name in names])

    return [Table(header, read)]


def _root_tables(path: Path, _: HeaderFit) -> list[Table]:
    uproot = import_uproot()

    def read(tree: str, header: list[str], wanted: list[int]) -> Iterator[Piece]:
        names = [header[i] for i in wanted]
        with uproot.open({path: None}, array_cache=None) as file:
            for arrays in file[tree].iterate(filter_name=names.__contains__, library="np", step_size=BATCH_ROWS):
                yield Piece([arrays[name] for name in names])

    with uproot.open({path: None}) as file:
        trees = file.keys(cycle=False, filter_classname=TREE_CLASSES)
        headers = {tree: file[tree].keys() for tree in trees}
    return [Table(header, partial(read, tree, header), tree) for tree, header in headers.items()]


def _hdf5_tables(path: Path, _: HeaderFit) -> list[Table]:
    """Data sets of records, and groups with a data set for each column."""
    import h5py

    found: list[Table] = []
    stored_by_pandas: list[str] = []

    def look_at(node: Any) -> None:
        name = node.name.removeprefix("/") or "/"
        if isinstance(node, h5py.Dataset) and node.dtype.names and node.ndim == 1:
            header = list(node.dtype.names)
            found.append(Table(header, partial(_read_hdf5_records, path, name, header), name))
        elif isinstance(node, h5py.Group) and "pandas_type" in node.attrs:
            stored_by_pandas.append(name)
        elif isinstance(node, h5py.Group):
            header = [key for key, item in node.items() if isinstance(item, h5py.Dataset) and not item.dtype.names]
            if header:
                found.append(Table(header, partial(_read_hdf5_columns, path, name, header), name))

    with h5py.File(path) as file:
        look_at(file)
        file.visititems(lambda _, node: look_at(node))
    if stored_by_pandas:
        raise UnfoldError(
            "pandas wrote this file, and reading it means unpickling, which can run code. If you trust it, load it "
            "with pandas.read_hdf, and save it as Parquet or pass the frame"
        )
    return found


def _read_hdf5_records(path: Path, name: str, header: list[str], wanted: list[int]) -> Iterator[Piece]:
    import h5py

    fields = [header[i] for i in wanted]
    with h5py.File(path) as file:
        for rows in _row_ranges(len(file[name])):
            records = file[name].fields(list(dict.fromkeys(fields)))[rows]
            yield Piece([records[field] for field in fields])


def _read_hdf5_columns(path: Path, name: str, header: list[str], wanted: list[int]) -> Iterator[Piece]:
    import h5py

    with h5py.File(path) as file:
        columns = [file[name][header[i]] for i in wanted]
        if len({column.shape for column in columns}) > 1 or columns[0].ndim != 1:
            shapes = ", ".join(f"{column.name} has shape {column.shape}" for column in columns)
            raise UnfoldError(f"each column must have one value for each event, but {shapes}")
        for rows in _row_ranges(len(columns[0])):
            yield Piece([column[rows] for column in columns])


READERS: dict[str, Callable[[Path, HeaderFit], list[Table]]] = {
    ".parquet": _parquet_tables,
    ".pq": _parquet_tables,
    ".root": _root_tables,
    ".h5": _hdf5_tables,
    ".hdf5": _hdf5_tables,
    ".hdf": _hdf5_tables,
}
