"""Limits, and the choice of a cut."""

from itertools import cycle

import numpy as np
from matplotlib.axes import Axes

from .._support.arguments import checked
from .._support.display import format_number, percent
from .._support.types import Array
from ..classifiers.cuts import CutChoice
from ..limits.excess import Significance
from ..limits.methods import METHODS
from ..limits.search import Search
from ..limits.upper import UpperLimit
from .canvas import axes, literal

_LINE_STYLES = ("-", "--", "-.", ":", (0, (1, 3)))
_SAMPLED_EDGES, _INTEGRATED_EDGES = 60, 400
"""A sampled posterior needs wide bins to look smooth."""
_CUTS_SHOWN = 2000
_WORST_SHOWN = 30
"""Cuts whose limit is this many times the best are left out, so that the minimum can be seen."""


@checked
def plot_limit(result: Search | UpperLimit, ax: Axes | None = None) -> Axes:
    """Draw the posterior behind the Bayesian limit, with the limits marked.

    Parameters
    ----------
    result : Search or UpperLimit
        From `search` or `upper_limit`.
    ax : matplotlib.axes.Axes, optional
        Where to draw. The default is a new figure.

    Returns
    -------
    matplotlib.axes.Axes
        The axes that were drawn on.

    Examples
    --------
    >>> import bayes_unfold as bu
    >>> response = bu.Response.from_counts([[500, 2], [500, 19_998]], "predicted", ["photon", "proton"])
    >>> bu.plots.plot_limit(bu.upper_limit(response, [3, 9997], "photon")).get_xlabel()
    'expected number of photon'
    """
    ax = axes(ax)
    limits = result.limits if isinstance(result, Search) else {result.method: result}
    main = limits.get("bayes") or next(iter(limits.values()))
    curve = main.posterior.count
    # A limit that subtracts no background can lie far off the scale of the others.
    tight = [limit.count for name, limit in limits.items() if METHODS[name].subtracts_background]
    right = 1.1 * max([curve.quantile(0.999), *tight])
    edges = np.linspace(0, right, _SAMPLED_EDGES if main.monte_carlo_error else _INTEGRATED_EDGES)
    density = np.diff(np.interp(edges, curve.x, curve.cdf)) / np.diff(edges)
    ax.fill_between((edges[1:] + edges[:-1]) / 2, density, color="0.85", label="posterior under the limit's priors")
    styles = cycle(_LINE_STYLES)
    for i, (name, limit) in enumerate(limits.items()):
        ax.axvline(limit.count, color=f"C{i}", ls=next(styles), label=f"{name}: {format_number(limit.count)}")
    excess = Significance.of(main.data)
    title = f"{percent(main.level)} upper limits (excess {excess.z:.1f}σ, p = {excess.p_value:.2g})"
    ax.set(xlabel=f"expected number of {literal(main.signal)}", ylabel="density", title=title, xlim=(0, right))
    ax.set_ylim(0, 1.6 * density.max())
    ax.legend(framealpha=0.95, fontsize="small", ncols=2, loc="upper center")
    return ax


def _thinned(length: int) -> Array:
    """Indices that keep the tight cuts, where the choice is made, and thin the loose ones."""
    return np.unique(
        np.append(np.geomspace(1, length, _CUTS_SHOWN), np.linspace(1, length, _CUTS_SHOWN)).astype(int) - 1
    )


@checked
def plot_roc(choice: CutChoice, ax: Axes | None = None) -> Axes:
    """Draw the efficiency against the false-positive rate, with the chosen cut marked.

    Parameters
    ----------
    choice : CutChoice
        From `choose_cut`.
    ax : matplotlib.axes.Axes, optional
        Where to draw. The default is a new figure.

    Returns
    -------
    matplotlib.axes.Axes
        The axes that were drawn on.

    Examples
    --------
    >>> import bayes_unfold as bu
    >>> import numpy as np
    >>> true = np.repeat(["proton", "photon"], 500)
    >>> scores = np.random.default_rng(1).normal(loc=2.0 * (true == "photon"))
    >>> choice = bu.choose_cut(true=true, scores=scores, signal="photon", events=1000)
    >>> bu.plots.plot_roc(choice).get_ylabel()
    'efficiency for photon'
    """
    ax, shown = axes(ax), _thinned(len(choice.scan.thresholds))
    ax.plot(choice.scan.false_positive_rate[shown], choice.scan.efficiency[shown], label="events that chose the cut")
    ax.plot(choice.false_positive_rate, choice.efficiency, "o", color="C3", label="the cut, as measured")
    rates = choice.scan.false_positive_rate
    ax.set_xscale("symlog", linthresh=10 ** np.floor(np.log10(rates[rates > 0].min())))
    ax.set(xlabel="false-positive rate", ylabel=f"efficiency for {literal(choice.signal)}", xlim=(0, 1))
    ax.legend(frameon=False)
    return ax


@checked
def plot_cut(choice: CutChoice, ax: Axes | None = None) -> Axes:
    """Draw the expected limit against the cut.

    Parameters
    ----------
    choice : CutChoice
        From `choose_cut`.
    ax : matplotlib.axes.Axes, optional
        Where to draw. The default is a new figure.

    Returns
    -------
    matplotlib.axes.Axes
        The axes that were drawn on.

    Examples
    --------
    >>> import bayes_unfold as bu
    >>> import numpy as np
    >>> true = np.repeat(["proton", "photon"], 500)
    >>> scores = np.random.default_rng(1).normal(loc=2.0 * (true == "photon"))
    >>> choice = bu.choose_cut(true=true, scores=scores, signal="photon", events=1000)
    >>> bu.plots.plot_cut(choice).get_xlabel()
    'score threshold'
    """
    ax, shown = axes(ax), _thinned(len(choice.scan.thresholds))
    limits = choice.scan.expected_limit[shown]
    ax.semilogy(
        choice.scan.thresholds[shown],
        np.where(limits < _WORST_SHOWN * limits.min(), limits, np.nan),
        label="cautious forecast",
    )
    ax.axvline(choice.threshold, color="C3", ls="--", label=f"chosen by {choice.objective}")
    ax.set(xlabel="score threshold", ylabel=f"expected {percent(choice.expected.level)} limit on the count")
    ax.legend(frameon=False)
    return ax
