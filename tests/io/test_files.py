import json

import numpy as np
import openpyxl
import pandas as pd
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

import bayes_unfold as bu
from bayes_unfold.io.matrices import read_inputs

CLEAN = "predicted\\true,p,He,Fe\np,700,200,20\nHe,250,500,130\nFe,50,100,450\n"
MATRIX = np.array([[700, 200, 20], [250, 500, 130], [50, 100, 450]])
NAMES = ["p", "He", "Fe"]
OBSERVED = "class,count\np,4190\nHe,3437\nFe,2373\n"
COUNTS = {"p": 4190, "He": 3437, "Fe": 2373}
FRACTIONS, ERRORS = [0.49040, 0.27107, 0.23853], [0.02183, 0.02670, 0.01226]
LONG = "true,predicted,count\n" + "".join(f"{NAMES[b]},{NAMES[a]},{n}\n" for (a, b), n in np.ndenumerate(MATRIX))


@pytest.mark.parametrize(
    "file",
    [
        "clean.csv",
        "rows_true.csv",
        "axes_in_other_orders.csv",
        "totals.tsv",
        "spreadsheet_with_title.csv",
        "long.csv",
        "r_rows_true.csv --rows true",
        "savetxt_rows_true.txt --rows true",
    ],
)
def test_one_matrix_saved_in_many_ways(file, data, cli):
    name, *options = file.split()
    finished = cli("unfold", data / "matrices" / name, data / "matrices" / "observed.csv", *options, "--json")
    found = json.loads(finished.out)
    order = [found["classes"].index(name) for name in NAMES]
    np.testing.assert_allclose(np.take(found["inverse"]["fractions"], order), FRACTIONS, atol=5e-6)
    np.testing.assert_allclose(np.take(found["inverse"]["errors"], order), ERRORS, atol=5e-6)
    assert ("0 = p, 1 = He, 2 = Fe" in finished.err) == name.startswith("savetxt")


@pytest.mark.parametrize(
    ("name", "options", "message"),
    [
        ("r_rows_true.csv", {}, "rows=.true."),
        ("savetxt_rows_true.txt", {}, "rows=.true."),
        ("rounded_rates.csv", {}, "test_size="),
        ("clean.csv", {"rows": "true"}, "contradicts `rows="),
        ("clean.csv", {"test_size": 100}, "contradicts `test_size="),
    ],
)
def test_what_a_file_leaves_open_is_asked_for(name, options, message, data):
    with pytest.raises(bu.UnfoldError, match=message):
        bu.read_response(data / "matrices" / name, **options)


@pytest.mark.parametrize("name", ["rounded_rates.csv", "percentages.csv"])
def test_rounded_rates(name, data):
    response = bu.read_response(data / "matrices" / name, test_size=[1000, 800, 600])
    np.testing.assert_allclose(response.matrix, MATRIX / MATRIX.sum(0), atol=0.01)
    np.testing.assert_allclose(response.test_sizes, [1000, 800, 600])


def test_whole_percentages_are_counts_with_a_warning(data):
    assert "test size" in bu.read_response(data / "matrices" / "percentages.csv").warnings[0]


def test_none_and_na_are_names(data):
    assert {"None", "NA"} <= set(bu.read_response(data / "matrices" / "classes_named_none.csv").classes)


@pytest.mark.parametrize(
    "text",
    [
        CLEAN.replace("\n", "\r"),
        CLEAN.replace(",", "|"),
        CLEAN.replace(",", "   "),
        CLEAN.replace(",", " , ").replace("predicted", "Predicted "),
        "Run 7\n\n" + CLEAN + "\nMade on Monday\n",
        "sep=;\n" + CLEAN.replace(",", ";"),
        "".join(f",{line},\n" for line in CLEAN.splitlines()),
        ",true p,true He,true Fe\npred p,700,200,20\npred He,250,500,130\npred Fe,50,100,450\n",
        LONG,
        LONG.replace("true,predicted,count", "Y_True,Y_Pred,N").replace("\nHe,p", "\n  \nHe,p"),
        LONG + "Total,,2400\n",
        LONG.replace("p,He,250", "p,Ｈｅ.,250"),
        "p,He,Fe,predicted\\true,Notes\n700,200,20,p,light\n250,500,130,He,\n50,100,450,Fe,heavy\n",
        LONG.replace("He,p,200", "He,p,150\nHE,P,50"),
        "true,predicted\n" + "".join(f"{NAMES[b]},{NAMES[a]}\n" * n for (a, b), n in np.ndenumerate(MATRIX)),
    ],
)
def test_responses_as_people_save_them(text, write):
    response = bu.read_response(write(text)).reordered(NAMES, NAMES)
    np.testing.assert_array_equal(response.counts, MATRIX)


