"""The signal's posterior for two classes and one cut, by quadrature."""

import math
from functools import partial
from typing import NamedTuple

import numpy as np

from .._support.types import Array
from ..response.counting_experiment import Experiment
from . import three_rates
from .curve import Curve


class PseudoCounts(NamedTuple):
    """Pseudo-events (passing, failing) for each rate of the cut."""

    efficiency: tuple[float, float]
    leak: tuple[float, float]


FOR_UPPER_END = PseudoCounts(efficiency=(0, 1), leak=(0, 1))
FOR_LOWER_END = PseudoCounts(efficiency=(1, 0), leak=(1, 0))
NO_PSEUDO_COUNTS = PseudoCounts(efficiency=(0, 0), leak=(0, 0))

_LARGEST_FRACTION = 100.0
"""Far above the point where the number of events caps a limit."""
_NOT_KNOWN = -1.0


def rate_table(cut: Experiment, pseudo: PseudoCounts) -> Array:
    """The table that `three_rates` profiles: counts with pseudo-events, or a known value."""
    rows = [
        (1.0, 1.0, rate.value) if math.isinf(rate.tested) else (*rate.beta(*added), _NOT_KNOWN)
        for rate, added in ((cut.efficiency, pseudo.efficiency), (cut.leak, pseudo.leak))
    ]
    return np.array([*rows, (cut.candidates, cut.events - cut.candidates, _NOT_KNOWN)], float)


def _beta_table(cut: Experiment, pseudo: PseudoCounts) -> Array:
    """The table that `three_rates` integrates: Beta shapes, of which a zero means a known 0 or 1."""
    table = rate_table(cut, pseudo)
    table[three_rates.DATA, :2] += 1
    for row, rate in ((three_rates.EFFICIENCY, cut.efficiency), (three_rates.LEAK, cut.leak)):
        if table[row, :2].min() < 1e-9:
            table[row, 2] = rate.value
    return table


def best_fraction(cut: Experiment) -> float:
    """Eq. 6 as a fraction of the data, unclipped; 0 where there is nothing to estimate it from."""
    gain = cut.efficiency.value - cut.leak.value
    return (cut.candidates / cut.events - cut.leak.value) / gain if gain and cut.events else 0.0


def _least_width(cut: Experiment) -> float:
    """What the data's noise alone leaves of the fraction."""
    return min(math.sqrt(1 + min(cut.candidates, cut.events - cut.candidates)) / cut.events, 0.25)


def fraction_posterior(
    cut: Experiment, tail: float, pseudo: PseudoCounts = FOR_UPPER_END, prior: tuple[float, float] = (1, 1)
) -> Curve:
    """The signal fraction's posterior under a Beta(`prior`), good for quantiles that leave `tail` on one side."""
    rates = _beta_table(cut, pseudo)
    # The integral runs over t = 1 − (1 − f^low)^high, where the prior's poles at 0 and 1 are gone.
    low, high = min(prior[0], 1), min(prior[1], 1)

    def fraction(t: Array) -> Array:
        with np.errstate(divide="ignore"):
            return (-np.expm1(np.log1p(-np.minimum(t, 1)) / high)) ** (1 / low)

    def log_density(t: Array) -> Array:
        f = np.clip(fraction(t), 1e-300, 1 - 1e-12)
        remainder = (prior[0] - low) * np.log(f) + (prior[1] - 1) * np.log1p(-f) + (1 - high) * np.log1p(-(f**low))
        return three_rates.log_marginal(rates, f) + remainder

    best = min(max(best_fraction(cut), 0.0), 1.0)
    centre = -math.expm1(high * math.log1p(-(best**low))) if best < 1 else 1.0
    curve = Curve.of_density(log_density, centre, _least_width(cut), tail)
    return Curve(fraction(curve.x), curve.cdf)


def cautious_count_posterior(cut: Experiment, tail: float, pseudo: PseudoCounts) -> Curve:
    """The expected count's posterior, changed in three ways that make its upper limits cover with few events.

    Each undoes a pull of the flat prior towards more background, and none matters for a tight cut on many events.
    The prior is multiplied by 1 − leak/efficiency, which stops it favouring a high leak. Once there is a candidate,
    the prior also runs on past a fraction of 1, and one event that failed the cut is left out.
    """
    end = 1.0
    if cut.candidates > 0 or cut.efficiency.value <= cut.leak.value:
        end, cut = _LARGEST_FRACTION, cut._replace(events=max(cut.events - 1, cut.candidates, 1))
    log_density = partial(three_rates.log_marginal, _beta_table(cut, pseudo), weigh_by_gain=True)
    centre = min(max(best_fraction(cut), 0.0), end)
    return Curve.of_density(log_density, centre, _least_width(cut), tail, end).times_gamma(cut.events + 2)
