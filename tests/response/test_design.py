"""How a test set was sampled: declaring it, keeping it, and being asked for it."""

import math

import numpy as np
import pandas as pd
import pytest

import bayes_unfold as bu

AUDIT = [[450, 50], [25, 475]]
OLOFSSON = [[66, 0, 5, 4], [0, 55, 8, 12], [1, 0, 153, 11], [2, 1, 9, 313]]


def events_of(counts):
    predicted, true = np.indices(np.shape(counts)).reshape(2, -1).repeat(np.ravel(counts), axis=1)
    return {"true": true, "predicted": predicted}


@pytest.mark.parametrize("counts", [AUDIT, OLOFSSON, [[90, 10], [200, 800]], [[45, 5], [3, 47]]])
def test_chosen_predicted_totals_need_a_declared_design(counts, write):
    events = events_of(counts)
    as_events = write(pd.DataFrame(events).to_csv(index=False), "events.csv")
    as_matrix = write("\n".join(",".join(map(str, row)) for row in counts))
    ways = [
        lambda **design: bu.Response.from_counts(counts, "predicted", **design),
        lambda **design: bu.Response.from_labels(**events, **design),
        lambda **design: bu.read_response(as_events, **design),
        lambda **design: bu.read_response(as_matrix, "predicted", **design),
    ]
    for build in ways:
        with pytest.raises(bu.UnfoldError, match=r"how was this test set sampled.*swapped"):
            build()
        for sampled in ("true", "predicted", "random"):
            response = build(sampled=sampled)
            assert (response.sampled, response.counts.tolist()) == (sampled, counts)


@pytest.mark.parametrize("classes", [2, 3, 4, 8])
def test_honest_simulations_are_seldom_asked(classes):
    rng, toys, asked = np.random.default_rng(classes), 500, 0
    for _ in range(toys):
        q = rng.dirichlet(np.ones(classes), classes) + 2 * np.eye(classes)
        totals = rng.integers(10, 10 ** rng.integers(2, 5), classes)
        try:
            bu.Response.from_counts(rng.multinomial(totals, q / 3), "true")
        except bu.UnfoldError:
            asked += 1
    assert asked < toys / 100


@pytest.mark.parametrize(
    "counts",
    [
        [[30, 30], [70, 70]],
        [[90, 200], [10, 800]],
        [[500, 0], [500, 2000]],
        [[103, 2], [19, 399]],
        [[2, 0, 1], [0, 0, 0], [0, 1, 2]],
        [[1499, 27267], [15, 6970]],
        [[100, 0], [0, 300]],
    ],
)
def test_usual_test_sets_need_no_declaration(counts):
    assert bu.Response.from_counts(counts, "predicted").sampled == "true"


def test_responses_that_we_derive_are_never_asked_about():
    three = bu.Response.from_counts([[201, 22, 26], [24, 203, 24], [12, 13, 475]], "predicted")
    assert three.merge({"light": [0, 1]}).counts.tolist() == AUDIT
    scores = np.arange(1000.0)
    assert bu.Response.from_scores(true=scores > 333, scores=scores, bins=[500]).counts.sum(1).tolist() == [500, 500]


def test_regrouping_keeps_the_design_and_the_strata():
    audit = bu.Response.from_counts(OLOFSSON, "predicted", sampled="predicted", among_observed=True)
    merged = audit.merge({"change": [0, 1]}).reordered(classes=[3, 2, "change"])
    assert (merged.sampled, merged.among_observed) == ("predicted", True)
    observed = [200_000, 150_000, 3_200_000, 6_450_000]
    apart = bu.invert(audit, observed).fractions
    assert bu.invert(merged, observed).fractions == pytest.approx([apart[3], apart[2], apart[0] + apart[1]])
    with pytest.raises(bu.MethodError, match=r"this method needs .* by predicted outcome.* invert and unfold"):
        merged.require_sampled_by_class("this method")
    with pytest.raises(bu.MethodError, match="does not give each class's rates"):
        _ = audit.matrix


