"""Limits beyond one cut, which average conditional distributions, against integrals and against counted draws."""

import functools

import numpy as np
import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from references import SIGMAS, binomial_slack, counts, exact
from scipy import integrate, special, stats

import bayes_unfold as bu
from bayes_unfold.limits import bayesian, conditional, ranked_toys
from bayes_unfold.limits.combination import BANDS
from bayes_unfold.limits.curve import Curve
from bayes_unfold.limits.scale_likelihood import ScaleModel
from bayes_unfold.limits.search_data import SearchData
from bayes_unfold.samplers.target import Target

SPARSE = np.array([[900, 0], [600, 2], [400, 30], [100, 3000]])
GRID_ERROR = 2e-4


@pytest.fixture
def averaged_only(monkeypatch):
    monkeypatch.setattr(bayesian, "_by_counting", lambda *_: pytest.fail("the limit fell back to counting draws"))


@pytest.mark.parametrize("n", [0, 4, 30, 31, 400])
@pytest.mark.parametrize("shapes", [(0.3, 2.0), (5.0, 5.0), (6.0, 300.0)])
def test_an_outcome_is_a_sum_of_negative_binomials(n, shapes):
    """The other outcome has no data, and so adds the probability of none."""
    shape = np.array([[50, *shapes], [50, 1e3, 1e3]])
    target = Target(shape, np.ones((2, 3)), np.array([n, 0.0]), prior=np.full(3, 1e-9))
    sigmas = np.array([0.5, 0.3]) * (n + 1) / shapes
    model = ScaleModel.of(target, 0, fractions=np.array([0, *sigmas * 1e3]) / (n + 1))
    signals, k = np.array([0.01, 0.2, 0.6]) * (n + 1), np.arange(n + 1)
    scales = np.array([[[signal, *sigmas] for signal in signals]])
    found = model.log_likelihood(scales, cells=np.array([[[1.0, 0, 0], [0, 0, 0]]]))[0]

    background = functools.reduce(np.convolve, stats.nbinom.pmf(k, np.c_[[*shapes]], 1 / (1 + sigmas[:, None])))
    expected = np.log(stats.poisson.pmf(n - k, signals[:, None]) @ background[: n + 1])
    assert found + 1e3 * np.log1p(sigmas).sum() == pytest.approx(expected, abs=1e-3)


@pytest.mark.parametrize("prior", [0.5, 1, 4])
@pytest.mark.usefixtures("averaged_only")
def test_score_bins_match_a_sum_over_the_signal_events(prior):
    """Given which events are signal, the cells integrate to Dirichlet-multinomials, and the fraction is Beta."""
    observed, shapes = np.array([1, 3, 6, 40]), SPARSE + 0.5
    signal = np.indices(observed + 1).reshape(4, -1).T
    total, rest = signal.sum(1), observed.sum() - signal.sum(1)
    logs = special.betaln(total + prior, rest + 1) - special.gammaln(total + 1) - special.gammaln(rest + 1)
    logs += stats.dirichlet_multinomial.logpmf(signal, shapes[:, 0], total)
    logs += stats.dirichlet_multinomial.logpmf(observed - signal, shapes[:, 1], rest)
    chances, k = np.bincount(total, special.softmax(logs)), np.arange(observed.sum() + 1)

    limit = bu.upper_limit(counts(SPARSE), observed, 0, prior=[prior, 1], response_prior=0.5, seed=1)
    assert 0 < limit.monte_carlo_error <= bayesian.PRECISION
    ends = 1 + np.array([[-1], [1]]) * (SIGMAS * limit.monte_carlo_error + GRID_ERROR)
    for cdf in stats.gamma.cdf(limit.count * ends, k + prior), stats.beta.cdf(limit.fraction * ends, k + prior, 51 - k):
        below, above = cdf @ chances
        assert below < 0.95 < above


@pytest.mark.parametrize("level", [0.1, 0.95, 0.99])
@pytest.mark.usefixtures("averaged_only")
def test_an_exact_response_matches_direct_integration(level):
    q, observed = SPARSE / SPARSE.sum(0), np.array([0, 700, 9800, 10**6])
    signal, background = np.linspace(0, 60, 3001), np.linspace(1.003e6, 1.018e6, 61)
    logs = stats.poisson.logpmf(observed, signal[:, None, None] * q[:, 0] + background[:, None] * q[:, 1]).sum(-1)
    cdf = integrate.cumulative_trapezoid(np.exp(logs - logs.max()).sum(1), initial=0)
    limit = bu.upper_limit(exact(q), observed, 0, level, prior=1, seed=1)
    expected = np.interp(level, cdf / cdf[-1], signal)
    assert limit.count == pytest.approx(expected, rel=SIGMAS * limit.monte_carlo_error + GRID_ERROR)


