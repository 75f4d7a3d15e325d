"""Coverage of the default count limit when the number of events is itself a Poisson count, and may be tiny.

Coverage is summed over the candidates, the other events and the passing test background. Limits are computed at every
small count and at spaced larger ones. Between those, the number of candidates that a signal needs is interpolated.
"""

from dataclasses import replace
from itertools import product

import numpy as np
from joblib import Parallel, delayed
from scipy import interpolate, special, stats

import bayes_unfold as bu
from bayes_unfold.limits.bayesian import BayesSettings
from bayes_unfold.limits.methods import set_limit
from bayes_unfold.limits.search_data import SearchData
from benchmarks.harness import show

from .limits import BACKGROUNDS, SIGNALS, TAUS

TOTALS = (1, 3, 10, 30, 100)
EFFICIENCIES = (1, 0.5)
LEVEL = 0.95
NEGLIGIBLE = 1e-6


def search_data(efficiency, tested, passing, observed):
    leak = passing / tested
    rates = [[efficiency, 1 - efficiency], [leak, 1 - leak]]
    return SearchData.of(bu.Response.from_probabilities(rates, "true", [np.inf, tested]), observed, 0)


def count_limit(data, observed):
    toy = replace(data, observed=np.array(observed, float))
    return set_limit(toy, replace(BayesSettings.of(toy), count_only=True), LEVEL, "bayes").count


def spaced(most, step):
    """Counts from 0 to `most`, each `step(count)` after the last."""
    nodes = [0]
    while nodes[-1] < most:
        nodes.append(min(nodes[-1] + max(int(step(nodes[-1])), 1), int(most)))
    return np.array(nodes)


def chance_of_missing(data, signals, means):
    """For each case and signal, given this test set. `means` are the data's, shaped (outcome, case, signal)."""
    order = slice(None, None, -1 if data.candidate_outcome else 1)  # a test set can point the wrong way
    by_candidates, by_others = means[order]
    candidates = spaced(stats.poisson.isf(NEGLIGIBLE, by_candidates.max()), lambda n: n / 4)
    others = spaced(stats.poisson.isf(NEGLIGIBLE, by_others.max()), lambda n: n / 2)
    limits = np.array([[count_limit(data, (n, m)[order]) for n in candidates] for m in others])
    every = np.arange(others[-1] + 1)
    # The limit jumps at the first candidate, so none stands apart. For the rest, find the count at which it covers.
    without_candidates = interpolate.pchip_interpolate(others, limits[:, 0], every)
    needed = [count_that_covers(candidates[1:], row[1:], signals) for row in limits]
    most_missing = np.ceil(interpolate.pchip_interpolate(others, needed, every)) - 1
    chances = []
    for candidate_means, other_means in zip(by_candidates, by_others, strict=True):
        missing = special.pdtr(most_missing.clip(0), candidate_means)
        missing -= np.exp(-candidate_means) * (without_candidates[:, None] >= signals)
        chances.append((stats.poisson.pmf(every[:, None], other_means) * missing).sum(0))
    return np.array(chances)


def count_that_covers(candidates, limits, signals):
    """Limits are nearly linear in the limit without background, apart from a kink where they are capped."""
    every = np.arange(1, candidates[-1] + 1)
    nodes, everywhere = special.gammaincinv(candidates + 1, LEVEL), special.gammaincinv(every + 1, LEVEL)
    filled = interpolate.Akima1DInterpolator(nodes, limits)(everywhere)
    return np.interp(signals, np.maximum.accumulate(filled), every)


def coverages(efficiency, tested, cases):
    """For each (total, background) that shares this test size, the worst coverage and the signal where it is."""
    totals, backgrounds = np.array(cases).T[..., None]
    signals = SIGNALS / efficiency
    means = np.array([SIGNALS + backgrounds, signals - SIGNALS + totals - backgrounds])
    passing = spaced(stats.binom.isf(NEGLIGIBLE, tested, backgrounds / totals).max(), lambda k: np.sqrt(k) / 1.5)
    missing = [chance_of_missing(search_data(efficiency, tested, k, [0, 0]), signals, means) for k in passing]
    every = np.arange(passing[-1] + 1)
    chances = stats.binom.pmf(every, tested, backgrounds / totals)
    coverage = 1 - np.einsum("ck,kcs->cs", chances, interpolate.pchip_interpolate(passing, missing, every))
    return [
        (efficiency, total, row.min(), background, tested, SIGNALS[row.argmin()])
        for (total, background), row in zip(cases, coverage, strict=True)
    ]


def main():
    jobs = {}
    for efficiency, total, background, tau in product(EFFICIENCIES, TOTALS, BACKGROUNDS, TAUS):
        if background < efficiency * total:  # the cut must favour the signal
            jobs.setdefault((efficiency, max(round(tau * total), 1)), set()).add((total, background))
    found = Parallel(-1)(delayed(coverages)(*key, sorted(cases)) for key, cases in jobs.items())
    results = [result for job in found for result in job]
    rows = []
    for point in product(EFFICIENCIES, TOTALS):
        _, _, coverage, background, tested, signal = min(result for result in results if result[:2] == point)
        rows.append([*point, f"{coverage:.2%}", background, tested, signal])
    header = ["efficiency", "background events", "worst coverage", "at b", "test events", "signal candidates"]
    show(f"The default {LEVEL:.0%} count limit", header, rows)
    return results


if __name__ == "__main__":
    main()
