import numpy as np
import pandas as pd
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from references import SIGMAS, binomial_slack, counts, exact, two_class_quantiles
from scipy import optimize, stats

import bayes_unfold as bu

METHODS = ["bayes", "feldman-cousins", "profile", "cls", "conservative"]
NO_LEAK = counts([[500, 0], [500, 2000]])
SEARCH = counts([[10_000, 20], [10_000, 199_980]], classes=["photon", "p"]), [110, 999_890], "photon"
HADRONS = counts(
    [[5000, 6, 2, 0], [4000, 14_000, 4000, 500], [900, 5000, 12_000, 3500], [100, 994, 3998, 16_000]],
    classes=["photon", "p", "He", "Fe"],
)


def test_equations_4_to_7_by_hand():
    rates = {"false_positive_rate": 1e-4, "efficiency": 0.5}
    assert bu.expected_candidates(**rates, background=1e6, signal=20) == pytest.approx(110)
    assert bu.signal_count(110, **rates, background=1e6) == pytest.approx(20)
    assert bu.signal_count(110, **rates, total=1e6) == pytest.approx(10 / 0.4999)
    assert bu.background_error(**rates, background=1e6) == pytest.approx(20)
    assert bu.rare_estimate(*SEARCH, true_background=1e6).count == pytest.approx(20)


def test_the_full_error_is_the_inverse_error():
    estimate, inverse = bu.rare_estimate(*SEARCH), bu.invert(*SEARCH[:2])
    assert (estimate.count, estimate.error) == pytest.approx((inverse.counts[0], 1e6 * inverse.errors[0]))
    assert estimate.background_error == pytest.approx(20, rel=1e-4)
    by_hand = {"background": 20, "signal": 6.32, "background_test": 44.7, "signal_test": 0.1414}
    assert estimate.budget == pytest.approx(by_hand, rel=2e-3)


@pytest.mark.parametrize(
    ("matrix", "observed", "expected"),
    [
        ([[80, 10], [20, 990]], [0, 200], 0.0188),
        ([[90, 50], [10, 950]], [30, 970], 0.0102),
        ([[500, 0], [500, 2000]], [3, 9997], 1.31e-3),
    ],
)
def test_limits_under_flat_priors(matrix, observed, expected):
    assert float(f"{bu.upper_limit(counts(matrix), observed, 0, response_prior=1).fraction:.3g}") == expected


@pytest.mark.parametrize("prior", [0.5, 1, 5])
@pytest.mark.parametrize(("matrix", "observed"), [([[18, 6], [4, 30]], [21, 59]), ([[9, 0], [3, 45]], [2, 58])])
def test_the_default_limit_matches_brute_force(matrix, observed, prior):
    expected = two_class_quantiles(matrix, observed, 0.95, prior, pseudo=np.array([[0], [1]]))
    limit = bu.upper_limit(counts(matrix), observed, 0, prior=prior)
    assert limit.fraction == pytest.approx(expected, rel=2e-3)  # the grid's own accuracy
    assert limit.monte_carlo_error == 0


@pytest.mark.parametrize(
    ("n", "b", "level", "method", "expected"),
    [
        *((0, 0, level, m, value) for m in ("bayes", "cls") for level, value in [(0.9, 2.30), (0.95, 3.00)]),
        (0, 0, 0.9, "feldman-cousins", 2.44),
        (0, 0, 0.95, "feldman-cousins", 3.09),
        (0, 5, 0.9, "bayes", 2.30),
        (0, 5, 0.9, "cls", 2.30),
        (0, 5, 0.9, "feldman-cousins", 0.98),
    ],
)
def test_known_background(n, b, level, method, expected):
    assert bu.poisson_interval(n, b, level, method) == pytest.approx((0, expected), abs=0.01)


def test_no_scan_range_is_needed():
    assert bu.poisson_interval(40, 40, 0.9).high == pytest.approx(11.5, abs=0.05)
    assert bu.poisson_interval(10**6, 10**6, 0.9).high == pytest.approx(1645, rel=0.01)


@given(st.integers(0, 2000), st.floats(0.5, 1.5), st.sampled_from([0.68, 0.9, 0.99]))
def test_cls_meets_its_definition(n, ratio, level):
    b = ratio * n
    s = bu.poisson_interval(n, b, level, "cls").high
    assert stats.poisson.logcdf(n, s + b) - stats.poisson.logcdf(n, b) == pytest.approx(np.log(1 - level), abs=1e-3)


def test_cls_averages_over_the_test_set():
    def cdf(s):
        return stats.nbinom.pmf(np.arange(8), 6, 2 / 3) @ stats.poisson.cdf(7 - np.arange(8), s)

    expected = optimize.brentq(lambda s: cdf(s) / cdf(0) - 0.05, 0, 50)
    assert bu.on_off_interval(7, 6, 2, 0.95, "cls").high == pytest.approx(expected, rel=1e-5)


