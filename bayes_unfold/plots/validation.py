"""Coverage, calibration and scans."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from .._support.arguments import checked
from .._support.display import percent
from ..validation.calibration import BINS, DRAWS, Calibration
from ..validation.result import Validation
from ..validation.scans import DeterminantScan, Eq7Scan
from .canvas import MARKERS, axes, canvas, legend, literal, name_ticks


@checked
def plot_coverage(validation: Validation, ax: Axes | None = None) -> Axes:
    ax = axes(ax)
    validation.run(*validation.methods)
    found = {name: validation[name] for name in validation.methods if not np.isnan(validation.coverage(name)).all()}
    coverage, error = (np.array([getattr(p, key) for p in found.values()]).T for key in ("coverage", "coverage_error"))
    shown, handles = validation.reported, []
    for i, b in enumerate(shown):
        y = np.arange(len(found)) + 0.6 * ((i + 0.5) / len(shown) - 0.5)
        handles.append(ax.errorbar(coverage[b], y, xerr=error[b], fmt=MARKERS[i % len(MARKERS)], ms=4))
    ax.axvline(validation.level, color="0.4", ls="--")
    name_ticks(ax.yaxis, list(found))
    ax.invert_yaxis()
    ax.set(xlabel=f"coverage, for {percent(validation.level)} (dashed)", xlim=(-0.02, 1.02))
    if len(shown) <= 10:
        legend(ax, handles, [validation.classes[b] for b in shown])
    return ax


@checked
def plot_calibration(calibration: Calibration, figure: Figure | None = None) -> Figure:
    """Rank histograms, with the band that holds 99% of bins if the sampler is right."""
    from scipy import stats

    count = len(calibration.quantities)
    columns, rows = min(count, 5), -(-count // 5)
    figure = canvas(figure, (2.6 * columns, 2.4 * rows))
    low, high = stats.binom.interval(0.99, len(calibration.ranks), 1 / BINS)
    for i, (name, counts, p) in enumerate(
        zip(calibration.quantities, calibration.histograms, calibration.p_values, strict=True)
    ):
        ax = figure.add_subplot(rows, columns, i + 1)
        ax.axhspan(low, high, color="0.88")
        ax.stairs(counts, np.linspace(0, DRAWS + 1, BINS + 1), lw=2)
        ax.set(xlabel="rank of the truth", title=f"{literal(name)}\np = {p:.2g}")
    return figure


@checked
def plot_eq7_scan(scan: Eq7Scan, ax: Axes | None = None) -> Axes:
    ax = axes(ax)
    for i, signal in enumerate(scan.signals):
        ax.semilogx(scan.test_sizes, scan.eq7[i], "o-", color=f"C{i}", label=f"Eq. 7, {signal:g} signal events")
        ax.semilogx(scan.test_sizes, scan.full[i], ":", color=f"C{i}", label=None if i else "full error")
    ax.axhline(scan.level, color="0.4", lw=0.8)
    ax.set(xlabel="background test events", ylabel=f"coverage, for {percent(scan.level)}", ylim=(0, 1))
    ax.legend(frameon=False, fontsize="small")
    return ax


@checked
def plot_determinant_scan(scan: DeterminantScan, ax: Axes | None = None) -> Axes:
    ax = axes(ax)
    for leak, determinants, errors in zip(scan.false_positive_rates, scan.determinants, scan.errors, strict=True):
        ax.semilogy(determinants, errors, "o-", label=f"false-positive rate {leak:g}")
    ax.set(xlabel="det Q", ylabel=f"error on a signal fraction of {scan.signal_fraction:g}")
    ax.legend(frameon=False, fontsize="small")
    return ax
