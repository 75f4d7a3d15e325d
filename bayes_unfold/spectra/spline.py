"""A smooth spectrum: ln(dN/dlog10 E) as a cubic B-spline in log10 E, and the prior on its coefficients."""

import math
from itertools import pairwise
from typing import NamedTuple, Self

import numpy as np

from .._support.types import Array

KNOT_SPACING = 0.1
DEGREE = 3

ROUGHNESS = 3.5
"""The slope d ln J / d log10 E does a random walk. This is its scale over one decade."""
STEP_FREEDOM = 3.0
"""The walk's steps follow Student's t with these degrees of freedom: mostly small, but a knee may be sharp.

Both constants were chosen by simulated coverage. Left to the data, the roughness shrinks and erases real features.
"""
TYPICAL_INDEX = 2.7
TYPICAL_SLOPE = (1 - TYPICAL_INDEX) * math.log(10)
LEVEL_WIDTH = 3.0
"""The prior's deviation in ln J at the pivot, around an equal share of the data for each class."""
SLOPE_WIDTH = 3.0
"""Its deviation in the slope there, which is 1.3 in the spectral index."""

_NODES, _WEIGHTS = np.polynomial.legendre.leggauss(3)
_LARGEST_LOG_FLUX = 200
"""Far from the data the prior alone can reach fluxes whose squares would overflow."""


class Spline(NamedTuple):
    """Equally spaced knots that split the range from `low` to `high` into `intervals`."""

    low: float
    high: float
    intervals: int

    @classmethod
    def over(cls, low: float, high: float) -> Self:
        """Knots `KNOT_SPACING` apart, or a little closer."""
        return cls(float(low), float(high), max(math.ceil((high - low) / KNOT_SPACING - 1e-6), 1))

    @property
    def spacing(self) -> float:
        """The distance between knots."""
        return (self.high - self.low) / self.intervals

    @property
    def size(self) -> int:
        """The number of coefficients."""
        return self.intervals + DEGREE

    @property
    def centres(self) -> Array:
        """Where each basis function peaks. A straight line has its own values there as coefficients."""
        return self.low + self.spacing * (np.arange(self.size) - 1)

    @property
    def step_scale(self) -> float:
        """The prior's scale for a second difference of the coefficients, which is a step in slope times the spacing."""
        return ROUGHNESS * self.spacing**1.5

    def local_basis(self, energies: Array) -> tuple[Array, Array]:
        """The first of the four basis functions that reach each energy, and their values. The ends extrapolate."""
        position = (energies - self.low) / self.spacing
        first = np.clip(np.floor(position), 0, self.intervals - 1).astype(np.int64)
        t = position - first
        values = [(1 - t) ** 3, 4 - 3 * t**2 * (2 - t), 1 + 3 * t * (1 + t - t**2), t**3]
        return first, np.stack(values, axis=-1) / 6

    def basis(self, energies: Array) -> Array:
        """The matrix (energy, coefficient) that takes coefficients to the spline's values."""
        first, values = self.local_basis(energies)
        matrix = np.zeros((len(energies), self.size))
        np.put_along_axis(matrix, first[:, None] + np.arange(DEGREE + 1), values, axis=1)
        return matrix

    def density(self, coefficients: Array, energies: Array) -> Array:
        """dN/dlog10 E (..., energy) from coefficients (..., coefficient)."""
        return np.exp(np.clip(coefficients @ self.basis(energies).T, -_LARGEST_LOG_FLUX, _LARGEST_LOG_FLUX))

    def integrals(self, coefficients: Array, edges: Array, power: float = 0.0) -> Array:
        """∫ (E / the bin's lower edge)^power dN (..., bin, class), from coefficients (..., class, coefficient)."""
        found = []
        for low, high in pairwise(edges):
            panels = np.linspace(low, high, math.ceil(2 * (high - low) / self.spacing) + 1)
            half_width = (panels[1] - panels[0]) / 2
            energies = (panels[:-1, None] + half_width * (1 + _NODES)).ravel()
            weights = np.tile(half_width * _WEIGHTS, len(panels) - 1) * 10 ** (power * (energies - low))
            found.append(self.density(coefficients, energies) @ weights)
        return np.stack(found, axis=-2)
