"""The stopping rule, on a model that has nothing to do with compositions."""

import numpy as np
import pytest
from arviz_stats.base import array_stats
from references import AXES
from scipy import signal

import bayes_unfold as bu
from bayes_unfold.samplers.stopping import Batch, StoppingRule


class Autoregression:
    """Two Gaussian parameters with a memory. Their sum is watched, with an offset for each chain."""

    name, chains, draws_per_ess, sweep_budget = "toy", 4, 1.5, 20_000

    def __init__(self, memory, offsets=(0, 0, 0, 0)):
        self.memory, self.offsets = memory, np.reshape(offsets, (-1, 1, 1))
        self.rng, self.state, self.efforts = np.random.default_rng(1), np.zeros((4, 1, 2)), []

    def warm_up(self, effort):
        self.efforts.append(effort)
        self.draw(100, effort)

    def draw(self, draws, thin, keep_parameters=True):
        noise = self.rng.normal(size=(4, draws * thin, 2))
        values, self.state = signal.lfilter([1], [1, -self.memory], noise, axis=1, zi=self.state)
        parameters = values[:, ::thin]
        batch = Batch(parameters.sum(-1, keepdims=True) + self.offsets, parameters)
        return batch if keep_parameters else batch.without_parameters()


SIZES = {"watched_bytes": 8, "parameter_bytes": 16}


@pytest.mark.parametrize("memory", [0, 0.9])
def test_chains_are_extended_until_arviz_finds_them_converged(memory):
    batch, diagnostics = StoppingRule(min_ess=1000, **SIZES).run(Autoregression(memory))
    assert batch.watched.shape == (4, diagnostics.draws, 1)
    np.testing.assert_array_equal(batch.parameters.sum(-1), batch.watched[..., 0])
    assert array_stats.rhat(batch.watched, **AXES).max() < 1.01
    assert array_stats.ess(batch.watched, **AXES).min() > 1000


def test_a_caller_can_ask_for_more_and_drop_the_parameters():
    rule = StoppingRule(min_ess=1000, keep_parameters=False, **SIZES)
    batch, _ = rule.run(Autoregression(0), shortfall=lambda watched: 5000 / watched.shape[1])
    assert batch.watched.shape[1] >= 5000 and batch.parameters.size == 0


def test_chains_that_stay_apart_are_refused_after_a_longer_warm_up():
    sampler = Autoregression(0, offsets=(0, 0, 0, 5))
    with pytest.raises(bu.ConvergenceError, match=r"did not converge \(toy engine, R-hat"):
        StoppingRule(min_ess=1000, **SIZES).run(sampler)
    assert sampler.efforts == [1, 8]


def test_a_model_can_object_to_its_parameters_in_its_own_words():
    class Strict(StoppingRule):
        parameters_name, usual_causes = "the slopes", "Use fewer knots"

        def parameter_shortfall(self, parameters, min_ess):
            return 2.0

    with pytest.raises(bu.ConvergenceError, match=r"disagree about the slopes\)\. Use fewer knots"):
        Strict(min_ess=1000, **SIZES).run(Autoregression(0))


def test_draws_that_would_not_fit_in_memory_are_refused_at_once():
    with pytest.raises(bu.UnfoldError, match="GB of draws"):
        StoppingRule(min_ess=1000, watched_bytes=8, parameter_bytes=10**6)
