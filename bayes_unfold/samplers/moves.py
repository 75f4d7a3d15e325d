"""The fast engine's Markov moves. docs/method.md derives them.

The state is a scale s for each class and a Gamma variate g for each cell. Cell (a, b) expects
`s[b] weight[a, b] g[a, b]` data events, and the density is

    Π s^(prior − 1) · Π G^prior · Π Gamma(g | shape) · Π Poisson(observed | row sum),   G[b] = Σ_a weight g.

The normalised column sums of the expected events then follow the target's posterior exactly.
"""

from typing import NamedTuple

import numpy as np

from .._support.jit import compiled, gamma, log1p
from .._support.types import Array
from .exchanges import allocate_events, redraw_given_classes, swap_events
from .jumps import reallocate
from .target import Target
from .tilt import solve_tilt

MOST_STEPS = 48
TRAJECTORY = 2.0
ACCEPTANCE = 0.8


class Chain(NamedTuple):
    """One chain's state, changed in place. `step` holds one number."""

    u: Array
    g: Array
    tilt: Array
    step: Array


class _Frame(NamedTuple):
    """The cells as seen from the tilt, which stay fixed while the scales move, and the point reached.

    `h` is `g (1 + θ sigma)` and `size` is each row's `Σ g (1 + sigma)`.
    """

    h: Array
    size: Array
    s: Array
    sigma: Array
    g: Array
    tilt: Array
    totals: Array
    gradient: Array


@compiled
def _softplus(u: float) -> tuple[float, float]:
    """log(1 + eᵘ) and its slope."""
    if u > 36:
        return u, 1.0
    e = np.exp(u)
    return log1p(e), e / (1 + e)


@compiled
def _inverse_softplus(soft: float) -> float:
    return soft if soft > 36 else np.log(np.expm1(soft))


@compiled
def _place(target: Target, knee: Array, u: Array, frame: _Frame) -> None:
    """Set the frame's scales and tilts for the position u."""
    c, weight, n, _ = target
    for b in range(len(u)):
        frame.s[b] = knee[b] * max(_softplus(u[b])[0], 1e-100)
    for a in range(len(n)):
        for b in range(len(u)):
            frame.sigma[a, b] = frame.s[b] * weight[a, b]
        frame.tilt[a] = solve_tilt(c[a], frame.sigma[a], n[a], frame.tilt[a])


@compiled
def _log_density(target: Target, u: Array, frame: _Frame, with_value: bool) -> float:
    """Carry the cells to the placed scales and set the gradient in u. Leapfrog steps do without the value."""
    c, weight, n, prior = target
    h, size, s, sigma, g, tilt, totals, gradient = frame
    outcomes, classes = c.shape
    value = 0.0
    totals[:] = 0
    gradient[:] = 0
    for a in range(outcomes):
        plain = expected = 0.0
        for b in range(classes):
            g[a, b] = h[a, b] / (1 + tilt[a] * sigma[a, b])
            plain += g[a, b]
            expected += g[a, b] * sigma[a, b]
        if size[a] == 0:
            continue
        whole = plain + expected
        for b in range(classes):
            g[a, b] *= size[a] / whole
            totals[b] += g[a, b] * weight[a, b]
        if with_value:
            shapes = start = 0.0
            for b in range(classes):
                value -= c[a, b] * log1p(tilt[a] * sigma[a, b])
                shapes += c[a, b]
                start += h[a, b]
            lost = (1 - tilt[a]) * expected / whole
            value += shapes * (log1p(-lost) if lost < 0.5 else np.log(start / whole))
            value += n[a] * np.log(expected / whole)

    for a in range(outcomes):
        if size[a] == 0:
            continue
        pull = expected = 0.0
        for b in range(classes):
            pull += c[a, b] + prior[b] * weight[a, b] * g[a, b] / totals[b]
            expected += g[a, b] * sigma[a, b]
        pull = (pull + n[a]) / size[a]
        push = n[a] / expected - pull
        by_tilt = total = slope = 0.0
        for b in range(classes):
            inverse = 1 / (1 + tilt[a] * sigma[a, b])
            kappa = sigma[a, b] * inverse
            strain = c[a, b] + g[a, b] * (push * sigma[a, b] - pull + prior[b] * weight[a, b] / totals[b])
            gradient[b] += weight[a, b] * (g[a, b] * push - strain * inverse * tilt[a])
            by_tilt -= strain * kappa
            total += c[a, b] * kappa
            slope += c[a, b] * kappa * kappa
        by_tilt *= n[a] / (n[a] * slope + total * total)
        for b in range(classes):
            gradient[b] += by_tilt * weight[a, b] * c[a, b] / (1 + tilt[a] * sigma[a, b]) ** 2

    for b in range(classes):
        soft, rise = _softplus(u[b])
        gradient[b] = (gradient[b] * s[b] + prior[b] - 1) * rise / soft + 1 - rise
        if with_value:
            value += (prior[b] - 1) * np.log(soft) + np.log(rise) + prior[b] * np.log(totals[b])
    return value


