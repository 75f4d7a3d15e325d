"""The joint likelihood of data and test set, maximised over non-negative class scales."""

from typing import NamedTuple

import numpy as np

from .._support.errors import ConvergenceError
from .._support.numerics import SINGULAR
from .._support.types import Array
from ..response.cells import Cells
from .tilt import profile

_OTHERS_AT_START = 1e-3
_SLACKS = (1e-1, 1e-3, 1e-5, 1e-7)


class Peak(NamedTuple):
    """A maximum. A class's expected count is its scale times its column of `cells`, summed."""

    scales: Array
    tilt: Array
    cells: Array
    deviance: float
    gradient: Array
    information: Array
    converged: bool

    def precision(self, barrier: Array) -> Array:
        """Of the scales, with the barrier's share."""
        return self.information + np.diag(barrier / self.scales**2)

    def log_mass(self, barrier: Array) -> float:
        """Laplace's estimate of the integral around this peak over the logarithms of the scales, up to a constant."""
        log_determinant = np.linalg.slogdet(self.precision(barrier) * self.scales * self.scales[:, None]).logabsdet
        return float(barrier @ np.log(self.scales) - (self.deviance + log_determinant) / 2)


def peaks(shape: Array, weight: Array, observed: Array, barrier: Array) -> list[Peak]:
    """The distinct maxima that `climb` finds.

    Where the data contradict the test set, each class that could take the unexplained events may have a maximum of its
    own, so each in turn is given all the events as a start. A good fit leaves no deep valley to hide another.
    """
    found = [climb(shape, weight, observed, barrier)]
    outcomes, classes = shape.shape
    if found[0].deviance < outcomes + 2 * np.sqrt(2 * outcomes):  # two deviations above the mean of χ²
        return found
    alone = (observed.sum() + barrier) / (shape * weight).sum(0)
    for b in range(classes):
        peak = climb(shape, weight, observed, barrier, alone * np.where(np.arange(classes) == b, 1, _OTHERS_AT_START))
        if peak.converged and all(_apart(peak, other, barrier) for other in found):
            found.append(peak)
    return found


def _apart(peak: Peak, other: Peak, barrier: Array) -> bool:
    """Whether two peaks are more than a standard deviation apart."""
    gap = peak.scales - other.scales
    return bool(gap @ other.precision(barrier) @ gap > 1)


def climb(shape: Array, weight: Array, observed: Array, barrier: Array, start: Array | None = None) -> Peak:
    """Maximise the profile likelihood times Π scale^barrier, by Newton steps that stay inside the bounds."""
    weight = np.where(shape > 0, weight, 0.0)
    scales = _rough_scales(shape * weight, observed) if start is None else start
    tilt = np.zeros(len(observed))
    value, gradient, root, bend = profile(shape, weight, observed, scales, tilt)
    converged = False
    for _ in range(2000):  # a handful, except when crawling past a saddle
        slope = gradient - barrier / scales
        # Where a class presses on zero, its gradient sets the curvature: one step then lands on the barrier.
        hessian = root.T @ root + np.diag(np.maximum(barrier / scales, gradient) / scales)
        step = _newton_step(hessian, bend, slope)
        gain = float(-slope @ step)
        if converged := gain < 1e-9 + 1e-13 * abs(value):
            break
        for length in 0.5 ** np.arange(40):
            trial = np.maximum(scales + length * step, 0.01 * scales)
            found = profile(shape, weight, observed, trial, tilt)
            if found[0] - value < barrier @ np.log(trial / scales):
                scales, (value, gradient, root, bend) = trial, found
                break
        else:  # rounding hides whatever is left to gain
            converged = gain < 1e-2 + 1e-6 * abs(value)
            profile(shape, weight, observed, scales, tilt)
            break
    cells = shape / (1 + tilt[:, None] * scales * weight)
    return Peak(scales, tilt, cells, max(2 * value, 0.0), gradient, root.T @ root, converged)


def _newton_step(hessian: Array, bend: Array, slope: Array) -> Array:
    """Uses the full Hessian where it is positive definite, and its Gauss-Newton part elsewhere."""
    unit = np.diag(hessian) ** -0.5
    scaled = hessian * unit * unit[:, None] + 1e-13 * np.eye(len(unit))
    full = scaled - np.diag(bend * unit**2)
    try:
        np.linalg.cholesky(full)
    except np.linalg.LinAlgError:
        full = scaled
    return -unit * np.linalg.solve(full, unit * slope)


def _rough_scales(sums: Array, observed: Array) -> Array:
    totals = sums.sum(0)
    share = sums / totals
    return (observed @ (share / np.maximum(share.sum(1, keepdims=True), 1e-300)) + 0.5) / totals


class Maximum(NamedTuple):
    fractions: Array
    deviance: float
    degrees_of_freedom: int


def maximise(cells: Cells, observed: Array) -> Maximum:
    """Maximum likelihood on the simplex.

    The barrier shrinks to nothing, and so does a pseudo-count that lets empty cells take events if the data insist.
    The degrees of freedom are counted given the classes that end at zero.
    """

    def problem(slack: float) -> tuple[Array, Array, Array, Array]:
        shape = cells.shapes(np.where(cells.size > 0, 0, max(slack, 1e-5)), observed.sum())
        return shape, cells.weight, observed, np.full(shape.shape[1], slack)

    found = peaks(*problem(_SLACKS[0]))
    for slack in _SLACKS[1:]:
        found = [climb(*problem(slack), peak.scales) for peak in found]
    peak = min(found, key=lambda peak: (not peak.converged, peak.deviance))
    if not peak.converged:
        raise ConvergenceError("the likelihood fit did not converge; the response may not describe the data at all")
    present = peak.scales**2 * np.diag(peak.information) > 1e-5
    present &= peak.gradient < 1e-2 * np.sqrt(np.diag(peak.information))
    counts = peak.scales * (peak.cells * cells.weight).sum(0)
    present[counts.argmax()] = True
    counts *= present
    used = (cells.size.sum(1) + observed > 0).sum()
    rank = np.linalg.matrix_rank(cells.matrix[:, present], tol=SINGULAR)
    return Maximum(counts / counts.sum(), peak.deviance, int(used - rank))
