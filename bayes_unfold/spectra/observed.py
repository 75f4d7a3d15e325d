"""The data's counts by energy bin and outcome, from any container."""

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import replace
from itertools import pairwise
from typing import Any

import numpy as np

from .._support import checks, labels
from .._support.containers import Axis, LabelledTable, table_of
from .._support.errors import UnfoldError
from .._support.types import Array, ByEvent, Matrix, Names
from ..response.binning import bin_names
from ..response.tables import observed_counts

_EDGE_TOLERANCE = 1e-6


def aligned_counts(observed: Matrix | Mapping[Hashable, ByEvent], edges: Array, outcomes: Names) -> Array:
    """Checked counts (bin, outcome). Named outcomes are matched, and those left out are 0."""
    rows: Sequence[Any]
    if isinstance(observed, list | tuple) and all(isinstance(row, Mapping) for row in observed):
        rows = observed
    else:
        table = _table_by_bin(observed, edges, outcomes)
        rows = [LabelledTable(row[:, None], rows=table.columns) for row in table.values]
    if len(rows) != len(edges) - 1:
        raise UnfoldError(f"observed needs a row for each of the {len(edges) - 1} energy bins, not {len(rows)}")
    counts = []
    for name, row in zip(bin_names(edges), rows, strict=True):
        try:
            counts.append(observed_counts(row, outcomes))
        except UnfoldError as error:
            raise UnfoldError(f"in the energy bin {name}, {error}") from None
    if not np.any(counts):
        raise UnfoldError("observed has no events")
    return np.array(counts)


def _table_by_bin(observed: Any, edges: Array, outcomes: Names) -> LabelledTable:
    if isinstance(observed, Mapping):
        columns = checks.numbers_of(list(observed.values()), "observed", ndim=2)
        return LabelledTable(columns.T, columns=Axis(list(observed)))
    if hasattr(observed, "axes") and hasattr(observed, "variances"):
        return _histogram_by_bin(observed, edges)
    one_column = len(outcomes) == 1 and np.ndim(np.asarray(observed, dtype=object)) == 1
    table = table_of(observed, "observed", ndim=1 if one_column else 2)
    if table.columns.names is None or None in labels.find(table.columns.names, outcomes):
        names = table.rows.names
        if names is not None and len(outcomes) > 1 and None not in labels.find(names, outcomes):
            table = table.transposed()
    _refuse_disorder(table.rows.names or ())
    return table


def _histogram_by_bin(histogram: Any, edges: Array) -> LabelledTable:
    """Its first axis is the energy, whose flow bins hold the events outside `edges`."""
    table = table_of(histogram, "observed", ndim=len(histogram.axes))
    if table.variances is not None or table.variances_lost:
        raise UnfoldError("observed is a weighted histogram; data must be plain counts")
    energy_axis = histogram.axes[0]
    own = None if energy_axis.traits.discrete else np.append(energy_axis[0][0], [ends[1] for ends in energy_axis])
    if own is None or own.shape != edges.shape or not np.allclose(own, edges, rtol=_EDGE_TOLERANCE, atol=0):
        raise UnfoldError("the first axis of the histogram observed must have the migration's edges")
    first = 1 if getattr(energy_axis.traits, "underflow", True) else 0  # ROOT always has both flow bins
    inside = histogram.values()
    if histogram.values(flow=True)[first : first + len(energy_axis)].sum() != inside.sum():
        raise UnfoldError("the histogram observed has events outside its axis of outcomes; widen that axis")
    return replace(table, values=np.array(inside, float).reshape(table.values.shape))


def _refuse_disorder(row_names: Sequence[Any]) -> None:
    """Rows are taken in order, so labels that are energies or ranges of them must increase."""
    energies: list[Any] = [getattr(name, "left", name) for name in row_names]
    if all(isinstance(energy, int | float) for energy in energies) and any(a >= b for a, b in pairwise(energies)):
        raise UnfoldError("the rows of observed must be in the order of increasing energy")
