"""How the results about groups are shown."""

from typing import TYPE_CHECKING, Any

import numpy as np

from ..._support import labels
from ..._support.display import Description, Table, format_number, percent, with_error
from ..display import span

if TYPE_CHECKING:
    from .combination import Combination
    from .result import Groups

_MOST_ROWS = 40
"""A longer table shows only its first and last groups."""
_ROWS_AT_EACH_END = 10


def groups(result: "Groups") -> Description:
    """A row for each group and class, with the middle left out of a long table."""
    count, classes = len(result.groups), len(result.classes)
    ends = count if count * classes <= _MOST_ROWS else max(1, _ROWS_AT_EACH_END // classes)
    hidden = max(count - 2 * ends, 0)
    columns = result.columns(result.level)
    header = ["group", "events", "class", "mean ± sd", f"{percent(result.level)} interval", "Q⁻¹"]
    rows: list[list[Any]] = []
    for g in range(count):
        if not ends <= g < ends + hidden:
            rows += _rows_of_group(result, g, {name: values[g] for name, values in columns.items()})
        elif g == ends:
            rows.append([f"({hidden:,} more)", *[""] * (len(header) - 1)])

    notes = list(result.counts.notes)
    if hidden:
        notes.append("Every group is in summary() and to_dict(), or on the command line in --table and --json.")
    notes += cautions(result)
    if result.counts.weighted:
        notes.append("The data are weighted. The table gives each group's effective number of events.")
    notes += [result.response.size_note(), f"Sampling: {result.diagnostics}, seed {result.seed}."]
    return Description([Table(f"Composition of {count:,} groups", header, rows)], notes)


def cautions(result: "Groups") -> list[str]:
    """What a reader must know to use any table of these groups."""
    notes = [
        "The groups share the test set's error, so do not combine their errors as if they were independent. Each "
        "interval holds for its group alone."
    ]
    if result.empty.any():
        notes.append(
            f"There are no events, and so no composition, in {labels.listed(result.counts.names(result.empty))}."
        )
    if (result.mean < 0).any():
        notes.append("Estimates below 0 are left unclipped, which keeps their averages unbiased. Quote the intervals.")
    return notes


def _rows_of_group(result: "Groups", g: int, found: dict[str, Any]) -> list[list[Any]]:
    name = str(result.groups[g])
    if result.empty[g]:
        return [[name, "0", "", "no events", "", ""]]
    return [
        [
            *([name, f"{result.events[g]:,.0f}"] if b == 0 else ["", ""]),
            str(result.classes[b]),
            with_error(found["mean"][b], found["sd"][b]),
            span(found["low"][b], found["high"][b], found["sd"][b]),
            with_error(found["inverse"][b], found["inverse_error"][b]),
        ]
        for b in range(len(result.classes))
    ]


def every_group(result: "Groups") -> Table:
    """All groups and classes at full precision, for a file."""
    columns = result.columns(result.level)
    rows = [
        [result.groups[g], result.classes[b], result.level, *(float(values[g, b]) for values in columns.values())]
        for g, b in np.ndindex(result.mean.shape)
    ]
    return Table("Composition by group", ["group", "class", "level", *columns], rows)


def combination(result: "Combination") -> Description:
    """A row for each class, with Q⁻¹ and the two parts of its error beside the posterior."""
    (low, high), inverse = result.interval(result.level), result.inverse
    rows = [
        [
            str(name),
            with_error(result.mean[b], result.sd[b]),
            span(low[b], high[b], result.sd[b]),
            with_error(inverse.values[b], inverse.errors[b]),
            format_number(inverse.data_errors[b], inverse.errors[b]),
            format_number(inverse.test_errors[b], inverse.errors[b]),
        ]
        for b, name in enumerate(result.classes)
    ]
    header = ["class", "mean ± sd", f"{percent(result.level)} interval", "Q⁻¹", "data error", "test-set error"]
    return Description([Table(result.name, header, rows)], result.remarks)
