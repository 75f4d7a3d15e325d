"""Cuts and score bins on real classifiers. Toys resample a table of scores, which stands for the population.

python -m studies.scores path/to/magic04.data path/to/imdb.csv
"""

import argparse
from functools import partial

import numpy as np
import pandas as pd
from joblib import Parallel, delayed

import bayes_unfold as bu
from benchmarks.harness import show
from examples.magic import scored_events

TEST_SIZE, EVENTS, FRACTION = 5000, 5000, 0.3


def resample(pools, fraction, rng):
    """A test set, as keyword arguments, and the scores of data with this expected signal fraction."""
    test = {"true": np.repeat([0, 1], TEST_SIZE), "scores": np.concatenate([rng.choice(p, TEST_SIZE) for p in pools])}
    sizes = rng.multinomial(EVENTS, [1 - fraction, fraction])
    return test, np.concatenate([rng.choice(pool, size) for pool, size in zip(pools, sizes, strict=True)])


def over_toys(function, toys):
    return np.array(Parallel(-1)(delayed(function)(np.random.default_rng([2027, i])) for i in range(toys)))


def choose_then_limit(pools, signal, holdout, rng):
    test, data = resample(pools, signal / EVENTS, rng)
    response = bu.choose_cut(**test, signal=1, events=EVENTS, holdout=holdout, seed=rng).response
    question = response, response.count(data), 1
    return bu.upper_limit(*question).count >= signal if signal else bu.significance(*question).p_value < 0.05


def choosing(pools):
    rows = []
    for signal in (0, 20, 40, 60, 100, 200, 500):
        rates = [over_toys(partial(choose_then_limit, pools, signal, holdout), 2000).mean() for holdout in (0.5, 0)]
        rows.append([signal, "95% limit covers" if signal else "p < 5%", *(f"{rate:.1%}" for rate in rates)])
    show("MAGIC: choose a cut, then search; 2,000 toys", ["signal", "", "default", "with holdout=0"], rows)


def with_bins(pools, bins, fraction, rng):
    test, data = resample(pools, fraction, rng)
    response = bu.Response.from_scores(**test, bins=bins)
    if fraction == FRACTION:
        return np.array(bu.unfold(response, response.count(data), seed=rng).interval())[:, 1]
    return bu.upper_limit(response, response.count(data), 1, seed=rng, precision=0.02).count


def best_cuts(pools):
    """The cuts for the least error and for the best limit, chosen with hindsight on the whole population."""
    merits = {}
    for cut in np.unique(np.quantile(pools[1], np.linspace(0.01, 0.99, 197))):
        rates = [[np.mean(pool < cut), np.mean(pool >= cut)] for pool in pools]
        response = bu.Response.from_probabilities(rates, "true", TEST_SIZE)
        error = bu.forecast(response, [1 - FRACTION, FRACTION], EVENTS).errors[1]
        merits[cut] = error, bu.expected_limit(response, EVENTS, 1).median
    return [min(merits, key=lambda cut, i=i: merits[cut][i]) for i in (0, 1)]


def compare_bins(name, pools):
    for_width, for_limit = best_cuts(pools)
    rows = []
    for way, (a, b) in {
        "hard labels": ([0.5], [0.5]),
        "best single cut": ([for_width], [for_limit]),
        "score bins": (None, None),
    }.items():
        low, high = over_toys(partial(with_bins, pools, a, FRACTION), 1000).T
        median = np.median(over_toys(partial(with_bins, pools, b, 0), 400))
        limits = over_toys(partial(with_bins, pools, b, 2 * median / EVENTS), 1000)
        covered = np.mean((low <= FRACTION) & (high >= FRACTION)), np.mean(limits >= 2 * median)
        rows.append([way, np.mean(high - low), f"{covered[0]:.1%}", median, f"{covered[1]:.1%}"])
    show(name, ["", "95% interval's width", "coverage", "median 95% limit", "coverage at twice that"], rows)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("magic")
    parser.add_argument("imdb", help="a table with the columns true (0 or 1) and score_1")
    options = parser.parse_args()
    true, scores = scored_events(options.magic)
    magic, imdb = [scores[true == kind] for kind in ("hadron", "gamma")], pd.read_csv(options.imdb)

    choosing(magic)
    compare_bins("MAGIC", magic)
    compare_bins("IMDB", [imdb.score_1[imdb.true == kind].to_numpy() for kind in (0, 1)])


if __name__ == "__main__":
    main()
