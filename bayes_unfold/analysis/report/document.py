"""Filling the report's template."""

import base64
import json
from collections.abc import Iterable, Mapping
from typing import Any

import jinja2

from ..._support.display import printable
from ..schema import Preamble
from . import wide_tables
from .blocks import Block, Opening


def document(
    analysis: Preamble, opening: Opening, sections: Mapping[str, Iterable[Block]], provenance: Mapping[str, Any]
) -> str:
    """The self-contained page: the opening, those sections that have content, and the provenance."""
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader(__package__, "."),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {
        "printable": printable,
        "kind": lambda block: type(block).__name__,
        "base64": lambda content: base64.b64encode(content).decode(),
        "parts": wide_tables.parts,
    }
    environment.tests["long"] = wide_tables.is_long
    contents = {name: list(blocks) for name, blocks in sections.items()}
    return environment.get_template("report.html.jinja").render(
        title=analysis.title,
        description=" ".join(analysis.description.split()),
        opening=opening,
        sections={name: blocks for name, blocks in contents.items() if blocks},
        provenance=json.dumps(provenance, indent=2, ensure_ascii=False),
    )
