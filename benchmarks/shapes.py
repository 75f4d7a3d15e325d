"""The problem shapes that benchmarks, studies and tests share."""

import numpy as np


def neighbours(classes, outcomes):
    """Q of a classifier that confuses adjacent classes, as mass classifiers do."""
    position = (np.arange(outcomes)[:, None] + 0.5) * classes / outcomes - 0.5
    weights = np.exp(-(((position - np.arange(classes)) / 0.9) ** 2) / 2) + 1e-3
    return weights / weights.sum(0)


def scattered(classes, accuracy, seed):
    """Q of a classifier whose mistakes fall on a few arbitrary classes."""
    right = np.eye(classes)
    wrong = np.random.default_rng(seed).gamma(0.3, size=right.shape) * (1 - right)
    return accuracy * right + (1 - accuracy) * wrong / wrong.sum(0)


# Q, shares of the classes, test events per class, data events
SHAPES = {
    "mixed": (neighbours(4, 4), [4, 3, 2, 1], 10_000, 5_000),
    "pure-proton": (neighbours(4, 4), [1, 0, 0, 0], 10_000, 5_000),
    "data-rich": (neighbours(4, 4), [4, 3, 2, 1], 1_000, 10_000_000),
    "photon": (np.array([[1 - 1e-4, 0.5], [1e-4, 0.5]]), [1, 0], [200_000, 20_000], 1_000_000),
    "score-bins": (neighbours(4, 20), [4, 3, 2, 1], 10_000, 20_000),
    # Well separated, with no sparse cell: the kind that suits NUTS best.
    "five-classes": (0.75 * np.eye(5) + 0.05, [5, 4, 3, 2, 0], 10_000, 5_000),
    "ten-overlapping": (neighbours(10, 10), [3, 3, 2, 2, *[1] * 6], 2_000, 20_000),
    "ten-classes": (scattered(10, 0.8, 1), [5, 3, 2, 1, 1, *[0] * 5], 1_000, 20_000),
    "thirty-classes": (scattered(30, 0.8, 2), [*np.linspace(1, 5, 20), *[0] * 10], 500, 50_000),
}


def simulate(q, shares, test_sizes, events, seed):
    """Test counts, with outcomes in rows, and observed counts."""
    rng = np.random.default_rng(seed)
    return rng.multinomial(test_sizes, q.T).T, rng.multinomial(events, q @ shares / np.sum(shares))
