"""From the counts of several groups to their compositions."""

from collections.abc import Hashable

import numpy as np

from ..._support import checks
from ..._support.arguments import checked
from ..._support.errors import SingularResponseError, UnfoldError
from ..._support.types import Seed
from ...response.response import Response
from ...samplers.stopping import MAX_BYTES
from .. import linear
from ..allowance import PriorFree
from ..posterior import ess_for
from ..unfolding import unfold
from . import doubts, sharing
from .closed_form import Linear
from .counts import GroupCounts
from .observed import ByGroup, group_counts
from .result import Groups
from .spread import Shared

_GROUPS_STREAM = 11
"""The random stream of the groups' shares, apart from those of the summed counts' posterior."""
_COPIES = 4
"""Summaries hold about this many arrays of the draws' size at once."""
_CHAINS = 4


@checked
def unfold_groups(
    response: Response, observed: ByGroup, seed: Seed = None, *, by: Hashable | None = None, level: float = 0.95
) -> Groups:
    """The compositions of several groups that one classifier has judged, with the test set's error shared among them.

    Parameters
    ----------
    response : Response
        How the classifier treated the test set. It must hold for every group.
    observed : mapping, frame or matrix
        Each group's counts, or its `weighted_counts`, under its name. A frame has a row for each group, or a column
        for each, or is long, with the columns `group`, `predicted` (or `score`) and optionally `count` or `weight`.
        A matrix without names has a row for each group.
    seed : int, optional
        The same seed gives the same draws. Without one, a fresh seed is chosen and recorded.
    by : str, optional
        The frame's column of groups, if several could be it.
    level : float
        The probability of the printed intervals. A high one also gets more draws.

    Returns
    -------
    Groups
        Each group's composition. Its methods give differences, pooled means and trends.

    Raises
    ------
    SingularResponseError
        If the response cannot separate the classes.

    Examples
    --------
    >>> import bayes_unfold as bu
    >>> response = bu.Response.from_counts([[800, 100], [200, 900]], rows="predicted", classes=["p", "Fe"])
    >>> groups = bu.unfold_groups(response, {"May": [3100, 6900], "June": [3800, 6200]}, seed=1)
    >>> groups.difference("June", "May").mean.round(2)
    array([ 0.1, -0.1])
    """
    counts, seed = servable_counts(response, observed, by, "unfold_groups"), checks.seed_number(seed)
    min_ess = ess_for(level)
    values = len(counts.groups) * len(response.classes)
    most_values = int(2 * MAX_BYTES / (_COPIES * _CHAINS * min_ess * np.dtype(float).itemsize))
    if values > most_values:
        raise UnfoldError(
            f"groups × classes come to {values:,}, past the limit of {most_values:,} at this level. Merge groups"
        )
    summed = unfold(response, counts.together(), seed=seed, min_ess=min_ess)

    chains, length = summed.draws.shape[:2]
    kept = np.linspace(0, length - 1, min(length, int(min_ess))).round().astype(int)
    response_draws = summed.response_draws[:, kept].astype(float)
    response_draws /= response_draws.sum(-2, keepdims=True)  # they were kept in single precision
    fractions = summed.draws[:, kept].reshape(-1, len(response.classes))
    q = response_draws.reshape(-1, *response.counts.shape)

    rng, filled = np.random.default_rng([seed, _GROUPS_STREAM]), counts.only(~counts.empty)
    draws = np.full((len(q), len(counts.groups), len(response.classes)), np.nan)
    draws[:, ~counts.empty] = sharing.draw_groups(rng, filled, fractions, q, response.matrix)

    closed_form = Linear.of(response.cells, counts)
    covariance = linear.solve(response.cells, counts.summed.sums, counts.summed.weight).covariance
    warnings = (
        *summed.fit.warnings,
        *doubts.misfits(response, filled, closed_form.fractions[~counts.empty]),
        *doubts.faint(sharing.reversed_share(q, response.matrix, sharing.outcome_precisions(filled))),
    )
    return Groups(
        response=response,
        counts=counts,
        draws=draws.reshape(chains, len(kept), *draws.shape[1:]),
        response_draws=response_draws,
        diagnostics=summed.diagnostics,
        seed=seed,
        level=level,
        warnings=warnings,
        linear=closed_form,
        shared=Shared(
            summed_fractions=fractions,
            prior_free=PriorFree(summed.fit.fractions, covariance),
            extra_event=rng.standard_exponential(len(q)),
            effective_draws=min(summed.diagnostics.least_ess, len(q)),
        ),
    )


def servable_counts(response: Response, observed: ByGroup, by: Hashable | None, needed_by: str) -> GroupCounts:
    """The groups' counts, if this response can unfold them."""
    response.require_sampled_by_class(needed_by)
    if linear.inseparable(response.matrix).any():
        raise SingularResponseError(
            "the response is singular, so groups cannot be compared. Merge the classes that it cannot separate"
        )
    return group_counts(response, observed, by)
