"""How far a credible interval is extended where the default priors, rather than the counts, have shaped it.

The posterior is compared with two results that use no prior: the likelihood fit, and Q⁻¹'s error. The constants were
chosen by simulated coverage, which docs/coverage.md records.
"""

from typing import NamedTuple, Self

import numpy as np
from scipy import special

from .._support.types import Array
from ..response.cells import Cells
from . import linear

PULL_TOLERANCE = 0.1
"""A mean this many deviations from the fit agrees with it. That is three Monte Carlo errors of a default run."""
ERROR_TOLERANCE = 0.05
"""A deviation agrees with Q⁻¹'s error unless that is larger by more than this share."""
RAMP = 0.1
"""The allowance grows from nothing at a tolerance to its full size this far beyond it, so that no interval jumps."""
WIDENING = 0.3
"""The full allowance adds this share to the deviation."""


class PriorFree(NamedTuple):
    """The fitted fractions, and Q⁻¹'s covariance, which is NaN for a singular response."""

    fractions: Array
    covariance: Array

    @classmethod
    def of(cls, cells: Cells, observed: Array, fitted: Array) -> Self:
        """From the counts, and the fractions that were fitted to them."""
        return cls(fitted, linear.solve(cells, observed).covariance)


class Allowance(NamedTuple):
    """One end of an interval moves out by the signed `shift`, and both move out as for `extra_sd` more deviation."""

    shift: Array | float = 0.0
    extra_sd: Array | float = 0.0

    def extend(self, low: Array, high: Array, level: float) -> tuple[Array, Array]:
        """The ends of an interval at `level`, moved outwards."""
        margin = special.ndtri((1 + level) / 2) * self.extra_sd
        return low + np.minimum(self.shift, 0) - margin, high + np.maximum(self.shift, 0) + margin


def for_fractions(draws: Array, prior_free: PriorFree) -> Allowance:
    """Each class's allowance, from draws (draw, class) of the fractions in the data."""
    return _allowance(draws.std(0), prior_free.fractions - draws.mean(0), linear.errors(prior_free.covariance))


def for_derived(values: Array, draws: Array, prior_free: PriorFree) -> Allowance:
    """The allowance for each column of `values`, which were computed from `draws` row by row.

    A linear regression on the fractions carries the fit and Q⁻¹'s error over to each column. That is exact for a
    linear function such as ⟨ln A⟩. Scatter that the regression leaves is counted in both errors alike.
    """
    mean, sd = draws.mean(0), draws.std(0)
    free = (sd > 0) & (np.arange(len(sd)) != sd.argmax())  # fractions sum to 1, so one follows from the others
    standardised = (draws - mean)[:, free] / sd[free]
    centred = values - values.mean(0)
    coefficients = np.linalg.lstsq(standardised, centred)[0]
    scatter = (centred - standardised @ coefficients).var(0)
    slopes = coefficients / sd[free, None]
    covariance = slopes.T @ prior_free.covariance[np.ix_(free, free)] @ slopes + np.diag(scatter)
    return _allowance(values.std(0), (prior_free.fractions - mean)[free] @ slopes, linear.errors(covariance))


def _allowance(sd: Array, to_fit: Array, prior_free_error: Array) -> Allowance:
    with np.errstate(divide="ignore", invalid="ignore"):
        beyond_tolerance = np.maximum(np.abs(to_fit) / sd - PULL_TOLERANCE, prior_free_error / sd - 1 - ERROR_TOLERANCE)
    # Where Q⁻¹ has no error, nothing confirms the posterior.
    weight = np.clip(np.nan_to_num(beyond_tolerance, nan=RAMP), 0, RAMP) / RAMP
    return Allowance(weight * to_fit, weight * WIDENING * sd)
