"""The code in the README, the docs and the examples runs, and the pages hold together."""

import re
import runpy
import shlex
import sys
import tomllib
from pathlib import Path

import numpy as np
import pytest
import sklearn.ensemble  # noqa: F401 (loads OpenMP before its threads are limited)

import bayes_unfold as bu
from bayes_unfold.analysis.run import parse

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def blocks(page):
    return re.findall(r"^```(python|sh|toml)\n(.*?)^```", page.read_text(encoding="utf-8"), re.M | re.S)


@pytest.mark.parametrize("page", [page for page in PAGES if blocks(page)], ids=lambda page: page.name)
def test_the_code_on_a_page_runs(page, cli, tmp_path, monkeypatch):
    for folder in ("models", "examples"):
        (tmp_path / folder).symlink_to(ROOT / folder)
    monkeypatch.chdir(tmp_path)
    names = {}
    for language, code in blocks(page):
        if language == "python":
            exec(compile(code, page.name, "exec"), names)
        elif language == "toml":
            assert parse(tomllib.loads(code)).format == 1
        for command in re.findall(r"^(?:\./run )?bayes-unfold (.*)", code, re.M):
            finished = cli(*shlex.split(command, comments=True))
            assert finished.code == 0, finished.err


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text(encoding="utf-8")):
        target = page.parent / (path or page.name)
        assert target.exists()
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(encoding="utf-8"), re.M)
            assert anchor in [re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings]


def test_every_public_name_is_documented():
    text = (ROOT / "docs" / "api.md").read_text(encoding="utf-8")
    assert [name for name in [*bu.__all__, *bu.plots.__all__] if name not in text and name != "__version__"] == []


def test_the_shower_example_recovers_its_mix():
    names = runpy.run_path(ROOT / "examples" / "showers.py")
    posterior = names["comparison"].posterior
    np.testing.assert_array_less(np.abs(posterior.mean - names["TRUE_MIX"]), 4.5 * posterior.sd)


def test_the_magic_example_sets_a_limit(data, monkeypatch, capsys):
    monkeypatch.setattr(sys, "argv", ["magic.py", str(data / "magic" / "magic04.data")])
    runpy.run_path(ROOT / "examples" / "magic.py", run_name="__main__")
    assert 3 < float(re.search(r"^bayes +(\S+)", capsys.readouterr().out, re.M)[1]) < 200
