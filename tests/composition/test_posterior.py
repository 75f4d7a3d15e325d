import arviz as az
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from references import (
    SIGMAS,
    assert_quantiles,
    binomial_slack,
    counts,
    exact,
    mean_error,
    two_class_quantiles,
)
from scipy import interpolate, stats

import bayes_unfold as bu
from bayes_unfold._support import intervals
from bayes_unfold.composition import default_interval
from bayes_unfold.composition.allowance import PriorFree, for_fractions
from bayes_unfold.samplers.target import Draws
from bayes_unfold.validation import methods
from bayes_unfold.validation.toys import Toys
from benchmarks.shapes import scattered, simulate

TAILS = [0.025, 0.5, 0.975]
MASSES = counts([[700, 200, 20], [250, 500, 130], [50, 100, 450]], classes=["p", "He", "Fe"]), [4190, 3437, 2373]
HALF_ABSENT = [5, 3, 2, 1, 1, 0, 0, 0, 0, 0]
WEAK = simulate(scattered(10, 0.5, 4), HALF_ABSENT, 200, 50_000, 0)


@pytest.fixture(scope="module")
def posterior():
    return bu.unfold(*MASSES, seed=1)


@pytest.fixture(scope="module")
def pulled():
    """Five of ten classes are absent, and the prior lends them events of the others."""
    return bu.unfold(counts(WEAK[0]), WEAK[1], seed=1)


def flat(matrix, observed, **options):
    return bu.unfold(counts(matrix), observed, prior=1, response_prior=1, seed=2, min_ess=20_000, **options)


def test_no_separation_is_left_to_the_prior():
    result = flat([[30, 30], [70, 70]], [300, 700])
    assert_quantiles(result.draws[..., 0], [0.030, 0.970], [0.025, 0.975])
    assert result.prior_dominated.all()
    assert "prior, more than the data" in repr(result)


def test_classes_that_cannot_be_separated_may_have_any_share():
    result = bu.unfold(counts([[30, 30], [70, 70]]), [300, 700], seed=2)
    np.testing.assert_array_equal(result.interval(), [[0, 0], [1, 1]])


def test_santa_clara():
    matrix, observed = [[103, 2], [19, 399]], [50, 3280]
    quantiles = two_class_quantiles(matrix, observed, TAILS, top=0.05)
    np.testing.assert_allclose(quantiles, [0.0013, 0.0106, 0.0189], atol=1e-4)
    assert_quantiles(flat(matrix, observed).draws[..., 0], quantiles, TAILS)


def test_a_perfect_classifier_gives_the_dirichlet():
    result = bu.unfold(exact(np.eye(3)), [0, 4, 30], seed=3, min_ess=10_000)
    for b, n in enumerate([0, 4, 30]):
        assert_quantiles(result.draws[..., b], stats.beta.ppf(TAILS, n + 1, 36 - n), TAILS)
    assert (result.realised_counts == [0, 4, 30]).all()


@pytest.mark.filterwarnings("error::RuntimeWarning")
@pytest.mark.parametrize("prior", [2.5, 5, 100, 1000])
def test_a_prior_that_outweighs_the_test_set(prior):
    matrix, observed, rng = np.array([[2, 0, 1], [0, 0, 0], [0, 1, 2]]), [40, 0, 60], np.random.default_rng(0)
    f = rng.dirichlet([prior] * 3, 400_000)
    folded = sum(f[:, [b]] * rng.dirichlet(matrix[:, b] + 1 / 6, len(f)) for b in range(3))
    weights = folded[:, 0] ** 40 * folded[:, 2] ** 60
    weights /= weights.sum()
    expected = weights @ f
    if prior == 5:
        np.testing.assert_allclose(expected, [0.31, 0.35, 0.34], atol=0.01)
    result = bu.unfold(counts(matrix), observed, "fast", prior, 1 / 6, seed=4, min_ess=10_000)
    error = np.hypot(mean_error(result.draws), np.sqrt(weights**2 @ (f - expected) ** 2))
    np.testing.assert_array_less(np.abs(result.mean - expected), SIGMAS * error)


def test_a_thin_prior_converges_though_a_fraction_rounds_to_one():
    result = bu.unfold(exact(np.eye(2)), [0, 50], "fast", prior=0.05, seed=5)
    assert_quantiles(result.draws[..., 0], stats.beta.ppf([0.5, 0.9], 0.05, 50.05), [0.5, 0.9])


