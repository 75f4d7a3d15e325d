"""Files of counts by group, and the command that unfolds them."""

import json

import pandas as pd
import pytest
from references import counts

import bayes_unfold as bu

RESPONSE = counts([[800, 100], [200, 900]], classes=["p", "Fe"])
EXPECTED = {"May": [1, 2], "June": [3, 4]}


def read(path, response=RESPONSE):
    return {name: row.tolist() for name, row in bu.read_groups(path, response).items()}


@pytest.mark.parametrize(
    "text",
    [
        "month,Fe,p\nMay,2,1\nJune,4,3\n",
        ",May,June\np,1,3\nFe,2,4\n",
        "month,predicted,count\nMay,p,1\nMay,Fe,2\nJune,p,3\nJune,Fe,4\n",
        ",month,p,Fe\n0,May,1,2\n1,June,3,4\n",
        '"p" "Fe"\n"May" 1 2\n"June" 3 4\n',
        "# month p Fe\nMay 1 2\nJune 3 4\n",
        "\ufeffRun 7;;;\r\n;;;\r\nmonth;p;Fe;Total\r\nMay;1;2;3\r\nJune;3;4;7\r\nTotal;4;6;10\r\n\r\nDraft;;;\r\n",
        "month,p,Fe,notes\nMay,1,2,\nJune,3,4,rain\n",
    ],
)
def test_tables_are_read_as_people_save_them(write, text):
    assert read(write(text)) == EXPECTED


def test_typed_files_are_read(tmp_path):
    frame = pd.DataFrame(EXPECTED, index=["p", "Fe"]).T
    frame.to_parquet(tmp_path / "months.parquet")
    frame.to_excel(tmp_path / "months.xlsx")
    assert read(tmp_path / "months.parquet") == read(tmp_path / "months.xlsx") == EXPECTED


def test_events_are_grouped_in_order_of_date(write):
    found = read(write("day,predicted\n2024-06-01,p\n2024-05-01,Fe\n2024-06-01,p\n"))
    assert list(found.items()) == [("2024-05-01", [0, 1]), ("2024-06-01", [2, 0])]


def test_names_stay_text(write):
    assert list(read(write("site,0,1\n007,1,2\nNA,3,4\n2024.10,5,6\n"), counts([[8, 1], [2, 9]]))) == [
        "007",
        "NA",
        "2024.10",
    ]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("1,2\n3,4\n", "no header"),
        ("month,p,Fe\nMay,1,\nJune,3,4\n", "line 2 has an empty cell"),
        ("month,p,Fe\nMay,1,2\nJune\n", "line 3 has an empty cell"),
        ("month,p,Fe\nMay,1,2\nMay,3,4\n", "appears 2 times"),
        ("month,p,Fe\nMay,1,2\n,3,4\n", "no name"),
        ("month,p,Fe\nMay,1,2\n\nmonth,p,Fe\nJune,3,4\n", "second table"),
        ("month,p,Fe\nMay,1,2,9\nJune,3,4,9\n", "'month' are not among"),
        ("predicted,May,June\np,1,2,9\nFe,3,4,9\n", "no heading"),
        ("month,predicted,count\nMay,p,1\nMAY,Fe,2\n", "both 'May' and 'MAY'"),
        ("predicted,May,June\np,1,2\nFee,3,4\n", "did you mean 'Fe'"),
        ("month,predicted,sumw,sumw2\nMay,p,1,5\nMay,Fe,2,2\n", "no positive weights"),
    ],
)
def test_doubtful_tables_are_refused(write, text, message):
    with pytest.raises(bu.UnfoldError, match=message):
        read(write(text))


@pytest.fixture
def files(write):
    response = write("predicted\\true,p,Fe\np,800,100\nFe,200,900\n", "response.csv")
    return response, write("week,p,Fe\n1,3100,6900\n2,3800,6200\n3,0,0\n", "weeks.csv")


def test_the_command_prints_and_saves_the_groups(cli, files, tmp_path):
    options = ["--difference", 2, 1, "--trend", "--pool", "1=3,2=1", "--level", 0.9, "--seed", 1]
    found = json.loads(cli("groups", *files, *options, "--json", "--table", tmp_path / "out.csv").out)
    sums = [found["pooled"], *found["differences"], found["trend"]]
    assert [each["inverse"]["values"][0] for each in sums] == pytest.approx([0.325, 0.1, 0.1])
    assert pd.read_csv(tmp_path / "out.csv")["high"].tolist() == pytest.approx(sum(found["high"], []))  # noqa: RUF017
    text = cli("groups", *files, *options).out
    assert all(words in text for words in ("90% interval", "no events", "2 − 1", "Trend over 2 groups"))


def test_a_failed_command_writes_nothing(cli, files, tmp_path):
    finished = cli("groups", *files, "--difference", 3, 1, "--table", tmp_path / "out.csv")
    assert (finished.code, (tmp_path / "out.csv").exists()) == (2, False)
    assert "would replace the input" in cli("groups", *files, "--table", files[1]).err
