"""The signal's posterior for two classes and one cut, by quadrature."""

import math
from functools import partial
from typing import NamedTuple

import numpy as np

from .._support.types import Array
from ..response.counting_experiment import Experiment, Rate
from .curve import Curve
from .marginal import log_marginal
from .quadrature import cumulative
from .three_rates import Kernel, Rates


class PseudoCounts(NamedTuple):
    """Pseudo-events (passing, failing) for each rate of the cut."""

    efficiency: tuple[float, float]
    leak: tuple[float, float]


FOR_UPPER_END = PseudoCounts(efficiency=(0, 1), leak=(0, 1))
FOR_LOWER_END = PseudoCounts(efficiency=(1, 0), leak=(1, 0))

_LARGEST_FRACTION = 100.0
"""Far above the point where the number of events caps a limit."""
_ZERO_SHAPE = 1e-9
"""A Beta distribution with a shape below this is a known 0 or 1."""
_WIDEST_PANEL = 0.25
"""The most that the first panels of the quadrature span."""


def _kernel(rate: Rate, pseudo_events: tuple[float, float]) -> Kernel:
    if math.isinf(rate.tested):
        return Kernel(1.0, 1.0, is_known=True, value=float(rate.value))
    passing, failing = rate.beta(*pseudo_events)
    return Kernel(float(passing), float(failing), is_known=False, value=float(rate.value))


def _data_kernel(cut: Experiment, pseudo_events: float) -> Kernel:
    passing, failing = float(cut.candidates), float(cut.events - cut.candidates)
    return Kernel(passing + pseudo_events, failing + pseudo_events, is_known=False, value=math.nan)


def likelihood_kernels(cut: Experiment) -> Rates:
    """The three binomial likelihoods, for profiling."""
    return _kernel(cut.efficiency, (0, 0)), _kernel(cut.leak, (0, 0)), _data_kernel(cut, 0)


def _beta_kernel(rate: Rate, pseudo_events: tuple[float, float]) -> Kernel:
    kernel = _kernel(rate, pseudo_events)
    return kernel._replace(is_known=True) if min(kernel.passing, kernel.failing) < _ZERO_SHAPE else kernel


def _beta_kernels(cut: Experiment, pseudo: PseudoCounts) -> Rates:
    """The three Beta densities, for integrating."""
    return _beta_kernel(cut.efficiency, pseudo.efficiency), _beta_kernel(cut.leak, pseudo.leak), _data_kernel(cut, 1)


def best_fraction(cut: Experiment) -> float:
    """Eq. 6 as a fraction of the data, unclipped; 0 where there is nothing to estimate it from."""
    gain = cut.efficiency.value - cut.leak.value
    return (cut.candidates / cut.events - cut.leak.value) / gain if gain and cut.events else 0.0


def _least_width(cut: Experiment) -> float:
    """What the data's noise alone leaves of the fraction."""
    return min(math.sqrt(1 + min(cut.candidates, cut.events - cut.candidates)) / cut.events, _WIDEST_PANEL)


def fraction_posterior(
    cut: Experiment, tail: float, pseudo: PseudoCounts = FOR_UPPER_END, prior: tuple[float, float] = (1, 1)
) -> Curve:
    """The signal fraction's posterior under a Beta(`prior`), good for quantiles that leave `tail` on one side."""
    rates = _beta_kernels(cut, pseudo)
    signal_prior, background_prior = prior
    # The integral runs over t = 1 − (1 − f^low)^high, where the prior's poles at 0 and 1 are gone.
    low, high = min(signal_prior, 1), min(background_prior, 1)

    def fraction(t: Array) -> Array:
        with np.errstate(divide="ignore"):
            return (-np.expm1(np.log1p(-np.minimum(t, 1)) / high)) ** (1 / low)

    def log_density(t: Array) -> Array:
        f = np.clip(fraction(t), 1e-300, 1 - 1e-12)  # so that the logarithms are finite
        log_prior_in_t = (
            (signal_prior - low) * np.log(f) + (background_prior - 1) * np.log1p(-f) + (1 - high) * np.log1p(-(f**low))
        )
        return log_marginal(rates, f) + log_prior_in_t

    best = min(max(best_fraction(cut), 0.0), 1.0)
    centre = -math.expm1(high * math.log1p(-(best**low))) if best < 1 else 1.0
    # A prior that is flat in t leaves the likelihood's one peak. A stronger one can raise a second.
    in_t = cumulative(log_density, centre, _least_width(cut), tail, single_peak=max(prior) <= 1)
    return Curve(fraction(in_t.x), in_t.cdf)


def cautious_count_posterior(cut: Experiment, tail: float, pseudo: PseudoCounts) -> Curve:
    """The expected count's posterior, changed in three ways that make its upper limits cover with few events.

    Each undoes a pull of the flat prior towards more background, and none matters for a tight cut on many events.
    The prior is multiplied by 1 − leak/efficiency, which stops it favouring a high leak. Once there is a candidate,
    the prior also runs on past a fraction of 1, and one event that failed the cut is left out.
    """
    end = 1.0
    if cut.candidates > 0 or cut.efficiency.value <= cut.leak.value:
        end = _LARGEST_FRACTION
        cut = cut._replace(events=max(cut.events - 1, cut.candidates, 1))
    log_density = partial(log_marginal, _beta_kernels(cut, pseudo), weigh_by_gain=True)
    centre = min(max(best_fraction(cut), 0.0), end)
    fraction = cumulative(log_density, centre, _least_width(cut), tail, end, single_peak=True)
    return fraction.times_gamma(cut.events + 2)
