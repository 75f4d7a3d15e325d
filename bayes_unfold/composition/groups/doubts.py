"""Reasons to doubt that one response describes every group."""

import numpy as np

from ..._support import labels
from ..._support.numerics import on_simplex
from ..._support.types import Array
from ...response.response import Response
from .. import linear
from ..fitting import POOR_FIT, fit
from .counts import GroupCounts

_MOST_FITTED = 5
"""Only this many groups get a likelihood fit: those that a rough chi-square finds worst."""
_FAINT_SHARE = 0.005
"""A response is faint if this share of its draws lie beyond a singular matrix: within about 2.6 deviations of one."""


def misfits(response: Response, counts: GroupCounts, fractions: Array) -> list[str]:
    """A warning on groups that no composition explains, allowing for the number of groups that were looked at."""
    cells, events = response.cells, counts.effective.sums.sum(1, keepdims=True)
    inside = on_simplex(fractions)
    expected = events * (inside @ response.matrix.T)
    from_test_set = events**2 * (inside**2 @ (cells.size * (cells.weight / cells.totals) ** 2).T)
    variances = counts.effective.weight * expected + from_test_set + linear.EMPTY_VARIANCE
    chi_square = ((counts.effective.sums - expected) ** 2 / variances).sum(1)
    p_values = {
        counts.groups[g]: fit(response, counts.of_group(g)).p_value for g in np.argsort(-chi_square)[:_MOST_FITTED]
    }
    poor = [name for name, p in p_values.items() if p is not None and p < POOR_FIT / len(counts.groups)]
    if not poor:
        return []
    more = " and perhaps others" if len(poor) == _MOST_FITTED < len(counts.groups) else ""
    return [
        f"The response cannot describe the data of {labels.listed(poor)}{more}. The classifier may behave otherwise "
        "there, or a class may be missing."
    ]


def faint(reversed_share: float) -> list[str]:
    """A warning on a test set that hardly shows the classifier to be better than chance."""
    if reversed_share < _FAINT_SHARE:
        return []
    return ["The test set barely separates the classes, so means and deviations say little. Quote the intervals."]
