"""Q⁻¹ and D'Agostini for spectra, against PyUnfold, exact power laws, numerical derivatives and toys."""

import json
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from references import SIGMAS

import bayes_unfold as bu
from bayes_unfold.spectra.closed_forms import solvers

EDGES = np.linspace(15, 17, 11)
METHODS = {
    "inverse": bu.invert_spectra,
    "dagostini": lambda migration, observed, *others, **named: bu.dagostini_spectra(
        migration, observed, 5, *others, **named
    ),
}


@pytest.fixture(scope="module")
def showers():
    return bu.toy_showers(seed=1)


def power_law(edges, index):
    """The integral of 10¹⁰ E^−index over each bin, with E in units of 10¹⁵."""
    return -1e10 * np.diff(10 ** ((1 - index) * (np.asarray(edges) - 15)))


def folded(migration, index, shares):
    arriving = np.outer(shares, power_law(migration.cell_edges, index))
    return (migration.sums * arriving / migration.thrown).sum((2, 3)).round()


def one_class(edges, resolution=0.1, **named):
    rng = np.random.default_rng(1)
    true_energy = rng.uniform(14, 18, 20_000)
    thrown = bu.Thrown(events=40_000, index=1, low=14, high=18)
    energy = rng.normal(true_energy, resolution)
    return bu.Migration.from_events(true_energy=true_energy, energy=energy, edges=edges, thrown=thrown, **named)


@pytest.mark.parametrize("steps", [1, 4])
def test_dagostini_matches_pyunfold(showers, steps):
    from pyunfold import iterative_unfold

    migration, edges = showers.migration, np.r_[14.4, EDGES, 17.6]
    in_bin = np.eye(12)[np.digitize(migration.cell_centres, edges) - 1]
    prior = power_law(edges, 2.7)
    shares = in_bin * power_law(migration.cell_edges, 2.7)[:, None] / prior
    response = ((migration.sums / migration.thrown) @ shares).swapaxes(2, 3).reshape(80, 48)
    observed, prior = showers.observed.ravel(), np.repeat(prior, 4)
    theirs = iterative_unfold(
        data=observed,
        data_err=np.sqrt(observed),
        response=response,
        response_err=0 * response,
        efficiencies=response.sum(0),
        efficiencies_err=np.zeros(48),
        prior=prior / prior.sum(),
        ts_stopping=0,
        max_iter=steps,
    )
    ours = bu.dagostini_spectra(migration, showers.observed, steps, edges)
    np.testing.assert_allclose(ours.flux.ravel(), theirs["unfolded"], rtol=1e-8)


@settings(max_examples=15)
@given(st.floats(2, 3), st.floats(15.1, 16), st.floats(0.15, 0.4), st.floats(0.5, 100))
def test_the_assumed_spectrum_is_recovered_in_any_bins(showers, index, low, width, exposure):
    edges, shares = low + width * np.arange(3), [4, 3, 2, 1]
    found = bu.invert_spectra(showers.migration, folded(showers.migration, index, shares), edges, exposure, index=index)
    np.testing.assert_allclose(found.flux, np.outer(power_law(edges, index), shares) / exposure, rtol=2e-3)


def test_energies_that_were_not_asked_for_are_measured_too(showers):
    few, every = (bu.invert_spectra(showers.migration, showers.observed, edges) for edges in (EDGES[4:6], EDGES))
    np.testing.assert_array_less(np.abs(few.flux - every.flux[4]), 0.3 * few.errors)


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("part", ["data", "simulation"])
def test_each_part_of_the_error_matches_the_scatter_of_toys(showers, method, part):
    toys, rng, found = 80, np.random.default_rng(1), []
    for _ in range(toys):
        migration, observed = showers.migration, showers.observed
        if part == "data":
            observed = rng.poisson(observed)
        else:
            tally = rng.poisson(migration.sums).astype(float)
            migration = replace(migration, sums=tally, squares=tally)
        found.append(METHODS[method](migration, observed, EDGES[1:-1]))
    errors = np.mean([getattr(x, f"{part}_errors") for x in found], axis=0)
    ratios = np.std([x.flux for x in found], axis=0, ddof=1) / errors
    np.testing.assert_allclose(ratios, 1, atol=SIGMAS / np.sqrt(2 * toys))


def test_the_iterated_covariance_is_that_of_numerical_derivatives():
    """Each true energy is simulated in one cell of a bin, so that a cell of the tally is a cell of the matrix."""
    migration = one_class([15, 15.5, 16, 16.5])
    kept = np.isin(np.arange(200), [47, 52, 76, 101, 126])
    tally = migration.sums * kept
    migration, observed = replace(migration, sums=tally, squares=tally), np.array([[900.0], [200], [30]])
    request = solvers.Request.of(migration, [15, 15.5, 16, 16.5], 2.0, 2.7)
    found = solvers.iterated(migration, observed, request, 3)

    def covariance(values, flux_of, variances):
        total = 0
        for cell in map(tuple, np.argwhere(values)):
            moved = values.copy()
            moved[cell] += 1e-5
            slope = (flux_of(moved).flux - found.flux).ravel() / 1e-5
            total = total + np.outer(slope, slope) * variances[cell]
        return total

    from_data = covariance(observed, lambda x: solvers.iterated(migration, x, request, 3), observed)
    np.testing.assert_allclose(found.data_covariance, from_data, rtol=1e-3)
    with_unseen = tally * (1 + 0.5 / tally.sum((2, 3), keepdims=True))
    from_simulation = covariance(
        tally, lambda x: solvers.iterated(replace(migration, sums=x), observed, request, 3), with_unseen
    )
    np.testing.assert_allclose(found.simulation_covariance, from_simulation, rtol=1e-3)


