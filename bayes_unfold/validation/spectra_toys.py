"""Pseudo-experiments for spectra: the truth, and the data and the simulation that are drawn from it."""

from collections.abc import Callable, Hashable, Mapping
from dataclasses import replace
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike

from .._support import checks, labels
from .._support.errors import UnfoldError
from .._support.types import Array
from ..spectra.closed_forms.wide_bins import expected_counts
from ..spectra.energy import ROUNDING
from ..spectra.migration import Migration
from ..spectra.posterior import Spectra

type Density = Callable[[Array], ArrayLike | Mapping[Hashable, ArrayLike]]
"""From log10 energies to dΦ/dlog10 E, shaped (energy, class) or named by class."""

_NODES, _WEIGHTS = np.polynomial.legendre.leggauss(2)


class Truth(NamedTuple):
    """The true flux (bin, class), and the counts (energy bin, outcome) that it gives for an exposure of 1."""

    flux: Array
    counts: Array

    @classmethod
    def of(cls, migration: Migration, truth: Density | Spectra, logs: Array) -> Self:
        """Integrate over the pieces into which the log10 edges `logs` cut the migration's cells."""
        cells = migration.cell_edges
        breaks = np.union1d(cells, logs.clip(cells[0], cells[-1]))
        middles, half_widths = (breaks[1:] + breaks[:-1]) / 2, np.diff(breaks)[:, None] / 2
        energies = (middles[:, None] + half_widths * _NODES).ravel()
        pieces = _density(migration, truth, energies) * (half_widths * _WEIGHTS).reshape(-1, 1)

        def summed(edges: Array) -> Array:
            return ((edges[:-1, None] <= energies) & (energies < edges[1:, None])) @ pieces

        counts = expected_counts(migration, summed(cells).T / np.diff(cells))
        if not counts.any():
            raise UnfoldError("these true spectra give no events in the data's bins")
        return cls(summed(logs), counts)


def _density(migration: Migration, truth: Density | Spectra, energies: Array) -> Array:
    """The checked dΦ/dlog10 E (energy, class)."""
    given: Any
    if isinstance(truth, Spectra):
        given = _median_density(truth, energies)
    elif callable(truth):
        given = truth(energies.copy())
    else:
        raise UnfoldError(f"truth must be a Spectra or a function of log10 energy, not {type(truth).__name__}")
    classes = migration.classes
    if hasattr(given, "columns"):
        given = {name: given[name] for name in given.columns}
    if isinstance(given, Mapping):
        by_position = dict(zip(labels.positions(given, classes, "truth"), given.values(), strict=True))
        if missing := [name for b, name in enumerate(classes) if b not in by_position]:
            raise UnfoldError(f"truth has no spectrum for {labels.listed(missing)}")
        density = checks.numbers_of([by_position[b] for b in range(len(classes))], "truth").T
    else:
        density = checks.numbers_of(given, "truth")
    if density.ndim == len(classes) == 1:
        density = density[:, None]
    if density.shape != (len(energies), len(classes)):
        raise UnfoldError(
            f"truth must give a row for each energy and a column for each class, {len(energies), len(classes)}, "
            f"not {density.shape}"
        )
    axes = ("log10 energy", energies.round(3).tolist()), ("class", classes)
    checks.cells(density, "truth", *axes, most=checks.MAX_MAGNITUDE)
    return density


def _median_density(spectra: Spectra, energies: Array) -> dict[Hashable, Array]:
    spline = spectra.problem.spline
    if energies[0] < spline.low - ROUNDING or energies[-1] > spline.high + ROUNDING:
        raise UnfoldError("the migration is thrown over a wider range than the Spectra that is to be the truth")
    return {
        name: np.median(spline.density(spectra.coefficients[:, :, b], energies), axis=(0, 1)) / spectra.exposure
        for b, name in enumerate(spectra.classes)
    }


def redrawn(migration: Migration, rng: np.random.Generator) -> Migration:
    """Another simulation of the same size: each cell holds a Poisson number of events of its own typical weight."""
    filled = migration.sums > 0
    weights = migration.squares[filled] / migration.sums[filled]
    sums, squares = np.zeros((2, *filled.shape))
    sums[filled] = weights * rng.poisson(migration.sums[filled] / weights)
    squares[filled] = weights * sums[filled]
    if not (sums.any((1, 2, 3)).all() and sums.any((0, 1, 3)).all()):
        raise UnfoldError("the toy's simulation has no event of some class, or in some energy bin")
    return replace(migration, sums=sums, squares=squares)
