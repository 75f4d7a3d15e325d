"""The posterior that both engines draw from, as arrays, and a first Gaussian picture of it."""

from typing import TYPE_CHECKING, NamedTuple, Self

import numpy as np

from .._support import checks
from .._support.errors import UnfoldError
from .._support.types import Array
from ..response.cells import Cells

if TYPE_CHECKING:
    from .likelihood import Peak

_NEGLIGIBLE_LOG_MASS = 15
"""A mode this far below the heaviest is left out. The margin is wide because sparse cells make the estimate rough."""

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


def position(scales: Array, knee: Array) -> Array:
    """The u at which `knee · softplus(u)` gives these scales."""
    ratio = scales / knee
    return ratio + np.log(-np.expm1(-ratio))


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
    def of_modes(cls, target: Target) -> list[Self]:
        """A sketch of each mode that may hold a share of the posterior, the heaviest first. Most have only one."""
        from .likelihood import peaks

        # The density's factor G^prior acts as that many more test events. Without it, a prior that outweighs a class's
        # test set would leave no peak to find.
        shape, weight, observed, prior = target
        found = peaks(shape * (1 + prior / shape.sum(0)), weight, observed, prior)
        if len(found) > 1:
            found.sort(key=lambda peak: peak.log_mass(prior), reverse=True)
            found = [peak for peak in found if found[0].log_mass(prior) - peak.log_mass(prior) < _NEGLIGIBLE_LOG_MASS]
        return [cls._at(peak, prior) for peak in found]

    @classmethod
    def _at(cls, peak: "Peak", prior: Array) -> Self:
        precision = peak.precision(prior)
        knee = np.minimum(np.diag(precision) ** -0.5, peak.scales)
        slope = -knee * np.expm1(-peak.scales / knee)
        values, vectors = np.linalg.eigh(precision * slope * slope[:, None])
        factor = vectors / np.sqrt(np.maximum(values, 1e-15))
        return cls(knee, position(peak.scales, knee), factor, peak.cells, peak.tilt)

    def scales(self, shift: Array | float = 0.0) -> Array:
        """The class scales at this distance in u from the centre."""
        return self.knee * np.logaddexp(0, self.centre + shift)

    def allocation(self, target: Target) -> Array:
        """Each outcome's data events, shared in whole numbers among the classes as the centre expects."""
        expected_up_to = np.cumsum(self.scales() * target.weight * self.cells, axis=1)
        shares_up_to = expected_up_to / np.maximum(expected_up_to[:, -1:], np.finfo(float).tiny)
        return np.diff(np.rint(shares_up_to * target.observed[:, None]), axis=1, prepend=0)


class Draws(NamedTuple):
    """Fractions (chain, draw, class) and Q (chain, draw, outcome, class), which has no draws unless it was kept."""

    fractions: Array
    response: Array

    def thinned(self) -> "Draws":
        """Every other draw."""
        return Draws(self.fractions[:, 1::2], self.response[:, 1::2])

    def without_response(self) -> "Draws":
        return Draws(self.fractions, self.response[:, :0].copy())

    def followed_by(self, later: "Draws") -> "Draws":
        return Draws(np.hstack([self.fractions, later.fractions]), np.hstack([self.response, later.response]))
