import json

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from references import binomial_slack, counts, exact
from scipy import integrate, optimize, special, stats

import bayes_unfold as bu
from bayes_unfold._support.gamma_sums import sigmas_above_zero
from bayes_unfold.limits import bin_likelihood
from bayes_unfold.limits.bins import Gammas
from studies import combined as study

METHODS = ["bayes", "cls", "profile", "feldman-cousins", "conservative"]
HALF = exact([[0.5, 0], [0.5, 1]])


def flux(channels, **options):
    return bu.combined_limit(channels, 0, **options).flux


def quantile_of(likelihood, top):
    grid = np.linspace(0, top, 4001)
    cdf = integrate.cumulative_trapezoid(likelihood(grid), grid, initial=0)
    return np.interp(0.95, cdf / cdf[-1], grid)


@given(
    st.lists(st.tuples(st.integers(0, 70), st.floats(1e-3, 1e3)), min_size=2, max_size=4),
    st.sampled_from(METHODS),
)
def test_channels_without_background_are_one_channel_with_the_summed_exposure(parts, method):
    apart = [bu.Channel(HALF, [n, 1000], exposure) for n, exposure in parts]
    candidates, exposure = np.sum(parts, axis=0)
    together = bu.Channel(HALF, [candidates, 1000 * len(parts)], exposure)
    assert flux(apart, method=method) == pytest.approx(flux([together], method=method), rel=1e-3)
    assert flux(apart) == pytest.approx(special.gammaincinv(candidates + 1, 0.95) / 0.5 / exposure, rel=1e-3)


def test_channels_with_no_events_need_no_efficiency():
    limit = bu.combined_limit([bu.Channel(HALF, [0, 0], 300), bu.Channel(HALF, [0, 0], 700)], 0)
    assert limit.flux == limit.expected.median == pytest.approx(-np.log(0.05) / 1000)
    assert np.isnan(limit.fraction)


@pytest.mark.parametrize("candidates", [(0, 0, 0), (3, 25, 1), (9, 20, 0), (0, 90, 6)])
def test_known_backgrounds_match_direct_integration(candidates):
    efficiencies, backgrounds, exposures = np.array([[0.5, 0.8, 0.3], [2.0, 30.0, 0.2], [300, 700, 500]])
    events = 1e9
    channels = [
        bu.Channel(exact([[e, b / events], [1 - e, 1 - b / events]]), [n, events], exposure)
        for n, e, b, exposure in zip(candidates, efficiencies, backgrounds, exposures, strict=True)
    ]

    def likelihood(grid):
        return stats.poisson.pmf(candidates, grid[:, None] * efficiencies * exposures + backgrounds).prod(1)

    assert flux(channels) == pytest.approx(quantile_of(likelihood, 0.3), rel=1e-3)


def test_measured_backgrounds_match_direct_integration():
    """Between the two usual priors on each leak, which differ by one test event; every rate is integrated."""
    rows = [(0.5, 100, 50_000, 20, 10_000, 300), (0.8, 240, 40_000, 130, 20_000, 700)]
    channels = [
        bu.Channel(counts([[1e7 * e, leaks], [1e7 - 1e7 * e, tested - leaks]]), [n, events - n], exposure)
        for e, leaks, tested, n, events, exposure in rows
    ]

    def likelihood(grid, pseudo_events):
        product = 1.0
        for e, leaks, tested, n, events, exposure in rows:
            leak = stats.beta.ppf((np.arange(400) + 0.5) / 400, leaks + pseudo_events, tested - leaks + 1)
            fraction = grid[:, None] * exposure / events
            product = product * stats.binom.pmf(n, events, fraction * e + (1 - fraction) * leak).mean(1)
        return product

    flat, cautious = (quantile_of(lambda grid, k=k: likelihood(grid, k), 0.2) for k in (1, 0))
    assert flat < flux(channels) < cautious < 1.02 * flat


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("uncertainty", [0, 0.2])
def test_one_tight_cut_agrees_with_its_own_integral(method, uncertainty):
    response, observed = counts([[10_000, 20], [10_000, 199_980]]), [110, 999_890]
    options = {"method": method, "background_uncertainty": uncertainty}
    alone = bu.upper_limit(response, observed, 0, **options).flux(1200).flux
    assert flux([bu.Channel(response, observed, 1200)], **options) == pytest.approx(alone, rel=2e-3)


