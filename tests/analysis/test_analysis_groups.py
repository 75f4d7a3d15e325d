import datetime
import json

import h5py
import numpy as np
import pandas as pd
import pytest
import uproot
import xarray as xr

import bayes_unfold as bu

MATRIX = {"rows": "predicted", "counts": [[104, 20], [18, 381]]}
BASE = {"format": 1, "seed": 1, "classes": ["ill", "well"], "response": MATRIX}
RESPONSE = bu.Response.from_counts(**MATRIX, classes=BASE["classes"])
COUNTS = {"May": [36, 164], "June": [40, 160], "April": [12, 38]}
EVENTS = pd.DataFrame(
    [(month, p) for month, counts in COUNTS.items() for p in np.repeat(["ill", "well"], counts)], columns=["month", "p"]
)
COLUMNS = {"predicted": "p", "group": "month"}


def run(data, **more):
    return bu.run_analysis(BASE | {"data": data} | more)


def counts_of(result):
    return [(name, counts.tolist()) for name, counts in result.groups["simulation"].counts.items()]


@pytest.mark.parametrize("kind", ["csv", "parquet", "root", "h5", "xlsx", "frame"])
def test_every_format_names_and_misses_groups_alike(kind, tmp_path):
    frame = pd.concat([EVENTS, pd.DataFrame({"month": ["NA", "", " May"], "p": "ill"})], ignore_index=True)
    path = tmp_path / f"events.{kind}"
    if kind == "root":
        with uproot.recreate(path) as file:
            file["events"] = {name: frame[name].tolist() for name in frame}
    elif kind == "h5":
        with h5py.File(path, "w") as file:
            file.update({name: frame[name].to_numpy("S") for name in frame})
    elif kind != "frame":
        getattr(frame, {"xlsx": "to_excel"}.get(kind, f"to_{kind}"))(path, index=False)
    result = run({"events": frame if kind == "frame" else path} | COLUMNS)
    assert counts_of(result) == list((COUNTS | {"May": [37, 164]}).items())
    assert "Data: 2 rows left out (no month)." in result.notes()


def test_declared_names_give_the_order_keep_na_and_show_empty_groups():
    data = {"events": EVENTS.replace("April", "NA")} | COLUMNS
    result = run(data, groups={"names": ["NA", "May", "July", "June"]})
    assert counts_of(result) == [("NA", [12, 38]), ("May", [36, 164]), ("July", [0, 0]), ("June", [40, 160])]
    assert "no events" in str(result)
    json.dumps(result.to_dict(), allow_nan=False)


def test_numbers_are_sorted_and_have_one_spelling():
    frames = [EVENTS.assign(month=10), EVENTS.assign(month=2.0), EVENTS.assign(month="10.0")]
    assert counts_of(run({"events": frames} | COLUMNS)) == [("2", [88, 362]), ("10", [176, 724])]


def test_dates_are_sorted_and_named_as_in_toml():
    days = pd.to_datetime(EVENTS.month + " 2024", format="%B %Y")
    pair = [datetime.date(2024, 6, 1), "2024-04-01"]
    result = run({"events": EVENTS.assign(month=days)} | COLUMNS, groups={"differences": [pair]})
    assert result.groups["simulation"].groups == ("2024-04-01", "2024-05-01", "2024-06-01")
    assert result.combinations["simulation"][1].coefficients.tolist() == [-1, 0, 1]


def test_python_the_command_line_and_a_file_agree(cli, tmp_path):
    (tmp_path / "kit.csv").write_text("predicted\\true,ill,well\nill,104,20\nwell,18,381\n")
    (tmp_path / "months.csv").write_text("month,ill,well\nMay,36,164\nJune,40,160\nApril,12,38\n")
    options = ["--seed", "1", "--json", "--pool", "events", "--difference", "June", "May", "--trend", "5,6,4"]
    printed = json.loads(cli("groups", tmp_path / "kit.csv", tmp_path / "months.csv", *options).out)
    groups = bu.unfold_groups(RESPONSE, COUNTS, seed=1)
    expected = [groups.pooled("events"), groups.difference("June", "May"), groups.trend([5, 6, 4])]
    wanted = {"pool": "events", "differences": [["June", "May"]], "trend": [5, 6, 4]}
    for data in ({"counts": COUNTS}, {"file": tmp_path / "months.csv"}):
        found = run(data, groups=wanted).to_dict()["results"][0]
        assert found["groups"]["high"] == groups.to_dict()["high"] == printed["high"]
        assert found["combinations"] == [each.to_dict() for each in expected]
        assert found["combinations"] == [printed["pooled"], *printed["differences"], printed["trend"]]


