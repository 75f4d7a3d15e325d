"""The maximum-likelihood composition, and its goodness of fit. `samplers.likelihood` finds the peaks."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from .._support.arguments import checked
from .._support.display import Description, Result
from .._support.errors import ConvergenceError
from .._support.numerics import SINGULAR
from .._support.types import Array, ByName, Names
from ..response.cells import Cells
from ..response.design import Sampled
from ..response.response import Response
from ..response.weighted import WeightedCounts
from . import display, linear, stratified
from .weighting import effective_counts

POOR_FIT = 0.01
"""A goodness-of-fit p-value below this draws a warning."""

_BARRIERS = (1e-1, 1e-3, 1e-5, 1e-7)
"""Strengths of the logarithmic barrier at zero. Each climb starts where the one before ended."""
_LEAST_PSEUDO_COUNT = 1e-5
_LEAST_SQUARED_SIGMAS = 1e-5
"""A class whose squared distance from zero, in deviations, is less than this is held up by the barrier alone."""
_MOST_SLOPE = 1e-2
"""A class presses on zero if the log likelihood rises towards zero by more than this over a deviation."""


@dataclass(frozen=True, eq=False, repr=False)
class Fit(Result):
    """The likeliest composition, and whether the response describes the data.

    Attributes
    ----------
    classes : tuple
        The classes, in the order of `fractions`.
    fractions : ndarray
        Each class's share, between 0 and 1.
    deviance : float
        Twice the log likelihood that a perfect fit would gain.
    degrees_of_freedom : int
        The number of outcomes, less the number of classes fitted above zero.
    p_value : float or None
        The goodness of fit, or None where no freedom is left to test it.
    sampled, among_observed
        The design of the test set that was assumed, as in `Response`.

    Examples
    --------
    >>> import bayes_unfold as bu
    >>> response = bu.Response.from_counts([[700, 100], [200, 800], [100, 100]], rows="predicted")
    >>> result = bu.fit(response, [310, 590, 100])
    >>> result.degrees_of_freedom, result.p_value > 0.05
    (1, True)
    """

    classes: Names
    fractions: Array
    deviance: float
    degrees_of_freedom: int
    p_value: float | None
    warnings: tuple[str, ...]
    sampled: Sampled = "true"
    among_observed: bool | None = None

    def describe(self) -> Description:
        """The tables and notes that show this result."""
        return display.fit(self)


@checked
def fit(response: Response, observed: ByName | WeightedCounts) -> Fit:
    """Maximum likelihood on the simplex, for data and test set together, with a goodness-of-fit test.

    For a random sample, the test is whether its outcomes are spread as those of the data are.

    Parameters
    ----------
    response : Response
        How the classifier treated the test set.
    observed : array_like, mapping or WeightedCounts
        The number of data events in each outcome, in the response's order or by name; or `weighted_counts`.

    Returns
    -------
    Fit
        The fractions, which are never negative, and the goodness of fit.

    Examples
    --------
    >>> import bayes_unfold as bu
    >>> response = bu.Response.from_counts([[800, 100], [200, 900]], rows="predicted", classes=["p", "Fe"])
    >>> bu.fit(response, [3100, 6900]).fractions.round(3)
    array([0.3, 0.7])
    """
    from scipy import special

    counts = effective_counts(response, observed)
    if response.sampled == "true":
        fractions, deviance, freedom = maximise(response.cells, counts.size, counts.weight)
    else:
        fractions = response.strata(counts.size).joint.sum(0)
        deviance, freedom = stratified.agreement_with_data(response, counts.size)
    p_value = float(special.chdtrc(freedom, deviance)) if freedom > 0 else None
    warnings = list(response.warnings)
    if p_value is not None and p_value < POOR_FIT:
        warnings.append(_misfit_warning(response, p_value))
    return Fit(
        classes=response.classes,
        fractions=fractions,
        deviance=deviance,
        degrees_of_freedom=freedom,
        p_value=p_value,
        warnings=(*warnings, *_ambiguity_warnings(response, counts.size)),
        sampled=response.sampled,
        among_observed=response.among_observed,
    )


def _misfit_warning(response: Response, p_value: float) -> str:
    if response.sampled == "true":
        return (
            f"The response cannot describe these data (goodness of fit p = {p_value:.2g}), so no interval here can be "
            "trusted. Look for a missing class, a wrong orientation, a fault in the simulation, or a test set that "
            "was sampled by predicted outcome and not by true class."
        )
    return (
        f"The labelled events' outcomes are not spread as the data's are (goodness of fit p = {p_value:.2g}), so they "
        "are no random sample of these data. If they were sampled by predicted outcome, the results hold. If they "
        "were sampled by true class or from another population, or the orientation is wrong, none can be trusted."
    )


def _ambiguity_warnings(response: Response, counts: Array) -> list[str]:
    """Why other compositions fit equally well, if any do."""
    if response.sampled == "true":
        is_singular = linear.inseparable(response.matrix).any()
        return ["The response is singular, so other compositions fit as well as the fitted one."] if is_singular else []
    strata = response.strata(counts)
    if strata.unlabelled_share == 0:
        return []
    return [f"{stratified.unlabelled_outcomes(response, strata)}, so any mix of classes there fits as well."]


class Maximum(NamedTuple):
    """The highest point of the likelihood."""

    fractions: Array
    deviance: float
    degrees_of_freedom: int


def maximise(cells: Cells, observed: Array, weights: Array | float = 1.0) -> Maximum:
    """Maximum likelihood on the simplex. `weights` are those of each outcome's data events.

    The barrier shrinks to nothing, and so does a pseudo-count that lets empty cells take events if the data insist.
    The degrees of freedom are counted given the classes that end at zero.
    """
    from ..samplers.likelihood import Problem, climb, peaks

    def problem(barrier: float) -> Problem:
        pseudo_counts = np.where(cells.size > 0, 0, max(barrier, _LEAST_PSEUDO_COUNT))
        shape = cells.shapes(pseudo_counts, observed.sum())
        weight = cells.weight / np.reshape(weights, (-1, 1))
        return Problem(shape, weight, observed, barrier=np.full(shape.shape[1], barrier))

    found = peaks(problem(_BARRIERS[0]))
    for barrier in _BARRIERS[1:]:
        found = [climb(problem(barrier), peak.scales) for peak in found]
    peak = min(found, key=lambda peak: (not peak.converged, peak.deviance))
    if not peak.converged:
        raise ConvergenceError("the likelihood fit did not converge; the response may not describe the data at all")
    present = peak.scales**2 * np.diag(peak.information) > _LEAST_SQUARED_SIGMAS
    present &= peak.gradient < _MOST_SLOPE * np.sqrt(np.diag(peak.information))
    counts = peak.scales * (peak.cells * cells.weight).sum(0)
    present[counts.argmax()] = True
    counts = np.where(present, counts, 0.0)
    outcomes_used = (cells.size.sum(1) + observed > 0).sum()
    rank = np.linalg.matrix_rank(cells.matrix[:, present], tol=SINGULAR)
    return Maximum(counts / counts.sum(), peak.deviance, int(outcomes_used - rank))