@pytest.mark.parametrize("kind", ["background_uncertainty", "efficiency_uncertainty", "exposure_uncertainty"])
@pytest.mark.parametrize("method", ["bayes", "cls"])
def test_a_shared_uncertainty_enters_once_and_own_ones_average_out(kind, method):
    response, candidates = exact([[0.5, 0.005], [0.5, 0.995]]), [17, 25, 19, 30, 22]

    def apart(**own):
        return [bu.Channel(response, [n, 4000], 1, **own) for n in candidates]

    together = flux([bu.Channel(response, [sum(candidates), 20_000], 5)], method=method, **{kind: 0.2})
    assert flux(apart(), method=method, **{kind: 0.2}) == pytest.approx(together, rel=3e-3)
    assert flux(apart(**{kind: {"scale": 0.2}}), method=method) == pytest.approx(together, rel=3e-3)
    assert flux(apart(), method=method) < flux(apart(**{kind: 0.2}), method=method) < 0.95 * together


def test_a_shared_exposure_error_matches_direct_integration():
    channels = [bu.Channel(HALF, [1, 1000], 300), bu.Channel(HALF, [3, 1000], 700)]
    factors = np.exp(0.3 * stats.norm.ppf((np.arange(2000) + 0.5) / 2000))
    expected = quantile_of(lambda grid: stats.poisson.pmf(4, 500 * grid[:, None] * factors).mean(1), 0.3)
    assert flux(channels, exposure_uncertainty=0.3) == pytest.approx(expected, rel=3e-3)


def test_periods_that_share_a_test_set_do_not_count_it_twice():
    response = counts([[5000, 20], [5000, 1980]])
    together = bu.combined_limit([bu.Channel(response, [450, 39_550], 4)], 0)
    apart = bu.combined_limit([bu.Channel(response, [n, 10_000 - n], 1) for n in (100, 120, 110, 120)], 0)
    assert apart.flux == pytest.approx(together.flux, rel=0.01)
    assert apart.significance.z == pytest.approx(together.significance.z, abs=0.05)


@given(st.permutations(range(3)), st.floats(1e-20, 1e20), st.sampled_from(METHODS[:3]))
def test_order_and_unit_of_exposure_do_not_matter(order, unit, method):
    bins = counts([[700, 3, 0], [200, 40, 9], [80, 900, 300], [20, 1000, 1700]])
    parts = [(counts([[50, 3], [50, 997]]), [4, 996], 2), (bins, [1, 30, 600, 1200], 3), (HALF, [0, 2], 1)]
    plain = flux([bu.Channel(*part) for part in parts], method=method, background_uncertainty=0.1)
    changed = [bu.Channel(response, observed, exposure * unit) for response, observed, exposure in parts]
    assert flux([changed[i] for i in order], method=method, background_uncertainty=0.1) * unit == pytest.approx(
        plain, rel=1e-4
    )


@pytest.mark.parametrize(
    ("matrix", "observed"),
    [
        ([[500, 0], [500, 2000]], [15, 9985]),
        ([[10_000, 20], [10_000, 199_980]], [200, 999_800]),
        ([[800, 100], [200, 900]], [1600, 8400]),
        ([[90, 100], [10, 100]], [750, 250]),
    ],
)
def test_one_channels_significance_is_close_to_fishers(matrix, observed):
    fisher = stats.fisher_exact([observed, [matrix[0][1], matrix[1][1]]], alternative="greater").pvalue
    found = bu.combined_limit([bu.Channel(counts(matrix), observed, 1)], 0).significance
    assert 0.9 * stats.norm.isf(fisher) < found.z < 1.01 * stats.norm.isf(fisher)


