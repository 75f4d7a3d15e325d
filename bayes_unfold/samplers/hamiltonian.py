"""The Hamiltonian step on the scales, which carries the cells along. docs/sampler.md derives it, in these names."""

from typing import NamedTuple

import numpy as np

from .._support.jit import compiled_inner, log1p
from .._support.types import Array
from .state import Chain, Trial, set_scales, softplus_and_slope
from .target import Target

_TRAJECTORY = 2.0
"""A trajectory's mean length, in standard deviations: a little over the π/2 at which a Gaussian forgets its start."""
_MOST_STEPS = 48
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
def log_density(target: Target, u: Array, trial: Trial, with_value: bool) -> float:
    """Carry the cells to the trial's scales, and set its gradient in u. Leapfrog steps do without the value.

    `by_x` is a partial derivative with respect to x. The three loops are the three steps of the derivation.
    """
    shape, weight, observed, prior = target
    untilted, row_events, totals, gradient = trial.untilted, trial.row_events, trial.totals, trial.gradient
    scales, g, sigma, tilt = trial.scales, trial.g, trial.sigma, trial.tilt
    outcomes, classes = shape.shape
    value = 0.0
    totals[:] = 0
    gradient[:] = 0

    # 1. Carry the cells, and sum the rows' share of the value.
    for a in range(outcomes):
        in_test = in_data = 0.0
        for b in range(classes):
            g[a, b] = untilted[a, b] / (1 + tilt[a] * sigma[a, b])
            in_test += g[a, b]
            in_data += g[a, b] * sigma[a, b]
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

    # 2. The gradient by the scales: directly, through the cells, and through the tilt.
    for a in range(outcomes):
        if row_events[a] == 0:
            continue
        power = expected = 0.0
        for b in range(classes):
            power += shape[a, b] + prior[b] * weight[a, b] * g[a, b] / totals[b]
            expected += g[a, b] * sigma[a, b]
        multiplier = (power + observed[a]) / row_events[a]
        by_expected = observed[a] / expected - multiplier
        by_tilt = row_mean = row_variance = 0.0
        for b in range(classes):
            damping = 1 / (1 + tilt[a] * sigma[a, b])
            kappa = sigma[a, b] * damping
            by_log_cell = shape[a, b] + g[a, b] * (
                by_expected * sigma[a, b] - multiplier + prior[b] * weight[a, b] / totals[b]
            )
            gradient[b] += weight[a, b] * (g[a, b] * by_expected - by_log_cell * damping * tilt[a])
            by_tilt -= by_log_cell * kappa
            row_mean += shape[a, b] * kappa
            row_variance += shape[a, b] * kappa * kappa
        by_row_mean = by_tilt * (observed[a] / (observed[a] * row_variance + row_mean * row_mean))
        for b in range(classes):
            gradient[b] += by_row_mean * weight[a, b] * shape[a, b] / (1 + tilt[a] * sigma[a, b]) ** 2

    # 3. The scales' own prior, and the change of variable to u.
    for b in range(classes):
        softplus, slope = softplus_and_slope(u[b])
        gradient[b] = (gradient[b] * scales[b] + prior[b] - 1) * slope / softplus + 1 - slope
        if with_value:
            value += (prior[b] - 1) * np.log(softplus) + np.log(slope) + prior[b] * np.log(totals[b])
    return value


@compiled_inner
def hamiltonian_step(
    rng: np.random.Generator, target: Target, unit: Array, factor: Array, chain: Chain, trial: Trial, path: Trajectory
) -> float:
    """One trajectory from the chain's position, where the trial's scales must be set.

    Returns the chance that it had of acceptance.
    """
    outcomes, classes = chain.g.shape
    u, momentum, end_gradient = path
    for a in range(outcomes):
        chain.tilt[a] = trial.tilt[a]
    anchor_cells(chain.g, trial.sigma, trial.tilt, trial.untilted, trial.row_events)
    log_odds = -log_density(target, chain.u, trial, True)
    for b in range(classes):
        u[b] = chain.u[b]
        end_gradient[b] = trial.gradient[b]
        momentum[b] = rng.standard_normal()
        log_odds += momentum[b] ** 2 / 2

    # The length and the step are jittered, so that trajectories cannot fall in with a period of the motion.
    steps = min(int(_TRAJECTORY * (0.6 + 0.8 * rng.random()) / chain.step_size[0]) + 1, _MOST_STEPS)
    step_size = chain.step_size[0] * (0.7 + 0.3 * rng.random())
    if rng.random() < _SHORT_STEP_CHANCE:
        step_size *= _SHORTEST_STEP ** rng.random()
    for i in range(steps + 1):
        duration = step_size / 2 if i == 0 or i == steps else step_size
        for b in range(classes):
            impulse = duration * trial.gradient[b]
            for j in range(classes):
                momentum[j] += impulse * factor[b, j]
        if i == steps:
            break
        for b in range(classes):
            velocity = 0.0
            for j in range(classes):
                velocity += factor[b, j] * momentum[j]
            u[b] += step_size * velocity
            if not u[b] > _LEAST_U:
                return 0.0
        set_scales(target, unit, u, trial)
        is_last = i == steps - 1
        log_odds += log_density(target, u, trial, is_last)
    for b in range(classes):
        log_odds -= momentum[b] ** 2 / 2
    if not np.isfinite(log_odds):
        return 0.0

    if log_odds > -rng.standard_exponential():
        for b in range(classes):
            chain.u[b] = u[b]
            end_gradient[b] = trial.gradient[b]
        for a in range(outcomes):
            chain.tilt[a] = trial.tilt[a]
            for b in range(classes):
                chain.g[a, b] = trial.g[a, b]
    return np.exp(min(log_odds, 0.0))
