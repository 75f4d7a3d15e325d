"""Limits on counts when the number of events is small, and the orderings that every limit must keep."""

import math

import numpy as np
import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st
from references import SIGMAS, counts, exact
from scipy import integrate, optimize, stats

import bayes_unfold as bu

METHODS = ["bayes", "feldman-cousins", "profile", "cls", "conservative"]
PERFECT = counts([[10**6, 0], [0, 10**6]])
HALF = counts([[10**6, 0], [10**6, 10**6]])
LOOSE = counts([[1499, 27_267], [15, 6970]])
SCORE_BINS = counts([[150, 9000], [45, 6000], [5, 5000]])
QUADRATURE_ERROR = 5e-4


@pytest.mark.parametrize("events", [0, 1, 5, 30, 10**6])
@pytest.mark.parametrize(
    ("method", "expected"), [("bayes", 2.996), ("cls", 2.996), ("feldman-cousins", 3.09), ("conservative", 3.09)]
)
def test_no_candidates_give_the_poisson_limit_for_any_total(events, method, expected):
    limit = bu.upper_limit(PERFECT, [0, events], 0, method=method)
    assert limit.count == pytest.approx(expected, abs=0.003)
    assert limit.flux(10).flux == limit.count / 10
    assert bu.expected_limit(PERFECT, events, 0, method=method).median == pytest.approx(expected, abs=0.003)
    assert math.isnan(limit.fraction) == (events == 0)


@pytest.mark.parametrize(("events", "expected"), [(0, 3.00), (2, 4.46), (10, 5.97)])
def test_few_events_bound_the_signal_that_fails_the_cut(events, expected):
    assert bu.upper_limit(HALF, [0, events], 0).count == pytest.approx(expected, abs=0.005)


def test_a_tiny_exposure_uncertainty_changes_nothing():
    limit = bu.upper_limit(counts([[3, 13], [3, 5]]), [9, 3], 0)
    assert limit.flux(1, exposure_uncertainty=2e-7).flux == pytest.approx(limit.count, rel=QUADRATURE_ERROR)


def test_the_fraction_does_not_feel_the_total():
    assert bu.upper_limit(PERFECT, [0, 5], 0).fraction == pytest.approx(1 - 0.05 ** (1 / 6), rel=QUADRATURE_ERROR)


@pytest.mark.parametrize("engine", ["auto", "fast"])
def test_a_given_prior_gives_the_plain_credible_count(engine):
    """Flat priors on two Poisson means, integrated directly."""
    signal, background = np.linspace(0, 40, 2001)[:, None], np.linspace(0, 40, 2001)
    likelihood = stats.poisson.pmf(3, 0.6 * signal + 0.1 * background)
    likelihood *= stats.poisson.pmf(4, 0.4 * signal + 0.9 * background)
    cdf = integrate.cumulative_trapezoid(integrate.trapezoid(likelihood, axis=1), initial=0)
    limit = bu.upper_limit(exact([[0.6, 0.1], [0.4, 0.9]]), [3, 4], 0, prior=1, engine=engine, seed=1, precision=0.005)
    expected = np.interp(0.95, cdf / cdf[-1], signal[:, 0])
    assert limit.count == pytest.approx(expected, rel=QUADRATURE_ERROR + SIGMAS * limit.monte_carlo_error)


def test_the_profile_limit_on_a_count_meets_its_definition():
    def deviance(signal, background):
        means = np.array([[0.6, 0.1], [0.4, 0.9]]) @ [signal, background]
        return 2 * (stats.poisson.logpmf([5, 12], [5, 12]) - stats.poisson.logpmf([5, 12], means)).sum()

    high = bu.upper_limit(exact([[0.6, 0.1], [0.4, 0.9]]), [5, 12], 0, method="profile").count
    profiled = optimize.minimize_scalar(lambda background: deviance(high, background), bounds=(0, 50)).fun
    assert profiled == pytest.approx(stats.chi2.ppf(0.95, 1), abs=1e-4)


