import numpy as np
import pytest
from arviz_stats.base import array_stats
from references import (
    AXES,
    counts,
)
from scipy import signal

import bayes_unfold as bu
from bayes_unfold.samplers import stopping
from bayes_unfold.samplers.convergence import diagnose

MASSES = counts([[700, 200, 20], [250, 500, 130], [50, 100, 450]], classes=["p", "He", "Fe"]), [4190, 3437, 2373]


@pytest.fixture(scope="module")
def posterior():
    return bu.unfold(*MASSES, seed=1)


def test_arviz_agrees_that_the_draws_converged(posterior):
    assert array_stats.rhat(posterior.draws, **AXES).max() < 1.01
    assert array_stats.ess(posterior.draws, **AXES).min() > 1000


@pytest.mark.parametrize("memory", [0, 0.6, 0.97])
def test_diagnostics_match_arviz(memory):
    draws = signal.lfilter([1], [1, -memory], np.random.default_rng(8).standard_t(4, (4, 2000, 3)), axis=1)
    r_hat, bulk, tail = diagnose(draws)
    np.testing.assert_allclose(r_hat, array_stats.rhat(draws, **AXES), atol=1e-4)  # ArviZ averages tied ranks
    # The two end Geyer's sum one lag apart.
    np.testing.assert_allclose(bulk, array_stats.ess(draws, **AXES), rtol=0.03)
    np.testing.assert_allclose(tail, array_stats.ess(draws, method="tail", prob=(0.05, 0.95), **AXES), rtol=0.03)


def test_unconverged_draws_are_never_returned(monkeypatch):
    from bayes_unfold.samplers.fast import FastSampler

    draw = FastSampler.draw

    def one_chain_astray(self, *arguments):
        draws = draw(self, 50, 1)
        draws.watched[0] += 0.1
        return draws

    monkeypatch.setattr(FastSampler, "draw", one_chain_astray)
    monkeypatch.setattr(stopping, "_EFFORTS", (1,))
    with pytest.raises(bu.ConvergenceError, match=r"did not converge .*R-hat"):
        bu.unfold(*MASSES, engine="fast")
