"""Broken power laws, against the truth of toys and against quadrature."""

import json

import arviz as az
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from references import SIGMAS
from scipy import integrate, special, stats

import bayes_unfold as bu
from bayes_unfold.composition.masses import MASS_NUMBERS
from bayes_unfold.spectra.folding import Folding
from bayes_unfold.spectra.goodness import FoldedFit
from bayes_unfold.spectra.knees.broken_laws import BrokenLaws, charge_numbers
from bayes_unfold.spectra.knees.sampler import KneeSampler

TRUE_KNEES = 15.5 + np.log10([1, 2, 7, 26])


@pytest.fixture(scope="module")
def showers():
    return bu.toy_showers(seed=1)


@pytest.fixture(scope="module")
def tied(showers):
    return bu.fit_knees(showers.migration, showers.observed, 200, seed=1, rigidity=True)


def assert_near(fitted, truth):
    assert (np.abs(fitted.mean - truth) < SIGMAS * fitted.sd).all()


def one_class(spectrum, log10=True):
    """A detector that selects every shower, and its data for this dN/dlog10 E."""
    rng, edges = np.random.default_rng(1), np.linspace(15, 17, 21)
    true_energy, grid = rng.uniform(14.4, 17.6, 200_000), np.linspace(14.401, 17.599, 1600)

    def scale(logs):
        return logs if log10 else 10**logs

    migration = bu.Migration.from_events(
        true_energy=scale(true_energy),
        energy=scale(rng.normal(true_energy, 0.08)),
        edges=scale(edges),
        thrown=bu.Thrown(200_000, 1, scale(14.4), scale(17.6)),
        log10=log10,
    )
    return migration, rng.poisson(
        np.diff(special.ndtr((edges[:, None] - grid) / 0.08), axis=0) @ spectrum(grid) * 0.002
    )


def test_tied_knees_recover_the_toy(showers, tied):
    assert_near(tied.knee_rigidity, 15.5)
    assert tied.knee_rigidity.sd < 0.1
    assert_near(tied.knee_energy, TRUE_KNEES)
    assert_near(tied.index_below, 2.6)
    assert_near(tied.index_above, 3.5)
    assert_near(tied.sharpness, 3)
    assert_near(tied.normalisation, showers.density([tied.reference_energy])[0] / 200)
    assert_near(tied.flux([15.2, 15.6, 16.3, 17]), showers.flux([15.2, 15.6, 16.3, 17]) / 200)
    assert tied.located[:3].all()
    assert not tied.fit.warnings
    mean, variance = tied.fit.expected, tied.fit.errors**2 - tied.fit.expected
    unfitted = FoldedFit.of_counts(tied.observed, mean, variance, fitted_parameters=0, complaint="")
    assert 12 < unfitted.degrees_of_freedom - tied.fit.degrees_of_freedom < 14.5  # there are 14 parameters


def test_free_knees_recover_the_toy_and_leave_that_of_iron_open(showers):
    free = bu.fit_knees(showers.migration, showers.observed, seed=1, min_ess=400)
    assert_near(free.knee_energy, TRUE_KNEES)
    assert free.knee_rigidity is None
    assert free.located[[0, 1, 3]].tolist() == [True, True, False]  # iron's lies at the data's upper end
    assert "'Fe'" in free.warnings[0]
    assert "knee not located" in repr(free)


def knee_chances_by_quadrature(knees, borders):
    """The posterior of one class's knee between `borders`: a grid of shapes, with Laplace's method for the rest."""
    folding, counts, x = Folding.of(knees.migration), knees.observed.ravel(), knees.migration.cell_centres
    means, widths = knees.laws.term_means[0], np.array([3, 3 / np.log(10), 2])
    grid, ratio = np.arange(14.425, 17.6, 0.05), 10 ** (x - knees.reference_energy)
    evidence = np.zeros((len(grid), 6))
    for i, j in np.ndindex(evidence.shape):
        s = 30 ** ((j + 0.5) / 6)
        bend = np.log((1 + 10 ** (s * (x - grid[i]))) / (1 + 10 ** (s * (knees.reference_energy - grid[i])))) / s
        design, terms = np.array([np.ones_like(x), -np.log(ratio), -bend]), means
        for _ in range(8):
            density = ratio * np.exp(terms @ design)
            mean, variance = folding.counts(density[None])
            slopes = folding.to_mean[:, 0] * density @ design.T
            precision = slopes.T / (mean + variance) @ slopes + np.diag(widths**-2)
            pull = (counts - mean) / (mean + variance) @ slopes - (terms - means) / widths**2
            terms = terms + np.linalg.solve(precision, pull)
        evidence[i, j] = stats.nbinom.logpmf(counts, mean**2 / variance, mean / (mean + variance)).sum()
        evidence[i, j] -= (((terms - means) / widths) ** 2).sum() / 2 + np.linalg.slogdet(precision)[1] / 2
    return np.histogram(grid, borders, weights=special.softmax(evidence).sum(1))[0]


