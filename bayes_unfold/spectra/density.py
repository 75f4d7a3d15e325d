"""The log posterior of the spline coefficients with its gradient, and Hamiltonian steps on it, compiled.

`model.py` states the same density in PyMC, and the tests hold the two together.
"""

import math

import numpy as np

from .._support.jit import compiled
from .._support.types import Array
from .folding import SpectraTarget
from .spline import DEGREE, STEP_FREEDOM

ACCEPTANCE = 0.8
SHORTEST_TRAJECTORY, LONGEST_TRAJECTORY = 1.5, 4.0
"""In whitened units. A Gaussian needs π/2; curved ridges between classes need more."""
MOST_STEPS = 128
_LARGEST_STEP = 1.0
_ASYMPTOTIC_FROM = 6.0


@compiled
def _digamma(x: float) -> float:
    """By recurrence up to where the asymptotic series is good to 1e-8."""
    value = 0.0
    while x < _ASYMPTOTIC_FROM:
        value -= 1 / x
        x += 1
    y = 1 / (x * x)
    return value + np.log(x) - 0.5 / x - y * (1 / 12 - y * (1 / 120 - y / 252))


@compiled
def log_likelihood(target: SpectraTarget, density: Array, by_density: Array, with_value: bool) -> float:
    """The negative binomial of every count, with its derivative by the density added to `by_density`."""
    value = 0.0
    for i in range(len(target.observed)):
        n, first, last = target.observed[i], target.first_cell[i], target.last_cell[i]
        mean = variance = 0.0
        for b in range(len(density)):
            flux, to_mean, to_variance = (
                density[b, first:last],
                target.to_mean[i, b, first:last],
                target.to_variance[i, b, first:last],
            )
            for g in range(len(flux)):
                mean += to_mean[g] * flux[g]
                variance += to_variance[g] * flux[g] * flux[g]
        # The true mean is a Gamma variate of this shape and rate, and n is Poisson about it.
        rate = mean / variance
        shape = mean * rate
        if not 1e-300 < shape < 1e300:
            return -np.inf
        log_odds = np.log1p(1 / rate)
        if with_value:
            value += math.lgamma(n + shape) - math.lgamma(shape) - shape * log_odds - n * np.log1p(rate)
        by_shape = _digamma(n + shape) - _digamma(shape) - log_odds
        by_rate = (mean - n) / (1 + rate)
        by_mean = 2 * rate * by_shape + by_rate / variance
        by_variance = -(shape * by_shape + rate * by_rate) / variance
        for b in range(len(density)):
            flux, to_mean, to_variance = (
                density[b, first:last],
                target.to_mean[i, b, first:last],
                target.to_variance[i, b, first:last],
            )
            by_flux = by_density[b, first:last]
            for g in range(len(flux)):
                by_flux[g] += by_mean * to_mean[g] + 2 * by_variance * to_variance[g] * flux[g]
    return value


@compiled
def _log_prior(target: SpectraTarget, coefficients: Array, gradient: Array, with_value: bool) -> float:
    """One class's prior, with its gradient added to `gradient`."""
    value, width_squared = 0.0, STEP_FREEDOM * target.step_scale**2
    for j in range(len(coefficients) - 2):
        step = coefficients[j] - 2 * coefficients[j + 1] + coefficients[j + 2]
        if with_value:
            value -= (STEP_FREEDOM + 1) / 2 * np.log1p(step * step / width_squared)
        by_step = -(STEP_FREEDOM + 1) * step / (width_squared + step * step)
        gradient[j] += by_step
        gradient[j + 1] -= 2 * by_step
        gradient[j + 2] += by_step
    for anchor in range(len(target.anchors)):
        offset = -target.anchor_means[anchor]
        for j in range(len(coefficients)):
            offset += target.anchors[anchor, j] * coefficients[j]
        value -= offset * offset / 2
        for j in range(len(coefficients)):
            gradient[j] -= offset * target.anchors[anchor, j]
    return value


