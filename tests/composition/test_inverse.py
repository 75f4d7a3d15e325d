import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from references import SIGMAS, counts, exact
from scipy import optimize, stats

import bayes_unfold as bu
from bayes_unfold.composition import linear
from bayes_unfold.composition.inverse import rests_on_sparse_cells
from benchmarks.shapes import neighbours, simulate

BUDGET = counts([[800, 100], [200, 900]]), [3100, 6900]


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


@given(arrays(int, (3, 3), elements=st.integers(0, 12)), arrays(int, 3, elements=st.integers(1, 12)))
def test_the_sparse_share_is_the_sum_over_sparse_cells(matrix, observed):
    """Each count's share of the variance, from the estimate's numerical derivative by that count."""
    matrix = matrix + 1 + 40 * np.eye(3)
    every_count = np.append(matrix, observed)

    def estimate(values):
        test, data = values[:9].reshape(3, 3), values[9:]
        return np.linalg.solve(test / test.sum(0), data / data.sum())

    variances = optimize.approx_fprime(every_count, estimate, 1e-6) ** 2 * every_count
    share = variances[:, every_count < 5].sum(1) / variances.sum(1)
    response = counts(matrix)
    flagged = rests_on_sparse_cells(response, observed, linear.solve(response.cells, observed))
    clear = np.abs(share - 0.25) > 1e-4
    np.testing.assert_array_equal(flagged[clear], (share > 0.25)[clear])
