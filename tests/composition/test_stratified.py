"""Audits and random samples, against published figures, exact intervals and simulated coverage."""

import json

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from references import SIGMAS, binomial_slack
from scipy import optimize, stats

import bayes_unfold as bu

OLOFSSON = [[66, 0, 5, 4], [0, 55, 8, 12], [1, 0, 153, 11], [2, 1, 9, 313]]
PIXELS, HECTARES = [200_000, 150_000, 3_200_000, 6_450_000], 900_000
JUDGE, JUDGED = [[98, 18], [42, 42]], [5800, 4200]  # 200 labels of 10,000 items; 70% pass, and 70% are judged right


def audit(counts, **more):
    return bu.Response.from_counts(counts, "predicted", sampled="predicted", **more)


def sample(counts, **more):
    return bu.Response.from_counts(counts, "predicted", sampled="random", **more)


@pytest.fixture(scope="module")
def land():
    return bu.unfold(audit(OLOFSSON), PIXELS, seed=1)


def test_an_audit_of_500_from_each_prediction():
    comparison = bu.compare(audit([[450, 50], [25, 475]]), [200_000, 800_000], seed=1)
    assert comparison.inverse.fractions[0] == comparison.fit.fractions[0] == pytest.approx(0.22)
    error = np.sqrt((0.2**2 * 0.9 * 0.1 + 0.8**2 * 0.05 * 0.95) / 499)
    assert comparison.inverse.test_errors[0] == pytest.approx(error)
    assert comparison.posterior.mean[0] == pytest.approx(0.22, abs=0.001)
    assert comparison.posterior.sd[0] == pytest.approx(error, rel=0.04)
    assert comparison.trustworthy


def test_olofssons_areas_and_accuracies(land):
    estimate = bu.invert(land.response, PIXELS)
    assert HECTARES * estimate.fractions == pytest.approx([21_158, 11_686, 285_770, 581_386], abs=0.5)
    assert HECTARES * 1.96 * estimate.errors[0] == pytest.approx(6158, abs=0.5)
    assert land.established().all()
    found = bu.metrics(land.response, 0, composition=land)
    assert [round(found[name].value, 2) for name in ("recall", "precision", "accuracy")] == [0.75, 0.88, 0.95]
    assert found["accuracy"].high - found["accuracy"].low == pytest.approx(2 * 0.018, rel=0.1)


def test_olofssons_audit_redrawn(land):
    toys = bu.validate(land.response, land, sum(PIXELS), 500, seed=1, methods=["posterior", "inverse"], workers=1)
    assert toys.coverage("posterior").min() >= 0.92
    found = toys["inverse"]
    assert (np.abs(found.bias) < SIGMAS * found.rms_error / np.sqrt(500)).all()
    assert found.rms_error[2:] == pytest.approx(bu.invert(land.response, PIXELS).errors[2:], rel=SIGMAS / np.sqrt(1000))


def test_recall_allows_for_misses_that_the_audit_did_not_meet():
    """None of 100 labels in an outcome ten times the class's own: the mid-p bound is 1 − 0.05^(1/100) of that."""
    response = audit(np.diag([10**6] * 9 + [100]))
    posterior = bu.unfold(response, [10**6] * 9 + [10**7], seed=1)
    missed = 10 * (1 - 0.05 ** (1 / 100))
    assert bu.metrics(response, 0, composition=posterior)["recall"].low == pytest.approx(1 / (1 + missed), abs=0.02)


def test_random_labels_beat_the_labels_alone():
    low, high = bu.unfold(sample(JUDGE), JUDGED, seed=1).interval()
    assert high[0] - low[0] == pytest.approx(0.118, abs=0.004)
    toys = bu.validate(sample(JUDGE), [0.7, 0.3], 10_000, 4000, seed=1, methods=["inverse"])
    assert toys.coverage("inverse")[0] == pytest.approx(0.95, abs=binomial_slack(0.95, 4000))
    assert toys["inverse"].width[0] == pytest.approx(0.118, abs=0.002)


