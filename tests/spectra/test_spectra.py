"""The posterior of smooth spectra, against the truth of toy experiments and against defining identities."""

import arviz as az
import numpy as np
import pytest
from references import SIGMAS
from scipy import integrate, interpolate, stats

import bayes_unfold as bu
from bayes_unfold.spectra import density, spline
from bayes_unfold.spectra.folding import Problem
from bayes_unfold.spectra.goodness import quantile_residuals

EDGES = np.linspace(15.2, 17, 10)


@pytest.fixture(scope="module")
def showers():
    return bu.toy_showers(seed=1)


@pytest.fixture(scope="module")
def spectra(showers):
    return bu.unfold_spectra(
        showers.migration, showers.observed, 200, seed=1, energy_scale_uncertainty=0.1, exposure_uncertainty=0.2
    )


def power_law(rng, events, thrown=200_000, index=3.0):
    """One class, thrown as E⁻¹ and half selected, with its data and its true flux in EDGES."""
    true_energy = rng.uniform(14.4, 17.6, rng.binomial(thrown, 0.5))
    migration = bu.Migration.from_events(
        true_energy=true_energy,
        energy=rng.normal(true_energy + 0.05, 0.1),
        edges=np.linspace(15, 17, 21),
        thrown=bu.Thrown(thrown, 1, 14.4, 17.6),
    )
    arriving = 14.4 + rng.exponential(1 / (index - 1) / np.log(10), rng.poisson(events / 2))
    flux = -events * np.diff(10 ** ((1 - index) * (EDGES - 14.4)))
    return migration, migration.count(energy=rng.normal(arriving + 0.05, 0.1)), flux


def test_the_basis_is_the_cubic_b_spline():
    curve, energies = spline.Spline.over(14.4, 17.6), np.linspace(14.4, 17.59, 57)
    theirs = interpolate.BSpline.design_matrix(energies, 14.4 + 0.1 * np.arange(-3, 36), 3).toarray()
    np.testing.assert_allclose(curve.basis(energies), theirs, atol=1e-12)


