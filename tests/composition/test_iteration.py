import numpy as np
import pytest
from references import SIGMAS, counts, exact

import bayes_unfold as bu
from benchmarks.shapes import neighbours, simulate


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


def test_iteration_allows_for_an_unseen_leak_as_the_inverse_does():
    inputs = counts([[500, 0], [500, 2000]]), [300, 9700]
    np.testing.assert_allclose(bu.dagostini(*inputs, 200).test_errors, bu.invert(*inputs).test_errors, rtol=1e-6)


def test_the_covariance_ends_at_that_of_the_inverse():
    problem = counts([[80, 9, 2], [15, 70, 11], [5, 21, 87]], variances=[[90, 27, 2], [50, 70, 11], [5, 30, 87]])
    iterated, inverse = bu.dagostini(problem, [300, 340, 360], 300), bu.invert(problem, [300, 340, 360])
    np.testing.assert_allclose(iterated.data_covariance, inverse.data_covariance, rtol=1e-8)
    np.testing.assert_allclose(iterated.test_covariance, inverse.test_covariance, rtol=1e-8)
