"""A quantity that follows from a fit's parameters, with its statistical uncertainty."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from ..._support import intervals
from ..._support.arguments import checked
from ..._support.display import Description, Result, plain
from ..._support.errors import UnfoldError
from ..._support.intervals import Interval
from ..._support.types import Array
from ...composition.posterior import ess_for
from .. import display


@dataclass(frozen=True, eq=False, repr=False)
class Fitted(Result):
    """The posterior of one number, or of an array of them.

    Attributes
    ----------
    name : str
        What the quantity is.
    draws : ndarray
        Shaped (chain, draw, ...).

    Examples
    --------
    >>> import bayes_unfold as bu
    >>> showers = bu.toy_showers(seed=1)
    >>> index = bu.fit_knees(showers.migration, showers.observed, seed=1, rigidity=True).index_below
    >>> index.mean.shape, index.interval(0.68).low.shape
    ((4,), (4,))
    """

    name: str
    draws: Array = field(repr=False)
    warnings: tuple[str, ...]
    least_ess: float = field(repr=False)

    @property
    def mean(self) -> Array:
        """The posterior mean."""
        return self.draws.mean((0, 1))

    @property
    def median(self) -> Array:
        """The posterior median."""
        return np.median(self.draws, axis=(0, 1))

    @property
    def sd(self) -> Array:
        """The posterior standard deviation."""
        return self.draws.std((0, 1), ddof=1)

    @checked
    def interval(self, level: float = 0.95) -> Interval:
        """Equal-tailed credible intervals.

        Parameters
        ----------
        level : float
            The probability, such as 0.95.

        Returns
        -------
        Interval
            `low` and `high`, shaped as `mean`.

        Examples
        --------
        >>> import numpy as np
        >>> import bayes_unfold as bu
        >>> fitted = bu.Fitted("index", np.linspace(2, 3, 4000).reshape(4, -1), (), least_ess=4000)
        >>> np.round(fitted.interval(0.8), 2)
        array([2.1, 2.9])
        """
        if (1 - level) * self.least_ess < 2:
            raise UnfoldError(f"these draws are too few for level={level:g}; fit with min_ess={ess_for(level):.0f}")
        return intervals.equal_tailed(np.concatenate(self.draws), level)

    def describe(self) -> Description:
        """A row for each number."""
        return display.fitted(self)

    def to_dict(self, level: float = 0.95) -> dict[str, Any]:
        """The result as plain data for JSON, with intervals at `level`."""
        summaries = {"mean": self.mean, "median": self.median, "sd": self.sd, "level": level}
        return {"name": self.name} | plain(summaries | self.interval(level)._asdict())
