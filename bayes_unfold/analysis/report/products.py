"""The files in the output folder of an analysis without true energies."""

import json
from collections.abc import Iterator

from ...io.netcdf import as_netcdf
from ..result import AnalysisResult
from . import page, stamped
from .figures import headline_figures


def products(result: AnalysisResult) -> Iterator[tuple[str, bytes]]:
    """The name and content of each figure and table, of the report, and of the draws."""
    figures = stamped.figure_files(((name, ax.figure) for name, ax in headline_figures(result)), result.provenance)
    yield from figures.items()
    yield from stamped.table_files(result.named_tables(), result.named_tables(full_precision=True), result.provenance)
    yield "report.html", page.render(result, stamped.pictures(figures)).encode()

    provenance = json.dumps(result.provenance)
    for bin_number, models in enumerate(result.bins, 1):
        for model_number, found in enumerate(models, 1):
            if found.posterior:
                attributes = {"bin": found.bin, "model": found.model, "provenance": provenance}
                yield f"draws/bin{bin_number}_model{model_number}.nc", as_netcdf(found.posterior, attributes)