def test_the_compiled_density_is_the_stated_model(showers):
    problem, rng = Problem.of(showers.migration, showers.observed // 1000), np.random.default_rng(2)

    def by_scipy(position):
        coefficients, target = position.reshape(4, -1), problem.target
        mean, variance = problem.counts(coefficients)
        counts = stats.nbinom.logpmf(target.observed, mean**2 / variance, mean / (mean + variance))
        steps = stats.t.logpdf(np.diff(coefficients, 2), spline.STEP_FREEDOM, scale=spline.ROUGHNESS * 0.1**1.5)
        return (
            counts.sum() + steps.sum() + stats.norm.logpdf(coefficients @ target.anchors.T, target.anchor_means).sum()
        )

    first, second = problem.typical.ravel() + rng.normal(0, 0.2, (2, problem.typical.size))
    gradient = np.empty(len(first))
    values = [density.log_posterior(problem.target, position, gradient, True) for position in (first, second)]
    assert values[1] - values[0] == pytest.approx(by_scipy(second) - by_scipy(first), abs=1e-6)
    differences = [(by_scipy(second + step) - by_scipy(second - step)) / 2e-4 for step in 1e-4 * np.eye(len(first))]
    np.testing.assert_allclose(gradient, differences, atol=1e-3, rtol=1e-5)


def test_the_truth_is_recovered(spectra, showers):
    truth = showers.flux(EDGES) / 200
    shares = truth / truth.sum(1, keepdims=True)
    for found, expected in [
        (spectra.flux(EDGES), truth),
        (spectra.all_particle(EDGES), truth.sum(1)),
        (spectra.fractions(EDGES), shares),
        (spectra.mean_log_mass(EDGES), shares @ np.log([1, 4, 14, 56])),
        (spectra.differential_flux(EDGES), truth / np.diff(10**EDGES)[:, None]),
        (spectra.spectral_index(EDGES), 1 - np.diff(np.log10(showers.density(EDGES)), axis=0) / 0.2),
    ]:
        np.testing.assert_array_less(np.abs(found.mean - expected), SIGMAS * found.sd)
    assert np.median(spectra.flux(EDGES).sd / truth) < 0.06
    assert spectra.diagnostics.r_hat.max() < 1.01 and spectra.diagnostics.least_ess >= 1000


def test_any_bins_come_from_the_same_draws(spectra):
    fine, wide = spectra.flux(EDGES), spectra.flux(EDGES[::3])
    np.testing.assert_allclose(fine.draws.reshape(4, -1, 3, 3, 4).sum(3), wide.draws, rtol=1e-5)
    summing = np.kron(np.eye(9), np.ones(4))
    np.testing.assert_allclose(summing @ fine.covariance @ summing.T, spectra.all_particle(EDGES).covariance)


def test_the_scaled_flux_is_an_average_over_the_bin(spectra):
    def scaled(energy):
        per_log = spectra.problem.spline.density(spectra.coefficients[0, 0, 1], np.log10([energy]))[0]
        return energy**2.7 * per_log / (energy * np.log(10)) / 200

    expected = integrate.quad(scaled, 10**15.5, 10**15.8)[0] / (10**15.8 - 10**15.5)
    assert spectra.differential_flux([15.5, 15.8], 2.7).draws[0, 0, 0, 1] == pytest.approx(expected, rel=1e-5)


def test_one_class_gives_an_all_particle_spectrum():
    migration, observed, truth = power_law(np.random.default_rng(3), 4e6)
    found = bu.unfold_spectra(migration, observed[:, 0], seed=3)
    flux, index = found.all_particle(EDGES), found.spectral_index([15.2, 16.2], total=True)
    np.testing.assert_array_less(np.abs(flux.mean - truth), SIGMAS * flux.sd)
    assert abs(index.mean[0] - 3) < SIGMAS * index.sd[0] < 0.2


def test_a_small_simulation_sets_the_error():
    """With abundant data, a decade's flux is as uncertain as the count of the simulated events that carry it."""
    migration, observed, _ = power_law(np.random.default_rng(4), 4e6, thrown=4000, index=1.5)
    flux = bu.unfold_spectra(migration, observed, seed=4).all_particle([15.5, 16.5])
    weights = 10 ** (-0.5 * np.linspace(0, 1, 100))
    effective_events = 4000 / 2 / 3.2 * weights.mean() ** 2 / (weights**2).mean()
    assert flux.sd[0] / flux.mean[0] == pytest.approx(effective_events**-0.5, rel=0.2)


def test_an_absent_class_gets_an_upper_limit(showers):
    problem = Problem.of(showers.migration, showers.observed)
    without_iron = showers.density(problem.cell_centres).T * [[1], [1], [1], [0]]
    observed = np.random.default_rng(5).poisson(problem.folding.counts(without_iron)[0]).reshape(20, 4)
    flux = bu.unfold_spectra(showers.migration, observed, seed=5).flux(EDGES)
    low, high = flux.interval()
    assert not flux.established()[:, 3].any() and flux.established()[:5, :3].all()
    assert (low[:, 3] == 0).all() and (high[:, 3] >= flux.interval(kind="equal-tailed").high[:, 3]).all()
    assert "not established" in repr(flux)


def test_bins_beyond_the_data_are_marked_as_the_priors(spectra):
    assert not spectra.flux(EDGES).prior_dominated.any()
    assert spectra.flux([14.4, 14.6, 14.8]).prior_dominated.all()
    assert spectra.flux([17.1, 17.3, 17.6]).prior_dominated.all()
    assert spectra.flux([16.2, 17.6]).prior_dominated.any()  # mostly measured, but its tail is the prior's
    with pytest.raises(bu.UnfoldError, match=r"thrown range of true energy, from 14\.4 to 17\.6"):
        spectra.flux([17, 18])


def test_data_that_no_spectra_describe_are_flagged(spectra, showers):
    spiked = showers.observed.copy()
    spiked[8] = spiked[8] * [2, 1, 1, 1]
    found = bu.unfold_spectra(showers.migration, spiked, seed=6)
    assert "No smooth spectra describe" in found.flux().warnings[0]
    assert np.unravel_index(found.fit.residuals.argmax(), spiked.shape) == (8, 0)
    assert spectra.fit.p_value > stats.norm.sf(SIGMAS)


def test_residuals_are_normal_scores_of_the_negative_binomial():
    counts, law = np.array([0, 1, 4, 30]), stats.nbinom(2**2 / 0.5, 2 / 2.5)
    expected = stats.norm.isf(law.sf(counts) + law.pmf(counts) / 2)
    np.testing.assert_allclose(quantile_residuals(counts, np.full(4, 2.0), np.full(4, 0.5)), expected)


def test_systematics_stay_apart_from_the_intervals(spectra, showers):
    plain, found = bu.unfold_spectra(showers.migration, showers.observed, 200, seed=1).flux(EDGES), spectra.flux(EDGES)
    np.testing.assert_array_equal(plain.interval(), found.interval())
    assert not plain.systematics and "exposure" not in spectra.fractions().systematics
    np.testing.assert_allclose(found.systematics["exposure"], [found.median / 1.2, found.median / 0.8])
    # A power law's flux in a bin goes as the energy scale to the power γ − 1, whatever power of energy multiplies it.
    index = spectra.spectral_index([15.2, 16], total=True).mean[0]
    for total in (spectra.all_particle([15.2, 16]), spectra.differential_flux([15.2, 16], 1.5, total=True)):
        assert total.systematics["energy scale"].high / total.median == pytest.approx(1.1 ** (index - 1), rel=0.02)


def test_models_give_a_range_whatever_their_order_of_classes(showers):
    heavier = bu.toy_showers(seed=2, mass_bias=0.2)
    other = bu.Migration.from_events(**heavier.events, edges=showers.migration.edges, thrown=heavier.thrown)
    assert other.classes != showers.migration.classes
    found = bu.unfold_spectra({"A": showers.migration, "B": other}, showers.observed, seed=7)
    mass = found.mean_log_mass([15.2, 16])
    low, high = mass.systematics["models"]
    assert high == mass.median and low == found.models["B"].mean_log_mass([15.2, 16]).median
    assert high - low == pytest.approx(0.2, abs=SIGMAS * np.sqrt(2) * mass.sd[0])


def test_a_seed_reproduces_a_run(showers):
    fresh = bu.unfold_spectra(showers.migration, showers.observed)
    again = bu.unfold_spectra(showers.migration, showers.observed, seed=fresh.seed)
    np.testing.assert_array_equal(fresh.coefficients, again.coefficients)


def test_arviz_reads_the_tree(spectra):
    tree = spectra.to_arviz(EDGES)
    np.testing.assert_allclose(
        az.summary(tree, var_names="flux", round_to="none")["mean"], spectra.flux(EDGES).mean.ravel()
    )
    replicas = tree["posterior_predictive"]["observed"]
    pulls = (replicas.mean(("chain", "draw")) - spectra.observed) / replicas.std(("chain", "draw"))
    assert abs(pulls).max() < SIGMAS
