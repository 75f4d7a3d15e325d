"""A migration, and the data's counts for it, from tables of events."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from .._support import checks, labels
from .._support.errors import UnfoldError
from .._support.safety import PathLike
from .._support.types import Array, Bins, ByEvent, GivenNames, Names
from ..response.binning import ScoreBins
from ..response.response import Response
from ..spectra.energy import ROUNDING, as_given, checked_edges
from ..spectra.migration import ALL, Migration
from ..spectra.thrown import ThrownByClass, cell_edges
from .event_cells import unit_of
from .events import LABELS, Events, sources_of
from .score_histogram import score_histogram
from .tally import Tally, tally

OUTSIDE = "outside the energy bins"


def read_migration(
    events: PathLike | Sequence[PathLike] | object,
    *,
    true_energy: str,
    energy: str,
    edges: ByEvent,
    thrown: ThrownByClass,
    true: str | None = None,
    predicted: str | None = None,
    score: str | None = None,
    weight: str | None = None,
    count: str | None = None,
    tree: str | None = None,
    log10: bool = True,
    classes: GivenNames = None,
    bins: Bins = None,
) -> Migration:
    """Stream tables of selected simulated events into a `Migration`, as `Migration.from_events` does arrays.

    Parameters
    ----------
    events : path, glob, pandas or Polars frame, or a list of them
        Text, spreadsheet, Parquet, ROOT or HDF5 tables. Include the events that are reconstructed outside `edges`.
    true_energy, energy : str
        The columns of true and of reconstructed energy.
    edges : array_like
        The data's bins of reconstructed energy. A bin holds its lower edge.
    thrown : Thrown, list of Thrown, or a mapping of either by class
        What was thrown before selection, for all of the tables together.
    true : str, optional
        The column of true classes. Without it, there is one class and the result is an all-particle spectrum.
    predicted, score : str, optional
        The column of the classifier's labels, or of its scores. One class needs neither.
    weight : str, optional
        The column of how many showers each event stands for, on the same scale as `thrown`.
    count : str, optional
        The column of how many equal events each row holds.
    tree : str, optional
        The table to read, if several in a ROOT or HDF5 file have these columns.
    log10 : bool
        Whether all energies are logarithms.
    classes : list, optional
        The classes in the order wanted. By default they are sorted.
    bins : int or array_like, optional
        For a score, a number of bins or their inner edges. By default it follows the size of the simulation.

    Returns
    -------
    Migration
        Its `warnings` report any rows that were left out for a missing value.

    Examples
    --------
    >>> import pandas as pd
    >>> import bayes_unfold as bu
    >>> showers = bu.toy_showers(seed=1, thrown=5000)
    >>> migration = bu.read_migration(
    ...     pd.DataFrame(showers.events),
    ...     true="true",
    ...     predicted="predicted",
    ...     true_energy="true_energy",
    ...     energy="energy",
    ...     edges=[15, 15.5, 16, 16.5, 17],
    ...     thrown=showers.thrown,
    ... )
    >>> migration.classes
    ('Fe', 'He', 'N', 'p')
    """
    optional = {"true": true, "predicted": predicted, "score": score, "weight": weight, "count": count}
    columns = {"true_energy": true_energy, "energy": energy}
    columns |= {role: name for role, name in optional.items() if name is not None}
    for role, name in (columns if tree is None else columns | {"tree": tree}).items():
        if not isinstance(name, str):
            raise UnfoldError(
                f"{role} must be a name in the table, not {name!r:.40}; Migration.from_events takes arrays"
            )
    names = None if classes is None else labels.names_of(classes, None, "classes")
    sources = sources_of(events if isinstance(events, list | tuple) else [events], Path())
    table = Events(sources, columns, tree, declared=[labels.spelling(name) for name in names or ()])
    return migration_of(table, checked_edges(edges, checks.flag(log10, "log10")), thrown, log10, names, bins)


def migration_of(
    events: Events, edges: Array, thrown: ThrownByClass, log10: bool, classes: Names | None, bins: Any
) -> Migration:
    """`read_migration`, for a table and checked edges."""
    cells = cell_edges(thrown, log10)
    rule = _score_bins(events, bins, energy_bins=len(edges) - 1)
    with_margins = np.concatenate([[cells[0] - ROUNDING], cells[1:-1], [cells[-1] + ROUNDING]])
    counted = _tallied(events, rule, energy=edges, true_energy=as_given(with_margins, log10))
    counted.require_events()
    counted = _with_absolute_weights(counted)
    _refuse_unthrown(counted, cells, log10)

    classes, outcomes, warnings = _names(counted, classes, rule, has_labels="predicted" in events.columns)
    shape = len(edges) + 1, len(outcomes), len(classes), len(cells) - 1
    checks.migration_size(shape)
    where = (
        counted.cells["energy"],
        _positions(counted, "predicted", outcomes),
        _positions(counted, "true", classes),
        counted.cells["true_energy"] - 1,
    )
    flat = np.ravel_multi_index(where, shape)
    sums = np.bincount(flat, counted.sums.weights, np.prod(shape)).reshape(shape)
    squares = np.bincount(flat, counted.sums.squares, np.prod(shape)).reshape(shape)
    left_out = [f"{remark} They count as showers that were not selected." for remark in counted.remarks("Simulation")]
    return Migration.from_table(sums, squares, classes, outcomes, edges, thrown, log10, rule, (*warnings, *left_out))


def count_events(events: Events, migration: Migration) -> tuple[Array, Tally]:
    """The data's counts (bin, outcome) in a migration's bins, and the tally that says which rows were left out."""
    bins = len(migration.bin_names)
    counted = _tallied(events, migration.bins, energy=migration.edges).only("energy", range(1, bins + 1), OUTSIDE)
    counted.require_events()
    by_bin: list[Any] = [counted.observed(energy=number) for number in range(1, bins + 1)]
    return migration.align(by_bin), counted


def _score_bins(events: Events, bins: Any, energy_bins: int) -> ScoreBins | None:
    if "score" not in events.columns:
        if bins is not None:
            raise UnfoldError("bins are for a score; the bins of energy are edges")
        return None
    if "predicted" in events.columns:
        raise UnfoldError("give either predicted or score, not both")
    if bins is not None and not np.isscalar(bins):  # given edges need no look at the events
        return ScoreBins.choose(np.empty(0), np.empty(0), None, bins)
    found = score_histogram(events, {})
    return ScoreBins.choose(found.scores, found.classes, found.weights, bins, energy_bins, found.sizes)


def _tallied(events: Events, rule: ScoreBins | None, **edges: Array) -> Tally:
    """The events in bins, with a true and a predicted label even if the table has none."""
    if rule:
        edges["score"] = rule.edges[0]
    counted = tally(events, {role: values.tolist() for role, values in edges.items()})
    if rule:
        counted = counted.with_outcomes("score", rule.names)
    unlabelled = np.full(len(counted.sums.rows), ALL, object)
    return replace(counted, cells=dict.fromkeys(LABELS, unlabelled) | counted.cells)


def _with_absolute_weights(counted: Tally) -> Tally:
    """The cells that hold any weight, on the table's own scale. The tally keeps extreme weights on another."""
    largest = counted.sums.largest.max()
    if unit_of(largest) != 1:
        raise UnfoldError(
            f"weights of {largest:.3g} cannot be the showers that an event stands for; put them and thrown on a "
            "scale nearer 1"
        )
    weights, squares = counted.sums.in_unit(np.ones(1))
    if not squares.any():
        raise UnfoldError("every weight or count is zero")
    sums = counted.sums._replace(weights=weights, squares=squares)
    filled = squares > 0
    return replace(counted, cells={role: cell[filled] for role, cell in counted.cells.items()}, sums=sums.take(filled))


