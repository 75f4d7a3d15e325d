"""Metrics, costs and cuts."""

import numpy as np
import pycm
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from references import SIGMAS, counts, exact
from scipy import stats
from sklearn import metrics as sk

import bayes_unfold as bu

GAINS = [[99, -1], [0, 0]]
CHURN = {"A": counts([[500, 200], [0, 300]]), "B": counts([[300, 0], [200, 500]])}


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


def test_huge_counts():
    assert bu.metrics(counts(np.array([[4, 1], [1, 4]]) * 10**9))["mcc"].value == pytest.approx(0.6)


def test_purity_in_data_is_not_purity_in_the_test_set():
    response = counts([[9000, 100], [1000, 9900]])
    by_hand = 0.9 * 0.01 / (0.9 * 0.01 + 0.01 * 0.99)
    stated = bu.metrics(response, 0, composition=[1, 99])["precision"]
    unfolded = bu.metrics(response, 0, composition=bu.unfold(response, [189, 9811], seed=1))["precision"]
    assert stated.value == pytest.approx(by_hand)
    assert unfolded.low < stated.low < by_hand < stated.high < unfolded.high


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


@pytest.fixture(scope="module")
def events():
    rng = np.random.default_rng(2)
    true = rng.integers(2, size=40_000)
    return {"true": true, "scores": rng.normal(3.5 * true).round(2), "signal": 1}


@pytest.mark.parametrize("weighted", [False, True])
def test_the_scan_is_the_roc_curve(events, weighted):
    weights = np.random.default_rng(3).random(40_000) if weighted else None
    choice = bu.choose_cut(**events, events=1000, holdout=0, weights=weights)
    theirs = sk.roc_curve(events["true"], events["scores"], sample_weight=weights, drop_intermediate=False)
    ours = choice.scan.false_positive_rate, choice.scan.efficiency, choice.scan.thresholds
    np.testing.assert_allclose(ours, np.array(theirs)[:, 1:], atol=1e-12)
    assert "same events" in choice.warnings[0]


def test_the_default_stops_short_of_the_last_background_event(events):
    default, eq7 = (bu.choose_cut(**events, events=10**6, objective=o, holdout=0) for o in ("limit", "eq7"))
    assert eq7.false_positive_rate == 0
    assert default.response.counts[1, 0] >= 5


def test_rates_come_from_events_that_had_no_say(events):
    choice = bu.choose_cut(**events, events=10**5)
    assert choice.response.counts.sum() == pytest.approx(20_000, abs=SIGMAS * 100)
    chosen = np.flatnonzero(choice.scan.thresholds == choice.threshold)[0]
    assert choice.scan.efficiency[chosen] != choice.efficiency
    assert choice.response.count([choice.threshold, choice.threshold - 1e-9]).tolist() == [1, 1]


def test_the_cost_cut_minimises_the_cost(events):
    costs = {"fn": 1, "fp": 20}
    choice = bu.choose_cut(**events, events=1000, objective="cost", outcome_weights=costs, kind="costs", holdout=0)

    def cost(cut):
        passed = events["scores"] >= cut
        return (~passed & (events["true"] == 1)).sum() + 20 * (passed & (events["true"] == 0)).sum()

    assert cost(choice.threshold) == min(map(cost, np.unique(events["scores"])))


def test_the_discovery_cut_loosens_for_a_strong_signal(events):
    weak, strong = (bu.choose_cut(**events, events=10**5, objective="discovery", signal_events=s) for s in (20, 20_000))
    assert strong.threshold < weak.threshold


def test_reversed_scores_are_refused(events):
    with pytest.raises(bu.UnfoldError, match="negate"):
        bu.choose_cut(**events | {"signal": 0}, events=1000)


@pytest.mark.parametrize(("beta", "limit"), [(1e200, "recall"), (1e-200, "precision")])
def test_f_beta_at_its_extremes(beta, limit):
    found = bu.metrics(counts([[800, 100], [200, 900]]), 0, beta=beta)
    assert vars(found["f_beta"]) == pytest.approx(vars(found[limit]))
    assert bu.metrics(counts([[0, 100], [200, 900]]), 0, beta=beta)["f_beta"].value == 0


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
