"""The posterior for a test set drawn from the data's own population. `stratified_draws` has the statistics."""

import math
from collections.abc import Hashable
from dataclasses import dataclass
from functools import cached_property
from itertools import compress
from typing import Self

import numpy as np
from scipy import special

from .._support import labels
from .._support.arguments import checked
from .._support.errors import UnfoldError
from .._support.intervals import Interval, equal_tailed
from .._support.prior_groups import PriorGroups
from .._support.types import Array
from ..response.response import Response
from ..response.strata import Strata
from ..samplers.driver import CompositionRule
from ..samplers.stopping import Diagnostics
from . import default_interval, stratified_draws
from .allowance import Allowance
from .posterior import EACH_CLASS_STREAM, TOTAL_STREAM, Posterior
from .stratified_draws import FOR_INTERVAL, FOR_UPPER_LIMIT, PseudoEvents

ENGINE = "direct"
_CHAINS = 4
"""The draws are independent. They are dealt into chains only because ArviZ expects several."""
_AMPLE_DRAWS, _CHEAP_CELLS = 10_000, 1e6
"""A small table gets this many draws however few are asked for, as long as they hold no more cells than this."""
_REFERENCE_LEVEL = 0.95
"""The level at which the two kinds of draws are compared, for intervals of derived numbers."""
_LEAST_CLASS_DRAWS = 4000
"""Draws of one class against the rest are cheap for any table. These place a 95% end to 2% of the half-width."""


