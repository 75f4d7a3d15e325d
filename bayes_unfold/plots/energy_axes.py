"""Axes of energy, and figures that still read at the width of a journal's column."""

from typing import Literal

import numpy as np
from matplotlib import rcParams
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from .._support.types import Array
from ..spectra.quoted import checked_text
from .canvas import canvas, literal

type EnergyKind = Literal["true", "reconstructed"]

_COLUMN_EMS = 35
"""A figure's width in units of its font size. Scaled to a column of 3.4 inches, its text is 7 points high."""
_PANEL_SHAPE = 0.95
_POINTS_PER_INCH = 72
_TICK_STEPS, _MOST_TICK_INTERVALS = (1, 2, 5, 10), 7
"""Matplotlib's own choice, such as 15.25, 15.50, 15.75, runs together at this width."""


def column_figure(figure: Figure | None, height_per_width: float = _PANEL_SHAPE) -> Figure:
    """`figure`, or a new pyplot figure, at a size that follows the style's font."""
    width = _COLUMN_EMS * rcParams["font.size"] / _POINTS_PER_INCH
    return canvas(figure, (width, width * height_per_width))


def column_axes(ax: Axes | None) -> Axes:
    """`ax`, or the axes of a new `column_figure`."""
    return column_figure(None).subplots() if ax is None else ax


def energy_label(kind: EnergyKind, log10: bool, unit: str, separator: str = " ") -> str:
    """The label of an axis of energies, or of their logarithms."""
    unit = literal(checked_text(unit, "unit"))
    return f"{kind} energy,{separator}$\\log_{{10}}$($E$/{unit})" if log10 else f"{kind} energy{separator}({unit})"


def energy_scale(log10: bool) -> str:
    """The scale on which equal ratios of energy are equally long."""
    return "linear" if log10 else "log"


def set_energy_axis(ax: Axes, edges: Array, log10: bool, label: str) -> None:
    """Make the horizontal axis span these bins."""
    ax.set(xscale=energy_scale(log10), xlim=edges[[0, -1]], xlabel=label)
    if log10:
        ax.locator_params("x", steps=_TICK_STEPS, nbins=_MOST_TICK_INTERVALS)


def bin_centres(edges: Array, log10: bool) -> Array:
    """The middle of each bin on that scale."""
    return (edges[:-1] + edges[1:]) / 2 if log10 else np.sqrt(edges[:-1] * edges[1:])
