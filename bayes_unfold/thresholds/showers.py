"""The signal's simulated showers by true energy, so that they can be reweighted to any spectrum."""

from dataclasses import dataclass, field
from typing import NamedTuple, Self

import numpy as np

from .._support import checks, labels
from .._support.display import Description, Result, Table
from .._support.errors import UnfoldError
from .._support.types import Array, ByEvent, GivenNames, Names
from ..response import counting
from ..response.binning import bin_names
from ..spectra import reach
from ..spectra.energy import as_given
from ..spectra.migration import Migration, cell_of
from ..spectra.thrown import Ranges, cell_edges, in_cells
from .edges import bins_of, checked_edges
from .spectrum import Spectrum

_SIGNAL = "the signal"


class Selected(NamedTuple):
    """The signal events in each outcome of one bin, for an exposure of 1, and their Monte Carlo variances."""

    events: Array
    variances: Array


@dataclass(frozen=True, eq=False, repr=False)
class SignalShowers(Result):
    """The signal's selected simulated events, tallied by what was reconstructed and by true energy.

    Build one with `from_events`, and give it to a `DataSet`. Unlike a `Migration`, it allows an open last bin, and
    bins that showers from beyond the thrown range would feed: leaving those showers out only weakens a limit.

    Attributes
    ----------
    outcomes : tuple
        The predicted classes or score bins.
    edges : ndarray
        The edges of reconstructed energy, as they were given.
    log10 : bool
        Whether energies are given as logarithms.
    cell_edges : ndarray
        The fine grid of log10 true energy.
    sums, squares : ndarray
        Summed weights and squared weights within `edges`, shaped (bin, outcome, cell).
    thrown : ndarray
        The showers thrown in each cell.

    Examples
    --------
    >>> import bayes_unfold as bu
    >>> thrown = bu.Thrown(events=1000, index=1, low=18, high=20)
    >>> showers = bu.SignalShowers.from_events(
    ...     true_energy=[19.1], energy=[18.8], predicted=["photon"], edges=[18.5, 19, 20], thrown=thrown
    ... )
    >>> showers.sums.shape
    (2, 1, 100)
    """

    made_by = "SignalShowers.from_events"

    outcomes: Names
    edges: Array
    log10: bool
    cell_edges: Array = field(repr=False)
    sums: Array = field(repr=False)
    squares: Array = field(repr=False)
    thrown: Array = field(repr=False)
    warnings: tuple[str, ...] = ()

    @classmethod
    def from_events(
        cls,
        *,
        true_energy: ByEvent,
        energy: ByEvent,
        predicted: ByEvent,
        edges: ByEvent,
        thrown: Ranges,
        weights: ByEvent | None = None,
        log10: bool = True,
    ) -> Self:
        """From each selected signal event, including those that are reconstructed outside `edges`.

        Parameters
        ----------
        true_energy, energy : array_like
            Each event's true and reconstructed energy.
        predicted : array_like
            Each event's outcome, named as in the responses.
        edges : array_like
            The data set's bins of reconstructed energy.
        thrown : Thrown or list of Thrown
            The signal's showers before selection.
        weights : array_like, optional
            How many of the thrown showers each event stands for. Do not weight to a physical spectrum.
        log10 : bool
            Whether all of these energies are logarithms.

        Returns
        -------
        SignalShowers

        Examples
        --------
        >>> import bayes_unfold as bu
        >>> thrown = bu.Thrown(events=1000, index=1, low=18, high=20)
        >>> bu.SignalShowers.from_events(
        ...     true_energy=[19.1, 19.9], energy=[18.8, 19.6], predicted=["yes", "no"], edges=[18.5, 20], thrown=thrown
        ... ).outcomes
        ('no', 'yes')
        """
        edges, cells = checked_edges(edges, checks.flag(log10, "log10")), cell_edges(thrown, log10)
        cell, energy_bin = cell_of(true_energy, cells, log10), bins_of(energy, edges, log10, "energy")
        codes, names = counting.encode(predicted, "predicted")
        if not len(cell) == len(energy_bin) == len(codes):
            raise UnfoldError(f"energy and predicted must have a value for each of the {len(cell):,} true energies")
        weights = counting.event_weights(weights, len(cell))
        shape = len(edges) + 1, len(names), len(cells) - 1
        checks.migration_size(shape)
        flat = np.ravel_multi_index((energy_bin, codes, cell), shape)
        sums = np.bincount(flat, weights, np.prod(shape)).reshape(shape)
        squares = sums if weights is None else np.bincount(flat, weights**2, np.prod(shape)).reshape(shape)
        outcomes = labels.in_order(names[code] for code in np.unique(codes))
        rows = [names.index(name) for name in outcomes]
        return cls.from_table(sums[:, rows], squares[:, rows], outcomes, edges, thrown, log10)

    @staticmethod
    def cells(thrown: Ranges, log10: bool = True) -> Array:
        """The edges of true energy on which `from_table` wants the events, as logarithms if `log10`."""
        return as_given(cell_edges(thrown, log10), log10)

    @classmethod
    def from_table(
        cls, sums: Array, squares: Array, outcomes: GivenNames, edges: ByEvent, thrown: Ranges, log10: bool = True
    ) -> Self:
        """From events tallied by (bin, outcome, cell), on the grid of `cells`.

        The first bin holds the events reconstructed below `edges`, and the last those above.
        """
        edges, cells = checked_edges(edges, checks.flag(log10, "log10")), cell_edges(thrown, log10)
        outcomes = labels.names_of(outcomes, None, "outcomes")
        sums, squares = checks.numbers_of(sums, "sums"), checks.numbers_of(squares, "squares")
        shape = len(edges) + 1, len(outcomes), len(cells) - 1
        if not sums.shape == squares.shape == shape:
            raise UnfoldError(f"sums and squares must be shaped (bin, outcome, cell) = {shape}, not {sums.shape}")
        axes = ("bin", range(shape[0])), ("outcome", outcomes), ("cell", range(shape[2]))
        checks.cells(sums, "the signal's summed weights", *axes, most=checks.MAX_MAGNITUDE)
        checks.cells(squares, "the signal's squared weights", *axes)
        if ((sums > 0) & (squares == 0)).any():
            raise UnfoldError("the signal's squared weights are 0 where its weights are not; rescale them and thrown")
        if not sums[1:-1].any():
            raise UnfoldError("no simulated event of the signal is reconstructed within edges")
        counts = in_cells(thrown, (_SIGNAL,), log10)
        one_class = sums[1:-1, :, None], squares[1:-1, :, None]
        migration = Migration((_SIGNAL,), outcomes, edges, log10, cells, *one_class, counts)
        for check in (reach.check_acceptance, reach.check_weights):
            check(migration, sums.sum((0, 1))[None], squares.sum((0, 1))[None])
        return cls(outcomes, edges, log10, cells, sums[1:-1], squares[1:-1], counts[0])

    def selected(self, energy_bin: int, spectrum: Spectrum) -> Selected:
        """What this spectrum gives in a bin of reconstructed energy. Energies that were not thrown give nothing."""
        weights = spectrum.between(self.cell_edges[:-1], self.cell_edges[1:]) / self.thrown
        return Selected(self.sums[energy_bin] @ weights, self.squares[energy_bin] @ weights**2)

    def describe(self) -> Description:
        """The simulated events in each bin and outcome."""
        rows = [[name, *sums] for name, sums in zip(bin_names(self.edges), self.sums.sum(2).tolist(), strict=True)]
        return Description([Table("Simulated signal events", ["reconstructed energy", *self.outcomes], rows)])
