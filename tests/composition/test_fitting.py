import numpy as np
import pytest
from references import binomial_slack, counts
from scipy import optimize, special

import bayes_unfold as bu
from benchmarks.shapes import neighbours, simulate

BUDGET = counts([[800, 100], [200, 900]]), [3100, 6900]
UNKNOWN = counts([[70, 5], [10, 75], [20, 20]])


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