@pytest.mark.parametrize("method", METHODS)
def test_a_perfect_detector_gives_counts_over_acceptance(method):
    migration, observed = one_class([15, 15.2, 15.4], resolution=0), np.array([400, 100])
    found, simulated = METHODS[method](migration, observed, [15, 15.2, 15.4], index=1), migration.sums.sum((1, 2, 3))
    np.testing.assert_allclose(found.flux.ravel(), observed * 2000 / simulated)
    np.testing.assert_allclose((found.data_errors / found.flux).ravel(), observed**-0.5)
    np.testing.assert_allclose((found.simulation_errors / found.flux).ravel(), simulated**-0.5, rtol=1e-3)


@pytest.mark.parametrize("method", METHODS)
def test_bins_without_data_keep_an_error(showers, method):
    observed = np.where(np.arange(20)[:, None] < 8, showers.observed, 0)
    assert METHODS[method](showers.migration, observed).errors.min() > 1


def test_as_many_bins_as_the_data_have_ties_the_ends_and_says_so():
    migration = one_class([15, 15.5, 16, 16.5])
    observed = folded(migration, 2.7, [1])
    found = bu.invert_spectra(migration, observed, migration.edges)
    np.testing.assert_allclose(found.flux.ravel(), power_law(migration.edges, 2.7), rtol=1e-6)
    assert found.method == "Q⁻¹"
    assert "migrate in from beyond" in found.warnings[0]
    assert "steeper by 0.5" in found.warnings[-1]
    with pytest.raises(bu.SingularResponseError, match="wider edges"):
        bu.invert_spectra(migration, observed, np.linspace(15, 16.5, 7))
    with pytest.raises(bu.SingularResponseError, match="reaches the data"):
        bu.dagostini_spectra(migration, observed, 4, [17.5, 18])


@pytest.mark.parametrize("method", METHODS)
def test_data_that_no_simulated_event_explains_are_reported(showers, method):
    tally = showers.migration.sums.copy()
    tally[10, 3] = 0
    found = METHODS[method](replace(showers.migration, sums=tally, squares=tally), showers.observed)
    assert any(f"left out: {showers.observed[10, 3]:,}" in text for text in found.warnings)
    assert np.isfinite(found.errors).all()


@pytest.mark.parametrize("bad", [{"edges": [13, 15]}, {"edges": "wide"}, {"exposure": 0}, {"index": -2.7}])
@pytest.mark.parametrize("method", METHODS)
def test_bad_arguments_are_named(showers, method, bad):
    with pytest.raises(bu.UnfoldError, match=next(iter(bad))):
        METHODS[method](showers.migration, showers.observed, **bad)


@pytest.fixture(scope="module")
def spectra(showers):
    return bu.unfold_spectra(showers.migration, showers.observed, 50, seed=1)


def test_a_comparison_holds_each_method_s_own_result(showers, spectra):
    found = bu.compare_spectra(spectra, edges=EDGES)
    inverse, flux = bu.invert_spectra(showers.migration, showers.observed, EDGES, 50), spectra.flux(EDGES)
    np.testing.assert_allclose(found.shifts, (flux.median - inverse.flux) / inverse.errors)
    np.testing.assert_allclose(found.width_ratios, flux.sd / inverse.errors)
    iterated = bu.dagostini_spectra(showers.migration, showers.observed, 20, EDGES, 50)
    np.testing.assert_allclose(found.dagostini.flux, iterated.flux)
    assert "neighbouring bins" in " ".join(found.explanations)
    assert "assumed within each bin" in str(inverse)
    assert "width ratio" in str(found)
    json.dumps([found.to_dict(), inverse.to_dict()], allow_nan=False)
    sampled_again = bu.compare_spectra(showers.migration, showers.observed, EDGES, 50, seed=1)
    np.testing.assert_array_equal(sampled_again.shifts, found.shifts)


def test_a_comparison_measures_the_bias_of_stopping_early(showers, spectra):
    contrast = bu.compare_spectra(spectra, edges=EDGES, steps=1).contrasts["dagostini"]
    real = (contrast.estimate.flux - showers.flux(EDGES) / 50) / contrast.estimate.errors
    large = np.abs(real) > 10
    assert large.sum() > 5
    np.testing.assert_array_equal(np.sign(contrast.biases[large]), np.sign(real[large]))
    assert (contrast.disagreements["bias"] | contrast.disagreements.get("prior", False))[large].all()


def test_a_comparison_stands_without_an_inverse(spectra):
    found = bu.compare_spectra(spectra, edges=np.linspace(15, 17, 26), steps=1)
    assert found.inverse is None
    assert np.isnan(found.shifts).all()
    assert "No Q⁻¹" in str(found)


def test_a_comparison_takes_its_data_from_one_place(showers, spectra):
    with pytest.raises(bu.UnfoldError, match="its own observed"):
        bu.compare_spectra(spectra, EDGES)
    with pytest.raises(bu.UnfoldError, match="needs observed"):
        bu.compare_spectra(showers.migration)
