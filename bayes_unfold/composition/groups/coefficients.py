"""Means, differences and trends as weighted sums of the groups."""

from collections.abc import Hashable
from typing import Literal, NamedTuple

import numpy as np

from ..._support import checks, labels
from ..._support.errors import UnfoldError
from ..._support.types import Array, ByName
from .counts import GroupCounts

type Pooling = Literal["equal", "events"] | ByName


class Sum(NamedTuple):
    """What each group is multiplied by, with a title and remarks for the result."""

    name: str
    coefficients: Array
    remarks: tuple[str, ...] = ()


def given(counts: GroupCounts, coefficients: ByName, name: str) -> Sum:
    """The caller's own coefficients."""
    values = labels.ordered(coefficients, counts.groups, "coefficients", missing=0)
    checks.cells(np.abs(values), "coefficients", ("group", counts.groups), most=checks.MAX_COUNT)
    if not values.any():
        raise UnfoldError("coefficients are 0 for every group")
    return Sum(name, values)


def difference(counts: GroupCounts, first: Hashable, second: Hashable) -> Sum:
    """One group less another."""
    plus, minus = labels.positions([first, second], counts.groups, "group")
    if plus == minus:
        raise UnfoldError(f"a difference needs two groups, but both are {first!r}")
    values = np.zeros(len(counts.groups))
    values[[plus, minus]] = 1, -1
    return Sum(f"{counts.groups[plus]} − {counts.groups[minus]}", values)


def mean(counts: GroupCounts, weights: Pooling) -> Sum:
    """A weighted mean. Equal weights, and those by events, leave out the empty groups."""
    if not isinstance(weights, str):
        values, how = labels.ordered(weights, counts.groups, "weights", missing=0), "the given weights"
        checks.cells(values, "weights", ("group", counts.groups), most=checks.MAX_MAGNITUDE)
        if not values.any():
            raise UnfoldError("weights are 0 for every group")
    elif checks.choice(weights, "weights", ("equal", "events")) == "equal":
        values, how = (~counts.empty).astype(float), "equal weights"
    else:
        values, how = counts.sums.sum(1), "their summed weights" if counts.weighted else "weights by events"
    name = f"Mean of {np.count_nonzero(values):,} groups, with {how}"
    return Sum(name, values / values.sum(), _left_out(counts, values > 0))


def _are_dates(positions: ByName) -> bool:
    """Whether these are NumPy's or pandas' times, which would turn into numbers of an unknown unit."""
    try:
        return np.asarray(positions).dtype.kind in "mM"
    except ValueError:  # a ragged list, which is refused as no numbers
        return False


def slope(counts: GroupCounts, positions: ByName | None) -> Sum:
    """The slope of the least-squares line, in which each group that has events and a position counts alike."""
    if positions is None:
        try:
            positions = [float(name) for name in counts.groups]  # type: ignore[arg-type]
        except (TypeError, ValueError):
            raise UnfoldError("the groups are not named by numbers, so a trend needs a position for each") from None
    if np.isscalar(positions) or _are_dates(positions):
        raise UnfoldError("positions must be a plain number for each group, such as the days since the first")
    x = labels.ordered(positions, counts.groups, "positions", missing=np.nan)
    used = ~np.isnan(x) & ~counts.empty
    checks.cells(np.abs(x[used]), "positions", ("group", counts.names(used)), most=checks.MAX_MAGNITUDE)
    if not used.any() or np.ptp(x[used]) < 1 / checks.MAX_MAGNITUDE**0.5:
        raise UnfoldError("a trend needs groups with events at two or more positions")
    centred = np.where(used, x - x[used].mean(), 0)
    remark = "The slope is that of these groups. Its error leaves out their true scatter about the line."
    name = f"Trend over {used.sum():,} groups, per unit of position"
    return Sum(name, centred / (centred @ centred), (remark, *_left_out(counts, used)))


def _left_out(counts: GroupCounts, used: Array) -> tuple[str, ...]:
    return () if used.all() else (f"This leaves out {labels.listed(counts.names(~used))}.",)
