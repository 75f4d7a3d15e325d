"""How a response is shown."""

from typing import TYPE_CHECKING

import numpy as np

from .._support.display import Description, Table, format_number
from .._support.types import Array

if TYPE_CHECKING:
    from .response import Response


def response(result: "Response") -> Description:
    """Q, the size of the test set, and how well the classes can be told apart."""
    tables = [_matrix(result, "Response Q: probability of each outcome, by true class", result.matrix)]
    if result.weighted:
        tables.append(_matrix(result, "Effective test events in each cell", result.effective_counts))
    notes = [
        size_note(result),
        f"Determinant {result.determinant:.3g}, condition number {result.condition_number:.3g}.",
    ]
    pairs = [f"{one} and {other} (overlap {overlap:.2f})" for one, other, overlap in result.confusable()]
    if pairs:
        notes.append(f"Hardest to tell apart: {'; '.join(pairs)}.")
    return Description(tables, notes)


def size_note(result: "Response") -> str:
    """A sentence on the test events in each class."""
    sizes = ("exact" if np.isinf(size) else format_number(float(size)) for size in result.test_sizes)
    pairs = ", ".join(f"{name} {size}" for name, size in zip(result.classes, sizes, strict=True))
    return f"{'Effective test' if result.weighted else 'Test'} events per class: {pairs}."


def _matrix(result: "Response", title: str, values: Array) -> Table:
    rows = [[name, *row] for name, row in zip(result.outcomes, values, strict=True)]
    return Table(title, ["predicted \\ true", *result.classes], rows)
