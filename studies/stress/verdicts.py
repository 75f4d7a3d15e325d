"""Running one check, and what the checks ask of results."""

import json
import re
import time
import traceback
import warnings
from contextlib import contextmanager
from typing import NamedTuple

import numpy as np
from arviz_stats.base import array_stats

import bayes_unfold as bu

SIGMAS = 5
"""A Monte Carlo error this large arises by chance once in 1.7 million comparisons."""
ROUNDING = 1e-6
ROOT_FINDING = 1e-3


class Verdict(NamedTuple):
    seed: int
    outcome: str
    seconds: float
    detail: str = ""
    traceback: str = ""

    @property
    def answered(self):
        return self.outcome == "answer"

    @property
    def faulty(self):
        return self.outcome == "FAULT"


def attempt(check, seed):
    """An UnfoldError is a refusal. Any other exception, or a RuntimeWarning, is a fault."""
    start = time.perf_counter()
    with warnings.catch_warnings(action="error", category=RuntimeWarning):
        try:
            check(seed)
        except bu.UnfoldError as error:
            return Verdict(seed, f"refused: {error!s:.30}", time.perf_counter() - start, str(error))
        except Exception as error:
            return Verdict(seed, "FAULT", time.perf_counter() - start, f"{error!r:.400}", traceback.format_exc())
    return Verdict(seed, "answer", time.perf_counter() - start)


@contextmanager
def must_answer(change):
    """A problem that was answered must not be refused after a change that means nothing.

    Chains that barely converge may do so for one order of the classes and not for another, so that stays a refusal.
    """
    try:
        yield
    except bu.ConvergenceError:
        raise
    except bu.UnfoldError as error:
        raise AssertionError(f"{change}: refused, with: {error}") from error


def require_printable(result):
    json.dumps(result.to_dict(), allow_nan=False)
    assert not re.search(r"\bnan\b", repr(result)), f"{type(result).__name__} prints nan"


def require_same(change, first, second, relative=ROUNDING, absolute=0.0):
    same = np.shape(first) == np.shape(second) and np.allclose(first, second, relative, absolute, equal_nan=True)
    assert same, f"{change}: {first} became {second}"


def require_same_means(change, first, second):
    """Two sets of draws (chain, draw, class) have the same means, within their Monte Carlo errors."""
    errors = [array_stats.mcse(draws, chain_axis=0, draw_axis=1) for draws in (first, second)]
    require_same(change, first.mean((0, 1)), second.mean((0, 1)), 0, SIGMAS * np.hypot(*errors))


def require_same_limit(change, first, second):
    noise = SIGMAS * np.hypot(first.monte_carlo_error, second.monte_carlo_error)
    require_same(f"{change} ({first.method})", first.count, second.count, ROOT_FINDING + noise)
