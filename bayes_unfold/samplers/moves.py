"""A sweep of the fast engine, with its moves on the cells. `state` has the density that they all keep."""

from typing import NamedTuple

import numpy as np

from .._support.jit import compiled, compiled_inner, log1p
from .._support.types import Array
from .exchanges import allocate_events, redraw_given_classes, swap_events
from .hamiltonian import Trajectory, hamiltonian_step
from .jumps import reallocate
from .state import Chain, Coordinates, Trial, inverse_softplus, scale_of, set_scales, softplus
from .target import Target
from .tilt import solve_tilt
from .variates import gamma

_ACCEPTANCE = 0.93
"""Warm-up tunes the step size until this share of trajectories is accepted."""
LARGEST_STEP = 1.8
"""With its jitter, this gives the shortest trajectories two or three steps."""
_STUDENT_WIDTH = 0.85
"""The scale of the auxiliary tilt, in the tilt's own deviations. It is below 1 because Student's tails are heavy."""
_ROOT_TOLERANCE = 1e-3
"""A tilt that misses its data mean by more deviations than this was lost to rounding near the pole."""


class Record(NamedTuple):
    """Arrays to fill, with a row for each draw. All but `fractions` may have no rows, and are then left out."""

    fractions: Array
    response: Array
    positions: Array
    gradients: Array


@compiled_inner
def _redraw_totals(rng: np.random.Generator, target: Target, chain: Chain) -> None:
    """Gibbs step on each column's sum of g, at fixed expected events."""
    outcomes, classes = target.shape.shape
    for b in range(classes):
        shape_sum = cell_sum = 0.0
        for a in range(outcomes):
            shape_sum += target.shape[a, b]
            cell_sum += chain.g[a, b]
        factor = gamma(rng, shape_sum) / cell_sum
        for a in range(outcomes):
            chain.g[a, b] *= factor
        chain.u[b] = inverse_softplus(softplus(chain.u[b]) / factor)


@compiled
def _extra_moves(
    rng: np.random.Generator, target: Target, unit: Array, chain: Chain, modes: Array, scales: Array
) -> None:
    """The moves of `exchanges` and `jumps`, with `scales` as their working space."""
    for b in range(len(unit)):
        scales[b] = scale_of(unit[b], softplus(chain.u[b]))
    swap_events(rng, target, scales, chain.g)
    allocated = allocate_events(rng, target, scales, chain.g)
    if len(modes) > 1:
        reallocate(rng, target, modes, allocated, chain.g)
    redraw_given_classes(rng, target, allocated, scales, chain.g)
    for b in range(len(unit)):
        chain.u[b] = inverse_softplus(scales[b] / unit[b])


@compiled_inner
def _proposal_factor(sigma: Array, g: Array, tilt: float, offset: float) -> float:
    """The Jacobian of reaching a row's cells at `tilt`, over Student's density at that `offset` from the likeliest."""
    expected = fall_with_tilt = 0.0
    for b in range(len(g)):
        expected += g[b] * sigma[b]
        fall_with_tilt += g[b] * sigma[b] * sigma[b] / (1 + tilt * sigma[b])
    spread = 1 + offset * offset / 2
    return (1 + (1 - tilt) * fall_with_tilt / expected) * spread * np.sqrt(spread)


@compiled_inner
def _log_tilting_ratio(shape: Array, sigma: Array, observed: float, new_tilt: float, old_tilt: float) -> float:
    """Log of the ratio, new over old, of Π (1 + tilt sigma)^(−shape) · (1 − tilt)^(1 − observed)."""
    change = new_tilt - old_tilt
    value = (1 - observed) * log1p(-change / (1 - old_tilt))
    for b in range(len(shape)):
        value -= shape[b] * log1p(change * sigma[b] / (1 + old_tilt * sigma[b]))
    return value


