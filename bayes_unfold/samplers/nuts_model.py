"""The posterior in coordinates that suit NUTS, as a PyMC model that depends only on the size of the response.

The density is the one in `state`. In (f, Q) it is a thin, curved ridge when the data outnumber the test set. Here the
scales are whitened by Laplace's approximation, and each row of cells by its Gaussian given the scales. What curvature
is left in a row's expected count is taken out by rescaling the row: a shear, whose Jacobian is 1.
"""

from typing import TYPE_CHECKING, Any, NamedTuple, Self

import numpy as np

from .._support.numerics import on_simplex
from .._support.types import Array
from .laplace import Laplace
from .target import Target

if TYPE_CHECKING:
    import pymc as pm

_LEAST_LOG_SHIFT = -300
"""A floor under the logarithm of a cell over its centre, so that the cell does not underflow."""


class Constants(NamedTuple):
    """Everything that changes with the counts: as arrays, or as the model's tensors."""

    shape: Any
    """As the target's, but 1 where that is 0. Such a cell has no weight, so it is a harmless spare variable."""
    weight: Any
    observed: Any
    prior: Any
    unreached: Any
    """1 for a row that has no cells, else 0."""
    unit: Any
    centre: Any
    factor: Any
    cell_centre: Any
    cell_width: Any
    """The deviation of each cell's logarithm, by the test set alone."""
    peak_events: Any
    """Each cell's expected data events at the peak, for a scale of 1."""
    row_centre: Any
    """Each row's expected data events at the peak."""
    share: Any
    """The derivative of a row's log expected count by each cell's logarithm."""
    regression: Any
    """How far each cell's logarithm follows a change in its row's log expected count."""
    squeeze: Any
    """The factor by which the data narrow a row's log expected count."""
    shear: Any
    """The share of a row's remaining error that rescaling takes out: the data's share of its events."""
    stretch: Any
    """How much further a cell of shape below 1 moves on its low side, which begins at `stretch_start`."""
    stretch_start: Any

    @classmethod
    def of(cls, target: Target, laplace: Laplace) -> Self:
        """The constants for one posterior."""
        shape, weight, observed, prior = target
        scales = laplace.scales()
        damping = 1 / (1 + laplace.tilt[:, None] * scales * weight)
        kappa = scales * weight * damping
        positive_shape = np.where(shape > 0, shape, 1.0)
        # Only cells that are near Gaussian follow the data; failing those, the cell that matters most.
        follows = (shape >= 1) | (np.arange(len(prior)) == (shape * kappa).argmax(1, keepdims=True))
        size = np.maximum(positive_shape, 1)
        share = on_simplex(np.where(follows, shape * kappa + 1e-300, 0))
        variance = (share**2 / size).sum(1)  # of the row's log expected count, by the test set alone
        tail_rate = np.where(follows, 1, np.minimum(positive_shape, 1))
        return cls(
            shape=positive_shape,
            weight=weight,
            observed=observed,
            prior=prior,
            unreached=np.where(shape.any(1), 0.0, 1.0),
            unit=laplace.unit,
            centre=laplace.centre,
            factor=laplace.factor,
            cell_centre=np.where(follows & (shape > 0), laplace.cells, size * damping),
            cell_width=size**-0.5,
            peak_events=laplace.cells * weight,
            row_centre=np.where(shape.any(1), (laplace.cells * weight) @ scales, 1),
            share=share,
            regression=share / size / variance[:, None],
            squeeze=(1 + observed * variance) ** -0.5,
            shear=observed / (observed + np.maximum(shape.sum(1), 1)),
            stretch=1 / tail_rate - 1,
            stretch_start=np.log(tail_rate),
        )

    def packed(self) -> Array:
        """As one vector, because nutpie spends a second compiling for each array."""
        return np.concatenate(self, axis=None)

    def as_data(self) -> Self:
        """The same constants as parts of the data variable "constants" in the current model."""
        import pymc as pm

        packed, tensors, start = pm.Data("constants", self.packed()), {}, 0
        for name, value in self._asdict().items():
            tensors[name] = packed[start : start + value.size].reshape(value.shape)
            start += value.size
        return self._replace(**tensors)


def whitened_model(outcomes: int, classes: int) -> "pm.Model":
    """A model of `fractions` and `response` through `z`, whose first row moves the scales and the others the cells."""
    import pymc as pm
    import pytensor.tensor as pt

    cells = np.ones((outcomes, classes))
    example = Target(shape=cells, weight=cells, observed=np.ones(outcomes), prior=np.ones(classes))
    with pm.Model() as model:
        given = Constants.of(example, Laplace.of_modes(example)[0]).as_data()
        z = pm.Flat("z", shape=(outcomes + 1, classes))
        z_scales, z_cells = z[0], z[1:]
        u = given.centre + (given.factor * z_scales).sum(1)
        scales = given.unit * pt.softplus(u)

        def log_row(events: Any) -> Any:
            """Each row's expected count, relative to the peak."""
            return pt.log(((events * scales).sum(1) + given.unreached) / given.row_centre)

        # Where each row's log expected count would lie by the test set alone, and where the data want it.
        noise = given.cell_width * z_cells
        from_scales, from_cells = log_row(given.peak_events), (given.share * noise).sum(1)
        wanted = given.squeeze**2 * from_scales + given.squeeze * from_cells
        correction = given.regression * (wanted - from_scales - from_cells)[:, None]
        # A Gamma of shape below 1 has a long tail in log g, which the stretch folds up.
        into_tail = given.stretch_start - z_cells
        log_shift = noise + correction - given.stretch * pt.softplus(into_tail)
        unsheared = given.cell_centre * pt.exp(pt.maximum(log_shift, _LEAST_LOG_SHIFT))
        reached = log_row(given.weight * unsheared)
        log_rescale = given.shear * (wanted - reached)
        g, log_mean = unsheared * pt.exp(log_rescale)[:, None], reached + log_rescale
        totals = (given.weight * g).sum(0)

        gamma_terms = given.shape * (log_shift + log_rescale[:, None]) - (g - given.cell_centre)
        poisson_terms = given.observed * log_mean - given.row_centre * pt.expm1(log_mean)
        prior_terms = (given.prior - 1) * pt.log(scales) - pt.softplus(-u) + given.prior * pt.log(totals)
        stretch_jacobian = pt.log1p(given.stretch * pt.sigmoid(into_tail))
        pm.Potential("posterior", (gamma_terms + stretch_jacobian).sum() + poisson_terms.sum() + prior_terms.sum())
        pm.Deterministic("scales", scales)
        pm.Deterministic("cells", g)
        pm.Deterministic("fractions", scales * totals / (scales * totals).sum())
        pm.Deterministic("response", given.weight * g / totals)
    return model