def test_expected_bands_are_the_limits_at_the_backgrounds_quantiles():
    response = exact([[0.5, 4e-7], [0.5, 1 - 4e-7]])
    expected = bu.combined_limit([bu.Channel(response, [400, 1e9], 1) for _ in range(2)], 0, seed=1).expected
    found = [expected.band_95.low, expected.band_68.low, expected.median, expected.band_68.high, expected.band_95.high]
    for limit, probability in zip(found, stats.norm.cdf(np.arange(-2, 3)), strict=True):
        slack = binomial_slack(probability, expected.toys)
        ends = stats.poisson.ppf([probability - slack, probability + slack], 800)
        low, high = (bu.poisson_interval(int(n), 800, method="cls").high for n in ends)
        assert 0.999 * low <= limit <= 1.001 * high


@pytest.mark.parametrize("name", ["Ten bins, shared 20% on the background", "20 bins of one event, loose cut"])
def test_limits_cover(name):
    case, rng, toys = study.cases()[name], np.random.default_rng(1), 150
    truth = 1.2 * study.limit(case, study.draw_channels(case, 0, rng), "bayes").expected.median
    covered = [study.limit(case, study.draw_channels(case, truth, rng), "bayes").flux > truth for _ in range(toys)]
    assert np.mean(covered) > 0.95 - binomial_slack(0.95, toys)


@pytest.mark.parametrize("method", ["cls", "profile"])
def test_frequentist_limits_on_score_bins_are_valid_with_no_candidates(method):
    response = exact([[0.3, 0, 0], [0.2, 0, 0], [0.3, 0.6, 0.1], [0.2, 0.4, 0.9]])
    limit = bu.upper_limit(response, [0, 0, 300, 700], 0, method=method)
    assert -np.log(0.05) / 0.5 <= limit.count < 1.01 * -np.log(0.05) / 0.5
    assert bu.expected_limit(response, [0, 0, 300, 700], 0, method=method).median == pytest.approx(limit.count)


def test_profile_matches_a_direct_fit():
    sums, leaks, candidates, exposures = np.array([[4000, 9000], [60, 200], [40, 75], [1, 2]])
    channels = [
        bu.Channel(counts([[5e8, leak], [5e8, 1e8]]), [n, 1e8 * total / 1e4], exposure)
        for total, leak, n, exposure in zip(sums, leaks, candidates, exposures, strict=True)
    ]

    def deviance(signal):
        def of(logs):
            means = np.exp(logs)
            data = stats.poisson.logpmf(candidates, means * sums / 1e4 + 0.5 * signal * exposures)
            return -2 * (data + stats.poisson.logpmf(leaks, means)).sum()

        return optimize.minimize(of, np.log(leaks)).fun

    least = optimize.minimize_scalar(deviance, bounds=(0, 50)).fun
    end = optimize.brentq(lambda signal: deviance(signal) - least - stats.chi2.ppf(0.95, 1), 1, 200)
    assert flux(channels, method="profile") == pytest.approx(end, rel=2e-3)


@given(st.integers(0, 400), st.floats(0.1, 300), st.floats(0.3, 500), st.floats(0.1, 300), st.floats(0.3, 500))
def test_a_bins_likelihood_is_a_convolution_of_negative_binomials(n, s, s_shape, b, b_shape):
    k = np.arange(n + 1)
    terms = stats.nbinom.logpmf(k, s_shape, s_shape / (s_shape + s))
    terms += stats.nbinom.logpmf(n - k, b_shape, b_shape / (b_shape + b))
    parts = (Gammas(np.array([mean]), np.array([mean / shape])) for mean, shape in ((s, s_shape), (b, b_shape)))
    (found,) = bin_likelihood.log_marginal(np.ones(1), np.array([float(n)]), *parts, np.ones(1))
    assert found == pytest.approx(special.logsumexp(terms), abs=0.01)


@given(st.integers(1, 10**6), st.integers(1, 10**6), st.floats(-5, 5))
def test_a_difference_of_two_gammas_has_a_beta_tail(a, b, z):
    share = special.betaincinv(a, b, special.ndtr(z))
    assert sigmas_above_zero(np.array([1 - share, -share]), np.array([a, b], float)) == pytest.approx(-z, abs=0.05)


