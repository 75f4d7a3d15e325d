"""From an analysis's data to counts by group."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from ..._support import labels
from ..._support.errors import UnfoldError
from ..._support.types import Array
from ...composition.groups.counts import GroupCounts
from ...composition.groups.layouts import Columns, from_columns
from ...composition.groups.observed import group_counts
from ...io.group_tables import read_groups
from ...io.tally import Tally
from ...response.response import Response
from ..settings import Analysis
from ..sources import Sources


def counts_by_group(analysis: Analysis, events: Tally | None, response: Response, sources: Sources) -> GroupCounts:
    """In the order of the response's outcomes, from the tallied `events`, a file, or counts written in place."""
    data = analysis.data
    assert data is not None
    if events is not None:
        counts = _from_tally(events, response, data.group or "group", is_weighted=analysis.is_weighted)
    elif data.file:
        counts = read_groups(sources.paths(data.file)[0], response, data.group)
    elif isinstance(data.counts, Mapping) and any(map(np.isscalar, data.counts.values())):
        raise UnfoldError(
            "counts must give each group's counts under its name, as in { May = [31, 69], June = [45, 55] }"
        )
    else:
        counts = group_counts(response, data.counts, data.group)

    names = analysis.groups.names if analysis.groups else None
    if names is None:
        return counts
    if isinstance(data.counts, list):  # its rows have no names of their own
        return replace(counts, groups=labels.names_of(names, len(counts), "groups.names"))
    return _in_order(counts, labels.names_of(names, None, "groups.names"))


def _from_tally(events: Tally, response: Response, heading: str, *, is_weighted: bool) -> GroupCounts:
    """The tally's cells are a long table, so the rules for names, order and totals are those of any table of groups."""
    sums, squares = events.in_one_unit()
    amounts = {"sumw": sums, "sumw2": squares} if is_weighted else {"count": sums}
    cells = [events.cells["group"], events.cells["predicted"], *amounts.values()]

    def numbers(chosen: Sequence[int]) -> Array:
        return np.column_stack([cells[j] for j in chosen])

    headings = [f"group ({heading})", "predicted", *amounts]
    return replace(from_columns(response, Columns(headings, cells, numbers), headings[0]), notes=())


def _in_order(counts: GroupCounts, names: tuple[object, ...]) -> GroupCounts:
    """With exactly these groups. One that the data lack has no events."""
    where = labels.positions(counts.groups, names, "a group that is not in groups.names")
    sums, squares = np.zeros((2, len(names), len(counts.outcomes)))
    np.add.at(sums, where, counts.sums)
    np.add.at(squares, where, counts.squares)
    return replace(counts, groups=names, sums=sums, squares=squares)
