"""The PyMC model, written plainly so that it can be read and extended."""

from typing import TYPE_CHECKING, Any

import numpy as np

from .._support.arguments import checked
from ..response.response import Response
from ..samplers.target import Target
from . import priors

if TYPE_CHECKING:
    import pymc as pm


@checked
def build_model(response: Response, observed: Any, prior: Any = None, response_prior: Any = None) -> "pm.Model":
    """A model of `fractions` (class), `response` (outcome, class), `folded` and `observed` (outcome).

    Add to it inside `with model:`, and sample it with `pm.sample`.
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
