"""Coverage, calibration and scans."""

import math

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from .._support.arguments import checked
from .._support.display import percent
from ..validation.calibration import BINS, DRAWS, Calibration
from ..validation.result import Validation
from ..validation.scans import DeterminantScan, Eq7Scan
from .canvas import MARKERS, axes, canvas, dodge, legend, literal, name_ticks

_MOST_IN_LEGEND = 10
_MOST_COLUMNS = 5


@checked
def plot_coverage(validation: Validation, ax: Axes | None = None) -> Axes:
    """Draw how often each method's interval holds the truth, for each class.

    Parameters
    ----------
    validation : Validation
        From `validate`.
    ax : matplotlib.axes.Axes, optional
        Where to draw. The default is a new figure.

    Returns
    -------
    matplotlib.axes.Axes
        The axes that were drawn on.

    Examples
    --------
    >>> import bayes_unfold as bu
    >>> response = bu.Response.from_counts([[800, 100], [200, 900]], "predicted", ["p", "Fe"])
    >>> validation = bu.validate(response, [0.3, 0.7], 1000, toys=100, seed=1, methods=["inverse"])
    >>> bu.plots.plot_coverage(validation).get_xlabel()
    'coverage, for 95% (dashed)'
    """
    ax = axes(ax)
    validation.run(*validation.methods)
    found = {name: validation[name] for name in validation.methods if not np.isnan(validation.coverage(name)).all()}
    coverage = np.array([performance.coverage for performance in found.values()]).T
    error = np.array([performance.coverage_error for performance in found.values()]).T
    shown, handles = validation.reported, []
    for i, b in enumerate(shown):
        y = np.arange(len(found)) + dodge(i, len(shown))
        handles.append(ax.errorbar(coverage[b], y, xerr=error[b], fmt=MARKERS[i % len(MARKERS)], ms=4))
    ax.axvline(validation.level, color="0.4", ls="--")
    name_ticks(ax.yaxis, list(found))
    ax.invert_yaxis()
    ax.set(xlabel=f"coverage, for {percent(validation.level)} (dashed)", xlim=(-0.02, 1.02))
    if len(shown) <= _MOST_IN_LEGEND:
        legend(ax, handles, [validation.classes[b] for b in shown])
    return ax


@checked
def plot_calibration(calibration: Calibration, figure: Figure | None = None) -> Figure:
    """Draw rank histograms, with the band that holds 99% of bins if the sampler is right.

    Parameters
    ----------
    calibration : Calibration
        From `calibrate`.
    figure : matplotlib.figure.Figure, optional
        Where to draw. The default is a new figure.

    Returns
    -------
    matplotlib.figure.Figure
        The figure, with its panels.

    Examples
    --------
    >>> import bayes_unfold as bu
    >>> response = bu.Response.from_counts([[800, 100], [200, 900]], "predicted", ["p", "Fe"])
    >>> calibration = bu.calibrate(response, 100, toys=50, seed=1, workers=1)
    >>> bu.plots.plot_calibration(calibration).axes[0].get_xlabel()
    'rank of the truth'
    """
    from scipy import stats

    count = len(calibration.quantities)
    columns, rows = min(count, _MOST_COLUMNS), math.ceil(count / _MOST_COLUMNS)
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
    """Draw the coverage of Eq. 7 and of the full error, against the size of the background test set.

    Parameters
    ----------
    scan : Eq7Scan
        From `scan_eq7`.
    ax : matplotlib.axes.Axes, optional
        Where to draw. The default is a new figure.

    Returns
    -------
    matplotlib.axes.Axes
        The axes that were drawn on.

    Examples
    --------
    >>> import bayes_unfold as bu
    >>> scan = bu.scan_eq7(test_sizes=[1e5, 1e7], signals=[0], toys=100, seed=1)
    >>> bu.plots.plot_eq7_scan(scan).get_xlabel()
    'background test events'
    """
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
    """Draw the expected error on a rare fraction against det Q.

    Parameters
    ----------
    scan : DeterminantScan
        From `scan_determinant`.
    ax : matplotlib.axes.Axes, optional
        Where to draw. The default is a new figure.

    Returns
    -------
    matplotlib.axes.Axes
        The axes that were drawn on.

    Examples
    --------
    >>> import bayes_unfold as bu
    >>> bu.plots.plot_determinant_scan(bu.scan_determinant()).get_xlabel()
    'det Q'
    """
    ax = axes(ax)
    for leak, determinants, errors in zip(scan.false_positive_rates, scan.determinants, scan.errors, strict=True):
        ax.semilogy(determinants, errors, "o-", label=f"false-positive rate {leak:g}")
    ax.set(xlabel="det Q", ylabel=f"error on a signal fraction of {scan.signal_fraction:g}")
    ax.legend(frameon=False, fontsize="small")
    return ax
