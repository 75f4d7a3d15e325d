"""Data whose events have weights, as those of a survey do."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np

from .._support import checks, labels
from .._support.display import Description, Result, Table
from .._support.errors import UnfoldError
from .._support.types import Array, Names
from .cells import Cells

_ROUNDING = 1e-6
"""Relative; enough for sums kept in single precision."""


class EffectiveCounts(NamedTuple):
    """Each outcome's summed weight, as `size` events of one `weight`. Both are shaped (..., outcome).

    Unweighted, `size` is the count and `weight` is 1.
    """

    size: Array
    weight: Array

    @classmethod
    def of(cls, sums: Array, squares: Array) -> Self:
        """From summed weights and their squares, by the rule of the test set's cells, in units of Σw²/Σw."""
        cells = Cells.from_sums(sums[..., None], squares[..., None], exact=np.zeros(1, bool))
        return cls(cells.size[..., 0], cells.weight[..., 0])

    @property
    def sums(self) -> Array:
        """The summed weights. Their total is the effective number of events."""
        return self.size * self.weight

    def whole(self) -> Self:
        """With the nearest whole sizes, which the samplers need. An outcome that keeps an event keeps its sum."""
        size = np.round(self.size)
        return type(self)(size, np.where(size > 0, self.sums / np.maximum(size, 1), self.weight))


@dataclass(frozen=True, eq=False, repr=False)
class WeightedCounts(Result):
    """The summed weights of the data's events by outcome, as `weighted_counts` gives them.

    Attributes
    ----------
    outcomes : tuple
        The names of the outcomes, in the order of the arrays.
    sums, squares : ndarray
        The summed weights, and the summed squared weights.
    effective_events : float
        (Σw)²/Σw²: the number of unweighted events that would be about as precise.

    Examples
    --------
    >>> import bayes_unfold as bu
    >>> response = bu.Response.from_counts([[800, 100], [200, 900]], rows="predicted", classes=["p", "Fe"])
    >>> bu.weighted_counts(response, ["p", "Fe", "Fe"], [2, 1, 1]).squares.tolist()
    [4.0, 2.0]
    """

    made_by = "weighted_counts"

    outcomes: Names
    sums: Array
    squares: Array
    warnings: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        checks.cells(self.sums, "sums", ("outcome", self.outcomes), most=checks.MAX_MAGNITUDE)
        checks.cells(self.squares, "squares", ("outcome", self.outcomes), most=checks.MAX_MAGNITUDE**2)
        one_event = self.sums**2
        impossible = (self.squares > one_event * (1 + _ROUNDING)) | (self.squares * checks.MAX_COUNT < one_event)
        impossible |= (self.sums > 0) & (self.squares == 0)
        if impossible.any():
            a = impossible.argmax()
            raise UnfoldError(
                f"outcome {self.outcomes[a]!r}: no positive weights of up to {checks.MAX_COUNT:.0e} events have the "
                f"sum {self.sums[a]:.6g} and the summed squares {self.squares[a]:.6g}"
            )
        super().__post_init__()

    @cached_property
    def effective(self) -> EffectiveCounts:
        """Each outcome's effective number of events, and their weight."""
        return EffectiveCounts.of(self.sums, self.squares)

    @property
    def effective_events(self) -> float:
        """(Σw)²/Σw²."""
        return float(self.effective.sums.sum())

    def in_order(self, outcomes: Names) -> Self:
        """The same data in the order of a response's outcomes, which may be more."""
        sums, squares = (
            labels.ordered(dict(zip(self.outcomes, values, strict=True)), outcomes, "observed", missing=0)
            for values in (self.sums, self.squares)
        )
        return type(self)(outcomes, sums, squares)

    def size_note(self) -> str:
        """A sentence on what the weights cost."""
        return f"The data are weighted, and count as {self.effective_events:,.0f} effective events."

    def describe(self) -> Description:
        """The tables and notes that show these data."""
        rows = list(zip(self.outcomes, self.sums.tolist(), self.squares.tolist(), strict=True))
        return Description([Table("Weighted data", ["outcome", "Σw", "Σw²"], rows)], [self.size_note()])