def test_tiny_pseudo_counts_stay_finite():
    result = bu.unfold(counts([[500, 0], [500, 2000]]), [3, 9997], response_prior=0.001, seed=5)
    assert np.isfinite(result.draws).all() and np.isfinite(result.response_draws).all()


@pytest.mark.parametrize("n", [3, 15])
def test_no_passing_background_is_no_discovery(n):
    result = bu.compare(counts([[500, 0], [500, 2000]]), [n, 10_000 - n], seed=6)
    assert result.posterior.interval().low[0] == 0
    assert "not established" in repr(result)
    assert result.posterior.presence_p[0] == pytest.approx(stats.hypergeom.sf(n - 1, 12_000, n, 10_000))


@pytest.mark.parametrize("leak", [0, 1e-4, 1e-3, 1e-2])
def test_an_absent_class_is_seldom_established(leak):
    from bayes_unfold.composition.presence import p_values

    toys, q = 1000, np.array([[0.8 - leak, 0.2, 0.1], [0.2, 0.8 - leak, 0.1], [leak, leak, 0.8]])
    p = [p_values(counts(c).cells, n)[2] for c, n in (simulate(q, [3, 2, 0], 500, 20_000, s) for s in range(toys))]
    assert np.mean(np.less(p, 0.025)) < 0.025 + binomial_slack(0.025, toys)


def test_coverage_with_ten_classes():
    toys, response = 150, bu.Response.from_probabilities(scattered(10, 0.9, 3), "predicted", 200)
    found = bu.validate(response, np.linspace(1, 3, 10), 50_000, toys, seed=7, methods="posterior", level=0.9)
    assert found.coverage("posterior").min() > 0.9 - binomial_slack(0.9, toys)
    assert found.coverage("posterior").mean() > 0.83


def test_coverage_with_many_weak_classes():
    """The prior lends events to absent classes, so the plain interval's upper ends fall short for present ones."""
    toys, response = 50, bu.Response.from_probabilities(scattered(10, 0.5, 4), "predicted", 200)
    found = bu.validate(response, HALF_ABSENT, 50_000, toys, seed=7, methods="posterior", level=0.9)
    report, truth = found.record("posterior").report, found.setup.model.composition
    default, plain = (report.posterior_interval(0.9, plain=plain) for plain in (False, True))
    assert np.mean(default.high[:, :5] < truth[:5]) < 0.05 + binomial_slack(0.05, 5 * toys)
    assert np.sum(default.high < truth) < np.sum(plain.high < truth)
    assert found.coverage("posterior").min() > 0.9 - binomial_slack(0.9, toys)
    assert 1 < found["posterior"].width.sum() / (plain.high - plain.low).mean(0).sum() < 1.4


@pytest.mark.parametrize(
    ("fitted", "error", "ends"),
    [
        (0.5009, 0.0104, [-1.96, 1.96]),  # both within tolerance
        (0.505, 0.01, [-1.3 * 1.96, 1.3 * 1.96 + 0.5]),
        (0.4985, 0.01, [-1.15 * 1.96 - 0.075, 1.15 * 1.96]),  # halfway up the ramp
        (0.5, 0.05, [-1.3 * 1.96, 1.3 * 1.96]),
        (0.5, np.nan, [-1.3 * 1.96, 1.3 * 1.96]),
    ],
)
def test_the_allowance_by_hand(fitted, error, ends):
    """A Gaussian posterior of 0.5 ± 0.01; `ends` are in its deviations."""
    first = stats.norm.ppf((np.arange(20_000) + 0.5) / 20_000, 0.5, 0.01)
    draws = np.column_stack([first, 1 - first])
    allowance = for_fractions(draws, PriorFree(np.array([fitted, 1 - fitted]), error**2 * np.array([[1, -1], [-1, 1]])))
    low, high = default_interval.composition_interval(intervals.equal_tailed(draws, 0.95), allowance, np.zeros(2), 0.95)
    np.testing.assert_allclose([low[0], high[0]], 0.5 + 0.01 * np.array(ends), atol=2e-5)
    assert (low[1], high[1]) == pytest.approx((1 - high[0], 1 - low[0]))


@given(st.floats(0.01, 0.99), st.floats(0.01, 0.99))
def test_default_intervals_are_nested_and_hold_the_credible_one(pulled, first, second):
    lower, higher = sorted([first, second])
    inner, outer, central = pulled.interval(lower), pulled.interval(higher), pulled.interval(lower, "equal-tailed")
    assert (
        np.diff([np.zeros(10), outer.low, inner.low, *central, inner.high, outer.high, np.ones(10)], axis=0) >= 0
    ).all()
    np.testing.assert_array_equal(inner.low > 0, pulled.established(lower))


