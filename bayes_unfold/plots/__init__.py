"""Plots of results. One-panel plots take `ax=` and return the axes; the others return a figure."""

from .composition import plot_comparison, plot_pairs, plot_response
from .folding import plot_migration, plot_residuals
from .groups import plot_groups
from .limits import plot_cut, plot_limit, plot_roc
from .spectra import plot_fractions, plot_mean_log_mass, plot_spectra
from .thresholds import plot_differential_limits, plot_integral_flux, plot_integral_fraction
from .validation import plot_calibration, plot_coverage, plot_determinant_scan, plot_eq7_scan

__all__ = [
    "plot_calibration",
    "plot_comparison",
    "plot_coverage",
    "plot_cut",
    "plot_determinant_scan",
    "plot_differential_limits",
    "plot_eq7_scan",
    "plot_fractions",
    "plot_groups",
    "plot_integral_flux",
    "plot_integral_fraction",
    "plot_limit",
    "plot_mean_log_mass",
    "plot_migration",
    "plot_pairs",
    "plot_residuals",
    "plot_response",
    "plot_roc",
    "plot_spectra",
]
