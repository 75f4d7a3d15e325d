"""The PyMC model of spectra, against the compiled density and against SciPy."""

import numpy as np
import pymc as pm
import pytensor
import pytest
from scipy import stats

import bayes_unfold as bu
from bayes_unfold.spectra import density
from bayes_unfold.spectra.folding import Folding, Problem
from bayes_unfold.spectra.sampler import climb


@pytest.fixture(scope="module")
def showers():
    return bu.toy_showers(seed=1)


def evaluator(model, outputs):
    """Without compiling to machine code, which would take longer than these tests."""
    outputs = model.replace_rvs_by_values(outputs)
    return pytensor.function(model.value_vars, outputs, mode="FAST_COMPILE", on_unused_input="ignore")


@pytest.mark.parametrize("events", [300, 1e6, 1e11])
def test_the_model_is_the_posterior_that_the_fast_sampler_draws_from(events):
    migration, observed = bu.toy_showers(seed=1, events=events)[:2]
    assert (observed.max() > 2**31) == (events == 1e11)
    model, problem = bu.build_spectra_model(migration, observed, exposure=300), Problem.of(migration, observed)
    evaluate = evaluator(model, [model.logp(), model.dlogp(), model["coefficients"]])
    differences = []
    for offset in np.random.default_rng(1).normal(0, 0.2, (4, *problem.typical.shape)):
        value, gradient, coefficients = evaluate(offset)
        expected = np.empty(offset.size)
        differences.append(value - density.log_posterior(problem.target, coefficients.ravel(), expected, True))
        np.testing.assert_allclose(gradient, expected, rtol=1e-5, atol=1e-4)
    # The log gamma of a count n is rounded to about n ln(n) × 1e-16.
    assert np.ptp(differences) < 1e-7 + 1e-13 * events


def test_the_model_starts_at_the_peak_and_reports_fluxes(showers):
    model = bu.build_spectra_model(showers.migration, showers.observed, exposure=300)
    problem = Problem.of(showers.migration, showers.observed)
    outputs = [model[name] for name in ("coefficients", "flux", "folded")]
    coefficients, flux, folded = evaluator(model, outputs)(**model.initial_point())
    np.testing.assert_allclose(coefficients, climb(problem))
    exact = problem.spline.integrals(coefficients, showers.migration.measured_edges) / 300
    np.testing.assert_allclose(flux, exact, rtol=2e-3)  # the midpoint rule on cells of 0.02
    np.testing.assert_allclose(folded.ravel(), problem.counts(coefficients)[0])
    assert model.coords["class"] == ("p", "He", "N", "Fe")


def test_a_flux_function_replaces_the_spline(showers):
    def scaled_truth(energies):
        return pm.math.exp(pm.Normal("log_scale", 0, 2)) * showers.density(energies).T / 300

    model = bu.build_spectra_model(showers.migration, showers.observed, exposure=300, flux=scaled_truth)
    assert [variable.name for variable in model.free_RVs] == ["log_scale"]
    mean, variance = Folding.of(showers.migration).counts(np.exp(0.1) * showers.density(model.coords["cell"]).T)
    counts = stats.nbinom.logpmf(showers.observed.ravel(), mean**2 / variance, mean / (mean + variance))
    assert evaluator(model, [model.logp()])(0.1)[0] == pytest.approx(counts.sum() + stats.norm.logpdf(0.1, 0, 2))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"flux": 3}, "must be a function"),
        ({"flux": lambda energies: None}, "must return an array"),
        ({"flux": lambda energies: energies}, "a row for each class"),
        ({"flux": lambda energies: np.ones((len(energies), 4))}, "a row for each class"),
        ({"flux": lambda energies: np.tile(15 - energies, (4, 1))}, "nowhere negative"),
        ({"exposure": 0}, "exposure"),
        ({"migration": {}}, "must be a Migration"),
    ],
)
def test_bad_arguments_are_refused(showers, options, message):
    with pytest.raises(bu.UnfoldError, match=message):
        bu.build_spectra_model(**{"migration": showers.migration, "observed": showers.observed} | options)
