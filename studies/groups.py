"""Coverage and width of the 95% intervals for groups that share one response, and for weighted data.

Takes the number of toys for each case, by default 300, and optionally a part of the names of the cases to run. Every
toy draws a new test set and new data. The true fractions stay fixed, and come from no prior.
"""

import sys
from typing import NamedTuple

import numpy as np
from scipy import special

import bayes_unfold as bu
from benchmarks.harness import show

Z = special.ndtri(0.975)
WEEKLY = np.array([[0.85, 0.05], [0.15, 0.95]])


class Case(NamedTuple):
    """The last class takes up what the others leave. Each of those rises by the factor `rise` across the groups.

    With `weights`, an event of outcome a is sampled with a chance in proportion to 1 / weights[a], and its weight is
    weights[a] times a log-normal number of deviation `scatter`. Every other group then has weights 100 times as large.
    """

    q: np.ndarray
    test_sizes: list
    fractions: list
    events: tuple
    rise: float = 1.5
    weights: list | None = None
    scatter: float = 0.0


def score_bins(bins, separation):
    """Q for two unit Gaussians, cut into bins of equal width."""
    edges = np.r_[-np.inf, np.linspace(-1, separation + 1, bins - 1), np.inf]
    return np.diff(special.ndtr(edges[:, None] - [separation, 0]), axis=0)


def neighbours(classes, width):
    """Q of a classifier that confuses adjacent classes."""
    weights = np.exp(-((np.subtract.outer(range(classes), range(classes)) / width) ** 2) / 2) + 0.01
    return weights / weights.sum(0)


CASES = {
    "weekly tests, 20%": Case(WEEKLY, [122, 401], [0.2], (2000, 2000)),
    "prevalence 1%": Case(WEEKLY, [122, 401], [0.01], (2000, 2000)),
    "1%, few false positives": Case(np.array([[0.85, 0.002], [0.15, 0.998]]), [122, 401], [0.01], (100, 500)),
    "1%, small groups, large test set": Case(WEEKLY, [5000, 20_000], [0.01], (20, 100)),
    "groups of 5 to 30": Case(WEEKLY, [122, 401], [0.2], (5, 30)),
    "weak classifier": Case(np.array([[0.6, 0.4], [0.4, 0.6]]), [200, 200], [0.3], (2000, 2000), rise=3),
    "four classes, one absent": Case(neighbours(4, 0.7), [300] * 4, [0.3, 0.15, 0], (500, 2000), rise=2),
    "12 score bins": Case(score_bins(12, 1.5), [150, 150], [0.3], (2000, 5000), rise=4),
    "12 score bins, 2%, small groups": Case(score_bins(12, 2.5), [1000, 1000], [0.02], (30, 100)),
    "weighted, positives ×3": Case(WEEKLY, [1000, 2000], [0.2], (200, 600), weights=[3, 1], scatter=0.7),
    "weighted, 2%, positives ÷5": Case(WEEKLY, [1000, 4000], [0.02], (100, 400), weights=[0.2, 1], scatter=1),
    "weighted, four classes": Case(
        neighbours(4, 0.7), [2000] * 4, [0.3, 0.15, 0.05], (200, 600), weights=[4, 2, 1, 0.5], scatter=0.7
    ),
    "weighted, 8 score bins": Case(
        score_bins(8, 2), [1000, 1000], [0.2], (200, 600), weights=np.geomspace(1, 5, 8), scatter=0.7
    ),
    "outbreak from 0.04% to 60%, 8 score bins": Case(score_bins(8, 2), [100, 100], [0.015], (1000, 300), rise=2000),
}


def truth_of(case, groups):
    """True fractions (group, class): a rise, with a ripple on it."""
    x = np.linspace(-0.5, 0.5, groups)
    varying = np.outer(case.rise**x * (1 + 0.1 * np.sin(9 * x)), case.fractions)
    return np.column_stack([varying, 1 - varying.sum(1)])


