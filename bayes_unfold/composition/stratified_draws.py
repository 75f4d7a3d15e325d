"""Direct draws of the composition, for a test set drawn from the data's own population.

The outcomes' shares have a Dirichlet posterior, and so has the mix of classes within each outcome. No one prior serves
every class: half an event in every cell would swamp a table with many classes, and less would overlook a rare class in
a large outcome. So the joint draws take a thin prior, and each class's interval comes from draws of that class against
the rest, with its pseudo-events where they matter most. docs/designs.md gives the coverage.
"""

from typing import NamedTuple

import numpy as np

from .._support import checks
from .._support.argument_names import argument
from .._support.errors import MethodError
from .._support.intervals import Interval
from .._support.types import Array, ByName, Matrix
from ..response.response import Response
from ..response.strata import Strata
from . import priors

_UNSEEN_DATA = 0.5
"""Events spread over the outcomes, for those that the data happen to lack."""
_TINY = 1e-300
"""Gamma variates of a small shape can underflow to 0. This keeps their ratios defined."""


class PseudoEvents(NamedTuple):
    """Events `of_class` in the outcome where they raise it most, and `of_others` where they lower it most.

    Where several numbers are given, the draws take them in turn.
    """

    of_class: tuple[float, ...]
    of_others: tuple[float, ...]


# With a single outcome these give Jeffreys' interval, the mid-p interval, and Clopper and Pearson's limit. An audit
# needs the more cautious mid-p, as a few labels in one large outcome often decide its result.
FOR_INTERVAL = {
    "random": PseudoEvents(of_class=(0.5,), of_others=(0.5,)),
    "predicted": PseudoEvents(of_class=(1.0, 0.0), of_others=(0.0, 1.0)),
}
FOR_UPPER_LIMIT = PseudoEvents(of_class=(1.0,), of_others=(0.0,))


def pseudo_counts(response: Response, prior: ByName | None, response_prior: Matrix | None) -> Array:
    """The pseudo-events in each cell. By default no class and no outcome gets more than one in all."""
    if prior is not None:
        raise MethodError(
            f"{argument('prior')} is for a test set sampled by true class. Here the composition's prior follows from "
            f"the pseudo-events in each cell, which {argument('response_prior')} sets"
        )
    if response_prior is None:
        response_prior = 1 / max(response.counts.shape)
    values = priors.checked_pseudo_counts(response_prior, response)
    checks.number(float(values.min()), "response_prior", 0, checks.MAX_COUNT, above=True)
    return values


def draw_joint(rng: np.random.Generator, strata: Strata, pseudo_counts: Array, draws: int) -> Array:
    """Draws (draw, outcome, class) of the population's share in each cell."""
    shares = rng.dirichlet(strata.events + pseudo_counts.sum(1), draws)
    joint = rng.standard_gamma(strata.size + pseudo_counts, (draws, *strata.size.shape))
    joint *= strata.weight
    joint += _TINY
    joint *= (shares / joint.sum(-1))[..., None]
    joint += _TINY
    return joint


def draw_each_class(
    rng: np.random.Generator, strata: Strata, pseudo_events: PseudoEvents, draws: int, counted: Array | bool = True
) -> Interval:
    """Draws (draw, class) of each class's fraction, taken against the rest. They do not sum to 1.

    Outcomes with no labelled event hold none of the class in `low`, and nothing else in `high`. Only the cells
    (outcome, class) that are `counted` add to a fraction.
    """
    shares = rng.dirichlet(strata.events + _UNSEEN_DATA / len(strata.events), draws)
    labelled, counted = strata.labelled > 0, np.broadcast_to(counted, strata.size.shape)
    sums, squares = strata.size * strata.weight, strata.size * strata.weight**2
    sums, squares, mix = sums[labelled], squares[labelled], strata.mix[labelled]
    effect = (counted * (strata.shares / (strata.labelled + 1))[:, None])[labelled]
    # Gamma variates scatter a little less than the unbiased variance says, which matters in an outcome with few labels.
    discount = np.maximum(1 - 1 / strata.labelled[labelled], 0.5)

    low = np.empty((draws, sums.shape[1]))
    for b in range(sums.shape[1]):
        raises_most, lowers_most = (effect[:, b] * (1 - mix[:, b])).argmax(), (effect[:, b] * mix[:, b]).argmax()
        if not mix[:, b].any():
            lowers_most = raises_most
        reached = np.union1d(np.flatnonzero(mix[:, b]), raises_most)  # elsewhere the class's share stays 0
        own = _Side(sums[reached, b], squares[reached, b], discount[reached])
        other_sums, other_squares = (np.delete(table[reached], b, 1).sum(1) for table in (sums, squares))
        others = _Side(other_sums, other_squares, discount[reached])
        inside = own.draw(rng, np.outer(np.resize(pseudo_events.of_class, draws), reached == raises_most))
        outside = others.draw(rng, np.outer(np.resize(pseudo_events.of_others, draws), reached == lowers_most))
        outcomes = np.flatnonzero(labelled)[reached]
        low[:, b] = np.vecdot(shares[:, outcomes] * counted[outcomes, b], inside / (inside + outside + _TINY))
    return Interval(low, np.minimum(low + shares[:, ~labelled] @ counted[~labelled], 1))


class _Side(NamedTuple):
    """In some outcomes, the summed weights and squared weights of one class's labelled events, or of all others'."""

    sums: Array
    squares: Array
    discount: Array

    def draw(self, rng: np.random.Generator, pseudo_events: Array) -> Array:
        """Draws (draw, outcome) of the summed weight."""
        weight = np.divide(self.squares, self.sums, out=np.ones(len(self.sums)), where=self.sums > 0)
        return rng.standard_gamma(self.discount * self.sums / weight + pseudo_events) * weight


def presence_p(strata: Strata) -> Array:
    """The p-value of each class's absence. One trusted label in the population proves that it is present."""
    return np.where(strata.size.any(-2), 0.0, 1.0)
