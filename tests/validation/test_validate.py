"""Coverage, discoveries and verdicts."""

import numpy as np
import pytest
from references import SIGMAS, binomial_slack, counts, exact
from scipy import stats

import bayes_unfold as bu
from bayes_unfold.limits.methods import METHODS
from benchmarks.shapes import neighbours

ONE_SIGMA = 0.6827
MASSES = bu.Response.from_probabilities(neighbours(3, 3), "predicted", 4000, ["p", "N", "Fe"])


def photons(test_protons, toys, methods, level=ONE_SIGMA):
    response = bu.Response.from_probabilities([[0.5, 0.5], [1e-4, 1 - 1e-4]], "true", [2e4, test_protons])
    return bu.validate(response, [0, 1], 10**6, toys, seed=1, signal=0, methods=methods, level=level, workers=1)


@pytest.mark.parametrize(("test_protons", "coverage"), [(2e5, 0.31), (1e6, 0.52), (1e9, 0.68)])
def test_eq7_undercovers_and_the_full_error_does_not(test_protons, coverage):
    found = photons(test_protons, 40_000, ["eq7", "eq6"])
    # Counts are discrete, which moves coverage by up to 0.02 from its smooth value.
    assert found.coverage("eq7", ONE_SIGMA)[0] == pytest.approx(coverage, abs=0.01 + binomial_slack(0.5, 40_000))
    assert found.coverage("eq6")[0] == pytest.approx(ONE_SIGMA, abs=0.02 + binomial_slack(0.5, 40_000))
    assert (found["eq7"].truth, found["eq6"].truth) == ("realised", "expected")


def test_the_verdict_names_size_and_cause():
    verdict = photons(2e5, 40_000, ["eq7"]).verdict("eq7")
    assert "(Eq. 7) is 2.4 times too small" in verdict or "(Eq. 7) is 2.5 times too small" in verdict  # √6 = 2.449
    assert "83% of the variance comes from the test set" in verdict


@pytest.mark.parametrize("test_protons", [1e4, 2e4])
def test_defaults_keep_false_discoveries_to_their_level(test_protons):
    # Eq. 7 claims a discovery when the 100 expected candidates exceed its estimate of them by 1.96 of its errors.
    passing, many = np.arange(30), 40_000
    estimated = passing * 1e6 / test_protons
    by_hand = stats.poisson.pmf(passing, 1e-4 * test_protons) @ stats.poisson.sf(estimated + 1.96 * estimated**0.5, 100)
    claims = photons(test_protons, many, ["eq7"], 0.95).discoveries("eq7")[0]
    assert claims == pytest.approx(by_hand, abs=binomial_slack(by_hand, many))

    toys, defaults = 200, {"posterior": 0.025, "interval": 0.025, "significance": 0.05}
    found = photons(test_protons, toys, defaults, 0.95)
    for method, allowed in defaults.items():
        assert found.discoveries(method)[0] < allowed + binomial_slack(allowed, toys)
    assert "false discoveries" in repr(found)


def test_toys_of_a_limit_draw_the_number_of_events():
    """Of 3.2 expected candidates, none are seen in 4% of Poisson toys, but in 0.2% of those with four events."""
    toys, found = 4000, bu.validate(exact(np.eye(2)), [4, 1], 4, 4000, seed=1, signal=0, methods="cls", workers=1)
    missed = np.exp(-3.2)
    assert 1 - found.coverage("cls")[0] == pytest.approx(missed, abs=binomial_slack(missed, toys))
    assert found["cls"].failures == 0


def test_what_people_use_today_is_found_out():
    toys = 4000
    found = bu.validate(MASSES, [7, 2, 1], 20_000, toys, seed=2)
    np.testing.assert_allclose(found.coverage("inverse", 0.9), 0.9, atol=binomial_slack(0.9, toys))
    np.testing.assert_allclose(found["inverse"].pull_width, 1, atol=SIGMAS / np.sqrt(2 * toys))
    np.testing.assert_allclose(found["raw"].bias, MASSES.fold([0.7, 0.2, 0.1]) - [0.7, 0.2, 0.1], atol=3e-4)
    assert "too small" in found.verdict("inverse-data-only")
    assert "bias" in found.verdict("dagostini")


@pytest.mark.parametrize(("fixed", "part"), [("redraw_test", "data_errors"), ("redraw_data", "test_errors")])
def test_holding_one_side_fixed_leaves_the_others_error(fixed, part):
    found = bu.validate(MASSES, [7, 2, 1], 20_000, 4000, seed=3, **{fixed: False})
    expected = getattr(bu.forecast(MASSES, [7, 2, 1], 20_000), part)
    np.testing.assert_allclose(found["inverse"].rms_error, expected, rtol=SIGMAS / np.sqrt(2 * 4000))


def test_failed_toys_are_counted():
    toys = 4000
    found = bu.validate(counts([[1, 1], [1, 3]]), [1, 1], 100, toys, seed=4, methods="inverse")
    singular = stats.binom.pmf([0, 1, 2], 2, 0.5) @ stats.binom.pmf([0, 2, 4], 4, 0.25)
    assert found["inverse"].failures / toys == pytest.approx(singular, abs=binomial_slack(singular, toys))
    assert "singular" in found.warnings[0]


def test_a_users_estimator_meets_the_same_toys():
    def broken(response, observed):
        raise KeyError("oops")

    found = bu.validate(MASSES, [7, 2, 1], 5000, 30, 5, methods="inverse", estimators={"mine": bu.invert, "no": broken})
    np.testing.assert_allclose(found["mine"].rms_error, found["inverse"].rms_error)
    assert found["no"].reasons == {"KeyError: 'oops'": 30}
    assert not found.coverage("no").any()


@pytest.mark.parametrize(
    "response",
    [counts([[80, 5], [20, 95]]), MASSES, counts([[60, 5], [30, 25], [10, 70]], outcomes=["a", "b", "c"])],
    ids=["one cut", "three classes", "score bins"],
)
def test_validation_offers_the_limits_that_users_can_set(response):
    signal, observed = response.classes[0], np.round(response.matrix.mean(1) * 100)
    offered = bu.validate(response, np.ones(len(response.classes)), 100, signal=signal).methods
    for method in METHODS:
        if method in offered:
            assert bu.upper_limit(response, observed, signal, method=method, seed=1, precision=0.05).count > 0
        else:
            with pytest.raises(bu.MethodError):
                bu.upper_limit(response, observed, signal, method=method)


def test_validation_judges_the_limits_that_users_get():
    """With exact rates, each toy's limit depends on its data alone."""
    response, events = exact([[0.8, 0.05], [0.2, 0.95]]), 200
    found = bu.validate(response, [1, 9], events, toys=3, seed=1, signal=0, level=0.9)
    for toy, observed in enumerate(found.setup.model.draw(0, poisson_total=True).observed):
        for method in METHODS:
            limit = bu.upper_limit(response, observed, 0, 0.9, method)
            assert found.record(method).report.high[toy, 0] * events == pytest.approx(limit.count)
        judged = found.record("interval").report
        ends = np.array([judged.low[toy, 0], judged.high[toy, 0]]) * events
        assert ends == pytest.approx(tuple(bu.signal_interval(response, observed, 0, 0.9)))
