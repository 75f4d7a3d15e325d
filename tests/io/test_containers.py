"""One table gives one response, in memory or in any format of file."""

import gzip

import hist
import numpy as np
import openpyxl
import pandas as pd
import polars as pl
import pytest
import uproot
import xarray as xr
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

import bayes_unfold as bu
from bayes_unfold.io.matrices import read_inputs, read_weights

TABLE = [[170, 30], [10, 140]]  # true classes in rows
CLEAN = "true\\predicted,p,Fe\np,170,30\nFe,10,140\n"
NAME_SETS = [["p", "He", "N", "Fe"], [0, 1, 2, 3], [2212, 22, -11, 13], ["γ", "cosmic ray", "None", "e+"]]


def histogram_of(frame, storage=None):
    category = hist.axis.StrCategory if isinstance(frame.index[0], str) else hist.axis.IntCategory
    axes = (category(list(axis), name=axis.name) for axis in frame.axes)
    filled = hist.Hist(*axes, storage=storage)
    filled[...] = frame.to_numpy()
    return filled


def save_root(path, **objects):
    with uproot.recreate(path) as file:
        for name, value in objects.items():
            file[name] = value
    return path


def in_memory(frame):
    with_margins = frame.assign(All=frame.sum(axis=1))
    with_margins.loc["All"] = with_margins.sum()
    yield "pandas", frame
    yield "margins", with_margins.rename_axis(index=frame.index.name)
    yield "a column of names", frame.rename_axis(columns=None).reset_index()
    yield "Polars", pl.from_pandas(frame.rename(columns=str).reset_index())
    yield "xarray", xr.DataArray(frame)
    yield "hist", histogram_of(frame)


def in_files(frame, folder):
    as_text = frame.rename(columns=str)
    long = frame.stack().rename("count").reset_index()
    events = long.loc[long.index.repeat(long["count"]), ["true", "predicted"]]
    writers = {
        "matrix.csv": frame.to_csv,
        "matrix.csv.gz": frame.to_csv,
        "matrix.tsv": lambda path: frame.to_csv(path, sep="\t"),
        "matrix.txt": lambda path: frame.to_csv(path, sep=" "),
        "matrix.xlsx": frame.to_excel,
        "pandas.parquet": as_text.to_parquet,
        "polars.parquet": pl.from_pandas(as_text.reset_index()).write_parquet,
        "matrix.root": lambda path: save_root(path, matrix=histogram_of(frame)),
        "long.csv": lambda path: long.to_csv(path, index=False),
        "long.parquet": long.to_parquet,
        "events.csv.gz": lambda path: events.to_csv(path, index=False),
        "events.parquet": events.reset_index(drop=True).to_parquet,
    }
    for name, save in writers.items():
        save(folder / name)
        yield name, folder / name


@st.composite
def tables(draw):
    """Counts with true classes in rows, and their names. Any counts will do, if the classifier is of some use."""
    size = draw(st.integers(2, 4))
    counts = draw(arrays(int, (size, size), elements=st.integers(0, 60))) + 200 * np.eye(size, dtype=int)
    return counts, draw(st.sampled_from(NAME_SETS))[:size]


@settings(max_examples=12, deadline=None, derandomize=True)
@given(tables(), st.sampled_from(["true", "predicted"]), st.randoms(use_true_random=False))
def test_every_container_gives_the_same_response(tmp_path_factory, table, rows, random):
    counts, names = table
    folder = tmp_path_factory.mktemp("containers")
    frame = pd.DataFrame(counts, pd.Index(names, name="true"), pd.Index(names, name="predicted"))
    frame = frame.loc[random.sample(names, len(names)), random.sample(names, len(names))]
    frame, bare = (frame, counts) if rows == "true" else (frame.T, counts.T)
    np.save(folder / "bare.npy", bare)

    found = {name: bu.Response.from_counts(container, rows) for name, container in in_memory(frame)}
    found |= {name: bu.read_response(path, rows) for name, path in in_files(frame, folder)}
    found["lists"] = bu.Response.from_counts(bare.tolist(), rows, names)
    for name, response in found.items():
        ordered = response.reordered(names, names)
        assert (ordered.counts.tolist(), ordered.weighted, ordered.warnings) == (counts.T.tolist(), False, ()), name
    assert bu.read_response(folder / "bare.npy", rows).counts.tolist() == counts.T.tolist()


