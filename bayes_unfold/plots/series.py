"""Drawing results in bins of energy. Shape tells everything apart, so that colour is never needed."""

from collections.abc import Mapping, Sequence
from itertools import cycle
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.lines import Line2D
from matplotlib.patches import Patch

from .._support import labels
from .._support.intervals import Interval
from .._support.types import Array
from ..spectra.quoted import ALL_PARTICLES, LIMIT_LEVEL, MODELS, Quoted
from .canvas import literal
from .curves import Curve
from .energy_axes import bin_centres, set_energy_axis
from .marks import DASHES, Key, Look, arrows, draw_bars, guide_line, is_rare, legend_above, limit_key, thin_line, tint

_MODEL_DASHES = ((0, (4, 2)), (0, (1, 1.5)), (0, (5, 1.5, 1, 1.5)), (0, (5, 1.5, 1, 1.5, 1, 1.5)), (0, (2, 4)))
_BOX_OPACITY = 0.22


def draw_models(
    ax: Axes,
    models: Mapping[str, list[Quoted]],
    edges: Array,
    log10: bool,
    label: str,
    curves: Sequence[Curve] = (),
    note: str | None = None,
) -> None:
    """Draw the first model's series as points, the other models' as lines, and the curves, under one legend.

    `label` is that of the energy axis, and `note` heads the legend.
    """
    set_energy_axis(ax, edges, log10, label)
    centres = bin_centres(edges, log10)
    (central_name, central), *others = models.items()
    looks = [Look.of_all() if series.name == ALL_PARTICLES else Look.of_class(i) for i, series in enumerate(central)]
    for series, look in zip(central, looks, strict=True):
        _draw_systematics(ax, series, look, edges)
        _draw_points(ax, series, look, centres)
        _draw_limits(ax, series, look, edges, centres, "solid")

    keys = _draw_curves(ax, curves, [series.name for series in central], looks)
    for curve in curves:
        _bring_into_view(ax, curve, centres)
    if others:
        keys.append(Key(f"points: {central_name}", Line2D([], [], linestyle="none", marker="none")))
    for (name, other), dashes in zip(others, cycle(_MODEL_DASHES)):
        line: dict[str, Any] = {"linestyle": dashes, "linewidth": thin_line()}
        for series, look in zip(other, looks, strict=True):
            ax.plot(centres, series.median, color=look.colour, marker="_", gid=f"{name}: {series.name}", **line)
            _draw_limits(ax, series, look, edges, centres, dashes)
        keys.append(Key(name, Line2D([], [], color=Look.of_all().colour, marker="none", **line)))
    legend_above(ax, keys + _symbol_keys(list(models.values())), note)


def poor_fit_note(poor: Sequence[str], models: int) -> str | None:
    """A figure travels without its result's warnings, so it must say itself that its bars cannot be trusted."""
    if not poor:
        return None
    return literal(f"poor fit to the data: {', '.join(poor)}") if models > 1 else "poor fit to the data"


def draw_fraction_guides(ax: Axes, central: Sequence[Quoted]) -> None:
    """A logarithmic axis if any fraction or limit is rare, and otherwise a line at 0."""
    if is_rare([(series.median, series.limit) for series in central]):
        ax.set_yscale("log")
    else:
        _guide(ax, 0)


def drop_impossible_ticks(ax: Axes) -> None:
    """Margins reach beyond 0 and 1, but the labels of a fraction should not."""
    if ax.get_yscale() == "linear":
        ax.set_yticks([tick for tick in ax.get_yticks().round(9) if 0 <= tick <= min(ax.get_ylim()[1], 1)])


def draw_mass_guides(ax: Axes, names: Sequence[Any], log_masses: Array) -> None:
    """A named line at each pure class."""
    for name, log_mass in zip(names, log_masses, strict=True):
        _guide(ax, log_mass)
        ax.text(1.015, log_mass, literal(name), transform=ax.get_yaxis_transform(), va="center")


def _guide(ax: Axes, height: float) -> None:
    """A faint line that always lies within the figure."""
    ax.axhline(height, **guide_line())
    ax.update_datalim([(1, height)], updatex=False)


