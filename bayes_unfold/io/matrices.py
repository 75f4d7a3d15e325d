"""Response, observed and cost files: each becomes a labelled table, or is counted as a table of events."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from .._support import checks, labels
from .._support.argument_names import argument
from .._support.containers import LabelledTable
from .._support.errors import UnfoldError
from .._support.safety import PathLike, about, path_of
from .._support.types import Array, ByName, Rows
from ..response import axes, design, rates, tables
from ..response.design import Sampled
from ..response.response import Response
from . import event_files, layout, typed_tables
from .event_formats import READERS
from .grid import Grid, read_grid

_SUMS_OF_RATES = (1, 100)  # as fractions and as percentages
_ROUNDING_OF_RATES = 0.05  # relative, in their sum


class Inputs(NamedTuple):
    """A response, counts in its order, and sentences on how the two were paired."""

    response: Response
    observed: Array
    notes: list[str]


class Declared(NamedTuple):
    """What the user says of a response file. The fields are the arguments of `read_response`."""

    rows: Rows | None = None
    test_size: float | ByName | None = None
    sampled: Sampled | None = None
    among_observed: bool | None = None
    dirichlet: bool = False


def read_response(
    path: PathLike,
    rows: Rows | None = None,
    test_size: float | ByName | None = None,
    *,
    sampled: Sampled | None = None,
    among_observed: bool | None = None,
    dirichlet: bool = False,
) -> Response:
    r"""Read a matrix of counts or rates, or a table of events with `true` and `predicted` columns.

    Parameters
    ----------
    path : str or Path
        A text, .xlsx, .npy, Parquet or ROOT file. Text may be compressed with gzip.
    rows : {"predicted", "true"}, optional
        What a matrix's rows, or a histogram's x axis, are. Needed unless the file declares it.
    test_size : float, list or mapping, optional
        Marks the matrix as rates, and gives the test events per class: `math.inf` for exact.
    sampled, among_observed : optional
        How the test set was sampled, as for `Response.from_counts`.
    dirichlet : bool
        Marks the matrix as Dirichlet parameters, as for `Response.from_dirichlet`.

    Returns
    -------
    Response
        Its warnings tell of anything that was left out.

    Examples
    --------
    >>> import bayes_unfold as bu
    >>> import pathlib, tempfile
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     path = pathlib.Path(folder, "response.csv")
    ...     _ = path.write_text("true\\predicted,p,Fe\np,170,30\nFe,10,140\n")
    ...     bu.read_response(path).test_sizes.tolist()
    [200.0, 150.0]
    """
    response, _ = read_named_response(path_of(path), Declared(rows, test_size, sampled, among_observed, dirichlet))
    return response


def read_observed(path: PathLike) -> Mapping[str, float] | Array:
    r"""Read the data's counts, or count the `predicted` column of a table of events.

    Parameters
    ----------
    path : str or Path
        A file in any format that `read_response` reads.

    Returns
    -------
    mapping or array
        Counts by outcome, or in the file's order if it has no names.

    Examples
    --------
    >>> import bayes_unfold as bu
    >>> import pathlib, tempfile
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     path = pathlib.Path(folder, "observed.csv")
    ...     _ = path.write_text("class,count\np,340\nFe,660\n")
    ...     bu.read_observed(path)
    {'p': 340.0, 'Fe': 660.0}
    """
    counts, _ = _observed(path_of(path))
    return counts


def read_weights(path: PathLike, response: Response, rows: Rows | None = None) -> Array:
    """A matrix of costs or gains, laid out as `response.matrix`. `rows` applies if the file declares nothing."""
    path = path_of(path)
    with about(path):
        table = typed_tables.read_histogram(path, ndim=2) or _matrix(path, totals=False)
        return tables.cost_matrix(table, axes.declared_rows(table) or rows, response.classes, response.outcomes)


def read_inputs(
    response: PathLike,
    observed: PathLike,
    rows: Rows | None = None,
    test_size: float | ByName | None = None,
    *,
    allow_empty: bool = False,
    sampled: Sampled | None = None,
    among_observed: bool | None = None,
    dirichlet: bool = False,
) -> Inputs:
    """Both files, paired by name or, where one has no names, by position.

    Data with no events are refused unless `allow_empty`: they have no composition, but they do give a limit.
    """
    found, named = read_named_response(path_of(response), Declared(rows, test_size, sampled, among_observed, dirichlet))
    counts, remarks = _observed(path_of(observed), allow_empty=allow_empty)
    with about(observed):
        return pair(replace(found, warnings=found.warnings + remarks), named, counts, allow_empty=allow_empty)


def pair(response: Response, named: bool, counts: Any, *, allow_empty: bool = False) -> Inputs:
    """Put `counts` in the order of a response, which takes their names if it is not `named` itself."""
    notes = []
    if isinstance(counts, dict) and not named and None in labels.find(counts, response.outcomes):
        names = labels.names_of(counts, len(response.outcomes), "observed")
        response = replace(response, outcomes=names, classes=names[: len(response.classes)])
        pairs = ", ".join(f"{i} = {name}" for i, name in enumerate(names))
        notes.append(f"The response has no names, so it takes the observed file's in order: {pairs}.")
    aligned = response.align(counts, allow_empty=allow_empty)
    if isinstance(counts, dict):
        seen = labels.find(counts, response.outcomes)
        absent = [name for a, name in enumerate(response.outcomes) if a not in seen]
        if absent:
            notes.append(f"The observed file has no {labels.listed(absent)}, taken as 0 events.")
    elif named:
        own = [a for a in response.own_outcomes if a is not None]
        if own != sorted(own):
            raise UnfoldError("the counts have no names, and the response's axes are in different orders; name them")
        pairs = ", ".join(f"{name} = {count:,.0f}" for name, count in zip(response.outcomes, aligned, strict=True))
        notes.append(f"The observed file has no names, so it takes the response's in order: {pairs}.")
    return Inputs(response, aligned, notes)


def read_named_response(path: Path, declared: Declared) -> tuple[Response, bool]:
    """The response, and whether the file names its classes."""
    _check(declared)
    with about(path):
        histogram = typed_tables.read_histogram(path, ndim=2)
        if histogram is None and event_files.holds_test_events(path):
            if declared.test_size is not None or declared.dirichlet:
                option = argument("dirichlet" if declared.dirichlet else "test_size")
                raise UnfoldError(f"this file counts events, which contradicts {option}")
            return event_files.response_from_events(path, declared.sampled, declared.among_observed), True
        table = histogram or _matrix(path)
        if declared.dirichlet:
            return Response.from_checked(rates.dirichlet_table(table, declared.rows)), table.named
        return _from_matrix(table, declared), table.named


def _check(declared: Declared) -> None:
    if declared.rows is not None:
        checks.choice(declared.rows, "rows", ("predicted", "true"))
    design.check("true" if declared.sampled is None else declared.sampled, declared.among_observed)
    if declared.test_size is not None and declared.dirichlet:
        raise UnfoldError(f"give either {argument('test_size')} or {argument('dirichlet')}")
    if design.is_from_population(declared.sampled) and (declared.test_size is not None or declared.dirichlet):
        raise UnfoldError(
            f"{argument('dirichlet' if declared.dirichlet else 'test_size')} describes the rates of true classes, "
            f"which contradicts {argument('sampled', declared.sampled)}; give the labelled events as counts"
        )


def _matrix(path: Path, *, totals: bool = True) -> LabelledTable:
    if path.suffix.lower() not in typed_tables.PARQUET_SUFFIXES:
        return layout.find_table(_grid(path, "true and predicted"), totals=totals)
    table = axes.with_row_names(typed_tables.read_parquet(path))
    height, width = table.values.shape
    if table.rows.names is None and height > width:
        raise UnfoldError(
            "as a table of events this needs columns called true and predicted, and as a matrix it needs names for "
            f"its rows; its columns are {labels.listed(table.columns.names or ())}"
        )
    return table


def _grid(path: Path, event_columns: str) -> Grid:
    """The cells of a file that has turned out not to hold events, if its format can hold anything else."""
    if path.suffix.lower() in READERS:
        raise UnfoldError(
            f"no table of events here has its labels under {event_columns}; an analysis file can name other columns"
        )
    return read_grid(path)


def _from_matrix(as_saved: LabelledTable, declared: Declared) -> Response:
    """Counts or rates, as the sums and `test_size` show."""
    rows, test_size = axes.orientation(as_saved, declared.rows), declared.test_size
    from_population = design.is_from_population(declared.sampled)
    height, width = as_saved.values.shape
    if rows == "true" and not as_saved.named and height == width + 1 > 2:
        raise UnfoldError(
            f"{height} rows of true classes need as many columns, not {width}. If the first row is a header of class "
            f"numbers, remove it; if the last is an outcome such as unknown, give {argument('rows', 'predicted')}"
        )
    table = tables.response_table(as_saved, "the matrix", rows)
    _refuse_misspelled_class(table)
    values, scale = table.values, _sum_of_rates(table.values)
    if test_size is not None:
        if scale is None:
            raise UnfoldError(
                f"the numbers do not sum to 1 or 100 for each class, which contradicts {argument('test_size')}"
            )
        classes, _ = tables.names(table)
        sizes = labels.broadcast(test_size, classes, "test_sizes")
        counts = rates.as_counts(replace(table, values=values / scale), sizes, rows)
        return Response.from_checked(counts, exact=sizes == np.inf)

    counts_can_be = scale is None or (scale == 100 and (values == np.round(values)).all())
    if not counts_can_be and table.variances is None and not from_population:
        raise UnfoldError(
            f"the numbers are rates; give the test events per class with {argument('test_size')} (inf if exact)"
        )
    tables.check_counts(table)
    if table.variances is None and not from_population and np.allclose(values.sum(0), 100, atol=len(values) / 2):
        doubt = "Each class has about 100 test events. If the numbers are percentages, give the test size."
        table = replace(table, warnings=(*table.warnings, doubt))
    return Response.from_checked(table, sampled=declared.sampled, among_observed=declared.among_observed)


def _sum_of_rates(values: Array) -> int | None:
    """1 or 100, if the numbers sum to that along either axis."""
    for total in _SUMS_OF_RATES:
        if any(np.allclose(values.sum(axis), total, rtol=_ROUNDING_OF_RATES) for axis in (0, 1)):
            return total
    return None


def _refuse_misspelled_class(table: LabelledTable) -> None:
    """Names in a file are typed twice, so a square matrix whose axes agree only in part has a slip."""
    classes, outcomes = tables.names(table)
    found = labels.find(classes, outcomes)
    if len(classes) == len(outcomes) and 0 < found.count(None) < len(classes):
        lost = classes[found.index(None)]
        raise UnfoldError(f"the class {lost!r} is not among the predictions; {checks.suggestion(lost, outcomes)}")


def _observed(path: Path, *, allow_empty: bool = False) -> tuple[Mapping[str, float] | Array, tuple[str, ...]]:
    """The counts, and remarks on rows left out."""
    with about(path):
        table = typed_tables.read_histogram(path, ndim=1)
        if table is None:
            if event_files.holds_observed_events(path):
                return event_files.observed_from_events(path, allow_empty=allow_empty)
            if path.suffix.lower() in typed_tables.PARQUET_SUFFIXES:
                table = typed_tables.read_parquet(path)
            else:
                table = layout.find_counts(_grid(path, "predicted"))
        column = tables.count_column(table)
        if column.rows.names is None:
            return column.values[:, 0], ()
        outcomes = map(str, labels.names_of(column.rows.names, None, "outcomes"))
        return dict(zip(outcomes, column.values[:, 0].tolist(), strict=True)), ()
