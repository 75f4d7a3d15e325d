"""The figures of an analysis of spectra."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from ... import plots
from ...plots.canvas import file_axes, literal
from ...spectra.migration import ALL
from ...spectra.quoted import ALL_PARTICLES
from ..spectra.curves import class_shares
from ..spectra.result import SpectraAnalysisResult


def figures(result: SpectraAnalysisResult) -> Iterator[tuple[str, Any]]:
    """Each figure with its file name. Those of one model end in its number."""
    spectra, settings, unit = result.spectra, result.analysis.spectra, result.analysis.energy.unit
    curves = {ALL_PARTICLES if name == ALL else name: curve for name, curve in result.curves.items()}
    ax = plots.plot_spectra(
        spectra,
        result.edges,
        power=settings.power,
        curves=curves,
        unit=unit,
        exposure_unit=settings.exposure_unit,
        ax=file_axes(),
    )
    if curves:
        _name_curves(ax, settings.curves_label)
    yield "spectra", ax.figure

    shares = class_shares(result.curves, spectra.classes)
    if len(spectra.classes) > 1:
        ax = plots.plot_fractions(spectra, result.edges, curves=shares, unit=unit, ax=file_axes())
        if shares:
            _name_curves(ax, settings.curves_label)
        yield "fractions", ax.figure
    if result.masses is not None:
        from_curves = {}
        if shares:
            mean = np.log(result.masses) @ np.array([share.values for share in shares.values()])
            from_curves[settings.curves_label] = shares[spectra.classes[0]].energies, mean
        ax = plots.plot_mean_log_mass(
            spectra, result.edges, masses=result.masses, curves=from_curves, unit=unit, ax=file_axes()
        )
        yield "mean_log_mass", ax.figure

    for number, model in enumerate(spectra.models.values(), 1):
        yield f"residuals_model{number}", plots.plot_residuals(model, unit=unit, ax=file_axes()).figure
        yield f"migration_model{number}", plots.plot_migration(model.migration, unit=unit, figure=Figure())


def _name_curves(ax: Axes, label: str) -> None:
    """The legend shows a class's curve only by its colour."""
    ax.text(0.015, 0.015, f"solid lines: {literal(label)}", transform=ax.transAxes, va="bottom")