def test_a_root_histogram_keeps_its_weights_flow_bins_and_axis_titles(tmp_path):
    # uproot writes flow bins only if every axis has both, so the classes are bins and not categories.
    axes = hist.axis.Regular(2, 0, 1, label="Predicted"), hist.axis.Regular(2, 0, 2, label="True class")
    test = hist.Hist(*axes, storage=hist.storage.Weight())
    test.fill([0.1, 0.1, 1, 0.2, 0.7], [0, 0, 0, 1, 1], weight=[1, 2, 0.5, 3, 4])
    path = save_root(tmp_path / "test.root", response=test)
    response = bu.read_response(path)
    assert (response.counts.tolist(), response.variances.tolist()) == ([[3, 3], [0.5, 4]], [[5, 9], [0.25, 16]])
    with pytest.raises(bu.UnfoldError, match="contradicts"):
        bu.read_response(path, "true")
    with pytest.raises(bu.UnfoldError, match="2 TH2 histograms"):
        bu.read_response(save_root(tmp_path / "two.root", first=test, second=test))


def test_observed_counts_and_costs_in_other_formats(tmp_path, write):
    data = hist.Hist(hist.axis.StrCategory(["Fe", "p"])).fill(["Fe", "p", "Fe"])
    pd.DataFrame({"class": ["Fe", "p"], "count": [2, 1]}).to_parquet(tmp_path / "n.parquet")
    zipped = write(gzip.compress(b"Fe,2\np,1\n"), "n.csv.gz")
    for path in (save_root(tmp_path / "n.root", data=data), tmp_path / "n.parquet", zipped):
        assert bu.read_observed(path) == {"Fe": 2, "p": 1}
    pd.DataFrame([[0, 5], [1, 0]], pd.Index(["Fe", "p"], name="true"), ["Fe", "p"]).to_parquet(tmp_path / "c.parquet")
    assert read_weights(tmp_path / "c.parquet", bu.read_response(write(CLEAN))).tolist() == [[0, 5], [1, 0]]


@pytest.mark.parametrize(
    ("text", "names"),
    [
        ('"p" "Fe"\n"p" 170 30\n"Fe" 10 140\n', ("p", "Fe")),
        ('"0" "1"\n"0" 170 30\n"1" 10 140\n', ("0", "1")),
        ('"22","2212"\n"22",170,30\n"2212",10,140\n', ("22", "2212")),
        ("true,True,False\nTrue,170,30\nFalse,10,140\n", ("True", "False")),
        ("True,0,1\n0,170,30\n1,10,140\n", ("0", "1")),
        ("P,N\n170,30\n10,140\n", ("P", "N")),
        (",0.0,1.0\n0,170,30\n1,10,140\n", ("0", "1")),
        (",FALSE,TRUE\n0,170,30\n1,10,140\n", ("0", "1")),
    ],
)
def test_headers_as_programs_write_them(text, names, write):
    response = bu.read_response(write(text), "true")
    assert (response.counts.T.tolist(), response.classes, response.own_outcomes) == (TABLE, names, [0, 1])


def test_row_names_of_write_table_are_not_counted(write):
    unnamed = write('"V1" "V2"\n"1" 170 30\n"2" 10 140\n')
    assert bu.read_response(unnamed, "true").counts.T.tolist() == TABLE
    long = write('"true" "predicted" "Freq"\n"1" 0 0 170\n"2" 1 0 10\n"3" 0 1 30\n"4" 1 1 140\n', "long.txt")
    assert bu.read_response(long).counts.T.tolist() == TABLE


def test_a_header_of_particle_codes_is_named_as_the_cause(write):
    with pytest.raises(bu.UnfoldError, match="header of class numbers"):
        bu.read_response(write("22,2212\n170,30\n10,140\n"), "true")


