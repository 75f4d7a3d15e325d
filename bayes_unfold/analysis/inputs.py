"""From an analysis's sources to a response and counts for each model and energy bin."""

import math
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from .._support import labels
from .._support.errors import UnfoldError
from .._support.safety import about
from ..io import events, matrices
from ..io.migrations import OUTSIDE
from ..io.score_histogram import score_histogram
from ..io.tally import Tally, tally
from ..response.binning import ScoreBins, bin_names
from ..response.response import Response
from . import schema
from .sources import Sources


@dataclass
class Inputs:
    """Responses are built on demand, so that one bin's fault does not stop the others.

    The two `overflow` fields are of the events above the last energy edge, which only integral limits use.
    """

    bins: list[str]
    responses: dict[str, list[Callable[[], Response]]] = field(default_factory=dict)
    observed: list[Any] | None = None
    overflow_responses: dict[str, Callable[[], Response]] = field(default_factory=dict)
    overflow_observed: Any = None
    remarks: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)

    def response(self, model: str, index: int) -> Response:
        """A bin's response in the first model's order, so that unnamed numbers mean the same under every model."""
        response = self.responses[model][index]()
        for other, makers in self.responses.items():
            if other == model:
                break
            with suppress(UnfoldError):  # that model reports its own fault
                first = makers[index]()
                return response.reordered(
                    _following(response.classes, first.classes), _following(response.outcomes, first.outcomes)
                )
        return response


def gather(analysis: schema.Analysis, sources: Sources) -> Inputs:
    """Read every source of an analysis."""
    edges = analysis.energy.edges if analysis.energy else None
    inputs = Inputs(bin_names(edges) if edges else ["all"])
    tables = {
        source.name: sources.events(source, analysis.classes)
        for source in analysis.response
        if source.events is not None
    }
    rule = _score_bins(analysis, tables) if analysis.response[0].score is not None else None

    classes, outcomes = analysis.classes, rule.names if rule else analysis.outcomes
    for source in analysis.response:
        with about(f"response {source.name!r}"):
            if source.events is None:
                inputs.responses[source.name] = _matrices(source, analysis, sources)
                continue
            inside, overflow = _count(tables[source.name], analysis, rule)
            inside.require_events()
            inputs.remarks += _remarks(inside, f"Response {source.name}")
            classes = classes or inside.classes()
            labels.positions(inside.names("true"), tuple(classes), "true")
        make = partial(_from_tally, classes=classes, outcomes=outcomes, rule=rule)
        inputs.responses[source.name] = [partial(make, inside, bins) for bins in _energy_bins(analysis)]
        if overflow:
            inputs.overflow_responses[source.name] = partial(make, overflow, {})

    if data := analysis.data:
        if data.events is not None:
            _count_data(data, analysis, rule, sources, inputs)
        elif data.file:
            inputs.observed = [matrices.read_observed(path) for path in sources.paths(data.file)]
        else:
            inputs.observed = _per_bin(data.counts, analysis, "data.counts")
    return inputs


def _count(table: events.Events, analysis: schema.Analysis, rule: ScoreBins | None) -> tuple[Tally, Tally | None]:
    """The events within the energy bins and, if there are any and integral limits need them, those above."""
    edges = {}
    if rule:
        edges["score"] = rule.edges[0].tolist()
    if analysis.energy:
        edges["energy"] = analysis.energy.edges
    counted = tally(table, edges)
    if rule:
        counted = counted.with_outcomes("score", rule.names)
    if not analysis.energy:
        return counted, None
    above = counted.only("energy", [analysis.bins + 1])
    needed = above.used and analysis.limit and analysis.limit.exposure
    return counted.only("energy", range(1, analysis.bins + 1), OUTSIDE), above if needed else None


def _energy_bins(analysis: schema.Analysis) -> list[dict[str, int]]:
    """What picks each of the analysis's bins from a tally, whose bin 0 is below the first edge."""
    return [{"energy": number} for number in range(1, analysis.bins + 1)] if analysis.energy else [{}]


def _remarks(counted: Tally, what: str) -> list[str]:
    return [f"{what}: {counted.used:,} rows used.", *counted.remarks(what)]


