"""An analysis's headline figures."""

from collections.abc import Hashable, Iterator, Sequence

import numpy as np
from matplotlib.axes import Axes

from ..._support.display import percent
from ..._support.intervals import Interval
from ..._support.labels import loosely
from ..._support.types import Array
from ...plots import plot_comparison, plot_limit
from ...plots.canvas import dodge, file_axes, literal, name_ticks
from ...plots.energy_axes import energy_label
from ...plots.marks import ARROW_ROOM, Key, Look, arrows, draw_bars, legend_above, limit_key, set_fraction_axis
from ...plots.series import draw_fraction_guides, draw_models, drop_impossible_ticks, poor_fit_note
from ...spectra.quoted import ALL_PARTICLES, LIMIT_LEVEL, Quoted
from ..display import measured_composition
from ..result import AnalysisResult
from ..solve import Solved
from . import search_products

BAR_LEVEL = 0.68


def headline_figures(result: AnalysisResult) -> Iterator[tuple[str, Axes]]:
    """Each figure with its file name."""
    analysis = result.analysis
    if result.search and analysis.energy:
        yield from search_products.figures(result.search, analysis.has_exposure)
    elif len(result.bins) == 1 and (limits := [found.limit for found in result.bins[0] if found.limit]):
        yield "limit", plot_limit(max(limits, key=lambda limit: limit.count), file_axes())
    for number, data_set in enumerate(analysis.parts, 1):
        for name, ax in _compositions(result, data_set):
            yield f"{name}_data{number}" if data_set else name, ax
    if result.rankings:
        yield "costs", _costs(result)


def _compositions(result: AnalysisResult, data_set: str) -> Iterator[tuple[str, Axes]]:
    """⟨ln A⟩ is drawn only against energy."""
    analysis = result.analysis
    names = dict.fromkeys([result.central_model, *result.solved])
    models = {name: [found for found in result.solved[name] if found.data_set == data_set] for name in names}
    rows = [row for row in measured_composition(result, central=False) if row.data_set == data_set]
    shown = {(row.model, row.bin, loosely(row.quantity)) for row in rows}
    classes = list({loosely(row.quantity): row.quantity for row in rows}.values())
    # A signal that a search has established must not get a second limit here.
    needed = min(analysis.level, LIMIT_LEVEL) if result.search else LIMIT_LEVEL
    fractions = {
        model: [_fractions(bins, name, shown, needed) for name in classes] for model, bins in models.items() if classes
    }
    note = _note(models, data_set)
    if analysis.energy:
        if classes:
            ax = file_axes()
            ax.set(ylabel="fraction", ymargin=ARROW_ROOM)
            draw_fraction_guides(ax, fractions[result.central_model])
            _against_energy(ax, result, fractions, note)
            drop_impossible_ticks(ax)
            yield "composition", ax
        if any(row.data_set == data_set for row in result.mean_log_mass()):
            ax = file_axes()
            ax.set_ylabel(r"$\langle\ln A\rangle$")
            _against_energy(ax, result, {model: [_masses(bins)] for model, bins in models.items()}, note)
            yield "mean_log_mass", ax
    elif classes:
        comparison = models[result.central_model][0].comparison
        if len(models) > 1 or analysis.has_selection or result.search or comparison is None:
            yield "composition", _by_model(fractions, classes, note)
        else:
            yield "composition", plot_comparison(comparison, file_axes())


def _fractions(bins: Sequence[Solved], name: Hashable, shown: set[tuple[str, str, str]], needed: float) -> Quoted:
    """One class's fraction in each bin that is `shown`, or its limit unless it is established at level `needed`."""
    median, low, high, limit = np.full((4, len(bins)), np.nan)
    by_prior = np.zeros(len(bins), bool)
    for i, found in enumerate(bins):
        posterior = found.posterior
        if posterior is None or (found.model, found.bin, loosely(name)) not in shown:
            continue
        b = posterior.response.index(name)
        by_prior[i] = posterior.prior_dominated[b]
        if posterior.established(needed)[b]:
            bar = posterior.interval(BAR_LEVEL)
            median[i], low[i], high[i] = posterior.median[b], bar.low[b], bar.high[b]
        else:
            limit[i] = posterior.interval(LIMIT_LEVEL).high[b]
    return Quoted(str(name), median, Interval(low, high), {}, limit, by_prior)


