"""Two classes and one cut, reduced to three binomial counts."""

from typing import Any, NamedTuple, Self

import numpy as np

from .._support.types import Array
from .cells import Cells


class Rate(NamedTuple):
    """`passing` of `tested` events, or the known `value` if `tested` is infinite. Each is a number or an array."""

    passing: Any
    tested: Any
    value: Any

    @classmethod
    def measured(cls, passing: Any, tested: Any) -> Self:
        """From unweighted test events."""
        return cls(passing, tested, passing / tested)

    @classmethod
    def known(cls, value: float) -> Self:
        """A rate that has no error."""
        return cls(np.inf, np.inf, value)

    @classmethod
    def weighted(cls, passed: Any, passed_squares: Any, failed: Any, failed_squares: Any) -> Self:
        """The unweighted test set with the same rate and the same variance, from sums of weights and their squares."""
        total = passed + failed
        with np.errstate(divide="ignore", invalid="ignore"):
            matched = passed * failed * total**2 / (passed_squares * failed**2 + failed_squares * passed**2)
        tested = np.where((passed > 0) & (failed > 0), matched, total**2 / (passed_squares + failed_squares))[()]
        return cls(tested * passed / total, tested, passed / total)

    def beta(self, passing_prior: float, failing_prior: float) -> tuple[float, float]:
        """Shapes of the posterior of a measured rate."""
        return self.passing + passing_prior, max(self.tested - self.passing, 0.0) + failing_prior


class Experiment(NamedTuple):
    """`candidates` of `events` data events pass a cut that background passes at `leak` and signal at `efficiency`."""

    candidates: Any
    events: Any
    leak: Rate
    efficiency: Rate

    @classmethod
    def of(cls, cells: Cells, observed: Array, signal: int, outcome: int) -> Self:
        """From two classes, with the events of one outcome as candidates."""
        passes = np.arange(observed.shape[-1]) == outcome

        def rate(column: int) -> Rate:
            sums = cells.size[..., column] * cells.weight[..., column]
            squares = sums * cells.weight[..., column]
            found = Rate.weighted(sums @ passes, squares @ passes, sums @ ~passes, squares @ ~passes)
            return Rate.known(found.value) if cells.exact[column] else found

        return cls(
            candidates=observed[..., outcome][()],
            events=observed.sum(-1),
            leak=rate(1 - signal),
            efficiency=rate(signal),
        )
