"""The compositions of several groups."""

from collections.abc import Hashable, Sequence

import numpy as np
from matplotlib.axes import Axes

from .._support import labels
from .._support.arguments import checked
from .._support.display import percent
from ..composition.groups.result import Groups
from .canvas import MARKERS, axes, dodge, legend, name_ticks

_MOST_LARGE_MARKERS = 60


@checked
def plot_groups(groups: Groups, classes: Sequence[Hashable] | None = None, ax: Axes | None = None) -> Axes:
    """Draw each group's fractions with their default intervals, and the mean of the groups as a band.

    The bars include the test set's error, which moves all groups together. The band is mostly that shared part.

    Parameters
    ----------
    groups : Groups
        The result of `unfold_groups`. An empty group leaves a gap.
    classes : list, optional
        The classes to draw. The default is all of them or, of two, the rarer.
    ax : matplotlib.axes.Axes, optional
        Where to draw. The default is a new figure.

    Returns
    -------
    matplotlib.axes.Axes
        The axes that were drawn on.

    Examples
    --------
    >>> import bayes_unfold as bu
    >>> response = bu.Response.from_counts([[800, 100], [200, 900]], "predicted", ["p", "Fe"])
    >>> groups = bu.unfold_groups(response, {"May": [3100, 6900], "June": [3800, 6200]}, seed=1)
    >>> bu.plots.plot_groups(groups).get_xlabel()
    'group'
    """
    pooled = groups.pooled()
    if classes is not None:
        shown = labels.positions(labels.names_of(classes, None, "classes"), groups.classes, "classes")
    elif len(groups.classes) == 2:
        shown = [int(pooled.mean.argmin())]
    else:
        shown = list(range(len(groups.classes)))
    ax, filled = axes(ax), np.flatnonzero(~groups.empty)
    (low, high), band = groups.interval(groups.level), pooled.interval(groups.level)
    size = 5 if len(filled) <= _MOST_LARGE_MARKERS else 2
    handles = []
    for i, b in enumerate(shown):
        x, colour = filled + dodge(i, len(shown)), f"C{i}"
        ax.vlines(x, low[filled, b], high[filled, b], color=colour, linewidth=size / 4)
        handles += ax.plot(x, groups.mean[filled, b].clip(0, 1), MARKERS[i % len(MARKERS)], color=colour, ms=size)
        ax.axhspan(band.low[b], band.high[b], color=colour, alpha=0.15, linewidth=0)
    legend(ax, handles, [groups.classes[b] for b in shown], loc="upper left", bbox_to_anchor=(1, 1))
    ax.set_title("Bands: mean of the groups", loc="left", fontsize="medium")
    name_ticks(ax.xaxis, groups.groups)
    ax.set(xlabel="group", ylabel=f"fraction, with {percent(groups.level)} interval")
    ax.set_xlim(-0.6, len(groups.groups) - 0.4)
    return ax
