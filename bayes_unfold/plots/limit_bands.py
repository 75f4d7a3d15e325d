"""Drawing limits as arrows over their expected bands, with other experiments' limits and models."""

import math
from collections.abc import Mapping, Sequence
from itertools import cycle
from typing import Any, NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.lines import Line2D
from matplotlib.patches import Patch
from numpy.typing import ArrayLike

from .._support import checks
from .._support.display import percent
from .._support.errors import UnfoldError
from .._support.types import Array
from ..spectra.energy import as_given, as_log10
from ..spectra.quoted import checked_text
from ..thresholds.result import IntegralLimits
from ..thresholds.rows import Bands
from .canvas import axes
from .curves import Curve, checked_curves
from .energy_axes import energy_label, set_energy_axis
from .marks import CLASS_MARKERS, DASHES, Key, Look, arrows, legend_above, thin_line, tint

type Table = tuple[ArrayLike, ArrayLike]
type Others = Mapping[Any, Table]

_BAND_STRENGTHS = {"band_95": 0.2, "band_68": 0.48}
"""How much of the style's first colour each band has, widest first. They differ in lightness, and so in greyscale."""
_BAND_NAMES = {"band_68": "68% expected", "band_95": "95% expected"}
_MEDIAN_DASHES = (0, (3, 1.5))
_BOX_SHARE, _WIDEST_BOX = 0.7, 0.25
"""A threshold's box spans this share of the gap between thresholds, and at most so many decades."""
_SIDE_ROOM = 0.05
"""The share of the energy axis that is left free at each side."""
_ARROW_ROOM, _HEAD_ROOM, _LEAST_DECADES = 0.16, 0.06, 1.0
"""The shares of the axis that are left free below the lowest limit and above the highest, and its least height."""
MODEL_POINTS = 200


class Point(NamedTuple):
    """A limit at `energy`, with a line and bands from `low` to `high`. The three are logarithms."""

    energy: float
    low: float
    high: float
    limit: float
    bands: Bands | None
    scale: float = 1.0


def at_thresholds(limits: IntegralLimits, values: Sequence[tuple[float, Bands | None]]) -> list[Point]:
    """Each limit and its bands, in a box around its threshold."""
    logs = as_log10(np.array([row.threshold for row in limits.integral]), limits.log10, "thresholds")
    half = min(_BOX_SHARE * np.diff(logs).min(initial=math.inf), _WIDEST_BOX) / 2
    return [Point(log, log - half, log + half, limit, bands) for log, (limit, bands) in zip(logs, values, strict=True)]


def _other_limits(others: Others | None, log10: bool, power: float) -> list[Curve]:
    """Unlike a curve, an experiment may have one limit only, and may lie beyond this search's energies."""
    found = []
    given = {} if others is None else checks.mapping(others, "others", "{'Auger': (energies, limits)}")
    for label, table in given.items():
        name = f"others[{label!r}]"
        pair = checks.numbers_of(table, name)
        if pair.ndim not in (1, 2) or len(pair) != 2 or not pair.size:
            raise UnfoldError(f"{name} must be a pair (energies, limits) of equal length")
        energies, values = pair.reshape(2, -1)
        if not (np.isfinite(values) & (values > 0)).all():
            raise UnfoldError(f"the limits of {name} must be finite and above 0")
        logs = as_log10(energies, log10, f"the energy of {name}")
        found.append(Curve(label, energies, values * 10 ** (power * logs)))
    return found


