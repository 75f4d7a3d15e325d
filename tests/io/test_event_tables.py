"""One table of events gives one answer, whatever holds it."""

import gzip
import subprocess
import sys
from pathlib import Path

import h5py
import numpy as np
import openpyxl
import pandas as pd
import polars as pl
import pytest
import uproot
from hypothesis import given, settings
from hypothesis import strategies as st

import bayes_unfold as bu
from bayes_unfold.io import event_files, event_formats, event_text
from bayes_unfold.io.events import Events, expand
from bayes_unfold.io.tally import tally

COUNTS = [[170, 10], [30, 140]]
CELLS = pd.DataFrame({"true": list("aabb"), "predicted": list("abab"), "count": [170, 30, 10, 140]})
EVENTS = CELLS.loc[CELLS.index.repeat(CELLS["count"]), ["true", "predicted"]].reset_index(drop=True)
TEXT = EVENTS.to_csv(index=False)
LABELS = {"true": "true", "predicted": "predicted"}


def arrays(frame, text):
    return {
        name: column.to_numpy(text if pd.api.types.is_string_dtype(column) else None) for name, column in frame.items()
    }


def write_records(frame, path):
    columns = arrays(frame, "S8")
    with h5py.File(path, "w") as file:
        file["run/events"] = np.rec.fromarrays(list(columns.values()), names=list(columns))
        file["run/version"] = 3


def write_group(frame, path):
    with h5py.File(path, "w") as file:
        for name, values in arrays(frame, object).items():
            file[f"events/{name}"] = values.astype(values.dtype.newbyteorder(">")) if values.dtype != object else values


def write_tree(frame, path):
    import awkward

    columns = {name: awkward.Array(column.tolist()) for name, column in frame.items()}
    with uproot.recreate(path) as file:
        file.mktree("events", {name: column.type.content for name, column in columns.items()}).extend(columns)


def write_rntuple(frame, path):
    import awkward

    with uproot.recreate(path) as file:
        file.mkrntuple("events", awkward.Array(frame.to_dict("list")))


WRITERS = {
    "commas.csv": lambda frame, path: frame.to_csv(path),
    "semicolons.csv": lambda frame, path: frame.to_csv(path, sep=";", decimal=",", lineterminator="\r\n"),
    "quoted.tsv": lambda frame, path: frame.to_csv(path, sep="\t", quoting=1, index=False),
    "spaces.txt": lambda frame, path: frame.to_csv(path, sep=" ", index=False),
    "packed.csv.gz": lambda frame, path: frame.to_csv(path, index=False),
    "sheet.xlsx": lambda frame, path: frame.to_excel(path, index=False),
    "table.parquet": lambda frame, path: frame.to_parquet(path),
    "records.h5": write_records,
    "group.hdf5": write_group,
    "tree.root": write_tree,
    "rntuple.root": write_rntuple,
}


def saved(frame, folder, name):
    WRITERS[name](frame, folder / name)
    return folder / name


def counted(*sources, tree=None, **columns):
    found = tally(Events(sources, LABELS | columns, tree))
    return bu.Response.from_table(*found.table(), found.classes())


