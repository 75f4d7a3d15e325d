"""Turning published rates, with the sizes of the test set behind them or as distributions, into counts."""

from dataclasses import replace
from typing import Any

import numpy as np

from .._support import checks
from .._support.argument_names import argument
from .._support.containers import LabelledTable
from .._support.errors import UnfoldError
from .._support.types import Array, GivenNames
from . import tables

_ROUNDING_OF_A_RATE = 0.005  # at two decimal places
_MOST_ROUNDING = 0.05  # of a sum of rates, however many there are
_FLOAT_NOISE = 1e-9
_CLEARLY_OFF = 1e-6  # too far from 1 to be noise, when the other axis sums to 1 exactly
_NEARLY_ONE = 0.03  # close enough to 1 to suggest the other orientation


def as_counts(table: LabelledTable, sizes: Array, rows: str) -> LabelledTable:
    """The counts that give these rates with `sizes` test events in each class. An exact class keeps its rates."""
    rates = table.values
    classes, outcomes = tables.names(table)
    checks.cells(rates, "q", ("predicted", outcomes), ("true", classes), most=checks.MAX_MAGNITUDE)
    exact = sizes == np.inf
    for size in sizes[~exact]:
        checks.number(size, "test_sizes", 1, checks.MAX_COUNT)

    sums = rates.sum(0)
    worst = np.abs(sums - 1).argmax()
    rounding, crosswise = abs(sums[worst] - 1), np.abs(rates.sum(1) - 1).max()
    beyond_rounding = rounding > min(_ROUNDING_OF_A_RATE * len(rates), _MOST_ROUNDING) + _FLOAT_NOISE
    if beyond_rounding or (crosswise < _FLOAT_NOISE and rounding > _CLEARLY_OFF):
        message = f"the rates of true class {classes[worst]!r} sum to {sums[worst]:.6g}, not 1"
        if crosswise < _NEARLY_ONE:
            message += f". They do along the other axis, which contradicts {argument('rows', rows)}"
        raise UnfoldError(message)

    # Sums off 1 reveal rounding. Past this size the rounding, not the test set, limits what is known.
    supported = 3 / max(rounding, _FLOAT_NOISE) ** 2
    warnings = table.warnings
    if (sizes[~exact] > supported).any():
        warnings += (f"The rates are rounded, so they count as {supported:,.0f} test events per class at most.",)
    counts = rates / sums * np.where(exact, 1, np.minimum(sizes, supported))
    return replace(table, values=counts, variances=None, warnings=warnings)


def of_binary_test(
    sensitivity: float, specificity: float, positives: float, negatives: float
) -> tuple[list[list[float]], list[float]]:
    """Q with the positive class first, and the test events of each class."""
    found = checks.number(sensitivity, "sensitivity", 0, 1)
    cleared = checks.number(specificity, "specificity", 0, 1)
    sizes = [
        size if isinstance(size, float) and size == np.inf else checks.number(size, name, 1, checks.MAX_COUNT)
        for name, size in (("positives", positives), ("negatives", negatives))
    ]
    return [[found, 1 - cleared], [1 - found, cleared]], sizes


def dirichlet_table(
    container: Any, rows: str | None, classes: GivenNames = None, outcomes: GivenNames = None
) -> LabelledTable:
    """Dirichlet parameters, checked as counts that need not be whole."""
    table = tables.response_table(container, "parameters", rows, classes, outcomes)
    classes, outcomes = tables.names(table)
    checks.cells(table.values, "parameters", ("predicted", outcomes), ("true", classes), most=checks.MAX_MAGNITUDE)
    if np.allclose(table.values.sum(0), 1, atol=_NEARLY_ONE):
        raise UnfoldError(
            "the parameters sum to 1 for each class, so they look like rates. Give them as rates, with the number of "
            "test events behind them"
        )
    return replace(table, variances=None)