@pytest.mark.parametrize(("efficiency", "leak"), [(1, 0), (0.5, 0), (1, 0.3)])
def test_the_count_limit_covers_when_the_data_are_nearly_all_signal(efficiency, leak):
    """An exact sum. Other events past the table count as its last column."""
    response, candidates = exact([[efficiency, leak], [1 - efficiency, 1 - leak]]), np.arange(10)
    limits = np.array([[bu.upper_limit(response, [n, others], 0).count for others in range(16)] for n in candidates])
    assert limits[-1].min() * efficiency > 7
    for total in (1, 3):
        for signal in np.arange(1, 7, 0.1) / efficiency:
            by_candidates = stats.poisson.pmf(candidates, efficiency * signal + leak * total)
            failing = (1 - efficiency) * signal + (1 - leak) * total
            by_others = np.diff(stats.poisson.cdf(np.arange(-1, 15), failing), append=1)
            assert by_candidates @ (limits < signal) @ by_others <= 0.05


def test_a_sampled_limit_allows_all_events_to_be_signal():
    limit = bu.upper_limit(SCORE_BINS, [75, 22, 3], 0, seed=1, precision=0.01)
    assert limit.count == pytest.approx(stats.gamma.ppf(0.95, 101))


def test_the_two_sided_interval_is_garwoods_for_a_perfect_classifier():
    ends = bu.signal_interval(exact(np.eye(2)), [6, 2], 0)
    assert ends == pytest.approx(stats.gamma.ppf([0.025, 0.975], [6, 7]), rel=QUADRATURE_ERROR)


def test_the_full_error_includes_the_noise_of_the_total():
    assert bu.rare_estimate(exact(np.eye(2)), [90, 10], 0).error == pytest.approx(math.sqrt(90))


@pytest.mark.parametrize("response", [HALF, SCORE_BINS])
def test_a_search_without_events(response):
    found = bu.search(response, np.zeros(len(response.outcomes)), 0, efficiency_uncertainty=0.1)
    assert (found.limit.count, found.expected.median) == pytest.approx((2.996, 2.996), abs=1e-3)
    assert (found.significance.p_value, found.interval.low) == (1, 0)
    assert found.to_dict()["limit"]["fraction"] is None
    assert "nan" not in repr(found)
    assert bu.plots.plot_limit(found).lines


@pytest.mark.parametrize("method", METHODS)
def test_a_deep_deficit_does_not_raise_a_limit(method):
    limits = [bu.upper_limit(LOOSE, [n, 10**5 - n], 0, method=method) for n in (0, 50_000, 71_677, 75_000, 79_641)]
    assert np.all(np.diff([limit.count for limit in limits]) > 0)
    assert "cannot describe" in limits[2].warnings[0]


def test_a_deep_deficit_does_not_raise_a_sampled_limit():
    none, half, usual = (
        bu.upper_limit(SCORE_BINS, [n, 30_000, 70_000 - n], 0, seed=1, precision=0.01) for n in (0, 22_000, 45_000)
    )
    assert none.count == pytest.approx(half.count, rel=SIGMAS * np.sqrt(2) * 0.01)
    assert half.count < usual.count
    assert "cannot describe" in half.warnings[0]


def test_the_cut_favours_the_signal_in_the_integral():
    """Brute force with ε ≥ b, on a test set so small that the condition matters."""
    grid = (np.arange(400) + 0.5) / 400
    efficiency, leak, fractions = grid[:, None], grid, np.linspace(0, 1, 201)
    prior = stats.beta.pdf(efficiency, 3, 3) * stats.beta.pdf(leak, 20, 21) * np.heaviside(efficiency - leak, 0.5)
    rates = (f * efficiency + (1 - f) * leak for f in fractions)
    cdf = integrate.cumulative_trapezoid([(prior * q**15 * (1 - q) ** 45).sum() for q in rates], initial=0)
    found = bu.upper_limit(counts([[3, 20], [2, 20]]), [15, 45], 0).fraction
    assert found == pytest.approx(np.interp(0.95, cdf / cdf[-1], fractions), rel=2e-3)  # the grid's own accuracy


def sizes(most):
    return st.floats(0.3, math.log10(most)).map(lambda power: int(10**power))


