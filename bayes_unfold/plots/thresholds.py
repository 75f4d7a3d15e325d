"""The figures of a search: limits against energy with their expected bands, beside other limits and models."""

import math
from collections.abc import Callable, Mapping, Sequence
from itertools import cycle
from typing import Any, NamedTuple

import numpy as np
from matplotlib import rcParams
from matplotlib.axes import Axes
from matplotlib.colors import to_rgb
from matplotlib.lines import Line2D
from matplotlib.patches import Patch
from numpy.typing import ArrayLike

from .._support import checks
from .._support.arguments import checked
from .._support.display import percent
from .._support.errors import UnfoldError
from .._support.types import Array
from ..spectra.energy import as_given, as_log10
from ..spectra.quoted import checked_text, per_exposure
from ..thresholds.result import IntegralLimits, ModelLimit
from ..thresholds.rows import Bands
from .canvas import literal
from .curves import Curve, checked_curves
from .energy_axes import column_axes, energy_label, set_energy_axis
from .series import _CURVE_DASHES, CLASS_MARKERS, Key, Look, _arrows, legend_above, thin_line
from .spectra import _flux_label

type Table = tuple[ArrayLike, ArrayLike]
type Others = Mapping[Any, Table]
type Models = Mapping[Any, Table | Callable[[Array], ArrayLike] | ModelLimit]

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
_MODEL_POINTS = 200


class _Point(NamedTuple):
    """A limit at `energy`, with a line and bands from `low` to `high`. The three are logarithms."""

    energy: float
    low: float
    high: float
    limit: float
    bands: Bands | None
    scale: float = 1.0


@checked
def plot_integral_flux(
    limits: IntegralLimits,
    *,
    others: Others | None = None,
    curves: Models | None = None,
    label: str = "this search",
    ax: Axes | None = None,
) -> Axes:
    """Draw the limit on the flux above each threshold as an arrow, over the limits expected without a signal.

    Parameters
    ----------
    limits : IntegralLimits
        From `integral_limits`, whose `unit` and `exposure_unit` label the axes.
    others : mapping, optional
        Other experiments' limits by label, each a pair (thresholds, limits). Energies are in the scale of the edges.
    curves : mapping, optional
        Models by label. Each is a pair (energies, integral fluxes), a function of an array of log10 energies, or a
        result of `IntegralLimits.for_model`.
    label : str
        What the legend calls these limits.
    ax : matplotlib.axes.Axes, optional
        Where to draw. The default is a new figure.

    Returns
    -------
    matplotlib.axes.Axes
        The axes that were drawn on.

    Examples
    --------
    >>> import math
    >>> import bayes_unfold as bu
    >>> response = bu.Response.from_counts([[500, 2], [500, 19_998]], "predicted", ["photon", "proton"])
    >>> data = bu.DataSet([18, 19, math.inf], [response, response], [[1, 9000], [0, 200]], exposure=100)
    >>> bu.plots.plot_integral_flux(bu.integral_limits(data, "photon"), others={"2019": ([19], [0.1])}).get_yscale()
    'log'
    """

    def integrated(model: ModelLimit) -> Table:
        energies = as_given(np.linspace(model.table.low, model.table.high, _MODEL_POINTS), model.log10)
        return energies, model.integral_flux(energies)

    points = _at_thresholds(limits, [(row.flux, row.expected) for row in limits.integral])
    per = literal(per_exposure(limits.exposure_unit))
    quantity = f"integral {literal(limits.signal)} flux  [1 {per}]"
    return _draw(ax, limits, points, quantity, label, others, _as_tables(curves, integrated))


