"""The compositions of several groups, as a result."""

from collections.abc import Hashable
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from ..._support import labels
from ..._support.arguments import checked
from ..._support.display import Description, Result, plain
from ..._support.errors import UnfoldError
from ..._support.intervals import Interval
from ..._support.types import Array, ByName, Names
from ...response.response import Response
from ...response.weighted import EffectiveCounts
from ...samplers.stopping import Diagnostics
from ..weighted_posterior import presence_p_values
from . import coefficients as sums
from . import display
from .closed_form import ClosedForm, Linear, OneMoreEvent
from .combination import Combination
from .counts import GroupCounts
from .spread import Shared, Spread

if TYPE_CHECKING:
    import pandas as pd
    import xarray as xr


@dataclass(frozen=True, eq=False, repr=False)
class Groups(Result):
    """The compositions of groups that share one response, as `unfold_groups` gives them.

    Attributes
    ----------
    groups, classes : tuple
        The names, in the order of every array here.
    draws : ndarray
        The fractions, shaped (chain, draw, group, class). All groups of one draw have the same Q. They sum to 1 but
        are not clipped at 0, which would bias every average over groups. An empty group has NaN.
    mean, sd : ndarray
        Each estimate and its deviation, shaped (group, class).
    inverse : ClosedForm
        Q⁻¹'s `values`, with their `errors`, `data_errors` and `test_errors`, shaped alike.
    events, empty : ndarray
        Each group's number of events (the effective number, if they have weights), and whether it has none.
    seed : int
        The seed that gives these draws again.

    Examples
    --------
    >>> import bayes_unfold as bu
    >>> response = bu.Response.from_counts([[800, 100], [200, 900]], rows="predicted", classes=["p", "Fe"])
    >>> groups = bu.unfold_groups(response, {"May": [3100, 6900], "June": [3800, 6200]}, seed=1)
    >>> groups.mean[:, 0].round(2)
    array([0.3, 0.4])
    """

    made_by = "unfold_groups"

    response: Response
    counts: GroupCounts
    draws: Array
    response_draws: Array = field(repr=False)
    diagnostics: Diagnostics
    seed: int
    level: float
    warnings: tuple[str, ...]
    linear: Linear = field(repr=False)
    shared: Shared = field(repr=False)

    @property
    def groups(self) -> Names:
        """The groups' names."""
        return self.counts.groups

    @property
    def classes(self) -> Names:
        """The classes."""
        return self.response.classes

    @property
    def events(self) -> Array:
        """Each group's number of events: the effective number, if they have weights."""
        return self.counts.effective.sums.sum(1)

    @property
    def empty(self) -> Array:
        """Which groups have no events."""
        return self.counts.empty

    @cached_property
    def _spread(self) -> Spread:
        """Of the groups that have events."""
        steps = OneMoreEvent(*(step[~self.empty] for step in self.linear.one_more_in_each_group()))
        return Spread(self.draws.reshape(-1, *self.draws.shape[2:])[:, ~self.empty], steps, self.shared)

    def _of_all_groups(self, values: Array, if_empty: float = np.nan) -> Array:
        result = np.full(self.draws.shape[2:], if_empty)
        result[~self.empty] = values
        return result

    @property
    def mean(self) -> Array:
        """The estimate of each fraction. It is not clipped."""
        return self._of_all_groups(self._spread.mean)

    @property
    def sd(self) -> Array:
        """The deviation of each fraction."""
        return self._of_all_groups(self._spread.sd)

    @cached_property
    def inverse(self) -> ClosedForm:
        """Q⁻¹ for each group, with its errors."""
        return ClosedForm(*(self._of_all_groups(part[~self.empty]) for part in self.linear.of_each_group()))

    @cached_property
    def _presence_p(self) -> Array:
        filled = zip(*(part[~self.empty] for part in self.counts.effective), strict=True)
        return np.array([presence_p_values(self.response.cells, EffectiveCounts(*group)) for group in filled])

    @checked
    def interval(self, level: float = 0.95) -> Interval:
        """The default interval of each fraction. It starts at 0 for a class that is not established in a group.

        Parameters
        ----------
        level : float
            The probability, such as 0.95. It holds for each group alone, and not for all at once.

        Returns
        -------
        Interval
            `low` and `high`, shaped (group, class). An empty group has 0 and 1.

        Examples
        --------
        >>> import bayes_unfold as bu
        >>> response = bu.Response.from_counts([[800, 100], [200, 900]], rows="predicted", classes=["p", "Fe"])
        >>> groups = bu.unfold_groups(response, {"May": [3100, 6900], "June": [3800, 6200]}, seed=1)
        >>> low, high = groups.interval()
        >>> print(0.26 < low[0, 0] < 0.3 < high[0, 0] < 0.34)
        True
        """
        low, high = self._spread.fraction_interval(level, self._presence_p)
        return Interval(self._of_all_groups(low, if_empty=0.0), self._of_all_groups(high, if_empty=1.0))

    def pooled(self, weights: sums.Pooling = "equal") -> Combination:
        """The mean composition of the groups.

        Parameters
        ----------
        weights : {"equal", "events"}, list or mapping
            Each group alike, each by its events, or weights on any scale. A mapping may leave groups out.

        Returns
        -------
        Combination

        Examples
        --------
        >>> import bayes_unfold as bu
        >>> response = bu.Response.from_counts([[800, 100], [200, 900]], rows="predicted", classes=["p", "Fe"])
        >>> groups = bu.unfold_groups(response, {"May": [3100, 6900], "June": [3800, 6200]}, seed=1)
        >>> groups.pooled({"May": 4, "June": 1}).mean.round(2)
        array([0.32, 0.68])
        """
        return self._combined(sums.mean(self.counts, weights), is_mean=True)

    def difference(self, first: Hashable, second: Hashable) -> Combination:
        """One group's fractions less another's. Much of the test set's error cancels.

        Parameters
        ----------
        first, second : str or number
            The groups' names.

        Returns
        -------
        Combination

        Examples
        --------
        >>> import bayes_unfold as bu
        >>> response = bu.Response.from_counts([[800, 100], [200, 900]], rows="predicted", classes=["p", "Fe"])
        >>> groups = bu.unfold_groups(response, {"May": [3100, 6900], "June": [3800, 6200]}, seed=1)
        >>> groups.difference("June", "May").mean.round(2)
        array([ 0.1, -0.1])
        """
        return self._combined(sums.difference(self.counts, first, second))

    def trend(self, positions: ByName | None = None) -> Combination:
        """The slope of the least-squares line through the groups' fractions, with each group counted alike.

        Parameters
        ----------
        positions : list or mapping, optional
            A number for each group, such as its date in days. By default the names, if they are numbers.

        Returns
        -------
        Combination

        Examples
        --------
        >>> import bayes_unfold as bu
        >>> response = bu.Response.from_counts([[800, 100], [200, 900]], rows="predicted", classes=["p", "Fe"])
        >>> groups = bu.unfold_groups(response, {"May": [3100, 6900], "June": [3800, 6200]}, seed=1)
        >>> groups.trend({"May": 5, "June": 6}).mean.round(2)
        array([ 0.1, -0.1])
        """
        return self._combined(sums.slope(self.counts, positions))

    def combine(self, coefficients: ByName, name: str = "Combination of groups") -> Combination:
        """Any weighted sum of the groups' fractions, such as one season's mean less another's.

        Parameters
        ----------
        coefficients : list or mapping
            What to multiply each group by. A group that a mapping leaves out has 0.
        name : str
            The title of the result.

        Returns
        -------
        Combination

        Examples
        --------
        >>> import bayes_unfold as bu
        >>> response = bu.Response.from_counts([[800, 100], [200, 900]], rows="predicted", classes=["p", "Fe"])
        >>> groups = bu.unfold_groups(response, {"May": [3100, 6900], "June": [3800, 6200]}, seed=1)
        >>> groups.combine({"June": 2, "May": -1}).mean.round(1)
        array([0.5, 0.5])
        """
        return self._combined(sums.given(self.counts, coefficients, name))

    def _combined(self, wanted: sums.Sum, *, is_mean: bool = False) -> Combination:
        coefficients, used = wanted.coefficients, wanted.coefficients != 0
        if unknown := self.counts.names(used & self.empty):
            raise UnfoldError(f"there are no events in {labels.listed(unknown)}, so that has no composition")
        draws = coefficients[used] @ self.draws[:, :, used]
        least, most = (0, 1) if is_mean else (np.minimum(coefficients, 0).sum(), np.maximum(coefficients, 0).sum())
        steps = self.linear.one_more_in_sum(coefficients)
        return Combination(
            name=wanted.name,
            classes=self.classes,
            coefficients=coefficients,
            draws=draws,
            inverse=self.linear.of_sum(coefficients),
            level=self.level,
            warnings=self.warnings,
            remarks=wanted.remarks,
            spread=Spread(draws.reshape(-1, len(self.classes)), steps, self.shared, least, most),
            presence_p=presence_p_values(self.response.cells, self.counts.only(used).summed) if is_mean else None,
        )

    def columns(self, level: float) -> dict[str, Array]:
        """The numbers of `summary`, each shaped (group, class)."""
        events = np.broadcast_to(self.events[:, None], self.mean.shape)
        posterior = {"events": events, "mean": self.mean, "sd": self.sd, **self.interval(level)._asdict()}
        return posterior | {"inverse": self.inverse.values, "inverse_error": self.inverse.errors}

    @checked
    def summary(self, level: float = 0.95) -> "pd.DataFrame":
        """A table of every group's results.

        Parameters
        ----------
        level : float
            The interval's probability, such as 0.95.

        Returns
        -------
        pandas.DataFrame
            One row for each group and class.

        Examples
        --------
        >>> import bayes_unfold as bu
        >>> response = bu.Response.from_counts([[800, 100], [200, 900]], rows="predicted", classes=["p", "Fe"])
        >>> groups = bu.unfold_groups(response, {"May": [3100, 6900], "June": [3800, 6200]}, seed=1)
        >>> print(groups.summary().loc[("June", "p"), "mean"].round(2))
        0.4
        """
        import pandas as pd

        axes = [pd.Index(names, tupleize_cols=False) for names in (self.groups, self.classes)]
        index = pd.MultiIndex.from_product(axes, names=["group", "class"])
        return pd.DataFrame({name: values.ravel() for name, values in self.columns(level).items()}, index)

    def describe(self) -> Description:
        """The tables and notes that show this result."""
        return display.groups(self)

    def to_dict(self) -> dict[str, Any]:
        """The input and the summary as plain data for JSON."""
        names = ("groups", "classes", "response", "events", "empty", "mean", "sd", "level", "seed", "warnings")
        data = {"observed": self.counts.sums, "observed_squares": self.counts.squares, "notes": self.counts.notes}
        results = self.interval(self.level)._asdict() | {"inverse": self.inverse._asdict()}
        return plain({name: getattr(self, name) for name in names} | data | results)

    def to_arviz(self) -> "xr.DataTree":
        """The draws and the data, for ArviZ.

        Returns
        -------
        xarray.DataTree
            Groups `posterior` and `observed_data`.

        Examples
        --------
        >>> import bayes_unfold as bu
        >>> response = bu.Response.from_counts([[800, 100], [200, 900]], rows="predicted", classes=["p", "Fe"])
        >>> groups = bu.unfold_groups(response, {"May": [3100, 6900], "June": [3800, 6200]}, seed=1)
        >>> groups.to_arviz()["posterior"]["fractions"].dims
        ('chain', 'draw', 'group', 'class')
        """
        from ..plain_tree import plain_tree

        by_group, cells = ("group", "outcome"), ("outcome", "class")
        return plain_tree(
            posterior={"fractions": (("group", "class"), self.draws), "response": (cells, self.response_draws)},
            observed={"observed": (by_group, self.counts.sums), "squares": (by_group, self.counts.squares)},
            names={"group": self.groups, "class": self.classes, "outcome": self.response.outcomes},
            seed=self.seed,
        )
