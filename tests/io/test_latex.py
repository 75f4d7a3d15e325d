import shutil
import subprocess

import pytest

from bayes_unfold._support.display import Table
from bayes_unfold.io.latex import as_latex

NAMES = [
    "⁴He",
    "π⁰",
    "e⁺",
    "≤ 5",
    "⁵⁶Fe",
    "CO₂",
    "νₑ",
    "ν̄",
    "p̄",
    "µ±",
    "Ω",
    "Κ",
    "Müller–Łódź",
    "30°",
    "a→b",
    "[x]",
    "*",
]
NAMES += ["&%$#_{}", r"\input{x}", "~^<>|", "km⁻² sr⁻¹", "⟨ln A⟩"]


def cell(value):
    return as_latex(Table("", ["h"], [[value]])).splitlines()[4].removesuffix(r" \\")


@pytest.mark.parametrize(
    ("value", "latex"),
    [
        (1.25e-7, r"1.25\ensuremath{\times}10\textsuperscript{\ensuremath{-}7}"),
        ("[0, 3e+12]", r"{[}0, 3\ensuremath{\times}10\textsuperscript{12}]"),
        (-0.5, r"\ensuremath{-}0.5"),
        ("⁵⁶Fe", r"\textsuperscript{56}Fe"),
        ("π⁰", r"\ensuremath{\pi}\textsuperscript{0}"),
        ("QGSJET-II-04", "QGSJET-II-04"),
        ("run1e-05 or 1e5", "run1e-05 or 1e5"),
    ],
)
def test_numbers_and_names(value, latex):
    assert cell(value) == latex


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="needs pdflatex")
def test_a_table_compiles_without_packages(tmp_path):
    table = as_latex(Table("π⁰\n", ["class", "flux"], [[name, -1.5e-12] for name in NAMES]))
    document = rf"\documentclass{{article}}\begin{{document}}{table}\end{{document}}"
    (tmp_path / "paper.tex").write_text(document, encoding="utf-8")
    command = ["pdflatex", "-halt-on-error", "-no-shell-escape", "paper.tex"]
    finished = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, errors="replace")
    assert finished.returncode == 0, finished.stdout
    assert "Missing character" not in (tmp_path / "paper.log").read_text(errors="replace")
