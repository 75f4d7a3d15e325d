"""The compositions of several groups."""

from collections.abc import Hashable, Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.patches import Patch

from .._support import labels
from .._support.arguments import checked
from .._support.display import percent
from ..composition.groups.result import Groups
from .canvas import axes, dodge, name_ticks
from .marks import Key, Look, legend_above, set_fraction_axis, thin_line

_MOST_LARGE_MARKERS = 30
_BAND_OPACITY = 0.2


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
    set_fraction_axis(ax, pooled.mean[shown])
    keys = []
    for i, b in enumerate(shown):
        x, look = filled + dodge(i, len(shown)), Look.of_class(i)
        points = look.points()
        if len(filled) > _MOST_LARGE_MARKERS:
            points["markersize"] /= 2
        ax.vlines(x, low[filled, b], high[filled, b], color=look.colour, linewidth=thin_line())
        keys.append(Key(groups.classes[b], ax.plot(x, groups.mean[filled, b].clip(0, 1), **points)[0]))
        ax.axhspan(band.low[b], band.high[b], color=look.colour, alpha=_BAND_OPACITY, linewidth=0)
    keys.append(Key("mean of the groups", Patch(color=Look.of_all().colour, alpha=_BAND_OPACITY, linewidth=0)))
    name_ticks(ax.xaxis, groups.groups)
    ax.set(xlabel="group", xlim=(-0.6, len(groups.groups) - 0.4))
    legend_above(ax, keys, f"bars and bands: {percent(groups.level)}")
    return ax
