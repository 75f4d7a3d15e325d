import json
import math
import tomllib

import numpy as np
import pandas as pd
import pytest

import bayes_unfold as bu
from bayes_unfold.analysis import designs

QUICK = {"format": 1, "seed": 1, "validation": {"toys": 0}}
AUDIT = {"rows": "predicted", "counts": [[450, 50], [25, 475]]}
HONEST = {"rows": "predicted", "counts": [[811, 97], [203, 921]]}
DATA = {"data": {"counts": [200_000, 800_000]}}
LABELS = pd.DataFrame({"t": list("abab"), "p": list("aabb"), "n": [450, 50, 25, 475]})
OF_EVENTS = {"events": LABELS, "true": "t", "predicted": "p", "count": "n"}
SURVEY = pd.DataFrame({"p": list("aabbb"), "w": [40, 10, 70, 5, np.nan]}).loc[[0, 1, 2, 3] * 60 + [4]]
WEIGHTED = {"classes": ["a", "b"], "response": HONEST, "data": {"events": SURVEY, "predicted": "p", "weight": "w"}}


def only(result):
    return result.each_solved[0]


def test_the_land_cover_audit_gives_the_published_area_and_states_its_design(root, tmp_path):
    settings = tomllib.loads((root / "models" / "land_cover.toml").read_text()) | {"validation": {"toys": 5}}
    result = bu.run_analysis(settings, tmp_path / "out", workers=1)
    found = only(result)
    assert 900_000 * found.comparison.inverse.fractions[0] == pytest.approx(21_158, abs=1)
    assert 900_000 * 1.96 * found.comparison.inverse.errors[0] == pytest.approx(6_158, abs=1)
    assert found.metrics["recall"].value == pytest.approx(0.75, abs=0.005)
    assert result.validations["all"].setup.model.response.sampled == "predicted"

    out = tmp_path / "out"
    assert "sampled by predicted outcome" in " ".join(str(result).split())
    page = (out / "report.html").read_text()
    assert "sampled by predicted outcome" in page
    assert "the coverage if an empty cell" in page and "Do not trust" not in page
    assert json.loads((out / "results.json").read_text())["provenance"]["sampled"] == "predicted"
    assert set(pd.read_csv(out / "tables" / "composition.csv").sampled) == {"predicted"}
    assert '"sampled": "predicted"' in (out / "tables" / "composition.tex").read_text()
    assert bu.load_posterior(out / "draws" / "bin1_model1.nc").response.sampled == "predicted"


@pytest.mark.parametrize("design", [{"sampled": "predicted"}, {"sampled": "random", "among_observed": False}])
@pytest.mark.parametrize("kind", ["counts", "file", "events"])
def test_every_source_follows_the_design_as_python_does(kind, design, tmp_path):
    (tmp_path / "audit.csv").write_text("predicted\\true,a,b\na,450,50\nb,25,475\n")
    source = {"counts": AUDIT, "file": {"file": tmp_path / "audit.csv"}, "events": OF_EVENTS}[kind]
    found = only(bu.run_analysis(QUICK | DATA | {"response": source | design}))
    expected = bu.compare(bu.Response.from_counts(**AUDIT, **design), [200_000, 800_000], seed=1)
    np.testing.assert_array_equal(found.posterior.draws, expected.posterior.draws)


def test_a_class_that_no_label_has_is_kept():
    labels = pd.DataFrame({"t": list("aabb"), "p": list("acbc"), "n": [31, 4, 47, 3]})
    response = OF_EVENTS | {"events": labels, "sampled": "random"}
    result = bu.run_analysis(QUICK | {"response": response, "data": {"counts": {"a": 310, "b": 470, "c": 70}}})
    assert [(row.quantity, row.established) for row in result.composition()] == [("a", True), ("b", True), ("c", False)]


def test_the_scores_of_a_random_sample_are_binned_as_in_python():
    rng = np.random.default_rng(1)
    scores = rng.random(3000).round(2)
    frame = pd.DataFrame({"s": scores, "t": (rng.random(3000) < scores).astype(int)})
    response = {"events": frame[:200], "true": "t", "score": "s", "sampled": "random"}
    found = only(bu.run_analysis(QUICK | {"response": response, "data": {"events": frame, "score": "s"}}))
    expected = bu.Response.from_scores(true=frame.t[:200], scores=frame.s[:200], sampled="random")
    np.testing.assert_array_equal(found.response.counts, expected.counts)
    np.testing.assert_array_equal(found.observed, expected.count(frame.s))


@pytest.mark.parametrize("source", [AUDIT, OF_EVENTS])
def test_an_undeclared_audit_is_asked_about(source):
    with pytest.raises(bu.UnfoldError, match=r"response\[0\].sampled is needed: how was this test set sampled"):
        bu.run_analysis(QUICK | DATA | {"response": source})
    assert only(bu.run_analysis(QUICK | DATA | {"response": source | {"sampled": "true"}})).posterior