def test_a_power_law_has_no_knee_and_every_mode_gets_its_share():
    knees = bu.fit_knees(*one_class(lambda x: 1e6 * 10 ** (-1.7 * (x - 15))), seed=1)
    assert not knees.located.any()
    assert not knees.trustworthy
    assert not knees.fit.warnings
    borders = [14.4, 15, 16.5, 17.1, 17.6]
    expected = knee_chances_by_quadrature(knees, borders)
    assert min(expected[0], expected[-1]) > 0.05  # there is a mode on each side of the data
    found = np.histogram(knees.knee_energy.draws, borders)[0] / knees.knee_energy.draws.size
    assert (np.abs(found - expected) < SIGMAS * np.sqrt(expected * (1 - expected) / knees.diagnostics.least_ess)).all()


def test_a_bump_is_no_broken_power_law():
    data = one_class(lambda x: 1e6 * 10 ** (-1.7 * (x - 15)) * (1 + 0.6 * np.exp(-(((x - 15.8) / 0.15) ** 2))))
    knees = bu.fit_knees(*data, seed=1)
    assert "Broken power laws do not describe" in knees.warnings[0]
    assert knees.flux().warnings == knees.warnings


def test_plain_energies_give_plain_knees():
    data = one_class(lambda x: 1e7 * 10 ** (-1.7 * (x - 15) - 0.8 * np.maximum(x - 15.8, 0)), log10=False)
    knees = bu.fit_knees(*data, seed=1, rigidity=True, charges=[2])
    assert knees.trustworthy
    assert_near(knees.knee_energy, 10**15.8)
    assert_near(knees.knee_rigidity, 10**15.8 / 2)
    np.testing.assert_allclose(knees.density([knees.reference_energy]).mean[0], knees.normalisation.mean)


def test_a_flux_is_the_integral_of_the_curve(tied):
    energies = np.linspace(15.13, 16.2, 201)
    integrals = integrate.simpson(tied.density(energies).draws, x=energies, axis=2)
    np.testing.assert_allclose(tied.flux([15.13, 16.2]).draws[:, :, 0], integrals, rtol=1e-4)


def test_outputs(tied):
    tree = tied.to_arviz()
    assert tree["posterior"]["flux"].dims == ("chain", "draw", "true_energy", "class")
    assert float(az.ess(tree, var_names="knee_rigidity")["knee_rigidity"]) > 1000
    stored = json.loads(json.dumps(tied.to_dict(0.68)))
    assert stored["knee_rigidity"]["low"] == tied.knee_rigidity.interval(0.68).low
    assert "log10 knee rigidity" in repr(tied)
    assert "95% interval" in repr(tied.flux())
    assert not tied.terms.flags.writeable
    with pytest.raises(bu.UnfoldError, match="thrown range"):
        tied.density([18])
    with pytest.raises(bu.UnfoldError, match="too few"):
        tied.sharpness.interval(0.99999)


def test_chains_that_do_not_mix_are_refused(monkeypatch):
    monkeypatch.setattr(KneeSampler, "_try_shape", lambda *_: None)
    monkeypatch.setattr(KneeSampler, "sweep_budget", 100)
    with pytest.raises(bu.ConvergenceError, match="did not converge"):
        bu.fit_knees(*one_class(lambda x: 1e4 * 10 ** (-1.7 * (x - 15))), seed=1, min_ess=100)


@given(st.floats(14, 18), st.floats(0, 1.4), st.floats(1, 4), st.floats(-3, 3))
def test_a_law_has_its_two_indices_and_is_halfway_at_the_knee(knee, log_sharpness, index, steepening):
    laws = BrokenLaws(15.5, None, *np.empty((3, 0)))
    terms, shape, energies = np.array([[2, index, steepening]]), np.array([knee, log_sharpness]), knee + np.r_[-8, 0, 8]
    below, above = (np.log10(laws.density(terms, shape, energies + step)[0]) for step in (-1e-4, 1e-4))
    np.testing.assert_allclose(1 - (above - below) / 2e-4, index + steepening * np.r_[0, 0.5, 1], atol=1e-6)
    assert laws.density(terms, shape, np.array([15.5])).item() == pytest.approx(np.exp(2))


def test_every_known_element_has_a_charge():
    assert charge_numbers(("proton", "He", "CNO", "Si", "iron"), None).tolist() == [1, 2, 7, 14, 26]
    assert all(mass / 2.2 < charge_numbers((name,), None) <= mass for name, mass in MASS_NUMBERS.items())
    assert charge_numbers(("light", "heavy"), {"heavy": 20, "light": 1.5}).tolist() == [1.5, 20]
    with pytest.raises(bu.UnfoldError, match="'light' is unknown; give charges"):
        charge_numbers(("light", "Fe"), None)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"charges": [1, 2, 7, 26]}, "rigidity=True"),
        ({"rigidity": True, "charges": [1, 2, 7]}, "charges"),
        ({"rigidity": True, "charges": [0, 2, 7, 26]}, "charges"),
        ({"rigidity": 15.5}, "True or False"),
        ({"exposure": -1}, "exposure"),
        ({"min_ess": 5}, "min_ess"),
    ],
)
def test_bad_arguments_are_refused(showers, options, message):
    with pytest.raises(bu.UnfoldError, match=message):
        bu.fit_knees(showers.migration, showers.observed, **options)
