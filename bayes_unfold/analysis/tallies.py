"""Streaming one data set's tables of events into tallies, once the cuts on their scores are settled."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from .._support import labels
from .._support.safety import about
from .._support.types import Array
from ..io import holdout
from ..io.events import Events
from ..io.migrations import OUTSIDE
from ..io.score_histogram import Ranges, score_histogram
from ..io.tally import Tally, tally
from ..response import sample_bins
from ..response.binning import ScoreBins
from ..response.counting import with_unlabelled_classes
from ..spectra.thrown import Thrown
from . import schema
from .outcomes import Outcomes
from .search import choosing, showers
from .settings import Analysis
from .sources import Sources, identities, overlap

_MOST_SCORES = 1_000_000
"""So many evenly spaced scores stand for a larger random sample when its bins are chosen."""


@dataclass
class Tallies:
    """The events of each model and of the data, with any scores in bins between `score_edges`.

    `outcomes` has each bin's own rule. With a cut for each threshold, `above` has the rule that all bins follow for
    that threshold, by the number of its first bin. `signal` has the signal's events by true energy.
    """

    classes: Any
    simulated: dict[str, Tally] = field(default_factory=dict)
    signal: dict[str, Tally] = field(default_factory=dict)
    thrown: dict[str, list[Thrown]] = field(default_factory=dict)
    data: Tally | None = None
    outcomes: Outcomes | None = None
    above: dict[int, Outcomes] = field(default_factory=dict)
    remarks: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)

    @property
    def score_edges(self) -> Array:
        """Every score at which some rule has an edge."""
        assert self.outcomes is not None
        return self.outcomes.edges


def read(analysis: Analysis, sources: Sources) -> Tallies:
    """Tally every table of events that a data set has."""
    simulations = {source.name: source for source in analysis.response if source.events is not None}
    tables = {name: sources.events(source, analysis.classes) for name, source in simulations.items()}
    data = None
    if analysis.data and analysis.data.events is not None:
        with about("data"):
            groups = analysis.groups.names if analysis.groups else None
            data = replace(sources.events(analysis.data, analysis.classes), are_data=True, declared_groups=groups or ())
    found = Tallies(analysis.classes)
    held_out: dict[str, Events] = {}
    if analysis.score and analysis.score.objective:
        assert data is not None  # a search has data, and they have scores as the responses do
        held_out = _choose_cuts(found, analysis, tables, data)
    elif analysis.response[0].score is not None:
        _given_rule(found, analysis, tables)

    edges = {"score": found.score_edges.tolist()} if found.outcomes else {}
    edges |= _energy_edges(analysis)
    for name, table in tables.items():
        with about(f"response {name!r}"):
            measuring = held_out.get(name, table)
            found.simulated[name] = tally(_without(measuring, "true_energy"), edges)
            if name not in held_out:
                _check_simulation(found, analysis, name, found.simulated[name])
            if analysis.energy and analysis.limit and simulations[name].thrown is not None:
                log10, share = analysis.energy.log10, _holdout(analysis) if name in held_out else 1.0
                thrown = found.thrown[name] = showers.signal_thrown(
                    simulations[name], analysis.limit.signal, log10, share
                )
                only_signal = replace(measuring, wanted_class=_is_signal(analysis, found.classes))
                found.signal[name] = showers.tally_signal(only_signal, edges, thrown, log10)
    if data:
        with about("data"):
            found.data = tally(data, edges)
            _check_data(found, analysis, inside(found.data, analysis), data)
    if analysis.limit and found.outcomes and len(found.outcomes.names) == 2 and len(found.classes) > 2:
        _pool_backgrounds(found, analysis)
    return found


def _pool_backgrounds(found: Tallies, analysis: Analysis) -> None:
    """One cut cannot tell several backgrounds apart, so a search takes them as one, as `choose_cut` does."""
    is_signal = _is_signal(analysis, found.classes)
    signal = next(filter(is_signal, found.classes))
    backgrounds, pooled = [name for name in found.classes if name != signal], f"not {signal}"
    for model, counted in found.simulated.items():
        names = {name: signal if is_signal(name) else pooled for name in counted.names("true")}
        true = np.array([names[name] for name in counted.cells["true"]], object)
        found.simulated[model] = replace(counted, cells=counted.cells | {"true": true})
    found.classes = [pooled, signal]
    found.warnings.append(
        f"{labels.listed(backgrounds)} are pooled as {pooled!r}, in the mix that the simulation's weights give. If the "
        "data's mix leaks less than that, the limits are too low."
    )


def inside(counted: Tally, analysis: Analysis) -> Tally:
    """The events within the energy bins. The others are reported as left out."""
    return counted.only("energy", range(1, analysis.bins + 1), OUTSIDE) if analysis.energy else counted


def _energy_edges(analysis: Analysis) -> dict[str, list[float]]:
    return {"energy": analysis.energy.edges} if analysis.energy else {}


def _without(table: Events, *roles: str) -> Events:
    return replace(table, columns={role: name for role, name in table.columns.items() if role not in roles})


def _remarks(counted: Tally, what: str) -> list[str]:
    return [f"{what}: {counted.used:,} rows used.", *counted.remarks(what)]


def _check_simulation(found: Tallies, analysis: Analysis, name: str, counted: Tally) -> None:
    """Settle the classes if this is the first model, and note how the table was read."""
    counted = inside(counted, analysis)
    counted.require_events()
    found.remarks += _remarks(counted, f"Response {name}")
    if not found.classes:
        found.classes = counted.classes()
        design = next(source.design for source in analysis.response if source.name == name)
        if design != "true" and "predicted" in counted.cells:
            found.classes = with_unlabelled_classes(found.classes, counted.names("predicted"))
    labels.positions(counted.names("true"), tuple(found.classes), "true")


def _check_data(found: Tallies, analysis: Analysis, counted: Tally, table: Events) -> None:
    if analysis.limit is None:  # no events give a limit, but no composition
        counted.require_events()
    found.remarks += _remarks(counted, "Data")
    if not counted.used and OUTSIDE in counted.skipped:
        found.warnings.append(
            f"All of the data are {OUTSIDE}. Check the unit of {table.columns['energy']!r}, and log10."
        )


def _is_signal(analysis: Analysis, classes: Any) -> Callable[[str], bool]:
    """Whether a true label, in any of its spellings, is the signal's."""
    assert analysis.limit is not None
    known = tuple(classes)
    signal = labels.positions([analysis.limit.signal], known, "limit.signal")[0]
    return lambda name: labels.find([name], known)[0] == signal


