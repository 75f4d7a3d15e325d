"""The PyMC model for a test set drawn from the data's own population."""

from typing import TYPE_CHECKING

from .._support.pymc_models import Scope
from .._support.types import Array
from ..response.strata import Strata

if TYPE_CHECKING:
    import pymc as pm


def fill(scope: Scope, strata: Strata, pseudo_counts: Array) -> "pm.Model":
    """Give the scope's model the variables of `build_model`, and `class_given_outcome` (outcome, class)."""
    import pymc as pm

    outcome, cells = scope.dims("outcome"), scope.dims("outcome", "class")
    with scope.model as model:
        folded = pm.Dirichlet("folded", pseudo_counts.sum(1), dims=outcome)
        # The counts stay floats: PyMC stores integers in 32 bits.
        pm.Multinomial("observed", n=strata.events.sum(), p=folded, observed=strata.events, dims=outcome)
        # Reweighting a Dirichlet is the same as normalising scaled Gammas; unweighted, it changes nothing.
        sums = pm.Dirichlet("test_shares", strata.size + pseudo_counts, dims=cells) * strata.weight
        mix = pm.Deterministic("class_given_outcome", sums / sums.sum(1, keepdims=True), dims=cells)
        fractions = pm.Deterministic("fractions", folded @ mix, dims=scope.dims("class"))
        pm.Deterministic("response", folded[:, None] * mix / fractions, dims=cells)
    return model
