"""Limits, and the choice of a cut."""

import numpy as np
from matplotlib.axes import Axes

from .._support.arguments import checked
from .._support.display import format_number, percent
from .._support.types import Array
from ..classifiers.cuts import CutChoice
from ..limits.excess import Significance
from ..limits.search import Search
from ..limits.upper import UpperLimit
from .canvas import axes, literal


@checked
def plot_limit(result: Search | UpperLimit, ax: Axes | None = None) -> Axes:
    """The posterior behind the Bayesian limit, with the limits marked."""
    ax = axes(ax)
    limits = result.limits if isinstance(result, Search) else {result.method: result}
    main = limits.get("bayes") or next(iter(limits.values()))
    curve = main.posterior.count
    tight = [limit.count for name, limit in limits.items() if name != "conservative"]
    right = 1.1 * max([curve.quantile(0.999), *tight])
    edges = np.linspace(0, right, 60 if main.monte_carlo_error else 400)
    density = np.diff(np.interp(edges, curve.x, curve.cdf)) / np.diff(edges)
    ax.fill_between((edges[1:] + edges[:-1]) / 2, density, color="0.85", label="posterior under the limit's priors")
    for i, (name, limit) in enumerate(limits.items()):
        style = ("-", "--", "-.", ":", (0, (1, 3)))[i]
        ax.axvline(limit.count, color=f"C{i}", ls=style, label=f"{name}: {format_number(limit.count)}")
    excess = Significance.of(main.data)
    title = f"{percent(main.level)} upper limits (excess {excess.z:.1f}σ, p = {excess.p_value:.2g})"
    ax.set(xlabel=f"expected number of {literal(main.signal)}", ylabel="density", title=title, xlim=(0, right))
    ax.set_ylim(0, 1.6 * density.max())
    ax.legend(framealpha=0.95, fontsize="small", ncols=2, loc="upper center")
    return ax


def _thinned(length: int) -> Array:
    """Indices that keep the tight cuts, where the choice is made, and thin the loose ones."""
    return np.unique(np.append(np.geomspace(1, length, 2000), np.linspace(1, length, 2000)).astype(int) - 1)


@checked
def plot_roc(choice: CutChoice, ax: Axes | None = None) -> Axes:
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
    """The expected limit against the cut."""
    ax, shown = axes(ax), _thinned(len(choice.scan.thresholds))
    limits = choice.scan.expected_limit[shown]
    ax.semilogy(
        choice.scan.thresholds[shown], np.where(limits < 30 * limits.min(), limits, np.nan), label="cautious forecast"
    )
    ax.axvline(choice.threshold, color="C3", ls="--", label=f"chosen by {choice.objective}")
    ax.set(xlabel="score threshold", ylabel=f"expected {percent(choice.expected.level)} limit on the count")
    ax.legend(frameon=False)
    return ax
