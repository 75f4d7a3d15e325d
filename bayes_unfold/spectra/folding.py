"""From spectra to the counts that they give, and the posterior of the spectra as arrays. docs/spectra.md states it."""

from typing import NamedTuple, Self

import numpy as np

from .._support import checks
from .._support.errors import UnfoldError
from .._support.types import Array
from . import spline as prior
from .migration import Migration
from .spline import Spline

UNSEEN_EVENTS = 0.5
"""Simulated events added to each energy bin, spread over its outcomes, so that an empty outcome is not impossible."""


class Folding(NamedTuple):
    """The linear maps from dN/dlog10 E (class, cell) to each count's mean, and from its square to their variance.

    Both are shaped (count, class, cell), where the counts run over energy bins and then outcomes. The variance is
    that of the simulation's own noise.
    """

    to_mean: Array
    to_variance: Array

    @classmethod
    def of(cls, migration: Migration) -> Self:
        """An unseen event is like a typical event of its energy bin, in class, true energy and weight."""
        in_bin, squares_in_bin = migration.sums.sum(1, keepdims=True), migration.squares.sum(1, keepdims=True)
        events = in_bin.sum((2, 3), keepdims=True) ** 2 / squares_in_bin.sum((2, 3), keepdims=True)
        share = UNSEEN_EVENTS / len(migration.outcomes) / events
        weights = migration.weights_per_density
        to_mean = (migration.sums + share * in_bin) * weights
        to_variance = (migration.squares + share * squares_in_bin) * weights * weights
        return cls(to_mean.reshape(-1, *weights.shape), to_variance.reshape(-1, *weights.shape))

    def counts(self, density: Array) -> tuple[Array, Array]:
        """Each count's mean (..., count), and the simulation's variance of that mean."""
        return np.tensordot(density, self.to_mean, ((-2, -1), (1, 2))), np.tensordot(
            density**2, self.to_variance, ((-2, -1), (1, 2))
        )


class SpectraTarget(NamedTuple):
    """The posterior of the spline coefficients (class, coefficient), in arrays that compiled code can read.

    Count i is fed only by the cells from `first_cell[i]` up to `last_cell[i]`. Cell g lies under the four basis
    functions from `first_basis[g]`, whose values there are `basis_values[g]`. For each class, the two numbers
    `anchors @ coefficients` are normal about `anchor_means`, with deviation 1: they are the level and the slope at
    the pivot, each over its prior width.
    """

    observed: Array
    to_mean: Array
    to_variance: Array
    first_cell: Array
    last_cell: Array
    first_basis: Array
    basis_values: Array
    anchors: Array
    anchor_means: Array
    step_scale: float


class Problem(NamedTuple):
    """Everything that defines the posterior. `typical` is the prior's centre: one power law for every class."""

    spline: Spline
    folding: Folding
    cell_centres: Array
    typical: Array
    target: SpectraTarget

    @classmethod
    def of(cls, migration: Migration, observed: Array) -> Self:
        """From a migration and aligned counts (bin, outcome)."""
        spline, folding = Spline.over(*migration.cell_edges[[0, -1]]), Folding.of(migration)
        classes, centres = len(migration.classes), migration.cell_centres
        if classes * spline.size > checks.MAX_SPLINE_COEFFICIENTS:
            raise UnfoldError(
                f"{classes} classes over this thrown range need {classes * spline.size:,} coefficients, past the "
                f"limit of {checks.MAX_SPLINE_COEFFICIENTS:,}. Merge classes, or narrow the range"
            )
        # The pivot is the true energy below which nine tenths of the data lie, so there are data on both sides.
        low, high = migration.sensitive_range
        below = np.append(0, observed.sum(1).cumsum()) / observed.sum()
        pivot = np.interp(0.9, below, np.linspace(low, high, len(below)))
        typical = np.tile(prior.TYPICAL_SLOPE * (spline.centres - pivot), (classes, 1))
        typical += np.log(observed.sum() / folding.counts(spline.density(typical, centres))[0].sum())

        lower, level, upper = spline.basis(pivot + spline.spacing * np.array([-0.5, 0, 0.5]))
        anchors = np.array([level / prior.LEVEL_WIDTH, (upper - lower) / spline.spacing / prior.SLOPE_WIDTH])
        feeds = folding.to_mean.any(1)
        first_basis, basis_values = spline.local_basis(centres)
        target = SpectraTarget(
            observed=observed.ravel().astype(float),
            to_mean=folding.to_mean,
            to_variance=folding.to_variance,
            first_cell=feeds.argmax(1),
            last_cell=feeds.shape[1] - feeds[:, ::-1].argmax(1),
            first_basis=first_basis,
            basis_values=basis_values,
            anchors=anchors,
            anchor_means=anchors @ typical[0],
            step_scale=spline.step_scale,
        )
        return cls(spline, folding, centres, typical, target)

    def counts(self, coefficients: Array) -> tuple[Array, Array]:
        """As `Folding.counts`, from coefficients (..., class, coefficient)."""
        return self.folding.counts(self.spline.density(coefficients, self.cell_centres))

    def information(self, coefficients: Array) -> Array:
        """The counts' Fisher information on the flattened coefficients."""
        density = self.spline.density(coefficients, self.cell_centres)
        mean, variance = self.folding.counts(density)
        slopes = ((self.folding.to_mean * density) @ self.spline.basis(self.cell_centres)).reshape(len(mean), -1)
        return slopes.T @ (slopes / (mean + variance)[:, None])

    def prior_precision(self, steps_squared: Array | float) -> Array:
        """The precision of a normal prior that acts as ours does where second differences have these mean squares.

        Student's t is a normal of random width. Given a step, this is that normal's expected precision.
        """
        classes, size = self.typical.shape
        freedom, differences = prior.STEP_FREEDOM, np.diff(np.eye(size), 2, axis=0)
        weights = np.broadcast_to(
            (freedom + 1) / (freedom * self.spline.step_scale**2 + steps_squared), (classes, size - 2)
        )
        precision = np.zeros((classes, size, classes, size))
        for b in range(classes):
            precision[b, :, b] = differences.T * weights[b] @ differences + self.target.anchors.T @ self.target.anchors
        return precision.reshape(classes * size, -1)
