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


@checked
def plot_response(response: Response, ax: Axes | None = None) -> Axes:
    ax, q = axes(ax), response.matrix
    image = ax.imshow(q, cmap="Blues", vmin=0, aspect="auto", interpolation="nearest")
    ax.figure.colorbar(image, ax=ax, label="P(predicted | true)")
    for (a, b), value in np.ndenumerate(q) if max(q.shape) <= 12 else ():
        ax.text(b, a, f"{value:.2g}", ha="center", va="center", color="white" if value > 0.6 * q.max() else "black")
    name_ticks(ax.xaxis, response.classes)
    name_ticks(ax.yaxis, response.outcomes)
    ax.set(xlabel="true class", ylabel="predicted")
    return ax


@checked
def plot_comparison(comparison: Comparison, ax: Axes | None = None) -> Axes:
    """Raw shares, Q⁻¹, the fit and the posterior. All bars are at the comparison's level."""
    from scipy import special

    ax, posterior, level = axes(ax), comparison.posterior, comparison.level
    x = np.arange(len(posterior.classes))
    if not np.isnan(comparison.raw).all():
        ax.plot(x - 0.27, comparison.raw, "x", color="0.45", label="raw counts")
    if comparison.inverse:
        reach = special.ndtri((1 + level) / 2) * comparison.inverse.errors
        ax.errorbar(x - 0.09, comparison.inverse.fractions, reach, fmt="s", ms=4, color="C1", label="Q⁻¹")
    ax.plot(x + 0.09, comparison.fit.fractions, "D", ms=4, color="C2", label="likelihood fit")
    (low, high), present = posterior.interval(level, comparison.kind), posterior.established(level)
    ax.vlines(x + 0.27, low, high, color="C0", lw=2)
    ax.plot(x[present] + 0.27, posterior.mean[present], "o", color="C0", label="posterior")
    if not present.all():
        ax.plot(x[~present] + 0.27, high[~present], "v", color="C0", label="posterior upper limit")
    ax.axhline(0, color="0.7", lw=0.8, zorder=0)
    name_ticks(ax.xaxis, posterior.classes)
    ax.set(ylabel="fraction", title=f"Composition, with {percent(level)} intervals")
    ax.legend(frameon=False)
    return ax


@checked
def plot_pairs(posterior: Posterior, classes: Sequence[Hashable] | None = None, figure: Figure | None = None) -> Figure:
    """Each fraction's posterior, and each pair's."""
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
            ax.plot(draws[:5000, j], draws[:5000, i], ".", ms=2, alpha=0.25, rasterized=True)
            ax.set_ylabel(literal(posterior.classes[shown[i]]))
        ax.set_xlabel(literal(posterior.classes[shown[j]]))
        ax.locator_params("x", nbins=3)
        ax.label_outer()
    return figure