@settings(max_examples=8)
@given(
    names=st.sampled_from([["p", "He", "Fe"], [22, 2212, -11], [False, True], [1.0, 2.0], ["NA", "None"]]),
    extras=st.sets(st.sampled_from(["count", "weight"])),
    seed=st.integers(0, 2**32),
)
def test_every_container_gives_the_same_response(tmp_path_factory, names, extras, seed):
    rng, folder = np.random.default_rng(seed), tmp_path_factory.mktemp("containers")
    true, predicted = np.hstack([np.tile(np.arange(len(names)), (2, 1)), rng.integers(len(names), size=(2, 30))])
    amounts = {"count": rng.integers(1, 5000, len(true)), "weight": rng.integers(1, 999, len(true)) / 64}
    amounts = {role: amounts[role] for role in sorted(extras)}
    frame = pd.DataFrame({"true": np.array(names)[true], "predicted": np.array(names)[predicted], **amounts})
    count, weight = amounts.get("count", 1), amounts.get("weight", 1)
    sums, squares = np.zeros((2, len(names), len(names)))
    np.add.at(sums, (predicted, true), count * weight)
    np.add.at(squares, (predicted, true), count * weight**2)

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(event_formats, "BATCH_ROWS", 20)
        patch.setattr(event_text, "_BLOCK_CHARACTERS", 200)
        responses = {name: bu.read_response(saved(frame, folder, name)) for name in WRITERS}
        for kind, source in {"pandas": frame, "Polars": pl.from_pandas(frame), "objects": frame.astype(object)}.items():
            responses[kind] = counted(source, **{role: role for role in amounts})
    for kind, response in responses.items():
        assert (response.classes, response.warnings) == (responses["pandas"].classes, ()), kind
        ordered = response.reordered(names, names)
        np.testing.assert_array_equal(ordered.counts, sums, kind)
        np.testing.assert_allclose(ordered.effective_counts * squares, sums**2, err_msg=kind)


@pytest.mark.parametrize("name", WRITERS)
def test_observed_counts_in_every_container(name, tmp_path):
    frame = pd.DataFrame({"predicted": ["b", "a", "c"], "count": [900, 100, 0]})
    assert list(bu.read_observed(saved(frame, tmp_path, name)).items()) == [("b", 900), ("a", 100), ("c", 0)]


def test_a_tntuple():
    """uproot writes none, so ROOT made this file: TNtuple("n", "n", "true:predicted:weight"), a row for each cell."""
    response = bu.read_response(Path(__file__).with_name("ntuple.root"))
    assert (response.classes, response.counts.tolist()) == (("1", "2"), COUNTS)


def test_booleans_are_zero_and_one(write):
    numbers = write(TEXT.replace("a", "0").replace("b", "1"), "1.csv")
    words = write(TEXT.replace("a", "False").replace("b", "True"), "2.csv")
    lower = write(TEXT.replace("a", "false").replace("b", "true"), "3.csv")
    assert bu.read_response(words).counts.tolist() == bu.read_response(lower).counts.tolist() == COUNTS
    np.testing.assert_array_equal(counted(numbers, words, lower, EVENTS == "b").counts, 4 * np.array(COUNTS))


def test_spellings_of_a_number_are_one_class(write, cli):
    rng = np.random.default_rng(1)
    true = rng.choice(["22", "22.0", " 22", "2212"], 2000)
    frame = pd.DataFrame({"true": true, "score": rng.normal(3 * (true != "2212"))})
    plain = frame.assign(true=frame["true"].astype(float).astype(int))
    options = ["--true", "true", "--score", "score", "--events", 1000, "--json"]
    expected = cli("cut", write(plain.to_csv()), "--signal", "22", *options)
    assert expected.code == 0
    assert cli("cut", write(frame.to_csv() + "0,NA,9\n"), "--signal", "22.0", *options).out == expected.out
    mixed = pd.DataFrame({"true": [22, "22", 1.0, "1"], "predicted": ["22.0", 22, 1, 1]})
    assert counted(mixed).counts.tolist() == [[2, 0], [0, 2]]


@pytest.mark.parametrize("word", ["NA", "None", "nan", ""])
def test_unknown_truth_is_left_out_and_reported(word, write):
    response = bu.read_response(write(TEXT + f"{word},a\n" * 40))
    assert response.counts.tolist() == COUNTS
    assert response.warnings == ("table.csv: 40 rows left out (no true).",)


def test_sodium_is_a_class_though_never_predicted(write):
    assert "Na" in bu.read_response(write(TEXT + "Na,a\nb,c\n")).classes


