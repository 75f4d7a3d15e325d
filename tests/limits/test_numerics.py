"""The shortcuts that make two-class limits fast, each against the plain way."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

import bayes_unfold as bu
from bayes_unfold.limits import three_rates
from bayes_unfold.limits.background import candidate_quantiles
from bayes_unfold.limits.expected import BANDS
from bayes_unfold.limits.quadrature import cumulative
from bayes_unfold.response.counting_experiment import Rate

SIZES = st.floats(0, 9).map(lambda power: float(round(10**power)))


@given(st.floats(-8, -2), st.floats(-9, -1), st.floats(0, 1))
def test_a_single_peak_is_found_wherever_the_panels_start(log_width, log_scale, centre):
    gamma = stats.gamma(4, scale=10**log_width)
    curve = cumulative(gamma.logpdf, centre * gamma.mean(), 10**log_scale, tail=0.05, single_peak=True)
    assert curve.quantile(0.95) == pytest.approx(gamma.ppf(0.95), rel=1e-3)


@given(st.lists(SIZES, min_size=6, max_size=6), st.floats(0, 1))
def test_the_constrained_fit_obeys_the_constraint(sizes, fraction):
    rates = tuple(three_rates.Kernel(*pair, False, np.nan) for pair in zip(sizes[:3], sizes[3:], strict=True))
    efficiency, leak, passing = three_rates.constrained_fit(rates, fraction).peaks
    assert fraction * efficiency + (1 - fraction) * leak == pytest.approx(passing, rel=1e-9)


@given(st.integers(1, 10**6), st.floats(1e-6, 0.99))
def test_a_known_leak_gives_binomial_quantiles(events, leak):
    assert candidate_quantiles(Rate.known(leak), events, BANDS) == stats.binom.ppf(BANDS, events, leak).tolist()


def test_an_unbounded_profile_serves_a_deep_deficit():
    background, threshold = 5000, stats.chi2.ppf(0.95, 1)

    def deviance(n, mean):
        return 2 * (mean - n + n * np.log(n / mean))

    least_allowed = next(n for n in range(1, background) if deviance(n, background) < threshold)
    low, high = bu.poisson_interval(1, background, method="profile-unbounded")
    assert (low, deviance(least_allowed, background + high)) == (0, pytest.approx(threshold, rel=1e-4))