def test_a_response_is_judged_by_all_its_bins_together():
    binned = QUICK | {"energy": {"edges": [1, 2, 3], "log10": True}, "data": {"counts": [[300, 700]] * 2}}
    result = bu.run_analysis(binned | {"response": AUDIT | {"counts": [AUDIT["counts"], HONEST["counts"]]}})
    assert len(result.composition()) == 4
    with pytest.raises(bu.UnfoldError, match="how was this test set sampled"):
        bu.run_analysis(binned | {"response": AUDIT | {"counts": [AUDIT["counts"]] * 2}})


def test_many_honest_models_are_seldom_refused_and_a_later_audit_gets_a_remark():
    rng, refused, analyses = np.random.default_rng(1), 0, 1000
    for _ in range(analyses):
        sizes = rng.multinomial(1000, [0.5, 0.5])  # a round grand total is the hardest case
        right = rng.binomial(sizes, rng.uniform(0.6, 0.95, 2), (5, 2))
        models = {str(i): np.array([[a, sizes[1] - b], [sizes[0] - a, b]]) for i, (a, b) in enumerate(right)}
        try:
            list(designs.ask_if_in_doubt(models))
        except bu.UnfoldError:
            refused += 1
    assert refused < 0.01 * analyses + 3 * math.sqrt(0.01 * analyses)
    result = bu.run_analysis(QUICK | DATA | {"response": [HONEST, AUDIT | {"name": "B"}]})
    assert any("response[1] look chosen" in note for note in result.notes())


def test_models_of_different_designs_each_state_theirs():
    result = bu.run_analysis(QUICK | DATA | {"response": [HONEST, AUDIT | {"name": "B", "sampled": "predicted"}]})
    assert result.provenance["sampled"] == "simulation: true; B: predicted"
    assert "B: The test set is taken as sampled by predicted outcome." in result.notes()


SCORED = {"events": "x.csv", "score": "s"}


@pytest.mark.parametrize(
    ("more", "message"),
    [
        ({"limit": {"signal": 0}}, "bayes-unfold limit --sampled predicted"),
        ({"costs": {"weights": [[0, 1], [1, 0]], "rows": "true", "kind": "costs"}}, "expected_weight"),
        ({"posterior": {"prior": 1}}, "response_prior"),
        ({"posterior": {"engine": "pymc"}}, "draws are direct"),
        ({"groups": {}}, r"\[groups\] needs a test set sampled by true class"),
        ({"data": None, "metrics": {}}, r"\[metrics\] needs \[data\]"),
        ({"data": WEIGHTED["data"]}, "data.weight needs a test set sampled by true class"),
        ({"spectra": {"exposure": 1}, "energy": {"edges": [1, 2], "log10": True}}, "spectra need a simulation"),
        ({"data": SCORED, "response": SCORED | {"true": "t", "sampled": "predicted"}}, "a cut or edges"),
        ({"response": AUDIT | {"among_observed": True}}, "among_observed needs sampled"),
        ({"response": AUDIT | {"sampled": "random", "test_size": 5}}, "contradicts"),
    ],
)
def test_what_cannot_serve_an_audit_is_refused(more, message):
    with pytest.raises(bu.UnfoldError, match=message):
        bu.run_analysis(QUICK | DATA | {"response": AUDIT | {"sampled": "predicted"}} | more)


def test_weighted_data_give_what_python_gives(tmp_path):
    result = bu.run_analysis({"format": 1, "seed": 1, "metrics": {}} | WEIGHTED, tmp_path / "out")
    response, complete = bu.Response.from_counts(**HONEST, classes=["a", "b"]), SURVEY.dropna()
    expected = bu.compare(response, bu.weighted_counts(response, complete.p, complete.w), seed=1)
    np.testing.assert_allclose(only(result).posterior.draws, expected.posterior.draws)
    notes = " ".join(result.notes())
    assert "1 rows left out (no finite w)" in notes and "No toys were run" in notes and "weighted" in notes
    assert (tmp_path / "out" / "draws" / "bin1_model1.nc").exists()


@pytest.mark.parametrize(
    ("more", "message"),
    [
        ({"limit": {"signal": "a"}}, "needs counted events"),
        ({"posterior": {"prior": 1}}, "build_model"),
        ({"validation": {"toys": 5}}, "cannot redraw weighted data"),
        ({"data": WEIGHTED["data"] | {"events": SURVEY.replace(5, -5)}}, "negative weight"),
        ({"data": WEIGHTED["data"] | {"events": SURVEY.assign(w=0.0)}}, "weight zero"),
    ],
)
def test_what_cannot_serve_weighted_data_is_refused(more, message):
    with pytest.raises(bu.UnfoldError, match=message):
        bu.run_analysis(QUICK | WEIGHTED | more)


def test_a_sensitivity_belongs_to_the_class_that_is_named_positive():
    rates = {"sensitivity": 0.75, "specificity": 0.9, "positives": 120, "negatives": math.inf}
    settings = QUICK | DATA | {"classes": ["well", "ill"], "response": rates}
    with pytest.raises(bu.UnfoldError, match="positive is missing"):
        bu.run_analysis(settings)
    response = only(bu.run_analysis(settings | {"response": rates | {"positive": "ill"}})).response
    np.testing.assert_allclose(response.matrix, [[0.9, 0.25], [0.1, 0.75]])
    assert response.test_sizes.tolist() == [math.inf, pytest.approx(120)]
