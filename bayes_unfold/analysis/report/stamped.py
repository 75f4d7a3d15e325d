"""Figures and tables as files, each stamped with where its numbers came from."""

import json
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from ..._support.display import Table
from ...io.latex import as_latex
from ...io.tables import as_csv
from ...plots.canvas import picture


def figure_files(figures: Iterable[tuple[str, Any]], provenance: Mapping[str, Any]) -> dict[str, bytes]:
    """Each named figure as PDF and as PNG, by path."""
    record, files = json.dumps(provenance), {}
    for name, figure in figures:
        pdf, png = f"figures/{name}.pdf", f"figures/{name}.png"
        files[pdf] = picture(figure, pdf, metadata={"Subject": record})
        files[png] = picture(figure, png, metadata={"Description": record})
    return files


def pictures(files: Mapping[str, bytes]) -> dict[str, bytes]:
    """The PNG of each figure among `figure_files`, by the figure's name."""
    return {
        path.removeprefix("figures/").removesuffix(".png"): png for path, png in files.items() if path.endswith(".png")
    }


def table_files(
    rounded: Mapping[str, Table], exact: Mapping[str, Table], provenance: Mapping[str, Any]
) -> Iterator[tuple[str, bytes]]:
    """The `rounded` tables as LaTeX, and the `exact` ones as CSV.

    CSV has no comments, so each row carries the version, the seed and the design, and the rest is a table of its own.
    """
    for name, table in rounded.items():
        yield f"tables/{name}.tex", as_latex(table, json.dumps(provenance)).encode()
    stamp = {key: provenance[key] for key in ("version", "seed", "sampled")}
    for name, table in exact.items():
        # Programs cut a covariance's square out by position, so no column may join the two that follow it.
        own = {key: value for key, value in stamp.items() if key != "sampled" or not name.startswith("covariance/")}
        stamped = Table(table.title, [*table.header, *own], [[*row, *own.values()] for row in table.rows])
        yield f"tables/{name}.csv", as_csv(stamped).encode()
    record = [*stamp.items(), ("settings", json.dumps(provenance["settings"])), *provenance["input_sha256"].items()]
    yield "tables/provenance.csv", as_csv(Table("Provenance", ["item", "value or SHA-256"], record)).encode()
