"""Fractions with first-order errors: the result of every closed form."""

from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np

from .._support.display import Description, Result, plain
from .._support.errors import UnfoldError
from .._support.types import Array, ByName, Names
from ..response.design import Sampled
from . import display, linear
from .selection import Selection


@dataclass(frozen=True, eq=False, repr=False)
class Estimate(Result):
    """Fractions with a first-order covariance, split into the data's part and the test set's.

    Attributes
    ----------
    method : str
        How the fractions were found.
    classes : tuple
        The classes, in the order of every array here.
    events : float
        The number of events that the fractions are shares of.
    fractions, counts : ndarray
        Each class's share, which may be negative, and its expected number of events.
    errors, data_errors, test_errors : ndarray
        The fractions' standard errors: in all, from the data alone, and from the test set alone.
    covariance, data_covariance, test_covariance : ndarray
        The matching covariance matrices.
    sampled, among_observed
        The design of the test set that was assumed, as in `Response`.

    Examples
    --------
    >>> import bayes_unfold as bu
    >>> response = bu.Response.from_counts([[800, 100], [200, 900]], rows="predicted", classes=["p", "Fe"])
    >>> estimate = bu.invert(response, [3100, 6900])
    >>> estimate.data_errors.round(4), estimate.test_errors.round(4)
    (array([0.0066, 0.0066]), array([0.0109, 0.0109]))
    """

    method: str
    classes: Names
    events: float
    fractions: Array
    data_covariance: Array = field(repr=False)
    test_covariance: Array = field(repr=False)
    warnings: tuple[str, ...]
    selection: Selection | None = field(default=None, repr=False)
    """The efficiencies that `before_selection` has divided out, if any."""
    sampled: Sampled = "true"
    among_observed: bool | None = None

    @property
    def covariance(self) -> Array:
        """The covariance of the fractions, from the data and the test set together."""
        return self.data_covariance + self.test_covariance

    @property
    def errors(self) -> Array:
        """The standard error of each fraction."""
        return linear.errors(self.covariance)

    @property
    def data_errors(self) -> Array:
        """The errors that would remain with an infinite test set."""
        return linear.errors(self.data_covariance)

    @property
    def test_errors(self) -> Array:
        """The errors that would remain with infinite data."""
        return linear.errors(self.test_covariance)

    @property
    def counts(self) -> Array:
        """Expected number of each class in the data."""
        return self.events * self.fractions

    def before_selection(self, efficiency: ByName, error: ByName = 0.0) -> Self:
        """The composition arriving, given each class's chance of being selected.

        Parameters
        ----------
        efficiency : float, array_like or mapping
            The chance that an arriving particle of each class enters the data.
        error : float, array_like or mapping
            The absolute error of each efficiency.

        Returns
        -------
        Estimate
            The corrected fractions. The efficiencies' errors join the test set's.

        Examples
        --------
        >>> import bayes_unfold as bu
        >>> response = bu.Response.from_counts([[800, 100], [200, 900]], rows="predicted", classes=["p", "Fe"])
        >>> bu.invert(response, [3100, 6900]).before_selection([0.3, 0.7]).fractions.round(3)
        array([0.5, 0.5])
        """
        if self.selection is not None:
            raise UnfoldError("this estimate is already corrected for selection")
        selection = Selection.of(efficiency, error, self.classes)
        arriving = self.fractions / selection.efficiency
        fractions = arriving / arriving.sum()
        derivative = (np.eye(len(fractions)) - fractions[:, None]) / (selection.efficiency * arriving.sum())
        test = self.test_covariance + np.diag((self.fractions * selection.relative_error) ** 2)
        data, test = (derivative @ part @ derivative.T for part in (self.data_covariance, test))
        return replace(
            self,
            method=f"{self.method}, before selection",
            events=self.events * arriving.sum(),
            fractions=fractions,
            data_covariance=data,
            test_covariance=test,
            selection=selection,
        )

    def describe(self) -> Description:
        """The tables and notes that show this result."""
        return display.estimate(self)

    def to_dict(self) -> dict[str, Any]:
        """The result as plain data for JSON."""
        derived = ("errors", "data_errors", "test_errors", "covariance")
        return super().to_dict() | {name: plain(getattr(self, name)) for name in derived}
