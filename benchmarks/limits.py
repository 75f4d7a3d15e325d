"""A two-class limit with its expected bands, against pyhf's asymptotic CLs."""

import numpy as np

import bayes_unfold as bu
from bayes_unfold.limits.one_cut import METHODS

from .harness import ask_peer, median_time, require, show

EVENTS, TEST_BACKGROUND, EFFICIENCY = 10**8, 3 * 10**8, 0.5


def limit_with_bands(test_counts, observed, method):
    response = bu.Response.from_counts(test_counts, "predicted")
    bu.expected_limit(response, observed, 1, method=method)
    return bu.upper_limit(response, observed, 1, method=method).count * EFFICIENCY


def limits(seed):
    rng, tau, rows = np.random.default_rng(seed), TEST_BACKGROUND / EVENTS, []
    for background in (0, 1, 10, 100, 10**6):
        n, passing = int(rng.poisson(background)), round(background * tau)
        problem = [[TEST_BACKGROUND - passing, 10_000], [passing, 10_000]], [EVENTS - n, n]
        request = {
            "n": n,
            "background": max(background, 1e-3),  # pyhf needs it positive
            "error": max(np.sqrt(passing) / tau, 1e-3),
            "scale": 1 + np.sqrt(background),
        }
        replies = ask_peer("pyhf", "pyhf_limit.py", [request] * 2)
        theirs = min(reply["seconds"] for reply in replies)
        cls = {method: limit_with_bands(*problem, method) for method in METHODS}["cls"]
        if background >= 100:  # below that, pyhf's asymptotics do not hold
            require(abs(cls / replies[0]["limit"] - 1) < 0.1, f"CLs at a background of {background}")
        ratios = [theirs / median_time(limit_with_bands, *problem, method, repeats=5) for method in METHODS]
        rows.append([background, f"{theirs:.2f}", *(f"{ratio:.0f}" for ratio in ratios)])
    show("pyhf's time over ours, by method", ["background", "pyhf seconds", *METHODS], rows)