def _masses(bins: Sequence[Solved]) -> Quoted:
    median, low, high, limit = np.full((4, len(bins)), np.nan)
    for i, found in enumerate(bins):
        if mass := found.mean_log_mass:
            median[i] = np.median(mass.draws)
            low[i], high[i] = mass.interval(BAR_LEVEL)
    return Quoted(ALL_PARTICLES, median, Interval(low, high), {}, limit, np.zeros(len(bins), bool))


def _note(models: dict[str, list[Solved]], data_set: str) -> str:
    """What a figure must say itself, as it travels without the report."""
    poor = [
        name for name, bins in models.items() if any(found.posterior and found.posterior.fit.warnings for found in bins)
    ]
    lines = [literal(data_set), poor_fit_note(poor, len(models)), f"bars: {percent(BAR_LEVEL)} statistical"]
    return "\n".join(filter(None, lines))


def _against_energy(ax: Axes, result: AnalysisResult, models: dict[str, list[Quoted]], note: str) -> None:
    energy = result.analysis.energy
    assert energy is not None
    edges = np.array(energy.edges, dtype=float)
    if energy.is_open:
        edges[-1] = _drawn_end(edges[:-1], energy.log10)
        note += "; the last bin is open"
    label = energy_label("reconstructed", energy.log10, energy.unit)
    draw_models(ax, models, edges, energy.log10, label, note=note)


def _drawn_end(edges: Array, log10: bool) -> float:
    """An open bin is drawn as wide as the bin before it, or as a decade."""
    logs = edges if log10 else np.log10(edges)
    end = logs[-1] + (logs[-1] - logs[-2] if len(logs) > 1 else 1)
    return end if log10 else 10**end


def _by_model(models: dict[str, list[Quoted]], classes: Sequence[Hashable], note: str) -> Axes:
    """The one bin's classes side by side, with a marker for each model."""
    ax, keys = file_axes(), []
    set_fraction_axis(ax, [(series.median, series.limit) for each in models.values() for series in each])
    for i, (model, each) in enumerate(models.items()):
        x, look = np.arange(len(classes)) + dodge(i, len(models)), Look.of_class(i)
        median, limit = np.ravel([series.median for series in each]), np.ravel([series.limit for series in each])
        low, high = np.hstack([series.statistical for series in each])
        draw_bars(ax, x, low, high, look)
        ax.plot(x, limit, **arrows(look.colour))
        keys.append(Key(model, ax.plot(x, np.fmax(median, limit), zorder=4, **look.points())[0]))
    if any(series.is_limit.any() for each in models.values() for series in each):
        keys.append(limit_key(LIMIT_LEVEL))
    name_ticks(ax.xaxis, classes)
    ax.set(xlabel="class", xlim=(-0.5, len(classes) - 0.5))
    legend_above(ax, keys, note)
    return ax


def _costs(result: AnalysisResult) -> Axes:
    """Models side by side or, if there are bins, each with its own marker at every bin's centre."""
    ax, keys, energy, rankings = file_axes(), [], result.analysis.energy, list(result.rankings.values())
    models = list(dict.fromkeys(model for ranking in rankings for model in ranking.totals))
    has_bins = len(rankings) > 1 or energy is not None
    for i, model in enumerate(models):
        totals = {
            j if has_bins else i: ranking.totals[model] for j, ranking in enumerate(rankings) if model in ranking.totals
        }
        x, look = list(totals), Look.of_class(i)
        draw_bars(ax, x, [total.low for total in totals.values()], [total.high for total in totals.values()], look)
        keys.append(Key(model, ax.plot(x, [total.value for total in totals.values()], zorder=4, **look.points())[0]))
    names = list(result.rankings) if has_bins else models
    name_ticks(ax.xaxis, names)
    ax.set(
        xlabel="data set" if has_bins else "model", ylabel=f"total {rankings[0].kind}", xlim=(-0.5, len(names) - 0.5)
    )
    if energy:
        ax.set_xlabel(energy_label("reconstructed", energy.log10, energy.unit))
    legend_above(ax, keys if has_bins else [], f"bars: {percent(result.analysis.level)}")
    return ax