@compiled_inner
def _redraw_rows(rng: np.random.Generator, target: Target, chain: Chain, trial: Trial) -> None:
    """Metropolis step on each row: fresh Gamma variates, tilted until they meet a fresh data mean.

    The tilt is an auxiliary variable, with Student's t (2 degrees of freedom) about the likeliest one.
    """
    shape, weight, observed, prior = target
    outcomes, classes = shape.shape
    totals, sigma, fresh, g = trial.totals, trial.sigma, trial.untilted, trial.g
    for b in range(classes):
        totals[b] = 0
    for a in range(outcomes):
        for b in range(classes):
            totals[b] += weight[a, b] * chain.g[a, b]
    for a in range(outcomes):
        likeliest = trial.tilt[a]
        tilt = 1.0  # for a row without data events
        log_odds = data_mean = 0.0
        threshold = 1 - rng.random()
        for b in range(classes):
            fresh[a, b] = gamma(rng, shape[a, b]) if shape[a, b] > 0 else 0.0
        if observed[a] > 0:
            data_mean = gamma(rng, observed[a])
            tilt = solve_tilt(fresh[a], sigma[a], data_mean, likeliest)
        expected = row_mean = row_variance = 0.0
        for b in range(classes):
            g[a, b] = fresh[a, b] / (1 + tilt * sigma[a, b])
            expected += g[a, b] * sigma[a, b]
            kappa = sigma[a, b] / (1 + likeliest * sigma[a, b])
            row_mean += shape[a, b] * kappa
            row_variance += shape[a, b] * kappa * kappa
            log_odds += prior[b] * log1p(weight[a, b] * (g[a, b] - chain.g[a, b]) / totals[b])
        if observed[a] > 0:
            if not abs((1 - tilt) * expected - data_mean) < _ROOT_TOLERANCE * np.sqrt(data_mean):
                continue
            width = _STUDENT_WIDTH / np.sqrt(row_variance + row_mean * row_mean / observed[a])
            uniform = rng.random()
            offset = (2 * uniform - 1) / np.sqrt(2 * uniform * (1 - uniform))  # Student's quantile function
            old_tilt = likeliest + width * offset
            log_odds += _log_tilting_ratio(shape[a], sigma[a], observed[a], tilt, old_tilt)
            threshold *= _proposal_factor(sigma[a], g[a], tilt, (tilt - likeliest) / width)
            threshold /= _proposal_factor(sigma[a], chain.g[a], old_tilt, offset)
        if log_odds > np.log(threshold):  # NaN, from a tilt out of range, rejects
            for b in range(classes):
                totals[b] += weight[a, b] * (g[a, b] - chain.g[a, b])
                chain.g[a, b] = g[a, b]


@compiled
def advance(
    rng: np.random.Generator,
    target: Target,
    coordinates: Coordinates,
    chain: Chain,
    modes: Array | None,
    thin: int,
    record: Record,
    trial: Trial,
    path: Trajectory,
) -> None:
    """Fill `record` with one draw every `thin` sweeps. If it takes positions, this is warm-up and the step adapts.

    `modes` holds an allocation of the data typical of each mode, and adds the moves of `exchanges` and `jumps`. With
    None they are left out, and are not even compiled. `trial` and `path` are working space.
    """
    outcomes, classes = chain.g.shape
    unit = coordinates.unit
    fractions, response, positions, gradients = record
    warming_up = len(positions) > 0
    for i in range(len(fractions)):
        for _ in range(thin):
            if modes is not None:
                _extra_moves(rng, target, unit, chain, modes, trial.scales)
            _redraw_totals(rng, target, chain)
            for a in range(outcomes):
                trial.tilt[a] = chain.tilt[a]
            set_scales(target, unit, chain.u, trial)
            _redraw_rows(rng, target, chain, trial)
            chance = hamiltonian_step(rng, target, coordinates, chain, trial, path)
            if warming_up:
                inertia = 2 + 0.1 * i  # Robbins and Monro's rule: each correction is smaller than the last
                chain.step_size[0] = min(chain.step_size[0] * np.exp((chance - _ACCEPTANCE) / inertia), LARGEST_STEP)
        events = 0.0
        for b in range(classes):
            total = 0.0
            for a in range(outcomes):
                total += target.weight[a, b] * chain.g[a, b]
            fractions[i, b] = total * unit[b] * softplus(chain.u[b])
            events += fractions[i, b]
            if len(response):
                for a in range(outcomes):
                    response[i, a, b] = target.weight[a, b] * chain.g[a, b] / total
            if warming_up:
                positions[i, b] = chain.u[b]
                gradients[i, b] = path.end_gradient[b]
        for b in range(classes):
            fractions[i, b] /= events
