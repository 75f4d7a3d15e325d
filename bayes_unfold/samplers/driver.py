"""Drawing until the diagnostics are sound, or saying why they will not be."""

import math
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import Protocol

import numpy as np

from .._support import checks, parallel, progress
from .._support.errors import ConvergenceError, UnfoldError
from .._support.types import Array
from .target import USUAL_CAUSES, Draws, Sketch, Target

ENGINES = ("auto", "fast", "pymc")
R_HAT = 1.01
MAX_BYTES = 1e9
"""The most memory that one posterior's draws may take."""

_SEVERAL_MODES = "The posterior has separate modes: several classes could supply the events that the test set does not"
_WATCHED_BYTES = MAX_BYTES / 20
_PYMC_FALLBACK_CELLS = 200
_PYMC_FALLBACK_BUDGET_SHARE = 1 / 3
"""After the fast engine has failed, PyMC gets this share of its usual work, so that a refusal comes within a minute."""
_EFFORTS = (1, 8, 64)
"""Each attempt warms up afresh, and takes this many sweeps for each draw."""
_FIRST_DRAWS_PER_ATTEMPT = 16
"""An attempt that is not the last gives up at this multiple of its first batch of draws."""
_FIRST_DRAWS_HELD = 8
"""Unconverged chains are thinned to stay within this multiple of the first batch."""
_MARGIN = 1.2
"""Chains are extended by this much more than the diagnostics ask, so that one extension usually suffices."""
_MOST_GROWTH_TO_CONVERGE = 3
_MOST_GROWTH_FOR_PRECISION = 30
_PRECISION_BUDGET = 100
"""Converged chains may spend this many sweep budgets on the precision that the caller asks for."""
_RESPONSE_ESS_SHARE = 0.05
"""The share of `min_ess` that every cell of Q must reach.

The fractions can look well mixed while each chain sits on its own Q. Their means are then off by an amount that
their own diagnostics are too noisy to show.
"""


class Sampler(Protocol):
    name: str
    chains: int
    draws_per_ess: float
    sweep_budget: int
    """Sweeps per chain that it may spend on each 1,000 effective draws."""

    def warm_up(self, effort: int) -> None: ...
    def draw(self, draws: int, thin: int, keep_response: bool = True) -> Draws: ...


@dataclass(frozen=True, eq=False)
class Diagnostics:
    """Per class: rank-normalised split R-hat, and bulk and tail effective sample sizes."""

    engine: str
    r_hat: Array
    ess_bulk: Array
    ess_tail: Array
    chains: int
    draws: int

    @property
    def least_ess(self) -> float:
        return float(min(self.ess_bulk.min(), self.ess_tail.min()))

    def __str__(self) -> str:
        return f"{self.engine} engine, R-hat ≤ {self.r_hat.max():.3f}, effective sample size ≥ {self.least_ess:,.0f}"


def sample(
    target: Target,
    seed: int,
    engine: str = "auto",
    min_ess: float = 1000,
    *,
    keep_response: bool = True,
    threads: bool = True,
    shortfall: Callable[[Array], float] = lambda _: 0.0,
) -> tuple[Draws, Diagnostics]:
    """Converged draws. `shortfall` can ask for more: it returns the factor by which the draws are too few."""
    checks.choice(engine, "engine", ENGINES)
    checks.number(min_ess, "min_ess", 100, checks.MAX_ESS)
    fraction_bytes, response_bytes = 8 * len(target.prior), 4 * target.shape.size
    kept_bytes = fraction_bytes + response_bytes if keep_response else fraction_bytes
    if 2 * min_ess * kept_bytes > MAX_BYTES:
        raise UnfoldError(f"min_ess={min_ess:,.0f} needs over {MAX_BYTES / 1e9:g} GB of draws for this response")

    # Q is drawn until the chains converge, even if the caller has no use for it. It then gets less memory.
    watched_ess = min_ess if keep_response else min(min_ess, _WATCHED_BYTES / response_bytes)

    def run(sampler: Sampler) -> tuple[Draws, Diagnostics]:
        chain_bytes = MAX_BYTES / 2 / sampler.chains  # extending the draws copies them
        room = int(chain_bytes / (fraction_bytes + response_bytes))
        with progress.bar("Sampling", None, "draws") as advance:
            chains = _Chains(sampler, watched_ess, room, advance)
            chains.converge()
            if not keep_response:
                chains.drop_response(min_ess, room=int(chain_bytes / fraction_bytes))
            chains.refine(shortfall)
        return chains.draws, chains.report

    sketches = Sketch.of_modes(target)
    several_modes = len(sketches) > 1
    if engine != "pymc":
        from .fast import FastSampler

        try:
            if not threads:
                return run(FastSampler(target, sketches, seed, None))
            with ThreadPoolExecutor(min(FastSampler.chains, parallel.cores())) as pool, parallel.one_blas_thread():
                return run(FastSampler(target, sketches, seed, pool))
        except ConvergenceError as error:
            if several_modes:
                raise ConvergenceError(f"{error}. {_SEVERAL_MODES}") from None
            if engine == "fast" or target.shape.size > _PYMC_FALLBACK_CELLS:
                raise
    if several_modes:
        raise ConvergenceError(f"the pymc engine would explore only one mode; use the fast engine. {_SEVERAL_MODES}")
    from .nuts import NutsSampler

    budget_share = 1 if engine == "pymc" else _PYMC_FALLBACK_BUDGET_SHARE
    return run(NutsSampler(target, sketches[0], seed, budget_share))