def test_the_profile_limit_meets_its_definition():
    def half_deviance(s, b, e):
        return -stats.poisson.logpmf([5, 10], [e * s + b, 2.5 * b]).sum() - stats.binom.logpmf(50, 100, e)

    high = bu.on_off_interval(5, 10, 2.5, 0.9, "profile-unbounded", efficiency=(50, 100)).high
    profiled = optimize.minimize(lambda x: half_deviance(high, *x), [4, 0.5], bounds=[(1, 9), (0.1, 0.9)]).fun
    assert 2 * (profiled - half_deviance(2, 4, 0.5)) == pytest.approx(stats.chi2.ppf(0.9, 1), abs=1e-4)


def test_flux_of_the_telescope_array():
    limit = bu.upper_limit(exact(np.eye(2)), [0, 10**6], 0, method="feldman-cousins")
    assert limit.flux(10_440).flux == pytest.approx(2.96e-4, abs=5e-7)


def test_efficiency_is_applied_once():
    limit = bu.upper_limit(exact([[0.5, 0], [0.5, 1]]), [0, 10**6], 0)
    assert limit.count == pytest.approx(2 * 2.996, rel=1e-3)
    assert limit.flux(100).flux == limit.flux(50, includes_efficiency=True).flux == limit.count / 100


def test_an_exposure_error_matches_direct_integration():
    limit, factors = bu.upper_limit(exact(np.eye(2)), [0, 10**6], 0), np.exp(0.3 * np.linspace(-8, 8, 999))
    weights = stats.norm.pdf(np.linspace(-8, 8, 999)) / factors
    expected = optimize.brentq(lambda s: weights @ np.exp(-s * factors) / weights.sum() - 0.05, 0, 50)
    assert limit.flux(1, exposure_uncertainty=0.3).flux == pytest.approx(expected, rel=2e-3)


@pytest.mark.parametrize("method", METHODS)
def test_no_method_takes_the_test_set_as_exact(method):
    small = counts([[10, 20], [10, 199_980]])
    limits = [bu.upper_limit(r, [110, 999_890], 0, method=method).count for r in (small, exact(small.matrix))]
    assert limits[0] > 1.2 * limits[1]


@pytest.mark.parametrize("method", METHODS[:4])
@pytest.mark.parametrize("systematic", ["background_uncertainty", "efficiency_uncertainty"])
def test_systematics_loosen_a_limit(method, systematic):
    plain, loosened = (bu.upper_limit(*SEARCH, method=method, **{systematic: size}).count for size in (0, 0.3))
    assert loosened > 1.05 * plain


def test_a_background_error_adds_in_quadrature():
    limit = bu.upper_limit(exact([[1, 0.01], [0, 0.99]]), [10**6, 99 * 10**6], 0, background_uncertainty=0.001)
    assert limit.count == pytest.approx(1.96 * np.hypot(1000, 995) / 0.99, rel=0.005)


@pytest.mark.parametrize(("background", "tau"), [(0, 0.1), (3, 0.1), (10, 0.1), (3, 1)])
def test_the_default_limit_covers(background, tau):
    """An exact sum over data and test background, for every signal up to 20. The efficiency is known."""
    signals, candidates = np.arange(1, 20, 0.1), np.arange(30 + 4 * background)
    most = int(stats.poisson.isf(1e-4, tau * background)) if background else 0
    missed = stats.poisson.sf(most, tau * background)  # counted as misses
    for passing in range(most + 1):
        leak = passing / (tau * 1e8)
        response = bu.Response.from_probabilities([[1, 0], [leak, 1 - leak]], "true", [np.inf, tau * 1e8])
        limits = np.array([bu.upper_limit(response, [n, 10**8 - n], 0).count for n in candidates])
        assert limits[-1] > signals[-1]
        chances = stats.poisson.pmf(candidates, signals[:, None] + background) * (limits < signals[:, None])
        missed = missed + stats.poisson.pmf(passing, tau * background) * chances.sum(1)
    assert missed.max() <= 0.05


def test_no_passing_background_suggests_no_discovery():
    found = bu.search(NO_LEAK, [15, 9985], 0, seed=1)
    assert found.significance.p_value == pytest.approx(0.065, abs=5e-4)
    assert found.interval.low == found.posterior_counts["expected"].low == found.posterior_counts["realised"].low == 0
    assert "too few events" in repr(found.details())
    assert not found.trustworthy


def test_a_search_prints_its_answer_and_warnings_and_keeps_the_rest_for_details():
    found = bu.search(NO_LEAK, [15, 9985], 0, seed=1)
    brief, details = (" ".join(repr(shown).split()) for shown in (found, found.details()))
    for text in (brief, details):
        assert f"limit on the expected count {found.limit.count:.4g} " in text
        assert all(warning in text for warning in found.warnings)
        assert "Eq. 6 is the plain estimate" in text  # a warning names it
    assert "feldman-cousins" in details
    assert "feldman-cousins" not in brief
    assert "Eq." not in repr(bu.search(*SEARCH, seed=1))
    with pytest.raises(bu.UnfoldError, match="flux must be a FluxLimit"):
        found.summary(1200)