def _count_data(
    data: schema.Data, analysis: schema.Analysis, rule: ScoreBins | None, sources: Sources, inputs: Inputs
) -> None:
    with about("data"):
        inside, overflow = _count(sources.events(data, analysis.classes), analysis, rule)
        if analysis.limit is None:  # no events give a limit, but no composition
            inside.require_events()
    inputs.remarks += _remarks(inside, "Data")
    inputs.observed = [inside.observed(**bins) for bins in _energy_bins(analysis)]
    if not inside.used and OUTSIDE in inside.skipped:
        inputs.warnings.append(f"All of the data are {OUTSIDE}. Check the unit of {data.energy!r}, and log10.")
    if overflow and (beyond := overflow.observed()):
        inputs.overflow_observed = beyond
        inputs.remarks.append(f"Data: the integral limits count {beyond.total():,} events above the last edge.")


def _per_bin(counts: Any, analysis: schema.Analysis, key: str) -> list[Any]:
    if analysis.energy is None:
        return [counts]
    if not isinstance(counts, list | tuple) or len(counts) != analysis.bins:
        raise UnfoldError(f"{key} needs one entry for each of the {analysis.bins} energy bins")
    return list(counts)


def _score_bins(analysis: schema.Analysis, tables: dict[str, events.Events]) -> ScoreBins:
    """One rule for all energy bins and models, from the first response."""
    score = analysis.score or schema.Score()
    if score.cut is not None or score.edges:
        return ScoreBins((np.array(score.edges if score.cut is None else [score.cut], dtype=float),))
    first = analysis.response[0].name
    ranges = {"energy": (analysis.energy.edges[0], analysis.energy.edges[-1])} if analysis.energy else {}
    with about(f"response {first!r}"):
        cells = score_histogram(tables[first], ranges)
    return ScoreBins.choose(cells.scores, cells.classes, cells.weights, score.bins, analysis.bins, cells.sizes)


def _from_tally(counted: Tally, bins: dict[str, int], classes: Any, outcomes: Any, rule: ScoreBins | None) -> Response:
    return replace(Response.from_table(*counted.table(**bins), classes, outcomes), bins=rule)


def _matrices(source: schema.Simulation, analysis: schema.Analysis, sources: Sources) -> list[Any]:
    def from_file(path: Path) -> Response:
        test_size = source.test_size
        if test_size is not None:  # it follows the declared classes, but the reader takes it in the file's order
            in_file = _with_declared_names(matrices.read_response(path, source.rows, math.inf), analysis)
            declared = _in_declared_order(in_file, analysis).classes
            sizes = labels.broadcast(test_size, declared, "test_size")
            test_size = sizes[labels.positions(in_file.classes, declared, "classes")]
        response = matrices.read_response(path, source.rows, test_size)
        return _in_declared_order(_with_declared_names(response, analysis), analysis)

    def in_place(counts: Any) -> Response:
        assert source.rows  # the schema asks for it beside counts
        rows, names = source.rows, (analysis.classes, analysis.outcomes)
        if source.test_size is None:
            return _in_declared_order(Response.from_counts(counts, rows, *names), analysis)
        return _in_declared_order(Response.from_probabilities(counts, rows, source.test_size, *names), analysis)

    if source.file:
        return [partial(from_file, path) for path in sources.paths(source.file)]
    return [partial(in_place, counts) for counts in _per_bin(source.counts, analysis, "counts")]


def _with_declared_names(response: Response, analysis: schema.Analysis) -> Response:
    """Name the axes that a file leaves numbered."""
    classes, outcomes = response.classes, response.outcomes
    if analysis.classes and classes == tuple(range(len(classes))):
        classes = labels.names_of(analysis.classes, len(classes), "classes")
    if outcomes == tuple(range(len(outcomes))):
        if analysis.outcomes:
            outcomes = labels.names_of(analysis.outcomes, len(outcomes), "outcomes")
        elif len(outcomes) == len(classes):
            outcomes = classes
    return replace(response, classes=classes, outcomes=outcomes)


def _in_declared_order(response: Response, analysis: schema.Analysis) -> Response:
    """If only one of `classes` and `outcomes` is declared, it also orders its namesakes on the other axis."""
    return response.reordered(
        analysis.classes or _following(response.classes, analysis.outcomes or ()),
        analysis.outcomes or _following(response.outcomes, analysis.classes or ()),
    )


def _following(names: Sequence[Any], order: Sequence[Any]) -> list[Any]:
    """`names`, with those that `order` has put in its order. The others keep their places."""
    ranks = dict(zip(names, labels.find(names, tuple(order)), strict=True))
    ranked = {name: rank for name, rank in ranks.items() if rank is not None}
    in_order = iter(sorted(ranked, key=ranked.__getitem__))
    return [next(in_order) if name in ranked else name for name in names]
