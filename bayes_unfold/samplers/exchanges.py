"""Markov moves that change the response while the fractions stay put.

The state and its density are those of `state`. In `moves` a row is redrawn at fixed scales, which shifts the fractions,
so a prior that is strong beside the test set rejects nearly every proposal and the response freezes. These moves do not
feel the prior. They take the scales s as they are, and change them and the cells g in place.
"""

import numpy as np

from .._support.jit import compiled
from .._support.types import Array
from .target import Target
from .variates import LEAST_VARIATE, gamma, log_uniform

_WIDEST_SWAP = 3.0
_NARROWEST_SWAP = 0.3
"""A swap's step lies between these multiples of the width that the test set alone would give it."""


@compiled
def allocate_events(rng: np.random.Generator, target: Target, scales: Array, g: Array) -> Array:
    """Share each outcome's data events among the classes: a multinomial, drawn as successive binomials."""
    outcomes, classes = g.shape
    allocated = np.zeros((outcomes, classes))
    expected_up_to = np.zeros(classes)
    for a in range(outcomes):
        expected = 0.0
        for b in range(classes):
            expected += scales[b] * target.weight[a, b] * g[a, b]
            expected_up_to[b] = expected
        left = int(target.observed[a])
        for b in range(classes - 1, -1, -1):
            if left == 0:
                break
            share = scales[b] * target.weight[a, b] * g[a, b] / expected_up_to[b]
            taken = rng.binomial(left, share) if b > 0 and share < 1 else left
            allocated[a, b] = taken
            left -= taken
    return allocated


@compiled
def redraw_given_classes(rng: np.random.Generator, target: Target, allocated: Array, scales: Array, g: Array) -> None:
    """Gibbs step on the scales and cells, given the true class of every data event.

    The data events then count as test events. This mixes quickly unless they far outnumber the test set.
    """
    outcomes, classes = g.shape
    for b in range(classes):
        events = total = 0.0
        for a in range(outcomes):
            events += allocated[a, b]
            total += target.weight[a, b] * g[a, b]
        # With the scale integrated out, the cells carry a factor total^(−events). This variate makes them independent.
        rate = gamma(rng, events) / total if events > 0 else 0.0
        total = 0.0
        for a in range(outcomes):
            if target.shape[a, b] > 0:
                g[a, b] = gamma(rng, target.shape[a, b] + allocated[a, b]) / (1 + rate * target.weight[a, b])
                total += target.weight[a, b] * g[a, b]
        scales[b] = gamma(rng, target.prior[b] + events) / total


@compiled
def other_index(rng: np.random.Generator, index: int, count: int) -> int:
    """Any index below `count` but the one given."""
    return (index + 1 + int(rng.random() * (count - 1))) % count


@compiled
def swap_events(rng: np.random.Generator, target: Target, scales: Array, g: Array) -> None:
    """Metropolis steps that trade expected events around rectangles of cells, one rectangle for each cell.

    Two opposite corners gain what the other two lose. Every outcome and class keeps its expected count, so only the
    test set judges the step, however many data events there are.
    """
    outcomes, classes = g.shape
    if outcomes < 2 or classes < 2:
        return
    shape, sigma, events, proposed = np.empty(4), np.empty(4), np.empty(4), np.empty(4)
    for a in range(outcomes):
        for b in range(classes):
            other_a, other_b = other_index(rng, a, outcomes), other_index(rng, b, classes)
            corners = (a, b), (other_a, other_b), (a, other_b), (other_a, b)
            for i, (row, column) in enumerate(corners):
                shape[i] = target.shape[row, column]
                sigma[i] = scales[column] * target.weight[row, column]
                events[i] = sigma[i] * g[row, column]
            if events.min() > 0 and _propose_swap(rng, shape, sigma, events, proposed) > log_uniform(rng):
                for i, (row, column) in enumerate(corners):
                    g[row, column] = proposed[i] / sigma[i]


@compiled
def _propose_swap(rng: np.random.Generator, shape: Array, sigma: Array, events: Array, proposed: Array) -> float:
    """Fill `proposed` with the four corners' new events, and return the log odds of accepting them.

    Corners 0 and 1 move against 2 and 3. The smaller of each pair bounds the trade, so the step is taken in the
    logarithm of the ratio of those two, which has no bounds.
    """
    first = 0 if events[0] < events[1] else 1
    second = 2 if events[2] < events[3] else 3
    variance = 0.0
    for i in (first, second):
        variance += 1 / shape[i] + 1 / shape[i] ** 2  # close to that of the logarithm of a Gamma variate
    width = np.sqrt(variance) * _WIDEST_SWAP * (_NARROWEST_SWAP / _WIDEST_SWAP) ** rng.random()
    ratio = events[first] / events[second] * np.exp(width * rng.standard_normal())
    both = events[first] + events[second]
    log_odds = 0.0
    for i in range(4):
        bound = first if i < 2 else second
        share = 1 / (1 + 1 / ratio) if i < 2 else 1 / (1 + ratio)
        proposed[i] = both * share
        power = shape[i]  # the density's shape − 1, and 1 from the Jacobian of the logarithm
        if i != bound:
            proposed[i] += events[i] - events[bound]
            power -= 1
        if not proposed[i] > LEAST_VARIATE * sigma[i]:
            return -np.inf
        log_odds += power * np.log(proposed[i] / events[i]) - (proposed[i] - events[i]) / sigma[i]
    return log_odds
