"""Classification metrics and their intervals."""

import numpy as np
import pycm
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from references import SIGMAS, counts
from scipy import stats
from sklearn import metrics as sk

import bayes_unfold as bu


@given(arrays(int, (3, 3), elements=st.integers(1, 30)))
def test_point_values_match_scikit_learn_and_pycm(matrix):
    predicted, true = (np.repeat(axis.ravel(), matrix.ravel()) for axis in np.indices(matrix.shape))
    found = bu.metrics(counts(matrix), beta=2)
    overall = {
        "accuracy": sk.accuracy_score,
        "balanced_accuracy": sk.balanced_accuracy_score,
        "mcc": sk.matthews_corrcoef,
        "kappa": sk.cohen_kappa_score,
    }
    for name, score in overall.items():
        assert found[name].value == pytest.approx(score(true, predicted), abs=1e-9)
    for kind, ours in found.averages.items():
        theirs = sk.precision_recall_fscore_support(true, predicted, beta=2, average=kind)[:3]
        assert [ours[name].value for name in ("precision", "recall", "f_beta")] == pytest.approx(theirs)
    table = pycm.ConfusionMatrix(true, predicted).class_stat
    rates = {"sensitivity": "TPR", "specificity": "TNR", "false_negative_rate": "FNR", "false_positive_rate": "FPR"}
    for name, code in (rates | {"precision": "PPV", "f_measure": "F1"}).items():
        assert [found.per_class[b][name].value for b in range(3)] == pytest.approx(list(table[code].values()))


def test_the_positive_class_is_named():
    response = counts([[56, 7], [14, 23]], classes=["sick", "well"])
    assert bu.metrics(response, positive="sick")["recall"].value == pytest.approx(0.8)
    assert bu.metrics(response, positive="well")["specificity"].value == pytest.approx(0.8)


def test_recall_has_the_jeffreys_interval():
    recall = bu.metrics(counts([[56, 7], [14, 23]]), positive=0)["recall"]
    tails = stats.beta.cdf([recall.low, recall.high], 56.5, 14.5)
    assert tails == pytest.approx([0.025, 0.975], abs=SIGMAS * np.sqrt(0.025 * 0.975 / 4000))


def test_undefined_is_not_zero():
    found = bu.metrics(counts([[0, 0], [10, 20]]), positive=0)
    assert not found["precision"].defined and not found["mcc"].defined
    assert found["recall"].value == 0 < found["recall"].high
    assert "undefined" in repr(found)
    assert found.to_dict()["metrics"]["precision"]["value"] is None


def test_an_exact_rate_prints_without_rounding_noise():
    response = bu.Response.from_probabilities([[0.8, 0.1], [0.2, 0.9]], "predicted", [np.inf, 100])
    assert str(bu.metrics(response, positive=1)["specificity"]) == "0.8 [0.8, 0.8]"


def test_huge_counts():
    assert bu.metrics(counts(np.array([[4, 1], [1, 4]]) * 10**9))["mcc"].value == pytest.approx(0.6)


def test_purity_in_data_is_not_purity_in_the_test_set():
    response = counts([[9000, 100], [1000, 9900]])
    by_hand = 0.9 * 0.01 / (0.9 * 0.01 + 0.01 * 0.99)
    stated = bu.metrics(response, 0, composition=[1, 99])["precision"]
    unfolded = bu.metrics(response, 0, composition=bu.unfold(response, [189, 9811], seed=1))["precision"]
    assert stated.value == pytest.approx(by_hand)
    assert unfolded.low < stated.low < by_hand < stated.high < unfolded.high


@pytest.mark.parametrize(("beta", "limit"), [(1e200, "recall"), (1e-200, "precision")])
def test_f_beta_at_its_extremes(beta, limit):
    found = bu.metrics(counts([[800, 100], [200, 900]]), 0, beta=beta)
    assert vars(found["f_beta"]) == pytest.approx(vars(found[limit]))
    assert bu.metrics(counts([[0, 100], [200, 900]]), 0, beta=beta)["f_beta"].value == 0
