"""The groups behind ArviZ's checks of the priors, against SciPy's densities and against unfolding again."""

import arviz as az
import numpy as np
import pytest
import xarray as xr
from references import SIGMAS
from scipy import stats

import bayes_unfold as bu

TEST, OBSERVED = np.array([[16, 4], [5, 7], [3, 13]]), np.array([14, 9, 17])
PSEUDO = np.array([[1.0, 0.5], [2.0, 1.5], [0.7, 3.0]])


def response(**options):
    return bu.Response.from_counts(TEST, "predicted", ["p", "Fe"], outcomes=["a", "b", "c"], **options)


def test_densities_are_scipys_and_the_test_set_is_data():
    posterior = bu.unfold(response(), OBSERVED, prior=[2, 3], response_prior=PSEUDO, seed=1)
    tree = posterior.to_arviz()
    at = tree.isel(chain=0, draw=7)
    f, q, total = posterior.draws[0, 7], posterior.response_draws[0, 7].astype(float), posterior.total_draws[0, 7]
    q /= q.sum(0)
    expected = {
        "log_prior/fractions": stats.dirichlet.logpdf(f, [2, 3]),
        "log_prior/response": [stats.dirichlet.logpdf(q[:, b], PSEUDO[:, b]) for b in range(2)],
        "log_likelihood/observed": stats.multinomial.logpmf(OBSERVED, 40, q @ f / (q @ f).sum()),
        "log_likelihood/test_counts": stats.multinomial.logpmf(TEST.T, 24, q.T),
        "log_likelihood/events": stats.poisson.logpmf(40, total),
    }
    for name, values in expected.items():
        np.testing.assert_allclose(at[name], values, atol=1e-5, err_msg=name)
    assert stats.kstest(tree["prior/fractions"][0, :, 0], stats.beta(2, 3).cdf).pvalue > 1e-4
    assert stats.kstest(tree["prior/response"][0, :, 0, 1], stats.beta(0.5, 4.5).cdf).pvalue > 1e-4


def weighted_test_set():
    true, predicted = np.repeat(["p", "Fe"], 12), np.array(["p"] * 9 + ["Fe"] * 13 + ["p"] * 2)
    return bu.Response.from_labels(true=true, predicted=predicted, weights=np.where(predicted == "p", 3.0, 1.0))


DESIGNS = {
    "by class": lambda k: bu.unfold(response(), OBSERVED, prior=k, response_prior=k * PSEUDO, seed=1, min_ess=20_000),
    "weighted test set": lambda k: bu.unfold(
        weighted_test_set(), {"p": 9, "Fe": 3}, prior=k, response_prior=k, seed=1, min_ess=20_000
    ),
    "audit": lambda k: bu.unfold(
        response(sampled="predicted", among_observed=False), OBSERVED, response_prior=k * PSEUDO, seed=1, min_ess=20_000
    ),
}


@pytest.mark.parametrize("design", DESIGNS)
def test_a_power_of_the_prior_multiplies_every_pseudo_event(design):
    """Importance weights from the log prior must give the posterior that unfolding with the scaled prior gives."""
    power, tree = 1.5, DESIGNS[design](1).to_arviz()
    again = DESIGNS[design](power).to_arviz()["posterior"]
    log_prior = tree["log_prior"].dataset.to_stacked_array("term", ["chain", "draw"]).sum("term")
    weights = np.exp((power - 1) * (log_prior - log_prior.max()))
    efficiency = float(weights.mean() ** 2 / (weights**2).mean())
    for name in ("fractions", "response", "expected_counts"):
        reweighted = tree["posterior"][name].weighted(weights).mean(["chain", "draw"])
        error = again[name].std(["chain", "draw"]) * np.sqrt((1 + 1 / efficiency) / 20_000)
        np.testing.assert_array_less(abs(reweighted - again[name].mean(["chain", "draw"])), SIGMAS * error)


def test_weighted_data_have_the_likelihood_of_their_effective_events():
    weights = np.array([1.0, 4.0, 2.0])
    observed = bu.weighted_counts(response(), sums=OBSERVED * weights, squares=OBSERVED * weights**2)
    posterior = bu.unfold(response(), observed, seed=1)
    size, weight = observed.effective.whole()
    tree, folded = posterior.to_arviz(), posterior.response_draws[0, 7] @ posterior.draws[0, 7] / weight
    expected = stats.multinomial.logpmf(size, size.sum(), folded / folded.sum())
    np.testing.assert_allclose(tree["log_likelihood/observed"][0, 7], expected, atol=1e-5)
    events = np.exp(tree["log_prior/expected_total_jacobian"]).values.ravel()
    assert stats.kstest(events, stats.gamma(size.sum() + 2).cdf).pvalue > 1e-4


def test_an_improper_prior_has_no_draws_and_files_have_none_of_the_groups(tmp_path):
    posterior = bu.unfold(response(), OBSERVED, response_prior=0, seed=1)
    tree = posterior.to_arviz()
    assert list(tree["prior"].data_vars) == ["fractions"]
    assert all(np.isfinite(term).all() for term in tree["log_prior"].data_vars.values())
    bu.save_posterior(posterior, tmp_path / "posterior.nc")
    saved = xr.load_datatree(tmp_path / "posterior.nc", engine="h5netcdf")
    assert set(saved.children) == {"posterior", "posterior_predictive", "observed_data", "constant_data"}


def test_arviz_tells_a_strong_prior_from_a_harmless_one():
    sharp = bu.Response.from_counts([[800, 100], [200, 900]], "predicted", ["p", "Fe"])
    harmless, strong = (bu.unfold(sharp, [310, 690], prior=prior, seed=1).to_arviz() for prior in (None, [900, 100]))
    assert az.psense_summary(harmless, var_names="fractions")["prior"].max() < 0.05
    assert az.psense_summary(strong, var_names="fractions")["prior"].min() > 0.05
    assert az.plot_prior_posterior(harmless, var_names="fractions").viz["plot"]["fractions"].size == 2
