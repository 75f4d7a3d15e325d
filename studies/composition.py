"""Coverage and width of the composition's default interval, beside those of the plain credible one.

Takes the number of toys for each response, by default 500.
"""

import sys

import numpy as np

import bayes_unfold as bu
from benchmarks.harness import show
from benchmarks.shapes import scattered

LEVEL = 0.9
RESPONSE_SEEDS = (1, 2, 3)
PRESENT, HALF_ABSENT = np.linspace(1, 3, 10), [5, 3, 2, 1, 1, 0, 0, 0, 0, 0]


def uneven_neighbours(classes, seed):
    """Q of a classifier that confuses adjacent classes, each with a random resolution of 0.7 to 1.1 classes."""
    widths = np.random.default_rng(seed).uniform(0.7, 1.1, classes)
    distance = np.arange(classes)[:, None] - np.arange(classes)
    weights = np.exp(-((distance / widths) ** 2) / 2) + 1e-3
    return weights / weights.sum(0)


def cases(seed):
    """Q, shares of the classes, test events per class and data events, for one random response of each kind."""
    good, poor = scattered(10, 0.9, seed), scattered(10, 0.5, seed)
    return {
        "ten present": (good, PRESENT, 200, 50_000),
        "ten present, from 30% to 1%": (good, [30, 20, 15, 10, 8, 6, 5, 3, 2, 1], 200, 50_000),
        "five of ten absent": (good, HALF_ABSENT, 200, 50_000),
        "ten present, accuracy 0.5": (poor, PRESENT, 200, 50_000),
        "five of ten absent, accuracy 0.5": (poor, HALF_ABSENT, 200, 50_000),
        "ten present, neighbours confused": (uneven_neighbours(10, seed), PRESENT, 2000, 50_000),
        "four present": (uneven_neighbours(4, seed), [4, 3, 2, 1], 10_000, 5000),
        "one of four present": (uneven_neighbours(4, seed), [1, 0, 0, 0], 10_000, 5000),
    }


def validation(q, shares, test_size, events, toys, seed):
    return bu.validate(bu.Response.from_probabilities(q, "predicted", test_size), shares, events, toys, seed)


def measure(found):
    """From one posterior for each toy: both intervals' worst coverage, their ratio of widths, and false claims."""
    report, truth = found.record("posterior").report, found.setup.model.composition
    default, plain = report.posterior_interval(LEVEL), report.posterior_interval(LEVEL, plain=True)
    claims = (report.posterior_interval(0.95).low > 0).mean(0)

    def worst_coverage(ends):
        return ((ends.low <= truth) & (truth <= ends.high)).mean(0).min()  # a failed toy is NaN, and so a miss

    return {
        "default": worst_coverage(default),
        "plain": worst_coverage(plain),
        "width": np.nanmean(default.high - default.low) / np.nanmean(plain.high - plain.low),
        "claims": claims[truth == 0].max() if (truth == 0).any() else None,
        "failed": found["posterior"].failures,
    }


def main(toys=500):
    rows, widths = [], []
    for number, name in enumerate(cases(seed=0)):
        found = [measure(validation(*cases(seed)[name], toys, 100 * seed + number)) for seed in RESPONSE_SEEDS]
        default, plain, width, claims, failed = ([each[key] for each in found] for key in found[0])
        widths += width
        coverages = [", ".join(f"{value:.1%}" for value in values) for values in (default, plain)]
        false_claims = "" if None in claims else f"{max(claims):.1%}"
        rows.append([name, *coverages, f"{np.mean(width):.2f}", false_claims, sum(failed)])
    rows.append(["mean", "", "", f"{np.mean(widths):.2f}", "", ""])
    header = ["case", "default", "plain", "width ratio", "absent class claimed, 95%", "failed"]
    show(f"Worst class's coverage of the {LEVEL:.0%} interval, for three responses of {toys} toys each", header, rows)

    rows = []
    for leaked in (0, 0.1, 0.3, 1, 3, 10, 100):
        leak = leaked / 2000
        q = [[0.8 - leak, 0.2, 0.1], [0.2, 0.8 - leak, 0.1], [leak, leak, 0.8]]
        claims = validation(q, [3, 2, 0], 1000, 50_000, toys, seed=2027).discoveries("posterior", 0.95)
        rows.append([leaked, f"{claims[2]:.1%}"])
    show("An absent third class", ["test events expected to leak", "95% interval excludes 0"], rows)


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
