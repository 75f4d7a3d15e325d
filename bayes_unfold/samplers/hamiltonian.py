"""The Hamiltonian step on the scales, which carries the cells along. docs/sampler.md derives it, in these names."""

from typing import NamedTuple

import numpy as np

from .._support.jit import compiled_inner, log1p
from .._support.types import Array
from .state import Chain, Coordinates, Trial, set_scales
from .target import Target
from .variates import log_uniform

_LENGTH_JITTER = 0.25
"""A trajectory's length varies by this share, so that it cannot fall in with a period of the motion."""
_STEP_JITTER = 1.5
"""The step is divided by up to 1 plus this. Where a class nears zero, the density can be much stiffer than usual."""
_LEAST_STEPS, _MOST_STEPS = 2.0, 64.0
"""A single step would save a tenth of a sweep's time, and lose more in mixing."""
_SHORT_STEP_CHANCE, _SHORTEST_STEP = 0.05, 0.01
"""Now and then the steps shrink, by up to this factor, which frees a chain from a tight corner."""
_LEAST_U = -700
"""Below this, eᵘ underflows."""


class Trajectory(NamedTuple):
    """Working space for a trajectory. Afterwards, `end_gradient` is the gradient where the chain then stands."""

    u: Array
    momentum: Array
    end_gradient: Array


@compiled_inner
def anchor_cells(g: Array, sigma: Array, tilt: Array, untilted: Array, row_events: Array) -> None:
    """Fill `untilted` and `row_events`, which stay fixed while the scales move, from the present cells g."""
    outcomes, classes = g.shape
    for a in range(outcomes):
        row_events[a] = 0
        for b in range(classes):
            untilted[a, b] = g[a, b] * (1 + tilt[a] * sigma[a, b])
            row_events[a] += g[a, b] * (1 + sigma[a, b])


@compiled_inner
def _carry_cells(target: Target, trial: Trial, with_value: bool) -> float:
    """Step 1: set the trial's cells and totals for its scales, and sum the rows' share of the value."""
    shape, weight, observed, _ = target
    untilted, row_events, totals = trial.untilted, trial.row_events, trial.totals
    g, sigma, tilt = trial.g, trial.sigma, trial.tilt
    outcomes, classes = shape.shape
    value = 0.0
    for b in range(classes):
        totals[b] = 0
    for a in range(outcomes):
        in_test = in_data = 0.0
        for b in range(classes):
            cell = g[a, b] = untilted[a, b] / (1 + tilt[a] * sigma[a, b])
            in_test += cell
            in_data += cell * sigma[a, b]
        if row_events[a] == 0:
            continue
        in_both = in_test + in_data
        for b in range(classes):
            g[a, b] *= row_events[a] / in_both
            totals[b] += g[a, b] * weight[a, b]
        if with_value:
            shape_sum = untilted_sum = 0.0
            for b in range(classes):
                value -= shape[a, b] * log1p(tilt[a] * sigma[a, b])
                shape_sum += shape[a, b]
                untilted_sum += untilted[a, b]
            # untilted_sum / in_both is 1 − deficit. Near 1, only that form keeps the digits that large shapes need.
            deficit = (1 - tilt[a]) * in_data / in_both
            value += shape_sum * (log1p(-deficit) if deficit < 0.5 else np.log(untilted_sum / in_both))
            value += observed[a] * np.log(in_data / in_both)
    return value


@compiled_inner
def _add_row_gradient(target: Target, trial: Trial, a: int) -> None:
    """Step 2: add row a's share of the gradient by the scales: directly, through the cells, and through the tilt.

    `by_x` is a partial derivative with respect to x.
    """
    shape, weight, g, sigma = target.shape[a], target.weight[a], trial.g[a], trial.sigma[a]
    observed, tilt, totals, gradient = target.observed[a], trial.tilt[a], trial.totals, trial.gradient
    power = expected = 0.0
    for b in range(len(g)):
        power += shape[b] + target.prior[b] * weight[b] * g[b] / totals[b]
        expected += g[b] * sigma[b]
    multiplier = (power + observed) / trial.row_events[a]
    by_expected = observed / expected - multiplier
    by_tilt = row_mean = row_variance = 0.0
    for b in range(len(g)):
        damping = 1 / (1 + tilt * sigma[b])
        kappa = sigma[b] * damping
        by_log_cell = shape[b] + g[b] * (by_expected * sigma[b] - multiplier + target.prior[b] * weight[b] / totals[b])
        gradient[b] += weight[b] * (g[b] * by_expected - by_log_cell * damping * tilt)
        by_tilt -= by_log_cell * kappa
        row_mean += shape[b] * kappa
        row_variance += shape[b] * kappa * kappa
    by_row_mean = by_tilt * (observed / (observed * row_variance + row_mean * row_mean))
    for b in range(len(g)):
        damping = 1 / (1 + tilt * sigma[b])
        gradient[b] += by_row_mean * weight[b] * shape[b] * damping * damping