def test_a_result_shows_its_channels_and_their_faults():
    response = counts([[500, 100], [500, 9900]], classes=["γ", "p"])
    channels = [bu.Channel(response, [0, 10_000], 1, name="<north>"), bu.Channel(response, [3, 297], 1)]
    limit = bu.combined_limit(channels, "γ", seed=1)
    assert "Channel <north>: The response cannot describe" in limit.warnings[0]
    assert "&lt;north&gt;" in limit._repr_html_()
    assert json.loads(json.dumps(limit.to_dict()))["candidates"] == [0, 3]


def test_channels_that_disagree_are_flagged_but_an_empty_leak_cell_is_not():
    quiet = bu.Channel(counts([[500, 100], [500, 999_900]]), [1, 9999], 100)
    loud = bu.Channel(counts([[500, 101], [500, 999_899]]), [40, 9960], 1)
    assert "No one flux describes all channels" in bu.combined_limit([quiet, loud], 0).warnings[0]
    untested = bu.Channel(counts([[500, 0], [500, 1000]]), [15, 9985], 1)
    assert not any("No one flux" in text for text in bu.combined_limit([quiet, untested], 0).warnings)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: flux([]), "one or more Channel"),
        (lambda: flux(bu.Channel(HALF, [0, 1], 1)), "one or more Channel"),
        (lambda: bu.Channel([[1, 0], [0, 1]], [0, 1], 1), "must be a Response"),
        (lambda: bu.Channel(HALF, [0, 1], 0), "exposure must be"),
        (lambda: bu.Channel(HALF, [0, 1], 1, exposure_uncertainty={"a": 5}), r"exposure_uncertainty\['a'\]"),
        (lambda: flux([bu.Channel(HALF, [0, 1], 1, name="a")] * 2), "two channels are named 'a'"),
        (lambda: bu.combined_limit([bu.Channel(HALF, [0, 1], 1, name="a")], "photon"), "channel a: .*photon"),
        (lambda: flux([bu.Channel(counts([[3, 3], [7, 7]]), [0, 1], 1)]), "no candidates"),
        (
            lambda: flux([bu.Channel(counts([[5, 0], [4, 1], [1, 9]]), [0, 1, 9], 1)], method="feldman-cousins"),
            "one cut in each channel",
        ),
    ],
)
def test_bad_input(call, message):
    with pytest.raises(bu.UnfoldError, match=message):
        call()


def random_channel(rng):
    """Sparse or huge, weighted or not, with data that may be empty or contradict the response."""
    classes = rng.integers(2, 5)
    rates = rng.dirichlet(np.full(classes + rng.integers(0, 4), rng.choice([0.2, 1, 5])), classes)
    sums = rng.multinomial((10 ** rng.uniform(0.5, 9, classes)).astype(int), rates).astype(float)
    weights = rng.lognormal(0, rng.choice([0, 2]), sums.shape)
    response = bu.Response.from_counts(sums * weights, "true", variances=sums * weights**2, sampled="true")
    shares = rng.dirichlet(np.full(classes, 0.3)) @ rates if rng.random() < 0.8 else rates[0, ::-1]
    sizes = {kind: rng.choice([0, 0, 0.1, 1]) for kind in ("background_uncertainty", "exposure_uncertainty")}
    return bu.Channel(response, rng.poisson(shares * 10 ** rng.uniform(-1, 10)), 10 ** rng.uniform(-3, 3), **sizes)


@pytest.mark.filterwarnings("error")
@given(st.integers(0, 2**32), st.sampled_from(METHODS[:3]))
def test_any_channels_give_a_limit_that_rises_with_the_level(seed, method):
    rng = np.random.default_rng(seed)
    channels = [random_channel(rng) for _ in range(rng.integers(1, 5))]
    options = {"method": method, "background_uncertainty": rng.choice([0, 0.2])}
    try:
        limit = bu.combined_limit(channels, 0, seed=seed, **options)
    except bu.MethodError as error:
        assert "no candidates" in str(error)
        return
    assert 0 < flux(channels, level=0.68, **options) <= limit.flux * (1 + 1e-6) < np.inf
    assert 0 < limit.expected.band_95.low <= limit.expected.band_95.high < np.inf
    assert 0 <= limit.significance.p_value <= 1
