import hist
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from references import SIGMAS, binomial_slack, counts

import bayes_unfold as bu
from studies.weights import toy


def protons(rejected, accepted, weight, scale=1.0):
    """Class 0 is a photon, all of which pass."""
    true = np.repeat([1, 1, 0], [rejected, accepted, 10**5])
    predicted = np.repeat([1, 0, 0], [rejected, accepted, 10**5])
    weights = np.repeat([1, weight, 1], [rejected, accepted, 10**5]) * scale
    return bu.Response.from_labels(true=true, predicted=predicted, weights=weights)


def test_one_heavy_weight():
    response = protons(99, 1, 100)
    assert (round(response.matrix[0, 1], 4), round(response.test_sizes[1], 2)) == (0.5025, 3.92)


def test_heavy_weights_in_the_tail():
    response, observed = protons(10_000, 10, 30), [29_126_214, 10**9 - 29_126_214]
    leak = response.matrix[0, 1]
    assert bu.invert(response, observed).test_errors[0] * (1 - leak) / leak == pytest.approx(0.31, abs=0.005)
    assert bu.rare_estimate(response, observed, 0).budget["background_test"] / 1e9 * (1 - leak) / leak == pytest.approx(
        0.31, abs=0.005
    )
    rates = bu.unfold(response, [5 * 10**8] * 2, response_prior=0, seed=1, min_ess=4000).response_draws[..., 0, 1]
    assert rates.std() / rates.mean() == pytest.approx(0.31, abs=0.005 + 0.31 * SIGMAS / np.sqrt(2 * 4000))


@settings(max_examples=6)
@given(st.integers(-400, 400))
def test_scaling_all_weights_changes_nothing(power):
    def answers(response):
        observed = [400, 9600]
        limits = [bu.upper_limit(response, observed, 0, method=method).count for method in ("bayes", "profile", "cls")]
        sampled = bu.unfold(response, observed, seed=1).mean[0]
        return [*limits, sampled, *bu.invert(response, observed).errors, bu.metrics(response, 0)["specificity"].low]

    assert answers(protons(10_000, 10, 30, 2.0**power)) == pytest.approx(answers(protons(10_000, 10, 30)))


def test_a_negative_cell_is_named():
    with pytest.raises(bu.UnfoldError, match="predicted 0, true 1 is negative"):
        protons(99, 1, -2)


def test_a_weighted_histogram_brings_its_variances():
    filled = hist.Hist(*(hist.axis.IntCategory([0, 1]) for _ in range(2)), storage=hist.storage.Weight())
    filled.fill([0, 0, 1, 1], [0, 0, 0, 1], weight=[1, 3, 2, 5])
    np.testing.assert_allclose(counts(filled).effective_counts, [[1.6, 0], [1, 1]])


def test_reweighted_simulation_covers():
    toys = 150
    coverage = np.mean([toy(seed) for seed in range(toys)], 0)
    np.testing.assert_allclose(coverage, 0.9, atol=binomial_slack(0.9, toys))
