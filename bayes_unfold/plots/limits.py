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
from .marks import DASHES, Key, Look, legend_above, thin_line, tint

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
    shape = ax.fill_between((edges[1:] + edges[:-1]) / 2, density, color=tint(0.2), linewidth=0)
    keys = [Key("posterior", shape)]
    for i, ((name, limit), dashes) in enumerate(zip(limits.items(), cycle(DASHES))):
        line = ax.axvline(limit.count, color=f"C{i}", linestyle=dashes, linewidth=1.5 * thin_line())
        keys.append(Key(f"{name}: {format_number(limit.count)}", line))
    ax.set(xlabel=f"expected number of {literal(main.signal)}", ylabel="probability density per event")
    ax.set(xlim=(0, right), ylim=(0, 1.1 * density.max()))
    excess = Significance.of(main.data)
    legend_above(
        ax, keys, rf"{percent(main.level)} upper limits; excess {excess.z:.1f}$\sigma$, $p$ = {excess.p_value:.2g}"
    )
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
    scan = choice.scan
    (curve,) = ax.plot(scan.false_positive_rate[shown], scan.efficiency[shown], linewidth=1.5 * thin_line())
    (point,) = ax.plot(choice.false_positive_rate, choice.efficiency, **Look.of_all().points())
    rates = choice.scan.false_positive_rate
    ax.set_xscale("symlog", linthresh=10 ** np.floor(np.log10(rates[rates > 0].min())))
    ax.set(xlabel="false-positive rate", ylabel=f"efficiency for {literal(choice.signal)}", xlim=(0, 1))
    legend_above(ax, [Key("events that chose the cut", curve), Key("the cut, as measured", point)])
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
    near_best = np.where(limits < _WORST_SHOWN * limits.min(), limits, np.nan)
    (curve,) = ax.semilogy(choice.scan.thresholds[shown], near_best, linewidth=1.5 * thin_line())
    line = ax.axvline(choice.threshold, color=Look.of_all().colour, linestyle="dashed", linewidth=thin_line())
    ax.set(xlabel="score threshold", ylabel=f"expected {percent(choice.expected.level)} limit (events)")
    keys = [Key("cautious forecast", curve), Key(f"chosen by {choice.objective}", line)]
    tightest_allowed = choice.scan.thresholds[np.isfinite(choice.scan.objective)].max()
    tightest_shown = choice.scan.thresholds[shown][np.isfinite(near_best)].max()
    if tightest_allowed < tightest_shown:
        keys.append(Key("ruled out", ax.axvspan(tightest_allowed, tightest_shown, color=tint(0.12), zorder=0)))
    legend_above(ax, keys)
    return ax
