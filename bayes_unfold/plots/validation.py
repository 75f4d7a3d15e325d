"""Coverage, calibration and scans."""

import math

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from .._support.arguments import checked
from .._support.display import percent
from ..validation.calibration import BINS, DRAWS, Calibration
from ..validation.result import Validation
from ..validation.scans import DeterminantScan, Eq7Scan
from .canvas import axes, column_figure, dodge, literal, name_ticks
from .marks import Key, Look, guide_line, legend_above, thin_line, tint

_MOST_IN_LEGEND = 10
_LEAST_COLUMNS = 2
_PANEL_SIDE = 0.5
"""The side of a rank histogram, in a journal's columns."""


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
    'coverage'
    """
    ax = axes(ax)
    validation.run(*validation.methods)
    found = {name: validation[name] for name in validation.methods if not np.isnan(validation.coverage(name)).all()}
    coverage = np.array([performance.coverage for performance in found.values()]).T
    error = np.array([performance.coverage_error for performance in found.values()]).T
    shown, keys = validation.reported, []
    for i, b in enumerate(shown):
        y, look = np.arange(len(found)) + dodge(i, len(shown)), Look.of_class(i)
        ax.hlines(y, coverage[b] - error[b], coverage[b] + error[b], color=look.colour, linewidth=thin_line())
        keys.append(Key(validation.classes[b], ax.plot(coverage[b], y, **look.points())[0]))
    nominal = Key(f"nominal {percent(validation.level)}", ax.axvline(validation.level, **guide_line("dashed")))
    name_ticks(ax.yaxis, list(found))
    ax.set(xlabel="coverage", ylim=(len(found) - 0.5, -0.5))
    legend_above(ax, [*keys, nominal] if len(keys) <= _MOST_IN_LEGEND else [nominal])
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
    columns = max(math.isqrt(count), _LEAST_COLUMNS)
    rows = math.ceil(count / columns)
    figure = column_figure(figure, _PANEL_SIDE * rows, _PANEL_SIDE * columns)
    low, high = stats.binom.interval(0.99, len(calibration.ranks), 1 / BINS)
    for i, (name, counts, p) in enumerate(
        zip(calibration.quantities, calibration.histograms, calibration.p_values, strict=True)
    ):
        ax = figure.add_subplot(rows, columns, i + 1)
        ax.axhspan(low, high, color=tint(0.15), linewidth=0, zorder=0.8)
        ax.stairs(counts, np.linspace(0, DRAWS + 1, BINS + 1), linewidth=1.5 * thin_line())
        ax.set(xlabel="rank of the truth", ylabel="toys")
        legend_above(ax, [], f"{literal(name)}\n$p$ = {p:.2g}")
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
    keys = []
    for i, signal in enumerate(scan.signals):
        look = Look.of_class(i)
        keys.append(Key(f"{signal:g} signal events", ax.semilogx(scan.test_sizes, scan.eq7[i], **look.joined())[0]))
        ax.semilogx(scan.test_sizes, scan.full[i], **look.joined("dotted", filled=False))
    keys += [
        Key("Eq. 7", Line2D([], [], **Look.of_all().joined())),
        Key("full error", Line2D([], [], **Look.of_all().joined("dotted", filled=False))),
        Key(f"nominal {percent(scan.level)}", ax.axhline(scan.level, **guide_line("dashed"))),
    ]
    ax.set(xlabel="background test events", ylabel="coverage", ylim=(0, 1.02))
    legend_above(ax, keys)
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
    keys = [
        Key(f"{leak:g}", ax.semilogy(scan.determinants[i], scan.errors[i], **Look.of_class(i).joined())[0])
        for i, leak in enumerate(scan.false_positive_rates)
    ]
    ax.set(xlabel="det Q", ylabel=f"error on a signal fraction of {scan.signal_fraction:g}")
    legend_above(ax, keys, "false-positive rate")
    return ax