@pytest.mark.parametrize("written", ['"12,000"', "12 000", "12'000", '"12,000.0"', "1.2e4", "12000.0"])
def test_thousands_in_counts(written, write):
    assert bu.read_response(write(CELLS.to_csv(index=False).replace("170", written))).counts[0, 0] == 12_000


@pytest.mark.parametrize(("written", "weight"), [("1.493,5", 1493.5), ("1 493,5", 1493.5), ("1,493", 1.493)])
def test_thousands_in_weights(written, weight, write):
    assert bu.read_response(write(f"true;predicted;weight\na;a;{written}\nb;b;0,5\n")).counts[0, 0] == weight


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (CELLS.to_csv(index=False).replace("170", "12.000"), "line 2: '12.000' could be 12000"),
        (CELLS.to_csv(index=False, sep=";").replace("140", "12,000"), "line 5: '12,000' could be 12000"),
        (CELLS.to_csv(index=False).replace("170", "12,000"), "line 2 has 4 cells"),
        (CELLS.to_csv(index=False).replace("30", "many"), "line 3: 'many' is not a number"),
        (CELLS.to_csv(index=False).replace("30", "2.5"), "whole numbers"),
        (TEXT + "\nx,a,b\n" + "a,a\n", "line 353 has 3 cells"),
        ("id,true,predicted\n" + "1,a,a\n" * 99 + "a,b\n", "line 101 has 2 cells"),
        ("true,predicted,pmt\n" + "a,a,\n" * 99 + 'a,b,5" pmt\nb,b,\nb,a,5" pmt\n', "line 101 has a quotation mark"),
        ("true,predicted,pmt\n" + "a,a,\n" * 99 + 'a,b,"\nb,b,\nb,a,"\n', "line 101 has a quotation mark"),
        (TEXT + TEXT, "two tables"),
    ],
    ids=range(10),
)
def test_broken_rows_name_their_line(text, message, write, monkeypatch):
    monkeypatch.setattr(event_text, "_BLOCK_CHARACTERS", 300)
    with pytest.raises(bu.UnfoldError, match=message):
        bu.read_response(write(text))


def test_comments_and_empty_lines_are_no_events_and_a_note_is_reported(write):
    response = bu.read_response(write("Run 7\n\n" + TEXT.replace("\nb,a", "\n# b,a\n \nb,a") + ",\nMade on Monday"))
    assert response.counts.tolist() == COUNTS
    assert response.warnings == ("table.csv: 1 rows left out (no predicted).",)


def test_hidden_sheets_are_ignored_and_two_are_refused(tmp_path):
    book = openpyxl.load_workbook(saved(EVENTS[["predicted"]], tmp_path, "sheet.xlsx"))
    other = book.copy_worksheet(book.active)
    other.append(["a"])
    book.save(tmp_path / "two.xlsx")
    with pytest.raises(bu.UnfoldError, match="2 sheets"):
        bu.read_observed(tmp_path / "two.xlsx")
    other.sheet_state = "hidden"
    book.save(tmp_path / "hidden.xlsx")
    assert bu.read_observed(tmp_path / "hidden.xlsx") == {"a": 180, "b": 170}


def test_one_of_several_tables_is_chosen_by_name(tmp_path):
    path = saved(EVENTS, tmp_path, "records.h5")
    with h5py.File(path, "a") as file:
        file["few"] = file["run/events"][::2]
    with pytest.raises(bu.UnfoldError, match="2 tables of events"):
        bu.read_response(path)
    with pytest.raises(bu.UnfoldError, match=r"set tree to one of .*'few'"):
        counted(path)
    assert counted(path, tree="/run/events").counts.tolist() == COUNTS


@pytest.mark.parametrize("name", ["table.parquet", "tree.root", "rntuple.root"])
def test_a_list_for_each_event_is_refused(name, tmp_path):
    path = saved(CELLS.assign(weight=[[1.0], [1.0, 2.0], [], [3.0]]), tmp_path, name)
    with pytest.raises(bu.UnfoldError, match="'weight' must have one value for each event"):
        bu.read_response(path)


