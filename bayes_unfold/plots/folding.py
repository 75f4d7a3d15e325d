"""The migration, and the residuals of spectra that are folded through it."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import Normalize
from matplotlib.figure import Figure

from .._support.arguments import checked
from ..spectra.energy import as_given
from ..spectra.migration import ALL, Migration
from ..spectra.posterior import Spectra
from .canvas import axes, column_figure, literal, name_ticks
from .energy_axes import bin_centres, energy_label, energy_scale, set_energy_axis
from .marks import CLASS_MARKERS, Key, Look, ink_on, legend_above, shades, thin_line

_ROW_HEIGHT, _FRAME_HEIGHT = 0.24, 0.42
"""The height of each class's panels, and that of the labels and colour bars, as shares of the figure's width."""
_LONE_PANEL_HEIGHT = 0.9
_MOST_NAMED = 6
"""More outcomes than this have no room for their names beside a panel, and are numbered."""
_LEAST_RESIDUAL_RANGE = 3.5


@checked
def plot_migration(migration: Migration, *, unit: str = "eV", figure: Figure | None = None) -> Figure:
    """Draw where each true class is reconstructed: in energy on the left, and in outcome on the right.

    The left panels give the probability that a thrown shower is selected and lands in each of the data's bins, with a
    line where the two energies are equal. The right ones give each outcome's share of a bin, for an E^−2.7 spectrum.

    Parameters
    ----------
    migration : Migration
        The simulation.
    unit : str
        The unit of its energies.
    figure : matplotlib.figure.Figure, optional
        Where to draw. The default is a new figure.

    Returns
    -------
    matplotlib.figure.Figure
        The figure, with a row of panels for each class.

    Examples
    --------
    >>> import bayes_unfold as bu
    >>> bu.plots.plot_migration(bu.toy_showers(seed=1).migration).axes[0].texts[0].get_text()
    'true p'
    """
    rows, has_outcomes = len(migration.classes), len(migration.outcomes) > 1
    label = energy_label("reconstructed", migration.log10, unit)
    figure = column_figure(figure, max(_FRAME_HEIGHT + rows * _ROW_HEIGHT, _LONE_PANEL_HEIGHT))
    panels = figure.subplots(rows, 2 if has_outcomes else 1, sharex="col", sharey="col", squeeze=False)
    _draw_energies(figure, list(panels[:, 0]), migration)
    figure.supylabel(label, fontsize=panels[0, 0].yaxis.label.get_fontsize())
    separator = "\n" if has_outcomes else " "
    panels[-1, 0].set_xlabel(energy_label("true", migration.log10, unit, separator))
    if has_outcomes:
        _draw_outcomes(figure, list(panels[:, 1]), migration)
        panels[-1, 1].set_xlabel(energy_label("reconstructed", migration.log10, unit, separator))
    return figure


def _draw_energies(figure: Figure, panels: list[Axes], migration: Migration) -> None:
    chances = migration.sums.sum(1) / np.where(migration.thrown > 0, migration.thrown, np.nan)
    cell_edges, ends = as_given(migration.cell_edges, migration.log10), migration.edges[[0, -1]]
    scale, norm = energy_scale(migration.log10), Normalize(0, np.nanmax(chances))
    ink = ink_on(shades()(0.0))
    fed = np.flatnonzero(migration.sums.any((0, 1, 2)))
    for position, (ax, name) in enumerate(zip(panels, migration.classes, strict=True)):
        mesh = ax.pcolormesh(
            cell_edges, migration.edges, chances[:, position], cmap=shades(), norm=norm, rasterized=True
        )
        ax.plot(ends, ends, color=ink, linewidth=thin_line() / 2)
        ax.set(xscale=scale, yscale=scale, xlim=cell_edges[[fed[0], fed[-1] + 1]], ylim=ends)
        if name != ALL:
            ax.text(0.04, 0.94, f"true {literal(name)}", color=ink, transform=ax.transAxes, va="top")
    figure.colorbar(mesh, ax=panels, location="top", label="probability per thrown shower")


def _draw_outcomes(figure: Figure, panels: list[Axes], migration: Migration) -> None:
    expected = (migration.sums * migration.typical_weights).sum(-1)
    in_bin = expected.sum(1, keepdims=True)
    shares = expected / np.where(in_bin > 0, in_bin, np.nan)
    outcome_edges, norm = np.arange(len(migration.outcomes) + 1) - 0.5, Normalize(0, np.nanmax(shares))
    is_named = len(migration.outcomes) <= _MOST_NAMED
    for position, ax in enumerate(panels):
        mesh = ax.pcolormesh(
            migration.edges, outcome_edges, shares[:, :, position].T, cmap=shades(), norm=norm, rasterized=True
        )
        ax.set_xscale(energy_scale(migration.log10))
        if is_named:
            name_ticks(ax.yaxis, migration.outcomes)
            ax.set_ylabel(_outcome_kind(migration))
        else:
            ax.locator_params("y", integer=True)
            ax.set_ylabel(f"{_outcome_kind(migration)} no.")
    figure.colorbar(mesh, ax=panels, location="top", label="share of the energy bin")


def _outcome_kind(migration: Migration) -> str:
    return "predicted" if migration.bins is None else "score bin"


@checked
def plot_residuals(spectra: Spectra, *, unit: str = "eV", ax: Axes | None = None) -> Axes:
    """Draw how far each observed count lies from the folded spectra, over bands of 1 and 2 standard deviations.

    Parameters
    ----------
    spectra : Spectra
        From `unfold_spectra`. For a further model, give its entry in `spectra.models`.
    unit : str
        The unit of the migration's energies.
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
    >>> bu.plots.plot_residuals(spectra).get_legend().get_title().get_text()
    'predicted'
    """
    migration, residuals = spectra.migration, spectra.fit.residuals
    label, neutral = energy_label("reconstructed", migration.log10, unit), Look.of_all()
    centres, reach = bin_centres(migration.edges, migration.log10), 1.1 * np.abs(residuals).max()
    ax = axes(ax)
    for sigmas in (1, 2):
        ax.axhspan(-sigmas, sigmas, color=neutral.colour, alpha=0.08, linewidth=0)
    ax.axhline(0, color=neutral.colour, linewidth=thin_line() / 2)
    title = _outcome_kind(migration)
    if spectra.other_models:
        title += f" ({literal(spectra.model)})"
    if 1 < len(migration.outcomes) <= len(CLASS_MARKERS):
        keys = [
            Key(name, ax.plot(centres, residuals[:, position], **Look.of_class(position).points())[0])
            for position, name in enumerate(migration.outcomes)
        ]
        legend_above(ax, keys, title)
    else:
        look = neutral if len(migration.outcomes) == 1 else neutral._replace(marker=".")
        points = ax.plot(centres, residuals, **look.points())
        if len(points) > 1:
            legend_above(ax, [Key(f"a point for each of {len(points)} outcomes", points[0])], title)
    reach = max(reach, _LEAST_RESIDUAL_RANGE)
    set_energy_axis(ax, migration.edges, migration.log10, label)
    ax.set(ylim=(-reach, reach), ylabel=r"residual, data $-$ folded spectra ($\sigma$)")
    return ax
