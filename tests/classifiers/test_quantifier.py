import pickle
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from references import SIGMAS
from scipy import sparse, special
from sklearn.base import BaseEstimator, ClassifierMixin, clone
from sklearn.dummy import DummyClassifier
from sklearn.exceptions import NotFittedError
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LogisticRegression, RidgeClassifier
from sklearn.model_selection import KFold, RepeatedStratifiedKFold
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import bayes_unfold as bu
from bayes_unfold.classifiers.soft_counts import SoftResponse

NAMES = np.array(["Fe", "He", "p"])
SEPARATION = 2.0


def items(sizes, seed):
    true = np.repeat(np.arange(len(sizes)), sizes)
    noise = np.random.default_rng(seed).normal(size=(len(true), len(sizes)))
    return SEPARATION * np.eye(len(sizes))[true] + noise, NAMES[true]


X, Y = items([200, 200, 200], 1)
NEW, _ = items([1400, 500, 100], 2)
TRUTH = np.array([0.7, 0.25, 0.05])


class LabelsOnly(ClassifierMixin, BaseEstimator):
    def fit(self, features, true):
        self.classes_ = np.unique(true)
        return self

    def predict(self, features):
        return NAMES[features.argmax(1)]


@pytest.fixture(scope="module")
def fitted():
    return bu.Quantifier(GaussianNB()).fit(X, Y)


def assert_near_truth(quantifier, estimate, new=NEW):
    errors = bu.invert(quantifier.response_, quantifier.count(new)).errors
    np.testing.assert_array_less(np.abs(estimate - TRUTH), SIGMAS * errors)


def test_a_shifted_composition_is_recovered(fitted):
    posterior = fitted.posterior(NEW, seed=1)
    assert posterior.classes == tuple(fitted.classes_) == ("Fe", "He", "p")
    assert posterior.observed.sum() == len(NEW) and posterior.response.sampled == "true"
    for estimate in (posterior.mean, fitted.predict(NEW)):
        np.testing.assert_array_less(np.abs(estimate - TRUTH), SIGMAS * posterior.sd)


def test_the_order_of_new_items_does_not_matter(fitted):
    np.testing.assert_allclose(fitted.predict(NEW[::-1]), fitted.predict(NEW))
    np.testing.assert_array_equal(fitted.count(NEW[::-1]), fitted.count(NEW))


def test_it_clones_pickles_and_takes_nested_parameters(fitted):
    for copy in (pickle.loads(pickle.dumps(fitted)), clone(fitted).fit(X, Y)):
        np.testing.assert_array_equal(copy.predict(NEW), fitted.predict(NEW))
    changed = clone(fitted).set_params(classifier__var_smoothing=0.5, cv=3)
    with pytest.raises(NotFittedError):
        changed.predict(NEW)
    assert [model.var_smoothing for model in changed.fit(X, Y).classifiers_] == [0.5] * 3
    assert not hasattr(fitted.classifier, "classes_")


def test_it_ends_a_pipeline_of_frames(fitted):
    frame, new = (pd.DataFrame(x, columns=list("abc"), index=np.arange(len(x))[::-1]) for x in (X, NEW))
    pipeline = make_pipeline(StandardScaler().set_output(transform="pandas"), bu.Quantifier(GaussianNB()))
    pipeline.fit(frame, pd.Series(Y, index=frame.index, dtype="category"))
    np.testing.assert_allclose(pipeline.predict(new), fitted.predict(NEW), atol=1e-3)  # naive Bayes ignores scale
    assert pipeline[-1].feature_names_in_.tolist() == ["a", "b", "c"]


def test_sparse_features_and_a_decision_function():
    quantifier = bu.Quantifier(RidgeClassifier(), cv=2).fit(sparse.coo_array(X), Y)
    assert len(quantifier.response_.outcomes) > 3
    assert_near_truth(quantifier, quantifier.predict(sparse.csr_array(NEW)))


@pytest.mark.parametrize("classifier", [RidgeClassifier(), LogisticRegression()])
def test_two_classes(classifier):
    features, true = items([300, 300], 3)
    new, _ = items([100, 900], 4)
    quantifier = bu.Quantifier(classifier, cv=2).fit(features, true == "Fe")
    error = bu.invert(quantifier.response_, quantifier.count(new)).errors[1]
    assert quantifier.predict(new)[1] == pytest.approx(0.1, abs=SIGMAS * error)


def test_hard_labels_give_the_inverse_of_the_confusion_matrix():
    quantifier = bu.Quantifier(LabelsOnly()).fit(X, Y)
    q = pd.crosstab(X.argmax(1), Y, normalize="columns").to_numpy()
    observed = np.bincount(NEW.argmax(1))
    np.testing.assert_array_equal(quantifier.count(NEW), observed)
    np.testing.assert_allclose(quantifier.predict(NEW), np.linalg.solve(q, observed / len(NEW)), atol=1e-9)


def test_new_items_meet_the_models_that_were_measured():
    """One neighbour is always right on its own training items, and better the more of them it has."""
    quantifier = bu.Quantifier(KNeighborsClassifier(1), cv=2).fit(X, Y)
    assert [model.n_samples_fit_ for model in quantifier.classifiers_] == [300, 300]
    by_model = [quantifier.response_.count(model.predict_proba(NEW)) for model in quantifier.classifiers_]
    np.testing.assert_allclose(quantifier.count(NEW), np.mean(by_model, 0), atol=1)
    assert_near_truth(quantifier, quantifier.predict(NEW))


