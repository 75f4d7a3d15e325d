"""Whether the unfolded spectra, folded again, describe the data."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy import special

from .._support.display import Description, Result
from .._support.types import Array
from ..composition.fitting import POOR_FIT
from . import display
from .folding import Problem

_FOLDED_DRAWS = 200
_LARGEST_RESIDUAL = 37.0
_GAUSSIAN_FROM = 10
"""The variance above which a count's residual is as good as standard normal."""
_MOST_SUMMED = 60


@dataclass(frozen=True, eq=False, repr=False)
class FoldedFit(Result):
    """The data against the posterior's folded counts.

    Attributes
    ----------
    expected, errors : ndarray
        The folded counts (bin, outcome), and their deviation from the noise of the data and of the simulation.
    residuals : ndarray
        Each observed count's place in its distribution, in Gaussian sigmas. They stay meaningful at low counts.
    chi_square : float
        The sum of their squares.
    degrees_of_freedom : float
        The number of counts, less the number of coefficients that the data rather than the prior fix. A count that
        is nearly always 0 counts for less than one.
    p_value : float or None
        None if less than one degree of freedom is left.
    """

    expected: Array
    errors: Array
    residuals: Array
    chi_square: float
    degrees_of_freedom: float
    p_value: float | None
    warnings: tuple[str, ...]

    @classmethod
    def of(cls, problem: Problem, observed: Array, coefficients: Array, fitted_parameters: float) -> Self:
        """From draws (draw, class, coefficient)."""
        some = coefficients[:: max(len(coefficients) // _FOLDED_DRAWS, 1)]
        mean, variance = (values.mean(0) for values in problem.counts(some))
        complaint = (
            "No smooth spectra describe these data (goodness of fit p = {p_value:.2g}), so no interval here can "
            "be trusted. Look at the residuals for a fault in the simulation or a missing class."
        )
        return cls.of_counts(observed, mean, variance, fitted_parameters, complaint)

    @classmethod
    def of_counts(cls, observed: Array, mean: Array, variance: Array, fitted_parameters: float, complaint: str) -> Self:
        """From what `Folding.counts` gives. A poor fit's warning is `complaint`, with its `p_value` filled in."""
        mean, variance = mean.reshape(observed.shape), variance.reshape(observed.shape)
        residuals = quantile_residuals(observed, mean, variance)
        chi_square, p_value = float((residuals**2).sum()), None
        expected_sum, spread = _moments_of_chi_square(mean.ravel(), variance.ravel())
        freedom = expected_sum - fitted_parameters
        if freedom >= 1:
            # Low counts make the sum more variable than a χ² of the same mean, so a scaled one stands in for it.
            scale = max(spread / (2 * expected_sum), 1.0)
            p_value = float(special.chdtrc(freedom / scale, chi_square / scale))
        warnings = []
        if p_value is not None and p_value < POOR_FIT:
            warnings.append(complaint.format(p_value=p_value))
        return cls(mean, np.sqrt(mean + variance), residuals, chi_square, freedom, p_value, tuple(warnings))

    def describe(self) -> Description:
        """The test's result."""
        return display.folded_fit(self)


def _moments_of_chi_square(mean: Array, variance: Array) -> tuple[float, float]:
    """The mean and variance of the summed squared residuals. A count that is nearly always 0 adds next to nothing."""
    low = mean + variance < _GAUSSIAN_FROM
    counts, mean, variance = np.arange(_MOST_SUMMED)[:, None], mean[low], variance[low]
    shape, odds = mean**2 / variance, variance / (mean + variance)
    chances = np.diff(special.betaincc(counts + 1, shape, odds), axis=0, prepend=0)
    squares = quantile_residuals(counts, mean, variance) ** 2
    first, second = (chances * squares).sum(0), (chances * squares**2).sum(0)
    gaussian = np.count_nonzero(~low)
    return float(gaussian + first.sum()), float(2 * gaussian + (second - first**2).sum())


def quantile_residuals(observed: Array, mean: Array, variance: Array) -> Array:
    """The normal score of each count's mid-p value, under a Poisson whose mean is a Gamma of this mean and variance."""
    shape, odds = mean**2 / variance, variance / (mean + variance)

    def above(n: Array) -> Array:
        return np.where(n >= 0, special.betainc(n + 1, shape, odds), 1.0)

    def at_most(n: Array) -> Array:
        return np.where(n >= 0, special.betaincc(n + 1, shape, odds), 0.0)

    lower_tail, upper_tail = (
        (at_most(observed - 1) + at_most(observed)) / 2,
        (above(observed - 1) + above(observed)) / 2,
    )
    scores = np.where(lower_tail < upper_tail, special.ndtri(lower_tail), -special.ndtri(upper_tail))
    return np.clip(scores, -_LARGEST_RESIDUAL, _LARGEST_RESIDUAL)