@compiled
def log_posterior(target: SpectraTarget, position: Array, gradient: Array, with_value: bool) -> float:
    """At flattened coefficients, up to a constant. Sets `gradient`. Leapfrog steps do without the value."""
    _, classes, cells = target.to_mean.shape
    size = len(position) // classes
    density, by_density = np.empty((classes, cells)), np.zeros((classes, cells))
    for b in range(classes):
        for g in range(cells):
            start, log_density = b * size + target.first_basis[g], 0.0
            for j in range(DEGREE + 1):
                log_density += target.basis_values[g, j] * position[start + j]
            density[b, g] = np.exp(log_density)
    value = log_likelihood(target, density, by_density, with_value)
    gradient[:] = 0
    for b in range(classes):
        for g in range(cells):
            start = b * size + target.first_basis[g]
            for j in range(DEGREE + 1):
                gradient[start + j] += target.basis_values[g, j] * density[b, g] * by_density[b, g]
        own = slice(b * size, (b + 1) * size)
        value += _log_prior(target, position[own], gradient[own], with_value)
    return value


@compiled
def advance(
    rng: np.random.Generator,
    target: SpectraTarget,
    factor: Array,
    position: Array,
    step_size: float,
    thin: int,
    draws: Array,
    adapt: bool,
) -> float:
    """Move `position` in place, filling `draws` with every `thin`-th state. Returns the step size, adapted if asked.

    The metric is the covariance `factor factorᵀ`, and `factor` is lower triangular.
    """
    size = len(position)
    gradient, trial, trial_gradient, momentum = np.empty(size), np.empty(size), np.empty(size), np.empty(size)
    value = log_posterior(target, position, gradient, True)
    for sweep in range(len(draws) * thin):
        change = -value
        for i in range(size):
            trial[i], trial_gradient[i], momentum[i] = position[i], gradient[i], rng.standard_normal()
            change += momentum[i] ** 2 / 2
        step = step_size * (0.5 + 0.5 * rng.random())
        length = SHORTEST_TRAJECTORY + (LONGEST_TRAJECTORY - SHORTEST_TRAJECTORY) * rng.random()
        steps = min(int(length / step) + 1, MOST_STEPS)
        if rng.random() < 0.05:  # short steps now and then free a chain from a tight corner
            step *= 0.03 ** rng.random()

        trial_value = value
        _kick(factor, momentum, trial_gradient, step / 2)
        for leap in range(1, steps + 1):
            _drift(factor, trial, momentum, step)
            trial_value = log_posterior(target, trial, trial_gradient, leap == steps)
            if not np.isfinite(trial_value):
                break
            _kick(factor, momentum, trial_gradient, step / 2 if leap == steps else step)
        change += trial_value
        for i in range(size):
            change -= momentum[i] ** 2 / 2

        chance = np.exp(min(change, 0.0)) if np.isfinite(change) else 0.0
        if rng.random() < chance:
            value = trial_value
            for i in range(size):
                position[i], gradient[i] = trial[i], trial_gradient[i]
        if adapt:
            step_size = min(step_size * np.exp((chance - ACCEPTANCE) / (2 + 0.2 * sweep)), _LARGEST_STEP)
        for i in range(size):
            draws[sweep // thin, i] = position[i]
    return step_size


@compiled
def _kick(factor: Array, momentum: Array, gradient: Array, step: float) -> None:
    for i in range(len(momentum)):
        force, row = step * gradient[i], factor[i]
        for j in range(i + 1):
            momentum[j] += force * row[j]


@compiled
def _drift(factor: Array, position: Array, momentum: Array, step: float) -> None:
    for i in range(len(momentum)):
        velocity, row = 0.0, factor[i]
        for j in range(i + 1):
            velocity += row[j] * momentum[j]
        position[i] += step * velocity
