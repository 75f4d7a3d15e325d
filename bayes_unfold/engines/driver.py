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
from .target import Draws, Target

ENGINES = ("auto", "fast", "pymc")
R_HAT = 1.01
MAX_BYTES = 1e9
"""The most memory that one posterior's draws may take."""

_PYMC_FALLBACK_CELLS = 200
_EFFORTS = (1, 8, 64)


class Sampler(Protocol):
    name: str
    chains: int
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
    """Extend the chains as the diagnostics ask. Where they mix poorly, warm up again and thin harder."""
    from ..core.convergence import diagnose

    first = min(2 * math.ceil(1.25 * min_ess / sampler.chains), room)
    budget = sampler.sweep_budget * max(1, min_ess / 1000)
    with progress.bar("Sampling", None, "draws") as advance:
        for effort in _EFFORTS:
            sampler.warm_up(effort)
            thin, draws = effort, sampler.draw(first, effort)
            spent = first * thin
            while np.isfinite(draws.fractions).all():
                length = draws.fractions.shape[1]
                report = Diagnostics(sampler.name, *diagnose(draws.fractions), sampler.chains, length)
                need = max(min_ess / max(report.least_ess, 1), (report.r_hat.max() - 1) / (R_HAT - 1))
                if sound := need < 1:
                    need = shortfall(draws.fractions)
                    if need <= 1:
                        return draws, report
                more = 2 * math.ceil(length * min(1.2 * need - 1, 30 if sound else 3) / 2)
                hopeless = not sound and length * need > 40 * first and effort < _EFFORTS[-1] and spent > first * effort
                if hopeless or spent + more * thin > budget * (20 if sound else 1):
                    break
                while length + more > (room if sound else min(room, 8 * first)):
                    draws = Draws(*(part if part is None else part[:, 1::2] for part in draws))  # type: ignore[arg-type]
                    length, more, thin = length // 2, math.ceil(more / 2), 2 * thin
                extra = sampler.draw(more, thin)
                draws = Draws(*(a if a is None else np.hstack([a, b]) for a, b in zip(draws, extra, strict=True)))  # type: ignore[arg-type]
                spent += more * thin
                advance(more * thin * sampler.chains)
            else:
                raise ConvergenceError(f"the {sampler.name} engine met numbers beyond floating point; raise the priors")
            if sound or first * effort * 8 > budget:
                break
    goal = "the precision asked for" if sound else f"R-hat < {R_HAT} and effective sample size ≥ {min_ess:,.0f}"
    raise ConvergenceError(
        f"sampling did not reach {goal} ({report}). The usual causes are data that the response cannot describe "
        "(see fit), classes that it barely separates, and priors very close to 0"
    )