def test_weights_and_scores_in_groups():
    rng = np.random.default_rng(1)
    true = rng.integers(2, size=900)
    frame = pd.DataFrame({"t": true, "score": rng.normal(2 * true), "weight": rng.gamma(2, 30, 900)})
    frame["group"] = rng.integers(3, size=900)
    result = bu.run_analysis(
        {"format": 1, "seed": 1, "score": {"edges": [0.5, 1.5]}}
        | {"response": {"events": frame, "true": "t", "score": "score"}}
        | {"data": {"events": frame, "score": "score", "weight": "weight", "group": "group"}}
    )
    response = bu.Response.from_scores(true=frame.t, scores=frame.score, bins=[0.5, 1.5])
    expected = bu.unfold_groups(response, frame.drop(columns="t"), seed=1)
    np.testing.assert_allclose(result.groups["simulation"].counts.squares, expected.counts.squares)
    np.testing.assert_allclose(result.groups["simulation"].inverse.errors, expected.inverse.errors)


def test_the_weekly_analysis_writes_every_output_with_the_range_of_its_models(root, tmp_path):
    out = tmp_path / "out"
    result = bu.run_analysis(root / "models" / "weekly_prevalence.toml", out)
    for name, subject in {"groups": "group", "combinations": "combination"}.items():
        table = pd.read_csv(out / "tables" / f"{name}.csv", dtype={"sampled": str})
        means = table.groupby([subject, "quantity"])["mean"]
        assert (table.models_low == means.transform("min")).all() and (table.models_low < table.models_high).all()
        assert (table.models_high == means.transform("max")).all() and set(table.sampled) == {"true"}
    # Rogan and Gladen's estimate for the first week under the second laboratory
    assert result.groups["laboratory B"].inverse.values[0, 0] == pytest.approx((0.1355 - 0.04) / (0.88 - 0.04))
    page = (out / "report.html").read_text()
    assert "Trend over 8 groups" in page and "8 − 1" in page and "sampled by true class" in page
    with xr.open_datatree(out / "draws" / "groups_model1.nc", engine="h5netcdf") as tree:
        np.testing.assert_array_equal(tree["posterior"]["fractions"], result.groups["laboratory A"].draws)
        assert tree.attrs["sampled"] == "true"


@pytest.mark.parametrize(
    ("more", "message"),
    [
        ({"energy": {"edges": [1, 2], "log10": True}}, r"combined with \[energy\]"),
        ({"limit": {"signal": "ill"}}, r"combined with \[limit\]"),
        ({"selection": {"efficiency": 0.5}}, r"combined with \[selection\]"),
        ({"metrics": {}}, r"combined with \[metrics\]"),
        ({"posterior": {"prior": 2}}, r"combined with \[posterior\]"),
        ({"validation": {"toys": 3}}, "cannot redraw groups"),
        ({"groups": {}, "spectra": {"exposure": 1}}, "does not apply to spectra"),
        ({"groups": {"differences": [["June", "Mai"]]}}, "groups.differences: .*'Mai' is unknown"),
        ({"groups": {"trend": True}}, "groups.trend: .*needs a position"),
        ({"groups": {"trend": [[1], [2, 3]]}}, "groups.trend: must be true or false"),
        ({"groups": {"pool": True}}, "groups.pool"),
        ({"groups": {"names": ["May", "June"]}}, "not in groups.names: 'April'"),
        ({"groups": {}, "data": {"counts": {"ill": 3, "well": 5}}}, "each group's counts under its name"),
        ({"groups": {}, "data": {"events": EVENTS, "predicted": "p"}}, "needs data.group"),
        ({"data": {"events": EVENTS.replace("June", "MAY")} | COLUMNS}, "Spell one group in one way"),
        ({"response": MATRIX | {"counts": [[450, 50], [25, 475]]}}, "sampled is needed"),
    ],
)
def test_what_cannot_serve_groups_is_refused(more, message):
    with pytest.raises(bu.UnfoldError, match=message):
        bu.run_analysis(BASE | {"data": {"counts": COUNTS}} | more)
