"""The posterior of one number, and the kinds of credible interval."""

import math
from dataclasses import dataclass
from typing import Any, Literal, get_args

import numpy as np

from .._support import checks, intervals
from .._support.arguments import checked
from .._support.display import Description, Result, plain
from .._support.intervals import Interval
from .._support.types import Array
from ..response.design import Sampled
from . import display
from .allowance import Allowance

type IntervalKind = Literal["default", "equal-tailed", "shortest"]
KINDS = get_args(IntervalKind.__value__)


@dataclass(frozen=True, eq=False, repr=False)
class Quantity(Result):
    """Posterior draws (chain, draw) of one number derived from the composition."""

    name: str
    draws: Array
    warnings: tuple[str, ...] = ()
    allowance: Allowance = Allowance()  # noqa: RUF009
    """How far the default interval extends beyond the equal-tailed one."""
    bounds: tuple[float, float] = (-math.inf, math.inf)
    """The range of values that the number is known to be able to take."""
    sampled: Sampled | None = None
    """How the test set is taken to have been sampled, if the number comes from one composition."""

    @property
    def mean(self) -> float:
        """The posterior mean."""
        return float(self.draws.mean())

    @property
    def sd(self) -> float:
        """The posterior standard deviation."""
        return float(self.draws.std(ddof=1))

    @checked
    def interval(self, level: float = 0.95, kind: IntervalKind = "default") -> Interval:
        """An interval that holds the number with probability `level` or more.

        Parameters
        ----------
        level : float
            The probability, such as 0.95.
        kind : {"default", "equal-tailed", "shortest"}
            The default is equal-tailed, with the allowance for the default priors that `Posterior.interval` makes.

        Returns
        -------
        Interval
            Its `low` and `high` ends.
        """
        low, high = credible_interval(self.draws.ravel(), level, kind)
        if kind == "default":
            low, high = np.clip(self.allowance.extend(low, high, level), *self.bounds)
        return Interval(float(low), float(high))

    def describe(self) -> Description:
        """The tables and notes that show this result."""
        return display.quantity(self)

    def to_dict(self, level: float = 0.95) -> dict[str, Any]:
        """The mean, deviation and default interval as plain data for JSON."""
        summary = {"name": self.name, "mean": self.mean, "sd": self.sd, **self.interval(level)._asdict()}
        return plain(summary if self.sampled is None else summary | {"sampled": self.sampled})


def credible_interval(draws: Array, level: float, kind: str) -> Interval:
    """The plain credible interval of this kind; for the default, the equal-tailed one that it starts from."""
    if checks.choice(kind, "kind", KINDS) == "shortest":
        return intervals.shortest(draws, level)
    return intervals.equal_tailed(draws, level)
