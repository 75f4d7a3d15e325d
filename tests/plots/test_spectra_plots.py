from dataclasses import replace

import matplotlib
import numpy as np
import pytest
from matplotlib import pyplot
from matplotlib.colors import same_color

import bayes_unfold as bu

EDGES = np.array([15.2, 15.8, 16.4, 16.8, 17.0, 17.4])
CENTRES = np.array([15.5, 16.1, 16.6, 16.9, 17.2])


@pytest.fixture(scope="module")
def spectra():
    """Few data, so that some classes have only limits."""
    showers = bu.toy_showers(seed=1, events=2e4)
    return bu.unfold_spectra(showers.migration, showers.observed, seed=1, min_ess=200)


@pytest.fixture(scope="module")
def stored(root):
    """Plain energies, score bins, two models and both other systematics."""
    return bu.load_spectra(root / "tests" / "stored" / "spectra_format_1.nc")


def drawn(ax, gid):
    return next(artist for artist in ax.get_children() if artist.get_gid() == gid)


def legend_of(ax):
    return [text.get_text() for text in ax.get_legend().get_texts()]


@pytest.mark.parametrize("kind", ["spectra", "fractions"])
def test_points_bars_and_limits_are_the_results(spectra, kind):
    ax = getattr(bu.plots, f"plot_{kind}")(spectra, EDGES)
    result = spectra.differential_flux(EDGES, 2.7) if kind == "spectra" else spectra.fractions(EDGES)
    established, by_prior, limits = result.established(), result.prior_dominated, result.interval(0.95).high
    low, median, high = np.quantile(result.draws, [0.16, 0.5, 0.84], axis=(0, 1))
    assert 0 < established.mean() < 1
    assert 0 < by_prior.mean() < 1
    for b, name in enumerate(spectra.classes):
        bars = np.array(drawn(ax, f"statistical: {name}").get_segments())
        measured = established[:, b]
        np.testing.assert_allclose(bars[:, 0].T, [CENTRES[measured], low[measured, b]])
        np.testing.assert_allclose(bars[:, 1].T, [CENTRES[measured], high[measured, b]])
        np.testing.assert_allclose(drawn(ax, f"limits: {name}").get_data(), [CENTRES[~measured], limits[~measured, b]])
        heights = np.where(measured, median[:, b], limits[:, b])
        for source, chosen, face in [("data", ~by_prior[:, b], f"C{b}"), ("prior", by_prior[:, b], "white")]:
            points = drawn(ax, f"set by {source}: {name}")
            np.testing.assert_allclose(points.get_data(), [CENTRES[chosen], heights[chosen]])
            assert same_color(points.get_markerfacecolor(), face)
    assert legend_of(ax)[-2:] == ["set by the prior", "95% upper limit"]
    assert len({drawn(ax, f"set by data: {name}").get_marker() for name in spectra.classes}) == 4
    assert ax.get_xlabel().startswith("true energy")
    assert not ax.get_title()


def test_mean_log_mass_uses_the_masses_and_the_level(spectra):
    masses = [1, 4, 12, 40]
    ax = bu.plots.plot_mean_log_mass(spectra, [15.2, 15.8], masses=masses, level=0.9)
    ((low, high),) = drawn(ax, "statistical: all particles").get_segments()
    expected = np.quantile(spectra.fractions([15.2, 15.8]).draws @ np.log(masses), [0.05, 0.95])
    np.testing.assert_allclose([low[1], high[1]], expected)
    assert ax.get_ylim()[0] < 0 < np.log(40) < ax.get_ylim()[1]


def test_systematics_stand_apart_and_models_are_named(stored):
    edges = [1e6, 4e6]
    ax = bu.plots.plot_spectra(stored, edges, power=2, unit="GeV", exposure_unit="m² sr s")
    flux = stored.differential_flux(edges, 2, total=True)
    (bar,) = drawn(ax, "statistical: all particles").get_segments()
    np.testing.assert_allclose(bar, np.column_stack([[2e6, 2e6], np.ravel(flux.interval(0.68))]))
    top = drawn(ax, "systematic: all particles").get_paths()[0].vertices[:, 1].max()
    scale_shift = flux.systematics["energy scale"].high - flux.median
    np.testing.assert_allclose(top, flux.median + np.hypot(scale_shift, flux.median * (1 / 0.95 - 1)))
    other = stored.models["B"].differential_flux(edges, 2, total=True)
    np.testing.assert_allclose(drawn(ax, "B: all particles").get_ydata(), other.median)
    assert legend_of(ax)[-3:] == ["points: A", "B", "syst.: energy scale, exposure"]
    assert (ax.get_xscale(), ax.get_xlabel()) == ("log", "true energy (GeV)")
    assert ax.get_ylabel().endswith("[GeV / (m² sr s)]")