def _even(number: float) -> int:
    return 2 * math.ceil(number / 2)


class _Chains:
    """A sampler's draws so far, of which each chain may hold `room`, and their diagnostics."""

    draws: Draws
    report: Diagnostics
    thin: int
    sweeps: int

    def __init__(self, sampler: Sampler, min_ess: float, room: int, advance: Callable[[int], object]) -> None:
        self.sampler, self.min_ess, self.room, self.advance = sampler, min_ess, room, advance
        self.keep_response = True

    @property
    def first(self) -> int:
        """The first batch of draws, which suffices for chains that mix well."""
        return min(_even(self.sampler.draws_per_ess * self.min_ess / self.sampler.chains), self.room)

    def converge(self) -> None:
        """Extend the chains as the diagnostics ask. Where they mix very poorly, start again with a longer warm-up."""
        budget = self.sampler.sweep_budget * max(1, self.min_ess / 1000)
        growth = 1 + _MOST_GROWTH_TO_CONVERGE
        efforts = [effort for effort in _EFFORTS if effort == 1 or growth * self.first * effort <= budget]
        for effort in efforts:
            allowed = budget if effort == efforts[-1] else _FIRST_DRAWS_PER_ATTEMPT * self.first * effort
            if self._attempt(effort, allowed):
                return
        reason = f"{self.report}; needed are {R_HAT} and {self.min_ess:,.0f}"
        if self._fractions_need() < 1:
            reason = f"the {self.sampler.name} engine's chains disagree about the response"
        raise ConvergenceError(f"sampling did not converge ({reason}). {USUAL_CAUSES}")

    def drop_response(self, min_ess: float, room: int) -> None:
        """Go on with the fractions alone, towards `min_ess`."""
        self.draws, self.keep_response = self.draws.without_response(), False
        self.min_ess, self.room = min_ess, room

    def refine(self, shortfall: Callable[[Array], float]) -> None:
        """Extend converged chains until they are as precise as the caller asks."""
        while True:
            need = self._fractions_need()
            if need < 1:
                need = shortfall(self.draws.fractions)
                if need <= 1:
                    return
            more = self._draws_for(need, _MOST_GROWTH_FOR_PRECISION)
            if self.sweeps + more * self.thin > _PRECISION_BUDGET * self.sampler.sweep_budget:
                raise ConvergenceError(f"the precision asked for would take too long ({self.report}); ask for less")
            self._extend(more, self.room)

    def _attempt(self, effort: int, allowed_sweeps: float) -> bool:
        self.sampler.warm_up(effort)
        self.thin, self.sweeps = effort, self.first * effort
        self._accept(self.sampler.draw(self.first, self.thin))
        while (need := max(self._fractions_need(), self._response_need())) >= 1:
            more = self._draws_for(need, _MOST_GROWTH_TO_CONVERGE)
            if self.sweeps + more * self.thin > allowed_sweeps:
                return False
            self._extend(more, min(self.room, _FIRST_DRAWS_HELD * self.first))
        return True

    def _fractions_need(self) -> float:
        """The factor by which the chains are too short, judged by the fractions."""
        return max(self.min_ess / max(self.report.least_ess, 1), (self.report.r_hat.max() - 1) / (R_HAT - 1))

    def _response_need(self) -> float:
        """The same, judged by the cells of Q."""
        from .convergence import chain_disagreement

        half_chains = 2 * self.sampler.chains
        return chain_disagreement(self.draws.response) * _RESPONSE_ESS_SHARE * self.min_ess / half_chains

    def _draws_for(self, need: float, most_growth: float) -> int:
        return _even(self.report.draws * min(_MARGIN * need - 1, most_growth))

    def _extend(self, more: int, room: int) -> None:
        self.sweeps += more * self.thin
        while self.draws.fractions.shape[1] + more > room:
            self.draws, more, self.thin = self.draws.thinned(), math.ceil(more / 2), 2 * self.thin
        self._accept(self.draws.followed_by(self.sampler.draw(more, self.thin, self.keep_response)))
        self.advance(more * self.thin * self.sampler.chains)

    def _accept(self, draws: Draws) -> None:
        self.draws, self.report = draws, _diagnose(self.sampler, draws, _FIRST_DRAWS_HELD * self.first)


def _diagnose(sampler: Sampler, draws: Draws, enough: int) -> Diagnostics:
    """Chains far longer than `enough` are judged on every few draws, which can only understate their ESS."""
    from .convergence import diagnose

    if not np.isfinite(draws.fractions).all():
        raise ConvergenceError(f"the {sampler.name} engine met numbers beyond floating point; raise the priors")
    length = draws.fractions.shape[1]
    values = draws.fractions[:, :: max(1, length // enough)]
    if (rounded := (values > 1 - 1e-14).any((0, 1))).any():  # ties at 1 have no ranks, but the others' sum has
        values = np.where(rounded, -values @ (1 - np.eye(len(rounded))), values)
    return Diagnostics(sampler.name, *diagnose(values), sampler.chains, length)