@checked
def plot_integral_fraction(
    limits: IntegralLimits,
    *,
    others: Others | None = None,
    curves: Models | None = None,
    label: str = "this search",
    ax: Axes | None = None,
) -> Axes:
    """Draw the limit on the signal's share of the flux above each threshold, on a logarithmic axis.

    Parameters
    ----------
    limits, label, ax
        As for `plot_integral_flux`.
    others, curves : mapping, optional
        Other limits and models as for `plot_integral_flux`, but in fractions, where 1 is everything.

    Returns
    -------
    matplotlib.axes.Axes
        The axes that were drawn on.

    Examples
    --------
    >>> import math
    >>> import bayes_unfold as bu
    >>> response = bu.Response.from_counts([[500, 2], [500, 19_998]], "predicted", ["photon", "proton"])
    >>> data = bu.DataSet([18, 19, math.inf], [response, response], [[1, 9000], [0, 200]], exposure=100)
    >>> bu.plots.plot_integral_fraction(bu.integral_limits(data, "photon")).get_ylabel()
    'integral photon fraction'
    """

    def refuse(model: ModelLimit) -> Table:
        raise UnfoldError(f"{model.name!r} is a flux; give this figure a pair (energies, fractions)")

    points = _at_thresholds(limits, [(row.fraction, row.expected_fraction) for row in limits.integral])
    quantity = f"integral {literal(limits.signal)} fraction"
    return _draw(ax, limits, points, quantity, label, others, _as_tables(curves, refuse))


@checked
def plot_differential_limits(
    limits: IntegralLimits,
    *,
    power: float = 2.0,
    others: Others | None = None,
    curves: Models | None = None,
    label: str = "this search",
    ax: Axes | None = None,
) -> Axes:
    """Draw the limit on E^`power` dΦ/dE at the centre of each bin. An open last bin has no centre, and is left out.

    Parameters
    ----------
    limits, label, ax
        As for `plot_integral_flux`.
    power : float
        The power of energy that flattens the limits.
    others, curves : mapping, optional
        Other limits and models as for `plot_integral_flux`, but in dΦ/dE, not scaled.

    Returns
    -------
    matplotlib.axes.Axes
        The axes that were drawn on.

    Examples
    --------
    >>> import bayes_unfold as bu
    >>> response = bu.Response.from_counts([[500, 2], [500, 19_998]], "predicted", ["photon", "proton"])
    >>> data = bu.DataSet([18, 19, 20], [response, response], [[1, 9000], [0, 200]], exposure=100)
    >>> bu.plots.plot_differential_limits(bu.integral_limits(data, "photon")).get_yscale()
    'log'
    """
    power, points = checks.number(power, "power", 0, 5), []
    for row in limits.differential:
        if row.high < math.inf:
            centre, low, high = as_log10(np.array([row.energy, row.low, row.high]), limits.log10, "edges")
            points.append(
                _Point(centre, low, high, row.differential, row.expected_differential, 10 ** (power * centre))
            )
    quantity = _flux_label(power, limits.unit, limits.exposure_unit)
    tables = _as_tables(curves, lambda model: (model.energies, model.flux))
    return _draw(ax, limits, points, quantity, label, others, tables, power, in_bins=True)


def _at_thresholds(limits: IntegralLimits, values: Sequence[tuple[float, Bands | None]]) -> list[_Point]:
    logs = as_log10(np.array([row.threshold for row in limits.integral]), limits.log10, "thresholds")
    half = min(_BOX_SHARE * np.diff(logs).min(initial=math.inf), _WIDEST_BOX) / 2
    return [_Point(log, log - half, log + half, limit, bands) for log, (limit, bands) in zip(logs, values, strict=True)]


def _as_tables(curves: Models | None, table_of: Callable[[ModelLimit], Table]) -> dict[Any, Any]:
    given = {} if curves is None else checks.mapping(curves, "curves", "{'my model': (energies, values)}")
    return {name: table_of(curve) if isinstance(curve, ModelLimit) else curve for name, curve in given.items()}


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


