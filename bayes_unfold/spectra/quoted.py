"""What a figure or a published table quotes of a binned result: a measurement, or else an upper limit."""

from typing import NamedTuple, Self

import numpy as np

from .._support.errors import UnfoldError
from .._support.intervals import Interval
from .._support.types import Array
from .binned import Binned
from .migration import ALL

ALL_PARTICLES = "all particles"
LIMIT_LEVEL = 0.95
"""The level at which a class must be established, and that of its limit otherwise, whatever the error bars' level."""
MODELS = "models"
"""The source in `Binned.systematics` that spans the further simulations."""


class Quoted(NamedTuple):
    """One class's results, or those of all particles, with an entry for each bin.

    Where there is a `limit`, the median, the interval and the systematics are NaN, so that none can be quoted by
    mistake. Elsewhere the limit is NaN.
    """

    name: str
    median: Array
    statistical: Interval
    systematics: dict[str, Interval]
    limit: Array
    prior_dominated: Array

    @classmethod
    def each(cls, result: Binned, level: float) -> list[Self]:
        """One for each class of `result`, or a single one for a quantity of all particles."""
        is_limit = ~result.established(LIMIT_LEVEL) & result.is_amount
        limits = np.where(is_limit, result.interval(LIMIT_LEVEL).high, np.nan)
        median, statistical = result.median, result.interval(level, "equal-tailed")
        has_classes = result.classes not in (None, (ALL,))
        names = list(map(str, result.classes or ())) if has_classes else [ALL_PARTICLES]

        def column(values: Array, position: int) -> Array:
            return values.reshape(len(values), -1)[:, position]

        def measured(values: Array, position: int) -> Array:
            return column(np.where(is_limit, np.nan, values), position)

        def ends(interval: Interval, position: int) -> Interval:
            return Interval(measured(interval.low, position), measured(interval.high, position))

        return [
            cls(
                name=name,
                median=measured(median, position),
                statistical=ends(statistical, position),
                systematics={source: ends(moved, position) for source, moved in result.systematics.items()},
                limit=column(limits, position),
                prior_dominated=column(result.prior_dominated, position),
            )
            for position, name in enumerate(names)
        ]

    @property
    def is_limit(self) -> Array:
        """The bins in which the class is not established."""
        return ~np.isnan(self.limit)


def checked_text(value: str, name: str) -> str:
    """A unit or a title, which must be text that says something."""
    if not isinstance(value, str) or not value.strip():
        raise UnfoldError(f"{name} must be text that is not empty, not {value!r}")
    return value


def per_exposure(exposure_unit: str | None) -> str:
    """The end of a flux's unit."""
    return "per unit exposure" if exposure_unit is None else f"/ ({checked_text(exposure_unit, 'exposure_unit')})"
