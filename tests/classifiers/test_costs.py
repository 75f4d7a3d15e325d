"""Costs, gains, rankings and decisions."""

import numpy as np
import pytest
from references import counts, exact
from scipy import stats

import bayes_unfold as bu

GAINS = [[99, -1], [0, 0]]
CHURN = {"A": counts([[500, 200], [0, 300]]), "B": counts([[300, 0], [200, 500]])}


def test_total_weight_of_the_slides():
    assert bu.total_weight(counts([[56, 7], [5, 42]]), GAINS, rows="predicted") == 5537
    assert [bu.total_weight(r, np.transpose(GAINS), rows="true") for r in CHURN.values()] == [49_300, 29_700]
    assert [bu.metrics(r)["accuracy"].value for r in CHURN.values()] == pytest.approx([0.8, 0.8])


def test_ranking_needs_the_kind():
    assert bu.rank_classifiers(CHURN, GAINS, "predicted", "gains").best == "A"
    assert bu.rank_classifiers(CHURN, GAINS, "predicted", "costs").best == "B"
    with pytest.raises(TypeError, match="kind"):
        bu.rank_classifiers(CHURN, GAINS, "predicted")


def test_the_interval_of_a_total_is_binomial():
    total = bu.expected_weight(CHURN["B"], GAINS, "predicted")
    assert (total.high - total.low) / 2 == pytest.approx(1.96 * 99 * np.sqrt(500 * 0.6 * 0.4), rel=0.05)


def test_pairing_gives_the_sign_test():
    true = np.arange(4000) % 2
    first = np.where(np.arange(4000) < 1000, 1 - true, true)
    second = first.copy()
    second[:40] = true[:40]
    second[-60:] = 1 - true[-60:]
    options = {"weights": np.eye(2), "rows": "true", "kind": "gains"}
    paired = bu.rank_predictions(true=true, predicted={"first": first, "second": second}, **options)
    assert paired.beats["first"]["second"] == pytest.approx(stats.beta.sf(0.5, 60, 40), abs=0.01)
    responses = {i: bu.Response.from_labels(true=true, predicted=guess) for i, guess in enumerate([first, second])}
    assert bu.rank_classifiers(responses, **options).beats[0][1] < 0.75


def test_best_decisions_by_hand():
    response, costs = exact([[0.8, 0.1], [0.2, 0.9]]), [[0, 1], [10, 0]]
    # Outcome 0 is a signal with odds 8 f/(1 − f), outcome 1 with 2 f/9(1 − f); deciding so pays above odds of 0.1.
    for share, expected in {0.005: {0: 1, 1: 1}, 0.1: {0: 0, 1: 1}, 0.5: {0: 0, 1: 0}}.items():
        assert bu.best_decisions(response, costs, "predicted", "costs", composition=[share, 1 - share]) == expected


def test_ranking_needs_named_responses():
    response = counts([[8, 1], [2, 9]])
    with pytest.raises(bu.UnfoldError, match="responses must be a mapping"):
        bu.rank_classifiers([response, response], np.eye(2), "true", "gains")
    with pytest.raises(bu.UnfoldError, match=r"responses\['B'\] must be a Response"):
        bu.rank_classifiers({"A": response, "B": np.eye(2)}, np.eye(2), "true", "gains")


def test_ranking_keeps_warnings():
    rounded = bu.Response.from_probabilities([[0.81, 0.1], [0.2, 0.9]], "predicted", 10**6)
    ranking = bu.rank_classifiers({"A": rounded, "B": counts([[8, 1], [2, 9]])}, np.eye(2), "true", "gains")
    assert ranking.warnings == (f"A: {rounded.warnings[0]}",)