@compiled_inner
def log_density(target: Target, trial: Trial, with_value: bool) -> float:
    """Carry the cells to the trial's scales, and set its gradient in u. Leapfrog steps do without the value."""
    prior, gradient = target.prior, trial.gradient
    value = _carry_cells(target, trial, with_value)
    for b in range(len(prior)):
        gradient[b] = 0
    for a in range(len(trial.row_events)):
        if trial.row_events[a] != 0:
            _add_row_gradient(target, trial, a)

    # Step 3: the scales' own prior, and the change of variable to u.
    for b in range(len(prior)):
        softplus, slope = trial.softplus[b], trial.slope[b]
        gradient[b] = (gradient[b] * trial.scales[b] + prior[b] - 1) * slope / softplus + 1 - slope
        if with_value:
            value += (prior[b] - 1) * np.log(softplus) + np.log(slope) + prior[b] * np.log(trial.totals[b])
    return value


@compiled_inner
def hamiltonian_step(
    rng: np.random.Generator, target: Target, coordinates: Coordinates, chain: Chain, trial: Trial, path: Trajectory
) -> float:
    """One trajectory from the chain's position, where the trial's scales must be set.

    Returns the chance that it had of acceptance.
    """
    outcomes, classes = chain.g.shape
    unit, factor, trajectory = coordinates
    u, momentum, end_gradient = path
    for a in range(outcomes):
        chain.tilt[a] = trial.tilt[a]
    anchor_cells(chain.g, trial.sigma, trial.tilt, trial.untilted, trial.row_events)
    log_odds = 0.0
    for b in range(classes):
        u[b] = chain.u[b]
        momentum[b] = rng.standard_normal()
        log_odds += momentum[b] * momentum[b] / 2

    length = trajectory * (1 + _LENGTH_JITTER * (2 * rng.random() - 1))
    longest_step = chain.step_size[0] / (1 + _STEP_JITTER * rng.random())
    steps = int(min(max(length / longest_step + 1, _LEAST_STEPS), _MOST_STEPS))
    step_size = min(length / steps, longest_step)
    if rng.random() < _SHORT_STEP_CHANCE:
        step_size *= _SHORTEST_STEP ** rng.random()
    # With these in place of the step and its half, leapfrog steps follow a standard Gaussian's motion exactly.
    drift, half_kick = np.sin(step_size), np.tan(step_size / 2)
    for i in range(steps + 1):
        is_first, is_last = i == 0, i == steps
        value = log_density(target, trial, is_first or is_last)
        kick = half_kick if is_first or is_last else 2 * half_kick
        for b in range(classes):
            impulse = kick * trial.gradient[b]
            for j in range(classes):
                momentum[j] += impulse * factor[b, j]
        if is_first:
            log_odds -= value
            for b in range(classes):
                end_gradient[b] = trial.gradient[b]
        if is_last:
            log_odds += value
            break
        for b in range(classes):
            velocity = 0.0
            for j in range(classes):
                velocity += factor[b, j] * momentum[j]
            u[b] += drift * velocity
            if not u[b] > _LEAST_U:
                return 0.0
        set_scales(target, unit, u, trial)
    for b in range(classes):
        log_odds -= momentum[b] * momentum[b] / 2
    if not np.isfinite(log_odds):
        return 0.0

    if log_odds > log_uniform(rng):
        for b in range(classes):
            chain.u[b] = u[b]
            end_gradient[b] = trial.gradient[b]
        for a in range(outcomes):
            chain.tilt[a] = trial.tilt[a]
            for b in range(classes):
                chain.g[a, b] = trial.g[a, b]
    return np.exp(min(log_odds, 0.0))
