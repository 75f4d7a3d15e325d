"""Q⁻¹ for every group, and first-order errors of any weighted sum of the groups."""

from typing import NamedTuple, Self

import numpy as np

from ..._support.types import Array
from ...response.cells import Cells
from .. import linear, screening
from .counts import GroupCounts


class ClosedForm(NamedTuple):
    """Unclipped values, with their standard errors: in all, from the data alone, and from the test set alone."""

    values: Array
    errors: Array
    data_errors: Array
    test_errors: Array


class OneMoreEvent(NamedTuple):
    """How far one more data event could lower each value, and raise it, if it fell where it matters most."""

    down: Array
    up: Array


class Linear(NamedTuple):
    """One left inverse of Q, applied to each group. An empty group has zeros throughout.

    `influence` (group, class, outcome) is the derivative of a group's fractions by its number of events in an outcome.
    """

    cells: Cells
    unfolding: Array
    fractions: Array
    influence: Array
    size: Array

    @classmethod
    def of(cls, cells: Cells, counts: GroupCounts) -> Self:
        """For a tall Q, least squares takes its weights from the summed counts."""
        unfolding = linear.solve(cells, counts.summed.sums).unfolding
        size, weight = counts.effective
        per_event = np.divide(1, counts.effective.sums.sum(1), out=np.zeros(len(size)), where=~counts.empty)[:, None]
        fractions = (size * weight * per_event) @ unfolding.T
        influence = (unfolding - fractions[..., None]) * (weight * per_event)[:, None]
        return cls(cells, unfolding, fractions, influence, size)

    def of_each_group(self) -> ClosedForm:
        """Values and errors (group, class). For a square Q they are those of `invert`."""
        variances = np.where(self.size > 0, self.size, linear.EMPTY_VARIANCE)
        return self._with_test_errors(self.fractions, np.matvec(self.influence**2, variances))

    def of_sum(self, coefficients: Array) -> ClosedForm:
        """Values and errors (class) of a weighted sum of the groups.

        An outcome is allowed one unseen event, in the group where it would matter most, and not one in each group.
        """
        effects = (coefficients[:, None, None] * self.influence) ** 2
        unseen = linear.EMPTY_VARIANCE * (effects * (self.size == 0)[:, None]).max(0).sum(-1)
        return self._with_test_errors(coefficients @ self.fractions, np.matvec(effects, self.size).sum(0) + unseen)

    def _with_test_errors(self, values: Array, data_variances: Array) -> ClosedForm:
        """The test set's error is linear in the fractions, so a sum of groups has that of its own values."""
        screened = screening.screened(self.cells)
        covariances = (
            linear.test_covariance(self.unfolding, linear.cell_variances(self.cells, row, screened))
            for row in np.atleast_2d(values)
        )
        test, data = np.reshape([linear.errors(each) for each in covariances], values.shape), np.sqrt(data_variances)
        return ClosedForm(values, np.hypot(data, test), data, test)

    def one_more_in_each_group(self) -> OneMoreEvent:
        """Steps (group, class)."""
        return OneMoreEvent(down=-self.influence.min(-1), up=self.influence.max(-1))

    def one_more_in_sum(self, coefficients: Array) -> OneMoreEvent:
        """Steps (class) of a weighted sum of the groups."""
        effects = coefficients[:, None, None] * self.influence
        return OneMoreEvent(down=-effects.min((0, 2)), up=effects.max((0, 2)))
