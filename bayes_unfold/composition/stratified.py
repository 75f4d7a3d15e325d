"""The stratified estimator (Olofsson et al. 2014), for a test set drawn from the data's own population.

Each outcome is a stratum. The data give its share p[a], its labelled events give its mix P(b | a), and the composition
is f[b] = Σ p[a] P(b | a).
"""

from itertools import compress
from typing import NamedTuple

import numpy as np

from .._support import labels
from .._support.errors import MethodError
from .._support.types import Array
from ..response.measured import Measured
from ..response.strata import Strata
from . import linear
from .estimate import Estimate

_LARGEST_VARIANCE = 0.25
"""That of a yes or no at even odds. It stands for a variance that one labelled event cannot measure."""
_GAUSSIAN_FROM = 5
"""An error that is worth fewer labelled events than this, where they weigh most, is far from Gaussian."""
_LEAST_EXPECTED = 5
"""Outcomes that expect fewer labelled events are pooled, so that the deviance follows a chi-squared law."""


class Solution(NamedTuple):
    """The fractions with their covariance. They are NaN where an outcome in the data has no labelled event."""

    fractions: Array
    data_covariance: Array
    test_covariance: Array


def solve(strata: Strata) -> Solution:
    """The estimator and its usual variance, with a floor. Leading axes hold separate problems."""
    mix, shares, labelled = strata.mix, strata.shares, strata.labelled
    fractions = strata.joint.sum(-2)
    share_variances = shares / strata.events.sum(-1, keepdims=True)
    from_data = linear.data_covariance(mix.mT, fractions, share_variances)

    # A labelled event of class b moves the estimate along e_b − mix[a], as a test event does for Q⁻¹. The unbiased
    # variance of a mean divides by one event fewer than there are.
    per_event = shares**2 / np.maximum(labelled * (labelled - 1), 1)
    from_test = linear.test_covariance(mix.mT, strata.size * strata.weight**2 * per_event[..., None])
    variances = np.einsum("...bb->...b", from_test)  # a view
    variances += _LARGEST_VARIANCE * (shares**2 * (labelled < 2)).sum(-1, keepdims=True)
    # An outcome in which no label, or every label, is of some class adds nothing to the usual variance. Yet the error
    # can be no smaller than the effect of one label there.
    np.maximum(variances, _effect_of_one_label(strata, (mix == 0) | (mix == 1)) ** 2, out=variances)
    return Solution(np.where(strata.unlabelled_share[..., None] > 0, np.nan, fractions), from_data, from_test)


def _effect_of_one_label(strata: Strata, cells: Array) -> Array:
    """For each class, the most that changing one label in the marked `cells` would move its fraction."""
    return np.where(cells, (strata.shares / np.maximum(strata.labelled, 1))[..., None], 0).max(-2)


def estimate(response: Measured, strata: Strata) -> Estimate:
    """The closed form, with warnings where its errors mislead."""
    if strata.unlabelled_share > 0:
        raise MethodError(f"{unlabelled_outcomes(response, strata)}. The posterior (unfold) allows for any mix there")
    solution = solve(strata)
    few = np.minimum(strata.size, strata.labelled[:, None] - strata.size) < _GAUSSIAN_FROM
    variances = np.diag(solution.data_covariance + solution.test_covariance)
    sparse = variances < _GAUSSIAN_FROM * _effect_of_one_label(strata, few) ** 2
    warnings = list(response.warnings)
    if sparse.any():
        warnings.append(
            f"The closed form's error of {labels.listed(compress(response.classes, sparse))} rests on fewer than five "
            "labels. It is not Gaussian, so quote the posterior."
        )
    return Estimate(
        method="Stratified estimate",
        classes=response.classes,
        events=strata.events.sum(),
        fractions=solution.fractions,
        data_covariance=solution.data_covariance,
        test_covariance=solution.test_covariance,
        warnings=tuple(warnings),
        sampled=response.sampled,
        among_observed=response.among_observed,
    )


def unlabelled_outcomes(response: Measured, strata: Strata) -> str:
    """A clause that names the outcomes that have data but no labelled event."""
    names = labels.listed(compress(response.outcomes, (strata.labelled == 0) & (strata.events > 0)))
    return f"{100 * strata.unlabelled_share:.3g}% of the data lie in outcomes with no labelled event ({names})"


class Agreement(NamedTuple):
    """A likelihood-ratio test. With no degrees of freedom, there was nothing to test."""

    deviance: float
    degrees_of_freedom: int


def agreement_with_data(response: Measured, observed: Array) -> Agreement:
    """Whether a random sample's outcomes are spread as the data's are. Other samples promise no such thing."""
    from scipy import special

    labelled = response.counts.sum(1)
    others = observed - labelled if response.among_observed else observed
    if response.sampled != "random" or response.weighted or not others.any():
        return Agreement(0.0, 0)
    table = np.column_stack([labelled, others])
    sparse = _expected(table).min(1) < _LEAST_EXPECTED
    table = np.vstack([table[~sparse], table[sparse].sum(0)])
    table = table[table.any(1)]
    return Agreement(float(2 * special.kl_div(table, _expected(table)).sum()), len(table) - 1)


def _expected(table: Array) -> Array:
    """The counts of a table with the same totals, and independent rows and columns."""
    return np.outer(table.sum(1), table.sum(0)) / table.sum()