@pytest.mark.parametrize(
    "text",
    [
        OBSERVED,
        "p,He,Fe\n4190,3437,2373\n",
        "4190\n3437\n2373\n",
        "FE;2373\nP;4190\nhe;3437\n",
        "Data of 2024\n\n" + OBSERVED + "Total,10000\n",
        'class,count\np,"4,190"\nHe,"3,437"\nFe,"2,373"\n',
        "count,class\n4190,p\n3437,He\n2373,Fe\n",
        "class,count,note\np,4190,light\nHe,3437,\nFe,2373,heavy\n",
        pd.DataFrame({"class": NAMES, "count": list(COUNTS.values())}).to_csv(),
        "predicted\n" + "".join(f"{name}\n" * n for name, n in COUNTS.items()),
    ],
)
def test_observed_counts_as_people_save_them(text, write):
    assert read_inputs(write(CLEAN), write(text, "observed.csv")).observed.tolist() == list(COUNTS.values())


@pytest.mark.parametrize("bad", ["", "NaN", "n/a", "#DIV/0!", "about 4190", "-5", "41.5"])
@pytest.mark.parametrize("good", ["4190", "3437", "2373"])
@pytest.mark.parametrize("header", ["class,count\n", ""])
def test_a_bad_count_never_drops_its_row(bad, good, header, write):
    path = write(OBSERVED.replace(good, bad).replace("class,count\n", header), "observed.csv")
    with pytest.raises(bu.UnfoldError, match=r"observed\.csv"):
        read_inputs(write(CLEAN), path)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "no table"),
        (CLEAN + "\n" + CLEAN, "second table"),
        (LONG + "\n" + LONG, "two tables|not a number"),
        (CLEAN.replace("700", ""), "line 2 has an empty cell"),
        (CLEAN.replace("450", "n/a"), "line 4: 'n/a'"),
        (CLEAN + "unknown,n/a,n/a,n/a\n", "line 5: 'n/a'"),
        (CLEAN.replace("700", "1.700"), "thousands"),
        (CLEAN + "Total,1000,800,601\n", "not the sum"),
        (LONG + "Total,,2401\n", "not the sum"),
        (CLEAN.replace("\nHe", "\nHee"), "did you mean"),
        (CLEAN.encode("utf-16"), "UTF-8"),
        (CLEAN.replace("\nHe", "\n"), "line 3 has no name"),
        ("true,predicted,tally\np,p,5\np,He,2\nHe,p,1\nHe,He,7\n", "may hold counts"),
    ],
)
def test_unclear_responses_name_the_cause(text, message, write):
    with pytest.raises(bu.UnfoldError, match=message):
        bu.read_response(write(text))


@pytest.mark.parametrize("corner", ["", "class", "predicted\\true"])
@pytest.mark.parametrize("observed", ["True,40\nFalse,60\n", "False,60\nTrue,40\n", "True,False\n40,60\n"])
def test_true_can_be_a_class(corner, observed, write):
    found = read_inputs(write(f"{corner},False,True\nFalse,9,2\nTrue,1,8\n"), write(observed, "n.csv"), "predicted")
    assert (found.response.counts.tolist(), found.observed.tolist()) == ([[9, 2], [1, 8]], [60, 40])


def test_spreadsheets_and_arrays(tmp_path):
    book = openpyxl.Workbook()
    for row in [["A title"], [], ["predicted\\true", *NAMES], *([n, *r] for n, r in zip(NAMES, MATRIX, strict=True))]:
        book.active.append(row)
    book.save(tmp_path / "matrix.xlsx")
    np.save(tmp_path / "matrix.npy", MATRIX)
    for name in ("matrix.xlsx", "matrix.npy"):
        np.testing.assert_array_equal(bu.read_response(tmp_path / name, "predicted").counts, MATRIX)
    book.copy_worksheet(book.active)
    book.save(tmp_path / "two.xlsx")
    with pytest.raises(bu.UnfoldError, match="2 sheets"):
        bu.read_response(tmp_path / "two.xlsx")


@pytest.mark.parametrize("name", ["x.xlsx", "x.npy", "x.parquet", "x.root"])
def test_damaged_files(name, write):
    with pytest.raises(bu.UnfoldError, match=name):
        bu.read_response(write(b"PK\x03\x04 not really" * 99, name), "true")


def test_an_oversized_table_is_refused_unread(tmp_path):
    with open(tmp_path / "huge.npy", "wb") as file:
        file.truncate(10**9)
    with pytest.raises(bu.UnfoldError, match="limited to 64 MB"):
        bu.read_response(tmp_path / "huge.npy")


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(arrays(int, (3, 3), elements=st.integers(200, 10**9)), st.sampled_from(",;\t"), st.booleans())
def test_what_pandas_writes_is_read_back(write, matrix, separator, margins):
    frame = pd.DataFrame(matrix, pd.Index(NAMES, name="true"), NAMES)
    if margins:
        frame["All"] = frame.sum(axis=1)
        frame.loc["All"] = frame.sum()
    found = bu.read_response(write(frame.to_csv(sep=separator)), sampled="true")
    np.testing.assert_array_equal(found.counts, matrix.T)
