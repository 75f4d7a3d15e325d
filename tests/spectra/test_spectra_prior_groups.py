"""The groups behind ArviZ's checks of the prior, against the samplers' own densities and SciPy."""

import numpy as np
import pytest
from scipy import stats

import bayes_unfold as bu
from bayes_unfold.spectra.density import log_posterior
from bayes_unfold.spectra.folding import Folding
from bayes_unfold.spectra.knees.broken_laws import BrokenLaws
from bayes_unfold.spectra.knees.result import Knees


@pytest.fixture(scope="module")
def spectra(root):
    return bu.load_spectra(root / "tests" / "stored" / "spectra_format_1.nc")


def test_the_terms_add_up_to_the_density_that_was_sampled(spectra):
    tree = spectra.to_arviz()
    terms = [*tree["log_prior"].data_vars.values(), tree["log_likelihood/observed"]]
    ours = [sum(float(term[0, draw].sum()) for term in terms) for draw in range(5)]
    positions = [draw.ravel().copy() for draw in spectra.coefficients[0, :5]]
    sampled = [log_posterior(spectra.problem.target, at, np.empty(len(at)), True) for at in positions]
    np.testing.assert_allclose(np.diff(ours), np.diff(sampled), atol=1e-6)


def test_the_priors_draws_have_its_steps_and_its_slope(spectra):
    edges, problem = [1e6, 2e6, 4e6], spectra.problem
    tree = spectra.to_arviz(edges)
    drawn = tree["prior/coefficients"].values[0]
    assert stats.kstest(np.diff(drawn, 2).ravel(), stats.t(3, scale=problem.spline.step_scale).cdf).pvalue > 1e-4
    assert stats.kstest((drawn @ problem.target.anchors.T - problem.target.anchor_means).ravel(), "norm").pvalue > 1e-4
    logs = np.linspace(6, np.log10(2e6), 301)
    flux = np.trapezoid(problem.spline.density(drawn[0], logs), logs) / spectra.exposure
    np.testing.assert_allclose(tree["prior/flux"][0, 0, 0], flux, rtol=1e-3)


def test_knees_have_scipys_densities(spectra):
    laws, migration = BrokenLaws.of(spectra.problem, None), spectra.migration
    terms = laws.term_means + np.random.default_rng(1).normal(0, 0.1, (2, 5, *laws.term_means.shape))
    shapes = np.tile((laws.lowest + laws.highest) / 2, (2, 5, 1))
    tree = Knees(migration, spectra.observed, 1.0, None, laws, terms, shapes, spectra.diagnostics, 1).to_arviz()
    mean, variance = Folding.of(migration).counts(laws.density(terms[1, 2], shapes[1, 2], migration.cell_centres))
    expected = stats.nbinom.logpmf(spectra.observed.ravel(), mean**2 / variance, mean / (mean + variance))
    np.testing.assert_allclose(tree["log_likelihood/observed"][1, 2].values.ravel(), expected, rtol=1e-6)
    widths = [3, 3 / np.log(10), 2]
    prior = stats.multivariate_normal(laws.term_means[0], np.square(widths)).logpdf(terms[1, 2])
    np.testing.assert_allclose(tree["log_prior/level_and_indices"][1, 2], prior)
    assert stats.kstest(tree["prior/index_below"].values.ravel(), stats.norm(2.7, widths[1]).cdf).pvalue > 1e-4
    assert stats.kstest(tree["prior/sharpness"].values.ravel(), stats.loguniform(1, 30).cdf).pvalue > 1e-4
