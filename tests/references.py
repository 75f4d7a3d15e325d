"""Independent answers and tolerances. Nothing here uses the package's own numerics."""

import numpy as np
from arviz_stats.base import array_stats
from scipy import integrate, stats

import bayes_unfold as bu

SIGMAS = 4.5
"""A sampling error this large arises by chance once in 150,000 comparisons."""
AXES = {"chain_axis": 0, "draw_axis": 1}


def counts(matrix, sampled="true", **names):
    return bu.Response.from_counts(matrix, rows="predicted", sampled=sampled, **names)


def exact(q, **names):
    return bu.Response.from_probabilities(q, rows="predicted", test_sizes=np.inf, **names)


def binomial_slack(probability, toys):
    return SIGMAS * np.sqrt(probability * (1 - probability) / toys)


def mean_error(draws):
    return array_stats.mcse(draws, **AXES)


def assert_same_posterior(first, second):
    for method in ("mean", "sd"):
        errors = np.hypot(*(array_stats.mcse(draws, method=method, **AXES) for draws in (first, second)))
        a, b = (getattr(draws, {"mean": "mean", "sd": "std"}[method])((0, 1)) for draws in (first, second))
        np.testing.assert_array_less(np.abs(a - b), SIGMAS * errors)


def two_class_quantiles(matrix, observed, probabilities, prior=1.0, pseudo=1.0, known=False, top=1.0):
    """Quantiles of class 0's fraction, by brute force: a grid in f, and midpoints of each rate's distribution."""
    matrix, middles = np.array(matrix, float), (np.arange(60) + 0.5) / 60
    if known:
        rates = (matrix[0] / matrix.sum(0))[:, None]
    else:
        # Evenly spaced normal scores reach the tails, where the data may pull a rate.
        scores = 12 * (middles - 0.5)
        shapes = (matrix + pseudo).T
        rates = [stats.beta.ppf(stats.norm.cdf(scores), *shape) if shape[0] else 0 * scores for shape in shapes]
    weights = np.ones(1) if known else stats.norm.pdf(scores)
    angle = np.linspace(0, np.arcsin(np.sqrt(top)), 601)  # f = sin² takes out the poles of Jeffreys' prior
    f = np.sin(angle) ** 2
    likelihood = [
        weights @ stats.binom.pmf(observed[0], sum(observed), x * rates[0][:, None] + (1 - x) * rates[1]) @ weights
        for x in f
    ]
    cdf = integrate.cumulative_trapezoid(likelihood * (f * (1 - f)) ** (prior - 0.5), initial=0)
    return np.interp(probabilities, cdf / cdf[-1], f)


def assert_quantiles(draws, quantiles, probabilities):
    """The share of the draws below each true quantile is its probability, within Monte Carlo error."""
    for quantile, probability in zip(quantiles, probabilities, strict=True):
        below = (draws < quantile).astype(float)
        size = array_stats.ess(below, method="mean", **AXES)
        assert abs(below.mean() - probability) < binomial_slack(probability, size)
