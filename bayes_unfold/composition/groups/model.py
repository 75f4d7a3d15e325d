"""The PyMC model of groups, written plainly so that it can be read and extended."""

from collections.abc import Callable, Hashable
from typing import TYPE_CHECKING

import numpy as np

from ..._support import labels
from ..._support.arguments import checked
from ..._support.errors import UnfoldError
from ..._support.pymc_models import Scope
from ...response.response import Response
from ...samplers.target import Target
from .. import priors
from ..model import coordinates, measured_response, observe
from ..weighting import effective_counts
from . import sharing
from .counts import GroupCounts
from .observed import ByGroup
from .unfolding import servable_counts

if TYPE_CHECKING:
    import pymc as pm
    from pytensor.tensor import TensorLike, TensorVariable

_ROUNDING = 1e-6


@checked
def build_groups_model(
    response: Response,
    observed: ByGroup,
    fractions: "Callable[[], TensorLike] | None" = None,
    *,
    by: Hashable | None = None,
    name: str | None = None,
) -> "pm.Model":
    """The distribution of `unfold_groups` as a plain PyMC model, or the groups' likelihood with fractions of your own.

    Sample it with `pm.sample`, and check convergence yourself.

    Parameters
    ----------
    response : Response
        How the classifier treated the test set.
    observed : mapping, frame or matrix
        Each group's counts, as for `unfold_groups`.
    fractions : callable, optional
        Your own law, such as a logistic trend. It is called inside the model, so it may declare priors, and returns
        the fractions shaped (group, class). Keep to a few parameters, or a hierarchy: a fixed prior for each of many
        groups biases Q.
    by : str, optional
        The frame's column of groups, if several could be it.
    name : str, optional
        Lets several models live inside one of yours, as for `build_model`.

    Returns
    -------
    pymc.Model
        It has `fractions` (group, class) and `response` (outcome, class).

    Examples
    --------
    >>> import bayes_unfold as bu
    >>> response = bu.Response.from_counts([[800, 100], [200, 900]], rows="predicted", classes=["p", "Fe"])
    >>> bu.build_groups_model(response, {"May": [3100, 6900], "June": [3800, 6200]}).coords["group"]
    ('May', 'June')
    """
    import pymc as pm

    counts = servable_counts(response, observed, by, "build_groups_model")
    if fractions is None and counts.empty.any():
        empty = labels.listed(counts.names(counts.empty))
        raise UnfoldError(f"there are no events in {empty}. Leave that out, or give fractions a law that spans it")
    if not (fractions is None or callable(fractions)):
        raise UnfoldError(f"fractions must be a function without arguments, not {type(fractions).__name__}")
    summed = effective_counts(response, counts.together())
    target = Target.of(response.cells, summed.size, *priors.for_composition(response, None, None))
    scope = Scope.open(name, coordinates(response) | {"group": list(map(str, counts.groups))})
    with scope.model as model:
        q = pm.Deterministic(
            "response", measured_response(scope, response, target), dims=scope.dims("outcome", "class")
        )
        if fractions is None:
            of_sum = pm.Dirichlet("summed_fractions", target.prior, dims=scope.dims("class"))
            observe(q @ of_sum, summed, scope.dims("outcome"))
            by_group = _shared_out(counts, of_sum, q, response)
        else:
            by_group = _own_fractions(scope, fractions, (len(counts.groups), len(response.classes)))
            observe(by_group @ q.T, counts.effective.whole(), scope.dims("group", "outcome"))
        pm.Deterministic("fractions", by_group, dims=scope.dims("group", "class"))
    return model


def _shared_out(
    counts: GroupCounts, of_sum: "TensorVariable", q: "TensorVariable", response: Response
) -> "TensorVariable":
    """Each group's fractions, from those of the summed counts. `sharing` explains the steps."""
    import pymc as pm
    import pytensor.tensor as pt

    shapes = sharing.share_shapes(counts)
    gammas = pt.zeros(shapes.shape)[np.nonzero(shapes)].set(pm.Gamma("group_cells", shapes[shapes > 0], 1.0))
    folded = q @ of_sum
    sums = folded * gammas / gammas.sum(0) * (counts.effective.weight / counts.summed.weight)
    departures = sums / sums.sum(1, keepdims=True) - folded
    if len(response.outcomes) == len(response.classes):
        return of_sum + pt.linalg.solve(q, departures.T).T
    changes = sharing.contrasts(len(response.classes))
    instruments = ((2 * response.matrix - q) @ changes).T * sharing.outcome_precisions(counts)
    return of_sum + (changes @ pt.linalg.solve(instruments @ q @ changes, instruments @ departures.T)).T


def _own_fractions(scope: Scope, law: "Callable[[], TensorLike]", shape: tuple[int, int]) -> "TensorVariable":
    """The user's fractions, checked where the chains will start."""
    fractions, start = scope.at_start(law(), "fractions")
    if start.shape != shape:
        raise UnfoldError(
            f"fractions must return a row for each group and a column for each class, {shape}, not {start.shape}"
        )
    if not ((start >= 0).all() and np.allclose(start.sum(1), 1, atol=_ROUNDING)):
        raise UnfoldError("at the model's initial point, each group's fractions must be at least 0 and sum to 1")
    return fractions
