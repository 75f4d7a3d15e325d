import os
import signal
import time

import numpy as np
import pytest
from references import SIGMAS, binomial_slack, counts, exact
from scipy import stats

import bayes_unfold as bu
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
    assert "Eq. 7 is 2.4 times too small" in verdict or "Eq. 7 is 2.5 times too small" in verdict  # √6 = 2.449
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


def test_workers_do_not_change_the_result():
    methods = ["inverse", "posterior"]
    one, two = (bu.validate(MASSES, [7, 2, 1], 5000, 50, 6, methods=methods, workers=n).to_dict() for n in (1, 2))
    assert one == two


def test_a_dask_cluster_survives_a_killed_worker(tmp_path):
    from distributed import LocalCluster

    marker, here = tmp_path / "killed", os.getpid()

    def deadly(response, observed):
        """Kills the first worker to reach the middle of the campaign."""
        with open(tmp_path / "calls", "a") as calls:
            calls.write(".")
            if os.getpid() != here and calls.tell() > 100 and not marker.exists():
                marker.touch()
                os.kill(os.getpid(), signal.SIGKILL)
        time.sleep(0.001)
        return bu.invert(response, observed)

    def campaign(**where):
        return bu.validate(MASSES, [7, 2, 1], 5000, 200, 7, methods="inverse", estimators={"e": deadly}, **where)

    options = {"host": "127.0.0.1", "dashboard_address": None, "scheduler_kwargs": {"dashboard_address": "127.0.0.1:0"}}
    with LocalCluster(n_workers=2, threads_per_worker=1, **options) as cluster:
        remote = campaign(client=cluster.scheduler_address)
    assert marker.exists()
    assert remote.to_dict() == campaign(workers=1).to_dict()


@pytest.mark.parametrize("fault", ["takes Q as exact", "ignores the data"])
def test_calibration_rejects_a_wrong_sampler(fault):
    def wrong(response, observed, seed):
        if fault == "ignores the data":
            return np.random.default_rng(seed).dirichlet([1, 1], 200)
        return bu.unfold(exact(response.matrix), observed, seed=seed, min_ess=200).draws

    assert not bu.calibrate(counts([[18, 6], [4, 30]]), 2000, 150, wrong, seed=8).passed


def test_the_fast_engine_is_calibrated_with_weights_and_a_thin_prior():
    sums = np.array([[30, 4, 0], [8, 20, 3], [0, 6, 25], [2, 0, 9]])
    assert bu.calibrate(counts(sums, variances=sums * [[1], [3], [0.5], [2]]), 300, 300, seed=9, prior=0.4).passed


def test_events_needed_by_hand():
    needed = bu.events_needed(exact(np.eye(2)), [3, 7], 0, vary="data", error=0.001)
    assert needed == pytest.approx(0.3 * 0.7 / 0.001**2, rel=2e-3)
    needed = bu.events_needed(exact(np.eye(2)), [0, 1], 0, vary="data", limit=1e-5)
    assert needed == pytest.approx(-np.log(0.05) / 1e-5, rel=2e-3)


def test_test_events_needed_reach_the_goal():
    needed = bu.events_needed(MASSES, [7, 2, 1], "p", vary="test", n_events=1e6, error=0.005)
    assert bu.forecast(MASSES, [7, 2, 1], 1e6, test_sizes=needed).errors[0] == pytest.approx(0.005, rel=2e-3)
    with pytest.raises(bu.UnfoldError, match="the test set alone"):
        bu.events_needed(MASSES, [7, 2, 1], "p", vary="data", error=0.005)


def test_planning_never_takes_an_empty_cell_for_no_background():
    response = counts([[100, 0], [100, 2000]])
    with pytest.raises(bu.UnfoldError, match="68% upper limit"):
        bu.events_needed(response, [0, 1], 0, vary="test", n_events=1e6, limit=1e-5)
    leak = 1.841 / 2001.841
    error = bu.forecast(response, [0, 1], 1e6, test_sizes=np.inf).errors[0]
    assert error == pytest.approx(np.sqrt(leak * (1 - leak) / 1e6) / (0.5 - leak))
    needed = bu.events_needed(response, [0, 1], 0, vary="test", n_events=1e6, limit=3e-4)
    assert needed == pytest.approx(leak / ((3e-4 * 0.5 / 1.96) ** 2 - leak / 1e6), rel=0.1)  # the Gaussian limit


def test_a_larger_determinant_can_have_a_larger_error():
    scan = bu.scan_determinant(false_positive_rates=[1e-4, 0.1], efficiencies=[0.5, 0.9])
    assert scan.determinants[0, 0] < scan.determinants[1, 1]
    assert scan.errors[0, 0] < scan.errors[1, 1]
    assert scan.exceptions == pytest.approx(1 / 6)