@dataclass(frozen=True, eq=False, repr=False)
class StratifiedPosterior(Posterior):
    """A `Posterior` whose draws are direct. `prior` is each class's total of the pseudo-events in `response_prior`."""

    @classmethod
    def draw(
        cls, response: Response, observed: Array, pseudo_counts: Array, seed: int, min_ess: float, *, by_default: bool
    ) -> Self:
        """At least `min_ess` draws. `by_default` says that the caller did not choose the pseudo-counts."""
        strata, classes, size = response.strata(observed), len(response.classes), np.dtype(float).itemsize
        # The stopping rule refuses a min_ess that is no number, or would not fit in memory.
        CompositionRule(min_ess=min_ess, watched_bytes=size * classes, parameter_bytes=size * pseudo_counts.size)
        draws = math.ceil(max(min_ess, min(_AMPLE_DRAWS, _CHEAP_CELLS / pseudo_counts.size)) / _CHAINS)
        joint = stratified_draws.draw_joint(np.random.default_rng(seed), strata, pseudo_counts, _CHAINS * draws)
        joint = joint.reshape(_CHAINS, draws, *pseudo_counts.shape)
        fractions = joint.sum(-2)
        joint /= fractions[..., None, :]
        total = observed.sum() + pseudo_counts.sum()
        independent = np.full(classes, float(_CHAINS * draws))
        return cls(
            response=response,
            observed=observed,
            draws=fractions,
            response_draws=joint.astype(np.float32),
            prior=pseudo_counts.sum(0),
            response_prior=pseudo_counts,
            diagnostics=Diagnostics(ENGINE, np.ones(classes), independent, independent, chains=_CHAINS, draws=draws),
            seed=seed,
            total_draws=np.random.default_rng([seed, TOTAL_STREAM]).gamma(total, size=(_CHAINS, draws)),
            allows_for_priors=by_default,
        )

    @classmethod
    def of(cls, response: Response, posterior: Posterior) -> Self:
        """`posterior`, checked to have been unfolded with `response`."""
        own = posterior.response
        if not (isinstance(posterior, cls) and own.sampled == response.sampled and own.has_same_table(response)):
            raise UnfoldError(
                "composition must be a posterior that was unfolded with this very response, as its test set describes "
                "only the population that it was drawn from"
            )
        return posterior

    @cached_property
    def strata(self) -> Strata:
        """The labelled events, and the size of each outcome."""
        return self.response.strata(self.observed)

    @cached_property
    def presence_p(self) -> Array:
        """0 for a class that has a label, and 1 for one that has none."""
        return stratified_draws.presence_p(self.strata)

    def _default_interval(self, central: Interval, level: float) -> Interval:
        if self.allows_for_priors:
            central = self._ends_of_each_class(level)
        return default_interval.composition_interval(central, Allowance(), self.presence_p, level)

    def _ends_of_each_class(self, level: float) -> Interval:
        low, high = self._for_interval
        return Interval(equal_tailed(low, level).low, equal_tailed(high, level).high)

    @cached_property
    def _for_interval(self) -> Interval:
        return self._each_class(FOR_INTERVAL[self.response.sampled])

    @checked
    def upper_limit(self, signal: Hashable, level: float = 0.95) -> float:
        """See `Posterior.upper_limit`."""
        b = self.response.index(signal, "signal")
        self._require_draws_for(level)
        draws = self._each_class(FOR_UPPER_LIMIT).high if self.allows_for_priors else self._flat
        return float(np.quantile(draws[:, b], level))

    def _each_class(self, pseudo_events: PseudoEvents) -> Interval:
        """Each class against the rest, as a share of the particles arriving if this posterior is of those."""
        rng = np.random.default_rng([self.seed, EACH_CLASS_STREAM])
        draws = max(len(self._flat), _LEAST_CLASS_DRAWS)
        ends = stratified_draws.draw_each_class(rng, self.strata, pseudo_events, draws)
        if self.selection_draws is None:
            return ends
        # Selection multiplies a class's odds by a factor that depends only on the mix of the other classes.
        others = 1 - np.eye(len(self.classes))
        selected = self.selected_draws.reshape(self._flat.shape)
        factor = np.resize((self._flat / selected) * ((selected @ others) / (self._flat @ others)), ends.low.shape)
        return Interval(*(end * factor / (end * factor + 1 - end) for end in ends))

    @property
    def _allowance(self) -> Allowance:
        return Allowance()

    def _allowance_for(self, values: Array) -> Allowance:
        """For derived numbers: carry over, to first order, how far each class's own draws reach beyond the joint ones.

        What a class gains there, the largest class is taken to lose.
        """
        moving = np.arange(len(self.classes)) != self.mean.argmax()
        slopes = np.linalg.lstsq((self._flat - self.mean)[:, moving], values - values.mean(0))[0]
        own, joint = self._ends_of_each_class(_REFERENCE_LEVEL), equal_tailed(self._flat, _REFERENCE_LEVEL)
        beyond = np.maximum(np.maximum(own.high - joint.high, joint.low - own.low), 0)[moving]
        margin = np.linalg.norm(beyond[:, None] * slopes, axis=0)
        return Allowance(np.zeros(len(margin)), margin / special.ndtri((1 + _REFERENCE_LEVEL) / 2))

    @cached_property
    def prior_dominated(self) -> Array:
        """Whether the outcomes without labels leave more of each class open than the labels do."""
        low, _ = self._for_interval
        return self.strata.unlabelled_share > low.std(0)

    @property
    def prior_pull(self) -> Array:
        """How far doubling `response_prior` would move each mean, in deviations."""

        def mean(pseudo_counts: Array) -> Array:
            sums = (self.strata.size + pseudo_counts) * self.strata.weight
            return self.strata.shares @ (sums / sums.sum(1, keepdims=True))

        return (mean(2 * self.response_prior) - mean(self.response_prior)) / self.selected_draws.std((0, 1))

    @cached_property
    def warnings(self) -> tuple[str, ...]:  # type: ignore[override]
        """Reasons to doubt the numbers."""
        if not self.prior_dominated.any():
            return self.fit.warnings
        names = labels.listed(compress(self.classes, self.prior_dominated))
        return (*self.fit.warnings, f"The prior's even split of those outcomes sets the mean of {names}.")

    def _prior_groups(self) -> PriorGroups:
        from .log_terms import by_outcome

        return by_outcome(self, self.strata)

    def _known_counts(self) -> Array:
        if self.response.among_observed and not self.response.weighted:
            return self.response.counts.astype(np.int64)
        return super()._known_counts()
