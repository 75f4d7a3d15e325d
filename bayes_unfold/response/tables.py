"""The one set of rules for a labelled table, from memory or from a file: names, orientation and margins.

Each matrix comes out with outcomes in rows and true classes in columns, and with both named.
"""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from .._support import checks, labels
from .._support.containers import Axis, LabelledTable, table_of
from .._support.errors import MethodError, UnfoldError
from .._support.types import Array, GivenNames, Names
from . import headings, margins
from .axes import oriented, with_row_names
from .weighted import WeightedCounts

_LEAST_RELATIVE_ERROR = 1e-30  # of a cell; far below any real test set's


def response_table(
    container: Any, what: str, rows: str | None, classes: GivenNames = None, outcomes: GivenNames = None
) -> LabelledTable:
    """A confusion matrix without its margins. `rows` may be None if the table declares it."""
    classes = None if classes is None else labels.names_of(classes, None, "classes")
    outcomes = None if outcomes is None else labels.names_of(outcomes, None, "outcomes")
    table = oriented(with_row_names(table_of(container, what)), what, rows, classes)
    if table.columns.pooled_flow:
        raise UnfoldError(f"{what} has entries beyond the ends of its true axis; give each class a bin of its own")
    table = _without_margins(table, classes, outcomes)
    if outcomes is None:
        table = replace(table, warnings=table.warnings + _extra_outcome_warnings(table))
    table = _in_order(table, classes, outcomes)
    if classes is None:
        refuse_missing_truth(table)
    return table


def count_table(
    container: Any, variances: Any, rows: str | None, classes: GivenNames = None, outcomes: GivenNames = None
) -> LabelledTable:
    """As `response_table`, checked to be whole counts, or summed weights with their variances."""
    table = with_row_names(table_of(container, "counts"))
    squares = None if variances is None else with_row_names(table_of(variances, "variances"))
    if squares is None and table.variances_lost:
        raise UnfoldError("this histogram was filled with weights but kept no variances; use Weight storage")
    squares_by_name = squares is not None and squares.named and (table.named or classes is not None)
    if squares is not None and not squares_by_name:
        if squares.values.shape != table.values.shape:
            raise UnfoldError(f"variances has shape {squares.values.shape}, but the counts have {table.values.shape}")
        table = replace(table, variances=squares.values)
    table = response_table(table, "counts", rows, classes, outcomes)
    classes, outcomes = names(table)
    if squares_by_name:
        table = replace(table, variances=response_table(squares, "variances", rows, classes, outcomes).values)
    check_counts(table)
    return table


def check_counts(table: LabelledTable) -> None:
    """Refuse a `response_table` that is neither whole counts nor summed weights with their variances."""
    classes, outcomes = names(table)
    axes = ("predicted", outcomes), ("true", classes)
    checks.cells(table.values, "counts", *axes, whole=table.variances is None, most=checks.MAX_MAGNITUDE)
    if table.variances is not None:
        checks.cells(table.variances, "variances", *axes, most=checks.MAX_MAGNITUDE**2)
        if (np.sqrt(table.variances) < table.values * _LEAST_RELATIVE_ERROR).any():
            raise UnfoldError("variances must be positive wherever counts are, and not vanishingly small")


def cost_matrix(container: Any, rows: str | None, classes: Names, outcomes: Names) -> Array:
    """Costs or gains, laid out as the response with these names is. They have no margins."""
    table = oriented(with_row_names(table_of(container, "weights")), "weights", rows, classes)
    if table.values.shape != (len(outcomes), len(classes)):
        raise UnfoldError(
            f"the weights have {table.values.shape[0]} outcomes by {table.values.shape[1]} classes, "
            f"but the response has {len(outcomes)} by {len(classes)}"
        )
    if len(classes) == len(outcomes) and None not in labels.find(classes, outcomes):
        table = _sharing_names(_sharing_names(table).transposed()).transposed()
    return _in_order(table, classes, outcomes).values


def count_column(container: Any, outcomes: Names = ()) -> LabelledTable:
    """Observed counts as one column, without their total. A name among `outcomes` is taken as it stands."""
    table = with_row_names(table_of(container, "observed", ndim=1), beside_counts=True)
    if 1 not in table.values.shape:
        height, width = table.values.shape
        raise UnfoldError(f"observed counts are one row or one column, not {height} by {width}")
    if table.values.shape[1] > 1:
        table = table.transposed()
    if table.variances is not None or table.variances_lost:
        raise UnfoldError("observed is a weighted histogram; data must be plain counts")
    if table.rows.names is None or None not in labels.find(table.rows.names, outcomes):
        return table
    table = margins.without_total(replace(table, columns=Axis()))
    return table.with_row_names(headings.without_prefix(table.rows.names)[1])


