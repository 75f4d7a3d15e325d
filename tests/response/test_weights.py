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


def one_weighted(weight, cell=(0, 0)):
    """The test set [[500, 100], [500, 9900]] as events, with one event of `cell` given this weight."""
    sizes = [500, 100, 500, 9900]
    predicted, true = np.repeat([0, 0, 1, 1], sizes), np.repeat([0, 1, 0, 1], sizes)
    weights = np.ones(len(true))
    weights[np.argmax((predicted == cell[0]) & (true == cell[1]))] = weight
    return bu.Response.from_labels(true=true, predicted=predicted, weights=weights)


OBSERVED = [590, 9410]  # with equal weights, class 0 is 0.1 of these


def test_errors_grow_with_one_huge_weight():
    responses = [one_weighted(weight) for weight in (1, 30, 100, 300, 1e3, 3e3, 1e4, 1e5, 1e6)]
    assert (np.diff([bu.invert(response, OBSERVED).errors[0] for response in responses]) > 0).all()
    assert (np.diff([bu.dagostini(response, OBSERVED, 50).errors[0] for response in responses]) > 0).all()


@pytest.mark.parametrize("weight", [10, 100, 1e3, 1e4, 1e5, 1e6])
def test_one_huge_weight_does_not_exclude_what_the_other_events_say(weight):
    response = one_weighted(weight)
    low, high = bu.unfold(response, OBSERVED, seed=1).interval(0.95)
    assert low[0] < 0.1 < high[0]
    for method in ("bayes", "profile", "cls"):
        assert bu.upper_limit(response, OBSERVED, 0, method=method).fraction > 0.1


@given(st.floats(1, 6), st.sampled_from([(0, 0), (0, 1), (1, 0), (1, 1)]))
def test_the_error_spans_the_pull_of_a_heavy_event_in_any_cell(power, cell):
    found = bu.invert(one_weighted(10**power, cell), OBSERVED)
    assert abs(found.fractions[0] - 0.1) < 2.5 * found.errors[0]


def test_weightless_events_do_not_fill_an_empty_cell():
    empty, dusted = protons(2000, 0, 1), protons(2000, 50, 1e-12)
    observed = [15, 9985]
    for answer in (
        lambda response: bu.invert(response, observed).errors[0],
        lambda response: bu.dagostini(response, observed, 4).errors[0],
        lambda response: bu.upper_limit(response, observed, 0, method="profile").count,
    ):
        assert answer(dusted) == pytest.approx(answer(empty), rel=1e-4)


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
