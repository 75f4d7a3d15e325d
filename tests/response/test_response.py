import hist
import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from references import counts, exact
from sklearn.metrics import confusion_matrix

import bayes_unfold as bu
from bayes_unfold.response.clusters import EVENTS_PER_CLUSTER

C = [[90, 200], [10, 800]]
NAMES = ["p", "Fe"]


def test_matrix_fold_and_determinant_by_hand():
    response = counts(C, classes=NAMES)
    np.testing.assert_allclose(response.matrix, [[0.9, 0.2], [0.1, 0.8]])
    np.testing.assert_allclose(response.fold({"Fe": 800, "p": 200}), [340, 660])
    assert response.determinant == pytest.approx(0.7)
    assert response.condition_number == pytest.approx(np.linalg.cond([[0.9, 0.2], [0.1, 0.8]]))
    assert response.confusable() == [("p", "Fe", pytest.approx(0.3))]


def test_unnamed_classes_are_numbered():
    assert counts(C).classes == counts(C).outcomes == (0, 1)


def test_orientation_is_never_assumed():
    with pytest.raises(TypeError, match="rows"):
        bu.Response.from_counts(C)
    with pytest.raises(bu.UnfoldError, match="contradicts `rows"):
        bu.Response.from_probabilities([[0.9, 0.2], [0.1, 0.8]], rows="true", test_sizes=100)


def histogram():
    filled = hist.Hist(hist.axis.StrCategory(NAMES[::-1]), hist.axis.StrCategory(NAMES))
    filled[...] = np.array(C)[::-1]
    return filled


@pytest.mark.parametrize(
    "response",
    [
        bu.Response.from_counts(np.transpose(C), "true", NAMES),
        counts(pd.DataFrame(C[::-1], index=NAMES[::-1], columns=NAMES)),
        counts(pl.DataFrame({"predicted": NAMES, "p": [90, 10], "Fe": [200, 800]})),
        counts(histogram()),
        bu.Response.from_probabilities([[0.9, 0.1], [0.2, 0.8]], "true", [100, 1000], NAMES),
    ],
)
@pytest.mark.parametrize("observed", [{"Fe": 660, "p": 340}, pd.Series({"Fe": 660, "p": 340})])
def test_every_layout_gives_one_answer(response, observed):
    result = bu.invert(response, observed)
    assert (result.fractions[0], result.errors[0]) == pytest.approx((0.200, 0.027), abs=5e-4)


@pytest.mark.parametrize("wrap", [list, np.array, pd.Series, pl.Series, lambda x: pd.Series(x, dtype="category")])
@pytest.mark.parametrize("names", [[-3, 0, 7], ["Fe", "He", "p"], [1, 10**9, 10**12]])
def test_labels_are_counted_as_scikit_learn_counts_them(wrap, names):
    true, predicted = np.random.default_rng(0).choice(names, (2, 500)).tolist()
    response = bu.Response.from_labels(true=wrap(true), predicted=wrap(predicted))
    assert response.classes == tuple(names)
    np.testing.assert_array_equal(response.counts.T, confusion_matrix(true, predicted))


def test_a_rare_string_label_is_not_lost():
    true = np.array(["a", "b"] * 30_000)
    true[12_345] = "c"
    assert bu.Response.from_labels(true=true, predicted=true).test_sizes.tolist() == [30_000, 29_999, 1]


