"""Draws of every group's composition, all with the same Q.

A prior on each group would act once for each of them: on Q, and on every mean across groups. So there is one prior, on
the composition f of the summed counts, whose ordinary posterior gives f, Q and the outcomes' frequencies Q f. Given
those sums, the groups' shares of an outcome are Dirichlet in their counts. That gives each group's frequencies p, and
its composition is f + Q⁻¹ (p − Q f). This is linear in p and is not clipped, so it averages without bias.
"""

import numpy as np

from ..._support.types import Array
from .counts import GroupCounts

_NUMBERS_PER_CHUNK = 500_000
"""Draws are made in chunks of about this many Gamma variates, which bounds the memory."""


def share_shapes(counts: GroupCounts) -> Array:
    """The Dirichlet parameters (group, outcome) of the groups' shares. An outcome that nobody saw goes by size."""
    size = counts.effective.size
    return size + np.outer(size.sum(1) / size.sum(), np.maximum(1 - size.sum(0), 0))


def outcome_precisions(counts: GroupCounts) -> Array:
    """Each outcome's weight in least squares. All groups have the same, as weights of their own would bias them."""
    summed = counts.summed
    return 1 / (summed.weight * summed.sums + 1)


def contrasts(classes: int) -> Array:
    """Changes of composition (class, contrast) that keep its sum: from the last class to each other one."""
    return np.vstack([np.eye(classes - 1), -np.ones(classes - 1)])


def unfoldings(q: Array, measured: Array, precisions: Array) -> Array:
    """For draws of Q, the matrices (draw, class, outcome) that turn a change of frequencies into one of fractions.

    With more outcomes than classes this is least squares. Noise in Q would shrink its result, as noise in x flattens
    a regression line. So the normal equations pair each draw with its mirror image about the `measured` Q, in which
    the draw's noise offsets the test set's on average.
    """
    outcomes, classes = measured.shape
    if outcomes == classes:
        return np.linalg.inv(q)
    changes = contrasts(classes)
    instruments = ((2 * measured - q) @ changes).mT * precisions
    return changes @ np.linalg.solve(instruments @ q @ changes, instruments)


def draw_groups(rng: np.random.Generator, counts: GroupCounts, fractions: Array, q: Array, measured: Array) -> Array:
    """Draws (draw, group, class) for groups that all have events, from draws of the summed counts' posterior."""
    shapes, precisions = share_shapes(counts), outcome_precisions(counts)
    relative_weights = counts.effective.weight / counts.summed.weight
    draws = np.empty((len(fractions), len(shapes), fractions.shape[1]))
    step = max(1, _NUMBERS_PER_CHUNK // max(shapes.size, measured.size))
    for start in range(0, len(draws), step):
        chunk = slice(start, start + step)
        folded = np.matvec(q[chunk], fractions[chunk])[:, None]
        frequencies = rng.standard_gamma(shapes, (len(folded), *shapes.shape))
        frequencies *= folded / np.einsum("dga->da", frequencies)[:, None]
        frequencies *= relative_weights
        frequencies /= np.einsum("dga->dg", frequencies)[..., None]
        draws[chunk] = fractions[chunk, None] + (frequencies - folded) @ unfoldings(q[chunk], measured, precisions).mT
    return draws


def reversed_share(q: Array, measured: Array, precisions: Array) -> float:
    """The share of the draws of Q that lie beyond a singular matrix, as seen from the measured one."""
    changes = contrasts(measured.shape[1])
    products = ((measured @ changes).T * precisions) @ q @ changes
    return float((np.linalg.slogdet(products).sign <= 0).mean())
