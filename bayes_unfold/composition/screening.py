"""Which empty test cells lie too far from a class's own outcomes to hide a leak.

Where classes form a sequence, as bins of energy do, the lowest may outnumber the highest a thousandfold. One unseen
event of the lowest in the highest's outcome would then swamp the error. But the test set shows that classes in between
already fail to reach that outcome. A response has no coordinates, so "between" is read from how its columns overlap.
"""

import numpy as np

from .._support.types import Array
from ..response.cells import Cells

_MOST_UNSCREENED_CLASSES = 7
"""A rare class and a handful of mass groups are too few to show a sequence, so any of them may leak anywhere."""
_OVERLAPS = (0.5, 0.3, 0.1, 0.03)
"""Classes are neighbours if their Bhattacharyya overlap is above one of these. Wider bins overlap less."""


def screened(cells: Cells) -> Array:
    """The cells (..., outcome, class) whose class is linked to the outcome only through others that do not reach it.

    Such a class is no neighbour of any class that reaches the outcome, but a chain of neighbours leads to one. A
    class that no chain links to the outcome is not screened: nothing shows how far away it is.
    """
    found = np.zeros(cells.size.shape, bool)
    if found.shape[-1] <= _MOST_UNSCREENED_CLASSES or cells.size.all():
        return found
    roots, reaches = np.sqrt(cells.matrix, dtype=np.float32), (cells.size > 0).astype(np.float32)
    overlap = roots.mT @ roots
    for least in _OVERLAPS:
        neighbours = overlap > least
        chained = _chained(neighbours)
        if (chained != neighbours).any():
            found |= (reaches @ chained > 0) & (reaches @ neighbours == 0)
    return found


def _chained(neighbours: Array) -> Array:
    """Which pairs of classes (..., class, class) a chain of neighbours joins."""
    from scipy import sparse

    # All the problems make one graph, in which each has its own range of nodes.
    classes = neighbours.shape[-1]
    nodes = neighbours.size // classes
    first, second = np.nonzero(neighbours.reshape(nodes, classes))
    graph = sparse.coo_array((np.ones(len(first)), (first, first - first % classes + second)), shape=(nodes, nodes))
    groups = sparse.csgraph.connected_components(graph, directed=False)[1].reshape(neighbours.shape[:-1])
    return groups[..., :, None] == groups[..., None, :]
