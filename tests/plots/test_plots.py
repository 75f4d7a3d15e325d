import numpy as np
import pytest
from matplotlib.figure import Figure
from matplotlib.text import Text
from references import counts

import bayes_unfold as bu

NAMES = ["$x_1$", "_γ$\\bad{"]
RESPONSE, OBSERVED = counts([[800, 100], [200, 900]], classes=NAMES), [3100, 6900]


def cut():
    true = np.arange(2000) % 2
    scores = np.random.default_rng(1).normal(2 * true)
    return bu.choose_cut(true=np.take(NAMES, true), scores=scores, signal=NAMES[1], events=1000)


@pytest.mark.parametrize(
    ("plot", "result", "label"),
    [
        ("plot_response", lambda: RESPONSE, r"\$x_1\$"),
        ("plot_comparison", lambda: bu.compare(RESPONSE, OBSERVED), r"\$x_1\$"),
        ("plot_limit", lambda: bu.search(RESPONSE, OBSERVED, NAMES[0]), r"expected number of \$x_1\$"),
        ("plot_roc", cut, "false-positive rate"),
        ("plot_cut", cut, "score threshold"),
        ("plot_coverage", lambda: bu.validate(RESPONSE, [1, 1], 100, 50, methods="inverse"), r"_γ\$\bad{"),
        ("plot_eq7_scan", lambda: bu.scan_eq7(toys=100), "background test events"),
        ("plot_determinant_scan", bu.scan_determinant, "det Q"),
    ],
)
def test_one_panel_plots_draw_on_the_given_axes(plot, result, label):
    ax = Figure().subplots()
    assert getattr(bu.plots, plot)(result(), ax=ax) is ax
    ax.figure.draw_without_rendering()  # a name read as mathematics would raise here
    assert not ax.get_title()
    assert label in [text.get_text() for text in ax.findobj(Text)]


def test_the_comparison_plot_shows_the_posterior_interval():
    comparison = bu.compare(RESPONSE, OBSERVED, seed=1)
    bars = bu.plots.plot_comparison(comparison).collections[-1].get_segments()
    np.testing.assert_allclose(np.array(bars)[..., 1].T, comparison.posterior.interval())


def test_plots_of_several_panels():
    pairs = bu.plots.plot_pairs(bu.unfold(RESPONSE, OBSERVED))
    ranks = bu.plots.plot_calibration(bu.calibrate(RESPONSE, 100, 50))
    for figure in (pairs, ranks):
        figure.draw_without_rendering()
        assert sum(ax.get_visible() for ax in figure.axes) == 3


def test_notebook_display_escapes_names():
    html = bu.compare(counts([[8, 1], [2, 9]], classes=["<b>", "x"]), [30, 70])._repr_html_()
    assert "<b>" not in html and "&lt;b&gt;" in html


def test_the_cut_plot_shades_the_cuts_that_too_little_background_passes():
    choice = cut()
    (shade,) = bu.plots.plot_cut(choice).patches
    assert shade.get_x() >= choice.threshold
    passing = choice.scan.false_positive_rate[choice.scan.thresholds > shade.get_x()] * 1000 * (1 - choice.holdout)
    assert passing.max() < 5
