"""The stopping rule: draw until the diagnostics are sound, or say why they will not be. It serves any model."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import ClassVar, NamedTuple, Protocol

import numpy as np

from .._support import checks, progress
from .._support.errors import ConvergenceError, UnfoldError
from .._support.types import Array

R_HAT = 1.01
MAX_BYTES = 1e9
"""The most memory that one posterior's draws may take."""

_LEAST_ESS = 100
"""With fewer effective draws, the diagnostics themselves are too noisy to trust."""
_ESS_PER_BUDGET = 1000
_COPIES = 2
"""Extending the draws copies them."""
_UNKEPT_BYTES = MAX_BYTES / 20
"""The memory for parameters that are drawn only to judge convergence."""
_EFFORTS = (1, 8, 64)
"""Each attempt warms up afresh, and takes this many sweeps for each draw."""
_FIRST_BATCHES_PER_ATTEMPT = 16
"""An attempt that is not the last gives up at this multiple of its first batch of draws."""
_FIRST_BATCHES_HELD = 8
"""Unconverged chains are thinned to stay within this multiple of the first batch."""
_MARGIN = 1.2
"""Chains are extended by this much more than the diagnostics ask, so that one extension usually suffices."""
_MOST_GROWTH_TO_CONVERGE = 3
"""One extension adds at most this multiple of the draws, as unconverged chains misjudge how many they need."""
_MOST_GROWTH_FOR_PRECISION = 30
"""Converged chains judge it well, so they may grow faster."""
_PRECISION_BUDGET = 100
"""Converged chains may spend this many sweep budgets on the precision that the caller asks for."""


class Batch(NamedTuple):
    """Draws of the `watched` quantities (chain, draw, quantity) and of the model's `parameters` (chain, draw, ...).

    Parameters that are not kept have no draws: their second axis has length 0.
    """

    watched: Array
    parameters: Array

    def thinned(self) -> "Batch":
        """Every other draw."""
        return Batch(self.watched[:, 1::2], self.parameters[:, 1::2])

    def without_parameters(self) -> "Batch":
        """The watched quantities alone, which frees the parameters' memory."""
        return Batch(self.watched, self.parameters[:, :0].copy())

    def followed_by(self, later: "Batch") -> "Batch":
        """Each chain, continued by its later draws."""
        return Batch(np.hstack([self.watched, later.watched]), np.hstack([self.parameters, later.parameters]))


class Sampler(Protocol):
    """Markov chains that can be warmed up, and then continued."""

    name: str
    chains: int
    draws_per_ess: float
    """Draws that usually make one effective draw. It sets the size of the first batch."""
    sweep_budget: int
    """Sweeps per chain that it may spend on each 1,000 effective draws."""

    def warm_up(self, effort: int) -> None:
        """Tune the chains, for about `effort` times as long as usual."""

    def draw(self, draws: int, thin: int, keep_parameters: bool = True) -> Batch:
        """Continue each chain by `draws` draws, one for every `thin` sweeps."""


@dataclass(frozen=True, eq=False)
class Diagnostics:
    """For each watched quantity: rank-normalised split R-hat, and bulk and tail effective sample sizes."""

    engine: str
    r_hat: Array
    ess_bulk: Array
    ess_tail: Array
    chains: int
    draws: int

    @property
    def least_ess(self) -> float:
        """The smallest effective sample size of either kind."""
        return float(min(self.ess_bulk.min(), self.ess_tail.min()))

    def __str__(self) -> str:
        return f"{self.engine} engine, R-hat ≤ {self.r_hat.max():.3f}, effective sample size ≥ {self.least_ess:,.0f}"


