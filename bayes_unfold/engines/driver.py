"""Drawing until the diagnostics are sound, or saying why they will not be."""

import math
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import Protocol

import numpy as np

from .. import checks, parallel, progress
from ..checks import Array
from ..errors import ConvergenceError, UnfoldError
from .target import USUAL_CAUSES, Draws, Target

ENGINES = ("auto", "fast", "pymc")
R_HAT = 1.01
MAX_BYTES = 1e9
"""The most memory that one posterior's draws may take."""

_PYMC_FALLBACK_CELLS = 200
_EFFORTS = (1, 8, 64)
_PRECISION_BUDGET = 100


class Sampler(Protocol):
    name: str
    chains: int
    draws_per_ess: float
    sweep_budget: int
    """Sweeps per chain that it may spend on each 1,000 effective draws."""

    def warm_up(self, effort: int) -> None: ...
    def draw(self, draws: int, thin: int) -> Draws: ...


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
    draw_bytes = 8 * len(target.prior) + 4 * target.shape.size * keep_response
    if 2 * min_ess * draw_bytes > MAX_BYTES:
        raise UnfoldError(f"min_ess={min_ess:,.0f} needs over {MAX_BYTES / 1e9:g} GB of draws for this response")

    def run(sampler: Sampler) -> tuple[Draws, Diagnostics]:
        return _converge(sampler, min_ess, int(MAX_BYTES / 2 / draw_bytes / sampler.chains), shortfall)

    if engine != "pymc":
        from .fast import FastSampler

        try:
            if not threads:
                return run(FastSampler(target, seed, keep_response, None))
            with ThreadPoolExecutor(min(FastSampler.chains, parallel.cores())) as pool, parallel.one_blas_thread():
                return run(FastSampler(target, seed, keep_response, pool))
        except ConvergenceError:
            if engine == "fast" or target.shape.size > _PYMC_FALLBACK_CELLS:
                raise
    from .nuts import NutsSampler

    return run(NutsSampler(target, seed, keep_response))


def _converge(
    sampler: Sampler, min_ess: float, room: int, shortfall: Callable[[Array], float]
) -> tuple[Draws, Diagnostics]:
    """Extend the chains as the diagnostics ask. Where they mix very poorly, start again with a longer warm-up."""
    first = min(2 * math.ceil(sampler.draws_per_ess * min_ess / sampler.chains / 2), room)
    budget = sampler.sweep_budget * max(1, min_ess / 1000)
    efforts = [effort for effort in _EFFORTS if effort == 1 or 4 * first * effort <= budget]
    with progress.bar("Sampling", None, "draws") as advance:
        for effort in efforts:
            sampler.warm_up(effort)
            allowed = budget if effort == efforts[-1] else 16 * first * effort
            thin, spent, draws = effort, first * effort, sampler.draw(first, effort)
            while True:
                report = _diagnose(sampler, draws, 8 * first)
                need = max(min_ess / max(report.least_ess, 1), (report.r_hat.max() - 1) / (R_HAT - 1))
                if sound := need < 1:
                    need = shortfall(draws.fractions)
                    if need <= 1:
                        return draws, report
                more = 2 * math.ceil(report.draws * min(1.2 * need - 1, 30 if sound else 3) / 2)
                spent += more * thin
                if spent > (_PRECISION_BUDGET * sampler.sweep_budget if sound else allowed):
                    break
                while draws.fractions.shape[1] + more > (room if sound else min(room, 8 * first)):
                    draws, more, thin = draws.thinned(), math.ceil(more / 2), 2 * thin
                draws = draws.followed_by(sampler.draw(more, thin))
                advance(more * thin * sampler.chains)
            if sound:
                raise ConvergenceError(f"the precision asked for would take too long ({report}); ask for less")
    raise ConvergenceError(
        f"sampling did not converge ({report}; needed are {R_HAT} and {min_ess:,.0f}). {USUAL_CAUSES}"
    )


def _diagnose(sampler: Sampler, draws: Draws, enough: int) -> Diagnostics:
    """Chains far longer than `enough` are judged on every few draws, which can only understate their ESS."""
    from ..core.convergence import diagnose

    if not np.isfinite(draws.fractions).all():
        raise ConvergenceError(f"the {sampler.name} engine met numbers beyond floating point; raise the priors")
    length = draws.fractions.shape[1]
    values = draws.fractions[:, :: max(1, length // enough)]
    if (rounded := (values > 1 - 1e-14).any((0, 1))).any():  # ties at 1 have no ranks, but the others' sum has
        values = np.where(rounded, -values @ (1 - np.eye(len(rounded))), values)
    return Diagnostics(sampler.name, *diagnose(values), sampler.chains, length)
