"""Axes of energy."""

from typing import Literal

import numpy as np
from matplotlib.axes import Axes

from .._support.types import Array
from ..spectra.quoted import checked_text
from .canvas import literal

type EnergyKind = Literal["true", "reconstructed"]

_TICK_STEPS, _MOST_TICK_INTERVALS = (1, 2, 5, 10), 7
"""Matplotlib's own choice, such as 15.25, 15.50, 15.75, runs together at this width."""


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
