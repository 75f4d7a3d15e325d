import csv
import hashlib
import json
import shutil

import pytest
from playwright.sync_api import sync_playwright

import bayes_unfold as bu
from bayes_unfold.report import page

NAMES = ["<b>", "=1+1", "$x_1", "γ"]
ANALYSIS = """
format = 1
title = "<script>document.title = 'run'</script>"
seed = 5
validation.toys = 10
data.file = "counts.csv"

[[response]]
name = "<img src=x>"
file = "matrix.csv"
"""


@pytest.fixture(scope="module")
def analysis(tmp_path_factory):
    folder = tmp_path_factory.mktemp("analysis")
    rows = [",".join([name, *("700" if other == name else "100" for other in NAMES)]) for name in NAMES]
    (folder / "matrix.csv").write_text("\n".join([",".join(["true\\predicted", *NAMES]), *rows]))
    (folder / "counts.csv").write_text("".join(f"{name},2500\n" for name in NAMES))
    (folder / "analysis.toml").write_text(ANALYSIS)
    return folder / "analysis.toml"


@pytest.fixture(scope="module")
def output(analysis):
    bu.run_analysis(analysis, analysis.parent / "out")
    return analysis.parent / "out"


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def test_the_report_in_a_browser(output):
    if not (chromium := shutil.which("chromium")):
        pytest.skip("needs chromium on PATH")
    with sync_playwright() as playwright:
        tab, requests = playwright.chromium.launch(executable_path=chromium).new_page(), []
        tab.on("request", lambda request: requests.append(request.url))
        tab.goto((output / "report.html").as_uri())
        sections = ["Results", "Comparison", "Response", "Diagnostics", "Validation", "Provenance"]
        assert tab.locator("h2").all_inner_texts() == sections
        assert tab.title() == tab.inner_text("h1") == "<script>document.title = 'run'</script>"
        assert tab.locator("table").first.locator("td:nth-child(2)").all_inner_texts() == NAMES
        assert tab.locator("script, b, img[src=x]").count() == 0
        assert tab.evaluate("[...document.images].map(image => image.naturalWidth > 100)") == [True] * 3
        assert tab.evaluate("document.documentElement.scrollWidth <= innerWidth")
        assert [url for url in requests if not url.startswith("data:")] == [(output / "report.html").as_uri()]


def test_names_stay_text_in_tables(output):
    with open(output / "tables" / "composition.csv", encoding="utf-8") as file:
        assert [row["quantity"] for row in csv.DictReader(file)] == ["<b>", "'=1+1", "$x_1", "γ"]
    latex = (output / "tables" / "composition.tex").read_text()
    assert all(text in latex for text in (r"\textless{}b\textgreater{}", r"\$x\_1", r"\ensuremath{\gamma}"))


def test_outputs_record_their_origin(output):
    found = json.loads((output / "results.json").read_text())
    digest = hashlib.sha256((output.parent / "matrix.csv").read_bytes()).hexdigest()
    assert (found["format"], found["provenance"]["seed"], found["provenance"]["version"]) == (1, 5, bu.__version__)
    for name in ("results.json", "report.html", "figures/composition.png", "tables/composition.tex"):
        assert digest.encode() in (output / name).read_bytes()
    assert (output / "figures" / "composition.pdf").read_bytes().startswith(b"%PDF")
    assert bu.load_posterior(output / "draws" / "bin1_model1.nc").mean[0] == found["composition"][0]["mean"]


def test_a_failed_run_leaves_the_last_one_whole(analysis, output, monkeypatch):
    def full_disk(*arguments):
        raise OSError(28, "No space left on device")

    before = contents(analysis.parent)
    monkeypatch.setattr(page, "render", full_disk)
    with pytest.raises(bu.UnfoldError, match="No space"):
        bu.run_analysis(analysis, output)
    assert contents(analysis.parent) == before


def test_users_files_are_never_replaced(analysis, write, tmp_path):
    with pytest.raises(bu.UnfoldError, match="would replace the input"):
        bu.run_analysis(analysis, analysis.parent)
    notes = write("mine", "notes.txt")
    with pytest.raises(bu.UnfoldError, match=r"notes\.txt, which no analysis wrote"):
        bu.run_analysis(analysis, tmp_path)
    assert notes.read_text() == "mine"
