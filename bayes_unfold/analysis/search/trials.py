"""Making each bin's composition claim a signal only if the whole search does."""

import math
from dataclasses import dataclass, fields, replace
from functools import cached_property

from ..._support.types import Array
from ...composition.posterior import Posterior
from ..settings import Common
from ..solve import Solved
from .result import Search


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class SearchedPosterior(Posterior):
    """A posterior from one of the several places in which the class at `signal` was sought."""

    signal: int
    global_p_value: float

    @cached_property
    def presence_p(self) -> Array:
        """For each class, the p-value of its absence. The signal's is no less than the global p-value."""
        p_values = super().presence_p.copy()
        p_values[self.signal] = max(p_values[self.signal], self.global_p_value)
        return p_values


def allow_for_trials(found: Solved, index: int, analysis: Common, search: Search | None) -> Solved:
    """The result of the bin `index`, with the global p-value there, by which its signal is established or not."""
    assert analysis.limit is not None
    if found.error:
        return found
    p_value = _global_p_value(index, analysis, search)
    found = replace(found, global_p_value=p_value)
    if found.posterior is None or found.comparison is None:
        return found
    signal = found.posterior.response.index(analysis.limit.signal)

    def searched(posterior: Posterior) -> SearchedPosterior:
        own = {field.name: getattr(posterior, field.name) for field in fields(Posterior)}
        return SearchedPosterior(**own, signal=signal, global_p_value=p_value)

    comparison = replace(found.comparison, posterior=searched(found.comparison.posterior))
    return replace(found, posterior=searched(found.posterior), comparison=comparison)


def _global_p_value(index: int, analysis: Common, search: Search | None) -> float:
    """1 where nothing was searched. Events reconstructed in a bin may belong to any true energy from there up."""
    if search is None:
        return 1.0
    rows = search.integral
    if analysis.energy:
        candidates = [*search.differential, *search.integral] if search.true_energy else search.differential
        rows = [row for row in candidates if row.low == analysis.energy.edges[index]]
    return min((row.global_p_value for row in rows if not math.isnan(row.global_p_value)), default=1.0)
