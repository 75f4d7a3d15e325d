"""Outcomes from whole rows of probabilities."""

from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from references import SIGMAS
from scipy import special
from scipy.spatial.distance import cdist

import bayes_unfold as bu
from bayes_unfold._support.checks import MAX_POSTERIOR_CELLS
from bayes_unfold.response import binning, clusters, thinning

STORED = Path(__file__).parent.parent / "stored"


def labelled(classes, per_class, rng, separation=2.0):
    """Normal classes with their exact probabilities."""
    true = np.repeat(np.arange(classes), per_class)
    features = separation * np.eye(classes)[true] + rng.normal(size=(len(true), classes))
    return {"true": true, "scores": special.softmax(separation * features, axis=1)}


def test_a_row_goes_to_the_nearest_centre_in_hellinger_distance():
    rng = np.random.default_rng(1)
    rule = bu.Response.from_scores(**labelled(4, 200, rng)).bins
    rows = rng.dirichlet(np.full(4, 0.3), 9000)
    np.testing.assert_array_equal(rule.assign(rows), cdist(np.sqrt(rows), rule.centres).argmin(1))


def test_clusters_use_more_than_the_highest_probability():
    """Class 0 is always the most probable, and equally so. Only the other columns tell the classes apart."""
    rng = np.random.default_rng(2)
    true = np.repeat([0, 1, 2], 300)
    second = 0.4 * special.expit(rng.normal(3.0 * (true - 1)))
    response = bu.Response.from_scores(true=true, scores=np.column_stack([np.full(900, 0.6), second, 0.4 - second]))
    overlap_of_normals = 2 * special.ndtr(-1.5)
    assert response.confusable()[0][2] < overlap_of_normals + SIGMAS * np.sqrt(overlap_of_normals / 300)


@settings(max_examples=15)
@given(st.integers(0, 10**6), st.integers(3, 6), st.sampled_from([1, 15]), st.booleans())
def test_order_and_the_scale_of_weights_do_not_matter(seed, classes, decimals, weighted):
    rng = np.random.default_rng(seed)
    test = labelled(classes, 120, rng)
    test["scores"] = test["scores"].round(decimals)  # one decimal makes many ties
    test["weights"] = rng.uniform(0.5, 1, len(test["true"])) if weighted else np.ones(len(test["true"]))
    order = rng.permutation(len(test["true"]))
    shuffled = {name: values[order] for name, values in test.items()}
    shuffled["weights"] *= 1e30
    first, second = bu.Response.from_scores(**test), bu.Response.from_scores(**shuffled)
    assert len(first.outcomes) > classes and first.counts.any(1).all()
    np.testing.assert_allclose(first.matrix, second.matrix)


def test_a_large_test_set_is_thinned_by_weight_in_any_order():
    rng = np.random.default_rng(3)
    true, rows = labelled(3, [40_000, 10_000, 50], rng).values()
    shares = thinning.shares_of_class(rows[:, 0] + 0.1, true)
    order = rng.permutation(len(true))
    sample, again = thinning.thinned(rows, true, shares), thinning.thinned(rows[order], true[order], shares[order])
    np.testing.assert_array_equal(sample.rows, again.rows)
    np.testing.assert_allclose(np.bincount(sample.classes, sample.weights), 1, atol=3 / thinning.MOST_ROWS)
    random_error = np.sqrt(0.25 / thinning.MOST_ROWS)
    np.testing.assert_allclose(sample.weights @ sample.rows / 3, shares @ rows / 3, atol=SIGMAS * random_error)


def test_events_of_weight_zero_shape_nothing():
    test = labelled(3, 300, np.random.default_rng(4))
    kept = np.arange(900) % 2 == 0
    weighted = bu.Response.from_scores(**test, weights=kept)
    without = bu.Response.from_scores(**{name: values[kept] for name, values in test.items()})
    np.testing.assert_array_equal(weighted.counts, without.counts)


def test_too_few_events_for_more_than_hard_labels_are_noted():
    rng = np.random.default_rng(5)
    test = labelled(10, 20, rng)
    few = bu.Response.from_scores(**test)
    hard = bu.Response.from_labels(true=test["true"], predicted=test["scores"].argmax(1))
    np.testing.assert_array_equal(few.counts, hard.counts)
    assert "count as 200, and finer outcomes need 275" in " ".join(str(few).split())
    enough = bu.Response.from_scores(**labelled(10, 50, rng))
    assert len(enough.outcomes) == 20 and "hard labels" not in str(enough)


def test_rows_that_are_hard_labels_are_noted_without_blaming_the_test_set():
    true = np.arange(900) % 3
    text = " ".join(str(bu.Response.from_scores(true=true, scores=np.eye(3)[true])).split())
    assert "add nothing to hard labels" in text and "too few" not in text


@given(st.floats(1, 1e9), st.integers(3, 2000))
def test_the_posterior_can_hold_the_automatic_clusters(events, classes):
    assert clusters.automatic_number(events, classes) * classes <= MAX_POSTERIOR_CELLS


def test_a_number_of_clusters_can_be_asked_for():
    assert len(bu.Response.from_scores(**labelled(3, 40, np.random.default_rng(6)), bins=12).outcomes) == 12


def test_other_rows_of_scores_are_binned_and_never_mixed_up_with_probabilities():
    test = labelled(3, 300, np.random.default_rng(7))
    logarithms = np.log(test["scores"])
    assert isinstance(bu.Response.from_scores(true=test["true"], scores=logarithms).bins, binning.ScoreBins)
    response = bu.Response.from_scores(**test)
    with pytest.raises(bu.UnfoldError, match="were probabilities"):
        response.count(logarithms)
    with pytest.raises(bu.UnfoldError, match="3 per event"):
        response.count(test["scores"][:, 0])


def test_stored_bins_of_probabilities_keep_their_meaning():
    rule = binning.decode_rule({"edges": [[0.6], [], [0.5, 0.9]], "columns": 3})
    rows = np.array([[0.5, 0.3, 0.2], [0.6, 0.2, 0.2], [0.1, 0.8, 0.1], [0.3, 0.3, 0.4], [0, 0.05, 0.95]])
    assert rule.assign(rows).tolist() == [0, 1, 2, 3, 5]


def test_clusters_survive_saving(tmp_path):
    stored = bu.load_posterior(STORED / "posterior_format_3_clusters.nc")
    bu.save_posterior(stored, tmp_path / "again.nc")
    rows = [[0.9, 0.05, 0.05], [0.9, 0.1, 0.0], [0.4, 0.35, 0.25], [0.0, 0.0, 1.0]]
    for posterior in (stored, bu.load_posterior(tmp_path / "again.nc")):
        assert posterior.response.count(rows).tolist() == [2, 1, 0, 0, 1, 0]
        assert posterior.response.bins.names == posterior.response.outcomes
