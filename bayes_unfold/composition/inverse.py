"""The composition by the matrix inverse, with warnings where its errors mislead. `linear` has the algebra."""

from dataclasses import replace

import numpy as np

from .._support import labels
from .._support.arguments import checked
from .._support.errors import SingularResponseError
from .._support.types import Array, ByName
from ..response.response import Response
from ..response.weighted import WeightedCounts
from . import linear, stratified
from .estimate import Estimate
from .weighting import aligned

_ROUNDING = 1e-12
_SPARSE_COUNT = 5
"""A count below this is far from Gaussian."""
_MOST_SPARSE_SHARE = 0.25
"""The share of a variance that may come from sparse cells without a warning."""


@checked
def invert(response: Response, observed: ByName | WeightedCounts) -> Estimate:
    """Eq. 3, unclipped: Q⁻¹ applied to the observed frequencies, or generalised least squares for a tall Q.

    For a test set sampled by predicted outcome or at random, this is the stratified estimator, which needs no inverse.

    Parameters
    ----------
    response : Response
        How the classifier treated the test set.
    observed : array_like, mapping or WeightedCounts
        The number of data events in each outcome, in the response's order or by name; or `weighted_counts`.

    Returns
    -------
    Estimate
        The fractions, with errors from the data and from the test set.

    Raises
    ------
    SingularResponseError
        If the response cannot separate the classes.
    MethodError
        If the stratified estimator meets data in an outcome that has no labelled event.

    Examples
    --------
    >>> import bayes_unfold as bu
    >>> response = bu.Response.from_counts([[800, 100], [200, 900]], rows="predicted", classes=["p", "Fe"])
    >>> bu.invert(response, [3100, 6900]).fractions.round(3)
    array([0.3, 0.7])
    """
    if isinstance(observed, WeightedCounts):
        observed = aligned(response, observed)
        estimate = invert_counts(response, observed.effective.sums, observed.effective.weight)
        return replace(estimate, events=observed.sums.sum())
    return invert_counts(response, response.align(observed))


def invert_counts(response: Response, counts: Array, weights: Array | float = 1.0) -> Estimate:
    """`invert` for counts that are already in order, and need not be whole."""
    if response.sampled != "true":
        return stratified.estimate(response, response.strata(counts))
    solution = linear.solve(response.cells, counts, weights)
    if np.isnan(solution.fractions).any():
        raise SingularResponseError(_why_singular(response))
    names = np.array(response.classes, dtype=object)
    warnings = list(response.warnings)
    negative = solution.fractions < -_ROUNDING
    if negative.any():
        warnings.append(
            f"Q⁻¹ is negative for {labels.listed(names[negative])}. It is left unclipped, which keeps averages "
            "unbiased; quote the posterior."
        )
    sparse = rests_on_sparse_cells(response, counts, solution)
    if sparse.any():
        warnings.append(
            f"The Q⁻¹ error of {labels.listed(names[sparse])} rests on cells with fewer than five events. It is not "
            "Gaussian, so do not read a significance from it."
        )
    square = len(response.outcomes) == len(response.classes)
    return Estimate(
        method="Q⁻¹" if square else "Generalised least squares",
        classes=response.classes,
        events=counts.sum(),
        fractions=solution.fractions,
        data_covariance=solution.data_covariance,
        test_covariance=solution.test_covariance,
        warnings=tuple(warnings),
    )


def rests_on_sparse_cells(response: Response, counts: Array, solution: linear.Solution) -> Array:
    """The classes that owe over a quarter of their variance to cells with fewer than five events.

    Screened cells count here as if they could leak, so a class whose error relies on the screening is marked too.
    """
    cells, fractions, unfolding = response.cells, solution.fractions, solution.unfolding
    sparse_data = np.where(counts < _SPARSE_COUNT, linear.frequency_variances(counts), 0)
    sparse_test = np.where(cells.size < _SPARSE_COUNT, linear.cell_variances(cells, fractions), 0)
    sparse = linear.data_covariance(unfolding, fractions, sparse_data) + linear.test_covariance(unfolding, sparse_test)
    return np.diag(sparse) > _MOST_SPARSE_SHARE * np.diag(solution.covariance)


def _why_singular(response: Response) -> str:
    mixed = [name for name, bad in zip(response.classes, linear.inseparable(response.matrix), strict=True) if bad]
    never = [name for name, row in zip(response.outcomes, response.counts, strict=True) if not row.any()]
    reason = f"the response is singular: it cannot separate classes {labels.listed(mixed or response.classes)}"
    if never:
        reason += f", and never predicts {labels.listed(never)}"
    return f"{reason}. The posterior (unfold) still exists; or merge those classes"