def test_an_extra_outcome_makes_a_tall_response_and_says_so():
    response = bu.Response.from_labels(true=list("aabb"), predicted=list("a?bb"))
    assert response.outcomes == ("a", "b", "?")
    assert not response.trustworthy


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: counts([[0, 5, 2], [0, 90, 8], [0, 5, 90]]), "no events of class 0"),
        (lambda: counts([[1, np.nan], [1, 1]]), "predicted 0, true 1 is not a finite"),
        (lambda: counts([[1, 1], [-1, 5]], classes=NAMES), "predicted 'Fe', true 'p' is negative"),
        (lambda: counts([[1.5, 1], [1, 1]]), "not a whole number"),
        (lambda: counts([1, 2]), "must be a matrix"),
        (lambda: counts([[1, 2], [3]]), "equal length"),
        (lambda: counts([[1, 2, 3], [3, 2, 1]]), "only 2 outcomes"),
        (lambda: counts(C, classes=["p", "p"]), "'p' appears 2 times"),
        (lambda: counts(C, classes=["p"]), "1 names"),
        (lambda: bu.Response.from_counts(C, rows="truth"), "did you mean 'true'"),
        (lambda: bu.Response.from_labels(true=[0, 1], predicted=[0]), "2 true labels but 1"),
        (lambda: bu.Response.from_labels(true=["a", None], predicted=["a", "a"]), "event 1 is missing"),
        (lambda: bu.Response.from_labels(true=[0, 1] * 3000, predicted=np.arange(6000) / 7), "from_scores"),
        (lambda: bu.invert(counts(C), [1, 2, 3]), "3 values, but needs 2"),
        (lambda: bu.invert(counts(C), [1.5, 2]), "outcome 0 is not a whole"),
        (lambda: bu.invert(counts(C), [0, 0]), "no events"),
        (lambda: bu.unfold(C, [1, 2]), "must be a Response, not list"),
        (lambda: bu.upper_limit(observed=[1, 2], signal=0, response=C), "must be a Response, not list"),
        (lambda: bu.plots.plot_limit(counts(C)), "must be a Search or UpperLimit, not Response"),
        (lambda: bu.invert(counts(C, classes=NAMES), {"p": 1, "Fee": 2}), "'Fee' is unknown; did you mean 'Fe'"),
        (lambda: bu.invert(exact([[1, 0], [0, 1], [0, 0]]), [1, 1, 1]), "never gives"),
        (lambda: bu.compare(counts(C), [1, 2], level=95), "level must be a probability"),
        (lambda: bu.unfold(counts(C), [1, 2], prior=0), "prior must be"),
        (lambda: bu.unfold(counts(C), [1, 2], engine="stan"), "engine cannot be"),
        (lambda: bu.unfold(counts(C), [1, 2], min_ess=1e9), "min_ess"),
        (lambda: bu.unfold(counts(np.eye(200)), np.ones(200)), "past the posterior's limit"),
    ],
)
def test_bad_input_is_named(call, message):
    with pytest.raises(bu.UnfoldError, match=message):
        call()


def test_inputs_are_copied_and_results_are_frozen():
    matrix = np.array(C, float)
    response = counts(matrix)
    matrix[0, 0] = 0
    assert response.counts[0, 0] == 90
    with pytest.raises(ValueError, match="read-only"):
        response.counts[0, 0] = 1


def test_merging_adds_rows_and_columns():
    merged = counts([[5, 1, 0], [2, 6, 1], [0, 1, 9]], classes=["p", "He", "γ"]).merge({"hadron": ["p", "He"]})
    assert merged.classes == ("hadron", "γ")
    np.testing.assert_array_equal(merged.counts, [[14, 1], [1, 9]])


def test_rounded_rates_cannot_claim_a_huge_test_set():
    response = bu.Response.from_probabilities([[0.7, 0.25], [0.31, 0.75]], "predicted", 1e9)
    assert response.test_sizes.max() < 1e5
    assert not response.trustworthy


@given(st.lists(st.floats(-5, 5).map(lambda x: round(x, 1)), min_size=40, max_size=200), st.integers(2, 8))
def test_scores_and_data_are_binned_alike(scores, bins):
    scores = [-9, 9] * 40 + scores
    response = bu.Response.from_scores(true=np.arange(len(scores)) % 2, scores=scores, bins=bins)
    np.testing.assert_array_equal(response.count(scores), response.counts.sum(1))
    assert response.counts.sum(1).all()


def test_automatic_bins_keep_enough_events():
    rng = np.random.default_rng(1)
    true = rng.integers(3, size=6000)
    probabilities = rng.dirichlet(np.ones(3), len(true)) + 0.4 * np.eye(3)[true]
    binned = bu.Response.from_scores(true=true, scores=np.log(probabilities / 1.4))
    assert len(binned.outcomes) > 6
    assert binned.counts.sum(1).min() >= 100
    clustered = bu.Response.from_scores(true=true, scores=probabilities / 1.4)
    assert len(clustered.outcomes) == 30  # ten for each class
    assert clustered.counts.sum(1).min() >= EVENTS_PER_CLUSTER


