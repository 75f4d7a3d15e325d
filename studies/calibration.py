"""Simulation-based calibration of both engines."""

import bayes_unfold as bu
from benchmarks.harness import show
from benchmarks.shapes import neighbours, simulate

CASES = {
    "four classes": (neighbours(4, 4), 2000, 5000),
    "four classes, data far outnumber the test set": (neighbours(4, 4), 300, 1_000_000),
    "three classes in eight sparse bins": (neighbours(3, 8), 40, 500),
}

if __name__ == "__main__":
    rows = []
    for name, (q, test_size, events) in CASES.items():
        response = bu.Response.from_counts(simulate(q, [1] * q.shape[1], test_size, 1, 0)[0], "predicted")
        for engine, toys in (("fast", 2000), ("pymc", 500)):
            found = bu.calibrate(response, events, toys, engine, seed=2027)
            rows.append([name, engine, toys, found.p_value, found.failures, "passed" if found.passed else "FAILED"])
    show("Uniformity of the truth's rank", ["case", "engine", "toys", "p-value", "not converged", ""], rows)
