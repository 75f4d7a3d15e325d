"""The response, the comparison and the pairwise posterior."""

from collections.abc import Hashable, Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from .._support.arguments import checked
from .._support.display import percent
from .._support.errors import UnfoldError
from ..composition.comparison import Comparison
from ..composition.posterior import Posterior
from ..response.response import Response
from .canvas import axes, canvas, literal, name_ticks

MOST_PAIRS = 10
_MOST_POINTS = 5000
"""More draws than this only blacken a scatter plot."""
_MOST_NUMBERED = 12
"""A matrix with more rows or columns has no room for its numbers."""
_DARK_CELL = 0.6
"""Above this share of the largest cell, the colour needs white text."""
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
    image = ax.imshow(q, cmap="Blues", vmin=0, aspect="auto", interpolation="nearest")
    ax.figure.colorbar(image, ax=ax, label="P(predicted | true)")
    if max(q.shape) <= _MOST_NUMBERED:
        for (row, column), value in np.ndenumerate(q):
            colour = "white" if value > _DARK_CELL * q.max() else "black"
            ax.text(column, row, f"{value:.2g}", ha="center", va="center", color=colour)
    name_ticks(ax.xaxis, response.classes)
    name_ticks(ax.yaxis, response.outcomes)
    ax.set(xlabel="true class", ylabel="predicted")
    return ax


@checked
def plot_comparison(comparison: Comparison, ax: Axes | None = None) -> Axes:
    """Draw the raw shares, Q⁻¹, the fit and the posterior, with all bars at the comparison's level.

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
    >>> bu.plots.plot_comparison(bu.compare(response, [3100, 6900], seed=1)).get_title()
    'Composition, with 95% intervals'
    """
    from scipy import special

    ax, posterior, level = axes(ax), comparison.posterior, comparison.level
    x = np.arange(len(posterior.classes))
    if not np.isnan(comparison.raw).all():
        ax.plot(x + _RAW_AT, comparison.raw, "x", color="0.45", label="raw counts")
    if comparison.inverse:
        reach = special.ndtri((1 + level) / 2) * comparison.inverse.errors
        ax.errorbar(x + _INVERSE_AT, comparison.inverse.fractions, reach, fmt="s", ms=4, color="C1", label="Q⁻¹")
    ax.plot(x + _FIT_AT, comparison.fit.fractions, "D", ms=4, color="C2", label="likelihood fit")
    (low, high), present = posterior.interval(level, comparison.kind), posterior.established(level)
    ax.vlines(x + _POSTERIOR_AT, low, high, color="C0", lw=2)
    ax.plot(x[present] + _POSTERIOR_AT, posterior.mean[present], "o", color="C0", label="posterior")
    if not present.all():
        ax.plot(x[~present] + _POSTERIOR_AT, high[~present], "v", color="C0", label="posterior upper limit")
    ax.axhline(0, color="0.7", lw=0.8, zorder=0)
    name_ticks(ax.xaxis, posterior.classes)
    ax.set(ylabel="fraction", title=f"Composition, with {percent(level)} intervals")
    ax.legend(frameon=False)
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
    figure = canvas(figure, (1.6 * len(shown) + 1.5,) * 2)
    panels = figure.subplots(len(shown), len(shown), sharex="col", squeeze=False)
    for (i, j), ax in np.ndenumerate(panels):
        if j > i:
            ax.set_visible(False)
        elif i == j:
            ax.hist(draws[:, i], 40, color="C0")
            ax.set_yticks([])
        else:
            ax.plot(draws[:_MOST_POINTS, j], draws[:_MOST_POINTS, i], ".", ms=2, alpha=0.25, rasterized=True)
            ax.set_ylabel(literal(posterior.classes[shown[i]]))
        ax.set_xlabel(literal(posterior.classes[shown[j]]))
        ax.locator_params("x", nbins=3)
        ax.label_outer()
    return figure
