"""The one-dimensional equation that reconciles an outcome's test events with its data.

Cell b of a row has Gamma shape `shape[b]` and contributes `sigma[b]` data events per unit. Given the row's data events,
the likeliest cells are `shape / (1 + θ sigma)`, for the tilt θ solved here (Barlow and Beeston's construction).
"""

from typing import NamedTuple

import numpy as np

from .._support.jit import compiled, compiled_inner
from .._support.types import Array

_MOST_NEWTON_STEPS = 100
_STEP_TOLERANCE = 1e-6
"""Of a step, relative to the distance from the pole. Convergence is quadratic, so it leaves next to no error."""
_NEAREST_TO_POLE = 1 - 1e-15


class Profile(NamedTuple):
    """Half the deviance and its gradient by the scales. Its Hessian is `rootᵀ root − diag(concavity)`."""

    value: float
    gradient: Array
    root: Array
    concavity: Array


@compiled_inner
def solve_tilt(shape: Array, sigma: Array, observed: float, start: float) -> float:
    """The θ in (−1/max sigma, 1] with (1 − θ) Σ shape sigma / (1 + θ sigma) = observed.

    Needs sigma = 0 where shape = 0.
    """
    if observed == 0:
        return 1.0
    largest = 0
    for b in range(len(shape)):
        if sigma[b] > sigma[largest]:
            largest = b
    # The cell at the pole alone bounds θ from below. From there, Newton's steps on 1 / row_mean rise to the root.
    alone = (shape[largest] * sigma[largest] - observed) / (sigma[largest] * (shape[largest] + observed))
    floor = max(alone, -_NEAREST_TO_POLE / sigma[largest])
    theta = start if start > floor else floor
    for _ in range(_MOST_NEWTON_STEPS):
        row_mean = row_variance = 0.0
        for b in range(len(shape)):
            kappa = sigma[b] / (1 + theta * sigma[b])
            row_mean += shape[b] * kappa
            row_variance += shape[b] * kappa * kappa
        step = ((1 - theta) * row_mean - observed) * row_mean / (observed * row_variance + row_mean * row_mean)
        theta = max(theta + step, floor)
        if not abs(step) * sigma[largest] > _STEP_TOLERANCE * (1 + theta * sigma[largest]):
            break
    return theta


def profile(shape: Array, weight: Array, observed: Array, scales: Array, tilt: Array) -> Profile:
    """Half the deviance at these class scales, with the test cells profiled out. Updates `tilt`."""
    gradient, concavity, root = np.zeros(len(scales)), np.zeros(len(scales)), np.empty(shape.shape)
    value = _fill_profile(shape, scales * weight, weight, observed, tilt, gradient, root, concavity)
    return Profile(value, gradient, root, concavity)


@compiled
def _fill_profile(
    shape: Array,
    sigma: Array,
    weight: Array,
    observed: Array,
    tilt: Array,
    gradient: Array,
    root: Array,
    concavity: Array,
) -> float:
    """The work of `profile`. It is given its arrays, because Numba is slow to compile code that makes them."""
    outcomes, classes = shape.shape
    value = 0.0
    for a in range(outcomes):
        theta = tilt[a] = solve_tilt(shape[a], sigma[a], observed[a], tilt[a])
        row_mean = row_variance = 0.0
        for b in range(classes):
            damping = 1 / (1 + theta * sigma[a, b])
            kappa, by_scale = sigma[a, b] * damping, theta * weight[a, b] * damping
            value += shape[a, b] * np.log1p(theta * sigma[a, b])
            gradient[b] += shape[a, b] * by_scale
            concavity[b] += shape[a, b] * by_scale * by_scale
            root[a, b] = shape[a, b] * weight[a, b] * damping * damping
            row_mean += shape[a, b] * kappa
            row_variance += shape[a, b] * kappa * kappa
        tilt_error = 0.0
        if observed[a] > 0:
            value += observed[a] * (np.log1p(-theta) if theta < 0.5 else np.log(observed[a] / row_mean))
            tilt_error = 1 / np.sqrt(row_variance + row_mean * row_mean / observed[a])
        for b in range(classes):
            root[a, b] *= tilt_error
    return value