@st.composite
def searches(draw):
    """A cut that favours the signal, a number of events, and two numbers of candidates."""
    signals, backgrounds, events = draw(sizes(1e5)), draw(sizes(1e6)), draw(sizes(1e6))
    passing = [draw(st.integers(1, signals)), int(backgrounds * 10 ** draw(st.floats(-5, -0.2)))]
    assume(passing[0] / signals > passing[1] / backgrounds)
    shares = draw(st.lists(st.floats(0, 2), min_size=2, max_size=2))
    fewer, more = sorted(min(round(share * (3 + events * passing[1] / backgrounds)), events) for share in shares)
    return counts([passing, [signals - passing[0], backgrounds - passing[1]]]), events, fewer, more


def assert_no_higher(first, second):
    assert first.count <= second.count * (1 + QUADRATURE_ERROR)
    assert first.fraction <= second.fraction * (1 + QUADRATURE_ERROR)


@pytest.mark.parametrize("method", METHODS)
@given(searches())
def test_fewer_candidates_never_raise_a_limit(method, search):
    response, events, fewer, more = search
    assert_no_higher(*(bu.upper_limit(response, [n, events - n], 0, method=method) for n in (fewer, more)))


@pytest.mark.parametrize("method", METHODS)
@given(searches(), st.lists(st.floats(0.5, 0.9999), min_size=2, max_size=2))
def test_a_lower_level_never_raises_a_limit(method, search, levels):
    response, events, n, _ = search
    assert_no_higher(*(bu.upper_limit(response, [n, events - n], 0, level, method) for level in sorted(levels)))


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("systematic", ["background_uncertainty", "efficiency_uncertainty"])
@settings(max_examples=20)
@given(searches(), st.lists(st.floats(0, 0.5), min_size=2, max_size=2))
def test_a_smaller_systematic_never_raises_a_limit(method, systematic, search, errors):
    response, events, n, _ = search
    limits = (bu.upper_limit(response, [n, events - n], 0, method=method, **{systematic: e}) for e in sorted(errors))
    assert_no_higher(*limits)


def test_a_systematic_does_not_tighten_feldman_cousins():
    problem = counts([[8, 3], [2, 997]]), [3, 997], 0
    limits = [bu.upper_limit(*problem, 0.95, "feldman-cousins", background_uncertainty=e).count for e in (0, 0.05, 0.2)]
    assert limits == sorted(limits)


@pytest.mark.parametrize("method", METHODS)
def test_the_expected_limit_includes_the_efficiency_uncertainty(method):
    response, options = counts([[10_000, 20], [10_000, 199_980]]), {"method": method, "efficiency_uncertainty": 0.5}
    found = bu.search(response, [102, 999_898], 0, **options)
    # The background's candidates have a mean of 102.5, and a skew that puts their median one or two below it.
    assert bu.upper_limit(response, [100, 999_900], 0, **options).count <= found.expected.median <= found.limit.count
    assert bu.expected_limit(response, 10**6, 0, **options).median == found.expected.median


@pytest.mark.parametrize(("n", "level"), [(5, 0.99), (1, 0.68), (2, 0.9), (40, 0.95), (5, 0.9999)])
def test_the_shortest_interval_has_ends_of_equal_density(n, level):
    gamma = stats.gamma(n + 1)

    def high(low):
        return gamma.isf(1 - level - gamma.cdf(low))

    low = optimize.brentq(lambda x: gamma.pdf(x) - gamma.pdf(high(x)), 0, gamma.ppf(0.999 * (1 - level)))
    assert bu.poisson_interval(n, 0, level, "bayes") == pytest.approx((low, high(low)), abs=5e-4)


def test_the_highest_level_is_served():
    found = bu.upper_limit(PERFECT, [0, 10**6], 0, 0.9999)
    assert found.count == pytest.approx(-math.log(1e-4), rel=QUADRATURE_ERROR)
    with pytest.raises(bu.UnfoldError, match=r"to 0\.9999, not 0\.99999"):
        bu.upper_limit(PERFECT, [0, 10**6], 0, 0.99999)