@pytest.mark.parametrize("chosen", [{"prior": 0.3}, {"response_prior": 0.05}])
def test_a_chosen_prior_gives_the_plain_interval(pulled, chosen):
    """Even one that equals the default."""
    result = bu.unfold(counts(WEAK[0]), WEAK[1], seed=1, **chosen)
    np.testing.assert_array_equal(result.draws, pulled.draws)
    central = result.interval(0.9, "equal-tailed")
    np.testing.assert_array_equal(result.interval(0.9), [central.low * result.established(0.9), central.high])
    assert result.derive(lambda f: f[..., 0]).interval(0.9) == (central.low[0], central.high[0])
    assert pulled.interval(0.9).high[0] > central.high[0]
    assert "is extended" in " ".join(pulled.notes()) and "is extended" not in " ".join(result.notes())


def test_derived_intervals_make_the_same_allowance(pulled):
    for result in (pulled, pulled.before_selection(np.linspace(0.3, 0.9, 10), 0.01)):
        low, high = result.interval(0.9)
        assert high[0] > result.interval(0.9, "equal-tailed").high[0]
        assert result.derive(lambda f: f[..., 0]).interval(0.9) == pytest.approx((low[0], high[0]))
        others = result.derive(lambda f: 100 * f[..., 1:].sum(-1)).interval(0.9)
        assert others == pytest.approx((100 * (1 - high[0]), 100 * (1 - low[0])))
    np.testing.assert_allclose(pulled.before_selection(0.5).interval(), pulled.interval())


def test_derived_intervals_stay_in_range():
    result = bu.unfold(exact(np.eye(3), classes=["p", "He", "Fe"]), [500, 0, 0], seed=1)
    assert result.mean_log_mass().interval().low == pytest.approx(0, abs=1e-12)
    assert result.derive(lambda f: f[..., 1] / f[..., 0]).interval().low >= 0
    assert result.derive(lambda f: np.ones(f.shape[:2])).interval() == (1, 1)
    table = interpolate.interp1d([0.5, 1], [0, 1])  # which raises for a pure composition of another class
    assert 0 < result.derive(lambda f: table(f[..., 0])).interval().high <= 1


@pytest.mark.parametrize("level", [0.3, 0.68, 0.9, 0.99])
def test_validation_judges_the_interval_that_users_get(pulled, level, monkeypatch):
    monkeypatch.setattr(methods, "sample", lambda *_, **__: (Draws(pulled.draws, None), None))
    setup = bu.validate(pulled.response, HALF_ABSENT, 50_000).setup
    report = methods.available(setup)["posterior"].run(setup, Toys(pulled.response.cells, pulled.observed), 0)
    # The table is interpolated, so it may differ by as much as the quantile's own Monte Carlo error.
    tail = (1 - level) / 2
    error = np.sqrt(tail * (1 - tail) / 1000) / stats.norm.pdf(stats.norm.ppf(tail)) * pulled.sd
    for judged, given_to_users in zip(report.posterior_interval(level), pulled.interval(level), strict=True):
        np.testing.assert_array_less(np.abs(judged - given_to_users), 2 * error)


def test_expected_counts_include_the_noise_of_the_total():
    result = bu.unfold(counts([[98_000, 2000], [2000, 98_000]]), [90, 10], seed=11, min_ess=20_000)
    # By hand: the variance of (0.98 n₀ − 0.02 n₁) / 0.96 for independent Poisson counts.
    assert result.expected_counts[..., 0].std() == pytest.approx(9.75, rel=SIGMAS / np.sqrt(2 * 20_000))
    np.testing.assert_array_equal(result.to_arviz()["posterior"]["expected_counts"], result.expected_counts)


def test_a_perfect_classifier_gives_gamma_counts():
    result = bu.unfold(exact(np.eye(3)), [0, 4, 30], prior=[1, 0.5, 2], seed=12, min_ess=10_000)
    for b, shape in enumerate([1, 4.5, 32]):
        assert_quantiles(result.expected_counts[..., b], stats.gamma.ppf(TAILS, shape), TAILS)


