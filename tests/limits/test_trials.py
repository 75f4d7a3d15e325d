import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from references import binomial_slack, exact
from scipy import stats

import bayes_unfold as bu


def channel(candidates, background, name, exposure=1.0):
    leak = background / 1e10
    return bu.Channel(exact([[0.5, leak], [0.5, 1 - leak]]), [candidates, 1e10 - candidates], exposure, name=name)


@given(st.lists(st.floats(0, 1), min_size=1, max_size=20))
def test_independent_searches_follow_sidak(p_values):
    found = bu.global_significance(p_values)
    np.testing.assert_allclose(found.p_values, stats.beta.cdf(p_values, 1, len(p_values)), atol=1e-12)
    assert p_values[found.best] == min(p_values) == found.local_p_value


def test_the_same_search_twice_is_one_trial_and_separate_ones_are_two():
    unnamed = channel(130, 100, None)
    same = bu.global_significance([bu.combined_limit([unnamed], 0) for _ in range(2)])
    separate = bu.global_significance([bu.combined_limit([channel(130, 100, None)], 0) for _ in range(2)])
    assert (same.effective_trials, separate.effective_trials) == pytest.approx((1, 2), abs=1e-6)


def test_nested_thresholds_match_a_random_walk():
    """With large counts, the excess above each threshold is a sum of the same independent normal steps."""
    backgrounds = 1e6 * 0.5 ** np.arange(8)
    channels = [channel(round(b + 1.1 * np.sqrt(b)), b, i, exposure=b) for i, b in enumerate(backgrounds)]
    found = bu.global_significance([bu.combined_limit(channels[i:], 0) for i in range(8)])
    toys = 200_000
    steps = np.random.default_rng(1).normal(0, np.sqrt(backgrounds[::-1]), (toys, 8))
    largest = (steps.cumsum(1) / np.sqrt(backgrounds[::-1].cumsum())).max(1)
    truth = np.mean(largest > found.local_z)
    assert truth - binomial_slack(truth, toys) < found.p_value < 1.1 * truth
    assert 1 < found.effective_trials < 8


def test_two_cuts_on_the_same_events_overlap_by_their_backgrounds():
    searches = [bu.combined_limit([channel(n, b, "all")], 0) for n, b in [(40_500, 40_000), (10_000, 10_000)]]
    found = bu.global_significance(searches)
    neither = stats.multivariate_normal.cdf([found.local_z] * 2, cov=[[1, 0.5], [0.5, 1]])
    assert found.p_value == pytest.approx(1 - neither, rel=5e-3)


@pytest.mark.parametrize("searches", [[], [1.5], [np.nan], "high", [None]])
def test_bad_searches(searches):
    with pytest.raises(bu.UnfoldError, match="searches must"):
        bu.global_significance(searches)
