"""The posterior that both engines draw from, as arrays."""

from typing import NamedTuple, Self

import numpy as np

from .._support import checks
from .._support.errors import UnfoldError
from .._support.types import Array
from ..response.cells import Cells

USUAL_CAUSES = (
    "The usual causes are data that the response cannot describe (see fit), classes that it barely separates, and "
    "priors very close to 0"
)


class Target(NamedTuple):
    """f ~ Dirichlet(prior);  Q[:, b] ∝ weight[:, b] · Gamma(shape[:, b]);  observed ~ Multinomial(N, Q f).

    A cell of shape 0 is exactly 0, and has weight 0.
    """

    shape: Array
    weight: Array
    observed: Array
    prior: Array

    @classmethod
    def of(cls, cells: Cells, observed: Array, prior: Array, pseudo_counts: Array | float) -> Self:
        """The posterior for these test cells, data and priors."""
        if cells.size.size > checks.MAX_POSTERIOR_CELLS:
            raise UnfoldError(
                f"a response of {cells.size.size:,} cells is past the posterior's limit of "
                f"{checks.MAX_POSTERIOR_CELLS:,}. Merge classes or outcomes, or use invert"
            )
        shape = cells.shapes(pseudo_counts, observed.sum())
        impossible = (observed > 0) & ~shape.any(1)
        if impossible.any():
            raise UnfoldError(
                f"the data have events in outcome number {impossible.argmax()}, which no test event reached. "
                "That needs a response_prior above 0"
            )
        arrays = shape, np.where(shape > 0, cells.weight, 0), observed, prior
        # One type and layout, so that the moves are compiled once.
        return cls(*(np.array(array, dtype=float, order="C") for array in arrays))


class Draws(NamedTuple):
    """Fractions (chain, draw, class) and Q (chain, draw, outcome, class), which has no draws unless it was kept."""

    fractions: Array
    response: Array
