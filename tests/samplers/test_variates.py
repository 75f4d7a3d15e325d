import numba
import numpy as np
import pytest
from references import SIGMAS
from scipy import stats

from bayes_unfold.samplers.variates import LEAST_VARIATE, gamma

DRAWS = 200_000


@numba.njit
def fill(rng, shape, draws):
    for i in range(len(draws)):
        draws[i] = gamma(rng, shape)


@pytest.mark.parametrize("shape", [0.004, 0.05, 0.7, 1.0, 1.3, 25.0, 1e12])
def test_gamma_variates_have_scipys_quantiles(shape):
    draws = np.empty(DRAWS)
    fill(np.random.default_rng(1), shape, draws)
    chances = np.array([1e-3, 0.02, 0.2, 0.5, 0.8, 0.98, 0.999])
    quantiles = stats.gamma.ppf(chances, shape)
    errors = ((draws[:, None] < quantiles).mean(0) - chances) / np.sqrt(chances * (1 - chances) / DRAWS)
    assert np.abs(errors[quantiles > LEAST_VARIATE]).max() < SIGMAS
    assert draws.min() >= LEAST_VARIATE