@given(st.integers(1, 60), st.integers(0, 60), st.integers(100, 10**5))
def test_significance_is_fishers_test(n, passing, tested):
    found = bu.significance(counts([[95, passing], [5, tested]]), [n, 5000], 0)
    assert found.p_value == pytest.approx(stats.fisher_exact([[n, 5000], [passing, tested]], "greater").pvalue)


@given(arrays(int, 6, elements=st.sampled_from([0, 0, 1, 3, 40, 10**4, 10**10])))
@pytest.mark.filterwarnings("error::RuntimeWarning")
def test_any_counts_give_a_limit_and_an_interval(values):
    matrix, observed = values[:4].reshape(2, 2), values[4:]
    assume(matrix.any(0).all() and observed.any())
    low, high = bu.signal_interval(counts(matrix), observed, 0)
    assert 0 <= low < high <= stats.gamma.isf(1e-5, observed.sum() + 1)
    assert 0 < bu.upper_limit(counts(matrix), observed, 0).fraction <= 1


def test_a_clear_excess_is_found():
    low, high = bu.signal_interval(SEARCH[0], [400, 999_600], "photon")
    rng, draws = np.random.default_rng(1), 10**5
    for end, candidates, passing, tail in [(low, 400, 21, 0.025), (high, 401, 20, 0.975)]:
        signal = (rng.gamma(candidates, size=draws) - 5 * rng.gamma(passing, size=draws)) / rng.beta(1e4, 1e4, draws)
        assert (signal < end).mean() == pytest.approx(tail, abs=binomial_slack(tail, draws))


@pytest.mark.parametrize("method", METHODS)
def test_expected_bands_hold_their_share_of_limits(method):
    response, toys = exact([[0.5, 1e-4], [0.5, 1 - 1e-4]]), 20_000
    bands = bu.expected_limit(response, 10**6, 0, method=method)
    candidates = np.random.default_rng(2).binomial(10**6, 1e-4, toys)
    limit = {n: bu.upper_limit(response, [n, 10**6 - n], 0, method=method).count for n in set(candidates.tolist())}
    limits = np.array([limit[n] for n in candidates])
    for end, p in zip([*bands.band_95, bands.median, *bands.band_68], stats.norm.cdf([-2, 2, 0, -1, 1]), strict=True):
        assert (limits < end).mean() - binomial_slack(p, toys) < p < (limits <= end).mean() + binomial_slack(p, toys)


def test_several_backgrounds_give_a_stable_limit():
    first, second = (bu.upper_limit(HADRONS, [3, 4500, 3500, 2000], "photon", seed=seed) for seed in (1, 2))
    assert first.monte_carlo_error <= 0.0012
    assert first.count == pytest.approx(second.count, rel=SIGMAS * np.sqrt(2) * 0.0012)


def test_empty_backgrounds_do_not_add_up_to_a_leak():
    response = counts([[500, 0, 0, 0], [500, 800, 100, 0], [0, 200, 800, 200], [0, 0, 100, 800]])
    limit = bu.upper_limit(response, [4, 30_000, 40_000, 30_000], 0, seed=3, precision=0.005)
    assert limit.count == pytest.approx(2 * stats.gamma.ppf(0.95, 5), rel=SIGMAS * 0.005 + 0.005)  # and the efficiency


def test_a_method_that_cannot_serve_names_one_that_can():
    with pytest.raises(bu.MethodError, match="use bayes"):
        bu.upper_limit(HADRONS, [3, 4500, 3500, 2000], "photon", method="feldman-cousins")


def test_every_kascade_cut(data):
    for row in pd.read_csv(data / "kascade" / "photon_cuts.csv").itertuples():
        passing, sizes = np.array([row.gamma_pass, row.proton_pass]), np.array([row.n_gamma, row.n_proton])
        response, background = counts([passing, sizes - passing]), 10**5 * row.proton_pass // row.n_proton
        for method in METHODS:
            none, usual, excess = (
                bu.upper_limit(response, [n, 10**5 - n], 0, method=method)
                for n in (0, background + 1, background + 3000)
            )
            assert 0 < none.count < usual.count < excess.count
            assert excess.fraction <= 1
            assert excess.count > 3000
            if row.proton_pass >= 20:  # no candidates then contradict the response
                assert "cannot describe" in none.warnings[0]


@pytest.mark.parametrize("method", METHODS)
def test_a_billion_events(method):
    limit = bu.upper_limit(counts([[10**5, 0], [10**5, 10**10]]), [5, 10**9 - 5], 0, method=method)
    assert 1e-8 < limit.fraction < 2.5e-8
