"""Data with weights."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from references import SIGMAS, counts, exact, mean_error

import bayes_unfold as bu

RESPONSE = counts([[800, 100], [200, 900]], classes=["p", "Fe"])
TALL = counts([[700, 100], [200, 300], [100, 600]], classes=["p", "Fe"], outcomes=["low", "middle", "high"])


def alike(response, events, weights):
    """So many events in each outcome, all of that outcome's weight."""
    events, weights = np.array(events), np.array(weights)
    return bu.weighted_counts(response, sums=events * weights, squares=events * weights**2)


@settings(max_examples=20, derandomize=True, deadline=None)
@given(st.lists(st.integers(0, 500), min_size=3, max_size=3).filter(any), st.floats(1e-6, 1e6))
def test_equal_weights_change_nothing(events, weight):
    plain, weighted = bu.invert(TALL, events), bu.invert(TALL, alike(TALL, events, weight))
    np.testing.assert_allclose(weighted.fractions, plain.fractions, atol=1e-9)
    np.testing.assert_allclose(weighted.covariance, plain.covariance, rtol=1e-6)
    np.testing.assert_allclose(weighted.counts, weight * plain.counts, atol=1e-6 * weight)


def test_the_error_is_that_of_a_weighted_mean():
    rng = np.random.default_rng(1)
    passed = rng.random(20_000) < 0.4
    weights = rng.lognormal(0, 0.7, len(passed)) * np.where(passed, 3, 1)
    share = np.average(passed, weights=weights)
    error = np.linalg.norm(weights * (passed - share)) / weights.sum()
    found = bu.invert(RESPONSE, bu.weighted_counts(RESPONSE, np.where(passed, "p", "Fe"), weights))
    assert found.fractions[0] == pytest.approx((share - 0.1) / 0.7)
    assert found.data_errors[0] == pytest.approx(error / 0.7, rel=1e-3)


@pytest.mark.parametrize(
    ("response", "events", "weights"),
    [
        (RESPONSE, [1000, 9000], [4.0, 1.0]),
        (exact([[0.8, 0.1], [0.2, 0.9]]), [1000, 9000], [4.0, 1.0]),
        (TALL, [8000, 2500, 700], [0.5, 1.0, 5.0]),
    ],
)
def test_with_ample_data_the_methods_agree(response, events, weights):
    observed = alike(response, events, weights)
    found = bu.compare(response, observed, seed=1)
    posterior, error = found.posterior, found.inverse.errors[0]
    assert abs(posterior.mean[0] - found.inverse.fractions[0]) < 0.1 * error + SIGMAS * mean_error(posterior.draws)[0]
    assert found.fit.fractions[0] == pytest.approx(found.inverse.fractions[0], abs=0.05 * error)
    assert posterior.sd[0] == pytest.approx(error, rel=0.1)
    np.testing.assert_allclose(posterior.response_draws.mean((0, 1)), response.matrix, atol=0.005)
    totals = posterior.expected_counts.sum(-1)
    assert totals.mean() == pytest.approx(observed.sums.sum(), rel=0.003)
    assert totals.std() == pytest.approx(np.sqrt(observed.squares.sum()), rel=0.25)  # a tall response narrows it
    assert "effective events" in str(found)


def test_a_few_heavy_events_establish_nothing():
    heavy = bu.unfold(RESPONSE, alike(RESPONSE, [3, 800], [100, 1]), seed=1)
    assert not heavy.established()[0]
    assert bu.unfold(RESPONSE, [300, 800], seed=1).established()[0]
    assert heavy.to_arviz()["observed_data"]["squares"].values.tolist() == [30_000, 800]


def test_the_model_expects_fewer_events_where_they_are_heavier():
    model = bu.build_model(RESPONSE, alike(RESPONSE, [10_000, 90_000], [4.0, 1.0]))
    *_, chances = model["observed"].owner.inputs
    found = chances.eval({model["folded"]: np.array([4, 9]) / 13}, mode="FAST_COMPILE")
    np.testing.assert_allclose(found, [0.1, 0.9], rtol=1e-3)


def test_what_needs_true_counts_refuses(tmp_path):
    observed = alike(RESPONSE, [100, 900], [4.0, 1.0])
    posterior = bu.unfold(RESPONSE, observed, seed=1)
    for call in (
        lambda: bu.upper_limit(RESPONSE, observed, signal="p"),
        lambda: bu.dagostini(RESPONSE, observed, 4),
        lambda: bu.unfold(RESPONSE, observed, prior=5),
        lambda: posterior.realised_counts,
        lambda: bu.save_posterior(posterior, tmp_path / "posterior.nc"),
        posterior.predict,
    ):
        with pytest.raises(bu.UnfoldError, match="eighted data"):
            call()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"predictions": ["p"]}, "either"),
        ({"predictions": ["p"], "weights": [1], "sums": [1, 1]}, "either"),
        ({"predictions": ["p", "Fe"], "weights": [1, -1]}, "event 1 is negative"),
        ({"predictions": ["p", "Fe"], "weights": [1, np.nan]}, "finite"),
        ({"predictions": ["p", "Fe"], "weights": [1]}, "1 values for 2 events"),
        ({"predictions": ["p", "He"], "weights": [1, 1]}, "unknown"),
        ({"predictions": ["p"], "weights": [0]}, "no events"),
        ({"sums": [2, 2], "squares": [2, 5]}, "'Fe': no positive weights"),
        ({"sums": [2, 2], "squares": [0, 2]}, "'p': no positive weights"),
    ],
)
def test_bad_weights_are_refused(options, message):
    with pytest.raises(bu.UnfoldError, match=message):
        bu.invert(RESPONSE, bu.weighted_counts(RESPONSE, **options))
