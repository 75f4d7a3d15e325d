"""The same information gives the same analysis, however it is laid out."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import bayes_unfold as bu
from bayes_unfold.analysis.inputs import gather
from bayes_unfold.analysis.run import parse
from bayes_unfold.analysis.sources import Sources
from bayes_unfold.io import event_formats, score_histogram

QUICK = {"format": 1, "seed": 1, "validation": {"toys": 0}}
MATRIX = {"rows": "predicted", "counts": [[800, 100], [200, 900]]}
CELLS = pd.DataFrame({"true": list("aabb"), "predicted": list("abab"), "count": [800, 200, 100, 900]})
LABELLED = {"true": "true", "predicted": "predicted", "count": "count", "weight": "weight"}
SCORED = {"true": "true", "score": "score"}
STAY_FIRST = ["stay", "churn"]
CHURN_FIRST = "predicted\\true,churn,stay\nchurn,500,200\nstay,0,300\n"


def inputs_of(tmp_path=None, **keys):
    return gather(parse(QUICK | {"metrics": {}} | keys), Sources(tmp_path))


def response_of(events, tmp_path, **columns):
    return inputs_of(tmp_path, response={"events": events, **columns}).response("simulation", 0)


@pytest.mark.parametrize("scale", [1e160, 1e-200, 1e308, 1e-315, 1e99, 1e-99])
def test_the_scale_of_weights_does_not_matter(scale, tmp_path):
    CELLS.assign(weight=scale).to_csv(tmp_path / "test.csv", index=False)
    analysis = QUICK | {"response": {"events": tmp_path / "test.csv", **LABELLED}, "data": {"counts": [3100, 6900]}}
    found = bu.run_analysis(analysis).solved["simulation"][0]
    for response in (found.response, bu.read_response(tmp_path / "test.csv")):
        np.testing.assert_allclose(response.effective_counts, MATRIX["counts"])
        np.testing.assert_allclose(response.matrix, [[0.8, 0.1], [0.2, 0.9]])
    assert found.comparison.inverse.errors[0] == pytest.approx(np.hypot(0.00661, 0.01093), rel=1e-3)


@pytest.mark.parametrize("scale", [1, 1e160, 1e-200, 5e99])
def test_files_keep_their_relative_weights(scale, tmp_path):
    CELLS.assign(weight=scale).to_csv(tmp_path / "1.csv")
    CELLS.assign(weight=3 * scale, count=100).to_parquet(tmp_path / "2.parquet")
    response = response_of(["1.csv", "2.parquet"], tmp_path, **LABELLED)
    counts = np.array(MATRIX["counts"])
    np.testing.assert_allclose(response.effective_counts, (counts + 300) ** 2 / (counts + 900))


def test_weights_too_far_apart_to_square(tmp_path):
    with pytest.raises(bu.UnfoldError, match=r"weights of class 'b', at most 1e-200, are too small"):
        response_of(CELLS.assign(weight=[1e160, 1e160, 1e-200, 1e-200]), tmp_path, **LABELLED)
    response = response_of(CELLS.assign(weight=[1, 1e-200, 1, 1]), tmp_path, **LABELLED)
    np.testing.assert_allclose(response.effective_counts, [[800, 100], [0, 900]])


@pytest.mark.parametrize("declared", [("classes", "outcomes"), ("classes",), ("outcomes",)])
@pytest.mark.parametrize("data", ["in place", "file"])
def test_unnamed_counts_follow_the_declared_order(declared, data, write):
    source = {"counts": [400, 600]} if data == "in place" else {"file": write("400\n600\n", "counts.txt")}
    analysis = QUICK | dict.fromkeys(declared, STAY_FIRST) | {"data": source}
    analysis |= {"response": {"file": write(CHURN_FIRST)}, "selection": {"efficiency": [[0.5, 1]]}}
    found = bu.run_analysis(analysis).solved["simulation"][0]
    assert found.response.classes == found.response.outcomes == ("stay", "churn")
    assert found.comparison.inverse.fractions[0] == pytest.approx(0.4 / 0.6)
    assert found.posterior.mean[0] == pytest.approx(0.8, abs=0.01)


@pytest.mark.parametrize("kind", ["file", "counts"])
def test_costs_follow_the_declared_order(kind, write):
    path = write(CHURN_FIRST)
    source = {"file": path} if kind == "file" else {"counts": pd.read_csv(path, index_col=0), "rows": "predicted"}
    costs = {"kind": "gains", "rows": "predicted", "weights": [[0, 0], [-1, 99]]}
    result = bu.run_analysis(QUICK | {"classes": ["stay", "churn"], "response": source, "costs": costs})
    assert result.rankings["all"].totals["simulation"].value == pytest.approx(49_300)


@pytest.mark.parametrize("test_size", [[50, 7000], {"churn": 7000, "stay": 50}])
@pytest.mark.parametrize("text", ["predicted\\true,churn,stay\nchurn,0.9,0.4\nstay,0.1,0.6\n", "0.6,0.1\n0.4,0.9\n"])
def test_test_sizes_follow_the_declared_order(test_size, text, write, tmp_path):
    source = {"file": write(text), "rows": "predicted", "test_size": test_size}
    response = inputs_of(tmp_path, classes=["stay", "churn"], response=source).response("simulation", 0)
    np.testing.assert_allclose(response.counts, [[30, 700], [20, 6300]])


def test_with_no_order_declared_every_model_takes_the_firsts(write):
    stay_first = write("predicted\\true,stay,churn\nstay,300,0\nchurn,200,500\n", "other.csv")
    models = [{"name": "A", "file": stay_first}, {"name": "B", "file": write(CHURN_FIRST)}]
    result = bu.run_analysis(QUICK | {"response": models, "data": {"counts": [400, 600]}})
    for (found,) in result.solved.values():
        assert dict(zip(found.response.outcomes, found.observed, strict=True)) == {"stay": 400, "churn": 600}


def scored(size, decimals, seed=1):
    rng = np.random.default_rng(seed)
    true = rng.integers(2, size=size)
    return pl.DataFrame({"true": true, "score": rng.normal(2 * true).round(decimals)})


def counted(events):
    return events.group_by(events.columns).len("count")


def test_counted_rows_get_the_same_automatic_bins(tmp_path):
    events = scored(40_000, 1)
    expected = bu.Response.from_scores(true=events["true"], scores=events["score"].to_numpy())
    assert len(expected.outcomes) == 20
    for response in (
        response_of(events, tmp_path, **SCORED),
        response_of(counted(events), tmp_path, count="count", **SCORED),
    ):
        assert response.outcomes == expected.outcomes
        np.testing.assert_array_equal(response.counts, expected.counts)


@settings(max_examples=10)
@given(st.integers(0, 2**32), st.integers(1, 4), st.sampled_from([1.0, 1e160, 1e-200]))
def test_bins_from_a_thinned_table_depend_only_on_its_events(tmp_path_factory, seed, decimals, scale):
    folder = tmp_path_factory.getbasetemp()
    events = scored(5000, decimals, seed).with_columns(weight=1 + pl.col("score").abs().floor())
    rows = counted(events).sort("score", descending=True).with_columns(pl.col("weight") * scale)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(score_histogram, "MOST_CELLS", 400)
        patch.setattr(event_formats, "BATCH_ROWS", 700)
        patch.setattr(score_histogram, "_ROWS_AT_ONCE", 1000)
        one_a_row = response_of(events, folder, weight="weight", **SCORED)
        split = response_of([rows[:20], rows[20:]], folder, weight="weight", count="count", **SCORED)
    np.testing.assert_array_equal(one_a_row.bins.edges, split.bins.edges)
    if decimals > 1:  # 200 random cells a class place each edge within a few percent of the events
        shares = one_a_row.matrix.mean(1)
        np.testing.assert_allclose(shares, 1 / len(shares), atol=0.04)


def test_automatic_bins_pass_over_events_without_a_usable_weight(tmp_path):
    events = scored(3000, 2).with_columns(weight=1.0)
    expected = response_of(events, tmp_path, weight="weight", **SCORED)
    weightless = pl.concat([events, scored(50, 3).with_columns(true=pl.lit(2, pl.Int64), weight=0.0)])
    arrays = {"true": weightless["true"], "scores": weightless["score"].to_numpy(), "weights": weightless["weight"]}
    assert bu.Response.from_scores(**arrays, classes=[0, 1]).outcomes == expected.outcomes
    with pytest.raises(bu.UnfoldError, match="no events of class '2'"):
        response_of(weightless, tmp_path, weight="weight", **SCORED)
    with pytest.raises(bu.UnfoldError, match="every weight is zero"):
        bu.Response.from_scores(**arrays | {"weights": np.zeros(3050)})
    with pytest.raises(bu.UnfoldError, match="not a finite number"):
        bu.Response.from_scores(**arrays | {"weights": np.full(3050, np.inf)})

    infinite = pl.concat([events, events[:1].with_columns(weight=np.inf)])
    inputs = inputs_of(tmp_path, response={"events": infinite, "weight": "weight", **SCORED})
    np.testing.assert_array_equal(inputs.response("simulation", 0).counts, expected.counts)
    assert "Response simulation: 1 rows left out (no finite weight)." in inputs.remarks


@pytest.mark.parametrize(("classes", "has_mass"), [(["P", "N"], False), (["p", "Fe"], True)])
def test_only_elements_get_a_mean_mass(classes, has_mass):
    result = bu.run_analysis(QUICK | {"classes": classes, "response": MATRIX, "data": {"counts": [3100, 6900]}})
    assert ("mean_log_mass" in result.named_tables()) == has_mass


def test_close_edges_give_distinct_bins(tmp_path):
    energy = {"edges": [1e6, 1e6 + 1, 1e6 + 2], "log10": False}
    inputs = inputs_of(tmp_path, energy=energy, response=MATRIX | {"counts": [MATRIX["counts"]] * 2})
    assert inputs.bins == ["1000000 to 1000001", "1000001 to 1000002"]


def test_a_level_that_python_takes():
    costs = {"weights": [[0, 1], [1, 0]], "rows": "true", "kind": "costs"}
    result = bu.run_analysis(QUICK | {"level": 0.9999, "classes": ["a", "b"], "response": MATRIX, "costs": costs})
    expected = bu.rank_classifiers({"simulation": bu.Response.from_counts(**MATRIX)}, **costs, level=0.9999, seed=1)
    assert result.rankings["all"].totals == expected.totals


def test_python_values_are_taken_as_their_toml_equals(tmp_path):
    plain = {"seed": 3, "classes": ["0", "1"], "energy": {"edges": [18.0, 18.5, 19.0], "log10": True}}
    plain |= {"response": [MATRIX | {"counts": [MATRIX["counts"]] * 2}], "limit": {"signal": "1", "exposure": [1, 2]}}
    given = {"seed": np.int64(3), "classes": range(2), "energy": {"edges": np.linspace(18, 19, 3), "log10": np.True_}}
    given |= {"response": (MATRIX | {"counts": np.array([MATRIX["counts"]] * 2)},)}
    given |= {"limit": {"signal": np.int8(1), "exposure": (np.float32(1), 2)}}
    common = QUICK | {"data": {"counts": [[3, 7], [4, 6]]}}
    assert parse(common | given) == parse(common | plain)


@pytest.mark.parametrize("score", [{"cut": 0.7}, {"edges": [-1e308, 0.7, 1e308]}])
@pytest.mark.filterwarnings("error")
def test_single_precision_values_on_an_edge_stay_on_it(score, tmp_path):
    columns = {"true": list("aab"), "score": np.float32([0.1, 0.7, 0.7]), "energy": np.float32([18.3] * 3)}
    pl.DataFrame(columns).write_parquet(tmp_path / "test.parquet")
    source = {"events": "test.parquet", "energy": "energy", **SCORED}
    inputs = inputs_of(tmp_path, response=source, score=score, energy={"edges": [18, 18.3, 19], "log10": True})
    counts = inputs.response("simulation", 1).counts
    assert counts[counts.any(1)].tolist() == [[1, 0], [1, 1]]


def test_automatic_bins_from_single_precision_fit_data_in_any(tmp_path):
    events = scored(3000, 1)
    narrow = events.cast({"score": pl.Float32})
    expected = response_of(events, tmp_path, **SCORED)
    for response in (
        response_of(narrow, tmp_path, **SCORED),
        bu.Response.from_scores(true=narrow["true"], scores=narrow["score"]),
    ):
        np.testing.assert_array_equal(response.counts, expected.counts)
        for scores in (events["score"], narrow["score"], narrow["score"].cast(pl.Float64)):
            np.testing.assert_array_equal(response.count(scores), expected.counts.sum(1))


@pytest.mark.filterwarnings("error")
def test_single_precision_scores_on_a_given_edge():
    scores = np.float32([0.1, 0.7, 0.7, np.inf])
    response = bu.Response.from_scores(true=list("aabb"), scores=scores, bins=[0.7])
    assert response.counts.tolist() == [[1, 0], [1, 2]]
    assert response.count(pd.Series(scores)).tolist() == [1, 3]
    widest = bu.Response.from_scores(true=list("ab"), scores=np.float32([-np.inf, 0]), bins=[-1e308, 1e308])
    assert widest.counts.tolist() == [[1, 0], [0, 1], [0, 0]]


def test_unknown_truth_beside_scores_is_a_class_only_if_declared(tmp_path):
    source = {"events": pd.DataFrame({"true": ["a", "b", "NA"], "score": [0, 1, 2]}), **SCORED}
    inputs = inputs_of(tmp_path, response=source)
    assert inputs.response("simulation", 0).classes == ("a", "b")
    assert "Response simulation: 1 rows left out (no true)." in inputs.remarks
    declared = inputs_of(tmp_path, response=source, classes=["a", "b", "NA"])
    assert declared.response("simulation", 0).counts.sum() == 3


def test_a_frames_checksum_follows_its_values_alone(tmp_path):
    def checksum(frame):
        sources = Sources(tmp_path)
        gather(parse(QUICK | {"metrics": {}, "response": {"events": frame, **LABELLED}}), sources)
        return sources.frame_hashes

    weighted = CELLS.assign(weight=1.0)
    assert checksum(weighted) == checksum(pl.from_pandas(weighted)) != checksum(weighted.assign(true=list("abab")))
