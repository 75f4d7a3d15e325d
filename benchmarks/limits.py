"""A two-class limit with its expected bands, against pyhf's asymptotic CLs; and whole searches beyond one cut."""

import json
import sys
from functools import partial
from typing import NamedTuple

import numpy as np
from scipy import special

import bayes_unfold as bu
from bayes_unfold.limits.methods import METHODS

from .harness import HERE, ask_peer, median_time, process, require, show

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


def score_bins(bins):
    """Q, signal first, for normal scores three deviations apart."""
    edges = np.concatenate([[-np.inf], np.linspace(-1.5, 4.5, bins - 1), [np.inf]])
    return np.diff(special.ndtr(edges[:, None] - [3, 0]), axis=0)


def backgrounds(number):
    """Q, signal first, for one cut against this many backgrounds, of which the first leaks most."""
    leaks, failing_signal = np.geomspace(3e-4, 1e-5, number), np.geomspace(1, 0.03, number)
    among_backgrounds = 0.6 * np.eye(number) + 0.4 / number
    signal = 0.5 * np.append(1, failing_signal / failing_signal.sum())
    return np.column_stack([signal, np.vstack([leaks, among_backgrounds * (1 - leaks)])])


SEARCHES = {
    "20 score bins": partial(score_bins, 20),
    "four backgrounds": partial(backgrounds, 4),
    "50 score bins": partial(score_bins, 50),
    "eight backgrounds": partial(backgrounds, 8),
}
SEARCH_EVENTS, TEST_SIGNAL = 10**5, 20_000


class SearchTiming(NamedTuple):
    """One search's wall and CPU seconds, and its limit with the relative Monte Carlo error."""

    seconds: float
    cpu_seconds: float
    limit: float
    error: float


def time_search(name, seed, tree=HERE.parent):
    """Time one of the `SEARCHES`, on signal-free data, with the `bayes_unfold` in the folder `tree`."""
    rng, q = np.random.default_rng(seed), SEARCHES[name]()
    number = q.shape[1] - 1
    test_counts = rng.multinomial([TEST_SIGNAL] + [SEARCH_EVENTS // number] * number, q.T).T
    observed = rng.poisson(SEARCH_EVENTS * q[:, 1:].mean(1))
    request = json.dumps({"test_counts": test_counts.tolist(), "observed": observed.tolist(), "seed": seed})
    _, output = process(sys.executable, "-P", HERE / "peer_scripts" / "search_call.py", request, PYTHONPATH=str(tree))
    return SearchTiming(**json.loads(output))


def search(seed):
    rows = []
    for name in SEARCHES:
        median = SearchTiming(*np.median([time_search(name, seed + i) for i in range(3)], axis=0))
        rows.append([name, f"{median.seconds:.2f}", f"{median.cpu_seconds:.2f}", f"{median.error:.2%}"])
    show("A whole search, as the median of three data sets", ["shape", "seconds", "CPU", "Monte Carlo error"], rows)