@pytest.mark.parametrize("name", ["packed.csv.gz", "table.parquet", "records.h5", "tree.root"])
def test_a_file_cut_short_is_refused(name, tmp_path):
    path = saved(EVENTS, tmp_path, name)
    path.write_bytes(path.read_bytes()[: 100 if name == "tree.root" else -20])
    with pytest.raises(bu.UnfoldError, match=name):
        counted(path)


def test_other_tables_are_not_taken_for_events(tmp_path):
    with uproot.recreate(tmp_path / "histogram.root") as file:
        file["response"] = np.histogram2d([0, 1], [0, 1], 2)
    assert not event_files.holds_test_events(tmp_path / "histogram.root")
    assert not event_files.holds_test_events(saved(pd.DataFrame(COUNTS, columns=["a", "b"]), tmp_path, "table.parquet"))


def test_counts_under_a_doubtful_heading(tmp_path):
    with pytest.raises(bu.UnfoldError, match="'tally' may hold counts"):
        bu.read_response(saved(CELLS.rename(columns={"count": "tally"}), tmp_path, "table.parquet"))
    numbered = saved(EVENTS.assign(number=EVENTS.index), tmp_path, "table.parquet")
    assert "as many events as its 'number'" in bu.read_response(numbered).warnings[0]


def test_a_matrix_is_read_without_the_libraries_for_events(write):
    path = write("predicted\\true,a,b\na,170,10\nb,30,140\n")
    script = f"import sys, bayes_unfold as bu; bu.read_response({str(path)!r}); print(*sys.modules)"
    assert not {"polars", "pyarrow"} & set(subprocess.check_output([sys.executable, "-c", script], text=True).split())


def test_a_loop_of_links_is_refused(tmp_path):
    (tmp_path / "loop.csv").symlink_to("loop.csv")
    for pattern in ("loop.csv", "*.csv"):
        with pytest.raises(bu.UnfoldError, match=r"loop\.csv"):
            expand([pattern], tmp_path)


def test_any_numeric_columns_are_binned_at_once():
    rng = np.random.default_rng(1)
    true_energy, energy, weight = rng.random((3, 5000))
    frame = pl.DataFrame({"true": 0, "predicted": 0, "E": true_energy, "reco": energy, "w": weight})
    edges = {"true_energy": np.linspace(0, 1, 101), "energy": np.linspace(0, 1, 61)}
    found = tally(Events([frame], LABELS | {"true_energy": "E", "energy": "reco", "weight": "w"}), edges)
    expected = np.histogram2d(true_energy, energy, list(edges.values()), weights=weight)[0]
    summed = np.zeros_like(expected)
    summed[found.cells["true_energy"] - 1, found.cells["energy"] - 1] = found.sums.weights
    np.testing.assert_allclose(summed, expected)
    assert found.table(energy=3).weights.item() == pytest.approx(expected[:, 2].sum())


def test_weights_are_summed_in_the_order_of_the_rows(write):
    rng = np.random.default_rng(1)
    frames = [EVENTS.assign(weight=rng.lognormal(0, 5, len(EVENTS))) for _ in range(3)]
    paths = [write(gzip.compress(frame.to_csv().encode()), f"{i}.csv.gz") for i, frame in enumerate(frames)]
    expected = sum(np.cumsum(frame["weight"].to_numpy()[:170])[-1] for frame in frames)
    assert counted(*paths, weight="weight").counts[0, 0] == expected


def test_a_store_of_pickles_is_refused_unread(tmp_path):
    with h5py.File(tmp_path / "events.h5", "w") as file:
        file.create_group("events").attrs["pandas_type"] = "frame"
    with pytest.raises(bu.UnfoldError, match="unpickling"):
        bu.read_response(tmp_path / "events.h5")