@compiled
def _redraw_totals(rng: np.random.Generator, target: Target, knee: Array, chain: Chain) -> None:
    """Gibbs step on each column's sum of g, at fixed expected events."""
    outcomes, classes = target.shape.shape
    for b in range(classes):
        shapes = total = 0.0
        for a in range(outcomes):
            shapes += target.shape[a, b]
            total += chain.g[a, b]
        factor = gamma(rng, shapes) / total
        for a in range(outcomes):
            chain.g[a, b] *= factor
        chain.u[b] = _inverse_softplus(_softplus(chain.u[b])[0] / factor)


@compiled
def _exchange(rng: np.random.Generator, target: Target, knee: Array, chain: Chain, modes: Array, scales: Array) -> None:
    """The extra moves, with `scales` as their working space."""
    for b in range(len(knee)):
        scales[b] = knee[b] * max(_softplus(chain.u[b])[0], 1e-100)
    swap_events(rng, target, scales, chain.g)
    allocated = allocate_events(rng, target, scales, chain.g)
    if len(modes) > 1:
        reallocate(rng, target, modes, allocated, chain.g)
    redraw_given_classes(rng, target, allocated, scales, chain.g)
    for b in range(len(knee)):
        chain.u[b] = _inverse_softplus(scales[b] / knee[b])


@compiled
def _row_weight(c: Array, sigma: Array, g: Array, n: float, theta: float, offset: float) -> float:
    """Log of target over proposal for a row reached at tilt `theta`, `offset` widths from the likeliest tilt."""
    expected = spread = value = 0.0
    for b in range(len(c)):
        value -= c[b] * log1p(theta * sigma[b])
        expected += g[b] * sigma[b]
        spread += g[b] * sigma[b] ** 2 / (1 + theta * sigma[b])
    student = (1 + offset * offset / 2) ** 3
    return value - (n - 1) * log1p(-theta) - np.log((1 + (1 - theta) * spread / expected) * np.sqrt(student))


@compiled
def _redraw_rows(rng: np.random.Generator, target: Target, chain: Chain, frame: _Frame) -> None:
    """Metropolis step on each row: fresh Gamma variates, tilted until they meet a fresh data mean.

    The tilt is an auxiliary variable, with Student's t (2 degrees of freedom) about the likeliest one.
    """
    c, weight, n, prior = target
    outcomes, classes = c.shape
    totals, sigma, h, g = frame.totals, frame.sigma, frame.h, frame.g
    totals[:] = 0
    for a in range(outcomes):
        for b in range(classes):
            totals[b] += weight[a, b] * chain.g[a, b]
    for a in range(outcomes):
        centre, theta, odds, mean = frame.tilt[a], 1.0, 0.0, 0.0
        for b in range(classes):
            h[a, b] = gamma(rng, c[a, b]) if c[a, b] > 0 else 0.0
        if n[a] > 0:
            mean = gamma(rng, n[a])
            theta = solve_tilt(h[a], sigma[a], mean, centre)
        expected = total = slope = 0.0
        for b in range(classes):
            g[a, b] = h[a, b] / (1 + theta * sigma[a, b])
            expected += g[a, b] * sigma[a, b]
            kappa = sigma[a, b] / (1 + centre * sigma[a, b])
            total += c[a, b] * kappa
            slope += c[a, b] * kappa * kappa
            odds += prior[b] * log1p(weight[a, b] * (g[a, b] - chain.g[a, b]) / totals[b])
        if n[a] > 0:
            if not abs((1 - theta) * expected - mean) < 1e-3 * np.sqrt(mean):  # the root is lost in the pole
                continue
            width = 0.85 / np.sqrt(slope + total * total / n[a])
            uniform = rng.random()
            offset = (2 * uniform - 1) / np.sqrt(2 * uniform * (1 - uniform))
            odds += _row_weight(c[a], sigma[a], g[a], n[a], theta, (theta - centre) / width)
            odds -= _row_weight(c[a], sigma[a], chain.g[a], n[a], centre + width * offset, offset)
        if odds > -rng.standard_exponential():  # NaN, from a tilt out of range, rejects
            for b in range(classes):
                totals[b] += weight[a, b] * (g[a, b] - chain.g[a, b])
                chain.g[a, b] = g[a, b]


