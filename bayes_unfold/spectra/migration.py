"""How the detector and the classifier together move showers in energy and in class."""

from collections.abc import Hashable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np

from .._support import checks, labels
from .._support.display import Description, Result
from .._support.errors import UnfoldError
from .._support.types import Array, Bins, ByEvent, GivenNames, Matrix, Names
from ..response import counting
from ..response.binning import ScoreBins, bin_names, bin_numbers, scores_of
from ..response.response import Response
from . import display, reach
from .energy import ROUNDING, as_given, as_log10, checked_edges
from .observed import aligned_counts
from .spline import TYPICAL_SLOPE
from .thrown import ThrownByClass, cell_edges, in_cells

ALL = "all"
"""The name of the only class, or the only outcome, where events have no labels."""

_LARGEST_WEIGHT = 1e100
"""Squares of weights must stay within floating point."""
_DEFAULT_WIDTH = 0.2
"""Two knots of the spline. Narrower bins mostly show the prior."""


@dataclass(frozen=True, eq=False, repr=False)
class Migration(Result):
    """Selected simulated events, tallied by what was reconstructed and by what was thrown.

    Build one with `from_events`, or with `read_migration` from files.

    Attributes
    ----------
    classes, outcomes : tuple
        The true classes, and the predicted classes or score bins.
    edges : ndarray
        The edges of the data's bins of reconstructed energy, as they were given.
    log10 : bool
        Whether energies are given, and results asked for, as logarithms.
    cell_edges : ndarray
        The fine grid of log10 true energy.
    sums, squares : ndarray
        Summed weights and squared weights, shaped (bin, outcome, class, cell).
    thrown : ndarray
        The showers thrown, shaped (class, cell).

    Examples
    --------
    >>> import bayes_unfold as bu
    >>> migration, observed = bu.toy_showers(seed=1)[:2]
    >>> migration.classes, observed.shape
    (('p', 'He', 'N', 'Fe'), (20, 4))
    """

    made_by = "Migration.from_events"

    classes: Names
    outcomes: Names
    edges: Array
    log10: bool
    cell_edges: Array = field(repr=False)
    sums: Array = field(repr=False)
    squares: Array = field(repr=False)
    thrown: Array = field(repr=False)
    bins: ScoreBins | None = field(default=None, repr=False)
    warnings: tuple[str, ...] = ()

    @classmethod
    def from_events(
        cls,
        *,
        true_energy: ByEvent,
        energy: ByEvent,
        edges: ByEvent,
        thrown: ThrownByClass,
        true: ByEvent | None = None,
        predicted: ByEvent | None = None,
        scores: ByEvent | None = None,
        weights: ByEvent | None = None,
        log10: bool = True,
        classes: GivenNames = None,
        bins: Bins = None,
    ) -> Self:
        """From each selected simulated event, including those that are reconstructed outside `edges`.

        Parameters
        ----------
        true_energy, energy : array_like
            Each event's true and reconstructed energy.
        edges : array_like
            The data's bins of reconstructed energy. A bin holds its lower edge.
        thrown : Thrown, list of Thrown, or a mapping of either by class
            What was thrown before selection.
        true : array_like, optional
            Each event's true class. Without it, there is one class and the result is an all-particle spectrum.
        predicted, scores : array_like, optional
            The classifier's label, or its score or row of class probabilities. One class needs neither.
        weights : array_like, optional
            How many showers each event stands for, as after a prescale. Do not weight to a physical spectrum: the
            unfolding does that itself.
        log10 : bool
            Whether all of these energies are logarithms.
        classes : list, optional
            The classes in the order wanted. By default they are sorted.
        bins : int or array_like, optional
            For scores, a number of bins or their inner edges. By default it follows the size of the simulation.

        Returns
        -------
        Migration

        Raises
        ------
        UnfoldError
            If the events contradict `thrown`, or showers from beyond its range would reach the data's bins.

        Examples
        --------
        >>> import numpy as np
        >>> import bayes_unfold as bu
        >>> rng = np.random.default_rng(1)
        >>> true_energy = rng.uniform(14, 18, 10_000)
        >>> migration = bu.Migration.from_events(
        ...     true_energy=true_energy,
        ...     energy=rng.normal(true_energy, 0.1),
        ...     edges=[15, 15.5, 16, 16.5, 17],
        ...     thrown=bu.Thrown(events=10_000, index=1, low=14, high=18),
        ... )
        >>> migration.classes
        ('all',)
        """
        edges, cells = checked_edges(edges, checks.flag(log10, "log10")), cell_edges(thrown, log10)
        cell = cell_of(true_energy, cells, log10)
        events = len(cell)
        for name, values in {"energy": energy, "true": true, "predicted": predicted, "scores": scores}.items():
            if values is not None and np.shape(values)[:1] != (events,):
                raise UnfoldError(f"{name} must have a value for each of the {events:,} true energies")
        weights = counting.event_weights(weights, events)
        if weights is not None and not 1 / _LARGEST_WEIGHT < np.abs(weights).max(initial=1e-300) < _LARGEST_WEIGHT:
            raise UnfoldError(
                f"weights must be within a factor {_LARGEST_WEIGHT:g} of 1; rescale them and thrown alike"
            )
        labelled = _Labelled.of(events, true, predicted, scores, weights, classes, bins, parts=len(edges) - 1)

        shape = len(edges) + 1, len(labelled.outcomes), len(labelled.classes), len(cells) - 1
        checks.migration_size(shape)
        where = _bin_of(energy, edges, log10), labelled.outcome, labelled.true, cell
        flat = np.ravel_multi_index(where, shape)
        sums = np.bincount(flat, weights, np.prod(shape)).reshape(shape).astype(float)
        squares = sums if weights is None else np.bincount(flat, weights**2, np.prod(shape)).reshape(shape)
        return cls.from_table(
            sums, squares, labelled.classes, labelled.outcomes, edges, thrown, log10, labelled.bins, labelled.warnings
        )

    @classmethod
    def from_table(
        cls,
        sums: Array,
        squares: Array,
        classes: Names,
        outcomes: Names,
        edges: Array,
        thrown: ThrownByClass,
        log10: bool,
        bins: ScoreBins | None = None,
        warnings: tuple[str, ...] = (),
    ) -> Self:
        """From events tallied by (bin, outcome, class, cell), on the cells of `thrown.cell_edges`.

        The first bin holds the events reconstructed below `edges`, and the last those above.
        """
        if (sums < 0).any():
            raise UnfoldError("negative weights must not outweigh the others in any bin, outcome, class and energy")
        if empty := [name for name, total in zip(classes, sums[1:-1].sum((0, 1, 3)), strict=True) if not total]:
            raise UnfoldError(f"no simulated event of {labels.listed(empty)} is reconstructed within edges")
        cells, counts = cell_edges(thrown, log10), in_cells(thrown, classes, log10)
        migration = cls(classes, outcomes, edges, log10, cells, sums[1:-1], squares[1:-1], counts, bins, warnings)
        reach.check_acceptance(migration, sums.sum((0, 1)), squares.sum((0, 1)))
        reach.check_weights(migration, sums.sum((0, 1)), squares.sum((0, 1)))
        reach.check_feeding(migration, sums.sum(1), squares.sum(1))
        return migration

    @property
    def bin_names(self) -> list[str]:
        """The data's bins, as text."""
        return bin_names(self.edges)

    @property
    def cell_centres(self) -> Array:
        """The middle of each cell, in log10 true energy."""
        return (self.cell_edges[1:] + self.cell_edges[:-1]) / 2

    @cached_property
    def weights_per_density(self) -> Array:
        """The data events (class, cell) that a simulated event stands for where dN/dlog10 E is 1."""
        return np.diff(self.cell_edges) / np.where(self.thrown > 0, self.thrown, np.inf)

    @property
    def typical_weights(self) -> Array:
        """Weights (class, cell) that give every class the same typical cosmic-ray spectrum, in any unit."""
        return self.weights_per_density * np.exp(TYPICAL_SLOPE * (self.cell_centres - self.cell_centres.mean()))

    @cached_property
    def sensitive_range(self) -> tuple[float, float]:
        """The log10 true energies of which the data's first and last bins mostly consist."""
        feeding = (self.sums.sum(1) * self.typical_weights).sum(1)
        medians = [np.interp(row.sum() / 2, np.append(0, row.cumsum()), self.cell_edges) for row in feeding]
        margins = np.diff(as_log10(self.edges, self.log10, "edges"))[[0, -1]] / 2
        low, high = np.clip([min(medians) - margins[0], max(medians) + margins[1]], *self.cell_edges[[0, -1]])
        return float(low), float(high)

    @property
    def measured_edges(self) -> Array:
        """Bins of log10 true energy, about `_DEFAULT_WIDTH` wide, across the sensitive range."""
        low, high = self.sensitive_range
        first, last = np.round(np.array([low, high]) / _DEFAULT_WIDTH)
        edges = (np.arange(first, last + 1) * _DEFAULT_WIDTH).round(9)
        edges = edges[(edges >= self.cell_edges[0] - ROUNDING) & (edges <= self.cell_edges[-1] + ROUNDING)]
        return edges if len(edges) > 1 else np.array([low, high])

    def true_edges(self, edges: ByEvent) -> Array:
        """The logarithms of a caller's bins of true energy, which must lie within the thrown range."""
        logs = as_log10(checked_edges(edges, self.log10), self.log10, "edges")
        if logs[0] < self.cell_edges[0] - ROUNDING or logs[-1] > self.cell_edges[-1] + ROUNDING:
            low, high = as_given(self.cell_edges[[0, -1]], self.log10)
            raise UnfoldError(f"edges must lie within the thrown range of true energy, from {low:g} to {high:g}")
        return logs

    def count(self, *, energy: ByEvent, predicted: ByEvent | None = None, scores: ByEvent | None = None) -> Array:
        """Bin the data's events as the simulation's were. Events outside `edges` are left out.

        Parameters
        ----------
        energy : array_like
            Each event's reconstructed energy.
        predicted, scores : array_like, optional
            Whichever of them this migration was built from.

        Returns
        -------
        ndarray
            The observed counts, shaped (bin, outcome).

        Examples
        --------
        >>> import bayes_unfold as bu
        >>> migration = bu.toy_showers(seed=1).migration
        >>> migration.count(energy=[15.05, 15.07, 16.5], predicted=["He", "He", "Fe"])[0]
        array([0, 2, 0, 0])
        """
        where = _bin_of(energy, self.edges, self.log10)
        if self.bins is not None and scores is not None:
            outcome = self.bins.assign(scores_of(scores))
        elif self.bins is None and predicted is not None:
            outcome = counting.positions(predicted, self.outcomes, "predicted")
        elif self.outcomes == (ALL,):
            outcome = np.zeros(len(where), int)
        else:
            raise UnfoldError(f"this migration counts events by their {'predicted' if self.bins is None else 'scores'}")
        if len(outcome) != len(where):
            raise UnfoldError(f"there are {len(where):,} energies for {len(outcome):,} events")
        shape = len(self.edges) + 1, len(self.outcomes)
        return np.bincount(np.ravel_multi_index((where, outcome), shape), minlength=np.prod(shape)).reshape(shape)[1:-1]

    def align(self, observed: Matrix | Mapping[Hashable, ByEvent]) -> Array:
        """Checked counts (bin, outcome). Named outcomes are matched, and those left out are 0."""
        return aligned_counts(observed, self.edges, self.outcomes)

    def describe(self) -> Description:
        """The simulation's size and acceptance in each bin."""
        return display.migration(self)