def test_expected_counts_cover_with_poisson_totals():
    toys, truth, rng = 150, np.array([90, 10]), np.random.default_rng(13)
    q, hits = np.array([[0.98, 0.02], [0.02, 0.98]]), []
    for seed in range(toys):
        result = bu.unfold(counts(rng.multinomial(100_000, q.T).T), rng.poisson(q @ truth), seed=seed, min_ess=400)
        low, high = np.quantile(result.expected_counts, [0.025, 0.975], axis=(0, 1))
        hits.append((low <= truth) & (truth <= high))
    assert np.mean(hits, axis=0).min() > 0.95 - binomial_slack(0.95, toys)


def test_a_seed_reproduces_a_run(posterior):
    np.testing.assert_array_equal(bu.unfold(*MASSES, seed=1).draws, posterior.draws)
    np.testing.assert_array_equal(bu.unfold(*MASSES, seed=1).expected_counts, posterior.expected_counts)
    fresh = bu.unfold(*MASSES)
    np.testing.assert_array_equal(bu.unfold(*MASSES, seed=fresh.seed).draws, fresh.draws)
    assert fresh.draws[0, 0, 0] != posterior.draws[0, 0, 0]


def test_the_pull_of_the_prior_by_hand():
    """For a Dirichlet, the mean's derivative along the prior is known."""
    result = bu.unfold(exact(np.eye(3)), [0, 4, 30], seed=10, min_ess=20_000)
    np.testing.assert_allclose(result.prior_pull, (1 - 3 * np.array([1, 5, 31]) / 37) / 37 / result.sd, atol=0.05)
    assert "Doubling the first would move 2 by about 0.7 deviations" in " ".join(result.notes())


def test_interval_kinds(posterior):
    draws = posterior.draws.reshape(-1, 3)
    central, shortest = posterior.interval(0.9, "equal-tailed"), posterior.interval(0.9, kind="shortest")
    for low, high in (central, shortest):
        np.testing.assert_allclose(((low <= draws) & (draws <= high)).mean(0), 0.9, atol=3 / len(draws))
    np.testing.assert_allclose((draws < central.low).mean(0), 0.05, atol=2 / len(draws))
    np.testing.assert_array_equal(posterior.interval(0.9), central)
    with pytest.raises(bu.UnfoldError, match="too few"):
        posterior.interval(0.99999)


def test_derived_quantities(posterior):
    assert posterior.mean_log_mass().mean == pytest.approx(posterior.mean @ np.log([1, 4, 56]))
    assert posterior.derive(lambda f: f[..., 1] + f[..., 2]).sd == pytest.approx(posterior.sd[0])
    assert (posterior.realised_counts.sum(-1) == 10_000).all()
    assert posterior.summary().loc["He", "mean"] == posterior.mean[1]
    assert posterior.correlation[0, 1] < -0.5


def test_selection_agrees_with_the_closed_form(posterior):
    selection = [0.9, 0.6, 0.3], [0.01, 0.02, 0.02]
    sampled, closed = posterior.before_selection(*selection), bu.invert(*MASSES).before_selection(*selection)
    np.testing.assert_array_less(np.abs(sampled.mean - closed.fractions), 0.2 * closed.errors)
    np.testing.assert_allclose(sampled.sd, closed.errors, rtol=SIGMAS / np.sqrt(2 * 1000))


def test_arviz_reads_the_tree(posterior):
    tree = posterior.to_arviz()
    np.testing.assert_allclose(az.summary(tree, var_names="fractions", round_to="none")["mean"], posterior.mean)
    assert az.plot_dist(tree, var_names="fractions").viz["plot"]["fractions"].size == 3
    assert az.plot_ppc_interval(tree).viz["figure"].item().axes
    replicas = tree["posterior_predictive"]["observed"]
    np.testing.assert_array_less(abs(replicas.mean(("chain", "draw")) - MASSES[1]), replicas.std(("chain", "draw")))


@settings(max_examples=25)
@given(arrays(int, (4, 3), elements=st.integers(0, 300)), arrays(int, 3, elements=st.integers(0, 300)))
def test_data_that_the_response_describes_give_draws_on_the_simplex(matrix, true_counts):
    """Data that it cannot describe may be refused; test_hard_posteriors.py covers those."""
    response = counts(matrix + 100 * np.eye(4, 3))
    result = bu.unfold(response, response.fold(true_counts + 2 * np.eye(3)[0]).round(), "fast", seed=0)
    low, high = result.interval()
    np.testing.assert_allclose(result.draws.sum(-1), 1)
    assert ((low >= 0) & (low < high) & (high <= 1)).all()
