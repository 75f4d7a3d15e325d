"""The joint likelihood of data and test set, maximised over non-negative class scales."""

from typing import NamedTuple

import numpy as np
from scipy.linalg import lapack

from .._support.types import Array
from .tilt import Profile, profile

_OTHERS_AT_START = 1e-3
"""When one class is given all the events as a start, the others get this share."""
_MOST_NEWTON_STEPS = 2000
"""A climb takes a handful, except when it crawls past a saddle."""
_STEP_LENGTHS = 0.5 ** np.arange(40)
_RIDGE = 1e-13
"""The Hessian's diagonal is raised by this share, which keeps that of a singular response invertible."""
_MOST_SHRINKAGE = 0.01
"""A step takes a scale down to this share of its value at most, which keeps it positive."""


class Problem(NamedTuple):
    """The profile likelihood of Gamma cells and Poisson data, as in `Target`, times Π scale^barrier."""

    shape: Array
    weight: Array
    observed: Array
    barrier: Array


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


def peaks(problem: Problem) -> list[Peak]:
    """The distinct maxima that `climb` finds.

    Where the data contradict the test set, each class that could take the unexplained events may have a maximum of its
    own, so each in turn is given all the events as a start. A good fit leaves no deep valley to hide another.
    """
    shape, weight, observed, barrier = problem
    found = [climb(problem)]
    outcomes, classes = shape.shape
    if found[0].deviance < outcomes + 2 * np.sqrt(2 * outcomes):  # two deviations above the mean of χ²
        return found
    alone = (observed.sum() + barrier) / (shape * weight).sum(0)
    for b in range(classes):
        peak = climb(problem, alone * np.where(np.arange(classes) == b, 1, _OTHERS_AT_START))
        if peak.converged and all(_apart(peak, other, barrier) for other in found):
            found.append(peak)
    return found


def _apart(peak: Peak, other: Peak, barrier: Array) -> bool:
    """Whether two peaks are more than a standard deviation apart."""
    gap = peak.scales - other.scales
    return bool(gap @ other.precision(barrier) @ gap > 1)


def climb(problem: Problem, start: Array | None = None) -> Peak:
    """Maximise the profile likelihood times Π scale^barrier, by Newton steps that stay inside the bounds."""
    shape, weight, observed, barrier = problem
    weight = np.where(shape > 0, weight, 0.0)
    scales = _rough_scales(shape * weight, observed) if start is None else start
    tilt = np.zeros(len(observed))
    here = profile(shape, weight, observed, scales, tilt)
    converged = False
    for _ in range(_MOST_NEWTON_STEPS):
        push = barrier / scales
        slope = here.gradient - push
        # Where a class presses on zero, its gradient sets the curvature: one step then lands on the barrier.
        step = _newton_step(here, np.maximum(push, here.gradient) / scales, slope)
        gain = float(-slope @ step)
        converged = gain < 1e-9 + 1e-13 * abs(here.value)  # the second term is the value's rounding error
        if converged:
            break
        for length in _STEP_LENGTHS:
            trial = np.maximum(scales + length * step, _MOST_SHRINKAGE * scales)
            there = profile(shape, weight, observed, trial, tilt)
            if there.value - here.value < barrier @ np.log(trial / scales):
                scales, here = trial, there
                break
        else:  # rounding hides whatever is left to gain
            converged = gain < 1e-2 + 1e-6 * abs(here.value)
            profile(shape, weight, observed, scales, tilt)  # restores the tilts
            break
    cells = shape / (1 + tilt[:, None] * scales * weight)
    return Peak(
        scales=scales,
        tilt=tilt,
        cells=cells,
        deviance=max(2 * here.value, 0.0),
        gradient=here.gradient,
        information=here.root.T @ here.root,
        converged=converged,
    )


def _newton_step(here: Profile, added_curvature: Array, slope: Array) -> Array:
    """Uses the full Hessian where it is positive definite, and its Gauss-Newton part elsewhere."""
    hessian = here.root.T @ here.root
    diagonal = hessian.reshape(-1)[:: len(slope) + 1]  # a view
    gauss_newton = (diagonal + added_curvature) * (1 + _RIDGE)
    diagonal[:] = gauss_newton - here.concavity
    _, step, not_positive = lapack.dposv(hessian, -slope)  # Cholesky's method, at a tenth of NumPy's overhead
    if not not_positive:
        return step
    diagonal[:] = gauss_newton
    unit = gauss_newton**-0.5
    return -unit * np.linalg.solve(hessian * unit * unit[:, None], unit * slope)


def _rough_scales(sums: Array, observed: Array) -> Array:
    """A start that shares each outcome's events among the classes by the response alone."""
    totals = sums.sum(0)
    share = sums / totals
    return (observed @ (share / np.maximum(share.sum(1, keepdims=True), 1e-300)) + 0.5) / totals