def test_a_fitted_classifier_is_used_as_it_is():
    model = GaussianNB().fit(*items([30, 30, 30], 5))
    expected = bu.Response.from_scores(true=Y, scores=model.predict_proba(X))
    for quantifier in (bu.Quantifier(model, cv="prefit"), clone(bu.Quantifier(FrozenEstimator(model)))):
        np.testing.assert_array_equal(quantifier.fit(X, Y).response_.counts, expected.counts)
    with pytest.raises(bu.UnfoldError, match="knows the classes"):
        bu.Quantifier(model, cv="prefit").fit(X[:400], Y[:400])


def test_weights_reach_the_training_and_the_response():
    """Items with wrong labels and no weight must change nothing."""
    features, true = np.vstack([X, X]), np.append(Y, np.roll(Y, 200))
    weights = np.repeat([3.0, 0.0], 600)
    quantifier = bu.Quantifier(make_pipeline(StandardScaler(), GaussianNB())).fit(features, true, weights)
    np.testing.assert_allclose(quantifier.response_.test_sizes, 200)
    assert sum(model[-1].class_count_.sum() for model in quantifier.classifiers_) == 4 * weights.sum()
    assert_near_truth(quantifier, quantifier.predict(NEW))
    with pytest.warns(UserWarning, match="takes no sample_weight"):
        quantifier = bu.Quantifier(LabelsOnly()).fit(features, true, weights)
    np.testing.assert_allclose(quantifier.predict(NEW), bu.Quantifier(LabelsOnly()).fit(X, Y).predict(NEW))


def test_a_class_with_no_weight_is_refused():
    with pytest.raises(bu.UnfoldError, match="class 'p' with no weight"):
        bu.Quantifier(GaussianNB()).fit(X, Y, sample_weight=Y != "p")


def test_copies_of_an_item_stay_in_one_fold():
    groups = np.tile(np.arange(0, 600, 5), 2)
    quantifier = bu.Quantifier(KNeighborsClassifier(1), cv=2).fit(X[groups], Y[groups], groups=groups)
    assert not (quantifier.response_.counts % 2).any() and np.trace(quantifier.response_.counts) < len(groups)


def test_a_classifier_that_knows_nothing_gives_no_number():
    with pytest.raises(bu.SingularResponseError, match="cannot tell"):
        bu.Quantifier(DummyClassifier()).fit(X, Y).predict(NEW)


@pytest.mark.parametrize(
    ("options", "true", "message"),
    [
        ({"cv": RepeatedStratifiedKFold(n_repeats=2)}, Y, "more than once"),
        ({"cv": KFold(3)}, Y, "no item of class 'Fe' in the training"),
        ({"cv": [(np.arange(600), np.arange(600))]}, Y, "also trains on"),
        ({"cv": 201}, Y, "has 200"),
        ({"cv": 0.3}, Y, "cv must be"),
        ({"cv": "all"}, Y, "cv must be"),
        ({"cv": "prefit"}, Y, "needs a fitted classifier"),
        ({"classifier": GaussianNB}, Y, "must be an estimator"),
        ({"classifier": LabelsOnly(), "bins": 5}, Y, "only labels"),
        ({}, Y[1:], "one entry for each item"),
        ({}, X[:, 0], "one class for each item"),
        ({}, ["p"] * 600, "at least two classes"),
        ({}, [*Y[1:].tolist(), np.nan], "missing"),
    ],
)
def test_bad_input_is_refused(options, true, message):
    with pytest.raises(bu.UnfoldError, match=message):
        bu.Quantifier(**{"classifier": GaussianNB()} | options).fit(X, true)


def test_distorted_probabilities_give_an_unbiased_estimate_that_beats_hard_labels():
    def rows(sizes, seed):
        return special.softmax(items(sizes, seed)[0] * [6, 1, 3] + [2, 0, -1], axis=1)

    true, toys, soft, hard = np.repeat([0, 1, 2], 150), 40, [], []
    for toy in range(toys):
        test, data = rows([150] * 3, [6, toy]), rows([420, 150, 30], [7, toy])
        soft.append(SoftResponse.of(test, true, None, tuple(NAMES)).estimate(data, np.ones(600)) - TRUTH)
        q = np.eye(3)[test.argmax(1)].reshape(3, 150, 3).mean(1).T
        hard.append(np.linalg.solve(q, np.eye(3)[data.argmax(1)].mean(0)) - TRUTH)
    np.testing.assert_array_less(np.abs(np.mean(soft, 0)), SIGMAS * np.std(soft, 0) / np.sqrt(toys))
    assert np.abs(soft).mean() < np.abs(hard).mean()


def test_scikit_learn_is_optional():
    code = """
import sys
sys.modules["sklearn"] = None  # any import of it now fails
import bayes_unfold as bu
named = bu.Quantifier
try:
    named(None)
except bu.UnfoldError as error:
    print(error)
"""
    assert "pip install '.[sklearn]'" in subprocess.check_output([sys.executable, "-c", code], text=True)
