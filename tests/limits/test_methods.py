"""The table of limit methods is the one place that says which there are, and what each can do."""

import subprocess
import sys
from typing import get_args

import pytest
from references import counts

import bayes_unfold as bu
from bayes_unfold._support.intervals import Interval
from bayes_unfold.limits.frequentist import Intervals
from bayes_unfold.limits.method_names import METHOD_NAMES, SubtractingMethod
from bayes_unfold.limits.methods import METHODS, Method


def test_the_names_are_those_of_the_table():
    assert tuple(METHODS) == METHOD_NAMES
    assert get_args(SubtractingMethod) == tuple(name for name in METHODS if METHODS[name].subtracts_background)


def test_a_new_row_serves_limits_and_their_expectation(monkeypatch):
    def one_more(cut, level):
        count = (cut.candidates + 1) / cut.efficiency.value
        return Intervals(Interval(0, count), Interval(0, count / cut.events))

    def in_bins(bins, level, most):
        return (bins.observed.sum() + 1) / bins.signal.mean.sum()

    said = "One more than was seen."
    row = Method(said, one_more, in_bins, said, adds_candidates=True, subtracts_background=False)
    monkeypatch.setitem(METHODS, "one-more", row)
    three_classes = counts([[50, 0, 0], [25, 80, 20], [25, 20, 80]])
    limit = bu.upper_limit(three_classes, [3, 500, 500], 0, method="one-more")
    assert (limit.count, limit.treatment) == (pytest.approx(8), "One more than was seen.")
    no_leak = counts([[50, 0], [50, 10**9]])
    assert bu.expected_limit(no_leak, 1000, 0, method="one-more").median == pytest.approx(2)
    channel = bu.Channel(counts([[5e8, 0], [5e8, 10**9]]), [3, 1000], exposure=4)
    assert bu.combined_limit([channel], 0, method="one-more").flux == pytest.approx(2)


def test_the_parser_lists_the_methods_without_numpy():
    code = "import sys; from bayes_unfold.cli import build_parser; build_parser(); sys.exit('numpy' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0
