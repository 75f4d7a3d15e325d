"""Tests that a class is present, which stay valid when test cells are empty."""

import math

import numpy as np
from scipy import special

from .._support.numerics import on_simplex
from .._support.types import Array
from ..response.cells import Cells
from ..response.counting_experiment import Experiment
from . import linear

_CELLS_PER_CHUNK = 200_000
"""Classes are tested together in chunks of about this many weights, which bounds the memory."""
_MOST_NEWTON_STEPS = 100
_LEAST_SIGNED_ROOT = 0.05
"""The saddlepoint formula is 0/0 at no excess. Below this many sigma, the p-value is given as 1."""
_ROUNDING = 1e-6
_REACH_IN_SIGMAS, _REACH_IN_EVENTS = 40, 400
"""Hypergeometric terms further from the mean than the sum of these are too small for floating point."""


def p_values(cells: Cells, observed: Array) -> Array:
    """For each class, the one-sided p-value of the hypothesis that it is absent."""
    q = cells.matrix
    if q.shape == (2, 2):
        favoured = [int(q[1, b] > q[1, 1 - b]) for b in (0, 1)]  # the outcome that is likelier for each class
        return np.array([exact_test(Experiment.of(cells, observed, b, favoured[b])) for b in (0, 1)])
    unfolding = linear.least_squares(cells, observed, partial=True)
    fractions = on_simplex(unfolding @ observed) + 1e-12
    testable = np.flatnonzero(~linear.inseparable(q))
    result = np.ones(len(fractions))
    for chunk in np.array_split(testable, 1 + len(testable) * q.size // _CELLS_PER_CHUNK):
        # Class b's estimate, were b absent, is a weighted sum of all the counts with mean 0.
        others = np.where(np.arange(len(fractions)) == chunk[:, None], 0, fractions)
        others /= others.sum(1, keepdims=True)
        by_cell = -unfolding[chunk, :, None] * cells.weight * (others / cells.totals)[:, None, :]
        weights = np.hstack([unfolding[chunk] / observed.sum(), by_cell.reshape(len(chunk), q.size)])
        result[chunk] = _chance_of_no_excess(weights, np.append(observed, cells.size))
    return result


def _chance_of_no_excess(weights: Array, counts: Array) -> Array:
    """P(Σ weight · Gamma(count) ≤ 0) for each row, after one more event in the row's most adverse cell.

    For one positive and one negative weight this is the exact conditional test of two Poisson counts. The
    probability comes from Barndorff-Nielsen's saddlepoint formula.
    """
    adverse = np.minimum(weights.min(1, keepdims=True), -1e-9 * np.abs(weights).max(1, keepdims=True))
    weights = np.hstack([weights[:, counts > 0], adverse]) / -adverse
    counts = np.append(counts[counts > 0], 1.0)
    excess = weights @ counts > 0
    # The saddlepoint t, where the tilted mean is 0, by Newton's steps inside a bracket.
    low, high, t = np.full(len(weights), -1.0), np.zeros(len(weights)), np.zeros(len(weights))
    for _ in range(_MOST_NEWTON_STEPS):
        tilted = weights / (1 - t[:, None] * weights)
        mean, variance = tilted @ counts, tilted**2 @ counts
        if not (excess & (mean**2 > 1e-8 * variance)).any():
            break
        low, high = np.where(mean < 0, t, low), np.where(mean > 0, t, high)
        newton = t - mean / variance
        t = np.where(excess, np.where((low < newton) & (newton <= high), newton, (low + high) / 2), 0)
    signed_root = np.sqrt(np.maximum(2 * np.log1p(-t[:, None] * weights) @ counts, 0))
    with np.errstate(divide="ignore", invalid="ignore"):
        z = signed_root + np.log(-t * np.sqrt(variance) / signed_root) / signed_root
    return np.where(signed_root > _LEAST_SIGNED_ROOT, special.ndtr(-z), 1.0)


def exact_test(cut: Experiment) -> float:
    """Fisher's exact test that more of the data pass than of the background test set."""
    n, events = cut.candidates, cut.events
    passing, tested, leak = cut.leak.passing, cut.leak.tested, cut.leak.value
    if n == 0:
        return 1.0
    if math.isinf(tested):
        return float(special.betainc(n, events - n + 1, leak))
    # The hypergeometric terms from their ratios, over all the range that holds any probability. Effective counts of
    # weighted events are rounded towards more background.
    passing, failing = math.ceil(passing - _ROUNDING), math.floor(tested - passing + _ROUNDING)
    drawn, tested = n + passing, passing + failing
    mean = drawn * events / (events + tested)
    reach = _REACH_IN_SIGMAS * math.sqrt(min(mean, drawn - mean, events - mean)) + _REACH_IN_EVENTS
    if abs(n - mean) > reach:
        return float(n < mean)
    j = np.arange(max(0, drawn - tested, math.floor(mean - reach)), min(drawn, events, mean + reach) + 1, dtype=float)
    ratios = (events - j[:-1]) * (drawn - j[:-1]) / ((j[:-1] + 1) * (tested - drawn + j[:-1] + 1))
    log_terms = np.append(0, np.cumsum(np.log(ratios)))
    terms = np.exp(log_terms - log_terms.max())
    return min(float(terms[j >= n].sum() / terms.sum()), 1.0)
