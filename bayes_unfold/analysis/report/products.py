"""The files that an analysis's output folder holds, each stamped with where its numbers came from."""

import json
from collections.abc import Iterator

from ..._support.display import Table
from ...io.netcdf import as_netcdf
from ...io.tables import as_csv, as_latex
from ...plots.canvas import picture
from ..result import AnalysisResult
from . import page
from .figures import headline_figures


def products(result: AnalysisResult) -> Iterator[tuple[str, bytes]]:
    """The name and content of each figure and table, of the report, and of the draws."""
    provenance, pictures = json.dumps(result.provenance), {}
    for name, ax in headline_figures(result):
        pdf, png = f"figures/{name}.pdf", f"figures/{name}.png"
        yield pdf, picture(ax.figure, pdf, metadata={"Subject": provenance})
        pictures[name] = picture(ax.figure, png, metadata={"Description": provenance})
        yield png, pictures[name]

    for name, table in result.named_tables().items():
        yield f"tables/{name}.tex", as_latex(table, provenance).encode()
    for name, table in _csv_tables(result).items():
        yield f"tables/{name}.csv", as_csv(table).encode()
    yield "report.html", page.render(result, pictures).encode()

    for bin_number, models in enumerate(result.bins, 1):
        for model_number, found in enumerate(models, 1):
            if found.posterior:
                attributes = {"bin": found.bin, "model": found.model, "provenance": provenance}
                yield f"draws/bin{bin_number}_model{model_number}.nc", as_netcdf(found.posterior, attributes)


def _csv_tables(result: AnalysisResult) -> dict[str, Table]:
    """CSV has no comments, so each row carries the version and the seed, and the rest is a table of its own."""
    stamp = {key: result.provenance[key] for key in ("version", "seed")}
    stamped = {
        name: Table(table.title, [*table.header, *stamp], [[*row, *stamp.values()] for row in table.rows])
        for name, table in result.named_tables(full_precision=True).items()
    }
    record = [
        *stamp.items(),
        ("settings", json.dumps(result.provenance["settings"])),
        *result.provenance["input_sha256"].items(),
    ]
    return stamped | {"provenance": Table("Provenance", ["item", "value or SHA-256"], record)}
