"""The test for an excess in the bins of several channels, and the toys of no signal."""

from typing import NamedTuple

import numpy as np
from scipy import sparse, special

from .._support.gamma_sums import sigmas_above_zero
from .._support.types import Array
from .bins import Gammas, Reduction

_JEFFREYS = 0.5
"""Events added to a count, so that an empty one still has a rate."""


class Excess(NamedTuple):
    """If there is no signal, `loadings` is each bin's correlation with the whole test, and `rates` its mean count."""

    p_value: float
    loadings: Array
    rates: Array


def excess(reduction: Reduction) -> Excess:
    """The chance of so large a weighted excess without a signal, after one more background event where it hurts most.

    For one bin this is the exact test of two Poisson counts.
    """
    observed, one_more = reduction.observed, reduction.one_more_event
    mean = np.maximum(reduction.background, reduction.by_bin([region.mixed_background for region in reduction.regions]))
    # Weights from the test set alone would favour the bins where it fell short, and so fake an excess. Data and test
    # set together say nothing of which of the two is the higher.
    rates = (mean + one_more * (observed + _JEFFREYS)) / (1 + one_more)
    variance = rates * (1 + one_more)
    weights, _ = reduction.best_weights(variance, excess=np.zeros(len(observed)))
    shared_variance = reduction.shared.as_independent(weights)
    # A noisy denominator gives the background a longer upper tail than a Gamma has, so it multiplies the data instead.
    dividing = reduction.dividing.as_independent(weights)
    data = Gammas.of(observed, observed + observed**2 * dividing / np.where(mean > 0, mean**2, np.inf))
    background = Gammas.of(mean, reduction.own_variance + shared_variance - dividing)

    adverse = (weights * np.maximum(one_more, background.scale)).max()
    terms = np.concatenate([weights * data.scale, -weights * background.scale, [-adverse]])
    shapes = np.concatenate([data.shape, background.shape, [1.0]])
    p_value = float(special.ndtr(-sigmas_above_zero(terms[shapes > 0], shapes[shapes > 0])))
    spreads = weights * np.sqrt(variance + shared_variance)
    return Excess(p_value, spreads / (np.linalg.norm(spreads) or 1.0), rates)


def draw_counts(reduction: Reduction, rng: np.random.Generator, toys: int) -> Array:
    """Signal-free counts (toy, bin). The backgrounds are drawn too, within their errors."""
    background, shared = reduction.background, reduction.shared
    bins, own = reduction.bins(background), Gammas.of(background, reduction.own_variance)
    with np.errstate(divide="ignore", invalid="ignore"):
        # The limits take back part of a test event in each bin; see `Bins.mode_shift`.
        shapes = np.where(background > 0, own.shape + np.minimum(bins.mode_shift / own.scale, 1), 0)
    rates = own.scale * rng.standard_gamma(shapes, (toys, len(shapes)))
    one_more = np.where(background > 0, own.scale, reduction.one_more_event)
    most_sensitive = (bins.weights * one_more).argmax()
    rates[:, most_sensitive] += one_more[most_sensitive] * rng.standard_gamma(_JEFFREYS, toys)

    felt = background[shared.bin] > 0
    if felt.any():
        causes, cause = np.unique(shared.cause[felt], return_inverse=True)
        relative = np.minimum(shared.shift[felt] / background[shared.bin[felt]], 1)
        effects = sparse.csr_array((relative, (shared.bin[felt], cause)), shape=(len(background), len(causes)))
        log_factors = (effects @ rng.standard_normal((len(causes), toys))).T
        rates *= np.exp(log_factors - (effects**2).sum(1) / 2)
    events = np.array([region.channel.counts.sum() for region in reduction.regions])[reduction.channel]
    return rng.poisson(np.minimum(rates, events + 1)).astype(float)
