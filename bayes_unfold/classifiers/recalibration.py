"""From a classifier's probabilities to how likely each class is to give them, by kernel logistic regression.

    log likelihood of class b = sharpness × log p[b] + bias[b] + Σ_c heights[c, b] × bump_c(√p)

The first two terms are temperature scaling with a bias. The bumps, which are Gaussians about k-means centres, mend what
that cannot: a classifier that is too sure between some classes, say, and too timid between others. Their prior is a
Gaussian process, so a small test set leaves the classifier's own probabilities nearly as they are.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy import optimize, special

from .._support.types import Array
from ..response.cells import effective_number
from ..response.clusters import find_centres, roots_of
from ..response.thinning import Thinned

# These were chosen on twelve classifiers of seven data sets. Halving the width or quartering the precision changed
# the composition's mean absolute error, in geometric mean over them, by a few per cent at most.
_BUMP_WIDTH = 0.5
_PRIOR_PRECISION = 0.2
_EVENTS_PER_BUMP = 20
_MOST_BUMPS = 100
_FLOOR = 1e-3
"""Added to a probability before its logarithm is taken. Classifiers' claims below this mean little."""

_LEAST_EIGENVALUE = 1e-4
"""A combination of bumps with less prior variance than this is left out."""
_TYPICAL_CURVATURE = 0.03
"""A rough p(1 − p) for an event and a class. It only scales the optimiser's steps."""
_MOST_STEPS = 200
_TOLERANCE = 1e-6
_BLOCK = 2048  # rows evaluated at a time, so that their bumps stay in cache


@dataclass(frozen=True, eq=False)
class Recalibration:
    """The fitted terms of the module's formula. Column b of the probabilities belongs to class b."""

    sharpness: float
    bias: Array
    centres: Array
    heights: Array

    @classmethod
    def fit(cls, sample: Thinned) -> Self:
        """The most probable terms, given test events of every class."""
        classes = sample.rows.shape[1]
        totals = np.bincount(sample.classes, sample.weights)
        sizes = effective_number(totals, np.bincount(sample.classes, sample.weights**2))
        weights = sample.weights * (sizes / totals)[sample.classes]  # each class counts as its effective events
        centres = find_centres(sample, int(np.clip(sizes.sum() // _EVENTS_PER_BUMP, classes, _MOST_BUMPS)))
        whitening = _whitening(centres)
        features = np.column_stack([np.ones(len(weights)), _bumps(sample.rows, centres) @ whitening])
        sharpness, coefficients = _regress(_logarithms(sample.rows), features, sample.classes, weights)
        return cls(sharpness, coefficients[0], centres, whitening @ coefficients[1:])

    def likelihoods(self, probabilities: Array) -> Array:
        """Each event's likelihood under each class, scaled to sum to 1 over the classes."""
        found = np.empty(probabilities.shape)
        for start in range(0, len(found), _BLOCK):
            rows = probabilities[start : start + _BLOCK]
            logits = self.sharpness * _logarithms(rows) + self.bias + _bumps(rows, self.centres) @ self.heights
            found[start : start + _BLOCK] = special.softmax(logits, axis=1)
        return found


def _logarithms(probabilities: Array) -> Array:
    logarithms = np.log(probabilities + _FLOOR, dtype=float)
    return logarithms - logarithms.mean(1, keepdims=True)


def _bumps(probabilities: Array, centres: Array) -> Array:
    roots = roots_of(probabilities)
    exponents = roots @ (centres.T / _BUMP_WIDTH**2)
    exponents -= (roots**2).sum(1, keepdims=True) / (2 * _BUMP_WIDTH**2)
    exponents -= (centres**2).sum(1) / (2 * _BUMP_WIDTH**2)
    return np.exp(exponents, out=exponents)


def _whitening(centres: Array) -> Array:
    """Combinations of the bumps whose heights are independent under the prior (Nyström's features)."""
    variances, directions = np.linalg.eigh(_bumps(centres**2, centres))
    kept = np.flatnonzero(variances > _LEAST_EIGENVALUE)[-_MOST_BUMPS:]
    return directions[:, kept] / np.sqrt(variances[kept])


def _regress(logarithms: Array, features: Array, classes: Array, weights: Array) -> tuple[float, Array]:
    """The sharpness and the coefficients (feature, class), under normal priors about 1 and 0."""
    shape = features.shape[1], logarithms.shape[1]
    truth = np.arange(len(classes)), classes
    log_sizes = np.log(np.bincount(classes, weights))  # the test set's own mix is no part of a likelihood
    squares = np.append(weights @ (logarithms**2).sum(1), np.repeat(weights @ features**2, shape[1]))
    scales = 1 / np.sqrt(_TYPICAL_CURVATURE * squares + _PRIOR_PRECISION)

    def loss_and_gradient(scaled: Array) -> tuple[float, Array]:
        shifts = scaled * scales
        logits = (1 + shifts[0]) * logarithms + features @ shifts[1:].reshape(shape) + log_sizes
        log_chances = special.log_softmax(logits, axis=1)
        residuals = np.exp(log_chances)
        residuals[truth] -= 1
        residuals *= weights[:, None]
        loss = _PRIOR_PRECISION / 2 * shifts @ shifts - weights @ log_chances[truth]
        gradient = _PRIOR_PRECISION * shifts + np.append(np.vdot(residuals, logarithms), features.T @ residuals)
        return loss, gradient * scales

    # Stopping short costs some precision at most, since a soft response holds for any likelihoods.
    options = {"maxiter": _MOST_STEPS, "ftol": _TOLERANCE}
    best = optimize.minimize(loss_and_gradient, np.zeros(len(scales)), jac=True, method="L-BFGS-B", options=options)
    shifts = best.x * scales
    return float(1 + shifts[0]), shifts[1:].reshape(shape)
