import csv
import hashlib
import json
import re
import shutil
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from playwright.sync_api import sync_playwright

import bayes_unfold as bu
from bayes_unfold._support.display import Table
from bayes_unfold.analysis.report import opening, page
from bayes_unfold.analysis.report.blocks import Opening
from bayes_unfold.analysis.report.document import document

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


@pytest.fixture(scope="module")
def browser():
    if not (chromium := shutil.which("chromium")):
        pytest.skip("needs chromium on PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium)


def test_the_report_in_a_browser(browser, output):
    tab, requests = browser.new_page(), []
    tab.on("request", lambda request: requests.append(request.url))
    tab.goto((output / "report.html").as_uri())
    sections = ["Results", "Comparison", "Response", "Diagnostics", "Validation", "Provenance"]
    assert tab.locator("h2").all_inner_texts() == sections
    assert tab.title() == tab.inner_text("h1") == "<script>document.title = 'run'</script>"
    assert re.search(r"<b> 0\.2\d+ ± 0\.01\d; =1\+1", tab.inner_text("h1 + .answer"))
    assert re.match(r"No check raised a warning.*Not checked: the goodness of fit", tab.inner_text(".verdict"), re.S)
    assert tab.locator("table").first.locator("td:nth-child(2)").all_inner_texts() == NAMES
    assert tab.locator("script, b, img[src=x], td:text('not testable')").count() == 0
    assert tab.evaluate("[...document.images].map(image => image.naturalWidth > 100)") == [True] * 3
    assert tab.evaluate("document.documentElement.scrollWidth <= innerWidth")
    assert "default-src 'none'" in tab.get_attribute("meta[http-equiv]", "content")
    assert [url for url in requests if not url.startswith("data:")] == [(output / "report.html").as_uri()]


@pytest.mark.parametrize(
    ("heading", "cell"),
    [
        ("class", "0."),
        ("under a model with a long name", "[0.123456, 0.2345] "),
        ("x" * 200, "y" * 200),
        ("鉄", "鉄" * 9),
    ],
    ids=["numbers", "intervals", "unbroken", "wide letters"],
)
def test_no_table_is_cut_off_and_no_cell_is_lost(browser, heading, cell):
    rows = [[f"bin {i // 2}", f"class {i % 2}", *(f"{cell}{i}{j:02}" for j in range(60))] for i in range(4)]
    table = Table("wide", ["bin", "class", *(f"{heading}{j}" for j in range(60))], rows)
    about = SimpleNamespace(title="", description="")
    tab = browser.new_page(viewport={"width": 1200, "height": 800})
    tab.set_content(document(about, Opening([], ["<i>one</i>", "two"], []), {"Results": [table]}, {}))
    assert tab.evaluate("Math.max(...[...document.querySelectorAll('table')].map(t => t.offsetWidth))") <= 1168
    shown = tab.evaluate("[...document.querySelectorAll('tbody tr')].map(r => [...r.cells].map(c => c.textContent))")
    assert sorted((*row[:2], text) for row in shown for text in row[2:]) == sorted(
        (*row[:2], text) for row in rows for text in row[2:]
    )
    assert tab.inner_text(".verdict").startswith("Do not trust this yet")
    assert tab.locator(".verdict li").all_inner_texts() == ["<i>one</i>", "two"]


def test_the_answer_says_how_far_the_models_differ():
    """Q⁻¹ gives a share of 0.3 under the first model, and 0.35 under the second."""
    matrices = {"A": [[8e5, 1e5], [2e5, 9e5]], "B": [[7e5, 1e5], [3e5, 9e5]]}
    responses = [{"name": name, "rows": "predicted", "counts": counts} for name, counts in matrices.items()]
    settings = {"format": 1, "seed": 1, "classes": ["a", "b"], "validation": {"toys": 0}, "response": responses}
    found = opening.of_bins(bu.run_analysis(settings | {"data": {"counts": [31e5, 69e5]}}, workers=1))
    assert found.answer[-1] == "The other models move a fraction by up to 0.05. No error includes that."
    assert "no toys were run" in found.unchecked[-1]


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


@pytest.fixture
def earlier(output, tmp_path):
    """A copy of a finished run's folder, free to change."""
    return shutil.copytree(output, tmp_path / "out")


def assert_refused_before_any_work(analysis, folder, message, monkeypatch):
    monkeypatch.setattr("bayes_unfold.analysis.binned.compute", lambda *arguments: pytest.fail("the work began"))
    before = contents(folder.parent)
    with pytest.raises(bu.UnfoldError, match=message):
        bu.run_analysis(analysis, folder)
    assert contents(folder.parent) == before


@pytest.mark.parametrize("name", ["report.html", "results.json", "tables/composition.tex", "draws/bin1_model1.nc"])
def test_a_rerun_does_not_discard_an_edit(name, analysis, earlier, monkeypatch):
    with open(earlier / name, "ab") as file:
        file.write(b"\n")
    assert_refused_before_any_work(analysis, earlier, f"{name}, which was changed", monkeypatch)


def test_a_link_in_the_place_of_our_file_is_the_users(analysis, output, earlier, monkeypatch):
    (earlier / "report.html").unlink()
    (earlier / "report.html").symlink_to(output / "report.html")
    assert_refused_before_any_work(analysis, earlier, "report.html, which no analysis wrote", monkeypatch)


@pytest.mark.parametrize("text", ['{"format": 1, "files": ["results.json", "fit.txt"]}', '{"files": [1]}', "[]", "{"])
def test_another_programs_results_are_left_alone(text, analysis, tmp_path, monkeypatch):
    (folder := tmp_path / "out").mkdir()
    (folder / "results.json").write_text(text)
    (folder / "fit.txt").write_text("theirs")
    assert_refused_before_any_work(analysis, folder, "which no analysis wrote", monkeypatch)


def test_an_impossible_folder_is_refused_before_any_work(analysis, tmp_path, monkeypatch):
    assert_refused_before_any_work(analysis, tmp_path / "absent" / ("x" * 300), "too long", monkeypatch)
    assert not list(tmp_path.iterdir())


def test_a_rerun_replaces_its_own_files_and_keeps_their_permissions(analysis, earlier, tmp_path):
    modes = {".": 0o750, "tables": 0o700, "report.html": 0o600, "results.json": 0o664}
    for name, mode in modes.items():
        (earlier / name).chmod(mode)
    (earlier / "tables" / "composition.csv").unlink()
    (tmp_path / "link").symlink_to(earlier)
    bu.run_analysis(analysis, tmp_path / "link")
    assert {name: (earlier / name).stat().st_mode & 0o777 for name in modes} == modes
    assert sorted(path.name for path in tmp_path.iterdir()) == ["link", "out"]
    written = sorted(path.relative_to(earlier).as_posix() for path in contents(earlier))
    assert "tables/composition.csv" in written
    assert json.loads((earlier / "results.json").read_text())["files"] == written


def test_a_run_without_checksums_is_kept_beside_the_new_one(analysis, earlier, tmp_path, caplog):
    (earlier / "checksums.json").unlink()
    (earlier / "report.html").write_text("mine")
    (tmp_path / "out-old1").mkdir()
    bu.run_analysis(analysis, earlier)
    assert (tmp_path / "out-old2" / "report.html").read_text() == "mine"
    assert (earlier / "checksums.json").exists()
    assert "out-old2" in caplog.text


@pytest.mark.parametrize("sections", [{}, {"score": {"cut": 1.0}, "limit": {"signal": "b"}}])
def test_a_report_on_scores_has_a_raw_column_only_for_a_searchs_cut(sections, tmp_path):
    true = np.repeat(["a", "b"], 2000)
    events = pd.DataFrame({"true": true, "score": np.random.default_rng(1).normal(2.0 * (true == "b"))})
    settings = {
        "format": 1,
        "response": {"events": events, "true": "true", "score": "score"},
        "data": {"events": events[:2500], "score": "score"},
        "validation": {"toys": 0},
    }
    bu.run_analysis(settings | sections, tmp_path / "out")
    page = (tmp_path / "out" / "report.html").read_text(encoding="utf-8")
    assert (">raw<" in page) == bool(sections)