@dataclass(frozen=True, kw_only=True)
class StoppingRule:
    """When a sampler has drawn enough. A model may subclass it, for its own words and its own further checks.

    A *shortfall* is the factor by which chains are too short. Below 1, they are long enough.

    Attributes
    ----------
    min_ess : float
        The bulk and tail effective sample size that every watched quantity must reach, with R-hat below `R_HAT`.
    watched_bytes, parameter_bytes : int
        The memory that one draw of each takes.
    keep_parameters : bool
        If False, parameters are drawn only until the chains converge, and are then dropped.
    """

    min_ess: float
    watched_bytes: int
    parameter_bytes: int
    keep_parameters: bool = True

    # The words of the refusals.
    subject: ClassVar[str] = "this model"
    parameters_name: ClassVar[str] = "the parameters"
    usual_causes: ClassVar[str] = "The usual cause is data that the model cannot describe"
    overflow_advice: ClassVar[str] = "raise the priors"

    def __post_init__(self) -> None:
        checks.number(self.min_ess, "min_ess", _LEAST_ESS, checks.MAX_ESS)
        kept_bytes = self.watched_bytes + self.parameter_bytes if self.keep_parameters else self.watched_bytes
        if _COPIES * self.min_ess * kept_bytes > MAX_BYTES:
            raise UnfoldError(
                f"min_ess={self.min_ess:,.0f} needs over {MAX_BYTES / 1e9:g} GB of draws for {self.subject}"
            )

    def for_ranking(self, watched: Array) -> Array:
        """The values whose ranks are diagnosed. Override it where rounding would tie the watched ones."""
        return watched

    def parameter_shortfall(self, parameters: Array, min_ess: float) -> float:
        """The shortfall judged by the parameters. Override it to make them converge too."""
        return 0.0

    def run(self, sampler: Sampler, shortfall: Callable[[Array], float] = lambda _: 0.0) -> tuple[Batch, Diagnostics]:
        """Converged draws, or a ConvergenceError. `shortfall` sees the watched draws, and can ask for more."""
        chain_bytes = MAX_BYTES / _COPIES / sampler.chains
        ess_to_converge = self.min_ess
        if not self.keep_parameters:
            ess_to_converge = min(self.min_ess, _UNKEPT_BYTES / max(self.parameter_bytes, 1))
        room = int(chain_bytes / (self.watched_bytes + self.parameter_bytes))
        with progress.bar("Sampling", None, "draws") as advance:
            chains = _Chains(sampler, self, min_ess=ess_to_converge, room=room, advance=advance)
            chains.converge()
            if not self.keep_parameters:
                chains.drop_parameters(self.min_ess, room=int(chain_bytes / self.watched_bytes))
            chains.refine(shortfall)
        return chains.batch, chains.diagnostics


def _even(number: float) -> int:
    return 2 * math.ceil(number / 2)