def test_curves_are_scaled_and_take_their_class_colour(stored):
    curves = {"γ": lambda log_e: 5e6 * 10 ** (-2 * log_e), "_mine": ([1e7, 1e6], [1e-7, 1e-5])}
    ax = bu.plots.plot_spectra(stored, power=2, curves=curves)
    np.testing.assert_allclose(drawn(ax, "curve: γ").get_ydata(), 5e6)
    np.testing.assert_allclose(drawn(ax, "curve: _mine").get_data(), [[1e6, 1e7], [1e7, 1e7]])
    assert same_color(drawn(ax, "curve: γ").get_color(), drawn(ax, "set by data: γ").get_color())
    assert (legend_of(ax).count("γ"), legend_of(ax).count("_mine")) == (1, 1)


def test_a_curve_is_in_view_but_its_fall_does_not_set_the_range(stored):
    alone = bu.plots.plot_spectra(stored, power=2).get_ylim()
    cut_off = {"cut": lambda log_e: 1e7 * 10 ** (-2 * log_e) * np.exp(-(10 ** (2 * (log_e - 6.3))))}
    assert bu.plots.plot_spectra(stored, power=2, curves=cut_off).get_ylim() == alone
    assert bu.plots.plot_spectra(stored, power=2, curves={"far": lambda e: 10 ** (-2 * e)}).get_ylim()[0] < 1


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"curves": [1, 2]}, "curves"),
        ({"curves": {"a": 3}}, "must be a pair"),
        ({"curves": {"a": ([1e6, 2e6], [1])}}, "one value for each"),
        ({"curves": {"a": ([6, 7], [1, 1])}}, "lies outside the figure"),
        ({"curves": {"a": lambda energy: np.ones((len(energy), 2))}}, "one value for each"),
        ({"curves": {"a": lambda energy: energy * np.nan}}, "finite"),
        ({"power": -1}, "power"),
        ({"level": 68}, "level"),
        ({"unit": None}, "unit must be text"),
        ({"edges": [1, 2]}, "thrown range"),
    ],
)
def test_bad_input_is_refused_before_anything_is_drawn(stored, options, message):
    with pytest.raises(bu.UnfoldError, match=message):
        bu.plots.plot_spectra(stored, **options)
    assert not pyplot.get_fignums()


def test_a_poor_fit_is_stated(spectra):
    assert not bu.plots.plot_fractions(spectra, EDGES).get_legend().get_title().get_text()
    observed = spectra.observed.copy()
    observed[5, 0] *= 3
    ax = bu.plots.plot_fractions(replace(spectra, other_models={"B": replace(spectra, observed=observed)}), EDGES)
    assert ax.get_legend().get_title().get_text() == "poor fit to the data: B"


def test_the_migration_shows_probabilities():
    """Every shower is selected and measured exactly, and a quarter of those of class a are taken for b."""
    energy = np.tile(np.repeat(np.linspace(14.01, 16.99, 150), 4), 2)
    migration = bu.Migration.from_events(
        true=np.repeat(["a", "b"], 600),
        predicted=["a", "a", "a", "b"] * 150 + ["b"] * 600,
        true_energy=energy,
        energy=energy,
        edges=[15, 15.5, 16],
        thrown=bu.Thrown(events=600, index=1, low=14, high=17),
    )
    energies, outcomes, _, last = bu.plots.plot_migration(migration).axes[:4]
    expected = np.zeros((2, 150))
    expected[0, 50:75] = expected[1, 75:100] = 1
    np.testing.assert_allclose(energies.collections[0].get_array(), expected)
    np.testing.assert_allclose(outcomes.collections[0].get_array(), [[0.75, 0.75], [0.25, 0.25]])
    assert last.get_xlabel().startswith("reconstructed energy")


def test_residuals_are_the_fit(spectra):
    ax = bu.plots.plot_residuals(spectra)
    np.testing.assert_array_equal([line.get_ydata() for line in ax.lines[1:]], spectra.fit.residuals.T)
    assert legend_of(ax) == list(spectra.migration.outcomes)
    assert ax.get_xlabel().startswith("reconstructed energy")


@pytest.mark.parametrize("kind", ["spectra", "mean_log_mass", "residuals", "migration"])
def test_names_stay_text_under_another_style(stored, kind):
    bad = r"$\nonsense$"
    migration = replace(stored.migration, classes=(bad, "_b"), outcomes=(bad, "_b"))
    spectra = replace(stored, migration=migration, model=bad, other_models={bad * 2: stored.models["B"]})
    options = {
        "spectra": {"exposure_unit": bad, "curves": {bad * 3: lambda energy: 1e-6}},
        "mean_log_mass": {"masses": [1, 56]},
    }.get(kind, {})
    with matplotlib.rc_context({"font.size": 20}):
        plot = getattr(bu.plots, f"plot_{kind}")
        figure = plot(migration if kind == "migration" else spectra, unit=bad, **options).figure
        figure.draw_without_rendering()
    assert figure.get_figwidth() == pytest.approx(35 * 20 / 72)
