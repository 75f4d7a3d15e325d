"""Checks that a simulation agrees with what it says was thrown, and reaches far enough to describe the data's bins."""

from typing import TYPE_CHECKING

import numpy as np

from .._support.errors import UnfoldError
from .._support.types import Array
from .energy import as_given

if TYPE_CHECKING:
    from .migration import Migration

_ACCEPTANCE_WINDOW = 10
"""Cells that are pooled to compare the selected showers with the thrown ones."""
_ACCEPTANCE_SIGMAS = 5
_WELL_MEASURED_EVENTS = 25
_MOST_FALL = 3
"""The factor by which the acceptance and the typical weight may both fall from the acceptance's peak."""

_BOUNDARY_CELLS = 3
"""The showers just beyond a thrown range would add about as much as those in this many cells just within it."""
_MOST_MISSING = 0.01
"""The share of a data bin that showers which were not thrown may supply."""


def check_acceptance(migration: "Migration", sums: Array, squares: Array) -> None:
    """Refuse more selected showers than thrown ones. `sums` and `squares` are (class, cell), over all bins."""
    starts = np.arange(0, sums.shape[1], _ACCEPTANCE_WINDOW)
    for b, name in enumerate(migration.classes):
        if len(outside := np.flatnonzero((squares[b] > 0) & (migration.thrown[b] == 0))):
            energy = as_given(migration.cell_edges[outside[0]], migration.log10)
            raise UnfoldError(f"events of {name!r} have true energies near {energy:g}, outside its thrown range")
        selected, variance, thrown = (np.add.reduceat(x[b], starts) for x in (sums, squares, migration.thrown))
        if len(excess := np.flatnonzero(selected - thrown > _ACCEPTANCE_SIGMAS * np.sqrt(variance))):
            i = excess[0]
            energy = as_given(migration.cell_edges[starts[i]], migration.log10)
            raise UnfoldError(
                f"near a true energy of {energy:g}, {selected[i]:.4g} events of {name!r} are selected but only "
                f"{thrown[i]:.4g} were thrown. Check the thrown number and index, and that it sums the same weights"
            )


def check_weights(migration: "Migration", sums: Array, squares: Array) -> None:
    """Refuse events that were weighted to a falling spectrum which the thrown showers were not.

    The sign is an acceptance that falls with energy, just as the typical weight does.
    """
    starts = np.arange(0, sums.shape[1], _ACCEPTANCE_WINDOW)
    selected, variance, thrown = (np.add.reduceat(x.sum(0), starts) for x in (sums, squares, migration.thrown))
    well_measured = np.flatnonzero(selected**2 > _WELL_MEASURED_EVENTS * variance)
    if not len(well_measured):
        return
    acceptance, weight = (
        top[well_measured] / bottom[well_measured] for top, bottom in ((selected, thrown), (variance, selected))
    )
    peak = acceptance.argmax()
    if min(acceptance[peak] / acceptance[-1], weight[peak] / weight[-1]) > _MOST_FALL:
        raise UnfoldError(
            "the weights fall with energy, and the acceptance with them, as if the events were weighted to a physical "
            "spectrum. Leave such weights out, since the unfolding reweights the simulation itself"
        )


def check_feeding(migration: "Migration", sums: Array, squares: Array) -> None:
    """Refuse data bins that showers from beyond the thrown range would feed.

    `sums` and `squares` are (bin, class, cell), and start with the events below the data's bins and end with those
    above.
    """
    if len(empty := np.flatnonzero(migration.sums.sum((1, 2, 3)) <= 0)):
        raise UnfoldError(
            f"no simulated event is reconstructed in the bin {migration.bin_names[empty[0]]}; leave it out of edges"
        )
    weights = migration.typical_weights
    for b, name in enumerate(migration.classes):
        expected, variance = sums[:, b] * weights[b], squares[:, b] * weights[b] ** 2
        thrown = np.flatnonzero(migration.thrown[b])
        for side, order, end in (("below", 1, thrown[0]), ("above", -1, thrown[-1] + 1)):
            boundary = thrown[::order][:_BOUNDARY_CELLS]
            starved = _starved(expected[::order], variance[::order], boundary)[::order][1:-1]
            if starved.any():
                bins = np.array(migration.bin_names)[starved]
                raise UnfoldError(
                    f"showers of {name!r} from {side} the thrown range, which ends at "
                    f"{as_given(migration.cell_edges[end], migration.log10):g}, would be reconstructed in the "
                    f"{'bins' if len(bins) > 1 else 'bin'} {', '.join(bins)}. Leave those out of edges, or throw a "
                    "wider range"
                )


def _starved(expected: Array, variance: Array, boundary: Array) -> Array:
    """Which bins lack showers from beyond the boundary cells. The bins are ordered from that side inwards.

    Showers beyond the boundary land where those at the boundary do, or further out. So a bin is judged by the
    boundary's showers in it and further in, taken two sigma low so that one stray event refuses nothing.
    """
    landing, noise = (np.cumsum(x[::-1, boundary].sum(1))[::-1] for x in (expected, variance))
    return landing - 2 * np.sqrt(noise) > _MOST_MISSING * expected.sum(1)
