"""How a response is shown."""

from typing import TYPE_CHECKING

import numpy as np

from .._support.display import Description, Table, format_number
from .._support.types import Array
from .binning import hard_label_note
from .cells import effective_number
from .design import HOW_SAMPLED

if TYPE_CHECKING:
    from .measured import Measured


def response(result: "Measured") -> Description:
    """Q, the size of the test set, and how well the classes can be told apart."""
    if not result.measures_rates:
        return Description([_matrix(result, "Labelled events", result.counts)], [size_note(result)])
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
    hard_labels = hard_label_note(result.bins, result.test_sizes)
    if hard_labels:
        notes.append(hard_labels)
    return Description(tables, notes)


def design_note(sampled: str, among_observed: bool | None = None) -> str:
    """A sentence on how the test set is taken to have been sampled."""
    note = f"The test set is taken as sampled {HOW_SAMPLED[sampled]}"
    if among_observed is None:
        return f"{note}."
    return f"{note}, and as {'part of' if among_observed else 'apart from'} the observed events."


def size_note(result: "Measured") -> str:
    """The design, and the test events in each class or, if they were picked by outcome, in each outcome."""
    if result.sampled == "predicted":
        per, names, sizes = "outcome", result.outcomes, effective_number(result.counts.sum(1), result.variances.sum(1))
    else:
        per, names, sizes = "class", result.classes, result.test_sizes
    shown = ("exact" if np.isinf(size) else format_number(float(size)) for size in sizes)
    pairs = ", ".join(f"{name} {size}" for name, size in zip(names, shown, strict=True))
    events = f"{'Effective test' if result.weighted else 'Test'} events per {per}: {pairs}."
    return f"{events} {design_note(result.sampled, result.among_observed)}"


def _matrix(result: "Measured", title: str, values: Array) -> Table:
    rows = [[name, *row] for name, row in zip(result.outcomes, values, strict=True)]
    return Table(title, ["predicted \\ true", *result.classes], rows)
