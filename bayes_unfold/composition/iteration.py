"""D'Agostini's iteration, and the exact derivatives of its result."""

import numpy as np

from .._support.types import Array
from ..response.cells import Cells
from . import linear


def iterate(cells: Cells, observed: Array, start: Array, steps: int) -> tuple[Array, Array, Array]:
    """Fractions after `steps` steps, with the data's and the test set's covariance."""
    q = cells.matrix
    frequencies = observed / observed.sum(-1, keepdims=True)
    classes = q.shape[-1]
    fractions = np.broadcast_to(start, (*frequencies.shape[:-1], classes))
    history = []
    for _ in range(steps):
        folded = np.maximum(np.matvec(q, fractions), 1e-150)
        history.append((fractions, folded))
        fractions = fractions * np.vecmat(frequencies / folded, q)

    # Carry the derivative of the result backwards through the steps.
    by_fractions = np.broadcast_to(np.eye(classes), (*fractions.shape, classes))
    by_frequencies, by_q = np.zeros((*fractions.shape, q.shape[-2])), np.zeros((*fractions.shape, *q.shape[-2:]))
    for before, folded in reversed(history):
        ratio = frequencies / folded
        by_gain = by_fractions * before[..., None, :]
        by_ratio = by_gain @ q.mT / folded[..., None, :]
        by_folded = -by_ratio * ratio[..., None, :]
        by_frequencies += by_ratio
        by_q += by_gain[..., None, :] * ratio[..., None, :, None] + by_folded[..., None] * before[..., None, None, :]
        by_fractions = by_fractions * np.vecmat(ratio, q)[..., None, :] + by_folded @ q

    by_q -= (by_q * q[..., None, :, :]).sum(-2, keepdims=True)  # columns of Q keep their sum
    spread = np.sqrt(linear.size_variances(cells, fractions)) * cells.weight / cells.totals[..., None, :]
    by_cell = (by_q * spread[..., None, :, :]).reshape(*fractions.shape, -1)
    return fractions, linear.data_covariance(by_frequencies, fractions, observed), by_cell @ by_cell.mT
