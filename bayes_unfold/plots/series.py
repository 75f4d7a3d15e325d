"""Drawing results in bins of true energy. Shape tells everything apart, so that colour is never needed."""

import math
from collections.abc import Mapping, Sequence
from itertools import cycle
from typing import Any, NamedTuple

import numpy as np
from matplotlib import rcParams
from matplotlib.axes import Axes
from matplotlib.lines import Line2D
from matplotlib.patches import Patch
from matplotlib.path import Path

from .._support import labels
from .._support.display import percent
from .._support.intervals import Interval
from .._support.types import Array
from ..spectra.posterior import Spectra
from ..spectra.quoted import ALL_PARTICLES, LIMIT_LEVEL, MODELS, Quoted
from .canvas import legend, literal
from .curves import Curve
from .energy_axes import bin_centres, energy_label, set_energy_axis

CLASS_MARKERS = "s^DXp<>Ph*"
"""Without the circle, which is for all particles, and the downward triangle, which looks like a limit."""

_MODEL_DASHES = ((0, (4, 2)), (0, (1, 1.5)), (0, (5, 1.5, 1, 1.5)), (0, (5, 1.5, 1, 1.5, 1, 1.5)), (0, (2, 4)))
_CURVE_DASHES = ("solid", (0, (8, 2)), (0, (8, 2, 2, 2)), (0, (2, 1)))
_CURVE_GREY = "0.55"
_BOX_OPACITY = 0.22

# Sizes, as multiples of the style's marker size and line width.
_MARKER_SIZE, _ARROW_SIZE, _KEY_ARROW_SIZE = 0.75, 4.2, 1.6
_THIN = 0.65

_HANGING_ARROW = Path.make_compound_path(Path([(0, -0.2), (0, -1)]), Path([(-0.2, -0.7), (0, -1), (0.2, -0.7)]))
_KEY_ARROW = Path.make_compound_path(Path([(0, 1), (0, -1)]), Path([(-0.5, -0.3), (0, -1), (0.5, -0.3)]))

_LEGEND_CHARACTERS = 62
"""About how many characters of a legend fit across a figure."""
_HANDLE_CHARACTERS = 7


class Look(NamedTuple):
    """How one series is told from the others."""

    colour: Any
    marker: str

    @classmethod
    def of_class(cls, position: int) -> "Look":
        """That of the class, or the outcome, at this position."""
        return cls(f"C{position}", CLASS_MARKERS[position % len(CLASS_MARKERS)])

    @classmethod
    def of_all(cls) -> "Look":
        """That of all particles together."""
        return cls(rcParams["text.color"], "o")

    def points(self, *, filled: bool = True) -> dict[str, Any]:
        """Matplotlib's options for its markers."""
        return {
            "linestyle": "none",
            "marker": self.marker,
            "markersize": _MARKER_SIZE * rcParams["lines.markersize"],
            "color": self.colour,
            "markeredgecolor": self.colour,
            "markeredgewidth": thin_line(),
            "markerfacecolor": self.colour if filled else rcParams["axes.facecolor"],
        }


class Key(NamedTuple):
    """An entry of a legend."""

    name: Any
    handle: Any


def thin_line() -> float:
    """The width of bars and guides."""
    return _THIN * rcParams["lines.linewidth"]


def draw_models(
    ax: Axes, spectra: Spectra, models: Mapping[str, list[Quoted]], edges: Array, unit: str, curves: Sequence[Curve]
) -> None:
    """Draw the first model's series as points, the other models' as lines, and the curves, under one legend."""
    log10 = spectra.migration.log10
    set_energy_axis(ax, edges, log10, energy_label("true", log10, unit))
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
    legend_above(ax, keys + _symbol_keys(list(models.values())), _poor_fits(spectra))


def _poor_fits(spectra: Spectra) -> str | None:
    """A figure travels without its result's warnings, so it must say itself that its bars cannot be trusted."""
    poor = [name for name, model in spectra.models.items() if model.fit.warnings]
    if not poor:
        return None
    return literal(f"poor fit to the data: {', '.join(poor)}") if spectra.other_models else "poor fit to the data"


def _draw_points(ax: Axes, series: Quoted, look: Look, centres: Array) -> None:
    """Bars have caps, since the bars of all classes stand on one line. A limit has its class's marker too."""
    measured = ~series.is_limit
    low, high = series.statistical.low[measured], series.statistical.high[measured]
    bars = {"color": look.colour, "linewidth": thin_line(), "linestyle": "solid", "zorder": 3}
    ax.vlines(centres[measured], low, high, gid=f"statistical: {series.name}", **bars)
    ax.plot(np.tile(centres[measured], 2), np.append(low, high), zorder=3, **look._replace(marker="_").points())
    heights = np.where(measured, series.median, series.limit)
    for source, chosen in {"data": ~series.prior_dominated, "prior": series.prior_dominated}.items():
        style = look.points(filled=source == "data")
        ax.plot(centres[chosen], heights[chosen], zorder=4, gid=f"set by {source}: {series.name}", **style)


def _draw_limits(ax: Axes, series: Quoted, look: Look, edges: Array, centres: Array, dashes: Any) -> None:
    """An arrow that hangs from a line across the bin."""
    limited = series.is_limit
    line = {"color": look.colour, "linewidth": thin_line(), "linestyles": [dashes]}
    ax.hlines(series.limit[limited], edges[:-1][limited], edges[1:][limited], **line)
    ax.plot(centres[limited], series.limit[limited], gid=f"limits: {series.name}", **_arrows(look.colour))


def _arrows(colour: Any, shape: Path = _HANGING_ARROW, size: float = _ARROW_SIZE) -> dict[str, Any]:
    """Arrows are markers, so that they have one length on any scale."""
    return Look(colour, "").points() | {
        "marker": shape,
        "markersize": size * rcParams["lines.markersize"],
        "markerfacecolor": "none",
    }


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
    further_keys, dashes = [], cycle(_CURVE_DASHES)
    for curve in curves:
        (position,) = labels.find([curve.label], tuple(names))
        line = Line2D(curve.energies, curve.values, marker="none", zorder=1.5, gid=f"curve: {curve.label}")
        ax.add_artist(line)  # unlike `plot`, this leaves the range to the results: a curve may fall to 0
        if position is None:
            line.set(color=_CURVE_GREY, linestyle=next(dashes))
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
        arrow = Line2D([], [], **_arrows(neutral.colour, _KEY_ARROW, _KEY_ARROW_SIZE))
        keys.append(Key(f"{percent(LIMIT_LEVEL)} upper limit", arrow))
    if sources := _boxed_sources(central[0]):
        keys.append(Key(f"syst.: {', '.join(sources)}", Patch(color=neutral.colour, alpha=_BOX_OPACITY, linewidth=0)))
    return keys


def legend_above(ax: Axes, keys: Sequence[Key], title: str | None = None) -> None:
    """A legend where it can hide no point, in as few rows as fit."""
    if not keys:
        return
    widths = np.array([len(str(key.name)) + _HANDLE_CHARACTERS for key in keys])
    fitting = [
        columns
        for columns in range(1, len(keys) + 1)
        if sum(column.max() for column in np.array_split(widths, columns)) <= _LEGEND_CHARACTERS
    ]
    legend(
        ax,
        [key.handle for key in keys],
        [key.name for key in keys],
        title=title,
        ncols=min(fitting, key=lambda columns: math.ceil(len(keys) / columns), default=1),
        loc="lower center",
        bbox_to_anchor=(0.5, 1),
        borderaxespad=0.1,
        columnspacing=1,
        handletextpad=0.4,
        labelspacing=0.3,
    )
