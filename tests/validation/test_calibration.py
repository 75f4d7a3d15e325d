"""Simulation-based calibration."""

import numpy as np
import pytest
from references import counts, exact

import bayes_unfold as bu


@pytest.mark.parametrize("fault", ["takes Q as exact", "ignores the data"])
def test_calibration_rejects_a_wrong_sampler(fault):
    def wrong(response, observed, seed):
        if fault == "ignores the data":
            return np.random.default_rng(seed).dirichlet([1, 1], 200)
        return bu.unfold(exact(response.matrix), observed, seed=seed, min_ess=200).draws

    assert not bu.calibrate(counts([[18, 6], [4, 30]]), 2000, 150, wrong, seed=8).passed


def test_the_fast_engine_is_calibrated_with_weights_and_a_thin_prior():
    sums = np.array([[30, 4, 0], [8, 20, 3], [0, 6, 25], [2, 0, 9]])
    assert bu.calibrate(counts(sums, variances=sums * [[1], [3], [0.5], [2]]), 300, 300, seed=9, prior=0.4).passed


def test_a_sampler_that_never_converges_fails():
    def stuck(response, observed, seed):
        raise bu.ConvergenceError("stuck")

    found = bu.calibrate(counts([[18, 6], [4, 30]]), 100, 50, stuck, seed=1)
    assert (found.passed, found.failures, found.ranks.shape) == (False, 50, (0, 3))
