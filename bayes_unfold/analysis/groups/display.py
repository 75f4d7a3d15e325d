"""How an analysis of groups is shown."""

from __future__ import annotations

from typing import TYPE_CHECKING

from ..._support.display import Table, format_number, percent, with_error
from ...composition.display import span
from ...composition.groups.display import cautions
from .. import designs
from .rows import CombinationRow, GroupRow

if TYPE_CHECKING:
    from .result import GroupsAnalysisResult

_TITLES = {"groups": "Composition by group", "combinations": "The groups together, with their shared error"}


def tables(result: GroupsAnalysisResult) -> dict[str, Table]:
    """The central model's tables by file name, rounded for a reader."""
    model, has_range = result.central_model, len(result.groups) > 1
    header = ["class", "mean ± sd", f"{percent(result.analysis.level)} interval"]
    header += ["means of all models (systematic)"] if has_range else []
    of_model = f" ({model})" if has_range else ""

    by_group = [
        [row.group, f"{row.events:,.0f}", *_cells(row, has_range)] for row in result.group_rows if row.model == model
    ]
    together = [
        [row.combination, *_cells(row, has_range)]
        + [format_number(error, row.inverse_error) for error in (row.data_error, row.test_error)]
        for row in result.combination_rows
        if row.model == model
    ]
    events = "effective events" if result.groups[model].counts.weighted else "events"
    return {
        "groups": Table(_TITLES["groups"] + of_model, ["group", events, *header], by_group),
        "combinations": Table(
            _TITLES["combinations"] + of_model, ["", *header, "data error", "test-set error"], together
        ),
    }


def _cells(row: GroupRow | CombinationRow, has_range: bool) -> list[object]:
    if isinstance(row, GroupRow) and not row.events:
        return [row.quantity, "no events", "", *([""] if has_range else [])]
    cells = [row.quantity, with_error(row.mean, row.sd), span(row.low, row.high, row.sd)]
    if has_range:
        cells.append(f"{format_number(row.models_low, row.sd)} to {format_number(row.models_high, row.sd)}")
    return list(cells)


def exact_tables(result: GroupsAnalysisResult) -> dict[str, Table]:
    """The tables by file name, as plain numbers for every model."""
    return {
        "groups": Table(_TITLES["groups"], GroupRow._fields, result.group_rows),
        "combinations": Table(_TITLES["combinations"], CombinationRow._fields, result.combination_rows),
    }


def notes(result: GroupsAnalysisResult) -> list[str]:
    """What a reader must know to use the tables."""
    groups = result.groups[result.central_model]
    texts = [
        *cautions(groups),
        "One response is taken to hold in every group.",
        *designs.notes(result.analysis.responses),
    ]
    if groups.counts.weighted:
        texts.append(designs.WEIGHTED_DATA)
    for found in result.combinations[result.central_model]:
        texts += [f"{found.name}: {remark}" for remark in found.remarks]
    return [*texts, *groups.counts.notes, *result.remarks]
