"""A two-class limit with its expected bands, against pyhf's asymptotic CLs."""

import numpy as np

import bayes_unfold as bu
from bayes_unfold.limits.methods import METHODS

from .harness import ask_peer, median_time, require, show

EVENTS, TEST_BACKGROUND, EFFICIENCY = 10**8, 3 * 10**8, 0.5
DATA_SETS = 7


def limit_with_bands(test_counts, observed, method):
    response = bu.Response.from_counts(test_counts, "predicted")
    bu.expected_limit(response, observed, 1, method=method)
    return bu.upper_limit(response, observed, 1, method=method).count * EFFICIENCY


def limits(seed):
    rng, tau, rows = np.random.default_rng(seed), TEST_BACKGROUND / EVENTS, []
    for background in (0, 1, 10, 100, 10**6):
        candidates, passing = rng.poisson(background, DATA_SETS).tolist(), round(background * tau)
        request = {
            "background": max(background, 1e-3),  # pyhf needs it positive
            "error": max(np.sqrt(passing) / tau, 1e-3),
            "scale": 1 + np.sqrt(background),
        }
        replies, ratios = ask_peer("pyhf", "pyhf_limit.py", [request | {"n": n} for n in candidates]), []
        solved = [(n, reply) for n, reply in zip(candidates, replies, strict=True) if reply]
        for n, reply in solved:
            problem = [[TEST_BACKGROUND - passing, 10_000], [passing, 10_000]], [EVENTS - n, n]
            if background >= 100:  # below that, pyhf's asymptotics do not hold
                agreed = abs(limit_with_bands(*problem, "cls") / reply["limit"] - 1) < 0.1
                require(agreed, f"CLs for {n} over a background of {background}")
            ratios.append([reply["seconds"] / median_time(limit_with_bands, *problem, method) for method in METHODS])
        medians = [f"{ratio:.0f}" for ratio in np.median(ratios, 0)] if solved else [""] * len(METHODS)
        rows.append([background, f"{len(solved)} of {DATA_SETS}", *medians])
    show("pyhf's time over ours, by method", ["background", "pyhf solved", *METHODS], rows)
