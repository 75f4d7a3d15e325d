"""The figures of a search show the numbers of its result."""

import math

import numpy as np
import pytest
from matplotlib import rc_context
from references import counts

import bayes_unfold as bu
from bayes_unfold.plots.canvas import file_axes, picture

RESPONSE = counts([[800, 100], [200, 99_900]], classes=["$x^$", "proton"])


@pytest.fixture(scope="module")
def limits():
    data = bu.DataSet([1, 10, 100, math.inf], [RESPONSE] * 3, [[12, 9000], [1, 1000], [0, 0]], 50, log10=False)
    return bu.integral_limits(data, "$x^$", unit="EeV", exposure_unit="km² $_$", seed=1)


def drawn(ax, gid):
    return [artist for artist in ax.get_children() if artist.get_gid() == gid]


def heights(ax, gid):
    return [tuple(np.unique(box.get_paths()[0].vertices[:, 1])[[0, -1]]) for box in drawn(ax, gid)]


def test_the_flux_figure_has_each_limit_its_bands_and_the_users_own_text(limits):
    model = limits.for_model([1, 1000], [1e-4, 1e-10])
    others = {r"_A $\bad$": ([0.1, 3], [5, 1]), "B": (30, 0.2)}
    ax = bu.plots.plot_integral_flux(limits, others=others, curves={"$GZK": model}, ax=file_axes())
    np.testing.assert_allclose(drawn(ax, "arrows")[0].get_xydata(), [(r.threshold, r.flux) for r in limits.integral])
    for band in ("band_68", "band_95"):
        np.testing.assert_allclose(heights(ax, band), [getattr(row.expected, band) for row in limits.integral])
    energies, values = drawn(ax, "curve: $GZK")[0].get_data()
    np.testing.assert_allclose(values[:-1], 1e-4 * (1 / energies[:-1] - 1e-3))
    assert ax.get_xlim()[0] < 0.1 and ax.get_ylim()[0] < 1e-4 and ax.get_ylim()[1] > 5
    assert (ax.get_xscale(), ax.get_yscale(), ax.get_title()) == ("log", "log", "")
    assert "reconstructed energy (EeV)" in ax.get_xlabel() and "km²" in ax.get_ylabel()
    assert r"_A \$\bad\$" in [text.get_text() for text in ax.get_legend().get_texts()]
    assert picture(ax.figure, "flux.svg")  # which fails if any of that text is read as mathematics


def test_a_threshold_without_events_has_no_fraction_to_draw(limits):
    with rc_context({"text.color": "red"}):
        (arrows,) = drawn(bu.plots.plot_integral_fraction(limits, ax=file_axes()), "arrows")
    np.testing.assert_allclose(arrows.get_ydata(), [row.fraction for row in limits.integral[:2]])
    assert arrows.get_color() == "red"


def test_the_differential_figure_scales_limits_bands_and_overlays_alike(limits):
    overlay = {"A": ([2, 20], [1, 0.1])}
    ax = bu.plots.plot_differential_limits(limits, power=3, others=overlay, curves=overlay, ax=file_axes())
    rows = limits.differential[:2]
    np.testing.assert_allclose(drawn(ax, "arrows")[0].get_ydata(), [row.differential * row.energy**3 for row in rows])
    bands = [np.multiply(row.expected_differential.band_95, row.energy**3) for row in rows]
    np.testing.assert_allclose(heights(ax, "band_95"), bands)
    for gid in ("other: A", "curve: A"):
        np.testing.assert_allclose(drawn(ax, gid)[0].get_ydata(), [8, 800])


@pytest.mark.parametrize("others", [{"A": ([1, 2], [1])}, {"A": ([1], [0])}, {"A": ([-1], [1])}, {"A": 3}, [1, 2]])
def test_bad_overlays_are_refused(limits, others):
    with pytest.raises(bu.UnfoldError, match="others"):
        bu.plots.plot_integral_flux(limits, others=others)


def test_a_flux_is_not_drawn_as_a_fraction(limits):
    with pytest.raises(bu.UnfoldError, match="is a flux"):
        bu.plots.plot_integral_fraction(limits, curves={"A": limits.for_model([1, 10], [1, 1])})