def draw_search(
    ax: Axes | None,
    limits: IntegralLimits,
    points: list[Point],
    quantity: str,
    label: str,
    others: Others | None,
    curves: dict[Any, Any],
    power: float = 0.0,
    in_bins: bool = False,
) -> Axes:
    """Draw one figure of a search. `others` and `curves` are multiplied by E^`power`, as the points' scale is."""
    log10, points = limits.log10, [point for point in points if not math.isnan(point.limit)]
    if not points:
        raise UnfoldError("there are no limits of this kind to draw")
    name = f"{checked_text(label, 'label')}, {percent(limits.level)} limit"
    other_limits = _other_limits(others, log10, power)
    logs = [points[0].low, points[-1].high]
    logs += [log for other in other_limits for log in as_log10(other.energies, log10, "others")]
    room = _SIDE_ROOM * max(np.ptp(logs), 1)
    ends = as_given(np.array([min(logs) - room, max(logs) + room]), log10)
    models = checked_curves(curves, ends, log10, power)

    ax = axes(ax)
    kind = energy_label("true" if limits.true_energy else "reconstructed", log10, limits.unit)
    set_energy_axis(ax, ends, log10, kind if in_bins else f"threshold in {kind}")
    ax.set(yscale="log", ylabel=quantity)
    energies, lows, highs = as_given(np.array([(point.energy, point.low, point.high) for point in points]).T, log10)
    heights = np.array([point.limit * point.scale for point in points])
    ink = Look.of_all().colour
    ax.hlines(heights, lows, highs, color=ink, linewidth=1.5 * thin_line(), linestyle="solid", zorder=4, gid="observed")
    ax.plot(energies, heights, zorder=4, gid="arrows", **arrows(ink))
    keys = [Key(name, Line2D([], [], color=ink, linewidth=1.5 * thin_line(), linestyle="solid", marker="none"))]
    keys += _draw_bands(ax, points, lows, highs)
    keys += _draw_others(ax, other_limits)
    keys += _draw_models(ax, models, ends, log10)
    bottom, top = np.log10(ax.dataLim.intervaly)
    height = max(top - bottom, _LEAST_DECADES) / (1 - _ARROW_ROOM - _HEAD_ROOM)
    middle = (top + bottom + (_HEAD_ROOM - _ARROW_ROOM) * height) / 2
    ax.set_ylim(10 ** (middle - height / 2), 10 ** (middle + height / 2))
    legend_above(ax, keys)
    return ax


def _draw_bands(ax: Axes, points: list[Point], lows: Array, highs: Array) -> list[Key]:
    """A box for each band. Expected limits at neighbouring thresholds may have different cuts, so none are joined."""
    keys: list[Key] = []
    for band, strength in _BAND_STRENGTHS.items():
        shade = tint(strength, "C0")
        for point, low, high in zip(points, lows, highs, strict=True):
            bottom, top = np.multiply(getattr(point.bands, band), point.scale)
            ax.fill_between([low, high], bottom, top, color=shade, linewidth=0, zorder=1, gid=band)
        keys.insert(0, Key(_BAND_NAMES[band], Patch(color=shade, linewidth=0)))
    line: dict[str, Any] = {"color": Look.of_all().colour, "linewidth": thin_line(), "linestyle": _MEDIAN_DASHES}
    medians = [point.bands.median * point.scale for point in points if point.bands]
    ax.hlines(medians, lows, highs, zorder=2, gid="median", **line)
    return [Key("median expected", Line2D([], [], marker="none", **line)), *keys]


def _draw_others(ax: Axes, others: list[Curve]) -> list[Key]:
    """Outlines and arrows take the text's colour, so that they stand out from the bands in greyscale too."""
    keys, ink = [], Look.of_all().colour
    for number, (other, marker) in enumerate(zip(others, cycle(CLASS_MARKERS)), start=1):
        style = Look(f"C{number}", marker).points() | {"markeredgecolor": ink}
        ax.plot(other.energies, other.values, zorder=3, **arrows(ink))
        (line,) = ax.plot(other.energies, other.values, zorder=3, gid=f"other: {other.label}", **style)
        keys.append(Key(other.label, line))
    return keys


def _draw_models(ax: Axes, models: list[Curve], ends: Array, log10: bool) -> list[Key]:
    """The range is left to the limits, as a model may fall to 0. It widens only to show a model that it would miss."""
    keys = []
    bottom, top = ax.dataLim.intervaly
    for model, dashes in zip(models, cycle(DASHES)):
        values = np.where(model.values > 0, model.values, np.nan)
        line = Line2D(model.energies, values, marker="none", zorder=1.5, gid=f"curve: {model.label}")
        line.set(color=tint(0.5), linewidth=1.5 * thin_line(), linestyle=dashes)
        ax.add_artist(line)
        keys.append(Key(model.label, line))
        logs, (first, last) = as_log10(model.energies, log10, "curves"), as_log10(ends, log10, "edges")
        shown = np.exp(np.interp(np.linspace(first, last, MODEL_POINTS), logs, np.log(values), np.nan, np.nan))
        if np.isfinite(shown).any():
            nearest = np.clip([bottom, top], np.nanmin(shown), np.nanmax(shown))
            ax.update_datalim([(ends[0], height) for height in nearest], updatex=False)
    return keys