def _given_rule(found: Tallies, analysis: Analysis, tables: dict[str, Events]) -> None:
    """Cuts or edges as given, or else automatic bins from the first response."""
    score = analysis.score or schema.Score()
    if isinstance(score.cut, list):
        _set_cuts(found, analysis, score.cut)
        return
    if score.cut is not None or score.edges:
        rule = ScoreBins((np.array(score.edges if score.cut is None else [score.cut], dtype=float),))
    else:
        first = analysis.response[0].name
        ranges = {role: (edges[0], edges[-1]) for role, edges in _energy_edges(analysis).items()}
        with about(f"response {first!r}"):
            if analysis.response[0].design == "random":
                rule = _rule_of_random_sample(tables[first], ranges, score.bins, analysis.bins)
            else:
                cells = score_histogram(tables[first], ranges)
                rule = ScoreBins.choose(
                    cells.scores, cells.classes, cells.weights, score.bins, analysis.bins, cells.sizes
                )
    found.outcomes = Outcomes.of_rule(rule, analysis.bins)


def _rule_of_random_sample(table: Events, ranges: Ranges, bins: int | None, energy_bins: int) -> ScoreBins:
    """Bins from the scores alone. Automatic ones suit the labels of an average energy bin."""
    cells = score_histogram(_without(table, "weight"), ranges)
    order = np.argsort(cells.scores)
    running = np.cumsum(cells.weights[order])
    kept = int(np.clip(running[-1] / (1 if bins else energy_bins), 1, _MOST_SCORES))
    ranks = (np.arange(kept) + 0.5) * running[-1] / kept
    return sample_bins.choose(cells.scores[order][np.searchsorted(running, ranks)], bins, is_audit=False)


def _set_cuts(found: Tallies, analysis: Analysis, cuts: list[float]) -> None:
    if analysis.score and analysis.score.per == "threshold":
        first_bins = analysis.threshold_bins
        found.outcomes = Outcomes.of_thresholds(cuts, first_bins, analysis.bins)
        found.above = {i: Outcomes.of_cuts([cut] * analysis.bins) for i, cut in zip(first_bins, cuts, strict=True)}
    else:
        found.outcomes = Outcomes.of_cuts(cuts)


def _holdout(analysis: Analysis) -> float:
    assert analysis.score is not None
    return analysis.score.holdout or choosing.DEFAULT_HOLDOUT


def _choose_cuts(found: Tallies, analysis: Analysis, tables: dict[str, Events], data: Events) -> dict[str, Events]:
    """Choose on part of the first model's events. Returns the other part, of each model that has those events."""
    import pandas as pd

    first = analysis.response[0].name
    splits = {}
    for name, table in tables.items():
        if overlap(table, tables[first]):
            with about(f"response {name!r}"):
                whole = tally(_without(table, "true_energy"), {"score": []} | _energy_edges(analysis))
                _check_simulation(found, analysis, name, whole)
                splits[name] = [holdout.split(group, _holdout(analysis)) for group in _by_users(table, tables)]
    with about("data"):
        by_energy = tally(data, {"score": []} | _energy_edges(analysis)).with_outcomes("score", ["any"])
    selections = [{"energy": i + 1} for i in range(analysis.bins)] if analysis.energy else [{}]
    events = np.array([by_energy.observed(**selection).total() for selection in selections])
    with about(f"response {first!r}"):
        chosen = choosing.choose(
            analysis, pd.concat(part.kept for part in splits[first]), _is_signal(analysis, found.classes), events
        )
    _set_cuts(found, analysis, chosen.cuts)
    found.warnings += chosen.warnings
    held_out = {name: [part.held_out for part in parts] for name, parts in splits.items()}
    return {
        name: Events(frames, {role: role for role in frames[0].columns}, declared=tables[name].declared)
        for name, frames in held_out.items()
    }


def _by_users(table: Events, tables: dict[str, Events]) -> list[Events]:
    """A table's sources, grouped by the models that read them. Each group is then split alike for all of those."""
    read_by = {name: set(identities(other)) for name, other in tables.items()}
    groups: dict[frozenset[str], list[Any]] = {}
    for source, identity in zip(table.sources, identities(table), strict=True):
        groups.setdefault(frozenset(name for name in tables if identity in read_by[name]), []).append(source)
    return [replace(table, sources=sources) for sources in groups.values()]
