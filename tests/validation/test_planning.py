"""Forecasts, and the events that a goal needs."""

import numpy as np
import pytest
from references import counts, exact

import bayes_unfold as bu
from benchmarks.shapes import neighbours

MASSES = bu.Response.from_probabilities(neighbours(3, 3), "predicted", 4000, ["p", "N", "Fe"])


def test_events_needed_by_hand():
    needed = bu.events_needed(exact(np.eye(2)), [3, 7], 0, vary="data", error=0.001)
    assert needed == pytest.approx(0.3 * 0.7 / 0.001**2, rel=2e-3)
    needed = bu.events_needed(exact(np.eye(2)), [0, 1], 0, vary="data", limit=1e-5)
    assert needed == pytest.approx(-np.log(0.05) / 1e-5, rel=2e-3)


def test_test_events_needed_reach_the_goal():
    needed = bu.events_needed(MASSES, [7, 2, 1], "p", vary="test", n_events=1e6, error=0.005)
    assert bu.forecast(MASSES, [7, 2, 1], 1e6, test_sizes=needed).errors[0] == pytest.approx(0.005, rel=2e-3)
    with pytest.raises(bu.UnfoldError, match="the test set alone"):
        bu.events_needed(MASSES, [7, 2, 1], "p", vary="data", error=0.005)


def test_planning_never_takes_an_empty_cell_for_no_background():
    response = counts([[100, 0], [100, 2000]])
    with pytest.raises(bu.UnfoldError, match="68% upper limit"):
        bu.events_needed(response, [0, 1], 0, vary="test", n_events=1e6, limit=1e-5)
    leak = 1.841 / 2001.841
    error = bu.forecast(response, [0, 1], 1e6, test_sizes=np.inf).errors[0]
    assert error == pytest.approx(np.sqrt(leak * (1 - leak) / 1e6) / (0.5 - leak))
    needed = bu.events_needed(response, [0, 1], 0, vary="test", n_events=1e6, limit=3e-4)
    assert needed == pytest.approx(leak / ((3e-4 * 0.5 / 1.96) ** 2 - leak / 1e6), rel=0.1)  # the Gaussian limit
