"""The parts of a self-contained HTML report."""

import base64
import io
import json
from collections.abc import Iterable, Iterator, Mapping
from html import escape
from typing import Any

from ..._support.display import Description, Table, printable
from ...samplers.stopping import Diagnostics
from ..schema import Preamble

_POLICY = "default-src 'none'; img-src data:; style-src 'unsafe-inline'"
_STYLE = """
body { font: 15px/1.5 system-ui, sans-serif; max-width: 76rem; margin: 2rem auto; padding: 0 1rem; color: #1c1c1c }
p { max-width: 62rem }
h2 { border-bottom: 1px solid #bbb; margin-top: 2.5rem } nav a { margin-right: 1rem }
table { border-collapse: collapse; margin: 1rem 0; font-variant-numeric: tabular-nums;
  font-size: 13px; display: block; overflow-x: auto }
caption { text-align: left; font-weight: 600; white-space: nowrap }
th, td { padding: .15rem .55rem; text-align: left } td { white-space: nowrap } th { vertical-align: bottom }
thead { border-bottom: 1px solid #888 } tbody tr:nth-child(even) { background: #f4f4f4 }
img { max-width: min(100%, 44rem) } pre { white-space: pre-wrap; overflow-wrap: anywhere }
summary { cursor: pointer; font-weight: 600; margin: .4rem 0 }
.warning { background: #fff4e0; border-left: 4px solid #d98a00; padding: .3rem .7rem }
"""


def text(tag: str, content: Any, attributes: str = "") -> str:
    """An element that holds plain text."""
    return f"<{tag}{attributes}>{escape(printable(content))}</{tag}>"


def warnings(texts: Iterable[str]) -> Iterator[str]:
    """A marked paragraph for each."""
    return (text("p", f"Warning: {warning}", " class=warning") for warning in texts)


def described(description: Description, doubts: Iterable[str]) -> str:
    """Tables, then warnings, then notes, as a result shows itself."""
    tables = (table._repr_html_() for table in description.tables)
    return "".join([*tables, *warnings(doubts), *(text("p", note) for note in description.notes)])


def image(png: bytes, description: str) -> str:
    """A picture, held in the page itself."""
    return f'<p><img alt="{escape(description)}" src="data:image/png;base64,{base64.b64encode(png).decode()}"></p>'


def plot(ax: Any, description: str) -> str:
    """The figure of these axes, at a size for the page alone."""
    buffer = io.BytesIO()
    ax.figure.savefig(buffer, format="png", dpi=100)
    return image(buffer.getvalue(), description)


def folded(title: str, content: str, is_open: bool) -> str:
    """Content that a click on its title shows or hides."""
    start = "<details open>" if is_open else "<details>"
    return f"{start}{text('summary', title)}{content}</details>"


def sampling(heading: str, runs: Mapping[str, Diagnostics]) -> str:
    """A table of each named run's convergence."""
    rows = [
        [name, run.engine, f"{run.r_hat.max():.4f}", int(run.ess_bulk.min()), int(run.ess_tail.min())]
        for name, run in runs.items()
    ]
    header = [heading, "engine", "largest R-hat", "least bulk ESS", "least tail ESS"]
    return Table("Sampling", header, rows)._repr_html_()


def document(analysis: Preamble, sections: Mapping[str, Iterable[str]], provenance: Mapping[str, Any]) -> str:
    """The page, with those sections that have content and then the provenance."""
    contents = {name: "\n".join(parts) for name, parts in sections.items()}
    contents["Provenance"] = f"<pre>{escape(json.dumps(provenance, indent=2, ensure_ascii=False))}</pre>"
    filled = {name: content for name, content in contents.items() if content}
    return "\n".join(
        [
            '<!doctype html><html lang="en"><head><meta charset="utf-8">',
            '<meta name="viewport" content="width=device-width, initial-scale=1">',
            f'<meta http-equiv="Content-Security-Policy" content="{_POLICY}">',
            f"{text('title', analysis.title)}<style>{_STYLE}</style></head><body>",
            text("h1", analysis.title),
            text("p", " ".join(analysis.description.split())),
            "<nav>" + "".join(f'<a href="#{name.lower()}">{name}</a>' for name in filled) + "</nav>",
            *(f'<h2 id="{name.lower()}">{name}</h2>\n{content}' for name, content in filled.items()),
            "</body></html>\n",
        ]
    )
