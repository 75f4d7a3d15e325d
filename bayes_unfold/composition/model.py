"""The PyMC model, written plainly so that it can be read and extended."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

from .._support.arguments import checked
from .._support.errors import UnfoldError
from .._support.pymc_models import Scope
from .._support.types import ByName, Matrix
from ..response.response import Response
from ..response.weighted import EffectiveCounts, WeightedCounts
from ..samplers.target import Target
from . import priors, stratified_draws, stratified_model
from .weighting import effective_counts

if TYPE_CHECKING:
    import pymc as pm
    from pytensor.tensor import TensorVariable


@checked
def build_model(
    response: Response,
    observed: ByName | WeightedCounts,
    prior: ByName | None = None,
    response_prior: Matrix | None = None,
    *,
    name: str | None = None,
    q: "TensorVariable | None" = None,
) -> "pm.Model":
    """The posterior as a plain PyMC model. Add to it inside `with model:`, and sample it with `pm.sample`.

    Parameters
    ----------
    response : Response
        How the classifier treated the test set.
    observed : array_like, mapping or WeightedCounts
        The number of data events in each outcome, in the response's order or by name; or `weighted_counts`.
    prior : float, array_like or mapping, optional
        The composition's Dirichlet parameters. The default is flat for up to five classes, and thinner for more.
    response_prior : float or array_like, optional
        The pseudo-events added to each test cell. The default spreads half an event over each class's outcomes.
    name : str, optional
        Lets several models live inside one of yours. With "north", the variables and dimensions are
        `north::fractions`, `north::class` and so on.
    q : tensor, optional
        The `response` variable of another model on the same test set, so that the two share its error. For more than
        a few data sets use `build_groups_model`: each flat prior pulls a shared Q a little.

    Returns
    -------
    pymc.Model
        It has `fractions` (class), `response` (outcome, class), `folded` and `observed` (outcome).

    Examples
    --------
    >>> import bayes_unfold as bu
    >>> response = bu.Response.from_counts([[800, 100], [200, 900]], rows="predicted", classes=["p", "Fe"])
    >>> bu.build_model(response, [3100, 6900]).coords["class"]
    ('p', 'Fe')
    """
    import pymc as pm

    counts = effective_counts(response, observed)
    if response.sampled != "true" and q is None:
        strata, pseudo_counts = (
            response.strata(counts.size),
            stratified_draws.pseudo_counts(response, prior, response_prior),
        )
        return stratified_model.fill(Scope.open(name, coordinates(response)), strata, pseudo_counts)
    response.require_sampled_by_class("Sharing q between models")
    target = Target.of(response.cells, counts.size, *priors.for_composition(response, prior, response_prior))
    if q is not None:
        q = _checked_shared(q, response, response_prior)
    scope = Scope.open(name, coordinates(response))
    with scope.model as model:
        fractions = pm.Dirichlet("fractions", target.prior, dims=scope.dims("class"))
        if q is None:
            q = measured_response(scope, response, target)
        q = pm.Deterministic("response", q, dims=scope.dims("outcome", "class"))
        folded = pm.Deterministic("folded", q @ fractions, dims=scope.dims("outcome"))
        observe(folded, counts, scope.dims("outcome"))
    return model


def observe(folded: "TensorVariable", counts: EffectiveCounts, dims: Sequence[str], name: str = "observed") -> None:
    """The likelihood of counts (..., outcome), given their expected frequencies. Call it inside the model."""
    import pymc as pm

    if (counts.weight != 1).any():  # heavier events are fewer, for the same share of the summed weight
        folded = folded / counts.weight
        folded = folded / folded.sum(-1, keepdims=True)
    # The counts stay floats: PyMC stores integers in 32 bits.
    pm.Multinomial(name, n=counts.size.sum(-1), p=folded, observed=counts.size, dims=dims)


def coordinates(response: Response) -> dict[str, list[str]]:
    """The classes and outcomes, as a model's coordinates."""
    return {"class": list(map(str, response.classes)), "outcome": list(map(str, response.outcomes))}


def measured_response(scope: Scope, response: Response, target: Target) -> "TensorVariable":
    """Q (outcome, class), with the uncertainty that the test set leaves. Call it inside the model."""
    import pymc as pm
    import pytensor.tensor as pt

    cells = pt.as_tensor(np.where(response.exact, response.matrix, 0.0))
    free = (target.shape > 0) & ~response.exact
    if free.all():
        # Reweighting a Dirichlet is the same as normalising scaled Gammas; unweighted, it changes nothing.
        cells = pm.Dirichlet("test_shares", target.shape.T, dims=scope.dims("class", "outcome")).T * target.weight
    elif free.any():
        gammas = pm.Gamma("test_cells", target.shape[free], 1.0)
        cells = cells[np.nonzero(free)].set(gammas * target.weight[free])
    return cells / cells.sum(0)


def _checked_shared(q: object, response: Response, response_prior: Matrix | None) -> "TensorVariable":
    """Another model's Q, which must be laid out as this response is."""
    import pytensor.tensor as pt

    if response_prior is not None:
        raise UnfoldError("response_prior has no effect with q. Give it to the model that q comes from")
    if not isinstance(q, pt.TensorVariable):
        raise UnfoldError(f"q must be another model's variable, such as north['response'], not {type(q).__name__}")
    shape = response.counts.shape
    if q.ndim != len(shape) or any(own not in (None, wanted) for own, wanted in zip(q.type.shape, shape, strict=True)):
        raise UnfoldError(
            f"q must have a row for each outcome and a column for each class, {shape}, not {q.type.shape}"
        )
    return q
