import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from references import SIGMAS, binomial_slack, counts, exact
from scipy import optimize, special, stats

import bayes_unfold as bu
from benchmarks.shapes import neighbours, simulate

BUDGET = counts([[800, 100], [200, 900]]), [3100, 6900]
UNKNOWN = counts([[70, 5], [10, 75], [20, 20]])


def test_error_budget():
    result = bu.invert(*BUDGET)
    assert result.fractions[0] == pytest.approx(0.3)
    assert (result.data_errors[0], result.test_errors[0]) == pytest.approx((0.00661, 0.01093), abs=5e-6)
    assert result.errors[0] == pytest.approx(np.hypot(0.00661, 0.01093), abs=1e-5)
    assert result.trustworthy


def test_exact_rates_have_no_test_error():
    assert not bu.invert(exact([[0.8, 0.1], [0.2, 0.9]]), [3100, 6900]).test_errors.any()


@given(arrays(int, (4, 4), elements=st.integers(1, 50)), arrays(int, 4, elements=st.integers(1, 10**6)))
def test_covariance_is_the_textbook_formula(matrix, observed):
    matrix = matrix + 200 * np.eye(4)
    q, shares = matrix / matrix.sum(0), observed / observed.sum()
    inverse = np.linalg.inv(q)
    f = inverse @ shares

    def spread(p):
        return np.diag(p) - np.outer(p, p)

    middle = spread(shares) / observed.sum() + sum(f[b] ** 2 * spread(q[:, b]) / matrix[:, b].sum() for b in range(4))
    result = bu.invert(counts(matrix), observed)
    np.testing.assert_allclose(result.fractions, f, atol=1e-12)
    np.testing.assert_allclose(result.covariance, inverse @ middle @ inverse.T, rtol=1e-7, atol=1e-14)


@given(arrays(int, (6, 3), elements=st.integers(1, 50)), arrays(int, 3, elements=st.integers(1, 99)))
def test_least_squares_and_the_fit_undo_folding(matrix, multiples):
    matrix = matrix + 200 * np.eye(6, 3)
    truth = multiples * matrix.sum(0)
    for method in (bu.invert, bu.fit):
        np.testing.assert_allclose(method(counts(matrix), matrix @ multiples).fractions, truth / truth.sum(), atol=1e-5)


def test_least_squares_errors_match_the_spread_of_toys():
    toys, q = 400, neighbours(3, 12)
    found = [bu.invert(counts(c), n) for c, n in (simulate(q, [5, 3, 2], 3000, 8000, seed) for seed in range(toys))]
    pulls = np.array([(result.fractions - [0.5, 0.3, 0.2]) / result.errors for result in found])
    np.testing.assert_allclose(pulls.mean(0), 0, atol=SIGMAS / np.sqrt(toys))
    np.testing.assert_allclose(pulls.std(0), 1, atol=SIGMAS / np.sqrt(2 * toys))


@pytest.mark.parametrize(
    ("matrix", "message"),
    [
        ([[30, 30], [70, 70]], "cannot separate classes 0 and 1"),
        ([[2, 0, 1], [0, 0, 0], [0, 1, 2]], "never predicts 1"),
    ],
)
def test_a_singular_response_says_why(matrix, message):
    with pytest.raises(bu.SingularResponseError, match=message):
        bu.invert(counts(matrix), np.full(len(matrix), 50))


def test_an_outcome_never_seen():
    response = counts([[80, 10], [20, 990]])
    observed = response.count([1] * 200)
    assert observed.tolist() == [0, 200]
    assert bu.invert(response, observed).fractions[0] == pytest.approx(-0.0127, abs=5e-5)


def test_a_deficit_is_unclipped_and_flagged():
    problem = counts([[90, 50], [10, 950]]), [30, 970]
    result = bu.invert(*problem)
    assert (result.fractions[0], result.errors[0]) == pytest.approx((-0.0235, 0.0105), abs=5e-5)
    assert "negative" in result.warnings[0]
    assert bu.fit(*problem).fractions[0] == 0


def test_an_empty_cell_fakes_no_discovery():
    result = bu.invert(counts([[500, 0], [500, 2000]]), [15, 9985])
    assert result.fractions[0] / result.errors[0] < stats.norm.isf(0.025)
    assert "fewer than five" in result.warnings[0]


