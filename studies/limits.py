"""Coverage of every limit on a grid, by summing over counts; then of the default at harder points, by toys."""

from functools import cache
from itertools import product

import numpy as np
from joblib import Parallel, delayed
from scipy import stats

import bayes_unfold as bu
from bayes_unfold.composition.presence import exact_test
from bayes_unfold.limits.methods import METHODS
from bayes_unfold.limits.one_cut import fraction_posterior
from bayes_unfold.response.counting_experiment import Experiment, Rate
from benchmarks.harness import show

SIGNALS = np.arange(1, 160.01, 0.1)
BACKGROUNDS = (0, 0.3, 1, 3, 10, 30, 100)
TAUS = (0.1, 0.3, 1, 3, 10)
EVENTS = 1e8
COUNTS = np.arange(360)
TOYS = 1000


def experiment(n, passing, tau):
    return Experiment(float(n), EVENTS, Rate.measured(float(passing), tau * EVENTS), Rate.known(1.0))


def count_limit(method, cut):
    """Among so many events, the total has no noise to speak of."""
    if construction := METHODS[method].construction:
        return construction(cut, 0.95).count.high
    return EVENTS * fraction_posterior(cut, tail=0.05).quantile(0.95)


def test_counts(mean):
    """Values of a Poisson count and their weights. Above a mean of 100, every few values stand for the rest."""
    low, high = stats.poisson.interval(1 - 1e-5, mean) if mean else (0, 0)
    values = np.arange(low, high + 1, 1 if mean <= 100 else round(np.sqrt(mean) / 5))
    return values, stats.poisson.pmf(values, mean) / stats.poisson.pmf(values, mean).sum()


def method_on_grid(method, tau):
    """For each background: the worst coverage over the signals, and the mean limit with no signal."""

    @cache
    def limits(passing):
        if method == "naive":
            return COUNTS - passing / tau + 1.645 * np.sqrt(passing / tau)
        found = []
        while len(found) < len(COUNTS) and (len(found) < 170 or found[-1] < SIGNALS[-1]):
            found.append(count_limit(method, experiment(len(found), passing, tau)))
        return np.pad(found, (0, len(COUNTS) - len(found)), "edge")

    results = []
    for background in BACKGROUNDS:
        values, weights = test_counts(tau * background)
        table, chances = np.array([limits(k) for k in values]), stats.poisson.pmf(COUNTS, SIGNALS[:, None] + background)
        coverage = min(weights @ (table >= s) @ chance for s, chance in zip(SIGNALS, chances, strict=True))
        results.append((coverage, weights @ table @ stats.poisson.pmf(COUNTS, background)))
    return results


def false_claims(background, tau):
    values, weights = test_counts(tau * background)
    p = np.array([[exact_test(experiment(n, k, tau)) for n in COUNTS[:170]] for k in values])
    return [weights @ (p < alpha) @ stats.poisson.pmf(COUNTS[:170], background) for alpha in (0.05, 0.025, 0.00135)]


def grid():
    rows = []
    for method in (*METHODS, "naive"):
        found = np.array(Parallel(-1)(delayed(method_on_grid)(method, tau) for tau in TAUS))
        means = [f"{found[TAUS.index(1), BACKGROUNDS.index(b), 1]:.1f}" for b in (0, 10, 100)]
        rows.append([method, f"{found[..., 0].min():.1%}", f"{found[..., 1].mean():.1f}", *means])
    header = ["method", "worst coverage", "mean limit", "at b = 0", "b = 10", "b = 100"]
    show("95% limits on the expected candidates (the last three columns at tau = 1)", header, rows)
    worst = np.max(Parallel(-1)(delayed(false_claims)(*point) for point in product(BACKGROUNDS, TAUS)), 0)
    header = ["p < 5%", "95% interval above 0 (2.5%)", "3 sigma (0.135%)"]
    show("With no signal: the worst rate of claiming an excess", header, [[f"{rate:.3%}" for rate in worst]])


def four_backgrounds(background):
    """Photons against p/He/N/Fe, of which the light ones leak most."""
    leaks = background / 1e5 * np.array([2.8, 0.8, 0.3, 0.1])
    hadrons = (0.6 * np.eye(4) + 0.1) * (1 - leaks)
    return np.block([[0.5, leaks], [np.array([[0.35], [0.1], [0.04], [0.01]]), hadrons]]), [0.25] * 4


def score_bins(background):
    """Six bins, of which the top two hold half of the signal and `background` events."""
    leaks = background / 1e5 * np.array([0.1, 0.9, 5, 25])
    return np.array([[0.25, 0.25, 0.2, 0.15, 0.1, 0.05], [*leaks, 0.1, 0.9 - leaks.sum()]]).T, [1]


def sampled_points():
    rows = []
    points = [(5, 1, 0.1), (15, 10, 0.1), (60, 100, 0.1), (10, 10, 1), (40, 30, 1), (30, 100, 10), (160, 3, 10)]
    for make, (signal, background, tau) in product((four_backgrounds, score_bins), points):
        q, mix = make(background)
        response = bu.Response.from_probabilities(q, "predicted", [20_000, *np.multiply(mix, tau * 1e5)])
        shares = [2 * signal, *np.multiply(mix, 1e5 - 2 * signal)]
        found = bu.validate(response, shares, 10**5, TOYS, seed=2027, signal=0, methods="bayes")["bayes"]
        empty = bu.validate(response, [0, *mix], 10**5, TOYS, seed=2027, signal=0, methods="significance")
        figures = found.coverage[0], found.coverage_error[0], empty.discoveries("significance")[0]
        rows.append([make.__name__, signal, background, tau, *(f"{x:.1%}" for x in figures), found.failures])
    header = ["case", "signal", "background", "tau", "coverage", "±", "p < 5% with no signal", "failed"]
    show(f"The default 95% limit, {TOYS:,} toys", header, rows)


if __name__ == "__main__":
    grid()
    sampled_points()
