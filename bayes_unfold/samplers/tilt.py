"""The one-dimensional equation that reconciles an outcome's test events with its data.

Cell b of a row has Gamma shape `c[b]` and contributes `sigma[b]` data events per unit. Given `n` data events, the
likeliest cell values are `c / (1 + θ sigma)`, for the tilt θ solved here (Barlow and Beeston's construction).
"""

import numpy as np

from .._support.jit import compiled
from .._support.types import Array


@compiled
def solve_tilt(c: Array, sigma: Array, n: float, start: float) -> float:
    """The θ in (−1/max sigma, 1] with (1 − θ) Σ c sigma / (1 + θ sigma) = n. Needs sigma = 0 where c = 0."""
    if n == 0:
        return 1.0
    top = 0
    for b in range(len(c)):
        if sigma[b] > sigma[top]:
            top = b
    # The cell at the pole alone bounds θ from below, and from below Newton's steps on n/Σ rise to the root.
    floor = max((c[top] * sigma[top] - n) / (sigma[top] * (c[top] + n)), -(1 - 1e-15) / sigma[top])
    theta = start if start > floor else floor
    for _ in range(100):
        total = slope = 0.0
        for b in range(len(c)):
            kappa = sigma[b] / (1 + theta * sigma[b])
            total += c[b] * kappa
            slope += c[b] * kappa * kappa
        step = ((1 - theta) * total - n) * total / (n * slope + total * total)
        theta = max(theta + step, floor)
        # Convergence is quadratic, so a small step leaves next to no error.
        if not abs(step) * sigma[top] > 1e-6 * (1 + theta * sigma[top]):
            break
    return theta


@compiled
def profile(c: Array, weight: Array, n: Array, s: Array, tilt: Array) -> tuple[float, Array, Array, Array]:
    """Half the deviance at the class scales `s`, with the test cells profiled out. Updates `tilt`.

    Also returns its gradient, and `root` and `bend` such that its Hessian is `rootᵀ root − diag(bend)`.
    """
    outcomes, classes = c.shape
    value, gradient, bend = 0.0, np.zeros(classes), np.zeros(classes)
    root, sigma = np.zeros((outcomes, classes)), np.zeros(classes)
    for a in range(outcomes):
        for b in range(classes):
            sigma[b] = s[b] * weight[a, b]
        theta = tilt[a] = solve_tilt(c[a], sigma, n[a], tilt[a])
        total = slope = 0.0
        for b in range(classes):
            per_scale = weight[a, b] / (1 + theta * sigma[b])
            value += c[a, b] * np.log1p(theta * sigma[b])
            gradient[b] += c[a, b] * theta * per_scale
            bend[b] += c[a, b] * (theta * per_scale) ** 2
            root[a, b] = c[a, b] * per_scale / (1 + theta * sigma[b])
            total += c[a, b] * per_scale * s[b]
            slope += c[a, b] * (per_scale * s[b]) ** 2
        reach = 0.0
        if n[a] > 0:
            value += n[a] * (np.log1p(-theta) if theta < 0.5 else np.log(n[a] / total))
            reach = (slope + total * total / n[a]) ** -0.5
        for b in range(classes):
            root[a, b] *= reach
    return value, gradient, root, bend
