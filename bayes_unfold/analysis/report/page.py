"""The self-contained HTML report."""

import base64
import io
import json
from collections.abc import Iterator, Mapping
from html import escape
from typing import Any

from ..._support.display import Table, printable
from ...plots import plot_comparison, plot_response
from ...plots.canvas import file_axes
from ..result import AnalysisResult
from ..solve import Solved

_POLICY = "default-src 'none'; img-src data:; style-src 'unsafe-inline'"
_STYLE = """
body { font: 15px/1.5 system-ui, sans-serif; max-width: 62rem; margin: 2rem auto; padding: 0 1rem; color: #1c1c1c }
h2 { border-bottom: 1px solid #bbb; margin-top: 2.5rem } nav a { margin-right: 1rem }
table { border-collapse: collapse; margin: 1rem 0; font-variant-numeric: tabular-nums;
  display: block; overflow-x: auto }
caption { text-align: left; font-weight: 600; white-space: nowrap }
th, td { padding: .15rem .7rem; text-align: left; white-space: nowrap }
thead { border-bottom: 1px solid #888 } tbody tr:nth-child(even) { background: #f4f4f4 }
img { max-width: min(100%, 44rem) } pre { white-space: pre-wrap; overflow-wrap: anywhere }
summary { cursor: pointer; font-weight: 600; margin: .4rem 0 }
.warning { background: #fff4e0; border-left: 4px solid #d98a00; padding: .3rem .7rem }
"""


def _text(tag: str, text: Any, attributes: str = "") -> str:
    return f"<{tag}{attributes}>{escape(printable(text))}</{tag}>"


def _image(png: bytes, description: str) -> str:
    return f'<p><img alt="{escape(description)}" src="data:image/png;base64,{base64.b64encode(png).decode()}"></p>'


def _plot(ax: Any, description: str) -> str:
    buffer = io.BytesIO()
    ax.figure.savefig(buffer, format="png", dpi=100)
    return _image(buffer.getvalue(), description)


def _folded(title: str, content: str, is_open: bool) -> str:
    start = "<details open>" if is_open else "<details>"
    return f"{start}{_text('summary', title)}{content}</details>"


def _title(found: Solved) -> str:
    return found.model if found.bin == "all" else f"{found.bin}, {found.model}"


def _results(result: AnalysisResult, figures: Mapping[str, bytes]) -> Iterator[str]:
    yield from (_text("p", f"Warning: {text}", " class=warning") for text in result.warnings)
    yield from (_image(png, name.replace("_", " ")) for name, png in figures.items())
    yield from (table._repr_html_() for table in result.tables())
    yield from (ranking._repr_html_() for ranking in result.rankings.values())
    yield from (_text("p", note) for note in result.notes())


def _comparisons(result: AnalysisResult) -> Iterator[str]:
    compared = [found for found in result.each_solved if found.comparison or found.limit]
    if result.analysis.selection and any(found.comparison for found in compared):
        yield _text("p", "These are fractions of the selected events.")
    for i, found in enumerate(compared):
        if comparison := found.comparison:
            content = comparison._repr_html_() + _plot(plot_comparison(comparison, file_axes()), "methods compared")
        else:
            content = _text("p", "There are no events, and so no composition.")
        content += "".join(part._repr_html_() for part in (found.limit, found.expected, found.significance) if part)
        yield _folded(_title(found), content, is_open=i == 0)


def _responses(result: AnalysisResult) -> Iterator[str]:
    measured = [(found, found.response) for found in result.each_solved if found.response]
    for i, (found, response) in enumerate(measured):
        content = response._repr_html_() + _plot(plot_response(response, file_axes()), "response")
        yield _folded(_title(found), content, is_open=i == 0)


def _diagnostics(result: AnalysisResult) -> Iterator[str]:
    rows = []
    for found in result.each_solved:
        if found.posterior:
            sampling = found.posterior.diagnostics
            least_bulk, least_tail = int(sampling.ess_bulk.min()), int(sampling.ess_tail.min())
            rows.append([_title(found), sampling.engine, f"{sampling.r_hat.max():.4f}", least_bulk, least_tail])
    if rows:
        yield Table("Sampling", ["", "engine", "largest R-hat", "least bulk ESS", "least tail ESS"], rows)._repr_html_()


def _validations(result: AnalysisResult) -> Iterator[str]:
    if result.validations:
        yield _text("p", "Toys take the first response and its fitted composition as the truth.")
    for i, (name, validation) in enumerate(result.validations.items()):
        yield _folded(name, validation._repr_html_(), is_open=i == 0)


def render(result: AnalysisResult, figures: Mapping[str, bytes]) -> str:
    """The page, with the headline `figures` given as PNG."""
    sections = {
        "Results": _results(result, figures),
        "Comparison": _comparisons(result),
        "Response": _responses(result),
        "Diagnostics": _diagnostics(result),
        "Validation": _validations(result),
        "Provenance": [f"<pre>{escape(json.dumps(result.provenance, indent=2, ensure_ascii=False))}</pre>"],
    }
    contents = {name: "\n".join(parts) for name, parts in sections.items()}
    filled = {name: content for name, content in contents.items() if content}
    return "\n".join(
        [
            '<!doctype html><html lang="en"><head><meta charset="utf-8">',
            '<meta name="viewport" content="width=device-width, initial-scale=1">',
            f'<meta http-equiv="Content-Security-Policy" content="{_POLICY}">',
            f"{_text('title', result.analysis.title)}<style>{_STYLE}</style></head><body>",
            _text("h1", result.analysis.title),
            _text("p", " ".join(result.analysis.description.split())),
            "<nav>" + "".join(f'<a href="#{name.lower()}">{name}</a>' for name in filled) + "</nav>",
            *(f'<h2 id="{name.lower()}">{name}</h2>\n{content}' for name, content in filled.items()),
            "</body></html>\n",
        ]
    )
