"""Strong priors and data that contradict the test set: the fast engine answers correctly, or refuses."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from references import SIGMAS, counts, mean_error
from scipy import signal, special

import bayes_unfold as bu
from bayes_unfold.samplers import driver, fast, stopping
from bayes_unfold.samplers.convergence import chain_disagreement
from bayes_unfold.samplers.laplace import Laplace
from bayes_unfold.samplers.target import Target

SINGULAR = np.array([[2, 0, 1], [0, 0, 0], [0, 1, 2]]), [40, 0, 60]
TWO_MODES = np.array([[10, 0, 0], [0, 10, 0], [0, 0, 10], [0, 0, 21]]), [1, 0, 65, 0]
"""Class 2 may have lost its usual outcome, or class 0 may have strayed into an empty cell."""


def exact_means(shapes, observed, prior):
    """Three classes' posterior means, summed over every way of giving the data events their true classes."""
    ways = np.ones((1, 1))  # by the number of events in the first two classes
    for row, n in zip(shapes, observed, strict=True):
        first, second = np.indices((n + 1, n + 1))
        events = np.stack([first, second, np.maximum(n - first - second, 0)], -1)
        log_ways = (special.gammaln(row + events) - special.gammaln(1 + events)).sum(-1)
        ways = signal.convolve2d(ways, special.softmax(np.where(first + second <= n, log_ways, -np.inf)))
    first, second = np.nonzero(ways)
    events = np.stack([first, second, sum(observed) - first - second], -1)
    by_class = special.gammaln(prior + events) - special.gammaln(shapes.sum(0) + events)
    chances = special.softmax(np.log(ways[first, second]) + by_class.sum(-1))
    return chances @ (prior + events) / (3 * prior + sum(observed))


def assert_means(draws, expected, reference_error=0):
    errors = np.hypot(mean_error(draws), reference_error)
    np.testing.assert_array_less(np.abs(draws.mean((0, 1)) - expected), SIGMAS * errors)


@pytest.fixture
def few_sweeps(monkeypatch):
    """A refusal then takes a moment. What must converge is unchanged."""
    monkeypatch.setattr(fast, "_MOST_SWEEPS", 12_000)


def test_the_exact_sum_matches_importance_sampling():
    matrix, observed = SINGULAR
    np.testing.assert_allclose(exact_means(matrix + 1 / 6, observed, 100), [0.3320, 0.3348, 0.3332], atol=2e-4)


@pytest.mark.filterwarnings("error::RuntimeWarning")
@pytest.mark.parametrize("prior", [2.5, 5, 100, 1000, 10**6])
def test_a_prior_that_outweighs_the_test_set_gives_the_exact_means(prior):
    matrix, observed = SINGULAR
    result = bu.unfold(counts(matrix), observed, "fast", prior, 1 / 6, seed=1, min_ess=4000)
    assert_means(result.draws, exact_means(matrix + 1 / 6, observed, prior))
    # The test set alone gives outcome 1 a chance of 0.05 to 0.11. A hundred data events without it rule that out.
    assert result.response_draws[:, :, 1].mean() < 0.01


@pytest.mark.parametrize(("observed", "prior"), [([12, 3, 20], [40, 5, 90]), ([0, 14, 0], [0.5, 0.5, 0.5])])
def test_weighted_cells_match_importance_sampling(observed, prior):
    rng = np.random.default_rng(2)
    shape, weight = np.array([[4, 0.3, 1], [0.2, 0.2, 0.2], [1, 3, 2]]), rng.lognormal(0, 0.7, (3, 3))
    # Few of the prior's columns come near the data, so half are drawn from a Dirichlet that has seen the data.
    f, tilted = rng.dirichlet(prior, 400_000), shape + np.array(observed)[:, None]
    from_prior = rng.random((len(f), 1, 3)) < 0.5
    cells = np.where(from_prior, weight, 1) * rng.standard_gamma(np.where(from_prior, shape, tilted))
    q = cells / cells.sum(1, keepdims=True)

    def log_density(shapes, weights):
        """Of each column of q, if it is Gamma variates of these shapes, weighted and normalised."""
        by_cell = (shapes - 1) * np.log(q) - shapes * np.log(weights) - special.gammaln(shapes)
        return by_cell.sum(1) + special.gammaln(shapes.sum(0)) - shapes.sum(0) * np.log((q / weights).sum(1))

    over_prior = np.logaddexp(0, log_density(tilted, 1) - log_density(shape, weight)).sum(1)
    chances = special.softmax(np.log(np.einsum("iab,ib->ia", q, f)) @ observed - over_prior)
    values = np.hstack([f, q.reshape(len(q), -1)])
    expected = chances @ values

    target = Target(shape, weight, np.array(observed, float), np.array(prior, float))
    mode = Laplace.of_modes(target)[0]
    # Every move must keep the posterior, so a jump is tried even to a second mode that is not there.
    sampler = fast.FastSampler(target, [mode, mode._replace(centre=mode.centre + np.array([1, 0, -1]))], 3, None)
    sampler.warm_up(1)
    draws = sampler.draw(5000, 1)
    found = np.concatenate([draws.watched, draws.parameters.reshape(4, 5000, -1)], -1)
    assert_means(found, expected, np.sqrt(chances**2 @ (values - expected) ** 2))