CARET = """Confusion Matrix and Statistics

          Reference
Prediction   p  Fe
        p  170  10
        Fe  30 140

               Accuracy : 0.8857
                 95% CI : (0.8476, 0.9171)
"""
WEKA = "=== Confusion Matrix ===\n\n   a   b   <-- classified as\n 170  30 |   a = p\n  10 140 |   b = Fe\n"


@pytest.mark.parametrize("rows", ["true", "predicted"])
@pytest.mark.parametrize(
    ("text", "message"),
    [
        (",p,Fe,Recall\np,170,30,85%\nFe,10,140,93%\n", "'Recall' looks like a summary"),
        (",p,Fe,Area\np,170,30,2000\nFe,10,140,1500\n", "'Area' looks like a summary"),
        (",p,Fe\np,170,30\nFe,10,140\nPrecision,0.94,0.82\n", "'Precision' looks like a summary"),
        (",p,Fe,Treffer\np,170,30,85%\nFe,10,140,93%\n", "column 'Treffer' holds percentages"),
        ('"0","1","2"\n50,3,2\n4,60,1\n7,5,40\n', "line 1 could be a header of class numbers"),
        (',p,Fe\np,170,30\n"Fe\n56",10,140\n', "line 3 ends inside a quoted cell"),
        (CARET, "caret's printed report"),
        (WEKA, "Weka's printed report"),
        (",p,Fe,,,p,Fe\np,170,30,,p,160,40\nFe,10,140,,Fe,20,130\n", "side by side"),
        ("class,p,Fe,class,p,Fe\np,170,30,p,160,40\nFe,10,140,Fe,20,130\n", "side by side"),
        ("170,30,,160,40\n10,140,,20,130\n", "side by side"),
    ],
)
def test_what_is_not_one_matrix_is_refused_with_its_cause(text, message, rows, write):
    with pytest.raises(bu.UnfoldError, match=message):
        bu.read_response(write(text), rows)


def test_events_under_other_headings_are_not_taken_for_a_matrix(tmp_path):
    events = {"a": np.array([0, 1, 1, 0]), "b": np.array([0, 1, 0, 0])}
    pd.DataFrame(events).to_parquet(tmp_path / "events.parquet")
    for path in (tmp_path / "events.parquet", save_root(tmp_path / "events.root", tree=events)):
        with pytest.raises(bu.UnfoldError, match="true and predicted"):
            bu.read_response(path, "predicted")


def test_a_damaged_gzip_file(write):
    with pytest.raises(bu.UnfoldError, match="not a readable gzip file"):
        bu.read_response(write(gzip.compress(CLEAN.encode())[:-12], "cut.csv.gz"))


def test_hidden_sheets_are_ignored_and_two_are_an_error(tmp_path):
    book = openpyxl.Workbook()
    old, new = book.active, book.create_sheet("new")
    for sheet, counts in ((old, [1, 2, 3]), (new, [340, 660])):
        for count in counts:
            sheet.append([count])
    book.create_sheet("notes").append(["Counted on Monday"])
    book.active = new
    book.save(tmp_path / "two.xlsx")
    with pytest.raises(bu.UnfoldError, match="2 sheets"):
        bu.read_observed(tmp_path / "two.xlsx")
    old.sheet_state = "hidden"
    book.save(tmp_path / "one.xlsx")
    assert bu.read_observed(tmp_path / "one.xlsx").tolist() == [340, 660]


def test_zeros_may_have_a_total(write):
    observed = write("class,count\np,0\nFe,0\ntotal,0\n", "n.csv")
    assert read_inputs(write(CLEAN), observed, allow_empty=True).observed.tolist() == [0, 0]


def test_the_command_line_names_flags(cli, write):
    observed = write("1\n2\n", "n.csv")
    assert "Give --rows true (as" in cli("unfold", write("170,30\n10,140\n"), observed).err
    assert "contradicts --test-size" in cli("unfold", write(CLEAN), observed, "--test-size", "9").err
