"""Spectra, fractions and ⟨ln A⟩ against true energy."""

import numpy as np
from matplotlib.axes import Axes

from .._support import checks
from .._support.arguments import checked
from .._support.types import Array, ByEvent, ByName
from ..composition.masses import mass_numbers
from ..spectra.posterior import Spectra
from ..spectra.quoted import Quoted, checked_text, per_exposure
from .canvas import axes, literal
from .curves import Curve, Curves, checked_curves
from .energy_axes import energy_label
from .marks import ARROW_ROOM
from .series import draw_fraction_guides, draw_mass_guides, draw_models, drop_impossible_ticks, poor_fit_note


@checked
def plot_spectra(
    spectra: Spectra,
    edges: ByEvent | None = None,
    *,
    power: float = 2.7,
    level: float = 0.68,
    curves: Curves | None = None,
    unit: str = "eV",
    exposure_unit: str | None = None,
    ax: Axes | None = None,
) -> Axes:
    """Draw E^`power` dΦ/dE for each class and for all particles.

    Points are medians with statistical bars, and are open where the prior sets them. A class that is not established
    has an arrow from its 95% upper limit. Boxes show the energy scale and the exposure, added in quadrature, and
    each further model has a broken line.

    Parameters
    ----------
    spectra : Spectra
        From `unfold_spectra`.
    edges : array_like, optional
        Bins of true energy, as for `Spectra.flux`.
    power : float
        The power of energy that flattens the spectra.
    level : float
        The probability within the bars.
    curves : mapping, optional
        Your own dΦ/dE, not scaled, by label. Each is a function of an array of log10 energies, or a pair (energies,
        values) with energies in the scale of `edges`. A class's name, or "all particles", takes that colour.
    unit : str
        The unit of the migration's energies. It labels the axes, and converts nothing.
    exposure_unit : str, optional
        The unit of the exposure, such as "m² sr s".
    ax : matplotlib.axes.Axes, optional
        Where to draw. The default is a new figure.

    Returns
    -------
    matplotlib.axes.Axes
        The axes that were drawn on.

    Examples
    --------
    >>> import bayes_unfold as bu
    >>> showers = bu.toy_showers(seed=1)
    >>> spectra = bu.unfold_spectra(showers.migration, showers.observed, seed=1, min_ess=200)
    >>> bu.plots.plot_spectra(spectra, exposure_unit="m² sr s").get_yscale()
    'log'
    """
    edges, power = _edges(spectra, edges), checks.number(power, "power", 0, 5)
    label = flux_label(power, unit, exposure_unit)
    models = {}
    for name, model in spectra.models.items():
        models[name] = Quoted.each(model.differential_flux(edges, power), level)
        if len(spectra.classes) > 1:
            models[name] += Quoted.each(model.differential_flux(edges, power, total=True), level)
    lines = checked_curves(curves, edges, spectra.migration.log10, power)
    ax = axes(ax)
    ax.set(yscale="log", ylabel=label, ymargin=ARROW_ROOM)
    _draw(ax, spectra, models, edges, unit, lines)
    return ax


@checked
def plot_fractions(
    spectra: Spectra,
    edges: ByEvent | None = None,
    *,
    level: float = 0.68,
    curves: Curves | None = None,
    unit: str = "eV",
    ax: Axes | None = None,
) -> Axes:
    """Draw each class's share of the flux, with the symbols of `plot_spectra`. Rare shares are logarithmic.

    Parameters
    ----------
    spectra : Spectra
        From `unfold_spectra`.
    edges, level, unit
        As for `plot_spectra`.
    curves : mapping, optional
        Your own fractions, given as for `plot_spectra`.
    ax : matplotlib.axes.Axes, optional
        Where to draw. The default is a new figure.

    Returns
    -------
    matplotlib.axes.Axes
        The axes that were drawn on.

    Examples
    --------
    >>> import bayes_unfold as bu
    >>> showers = bu.toy_showers(seed=1)
    >>> spectra = bu.unfold_spectra(showers.migration, showers.observed, seed=1, min_ess=200)
    >>> bu.plots.plot_fractions(spectra).get_ylabel()
    'fraction of the flux'
    """
    edges = _edges(spectra, edges)
    models = {name: Quoted.each(model.fractions(edges), level) for name, model in spectra.models.items()}
    lines = checked_curves(curves, edges, spectra.migration.log10)
    ax = axes(ax)
    ax.set(ylabel="fraction of the flux", ymargin=ARROW_ROOM)
    draw_fraction_guides(ax, models[spectra.model])
    _draw(ax, spectra, models, edges, unit, lines)
    drop_impossible_ticks(ax)
    return ax


@checked
def plot_mean_log_mass(
    spectra: Spectra,
    edges: ByEvent | None = None,
    *,
    masses: ByName | None = None,
    level: float = 0.68,
    curves: Curves | None = None,
    unit: str = "eV",
    ax: Axes | None = None,
) -> Axes:
    """Draw ⟨ln A⟩, with the symbols of `plot_spectra` and a guide at each pure class.

    Parameters
    ----------
    spectra : Spectra
        From `unfold_spectra`.
    edges, level, unit
        As for `plot_spectra`.
    masses : list or mapping, optional
        Each class's mass number. Classes named as elements need none.
    curves : mapping, optional
        Your own ⟨ln A⟩, given as for `plot_spectra`.
    ax : matplotlib.axes.Axes, optional
        Where to draw. The default is a new figure.

    Returns
    -------
    matplotlib.axes.Axes
        The axes that were drawn on.

    Examples
    --------
    >>> import bayes_unfold as bu
    >>> showers = bu.toy_showers(seed=1)
    >>> spectra = bu.unfold_spectra(showers.migration, showers.observed, seed=1, min_ess=200)
    >>> bu.plots.plot_mean_log_mass(spectra, curves={"a guess": ([15, 17], [1.2, 2.6])}).get_xlim()
    (np.float64(15.0), np.float64(17.0))
    """
    edges = _edges(spectra, edges)
    models = {name: Quoted.each(model.mean_log_mass(edges, masses), level) for name, model in spectra.models.items()}
    lines = checked_curves(curves, edges, spectra.migration.log10)
    ax = axes(ax)
    ax.set_ylabel(r"$\langle\ln A\rangle$")
    draw_mass_guides(ax, spectra.classes, np.log(mass_numbers(spectra.classes, masses)))
    _draw(ax, spectra, models, edges, unit, lines)
    return ax


def _draw(
    ax: Axes, spectra: Spectra, models: dict[str, list[Quoted]], edges: Array, unit: str, curves: list[Curve]
) -> None:
    log10, poor = spectra.migration.log10, [name for name, model in spectra.models.items() if model.fit.warnings]
    draw_models(ax, models, edges, log10, energy_label("true", log10, unit), curves, poor_fit_note(poor, len(models)))


def _edges(spectra: Spectra, edges: ByEvent | None) -> Array:
    """One set of bins for all models, whose own defaults may differ."""
    return spectra.default_edges if edges is None else checks.numbers_of(edges, "edges")


def flux_label(power: float, unit: str, exposure_unit: str | None) -> str:
    """The label of an axis of E^`power` dΦ/dE, with its unit."""
    quantity = r"\mathrm{d}\Phi/\mathrm{d}E"
    if power:
        quantity = rf"E^{{{power:g}}}\,{quantity}"
    energy_unit = literal(checked_text(unit, "unit"))
    if power == 1:
        energy_unit = "1"
    elif power != 2:
        energy_unit += f"$^{{{power - 1:g}}}$"
    return f"${quantity}$  [{energy_unit} {literal(per_exposure(exposure_unit))}]"
