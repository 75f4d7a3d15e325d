"""Tables as CSV and LaTeX, in which names stay text."""

import csv
import io
import math
import unicodedata
from typing import Any

from .._support.display import Table, printable

_LATEX = {c: f"\\{c}" for c in "&%$#_{}"} | {
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    "[": "{[}",
    "*": "{*}",
    "±": r"\ensuremath{\pm}",
    "−": r"\ensuremath{-}",
    "≥": r"\ensuremath{\geq}",
    "⟨": r"\ensuremath{\langle}",
    "⟩": r"\ensuremath{\rangle}",
    "⁻": r"\textsuperscript{-}",
    "¹": r"\textsuperscript{1}",
    "²": r"\textsuperscript{2}",
}
_GREEK = (
    "alpha beta gamma delta epsilon zeta eta theta iota kappa lambda mu nu xi pi rho sigma tau upsilon "
    "phi chi psi omega"
)
_CAPITALS = "Gamma Delta Theta Lambda Xi Pi Sigma Upsilon Phi Psi Omega"
_LATEX |= {
    unicodedata.lookup(f"GREEK {case} LETTER {name.upper().replace('LAMBDA', 'LAMDA')}"): f"\\ensuremath{{\\{name}}}"
    for case, names in (("SMALL", _GREEK), ("CAPITAL", _CAPITALS))
    for name in names.split()
}


def as_csv(table: Table) -> str:
    """Numbers keep full precision. Text that a spreadsheet would run as a formula gets a leading apostrophe."""

    def cell(value: Any) -> Any:
        if isinstance(value, float):
            return repr(float(value)) if math.isfinite(value) else ""
        if value is None or isinstance(value, int):
            return value
        text = printable(value)
        return f"'{text}" if text.lstrip().startswith(tuple("=+-@")) else text

    buffer = io.StringIO()
    csv.writer(buffer, lineterminator="\n").writerows(map(cell, row) for row in (table.header, *table.rows))
    return buffer.getvalue()


def as_latex(table: Table, comment: str = "") -> str:
    """A tabular that needs no packages."""
    header, *rows = (
        " & ".join("".join(_LATEX.get(c, c) for c in cell) for cell in row) + r" \\" for row in table.cells()
    )
    comments = [f"% {printable(line)}" for line in (table.title, comment) if line]
    body = [rf"\begin{{tabular}}{{{'l' * len(table.header)}}}", r"\hline", header, r"\hline", *rows, r"\hline"]
    return "\n".join([*comments, *body, r"\end{tabular}", ""])
