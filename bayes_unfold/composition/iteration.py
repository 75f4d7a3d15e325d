"""D'Agostini's iteration, and the exact derivatives of its result."""

from typing import NamedTuple

import numpy as np

from .._support import checks
from .._support.arguments import checked
from .._support.types import Array, ByName
from ..response.cells import Cells
from ..response.response import Response
from . import linear, screening
from .estimate import Estimate

MOST_STEPS = 10_000
_LEAST_FOLDED = 1e-150
"""A floor on predicted frequencies, whose square is still a floating-point number."""


@checked
def dagostini(response: Response, observed: ByName, steps: int, *, start: ByName | None = None) -> Estimate:
    """D'Agostini's iteration, with errors propagated through every step.

    Stopping early pulls the result towards `start`, and the errors do not include that bias.

    Parameters
    ----------
    response : Response
        How the classifier treated the test set.
    observed : array_like or mapping
        The number of data events in each outcome, in the response's order or by name.
    steps : int
        The number of iterations.
    start : array_like or mapping, optional
        The composition to start from. The default is equal shares.

    Returns
    -------
    Estimate
        The fractions, with errors from the data and from the test set.

    Examples
    --------
    >>> import bayes_unfold as bu
    >>> response = bu.Response.from_counts([[800, 100], [200, 900]], rows="predicted", classes=["p", "Fe"])
    >>> bu.dagostini(response, [3100, 6900], steps=100).fractions.round(3)
    array([0.3, 0.7])
    """
    response.require_sampled_by_class("D'Agostini's iteration")
    counts = response.align(observed)
    steps = checks.whole(steps, "steps", 1, MOST_STEPS)
    first = response.composition(np.ones(len(response.classes)) if start is None else start)
    found = iterate(response.cells, counts, first, steps)
    bias = "The errors leave out the pull towards the starting composition; validate measures it."
    return Estimate(
        method=f"D'Agostini, {steps} steps",
        classes=response.classes,
        events=counts.sum(),
        fractions=found.fractions,
        data_covariance=found.data_covariance,
        test_covariance=found.test_covariance,
        warnings=(*response.warnings, bias),
    )


class Iterated(NamedTuple):
    """The fractions after the last step, with their first-order covariances."""

    fractions: Array
    data_covariance: Array
    test_covariance: Array


def iterate(cells: Cells, observed: Array, start: Array, steps: int) -> Iterated:
    """Fractions after `steps` steps, with the data's and the test set's covariance."""
    found = differentiate(cells.matrix, observed / observed.sum(-1, keepdims=True), start, steps)
    fractions = found.fractions
    # Stopped early, the result has a derivative of its own for each cell, so `linear.test_covariance` does not apply.
    variances = linear.size_variances(cells, fractions, screening.screened(cells))
    spread = np.sqrt(variances) * cells.weight / cells.totals[..., None, :]
    by_cell = (found.by_q * spread[..., None, :, :]).reshape(*fractions.shape, -1)
    from_data = linear.data_covariance(found.by_frequencies, fractions, linear.frequency_variances(observed))
    return Iterated(fractions, data_covariance=from_data, test_covariance=by_cell @ by_cell.mT)


class Derivatives(NamedTuple):
    """The fractions after the last step. `by_x` is their derivative with respect to x, whose axes come last.

    `by_q` is for a cell whose column is then scaled back to a sum of 1.
    """

    fractions: Array
    by_frequencies: Array
    by_q: Array
    by_start: Array


def differentiate(q: Array, frequencies: Array, start: Array, steps: int) -> Derivatives:
    """Take the steps, and then carry the derivative of the result backwards through them."""
    classes = q.shape[-1]
    fractions = np.broadcast_to(start, (*frequencies.shape[:-1], classes))
    history = []
    for _ in range(steps):
        folded = np.maximum(np.matvec(q, fractions), _LEAST_FOLDED)
        history.append((fractions, folded))
        fractions = fractions * np.vecmat(frequencies / folded, q)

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
    by_q -= (by_q * q[..., None, :, :]).sum(-2, keepdims=True)
    return Derivatives(fractions, by_frequencies=by_frequencies, by_q=by_q, by_start=by_fractions)
