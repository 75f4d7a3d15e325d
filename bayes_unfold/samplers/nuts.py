"""The PyMC engine: nutpie's NUTS on the model of `nuts_model`."""

from typing import Any, NamedTuple

import numpy as np
import nutpie

from .._support.errors import ConvergenceError
from .laplace import Laplace
from .nuts_cache import compiled_model
from .nuts_model import Constants
from .stopping import Batch
from .target import USUAL_CAUSES, Target

_ACCEPTANCES = (0.8, 0.95, 0.99)
"""NUTS aims at each of these in turn, with ever smaller steps, until its trajectories stop diverging."""
_MOST_DIVERGENT = 0.002
"""The share of divergent trajectories that is tolerated."""
_TUNING_DRAWS = 200
_MOST_TUNING_EFFORT = 5
_USUAL_STEPS = 32
"""Leapfrog steps for each draw that the sweep budget pays for. Any more are charged to `Budget.extra_work`."""
_STEP_OVERHEAD_IN_CELLS = 50
_SWEEP_OVERHEAD_IN_CELLS = 20
_MOST_CELL_UPDATES = 4e6
_LEAST_SWEEPS, _MOST_SWEEPS = 4_000, 40_000
"""A chain's full budget is as many draws as make up those cell updates, within these bounds."""


class Budget(NamedTuple):
    """How long NUTS may try. Both budgets below are set so that a refusal comes within about a minute in all."""

    sweep_share: float
    """Its share of the full sweep budget."""
    extra_work: float
    """Leapfrog steps beyond the usual, times their cost in cells."""


ASKED_FOR = Budget(sweep_share=1, extra_work=2.5e8)
FALLBACK = Budget(sweep_share=1 / 3, extra_work=2e8)
"""After the fast engine has spent its time in vain."""


class NutsSampler:
    """A `Sampler` of the fractions, with Q as its parameters."""

    name = "pymc"
    chains = 4
    draws_per_ess = 3.0

    def __init__(self, target: Target, laplace: Laplace, seed: int, budget: Budget) -> None:
        self.model = compiled_model(*target.shape.shape).with_data(constants=Constants.of(target, laplace).packed())
        self.rng = np.random.default_rng(seed)
        cells = target.shape.size
        full_budget = min(_MOST_CELL_UPDATES / (cells + _SWEEP_OVERHEAD_IN_CELLS), _MOST_SWEEPS)
        self.sweep_budget = int(max(budget.sweep_share * full_budget, _LEAST_SWEEPS))
        self.extra_steps_left = budget.extra_work / (cells + _STEP_OVERHEAD_IN_CELLS)
        self.steps_per_draw = 0.0
        self.tuning_draws = _TUNING_DRAWS
        self.divergent_runs = 0

    def warm_up(self, effort: int) -> None:
        """Set how long every call of `draw` warms up, as nutpie cannot resume a chain."""
        self.tuning_draws = _TUNING_DRAWS * min(effort, _MOST_TUNING_EFFORT)

    def draw(self, draws: int, thin: int, keep_parameters: bool = True) -> Batch:
        """Draws from the first run that hardly diverges."""
        while True:
            self._charge(draws * thin)
            trace = self._run(draws * thin)
            self.steps_per_draw = float(trace["sample_stats"]["n_steps"].mean())
            divergent = float(trace["sample_stats"]["diverging"].mean())
            if divergent <= _MOST_DIVERGENT:
                break
            self.divergent_runs += 1
            if self.divergent_runs == len(_ACCEPTANCES):
                raise ConvergenceError(
                    f"NUTS diverged on {divergent:.1%} of its draws even with small steps. {USUAL_CAUSES}"
                )
        fractions, response = (trace["posterior"][name].values[:, ::thin] for name in ("fractions", "response"))
        batch = Batch(watched=fractions, parameters=response.astype(np.float32))
        return batch if keep_parameters else batch.without_parameters()

    def _charge(self, draws: int) -> None:
        """Refuse a run that, at the last run's steps for each draw, would overspend the budget."""
        extra_per_draw = max(self.steps_per_draw - _USUAL_STEPS, 0)
        self.extra_steps_left -= extra_per_draw * self.chains * (self.tuning_draws + draws)
        if self.extra_steps_left < 0:
            raise ConvergenceError(
                f"sampling did not converge: NUTS needs {self.steps_per_draw:.0f} steps a draw. {USUAL_CAUSES}"
            )

    def _run(self, draws: int) -> Any:
        # A blocking call would swallow Ctrl-C and return the draws made so far.
        running = nutpie.sample(
            self.model,
            draws=draws,
            tune=self.tuning_draws,
            chains=self.chains,
            seed=int(self.rng.integers(2**62)),
            target_accept=_ACCEPTANCES[self.divergent_runs],
            save_warmup=False,
            progress_bar=False,
            blocking=False,
        )
        try:
            return running.wait()
        except KeyboardInterrupt:
            running.cancel()
            raise
