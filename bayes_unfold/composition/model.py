"""The PyMC model, written plainly so that it can be read and extended."""

from typing import TYPE_CHECKING

import numpy as np

from .._support.arguments import checked
from .._support.types import ByName, Matrix
from ..response.response import Response
from ..samplers.target import Target
from . import priors

if TYPE_CHECKING:
    import pymc as pm


@checked
def build_model(
    response: Response, observed: ByName, prior: ByName | None = None, response_prior: Matrix | None = None
) -> "pm.Model":
    """The posterior as a plain PyMC model. Add to it inside `with model:`, and sample it with `pm.sample`.

    Parameters
    ----------
    response : Response
        How the classifier treated the test set.
    observed : array_like or mapping
        The number of data events in each outcome, in the response's order or by name.
    prior : float, array_like or mapping, optional
        The composition's Dirichlet parameters. The default is flat for up to five classes, and thinner for more.
    response_prior : float or array_like, optional
        The pseudo-events added to each test cell. The default spreads half an event over each class's outcomes.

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
    import pytensor.tensor as pt

    counts = response.align(observed)
    target = Target.of(response.cells, counts, *priors.for_composition(response, prior, response_prior))
    coords = {"class": list(map(str, response.classes)), "outcome": list(map(str, response.outcomes))}
    with pm.Model(coords=coords) as model:
        fractions = pm.Dirichlet("fractions", target.prior, dims="class")
        cells = pt.as_tensor(np.where(response.exact, response.matrix, 0.0))
        free = (target.shape > 0) & ~response.exact
        if free.all():
            # Reweighting a Dirichlet is the same as normalising scaled Gammas; unweighted, it changes nothing.
            cells = pm.Dirichlet("test_shares", target.shape.T, dims=("class", "outcome")).T * target.weight
        elif free.any():
            gammas = pm.Gamma("test_cells", target.shape[free], 1.0)
            cells = cells[np.nonzero(free)].set(gammas * target.weight[free])
        q = pm.Deterministic("response", cells / cells.sum(0), dims=("outcome", "class"))
        folded = pm.Deterministic("folded", q @ fractions, dims="outcome")
        # The counts stay floats: PyMC stores integers in 32 bits.
        pm.Multinomial("observed", n=counts.sum(), p=folded, observed=counts, dims="outcome")
    return model
