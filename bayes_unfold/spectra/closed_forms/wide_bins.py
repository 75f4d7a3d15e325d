"""The migration as one matrix on wide bins of true energy, which needs a spectrum to be assumed within each bin."""

import math
from typing import NamedTuple, Self

import numpy as np
from scipy import special

from ..._support import labels
from ..._support.errors import SingularResponseError, UnfoldError
from ..._support.types import Array
from ...response.binning import bin_names
from ..energy import ROUNDING, as_given, as_log10
from ..folding import Folding
from ..migration import Migration

_LEAST_PADDING_WIDTH = 0.2
"""Bins that the caller did not ask for are about this wide in log10 energy, or as wide as the data's."""
_MOST_DERIVATIVES = 50_000_000
"""Of each unknown by each cell of the matrix. More would take gigabytes."""


class WideBins(NamedTuple):
    """The unknowns are the particles arriving in each (wide bin, class), over the whole thrown range.

    `matrix` (count, unknown) takes them to the counts' means, and `variances` is the simulation's variance of each of
    its cells. Unknowns and counts that no simulated event joins are left out: `reached` marks the counts that stay.
    `assumed` is the assumed spectrum's value for each unknown, in any unit. The caller's flux (bin, class), flattened,
    is `to_asked @ unknowns`.
    """

    matrix: Array
    variances: Array
    reached: Array
    assumed: Array
    to_asked: Array

    @classmethod
    def of(cls, migration: Migration, logs: Array, index: float, *, free_ends: bool = True) -> Self:
        """For the caller's log10 edges, with E^−index assumed within each bin.

        The rest of the thrown range gets bins of its own. Without `free_ends`, the energies beyond the data join the
        nearest bin instead, so that they follow it by the assumed spectrum.
        """
        edges, cells = _padded(migration, logs, free_ends), migration.cell_edges
        in_cells = _power_law(edges, cells, index)
        assumed = in_cells.sum(1)
        density = in_cells / assumed[:, None] / np.diff(cells)
        # A cell that an edge cuts gives each side its share of the events, and so of their variance.
        cell_shares = (in_cells / in_cells.sum(0)).clip(min=1e-300)

        classes = len(migration.classes)
        to_mean = (migration.sums * migration.weights_per_density).reshape(-1, classes, len(cells) - 1)
        matrix = (to_mean @ density.T).mT.reshape(len(to_mean), -1)
        variances = (Folding.of(migration).to_variance @ (density**2 / cell_shares).T).mT.reshape(matrix.shape)
        to_asked = np.kron(_power_law(logs, edges, index) / assumed, np.eye(classes))

        reached, seen = matrix.any(1), matrix.any(0)
        if (unseen := to_asked[:, ~seen].any(1)).any():
            raise SingularResponseError(
                f"no simulated event of {cell_names(migration, logs, unseen)} reaches the data; leave it out of edges"
            )
        if seen.sum() ** 2 * reached.sum() > _MOST_DERIVATIVES:
            raise UnfoldError(f"{seen.sum():,} fluxes from {reached.sum():,} counts are too many; use wider bins")
        kept = np.ix_(reached, seen)
        return cls(matrix[kept], variances[kept], reached, np.repeat(assumed, classes)[seen], to_asked[:, seen])


def expected_counts(migration: Migration, density: Array) -> Array:
    """The counts (bin, outcome) that dN/dlog10 E (class, cell) gives, if the simulation's tally is the exact truth."""
    return np.tensordot(migration.sums, migration.weights_per_density * density)


def cell_names(migration: Migration, logs: Array, chosen: Array) -> str:
    """The chosen cells of a flux (bin, class), in words."""
    bins = bin_names(as_given(logs, migration.log10))
    names = [f"{name} in {bin_name}" for bin_name in bins for name in migration.classes]
    return labels.listed([names[i] for i in np.flatnonzero(chosen)])


def _padded(migration: Migration, logs: Array, free_ends: bool) -> Array:
    """The caller's edges, more across the rest of the range that the data measure, and the ends of the thrown range."""
    width = max(_LEAST_PADDING_WIDTH, np.median(np.diff(as_log10(migration.edges, migration.log10, "edges"))))
    (low, high), (first, last) = migration.sensitive_range, migration.cell_edges[[0, -1]]
    below = np.linspace(low, logs[0], max(round((logs[0] - low) / width), 0), endpoint=False)
    above = np.linspace(high, logs[-1], max(round((high - logs[-1]) / width), 0), endpoint=False)[::-1]
    inner = np.concatenate([below, logs, above])
    if not free_ends:
        inner = inner[1:-1]
    return np.concatenate([[first], inner[(inner > first + ROUNDING) & (inner < last - ROUNDING)], [last]])


def _power_law(rows: Array, columns: Array, index: float) -> Array:
    """The integral of E^−index over the overlap of each bin of `rows` with each of `columns`, in a fixed unit.

    `columns` must start where the thrown range does.
    """
    start, stop = np.maximum.outer(rows[:-1], columns[:-1]), np.minimum.outer(rows[1:], columns[1:])
    overlap, slope = stop - start, (1 - index) * math.log(10)
    overlap[overlap < ROUNDING / 10] = 0
    return np.exp(slope * (start - columns[0])) * overlap * special.exprel(slope * overlap)
