"""An analysis's headline figures."""

from collections.abc import Iterator

import numpy as np
from matplotlib.axes import Axes

from ..._support.display import percent
from ...plots import plot_comparison, plot_limit
from ...plots.canvas import DODGE_WIDTH, MARKERS, dodge, file_axes, legend, literal, name_ticks
from ...response.binning import bin_names
from ..display import measured_composition
from ..result import AnalysisResult
from ..summary import QuantityRow
from . import search_products

_RARE = 0.01
"""A fraction below this shows only on a logarithmic axis."""


def headline_figures(result: AnalysisResult) -> Iterator[tuple[str, Axes]]:
    """Each figure with its file name."""
    analysis = result.analysis
    if result.search and analysis.energy:
        yield from search_products.figures(result.search, analysis.has_exposure)
    elif len(result.bins) == 1 and (limits := [found.limit for found in result.bins[0] if found.limit]):
        yield "limit", plot_limit(max(limits, key=lambda limit: limit.count), file_axes())
    for number, data_set in enumerate(analysis.parts, 1):
        for name, ax in _compositions(result, data_set):
            if data_set:
                ax.set_title(f"{literal(data_set)}\n{ax.get_title()}", fontsize="medium")
            yield f"{name}_data{number}" if data_set else name, ax
    if result.rankings:
        yield "costs", _costs(result)


def _compositions(result: AnalysisResult, data_set: str) -> Iterator[tuple[str, Axes]]:
    analysis = result.analysis
    rows = [row for row in measured_composition(result, central=bool(analysis.energy)) if row.data_set == data_set]
    if analysis.energy:
        if rows:
            yield "composition", _scaled_for(rows, _against_energy(result, rows, "fraction"), result)
        if masses := [row for row in result.mean_log_mass() if row.data_set == data_set]:
            yield "mean_log_mass", _against_energy(result, masses, r"$\langle \ln A \rangle$")
    elif rows:
        comparison = next(found.comparison for found in result.each_solved if found.data_set == data_set)
        if len(result.solved) > 1 or analysis.has_selection or result.search or comparison is None:
            yield "composition", _scaled_for(rows, _by_model(result, rows), result)
        else:
            yield "composition", plot_comparison(comparison, file_axes())


def _scaled_for(rows: list[QuantityRow], ax: Axes, result: AnalysisResult) -> Axes:
    if result.search and min(row.mean for row in rows) < _RARE:
        ax.set_yscale("log")
    return ax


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
    if energy.is_open:  # drawn as wide as the bin before it, or as a decade
        edges[-1] = edges[-2] + (edges[-2] - edges[-3] if len(edges) > 2 else 1)
    position = {name: i for i, name in enumerate(bin_names(energy.edges))}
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
    if energy.is_open:
        title += "; the last bin is open"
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


def _costs(result: AnalysisResult) -> Axes:
    ax, binned = file_axes(), result.analysis.energy is not None
    totals = {
        f"{model}, {bin_name}" if bin_name != "all" else model: total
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
