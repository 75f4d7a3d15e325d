"""A response, data and a named signal, checked once for everything that a search computes."""

from collections.abc import Hashable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from .._support import checks
from .._support.errors import MethodError, UnfoldError
from .._support.types import Array, ByName
from ..composition import priors
from ..response.counting_experiment import Experiment
from ..response.response import Response


@dataclass(frozen=True, eq=False)
class SearchData:
    """`measured` is the response as given. The two uncertainties are relative, and systematic."""

    measured: Response
    observed: Array
    signal: int
    background_uncertainty: float = 0.0
    efficiency_uncertainty: float = 0.0

    @classmethod
    def of(
        cls,
        response: Response,
        observed: ByName,
        signal: Hashable,
        background_uncertainty: float = 0.0,
        efficiency_uncertainty: float = 0.0,
    ) -> Self:
        """Check a caller's arguments, and match the data and the signal to the response."""
        response.require_sampled_by_class("a search for a rare class")
        return cls(
            response,
            response.align(observed, allow_empty=True),
            response.index(signal, "signal"),
            checks.number(background_uncertainty, "background_uncertainty", 0, 1),
            checks.number(efficiency_uncertainty, "efficiency_uncertainty", 0, 1),
        )

    @cached_property
    def response(self) -> Response:
        """The response with the background's systematic uncertainty added to its test set's."""
        if not self.background_uncertainty:
            return self.measured
        return _with_uncertain_leak(self.measured, self.signal, self.background_uncertainty)

    @property
    def favours_signal(self) -> Array:
        """Which outcomes the signal reaches more often than any background does."""
        return favours_signal(self.measured.matrix, self.signal)

    @property
    def most_background_uncertainty(self) -> float:
        """Any more would let more than all of a background class pass."""
        passing = (self.measured.matrix * _leaks(self.measured, self.signal)).sum(0).max()
        return min(1.0, (1 - 1e-9) / passing - 1) if passing else 1.0

    @property
    def name(self) -> Hashable:
        """The signal's class."""
        return self.response.classes[self.signal]

    @cached_property
    def events(self) -> float:
        """The number of events in the data."""
        return float(self.observed.sum())

    @property
    def one_cut(self) -> bool:
        """Whether there are just two classes and two outcomes."""
        return self.response.counts.shape == (2, 2)

    @cached_property
    def candidate_outcome(self) -> int | None:
        """The outcome named after the signal or, of just two, the one that the signal favours."""
        q = self.response.matrix
        if self.one_cut:
            gains = q[:, self.signal] - q[:, 1 - self.signal]
            return int(gains.argmax() if gains.any() else q[:, self.signal].argmax())
        return self.response.own_outcomes[self.signal]

    @property
    def warnings(self) -> tuple[str, ...]:
        """The response's, and one for labels that look swapped."""
        named = self.response.own_outcomes[self.signal]
        if named is None or named == self.candidate_outcome:
            return self.response.warnings
        swapped = f"{self.name!r} is predicted more often for background than for itself. Check the labels."
        return (*self.response.warnings, swapped)

    def experiment(self) -> Experiment:
        """The counting experiment, which exists only for `one_cut`."""
        return self._experiment

    @cached_property
    def _experiment(self) -> Experiment:
        assert self.one_cut and self.candidate_outcome is not None
        return Experiment.of(self.response.cells, self.observed, self.signal, self.candidate_outcome)

    def cut_with_background(self, needed_by: str) -> Experiment:
        """The counting experiment for subtracting a background, or an error that names what it is `needed_by`."""
        if not self.one_cut:
            raise self._not_one_cut(needed_by)
        cut = self.experiment()
        if not cut.efficiency.value > cut.leak.value:
            raise MethodError(f"{needed_by} needs a classifier that separates signal from background; use bayes")
        return cut

    def cut_without_background(self, needed_by: str) -> Experiment:
        """An experiment of which only the candidates and the efficiency count. Any number of classes can give one."""
        if self.one_cut:
            return self.experiment()
        outcome, cells = self.candidate_outcome, self.response.cells
        if outcome is None or not cells.size[outcome, self.signal] > 0:
            raise self._not_one_cut(needed_by)
        twice = [self.signal, self.signal]  # the leak plays no part
        pair = cells._replace(size=cells.size[:, twice], weight=cells.weight[:, twice], exact=cells.exact[twice])
        return Experiment.of(pair, self.observed, 0, outcome)

    def _not_one_cut(self, needed_by: str) -> MethodError:
        return MethodError(
            f"{needed_by} needs two classes and one cut, not {len(self.response.classes)} classes and "
            f"{len(self.response.outcomes)} outcomes; use bayes, cls or profile, or pool classes with Response.merge"
        )


def favours_signal(q: Array, signal: int) -> Array:
    """Which outcomes the signal reaches more often than any background does."""
    return q[:, signal] > np.delete(q, signal, axis=1).max(1)


def _leaks(response: Response, signal: int) -> Array:
    """The cells of test background that passes for signal."""
    background = np.arange(len(response.classes)) != signal
    return (priors.limit_pseudo_counts(response.matrix, signal) == 0) & background & (response.counts > 0)


def _with_uncertain_leak(response: Response, signal: int, relative: float) -> Response:
    """Add a relative uncertainty to the background's rate in the outcomes that favour the signal.

    Cells are independent, so each of m such cells gets √m times as much: any sum of them then has at least `relative`.
    """
    background = np.arange(len(response.classes)) != signal
    leaks = _leaks(response, signal)
    if not leaks.any():
        return response
    if (response.matrix * leaks).sum(0).max() * (1 + relative) > 1:
        raise UnfoldError(f"background_uncertainty={relative:g} would let more than all of a background class pass")
    counts, variances = (
        np.where(response.exact & background, checks.MAX_COUNT * response.matrix, table)
        for table in (response.counts, response.variances)
    )
    # A column's normalisation absorbs the share of a cell's fluctuation that the leak has of the column.
    kept = 1 - (response.matrix * leaks).sum(0)
    variances = variances + leaks * leaks.sum() * (relative * counts / kept) ** 2
    return replace(response, counts=counts, variances=variances, exact=response.exact & ~background)
