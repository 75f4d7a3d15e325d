"""From one data set's sources to a response and counts for each model and energy bin."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

import numpy as np

from .._support.errors import UnfoldError
from .._support.safety import about
from .._support.types import Array
from ..io import matrices
from ..io.tally import Tally
from ..response.binning import ScoreBins, bin_names
from ..response.response import Response
from ..thresholds.showers import SignalShowers
from . import designs, source_schema, tallies
from .matrices import following, per_bin, response_makers
from .outcomes import Outcomes
from .search.showers import showers_of
from .settings import Analysis
from .sources import Sources


@dataclass
class Inputs:
    """Responses are built on demand, so that one bin's fault does not stop the others.

    The two `overflow` fields are of the events above the last energy edge, which only integral limits use. With a cut
    for each threshold, `above` has all bins under that cut, by the number of the threshold's first bin. Data in
    groups have no `observed`, but have their `events` if they are a table of those. `undeclared` has the counts
    of each response that could be an undeclared audit, by its key in the file.
    """

    bins: list[str]
    outcomes: Outcomes | None = None
    responses: dict[str, list[Callable[[], Response]]] = field(default_factory=dict)
    observed: list[Any] | None = None
    events: Tally | None = None
    undeclared: dict[str, Array] = field(default_factory=dict)
    overflow_responses: dict[str, Callable[[], Response]] = field(default_factory=dict)
    overflow_observed: Any = None
    showers: dict[str, SignalShowers] = field(default_factory=dict)
    above: dict[int, "Inputs"] = field(default_factory=dict)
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
                    following(response.classes, first.classes), following(response.outcomes, first.outcomes)
                )
        return response


def gather(analysis: Analysis, sources: Sources) -> Inputs:
    """Read every source of a data set."""
    counted = tallies.read(analysis, sources)
    inputs = _under(counted.outcomes, counted, analysis, sources)
    inputs.above = {first: _under(outcomes, counted, analysis, sources) for first, outcomes in counted.above.items()}
    inputs.remarks, inputs.warnings = counted.remarks, counted.warnings
    for i, source in enumerate(analysis.response):
        if designs.may_be_audit(source) and (counts := _all_counts(source, counted, inputs)) is not None:
            inputs.undeclared[f"response[{i}]"] = counts
    if beyond := inputs.overflow_observed:
        inputs.remarks.append(f"Data: the integral limits count {beyond.total():,} events above the last edge.")
    return inputs


def _all_counts(source: source_schema.Simulation, counted: tallies.Tallies, inputs: Inputs) -> Array | None:
    """A model's test events at all energies, by outcome and class; None if they are weighted."""
    if source.events is None:
        return designs.counts_to_judge(inputs.responses[source.name])
    table = None
    with suppress(UnfoldError):  # each bin reports the fault
        table = counted.simulated[source.name].table()
    return table.weights if table and np.array_equal(table.weights, table.squares) else None


def _under(outcomes: Outcomes | None, counted: tallies.Tallies, analysis: Analysis, sources: Sources) -> Inputs:
    """The responses and counts when scores become these `outcomes`."""

    def labelled(events: Tally) -> Tally:
        return outcomes.label(events, counted.score_edges) if outcomes else events

    inputs = Inputs(bin_names(analysis.energy.edges) if analysis.energy else ["all"], outcomes)
    selections = [{"energy": i + 1} for i in range(analysis.bins)] if analysis.energy else [{}]
    rules = outcomes.rules if outcomes else [None] * analysis.bins
    names = outcomes.names if outcomes else analysis.outcomes
    for source in analysis.response:
        model, make = source.name, partial(_from_tally, classes=counted.classes, outcomes=names, source=source)
        with about(f"response {model!r}"):
            if source.events is None:
                inputs.responses[model] = response_makers(source, analysis, sources)
                continue
            events = labelled(counted.simulated[model])
            inside = tallies.inside(events, analysis)
            inputs.responses[model] = [partial(make, inside, *own) for own in zip(selections, rules, strict=True)]
            if overflow := _overflow(events, analysis):
                inputs.overflow_responses[model] = partial(make, overflow, {}, rules[-1])
            if analysis.energy and model in counted.signal:
                known = tuple(names or events.names("predicted"))
                signal = labelled(counted.signal[model])
                inputs.showers[model] = showers_of(signal, known, analysis.energy, counted.thrown[model])

    if analysis.is_grouped:
        inputs.events = labelled(counted.data) if counted.data else None
    elif counted.data:
        events = labelled(counted.data)
        in_bin = events.weighted if analysis.is_weighted else events.observed
        inputs.observed = [in_bin(**selection) for selection in selections]
        if overflow := _overflow(events, analysis):
            inputs.overflow_observed = overflow.observed()
    elif analysis.data and analysis.data.file:
        inputs.observed = [matrices.read_observed(path) for path in sources.paths(analysis.data.file)]
    elif analysis.data:
        inputs.observed = per_bin(analysis.data.counts, analysis, "data.counts")
    return inputs


def _overflow(events: Tally, analysis: Analysis) -> Tally | None:
    """The events above the last edge, if there are any and integral limits need them."""
    if not (analysis.energy and analysis.limit) or analysis.energy.is_open:
        return None
    above = events.only("energy", [analysis.bins + 1])
    return above if above.used else None


def _from_tally(
    counted: Tally,
    bins: dict[str, int],
    rule: ScoreBins | None,
    classes: Any,
    outcomes: Any,
    source: source_schema.Simulation,
) -> Response:
    table = counted.table(**bins)
    response = Response.from_table(
        *table, classes, outcomes, sampled=source.design, among_observed=source.among_observed
    )
    return replace(response, bins=rule)