def _draw(
    ax: Axes | None,
    limits: IntegralLimits,
    points: list[_Point],
    quantity: str,
    label: str,
    others: Others | None,
    curves: dict[Any, Any],
    power: float = 0.0,
    in_bins: bool = False,
) -> Axes:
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

    ax = column_axes(ax)
    kind = energy_label("true" if limits.true_energy else "reconstructed", log10, limits.unit)
    set_energy_axis(ax, ends, log10, kind if in_bins else f"threshold in {kind}")
    ax.set(yscale="log", ylabel=quantity)
    energies, lows, highs = as_given(np.array([(point.energy, point.low, point.high) for point in points]).T, log10)
    heights = np.array([point.limit * point.scale for point in points])
    ink = Look.of_all().colour
    ax.hlines(heights, lows, highs, color=ink, linestyle="solid", zorder=4, gid="observed")
    ax.plot(energies, heights, zorder=4, gid="arrows", **_arrows(ink))
    keys = [Key(name, Line2D([], [], color=ink, linestyle="solid", marker="none"))]
    keys += _draw_bands(ax, points, lows, highs)
    keys += _draw_others(ax, other_limits)
    keys += _draw_models(ax, models, ends)
    bottom, top = np.log10(ax.dataLim.intervaly)
    height = max(top - bottom, _LEAST_DECADES) / (1 - _ARROW_ROOM - _HEAD_ROOM)
    middle = (top + bottom + (_HEAD_ROOM - _ARROW_ROOM) * height) / 2
    ax.set_ylim(10 ** (middle - height / 2), 10 ** (middle + height / 2))
    legend_above(ax, keys)
    return ax


def _draw_bands(ax: Axes, points: list[_Point], lows: Array, highs: Array) -> list[Key]:
    """A box for each band. Expected limits at neighbouring thresholds may have different cuts, so none are joined."""
    paper, colour = np.array(to_rgb(ax.get_facecolor())), np.array(to_rgb("C0"))
    keys = []
    for band, strength in _BAND_STRENGTHS.items():
        shade = tuple(paper + strength * (colour - paper))
        for point, low, high in zip(points, lows, highs, strict=True):
            bottom, top = np.multiply(getattr(point.bands, band), point.scale)
            ax.fill_between([low, high], bottom, top, color=shade, linewidth=0, zorder=1, gid=band)
        keys.insert(0, Key(_BAND_NAMES[band], Patch(color=shade, linewidth=0)))
    line: dict[str, Any] = {"color": Look.of_all().colour, "linewidth": thin_line(), "linestyle": _MEDIAN_DASHES}
    medians = [point.bands.median * point.scale for point in points if point.bands]
    ax.hlines(medians, lows, highs, zorder=2, gid="median", **line)
    return [Key("median expected", Line2D([], [], marker="none", **line)), *keys]


def _draw_others(ax: Axes, others: list[Curve]) -> list[Key]:
    keys = []
    for number, (other, marker) in enumerate(zip(others, cycle(CLASS_MARKERS)), start=1):
        look = Look(f"C{number}", marker)
        ax.plot(other.energies, other.values, zorder=3, **_arrows(look.colour))
        (line,) = ax.plot(other.energies, other.values, zorder=3, gid=f"other: {other.label}", **look.points())
        keys.append(Key(other.label, line))
    return keys


def _draw_models(ax: Axes, models: list[Curve], ends: Array) -> list[Key]:
    """The range is left to the limits, as a model may fall to 0. It widens only to show a model that it would miss."""
    keys = []
    colour = np.mean([to_rgb(rcParams["text.color"]), to_rgb(ax.get_facecolor())], axis=0)
    bottom, top = ax.dataLim.intervaly
    for model, dashes in zip(models, cycle(_CURVE_DASHES)):
        values = np.where(model.values > 0, model.values, np.nan)
        line = Line2D(model.energies, values, color=tuple(colour), linestyle=dashes, marker="none", zorder=1.5)
        line.set_gid(f"curve: {model.label}")
        ax.add_artist(line)
        keys.append(Key(model.label, line))
        log_energies, log_ends = (np.log(x) if ax.get_xscale() == "log" else x for x in (model.energies, ends))
        shown = np.exp(np.interp(np.linspace(*log_ends, _MODEL_POINTS), log_energies, np.log(values), np.nan, np.nan))
        if np.isfinite(shown).any():
            nearest = np.clip([bottom, top], np.nanmin(shown), np.nanmax(shown))
            ax.update_datalim([(ends[0], height) for height in nearest], updatex=False)
    return keys
