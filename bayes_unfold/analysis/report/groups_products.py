"""The report and the other files in the output folder of an analysis of groups."""

import json
from collections.abc import Iterator, Mapping

from ..._support.display import percent, with_error
from ...composition.display import span
from ...io.saved_trees import POSTERIOR, tree_bytes
from ...plots import plot_groups, plot_response
from ...plots.canvas import file_axes
from ..groups import display
from ..groups.result import GroupsAnalysisResult
from . import blocks, captions, stamped
from .blocks import Block, Folded, Opening, Paragraph, Picture
from .document import document
from .opening import NO_TOYS, ONE_MODEL

_MOST_SPELLED_OUT = 6
"""More rows than this are left to the table."""


def products(result: GroupsAnalysisResult) -> Iterator[tuple[str, bytes]]:
    """The name and content of each figure and table, of the report, and of the draws."""
    figure = plot_groups(result.groups[result.central_model], ax=file_axes()).figure
    figures = stamped.figure_files([("groups", figure)], result.provenance)
    yield from figures.items()
    yield from stamped.table_files(display.tables(result), display.exact_tables(result), result.provenance)
    sections = {
        "Results": _results(result, stamped.pictures(figures)),
        "Response": _responses(result),
        "Diagnostics": [blocks.sampling("", {model: groups.diagnostics for model, groups in result.groups.items()})],
    }
    yield "report.html", document(result.analysis, _opening(result), sections, result.provenance).encode()
    for number, (model, groups) in enumerate(result.groups.items(), 1):
        attributes = {"model": model, "sampled": groups.response.sampled, "provenance": json.dumps(result.provenance)}
        yield f"draws/groups_model{number}.nc", tree_bytes(groups.to_arviz(), POSTERIOR, attributes)


def _opening(result: GroupsAnalysisResult) -> Opening:
    """The mean, the differences and the trend. Of two classes, the rarer says it all."""
    model, level = result.central_model, percent(result.analysis.level)
    groups, found = result.groups[model], result.combinations[model]
    rarer = groups.classes[found[0].mean.argmin()]
    rows = [row for row in result.combination_rows if row.model == model]
    if len(groups.classes) == 2:
        rows = [row for row in rows if row.quantity == rarer]
    under = f", under {model}" if len(result.groups) > 1 else ""
    answer = [
        f"{row.combination}{under}: {row.quantity} {with_error(row.mean, row.sd)}, "
        f"with a {level} interval of {span(row.low, row.high, row.sd)}."
        for row in rows
    ]
    if len(answer) > _MOST_SPELLED_OUT:
        answer = [f"The composition of {len(groups.groups):,} groups{under}, and their mean, are shown below."]
    unchecked = [NO_TOYS]
    if len(groups.response.outcomes) == len(groups.classes):
        unchecked.append("whether the response holds in every group, as the outcomes leave no freedom to test it")
    if len(result.groups) == 1:
        unchecked.append(ONE_MODEL)
    return Opening(answer, result.warnings, unchecked)


def _results(result: GroupsAnalysisResult, pictures: Mapping[str, bytes]) -> Iterator[Block]:
    tables = display.tables(result)
    under = f" under {result.central_model}" if len(result.groups) > 1 else ""
    caption = (
        f"Each group's fractions{under}. The bars include the test set's error, which moves all groups together. A "
        "band is the interval of the mean in which the groups count alike."
    )
    yield Picture(pictures["groups"], "composition by group", caption)
    yield from (tables["combinations"], tables["groups"])
    yield from map(Paragraph, result.notes())


def _responses(result: GroupsAnalysisResult) -> Iterator[Block]:
    for i, (model, groups) in enumerate(result.groups.items()):
        figure = blocks.drawn(plot_response(groups.response, file_axes()), "response", captions.RESPONSE)
        yield Folded(model, [*blocks.shown(groups.response), figure], is_open=i == 0)
