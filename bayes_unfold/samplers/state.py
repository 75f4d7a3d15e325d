"""What the fast engine's moves act on. docs/sampler.md gives the symbols, and derives the moves.

The state is a scale s for each class and a Gamma variate g for each cell. Cell (a, b) expects `sigma g` data events,
where `sigma = s[b] weight[a, b]`, and the density is

    Π s^(prior − 1) · Π total^prior · Π Gamma(g | shape) · Π Poisson(observed | row sum),   total[b] = Σ_a weight g.

The normalised column sums of the expected events then follow the target's posterior exactly.
"""

from typing import NamedTuple

import numpy as np

from .._support.jit import compiled_inner, log1p
from .._support.types import Array
from .target import Target
from .tilt import solve_tilt

_LINEAR_BEYOND = 36
"""Above this, softplus(u) rounds to u."""
_LEAST_SOFTPLUS = 1e-100


class Coordinates(NamedTuple):
    """The scales are `unit · softplus(u)`, and u has about the covariance `factor factorᵀ`."""

    unit: Array
    factor: Array
    trajectory: float
    """The mean length of a Hamiltonian trajectory, in deviations."""


class Chain(NamedTuple):
    """One chain's state, changed in place. `step_size` holds one number."""

    u: Array
    g: Array
    tilt: Array
    step_size: Array


class Trial(NamedTuple):
    """Working space for a point that the moves try out. It is made once, as compiled loops must not allocate."""

    scales: Array
    softplus: Array
    slope: Array
    """The derivative of `softplus` by u."""
    sigma: Array
    tilt: Array
    g: Array
    totals: Array
    gradient: Array
    untilted: Array
    """Each cell's `g (1 + tilt sigma)`, which keeps its proportions in its row while the scales move."""
    row_events: Array
    """Each row's test and data events together, `Σ g (1 + sigma)`, which stay fixed while the scales move."""


def empty_trial(outcomes: int, classes: int) -> Trial:
    """Working space for a response of this size."""
    return Trial(
        scales=np.zeros(classes),
        softplus=np.zeros(classes),
        slope=np.zeros(classes),
        sigma=np.zeros((outcomes, classes)),
        tilt=np.zeros(outcomes),
        g=np.zeros((outcomes, classes)),
        totals=np.zeros(classes),
        gradient=np.zeros(classes),
        untilted=np.zeros((outcomes, classes)),
        row_events=np.zeros(outcomes),
    )


@compiled_inner
def softplus_and_slope(u: float) -> tuple[float, float]:
    """log(1 + eᵘ) and its derivative."""
    if u > _LINEAR_BEYOND:
        return u, 1.0
    e = np.exp(u)
    return log1p(e), e / (1 + e)


@compiled_inner
def softplus(u: float) -> float:
    """log(1 + eᵘ)."""
    value, _ = softplus_and_slope(u)
    return value


@compiled_inner
def inverse_softplus(value: float) -> float:
    """The u whose softplus is `value`."""
    return value if value > _LINEAR_BEYOND else np.log(np.expm1(value))


@compiled_inner
def scale_of(unit: float, softplus_of_u: float) -> float:
    """A class's scale, which is never quite 0."""
    return unit * max(softplus_of_u, _LEAST_SOFTPLUS)


@compiled_inner
def set_scales(target: Target, unit: Array, u: Array, trial: Trial) -> None:
    """Set the trial's scales, sigma and tilts for the position u. The tilts that it holds are the first guess."""
    shape, weight, observed, _ = target
    for b in range(len(u)):
        trial.softplus[b], trial.slope[b] = softplus_and_slope(u[b])
        trial.scales[b] = scale_of(unit[b], trial.softplus[b])
    for a in range(len(observed)):
        for b in range(len(u)):
            trial.sigma[a, b] = trial.scales[b] * weight[a, b]
        trial.tilt[a] = solve_tilt(shape[a], trial.sigma[a], observed[a], trial.tilt[a])
