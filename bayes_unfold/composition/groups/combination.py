"""A weighted sum of the groups' compositions, as a result."""

from dataclasses import dataclass, field
from typing import Any

from ..._support.arguments import checked
from ..._support.display import Description, Result, plain
from ..._support.intervals import Interval
from ..._support.types import Array, Names
from . import display
from .closed_form import ClosedForm
from .spread import Spread


@dataclass(frozen=True, eq=False, repr=False)
class Combination(Result):
    """A difference, mean or trend of the groups' fractions, for each class. The test set's error enters it once.

    Attributes
    ----------
    name : str
        What was combined.
    classes : tuple
        The classes, in the order of every array here.
    coefficients : ndarray
        What each group's fractions were multiplied by.
    draws : ndarray
        Unclipped draws, shaped (chain, draw, class).
    mean, sd : ndarray
        The estimate and its deviation.
    inverse : ClosedForm
        Q⁻¹'s `values`, with their `errors`, `data_errors` and `test_errors`.

    Examples
    --------
    >>> import bayes_unfold as bu
    >>> response = bu.Response.from_counts([[800, 100], [200, 900]], rows="predicted", classes=["p", "Fe"])
    >>> groups = bu.unfold_groups(response, {"May": [3100, 6900], "June": [3800, 6200]}, seed=1)
    >>> groups.pooled().inverse.values.round(2)
    array([0.35, 0.65])
    """

    made_by = "Groups.pooled"

    name: str
    classes: Names
    coefficients: Array
    draws: Array
    inverse: ClosedForm
    level: float
    warnings: tuple[str, ...]
    remarks: tuple[str, ...]
    spread: Spread = field(repr=False)
    presence_p: Array | None = None
    """For a mean, the p-value of each class's absence from all its groups."""

    @property
    def mean(self) -> Array:
        """The estimate for each class. It is not clipped."""
        return self.spread.mean

    @property
    def sd(self) -> Array:
        """The deviation for each class."""
        return self.spread.sd

    @checked
    def interval(self, level: float = 0.95) -> Interval:
        """The default interval for each class. That of a mean starts at 0 for a class that is not established.

        Parameters
        ----------
        level : float
            The probability, such as 0.95.

        Returns
        -------
        Interval
            `low` and `high`, each in the order of `classes`.

        Examples
        --------
        >>> import bayes_unfold as bu
        >>> response = bu.Response.from_counts([[800, 100], [200, 900]], rows="predicted", classes=["p", "Fe"])
        >>> groups = bu.unfold_groups(response, {"May": [3100, 6900], "June": [3800, 6200]}, seed=1)
        >>> low, high = groups.difference("June", "May").interval()
        >>> print(0.07 < low[0] < 0.1 < high[0] < 0.13)
        True
        """
        if self.presence_p is None:
            return self.spread.interval(level)
        return self.spread.fraction_interval(level, self.presence_p)

    def describe(self) -> Description:
        """The tables and notes that show this result."""
        return display.combination(self)

    def to_dict(self) -> dict[str, Any]:
        """The summary as plain data for JSON."""
        names = ("name", "classes", "coefficients", "mean", "sd", "level")
        summary = {name: getattr(self, name) for name in names} | self.interval(self.level)._asdict()
        return plain(summary | {"inverse": self.inverse._asdict(), "notes": self.remarks, "warnings": self.warnings})
