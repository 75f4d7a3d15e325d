"""The figures of a search: limits against energy with their expected bands, beside other limits and models."""

import math
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from numpy.typing import ArrayLike

from .._support import checks
from .._support.arguments import checked
from .._support.errors import UnfoldError
from .._support.types import Array
from ..spectra.energy import as_given, as_log10
from ..thresholds.display import flux_unit
from ..thresholds.result import IntegralLimits, ModelLimit
from .canvas import literal
from .limit_bands import MODEL_POINTS, Others, Point, Table, at_thresholds, draw_search
from .spectra import flux_label

type Models = Mapping[Any, Table | Callable[[Array], ArrayLike] | ModelLimit]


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
        energies = as_given(np.linspace(model.table.low, model.table.high, MODEL_POINTS), model.log10)
        return energies, model.integral_flux(energies)

    points = at_thresholds(limits, [(row.flux, row.expected) for row in limits.integral])
    quantity = literal(f"integral {limits.signal} flux  [{flux_unit(limits.exposure_unit)}]")
    return draw_search(ax, limits, points, quantity, label, others, _as_tables(curves, integrated))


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

    points = at_thresholds(limits, [(row.fraction, row.expected_fraction) for row in limits.integral])
    quantity = f"integral {literal(limits.signal)} fraction"
    return draw_search(ax, limits, points, quantity, label, others, _as_tables(curves, refuse))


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
            points.append(Point(centre, low, high, row.differential, row.expected_differential, 10 ** (power * centre)))
    quantity = flux_label(power, limits.unit, limits.exposure_unit)
    tables = _as_tables(curves, lambda model: (model.energies, model.flux))
    return draw_search(ax, limits, points, quantity, label, others, tables, power, in_bins=True)


def _as_tables(curves: Models | None, table_of: Callable[[ModelLimit], Table]) -> dict[Any, Any]:
    given = {} if curves is None else checks.mapping(curves, "curves", "{'my model': (energies, values)}")
    return {name: table_of(curve) if isinstance(curve, ModelLimit) else curve for name, curve in given.items()}