def _draw_points(ax: Axes, series: Quoted, look: Look, centres: Array) -> None:
    """A limit has its class's marker too."""
    measured = ~series.is_limit
    low, high = series.statistical.low[measured], series.statistical.high[measured]
    draw_bars(ax, centres[measured], low, high, look, f"statistical: {series.name}")
    heights = np.where(measured, series.median, series.limit)
    for source, chosen in {"data": ~series.prior_dominated, "prior": series.prior_dominated}.items():
        style = look.points(filled=source == "data")
        ax.plot(centres[chosen], heights[chosen], zorder=4, gid=f"set by {source}: {series.name}", **style)


def _draw_limits(ax: Axes, series: Quoted, look: Look, edges: Array, centres: Array, dashes: Any) -> None:
    """An arrow that hangs from a line across the bin."""
    limited = series.is_limit
    line = {"color": look.colour, "linewidth": thin_line(), "linestyles": [dashes]}
    ax.hlines(series.limit[limited], edges[:-1][limited], edges[1:][limited], **line)
    ax.plot(centres[limited], series.limit[limited], gid=f"limits: {series.name}", **arrows(look.colour))


def _boxed_sources(series: Quoted) -> dict[str, Interval]:
    """The systematics other than the models, which have lines of their own."""
    return {source: moved for source, moved in series.systematics.items() if source != MODELS}


def _draw_systematics(ax: Axes, series: Quoted, look: Look, edges: Array) -> None:
    """A box across each bin, for the sources added in quadrature."""
    sources = _boxed_sources(series).values()
    if not sources:
        return
    down = np.hypot.reduce([series.median - moved.low for moved in sources])
    up = np.hypot.reduce([moved.high - series.median for moved in sources])
    ax.fill_between(
        np.repeat(edges, 2)[1:-1],
        np.repeat(series.median - down, 2),
        np.repeat(series.median + up, 2),
        color=look.colour,
        alpha=_BOX_OPACITY,
        linewidth=0,
        gid=f"systematic: {series.name}",
    )


def _draw_curves(ax: Axes, curves: Sequence[Curve], names: list[str], looks: list[Look]) -> list[Key]:
    """Returns the keys of the series and of the curves. A curve named after a series shares its colour and its key."""
    keys = [Key(name, Line2D([], [], **look.points())) for name, look in zip(names, looks, strict=True)]
    further_keys, dashes = [], cycle(DASHES)
    for curve in curves:
        (position,) = labels.find([curve.label], tuple(names))
        line = Line2D(curve.energies, curve.values, marker="none", zorder=1.5, gid=f"curve: {curve.label}")
        ax.add_artist(line)  # unlike `plot`, this leaves the range to the results: a curve may fall to 0
        if position is None:
            line.set(color=tint(0.45), linewidth=2 * thin_line(), linestyle=next(dashes))
            further_keys.append(Key(curve.label, line))
        else:
            line.set(color=looks[position].colour, linestyle="solid", linewidth=thin_line())
            keys[position].handle.set(linestyle="solid", linewidth=thin_line())
    if len(keys) == 1 and len(further_keys) == len(curves):
        return further_keys  # the axis names a lone series
    return keys + further_keys


def _bring_into_view(ax: Axes, curve: Curve, centres: Array) -> None:
    """Widen the range just enough to reach a curve that misses it, as one in other units would."""
    values = np.interp(centres, curve.energies, curve.values)
    nearest = np.clip(ax.dataLim.y1, values.min(), values.max())
    ax.update_datalim([(centres[0], nearest)], updatex=False)
    ax.autoscale_view(scalex=False)


def _symbol_keys(models: Sequence[list[Quoted]]) -> list[Key]:
    """What the open markers, the arrows and the boxes mean, if there are any."""
    central, neutral, keys = models[0], Look.of_all(), []
    if any(series.prior_dominated.any() for series in central):
        keys.append(Key("set by the prior", Line2D([], [], **neutral.points(filled=False))))
    if any(series.is_limit.any() for model in models for series in model):
        keys.append(limit_key(LIMIT_LEVEL))
    if sources := _boxed_sources(central[0]):
        keys.append(Key(f"syst.: {', '.join(sources)}", Patch(color=neutral.colour, alpha=_BOX_OPACITY, linewidth=0)))
    return keys
