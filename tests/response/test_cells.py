"""Drawing Q from the test set."""

import numpy as np
from references import SIGMAS, counts, exact
from scipy import stats

from bayes_unfold.response.cells import draw_rates

DRAWS = 20_000
TAILS = np.array([0.1, 0.5, 0.9])


def assert_follows(draws, cdf):
    slack = SIGMAS * np.sqrt(TAILS * (1 - TAILS) / DRAWS)
    np.testing.assert_array_less(np.abs(cdf(np.quantile(draws, TAILS)) - TAILS), slack)


def test_unweighted_columns_are_dirichlet():
    q = counts([[8, 0], [3, 5], [1, 2]]).cells.draw_matrices(np.random.default_rng(1), 0.5, 100, DRAWS)
    np.testing.assert_allclose(q.sum(1), 1)
    assert_follows(q[:, 0, 0], stats.beta(8.5, 5).cdf)
    assert_follows(q[:, 0, 1], stats.beta(0.5, 8).cdf)


def test_exact_columns_hardly_vary():
    rates = np.array([[0.8, 0], [0.2, 1]])
    q = exact(rates).cells.draw_matrices(np.random.default_rng(2), 0.5, 100, 100)
    assert np.abs(q - rates).max() < SIGMAS * np.sqrt(0.8 * 0.2 / 1e8)
    assert not q[:, 0, 1].any()


def test_the_cells_left_out_share_one_pseudo_count():
    rng = np.random.default_rng(3)
    drawn = draw_rates(rng, np.array([8.0, 3.0]), 1.0, size=(DRAWS, 2), axis=1, pseudo_count_elsewhere=0.5)
    np.testing.assert_allclose(drawn.rates.sum(1) + drawn.elsewhere, 1)
    assert_follows(drawn.elsewhere, stats.beta(0.5, 11).cdf)
    assert_follows(drawn.total, stats.gamma(11.5).cdf)


def test_a_weight_scales_the_odds():
    shapes, weights = np.array([[4.0], [6.0]]), np.array([[30.0], [1.0]])
    heavy, light = draw_rates(np.random.default_rng(4), shapes, weights, size=(2, DRAWS), axis=0).rates
    assert_follows(heavy / light, stats.betaprime(4, 6, scale=30).cdf)