def observed_counts(container: Any, outcomes: Names) -> Array:
    """Whole counts in the order of `outcomes`. Outcomes that labelled counts leave out are 0."""
    if isinstance(container, WeightedCounts):
        raise MethodError("this needs plain counts of events. Weighted data serve invert, fit, unfold and compare")
    if not isinstance(container, Counter):  # a tally has no total, and may meet one name in several spellings
        container = count_column(container, outcomes)
    counts = labels.ordered(container, outcomes, "observed", missing=0)
    checks.cells(counts, "observed", ("outcome", outcomes), whole=True)
    return counts


def names(table: LabelledTable) -> tuple[Names, Names]:
    """The classes and the outcomes of a table that these rules have returned."""
    return tuple(table.columns.names or ()), tuple(table.rows.names or ())


def refuse_missing_truth(table: LabelledTable) -> None:
    """Refuse a true class such as "NA" that is never predicted, where other classes are: its label is missing."""
    classes, outcomes = names(table)
    suspects = [b for b, name in enumerate(classes) if headings.MISSING.fullmatch(str(name))]
    if not suspects:
        return
    predicted = [a is not None and table.values[a].any() for a in labels.find(classes, outcomes)]
    for b in suspects:
        if any(predicted) and not predicted[b]:
            raise UnfoldError(
                f"the true class {classes[b]!r} is never predicted, so it looks like a missing label. Leave those "
                "events out or, if it is a class, rename it"
            )


def _without_margins(table: LabelledTable, classes: Names | None, outcomes: Names | None) -> LabelledTable:
    """Leave out totals and refuse summaries, except along an axis whose every entry the caller has named."""
    height, width = table.values.shape
    every_class_given = classes is not None and len(classes) == width
    every_outcome_given = every_class_given and height == width if outcomes is None else len(outcomes) == height
    both_totals = margins.has_both_totals(table) and not (every_class_given or every_outcome_given)
    if not every_outcome_given:
        margins.refuse_summaries(table.rows, table.columns)
        table = margins.without_total(table, both_totals=both_totals)
    if not every_class_given:
        margins.refuse_summaries(table.columns, table.rows)
        table = margins.without_total(table.transposed(), both_totals=both_totals).transposed()
    return table


def _extra_outcome_warnings(table: LabelledTable) -> tuple[str, ...]:
    """Tell of an outcome beside those of the classes, unless it is called "unknown" or the like."""
    classes, outcomes = names(table)
    own = labels.find(classes, outcomes)
    if not own or None in own:
        return ()
    extra = [name for a, name in enumerate(outcomes) if a not in own and not headings.NO_CLASS.fullmatch(str(name))]
    return (extra_outcome_warning(extra),) if extra else ()


def extra_outcome_warning(extra: Sequence[Any]) -> str:
    """The warning on outcomes that are named after no class."""
    return (
        f"The test set has predictions of {labels.listed(extra)} but no such true class, so they count "
        "as extra outcomes. If the data can hold that class, the result is wrong."
    )


def _sharing_names(table: LabelledTable) -> LabelledTable:
    """The rows of a square table go by its columns' names, if they have none of their own."""
    square = table.values.shape[0] == table.values.shape[1]
    return table.with_row_names(table.columns.names) if square and table.rows.names is None else table


def _in_order(table: LabelledTable, classes: Names | None, outcomes: Names | None) -> LabelledTable:
    """Name both axes. Given names are matched with the table's own, or else apply by position."""
    height, width = table.values.shape
    if classes is None:
        table = _sharing_names(table.transposed()).transposed()
    if outcomes is None and table.rows.names is None and height == width:
        table, outcomes = _sharing_names(table), classes
    table = _rows_in_order(table.transposed(), classes, "classes").transposed()
    table = _rows_in_order(table, outcomes, "outcomes")
    variances = None if table.variances is None else np.ascontiguousarray(table.variances)
    return replace(table, values=np.ascontiguousarray(table.values), variances=variances)


def _rows_in_order(table: LabelledTable, given: Names | None, what: str) -> LabelledTable:
    own = labels.names_of(table.rows.names, len(table.values), what)
    if given is None:
        return table.with_row_names(own)
    given = labels.names_of(given, len(own), what)
    if table.rows.names is not None:
        positions = labels.positions(given, own, what)
        if len(set(positions)) < len(own):
            raise UnfoldError(f"{what}: {labels.listed(given)} do not each match one of {labels.listed(own)}")
        table = table.take_rows(positions)
    return table.with_row_names(given)