def test_huge_counts_do_not_overflow():
    result = bu.invert(counts(np.array([[4, 1], [1, 4]]) * 10**9), np.array([3, 7]) * 10**9)
    assert (result.fractions[0], result.errors[0]) == pytest.approx((1 / 6, 1.107e-5), rel=5e-4)


def test_goodness_of_fit():
    good, bad = bu.fit(UNKNOWN, [180, 620, 200]), bu.fit(UNKNOWN, [180, 420, 400])
    assert (good.fractions[0], good.deviance) == pytest.approx((0.2, 0), abs=1e-5)
    assert bad.p_value < 1e-6
    assert "cannot describe" in repr(bu.compare(UNKNOWN, [180, 420, 400], seed=0))


def test_a_square_fit_is_not_testable():
    result = bu.fit(*BUDGET)
    assert result.p_value is None
    assert "not testable" in repr(result)


def test_the_fit_matches_a_general_optimiser():
    matrix, observed = UNKNOWN.counts, np.array([180, 520, 300])

    def deviance(x):
        q, f = special.softmax(x[:6].reshape(3, 2), 0), special.softmax(x[6:])
        data = special.rel_entr(observed, observed.sum() * q @ f).sum()
        return 2 * (data + special.rel_entr(matrix, matrix.sum(0) * q).sum())

    best, result = optimize.minimize(deviance, np.zeros(8)), bu.fit(UNKNOWN, observed)
    assert result.deviance == pytest.approx(best.fun, abs=1e-4)
    np.testing.assert_allclose(result.fractions, special.softmax(best.x[6:]), atol=1e-4)


def test_p_values_are_uniform_when_the_response_is_right():
    toys, q = 300, neighbours(3, 8)
    p = [bu.fit(counts(c), n).p_value for c, n in (simulate(q, [5, 3, 2], 1000, 20_000, s) for s in range(toys))]
    for level in (0.1, 0.5):
        assert abs(np.mean(np.less(p, level)) - level) < binomial_slack(level, toys)


@pytest.mark.parametrize("steps", [1, 2, 5])
def test_dagostini_matches_pyunfold(steps):
    from pyunfold import iterative_unfold

    q, observed = neighbours(4, 4), np.array([1900, 1500, 1000, 600])
    theirs = iterative_unfold(
        observed, np.sqrt(observed), q, 0 * q, np.ones(4), np.zeros(4), ts_stopping=0, max_iter=steps
    )
    np.testing.assert_allclose(bu.dagostini(exact(q), observed, steps).counts, theirs["unfolded"], rtol=1e-9)


def test_dagostini_errors_match_the_spread_of_toys():
    toys, q = 600, neighbours(3, 3)
    found = [bu.dagostini(counts(c), n, 6) for c, n in (simulate(q, [5, 3, 2], 2000, 5000, s) for s in range(toys))]
    spread = np.std([result.fractions for result in found], 0)
    np.testing.assert_allclose(spread, np.mean([r.errors for r in found], 0), rtol=SIGMAS / np.sqrt(2 * toys))


def test_selection_by_hand():
    result = bu.invert(*BUDGET).before_selection([0.3, 0.7], [0.03, 0])
    np.testing.assert_allclose(result.fractions, [0.5, 0.5])
    # The logit of the fraction gains the efficiency's relative error.
    assert result.errors[0] == pytest.approx(0.25 * np.hypot(bu.invert(*BUDGET).errors[0] / 0.21, 0.1))


def test_kascade_split(data):
    response, observed = (data / "kascade" / f"split_{part}.csv" for part in ("response", "observed"))
    result = bu.invert(bu.read_response(response), bu.read_observed(observed))
    np.testing.assert_allclose(result.fractions, [0.40964, 0.26683, 0.19028, 0.02608, 0.10716], atol=5e-6)


def test_selection_is_not_divided_out_twice():
    arriving = bu.invert(*BUDGET).before_selection([0.5, 1])
    with pytest.raises(bu.UnfoldError, match="already corrected"):
        arriving.before_selection([0.5, 1])


def test_iteration_allows_for_an_unseen_leak_as_the_inverse_does():
    inputs = counts([[500, 0], [500, 2000]]), [300, 9700]
    np.testing.assert_allclose(bu.dagostini(*inputs, 200).test_errors, bu.invert(*inputs).test_errors, rtol=1e-6)