@settings(max_examples=8)
@given(
    arrays(int, (3, 3), elements=st.sampled_from([0, 1, 3, 40, 900]), fill=st.nothing()),
    arrays(int, 3, elements=st.sampled_from([0, 2, 40, 3000]), fill=st.nothing()),
    st.sampled_from([1, 6]),
)
@pytest.mark.filterwarnings("error::RuntimeWarning")
def test_any_problem_agrees_with_counted_draws(leaks, background, heaviest):
    matrix = leaks + 1000 * np.eye(3)
    observed = np.rint(matrix / matrix.sum(0) @ background)
    assume(observed.any())
    response = counts(matrix, variances=matrix * np.geomspace(heaviest, 1, 3)[:, None])
    averaged, counted = (
        bu.upper_limit(response, observed, 0, engine=e, seed=2, precision=0.01) for e in ("auto", "fast")
    )
    error = np.hypot(averaged.monte_carlo_error, counted.monte_carlo_error)
    assert (averaged.count, averaged.fraction) == pytest.approx((counted.count, counted.fraction), rel=SIGMAS * error)


@pytest.mark.usefixtures("averaged_only")
def test_the_stated_error_is_the_scatter_between_seeds():
    response, seeds = counts(SPARSE // [10, 1]), 20
    limits = [bu.upper_limit(response, [0, 3, 50, 5000], 0, seed=seed, precision=0.02) for seed in range(seeds)]
    logs, errors = np.log([limit.count for limit in limits]), np.array([limit.monte_carlo_error for limit in limits])
    low, high = stats.chi2.ppf(stats.norm.cdf([-SIGMAS, SIGMAS]), seeds - 1)
    assert low < (((logs - logs.mean()) / errors) ** 2).sum() < high


def test_a_likelihood_that_the_nodes_cannot_follow_is_sampled(monkeypatch):
    """One test event leaves the background free, up to a sharp edge at the number of candidates."""
    monkeypatch.setattr(conditional, "_NODE_COUNTS", (5, 9))
    problem = counts([[500, 1], [400, 900], [100, 9000]]), [900, 900_000, 9_000_000], 0
    first, second = (bu.upper_limit(*problem, engine=engine, seed=1, precision=0.003) for engine in ("auto", "fast"))
    assert first.count == second.count


@pytest.mark.parametrize(("signal", "total"), [(1, 12), (3, 40), (200, 1000), (0.5, 10**9)])
def test_a_gamma_count_comes_from_a_beta_fraction(signal, total):
    fraction = Curve.of_gamma(signal).fraction_of_gamma(total, 0.95, tolerance=5e-5)
    assert fraction.quantile(0.95) == pytest.approx(stats.beta.ppf(0.95, signal, total - signal), rel=GRID_ERROR)


def test_a_fraction_near_one_is_not_read_from_the_count():
    assert Curve.of_gamma(95).fraction_of_gamma(100, 0.95, tolerance=5e-5) is None


@pytest.mark.parametrize("is_ranked_well", [True, False])
def test_bands_are_quantiles_whether_or_not_the_ranking_works(is_ranked_well):
    """The stand-in for a limit follows the candidates, or else an outcome that says nothing of the signal."""
    q = np.array([[1, 0.01], [0, 0.29], [0, 0.7]])
    data, outcome, asked = SearchData.of(exact(q), 10**6 * q[:, 1], 0), 0 if is_ranked_well else 1, []

    def limit(observed, number):
        asked.append(number)
        return observed[outcome]

    bands = ranked_toys.bands(data, bayesian.BayesSettings.of(data, seed=1, precision=5e-4), limit)
    found = stats.binom.cdf(bands, 10**6, q[outcome, 1])
    np.testing.assert_array_less(np.abs(found - BANDS), binomial_slack(BANDS, ranked_toys.TOYS / 2))
    assert (len(asked) == 10) == is_ranked_well