def test_labels_count_as_data_only_if_declared_apart():
    apart = bu.invert(sample(JUDGE, among_observed=False), [10, 90])
    assert apart.fractions[0] == pytest.approx((126 * 98 / 116 + 174 / 2) / 300)
    assert bu.invert(sample(JUDGE), [10, 90]).fractions[0] == pytest.approx(0.1 * 98 / 116 + 0.45)
    with pytest.raises(bu.UnfoldError, match="cannot be among"):
        bu.invert(sample(JUDGE, among_observed=True), [10, 90])


def test_a_census_knows_its_counts_but_not_its_expectation():
    census = bu.unfold(sample(JUDGE, among_observed=True), [116, 84], seed=1)
    assert (census.realised_counts == [140, 60]).all()
    assert census.sd[0] == pytest.approx(np.sqrt(0.7 * 0.3 / 200), rel=0.05)
    assert bu.unfold(sample(JUDGE), [116, 84], seed=1).realised_counts.std((0, 1)).min() > 5


@pytest.mark.parametrize("found", [0, 3])
def test_one_outcome_gives_the_exact_binomial_ends(found):
    counts, observed = [[0, 0], [found, 2000 - found]], [0, 10**9]
    posterior = bu.unfold(audit(counts), observed, seed=1, min_ess=100_000)
    assert posterior.upper_limit(0) == pytest.approx(stats.beta.ppf(0.95, found + 1, 2000 - found), rel=0.02)
    mid_p = optimize.brentq(lambda f: stats.binom.cdf([found - 1, found], 2000, f).mean() - 0.025, 0, 1)
    assert posterior.interval().high[0] == pytest.approx(mid_p, rel=0.03)
    assert posterior.established()[0] == bool(found)


def test_an_outcome_without_labels_may_hold_anything():
    response, observed = audit([[500, 0, 0], [0, 500, 0], [0, 0, 0]]), [40_000, 40_000, 20_000]
    with pytest.raises(bu.MethodError, match=r"20% of the data .*unfold"):
        bu.invert(response, observed)
    comparison = bu.compare(response, observed, seed=1)
    posterior = comparison.posterior
    low, high = posterior.interval(0.68)
    assert (low <= [0.4, 0.4, 0]).all()
    assert (high >= [0.6, 0.6, 0.2]).all()
    assert posterior.upper_limit(2) > 0.2
    assert not posterior.trustworthy
    assert f"{posterior.mean[2]:.3f} (not established)" in repr(comparison)
    assert not bu.metrics(response, 2, composition=bu.unfold(response, [5, 5, 0], seed=1))["recall"].defined


def test_a_class_without_labels_never_has_an_error_of_zero():
    estimate = bu.invert(audit([[0, 20], [0, 50]]), [1000, 99_000])
    assert (estimate.fractions[0], estimate.errors[0]) == pytest.approx((0, 0.99 / 50))
    assert not estimate.trustworthy


def test_weights_act_as_in_a_ratio_estimator():
    rng = np.random.default_rng(1)
    true, weights = rng.integers(2, size=2000), rng.choice([1.0, 4.0], 2000)
    weights[true == 0] *= 2
    labels = {"true": true, "predicted": np.zeros(2000, int), "classes": [0, 1], "sampled": "predicted"}
    response = bu.Response.from_labels(weights=1e50 * weights, **labels)
    share = np.average(true, weights=weights)
    error = np.linalg.norm(weights * (true - share)) / weights.sum()
    estimate, posterior = bu.invert(response, [10**9, 0]), bu.unfold(response, [10**9, 0], seed=1)
    assert (estimate.fractions[1], estimate.errors[1]) == pytest.approx((share, error), rel=0.005)
    assert np.diff(posterior.interval(), axis=0)[0, 1] == pytest.approx(2 * 1.96 * error, rel=0.05)


