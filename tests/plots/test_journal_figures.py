"""What a journal asks of every figure, under the user's own style."""

import math

import mplhep
import numpy as np
import pandas as pd
import pytest
from matplotlib import style
from matplotlib.colors import same_color
from matplotlib.lines import Line2D
from references import counts

import bayes_unfold as bu
from bayes_unfold.analysis.report.figures import headline_figures
from bayes_unfold.plots.canvas import file_axes

MATRIX = [[9000, 30, 10], [900, 9000, 1000], [100, 970, 8990]]
CLASSES = ["p", "He", "Fe"]
OBSERVED = [[3000, 4000, 3000], [0, 0, 0], [20, 5000, 5000]]


@pytest.fixture(scope="module")
def binned():
    """Three bins in plain energies: one with every class, an empty one, and an open one without protons."""

    def events(rows, columns):
        return pd.DataFrame([row[:-1] for row in rows for _ in range(row[-1])], columns=columns)

    energies = [2, 20, 200]
    data = [
        (e, name, n) for e, row in zip(energies, OBSERVED, strict=True) for name, n in zip(CLASSES, row, strict=True)
    ]
    test = [(e, CLASSES[a], CLASSES[b], int(n)) for e in energies for (a, b), n in np.ndenumerate(MATRIX)]
    columns = {"energy": "energy", "predicted": "predicted"}
    settings = {
        "format": 1,
        "seed": 1,
        "classes": CLASSES,
        "energy": {"edges": [1, 10, 100, math.inf], "log10": False, "unit": "PeV"},
        "data": {"events": events(data, list(columns)), **columns},
        "response": {"events": events(test, [*columns, "true"]), "true": "true", **columns},
        "validation": {"toys": 0},
    }
    return bu.run_analysis(settings, workers=1)


def drawn(ax, gid):
    return next(artist for artist in ax.get_children() if artist.get_gid() == gid)


def test_a_binned_composition_has_68_percent_bars_and_95_percent_arrows_at_the_centres(binned):
    ax = dict(headline_figures(binned))["composition"]
    first, _, last = (found.posterior for found in binned.solved["simulation"])
    for b, name in enumerate(CLASSES):
        bar = drawn(ax, f"statistical: {name}").get_segments()[0]
        np.testing.assert_allclose(bar.T, [[10**0.5] * 2, np.array(first.interval(0.68))[:, b]])
    np.testing.assert_allclose(drawn(ax, "limits: p").get_xydata(), [[10**2.5, last.interval(0.95).high[0]]])
    assert len({drawn(ax, f"set by data: {name}").get_marker() for name in CLASSES}) == 3
    assert (ax.get_yscale(), ax.get_xlabel()) == ("log", "reconstructed energy (PeV)")
    assert ax.get_legend().get_title().get_text() == "bars: 68% statistical; the last bin is open"


def test_a_rare_fraction_is_logarithmic_and_a_negative_estimate_stays_in_view():
    comparison = bu.compare(counts(MATRIX, classes=CLASSES), [5, 5000, 5000], seed=1)
    ax = bu.plots.plot_comparison(comparison, file_axes())
    assert ax.get_yscale() == "symlog"
    assert ax.get_ylim()[0] < comparison.inverse.fractions[0] < 0
    assert drawn(ax, "limits").get_ydata() == comparison.posterior.interval().high[0]


@pytest.mark.parametrize(
    "chosen", [mplhep.style.CMS, mplhep.style.ATLAS, "dark_background"], ids=["CMS", "ATLAS", "dark"]
)
def test_figures_follow_the_style_and_read_at_a_columns_width(binned, chosen):
    with style.context(chosen):
        axes = [
            dict(headline_figures(binned))["composition"],
            bu.plots.plot_determinant_scan(bu.scan_determinant(), file_axes()),
        ]
        for ax in axes:
            ax.figure.draw_without_rendering()
            to_column = 3.4 / ax.figure.get_figwidth()
            assert not ax.get_title()
            assert ax.xaxis.label.get_fontsize() * to_column >= 6.9
            assert all(
                ax.figure.bbox.padded(1).contains(*corner) for corner in ax.get_legend().get_window_extent().corners()
            )
            marks = [line for line in ax.findobj(Line2D) if line.get_marker() == "s"]
            assert marks and all(same_color(line.get_color(), "C0") for line in marks)
            assert min(line.get_markersize() for line in marks) * to_column > 2
