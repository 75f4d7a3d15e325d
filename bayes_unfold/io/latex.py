"""Tables as LaTeX that needs no packages, in which names stay text."""

import re
import unicodedata
from itertools import groupby

from .._support.display import Table, printable

_TEXT = {character: f"\\{character}" for character in "&%$#_{}"} | {
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    "[": "{[}",  # either would be read as an option of the line break before it
    "*": "{*}",
}

_LOWER_GREEK = "alpha beta gamma delta epsilon zeta eta theta iota kappa lambda mu nu xi pi rho sigma tau upsilon phi"
_GREEK = f"{_LOWER_GREEK} chi psi omega Gamma Delta Theta Lambda Xi Pi Sigma Upsilon Phi Psi Omega".split()
_MATHS = {
    unicodedata.lookup(
        f"GREEK {'SMALL' if name.islower() else 'CAPITAL'} LETTER {name.upper().replace('LAMBDA', 'LAMDA')}"
    ): f"\\{name}"
    for name in _GREEK
}
_MATHS |= dict(zip("ΑΒΕΖΗΙΚΜΝΟΡΤΧο", (rf"\mathrm{{{letter}}}" for letter in "ABEZHIKMNOPTXo"), strict=True))
_MATHS |= {"−": "-", "′": "{}'", "√": r"\surd", "ℓ": r"\ell", "ς": r"\varsigma", "ϕ": r"\phi", "ϵ": r"\epsilon"}
_MATHS |= {"±": r"\pm", "∓": r"\mp", "×": r"\times", "·": r"\cdot", "∞": r"\infty", "∝": r"\propto", "⊙": r"\odot"}
_MATHS |= {"≥": r"\geq", "≤": r"\leq", "≠": r"\neq", "≈": r"\approx", "∼": r"\sim", "≪": r"\ll", "≫": r"\gg"}
_MATHS |= {"⟨": r"\langle", "⟩": r"\rangle", "→": r"\to", "←": r"\leftarrow", "↔": r"\leftrightarrow"}

_SHIFTS = {"<super>": r"\textsuperscript", "<sub>": r"\textsubscript"}
"""By the tag with which Unicode says that a character is a raised or lowered form of another."""
_BARS = "\N{COMBINING MACRON}\N{COMBINING OVERLINE}"

_WITH_EXPONENT = re.compile(r"(?<![\w.])(\d+(?:\.\d+)?)e([+-]\d{2,3})(?!\w)")
"""As Python writes a number, which a name such as `1e5` is not."""
_MINUS_SIGN = re.compile(r"(?<![\w%)\]-])-(?=\d)")
_RAISED = str.maketrans("0123456789-", "⁰¹²³⁴⁵⁶⁷⁸⁹⁻")


def as_latex(table: Table, comment: str = "") -> str:
    """A tabular, under its title and the comment."""
    header, *rows = (" & ".join(map(_cell, row)) + r" \\" for row in table.cells())
    comments = [f"% {printable(line)}" for line in (table.title, comment) if line]
    body = [rf"\begin{{tabular}}{{{'l' * len(table.header)}}}", r"\hline", header, r"\hline", *rows, r"\hline"]
    return "\n".join([*comments, *body, r"\end{tabular}", ""])


def _cell(text: str) -> str:
    text = _WITH_EXPONENT.sub(lambda number: f"{number[1]}×10{str(int(number[2])).translate(_RAISED)}", text)
    text = _MINUS_SIGN.sub("−", unicodedata.normalize("NFC", text))
    parts = []
    for shift, characters in groupby(text, key=_shift):
        run = "".join(characters)
        if shift:
            parts.append(f"{shift}{{{_escaped(unicodedata.normalize('NFKC', run))}}}")
        else:
            parts.append(_escaped(run))
    return "".join(parts)


def _shift(character: str) -> str | None:
    """The command that raises or lowers this character, if it is such a form."""
    tag, _, _ = unicodedata.decomposition(character).partition(" ")
    return _SHIFTS.get(tag)


def _escaped(text: str) -> str:
    """Letters of other scripts stay as they are, for a document that has their fonts."""
    parts: list[str] = []
    for character in text:
        if character in _BARS and parts:  # an antiparticle
            parts[-1] = rf"\ensuremath{{\overline{{\mbox{{{parts[-1]}}}}}}}"
        elif character in _MATHS:
            parts.append(rf"\ensuremath{{{_MATHS[character]}}}")
        else:
            parts.append(_TEXT.get(character, character))
    return "".join(parts)
