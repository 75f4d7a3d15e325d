"""The posterior of weighted data.

An outcome's summed weight is n events of one weight w, where n is its effective count. So n is a Poisson count with a
mean in proportion to (Q f) / w. That is the usual problem, for a response whose rows are divided by w and for the
composition of the effective events. It is sampled as such, and the weights are then put back into every draw.
"""

from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING, NoReturn

import numpy as np

from .._support import checks
from .._support.display import Description
from .._support.errors import MethodError
from .._support.numerics import on_simplex
from .._support.types import Array, ByName, Matrix, Seed
from ..response.cells import Cells
from ..response.response import Response
from ..response.weighted import EffectiveCounts, WeightedCounts
from ..samplers.driver import Engine, sample
from ..samplers.target import Target
from . import linear, priors
from .allowance import PriorFree
from .fitting import Fit, fit
from .posterior import TOTAL_STREAM, Posterior
from .weighting import aligned

if TYPE_CHECKING:
    import xarray as xr


@dataclass(frozen=True, eq=False, repr=False)
class WeightedPosterior(Posterior):
    """A `Posterior` of weighted data.

    `observed` holds the summed weights, scaled to add up to the effective number of events. `total_draws` and
    `expected_counts` are summed weights on the caller's scale: with survey weights, totals in the population.
    """

    weighted: WeightedCounts = field(kw_only=True)

    @cached_property
    def presence_p(self) -> Array:
        """For each class, the p-value of its absence, from a test that does not use the posterior."""
        return presence_p_values(self.response.cells, self.weighted.effective)

    @cached_property
    def fit(self) -> Fit:
        """The maximum-likelihood fit of the same input, whose p-value says if the response describes the data."""
        return fit(self.response, self.weighted)

    @cached_property
    def _prior_free(self) -> PriorFree:
        solution = linear.solve(self.response.cells, self.observed, self.weighted.effective.weight)
        return PriorFree(self.fit.fractions, solution.covariance)

    @property
    def realised_counts(self) -> NoReturn:
        """Refused: summed weights do not say how many events of each class were sampled."""
        raise MethodError("weighted data have no realised counts; expected_counts gives each class's summed weight")

    def predict(self) -> NoReturn:
        """Refused: new data would need the distribution of the weights."""
        raise MethodError("weighted data cannot be replicated from their sums; fit.p_value tests the response")

    def describe(self) -> Description:
        """The tables and notes that show this result."""
        tables, notes = super().describe()
        return Description(tables, [*notes, self.weighted.size_note()])

    def to_arviz(self) -> "xr.DataTree":
        """The draws, the data and the groups that check the priors, for ArviZ."""
        from .log_terms import by_class
        from .plain_tree import plain_tree

        tree = plain_tree(
            posterior={
                "fractions": (("class",), self.draws),
                "expected_counts": (("class",), self.expected_counts),
                "response": (("outcome", "class"), self.response_draws),
            },
            observed={"sums": (("outcome",), self.weighted.sums), "squares": (("outcome",), self.weighted.squares)},
            names={"class": self.classes, "outcome": self.response.outcomes},
            seed=self.seed,
        )
        unit = self.weighted.sums.sum() / self.weighted.effective_events
        return by_class(self, *self.weighted.effective.whole(), unit).added_to(tree)


def presence_p_values(cells: Cells, observed: EffectiveCounts) -> Array:
    """`presence.p_values` for weighted data. A class is absent from them if it is from their effective events."""
    from . import presence

    size, weight = observed.whole()
    return presence.p_values(cells._replace(weight=cells.weight / weight[:, None]), size)


def unfold_weighted(
    response: Response,
    observed: WeightedCounts,
    engine: Engine,
    prior: ByName | None,
    response_prior: Matrix | None,
    seed: Seed,
    min_ess: float,
) -> WeightedPosterior:
    """`unfold` for weighted data."""
    if prior is not None:
        raise MethodError(
            "for weighted data, unfold has its prior on the effective events, and not on the population. "
            "build_model takes a prior of your own"
        )
    observed, seed = aligned(response, observed), checks.seed_number(seed)
    size, weight = observed.effective.whole()
    default_prior, pseudo_counts = priors.for_composition(response, None, response_prior)
    target = Target.of(response.cells, size, default_prior, pseudo_counts)
    draws, diagnostics = sample(target._replace(weight=target.weight / weight[:, None]), seed, engine, min_ess)

    unnormalised = draws.response * weight[:, None]
    class_weights = unnormalised.sum(-2)  # the mean weight of an effective event of each class
    summed_weights = draws.fractions * class_weights
    rng = np.random.default_rng([seed, TOTAL_STREAM])
    events = rng.gamma(size.sum() + default_prior.sum(), size=draws.fractions.shape[:2])
    callers_unit = observed.sums.sum() / observed.effective_events
    return WeightedPosterior(
        response=response,
        observed=observed.effective.sums,
        draws=on_simplex(summed_weights),
        response_draws=unnormalised / class_weights[..., None, :],
        prior=default_prior,
        response_prior=pseudo_counts,
        diagnostics=diagnostics,
        seed=seed,
        total_draws=callers_unit * events * summed_weights.sum(-1),
        allows_for_priors=priors.are_default(prior, response_prior),
        weighted=observed,
    )
