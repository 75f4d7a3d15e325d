"""The posterior that both engines draw from, as arrays, and a first Gaussian picture of it."""

from typing import NamedTuple, Self

import numpy as np

from .. import checks
from ..checks import Array
from ..core.cells import Cells
from ..errors import UnfoldError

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
        if cells.size.size > checks.MAX_POSTERIOR_CELLS:
            raise UnfoldError(
                f"a response of {cells.size.size:,} cells is past the posterior's limit of "
                f"{checks.MAX_POSTERIOR_CELLS:,}. Merge classes or outcomes, or use invert"
            )
        shape = cells.shapes(pseudo_counts, observed.sum())
        if (impossible := (observed > 0) & ~shape.any(1)).any():
            raise UnfoldError(
                f"the data have events in outcome number {impossible.argmax()}, which no test event reached. "
                "That needs a response_prior above 0"
            )
        arrays = shape, np.where(shape > 0, cells.weight, 0), observed, prior
        return cls(*(np.array(array, dtype=float, order="C") for array in arrays))


class Sketch(NamedTuple):
    """A Gaussian in coordinates u, where the class scales are `knee · softplus(u)`.

    The scales are linear in u across the bulk, which keeps ridges straight, and exponential near zero.
    """

    knee: Array
    centre: Array
    factor: Array
    cells: Array
    tilt: Array

    @classmethod
    def of(cls, target: Target) -> Self:
        from ..core.likelihood import climb

        # The density's factor G^prior acts as that many more test events. Without it, a prior that outweighs a class's
        # test set would leave no peak to find.
        shape, weight, observed, prior = target
        peak = climb(shape * (1 + prior / shape.sum(0)), weight, observed, prior)
        precision = peak.information + np.diag(target.prior / peak.scales**2)
        knee = np.minimum(np.diag(precision) ** -0.5, peak.scales)
        ratio = peak.scales / knee
        sigmoid = -np.expm1(-ratio)
        slope = knee * sigmoid
        values, vectors = np.linalg.eigh(precision * slope * slope[:, None])
        factor = vectors / np.sqrt(np.maximum(values, 1e-15))
        return cls(knee, ratio + np.log(sigmoid), factor, peak.cells, peak.tilt)


class Draws(NamedTuple):
    """Fractions (chain, draw, class) and Q (chain, draw, outcome, class), which has no draws unless it was kept."""

    fractions: Array
    response: Array

    def thinned(self) -> "Draws":
        """Every other draw."""
        return Draws(self.fractions[:, 1::2], self.response[:, 1::2])

    def followed_by(self, later: "Draws") -> "Draws":
        return Draws(np.hstack([self.fractions, later.fractions]), np.hstack([self.response, later.response]))