def draw_response(rng, case):
    """A new test set."""
    return bu.Response.from_counts(rng.multinomial(case.test_sizes, case.q.T), rows="true")


def draw_data(rng, case, response, fractions, events, scale=1):
    """One group's counts, or its weighted events."""
    frequencies = case.q @ fractions
    if case.weights is None:
        return rng.multinomial(events, frequencies)
    chances = frequencies / case.weights
    outcomes = rng.choice(len(chances), events, p=chances / chances.sum())
    weights = scale * np.array(case.weights)[outcomes] * rng.lognormal(0, case.scatter, events)
    return bu.weighted_counts(response, outcomes, weights)


class Score:
    """Hits and widths of the default interval and of the closed form's, over toys."""

    def __init__(self):
        self.hits, self.closed_hits, self.ratios = [], [], []

    def add(self, truth, interval, values, errors):
        classes = truth.shape[-1]
        self.hits.append(((interval.low <= truth) & (truth <= interval.high)).reshape(-1, classes).mean(0))
        self.closed_hits.append((np.abs(values - truth) <= Z * errors).reshape(-1, classes).mean(0))
        self.ratios.append(np.median((interval.high - interval.low) / (2 * Z * errors)))

    @property
    def coverage(self):
        """That of the worst class."""
        return np.mean(self.hits, axis=0).min()

    def __str__(self):
        return f"{self.coverage:.1%} / {np.mean(self.closed_hits, axis=0).min():.1%} / {np.median(self.ratios):.2f}"


def measure_groups(case, groups, toys, seed):
    """A `Score` for each quantity."""
    rng, truth = np.random.default_rng(seed), truth_of(case, groups)
    sizes = np.linspace(*case.events, groups).round().astype(int)
    scores = {name: Score() for name in ("mean", "by events", "difference", "trend", "one group")}
    for _ in range(toys):
        response = draw_response(rng, case)
        data = {g: draw_data(rng, case, response, truth[g], sizes[g], 100 ** (g % 2)) for g in range(groups)}
        found = bu.unfold_groups(response, data, seed=rng)
        sums = [found.pooled(), found.pooled("events"), found.difference(groups - 1, 0), found.trend()]
        for score, result in zip(scores.values(), sums, strict=False):
            score.add(result.coefficients @ truth, result.interval(), result.inverse.values, result.inverse.errors)
        scores["one group"].add(truth, found.interval(), found.inverse.values, found.inverse.errors)
    return scores


def measure_weighted(case, events, toys, seed):
    """The `Score` of `unfold` on one weighted data set."""
    rng, truth, score = np.random.default_rng(seed), np.append(case.fractions, 1 - sum(case.fractions)), Score()
    for _ in range(toys):
        response = draw_response(rng, case)
        found = bu.compare(response, draw_data(rng, case, response, truth, events), seed=rng)
        score.add(truth, found.posterior.interval(), found.inverse.fractions, found.inverse.errors)
    return score


def main(toys=300, only=""):
    cases = [(seed, name, case) for seed, (name, case) in enumerate(CASES.items()) if only in name]
    legend = f"coverage of the worst class / that of Q⁻¹ ± 1.96σ / ratio of widths, in {toys} toys"
    rows = []
    for seed, name, case in cases:
        for groups in (2, 50):
            scores = measure_groups(case, groups, int(toys), [seed, groups])
            rows.append([name, groups, *map(str, scores.values())])
    show(f"Groups: {legend}", ["case", "groups", *scores], rows)

    sizes = (100, 2000)
    rows = [
        [name, *(str(measure_weighted(case, events, int(toys), [seed, events])) for events in sizes)]
        for seed, name, case in cases
        if case.weights is not None
    ]
    if rows:
        show(f"One weighted data set: {legend}", ["case", *(f"{events:,} events" for events in sizes)], rows)


if __name__ == "__main__":
    main(*sys.argv[1:])