def test_selection_and_derived_numbers_keep_the_cautious_ends(land):
    low, high = land.interval()
    odds = 2 * high[1] / (1 - high[1])
    assert land.before_selection([1, 0.5, 1, 1]).interval().high[1] == pytest.approx(odds / (1 + odds))
    derived = land.derive(lambda f: f[..., 1]).interval()
    assert derived.low <= low[1] + 1e-9
    assert derived.high >= high[1] - 1e-9


def test_a_misfit_names_the_design():
    assert "no random sample" in bu.fit(sample([[450, 50], [25, 475]]), [200_000, 800_000]).warnings[0]
    by_class = bu.Response.from_counts([[70, 5], [10, 75], [20, 20]], "predicted")
    assert "sampled by predicted outcome" in bu.fit(by_class, [180, 420, 400]).warnings[0]
    expected = stats.chi2_contingency([[116, 5000], [84, 5000]], correction=False, lambda_="log-likelihood").pvalue
    assert bu.fit(sample(JUDGE), [5000, 5000]).p_value == pytest.approx(expected)


def test_the_pymc_model_has_the_same_density(land):
    model = bu.build_model(land.response, PIXELS, name="map")
    shares, mix = np.divide(PIXELS, sum(PIXELS)), (np.add(OLOFSSON, 1) / np.add(OLOFSSON, 1).sum(1, keepdims=True))
    import pymc as pm

    at = {model["folded"]: shares, model["test_shares"]: mix}
    assert model["fractions"].eval(at, mode="FAST_COMPILE") == pytest.approx(shares @ mix)
    expected = [stats.dirichlet.logpdf(row, np.add(counts, 0.25)) for row, counts in zip(mix, OLOFSSON, strict=True)]
    assert pm.logp(model["test_shares"], mix).eval(mode="FAST_COMPILE") == pytest.approx(expected)


def test_costs_follow_the_design(land):
    mistakes = 1 - np.eye(4)
    total = bu.expected_weight(land.response, mistakes, "predicted", composition=land)
    assert total.value == pytest.approx(np.dot(PIXELS, [9 / 75, 20 / 75, 12 / 165, 12 / 325]))
    assert bu.best_decisions(land.response, mistakes, "predicted", "costs") == {0: 0, 1: 1, 2: 2, 3: 3}
    failures = bu.expected_weight(sample(JUDGE), [[0, 1], [0, 1]], "predicted")
    assert (failures.low, failures.high) == pytest.approx(200 * stats.beta.ppf([0.025, 0.975], 60, 140), rel=0.02)


def test_plans_follow_the_design():
    response = audit([[450, 50], [25, 475]])
    posterior, variance = bu.unfold(response, [200_000, 800_000], seed=1), 0.2**2 * 0.09 + 0.8**2 * 0.0475
    assert bu.forecast(response, posterior, 1e6, test_sizes=101).test_errors[0] == pytest.approx(
        np.sqrt(variance / 100)
    )
    needed = bu.events_needed(response, posterior, 0, vary="test", n_events=1e10, error=0.005)
    assert needed == pytest.approx(variance / 0.005**2 + 1, rel=0.002)
    within = 0.58 * (98 / 116) * (18 / 116) + 0.42 / 4
    planned = bu.forecast(sample(JUDGE), [0.7, 0.3], 1e6, test_sizes=5000)
    assert planned.test_errors[0] == pytest.approx(np.sqrt(within / 5000), rel=0.001)