def _bin_of(energy: ByEvent, edges: Array, log10: bool) -> Array:
    """The number of edges at or below each reconstructed energy, compared in the energies' own precision."""
    as_log10(checks.numbers_of(energy, "energy", ndim=1), log10, "energy")
    return bin_numbers(scores_of(energy, "energy"), edges)


def cell_of(true_energy: ByEvent, cells: Array, log10: bool) -> Array:
    """Each event's cell of true energy, compared in the energies' own scale and precision."""
    true_energies = as_log10(checks.numbers_of(true_energy, "true_energy", ndim=1), log10, "true_energy")
    outside = (true_energies < cells[0] - ROUNDING) | (true_energies > cells[-1] + ROUNDING)
    if outside.any():
        stray, low, high = as_given(np.array([true_energies[outside][0], cells[0], cells[-1]]), log10)
        raise UnfoldError(f"a true energy of {stray:g} lies outside the thrown range, from {low:g} to {high:g}")
    return bin_numbers(scores_of(true_energy, "true_energy"), as_given(cells[1:-1], log10))


class _Labelled(NamedTuple):
    """The names of the classes and the outcomes, and each event's position among them."""

    classes: Names
    outcomes: Names
    true: Array
    outcome: Array
    bins: ScoreBins | None = None
    warnings: tuple[str, ...] = ()

    @classmethod
    def of(
        cls,
        events: int,
        true: ByEvent | None,
        predicted: ByEvent | None,
        scores: ByEvent | None,
        weights: Array | None,
        classes: GivenNames,
        bins: Bins,
        parts: int,
    ) -> Self:
        if predicted is not None and scores is not None:
            raise UnfoldError("give either predicted or scores, not both")
        if bins is not None and scores is None:
            raise UnfoldError("bins are for scores; the bins of energy are edges")
        if true is None:
            true = np.full(events, ALL)
        if classes is None:
            classes = labels.in_order(_names_used(true, "true"))
        classes = labels.names_of(classes, None, "classes")
        codes = counting.positions(true, classes, "true")
        if scores is not None:
            rule = ScoreBins.choose(scores_of(scores), codes, weights, bins, parts=parts)
            return cls(classes, rule.names, codes, rule.assign(scores_of(scores)), bins=rule)
        if predicted is None:
            if len(classes) > 1:
                raise UnfoldError("several classes need predicted or scores to tell them apart")
            return cls(classes, (ALL,), codes, np.zeros(events, int))
        warnings: tuple[str, ...]
        if len(classes) == 1:
            outcomes, warnings = labels.in_order(_names_used(predicted, "predicted")), ()
        else:
            overall = Response.from_labels(true=true, predicted=predicted, classes=classes, sampled="true")
            outcomes, warnings = overall.outcomes, overall.warnings
        return cls(classes, outcomes, codes, counting.positions(predicted, outcomes, "predicted"), warnings=warnings)


def _names_used(values: ByEvent, what: str) -> list[Hashable]:
    codes, names = counting.encode(values, what)
    return [names[i] for i in np.flatnonzero(np.bincount(codes))]
