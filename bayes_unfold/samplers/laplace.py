"""Laplace's approximation at each mode of the posterior, which gives both engines their start and their coordinates."""

from typing import TYPE_CHECKING, NamedTuple, Self

import numpy as np

from .._support.types import Array
from .target import Target

if TYPE_CHECKING:
    from .likelihood import Peak

_NEGLIGIBLE_LOG_MASS = 15
"""A mode this far below the heaviest is left out. The margin is wide because sparse cells make the estimate rough."""
_LEAST_CURVATURE = 1e-15
_MOST_UNIT = 0.6
"""As a share of a scale's value at the peak, and of its deviation. A class near zero then has a gentler upper tail."""


def position(scales: Array, unit: Array) -> Array:
    """The u at which `unit · softplus(u)` gives these scales."""
    ratio = scales / unit
    return ratio + np.log(-np.expm1(-ratio))


def _covariance_factor(precision: Array, slope: Array) -> Array:
    """A factor of the covariance, in coordinates by which the scales have these derivatives."""
    values, vectors = np.linalg.eigh(precision * slope * slope[:, None])
    return vectors / np.sqrt(np.maximum(values, _LEAST_CURVATURE))


class Laplace(NamedTuple):
    """A Gaussian in coordinates u, where the class scales are `unit · softplus(u)`.

    The scales are linear in u across the bulk, which keeps ridges straight, and exponential near zero.
    """

    unit: Array
    """The scale at which softplus turns from exponential to linear: one deviation, given the other scales."""
    centre: Array
    factor: Array
    """The covariance of u is `factor factorᵀ`."""
    cells: Array
    """The likeliest cells at the centre, where the rows have the tilts `tilt`."""
    tilt: Array

    @classmethod
    def of_modes(cls, target: Target) -> list[Self]:
        """One for each mode that may hold a share of the posterior, the heaviest first. Most posteriors have one."""
        from .likelihood import Problem, peaks

        # The density's factor G^prior acts as that many more test events. Without it, a prior that outweighs a class's
        # test set would leave no peak to find.
        shape, weight, observed, prior = target
        found = peaks(Problem(shape * (1 + prior / shape.sum(0)), weight, observed, barrier=prior))
        if len(found) > 1:
            found.sort(key=lambda peak: peak.log_mass(prior), reverse=True)
            found = [peak for peak in found if found[0].log_mass(prior) - peak.log_mass(prior) < _NEGLIGIBLE_LOG_MASS]
        return [cls._at(peak, prior) for peak in found]

    @classmethod
    def _at(cls, peak: "Peak", prior: Array) -> Self:
        precision = peak.precision(prior)
        conditional_sd = np.diag(precision) ** -0.5
        marginal_sd = np.linalg.norm(_covariance_factor(precision, conditional_sd), axis=1) * conditional_sd
        unit = np.minimum(conditional_sd, _MOST_UNIT * np.minimum(marginal_sd, peak.scales))
        factor = _covariance_factor(precision, -unit * np.expm1(-peak.scales / unit))
        return cls(unit=unit, centre=position(peak.scales, unit), factor=factor, cells=peak.cells, tilt=peak.tilt)

    def scales(self, shift: Array | float = 0.0) -> Array:
        """The class scales at this distance in u from the centre."""
        return self.unit * np.logaddexp(0, self.centre + shift)

    def allocation(self, target: Target) -> Array:
        """Each outcome's data events, shared in whole numbers among the classes as the centre expects."""
        expected_up_to = np.cumsum(self.scales() * target.weight * self.cells, axis=1)
        shares_up_to = expected_up_to / np.maximum(expected_up_to[:, -1:], np.finfo(float).tiny)
        return np.diff(np.rint(shares_up_to * target.observed[:, None]), axis=1, prepend=0)