class _Chains:
    """A sampler's draws so far, of which each chain may hold `room`, and their diagnostics."""

    batch: Batch
    diagnostics: Diagnostics
    thin: int
    sweeps: int

    def __init__(
        self, sampler: Sampler, rule: StoppingRule, *, min_ess: float, room: int, advance: Callable[[int], object]
    ) -> None:
        self.sampler, self.rule, self.advance = sampler, rule, advance
        self.min_ess, self.room = min_ess, room
        self.keep_parameters = True

    @property
    def first_batch(self) -> int:
        """The number of draws that suffices for chains that mix well."""
        return min(_even(self.sampler.draws_per_ess * self.min_ess / self.sampler.chains), self.room)

    def converge(self) -> None:
        """Extend the chains as the diagnostics ask. Where they mix very poorly, start again with a longer warm-up."""
        budget = self.sampler.sweep_budget * max(1, self.min_ess / _ESS_PER_BUDGET)
        extended_once = (1 + _MOST_GROWTH_TO_CONVERGE) * self.first_batch
        efforts = [effort for effort in _EFFORTS if effort == 1 or extended_once * effort <= budget]
        for effort in efforts:
            allowed = budget if effort == efforts[-1] else _FIRST_BATCHES_PER_ATTEMPT * self.first_batch * effort
            if self._attempt(effort, allowed):
                return
        reason = f"{self.diagnostics}; needed are {R_HAT} and {self.min_ess:,.0f}"
        if self._watched_shortfall() < 1:
            reason = f"the {self.sampler.name} engine's chains disagree about {self.rule.parameters_name}"
        raise ConvergenceError(f"sampling did not converge ({reason}). {self.rule.usual_causes}")

    def drop_parameters(self, min_ess: float, room: int) -> None:
        """Go on with the watched quantities alone, towards `min_ess`."""
        self.batch, self.keep_parameters = self.batch.without_parameters(), False
        self.min_ess, self.room = min_ess, room

    def refine(self, caller_shortfall: Callable[[Array], float]) -> None:
        """Extend converged chains until they are as precise as the caller asks."""
        while True:
            shortfall = self._watched_shortfall()
            if shortfall < 1:
                shortfall = caller_shortfall(self.batch.watched)
                if shortfall <= 1:
                    return
            more = self._draws_for(shortfall, _MOST_GROWTH_FOR_PRECISION)
            if self.sweeps + more * self.thin > _PRECISION_BUDGET * self.sampler.sweep_budget:
                raise ConvergenceError(
                    f"the precision asked for would take too long ({self.diagnostics}); ask for less"
                )
            self._extend(more, self.room)

    def _attempt(self, effort: int, allowed_sweeps: float) -> bool:
        """Whether freshly warmed chains converge within the sweeps allowed."""
        self.sampler.warm_up(effort)
        self.thin, self.sweeps = effort, self.first_batch * effort
        self._accept(self.sampler.draw(self.first_batch, self.thin))
        while (shortfall := self._shortfall()) >= 1:
            more = self._draws_for(shortfall, _MOST_GROWTH_TO_CONVERGE)
            if self.sweeps + more * self.thin > allowed_sweeps:
                return False
            self._extend(more, min(self.room, _FIRST_BATCHES_HELD * self.first_batch))
        return True

    def _shortfall(self) -> float:
        return max(self._watched_shortfall(), self.rule.parameter_shortfall(self.batch.parameters, self.min_ess))

    def _watched_shortfall(self) -> float:
        """ESS grows in proportion to the draws, and R-hat − 1 falls in inverse proportion."""
        by_ess = self.min_ess / max(self.diagnostics.least_ess, 1)
        by_r_hat = (self.diagnostics.r_hat.max() - 1) / (R_HAT - 1)
        return max(by_ess, by_r_hat)

    def _draws_for(self, shortfall: float, most_growth: float) -> int:
        return _even(self.diagnostics.draws * min(_MARGIN * shortfall - 1, most_growth))

    def _extend(self, more: int, room: int) -> None:
        """Add `more` draws' worth of sweeps, thinning old and new draws alike until they fit in `room`."""
        self.sweeps += more * self.thin
        while self.batch.watched.shape[1] + more > room:
            self.batch = self.batch.thinned()
            self.thin *= 2
            more = math.ceil(more / 2)
        self._accept(self.batch.followed_by(self.sampler.draw(more, self.thin, self.keep_parameters)))
        self.advance(more * self.thin * self.sampler.chains)

    def _accept(self, batch: Batch) -> None:
        """Hold and diagnose these draws. Very long chains are judged on every few, which can only understate ESS."""
        from .convergence import diagnose

        name = self.sampler.name
        if not np.isfinite(batch.watched).all():
            raise ConvergenceError(f"the {name} engine met numbers beyond floating point; {self.rule.overflow_advice}")
        length = batch.watched.shape[1]
        stride = max(1, length // (_FIRST_BATCHES_HELD * self.first_batch))
        r_hat, ess_bulk, ess_tail = diagnose(self.rule.for_ranking(batch.watched[:, ::stride]))
        self.batch = batch
        self.diagnostics = Diagnostics(
            engine=name, r_hat=r_hat, ess_bulk=ess_bulk, ess_tail=ess_tail, chains=self.sampler.chains, draws=length
        )