@compiled
def _glide(
    rng: np.random.Generator, target: Target, knee: Array, factor: Array, chain: Chain, frame: _Frame, work: Array
) -> float:
    """Hamiltonian step on the scales, carrying the cells along. Returns the chance that it had of acceptance.

    Leaves the gradient at the chain's position in `work[2]`.
    """
    outcomes, classes = chain.g.shape
    u, momentum, kept = work[0], work[1], work[2]
    for a in range(outcomes):
        chain.tilt[a] = frame.tilt[a]
        frame.size[a] = 0
        for b in range(classes):
            frame.h[a, b] = chain.g[a, b] * (1 + frame.tilt[a] * frame.sigma[a, b])
            frame.size[a] += chain.g[a, b] * (1 + frame.sigma[a, b])
    change = -_log_density(target, chain.u, frame, True)
    for b in range(classes):
        u[b], kept[b], momentum[b] = chain.u[b], frame.gradient[b], rng.standard_normal()
        change += momentum[b] ** 2 / 2

    steps = min(int(TRAJECTORY * (0.6 + 0.8 * rng.random()) / chain.step[0]) + 1, MOST_STEPS)
    step = chain.step[0] * (0.7 + 0.3 * rng.random())
    if rng.random() < 0.05:  # short steps now and then free a chain from a tight corner
        step *= 0.01 ** rng.random()
    for i in range(steps + 1):
        kick = step / 2 if i == 0 or i == steps else step
        for b in range(classes):
            force = kick * frame.gradient[b]
            for j in range(classes):
                momentum[j] += force * factor[b, j]
        if i == steps:
            break
        for b in range(classes):
            speed = 0.0
            for j in range(classes):
                speed += factor[b, j] * momentum[j]
            u[b] += step * speed
            if not u[b] > -700:
                return 0.0
        _place(target, knee, u, frame)
        change += _log_density(target, u, frame, i == steps - 1)
    for b in range(classes):
        change -= momentum[b] ** 2 / 2
    if not np.isfinite(change):
        return 0.0

    if change > -rng.standard_exponential():
        for b in range(classes):
            chain.u[b], kept[b] = u[b], frame.gradient[b]
        for a in range(outcomes):
            chain.tilt[a] = frame.tilt[a]
            for b in range(classes):
                chain.g[a, b] = frame.g[a, b]
    return np.exp(min(change, 0.0))


@compiled
def advance(
    rng: np.random.Generator,
    target: Target,
    knee: Array,
    factor: Array,
    chain: Chain,
    modes: Array | None,
    thin: int,
    fractions: Array,
    response: Array,
    trace: Array,
) -> None:
    """Fill `fractions`, and `response` unless it is empty, with one draw every `thin` sweeps.

    `modes` holds an allocation of the data typical of each mode, and adds the moves of `exchanges` and `jumps`. With
    None they are left out, and are not even compiled.

    A non-empty `trace` marks warm-up: it receives each draw's position and gradient, and the step size adapts.
    """
    outcomes, classes = chain.g.shape
    grids, rows, columns = np.zeros((3, outcomes, classes)), np.zeros((2, outcomes)), np.zeros((6, classes))
    frame = _Frame(grids[0], rows[0], columns[3], grids[1], grids[2], rows[1], columns[4], columns[5])
    for i in range(len(fractions)):
        for _ in range(thin):
            if modes is not None:
                _exchange(rng, target, knee, chain, modes, frame.s)
            _redraw_totals(rng, target, knee, chain)
            for a in range(outcomes):
                frame.tilt[a] = chain.tilt[a]
            _place(target, knee, chain.u, frame)
            _redraw_rows(rng, target, chain, frame)
            chance = _glide(rng, target, knee, factor, chain, frame, columns)
            if len(trace):
                chain.step[0] = min(chain.step[0] * np.exp((chance - ACCEPTANCE) / (2 + 0.1 * i)), 1.5)
        events = 0.0
        for b in range(classes):
            total = 0.0
            for a in range(outcomes):
                total += target.weight[a, b] * chain.g[a, b]
            fractions[i, b] = total * knee[b] * _softplus(chain.u[b])[0]
            events += fractions[i, b]
            if len(response):
                for a in range(outcomes):
                    response[i, a, b] = target.weight[a, b] * chain.g[a, b] / total
            if len(trace):
                trace[i, 0, b], trace[i, 1, b] = chain.u[b], columns[2, b]
        for b in range(classes):
            fractions[i, b] /= events
