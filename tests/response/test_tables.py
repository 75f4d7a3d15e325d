"""One table gives one response, whatever holds it in memory."""

import boost_histogram as bh
import hist
import numpy as np
import pandas as pd
import polars as pl
import pytest
import xarray as xr

import bayes_unfold as bu

TABLE = np.array([[170, 30], [10, 140]])  # true classes in rows
NAMES = ["p", "Fe"]
TRUE, PREDICTED = (np.repeat(index.ravel(), TABLE.ravel()) for index in np.indices(TABLE.shape))
FRAME = pd.DataFrame(TABLE, NAMES, NAMES)
RESPONSE = bu.Response.from_counts(FRAME, "true")


def assert_is_the_table(response, names=NAMES):
    np.testing.assert_array_equal(response.reordered(names, names).counts, TABLE.T)


def histogram():
    axes = (hist.axis.IntCategory([0, 1], name=name) for name in ("true", "predicted"))
    return hist.Hist(*axes).fill(TRUE, PREDICTED)


def pivot():
    events = pl.DataFrame({"true": TRUE, "guess": PREDICTED}).group_by("true", "guess").len()
    return events.sort("true", "guess", descending=[False, True]).pivot("guess", index="true")


@pytest.mark.parametrize("name", ["All", "Total", "Gesamt"])
def test_margins_of_a_frame_are_not_a_class(name):
    response = bu.Response.from_counts(pd.crosstab(TRUE, PREDICTED, margins=True, margins_name=name), "true")
    assert_is_the_table(response, [0, 1])
    assert ["'Gesamt' is the sum" in warning for warning in response.warnings] == ([True] if name == "Gesamt" else [])


def test_a_wrong_margin_is_refused_unless_the_caller_names_it_as_a_class():
    names = ["a", "b", "all"]
    frame = pd.DataFrame(np.eye(3) + 1, names, names)
    with pytest.raises(bu.UnfoldError, match="'all' is not the sum"):
        bu.Response.from_counts(frame, "true")
    assert bu.Response.from_counts(frame, "true", names).classes == tuple(names)


def test_an_unnamed_outcome_may_equal_the_sum_of_the_others():
    assert len(bu.Response.from_counts([[50, 0], [0, 50], [50, 50]], "predicted").outcomes) == 3


@pytest.mark.parametrize(
    "table",
    [
        pd.crosstab(pd.Series(TRUE, name="y_true"), pd.Series(PREDICTED, name="y_pred")),
        pd.DataFrame(TABLE).rename_axis(columns="Predicted label"),
        pd.DataFrame(TABLE, ["true 0", "true 1"], ["pred 0", "pred 1"]),
        xr.DataArray(TABLE, dims=["true", "predicted"]),
        histogram(),
        pivot(),
    ],
)
def test_named_axes_must_agree_with_rows(table):
    assert_is_the_table(bu.Response.from_counts(table, "true"), [0, 1])
    with pytest.raises(bu.UnfoldError, match="rows are true, which contradicts `rows='predicted'`"):
        bu.Response.from_counts(table, "predicted")
    with pytest.raises(bu.UnfoldError, match="contradicts"):
        bu.expected_weight(bu.Response.from_counts(TABLE, "true"), table, "predicted")


@pytest.mark.parametrize(
    "table",
    [
        pl.DataFrame({"guess": PREDICTED, "particle": TRUE})[::-1].pivot(
            "particle", index="guess", values="particle", aggregate_function="len", sort_columns=True
        ),
        xr.DataArray(TABLE.T[::-1], coords={"a": [1, 0], "b": [0, 1]}),
        pd.DataFrame({"guess": [1, 0], 0: [30, 170], 1: [140, 10]}),
        pl.DataFrame({"1": [140, 10], "0": [30, 170]}),
    ],
)
@pytest.mark.parametrize("classes", [None, [0, 1]])
def test_labels_are_matched_by_name(table, classes):
    assert_is_the_table(bu.Response.from_counts(table, "predicted", classes), [0, 1])


@pytest.mark.parametrize("names", [["P", "N"], ["real", "fake"], ["True", "False"], ["real photon", "real proton"]])
def test_classes_may_be_named_like_headings(names):
    assert_is_the_table(bu.Response.from_counts(pd.DataFrame(TABLE, names, names), "true"), names)
    if " " not in names[0]:
        assert_is_the_table(bu.Response.from_counts(pd.DataFrame(TABLE, columns=names), "true"), names)


def test_variances_are_matched_by_name():
    variances = FRAME * [2, 3]
    response = bu.Response.from_counts(FRAME, "true", variances=variances.iloc[::-1, ::-1])
    np.testing.assert_array_equal(response.variances, variances.T)


def test_costs_are_matched_by_name():
    costs = xr.DataArray([[0, 5], [1, 0]], coords={"true": ["Fe", "p"], "predicted": ["Fe", "p"]})
    assert bu.expected_weight(RESPONSE, costs, "true").value == pytest.approx(5 * 10 + 1 * 30)