def test_a_class_that_a_random_sample_misses_is_kept(write):
    events = {"true": list("aaab"), "predicted": list("acab")}
    path = write(pd.DataFrame(events).to_csv(index=False))
    for response in (bu.Response.from_labels(**events, sampled="random"), bu.read_response(path, sampled="random")):
        assert (response.classes, response.test_sizes.tolist()) == (("a", "b", "c"), [3, 1, 0])
        with pytest.raises(bu.UnfoldError, match=r"'d' is unknown.*row and a column of zeros"):
            bu.unfold(response, {"a": 50, "d": 3})


@pytest.mark.parametrize(
    ("design", "message"),
    [
        ({"sampled": "randm"}, "sampled cannot be"),
        ({"sampled": True}, "sampled cannot be"),
        ({"sampled": "true", "among_observed": True}, "among_observed"),
        ({"sampled": "random", "among_observed": "no"}, "True or False"),
    ],
)
def test_a_bad_design_is_refused(design, message):
    with pytest.raises(bu.UnfoldError, match=message):
        bu.Response.from_counts(AUDIT, "predicted", **design)


@pytest.mark.parametrize("transform", [lambda s: s, np.log, lambda s: np.round(4 * s), lambda s: np.c_[1 - s, s]])
def test_a_random_samples_bins_ignore_its_labels(transform):
    rng = np.random.default_rng(1)
    probabilities = rng.beta(0.5, 2, 200)
    first, second = (
        bu.Response.from_scores(true=rng.random(200) < probabilities, scores=transform(probabilities), sampled="random")
        for _ in range(2)
    )
    assert first.outcomes == second.outcomes
    assert 3 <= len(first.outcomes) <= 6
    assert first.counts.sum(1).min() >= 7


def test_an_audit_of_scores_needs_its_own_cuts():
    events = {"true": [0, 0, 1, 1], "scores": [0.1, 0.6, 0.7, 0.9], "sampled": "predicted"}
    assert bu.Response.from_scores(**events, bins=[0.5]).counts.tolist() == [[1, 0], [1, 2]]
    for bins in (None, 2):
        with pytest.raises(bu.UnfoldError, match="every cut"):
            bu.Response.from_scores(**events, bins=bins)


def test_sensitivity_and_specificity_give_the_santa_clara_counts():
    response = bu.Response.from_sensitivity(sensitivity=103 / 122, specificity=399 / 401, positives=122, negatives=401)
    assert response.classes == ("positive", "negative")
    np.testing.assert_allclose(response.counts, [[103, 2], [19, 399]])
    exact = bu.Response.from_sensitivity(sensitivity=0.8, specificity=0.9, positives=math.inf, negatives=10)
    assert exact.exact.tolist() == [True, False]
    with pytest.raises(bu.UnfoldError, match="sensitivity"):
        bu.Response.from_sensitivity(sensitivity=85, specificity=99, positives=122, negatives=401)


def test_dirichlet_parameters_are_drawn_as_given(write):
    parameters = np.array([[7.5, 2.25], [0.6, 3.75]])
    path = write("true,a,b\na,7.5,2.25\nb,0.6,3.75\n")
    totals = parameters.sum(1)
    for response in (bu.Response.from_dirichlet(parameters, "true"), bu.read_response(path, "true", dirichlet=True)):
        draws = response.cells.draw_matrices(np.random.default_rng(1), 0.0, 1, 40_000)[:, 0]
        mean = parameters[:, 0] / totals
        assert draws.mean(0) == pytest.approx(mean, abs=0.004)
        assert draws.var(0) == pytest.approx(mean * (1 - mean) / (totals + 1), rel=0.06)
    with pytest.raises(bu.UnfoldError, match="look like rates"):
        bu.Response.from_dirichlet([[0.8, 0.2], [0.1, 0.9]], "true")
