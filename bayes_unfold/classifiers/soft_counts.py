"""A point estimate of the composition from rows of probabilities, with no bins.

Each event is shared out over the classes by Bayes' rule. The mean shares of each class's test events make a soft
response Q, those of the data make soft counts n, and the estimate solves Q f = n with f ≥ 0.

That equation holds on average however events are shared out, so poor calibration costs precision, not correctness. With
calibrated likelihoods and a large test set, the solution is the maximum-likelihood one that EM finds.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy import optimize, sparse

from .._support import labels
from .._support.errors import SingularResponseError
from .._support.numerics import on_simplex
from .._support.types import Array, Names
from ..composition.linear import inseparable
from ..response.thinning import shares_of_class, thinned
from .recalibration import Recalibration

_PILOT_STEPS = 100
"""Steps of EM for the first guess. It sets only how events are shared out, so it need not converge."""
_SUM_WEIGHT = 10
"""The weight of Σf = 1 among the least-squares equations, whose other coefficients are at most 1."""


@dataclass(frozen=True, eq=False)
class SoftResponse:
    """The test set, as each event's likelihoods. `averaging` (class, event) takes the mean over each class."""

    classes: Names
    recalibration: Recalibration
    likelihoods: Array
    averaging: sparse.csr_array
    test_sizes: Array

    @classmethod
    def of(cls, probabilities: Array, true: Array, weights: Array | None, classes: Names) -> Self:
        """From test events, whose `true` classes and columns of `probabilities` both follow `classes`."""
        recalibration = Recalibration.fit(thinned(probabilities, true, shares_of_class(weights, true)))
        weights = np.ones(len(true)) if weights is None else weights / np.abs(weights).max()
        shares = weights / np.bincount(true, weights)[true]  # unlike those above, these keep a weight's sign
        return cls(
            classes=classes,
            recalibration=recalibration,
            likelihoods=recalibration.likelihoods(probabilities),
            averaging=sparse.csr_array((shares, (true, np.arange(len(true))))),
            test_sizes=1 / np.bincount(true, shares**2),
        )

    def estimate(self, probabilities: Array, weights: Array) -> Array:
        """The composition of data whose rows each stand for `weights` events."""
        events = weights.sum()
        guess = self._first_guess(probabilities, weights)
        # A class adds noise through its events in the data, and through its test events. Bayes' rule with the sum of
        # the two as its prior gives the estimate of least variance.
        noise = guess + events * guess**2 / self.test_sizes
        q = (self.averaging @ _shared_out(self.likelihoods, noise)).T
        confused = [name for name, flagged in zip(self.classes, inseparable(q), strict=True) if flagged]
        if confused:
            raise SingularResponseError(
                f"the classifier cannot tell {labels.listed(confused)} apart, so no one composition is best. "
                "Merge these classes, or use posterior to see what can still be said"
            )
        observed = weights @ _shared_out(self.recalibration.likelihoods(probabilities), noise) / events
        equations = np.vstack([q, np.full(len(q), _SUM_WEIGHT)])
        return on_simplex(optimize.nnls(equations, np.append(observed, _SUM_WEIGHT))[0])

    def _first_guess(self, probabilities: Array, weights: Array) -> Array:
        """EM on a sample of the data, with one event added to each class so that none is ruled out."""
        sample = thinned(probabilities, np.zeros(len(weights), np.intp), weights)
        likelihoods = self.recalibration.likelihoods(sample.rows)
        guess = on_simplex(np.ones(len(self.classes)))
        for _ in range(_PILOT_STEPS):
            counts = guess * ((sample.weights / (likelihoods @ guess)) @ likelihoods)
            guess = on_simplex(counts + 1)
        return guess


def _shared_out(likelihoods: Array, prior: Array) -> Array:
    shares = likelihoods * prior
    shares /= (likelihoods @ prior)[:, None]
    return shares