@pytest.mark.parametrize(
    ("matrix", "observed", "prior", "response_prior"),
    [(*TWO_MODES, 1, 0.01), ([[100, 0, 158], [0, 100, 0], [0, 0, 100], [0, 0, 0]], [1, 0, 0, 13], 0.3, 0.125)],
)
def test_separate_modes_get_their_exact_shares(matrix, observed, prior, response_prior):
    result = bu.unfold(counts(matrix), observed, "fast", prior, response_prior, seed=4)
    assert_means(result.draws, exact_means(np.add(matrix, response_prior), observed, prior))


def test_pymc_refuses_separate_modes():
    with pytest.raises(bu.ConvergenceError, match="only one mode"):
        bu.unfold(counts(TWO_MODES[0]), TWO_MODES[1], "pymc", 1, 0.01)


def test_distant_modes_are_shared_equally_between_symmetric_classes():
    result = bu.unfold(counts([[10**6, 0], [0, 10**6], [0, 0]]), [10**6, 10**6, 10**7], seed=5)
    assert_means(result.draws, [0.5, 0.5])


def test_modes_that_the_chains_cannot_cross_are_refused(few_sweeps):
    """Jumps are proposed as if all weights were equal, which a large, unevenly weighted test set rejects."""
    response = counts([[10**6, 10**5], [10**5, 10**6], [0, 0]], variances=[[10**6, 10**6], [10**6, 10**6], [0, 0]])
    with pytest.raises(bu.ConvergenceError, match="separate modes"):
        bu.unfold(response, [10**6, 10**6, 10**7], seed=5)


def test_the_fit_takes_the_highest_of_several_maxima():
    """Class 0 alone, with Q fitted to both samples, is one candidate, whose deviance is that of a contingency table."""
    matrix, observed = np.array([[384, 0, 0], [270, 274, 233], [250, 67, 116], [0, 0, 0]]), [103, 0, 140, 64]
    for b in range(3):
        table = np.column_stack([matrix[:, b], observed])
        deviance = 2 * special.rel_entr(table, np.outer(table.sum(1), table.sum(0)) / table.sum()).sum()
        assert bu.fit(counts(matrix), observed).deviance < deviance + 0.01


@pytest.mark.parametrize("keep_response", [True, False])
def test_a_frozen_response_is_noticed(monkeypatch, few_sweeps, keep_response):
    """The usual moves alone leave Q frozen here, while the fractions pass their diagnostics."""
    monkeypatch.setattr(fast, "_prior_resists_rows", lambda target: False)
    monkeypatch.setattr(stopping, "_EFFORTS", (1,))
    matrix, observed = SINGULAR
    target = Target(matrix + 1 / 6, np.ones((3, 3)), np.array(observed, float), np.full(3, 300.0))
    with pytest.raises(bu.ConvergenceError, match="did not converge"):
        driver.sample(target, 6, "fast", 400, keep_response=keep_response)


def test_disagreement_of_chains_by_hand():
    draws = np.zeros((2, 4, 1, 2), np.float32)
    draws[..., 0, 0] = [[0, 2, 0, 2], [4, 6, 4, 6]]  # halves with means 1, 1, 5, 5 and variance 1
    assert chain_disagreement(draws) == pytest.approx(16 / 3)


@settings(max_examples=15)
@given(
    arrays(int, (4, 3), elements=st.integers(0, 30)),
    arrays(int, 4, elements=st.integers(0, 30)),
    st.sampled_from([0.5, 1, 5, 300]),
)
def test_any_tiny_problem_gives_the_exact_means(matrix, observed, prior):
    matrix, observed = matrix + 10 * np.eye(4, 3), observed + np.array([1, 0, 0, 0])
    result = bu.unfold(counts(matrix), observed, "fast", prior, 0.125, seed=7)
    assert_means(result.draws, exact_means(matrix + 0.125, observed, prior))


@settings(max_examples=25)
@given(arrays(int, (4, 3), elements=st.integers(0, 300)), arrays(int, 4, elements=st.integers(0, 300)))
def test_any_small_problem_is_answered_correctly_or_refused(matrix, observed):
    """Too large for the exact sum. The order of the classes must not matter, and one identity holds exactly."""
    matrix, observed = matrix + 100 * np.eye(4, 3), observed + np.array([1, 0, 0, 0])
    with pytest.MonkeyPatch.context() as monkeypatch:
        monkeypatch.setattr(fast, "_MOST_SWEEPS", 12_000)
        try:
            result = bu.unfold(counts(matrix), observed, "fast", 1, seed=0)
            mirrored = bu.unfold(counts(matrix[:, ::-1]), observed, "fast", 1, seed=1).draws[..., ::-1]
        except bu.ConvergenceError:
            return
    low, high = result.interval()
    np.testing.assert_allclose(result.draws.sum(-1), 1)
    assert ((low >= 0) & (low < high) & (high <= 1)).all()
    assert_means(result.draws, mirrored.mean((0, 1)), mean_error(mirrored))
    # Given the true class of every event, the fractions are Dirichlet.
    expected = result.response_draws * result.draws[:, :, None]
    by_class = observed @ (expected / expected.sum(-1, keepdims=True))
    assert_means(result.draws - (1 + by_class) / (3 + observed.sum()), 0)