def test_flow_bins_are_counted():
    test = bh.Histogram(bh.axis.Regular(2, 0, 1), bh.axis.Regular(2, 0, 1)).fill(TRUE, PREDICTED)
    response = bu.Response.from_counts(test, "true")
    assert_is_the_table(response, [0, 1])
    data = bh.Histogram(bh.axis.Regular(2, 0, 1)).fill([-0.1, 0.2, 0.7, 1, 1])
    assert response.align(data).tolist() == [2, 3]


@pytest.mark.parametrize(
    ("table", "message"),
    [
        (histogram().fill([2], [0]), "flow bin"),
        (bh.Histogram(*[bh.axis.Regular(2, 0, 2)] * 2).fill([0, 1, 2], [0, 1, 1]), "beyond the ends of its true"),
        (bh.Histogram(*[bh.axis.Regular(2, 0, 2)] * 2, storage=bh.storage.Mean()), "profile"),
        (histogram().fill([0], [0], weight=2), "kept no variances"),
        (FRAME.assign(Recall=[85, 93]), "'Recall' looks like a summary"),
        (FRAME.assign(Recall=["85%", "93%"]), "column 'Recall'"),
        (FRAME.assign(**{"Area (ha)": [2000, 1500]}).T, r"'Area \(ha\)' looks like a summary"),
        (pd.crosstab(pd.Series(["a", "b", None]), pd.Series(["a", "b", "a"]), dropna=False), "label is missing"),
        (pl.DataFrame({"true": NAMES, "p": [170, None], "Fe": [30, 140]}), "predicted 'p', true 'Fe' is not a finite"),
        (pl.DataFrame({"true": TRUE, "predicted": PREDICTED}), "from_labels"),
        (pd.concat([FRAME, pd.DataFrame([[20, 20]], ["NA"], NAMES)]), "'NA' is never predicted"),
    ],
)
def test_what_is_not_understood_is_refused(table, message):
    with pytest.raises(bu.UnfoldError, match=message):
        bu.Response.from_counts(table, "true")


def test_a_column_that_is_no_class_is_not_counted_in_silence():
    assert "'Hectares'" in bu.Response.from_counts(FRAME.assign(Hectares=[7, 9]), "true").warnings[0]
    assert bu.Response.from_counts(FRAME.assign(unknown=[7, 9]), "true").trustworthy


@pytest.mark.parametrize(
    "observed",
    [
        pd.Series({1: 660, 0: 340, "All": 1000}),
        {"1.0": 660, " 0": 340, "total": 1000},
        xr.DataArray([660, 340], coords={"predicted": [1, 0]}),
        pl.Series("guess", [1] * 660 + [0] * 340).value_counts(sort=True),
        pl.DataFrame({"guess": [1] * 660 + [0] * 340}).group_by("guess").len(),
        pd.DataFrame([{1: 660, 0: 340}]),
        hist.Hist(hist.axis.IntCategory([1, 0])).fill([1] * 660 + [0] * 340),
    ],
)
def test_observed_counts_in_any_container(observed):
    assert bu.Response.from_counts(TABLE, "true").align(observed).tolist() == [340, 660]


@pytest.mark.parametrize("outcomes", ["predicted", "scores"])
def test_a_class_whose_weights_are_all_zero_is_not_dropped(outcomes):
    make = bu.Response.from_labels if outcomes == "predicted" else bu.Response.from_scores
    events = {"true": [0, 1, 5, 0], outcomes: [0, 1, 1, 0], "weights": [1, 1, 0, 1]}
    with pytest.raises(bu.UnfoldError, match="class 5, or only events of weight zero"):
        make(**events, **({} if outcomes == "predicted" else {"bins": [0.5]}))


def test_labels_that_differ_in_case_are_one_class_unless_both_are_predicted():
    assert bu.Response.from_labels(true=["He", "HE", "p"], predicted=["He", "He", "p"]).classes == ("He", "p")
    both = bu.Response.from_labels(true=["b", "B"], predicted=["b", "B"])
    assert both.classes == ("B", "b")
    assert "barely differ" in both.warnings[0]


def test_nan_among_mixed_labels_is_missing():
    with pytest.raises(bu.UnfoldError, match="event 1 is missing"):
        bu.Response.from_labels(true=[1, np.nan, "x"], predicted=[1, 1, "x"])


def test_na_is_a_class_only_if_it_is_predicted():
    assert "NA" in bu.Response.from_labels(true=["EU", "NA"], predicted=["EU", "NA"]).classes
    with pytest.raises(bu.UnfoldError, match="'NA' is never predicted"):
        bu.Response.from_labels(true=["p", "Fe", "NA"], predicted=["p", "Fe", "p"])


def test_a_pivots_index_is_not_counted_when_its_classes_are_not_all_predicted():
    table = pl.DataFrame({"particle": [0, 1, 2], "0": [170, 10, 1], "1": [30, 140, 2], "9": [20, 15, 4]})
    assert bu.Response.from_counts(table, "true").test_sizes.tolist() == [220, 165, 7]
