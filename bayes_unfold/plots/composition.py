"""The response, the comparison and the pairwise posterior."""

from collections.abc import Hashable, Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from .._support.arguments import checked
from .._support.display import percent
from .._support.errors import UnfoldError
from .._support.types import Array
from ..composition.comparison import Comparison
from ..composition.posterior import Posterior
from ..response.response import Response
from .canvas import axes, column_figure, literal, name_ticks
from .marks import (
    Key,
    Look,
    arrows,
    draw_bars,
    guide_line,
    ink_on,
    legend_above,
    limit_key,
    set_fraction_axis,
    shades,
    thin_line,
    tint,
)

MOST_PAIRS = 10
_MOST_POINTS = 5000
"""More draws than this only blacken a scatter plot."""
_MOST_NUMBERED = 7
"""A matrix with more rows or columns has no room for its numbers."""
_PAIRS_PER_COLUMN = 4
_RAW_AT, _INVERSE_AT, _FIT_AT, _POSTERIOR_AT = -0.27, -0.09, 0.09, 0.27
"""Where each method stands in a class's slot."""


@checked
def plot_response(response: Response, ax: Axes | None = None) -> Axes:
    """Draw Q: the probability of each outcome, for each true class.

    Parameters
    ----------
    response : Response
        The classifier's response.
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
    >>> bu.plots.plot_response(response).get_xlabel()
    'true class'
    """
    ax, q = axes(ax), response.matrix
    image = ax.imshow(q, cmap=shades(), vmin=0, aspect="auto", interpolation="nearest", origin="upper")
    ax.figure.colorbar(image, ax=ax, label="P(predicted | true)")
    ax.grid(False)
    if max(q.shape) <= _MOST_NUMBERED:
        for (row, column), value in np.ndenumerate(q):
            colour = ink_on(image.cmap(image.norm(value)))
            ax.text(column, row, f"{value:.2g}", ha="center", va="center", color=colour, fontsize="small")
    name_ticks(ax.xaxis, response.classes)
    name_ticks(ax.yaxis, response.outcomes)
    ax.set(xlabel="true class", ylabel="predicted")
    return ax


@checked
def plot_comparison(comparison: Comparison, ax: Axes | None = None) -> Axes:
    """Draw the raw shares, Q⁻¹, the fit and the posterior, with all bars at the comparison's level.

    A class that is not established has an arrow from the upper end of its interval. Rare fractions are logarithmic.

    Parameters
    ----------
    comparison : Comparison
        From `compare`.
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
    >>> bu.plots.plot_comparison(bu.compare(response, [3100, 6900], seed=1)).get_legend().get_title().get_text()
    'bars: 95%'
    """
    from scipy import special

    ax, posterior, level = axes(ax), comparison.posterior, comparison.level
    x, keys = np.arange(len(posterior.classes)), []
    (low, high), present = posterior.interval(level, comparison.kind), posterior.established(level)
    heights = np.where(present, posterior.mean, high)
    set_fraction_axis(ax, heights)

    def add_points(name: str, offset: float, values: Array, look: Look) -> None:
        keys.append(Key(name, ax.plot(x + offset, values, zorder=4, gid=name, **look.points())[0]))

    if not np.isnan(comparison.raw).all():
        add_points("raw counts", _RAW_AT, comparison.raw, Look(tint(0.6), "x"))
    if comparison.inverse:
        look, centre = Look.of_class(0), comparison.inverse.fractions
        reach = special.ndtri((1 + level) / 2) * comparison.inverse.errors
        draw_bars(ax, x + _INVERSE_AT, centre - reach, centre + reach, look)
        is_inverse = comparison.posterior.response.sampled == "true"  # many fonts lack the glyphs of "Q⁻¹"
        add_points("matrix inverse" if is_inverse else comparison.closed_form, _INVERSE_AT, centre, look)
    add_points("likelihood fit", _FIT_AT, comparison.fit.fractions, Look.of_class(1))
    look = Look.of_all()
    draw_bars(ax, x[present] + _POSTERIOR_AT, low[present], high[present], look)
    add_points("posterior", _POSTERIOR_AT, heights, look)
    if not present.all():
        ax.plot(x[~present] + _POSTERIOR_AT, high[~present], gid="limits", **arrows(look.colour))
        keys.append(limit_key(level))
    ax.axhline(0, **guide_line())
    name_ticks(ax.xaxis, posterior.classes)
    ax.set(xlabel="class", xlim=(-0.5, len(x) - 0.5))
    legend_above(ax, keys, f"bars: {percent(level)}")
    return ax


@checked
def plot_pairs(posterior: Posterior, classes: Sequence[Hashable] | None = None, figure: Figure | None = None) -> Figure:
    """Draw each fraction's posterior, and each pair's.

    Parameters
    ----------
    posterior : Posterior
        From `unfold`.
    classes : sequence, optional
        Up to ten classes to show. The default is all.
    figure : matplotlib.figure.Figure, optional
        Where to draw. The default is a new figure.

    Returns
    -------
    matplotlib.figure.Figure
        The figure, with its panels.

    Examples
    --------
    >>> import bayes_unfold as bu
    >>> response = bu.Response.from_counts([[800, 100], [200, 900]], "predicted", ["p", "Fe"])
    >>> len(bu.plots.plot_pairs(bu.unfold(response, [3100, 6900], seed=1)).axes)
    4
    """
    shown = [posterior.response.index(name) for name in (posterior.classes if classes is None else classes)]
    if not 0 < len(shown) <= MOST_PAIRS:
        raise UnfoldError(f"a pair plot shows 1 to {MOST_PAIRS} classes; pick them with classes=")
    draws = posterior.draws.reshape(-1, len(posterior.classes))[:, shown]
    side = max(len(shown) / _PAIRS_PER_COLUMN, 1)
    figure = column_figure(figure, side, side)
    panels = figure.subplots(len(shown), len(shown), sharex="col", squeeze=False)
    for (i, j), ax in np.ndenumerate(panels):
        if j > i:
            ax.set_visible(False)
        elif i == j:
            ax.hist(draws[:, i], 40, color="C0")
            ax.set_yticks([])
        else:
            ax.plot(
                draws[:_MOST_POINTS, j], draws[:_MOST_POINTS, i], ".", ms=2 * thin_line(), alpha=0.25, rasterized=True
            )
            ax.set_ylabel(literal(posterior.classes[shown[i]]))
        ax.set_xlabel(literal(posterior.classes[shown[j]]))
        ax.locator_params("x", nbins=2)
        ax.tick_params("x", labelrotation=45 if len(shown) > 2 else 0)
        ax.label_outer()
    figure.supxlabel("fraction", fontsize=panels[0, 0].xaxis.label.get_fontsize())
    return figure