def test_what_cannot_follow_the_design_refuses(land):
    response, mistakes = land.response, 1 - np.eye(4)
    calls = [
        lambda: bu.dagostini(response, PIXELS, 4),
        lambda: bu.calibrate(response, 1000),
        lambda: bu.unfold(response, PIXELS, prior=1),
        lambda: bu.metrics(response),
        lambda: bu.total_weight(response, mistakes, "true"),
        lambda: bu.expected_weight(response, mistakes, "true"),
        lambda: bu.rank_classifiers({"map": response}, mistakes, "true", "costs"),
        lambda: bu.validate(response, [1, 1, 1, 1], 1000),
        lambda: bu.forecast(response, [1, 1, 1, 1], 1000),
    ]
    for call in calls:
        with pytest.raises(bu.MethodError, match=r"posterior|response_prior"):
            call()
    with pytest.raises(bu.UnfoldError, match="this very response"):
        bu.metrics(audit(np.add(OLOFSSON, 1)), composition=land)


@pytest.mark.parametrize(
    ("sampled", "words"), [("true", "by true class"), ("predicted", "by predicted outcome"), ("random", "at random")]
)
def test_every_output_states_its_design(sampled, words):
    response = bu.Response.from_counts(JUDGE, "predicted", sampled=sampled)
    comparison = bu.compare(response, JUDGED, seed=1)
    posterior = comparison.posterior
    truth = posterior.mean if sampled == "true" else posterior
    results = [response, comparison, posterior, comparison.inverse, comparison.fit, posterior.mean_log_mass([1, 4])]
    results += [bu.metrics(response, composition=posterior), bu.forecast(response, truth, 1000)]
    results += [bu.validate(response, truth, 1000, 10, methods=["inverse"])]
    for result in results:
        assert f"sampled {words}" in " ".join(repr(result).split())
        assert f"sampled {words}" in result._repr_html_()
        assert f'"sampled": "{sampled}"' in json.dumps(result.to_dict(), allow_nan=False)


def test_the_command_line(cli, write, tmp_path):
    labelled, data = write("predicted\\true,a,b\na,450,50\nb,25,475\n"), write("a,200000\nb,800000\n", "data.csv")
    assert "--sampled predicted" in cli("unfold", labelled, data).err
    design = ["--sampled", "predicted", "--among-observed", "--json", "--seed", 1]

    def run(*arguments):
        return json.loads(cli(*arguments, *design).out)

    found = run("unfold", labelled, data, "--save", tmp_path / "draws.nc")
    assert found["inverse"]["fractions"][0] == pytest.approx(0.22)
    assert bu.load_posterior(tmp_path / "draws.nc").to_dict() == found["posterior"]
    assert 0.23 < run("limit", labelled, data, "--signal", "a")["limit"]["fraction"] < 0.24
    assert "by true class" in cli("limit", labelled, data, "--signal", "a", "--exposure", 3, *design).err
    recall = run("metrics", labelled, "--observed", data, "--positive", "a")["metrics"]["recall"]
    assert recall["value"] == pytest.approx(0.18 / 0.22)
    toys = run("validate", labelled, "--observed", data, "--events", 1e6, "--toys", 5, "--signal", "a")
    assert (toys["composition"][0], list(toys["methods"])) == (
        pytest.approx(0.22),
        ["raw", "inverse", "posterior", "bayes"],
    )


@settings(max_examples=15, deadline=None, derandomize=True)
@given(
    counts=arrays(int, (3, 3), elements=st.sampled_from([0, 0, 1, 2, 40, 10**9])).filter(np.any),
    observed=arrays(int, 3, elements=st.sampled_from([0, 1, 50, 10**10])).filter(np.any),
    build=st.sampled_from([audit, sample]),
)
def test_any_table_gives_ordered_finite_results(counts, observed, build):
    comparison = bu.compare(build(counts), observed, seed=1)
    low, high = comparison.posterior.interval()
    assert ((low >= 0) & (low <= high) & (high <= 1)).all()
    assert (low[~counts.any(0)] == 0).all()
    assert np.allclose(comparison.posterior.draws.sum(-1), 1)
    assert not {"nan", "undefined"} & set(repr(comparison).split())
    assert comparison.inverse is None or (comparison.inverse.errors > 0).all()