def _refuse_unthrown(counted: Tally, cells: Array, log10: bool) -> None:
    for side, number in (("below", 0), ("above", len(cells))):
        if rows := counted.only("true_energy", [number]).used:
            low, high = as_given(cells[[0, -1]], log10)
            raise UnfoldError(
                f"in {rows:,} of the rows the true energy lies {side} the thrown range, from {low:g} to {high:g}. "
                "Check that range, the column's unit, and log10"
            )


def _names(
    counted: Tally, classes: Names | None, rule: ScoreBins | None, has_labels: bool
) -> tuple[Names, Names, tuple[str, ...]]:
    """The classes, the outcomes, and any doubts about their names."""
    classes = classes or tuple(counted.classes())
    if rule:
        return classes, rule.names, ()
    if len(classes) == 1:
        return classes, tuple(counted.names("predicted")), ()
    if not has_labels:
        raise UnfoldError("several classes need predicted or score to tell them apart")
    rows = counted.sums.rows
    unweighted = replace(counted, sums=counted.sums._replace(weights=rows, squares=rows, largest=np.ones(len(rows))))
    overall = Response.from_table(*unweighted.table(), classes)
    return classes, overall.outcomes, overall.warnings


def _positions(counted: Tally, role: str, known: Names) -> Array:
    """Each cell's label as a position in `known`."""
    names = counted.names(role)
    position = dict(zip(names, labels.positions(names, known, role), strict=True))
    return np.array([position[name] for name in counted.cells[role]], np.intp)