def test_a_score_on_an_edge_goes_up():
    response = bu.Response.from_scores(true=[0, 0, 1, 1], scores=[0, 0.5, 0.5, 1], bins=[0.5])
    np.testing.assert_array_equal(response.counts, [[1, 0], [1, 2]])


def test_merge_keeps_warnings():
    response = bu.Response.from_labels(true=list("aabbcc"), predicted=list("abbxcc"))
    assert response.warnings
    assert response.merge({"ab": {"a", "b"}}).warnings == response.warnings
    assert response.reordered(list("cba")).warnings == response.warnings


def test_merge_pools_outcomes_in_another_spelling():
    response = counts(np.eye(3) + 1, classes=["p", "He", "Fe"], outcomes=["P", "HE", "FE"])
    np.testing.assert_array_equal(response.merge({"light": ["p", "He"]}).counts, [[6, 2], [2, 2]])


@pytest.mark.parametrize(
    ("groups", "message"),
    [
        (["a", "b"], "must be a mapping"),
        ({"x": "ab"}, "list of names"),
        ({"x": 1}, "list of names"),
        ({"x": []}, "no classes"),
        ({"x": [["a"]]}, "cannot be a name"),
        ({"x": ["a", "b"], "y": ["b"]}, "'b' is in two groups"),
    ],
)
def test_merge_refuses_unclear_groups(groups, message):
    with pytest.raises(bu.UnfoldError, match=message):
        counts(np.eye(3) + 1, classes=list("abc")).merge(groups)


ODD_VALUES = [
    *(None, True, "", "x\0", "x" * 5000, b"x", -1, 1e308, 1e-320, 10**400, np.nan, 1j, object(), np.array(1)),
    *([], {}, [[]], [[1], [1, 2]], [{}, {}], [b"\xff", b"a"], {"p": None}, [1e308] * 2, pd.DataFrame()),
    *(np.full((2, 2), 1e308), np.full((2, 2), 1e-320)),
]
SOUND = counts(C, classes=NAMES)
COSTS = {"weights": C, "rows": "true", "kind": "costs"}


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    ("call", "arguments"),
    [
        (bu.Response.from_counts, {"counts": C, "rows": "true", "classes": None, "variances": C}),
        (bu.Response.from_labels, {"true": NAMES, "predicted": NAMES, "weights": None, "outcomes": None}),
        (bu.Response.from_probabilities, {"q": np.eye(2), "rows": "true", "test_sizes": 10}),
        (SOUND.confusable, {"most": 1}),
        (SOUND.composition, {"shares": [1, 1]}),
        (SOUND.count, {"predictions": NAMES}),
        (SOUND.merge, {"groups": {}}),
        (bu.invert(SOUND, [340, 660]).before_selection, {"efficiency": 0.5, "error": 0}),
        (bu.dagostini, {"response": SOUND, "observed": [3, 6], "steps": 2, "start": None}),
        (bu.metrics, {"response": SOUND, "beta": 1, "level": 0.9, "composition": None}),
        (bu.rank_classifiers, {"responses": {"A": SOUND}, "events": None, **COSTS}),
        (bu.rank_predictions, {"true": NAMES, "predicted": {"A": NAMES}, **COSTS}),
        (bu.read_response, {"path": "absent.csv"}),
        (bu.read_observed, {"path": "absent.csv"}),
        (bu.load_posterior, {"path": "absent.nc"}),
    ],
    ids=lambda value: getattr(value, "__name__", ""),
)
def test_an_odd_argument_gives_a_result_or_a_clear_error(call, arguments):
    refused = 0
    for name in arguments:
        for value in ODD_VALUES:
            try:
                repr(call(**arguments | {name: value}))
            except bu.UnfoldError:
                refused += 1
    assert refused > len(arguments) * len(ODD_VALUES) / 2
