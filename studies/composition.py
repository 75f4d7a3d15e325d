"""Coverage of the composition's intervals under the default priors and under others."""

import numpy as np

import bayes_unfold as bu
from benchmarks.harness import show
from benchmarks.shapes import neighbours, scattered

TOYS = 500
PRESENT, HALF_ABSENT = np.linspace(1, 3, 10), [5, 3, 2, 1, 1, 0, 0, 0, 0, 0]
CASES = {
    "ten present": (scattered(10, 0.9, 1), PRESENT, 200, 50_000),
    "ten present, from 30% to 1%": (scattered(10, 0.9, 1), [30, 20, 15, 10, 8, 6, 5, 3, 2, 1], 200, 50_000),
    "five of ten absent": (scattered(10, 0.9, 1), HALF_ABSENT, 200, 50_000),
    "ten present, accuracy 0.5": (scattered(10, 0.5, 1), PRESENT, 200, 50_000),
    "five of ten absent, accuracy 0.5": (scattered(10, 0.5, 1), HALF_ABSENT, 200, 50_000),
    "ten present, neighbours confused": (neighbours(10, 10), PRESENT, 2000, 50_000),
    "four present": (neighbours(4, 4), [4, 3, 2, 1], 10_000, 5000),
    "one of four present": (neighbours(4, 4), [1, 0, 0, 0], 10_000, 5000),
}
PRIORS = [{}, {"prior": 1}, {"prior": 1, "response_prior": 1}]


def toys(q, shares, test_size, events, **priors):
    response = bu.Response.from_probabilities(q, "predicted", test_size)
    return bu.validate(response, shares, events, TOYS, seed=2027, methods="posterior", **priors)


def main():
    rows = []
    for name, case in CASES.items():
        found = [toys(*case, **priors) for priors in PRIORS]
        absent = found[0].discoveries("posterior", 0.95)[np.equal(case[1], 0)]
        worst = [f"{each.coverage('posterior', 0.9).min():.1%}" for each in found]
        rows.append([name, *worst, f"{absent.max():.1%}" if absent.size else ""])
    header = ["case", "default", "prior=1", "both priors 1", "absent class claimed, 95%"]
    show(f"Worst class's coverage of the 90% interval, {TOYS} toys", header, rows)

    rows = []
    for leaked in (0, 0.1, 0.3, 1, 3, 10, 100):
        leak = leaked / 2000
        q = [[0.8 - leak, 0.2, 0.1], [0.2, 0.8 - leak, 0.1], [leak, leak, 0.8]]
        rows.append([leaked, f"{toys(q, [3, 2, 0], 1000, 50_000).discoveries('posterior', 0.95)[2]:.1%}"])
    show("An absent third class", ["test events expected to leak", "95% interval excludes 0"], rows)


if __name__ == "__main__":
    main()
