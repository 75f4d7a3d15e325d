"""The log posterior of broken power laws, and a Gaussian picture of their terms at any shape.

Every array here runs over chains along its first axis.
"""

from typing import NamedTuple, Self

import numpy as np

from ..._support.jit import compiled
from ..._support.types import Array
from ..density import log_likelihood as count_log_likelihood
from ..folding import Problem, SpectraTarget
from .broken_laws import TERM_WIDTHS, BrokenLaws


@compiled
def _log_likelihoods(target: SpectraTarget, densities: Array, by_density: Array, values: Array) -> None:
    for i in range(len(densities)):
        values[i] = count_log_likelihood(target, densities[i], by_density[i], True)


def log_likelihood(problem: Problem, log_density: Array) -> tuple[Array, Array]:
    """The counts' log likelihood at ln(dN/dlog10 E) (chain, class, cell), and its gradient by that."""
    density = np.exp(log_density)
    values, by_density = np.empty(len(density)), np.zeros(density.shape)
    _log_likelihoods(problem.target, density, by_density, values)
    return values, density * by_density


class Frame(NamedTuple):
    """Coordinates for the terms at one shape, in which their posterior is close to a standard normal.

    The flattened terms are `centre + factor @ position`, and `log_volume` is the factor's log determinant.
    """

    basis: Array
    centre: Array
    factor: Array
    log_volume: Array

    def terms(self, position: Array) -> Array:
        """The terms (chain, class, term) at these coordinates."""
        return (self.centre + np.matvec(self.factor, position)).reshape(self.basis.shape[:-1])

    def position(self, terms: Array) -> Array:
        """The inverse of `terms`."""
        return np.linalg.solve(self.factor, (terms.reshape(self.centre.shape) - self.centre)[..., None])[..., 0]


class KneePosterior(NamedTuple):
    """The exact posterior, in frames that come from a quadratic picture of the likelihood.

    With u the logarithm of the density less the laws' offset, that picture is `linear · u − |slopes u|² / 2`. The terms
    are linear in u, so at any shape it makes them Gaussian. A poor picture slows the chains, but does not bias them.
    """

    problem: Problem
    laws: BrokenLaws
    slopes: Array
    """Shaped (class, cell, count)."""
    linear: Array

    @classmethod
    def around(cls, problem: Problem, laws: BrokenLaws, log_densities: Array) -> Self:
        """With the picture that holds on average over these spectra (draw, class, cell)."""
        density = np.exp(log_densities).mean(0)
        mean, variance = problem.folding.counts(density)
        slopes = (problem.folding.to_mean * density).transpose(1, 2, 0) / np.sqrt(mean + variance)
        middle = log_densities.mean(0) - laws.offset(problem.cell_centres)
        linear = log_likelihood(problem, log_densities)[1].mean(0) + slopes @ np.tensordot(middle, slopes)
        return cls(problem, laws, np.ascontiguousarray(slopes), linear)

    def frame(self, shape: Array) -> Frame:
        """The Gaussian picture of the terms at these shapes."""
        basis = self.laws.basis(shape, self.problem.cell_centres)
        chains, classes, terms, _ = basis.shape
        by_term = (basis @ self.slopes).reshape(chains, classes * terms, -1)
        precision = by_term @ by_term.mT + np.diag(np.tile(TERM_WIDTHS**-2, classes))
        linear = (np.matvec(basis, self.linear) + self.laws.term_means / TERM_WIDTHS**2).reshape(chains, -1)
        factor = np.linalg.inv(np.linalg.cholesky(precision)).mT
        centre = np.matvec(factor, np.vecmat(linear, factor))
        return Frame(basis, centre, factor, np.log(factor.diagonal(axis1=1, axis2=2)).sum(1))

    def log_density(self, frame: Frame, position: Array) -> tuple[Array, Array]:
        """The log posterior of a shape and a position in its frame, up to a constant, with its gradient by position."""
        terms = frame.terms(position)
        log_flux = self.laws.offset(self.problem.cell_centres) + np.vecmat(terms, frame.basis)
        value, by_log_flux = log_likelihood(self.problem, log_flux)
        pulls = (terms - self.laws.term_means) / TERM_WIDTHS
        by_terms = np.matvec(frame.basis, by_log_flux) - pulls / TERM_WIDTHS
        value += frame.log_volume - (pulls**2).sum((1, 2)) / 2
        return value, np.vecmat(by_terms.reshape(position.shape), frame.factor)
