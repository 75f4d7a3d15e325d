"""A smoothly broken power law for each class, and the prior on its parameters.

    dN/dlog10 E ∝ E^(1 − γ) [1 + (E / knee)^sharpness]^(−steepening / sharpness)

Its logarithm is linear in three *terms* for each class: the level at the pivot, the index γ and the steepening. The
rest is the *shape*: the log10 of each knee, or of the one rigidity, and last the log10 of the shared sharpness.
"""

import math
from typing import NamedTuple, Self

import numpy as np

from ..._support import checks, labels
from ..._support.errors import UnfoldError
from ..._support.types import Array, ByName, Names
from ...composition.masses import MASS_NUMBERS
from ..folding import Problem
from ..spline import LEVEL_WIDTH, SLOPE_WIDTH, TYPICAL_INDEX, TYPICAL_SLOPE

LN_10 = math.log(10)
STEEPENING_WIDTH = 2.0
"""The prior's deviation in the change of index. It is centred on 0, so that it presumes no knee."""
SHARPNESS_RANGE = (1.0, 30.0)
"""The prior is flat in the logarithm. The index makes four fifths of its change over 1.9 to 0.06 decades."""
TERM_WIDTHS = np.array([LEVEL_WIDTH, SLOPE_WIDTH / LN_10, STEEPENING_WIDTH])

_CHARGE_BY_MASS = {1: 1, 4: 2, 12: 6, 14: 7, 16: 8, 20: 10, 24: 12, 27: 13, 28: 14, 56: 26}
_LARGEST_CHARGE = 120


class BrokenLaws(NamedTuple):
    """The laws of all classes. Terms are normal about `term_means`; shapes are uniform from `lowest` to `highest`."""

    pivot: float
    log10_charges: Array | None
    """None if each class has a knee of its own."""
    term_means: Array
    lowest: Array
    highest: Array

    @classmethod
    def of(cls, problem: Problem, charges: Array | None) -> Self:
        """With the spline's prior for the level and the index, and knees anywhere in the thrown range."""
        spline, classes = problem.spline, len(problem.typical)
        level_basis = problem.target.anchors[0] * LEVEL_WIDTH
        pivot = round(float(level_basis @ spline.centres), 1)
        level = problem.typical[0, 0] + TYPICAL_SLOPE * (pivot - spline.centres[0])
        if charges is None:
            log10_charges, lowest, highest = None, [spline.low] * classes, [spline.high] * classes
        else:
            log10_charges = np.log10(charges)
            lowest, highest = [spline.low - log10_charges.max()], [spline.high - log10_charges.min()]
        softest, sharpest = np.log10(SHARPNESS_RANGE)
        return cls(
            pivot=pivot,
            log10_charges=log10_charges,
            term_means=np.tile([level, TYPICAL_INDEX, 0.0], (classes, 1)),
            lowest=np.array([*lowest, softest]),
            highest=np.array([*highest, sharpest]),
        )

    def knees(self, shape: Array) -> Array:
        """Each class's log10 knee energy (..., class)."""
        return shape[..., :-1] if self.log10_charges is None else shape[..., :-1] + self.log10_charges

    def basis(self, shape: Array, energies: Array) -> Array:
        """What a unit of each term adds to the logarithm (..., class, term, energy)."""
        sharpness = 10 ** shape[..., -1, None, None]
        past_knee = LN_10 * sharpness * (np.append(energies, self.pivot) - self.knees(shape)[..., None])
        # This is ln(1 + exp(past_knee)), at a fraction of the cost of np.logaddexp.
        bend = (np.maximum(past_knee, 0) + np.log(1 + np.exp(-np.abs(past_knee)))) / sharpness
        basis = np.ones((*bend.shape[:-1], len(TERM_WIDTHS), len(energies)))
        basis[..., 1, :] = LN_10 * (self.pivot - energies)
        basis[..., 2, :] = bend[..., -1:] - bend[..., :-1]
        return basis

    def offset(self, energies: Array) -> Array:
        """The logarithm where every term is 0. It is the factor E between dN/dE and dN/dlog10 E."""
        return LN_10 * (energies - self.pivot)

    def density(self, terms: Array, shape: Array, energies: Array) -> Array:
        """dN/dlog10 E (..., class, energy), from terms (..., class, term)."""
        return np.exp(self.offset(energies) + np.vecmat(terms, self.basis(shape, energies)))


def charge_numbers(classes: Names, charges: ByName | None) -> Array:
    """Each class's charge: the caller's, or else that of the element that it is named after."""
    if charges is None:
        known = labels.find(classes, tuple(MASS_NUMBERS))
        if None in known:
            raise UnfoldError(f"the charge of class {classes[known.index(None)]!r} is unknown; give charges")
        charges = np.array([_CHARGE_BY_MASS[mass] for mass in MASS_NUMBERS.values()])[np.array(known)]
    values = labels.ordered(charges, classes, "charges")
    return np.array([checks.number(value, "charges", 1, _LARGEST_CHARGE) for value in values.tolist()])
