"""An analysis's headline figures."""

from collections.abc import Iterator

import numpy as np
from matplotlib.axes import Axes

from ..._support.display import percent
from ...plots import plot_comparison, plot_limit
from ...plots.canvas import DODGE_WIDTH, MARKERS, dodge, file_axes, legend, literal, name_ticks
from ..result import AnalysisResult
from ..summary import QuantityRow

_ARROW_LENGTH = 0.3
"""Of an upper limit's arrow, as a share of the limit."""


def headline_figures(result: AnalysisResult) -> Iterator[tuple[str, Axes]]:
    """Each figure with its file name."""
    analysis, models = result.analysis, result.bins[0]
    if analysis.energy:
        if any(np.isfinite(flux.in_bin) for flux in result.fluxes):
            yield "flux", _flux(result)
        if rows := result.composition():
            yield "composition", _against_energy(result, rows, "fraction")
        if rows := result.mean_log_mass():
            yield "mean_log_mass", _against_energy(result, rows, r"$\langle \ln A \rangle$")
    else:
        if limits := [found.limit for found in models if found.limit]:
            yield "limit", plot_limit(max(limits, key=lambda limit: limit.count), file_axes())
        if len(models) > 1 or analysis.selection:
            if rows := result.composition(central=False):
                yield "composition", _by_model(result, rows)
        elif models[0].comparison:
            yield "composition", plot_comparison(models[0].comparison, file_axes())
    if result.rankings:
        yield "costs", _costs(result)


def _points(ax: Axes, x: np.ndarray, rows: list[QuantityRow], series: int) -> object:
    """Intervals, with a point for an established quantity and a triangle for an upper limit."""
    colour, present = f"C{series % 10}", np.array([row.established for row in rows])
    mean, low, high = np.array([(row.mean, row.low, row.high) for row in rows]).T
    ax.vlines(x, low, high, color=colour)
    ax.plot(x[~present], high[~present], "v", color=colour, mfc="white")
    return ax.plot(x[present], mean[present], MARKERS[series % len(MARKERS)], color=colour, ms=5)[0]


def _against_energy(result: AnalysisResult, rows: list[QuantityRow], label: str) -> Axes:
    ax, energy = file_axes(), result.analysis.energy
    assert energy is not None
    edges = np.array(energy.edges) if energy.log10 else np.log10(energy.edges)
    position = {models[0].bin: i for i, models in enumerate(result.bins)}
    names, handles = list(dict.fromkeys(row.quantity for row in rows)), []
    for i, name in enumerate(names):
        own = [row for row in rows if row.quantity == name]
        where = np.array([position[row.bin] for row in own])
        width = np.diff(edges)[where] * DODGE_WIDTH / max(len(names), 3)
        x = (edges[where] + edges[where + 1]) / 2 + width * (i - (len(names) - 1) / 2)
        if len(result.solved) > 1:
            low, high = np.array([(row.models_low, row.models_high) for row in own]).T
            ax.bar(x, high - low, 0.8 * width, low, color=f"C{i % 10}", alpha=0.25)
        handles.append(_points(ax, x, own, i))
    ax.use_sticky_edges = False
    ax.set_xticks(edges, minor=True)
    ax.grid(axis="x", which="minor", color="0.9")
    ax.xaxis.remove_overlapping_locs = False
    title = f"lines: {percent(result.analysis.level)} statistical"
    if len(result.solved) > 1:
        title += f" ({literal(result.central_model)}); boxes: range of the models"
    if not all(row.established for row in rows):
        title += "; ▽: upper limit"
    ax.set(xlabel=rf"$\log_{{10}}$(reconstructed energy / {literal(energy.unit)})", ylabel=label, xlim=edges[[0, -1]])
    ax.set_title(title, fontsize="medium")
    if len(names) > 1:
        legend(ax, handles, names, loc="upper left", bbox_to_anchor=(1, 1))
    return ax


def _by_model(result: AnalysisResult, rows: list[QuantityRow]) -> Axes:
    ax, handles = file_axes(), []
    names = list(dict.fromkeys(row.quantity for row in rows))
    models = list(dict.fromkeys(row.model for row in rows))
    for i, model in enumerate(models):
        own = [row for row in rows if row.model == model]
        x = np.array([names.index(row.quantity) for row in own]) + dodge(i, len(models))
        handles.append(_points(ax, x, own, i))
    name_ticks(ax.xaxis, names)
    ax.set(ylabel="fraction", title=f"Composition, with {percent(result.analysis.level)} intervals")
    legend(ax, handles, models)
    return ax


def _flux(result: AnalysisResult) -> Axes:
    ax, energy, limit = file_axes(), result.analysis.energy, result.analysis.limit
    assert energy is not None and limit is not None
    threshold, above, centre, differential = np.array(
        [(f.threshold, f.integral, f.energy, f.differential) for f in result.fluxes]
    ).T
    ax.errorbar(threshold, above, _ARROW_LENGTH * above, uplims=True, fmt="o", label="integral: Φ(> E)")
    scaled = centre * differential
    ax.errorbar(centre, scaled, _ARROW_LENGTH * scaled, uplims=True, fmt="s", label="differential: E dΦ/dE")
    ax.set(
        xscale="log",
        yscale="log",
        xlabel=f"reconstructed energy E / {literal(energy.unit)}",
        ylabel=f"flux [1/({literal(limit.exposure_unit)})]",
    )
    ax.set_title(
        f"{percent(result.analysis.level)} upper limits on {literal(limit.signal)}, "
        f"spectral index {limit.spectral_index:g}"
    )
    ax.legend(frameon=False)
    return ax


def _costs(result: AnalysisResult) -> Axes:
    ax, binned = file_axes(), result.analysis.energy is not None
    totals = {
        f"{model}, {bin_name}" if binned else model: total
        for bin_name, ranking in result.rankings.items()
        for model, total in ranking.totals.items()
    }
    value, low, high = np.array([(total.value, total.low, total.high) for total in totals.values()]).T
    ax.errorbar(np.arange(len(totals)), value, [value - low, high - value], fmt="o", capsize=4)
    name_ticks(ax.xaxis, list(totals))
    ax.set(ylabel=f"total {next(iter(result.rankings.values())).kind}", xlim=(-0.5, len(totals) - 0.5))
    if binned:
        ax.set_xlabel("model, and bin of reconstructed energy")
    return ax
